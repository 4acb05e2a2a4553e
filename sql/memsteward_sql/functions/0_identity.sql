-- Who is calling, and what they may read. This file sorts first because others use its view.

-- The token is resolved anew on each call. Caching the result in a setting would be unsafe: in
-- plain SQL, `anon` can give any setting any value. So the setting that names a subject counts only
-- for an agent that may name any, and a sign-in only under the role that a verified JWT gives.
create or replace function memsteward.caller() returns memsteward.identity
language plpgsql stable security definer set search_path = '' as $$
declare
    token constant text :=
        nullif(current_setting('request.headers', true), '')::json ->> 'x-memsteward-token';
    who memsteward.identity;
begin
    if token is null then
        who := row(null, null, 'low', 0, 30, '{}', '{}', '{0}', false, false, null, '{}', '{}', '{0}');
        if current_setting('role') = 'authenticated' then
            return memsteward.as_signed_in(who, nullif(current_setting('request.jwt.claims', true), '')::jsonb);
        end if;
        return who;
    end if;
    select a.id, a.name, a.clearance,
           case a.clearance when 'low' then 0 when 'medium' then 1 when 'high' then 2 else 3 end,
           a.per_minute, a.namespaces, a.namespace_ids, a.audiences, a.for_users, false, null,
           '{}'::text[], '{}'::integer[], '{0}'::integer[]
    into who
    from memsteward.agents a
    where a.token_hash = sha256(convert_to(token, 'UTF8')) and not a.revoked;
    if not found then
        perform memsteward.refuse(401, 'The agent token is unknown or revoked.',
            'An operator issues tokens with `memsteward agent add` and `memsteward agent rotate`.');
    elsif who.for_users and current_setting('memsteward.named', true) <> '' then
        return memsteward.as_acting_for(who, current_setting('memsteward.named')::jsonb);
    end if;
    return who;
end $$;

-- The read policy of access/core.sql, for definer functions, which row-level security does not
-- bind. Each subquery runs once at most, and only when a row needs it.
create or replace view memsteward.readable_memories with (security_invoker) as
select m.*
from memsteward.memories m
where (m.subject_id = 0 or m.subject_id = any ((select (memsteward.caller()).subject_ids)::integer[]))
  and (m.audience = any ((select (memsteward.caller()).audiences)::integer[])
       or m.namespace_id = any ((select (memsteward.caller()).subject_namespace_ids)::integer[]))
  and (m.sensitivity_rank = 0 or m.sensitivity_rank <= (select (memsteward.caller()).clearance_rank)
       or (m.subject_id <> 0 and (select (memsteward.caller()).signed_in)))
  and (not m.named_only or (select (memsteward.caller()).name) = any (m.allowed_agents || m.owner))
  and (m.expires_at is null or m.expires_at > now());

-- For definer functions that ask about one id.
create or replace function memsteward.is_readable(memory_id uuid) returns boolean
language plpgsql stable strict set search_path = '' as $$
begin
    return exists (select from memsteward.readable_memories m where m.id = is_readable.memory_id);
end $$;

-- The namespace that a call names, else the caller's first grant. It need not exist or be granted.
create or replace function memsteward.chosen_namespace(who memsteward.identity, namespace text)
returns text
language plpgsql stable set search_path = '' as $$
begin
    if namespace is null then
        if who.signed_in then
            if cardinality(who.subject_namespaces) > 1 then
                perform memsteward.refuse(400, 'namespace is required: your sign-in is good for several.');
            end if;
            return who.subject_namespaces[1];
        elsif who.agent_id is null then
            perform memsteward.refuse(400, 'namespace is required when no agent token is sent.');
        elsif who.namespaces[1] is null then
            perform memsteward.refuse(400, 'namespace is required: this agent has no grant.');
        end if;
        return who.namespaces[1];
    end if;
    if namespace <> all (who.namespaces)
        and namespace !~ '^[A-Za-z0-9][A-Za-z0-9._-]{0,63}/[A-Za-z0-9][A-Za-z0-9._-]{0,63}$'
    then
        perform memsteward.refuse(400,
            'namespace must be tenant/project, each 1 to 64 letters, digits, ".", "_" or "-".');
    end if;
    return namespace;
end $$;

create or replace function memsteward.embedding_model(out model text, out dimensions integer)
language plpgsql stable security definer set search_path = '' as $$
begin
    select h.embedding_model, h.embedding_dimensions into model, dimensions from memsteward.hub h;
end $$;

create or replace function public.memory_whoami() returns jsonb
language plpgsql stable set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
    embedding constant record := memsteward.embedding_model();
    grants constant text[] := case when who.signed_in then who.subject_namespaces else who.namespaces end;
begin
    return jsonb_build_object(
        'agent', who.name,
        'grants', grants,
        'namespace', case when not who.signed_in or cardinality(grants) = 1 then grants[1] end,
        'clearance', who.clearance,
        'per_minute', who.per_minute,
        'embedding_model', embedding.model,
        'embedding_dimensions', embedding.dimensions) || case
            when who.signed_in then jsonb_build_object('subject', who.subject)
            when who.for_users then '{"for_users": true}' else '{}' end;
end $$;
