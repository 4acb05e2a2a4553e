-- The console's "view as agent": the hub's own policies answer, although nobody holds the token.

-- Replaces the agent's token with a random one. Only memsteward_host_view calls this, and always
-- rolls it back, so no other transaction ever sees the borrowed token.
create or replace function memsteward.borrow_token(agent text) returns text
language plpgsql security definer set search_path = '' as $$
declare
    token constant text := gen_random_uuid()::text || gen_random_uuid()::text;
begin
    perform memsteward.require_host();
    update memsteward.agents a set token_hash = sha256(convert_to(token, 'UTF8'))
    where a.name = borrow_token.agent;
    if not found then
        perform memsteward.refuse(404, 'The hub does not know this agent yet.');
    end if;
    return token;
end $$;

-- Everything that row-level security lets the current role read, last changed first.
create or replace function memsteward.browse(namespace text, max_results integer, skip integer)
returns jsonb
language sql stable set search_path = '' set timezone = 'UTC' as $$
    select coalesce(jsonb_agg(jsonb_build_object(
               'id', m.id, 'title', m.title, 'summary', m.summary, 'source', m.source,
               'namespace', m.namespace, 'kind', m.kind, 'scope', m.scope,
               'sensitivity', m.sensitivity, 'status', m.status, 'summary_only', m.body is null,
               'valid_from', m.valid_from, 'valid_until', m.valid_until,
               'updated_at', m.updated_at) order by page.updated_at desc, page.key desc), '[]')
    from (
        select m.key, m.updated_at from memsteward.memories m
        where browse.namespace is null or m.namespace = browse.namespace
        order by m.updated_at desc, m.key desc
        limit browse.max_results offset browse.skip
    ) page
    join memsteward.memories m on m.key = page.key
$$;

-- {agent|null, query|null, namespace|null, subject?, embedding?, embedding_model?, limit, skip}
-- gives {caller, memories} or {refusal}.
-- It runs with the invoker's rights, since a definer function may not change its role.
create or replace function public.memsteward_host_view(request jsonb) returns jsonb
language plpgsql set search_path = '' as $$
declare
    max_results constant integer := least(coalesce((request ->> 'limit')::integer, 25), 100);
    skip constant integer := coalesce((request ->> 'skip')::integer, 0);
    headers jsonb := '{}';
    seen jsonb;
begin
    perform memsteward.require_host();
    begin
        if request ->> 'agent' is not null then
            headers := jsonb_build_object('x-memsteward-token', memsteward.borrow_token(request ->> 'agent'));
        end if;
        perform set_config('request.headers', headers::text, true), set_config('role', 'anon', true);
        seen := jsonb_build_object('caller', public.memory_whoami());
        if request ->> 'query' is null then
            perform memsteward.act_for(memsteward.caller(), request ->> 'namespace', request ->> 'subject');
            seen := seen || jsonb_build_object(
                'memories', memsteward.browse(request ->> 'namespace', max_results, skip));
        else
            seen := seen || jsonb_build_object('memories', public.memory_search(
                request ->> 'query', request ->> 'namespace', max_results,
                include_shared => (request ->> 'include_shared')::boolean,
                embedding => nullif(array(
                    select jsonb_array_elements_text(request -> 'embedding')::real), '{}'),
                embedding_model => request ->> 'embedding_model',
                skip => skip, subject => request ->> 'subject'));
        end if;
        -- Variables outlive the rollback. The token, the role and the logged read do not.
        raise sqlstate 'MSV00';
    exception
        when sqlstate 'MSV00' then
            return seen;
        -- What the agent would be told is an answer here. As an error, a 401 would blame the host's key.
        when sqlstate 'PT400' or sqlstate 'PT401' or sqlstate 'PT403' or sqlstate 'PT404' then
            return jsonb_build_object('refusal', sqlerrm);
    end;
end $$;
