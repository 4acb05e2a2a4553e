-- Keeps the vectors of the hub's one model.

-- Normalising in full precision first keeps any finite vector within half precision's range.
create or replace function memsteward.unit_vector(field text, components real[], dimensions integer)
returns @vector@.halfvec
language plpgsql stable strict set search_path = '' as $$
declare
    exact @vector@.vector;
begin
    if array_ndims(components) > 1 then
        perform memsteward.refuse(400, field || ' must be a flat list of numbers.');
    elsif cardinality(components) <> dimensions then
        perform memsteward.refuse(400, format('%s has %s dimensions; the hub''s model has %s.',
            field, cardinality(components), dimensions));
    elsif ('Infinity' > all (components) and '-Infinity' < all (components)) is not true then
        perform memsteward.refuse(400, field || ' must hold only finite numbers.');
    elsif 0 = all (components) then
        perform memsteward.refuse(400, field || ' must not be a zero vector.');
    end if;
    exact := components;
    return @vector@.l2_normalize(exact)::@vector@.halfvec;
end $$;

create or replace function memsteward.remove_vectors(keys bigint[]) returns memsteward.vectors[]
language plpgsql set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    gone memsteward.vectors[];
begin
    with removed as (delete from memsteward.vectors v where v.key = any (keys) returning v)
    select array_agg(r.v) into gone from removed r;
    update memsteward.cohorts c
    set flat_vectors = c.flat_vectors - g.flat, graph_vectors = c.graph_vectors - g.graph
    from (
        select cohort_id, count(*) filter (where not in_graph) as flat,
               count(*) filter (where in_graph) as graph
        from unnest(gone) group by 1
    ) g
    where c.id = g.cohort_id;
    return gone;
end $$;

-- Each vector goes to its passage's cohort, whichever one it names. One without a passage is dropped.
create or replace function memsteward.add_vectors(fresh memsteward.vectors[]) returns void
language plpgsql strict set search_path = '' set enable_seqscan = off set jit = off as $$
begin
    with added as (
        insert into memsteward.vectors
        select f.key, t.cohort_id, f.in_graph, f.embedding
        from unnest(fresh) f, lateral (select * from memsteward.term_counts t where t.key = f.key limit 1) t
        returning cohort_id, in_graph
    )
    update memsteward.cohorts c
    set flat_vectors = c.flat_vectors + a.flat, graph_vectors = c.graph_vectors + a.graph
    from (
        select cohort_id, count(*) filter (where not in_graph) as flat,
               count(*) filter (where in_graph) as graph
        from added group by 1
    ) a
    where c.id = a.cohort_id;
end $$;

create or replace function memsteward.move_vectors(keys bigint[]) returns void
language plpgsql set search_path = '' as $$
begin
    perform memsteward.add_vectors(memsteward.remove_vectors(array(
        select v.key from memsteward.vectors v
        where v.key = any (keys) and v.cohort_id is distinct from (
            select t.cohort_id from memsteward.term_counts t where t.key = v.key))));
end $$;

-- Up to this many vectors, an exact scan is about as quick as the graph, and never misses.
create or replace function memsteward.exact_scan_limit() returns integer
language sql immutable parallel safe set search_path = '' as 'select 5000';

-- Moves up to about `most` of a namespace's older vectors into the graph. It stops two seconds into
-- the call, because Supabase allows a call eight; what is left is scanned exactly until the next.
create or replace function memsteward.grow_graph(namespace_id integer, most integer) returns void
language plpgsql set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    cohort_ids integer[];
begin
    for moved in 1..most by 50 loop
        select array_agg(c.id) into cohort_ids from memsteward.cohorts c
        where c.namespace_id = grow_graph.namespace_id and c.subject_id = 0 and c.flat_vectors > 0;
        exit when cohort_ids is null
            or (moved > 1 and clock_timestamp() > statement_timestamp() + interval '2 seconds');
        perform memsteward.add_vectors(array(
            select (old.key, null, true, old.embedding)::memsteward.vectors
            from unnest(memsteward.remove_vectors(array(
                select v.key from memsteward.vectors v
                where v.cohort_id = any (cohort_ids) and not v.in_graph limit 50))) old));
    end loop;
end $$;

-- A namespace that has outgrown the exact scan puts its new vectors into the graph, and with each
-- batch some of its older ones, so that no single call has to build a graph. A subject's are always
-- scanned. An `embedding` is a JSON list or, quicker to parse, that list as a string. `further` has
-- those of the later passages.
create or replace function memsteward.put_vectors(vectors jsonb) returns void
language plpgsql set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    hub constant memsteward.hub := (select h from memsteward.hub h where h.only_row);
    batch record;
    is_large boolean;
begin
    for batch in
        select given.namespace_id, given.is_general, array_agg(given.key) as keys,
            array_agg(given.embedding) as embeddings
        from (
            select distinct on (1) m.key + ((e.place - 1) << 40) as key, m.namespace_id, m.subject_id = 0 as is_general,
                   memsteward.unit_vector('embedding', e.embedding::@vector@.vector::real[],
                       hub.embedding_dimensions) as embedding
            from jsonb_to_recordset(vectors) v (id uuid, revision integer, model text, embedding text, further text[]),
            lateral (select * from memsteward.memories m where m.id = v.id limit 1) m,
            unnest(array_prepend(v.embedding, v.further)) with ordinality e (embedding, place)
            where m.revision = v.revision and v.model = hub.embedding_model
        ) given
        -- Putting a vector into the graph anew is slow.
        where (select v.embedding operator(@vector@.=) given.embedding
               from memsteward.vectors v where v.key = given.key) is not true
        group by 1, 2
    loop
        perform memsteward.remove_vectors(batch.keys);
        select sum(c.memories + c.further_passages) > memsteward.exact_scan_limit()
               and hub.embedding_dimensions <= 4000 and batch.is_general
        into is_large from memsteward.cohorts c where c.namespace_id = batch.namespace_id and c.subject_id = 0;
        perform memsteward.add_vectors(array(
            select (new.key, null, is_large, new.embedding)::memsteward.vectors
            from unnest(batch.keys, batch.embeddings) new (key, embedding)));
        if is_large then
            perform memsteward.grow_graph(batch.namespace_id, 2 * cardinality(batch.keys));
        end if;
    end loop;
end $$;

-- Vectors are unit length, so the inner product is the cosine and is cheaper to compute.
create or replace function memsteward.reset_vectors(model text, dimensions integer, baseline real)
returns void
language plpgsql set search_path = '' as $$
begin
    if baseline not between -1 and 0.99 then
        perform memsteward.refuse(400, 'baseline must be from -1 to 0.99.');
    end if;
    drop index if exists memsteward.vectors_graph;
    truncate memsteward.vectors, memsteward.word_vectors;
    execute format('alter table memsteward.vectors alter embedding type @vector@.halfvec(%s)',
        dimensions);
    alter table memsteward.vectors alter embedding set storage main;
    -- pgvector indexes no more dimensions than this.
    if dimensions <= 4000 then
        create index vectors_graph on memsteward.vectors
        using hnsw (embedding @vector@.halfvec_ip_ops) where in_graph;
    end if;
    update memsteward.cohorts c set flat_vectors = 0, graph_vectors = 0
    where c.flat_vectors + c.graph_vectors > 0;
    update memsteward.hub h
    set embedding_baseline = coalesce(baseline, 0), words_held = 0, words_wanted = null where h.only_row;
end $$;
