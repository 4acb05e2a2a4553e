-- The task ledger. Each write locks the task's row, which decides every race without the host.

create or replace function memsteward.refuse_unknown_task(field text default 'id') returns void
language plpgsql stable set search_path = '' as $$
begin
    perform memsteward.refuse(404, field || ' names no task that you can see.');
end $$;

create or replace function memsteward.lock_open_task(who memsteward.identity, id uuid)
returns memsteward.work_items
language plpgsql set search_path = '' as $$
declare
    task memsteward.work_items;
begin
    select * into task from memsteward.work_items i
    where i.id = lock_open_task.id and i.type = 'task' and memsteward.sees_work(who, i) for update;
    if not found then
        perform memsteward.refuse_unknown_task();
    elsif task.status in ('done', 'cancelled') then
        perform memsteward.refuse(409, format('The task is closed: it is %s.', task.status));
    end if;
    return task;
end $$;

create or replace function memsteward.check_task_editor(who memsteward.identity, task memsteward.work_items)
returns void
language plpgsql stable set search_path = '' as $$
begin
    if who.name = task.author or who.name = task.claimed_by then
        return;
    elsif task.claimed_by is null then
        perform memsteward.refuse(403, 'Only a task''s author or claimant may change it.', 'Claim it first.');
    end if;
    perform memsteward.refuse(409, format('The task is claimed by %s.', task.claimed_by));
end $$;

create or replace function memsteward.check_task_revision(task memsteward.work_items, revision integer)
returns void
language plpgsql stable set search_path = '' as $$
begin
    perform memsteward.check_required('revision', revision::text);
    if revision <> task.revision then
        perform memsteward.refuse(409,
            format('revision %s is stale: the task is at revision %s.', revision, task.revision),
            'Read the task again, and repeat the change if it still applies.');
    end if;
end $$;

create or replace function memsteward.check_task_room(task memsteward.work_items) returns void
language plpgsql stable set search_path = '' as $$
begin
    if task.revision >= 500 then
        perform memsteward.refuse(409, 'The task has reached the limit of 500 revisions.',
            'Close it and create another.');
    end if;
end $$;

-- Unless the caller says otherwise, a task outlasts its due date by 30 days.
create or replace function memsteward.schedule_task(
    task memsteward.work_items, due_at timestamptz, expires_at timestamptz
) returns memsteward.work_items
language plpgsql stable set search_path = '' as $$
begin
    perform memsteward.check_moment('due_at', due_at), memsteward.check_work_expiry(expires_at);
    task.due_at := coalesce(due_at, task.due_at);
    task.expires_at := coalesce(expires_at, least(
        greatest(coalesce(task.expires_at, now() + interval '90 days'), due_at + interval '30 days'),
        now() + interval '366 days'));
    if task.due_at > task.expires_at then
        perform memsteward.refuse(400,
            'due_at must not be after expires_at, which lies within the next 366 days.');
    end if;
    return task;
end $$;

create or replace function memsteward.create_task(
    goal text, next_actions text[], due_at timestamptz, claim boolean, namespace text,
    sensitivity text, expires_at timestamptz, idempotency_key text
) returns uuid
language plpgsql security definer set search_path = '' set timezone = 'UTC' as $$
declare
    who constant memsteward.identity := memsteward.working_agent();
    task memsteward.work_items := memsteward.new_work(who, 'task', namespace, sensitivity);
    fields constant jsonb :=
        memsteward.work_fields(jsonb_build_object('goal', goal, 'next_actions', next_actions));
    event constant memsteward.work_events := memsteward.begin_work(who, idempotency_key,
        jsonb_build_array('task', task.namespace, task.sensitivity, due_at, claim is true, expires_at, fields));
begin
    if event.id is not null then
        return event.item_id;
    end if;
    perform memsteward.check_required('goal', goal);
    task := memsteward.schedule_task(task, due_at, expires_at);
    task.claimed_by := case when claim then who.name end;
    task.status := case when claim then 'in_progress' else 'open' end;
    return memsteward.record_work(task, event, 'created', fields);
end $$;

-- A claim lapses when its holder is revoked or loses the grant.
create or replace function memsteward.claim_task(id uuid) returns void
language plpgsql security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.working_agent();
    event constant memsteward.work_events := memsteward.begin_work(who, null, null);
    task memsteward.work_items := memsteward.lock_open_task(who, id);
begin
    if task.claimed_by = who.name then
        return;
    elsif exists (
        select from memsteward.agents a
        where a.name = task.claimed_by and not a.revoked and task.namespace_id = any (a.namespace_ids)
    ) then
        perform memsteward.refuse(409, format('The task is claimed by %s.', task.claimed_by),
            'Take another task.');
    end if;
    perform memsteward.check_task_room(task);
    task.claimed_by := who.name;
    task.status := case task.status when 'blocked' then 'blocked' else 'in_progress' end;
    perform memsteward.record_work(task, event, 'claimed', '{}');
end $$;

create or replace function memsteward.release_task(id uuid, idempotency_key text) returns void
language plpgsql security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.working_agent();
    event constant memsteward.work_events :=
        memsteward.begin_work(who, idempotency_key, jsonb_build_array('release', id));
    task memsteward.work_items;
begin
    if event.id is not null then
        return;
    end if;
    task := memsteward.lock_open_task(who, id);
    if task.claimed_by is null then
        return;
    end if;
    perform memsteward.check_task_editor(who, task), memsteward.check_task_room(task);
    task.claimed_by := null;
    task.status := case task.status when 'blocked' then 'blocked' else 'open' end;
    perform memsteward.record_work(task, event, 'released', '{}');
end $$;

create or replace function memsteward.update_task(
    id uuid, revision integer, goal text, status text, blockers text[], next_actions text[],
    evidence text[], due_at timestamptz, expires_at timestamptz, note text, idempotency_key text
) returns void
language plpgsql security definer set search_path = '' set timezone = 'UTC' as $$
declare
    who constant memsteward.identity := memsteward.working_agent();
    fields constant jsonb := memsteward.work_fields(jsonb_build_object('goal', goal,
        'blockers', blockers, 'next_actions', next_actions, 'evidence', evidence, 'note', note));
    event constant memsteward.work_events := memsteward.begin_work(who, idempotency_key,
        jsonb_build_array('update', id, revision, status, due_at, expires_at, fields));
    task memsteward.work_items;
begin
    if event.id is not null then
        return;
    elsif fields = '{}' and num_nonnulls(status, due_at, expires_at) = 0 then
        perform memsteward.refuse(400, 'Give at least one field to change.');
    elsif status in ('done', 'cancelled') then
        perform memsteward.refuse(400, 'status done and cancelled are set by memory_task_close.');
    end if;
    perform memsteward.check_choice('status', status, '{open,in_progress,blocked}'),
            memsteward.check_required('goal', coalesce(goal, 'unchanged'));
    task := memsteward.lock_open_task(who, id);
    perform memsteward.check_task_editor(who, task), memsteward.check_task_revision(task, revision),
            memsteward.check_task_room(task);
    if status = (case when task.claimed_by is null then 'in_progress' else 'open' end) then
        perform memsteward.refuse(400, 'status in_progress needs a claim, and open needs none.',
            'Claim or release the task instead.');
    end if;
    task := memsteward.schedule_task(task, due_at, expires_at);
    task.status := coalesce(status, task.status);
    perform memsteward.record_work(task, event, 'updated', fields);
end $$;

-- Returns the lessons' receipts. The task closes only if every lesson is accepted.
create or replace function memsteward.close_task(
    id uuid, revision integer, status text, note text, evidence text[], lessons text[],
    idempotency_key text
) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.working_agent();
    fields constant jsonb :=
        memsteward.work_fields(jsonb_build_object('note', note, 'evidence', evidence));
    event memsteward.work_events := memsteward.begin_work(who, idempotency_key,
        jsonb_build_array('close', id, revision, status, fields, lessons));
    task memsteward.work_items;
    lesson text;
begin
    if event.id is null then
        perform memsteward.check_choice('status', status, '{done,cancelled}'),
                memsteward.check_list('lessons', lessons, 10, 4000);
        task := memsteward.lock_open_task(who, id);
        perform memsteward.check_task_editor(who, task), memsteward.check_task_revision(task, revision);
        foreach lesson in array coalesce(lessons, '{}') loop
            perform memsteward.check_required('An item of lessons', lesson);
            event.receipt_ids := event.receipt_ids || (public.memory_propose(
                body => lesson, source => 'memsteward:task/' || task.id, kind => 'lesson',
                namespace => task.namespace, sensitivity => task.sensitivity) ->> 'id')::uuid;
        end loop;
        task.status := coalesce(status, 'done');
        perform memsteward.record_work(task, event, 'closed', fields);
    end if;
    return to_jsonb(array(select memsteward.receipt(r) from unnest(event.receipt_ids) r));
end $$;

create or replace function memsteward.task_json(id uuid) returns jsonb
language plpgsql stable set search_path = '' as $$
begin
    if not exists (select from memsteward.work_items i where i.id = task_json.id and i.type = 'task') then
        perform memsteward.refuse_unknown_task();
    end if;
    return memsteward.work_json(id);
end $$;

create or replace function public.memory_task_create(
    goal text,
    next_actions text[] default null,
    due_at timestamptz default null,
    claim boolean default null,
    namespace text default null,
    sensitivity text default null,
    expires_at timestamptz default null,
    idempotency_key text default null
) returns jsonb
language plpgsql set search_path = '' as $$
declare
    created constant uuid := memsteward.create_task(
        goal, next_actions, due_at, claim, namespace, sensitivity, expires_at, idempotency_key);
begin
    return memsteward.task_json(created);
end $$;

create or replace function public.memory_task_claim(id uuid) returns jsonb
language plpgsql set search_path = '' as $$
begin
    perform memsteward.claim_task(id);
    return memsteward.task_json(id);
end $$;

create or replace function public.memory_task_release(id uuid, idempotency_key text default null)
returns jsonb
language plpgsql set search_path = '' as $$
begin
    perform memsteward.release_task(id, idempotency_key);
    return memsteward.task_json(id);
end $$;

create or replace function public.memory_task_update(
    id uuid,
    revision integer,
    goal text default null,
    status text default null,
    blockers text[] default null,
    next_actions text[] default null,
    evidence text[] default null,
    due_at timestamptz default null,
    expires_at timestamptz default null,
    note text default null,
    idempotency_key text default null
) returns jsonb
language plpgsql set search_path = '' as $$
begin
    perform memsteward.update_task(id, revision, goal, status, blockers, next_actions, evidence,
        due_at, expires_at, note, idempotency_key);
    return memsteward.task_json(id);
end $$;

create or replace function public.memory_task_close(
    id uuid,
    revision integer,
    status text default null,
    note text default null,
    evidence text[] default null,
    lessons text[] default null,
    idempotency_key text default null
) returns jsonb
language plpgsql set search_path = '' as $$
declare
    receipts constant jsonb :=
        memsteward.close_task(id, revision, status, note, evidence, lessons, idempotency_key);
begin
    return memsteward.task_json(id) || jsonb_build_object('lessons', receipts);
end $$;

-- An event whose text the caller may not read looks like one that had none.
create or replace function public.memory_task_read(id uuid) returns jsonb
language plpgsql stable set search_path = '' set timezone = 'UTC' as $$
begin
    perform memsteward.admit_read();
    perform memsteward.working_agent();
    return memsteward.task_json(id) || jsonb_build_object('history', (
        select jsonb_agg(jsonb_build_object(
            'revision', e.revision, 'action', e.action, 'agent', e.agent, 'at', e.at,
            'status', e.status, 'screening', coalesce(t.screening, 'passed'),
            'findings', coalesce(t.findings, '[]'), 'changes', coalesce(t.fields, '{}')
        ) order by e.revision)
        from memsteward.work_events e left join memsteward.work_texts t on t.event_id = e.id
        where e.item_id = memory_task_read.id));
end $$;

create or replace function public.memory_task_list(
    namespace text default null,
    status text default null,
    mine boolean default null,
    max_results integer default null,
    after uuid default null
) returns jsonb
language plpgsql stable set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.working_agent();
    chosen constant text := memsteward.chosen_namespace(who, namespace);
    statuses constant text[] :=
        case when status is null then '{open,in_progress,blocked}' else array[status] end;
    last memsteward.work_items;
begin
    perform memsteward.admit_read();
    perform memsteward.check_choice('status', status, '{open,in_progress,blocked,done,cancelled}'),
            memsteward.check_range('max_results', max_results, 1, 100);
    select * into last from memsteward.work_items i where i.id = after and i.type = 'task';
    if after is not null and not found then
        perform memsteward.refuse_unknown_task('after');
    end if;
    return to_jsonb(array(
        select memsteward.work_json(i.id) from memsteward.work_items i
        where i.namespace_id = who.namespace_ids[array_position(who.namespaces, chosen)]
          and i.type = 'task' and i.status = any (statuses)
          and (mine is not true or i.claimed_by = who.name)
          and (after is null or (coalesce(i.due_at, 'infinity'), i.created_at, i.id)
                              > (coalesce(last.due_at, 'infinity'), last.created_at, last.id))
        order by i.due_at nulls last, i.created_at, i.id
        limit coalesce(max_results, 50)));
end $$;
