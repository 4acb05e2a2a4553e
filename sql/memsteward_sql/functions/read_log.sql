-- The read log, and the corrections that follow from it.

-- Held by whoever sums up rows of the log, since two would lock the sums in different orders.
create or replace function memsteward.read_log_lock() returns bigint
language sql immutable set search_path = '' as $$
    select hashtextextended('memsteward read log', 0)
$$;

create or replace function memsteward.mark_mirrored(read_ids uuid[]) returns void
language sql strict set search_path = '' as $$
    with mirrored as (
        update memsteward.reads r set mirrored = true where r.id = any (read_ids) and not r.mirrored
        returning r.agent_id, r.subject_id, r.at, r.memory_ids, r.revisions
    )
    insert into memsteward.served as s (agent_id, subject_id, memory_id, first_revision, first_at, last_at, times)
    select coalesce(r.agent_id, 0), r.subject_id, one.memory_id, min(one.revision), min(r.at), max(r.at), count(*)
    from mirrored r, unnest(r.memory_ids, r.revisions) one (memory_id, revision)
    group by 1, 2, 3
    on conflict (subject_id, memory_id, agent_id) do update
    set first_revision = least(s.first_revision, excluded.first_revision),
        first_at = least(s.first_at, excluded.first_at),
        last_at = greatest(s.last_at, excluded.last_at),
        times = s.times + excluded.times
$$;

create or replace function memsteward.count_and_delete_reads(read_ids uuid[]) returns void
language sql strict set search_path = '' as $$
    with gone as (delete from memsteward.reads r where r.id = any (read_ids) returning r.*)
    insert into memsteward.search_counts as c
    select g.namespace_id, (g.at at time zone 'UTC')::date, coalesce(g.agent_id, 0), g.rpc, -1,
           count(*), count(*) filter (where g.memory_ids = '{}')
    from gone g
    where g.namespace_id is not null and g.rpc in ('memory_search', 'memory_context')
    group by 1, 2, 3, 4
    on conflict (namespace_id, day, agent_id, rpc, lane) do update
    set calls = c.calls + excluded.calls, empty = c.empty + excluded.empty
$$;

-- Of a read without a token only the sums are kept.
create or replace function memsteward.apply_mirrored_reads(given jsonb) returns void
language plpgsql strict set search_path = '' as $$
declare
    read_ids constant uuid[] := array(select jsonb_array_elements_text(given)::uuid);
begin
    perform pg_advisory_xact_lock(memsteward.read_log_lock());
    perform memsteward.mark_mirrored(read_ids);
    perform memsteward.count_and_delete_reads(array(
        select r.id from memsteward.reads r where r.id = any (read_ids) and r.agent_id is null));
end $$;

-- While the host is away, a caller's older reads are summed up here instead. Corrections and
-- reports still count them; `memsteward impact` does not.
create or replace function memsteward.bound_read_log(agent integer) returns void
language plpgsql set search_path = '' as $$
declare
    surplus uuid[];
begin
    if agent is null then
        surplus := array(
            select r.id from memsteward.reads r where r.agent_id is null and not r.mirrored
            order by r.agent_id desc, r.at desc offset 100 limit 1000);
    else
        surplus := array(
            select r.id from memsteward.reads r where r.agent_id = agent and not r.mirrored
            order by r.at desc offset 10000 limit 1000);
    end if;
    if surplus <> '{}' and pg_try_advisory_xact_lock(memsteward.read_log_lock()) then
        perform memsteward.mark_mirrored(surplus);
        perform memsteward.count_and_delete_reads(surplus);
    end if;
end $$;

-- Records that the caller was served these revisions; with none, that a search found nothing.
-- `anon` can call this in SQL, so ids that it may not read are dropped: else it could subscribe
-- to the corrections of a hidden memory.
create or replace function memsteward.log_read(
    rpc text, namespace text, ids uuid[], revisions integer[]
) returns void
language plpgsql security definer set search_path = '' as $$
#variable_conflict use_column
declare
    who constant memsteward.identity := memsteward.caller();
    agent constant integer := who.agent_id;
    subject integer := 0;
    place constant integer := (select n.id from memsteward.namespaces n where n.name = log_read.namespace);
begin
    if current_setting('request.method', true) in ('GET', 'HEAD') then
        perform memsteward.refuse(405, rpc || ' must be called with POST.');
    elsif current_setting('transaction_read_only')::boolean then
        return;
    elsif rpc is null or length(rpc) > 63 or rpc !~ '^memory_[a-z_]+$' or cardinality(ids) > 10000 then
        perform memsteward.refuse(400, 'A read is logged under its RPC''s name, with 10000 ids at most.');
    end if;
    -- A request that only reads need not wait for the disk. A crash can lose the log's last moment.
    if starts_with(current_setting('request.path', true), '/rpc/memory_')
        and pg_current_xact_id_if_assigned() is null
    then
        perform set_config('synchronous_commit', 'off', true);
    end if;
    if agent is null and coalesce(cardinality(ids), 0) = 0 then
        insert into memsteward.search_counts as c
        select place, (now() at time zone 'UTC')::date, 0, log_read.rpc, pg_backend_pid() % 16, 1, 1
        where place is not null and log_read.rpc in ('memory_search', 'memory_context')
        on conflict (namespace_id, day, agent_id, rpc, lane) do update
        set calls = c.calls + 1, empty = c.empty + 1;
        return;
    end if;
    -- Now and then, since looking costs as much as a search.
    if random() * (case when agent is null then 20 else 250 end) < 1 then
        perform memsteward.bound_read_log(agent);
    end if;
    if log_read.namespace = any (who.subject_namespaces) and cardinality(ids) > 0 then
        subject := memsteward.ensure_subject(place, who.subject);
    end if;
    insert into memsteward.reads (agent_id, subject_id, namespace_id, rpc, memory_ids, revisions)
    select agent, subject, place, log_read.rpc,
           coalesce(array_agg(m.id), '{}'),
           coalesce(array_agg(least(given.revision, m.revision)), '{}')
    from unnest(log_read.ids, log_read.revisions) given (id, revision)
    cross join lateral (
        select r.id, r.revision from memsteward.readable_memories r where r.id = given.id limit 1
    ) m;
end $$;

-- When each memory that has a correction later than `since` was first served: for the subject that
-- the call acts for, else to the agent for nobody.
create or replace function memsteward.served_and_corrected(who memsteward.identity, since timestamptz)
returns table (memory_id uuid, first_revision integer, first_at timestamptz)
language plpgsql stable set search_path = '' set plan_cache_mode = force_custom_plan as $$
#variable_conflict use_column
declare
    newest constant timestamptz := (select max(c.at) from memsteward.corrections c);
    agent constant integer := who.agent_id;
    subjects constant integer[] := case when who.subject is null then '{0}' else who.subject_ids[2:] end;
begin
    if newest is null or newest <= since then
        return;
    end if;
    return query
    with corrected as materialized (
        select distinct c.memory_id from memsteward.corrections c where c.at > since
    )
    select seen.memory_id, min(seen.first_revision), min(seen.first_at)
    from (
        select s.memory_id, s.first_revision, s.first_at
        from corrected
        join memsteward.served s
          on s.subject_id = any (subjects) and s.memory_id = corrected.memory_id
         and (subjects <> '{0}' or s.agent_id = agent)
        union all
        select one.memory_id, one.revision, r.at
        from memsteward.reads r, unnest(r.memory_ids, r.revisions) one (memory_id, revision)
        where r.subject_id = any (subjects) and (subjects <> '{0}' or r.agent_id = agent) and not r.mirrored
          -- Corrections stop while the host is off, just when unmirrored reads pile up.
          and r.at < newest + interval '5 minutes'
          and one.memory_id in (select corrected.memory_id from corrected)
    ) seen
    group by seen.memory_id;
end $$;

-- A memory that the caller can no longer read gives one entry, so that its further life stays
-- hidden: the last change that could have hidden it, else the first change that the caller missed.
create or replace function memsteward.corrections_since(since timestamptz) returns jsonb
language plpgsql stable security definer set search_path = '' set timezone = 'UTC' set jit = off as $$
declare
    who constant memsteward.identity := memsteward.caller();
    after constant timestamptz := coalesce(since, '-infinity');
begin
    return (
        with seen as materialized (
            select s.*, (select true from memsteward.readable_memories m where m.id = s.memory_id)
                as readable
            from memsteward.served_and_corrected(who, after) s
        )
        select coalesce(jsonb_agg(jsonb_build_object(
            'memory_id', seen.memory_id,
            'change', case when seen.readable or c.change = 'forgotten' then c.change else 'withdrawn' end,
            'replacement_id', case when seen.readable and c.replacement_id is not null then
                (select m.id from memsteward.readable_memories m where m.id = c.replacement_id) end,
            'at', c.at) order by c.seq), '[]')
        from seen
        cross join lateral (
            select * from memsteward.corrections owed
            where owed.memory_id = seen.memory_id
              and (seen.first_revision, seen.first_at) < (owed.revision, owed.at)
            order by owed.may_hide desc, case when owed.may_hide then -owed.seq else owed.seq end
            limit case when seen.readable then null else 1 end
        ) c
        where c.at > after
    );
end $$;

create or replace function public.memory_corrections(since timestamptz default null, subject text default null)
returns jsonb
language plpgsql stable set search_path = '' as $$
begin
    perform memsteward.act_for(memsteward.caller(), null, subject);
    perform memsteward.admit_read();
    return memsteward.corrections_since(since);
end $$;
