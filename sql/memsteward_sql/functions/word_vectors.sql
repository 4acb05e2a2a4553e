-- Search by meaning for callers who send no embedding. Postgres cannot run the model, so the host
-- embeds each word of the model's vocabulary once, and a query's vector is the sum of its words'.

-- {model, total, skip, words: [[word, embedding]]} adds the words that follow the first `skip`,
-- if the hub has just those. A `total` of 0 empties the table. Returns how many it has now.
create or replace function public.memsteward_host_put_words(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' set jit = off as $$
declare
    hub memsteward.hub := memsteward.pass_fence(request);
    total constant integer := request ->> 'total';
    words constant text[] := array(select w ->> 0 from jsonb_array_elements(request -> 'words') w);
    stems constant text[] := memsteward.stems(words, 'english');
begin
    if hub.embedding_model is distinct from request ->> 'model' then
        return jsonb_build_object('held', null);
    elsif hub.words_wanted is distinct from total then
        truncate memsteward.word_vectors;
        hub.words_held := 0;
    end if;
    if hub.words_held = (request ->> 'skip')::integer then
        insert into memsteward.word_vectors
        select w.word, hub.words_held + w.place, w.stem,
               case when w.stem is not null and w.worth = 1 then e.unit
                    else e.unit operator(@vector@.*) array_fill(case when w.stem is null then 0.15 else 0.5 end,
                        array[hub.embedding_dimensions])::@vector@.halfvec end
        from rows from (unnest(words), unnest(stems), unnest(memsteward.term_worths(stems)),
                jsonb_array_elements(request -> 'words')) with ordinality w (word, stem, worth, given, place),
             lateral (
                select @vector@.l2_normalize((w.given ->> 1)::@vector@.vector)::@vector@.halfvec as unit offset 0
             ) e;
        hub.words_held := hub.words_held + cardinality(words);
    end if;
    update memsteward.hub h set words_held = hub.words_held, words_wanted = total where h.only_row;
    return jsonb_build_object('held', hub.words_held);
end $$;

-- Null when the table lacks most of the words that are no stop words, as it does in a language
-- that the model does not know. A word that it lacks is taken by another form, if it has one.
create or replace function memsteward.vector_of_words(words text[], stems text[])
returns @vector@.halfvec
language plpgsql stable set search_path = '' as $$
begin
    return (
        select @vector@.l2_normalize(@vector@.sum(found.embedding))
        from unnest(words[:300], stems[:300]) asked (word, stem), lateral (
            select coalesce(
                (select w.embedding from memsteward.word_vectors w where w.word = lower(asked.word collate "C")),
                (select w.embedding from memsteward.word_vectors w
                 where w.stem = asked.stem collate "C" order by w.place limit 1)) as embedding
            offset 0
        ) found
        where asked.word !~ '[_=0-9]'
        having 2 * count(found.embedding) filter (where asked.stem is not null) >= greatest(count(asked.stem), 1));
end $$;
