-- The inbox: idempotency, receipts and feedback. Only the functions that resolve the
-- caller themselves are granted to `anon`.

-- A caller with neither token nor sign-in is a sender only in a namespace that the operator opened.
create or replace function memsteward.writable_namespace(who memsteward.identity, namespace text)
returns integer
language plpgsql stable set search_path = '' as $$
declare
    namespace_id integer := who.namespace_ids[array_position(who.namespaces, namespace)];
begin
    if who.signed_in and namespace = any (who.subject_namespaces) then
        return who.subject_namespace_ids[array_position(who.subject_namespaces, namespace)];
    elsif who.agent_id is null then
        select n.id into namespace_id
        from memsteward.namespaces n where n.name = writable_namespace.namespace and n.open;
        if not found and current_setting('role') = 'authenticated' then
            perform memsteward.refuse(403,
                format('namespace %s is not open to your JWT''s issuer, or to callers without an agent token.', namespace),
                'An operator lets signed-in users in with `memsteward namespace users`.');
        elsif not found then
            perform memsteward.refuse(403,
                format('namespace %s is not open to callers without an agent token.', namespace),
                'Send a token in the x-memsteward-token header.');
        end if;
    elsif namespace_id is null then
        perform memsteward.refuse(403, format('namespace %s is not granted to this agent.', namespace),
            'An operator can grant it with `memsteward agent grant`.');
    end if;
    return namespace_id;
end $$;

-- What is stored of an idempotency key and its content. Both hashes are keyed by the sender's
-- secret, and the second also by the idempotency key, which is stored nowhere: once the payload is
-- wiped, neither confirms a guess at the text. `agent_id` keeps apart those who write for one subject.
create or replace function memsteward.fingerprint(
    sender_id integer, idempotency_key text, content text, agent_id integer default null,
    out key_hash bytea, out content_hash bytea
)
language plpgsql stable set search_path = '' as $$
declare
    keyed bytea;
begin
    if idempotency_key is null then
        return;
    elsif length(idempotency_key) not between 1 and 300 then
        perform memsteward.check_required('idempotency_key', idempotency_key),
                memsteward.check_length('idempotency_key', idempotency_key, 300);
    end if;
    select s.hash_key || coalesce(int4send(agent_id), '') || convert_to(idempotency_key, 'UTF8') into strict keyed
    from memsteward.senders s where s.id = fingerprint.sender_id;
    content_hash := sha256(keyed || '\x00'::bytea || convert_to(content, 'UTF8'));
    -- Tokenless callers are strangers to each other, so one's key must not block another's.
    key_hash := case when sender_id > 0 then sha256(keyed) else content_hash end;
end $$;

-- The receipt of an earlier call with this key, if there was one.
create or replace function memsteward.replayed_receipt(key_hash bytea, content_hash bytea)
returns jsonb
language plpgsql strict set search_path = '' as $$
declare
    earlier record;
begin
    select i.id, i.content_hash into earlier
    from memsteward.inbox i where i.key_hash = replayed_receipt.key_hash;
    if not found then
        return null;
    elsif earlier.content_hash <> content_hash then
        perform memsteward.refuse(409, 'idempotency_key was already used for other content.');
    end if;
    return memsteward.receipt(earlier.id);
end $$;

create or replace function memsteward.for_subject(payload jsonb, subject text) returns jsonb
language plpgsql immutable set search_path = '' as $$
begin
    return case when subject is null then payload else payload || jsonb_build_object('subject', subject) end;
end $$;

-- Inserts before it charges: a replay then costs no quota, and the sender's counter is locked
-- for the shortest time.
create or replace function memsteward.enqueue(
    who memsteward.identity, namespace_id integer, type text, payload jsonb, idempotency_key text
) returns jsonb
language plpgsql set search_path = '' as $$
#variable_conflict use_column
declare
    subject constant integer := memsteward.subject_as_sender(namespace_id, payload ->> 'subject');
    sender constant integer := coalesce(subject, who.agent_id, -namespace_id);
    through constant integer := case when subject is not null then who.agent_id end;
    content constant text := payload::text;
    key_hashed bytea;
    content_hashed bytea;
    hashed record;
    receipt_id uuid;
begin
    if idempotency_key is not null then
        hashed := memsteward.fingerprint(sender, idempotency_key, namespace_id::text || content, through);
        key_hashed := hashed.key_hash;
        content_hashed := hashed.content_hash;
    end if;
    insert into memsteward.inbox
        (sender_id, agent_id, namespace_id, type, payload, payload_bytes, key_hash, content_hash)
    values (sender, through, enqueue.namespace_id, enqueue.type, enqueue.payload, octet_length(content),
            key_hashed, content_hashed)
    on conflict (key_hash) where key_hash is not null do nothing
    returning id into receipt_id;
    if not found then
        return memsteward.replayed_receipt(key_hashed, content_hashed);
    end if;
    perform memsteward.charge(sender, who.per_minute, octet_length(content), case when subject is null then 8 else 1 end);
    return jsonb_build_object(
        'id', receipt_id, 'status', 'submitted', 'findings', '[]'::jsonb, 'memory_id', null);
end $$;

-- For a call that names a memory which is now out of sight: a retry still gets its receipt.
create or replace function memsteward.replay_or_refuse(
    who memsteward.identity, namespace_id integer, payload jsonb, idempotency_key text, field text
) returns jsonb
language plpgsql set search_path = '' as $$
declare
    subject constant integer := memsteward.subject_as_sender(namespace_id, payload ->> 'subject');
    receipt jsonb;
begin
    select memsteward.replayed_receipt(f.key_hash, f.content_hash) into receipt
    from memsteward.fingerprint(coalesce(subject, who.agent_id, -namespace_id), idempotency_key,
        namespace_id::text || payload::text, case when subject is not null then who.agent_id end) f;
    if receipt is null then
        perform memsteward.refuse_unknown_memory(field);
    end if;
    return receipt;
end $$;

create or replace function memsteward.visible_findings(findings jsonb) returns jsonb
language sql stable set search_path = '' as $$
    select coalesce(jsonb_agg(jsonb_strip_nulls(
        case when f.memory_id is null or memsteward.is_readable(f.memory_id) then to_jsonb(f) - 'place'
             else jsonb_build_object('gate', f.gate, 'rule', f.rule,
                 'message', replace(f.message, f.memory_id::text, '(hidden)'))
        end) order by f.place), '[]')
    from rows from (jsonb_to_recordset(findings) as (gate text, rule text, message text, memory_id uuid))
        with ordinality f (gate, rule, message, memory_id, place)
$$;

-- A receipt belongs to whoever made the call: a tokenless one's to whoever knows its random id.
create or replace function memsteward.receipt(id uuid) returns jsonb
language plpgsql stable security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
    item record;
    made_here boolean;
    answer jsonb;
begin
    select i.type, i.status, i.findings, i.memory_id into item
    from memsteward.inbox i
    where i.id = receipt.id and case
        when who.agent_id is null then i.sender_id < 0 or (i.sender_id = any (who.subject_ids) and i.agent_id is null)
        else i.sender_id = who.agent_id
            or (i.agent_id = who.agent_id and who.for_users and i.namespace_id = any (who.namespace_ids)) end;
    if not found then
        perform memsteward.refuse(404, 'id names no receipt of yours.');
    end if;
    made_here := item.type = 'proposal' and item.status = 'approved';
    answer := jsonb_build_object(
        'id', id,
        'status', item.status,
        'findings', memsteward.visible_findings(item.findings),
        'memory_id',
        case when made_here or memsteward.is_readable(item.memory_id) then item.memory_id end);
    if made_here then
        answer := answer || coalesce((
            select case when m.body is null then '{"published": true, "summary_only": true}'::jsonb
                else '{"published": true}' end
            from memsteward.memories m where m.id = item.memory_id), '{"published": false}');
    elsif item.type = 'observation' then
        answer := answer || jsonb_build_object('candidates', array(
            select memsteward.receipt(c.id) from memsteward.inbox c where c.observation_id = receipt.id order by c.seq));
    end if;
    return answer;
end $$;

create or replace function public.memory_receipt(id uuid) returns jsonb
language plpgsql stable set search_path = '' as $$
begin
    perform memsteward.act_for_owner_of(id);
    return memsteward.receipt(id);
end $$;

create or replace function memsteward.give_feedback(
    id uuid, verdict text, note text, idempotency_key text
) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
    payload constant jsonb := jsonb_build_object('memory_id', id, 'verdict', verdict, 'note', note);
    memory record;
begin
    perform memsteward.check_choice('verdict', coalesce(verdict, ''), '{helpful,outdated,wrong}'),
            memsteward.check_length('note', note, 2000);
    select m.namespace_id, m.namespace into memory
    from memsteward.readable_memories m where m.id = give_feedback.id;
    if not found then
        perform memsteward.refuse_unknown_memory();
    elsif who.agent_id is null then
        perform memsteward.writable_namespace(who, memory.namespace);
    end if;
    return memsteward.enqueue(who, memory.namespace_id, 'feedback',
        memsteward.for_subject(payload, memsteward.subject_in(who, memory.namespace)), idempotency_key);
end $$;

create or replace function public.memory_feedback(
    id uuid, verdict text, note text default null, idempotency_key text default null
) returns jsonb
language plpgsql set search_path = '' as $$
begin
    perform memsteward.act_for_owner_of(id);
    return memsteward.give_feedback(id, verdict, note, idempotency_key);
end $$;
