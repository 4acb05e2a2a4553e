-- `include_unreviewed`: the caller's own proposals that the host has not pulled. They are in no
-- index, so they are read as they are: the newest 200, within a bound on their text.

create or replace function memsteward.own_proposals(filter memsteward.search_filter)
returns setof memsteward.memories
language plpgsql stable set search_path = '' set enable_seqscan = off as $$
declare
    who constant memsteward.identity := memsteward.caller();
    place constant integer := (select n.id from memsteward.namespaces n where n.name = filter.namespace);
    moment constant timestamptz := coalesce(filter.as_of, now());
begin
    return query
    select m.*
    from (
        select i.*, sum(least(i.payload_bytes, 8000)) over (order by i.seq desc) as bytes
        from memsteward.inbox i
        where i.sender_id = any (who.subject_ids || who.agent_id) and i.acknowledged_at is null
          and i.type = 'proposal' and i.namespace_id = place and place = any (who.namespace_ids || who.subject_namespace_ids)
          and (i.sender_id = who.agent_id or i.agent_id is not distinct from who.agent_id)
        order by i.seq desc limit 200
    ) i, jsonb_populate_record(null::memsteward.memories, i.payload || jsonb_build_object(
        'id', i.id, 'key', i.seq, 'revision', 0, 'namespace', filter.namespace, 'owner', who.name, 'status', 'active',
        'title', coalesce(i.payload ->> 'title', left(split_part(i.payload ->> 'body', E'\n', 1), 80)),
        'summary', coalesce(i.payload ->> 'summary', left(i.payload ->> 'body', 1000)),
        'created_at', i.submitted_at, 'updated_at', i.submitted_at)) m
    where i.bytes <= 300000 and (
        not filter.tags <@ m.tags or m.kind <> filter.kind or m.layer <> filter.layer or m.created_at < filter.since
        or m.created_at >= filter.until or m.valid_from > moment or m.valid_until <= moment or m.expires_at <= now()
    ) is not true;
end $$;

-- A hit scores as a memory would that is the best match for its share of the query's words. Both
-- vectors come from the table of words.
create or replace function memsteward.unreviewed_hits(query text, filter memsteward.search_filter) returns jsonb
language plpgsql stable security definer set search_path = '' set timezone = 'UTC' set jit = off
set enable_seqscan = off as $$
declare
    asked constant text[] := (memsteward.words(left(query, 8000)))[:300];
    meant @vector@.halfvec;
    hits jsonb := '[]';
    memory memsteward.memories;
    words text[];
    stems text[];
    language text;
    coverage float8;
    similarity float8;
begin
    for memory in select * from memsteward.own_proposals(filter) loop
        words := memsteward.words(left(concat_ws(' ', memory.title, array_to_string(memory.tags, ' '), memory.body), 8000));
        language := memsteward.language_of(words, 'english');
        stems := memsteward.stems(words, language);
        select coalesce(sum(t.worth) filter (where t.term = any (stems)) / sum(t.worth), 0) into coverage
        from array_remove(memsteward.stems(asked, language), null) terms,
             unnest(terms, memsteward.term_worths(terms)) t (term, worth);
        meant := coalesce(meant, memsteward.vector_of_words(asked, memsteward.stems(asked, 'english')));
        similarity := case when language = 'english' and meant is not null
            then -(meant operator(@vector@.<#>) memsteward.vector_of_words(words, stems)) end;
        if coverage >= 0.25 or similarity >= 0.25 then
            hits := hits || (memsteward.hit(memory, (null, coverage + 1.8 * greatest(similarity, 0),
                jsonb_build_object('coverage', round(coverage::numeric, 4), 'similarity', round(similarity::numeric, 4)),
                0), false) || '{"unreviewed": true}');
        end if;
    end loop;
    return hits;
end $$;
