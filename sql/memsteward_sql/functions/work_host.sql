-- The host's side of working state: it takes new events, and sends back its copy and its verdict.

create or replace function memsteward.hello_working_state() returns jsonb
language sql stable set search_path = '' as $$
    select jsonb_build_object(
        'stamp', m.stamp,
        'unmirrored', (select min(e.at) from memsteward.work_events e where not e.mirrored) is not null,
        'expired', coalesce((select min(i.expires_at) from memsteward.work_items i) <= now(), false))
    from memsteward.work_mirror m
$$;

-- The oldest events, up to `before`, that the host has not sent back. Nothing changes here.
create or replace function public.memsteward_host_claim_work(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' set timezone = 'UTC' as $$
declare
    written_by constant timestamptz := coalesce((request ->> 'before')::timestamptz, 'infinity');
begin
    perform memsteward.pass_fence(request);
    return to_jsonb(array(
        select to_jsonb(e) - '{mirrored,key_hash,content_hash,receipt_ids}'::text[] || jsonb_build_object(
            'type', i.type, 'namespace', i.namespace, 'author', i.author, 'to_agent', i.to_agent,
            'sensitivity', i.sensitivity, 'created_at', i.created_at, 'fields', t.fields,
            'screening', coalesce(t.screening, 'passed'), 'verdict', coalesce(t.verdict, 0),
            'findings', coalesce(t.findings, '[]'))
        from memsteward.work_events e
        join memsteward.work_items i on i.id = e.item_id
        left join memsteward.work_texts t on t.event_id = e.id
        -- One from the future came before the clock was set back.
        where not e.mirrored and (e.at <= written_by or e.at > clock_timestamp())
        order by e.at limit memsteward.page_size(request)));
end $$;

-- A verdict applies to one event's id, never to whichever event has that revision: after a
-- restore the two can differ, and unscreened text must not pass on another text's verdict.
create or replace function memsteward.put_work_event(pushed jsonb) returns memsteward.work_items
language plpgsql set search_path = '' as $$
declare
    event constant memsteward.work_events := jsonb_populate_record(null::memsteward.work_events, pushed);
    item memsteward.work_items := jsonb_populate_record(null::memsteward.work_items,
        pushed || jsonb_build_object('id', event.item_id, 'updated_at', event.at));
begin
    item.namespace_id := (memsteward.ensure_namespace(item.namespace)).id;
    insert into memsteward.work_items as i select item.*
    on conflict (id) do update
    set (revision, updated_at, status, claimed_by, due_at, expires_at)
        = (item.revision, item.updated_at, item.status, item.claimed_by, item.due_at, item.expires_at)
    where i.revision < item.revision;
    insert into memsteward.work_events as e
        (id, item_id, revision, action, agent, at, status, claimed_by, due_at, expires_at, mirrored)
    values (event.id, event.item_id, event.revision, event.action, event.agent, event.at,
        event.status, event.claimed_by, event.due_at, event.expires_at, true)
    on conflict (item_id, revision) do update set mirrored = true where e.id = excluded.id;
    if not found or pushed ->> 'fields' is null then
        return item;
    end if;
    insert into memsteward.work_texts as t (event_id, agent, screening, verdict, findings, bytes, fields)
    values (event.id, event.agent, pushed ->> 'screening', (pushed ->> 'verdict')::integer,
        pushed -> 'findings', octet_length(pushed ->> 'fields'), pushed -> 'fields')
    on conflict (event_id) do update
    set (screening, verdict, findings, bytes, fields)
        = (excluded.screening, excluded.verdict, excluded.findings, excluded.bytes, excluded.fields)
    where t.screening <> 'removed' and (t.verdict < excluded.verdict or excluded.screening = 'removed');
    if found and event.revision = 1 then
        update memsteward.work_items i
        set shared_at = case when pushed ->> 'screening' = 'passed' then clock_timestamp() end
        where i.id = item.id;
    end if;
    return item;
end $$;

-- `events` are rows as claim_work gives them. With `resend`, it will give every event again.
create or replace function public.memsteward_host_put_work(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    pushed jsonb;
    item memsteward.work_items;
    handoffs memsteward.work_items[] := '{}';
begin
    perform memsteward.pass_fence(request), memsteward.check_required('stamp', request ->> 'stamp');
    -- An agent locks its sender's row and then items. Taking the same order rules out a deadlock.
    perform from memsteward.senders s
    where s.id in (
        select a.id from memsteward.agents a
        join jsonb_array_elements(request -> 'events') e on a.name = e ->> 'author' and e ->> 'type' <> 'task')
    order by s.id for update;
    for pushed in select e from jsonb_array_elements(request -> 'events') e loop
        item := memsteward.put_work_event(pushed);
        if item.type <> 'task' then
            handoffs := handoffs || item;
        end if;
    end loop;
    -- A newer one may have replaced it while the host was screening it.
    foreach item in array handoffs loop
        perform memsteward.drop_outdated_work(item);
    end loop;
    delete from memsteward.work_items i
    where i.id = any (array(
        select o.id from memsteward.work_items o
        where o.expires_at <= now()
          and not exists (select from memsteward.work_events e where e.item_id = o.id and not e.mirrored)
        limit 1000 for update skip locked));
    if (request ->> 'resend')::boolean then
        update memsteward.work_events e set mirrored = false where e.mirrored;
    end if;
    update memsteward.work_mirror m set stamp = request ->> 'stamp' where m.only_row;
    return memsteward.hello_working_state();
end $$;
