-- What the hub holds, and how it is used.

create or replace view memsteward.reported_memories as
select n.tenant, n.namespace, m.id, m.revision, m.kind, m.layer, m.scope, m.sensitivity, m.owner,
       m.updated_at, m.body is not null as has_body,
       case when m.expires_at <= now() then 'expired'
            when m.status <> 'active' then m.status
            when m.valid_until <= now() then 'past'
            when m.valid_from > now() then 'future'
            else 'current' end as state
from memsteward.memories m
join memsteward.reported_namespaces n on n.id = m.namespace_id;

create or replace view memsteward.read_totals as
select each_reader.memory_id, sum(each_reader.times)::bigint as reads,
       count(distinct nullif(each_reader.agent_id, 0)) as agents,
       max(each_reader.last_at) as last_read_at
from (
    select s.memory_id, s.agent_id, s.times, s.last_at from memsteward.served s
    union all
    select unnest(r.memory_ids), r.agent_id, 1, r.at from memsteward.reads r where not r.mirrored
) each_reader
group by each_reader.memory_id;

create or replace view memsteward_reporting.memory_inventory with (security_barrier) as
select m.tenant, m.namespace, m.state, m.kind, m.layer, m.scope, m.sensitivity,
       count(*) as memories, count(*) filter (where m.has_body) as with_body,
       max(m.updated_at) as last_updated_at
from memsteward.reported_memories m
group by 1, 2, 3, 4, 5, 6, 7;

create or replace view memsteward_reporting.most_read_memories with (security_barrier) as
select m.tenant, m.namespace, m.id as memory_id, m.revision, m.kind, m.owner, m.state,
       t.reads, t.agents, t.last_read_at
from memsteward.reported_memories m
join memsteward.read_totals t on t.memory_id = m.id
order by t.reads desc;

create or replace view memsteward_reporting.stale_memories with (security_barrier) as
select m.tenant, m.namespace, m.id as memory_id, m.revision, m.kind, m.owner,
       case m.state when 'current' then 'unused' else m.state end as reason,
       m.updated_at, t.last_read_at, now() - greatest(m.updated_at, t.last_read_at) as idle_for
from memsteward.reported_memories m
left join memsteward.read_totals t on t.memory_id = m.id
where m.state in ('expired', 'past')
   or (m.state = 'current' and greatest(m.updated_at, t.last_read_at) < now() - interval '90 days');

create or replace view memsteward.reported_searches as
select n.tenant, n.namespace, s.day, s.agent_id, s.rpc, s.calls, s.empty
from (
    select r.namespace_id, (r.at at time zone 'UTC')::date as day, coalesce(r.agent_id, 0) as agent_id,
           r.rpc, 1::bigint as calls, (r.memory_ids = '{}')::integer::bigint as empty
    from memsteward.reads r
    union all
    select c.namespace_id, c.day, c.agent_id, c.rpc, c.calls, c.empty from memsteward.search_counts c
) s
join memsteward.reported_namespaces n on n.id = s.namespace_id;

create or replace view memsteward_reporting.empty_search_rate with (security_barrier) as
select s.tenant, s.namespace, s.day, sum(s.calls)::bigint as searches,
       sum(s.empty)::bigint as empty_searches, round(sum(s.empty) / sum(s.calls), 4) as empty_rate
from memsteward.reported_searches s
where s.rpc = 'memory_search'
group by 1, 2, 3;
