-- The host's ledger of what was taken away, so that a lost store undoes none of it. It holds keyed
-- hashes and their keys, and no text. Rows are only ever added.
create table memsteward.denials (
    id bytea primary key,
    entry jsonb not null
);
create table memsteward.denial_keys (
    key text primary key
);

-- How many reads a caller may have under way, as the host's settings have it.
alter table memsteward.hub add read_limits jsonb not null
    default '{"reads_at_once": 4, "tokenless_reads_at_once": 4, "agents": {}}';

-- Claims are queued fairly by size. Both are points on one scale, in bytes: how far claiming has
-- come, and up to where a sender's large rows have used its share.
alter table memsteward.hub add claimed_to bigint not null default 0;
alter table memsteward.senders add claimed_to bigint not null default 0;

-- Searches that the read log no longer holds, or never did. Agent 0 stands for callers without a
-- token. They count in several lanes, so that they need not take turns.
create table memsteward.search_counts (
    namespace_id integer not null,
    day date not null,
    agent_id integer not null,
    rpc text not null,
    lane integer not null,
    calls bigint not null,
    empty bigint not null,
    primary key (namespace_id, day, agent_id, rpc, lane)
);

-- The installer clears the statistics on memories.body, which no view may use meanwhile.
do $$
begin
    if to_regclass('memsteward.reported_memories') is not null then
        execute 'create or replace view memsteward.reported_memories as '
            || replace(pg_get_viewdef('memsteward.reported_memories'), 'm.body IS NOT NULL', 'true');
    end if;
end $$;
