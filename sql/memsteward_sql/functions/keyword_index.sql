-- Keeps the keyword index in step with memsteward.memories. The host's fence lets one writer in at
-- a time. Plans are pinned to index look-ups, because statistics lag behind a bulk import.

create or replace function memsteward.cohort_of(memory memsteward.memories) returns integer
language plpgsql set search_path = '' as $$
declare
    named text[];
    cohort_id integer;
begin
    if memory.named_only then
        named := array(select distinct r from unnest(memory.allowed_agents || memory.owner) r
                       where r is not null order by r);
    end if;
    select c.id into cohort_id from memsteward.cohorts c
    where c.namespace_id = memory.namespace_id and c.subject_id = memory.subject_id and c.audience = memory.audience
      and c.sensitivity_rank = memory.sensitivity_rank and c.readers is not distinct from named;
    if not found then
        insert into memsteward.cohorts (namespace_id, subject_id, audience, sensitivity_rank, readers)
        values (memory.namespace_id, memory.subject_id, memory.audience, memory.sensitivity_rank, named)
        returning id into cohort_id;
    end if;
    return cohort_id;
end $$;

-- The keys of all the passages of these memories.
create or replace function memsteward.passage_keys(keys bigint[]) returns bigint[]
language plpgsql stable set search_path = '' set enable_seqscan = off as $$
begin
    return array(
        select t.key + (place::bigint << 40)
        from memsteward.term_counts t, generate_series(0, t.passages - 1) place where t.key = any (keys));
end $$;

-- `stressed` and `added` give the terms that the text lacks. A stressed one also counts twice more.
create or replace function memsteward.count_terms(
    in_text text[], stressed text[], added text[], out length integer, out counts jsonb
)
language plpgsql immutable set search_path = '' as $$
begin
    select coalesce(sum(t.count) filter (where t.term !~ '[_=]'), 0),
           coalesce(jsonb_object_agg(t.term, t.count), '{}')
    into length, counts
    from (
        select o.term, greatest(sum(o.count), 1) + max(o.bonus) as count
        from (
            select unnest(in_text) collate "C" as term, 1 as count, 0 as bonus
            union all select unnest(stressed), 0, 2
            union all select unnest(added), 0, 0
        ) o
        where o.term is not null
        group by o.term
    ) t;
end $$;

-- A memory's passages, without cohort and digest. Each also has the terms of the title, the tags
-- and its headings, and the first has those that only the summary has. In a long first passage the
-- title is stressed; a short text's title is mostly the text again.
create or replace function memsteward.count_passages(memory memsteward.memories, usual_language text)
returns memsteward.term_counts[]
language plpgsql immutable set search_path = '' as $$
declare
    content constant text := coalesce(memory.body, memory.summary);
    passages memsteward.term_counts[] := '{}';
    entry memsteward.term_counts;
    words text[];
    in_text text[];
    stressed text[];
    labels text;
begin
    entry.passages := coalesce(jsonb_array_length(memory.passages), 1);
    entry.language := usual_language;
    for place in 0..entry.passages - 1 loop
        words := memsteward.words(case when memory.passages is null then content else
            substr(content, (memory.passages -> place -> 0)::integer, (memory.passages -> place -> 1)::integer) end);
        entry.key := memory.key + (place::bigint << 40);
        entry.language := memsteward.language_of(words, entry.language);
        in_text := array_remove(memsteward.stems(words, entry.language), null);
        stressed := case when place = 0 and cardinality(in_text) > 40
            then memsteward.stems(memsteward.words(memory.title), entry.language) end;
        labels := concat_ws(' ', array_to_string(nullif(memory.tags, '{}'), ' '), memory.passages -> place ->> 4,
            case when place > 0 or not starts_with(content, memory.title) then memory.title end,
            case when place = 0 and strpos(content, rtrim(memory.summary, '…')) = 0 then memory.summary end);
        select * into entry.length, entry.counts from memsteward.count_terms(
            in_text, stressed, memsteward.stems(memsteward.words(nullif(labels, '')), entry.language));
        passages := array_append(passages, entry);
    end loop;
    return passages;
end $$;

-- Adds the passages to their cohorts' totals, or with a `sign` of -1 takes them off.
create or replace function memsteward.recount_cohorts(passages memsteward.term_counts[], sign integer)
returns void
language plpgsql set search_path = '' set enable_seqscan = off as $$
declare
    part record;
begin
    for part in
        select p.cohort_id, p.language, sign * count(*) as passages, sign * sum(p.length) as length,
               sign * count(*) filter (where p.key >> 40 = 0) as memories
        from unnest(passages) p group by 1, 2
    loop
        update memsteward.cohorts c
        set memories = c.memories + part.memories, total_length = c.total_length + part.length,
            further_passages = c.further_passages + part.passages - part.memories,
            languages = jsonb_strip_nulls(c.languages || jsonb_build_object(part.language,
                nullif(coalesce((c.languages -> part.language)::integer, 0) + part.passages, 0)))
        where c.id = part.cohort_id;
    end loop;
end $$;

-- The languages of the cohorts' passages, the commonest first.
create or replace function memsteward.languages_in(cohort_ids integer[]) returns text[]
language plpgsql stable set search_path = '' as $$
begin
    return array(
        select l.key from memsteward.cohorts c, jsonb_each(c.languages) l
        where c.id = any (cohort_ids) group by 1 order by sum(l.value::integer) desc, 1);
end $$;

-- An entry's weight is BM25's term factor for an average length of 60, scaled to 1..255. It only
-- picks candidates: their scores come from term_counts and the true average. Chunks are bounded by
-- memories' keys, which are the low 40 bits of passages' keys.
create or replace function memsteward.add_postings(keys bigint[]) returns void
language plpgsql set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    chunk_size constant integer := 200;
    overfull memsteward.postings[];
begin
    with added as (
        select t.key collate "C" as term, c.cohort_id, min(c.key & 1099511627775) as lowest_key,
               array_agg(c.key * 256 + ceil(254 * t.value::float8 / (t.value::float8
                   + 0.9::float8 * (0.1::float8 + 0.015::float8 * greatest(c.length, 30))))::bigint)
                       as entries
        from memsteward.term_counts c, jsonb_each(c.counts) t
        where c.key = any (keys)
        group by 1, 2
    ), placed as materialized (
        select a.*, coalesce((
            select max(p.first_key) from memsteward.postings p
            where p.term = a.term and p.cohort_id = a.cohort_id), 0) as last_chunk
        from added a
    ), chunked as (
        -- New memories have the highest keys, so they all go to the term's last chunk.
        select a.last_chunk, a.cohort_id, a.term, a.entries
        from placed a where a.lowest_key >= a.last_chunk
        union all
        select coalesce((
                   select max(p.first_key) from memsteward.postings p
                   where p.term = a.term and p.cohort_id = a.cohort_id
                       and p.first_key <= (entry >> 8) & 1099511627775), 0),
               a.cohort_id, a.term, array_agg(entry)
        from placed a, unnest(a.entries) entry where a.lowest_key < a.last_chunk
        group by 1, 2, 3
    ), written as (
        insert into memsteward.postings as p select * from chunked
        on conflict (term, cohort_id, first_key) do update set entries = p.entries || excluded.entries
        returning p
    )
    select array_agg(w.p) into overfull from written w where cardinality((w.p).entries) > chunk_size;

    insert into memsteward.postings
    select case when e.piece = 0 then o.first_key else min(e.memory_key) end,
           o.cohort_id, o.term, array_agg(e.entry)
    from unnest(overfull) o, lateral (
        select entry, memory_key, (rank() over (order by memory_key) - 1) / chunk_size as piece
        from unnest(o.entries) entry, lateral (select (entry >> 8) & 1099511627775 as memory_key) k
    ) e
    group by o.term, o.cohort_id, o.first_key, e.piece
    on conflict (term, cohort_id, first_key) do update set entries = excluded.entries;
end $$;

-- Takes passages' keys, and returns their cohorts, which may be empty now.
create or replace function memsteward.remove_terms(keys bigint[]) returns integer[]
language plpgsql set search_path = '' set enable_seqscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
declare
    removed memsteward.term_counts[];
begin
    with gone as (delete from memsteward.term_counts c where c.key = any (keys) returning c)
    select array_agg(g.c) into removed from gone g;
    perform memsteward.recount_cohorts(removed, -1);
    with shrunk as materialized (
        select p.ctid as place,
               array(select e from unnest(p.entries) e where e >> 8 <> all (touched.keys)) as entries
        from (
            select t.term collate "C" as term, r.cohort_id, array_agg(r.key) as keys, (
                select max(p.first_key) from memsteward.postings p
                where p.term = t.term and p.cohort_id = r.cohort_id and p.first_key <= r.key & 1099511627775
            ) as first_key
            from unnest(removed) r, jsonb_object_keys(r.counts) t (term)
            group by 1, 2, 4
        ) touched
        join memsteward.postings p using (term, cohort_id, first_key)
    ), emptied as (
        -- The row goes, because the term itself may be what has to be forgotten.
        delete from memsteward.postings p
        where p.ctid = any (array(select s.place from shrunk s where s.entries = '{}'))
    )
    update memsteward.postings p set entries = s.entries
    from shrunk s where p.ctid = s.place and s.entries <> '{}';
    return array(select distinct r.cohort_id from unnest(removed) r);
end $$;

-- The digest covers all that decides a memory's terms, so a change of other fields costs nothing.
create or replace function memsteward.index_memories(keys bigint[]) returns void
language plpgsql set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    fresh memsteward.term_counts[] := '{}';
    stale_keys bigint[] := '{}';
    left_cohorts integer[];
    memory memsteward.memories;
    entry memsteward.term_counts;
    cohort_id integer;
    digest bytea;
    usual_language text;
    held record;
begin
    for memory in select * from memsteward.memories m where m.key = any (keys) loop
        cohort_id := memsteward.cohort_of(memory);
        digest := sha256(convert_to(
            row(memory.title, memory.summary, memory.body, memory.tags, memory.passages)::text, 'UTF8'));
        select c.cohort_id, c.digest into held from memsteward.term_counts c where c.key = memory.key;
        if found then
            continue when held.cohort_id = cohort_id and held.digest = digest;
            stale_keys := array_append(stale_keys, memory.key);
        end if;
        if cohort_id is distinct from entry.cohort_id then
            usual_language := (array_remove(memsteward.languages_in(array[cohort_id]), 'unstemmed'))[1];
            entry.language := null;
        end if;
        foreach entry in array memsteward.count_passages(memory, coalesce(usual_language, entry.language)) loop
            entry.cohort_id := cohort_id;
            entry.digest := digest;
            fresh := array_append(fresh, entry);
        end loop;
    end loop;
    if stale_keys <> '{}' then
        stale_keys := memsteward.passage_keys(stale_keys);
        left_cohorts := memsteward.remove_terms(stale_keys);
    end if;
    insert into memsteward.term_counts select * from unnest(fresh);
    perform memsteward.recount_cohorts(fresh, 1), memsteward.add_postings(array(select f.key from unnest(fresh) f));
    if stale_keys <> '{}' then
        perform memsteward.move_vectors(stale_keys);
        delete from memsteward.cohorts c where c.id = any (left_cohorts) and c.memories = 0;
    end if;
end $$;

create or replace function memsteward.unindex_memories(keys bigint[]) returns void
language plpgsql set search_path = '' as $$
declare
    left_cohorts integer[];
begin
    keys := keys || memsteward.passage_keys(keys);
    perform memsteward.remove_vectors(keys);
    left_cohorts := memsteward.remove_terms(keys);
    delete from memsteward.cohorts c where c.id = any (left_cohorts) and c.memories = 0;
end $$;
