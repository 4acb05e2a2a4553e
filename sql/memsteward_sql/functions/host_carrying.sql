-- What the hub keeps for a host that loses its store, and what a host brings to a new hub.

create or replace function memsteward.apply_denials(ledger jsonb) returns void
language sql strict set search_path = '' as $$
    insert into memsteward.denial_keys select jsonb_array_elements_text(ledger -> 'keys')
    on conflict do nothing;
    insert into memsteward.denials
    select sha256(convert_to((entry - 'marks')::text, 'UTF8')), entry
    from jsonb_array_elements(ledger -> 'entries') entry
    on conflict do nothing;
$$;

-- Not fenced: a new store asks for these before it may attach.
create or replace function public.memsteward_host_denials(request jsonb) returns jsonb
language sql stable security definer set search_path = '' as $$
    select memsteward.require_host();
    select jsonb_build_object(
        'keys', array(select k.key from memsteward.denial_keys k),
        'entries', coalesce(jsonb_agg(page.entry), '[]'),
        'last', max(encode(page.id, 'hex') collate "C"))
    from (
        select * from memsteward.denials d where d.id > decode(coalesce(request ->> 'after', ''), 'hex')
        order by d.id limit memsteward.page_size(request)
    ) page
$$;

-- Who was served a memory, and its corrections since, for a hub that knows of neither.
create or replace function memsteward.apply_readers(memories jsonb) returns void
language plpgsql strict set search_path = '' set enable_seqscan = off as $$
declare
    pushed record;
begin
    for pushed in
        select * from jsonb_to_recordset(memories) m (id uuid, readers jsonb, corrections jsonb)
    loop
        insert into memsteward.served as s
        select coalesce(a.id, 0), pushed.id, min(r.revision), min(r.first_at), max(r.last_at), sum(r.reads),
               coalesce((select m.subject_id from memsteward.memories m where m.id = pushed.id), 0)
        from jsonb_to_recordset(pushed.readers)
            r (agent text, revision integer, reads bigint, first_at timestamptz, last_at timestamptz)
        left join memsteward.agents a on a.name = r.agent
        where a.id is not null or r.agent is null
        group by 1
        on conflict (subject_id, memory_id, agent_id) do update
        set first_revision = least(s.first_revision, excluded.first_revision),
            first_at = least(s.first_at, excluded.first_at),
            last_at = greatest(s.last_at, excluded.last_at),
            times = greatest(s.times, excluded.times);
        insert into memsteward.corrections (memory_id, revision, at, change, replacement_id, may_hide)
        select pushed.id, c.revision, c.at, c.change, c.replacement_id, c.may_hide
        from jsonb_populate_recordset(null::memsteward.corrections, pushed.corrections) c
        where c.revision > all (select k.revision from memsteward.corrections k where k.memory_id = pushed.id)
        order by c.revision;
    end loop;
end $$;

-- Gives a row, settled and without a payload, to a receipt that was issued by another hub, or that
-- is of a candidate which the host drew from a conversation.
create or replace function memsteward.carry_receipts(receipts jsonb) returns void
language sql strict set search_path = '' set enable_seqscan = off as $$
    insert into memsteward.inbox (id, submitted_at, sender_id, agent_id, namespace_id, payload_bytes, type, status,
                                  acknowledged_at, settled_at, observation_id)
    select r.id, r.submitted_at, coalesce(memsteward.subject_as_sender(n.id, r.subject), a.id, -n.id),
           case when r.subject is not null then a.id end, n.id, 0, r.type, r.status, r.submitted_at,
           coalesce(r.decided_at, r.submitted_at), r.observation
    from jsonb_to_recordset(receipts) r (id uuid, agent text, namespace text, subject text, type text, status text,
                                         submitted_at timestamptz, decided_at timestamptz, observation uuid)
    join memsteward.namespaces n on n.name = r.namespace
    left join memsteward.agents a on a.name = r.agent
    where (a.id is not null or r.agent is null)
      and not exists (select from memsteward.inbox i where i.id = r.id)
$$;
