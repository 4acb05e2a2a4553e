-- The second stage of a search: scores for the candidates. docs/search.md explains the formula.

-- What is known of each candidate on its own: its similarities, its BM25 for each query term, and
-- whether it is a turn of a speaker whom the query names. Only a first passage stands in a thread.
create or replace function memsteward.measure(
    plan memsteward.search_plan, keys bigint[], crowd @vector@.halfvec
) returns table (
    key bigint, thread text, place bigint, by_named boolean, similarity float8, crowding float8, weights float8[]
)
language plpgsql stable set search_path = '' as $$
declare
    -- Below 30 terms, a passage's length says nothing about how wordy it is.
    average_length constant float8 := greatest(plan.total_length / plan.passages::float8, 30);
    asked constant @vector@.halfvec := plan.embedding;
    baseline constant float8 := plan.baseline;
    spread constant float8 := plan.spread;
    spelled constant text := plan.spelled;
    terms constant text[] := plan.terms;
    idfs constant float8[] := plan.idfs;
    -- Passages are compared with each other as the model compares any two texts.
    crowd_baseline constant float8 := case when plan.from_words then 1 - spread ^ 2 else baseline end;
begin
    return query
    select t.key, m.namespace_id || ' ' || m.thread, m.thread_index::bigint,
           strpos(spelled, ' ' || lower(split_part(left(m.title, 40), ': ', 1) collate "C") || ' ') > 0,
           (-(v.embedding operator(@vector@.<#>) asked) - baseline) / spread,
           (-(v.embedding operator(@vector@.<#>) crowd) - crowd_baseline) / (1 - crowd_baseline),
           array(select coalesce(q.idf * 1.7::float8
               / (1 + t.saturation / (t.counts -> q.term)::float8), 0)
                 from unnest(terms, idfs) q (term, idf))
    from (
        -- A large value is unpacked once here, and not again for each term.
        select t.key, case when t.length > 60 then t.counts || '{}' else t.counts end as counts,
               0.7::float8 * (0.1::float8 + 0.9::float8 * greatest(t.length, 30) / average_length) as saturation
        from memsteward.term_counts t where t.key = any (keys) offset 0
    ) t
    left join lateral (
        select * from memsteward.memories m where m.key = t.key and m.thread_index is not null limit 1
    ) m on true
    left join lateral (
        select v.embedding from memsteward.vectors v where v.key = t.key and asked is not null limit 1
    ) v on true;
end $$;

-- Sums the weights. For each term, a memory also borrows what a share of a thread neighbour's weight
-- has above its own. A reply leans on the line before it more than on any other.
create or replace function memsteward.measure_in_threads(
    plan memsteward.search_plan, keys bigint[], crowd @vector@.halfvec
) returns table (
    key bigint, thread text, place bigint, by_named boolean, similarity float8, crowding float8,
    bm25 float8, borrowed float8, matched float8, weights float8[]
)
language plpgsql stable set search_path = '' as $$
declare
    worths constant float8[] := plan.worths;
begin
    return query
    with measured as materialized (
        select * from memsteward.measure(plan, keys, crowd)
    ), flanked as materialized (
        select m.*,
               case m.place - lag(m.place) over w when 1 then 0.7::float8 else 0.5::float8 end as share,
               case when m.place - lag(m.place) over w <= 2 then lag(m.weights) over w end as before,
               case when m.place - lag(m.place, 2) over w <= 2 then lag(m.weights, 2) over w end
                   as earlier,
               case when lead(m.place) over w - m.place <= 2 then lead(m.weights) over w end as after,
               case when lead(m.place, 2) over w - m.place <= 2 then lead(m.weights, 2) over w end
                   as later
        from measured m where m.thread is not null
        window w as (partition by m.thread collate "C" order by m.place, m.key)
        union all
        select m.*, null, null, null, null, null from measured m where m.thread is null
    )
    select f.key, f.thread, f.place, f.by_named, f.similarity, f.crowding, coalesce(sums.own, 0),
           coalesce(sums.best - sums.own, 0), coalesce(sums.worth, 0), f.weights
    from flanked f, lateral (
        select sum(f.weights[n]) as own,
               sum(greatest(f.weights[n], f.share * f.before[n],
                   0.5::float8 * greatest(f.earlier[n], f.after[n], f.later[n]))) as best,
               sum(worths[n]) filter (where f.weights[n] > 0) as worth
        from generate_series(1, cardinality(worths)) n
    ) sums;
end $$;

-- Whether a passage shows that the query is on topic. `matched` is the worth of the query's words
-- that it holds. The more text there is, and the more words are asked, the likelier a word or a
-- vector matches by chance, so the bars rise with both. A question about the asker is one that
-- memory is there to answer, and needs less.
create or replace function memsteward.is_on_topic(
    plan memsteward.search_plan, matched float8, similarity float8
) returns boolean
language plpgsql immutable set search_path = '' as $$
declare
    coverage float8;
    by_chance float8;
    words float8;
    bar float8;
begin
    if matched >= 3 then
        return true;
    end if;
    coverage := least(matched / greatest(least(plan.asked_worth, 5), 0.01), 1);
    by_chance := least(0.32, 0.087 * ln(greatest(plan.total_length / 500::float8, 1)));
    if similarity is null then
        return matched > 0 and matched >= least(plan.asked_worth, 0.7) - 1e-6
            and (coverage + plan.known_worth / greatest(plan.asked_worth, 0.01)) / 2 - by_chance >= 0.19;
    end if;
    words := ln(least(greatest(plan.asked_worth, 1), 4));
    bar := least(0.36, case when plan.from_words then 0.1 + 0.08 * words + 0.015 * ln(plan.passages::float8)
        else 0.15 + 0.06 * words + 0.02 * ln(plan.passages::float8) end);
    if similarity < bar and replace(plan.spelled, ' how do i ', ' ') ~ ' (?:i|my|me|we|our|us|user) ' then
        bar := greatest(bar - 0.06, 0.1);
    end if;
    return similarity + 0.35 * greatest(coverage - by_chance, 0) >= bar or coverage - by_chance >= 0.39
        or (plan.from_words and matched >= 2 and coverage - by_chance >= 0.19);
end $$;

-- The best `depth` memories, each with the score of its best passage.
create or replace function memsteward.score_candidates(plan memsteward.search_plan, depth integer)
returns memsteward.ranked_memory[]
language plpgsql stable set search_path = '' as $$
declare
    pool constant record := memsteward.candidates(plan, depth);
    -- Among a handful of memories, the tenth nearest is simply unrelated.
    least_similarity constant float8 :=
        case when plan.passages >= 50 then 0.05 when plan.from_words then 0.08 else 0.13 end;
    asked_worth constant float8 := greatest(plan.asked_worth, 0.01);
    terms constant text[] := plan.terms;
    compared constant text := case when plan.from_words then 'words' else 'embedding' end;
    crowd @vector@.halfvec;
begin
    -- What the nearest passages all share, such as a name, tells none of them apart.
    if terms is not null and cardinality(pool.nearest) >= 25 then
        select @vector@.avg(v.embedding) into crowd
        from memsteward.vectors v where v.key = any (pool.nearest[:25]);
    end if;
    return array(
        with measured as materialized (
            select m.*, 1.8::float8 * greatest(m.similarity - 0.4::float8 * coalesce(m.crowding, 0), 0) as nearness
            from memsteward.measure_in_threads(plan, pool.keys, crowd) m
        ), best as materialized (
            select greatest(max(m.bm25 + m.borrowed), 1e-9) / 0.77::float8 as bm25, max(m.nearness) as nearness
            from measured m
        ), fused as materialized (
            -- A passage that has no vector yet is taken to be as near as its words suggest.
            select m.*, parts.keyword, m.borrowed / best.bm25 as lent, parts.vector,
                   parts.keyword + m.borrowed / best.bm25 + parts.vector as own
            from best, measured m, lateral (
                select m.bm25 / best.bm25 + 0.23::float8 * least(m.matched / asked_worth, 1) as keyword,
                       case when m.similarity is null then m.bm25 / best.bm25 / 0.77::float8 * best.nearness
                           else m.nearness end as vector
            ) parts
        ), lifted as (
            -- A neighbour lifts a memory by what it scores above half the best.
            select f.*, 0 as lift from fused f where f.thread is null
            union all
            select f.*, 0.4::float8 * greatest(0, max(f.own) over beside - (select max(own) / 2 from fused))
            from fused f where f.thread is not null
            window beside as (
                partition by f.thread collate "C" order by f.place
                range between 2 preceding and 2 following exclude group)
        ), scored as (
            select distinct on (1) l.key & 1099511627775 as memory_key,
                   l.own + l.lift + case when l.by_named then 0.2::float8 else 0 end as score, l.*
            from lifted l
            where (l.bm25 + l.borrowed + l.lift > 0 or l.similarity >= least_similarity)
              and exists (select from measured m where memsteward.is_on_topic(plan, m.matched, m.similarity))
            order by 1, 2 desc, l.key
        )
        select (s.memory_key, s.score, jsonb_build_object(
                   'keyword', round(s.keyword::numeric, 4), 'vector', round(s.vector::numeric, 4),
                   'neighbours', round((s.score - s.keyword - s.vector)::numeric, 4),
                   'bm25', round(s.bm25::numeric, 4), 'similarity', round(s.similarity::numeric, 4),
                   'coverage', round(least(s.matched / asked_worth, 1)::numeric, 4),
                   'compared', case when s.similarity is not null then compared end,
                   'terms', array(select t.term from unnest(terms, s.weights) t (term, weight) where t.weight > 0)),
                s.key >> 40)::memsteward.ranked_memory
        from (select * from scored s order by s.score desc, s.memory_key desc limit depth) s);
end $$;

-- The caller's best `depth` matches, best first. `anon` can call this in SQL, so it takes the caller
-- from the request and checks its own limits.
--
-- The first 20 places come from a small pool of candidates, and later ones from wider pools without
-- disturbing them. So the common search is quick, and pages neither overlap nor leave gaps.
create or replace function memsteward.rank_memories(
    query text, filter memsteward.search_filter, embedding real[], embedding_model text, depth integer
) returns memsteward.ranked_memory[]
language plpgsql stable security definer set search_path = '' set jit = off
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    plan memsteward.search_plan;
    ranked memsteward.ranked_memory[];
    tier integer;
begin
    if length(query) > 8000 then
        perform memsteward.check_length('query', query, 8000);
    end if;
    plan := memsteward.plan_search(query, filter, embedding, embedding_model);
    if plan.cohort_ids is null or query !~ '\S' then
        return '{}';
    end if;
    ranked := memsteward.score_candidates(plan, 20);
    foreach tier in array '{200,1000}'::integer[] loop
        exit when cardinality(ranked) >= depth or cardinality(ranked) not in (20, 200);
        ranked := ranked || array(
            select (s.key, least(s.score, ranked[cardinality(ranked)].score), s.signals, s.passage)
                ::memsteward.ranked_memory
            from unnest(memsteward.score_candidates(plan, tier)) s
            where s.key not in (select r.key from unnest(ranked) r)
            limit tier - cardinality(ranked));
        exit when cardinality(ranked) < tier;
    end loop;
    return ranked[:depth];
end $$;
