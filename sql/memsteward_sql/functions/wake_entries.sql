-- What a briefing may say. Rows are read under row-level security, and each kind has a cap, past
-- which rows are only counted.

-- Every line of an agent's text is quoted, so that it cannot pass for a heading or a memory.
create or replace function memsteward.quoted_field(label text, value jsonb) returns text
language plpgsql immutable set search_path = '' as $$
begin
    return (
        select string_agg(E'\n' || rtrim(memsteward.quoted(label || ': ' || (item #>> '{}')), E'\n'), '')
        from jsonb_path_query(value, 'lax $[*]') item where item #>> '{}' <> '');
end $$;

create or replace function memsteward.screening_remark(item jsonb) returns text
language plpgsql immutable set search_path = '' as $$
begin
    return case item ->> 'screening'
        when 'held' then format(' [withheld from other agents: %s]', (
            select string_agg(distinct f ->> 'gate', ', ') from jsonb_array_elements(item -> 'findings') f))
        when 'removed' then ' [text was removed by an operator]'
    end;
end $$;

create or replace function memsteward.handoff_entry(item jsonb) returns text
language sql stable set search_path = '' as $$
    select concat(
        '- ', initcap(item ->> 'type'), ' by ', item ->> 'author', ' to ' || (item ->> 'to_agent'),
        to_char((item ->> 'created_at')::timestamptz at time zone 'UTC', ', YYYY-MM-DD HH24:MI "UTC"'),
        memsteward.screening_remark(item),
        memsteward.quoted_field('Working on', item -> 'working_on'),
        memsteward.quoted_field('Blocked', item -> 'blocked'),
        memsteward.quoted_field('Next', item -> 'next_steps'),
        memsteward.quoted_field('Decided', item -> 'decisions'),
        memsteward.quoted_field('Notes', item -> 'notes'))
$$;

create or replace function memsteward.task_entry(task jsonb) returns text
language plpgsql stable set search_path = '' as $$
begin
    return concat(
        '- Task ', task ->> 'id', ', revision ', task ->> 'revision', ', ', task ->> 'status', ', ',
        coalesce('claimed by ' || (task ->> 'claimed_by'), 'unclaimed'),
        ', due ' || left(task ->> 'due_at', 10),
        case when (task ->> 'due_at')::timestamptz < now() then ' (overdue)' end,
        memsteward.screening_remark(task),
        memsteward.quoted_field('Goal', task -> 'goal'),
        memsteward.quoted_field('Blocked', task -> 'blockers'),
        memsteward.quoted_field('Next', task -> 'next_actions'));
end $$;

create or replace function memsteward.memory_entry(memory memsteward.memories) returns text
language plpgsql stable set search_path = '' as $$
begin
    return concat('- [', memory.id, '] ', to_char(memory.created_at at time zone 'UTC', 'YYYY-MM-DD'),
        case when memsteward.is_contested(memory.id) then ' (contested)' end,
        case when not starts_with(regexp_replace(memory.summary, '\s+', ' ', 'g'), rtrim(memory.title, '.…'))
            then ' ' || memsteward.one_line(memory.title, 300) end,
        E'\n', rtrim(memsteward.quoted(memory.summary), E'\n'));
end $$;

-- The memory that a correction leads to, past any further replacements, if it still holds.
create or replace function memsteward.true_now(correction jsonb) returns setof memsteward.memories
language sql stable set search_path = '' as $$
    with recursive line (id) as (
        select (correction ->> 'memory_id')::uuid where correction ->> 'change' in ('edited', 'superseded')
        union
        select s.superseded_by from line join memsteward.successions s on s.memory_id = line.id
    )
    select m.* from line join memsteward.memories m on m.id = line.id
    where (m.valid_from is null or m.valid_from <= now()) and (m.valid_until is null or m.valid_until > now())
    order by m.created_at desc limit 1
$$;

create or replace function memsteward.correction_entry(correction jsonb) returns text
language plpgsql stable set search_path = '' as $$
declare
    memory constant memsteward.memories := (select m from memsteward.true_now(correction) m);
begin
    return concat('- [', correction ->> 'memory_id', '] was ', correction ->> 'change',
        ' on ', left(correction ->> 'at', 10), case
            when memory.id is null then '. Do not rely on it.'
            when memory.id::text = correction ->> 'memory_id' then '. It now says:'
            else format('. True now, [%s]:', memory.id) end,
        E'\n> ' || memsteward.one_line(memory.summary, 300));
end $$;

-- Each sender's last handoff to this agent, until the agent has woken to it and handed off in turn;
-- then its own last handoff, and its checkpoint and the project's last handoff if they are newer.
create or replace function memsteward.current_handoffs(agent text, namespace_id integer, woke_at timestamptz)
returns setof uuid
language sql stable set search_path = '' as $$
    with visible as (
        select i.*, case when i.author = agent then i.type
                         when i.to_agent = agent then 'from ' || i.author else 'project' end as line
        from memsteward.work_items i
        where i.namespace_id = current_handoffs.namespace_id and i.type <> 'task'
    ), newest as (
        select distinct on (v.line) v.* from visible v order by v.line, v.created_at desc
    )
    select n.id
    from newest n
    left join newest own on own.line = 'handoff'
    where own.id is null or n.created_at >= own.created_at
       or (n.line like 'from %' and n.shared_at > least(own.created_at, coalesce(woke_at, '-infinity')))
    order by n.line like 'from %' desc, n.line = 'project', n.created_at desc
$$;

create or replace function memsteward.outcomes_since(namespace_id integer, since timestamptz)
returns table (receipt jsonb, total bigint)
language sql stable security definer set search_path = '' as $$
    select memsteward.receipt(settled.id), settled.total
    from (
        select i.id, count(*) over () as total from memsteward.caller() who, memsteward.inbox i
        where i.sender_id = any (case when who.subject is null then array[who.agent_id] else who.subject_ids end)
          and (who.subject is null or i.agent_id is not distinct from who.agent_id) and i.settled_at > since
          and i.namespace_id = outcomes_since.namespace_id and i.type = 'proposal'
        order by i.status <> 'rejected', i.settled_at desc limit 50
    ) settled
$$;

-- Keys of the readable memories that are new or changed: the last thousand of each, so that no
-- import is large enough to time a wake out. Marks made from a bare time have no key.
create or replace function memsteward.changed_memories(
    namespace_id integer, tenant_id integer, marks memsteward.wake_marks
) returns bigint[]
language sql stable security definer set search_path = '' as $$
    with near as not materialized (
        select m.key, m.id, m.updated_at from memsteward.readable_memories m
        where m.tenant_id = changed_memories.tenant_id
          and m.subject_id = any ((select (memsteward.caller()).subject_ids)::integer[])
          and (m.namespace_id = changed_memories.namespace_id or m.scope in ('shared', 'public'))
    )
    select array(
        (select n.key from near n
         where n.key > coalesce(marks.memory_key, 0) and (marks.memory_key is not null or n.updated_at > marks.at)
         order by n.key desc limit 1000)
        union
        (select n.key from memsteward.corrections c join near n on n.id = c.memory_id
         where c.at > marks.edits_at order by c.at desc limit 1000))
$$;

-- How well each readable memory has proved itself. An agent that found it on its own, or called it
-- helpful, counts once. Being among a search's first hits counts a little; being in a briefing does
-- not, or the first briefing's rules would stay for good.
create or replace function memsteward.support_of(ids uuid[]) returns table (id uuid, support float8)
language sql stable security definer set search_path = '' as $$
    with used as materialized (
        select hit.id, count(*) as times
        from (select * from memsteward.reads r where r.mirrored order by r.at desc limit 2000) lately,
             unnest(lately.memory_ids[1:3]) hit (id)
        where lately.rpc in ('memory_search', 'memory_read')
        group by hit.id
    )
    select m.id, ln(1 + coalesce(used.times, 0)::float8) / 2 + 2 * (
        select count(distinct e.proposer) from memsteward.audit e
        join memsteward.agents a on a.name = e.proposer and not a.revoked
        where e.detail ->> 'supports' = m.id::text)
    from memsteward.readable_memories m left join used on used.id = m.id
    where m.id = any (ids)
$$;

-- Of equals the shorter goes first, so that more fit. The commands of a project come before its
-- other standing memory, and its folder map, which an agent can see for itself, comes last.
create or replace function memsteward.memory_entries(
    namespace_id integer, tenant_id integer, marks memsteward.wake_marks
) returns table (section text, text text, fact jsonb, total bigint)
language sql stable set search_path = '' as $$
    with current as not materialized (
        select m as memory, m.*, m.kind in ('rule', 'preference') as is_rule from memsteward.memories m
        where m.tenant_id = memory_entries.tenant_id
          and m.subject_id = any ((select (memsteward.caller()).subject_ids)::integer[])
          and (m.namespace_id = memory_entries.namespace_id or m.scope in ('shared', 'public'))
          and (m.valid_from is null or m.valid_from <= now())
          and (m.valid_until is null or m.valid_until > now())
    ), standing as materialized (
        (select 'rules' as section, m.*, count(*) over () as total from current m where m.is_rule
         order by m.layer, m.updated_at desc limit 300)
        union all
        (select 'framing', m.*, count(*) over () from current m where m.layer in ('L0', 'L1') and not m.is_rule
         order by m.layer, m.updated_at desc limit 200)
    ), chosen as (
        (select m.section, m.memory, m.total
         from standing m left join memsteward.support_of(array(select s.id from standing s)) proved using (id)
         order by 'project-map' = any (m.tags), proved.support
             + case when m.layer = 'L0' then 3 when m.layer = 'L1' or m.kind = 'preference' then 2 else 0 end
             + case when 'commands' = any (m.tags) then 0.5 else 0 end
             - case when m.namespace_id = memory_entries.namespace_id then 0 else 0.5 end
             - length(m.summary) / 500.0 desc, m.key)
        union all
        (select 'changes', m.memory, count(*) over ()
         from current m
         where m.key = any ((select memsteward.changed_memories(
                   memory_entries.namespace_id, memory_entries.tenant_id, marks))::bigint[])
           and m.layer not in ('L0', 'L1') and not m.is_rule
         order by m.updated_at desc limit 50)
    )
    select c.section, memsteward.memory_entry(c.memory),
           jsonb_build_object('id', (c.memory).id, 'revision', (c.memory).revision), c.total
    from chosen c
$$;

-- Best first within each section. A section's first row counts the rows past its cap. A briefing
-- for a subject has no handoffs or tasks, which may tell of other people.
create or replace function memsteward.wake_entries(
    who memsteward.identity, namespace_id integer, tenant_id integer, marks memsteward.wake_marks
) returns table (section text, text text, fact jsonb, unlisted bigint)
language sql stable set search_path = '' as $$
    with offered (section, text, fact, total) as (
        select 'handoffs', memsteward.handoff_entry(memsteward.work_json(h)), to_jsonb(h), null::bigint
        from memsteward.current_handoffs(who.name, wake_entries.namespace_id, marks.at) h where who.subject is null
        union all
        select 'tasks', memsteward.task_entry(memsteward.work_json(t.id)), to_jsonb(t.id), t.total
        from (
            select i.id, count(*) over () as total from memsteward.work_items i
            where i.namespace_id = wake_entries.namespace_id and i.type = 'task' and who.subject is null
              and i.status not in ('done', 'cancelled')
              and (i.claimed_by is null or who.name in (i.claimed_by, i.author))
            order by i.claimed_by = who.name is not true, i.claimed_by is not null,
                     i.due_at nulls last, i.created_at
            limit 50
        ) t
        union all
        select 'corrections', memsteward.correction_entry(c), c, null
        from jsonb_array_elements(memsteward.corrections_since(marks.corrections_at)) c
        union all
        select 'outcomes',
               concat('- Receipt ', o.receipt ->> 'id', ': ', o.receipt ->> 'status', (
                   select string_agg(format(' (%s: %s)', f ->> 'gate', f ->> 'message'), '')
                   from jsonb_array_elements(o.receipt -> 'findings') f)),
               o.receipt, o.total
        from memsteward.outcomes_since(wake_entries.namespace_id, marks.outcomes_at) o
        union all
        select * from memsteward.memory_entries(wake_entries.namespace_id, wake_entries.tenant_id, marks)
    ), numbered as (
        select o.*, row_number() over () as place from offered o
    )
    select n.section, n.text, n.fact,
           case when n.place = min(n.place) over its then n.total - count(*) over its end
    from numbered n window its as (partition by n.section) order by n.place
$$;
