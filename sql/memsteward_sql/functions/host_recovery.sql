-- What the host calls to check the hub, to repair it, and to catch up with it after a restore.
-- The reading functions are not fenced, since a store needs them before it may attach.

create or replace function memsteward.stamp(moment timestamptz) returns text
language sql stable set search_path = '' as $$
    select to_char(moment at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"+00:00"')
$$;

-- Digests are of the columns as they are now, so a row edited by hand shows.
create or replace function public.memsteward_host_inventory(request jsonb) returns jsonb
language plpgsql stable security definer set search_path = '' set jit = off as $$
declare
    after constant uuid := coalesce(request ->> 'after', '00000000-0000-0000-0000-000000000000');
begin
    perform memsteward.require_host();
    return to_jsonb(array(
        select jsonb_build_object(
            'id', m.id, 'version', m.version,
            'indexed', exists (select from memsteward.term_counts c where c.key = m.key),
            'embedded', coalesce(jsonb_array_length(m.passages), 1) = (
                select count(*) from memsteward.vectors v where v.key = any (memsteward.passage_keys(array[m.key]))),
            'mentions', encode(sha256(convert_to(to_json(array(
                select array[n.type, n.subject, n.object] from memsteward.mentions n
                where n.memory_id = m.id and n.namespace_id = m.namespace_id
                order by n.place))::text, 'UTF8')), 'hex'),
            'digest', encode(sha256(convert_to(to_json(array[
                m.revision::text, m.namespace, m.owner, m.title, m.summary, m.body, m.source, m.kind,
                m.layer, m.scope, m.sensitivity, m.status, m.thread, m.thread_index::text,
                to_json(m.tags)::text, to_json(m.allowed_agents)::text,
                (select s.superseded_by::text from memsteward.successions s where s.memory_id = m.id),
                memsteward.stamp(m.valid_from), memsteward.stamp(m.valid_until),
                memsteward.stamp(m.expires_at), memsteward.stamp(m.created_at)
            ] || array_remove(array[m.subject], null))::text, 'UTF8')), 'hex'))
        from memsteward.memories m where m.id > after
        order by m.id limit memsteward.page_size(request)));
end $$;

create or replace function public.memsteward_host_memories(request jsonb) returns jsonb
language sql stable security definer set search_path = '' set timezone = 'UTC' as $$
    select memsteward.require_host();
    select coalesce(jsonb_agg(to_jsonb(m) || jsonb_build_object('superseded_by', s.superseded_by)), '[]')
    from memsteward.memories m
    left join memsteward.successions s on s.memory_id = m.id
    where m.id = any (array(select jsonb_array_elements_text(request -> 'ids')::uuid))
$$;

create or replace function public.memsteward_host_roster(request jsonb) returns jsonb
language sql stable security definer set search_path = '' as $$
    select memsteward.require_host();
    select jsonb_build_object(
        'namespaces', array(
            select jsonb_build_object('name', n.name, 'open', n.open, 'issuer', n.issuer, 'version', n.version)
            from memsteward.namespaces n),
        'agents', array(
            select jsonb_build_object(
                'name', a.name, 'token_hash', encode(a.token_hash, 'hex'), 'clearance', a.clearance,
                'per_minute', a.per_minute, 'revoked', a.revoked, 'grants', a.namespaces,
                'for_users', a.for_users, 'version', a.version)
            from memsteward.agents a))
$$;

create or replace function public.memsteward_host_audit(request jsonb) returns jsonb
language sql stable security definer set search_path = '' as $$
    select memsteward.require_host();
    select to_jsonb(array(
        select to_jsonb(a) - 'received_at' || jsonb_build_object('at', memsteward.stamp(a.at))
        from memsteward.audit a where a.seq > (request ->> 'after')::bigint
        order by a.seq limit memsteward.page_size(request)))
$$;

-- Puts back events that were deleted or edited, up to the head of the hub's chain.
create or replace function public.memsteward_host_refill_audit(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    hub constant memsteward.hub := memsteward.pass_fence(request);
begin
    insert into memsteward.audit
    select event.*
    from jsonb_array_elements(request -> 'audit') given,
         jsonb_populate_record(null::memsteward.audit, given || jsonb_build_object('received_at', now())) event
    where event.seq <= hub.audit_seq
    on conflict (seq) do update
    set (at, action, actor, namespace, candidate_id, memory_id, revision, proposer, policy_version,
         detail, previous_hash, hash)
      = (excluded.at, excluded.action, excluded.actor, excluded.namespace, excluded.candidate_id,
         excluded.memory_id, excluded.revision, excluded.proposer, excluded.policy_version,
         excluded.detail, excluded.previous_hash, excluded.hash);
    return '{}';
end $$;

-- Empties both indexes. The host then pushes every memory and vector again.
create or replace function public.memsteward_host_clear_indexes(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
begin
    perform memsteward.pass_fence(request);
    truncate memsteward.postings, memsteward.term_counts, memsteward.vectors, memsteward.cohorts,
        memsteward.word_vectors;
    update memsteward.hub h set words_held = 0 where h.only_row;
    return '{}';
end $$;

-- The host has queued every memory and vector, for an index that an earlier release made.
create or replace function public.memsteward_host_reindexing(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
begin
    perform memsteward.pass_fence(request);
    update memsteward.hub h set reindex_is_due = false where h.only_row;
    return '{}';
end $$;

create or replace function public.memsteward_host_inspect(request jsonb) returns jsonb
language sql stable security definer set search_path = '' as $$
    select memsteward.require_host();
    select jsonb_build_object(
        'postgres', current_setting('server_version'),
        'pgvector', (select e.extversion from pg_extension e where e.extname = 'vector'),
        'audit_is_whole', (select count(*) from memsteward.audit) = h.audit_seq,
        'indexes_are_sound',
            counted.passages = (select count(*) from memsteward.term_counts)
            and counted.memories = (select count(*) from memsteward.memories)
            and h.words_held = (select count(*) from memsteward.word_vectors)
            and counted.vectors = (select count(*) from memsteward.vectors)
            and exists (select from memsteward.postings)
                = exists (select from memsteward.term_counts c where c.counts <> '{}'),
        'denials', (select count(*) from memsteward.denials))
    from memsteward.hub h, (
        select coalesce(sum(c.memories), 0) as memories,
               coalesce(sum(c.memories + c.further_passages), 0) as passages,
               coalesce(sum(c.flat_vectors + c.graph_vectors), 0) as vectors
        from memsteward.cohorts c
    ) counted
$$;

create or replace function public.memsteward_host_inbox_age(request jsonb) returns jsonb
language sql stable security definer set search_path = '' as $$
    select memsteward.require_host();
    select jsonb_build_object('seconds', greatest(0, extract(epoch from now() - min(head.submitted_at))))
    from unnest(memsteward.waiting_senders()) sender, lateral (
        select i.submitted_at from memsteward.inbox i
        where i.sender_id = sender and i.acknowledged_at is null order by i.seq limit 1
    ) head
$$;

-- Becomes each API role in turn and lists what is wrong with its rights. It has to be an invoker
-- function, since no other may change the role.
create or replace function public.memsteward_host_probe_access(request jsonb) returns jsonb
language plpgsql set search_path = '' as $$
declare
    former_role constant text := current_setting('role');
    own_schema constant oid := 'memsteward'::regnamespace;
    api_role text;
    faults text[];
begin
    perform memsteward.require_host();
    faults := array(
        select format('row-level security is off on %s', c.relname) from pg_class c
        where c.relnamespace = own_schema and c.relkind = 'r' and not c.relrowsecurity
        union all
        select format('%s has an added or unconditional policy', p.tablename) from pg_policies p
        where p.schemaname = 'memsteward' and p.permissive = 'PERMISSIVE'
        group by p.tablename having count(*) > 1 or bool_or(p.qual = 'true' or p.cmd <> 'SELECT'));
    perform set_config('request.headers', '{}', true);
    foreach api_role in array array['anon', 'authenticated'] loop
        faults := faults || array(
            select format('%s may write to %s', api_role, c.relname) from pg_class c
            where c.relnamespace = own_schema and c.relkind in ('r', 'v')
              and (has_table_privilege(api_role, c.oid, 'delete, truncate, trigger')
                   or has_any_column_privilege(api_role, c.oid, 'insert, update'))
            union all
            -- A table is meant to be read exactly when it has a policy.
            select format('%s may%s read %s', api_role, case when rights.meant then ' not' end, c.relname)
            from pg_class c, lateral (
                select exists (select from pg_policy p where p.polrelid = c.oid) as meant,
                       has_any_column_privilege(api_role, c.oid, 'select') as granted
            ) rights
            where c.relnamespace in (own_schema, 'memsteward_reporting'::regnamespace)
              and c.relkind in ('r', 'v') and rights.meant <> rights.granted
            union all
            select format('%s may%s call %s', api_role, case when p.proname like 'memory%' then ' not' end, p.proname)
            from pg_proc p
            where p.pronamespace = 'public'::regnamespace
              and obj_description(p.oid, 'pg_proc') = obj_description(own_schema, 'pg_namespace')
              and has_function_privilege(api_role, p.oid, 'execute') <> (p.proname like 'memory%'));
        continue when not pg_has_role(session_user, api_role, 'member');
        begin
            perform set_config('role', api_role, true);
            perform from memsteward.memories m where m.scope <> 'public' or m.sensitivity <> 'low'
                or m.subject is not null limit 1;
            if found then
                faults := faults || format('%s reads memories that are not public, without a token', api_role);
            end if;
            perform public.memory_whoami();
        exception when insufficient_privilege then
            faults := faults || format('%s is refused what agents need (%s)', api_role, sqlerrm);
        end;
        perform set_config('role', former_role, true);
    end loop;
    return to_jsonb(faults);
end $$;
