-- The host's push: one transaction, in which a row counts only if its version is newer.
-- Look-ups by id forbid sequential scans: a plan made for a nearly empty table outlives an import's
-- first batches, and made each batch slower than the last.

create or replace function memsteward.apply_audit(events jsonb) returns void
language plpgsql strict set search_path = '' as $$
declare
    event memsteward.audit;
    last_seq bigint;
    last_hash text;
begin
    select h.audit_seq, h.audit_hash into last_seq, last_hash from memsteward.hub h;
    for event in
        select * from jsonb_populate_recordset(null::memsteward.audit, events) e order by e.seq
    loop
        if event.seq > last_seq and event.previous_hash is not distinct from last_hash then
            event.received_at := now();
            insert into memsteward.audit select event.*;
            last_seq := event.seq;
            last_hash := event.hash;
        elsif not exists (
            select from memsteward.audit a where a.seq = event.seq and a.hash = event.hash
        ) then
            perform memsteward.refuse(412,
                format('Audit event %s does not continue the hub''s chain.', event.seq));
        end if;
    end loop;
    update memsteward.hub h set audit_seq = last_seq, audit_hash = last_hash where h.only_row;
end $$;

create or replace function memsteward.ensure_namespace(namespace text) returns memsteward.namespaces
language plpgsql set search_path = '' as $$
declare
    tenant constant text := split_part(namespace, '/', 1);
    known memsteward.namespaces;
begin
    select * into known from memsteward.namespaces n where n.name = namespace;
    if found then
        return known;
    end if;
    perform memsteward.chosen_namespace(memsteward.caller(), namespace);
    insert into memsteward.tenants (name) values (tenant) on conflict do nothing;
    insert into memsteward.namespaces (name, tenant_id)
    select namespace, t.id from memsteward.tenants t where t.name = tenant
    returning * into known;
    perform memsteward.ensure_sender(-known.id, 1000, 10000000);
    return known;
end $$;

create or replace function memsteward.apply_namespaces(namespaces jsonb) returns void
language plpgsql strict set search_path = '' as $$
declare
    pushed record;
begin
    for pushed in
        select * from jsonb_to_recordset(namespaces) n (name text, open boolean, issuer text, version bigint)
    loop
        perform memsteward.ensure_namespace(pushed.name);
        update memsteward.namespaces n set open = pushed.open, issuer = pushed.issuer, version = pushed.version
        where n.name = pushed.name and n.version < pushed.version;
    end loop;
end $$;

create or replace function memsteward.apply_agents(agents jsonb) returns void
language plpgsql strict set search_path = '' as $$
declare
    pushed record;
    granted memsteward.namespaces[];
begin
    for pushed in
        select * from jsonb_to_recordset(agents) a (name text, token_hash text, clearance text,
            per_minute integer, revoked boolean, for_users boolean, grants text[], version bigint)
    loop
        granted := array(select memsteward.ensure_namespace(g) from unnest(pushed.grants) g);
        insert into memsteward.agents as a (name, token_hash, clearance, per_minute, revoked,
            namespaces, namespace_ids, audiences, version, for_users)
        values (pushed.name, decode(pushed.token_hash, 'hex'), pushed.clearance, pushed.per_minute,
            pushed.revoked, pushed.grants, array(select g.id from unnest(granted) g),
            array(select g.id from unnest(granted) g)
                || array(select distinct -g.tenant_id from unnest(granted) g) || 0,
            pushed.version, coalesce(pushed.for_users, false))
        on conflict (name) do update
        set (token_hash, clearance, per_minute, revoked, namespaces, namespace_ids, audiences, version, for_users)
            = (excluded.token_hash, excluded.clearance, excluded.per_minute, excluded.revoked,
               excluded.namespaces, excluded.namespace_ids, excluded.audiences, excluded.version, excluded.for_users)
        where a.version < excluded.version;
        perform memsteward.ensure_sender(a.id, 100000, 100000000)
        from memsteward.agents a where a.name = pushed.name;
    end loop;
end $$;

-- Forgetting wins whatever the versions say: erasure must stick.
create or replace function memsteward.apply_withdrawals(withdrawals jsonb) returns void
language plpgsql strict set search_path = '' set enable_seqscan = off as $$
declare
    pushed record;
    held record;
    gone bigint[] := '{}';
begin
    for pushed in
        select w.id, w.version, w.revision, coalesce(w.forgotten, false) as forgotten
        from jsonb_to_recordset(withdrawals)
            w (id uuid, version bigint, revision integer, forgotten boolean)
        order by w.version
    loop
        select m.key, m.version, m.revision into held from memsteward.memories m where m.id = pushed.id;
        continue when held.version >= pushed.version and not pushed.forgotten;
        insert into memsteward.withdrawals as w values (pushed.id, pushed.version, pushed.forgotten)
        on conflict (id) do update set version = excluded.version, forgotten = excluded.forgotten
        where not w.forgotten and (excluded.forgotten or w.version < excluded.version);
        continue when not found or (held.key is null and not pushed.forgotten);
        insert into memsteward.corrections (memory_id, revision, change, may_hide)
        values (pushed.id, greatest(pushed.revision, held.revision, 1),
                case when pushed.forgotten then 'forgotten' else 'withdrawn' end, true);
        gone := gone || held.key;
    end loop;
    gone := array(select distinct g from unnest(gone) g where g is not null);
    if gone <> '{}' then
        perform memsteward.unindex_memories(gone);
        delete from memsteward.memories m where m.key = any (gone);
    end if;
end $$;

create or replace function memsteward.insert_memory(pushed memsteward.memories) returns bigint
language plpgsql set search_path = '' as $$
declare
    new_key bigint;
begin
    insert into memsteward.memories (id, version, revision, namespace_id, tenant_id, created_at,
        updated_at, expires_at, valid_from, valid_until, thread_index, namespace, scope, sensitivity,
        status, kind, layer, owner, allowed_agents, tags, thread, title, source, summary, body, passages,
        subject, subject_id)
    values (pushed.id, pushed.version, pushed.revision, pushed.namespace_id, pushed.tenant_id,
        pushed.created_at, pushed.updated_at, pushed.expires_at, pushed.valid_from,
        pushed.valid_until, pushed.thread_index, pushed.namespace, pushed.scope, pushed.sensitivity,
        pushed.status, pushed.kind, pushed.layer, pushed.owner, pushed.allowed_agents, pushed.tags,
        pushed.thread, pushed.title, pushed.source, pushed.summary, pushed.body, pushed.passages,
        pushed.subject, pushed.subject_id)
    returning key into new_key;
    -- Those who were told of its withdrawal learn that it is back.
    delete from memsteward.withdrawals w where w.id = pushed.id;
    if found then
        insert into memsteward.corrections (memory_id, revision, change, may_hide)
        values (pushed.id, pushed.revision, 'edited', false);
    end if;
    return new_key;
end $$;

create or replace function memsteward.update_memory(pushed memsteward.memories, successor uuid)
returns void
language plpgsql set search_path = '' as $$
begin
    insert into memsteward.corrections (memory_id, revision, change, replacement_id, may_hide)
    select m.id, pushed.revision,
           case when newly.superseded then 'superseded'
                when pushed.status = 'deprecated' and m.status <> 'deprecated' then 'withdrawn'
                else 'edited' end,
           case when newly.superseded then successor end,
           (m.namespace_id, m.subject_id, m.scope, m.sensitivity, m.owner, m.allowed_agents, m.expires_at)
               is distinct from (pushed.namespace_id, pushed.subject_id, pushed.scope, pushed.sensitivity, pushed.owner,
                                 pushed.allowed_agents, pushed.expires_at)
    from memsteward.memories m
    left join memsteward.successions s on s.memory_id = m.id
    cross join lateral (
        select successor is not null and successor is distinct from s.superseded_by as superseded
    ) newly
    where m.id = pushed.id and m.revision < pushed.revision;
    update memsteward.memories m
    set (version, revision, namespace_id, tenant_id, created_at, updated_at, expires_at, valid_from,
         valid_until, thread_index, namespace, scope, sensitivity, status, kind, layer, owner,
         allowed_agents, tags, thread, title, source, summary, body, passages,
        subject, subject_id)
      = (pushed.version, pushed.revision, pushed.namespace_id, pushed.tenant_id, pushed.created_at,
         pushed.updated_at, pushed.expires_at, pushed.valid_from, pushed.valid_until,
         pushed.thread_index, pushed.namespace, pushed.scope, pushed.sensitivity, pushed.status,
         pushed.kind, pushed.layer, pushed.owner, pushed.allowed_agents, pushed.tags, pushed.thread,
         pushed.title, pushed.source, pushed.summary, pushed.body, pushed.passages,
        pushed.subject, pushed.subject_id)
    where m.id = pushed.id;
    delete from memsteward.successions s where s.memory_id = pushed.id;
end $$;

-- The index is told once before and once after, since it writes in batches.
create or replace function memsteward.apply_memories(memories jsonb) returns void
language plpgsql strict set search_path = '' set enable_seqscan = off as $$
declare
    fresh jsonb[];
    reworded bigint[];
    written bigint[] := '{}';
    item jsonb;
    pushed memsteward.memories;
    place memsteward.namespaces;
begin
    select array_agg(p.value || jsonb_build_object('key', m.key) order by p.version),
           array_agg(m.key) filter (where m.key is not null
               and (m.title, m.summary, m.body)
                   is distinct from (p.value ->> 'title', p.value ->> 'summary', p.value ->> 'body'))
    into fresh, reworded
    from (
        select distinct on (1) (e ->> 'id')::uuid as id, (e ->> 'version')::bigint as version, e as value
        from jsonb_array_elements(memories) e order by 1, 2 desc
    ) p
    left join lateral (select * from memsteward.memories m where m.id = p.id limit 1) m on true
    left join lateral (select * from memsteward.withdrawals w where w.id = p.id limit 1) w on true
    where (m.version >= p.version or w.version >= p.version or w.forgotten) is not true;
    if reworded is not null then
        perform memsteward.unindex_memories(reworded);
    end if;
    foreach item in array coalesce(fresh, '{}') loop
        pushed := jsonb_populate_record(null::memsteward.memories, item);
        if place.name is distinct from pushed.namespace then
            place := memsteward.ensure_namespace(pushed.namespace);
        end if;
        pushed.namespace_id := place.id;
        pushed.tenant_id := place.tenant_id;
        pushed.subject_id := 0;
        if pushed.subject is not null then
            pushed.subject_id := memsteward.ensure_subject(place.id, pushed.subject);
            continue when memsteward.is_being_forgotten(pushed.subject_id);
        end if;
        if pushed.key is null then
            pushed.key := memsteward.insert_memory(pushed);
        else
            perform memsteward.update_memory(pushed, (item ->> 'superseded_by')::uuid);
        end if;
        if item ->> 'superseded_by' is not null then
            insert into memsteward.successions values (pushed.id, (item ->> 'superseded_by')::uuid);
        end if;
        written := written || pushed.key;
    end loop;
    if written <> '{}' then
        perform memsteward.index_memories(written);
        perform memsteward.replace_mentions(fresh);
    end if;
end $$;

-- A receipt is also the acknowledgement: it wipes the payload and frees the sender's room.
create or replace function memsteward.apply_receipts(receipts jsonb) returns void
language plpgsql strict set search_path = '' set enable_seqscan = off as $$
declare
    pushed record;
    waited record;
    freed_senders integer[] := '{}';
    freed_bytes integer[] := '{}';
begin
    for pushed in
        select * from jsonb_to_recordset(receipts)
            r (id uuid, version bigint, status text, findings jsonb, memory_id uuid)
    loop
        select i.sender_id, i.payload_bytes, i.acknowledged_at into waited
        from memsteward.inbox i where i.id = pushed.id;
        if found and waited.acknowledged_at is null then
            freed_senders := freed_senders || waited.sender_id;
            freed_bytes := freed_bytes || waited.payload_bytes;
        end if;
        update memsteward.inbox i
        set version = pushed.version, status = pushed.status, findings = pushed.findings,
            memory_id = pushed.memory_id, payload = null, lease = null,
            acknowledged_at = coalesce(i.acknowledged_at, clock_timestamp()),
            settled_at = case when i.status = pushed.status then i.settled_at else clock_timestamp() end
        where i.id = pushed.id and (i.version is null or i.version < pushed.version);
    end loop;
    update memsteward.senders s
    set pulled = s.pulled + freed.items, pulled_bytes = s.pulled_bytes + freed.bytes
    from (
        select f.sender_id, count(*) as items, sum(f.bytes) as bytes
        from unnest(freed_senders, freed_bytes) f (sender_id, bytes) group by f.sender_id
    ) freed
    where s.id = freed.sender_id;
end $$;

create or replace function public.memsteward_host_apply(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' set jit = off as $$
declare
    answer jsonb;
begin
    perform memsteward.pass_fence(request);
    perform memsteward.apply_audit(nullif(request -> 'audit', 'null'));
    perform memsteward.apply_namespaces(nullif(request -> 'namespaces', 'null'));
    perform memsteward.apply_agents(nullif(request -> 'agents', 'null'));
    perform memsteward.apply_denials(request -> 'denials');
    perform memsteward.apply_withdrawals(nullif(request -> 'withdrawals', 'null'));
    perform memsteward.apply_memories(nullif(request -> 'memories', 'null'));
    if request #> '{vectors,0}' is not null then
        perform memsteward.put_vectors(request -> 'vectors');
    end if;
    perform memsteward.apply_contests(nullif(request -> 'contests', 'null'));
    perform memsteward.apply_readers(request -> 'readers');
    perform memsteward.carry_receipts(nullif(request -> 'receipts', 'null'));
    perform memsteward.apply_receipts(nullif(request -> 'receipts', 'null'));
    perform memsteward.apply_mirrored_reads(nullif(request -> 'mirrored_reads', 'null'));
    update memsteward.hub h
    set applied_at = clock_timestamp(),
        version = greatest(h.version, (
            select max(v::bigint) from jsonb_path_query(request - 'vectors', '$.*[*].version') v))
    where h.only_row
    returning jsonb_build_object('audit_seq', h.audit_seq, 'audit_hash', h.audit_hash, 'version', h.version)
    into answer;
    return answer;
end $$;
