-- memory_search. The ranker names the rows; they are read here, as the caller, under RLS.

-- From here on the call acts for `subject`.
create or replace function memsteward.checked_filter(filter memsteward.search_filter, subject text)
returns memsteward.search_filter
language plpgsql stable set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
begin
    filter.namespace := memsteward.chosen_namespace(who, filter.namespace);
    if subject is not null or who.subject is not null then
        perform memsteward.act_for(who, filter.namespace, subject);
    end if;
    filter.include_shared := coalesce(filter.include_shared, false);
    filter.tags := nullif(filter.tags, '{}');
    if num_nonnulls(filter.tags, filter.kind, filter.layer, filter.since, filter.until, filter.as_of) > 0 then
        perform memsteward.check_list('tags', filter.tags, 32, 100),
                memsteward.check_kind(filter.kind),
                memsteward.check_choice('layer', filter.layer, '{L0,L1,L2,L3}'),
                memsteward.check_moment('since', filter.since),
                memsteward.check_moment('until', filter.until),
                memsteward.check_moment('as_of', filter.as_of);
    end if;
    return filter;
end $$;

-- `span` is one of a memory's `passages`. Without one, the opening: a short text whole.
create or replace function memsteward.passage(content text, span jsonb) returns jsonb
language plpgsql immutable parallel safe set search_path = '' as $$
begin
    if span is not null then
        return jsonb_build_object('text', substr(content, (span -> 0)::integer, (span -> 1)::integer),
            'from_line', span -> 2, 'to_line', span -> 3);
    end if;
    content := substr(content, 1, 1200);
    return jsonb_build_object('text', content, 'from_line', 1,
        'to_line', case when strpos(content, E'\n') = 0 then 1 else cardinality(memsteward.split_lines(content)) end);
end $$;

create or replace function memsteward.hit(m memsteward.memories, ranked memsteward.ranked_memory, contested boolean)
returns jsonb
language plpgsql stable set search_path = '' as $$
begin
    return jsonb_build_object(
        'id', m.id, 'revision', m.revision, 'title', m.title, 'summary', m.summary,
        'passage', memsteward.passage(coalesce(m.body, m.summary), m.passages -> ranked.passage),
        'source', m.source, 'score', round(ranked.score::numeric, 4), 'signals', ranked.signals,
        'namespace', m.namespace, 'subject', m.subject, 'kind', m.kind, 'layer', m.layer, 'tags', m.tags,
        'scope', m.scope, 'sensitivity', m.sensitivity, 'owner', m.owner, 'status', m.status,
        'unreviewed', false, 'contested', contested,
        'summary_only', m.body is null, 'thread', m.thread, 'thread_index', m.thread_index,
        'valid_from', m.valid_from, 'valid_until', m.valid_until, 'expires_at', m.expires_at,
        'created_at', m.created_at, 'updated_at', m.updated_at);
end $$;

-- Reads the memories, in their order, and logs that.
create or replace function memsteward.served_hits(rpc text, namespace text, ranked memsteward.ranked_memory[])
returns jsonb
language plpgsql set search_path = '' as $$
declare
    hits jsonb;
    ids uuid[];
    revisions integer[];
begin
    select jsonb_agg(memsteward.hit(found.memory, ranked[place],
               (select true from memsteward.contests c where c.memory_id = (found.memory).id limit 1) is not null)),
           array_agg((found.memory).id), array_agg((found.memory).revision)
    into hits, ids, revisions
    from generate_subscripts(ranked, 1) place,
    lateral (select m as memory from memsteward.memories m where m.key = ranked[place].key limit 1) found;
    perform memsteward.log_read(rpc, namespace, ids, revisions);
    return coalesce(hits, '[]');
end $$;

create or replace function public.memory_search(
    query text,
    namespace text default null,
    max_results integer default null,
    tags text[] default null,
    kind text default null,
    as_of timestamptz default null,
    include_shared boolean default null,
    embedding real[] default null,
    embedding_model text default null,
    layer text default null,
    since timestamptz default null,
    until timestamptz default null,
    skip integer default null,
    subject text default null,
    include_unreviewed boolean default null
) returns jsonb
language plpgsql set search_path = '' set timezone = 'UTC' set jit = off
set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
declare
    filter constant memsteward.search_filter := memsteward.checked_filter(
        (namespace, include_shared, tags, kind, layer, since, until, as_of), subject);
    ranked memsteward.ranked_memory[];
begin
    perform memsteward.admit_read(subject);
    if query is null then
        perform memsteward.refuse(400, 'query is required.');
    end if;
    max_results := coalesce(max_results, 10);
    skip := coalesce(skip, 0);
    if max_results not between 1 and 100 or skip not between 0 and 900 then
        perform memsteward.check_range('max_results', max_results, 1, 100),
                memsteward.check_range('skip', skip, 0, 900);
    end if;
    ranked := memsteward.rank_memories(query, filter, embedding, embedding_model, skip + max_results);
    if include_unreviewed is not true then
        return memsteward.served_hits('memory_search', filter.namespace, ranked[skip + 1:]);
    end if;
    return to_jsonb(array(
        select h.hit
        from jsonb_array_elements(memsteward.unreviewed_hits(query, filter)
            || memsteward.served_hits('memory_search', filter.namespace, ranked)) with ordinality h (hit, place)
        order by h.hit -> 'score' desc, h.place offset skip limit max_results));
end $$;
