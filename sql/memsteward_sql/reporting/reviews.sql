-- What made candidates wait, and what reviewers made of them.

-- Each candidate that was held, with why it first was and how it stands now.
create or replace view memsteward.reported_holds as
select n.tenant, n.namespace, (array_agg(a.at order by a.seq))[1] as held_at,
       (array_agg(a.detail order by a.seq))[1] as detail,
       split_part((array_agg(a.action order by a.seq desc))[1], '.', 2) as last_step
from memsteward.audit a
join memsteward.reported_namespaces n on n.namespace = a.namespace
where starts_with(a.action, 'candidate.')
group by n.tenant, n.namespace, a.candidate_id
having (array_agg(a.action order by a.seq))[1] = 'candidate.held';

create or replace view memsteward_reporting.gate_holds with (security_barrier) as
select h.tenant, h.namespace, (h.held_at at time zone 'UTC')::date as day, g.gate,
       count(*) as held,
       count(*) filter (where h.last_step = 'approved') as approved,
       count(*) filter (where h.last_step = 'rejected') as rejected,
       count(*) filter (where h.last_step = 'folded') as folded,
       count(*) filter (where h.last_step not in ('approved', 'rejected', 'folded')) as waiting
from memsteward.reported_holds h
cross join lateral (select distinct jsonb_array_elements_text(h.detail -> 'gates')) g (gate)
group by 1, 2, 3, 4;

-- Events of Memsteward 0.1 name gates alone.
create or replace view memsteward_reporting.rule_holds with (security_barrier) as
select h.tenant, h.namespace, (h.held_at at time zone 'UTC')::date as day,
       split_part(r.name, '/', 1) as gate, nullif(split_part(r.name, '/', 2), '') as rule,
       count(*) as held,
       count(*) filter (where h.last_step = 'approved') as approved,
       count(*) filter (where h.last_step = 'rejected') as rejected,
       count(*) filter (where h.last_step = 'folded') as folded,
       count(*) filter (where h.last_step not in ('approved', 'rejected', 'folded')) as waiting
from memsteward.reported_holds h
cross join lateral (
    select distinct jsonb_array_elements_text(coalesce(h.detail -> 'rules', h.detail -> 'gates'))
) r (name)
group by 1, 2, 3, 4, 5;

-- A candidate's first event is no review: the policy made it, or an import approved in advance.
create or replace view memsteward_reporting.reviewer_load with (security_barrier) as
select s.tenant, s.namespace, (s.at at time zone 'UTC')::date as day, s.actor as reviewer,
       count(*) filter (where s.action = 'candidate.approved') as approved,
       count(*) filter (where s.action = 'candidate.rejected') as rejected,
       count(*) filter (where s.action = 'candidate.folded') as folded,
       count(*) filter (where s.action = 'candidate.deferred') as deferred,
       count(*) filter (where s.action = 'candidate.reopened') as undone,
       count(*) filter (where starts_with(s.action, 'work.')) as work_decided,
       percentile_disc(0.5) within group (order by s.at - s.first_at) filter (
           where s.action in ('candidate.approved', 'candidate.rejected', 'candidate.folded')
       ) as median_wait
from (
    select n.tenant, n.namespace, a.at, a.action, a.actor,
           row_number() over life as step, first_value(a.at) over life as first_at
    from memsteward.audit a
    join memsteward.reported_namespaces n on n.namespace = a.namespace
    where starts_with(a.action, 'candidate.') or a.action in ('work.released', 'work.dropped')
    window life as (partition by n.tenant, n.namespace, a.candidate_id order by a.seq)
) s
where s.actor <> 'policy' and (s.step > 1 or starts_with(s.action, 'work.'))
group by 1, 2, 3, 4;
