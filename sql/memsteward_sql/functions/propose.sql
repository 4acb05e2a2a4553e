-- memory_propose. Its limits are those of the host's Proposal model, which every payload passes.

create or replace function memsteward.check_proposal_text(
    body text, source text, title text, summary text, thread text, allowed_agents text[]
) returns void
language plpgsql stable set search_path = '' as $$
begin
    perform memsteward.check_length('body', body, 200000),
            memsteward.check_length('source', source, 2000),
            memsteward.check_length('title', title, 300),
            memsteward.check_length('summary', summary, 1000),
            memsteward.check_length('thread', thread, 300),
            memsteward.check_required('body', body);
    if source is null then
        perform memsteward.refuse(400, 'source must not be null.');
    end if;
    perform memsteward.check_agent_names('allowed_agents', allowed_agents),
            memsteward.check_list('allowed_agents', allowed_agents, 100, 64);
end $$;

create or replace function memsteward.check_sensitivity(who memsteward.identity, sensitivity text)
returns void
language plpgsql stable set search_path = '' as $$
declare
    levels constant text[] := '{low,medium,high,restricted}';
begin
    perform memsteward.check_choice('sensitivity', sensitivity, levels);
    if array_position(levels, sensitivity) - 1 > who.clearance_rank then
        perform memsteward.refuse(403,
            format('sensitivity %s is above your clearance, %s.', sensitivity, who.clearance));
    end if;
end $$;

create or replace function memsteward.check_validity(
    valid_from timestamptz, valid_until timestamptz, expires_at timestamptz
) returns void
language plpgsql stable set search_path = '' as $$
begin
    perform memsteward.check_moment('valid_from', valid_from),
            memsteward.check_moment('valid_until', valid_until),
            memsteward.check_moment('expires_at', expires_at);
    if valid_until < valid_from then
        perform memsteward.refuse(400, 'valid_until must not be before valid_from.');
    end if;
end $$;

-- False when the memory is unknown or hidden.
create or replace function memsteward.may_supersede(
    who memsteward.identity, namespace text, subject text, memory_id uuid
) returns boolean
language plpgsql stable set search_path = '' as $$
declare
    old record;
begin
    select m.namespace, m.subject into old from memsteward.readable_memories m where m.id = memory_id;
    if old.namespace <> namespace then
        perform memsteward.refuse(case when old.namespace = any (who.namespaces) then 400 else 403 end,
            format('supersedes names a memory of %s; only a proposal to that namespace can replace it.',
                old.namespace));
    elsif found and old.subject is distinct from subject then
        perform memsteward.refuse(403, 'supersedes names a general memory, which no subject''s can replace.');
    end if;
    return old.namespace is not null;
end $$;

-- The checks are here and not in the wrapper, because `anon` can call this directly in SQL.
create or replace function memsteward.propose(
    body text, source text, title text, summary text, namespace text, kind text, layer text,
    tags text[], scope text, sensitivity text, allowed_agents text[], supersedes uuid,
    valid_from timestamptz, valid_until timestamptz, expires_at timestamptz, thread text,
    thread_index integer, idempotency_key text, subject text
) returns jsonb
language plpgsql security definer set search_path = '' set timezone = 'UTC' as $$
declare
    who constant memsteward.identity := memsteward.caller();
    chosen text := coalesce(namespace, who.namespaces[1]);
    namespace_id integer := who.namespace_ids[array_position(who.namespaces, chosen)];
    payload jsonb;
begin
    -- Function calls are most of a proposal's cost, so what is plainly valid skips its checks.
    if namespace_id is null then
        chosen := memsteward.chosen_namespace(who, namespace);
        namespace_id := memsteward.writable_namespace(who, chosen);
    end if;
    if subject is not null or who.subject is not null then
        subject := memsteward.act_for(who, chosen, subject);
    end if;
    if (length(body) <= 200000 and ascii(body) between 33 and 126 and length(source) <= 2000) is not true
        or length(title) > 300 or length(summary) > 1000 or length(thread) > 300
        or allowed_agents is not null
    then
        perform memsteward.check_proposal_text(body, source, title, summary, thread, allowed_agents);
    end if;
    if tags is not null then
        perform memsteward.check_list('tags', tags, 32, 100);
    end if;
    if kind <> 'fact' or layer <> 'L3' or scope <> 'project' or thread_index < 0 then
        perform memsteward.check_kind(kind),
                memsteward.check_choice('layer', layer, '{L0,L1,L2,L3}'),
                memsteward.check_choice('scope', scope, '{private,project,shared,public}'),
                memsteward.check_range('thread_index', thread_index, 0, 2147483647);
    end if;
    if sensitivity <> 'low' then
        perform memsteward.check_sensitivity(who, sensitivity);
    end if;
    if coalesce(valid_from, valid_until, expires_at) is not null then
        perform memsteward.check_validity(valid_from, valid_until, expires_at);
    end if;
    payload := jsonb_build_object(
        'body', body, 'source', source, 'title', title, 'summary', summary,
        'kind', coalesce(kind, 'fact'), 'layer', coalesce(layer, 'L3'), 'tags', coalesce(tags, '{}'),
        'scope', coalesce(scope, 'project'), 'sensitivity', coalesce(sensitivity, 'low'),
        'allowed_agents', coalesce(allowed_agents, '{}'), 'supersedes', supersedes,
        'valid_from', valid_from, 'valid_until', valid_until, 'expires_at', expires_at,
        'thread', thread, 'thread_index', thread_index);
    if subject is not null then
        -- No scope takes a memory beyond its subject, and a user's own is private as it is.
        payload := payload || jsonb_build_object('subject', subject,
            'scope', case when scope = 'private' and not who.signed_in then scope else 'project' end);
    end if;
    if supersedes is not null and not memsteward.may_supersede(who, chosen, subject, supersedes) then
        return memsteward.replay_or_refuse(who, namespace_id, payload, idempotency_key, 'supersedes');
    end if;
    return memsteward.enqueue(who, namespace_id, 'proposal', payload, idempotency_key);
end $$;

create or replace function public.memory_propose(
    body text,
    source text,
    title text default null,
    summary text default null,
    namespace text default null,
    kind text default null,
    layer text default null,
    tags text[] default null,
    scope text default null,
    sensitivity text default null,
    allowed_agents text[] default null,
    supersedes uuid default null,
    valid_from timestamptz default null,
    valid_until timestamptz default null,
    expires_at timestamptz default null,
    thread text default null,
    thread_index integer default null,
    idempotency_key text default null,
    subject text default null
) returns jsonb
language plpgsql set search_path = '' as $$
begin
    return memsteward.propose(
        body, source, title, summary, namespace, kind, layer, tags, scope, sensitivity,
        allowed_agents, supersedes, valid_from, valid_until, expires_at, thread, thread_index,
        idempotency_key, subject);
end $$;
