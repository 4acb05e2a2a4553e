-- How many reads a caller may have under way, each sender's rate limit, and the bound on what it
-- may have waiting in the inbox.

-- Takes one of the caller's places until its transaction ends, so a caller that waits for each
-- answer always finds one. A lock writes nothing, and so this holds on a replica too.
create or replace function memsteward.admit_read(subject text default null) returns void
language plpgsql stable security definer set search_path = '' as $$
declare
    who constant memsteward.identity := memsteward.caller();
    limits constant jsonb := (select h.read_limits from memsteward.hub h where h.only_row);
    reader constant text := coalesce(subject, who.subject);
    places constant integer := case when who.name is null and reader is null
        then limits -> 'tokenless_reads_at_once'
        else coalesce(limits -> 'agents' -> who.name, limits -> 'reads_at_once') end;
begin
    for place in 1..places loop
        if pg_try_advisory_xact_lock(hashtextextended(format('memsteward read %s %s', who.name, reader), place)) then
            return;
        end if;
    end loop;
    perform memsteward.refuse(429, format('Over the limit of %s reads at once.', places),
        'Wait for an answer before the next call. An operator can raise it under [limits] in config.toml.');
end $$;

create or replace view memsteward.backlogs as
select s.id as sender_id, s.max_queued, s.max_queued_bytes,
       total.submitted - s.pulled as queued, total.submitted_bytes - s.pulled_bytes as queued_bytes
from memsteward.senders s
cross join lateral (
    select sum(l.submitted)::bigint as submitted, sum(l.submitted_bytes)::bigint as submitted_bytes
    from memsteward.lanes l where l.sender_id = s.id
) total;

create or replace function memsteward.ensure_sender(
    sender_id integer, max_queued integer, max_queued_bytes bigint, lanes integer default 8
) returns void
language plpgsql set search_path = '' as $$
begin
    insert into memsteward.senders (id, max_queued, max_queued_bytes)
    values (sender_id, max_queued, max_queued_bytes) on conflict do nothing;
    if found then
        insert into memsteward.lanes select sender_id, generate_series(0, lanes - 1);
    end if;
end $$;

-- A subject is a sender of its own, whoever writes in its name. One person needs only one lane.
create or replace function memsteward.subject_as_sender(namespace_id integer, subject text) returns integer
language plpgsql strict set search_path = '' as $$
declare
    sender_id constant integer := memsteward.ensure_subject(namespace_id, subject);
begin
    perform memsteward.ensure_sender(sender_id, 1000, 2000000, 1);
    return sender_id;
end $$;

create or replace function memsteward.refuse_rate(sender_id integer, per_minute integer) returns void
language plpgsql set search_path = '' as $$
declare
    wait constant interval := (
        select min(l.minute_began_at) + interval '1 minute' - clock_timestamp()
        from memsteward.lanes l
        where l.sender_id = refuse_rate.sender_id and l.lane < per_minute and l.sent_this_minute > 0);
begin
    perform memsteward.refuse(429, format('Over the rate limit of %s writes a minute.', per_minute),
        format('Retry in %s seconds.', greatest(1, coalesce(ceil(extract(epoch from wait)), 60))));
end $$;

-- Adding up the lanes costs a tenth of a proposal. So while the inbox is under half full, a lane
-- may take another 128th of the bound unchecked; no payload is under 50 bytes.
create or replace function memsteward.check_backlog(sender_id integer, lane integer) returns void
language plpgsql set search_path = '' as $$
declare
    backlog record;
begin
    select * into strict backlog from memsteward.backlogs b where b.sender_id = check_backlog.sender_id;
    if backlog.queued > backlog.max_queued or backlog.queued_bytes > backlog.max_queued_bytes then
        perform memsteward.refuse(429,
            format('The inbox is full for this caller: the limit is %s items or %s bytes awaiting the host.',
                backlog.max_queued, backlog.max_queued_bytes),
            'Retry once the host has synced.');
    elsif backlog.queued < backlog.max_queued / 2 and backlog.queued_bytes < backlog.max_queued_bytes / 2 then
        update memsteward.lanes l
        set check_at_bytes = l.submitted_bytes + least(backlog.max_queued_bytes, backlog.max_queued * 50::bigint) / 128
        where l.sender_id = check_backlog.sender_id and l.lane = check_backlog.lane;
    end if;
end $$;

-- Counts one write, and `bytes` of inbox payload unless null, or refuses it. The lanes' shares add
-- up to the rate and each is taken under its row's lock, so the rate is exact.
create or replace function memsteward.charge(
    sender_id integer, per_minute integer, bytes integer, lanes integer default 8
) returns void
language plpgsql set search_path = '' as $$
declare
    moment constant timestamptz := clock_timestamp();
    -- A minute that begins later than this began before the clock was set back.
    running constant tstzrange := tstzrange(moment - interval '1 minute', moment + interval '10 seconds', '()');
    this_lane integer;
    check_is_due boolean;
begin
    for step in 1..lanes loop
        -- Concurrent transactions have consecutive ids, so they start in different lanes.
        this_lane := (pg_current_xact_id()::text::bigint + step) % lanes;
        update memsteward.lanes l
        set minute_began_at = case when l.minute_began_at <@ running then l.minute_began_at else moment end,
            sent_this_minute = case when l.minute_began_at <@ running then l.sent_this_minute + 1 else 1 end,
            submitted = l.submitted + (bytes is not null)::integer,
            submitted_bytes = l.submitted_bytes + coalesce(bytes, 0)
        where l.sender_id = charge.sender_id and l.lane = this_lane
          and case when l.minute_began_at <@ running then l.sent_this_minute else 0 end
              < (per_minute::bigint + lanes - 1 - l.lane) / lanes
        returning l.submitted_bytes > l.check_at_bytes and bytes is not null into check_is_due;
        if check_is_due then
            perform memsteward.check_backlog(sender_id, this_lane);
            return;
        elsif found then
            return;
        end if;
    end loop;
    perform memsteward.refuse_rate(sender_id, per_minute);
end $$;
