-- Whether agents find what they look for, and what they say of it.

create or replace view memsteward_reporting.agent_searches with (security_barrier) as
select s.tenant, s.namespace, s.day, a.name as agent,
       coalesce(sum(s.calls) filter (where s.rpc = 'memory_search'), 0)::bigint as searches,
       coalesce(sum(s.empty) filter (where s.rpc = 'memory_search'), 0)::bigint as empty_searches,
       coalesce(sum(s.calls) filter (where s.rpc = 'memory_context'), 0)::bigint as contexts,
       coalesce(sum(s.empty) filter (where s.rpc = 'memory_context'), 0)::bigint as empty_contexts
from memsteward.reported_searches s
left join memsteward.agents a on a.id = s.agent_id
where s.rpc in ('memory_search', 'memory_context')
group by 1, 2, 3, 4;

-- Feedback that was folded or rejected on arrival repeated a vote, or came too late for one.
-- Memsteward 0.1 recorded a helpful vote as an approval, and no other vote's verdict.
create or replace view memsteward_reporting.memory_votes with (security_barrier) as
select v.tenant, v.namespace, v.memory_id::uuid, v.agent,
       case when v.steps[1] <> 'candidate.held' then 'helpful' else v.verdict end as verdict,
       v.voted_at,
       case when v.steps[1] <> 'candidate.held' then null
            when v.steps[cardinality(v.steps)] = 'candidate.approved' then 'upheld'
            when v.steps[cardinality(v.steps)] = 'candidate.rejected' then 'dismissed'
            else 'waiting' end as outcome
from (
    select n.tenant, n.namespace, min(a.memory_id) as memory_id, min(a.proposer) as agent,
           min(a.detail ->> 'verdict') as verdict,
           min((a.detail ->> 'submitted_at')::timestamptz) as voted_at,
           array_agg(a.action order by a.seq) as steps
    from memsteward.audit a
    join memsteward.reported_namespaces n on n.namespace = a.namespace
    where a.detail ->> 'proposes' = 'feedback'
    group by 1, 2, a.candidate_id
) v
where v.steps[1] in ('feedback.helpful', 'candidate.approved', 'candidate.held');

create or replace view memsteward_reporting.contested_memories with (security_barrier) as
select m.tenant, m.namespace, m.id as memory_id, m.revision, m.kind, m.owner, c.candidates,
       c.contested_since, coalesce(t.reads, 0) as reads, t.last_read_at
from (
    select c.memory_id, count(distinct c.candidate_id) as candidates, min(a.at) as contested_since
    from memsteward.contests c
    left join memsteward.audit a on a.candidate_id = c.candidate_id::text and a.action = 'candidate.held'
    group by 1
) c
join memsteward.reported_memories m on m.id = c.memory_id
left join memsteward.read_totals t on t.memory_id = m.id;
