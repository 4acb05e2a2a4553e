-- No API role may read the indexes: their terms and vectors would give hidden memories away.

grant execute on function
    public.memory_context,
    public.memory_read,
    public.memory_search,
    -- Definer functions. Each resolves the token itself.
    memsteward.context_candidates,
    memsteward.rank_memories,
    -- These read memories under row-level security.
    memsteward.pack_context,
    memsteward.served_hits,
    -- These read no table.
    memsteward.checked_filter,
    memsteward.cited,
    memsteward.context_profile,
    memsteward.defused,
    memsteward.estimate_tokens,
    memsteward.excerpt,
    memsteward.framed,
    memsteward.from_best_match,
    memsteward.hit,
    memsteward.one_line,
    memsteward.outline,
    memsteward.passage,
    memsteward.quoted,
    memsteward.split_lines
to anon, authenticated;

grant execute on function public.memsteward_host_put_words, public.memsteward_host_reindexing to service_role;
