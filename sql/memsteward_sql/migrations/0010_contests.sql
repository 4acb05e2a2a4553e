-- A memory that a waiting candidate contradicts, would replace or calls wrong. There is no text:
-- the other columns say, as a memory's do, who could read the candidate once it is approved.
create table memsteward.contests (
    memory_id uuid not null,
    candidate_id uuid not null,
    audience integer not null,
    sensitivity_rank integer not null,
    -- Null unless it is for named agents only.
    readers text[],
    primary key (memory_id, candidate_id)
);
create index on memsteward.contests (candidate_id);
