-- memory_context: standing memories and the best matches as one cited text, within a token budget.

-- `standing_share` is the part of the budget that L0 and L1 memories get before any match does.
create or replace function memsteward.context_profile(
    inout profile text, query text, out standing_share float8, out favoured_kinds text[], out recent integer
)
language plpgsql stable set search_path = '' as $$
begin
    profile := coalesce(profile, 'default');
    perform memsteward.check_choice('profile', profile, '{default,planning,incident,handoff,auto}');
    if profile = 'auto' then
        profile := case
            when query ~* '\m(alert|broken|crash|error|fail|incident|outage|regression|rollback|time(d )?out)'
                or query ~* '\m(is|are|went) down\M' then 'incident'
            when query ~* '\m(continue|hand[ -]?(off|over)|(left|leave) off|resume|take over)\M'
                then 'handoff'
            when query ~* '\m(architecture|design|estimate|milestone|plan(s|ning)?\M|prioriti|roadmap|strategy)'
                then 'planning'
            else 'default' end;
    end if;
    select p.share, p.kinds, p.recent into standing_share, favoured_kinds, recent
    from (values
        ('default', 0.4, '{}'::text[], 0),
        ('planning', 0.5, '{decision,commitment,project,rule}', 0),
        ('incident', 0.25, '{lesson,rule}', 3),
        ('handoff', 0.25, '{commitment,decision,project}', 10)
    ) p (name, share, kinds, recent)
    where p.name = profile;
end $$;

-- What a pack may quote, in the order of its claim on the budget. A further source of memories is
-- one more branch of `offered`, with a reason of its own. `anon` can call this in SQL; each branch
-- takes the caller from the request.
create or replace function memsteward.context_candidates(
    query text, filter memsteward.search_filter, embedding real[], embedding_model text,
    favoured_kinds text[], recent integer
) returns memsteward.context_candidate[]
language plpgsql stable security definer set search_path = '' set jit = off set enable_seqscan = off as $$
declare
    ranked constant memsteward.ranked_memory[] :=
        memsteward.rank_memories(query, filter, embedding, embedding_model, 20);
    namespace_ids constant integer[] := array(
        select n.id from memsteward.namespaces n where n.name = filter.namespace
        union
        select n.id from memsteward.tenants t join memsteward.namespaces n on n.tenant_id = t.id
        where filter.include_shared and t.name = split_part(filter.namespace, '/', 1));
    subject_ids constant integer[] := (memsteward.caller()).subject_ids;
    layered constant bigint[] := memsteward.eligible(array(
        select m.key from memsteward.readable_memories m
        where m.namespace_id = any (namespace_ids) and m.subject_id = any (subject_ids) and m.layer <> 'L3'
          and m.layer = any (case when recent > 0 then '{L0,L1,L2}' else '{L0,L1}' end::text[])
          and (m.namespace = filter.namespace or m.audience <= 0)), filter);
begin
    return array(
        with matched as (
            select r.key, r.passage, array(select jsonb_array_elements_text(r.signals -> 'terms')) as terms,
                   r.score * case when m.kind = any (favoured_kinds) then 1.3 else 1 end as score
            from unnest(ranked) r join memsteward.memories m on m.key = r.key
        ), offered as (
            (select m.key, 'standing' as reason, 1 as turn,
                    row_number() over (order by m.layer, r.score desc nulls last, m.updated_at desc, m.key) as place
             from memsteward.memories m left join matched r on r.key = m.key
             -- A project's map of folders is for a briefing, unless it is asked for.
             where m.key = any (layered) and m.layer < 'L2' and 'project-map' <> all (m.tags)
             order by place limit 500)
            union all
            select r.key, 'match', 2, row_number() over (order by r.score desc, r.key) from matched r
            union all
            -- Recent memories take turns with the matches.
            (select m.key, 'recent', 2, row_number() over (order by m.updated_at desc, m.key desc) as place
             from memsteward.memories m
             where m.key = any (layered) and m.layer = 'L2' order by place limit recent)
            union all
            -- What the best matches are linked with gets the room that is left.
            select l.key, 'linked', 3, l.place
            from unnest(memsteward.linked_neighbours(
                array(select r.key from matched r order by r.score desc, r.key limit 3), filter
            )) with ordinality l (key, place)
            where l.place <= 5
        )
        select (o.key, o.reason, r.score, r.terms, r.passage)::memsteward.context_candidate
        from offered o left join matched r on r.key = o.key
        order by o.turn, o.place, o.reason);
end $$;

-- Three passes: standing memories within their share, then the others, then the standing ones that
-- are left. Memories are read here, as the caller, under RLS.
create or replace function memsteward.pack_context(
    candidates memsteward.context_candidate[], budget integer, standing_share float8,
    out content text, out citations jsonb, out omitted integer
)
language plpgsql stable set search_path = '' set enable_seqscan = off set jit = off as $$
declare
    -- A citation alone takes about this many tokens.
    least_room constant integer := 45;
    room integer := budget - memsteward.estimate_tokens(memsteward.framed(' '));
    kept_back constant integer := room * (1 - standing_share);
    packed bigint[] := '{}';
    blocks text[] := '{}';
    cited jsonb[] := '{}';
    candidate memsteward.context_candidate;
    memory memsteward.memories;
    allowed integer;
    entry record;
begin
    for pass in 1..3 loop
        foreach candidate in array candidates loop
            allowed := case pass when 1 then room - kept_back when 2 then least(room, greatest(budget / 3, 250)) else room end;
            exit when allowed < least_room;
            continue when (candidate.reason = 'standing') = (pass = 2) or candidate.key = any (packed);
            select * into memory from memsteward.memories m where m.key = candidate.key;
            continue when not found;
            entry := memsteward.cited(memory, candidate.terms, candidate.passage, allowed);
            -- Half a rule can say the opposite of the whole, so it is cut only as a last resort.
            continue when entry.block is null or (pass = 1 and (entry.citation -> 'excerpt')::boolean);
            room := room - memsteward.estimate_tokens(entry.block);
            packed := array_append(packed, candidate.key);
            blocks := array_append(blocks, entry.block);
            cited := array_append(cited, entry.citation
                || jsonb_build_object('reason', candidate.reason, 'score', round(candidate.score::numeric, 4)));
        end loop;
    end loop;
    select coalesce(string_agg(p.block, '' order by least(p.citation ->> 'layer', 'L2'), p.place), ''),
           coalesce(jsonb_agg(p.citation order by least(p.citation ->> 'layer', 'L2'), p.place), '[]')
    into content, citations
    from unnest(blocks, cited) with ordinality p (block, citation, place);
    select count(distinct c.key) - cardinality(packed) into omitted from unnest(candidates) c;
end $$;

create or replace function public.memory_context(
    query text,
    budget integer default null,
    profile text default null,
    namespace text default null,
    embedding real[] default null,
    embedding_model text default null,
    include_shared boolean default null,
    tags text[] default null,
    subject text default null
) returns jsonb
language plpgsql set search_path = '' as $$
declare
    filter constant memsteward.search_filter := memsteward.checked_filter(
        (namespace, include_shared, tags, null, null, null, null, null), subject);
    chosen constant record := memsteward.context_profile(profile, query);
    pack record;
    framed text;
begin
    perform memsteward.admit_read(subject);
    if query is null then
        perform memsteward.refuse(400, 'query is required.');
    end if;
    budget := coalesce(budget, 2000);
    perform memsteward.check_range('budget', budget, 1, 200000);
    pack := memsteward.pack_context(
        memsteward.context_candidates(
            query, filter, embedding, embedding_model, chosen.favoured_kinds, chosen.recent),
        budget, chosen.standing_share);
    perform memsteward.log_read('memory_context', filter.namespace, array_agg(c.id), array_agg(c.revision))
    from jsonb_to_recordset(pack.citations) c (id uuid, revision integer);
    framed := memsteward.framed(pack.content);
    return jsonb_build_object(
        'text', framed, 'tokens', memsteward.estimate_tokens(framed), 'memories', pack.citations,
        'budget', budget, 'profile', chosen.profile, 'omitted', pack.omitted);
end $$;
