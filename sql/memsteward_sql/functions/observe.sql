-- memory_observe: a conversation, from which the host draws lasting facts. Like any payload it is
-- wiped once the host has it.

-- Of each message, only its role and content.
create or replace function memsteward.checked_messages(messages jsonb) returns jsonb
language plpgsql stable set search_path = '' as $$
declare
    message record;
    kept jsonb[] := '{}';
    characters bigint := 0;
begin
    if jsonb_typeof(messages) is distinct from 'array' or messages = '[]' then
        perform memsteward.refuse(400, 'messages must be a list of at least one {"role": ..., "content": ...}.');
    elsif jsonb_array_length(messages) > 200 then
        perform memsteward.refuse(413, format('messages has %s items; the limit is 200.', jsonb_array_length(messages)));
    end if;
    for message in
        select m.value -> 'content' as content, m.value ->> 'role' as role, format('messages[%s]', m.place - 1) as field
        from jsonb_array_elements(messages) with ordinality m (value, place)
    loop
        perform memsteward.check_choice(
            message.field || '.role', coalesce(message.role, ''), '{user,assistant,system,developer,tool}');
        if jsonb_typeof(message.content) is distinct from 'string' then
            perform memsteward.refuse(400, message.field || '.content must be text.');
        end if;
        characters := characters + length(message.content #>> '{}');
        kept := array_append(kept, jsonb_build_object('role', message.role, 'content', message.content));
    end loop;
    if characters > 200000 then
        perform memsteward.refuse(413, format('messages has %s characters; the limit is 200000.', characters));
    end if;
    perform memsteward.check_required('The content of messages', (select string_agg(k ->> 'content', '') from unnest(kept) k));
    return to_jsonb(kept);
end $$;

create or replace function memsteward.observe(
    messages jsonb, subject text, source text, namespace text, idempotency_key text
) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
    chosen constant text := memsteward.chosen_namespace(who, namespace);
    namespace_id constant integer := memsteward.writable_namespace(who, chosen);
begin
    subject := memsteward.act_for(who, chosen, subject);
    perform memsteward.check_length('source', source, 2000);
    return '{"candidates": []}' || memsteward.enqueue(who, namespace_id, 'observation', memsteward.for_subject(
        jsonb_build_object('messages', memsteward.checked_messages(messages),
            'source', coalesce(nullif(btrim(source), ''), 'conversation')), subject), idempotency_key);
end $$;

create or replace function public.memory_observe(
    messages jsonb,
    subject text default null,
    source text default null,
    namespace text default null,
    idempotency_key text default null
) returns jsonb
language plpgsql set search_path = '' as $$
begin
    return memsteward.observe(messages, subject, source, namespace, idempotency_key);
end $$;
