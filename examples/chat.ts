// A chat that remembers its user, with the stock Supabase client and that user's sign-in alone.
// Each line of input is a message. /list shows what is remembered, and /forget erases all of it.
//
//   npm install @supabase/supabase-js tsx && npx tsx chat.ts
//
// Put client/memsteward.types.ts beside it. It needs Node.js 22, MEMSTEWARD_URL, MEMSTEWARD_KEY
// (the anon key), USER_JWT, and for the model OPENAI_BASE_URL, OPENAI_API_KEY and MODEL.
import { createInterface } from "node:readline";
import { createClient } from "@supabase/supabase-js";
import type { Database } from "./memsteward.types";

const env = process.env as Record<string, string>;

// An app that signs its users in with supabase.auth needs no `accessToken`.
const supabase = createClient<Database>(env.MEMSTEWARD_URL, env.MEMSTEWARD_KEY, {
  accessToken: async () => env.USER_JWT,
});

type Message = { role: "system" | "user" | "assistant"; content: string };
const history: Message[] = [];

async function complete(messages: Message[]): Promise<string> {
  const response = await fetch(`${env.OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${env.OPENAI_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ model: env.MODEL, messages }),
  });
  if (!response.ok) throw new Error(`The model answered ${response.status}.`);
  return (await response.json()).choices[0].message.content;
}

async function reply(line: string): Promise<string> {
  if (line === "/list") {
    const { data } = await supabase.rpc("memory_list").throwOnError();
    return data.filter((hit) => hit.subject).map((hit) => `- ${hit.summary}`).join("\n");
  }
  if (line === "/forget") {
    const { data: me } = await supabase.rpc("memory_whoami").throwOnError();
    const { data } = await supabase.rpc("memory_forget", { subject: me.subject! }).throwOnError();
    history.length = 0;
    return `Memories erased: ${data.forgotten}`;
  }
  const { data: known } = await supabase.rpc("memory_context", { query: line }).throwOnError();
  history.push({ role: "user", content: line });
  const system: Message = { role: "system", content: `You are a helpful assistant.\n${known.text}` };
  const answer = await complete([system, ...history]);
  history.push({ role: "assistant", content: answer });
  await supabase.rpc("memory_observe", { messages: history.slice(-2) }).throwOnError();
  return answer;
}

async function main() {
  for await (const line of createInterface({ input: process.stdin })) {
    if (line.trim()) console.log(await reply(line.trim()));
  }
}

main();
