-- memory_list. A definer function names the rows; they are read here, as the caller, under RLS.

create or replace function memsteward.listed(
    filter memsteward.search_filter, subject_alone boolean, max_results integer, skip integer
) returns bigint[]
language plpgsql stable security definer set search_path = '' set jit = off
set enable_seqscan = off set enable_sort = off as $$
declare
    subject_ids constant integer[] := (memsteward.caller()).subject_ids;
    place constant integer := (select n.id from memsteward.namespaces n where n.name = filter.namespace);
begin
    perform memsteward.check_range('max_results', max_results, 1, 100), memsteward.check_range('skip', skip, 0, 100000);
    return array(
        select page.key
        from unnest(case when subject_alone then subject_ids[2:] else subject_ids end) whose, lateral (
            select m.key, m.created_at from memsteward.readable_memories m
            where m.namespace_id = place and m.subject_id = whose and m.status = 'active'
              and (m.valid_from is null or m.valid_from <= now()) and (m.valid_until is null or m.valid_until > now())
              and (filter.tags is null or filter.tags <@ m.tags) and (filter.kind is null or m.kind = filter.kind)
              and m.created_at >= coalesce(filter.since, '-infinity') and m.created_at < coalesce(filter.until, 'infinity')
            order by m.created_at desc, m.key desc limit skip + max_results
        ) page
        order by page.created_at desc, page.key desc offset skip limit max_results);
end $$;

create or replace function public.memory_list(
    namespace text default null,
    subject text default null,
    tags text[] default null,
    kind text default null,
    since timestamptz default null,
    until timestamptz default null,
    max_results integer default null,
    skip integer default null
) returns jsonb
language plpgsql set search_path = '' set timezone = 'UTC' set jit = off set enable_seqscan = off as $$
declare
    filter constant memsteward.search_filter := memsteward.checked_filter(
        (namespace, false, tags, kind, null, since, until, null), subject);
    keys bigint[];
begin
    perform memsteward.admit_read(subject);
    keys := memsteward.listed(filter, subject is not null, coalesce(max_results, 20), coalesce(skip, 0));
    return memsteward.served_hits('memory_list', filter.namespace,
        array(select (k, 0, '{}', 0)::memsteward.ranked_memory from unnest(keys) k));
end $$;
