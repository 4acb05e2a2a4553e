-- Memories that a waiting candidate disputes.

-- As the caller, under RLS: a dispute that the caller may not know of is none.
create or replace function memsteward.is_contested(memory_id uuid) returns boolean
language plpgsql stable parallel safe set search_path = '' as $$
begin
    return exists (select from memsteward.contests c where c.memory_id = is_contested.memory_id);
end $$;

-- {id, memory_ids, ...} replaces a candidate's rows. {only} keeps none but those candidates'.
create or replace function memsteward.apply_contests(contests jsonb) returns void
language plpgsql strict set search_path = '' as $$
declare
    pushed record;
    place memsteward.namespaces;
begin
    for pushed in
        select * from jsonb_to_recordset(contests) c (id uuid, memory_ids uuid[], namespace text,
            scope text, sensitivity text, owner text, allowed_agents text[], "only" uuid[])
    loop
        if pushed."only" is not null then
            delete from memsteward.contests c where c.candidate_id <> all (pushed."only");
        end if;
        delete from memsteward.contests c where c.candidate_id = pushed.id;
        continue when pushed.memory_ids is null;
        place := memsteward.ensure_namespace(pushed.namespace);
        insert into memsteward.contests (memory_id, candidate_id, audience, sensitivity_rank, readers)
        select disputed, pushed.id,
               case pushed.scope when 'public' then 0 when 'shared' then -place.tenant_id else place.id end,
               array_position('{low,medium,high,restricted}', pushed.sensitivity) - 1,
               case when pushed.scope = 'private' or pushed.sensitivity = 'restricted'
                   then pushed.allowed_agents || pushed.owner end
        from unnest(pushed.memory_ids) disputed;
    end loop;
end $$;
