-- Tasks and handoffs, for as long as the hub keeps them.

create or replace view memsteward_reporting.tasks with (security_barrier) as
select n.tenant, n.namespace, i.id as task_id, i.author, i.claimed_by, i.status, i.created_at,
       i.updated_at, i.due_at, e.closed_at,
       coalesce(i.due_at < coalesce(e.closed_at, now()), false) as overdue, e.agents, e.held_texts
from memsteward.work_items i
join memsteward.reported_namespaces n on n.id = i.namespace_id
cross join lateral (
    select min(e.at) filter (where e.status in ('done', 'cancelled')) as closed_at,
           count(distinct e.claimed_by) as agents,
           count(*) filter (where t.screening = 'held') as held_texts
    from memsteward.work_events e
    left join memsteward.work_texts t on t.event_id = e.id
    where e.item_id = i.id
) e
where i.type = 'task' and i.expires_at > now();

create or replace view memsteward_reporting.handoffs with (security_barrier) as
select n.tenant, n.namespace, i.id as handoff_id, i.author, i.to_agent, i.created_at, i.expires_at,
       t.screening
from memsteward.work_items i
join memsteward.reported_namespaces n on n.id = i.namespace_id
left join memsteward.work_events e on e.item_id = i.id and e.revision = 1
left join memsteward.work_texts t on t.event_id = e.id
where i.type = 'handoff' and i.expires_at > now();
