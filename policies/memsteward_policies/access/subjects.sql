grant execute on function
    public.memory_forget,
    public.memory_list,
    public.memory_observe,
    -- Definer functions. Each resolves the caller itself.
    memsteward.act_for_owner_of,
    memsteward.forget,
    memsteward.listed,
    memsteward.observe,
    memsteward.unreviewed_hits,
    -- These read no table.
    memsteward.act_for,
    memsteward.subject_fault,
    memsteward.subject_in
to anon, authenticated;
