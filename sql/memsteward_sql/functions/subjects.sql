-- Which end user a call acts for. The answer goes into memsteward.caller(), so that row-level
-- security shows one subject's memories at most, even to an agent that serves them all.

create or replace function memsteward.subject_key(namespace_id integer, subject text) returns bytea
language plpgsql stable strict set search_path = '' as $$
begin
    return sha256(int4send(namespace_id) || convert_to(subject, 'UTF8'));
end $$;

-- The subject's id, or 0 for none.
create or replace function memsteward.ensure_subject(namespace_id integer, subject text) returns integer
language plpgsql set search_path = '' set enable_seqscan = off as $$
declare
    its_key constant bytea := memsteward.subject_key(namespace_id, subject);
    known constant integer := (select s.id from memsteward.subjects s where s.key = its_key);
begin
    if known is not null or its_key is null then
        return coalesce(known, 0);
    end if;
    insert into memsteward.subjects values (nextval(pg_get_serial_sequence('memsteward.agents', 'id')), its_key)
    on conflict do nothing;
    return (select s.id from memsteward.subjects s where s.key = its_key);
end $$;

create or replace function memsteward.subject_fault(subject text) returns text
language plpgsql immutable set search_path = '' as $$
begin
    return case
        when length(subject) > 200 then format('has %s characters; the limit is 200.', length(subject))
        when subject is null or subject !~ '[^\t-\r \u0085\u00a0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff]'
            then 'must not be empty.'
        when subject ~ '[\u0001-\u001f\u007f-\u009f]' then 'must not hold control characters.' end;
end $$;

create or replace function memsteward.with_subject(
    who memsteward.identity, subject text, namespaces text[], namespace_ids integer[]
) returns memsteward.identity
language plpgsql stable set search_path = '' set enable_seqscan = off as $$
declare
    namespace_id integer;
    its_key bytea;
begin
    who.subject := subject;
    who.subject_namespaces := namespaces;
    who.subject_namespace_ids := namespace_ids;
    foreach namespace_id in array namespace_ids loop
        its_key := memsteward.subject_key(namespace_id, subject);
        who.subject_ids := who.subject_ids || array(select s.id from memsteward.subjects s where s.key = its_key);
    end loop;
    return who;
end $$;

-- Only `iss` and `sub` are read. A user of an issuer that no namespace names stays a stranger.
create or replace function memsteward.as_signed_in(who memsteward.identity, claims jsonb)
returns memsteward.identity
language plpgsql stable set search_path = '' as $$
declare
    subject constant text := case when jsonb_typeof(claims -> 'sub') in ('string', 'number') then claims ->> 'sub' end;
    names text[];
    ids integer[];
begin
    select array_agg(n.name), array_agg(n.id) into names, ids
    from memsteward.namespaces n where n.issuer = claims ->> 'iss';
    if ids is null then
        return who;
    elsif memsteward.subject_fault(subject) is not null then
        perform memsteward.refuse(401, 'The JWT''s sub ' || memsteward.subject_fault(subject));
    end if;
    who.signed_in := true;
    who.per_minute := 60;
    return memsteward.with_subject(who, subject, names, ids);
end $$;

-- `named` is [namespace, subject]. Without a namespace, the subject holds in all the agent's grants.
create or replace function memsteward.as_acting_for(who memsteward.identity, named jsonb)
returns memsteward.identity
language plpgsql stable set search_path = '' as $$
declare
    place constant integer := array_position(who.namespaces, named ->> 0);
begin
    if named ->> 0 is null then
        return memsteward.with_subject(who, named ->> 1, who.namespaces, who.namespace_ids);
    elsif place is null then
        return who;
    end if;
    return memsteward.with_subject(who, named ->> 1, who.namespaces[place:place], who.namespace_ids[place:place]);
end $$;

create or replace function memsteward.subject_in(who memsteward.identity, namespace text) returns text
language plpgsql immutable set search_path = '' as $$
begin
    return case when namespace is null or namespace = any (who.subject_namespaces) then who.subject end;
end $$;

-- Checks the caller's right to the subject, and makes the rest of the call act for it, or for
-- nobody. Returns the subject, which for a signed-in user is their own even when they name none.
create or replace function memsteward.act_for(who memsteward.identity, namespace text, subject text) returns text
language plpgsql stable set search_path = '' as $$
begin
    if subject is null then
        null;
    elsif not (who.for_users or who.signed_in) then
        perform memsteward.refuse(403, 'subject may be named only by an agent that serves users, or by that user.',
            case when who.agent_id is null then 'Sign in with an issuer that `memsteward namespace users` names.'
                else 'An operator can allow it with `memsteward agent update NAME --for-users`.' end);
    elsif memsteward.subject_fault(subject) is not null then
        perform memsteward.refuse(case when length(subject) > 200 then 413 else 400 end,
            'subject ' || memsteward.subject_fault(subject));
    elsif who.signed_in and subject <> who.subject then
        perform memsteward.refuse(403, 'subject is not your own.');
    elsif namespace <> all (who.namespaces || who.subject_namespaces) then
        perform memsteward.refuse(403, format('namespace %s is not %s.', namespace,
            case when who.signed_in then 'open to your sign-in''s issuer' else 'granted to this agent' end));
    end if;
    if who.for_users then
        perform set_config('memsteward.named',
            case when subject is null then '' else jsonb_build_array(namespace, subject)::text end, true);
    end if;
    return case when who.signed_in then memsteward.subject_in(who, namespace) else subject end;
end $$;

-- For an agent's call that gives only the id of a memory or a receipt: it acts for the subject
-- whose that is. It could have named that subject anyway.
create or replace function memsteward.act_for_owner_of(id uuid) returns void
language plpgsql stable security definer set search_path = '' set enable_seqscan = off as $$
declare
    who constant memsteward.identity := memsteward.caller();
    owned record;
begin
    if not who.for_users then
        return;
    end if;
    select * into owned from (
        select m.namespace, m.subject from memsteward.memories m where m.id = act_for_owner_of.id
        union all
        select m.namespace, m.subject from memsteward.inbox i
        join memsteward.memories m on m.namespace_id = i.namespace_id and m.subject_id = i.sender_id
        where i.id = act_for_owner_of.id and i.agent_id = who.agent_id
    ) m where m.namespace = any (who.namespaces) limit 1;
    perform memsteward.act_for(who, owned.namespace, owned.subject);
end $$;
