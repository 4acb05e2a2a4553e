grant execute on function
    public.memsteward_host_audit,
    public.memsteward_host_clear_indexes,
    public.memsteward_host_denials,
    public.memsteward_host_inbox_age,
    public.memsteward_host_inspect,
    public.memsteward_host_inventory,
    public.memsteward_host_memories,
    public.memsteward_host_probe_access,
    public.memsteward_host_refill_audit,
    public.memsteward_host_roster,
    memsteward.require_host
to service_role;
