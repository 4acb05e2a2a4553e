-- What handoffs and tasks share: who sees them, how a write is recorded, how an item reads.

-- The one statement of who sees an item, for its policy and for the definer functions.
create or replace function memsteward.sees_work(who memsteward.identity, item memsteward.work_items)
returns boolean
language plpgsql stable set search_path = '' as $$
begin
    return item.namespace_id = any (who.namespace_ids)
        and item.expires_at > now()
        and array_position('{low,medium,high,restricted}', item.sensitivity) - 1 <= who.clearance_rank
        and (item.author = who.name
            or (item.type <> 'checkpoint' and item.shared_at is not null
                and coalesce(item.to_agent = who.name, item.sensitivity <> 'restricted')));
end $$;

create or replace function memsteward.working_agent() returns memsteward.identity
language plpgsql stable set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
begin
    if who.signed_in then
        perform memsteward.refuse(403, 'Handoffs and tasks are for agents, not for signed-in users.');
    elsif who.agent_id is null then
        perform memsteward.refuse(401, 'Handoffs, tasks and waking need an agent token.',
            'Send a token in the x-memsteward-token header.');
    end if;
    return who;
end $$;

-- The text fields of one write, less those that are null, once they pass the limits.
create or replace function memsteward.work_fields(texts jsonb) returns jsonb
language plpgsql stable set search_path = '' as $$
declare
    field record;
    total integer := 0;
begin
    for field in select * from jsonb_each(texts) f where f.value <> 'null' loop
        if jsonb_typeof(field.value) = 'string' then
            perform memsteward.check_length(field.key, field.value #>> '{}', 4000);
            total := total + length(field.value #>> '{}');
        elsif jsonb_typeof(field.value -> 0) = 'array' then
            perform memsteward.refuse(400, field.key || ' must be a flat list of strings.');
        else
            perform memsteward.check_list(
                field.key, array(select jsonb_array_elements_text(field.value)), 32, 1000);
            total := total + (select coalesce(sum(length(t)), 0) from jsonb_array_elements_text(field.value) t);
        end if;
    end loop;
    if total > 16000 then
        perform memsteward.refuse(413,
            format('The text fields have %s characters together; the limit is 16000.', total));
    end if;
    return jsonb_strip_nulls(texts);
end $$;

create or replace function memsteward.check_work_expiry(expires_at timestamptz) returns void
language plpgsql stable strict set search_path = '' as $$
begin
    if expires_at <= now() or expires_at > now() + interval '366 days' then
        perform memsteward.refuse(400, 'expires_at must lie within the next 366 days.');
    end if;
end $$;

-- Makes the agent's writes take turns. Gives the event of an earlier call with this key, if any;
-- else a new event that has only its agent and hashes, which has been charged to the agent's rate.
create or replace function memsteward.begin_work(
    who memsteward.identity, idempotency_key text, content jsonb
) returns memsteward.work_events
language plpgsql set search_path = '' as $$
declare
    event memsteward.work_events;
    earlier memsteward.work_events;
begin
    perform from memsteward.senders s where s.id = who.agent_id for update;
    select f.key_hash, f.content_hash into event.key_hash, event.content_hash
    from memsteward.fingerprint(who.agent_id, idempotency_key, content::text) f;
    select * into earlier from memsteward.work_events e where e.key_hash = event.key_hash;
    if not found then
        perform memsteward.charge(who.agent_id, who.per_minute, null);
        event.agent := who.name;
        return event;
    elsif earlier.content_hash <> event.content_hash then
        perform memsteward.refuse(409, 'idempotency_key was already used for other content.');
    end if;
    return earlier;
end $$;

-- A new item before its first event. The caller sets the rest and passes it to record_work.
create or replace function memsteward.new_work(
    who memsteward.identity, type text, namespace text, sensitivity text
) returns memsteward.work_items
language plpgsql set search_path = '' as $$
declare
    item memsteward.work_items;
begin
    item.namespace := memsteward.chosen_namespace(who, namespace);
    item.namespace_id := memsteward.writable_namespace(who, item.namespace);
    item.sensitivity := coalesce(sensitivity, 'low');
    perform memsteward.check_sensitivity(who, item.sensitivity);
    item.id := gen_random_uuid();
    item.type := type;
    item.author := who.name;
    item.created_at := clock_timestamp();
    item.revision := 0;
    return item;
end $$;

create or replace function memsteward.check_work_room(agent text) returns void
language plpgsql stable set search_path = '' as $$
begin
    if (select count(*) > 10000 or sum(t.bytes) > 20000000
        from memsteward.work_texts t where t.agent = check_work_room.agent)
    then
        perform memsteward.refuse(429,
            'Working state is full for this agent: the limit is 10000 texts or 20 MB.',
            'Room comes back as handoffs and tasks expire. A task can still be closed without text.');
    end if;
end $$;

-- Stores the item in its new state, as its next revision.
create or replace function memsteward.record_work(
    item memsteward.work_items, event memsteward.work_events, action text, fields jsonb
) returns uuid
language plpgsql set search_path = '' as $$
begin
    item.revision := item.revision + 1;
    item.updated_at := case item.revision when 1 then item.created_at else clock_timestamp() end;
    insert into memsteward.work_items select item.*
    on conflict (id) do update
    set (revision, updated_at, status, claimed_by, due_at, expires_at)
        = (item.revision, item.updated_at, item.status, item.claimed_by, item.due_at, item.expires_at);
    insert into memsteward.work_events (item_id, revision, action, agent, at, status, claimed_by,
        due_at, expires_at, key_hash, content_hash, receipt_ids)
    values (item.id, item.revision, record_work.action, event.agent, item.updated_at, item.status,
        item.claimed_by, item.due_at, item.expires_at, event.key_hash, event.content_hash,
        event.receipt_ids)
    returning id into event.id;
    if fields <> '{}' then
        insert into memsteward.work_texts (event_id, agent, bytes, fields)
        values (event.id, event.agent, octet_length(record_work.fields::text), record_work.fields);
        perform memsteward.check_work_room(event.agent);
    end if;
    return item.id;
end $$;

-- An item as the caller sees it. It runs under row-level security, so each field has the value
-- of the newest event whose text the caller may read.
create or replace function memsteward.work_json(item_id uuid) returns jsonb
language plpgsql stable set search_path = '' set timezone = 'UTC' as $$
declare
    item memsteward.work_items;
    step record;
    fields jsonb := '{}';
    findings jsonb := '[]';
    screening text := 'passed';
    by_concern constant text[] := '{passed,waiting,held,removed}';
begin
    select * into item from memsteward.work_items i where i.id = work_json.item_id;
    if not found then
        perform memsteward.refuse(404, 'id names no task or handoff that you can see.');
    end if;
    for step in
        select t.fields, t.findings, t.screening
        from memsteward.work_events e join memsteward.work_texts t on t.event_id = e.id
        where e.item_id = item.id order by e.revision
    loop
        fields := fields || step.fields;
        findings := findings || step.findings;
        screening := by_concern[greatest(
            array_position(by_concern, screening), array_position(by_concern, step.screening))];
    end loop;
    return jsonb_build_object(
            'id', item.id, 'type', item.type, 'namespace', item.namespace, 'author', item.author,
            'sensitivity', item.sensitivity, 'created_at', item.created_at,
            'expires_at', item.expires_at, 'unreviewed', true, 'screening', screening,
            'findings', findings)
        || case when item.type = 'task' then jsonb_build_object(
                'revision', item.revision, 'status', item.status, 'claimed_by', item.claimed_by,
                'due_at', item.due_at, 'updated_at', item.updated_at, 'goal', '',
                'blockers', '[]'::jsonb, 'next_actions', '[]'::jsonb, 'evidence', '[]'::jsonb)
            else jsonb_build_object(
                'to_agent', item.to_agent, 'working_on', '', 'notes', null,
                'blocked', '[]'::jsonb, 'decisions', '[]'::jsonb, 'next_steps', '[]'::jsonb)
        end
        || (fields - 'note');
end $$;
