-- What a query means to the index that its caller may see: its terms, their rarity, and its vector.
-- Only memsteward.rank_memories, which takes the caller from the request, may run these.

-- The caller's vector, or null when it cannot be compared with the hub's.
create or replace function memsteward.query_vector(embedding real[], embedding_model text, hub memsteward.hub)
returns @vector@.halfvec
language plpgsql stable set search_path = '' as $$
declare
    comparable constant boolean := hub.embedding_model = coalesce(embedding_model, hub.embedding_model);
    unit @vector@.halfvec;
begin
    if cardinality(embedding) not between 1 and 16000 then
        perform memsteward.check_range('The length of embedding', cardinality(embedding), 1, 16000);
    end if;
    unit := memsteward.unit_vector('embedding', embedding,
        case when comparable then hub.embedding_dimensions else cardinality(embedding) end);
    return case when comparable then unit end;
end $$;

-- The commonest term of the cohorts that is a slip away from the word: one letter missing, added,
-- swapped or wrong, or in an inflected language a longer ending. A slip changes the stem, so the
-- spellings are made first and then stemmed.
create or replace function memsteward.near_miss(word text, language text, cohort_ids integer[]) returns text
language plpgsql stable set search_path = '' as $$
declare
    size constant integer := length(word);
    letters constant text[] := string_to_array(case
        when ascii(word) between 1024 and 1327 then 'абвгдеёжзийклмнопрстуфхцчшщъыьэюяіїє'
        when ascii(word) between 880 and 1023 then 'αβγδεζηθικλμνξοπρστυφχψω'
        when ascii(word) between 1536 and 1791 then 'ابتثجحخدذرزسشصضطظعغفقكلمنهوي'
        when language = 'english' then 'abcdefghijklmnopqrstuvwxyz'
        else 'abcdefghijklmnopqrstuvwxyzáäçéèíıñóöúü' end, null);
    terms constant text[] := memsteward.stems(array(
        select left(word, cut) || letter || substr(word, cut + 1 + replaced)
        from generate_series(0, size) cut, unnest(letters) letter, generate_series(0, 1) replaced
        where replaced = 0 or (size > 6 and cut between 1 and size - 1)
        union all
        select unnest(array[left(word, cut) || substr(word, cut + 2),
            left(word, cut) || reverse(substr(word, cut + 1, 2)) || substr(word, cut + 3)])
        from generate_series(1, size - 1) cut), language);
    beginnings constant text[] := array(
        select left(memsteward.without_accents(word), cut) from generate_series(greatest(5, size / 2 + 1), size - 1) cut
        where language <> 'english' or ascii(word) >= 880);
begin
    return (
        select p.term from memsteward.postings p
        where p.term = any (array(select distinct t collate "C" from unnest(terms || beginnings) t where length(t) > 3))
          and p.cohort_id = any (cohort_ids)
        group by 1 order by p.term = any (terms) desc, sum(cardinality(p.entries)) desc, 1 limit 1);
end $$;

-- Fills in the plan's terms. `heads` and `terms` go in pairs: a word has a term for each language,
-- and its head says which terms stand for one word. `unknown` are the heads that no passage holds.
create or replace function memsteward.weigh_terms(
    inout plan memsteward.search_plan, heads text[], terms text[], out unknown text[]
)
language plpgsql stable set search_path = '' as $$
begin
    -- The pairs within an identifier are a bonus: "sign-up" still asks for no more than "sign up".
    -- An identifier as it is spelled weighs as much as its parts and pairs do.
    select array_agg(t.term) filter (where t.frequency > 0),
           array_agg(t.frequency) filter (where t.frequency > 0),
           array_agg(ln((plan.passages + 1) / (least(t.of_word, plan.passages) + 0.5::float8))
               * (0.7::float8 + 0.3::float8 * t.worth)
               * case when t.term ^@ '=' then 2 * greatest(regexp_count(t.term, '[-_./:@\\]+'), 1) + 1 else 1 end)
               filter (where t.frequency > 0),
           array_agg(t.worth) filter (where t.frequency > 0),
           coalesce(sum(t.worth) filter (where t.term = t.head and (t.of_word > 0 or t.term !~ '[_=]')), 0),
           coalesce(sum(t.worth) filter (where t.term = t.head and t.of_word > 0), 0),
           array_agg(t.head) filter (where t.term = t.head and t.of_word is null)
    into plan.terms, plan.frequencies, plan.idfs, plan.worths, plan.asked_worth, plan.known_worth, unknown
    from (
        select a.*, sum(a.frequency) over (partition by a.head) as of_word
        from (
            select a.*, (
                select sum(cardinality(p.entries))::integer from memsteward.postings p
                where p.term = a.term and p.cohort_id = any (plan.cohort_ids)
            ) as frequency
            from (
                select distinct on (2) a.head collate "C", a.term collate "C", a.worth
                from unnest(heads, terms, memsteward.term_worths(heads)) a (head, term, worth)
                where a.head is not null and a.term is not null
                order by 2, a.head <> a.term
            ) a
            offset 0
        ) a
        order by a.frequency, a.term
    ) t;
    -- A pasted page is searched by its rarest terms.
    if cardinality(plan.terms) > 64 then
        plan.terms := plan.terms[:64];
        plan.frequencies := plan.frequencies[:64];
        plan.idfs := plan.idfs[:64];
        plan.worths := plan.worths[:64];
    end if;
end $$;

-- A query is too short to tell its language surely, so it is stemmed in each of `languages`. Only
-- its stop words are those of the likeliest, which made `stems`.
create or replace function memsteward.plan_terms(
    plan memsteward.search_plan, words text[], stems text[], language text, languages text[]
) returns memsteward.search_plan
language plpgsql stable set search_path = '' as $$
declare
    heads text[] := stems;
    terms text[] := stems;
    weighed record;
    other text;
    slip record;
    term text;
    mended boolean := false;
begin
    foreach other in array array_remove(languages, language) loop
        heads := heads || stems;
        terms := terms || memsteward.stems(words, other);
    end loop;
    weighed := memsteward.weigh_terms(plan, heads, terms);
    if weighed.unknown is null then
        return weighed.plan;
    end if;
    -- A word of the model's vocabulary is no slip.
    for slip in
        select lower(w.word collate "C") as word, w.stem from unnest(words, stems) w (word, stem)
        where w.stem = any (weighed.unknown) and length(w.word) between 6 and 30
          and w.word !~ '[_=0-9]' and ascii(w.word) < 2304
          and (select true from memsteward.word_vectors v where v.stem = w.stem collate "C" limit 1) is null
        order by length(w.word) desc limit 3
    loop
        term := memsteward.near_miss(slip.word, language, plan.cohort_ids);
        if term is not null then
            heads := array_append(heads, slip.stem);
            terms := array_append(terms, term);
            mended := true;
        end if;
    end loop;
    if mended then
        weighed := memsteward.weigh_terms(plan, heads, terms);
    end if;
    return weighed.plan;
end $$;

-- The cohort condition is the read policy of access/core.sql, less expiry, which is per memory.
create or replace function memsteward.plan_cohorts(inout plan memsteward.search_plan, out vectors bigint)
language plpgsql stable set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
    filter constant memsteward.search_filter := plan.filter;
    in_graph bigint;
begin
    select array_agg(c.id), sum(c.memories + c.further_passages), sum(c.total_length),
           sum(c.further_passages) > 0, sum(c.flat_vectors + c.graph_vectors), sum(c.graph_vectors)
    into plan.cohort_ids, plan.passages, plan.total_length, plan.split, vectors, in_graph
    from (
        select * from memsteward.cohorts c
        where c.namespace_id = (select n.id from memsteward.namespaces n where n.name = filter.namespace)
          and c.subject_id = any (who.subject_ids)
        union all
        select c.* from memsteward.tenants t
        join memsteward.namespaces n on n.tenant_id = t.id
        join memsteward.cohorts c on c.namespace_id = n.id and c.subject_id = 0
        where filter.include_shared and t.name = split_part(filter.namespace, '/', 1)
          and n.name <> filter.namespace and c.audience <= 0
    ) c
    where (c.audience = any (who.audiences) or c.namespace_id = any (who.subject_namespace_ids))
      and (c.sensitivity_rank <= who.clearance_rank or (c.subject_id <> 0 and who.signed_in))
      and (c.readers is null or who.name = any (c.readers)) and c.memories > 0;
    plan.use_graph := false;
    if in_graph > 0 and in_graph > memsteward.exact_scan_limit() then
        -- The graph is walked until enough visible rows turn up, so a small share of it is
        -- quicker to scan.
        select in_graph > 35 * sqrt(sum(c.graph_vectors)) into plan.use_graph
        from memsteward.namespaces n, lateral (
            select * from memsteward.cohorts c where c.namespace_id = n.id and c.subject_id = 0 offset 0) c;
    end if;
end $$;

create or replace function memsteward.plan_search(
    query text, filter memsteward.search_filter, embedding real[], embedding_model text
) returns memsteward.search_plan
language plpgsql stable set search_path = '' as $$
declare
    hub constant memsteward.hub := (select h from memsteward.hub h where h.only_row);
    given constant @vector@.halfvec :=
        case when embedding is not null then memsteward.query_vector(embedding, embedding_model, hub) end;
    english_model constant boolean := hub.embedding_model like '%all-MiniLM-L%';
    words constant text[] := memsteward.words(query);
    plan memsteward.search_plan;
    visible record;
    languages text[];
    language text;
    stems text[];
begin
    plan.filter := filter;
    visible := memsteward.plan_cohorts(plan);
    plan := visible.plan;
    if plan.cohort_ids is null then
        return plan;
    end if;
    languages := memsteward.languages_in(plan.cohort_ids);
    language := case when languages[1] = 'unstemmed' then 'english' else languages[1] end;
    if cardinality(languages) > 1 then
        language := memsteward.language_of(words, language, languages || language);
    end if;
    stems := memsteward.stems(words, language);
    plan.spelled := ' ' || lower(array_to_string(words, ' ') collate "C") || ' ';
    plan.from_words := embedding is null;
    -- To a model that knows only English, any two texts in another script look alike.
    if visible.vectors = 0 or (english_model and octet_length(query) > length(query)
        and regexp_count(query, '[\u0370-\u1dff\u3040-\ud7a3]') > regexp_count(query, '[A-Za-z]') / 2)
    then
        plan.embedding := null;
    elsif not plan.from_words then
        plan.embedding := given;
        plan.baseline := hub.embedding_baseline;
        plan.spread := 1 - hub.embedding_baseline;
    elsif hub.words_held = hub.words_wanted and hub.words_held > 0 and (language = 'english' or not english_model) then
        -- What all texts share is taken out of the words' vectors, and not out of the passages'.
        plan.embedding := memsteward.vector_of_words(words, stems);
        plan.baseline := 0;
        plan.spread := sqrt(1 - greatest(hub.embedding_baseline, 0));
    end if;
    return memsteward.plan_terms(plan, words, stems, language, languages);
end $$;
