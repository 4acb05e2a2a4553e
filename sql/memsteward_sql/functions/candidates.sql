-- The first stage of a search: which passages are worth scoring. Only memsteward.rank_memories,
-- which takes the caller from the request, may run these.

-- Reads the rarest terms' postings, up to a budget, and of the term that passes it the newest. A
-- commoner term still counts in every candidate's score; it only brings in no candidates of its
-- own. `among` lifts the budget. Fewer than `wanted` come back only when no more match.
create or replace function memsteward.keyword_candidates(
    plan memsteward.search_plan, depth integer, wanted integer, among bigint[]
) returns bigint[]
language plpgsql stable set search_path = '' as $$
declare
    -- With an embedding, the nearest vectors make up for what the budget misses.
    budget constant integer := greatest(2 * wanted, (depth + 10) * case when plan.embedding is null then 800 else 100 end);
    shares integer[] := '{}';
    postings integer := 0;
    frequency integer;
begin
    if among is not null then
        return array(
            select e.entry >> 8
            from unnest(plan.terms, plan.idfs) t (term, idf), lateral (
                select unnest(p.entries) as entry from memsteward.postings p
                where p.term = t.term collate "C" and p.cohort_id = any (plan.cohort_ids)
            ) e
            where (e.entry >> 8 in (select unnest(among))) is true
            group by 1 order by sum((e.entry & 255) * t.idf) desc, 1 desc limit wanted);
    end if;
    foreach frequency in array coalesce(plan.frequencies, '{}') loop
        exit when shares[cardinality(shares)] >= wanted and postings + frequency > budget;
        shares := array_append(shares, least(frequency, greatest(budget - postings, wanted)));
        postings := postings + frequency;
    end loop;
    return array(
        select e.entry >> 8
        from unnest(plan.terms[:cardinality(shares)], plan.idfs[:cardinality(shares)], shares) t (term, idf, share),
        lateral (
            select unnest(p.entries) as entry
            from (
                select p.entries from memsteward.postings p
                where p.term = t.term collate "C" and p.cohort_id = any (plan.cohort_ids)
                order by p.first_key desc offset 0
            ) p
            limit t.share
        ) e
        group by 1 order by sum((e.entry & 255) * t.idf) desc, 1 desc limit wanted);
end $$;

create or replace function memsteward.graph_candidates(plan memsteward.search_plan, wanted integer)
returns bigint[]
language plpgsql stable set search_path = '' set enable_sort = off
set hnsw.ef_search = 48 set hnsw.iterative_scan = relaxed_order set hnsw.scan_mem_multiplier = 4 as $$
begin
    return array(
        select v.key from memsteward.vectors v
        where v.in_graph and v.cohort_id + 0 = any (plan.cohort_ids)
        order by v.embedding operator(@vector@.<#>) plan.embedding
        limit wanted);
end $$;

-- The branch is explicit, because the planner would walk the graph even for a handful of visible
-- rows and find almost none. Adding 0 to the distance keeps an exact scan off the graph.
create or replace function memsteward.vector_candidates(
    plan memsteward.search_plan, wanted integer, among bigint[]
) returns bigint[]
language plpgsql stable set search_path = '' as $$
declare
    scanned boolean[] := '{false,true}';
begin
    if plan.embedding is null then
        return '{}';
    elsif among is not null then
        scanned := '{}';
    elsif plan.use_graph then
        among := memsteward.graph_candidates(plan, wanted);
        -- A walk that gave up early leaves the graph's rows to the exact scan.
        if cardinality(among) = wanted then
            if not exists (
                select from memsteward.cohorts c
                    where c.id = any (plan.cohort_ids) and c.flat_vectors > 0
            ) then
                return among;
            end if;
            scanned := '{false}';
        else
            among := null;
        end if;
    end if;
    return array(
        select v.key
        from (
            select v.key, v.embedding from memsteward.vectors v where v.key = any (among)
            union all
            select v.key, v.embedding from memsteward.vectors v
            where v.cohort_id = any (plan.cohort_ids) and v.in_graph = any (scanned)
        ) v
        order by (v.embedding operator(@vector@.<#>) plan.embedding) + 0, v.key desc
        limit wanted);
end $$;

-- So that one long memory does not fill a list: of each memory's passages, the first two.
create or replace function memsteward.thinned(keys bigint[]) returns bigint[]
language plpgsql immutable set search_path = '' as $$
begin
    return array(
        select k.key from (
            select k.*, row_number() over (partition by k.key & 1099511627775 order by k.place) as turn
            from unnest(keys) with ordinality k (key, place)
        ) k
        where k.turn <= 2 order by k.place);
end $$;

-- The best eligible passages of `depth` memories or a few more, by vector or by keyword. A filter
-- holds before the cut: `reach` times as many are drawn as are wanted, more if too few pass, and at
-- last only from `among`, which then lists all that pass. The `reach` returned would have sufficed.
create or replace function memsteward.drawn(
    plan memsteward.search_plan, by_vector boolean, depth integer,
    inout reach float8, inout among bigint[], out keys bigint[]
)
language plpgsql stable set search_path = '' as $$
declare
    -- Under a filter, each one that passes costs several look-ups, and in the graph a longer walk.
    spare constant integer := case when plan.use_graph and memsteward.narrows(plan.filter) then 3 else 5 end;
    wanted constant integer := (depth + case when by_vector then spare else 2 * spare end) * case when plan.split then 2 else 1 end;
    asked integer;
    offered bigint[];
    passed integer;
begin
    loop
        asked := case when among is null then ceil(wanted * reach) when plan.split then cardinality(among) else wanted end;
        offered := case
            when by_vector then memsteward.vector_candidates(plan, asked, among)
            -- So few are quicker scored than looked for in the postings.
            when cardinality(among) <= 4 * wanted then null
            else memsteward.keyword_candidates(plan, depth, asked, among) end;
        if offered is null then
            keys := among;
            return;
        end if;
        keys := memsteward.eligible(
            case when plan.split then memsteward.thinned(offered) else offered end, plan.filter, wanted);
        passed := cardinality(keys);
        if plan.split then
            passed := (select count(distinct k & 1099511627775) from unnest(keys) k);
        end if;
        -- A list that came back short is complete, however few of it passed.
        exit when passed >= depth or cardinality(offered) < asked or among is not null;
        reach := reach * least(greatest(2, 1.5 * depth / greatest(passed, 0.1)), 25);
        if wanted * reach > 20000 or reach > 1000 or (reach > 40 and memsteward.narrows(plan.filter)) then
            among := memsteward.all_eligible(plan);
        end if;
    end loop;
    reach := case when passed >= depth then array_position(offered, keys[cardinality(keys)]) / cardinality(keys)::float8
        else greatest(1, cardinality(offered) / (passed + 1)) end;
end $$;

-- The best matches by keyword and by vector, and the thread neighbours of the very best.
create or replace function memsteward.candidates(
    plan memsteward.search_plan, depth integer, out keys bigint[], out nearest bigint[]
)
language plpgsql stable set search_path = '' as $$
declare
    by_keyword record;
begin
    -- Postings are read whatever the reach, so a long list costs little more than a short one.
    by_keyword := memsteward.drawn(plan, false, depth,
        case when memsteward.narrows(plan.filter) then 16 when plan.split then 2 else 1 end, null);
    nearest := '{}';
    if plan.embedding is not null then
        nearest := (memsteward.drawn(plan, true, depth, least(by_keyword.reach, 16), by_keyword.among)).keys;
    end if;
    keys := by_keyword.keys || nearest;
    keys := keys || memsteward.thread_neighbours(plan, by_keyword.keys[:15] || nearest[:5], keys);
end $$;

create or replace function memsteward.thread_neighbours(
    plan memsteward.search_plan, keys bigint[], known bigint[]
) returns bigint[]
language plpgsql stable set search_path = '' as $$
declare
    beside constant bigint[] := array(
        select distinct n.key
        from memsteward.memories m, lateral (
            select n.key from memsteward.readable_memories n
            where n.namespace_id = m.namespace_id and n.subject_id = m.subject_id and n.thread = m.thread
              and n.thread_index between m.thread_index - 2::bigint and m.thread_index + 2::bigint
              and n.key <> m.key and (n.namespace = (plan.filter).namespace or n.audience <= 0)
            limit 12
        ) n
        where m.key = any (keys) and m.thread_index is not null and n.key <> all (known));
begin
    return case when beside <> '{}' then memsteward.eligible(beside, plan.filter) end;
end $$;
