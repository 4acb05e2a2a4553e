-- Subjects: the end users whom memories belong to. A subject_id of 0 stands for none.

alter table memsteward.agents add for_users boolean not null default false;
-- Whose signed-in users may come in.
alter table memsteward.namespaces add issuer text;
create index on memsteward.namespaces (issuer) where issuer is not null;

-- A subject is a sender too, so its id comes from the agents' sequence. The row holds no name, and
-- stays when its person is erased.
create table memsteward.subjects (
    id integer primary key,
    key bytea not null unique
);

-- `subject` is the one that this call acts for: a signed-in user's own, or the one that an agent
-- named. It holds in `subject_namespaces`. `subject_ids` are its ids there, after a 0.
alter type memsteward.identity
    add attribute for_users boolean,
    add attribute signed_in boolean,
    add attribute subject text,
    add attribute subject_namespaces text[],
    add attribute subject_namespace_ids integer[],
    add attribute subject_ids integer[];

-- Every index that a read walks has the subject, so that no read passes over other people's rows.
alter table memsteward.memories add subject text, add subject_id integer not null default 0;
drop index memsteward.memories_namespace_id_idx, memsteward.memories_namespace_id_thread_thread_index_idx,
    memsteward.memories_namespace_id_layer_updated_at_idx, memsteward.memories_tenant_id_idx,
    memsteward.memories_tenant_id_idx1;
create index on memsteward.memories (namespace_id, subject_id, created_at);
create index on memsteward.memories (namespace_id, subject_id, thread, thread_index) where thread_index is not null;
create index on memsteward.memories (namespace_id, subject_id, layer, updated_at) where layer <> 'L3';
create index on memsteward.memories (tenant_id, subject_id) where layer in ('L0', 'L1');
create index on memsteward.memories (tenant_id, subject_id) where kind in ('rule', 'preference');

alter table memsteward.cohorts add subject_id integer not null default 0;
drop index memsteward.cohorts_namespace_id_idx, memsteward.cohorts_audience_idx;
create index on memsteward.cohorts (namespace_id, subject_id);

alter table memsteward.inbox
    -- Who wrote in a subject's name. Null when that was the subject.
    add agent_id integer,
    -- The conversation that the host drew this candidate from.
    add observation_id uuid;
create index on memsteward.inbox (observation_id) where observation_id is not null;
create index inbox_forgetting on memsteward.inbox (sender_id) where type = 'forget' and acknowledged_at is null;

-- What was served for a subject is that subject's history, whichever agent asked.
alter table memsteward.reads add subject_id integer not null default 0;
create index on memsteward.reads (subject_id, at) where not mirrored and subject_id <> 0;
alter table memsteward.served add subject_id integer not null default 0,
    drop constraint served_pkey, add primary key (subject_id, memory_id, agent_id);
alter table memsteward.wakes add subject_id integer not null default 0,
    drop constraint wakes_pkey, add primary key (agent_id, namespace_id, subject_id);

-- Until it knows that every row has the same subject_id, the planner takes that for a narrow filter.
do $$
begin
    if exists (select from memsteward.memories) then
        analyze memsteward.memories (subject_id);
    end if;
end $$;
