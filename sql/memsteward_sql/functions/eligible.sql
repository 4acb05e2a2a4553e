-- Which memories a search or a context pack may use.

create or replace function memsteward.narrows(filter memsteward.search_filter) returns boolean
language plpgsql immutable set search_path = '' as $$
begin
    return num_nonnulls(filter.tags, filter.kind, filter.layer, filter.since, filter.until) > 0;
end $$;

-- The first `most` of these memories or passages that have not expired, that pass the filter,
-- and that held at its `as_of`. The rest are not looked up. All are the caller's to read: they come
-- from its cohorts or from readable_memories.
create or replace function memsteward.eligible(
    keys bigint[], filter memsteward.search_filter, most integer default null
) returns bigint[]
language plpgsql stable set search_path = '' as $$
declare
    moment constant timestamptz := coalesce(filter.as_of, now());
    -- The host's clock may run ahead of the hub's, and what it has just retired must not rank.
    retired_by constant timestamptz := coalesce(filter.as_of, now() + interval '5 minutes');
begin
    return array(
        select k from unnest(keys) k
        where (
            select true from memsteward.memories m
            where m.key = k & 1099511627775 and (m.expires_at is null or m.expires_at > now())
              and (filter.tags is null or filter.tags <@ m.tags)
              and (filter.kind is null or m.kind = filter.kind)
              and (filter.layer is null or m.layer = filter.layer)
              and (filter.since is null or m.created_at >= filter.since)
              and (filter.until is null or m.created_at < filter.until)
              and (m.valid_from is null or m.valid_from <= moment)
              and (m.valid_until is null or m.valid_until > moment)
              and (m.status = 'active' or m.valid_until > retired_by)
              -- A successor without a start of its own begins where its predecessor ends.
              and (filter.as_of is null or m.valid_from is not null or not exists (
                select from memsteward.successions s
                join memsteward.readable_memories old on old.id = s.memory_id
                where s.superseded_by = m.id and old.valid_until > moment
                offset 0)))
        limit most);
end $$;

-- Every eligible passage of the plan's cohorts, for a filter that too few candidates pass.
create or replace function memsteward.all_eligible(plan memsteward.search_plan) returns bigint[]
language plpgsql stable set search_path = '' set enable_seqscan = on set enable_bitmapscan = on
set plan_cache_mode = force_custom_plan as $$
declare
    filter constant memsteward.search_filter := plan.filter;
    namespace_ids constant integer[] := array(
        select distinct c.namespace_id from memsteward.cohorts c where c.id = any (plan.cohort_ids));
    subject_ids constant integer[] := (memsteward.caller()).subject_ids;
    keys bigint[];
begin
    keys := memsteward.eligible(array(
        select m.key from memsteward.readable_memories m
        where m.namespace_id = any (namespace_ids) and m.subject_id = any (subject_ids)
          and (m.namespace = filter.namespace or m.audience <= 0)
          and (filter.tags is null or (m.tags <> '{}' and m.tags @> filter.tags))
          and (filter.kind is null or m.kind = filter.kind)
          and (filter.layer is null or m.layer = filter.layer)
          and (filter.since is null or m.created_at >= filter.since)
          and (filter.until is null or m.created_at < filter.until)), filter);
    return case when plan.split then memsteward.passage_keys(keys) else keys end;
end $$;
