-- memory_wake: what a new run needs, within a token budget. wake_entries.sql words the entries.

create or replace function memsteward.waker() returns memsteward.identity
language plpgsql stable set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
begin
    return case when who.signed_in then who else memsteward.working_agent() end;
end $$;

create or replace function memsteward.wake_key(who memsteward.identity, namespace_id integer, idempotency_key text)
returns bytea
language sql stable set search_path = '' as $$
    select (memsteward.fingerprint(coalesce(who.agent_id, -namespace_id), idempotency_key, '')).key_hash
$$;

-- `former` is where this wake starts and `latest` where the hub is now. The latter is read before
-- any entry, so a change that lands meanwhile is told twice rather than never.
create or replace function memsteward.begin_wake(
    namespace text, idempotency_key text,
    out namespace_id integer, out tenant_id integer,
    out former memsteward.wake_marks, out latest memsteward.wake_marks
)
language plpgsql stable security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.waker();
    key_hashed bytea;
    applied constant timestamptz := (select coalesce(h.applied_at, '-infinity') from memsteward.hub h);
begin
    namespace_id := memsteward.writable_namespace(who, namespace);
    key_hashed := memsteward.wake_key(who, namespace_id, idempotency_key);
    tenant_id := (select n.tenant_id from memsteward.namespaces n where n.id = begin_wake.namespace_id);
    latest := row(now(), (select coalesce(max(m.key), 0) from memsteward.memories m), applied, applied, applied);
    former := (
        select case when w.key_hash = key_hashed then w.former else w.latest end
        from memsteward.wakes w
        where w.agent_id = coalesce(who.agent_id, 0) and w.namespace_id = begin_wake.namespace_id
          and w.subject_id = any (case when who.subject is null then '{0}' else who.subject_ids[2:] end));
    if former is null then -- the first wake
        former := row(null, latest.memory_key, applied, now() - interval '30 days', now() - interval '30 days');
    end if;
end $$;

create or replace function memsteward.end_wake(
    namespace text, idempotency_key text, former memsteward.wake_marks, latest memsteward.wake_marks
) returns void
language plpgsql security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.waker();
    place constant integer := memsteward.writable_namespace(who, namespace);
begin
    if not current_setting('transaction_read_only')::boolean then
        insert into memsteward.wakes
        values (coalesce(who.agent_id, 0), place, memsteward.wake_key(who, place, idempotency_key), former, latest,
            memsteward.ensure_subject(place, memsteward.subject_in(who, namespace)))
        on conflict (agent_id, namespace_id, subject_id) do update
        set (key_hash, former, latest) = (excluded.key_hash, excluded.former, excluded.latest);
    end if;
end $$;

-- In the order of their claim on the budget, of which each is sure of its `share`. The briefing
-- leads with the rules and the standing memory.
create or replace function memsteward.wake_sections()
returns table (place integer, section text, share real, heading text)
language sql immutable set search_path = '' as $$
    values (1, 'handoffs', 0.20::real, '## Where work stopped (unreviewed)'),
           (2, 'tasks', 0.10, '## Open tasks (unreviewed)'),
           (3, 'corrections', 0.10, '## Corrections to memories you were served'),
           (4, 'rules', 0.35, '## Rules and preferences'),
           (5, 'framing', 0.10, '## Standing memory'),
           (6, 'outcomes', 0.05, '## Your proposals'),
           (7, 'changes', 0.10, '## New or changed memory')
$$;

-- The longest start of a text that fits with a mark of the cut; null if little would be left.
create or replace function memsteward.cut_to_tokens(whole text, tokens integer) returns text
language plpgsql immutable set search_path = '' as $$
declare
    mark constant text := ' [cut: wake with a larger budget]';
    fits integer := 0;
    too_long integer := length(whole);
    middle integer;
begin
    while too_long - fits > 1 loop
        middle := (fits + too_long) / 2;
        if memsteward.estimate_tokens(left(whole, middle) || mark) <= tokens then
            fits := middle;
        else
            too_long := middle;
        end if;
    end loop;
    return case when fits >= 100 then left(whole, fits) || mark end;
end $$;

-- The text that each entry gets, or null. Every section first fills its share; what is left then
-- goes to the sections in order. Only a handoff is ever cut, and corrections leave no gaps.
create or replace function memsteward.fit_entries(entries memsteward.wake_entry[], budget integer)
returns text[]
language plpgsql immutable set search_path = '' as $$
declare
    texts text[] := array_fill(null::text, array[cardinality(entries)]);
    shared_out constant real := (
        select sum(s.share) from memsteward.wake_sections() s where s.section in (select e.section from unnest(entries) e));
    unspent integer := budget;
    begun text[] := '{}';
    part record;
    room integer;
    overhead integer;
    cost integer;
begin
    for part in select * from generate_series(1, 2) round, memsteward.wake_sections() order by round, place loop
        room := case part.round when 1 then floor(part.share / shared_out * budget) else unspent end;
        for i in 1 .. cardinality(entries) loop
            continue when entries[i].section <> part.section or texts[i] is not null;
            overhead := 1 + case when part.section = any (begun) then 0
                                 else memsteward.estimate_tokens(part.heading) + 2 end;
            if memsteward.estimate_tokens(entries[i].text) + overhead <= room then
                texts[i] := entries[i].text;
            elsif part.round = 2 and part.section = 'handoffs' then
                texts[i] := memsteward.cut_to_tokens(entries[i].text, room - overhead);
            end if;
            exit when texts[i] is null and part.section in ('handoffs', 'corrections');
            continue when texts[i] is null;
            cost := memsteward.estimate_tokens(texts[i]) + overhead;
            room := room - cost;
            unspent := unspent - cost;
            begun := begun || part.section;
        end loop;
    end loop;
    return texts;
end $$;

-- `text`, `omitted`, and under each section's name the facts of the entries that `text` holds.
-- `unlisted` counts what was too much even to offer.
create or replace function memsteward.compose_briefing(
    entries memsteward.wake_entry[], unlisted bigint, budget integer
) returns jsonb
language plpgsql immutable set search_path = '' as $$
declare
    footer constant text := '(%s more left out; a larger budget shows more.)';
    room integer := budget - memsteward.estimate_tokens(memsteward.framed(' '));
    texts text[];
    omitted bigint;
    briefing text;
    facts jsonb;
begin
    -- The frame and the footer need room too, so the whole is measured and the entries make way.
    loop
        texts := memsteward.fit_entries(entries, room);
        omitted := unlisted + (select count(*) from unnest(texts) t where t is null);
        select string_agg(s.heading || E'\n' || shown.lines, E'\n\n'
                   order by s.section not in ('rules', 'framing'), s.place),
               coalesce(jsonb_object_agg(s.section, shown.facts), '{}')
        into briefing, facts
        from memsteward.wake_sections() s
        join (
            select e.section, string_agg(texts[e.ordinality], E'\n' order by e.ordinality) as lines,
                   jsonb_agg(e.fact order by e.ordinality) as facts
            from unnest(entries) with ordinality e
            where texts[e.ordinality] is not null group by e.section
        ) shown using (section);
        briefing := concat_ws(E'\n', memsteward.framed(briefing || E'\n'), case when omitted > 0 then format(footer, omitted)
            when briefing is null then 'No handoff, open task, standing memory or news.' end);
        exit when memsteward.estimate_tokens(briefing) <= budget or room <= 0;
        room := room - greatest(memsteward.estimate_tokens(briefing) - budget, 10);
    end loop;
    return facts || jsonb_build_object('omitted', omitted,
        'text', case when memsteward.estimate_tokens(briefing) <= budget then briefing else '' end);
end $$;

-- What did not fit is kept for the next wake: every correction, and a section that got no room.
create or replace function memsteward.marks_after(
    former memsteward.wake_marks, latest memsteward.wake_marks, entries memsteward.wake_entry[],
    briefing jsonb
) returns memsteward.wake_marks
language plpgsql stable set search_path = '' as $$
declare
    offered constant text[] := array(select e.section from unnest(entries) e);
    first_untold constant timestamptz := (
        select min((e.fact ->> 'at')::timestamptz) from unnest(entries) e
        where e.section = 'corrections'
          and not coalesce(briefing -> 'corrections', '[]') @> jsonb_build_array(e.fact));
begin
    latest.corrections_at := coalesce(first_untold - interval '1 microsecond', latest.corrections_at);
    if 'outcomes' = any (offered) and not briefing ? 'outcomes' then
        latest.outcomes_at := former.outcomes_at;
    end if;
    if 'changes' = any (offered) and not briefing ? 'changes' then
        latest.memory_key := former.memory_key;
        latest.edits_at := former.edits_at;
    end if;
    return latest;
end $$;

create or replace function public.memory_wake(
    budget integer default null,
    namespace text default null,
    since timestamptz default null,
    idempotency_key text default null,
    subject text default null
) returns jsonb
language plpgsql set search_path = '' set timezone = 'UTC' set jit = off as $$
declare
    who constant memsteward.identity := memsteward.waker();
    chosen constant text := memsteward.chosen_namespace(who, namespace);
    whose constant text := memsteward.act_for(who, chosen, subject);
    wake constant record := memsteward.begin_wake(chosen, idempotency_key);
    marks constant memsteward.wake_marks := case when since is null then wake.former
        else row(since, null, since, since, since)::memsteward.wake_marks end;
    entries memsteward.wake_entry[];
    unlisted bigint;
    briefing jsonb;
    memories jsonb;
begin
    if who.signed_in and whose is null then
        perform memsteward.refuse(403, format('namespace %s is not open to your sign-in''s issuer.', chosen));
    end if;
    perform memsteward.admit_read();
    perform memsteward.check_range('budget', budget, 1, 100000), memsteward.check_moment('since', since);
    select coalesce(array_agg(row(e.section, e.text, e.fact)::memsteward.wake_entry order by e.ordinality), '{}'),
           coalesce(sum(e.unlisted), 0)
    into entries, unlisted
    from memsteward.wake_entries(memsteward.caller(), wake.namespace_id, wake.tenant_id, marks) with ordinality e;
    briefing := memsteward.compose_briefing(entries, unlisted, coalesce(budget, 2000));
    memories := coalesce(briefing -> 'rules', '[]') || coalesce(briefing -> 'framing', '[]')
        || coalesce(briefing -> 'changes', '[]');
    perform memsteward.log_read('memory_wake', chosen, array_agg(m.id), array_agg(m.revision))
    from (
        select * from jsonb_to_recordset(memories) cited (id uuid, revision integer)
        union
        select quoted.id, quoted.revision
        from jsonb_array_elements(briefing -> 'corrections') c, memsteward.true_now(c) quoted
    ) m;
    if since is null then
        perform memsteward.end_wake(chosen, idempotency_key, marks,
            memsteward.marks_after(marks, wake.latest, entries, briefing));
    end if;
    return jsonb_build_object(
        'text', briefing -> 'text',
        'tokens', memsteward.estimate_tokens(briefing ->> 'text'),
        'since', marks.at,
        'handoff_ids', coalesce(briefing -> 'handoffs', '[]'),
        'task_ids', coalesce(briefing -> 'tasks', '[]'),
        'corrections', coalesce(briefing -> 'corrections', '[]'),
        'outcomes', coalesce(briefing -> 'outcomes', '[]'),
        'memories', memories,
        'omitted', briefing -> 'omitted');
end $$;
