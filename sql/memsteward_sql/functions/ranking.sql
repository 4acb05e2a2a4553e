-- The second stage of a search: scores for the candidates. docs/search.md explains the formula.

-- What is known of each candidate on its own, in lists that share their order: its similarity, its
-- BM25 for each query term, and whether it is a turn of a speaker whom the query names. Spots in one
-- thread are as far apart as their places; only a first passage has one.
create or replace function memsteward.measure(
    plan memsteward.search_plan, inout keys bigint[], crowd @vector@.halfvec,
    out spots bigint[], out by_named boolean[], out similarities float8[], out nearness float8[], out weights float8[]
)
language plpgsql stable set search_path = '' as $$
declare
    -- Below 30 terms, a passage's length says nothing about how wordy it is.
    average_length constant float8 := greatest(plan.total_length / plan.passages::float8, 30);
    asked constant @vector@.halfvec := plan.embedding;
    baseline constant float8 := plan.baseline;
    spread constant float8 := plan.spread;
    spelled constant text := plan.spelled;
    terms constant text[] := coalesce(plan.terms, '{""}');
    idfs constant float8[] := plan.idfs;
    -- Passages are compared with each other as the model compares any two texts.
    crowd_baseline constant float8 := case when plan.from_words then 1 - spread ^ 2 else baseline end;
begin
    select array_agg(c.key), array_agg(c.spot), array_agg(c.by_named), array_agg(c.similarity),
           array_agg(1.8::float8 * greatest(c.similarity - 0.4::float8 * coalesce(c.crowding, 0), 0)),
           array_agg(case when c.counts ?| terms then array(
               select coalesce(idfs[n] * 1.7::float8 / (1 + c.saturation / (c.counts -> terms[n])::float8), 0)
               from (select generate_subscripts(terms, 1) as n) each_term)
               else array_fill(0::float8, array[cardinality(terms)]) end)
    into keys, spots, by_named, similarities, nearness, weights
    from (
        select t.key, ((hashtextextended(m.thread, (m.subject_id::bigint << 32) + m.namespace_id) & 1073741823) << 32)
                   + m.thread_index as spot,
               strpos(spelled, ' ' || lower(split_part(substr(m.title, 1, 40), ': ', 1) collate "C") || ' ') > 0 as by_named,
               (-(v.embedding operator(@vector@.<#>) asked) - baseline) / spread as similarity,
               (-(v.embedding operator(@vector@.<#>) crowd) - crowd_baseline) / (1 - crowd_baseline) as crowding,
               -- A large value is unpacked once here, and not again for each term.
               case when t.length > 60 then t.counts || '{}' else t.counts end as counts,
               0.7::float8 * (0.1::float8 + 0.9::float8 * greatest(t.length, 30) / average_length) as saturation
        from memsteward.term_counts t
        left join lateral (
            select * from memsteward.memories m where m.key = t.key and m.thread_index is not null offset 0
        ) m on true
        left join lateral (
            select v.embedding from memsteward.vectors v where v.key = t.key and asked is not null offset 0
        ) v on true
        where t.key = any (keys)
        order by 2, 1
    ) c;
end $$;

-- Sums the weights. For each term, a memory also borrows what a share of a thread neighbour's weight
-- has above its own. A reply leans on the line before it more than on any other. `matched` is the
-- worth of the query's words that it holds. Loops take a third of the time of window functions.
create or replace function memsteward.sum_weights(
    weights float8[], spots bigint[], worths float8[], out bm25 float8[], out borrowed float8[], out matched float8[]
)
language plpgsql immutable set search_path = '' as $$
declare
    terms constant integer := array_length(weights, 2);
    best float8[] := weights;
    weight float8;
begin
    bm25 := array_fill(0::float8, array[cardinality(spots)]);
    borrowed := bm25;
    matched := bm25;
    for i in 1..cardinality(spots) loop
        for n in 1..terms loop
            continue when weights[i][n] = 0;
            bm25[i] := bm25[i] + weights[i][n];
            matched[i] := matched[i] + worths[n];
            continue when spots[i] is null;
            for j in i - 2..i + 2 loop
                weight := weights[i][n] * case when j = i + 1 and spots[j] = spots[i] + 1 then 0.7::float8 else 0.5::float8 end;
                if weight > best[j][n] and abs(spots[j] - spots[i]) <= 2 then
                    borrowed[j] := borrowed[j] + weight - best[j][n];
                    best[j][n] := weight;
                end if;
            end loop;
        end loop;
    end loop;
end $$;

-- A thread neighbour lifts a memory by a share of what it scores above half the best.
create or replace function memsteward.lifts(scores float8[], spots bigint[], best float8) returns float8[]
language plpgsql immutable set search_path = '' as $$
declare
    lifts float8[] := array_fill(0::float8, array[cardinality(scores)]);
begin
    for i in 1..cardinality(scores) loop
        continue when scores[i] <= best / 2 or spots[i] is null;
        for j in i - 2..i + 2 loop
            if abs(spots[j] - spots[i]) in (1, 2) then
                lifts[j] := greatest(lifts[j], 0.4::float8 * (scores[i] - best / 2));
            end if;
        end loop;
    end loop;
    return lifts;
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

-- Whether any of the passages does. Of those that hold words of the same worth, the nearest decides.
create or replace function memsteward.has_topic(plan memsteward.search_plan, matched float8[], similarities float8[])
returns boolean
language plpgsql immutable set search_path = '' as $$
begin
    return exists (
        select from (
            select distinct on (1, p.similarity is null) p.matched, p.similarity
            from unnest(matched, similarities) p (matched, similarity)
            order by 1 desc, p.similarity is null, 2 desc
        ) p
        where memsteward.is_on_topic(plan, p.matched, p.similarity) offset 0);
end $$;

-- The best `most` memories of a pool that is deep enough for `depth`, each with the score of its
-- best passage.
create or replace function memsteward.score_candidates(plan memsteward.search_plan, depth integer, most integer)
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
    keys bigint[];
    spots bigint[];
    by_named boolean[];
    similarities float8[];
    nearness float8[];
    weights float8[];
    bm25 float8[];
    borrowed float8[];
    matched float8[];
    keyword float8[];
    own float8[];
    lifts float8[];
    best_bm25 float8 := 1e-9;
    best_nearness float8 := 0;
    best float8 := 0;
begin
    -- What the nearest passages all share, such as a name, tells none of them apart.
    if terms is not null and cardinality(pool.nearest) >= least(depth + 5, 25) then
        select @vector@.avg(v.embedding) into crowd
        from memsteward.vectors v where v.key = any (pool.nearest[:25]);
    end if;
    select * into keys, spots, by_named, similarities, nearness, weights from memsteward.measure(plan, pool.keys, crowd);
    if keys is null then
        return '{}';
    end if;
    select * into bm25, borrowed, matched from memsteward.sum_weights(weights, spots, plan.worths);
    if not memsteward.has_topic(plan, matched, similarities) then
        return '{}';
    end if;
    for i in 1..cardinality(keys) loop
        best_bm25 := greatest(best_bm25, bm25[i] + borrowed[i]);
        best_nearness := greatest(best_nearness, nearness[i]);
    end loop;
    for i in 1..cardinality(keys) loop
        -- A passage that has no vector yet is taken to be as near as its words suggest.
        if similarities[i] is null then
            nearness[i] := bm25[i] / best_bm25 * best_nearness;
        end if;
        keyword[i] := 0.77::float8 * bm25[i] / best_bm25 + 0.23::float8 * least(matched[i] / asked_worth, 1);
        own[i] := keyword[i] + 0.77::float8 * borrowed[i] / best_bm25 + nearness[i];
        best := greatest(best, own[i]);
    end loop;
    lifts := memsteward.lifts(own, spots, best);
    return array(
        select (s.memory_key, s.score, jsonb_build_object(
                   'keyword', round(keyword[i]::numeric, 4), 'vector', round(nearness[i]::numeric, 4),
                   'neighbours', round((s.score - keyword[i] - nearness[i])::numeric, 4),
                   'bm25', round(bm25[i]::numeric, 4), 'similarity', round(similarities[i]::numeric, 4),
                   'coverage', round(least(matched[i] / asked_worth, 1)::numeric, 4),
                   'compared', case when similarities[i] is not null then compared end,
                   'terms', array(select terms[n] from generate_subscripts(terms, 1) n where weights[i][n] > 0)),
                keys[i] >> 40)::memsteward.ranked_memory
        from (
            select * from (
                select distinct on (1) keys[i] & 1099511627775 as memory_key,
                       own[i] + lifts[i] + case when by_named[i] then 0.2::float8 else 0 end as score, i
                from generate_subscripts(keys, 1) i
                where bm25[i] + borrowed[i] + lifts[i] > 0 or similarities[i] >= least_similarity
                order by 1, 2 desc, keys[i]
            ) s
            order by s.score desc, s.memory_key desc limit most
        ) s);
end $$;

-- The caller's best `depth` matches, best first. `anon` can call this in SQL, so it takes the caller
-- from the request and checks its own limits.
--
-- The first places come from a small pool of candidates, and later ones from wider pools without
-- disturbing them. So the common search is quick, and pages neither overlap nor leave gaps. In a
-- large namespace each candidate costs more, and the first pool is smaller.
create or replace function memsteward.rank_memories(
    query text, filter memsteward.search_filter, embedding real[], embedding_model text, depth integer
) returns memsteward.ranked_memory[]
language plpgsql stable security definer set search_path = '' set jit = off
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off as $$
declare
    plan memsteward.search_plan;
    ranked memsteward.ranked_memory[];
    tiers integer[];
begin
    if length(query) > 8000 then
        perform memsteward.check_length('query', query, 8000);
    end if;
    plan := memsteward.plan_search(query, filter, embedding, embedding_model);
    if plan.cohort_ids is null or query !~ '\S' then
        return '{}';
    end if;
    tiers := case when plan.use_graph and plan.embedding is not null then '{10,20,200,1000}' else '{20,200,1000}' end;
    ranked := memsteward.score_candidates(plan, tiers[1], greatest(least(depth, tiers[1]), 0));
    for turn in 2..cardinality(tiers) loop
        exit when cardinality(ranked) >= depth or cardinality(ranked) < tiers[turn - 1];
        ranked := ranked || array(
            select (s.key, least(s.score, ranked[cardinality(ranked)].score), s.signals, s.passage)
                ::memsteward.ranked_memory
            from unnest(memsteward.score_candidates(plan, tiers[turn], tiers[turn])) s
            where s.key not in (select r.key from unnest(ranked) r)
            limit tiers[turn] - cardinality(ranked));
    end loop;
    return ranked[:depth];
end $$;
