-- Handoffs, checkpoints and tasks. Agents write only through the definer functions.

grant select on memsteward.work_items, memsteward.work_texts to anon, authenticated;
grant select (id, item_id, revision, action, agent, at, status, claimed_by, due_at, expires_at)
on memsteward.work_events to anon, authenticated;

create policy "agents see their own working state, and their project's once screened"
on memsteward.work_items for select to anon, authenticated
using (memsteward.sees_work((select memsteward.caller()), work_items));

-- Scalar subqueries, because the planner may answer EXISTS by reading the whole other table.
create policy "agents see the history of what they see"
on memsteward.work_events for select to anon, authenticated
using ((select true from memsteward.work_items i where i.id = item_id));

create policy "agents read their own text at once, and another's once it has passed"
on memsteward.work_texts for select to anon, authenticated
using (
    (screening = 'passed' or agent = (select (memsteward.caller()).name))
    and (select true from memsteward.work_events e where e.id = event_id)
);

grant execute on function
    public.memory_checkpoint,
    public.memory_handoff,
    public.memory_task_claim,
    public.memory_task_close,
    public.memory_task_create,
    public.memory_task_list,
    public.memory_task_read,
    public.memory_task_release,
    public.memory_task_update,
    public.memory_wake,
    -- Definer functions. Each resolves the token itself.
    memsteward.begin_wake,
    memsteward.changed_memories,
    memsteward.claim_task,
    memsteward.close_task,
    memsteward.create_task,
    memsteward.end_wake,
    memsteward.hand_off,
    memsteward.outcomes_since,
    memsteward.release_task,
    memsteward.support_of,
    memsteward.update_task,
    -- These run with the caller's rights.
    memsteward.compose_briefing,
    memsteward.correction_entry,
    memsteward.current_handoffs,
    memsteward.cut_to_tokens,
    memsteward.fit_entries,
    memsteward.handoff_entry,
    memsteward.marks_after,
    memsteward.memory_entries,
    memsteward.memory_entry,
    memsteward.quoted_field,
    memsteward.refuse_unknown_task,
    memsteward.screening_remark,
    memsteward.sees_work,
    memsteward.task_entry,
    memsteward.task_json,
    memsteward.true_now,
    memsteward.wake_entries,
    memsteward.wake_sections,
    memsteward.waker,
    memsteward.work_json,
    memsteward.working_agent
to anon, authenticated;

grant execute on function
    public.memsteward_host_claim_work,
    public.memsteward_host_put_work
to service_role;
