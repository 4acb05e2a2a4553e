-- memory_forget: the one change to the read copy that is not the host's. The memories leave the hub
-- at once, and a request in the inbox has the host erase its own copies.

-- The tombstones keep a push that is under way from bringing them back.
create or replace function memsteward.remove_for_good(keys bigint[]) returns void
language plpgsql set search_path = '' set enable_seqscan = off as $$
begin
    perform memsteward.apply_withdrawals(jsonb_agg(jsonb_build_object(
        'id', m.id, 'version', m.version, 'revision', m.revision + 1, 'forgotten', true)))
    from memsteward.memories m where m.key = any (keys);
end $$;

-- Wipes and rejects rows of the inbox, under a version that no later decision passes.
create or replace function memsteward.cancel_waiting(ids uuid[]) returns void
language plpgsql set search_path = '' as $$
begin
    perform memsteward.apply_receipts(jsonb_agg(jsonb_build_object(
        'id', id, 'version', 9223372036854775807, 'status', 'rejected',
        'findings', '[{"gate": "policy", "message": "It was forgotten."}]'::jsonb)))
    from unnest(ids) id;
end $$;

-- A full inbox never keeps anyone from being forgotten, and the rate that applies is far higher.
create or replace function memsteward.ask_to_erase(who memsteward.identity, namespace_id integer, payload jsonb)
returns void
language plpgsql set search_path = '' as $$
declare
    sender constant integer := memsteward.subject_as_sender(namespace_id, payload ->> 'subject');
begin
    perform memsteward.charge(sender, who.per_minute + 600, null, 1);
    update memsteward.lanes l set submitted = l.submitted + 1 where l.sender_id = sender;
    insert into memsteward.inbox (sender_id, agent_id, namespace_id, type, payload, payload_bytes)
    values (sender, who.agent_id, ask_to_erase.namespace_id, 'forget', ask_to_erase.payload, 0);
end $$;

-- Until the host has claimed the request, whatever it pushes of this person is from before.
create or replace function memsteward.is_being_forgotten(subject_id integer) returns boolean
language plpgsql stable set search_path = '' set enable_seqscan = off as $$
begin
    return exists (
        select from memsteward.inbox i
        where i.sender_id = subject_id and i.type = 'forget' and i.acknowledged_at is null
          and i.lease is null and not i.payload ? 'memory_id');
end $$;

-- Also what the caller may not read. That is not counted.
create or replace function memsteward.forget_person(who memsteward.identity, namespace_id integer, subject text)
returns integer
language plpgsql set search_path = '' set enable_seqscan = off as $$
declare
    person constant integer := memsteward.ensure_subject(namespace_id, subject);
    known constant integer := (
        select count(*) from memsteward.readable_memories m
        where m.namespace_id = forget_person.namespace_id and m.subject_id = person);
begin
    perform memsteward.remove_for_good(array(
        select m.key from memsteward.memories m
        where m.namespace_id = forget_person.namespace_id and m.subject_id = person));
    perform memsteward.cancel_waiting(array(
        select i.id from memsteward.inbox i where i.sender_id = person and i.acknowledged_at is null
        union
        select i.id from memsteward.inbox i where i.sender_id = person and i.settled_at is not null and i.status = 'pending'));
    perform memsteward.ask_to_erase(who, namespace_id, jsonb_build_object('subject', subject));
    return known;
end $$;

-- `id` is a memory's, or that of an unreviewed hit, which the host then never sees.
create or replace function memsteward.forget_one(id uuid, named text) returns integer
language plpgsql set search_path = '' set enable_seqscan = off as $$
declare
    who constant memsteward.identity := memsteward.caller();
    memory memsteward.memories;
begin
    select * into memory from memsteward.readable_memories m where m.id = forget_one.id;
    if memory.subject is not null then
        perform memsteward.remove_for_good(array[memory.key]);
        perform memsteward.ask_to_erase(
            who, memory.namespace_id, jsonb_build_object('subject', memory.subject, 'memory_id', id));
    elsif found then
        perform memsteward.refuse(403, 'id names a general memory. Only one that has a subject can be forgotten here.',
            'Report it with memory_feedback, or have an operator run `memsteward forget`.');
    elsif exists (
        select from memsteward.inbox i
        where i.id = forget_one.id and i.type = 'proposal' and i.lease is null
          and i.payload ->> 'subject' = coalesce(named, i.payload ->> 'subject')
          and case when who.signed_in then i.sender_id = any (who.subject_ids) and i.agent_id is null
              else i.agent_id = who.agent_id and i.namespace_id = any (who.namespace_ids) end)
    then
        perform memsteward.cancel_waiting(array[id]);
    else
        perform memsteward.refuse_unknown_memory();
    end if;
    return 1;
end $$;

create or replace function memsteward.forget(id uuid, subject text, namespace text) returns integer
language plpgsql security definer set search_path = '' set jit = off as $$
declare
    who constant memsteward.identity := memsteward.caller();
begin
    if id is null and subject is null then
        perform memsteward.refuse(400, 'Give id for one memory, or subject for all that is known of a person.');
    elsif id is null or namespace is not null then
        namespace := memsteward.chosen_namespace(who, namespace);
    end if;
    perform memsteward.act_for(who, namespace, subject);
    if who.per_minute = 0 or not (who.for_users or who.signed_in) then
        perform memsteward.refuse(403, 'Only a signed-in user, or an agent that writes for users, may forget.');
    elsif subject is null then
        perform memsteward.act_for_owner_of(id);
    end if;
    -- The indexes take one writer at a time. This is the lock of the host's fence.
    perform from memsteward.hub h where h.only_row for update;
    return case when id is null
        then memsteward.forget_person(who, memsteward.writable_namespace(who, namespace), subject)
        else memsteward.forget_one(id, subject) end;
end $$;

create or replace function public.memory_forget(
    id uuid default null, subject text default null, namespace text default null
) returns jsonb
language plpgsql set search_path = '' as $$
begin
    return jsonb_build_object('forgotten', memsteward.forget(id, subject, namespace));
end $$;
