-- What waits, and how far behind the host is.

create or replace view memsteward_reporting.inbox_backlog with (security_barrier) as
select n.tenant, n.namespace, a.name as agent,
       count(*) filter (where i.status = 'submitted') as awaiting_host,
       count(*) filter (where i.status = 'pending') as awaiting_review,
       min(i.submitted_at) as oldest_submitted_at,
       now() - min(i.submitted_at) as oldest_age
from memsteward.inbox i
join memsteward.reported_namespaces n on n.id = i.namespace_id
left join memsteward.agents a on a.id = coalesce(i.agent_id, i.sender_id)
where i.status in ('submitted', 'pending')
group by 1, 2, 3;

create or replace view memsteward_reporting.sync_lag with (security_barrier) as
select n.tenant, n.namespace,
       coalesce(pull.awaiting_host, 0) as awaiting_host,
       coalesce(now() - pull.oldest, '0') as pull_lag,
       pull.p95 as pull_p95_last_day,
       push.p95 as push_p95_last_day,
       push.last_at as last_push_at
from memsteward.reported_namespaces n
left join (
    select i.namespace_id,
           count(*) filter (where i.acknowledged_at is null) as awaiting_host,
           min(i.submitted_at) filter (where i.acknowledged_at is null) as oldest,
           percentile_disc(0.95) within group (order by i.acknowledged_at - i.submitted_at) as p95
    from memsteward.inbox i
    where i.acknowledged_at is null or i.acknowledged_at > now() - interval '1 day'
    group by i.namespace_id
) pull on pull.namespace_id = n.id
left join (
    select a.namespace, max(a.received_at) as last_at,
           percentile_disc(0.95) within group (order by a.received_at - a.at)
               filter (where a.received_at > now() - interval '1 day') as p95
    from memsteward.audit a
    group by a.namespace
) push on push.namespace = n.namespace;
