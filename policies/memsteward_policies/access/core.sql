-- Before the files of this folder run, the installer turns row-level security on for every table
-- and revokes every right of the API roles. What is not granted here stays refused.
-- `authenticated` is granted exactly what `anon` is.

grant usage on schema memsteward to anon, authenticated;

-- A caller's audiences are 0 (public), its namespaces' ids and minus its tenants' ids (shared).
-- A signed-in user has only the first, and the namespaces that name their issuer.
-- Columns are compared with subqueries, which run once at most and only when a row needs them.
-- The view memsteward.readable_memories repeats this condition for definer functions.
grant select on memsteward.memories to anon, authenticated;
create policy "agents read what their grants and clearance allow"
on memsteward.memories for select to anon, authenticated
using (
    (subject_id = 0 or subject_id = any ((select (memsteward.caller()).subject_ids)::integer[]))
    and (audience = any ((select (memsteward.caller()).audiences)::integer[])
         or namespace_id = any ((select (memsteward.caller()).subject_namespace_ids)::integer[]))
    and (sensitivity_rank = 0 or sensitivity_rank <= (select (memsteward.caller()).clearance_rank)
         or (subject_id <> 0 and (select (memsteward.caller()).signed_in)))
    and (not named_only or (select (memsteward.caller()).name) = any (allowed_agents || owner))
    and (expires_at is null or expires_at > now())
);

grant select on memsteward.successions to anon, authenticated;
create policy "agents see a succession when they read both memories"
on memsteward.successions for select to anon, authenticated
using (
    exists (select from memsteward.memories m where m.id = memory_id)
    and exists (select from memsteward.memories m where m.id = superseded_by)
);

grant select on memsteward.contests to anon, authenticated;
create policy "agents see a contest when they read the memory and could read the candidate"
on memsteward.contests for select to anon, authenticated
using (
    (audience = any ((select (memsteward.caller()).audiences)::integer[])
     or audience = any ((select (memsteward.caller()).subject_namespace_ids)::integer[]))
    and (sensitivity_rank = 0 or sensitivity_rank <= (select (memsteward.caller()).clearance_rank))
    and (readers is null or (select (memsteward.caller()).name) = any (readers))
    and exists (select from memsteward.memories m where m.id = memory_id)
);

grant execute on function
    memsteward.is_contested,
    public.memory_corrections,
    public.memory_feedback,
    public.memory_propose,
    public.memory_receipt,
    public.memory_whoami,
    -- Definer functions. Each resolves the token itself.
    memsteward.admit_read,
    memsteward.caller,
    memsteward.corrections_since,
    memsteward.embedding_model,
    memsteward.give_feedback,
    memsteward.log_read,
    memsteward.propose,
    memsteward.receipt,
    -- These read no table.
    memsteward.check_agent_names,
    memsteward.check_choice,
    memsteward.check_kind,
    memsteward.check_length,
    memsteward.check_list,
    memsteward.check_moment,
    memsteward.check_range,
    memsteward.check_required,
    memsteward.chosen_namespace,
    memsteward.refuse,
    memsteward.refuse_unknown_memory
to anon, authenticated;

grant execute on function
    public.memsteward_host_apply,
    public.memsteward_host_attach,
    public.memsteward_host_claim,
    public.memsteward_host_claim_reads,
    public.memsteward_host_hello,
    public.memsteward_host_prune,
    public.memsteward_host_set_limits,
    public.memsteward_host_set_model,
    public.memsteward_host_tombstones
to service_role;
