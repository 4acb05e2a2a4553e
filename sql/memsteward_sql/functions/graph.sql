-- memory_related. Its functions run with the caller's rights, so a link is made only of rows that
-- row-level security has let through, and a hidden memory takes up no place in any limit.

create or replace function memsteward.name_key(name text) returns bytea
language sql stable strict parallel safe set search_path = '' as $$
    select substr(sha256(convert_to(btrim(regexp_replace(
        lower(lower(normalize(name, nfkc) collate "C") collate "default"), '[ \t\n\r_-]+', ' ', 'g')), 'UTF8')), 1, 16)
$$;

-- A subject's names are its own, so its memories link only with each other.
create or replace function memsteward.key_for(subject_id integer, key bytea) returns bytea
language plpgsql immutable strict parallel safe set search_path = '' as $$
begin
    return case when subject_id = 0 then key else substr(sha256(int4send(subject_id) || key), 1, 16) end;
end $$;

create or replace function memsteward.name_keys(name text) returns bytea[]
language sql stable strict set search_path = '' as $$
    select array(select memsteward.key_for(s, memsteward.name_key(name)) from unnest((memsteward.caller()).subject_ids) s)
$$;

-- `pushed` are memory rows of `apply`, each with `mentions`: [[type, subject, object], ...].
create or replace function memsteward.replace_mentions(pushed jsonb[]) returns void
language plpgsql strict set search_path = '' set enable_seqscan = off as $$
begin
    delete from memsteward.mentions n
    where n.memory_id = any (array(select (p ->> 'id')::uuid from unnest(pushed) p where p ->> 'key' is not null));
    insert into memsteward.mentions (memory_id, place, namespace_id, updated_at, validity, key, type, subject, object)
    select m.id, e.place * 2 + named.side, m.namespace_id, m.updated_at,
           tstzrange(m.valid_from, case when m.valid_until < m.valid_from then m.valid_from else m.valid_until end),
           -- Paths and URLs are not names: their case and punctuation count.
           memsteward.key_for(m.subject_id, case
               when e.mention ->> 0 = 'source' then substr(sha256(convert_to(named.name, 'UTF8')), 1, 16)
               else memsteward.name_key(named.name) end),
           e.mention ->> 0, e.mention ->> 1, e.mention ->> 2
    from unnest(pushed) p
    cross join lateral (
        select * from memsteward.memories r where r.id = (p ->> 'id')::uuid limit 1
    ) m
    cross join lateral jsonb_array_elements(p -> 'mentions') with ordinality e (mention, place)
    cross join lateral (values (0, e.mention ->> 1), (1, e.mention ->> 2)) named (side, name)
    where named.name is not null;
end $$;

-- The memory, if it was true at `as_of`. The rules are those of memsteward.eligible.
create or replace function memsteward.held(memory_id uuid, as_of timestamptz)
returns table (title text, valid_from timestamptz, valid_until timestamptz)
language plpgsql stable set search_path = '' rows 1 as $$
declare
    status text;
begin
    select m.title, m.valid_from, m.valid_until, m.status into title, valid_from, valid_until, status
    from memsteward.memories m where m.id = held.memory_id;
    if valid_from is null and as_of is not null then
        select max(old.valid_until) into valid_from
        from memsteward.successions s join memsteward.memories old on old.id = s.memory_id
        where s.superseded_by = held.memory_id;
    end if;
    if (valid_from > coalesce(as_of, now()) or valid_until <= coalesce(as_of, now())) is not true
        and (status = 'active' or valid_until > coalesce(as_of, now() + interval '5 minutes'))
    then
        return next;
    end if;
end $$;

-- For each key and type, the `most` last changed mentions whose memories were true at `as_of`.
create or replace function memsteward.mentioning(
    namespace_id integer, keys bytea[], types text[], as_of timestamptz, most integer
) returns table (
    type text, subject text, object text, id uuid, title text, valid_from timestamptz, valid_until timestamptz
)
language plpgsql stable set search_path = '' rows 10 as $$
begin
    return query
    select one.* from unnest(keys) k cross join unnest(types) t
    cross join lateral (
        select n.type, n.subject, n.object, n.memory_id, h.title, h.valid_from, h.valid_until
        from (
            select * from memsteward.mentions i
            where i.key = k and i.namespace_id = mentioning.namespace_id and i.type = t
              and i.validity @> coalesce(as_of, now())
            order by i.updated_at desc, i.memory_id offset 0
        ) n
        cross join lateral memsteward.held(n.memory_id, as_of) h
        limit most
    ) one
    -- Enough for the longest answer, even if each link comes four times under different names.
    limit 500;
end $$;

create or replace function memsteward.succession_links(id uuid, as_of timestamptz)
returns setof memsteward.link
language sql stable set search_path = '' as $$
    select 'supersedes', new.title, new.id, old.title, old.id, new.id, old.valid_until, null::timestamptz
    from memsteward.successions s
    join memsteward.memories old on old.id = s.memory_id
    join memsteward.memories new on new.id = s.superseded_by
    where succession_links.id in (s.memory_id, s.superseded_by) and (old.valid_until > as_of) is not true
    order by old.valid_until desc, old.id
$$;

-- The memories that bear one of `things` as their name, then what is stated about these or `names`.
create or replace function memsteward.name_links(
    namespace_id integer, things bytea[], names bytea[], types text[], as_of timestamptz, most integer
) returns setof memsteward.link
language sql stable set search_path = '' as $$
    select 'describes', n.title, n.id, n.object, null::uuid, n.id, n.valid_from, n.valid_until
    from memsteward.mentioning(namespace_id, things, '{named}', as_of, 5) n
    where 'describes' = any (types)
    union all
    select n.type, n.subject, null, n.object, null, n.id, n.valid_from, n.valid_until
    from memsteward.mentioning(namespace_id, names || things,
        array(select t from unnest(types) t where t in ('owns', 'depends_on', 'uses')), as_of, most) n
$$;

-- One memory's links, the closest first. A link holds while every memory that it touches does.
create or replace function memsteward.memory_links(id uuid, types text[], as_of timestamptz, most integer)
returns setof memsteward.link
language plpgsql stable set search_path = '' as $$
declare
    me record;
    own record;
begin
    select * into me from memsteward.held(id, as_of);
    if not found then
        return;
    end if;
    select min(n.namespace_id) as namespace_id,
           array_agg(n.key order by n.place) filter (where n.type = 'named') as names,
           array_agg(n.key order by n.place) filter (where n.type = 'source' and 'same_source' = any (types)) as sources,
           array_agg(n.key order by n.place) filter (where n.type = 'links_to' and n.type = any (types)) as targets,
           array_agg(distinct n.key) filter (where n.subject is not null) as things
    into own from memsteward.mentions n where n.memory_id = id;
    return query
    select * from (
        select 'links_to', me.title, memory_links.id, n.title, n.id, memory_links.id,
               greatest(me.valid_from, n.valid_from), least(me.valid_until, n.valid_until)
        from memsteward.mentioning(own.namespace_id, own.targets, '{named}', as_of, 5) n
        union all
        (select n.type, n.subject, null, n.object, null, n.memory_id, me.valid_from, me.valid_until
         from memsteward.mentions n
         where n.memory_id = memory_links.id and n.subject is not null and n.type = any (types) order by n.place)
        union all
        select 'links_to', n.title, n.id, me.title, memory_links.id, n.id,
               greatest(me.valid_from, n.valid_from), least(me.valid_until, n.valid_until)
        from memsteward.mentioning(own.namespace_id, own.names, '{links_to}', as_of, most + 1) n
        where 'links_to' = any (types)
        union all
        select * from memsteward.name_links(own.namespace_id, own.things, own.names, types, as_of, most)
        union all
        select 'same_source', me.title, memory_links.id, n.title, n.id, n.id,
               greatest(me.valid_from, n.valid_from), least(me.valid_until, n.valid_until)
        from memsteward.mentioning(own.namespace_id, own.sources, '{source}', as_of, most + 1) n
    ) l (type, subject, subject_id, object, object_id)
    where (l.subject_id = l.object_id) is not true;
end $$;

-- For memory_context: the memories that these link to, that link to them, or that describe what
-- they make statements about. It is called by a definer, so it reads through readable_memories.
create or replace function memsteward.linked_neighbours(keys bigint[], filter memsteward.search_filter)
returns bigint[]
language plpgsql stable set search_path = '' as $$
declare
    found_keys constant bigint[] := array(
        select other.key
        from unnest(keys) with ordinality k (key, place)
        join memsteward.memories m on m.key = k.key
        join memsteward.mentions mine on mine.memory_id = m.id and mine.type <> 'source' and mine.place < 40
        cross join lateral (
            select r.key from memsteward.mentions n
            cross join lateral (select * from memsteward.readable_memories r where r.id = n.memory_id limit 1) r
            where n.key = mine.key and n.namespace_id = mine.namespace_id
              and n.type = case mine.type when 'named' then 'links_to' else 'named' end
              and (r.namespace = filter.namespace or r.audience <= 0) and r.status = 'active'
            order by n.updated_at desc, n.memory_id limit 3
        ) other
        where other.key <> all (keys)
        group by other.key order by min(k.place), bool_and(mine.type = 'named'), min(mine.place), other.key);
begin
    if found_keys = '{}' then
        return found_keys;
    end if;
    return array(select e from unnest(memsteward.eligible(found_keys, filter)) e order by array_position(found_keys, e));
end $$;

create or replace function public.memory_related(
    id uuid default null,
    name text default null,
    namespace text default null,
    types text[] default null,
    as_of timestamptz default null,
    max_results integer default null
) returns jsonb
language plpgsql set search_path = '' set timezone = 'UTC' set jit = off set enable_seqscan = off as $$
declare
    who constant memsteward.identity := memsteward.caller();
    every_type constant text[] := '{supersedes,links_to,describes,owns,depends_on,uses,same_source}';
    most constant integer := coalesce(max_results, 20);
    links memsteward.link[];
begin
    perform memsteward.act_for_owner_of(id);
    perform memsteward.admit_read();
    if (id is null) = (name is null) then
        perform memsteward.refuse(400, 'Give either id or name.');
    end if;
    types := coalesce(nullif(types, '{}'), every_type);
    perform memsteward.check_range('max_results', most, 1, 100), memsteward.check_moment('as_of', as_of),
            memsteward.check_length('name', name, 300), memsteward.check_list('types', types, 32, 32);
    perform memsteward.check_choice('types', t, every_type) from unnest(types) t;
    if id is null then
        perform memsteward.check_required('name', name);
        namespace := memsteward.chosen_namespace(who, namespace);
        links := array(select l from memsteward.name_links(memsteward.named_in(namespace, name),
            memsteward.name_keys(name), '{}', types, as_of, most + 1) l);
    else
        select m.namespace into namespace from memsteward.memories m where m.id = memory_related.id;
        if not found then
            perform memsteward.refuse_unknown_memory();
        end if;
        links := array(select l from memsteward.succession_links(id, as_of) l where 'supersedes' = any (types))
            || array(select l from memsteward.memory_links(id, types, as_of, most + 1) l);
    end if;
    links := array(
        select links[i] from generate_subscripts(links, 1) i group by links[i] order by min(i) limit most + 1);
    perform memsteward.log_read('memory_related', memory_related.namespace, array_agg(m.id), array_agg(m.revision))
    from memsteward.memories m
    where m.id = any (array(select unnest(array[l.subject_id, l.object_id, l.memory_id]) from unnest(links[:most]) l));
    return jsonb_build_object('links', to_jsonb(links[:most]), 'more', cardinality(links) > most);
end $$;

-- The namespace's id, if the caller can read a memory there that mentions the name. API roles
-- cannot read the table of namespaces.
create or replace function memsteward.named_in(namespace text, name text) returns integer
language plpgsql stable security definer set search_path = '' as $$
begin
    return (
        select n.namespace_id from memsteward.mentions n
        cross join lateral (select from memsteward.readable_memories r where r.id = n.memory_id limit 1) r
        where n.key = any ((select memsteward.name_keys(named_in.name))::bytea[])
          and n.namespace_id = (select s.id from memsteward.namespaces s where s.name = named_in.namespace)
        limit 1);
end $$;
