-- What the host calls, as service_role, apart from `apply`. Each takes and returns one JSON value,
-- so no row cap of the API can cut an answer short.

-- Grants alone do not do: a restored dump gets the new database's default ones. In a definer
-- function current_user is the owner, while the setting `role` still names the caller.
create or replace function memsteward.require_host() returns void
language plpgsql stable set search_path = '' as $$
declare
    caller constant name := coalesce(nullif(current_setting('role'), 'none'), session_user);
begin
    if not pg_has_role(caller, 'service_role', 'usage') and not pg_has_role(
        caller, (select n.nspowner from pg_namespace n where n.nspname = 'memsteward'), 'usage')
    then
        raise insufficient_privilege using message = 'Only the host may call this function.';
    end if;
end $$;

-- Refuses any host but the attached one, and any copy of it whose audit chain ends elsewhere.
-- The row lock makes the host's writers take turns.
create or replace function memsteward.pass_fence(request jsonb) returns memsteward.hub
language plpgsql set search_path = '' as $$
declare
    hub memsteward.hub;
begin
    perform memsteward.require_host();
    select * into strict hub from memsteward.hub for update;
    if hub.host_id is null then
        perform memsteward.refuse(412, 'No host is attached to this hub.');
    elsif hub.host_id is distinct from request #>> '{fence,host_id}' then
        perform memsteward.refuse(412, 'This hub belongs to another host.');
    elsif hub.audit_hash is distinct from request #>> '{fence,audit_hash}' then
        perform memsteward.refuse(412, 'The hub''s audit chain does not end where this host expects.');
    end if;
    return hub;
end $$;

create or replace function memsteward.page_size(request jsonb) returns integer
language plpgsql stable set search_path = '' as $$
declare
    size constant integer := coalesce((request ->> 'limit')::integer, 500);
begin
    perform memsteward.check_range('limit', size, 1, 100000);
    return size;
end $$;

-- Hops along the index, so that an idle sender costs nothing.
create or replace function memsteward.waiting_senders() returns integer[]
language plpgsql stable set search_path = '' set enable_seqscan = off as $$
begin
    return array(
        with recursive hop (id) as (
            select min(i.sender_id) from memsteward.inbox i where i.acknowledged_at is null
            union all
            select (select min(i.sender_id) from memsteward.inbox i
                    where i.acknowledged_at is null and i.sender_id > hop.id)
            from hop where hop.id is not null
        )
        select hop.id from hop where hop.id is not null);
end $$;

-- Each function memsteward.hello_<key>() adds its result under that key, so that other topics can
-- tell an idle host of their work in the same call.
create or replace function public.memsteward_host_hello(request jsonb) returns jsonb
language plpgsql stable security definer set search_path = '' set timezone = 'UTC' as $$
declare
    answer jsonb;
    topic text;
    news jsonb;
begin
    perform memsteward.require_host();
    select to_jsonb(h) - 'only_row' || jsonb_build_object(
        'schema_version', (select max(m.version) from memsteward.migrations m),
        'inbox', (select coalesce(sum(b.queued), 0) from memsteward.backlogs b
                  where b.sender_id = any ((select memsteward.waiting_senders())::integer[])),
        'unmirrored_reads', (
            select r.at from memsteward.reads r where not r.mirrored order by r.agent_id, r.at limit 1
        ) is not null,
        'now', clock_timestamp())
    into answer from memsteward.hub h;
    if not found then
        perform memsteward.refuse(503, 'The hub''s tables were emptied. Run `memsteward db migrate`.');
    end if;
    for topic in
        select p.proname from pg_proc p
        where p.proname like 'hello\_%' and p.pronamespace = 'memsteward'::regnamespace
    loop
        execute format('select to_jsonb(memsteward.%I())', topic) into news;
        answer := answer || jsonb_build_object(substr(topic, 7), news);
    end loop;
    return answer;
end $$;

create or replace function public.memsteward_host_attach(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
begin
    perform memsteward.require_host(), memsteward.check_required('host_id', request ->> 'host_id');
    update memsteward.hub h
    set host_id = case when request -> 'leave' = 'true' then null else request ->> 'host_id' end
    where h.host_id is null or h.host_id = request ->> 'host_id' or (request ->> 'take_over')::boolean;
    if not found then
        perform memsteward.refuse(412, 'This hub belongs to another host.');
    end if;
    return public.memsteward_host_hello('{}');
end $$;

-- Senders take turns by cost, so that neither many rows nor large ones starve anybody. A row starts
-- where its sender's last one ends. A claim takes those that start first, up to `bytes`, and a
-- large row's sender then waits until the others have had as much.
create or replace function public.memsteward_host_claim(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' set timezone = 'UTC' set jit = off as $$
declare
    hub constant memsteward.hub := memsteward.pass_fence(request);
    this_lease constant uuid := request ->> 'lease';
    submitted_by constant timestamptz := coalesce((request ->> 'before')::timestamptz, 'infinity');
    most constant integer := memsteward.page_size(request);
    most_bytes constant bigint := coalesce((request ->> 'bytes')::bigint, 4000000);
    least_cost constant integer := 500;
    large constant integer := 16000;
    chosen uuid[];
begin
    perform memsteward.check_required('lease', this_lease::text);
    with queue as (
        select s.id as sender_id, own.id, own.seq, own.cost,
               greatest(s.claimed_to, hub.claimed_to) + own.cost_before as starts
        from memsteward.senders s
        cross join lateral (
            select waiting.*, sum(waiting.cost) over (order by waiting.seq) - waiting.cost as cost_before
            from (
                select i.id, i.seq, greatest(i.payload_bytes, least_cost) as cost
                from memsteward.inbox i
                where i.sender_id = s.id and i.acknowledged_at is null and i.lease is distinct from this_lease
                  -- A row from the future came before the clock was set back.
                  and (i.submitted_at <= submitted_by or i.submitted_at > clock_timestamp())
                order by i.seq limit most
            ) waiting
        ) own
        where s.id = any ((select memsteward.waiting_senders())::integer[])
    ), taken as (
        select * from (
            select queue.*, row_number() over fairly as place, sum(queue.cost) over fairly as total
            from queue window fairly as (order by queue.starts, queue.seq)
        ) placed
        where placed.place = 1 or (placed.place <= most and placed.total <= most_bytes)
    ), charged as (
        update memsteward.senders s set claimed_to = costly.ends
        from (select t.sender_id, max(t.starts + t.cost) as ends from taken t where t.cost > large group by 1) costly
        where s.id = costly.sender_id
    ), advanced as (
        update memsteward.hub h
        set claimed_to = (select max(t.starts + case when t.cost > large then 0 else t.cost end) from taken t)
        where exists (select from taken)
    )
    select array_agg(t.id order by t.place) into chosen from taken t;
    update memsteward.inbox i set lease = this_lease where i.id = any (chosen);
    return (
        select coalesce(jsonb_agg(jsonb_build_object(
            'id', i.id, 'type', i.type, 'agent', a.name, 'namespace', n.name,
            'submitted_at', i.submitted_at, 'payload', i.payload) order by c.place), '[]')
        from unnest(chosen) with ordinality c (id, place)
        join memsteward.inbox i on i.id = c.id
        join memsteward.namespaces n on n.id = i.namespace_id
        left join memsteward.agents a on a.id = coalesce(i.agent_id, i.sender_id));
end $$;

create or replace function public.memsteward_host_set_model(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    hub constant memsteward.hub := memsteward.pass_fence(request);
    model constant text := request ->> 'model';
    dimensions constant integer := request ->> 'dimensions';
    changed constant boolean :=
        (model, dimensions) is distinct from (hub.embedding_model, hub.embedding_dimensions);
begin
    perform memsteward.check_required('model', model),
            memsteward.check_range('dimensions', coalesce(dimensions, 0), 1, 16000);
    if changed then
        update memsteward.hub h set embedding_model = model, embedding_dimensions = dimensions
        where h.only_row;
        perform memsteward.reset_vectors(model, dimensions, (request ->> 'baseline')::real);
    end if;
    return jsonb_build_object('changed', changed);
end $$;

create or replace function public.memsteward_host_claim_reads(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' set timezone = 'UTC' set jit = off as $$
declare
    most constant integer := memsteward.page_size(request);
begin
    perform memsteward.pass_fence(request);
    return (
        select coalesce(jsonb_agg(jsonb_build_object(
            'id', r.id, 'agent', a.name, 'rpc', r.rpc, 'at', r.at,
            'served', (select coalesce(jsonb_agg(to_jsonb(one)), '[]')
                       from unnest(r.memory_ids, r.revisions) one (id, revision))
        ) order by r.at), '[]')
        from (
            select * from memsteward.reads waiting where not waiting.mirrored
            order by waiting.agent_id, waiting.at limit most
        ) r
        left join memsteward.agents a on a.id = r.agent_id);
end $$;

-- Removes mirrored reads that are older than `before`, or are not among the newest `keep`.
create or replace function public.memsteward_host_prune(request jsonb) returns jsonb
language plpgsql security definer set search_path = '' as $$
declare
    older_than timestamptz := request ->> 'before';
    aged uuid[];
begin
    perform memsteward.pass_fence(request), memsteward.check_required('before', older_than::text);
    if request ? 'keep' then
        older_than := greatest(older_than, (
            select r.at from memsteward.reads r where r.mirrored
            order by r.at desc offset (request ->> 'keep')::integer - 1 limit 1));
    end if;
    aged := array(
        select r.id from memsteward.reads r where r.mirrored and r.at < older_than
        order by r.at limit memsteward.page_size(request));
    perform pg_advisory_xact_lock(memsteward.read_log_lock()), memsteward.count_and_delete_reads(aged);
    return jsonb_build_object('removed', cardinality(aged));
end $$;

create or replace function public.memsteward_host_set_limits(request jsonb) returns jsonb
language sql security definer set search_path = '' as $$
    select memsteward.pass_fence(request);
    update memsteward.hub h set read_limits = request -> 'limits' where h.only_row
    returning h.read_limits
$$;

-- Not fenced: a restored store asks for these before it may attach.
create or replace function public.memsteward_host_tombstones(request jsonb) returns jsonb
language plpgsql stable security definer set search_path = '' as $$
declare
    after constant uuid := request ->> 'after';
begin
    perform memsteward.require_host();
    return to_jsonb(array(
        select w.id from memsteward.withdrawals w
        where w.forgotten and w.id >= coalesce(after, '00000000-0000-0000-0000-000000000000')
          and w.id is distinct from after
        order by w.id limit memsteward.page_size(request)));
end $$;
