-- A scalar subquery, because the planner may answer `exists` by hashing every readable memory.
grant select on memsteward.mentions to anon, authenticated;
create policy "agents see the mentions of memories that they read"
on memsteward.mentions for select to anon, authenticated
using ((select true from memsteward.memories m where m.id = memory_id));

grant execute on function
    public.memory_related,
    -- A definer function. It resolves the token itself.
    memsteward.named_in,
    -- These read under row-level security.
    memsteward.held,
    memsteward.memory_links,
    memsteward.mentioning,
    memsteward.name_links,
    memsteward.succession_links,
    -- These read no table.
    memsteward.key_for,
    memsteward.name_key,
    memsteward.name_keys
to anon, authenticated;
