-- Installs or upgrades Memsteward's hub. It is one statement, so it applies whole or not at all,
-- and it can be run again. It needs no superuser. It creates the schemas memsteward and
-- memsteward_reporting and its own functions in public, and changes nothing else that exists.
do $memsteward_install$
declare
    this_release constant text := @release@;
    this_digest constant text := @digest@;
    reinstall boolean := @reinstall@;
    newest_migration constant integer := @newest_migration@;
    function_names constant text[] := @function_names@;
    -- Each file is a pair of its name and its text.
    roles constant text[] := @roles@;
    migrations constant text[] := @migrations@;
    definitions constant text[] := @definitions@;
    access_rules constant text[] := @access_rules@;

    -- The comment by which it knows its own schemas and functions, even when its tables are gone.
    marker constant text := 'Installed by Memsteward.';
    -- Text columns that hold names and choices, never a memory's or a person's words.
    labels constant name[] := '{action, actor, agent, allowed_agents, author, candidate_id, change,
        claimed_by, clearance, detail, kind, layer, login, memory_id, name, namespace, namespaces, owner,
        policy_version, proposer, readers, rpc, scope, screening, sensitivity, status, tenant, to_agent,
        type, hash, previous_hash}';
    former_search_path constant text := current_setting('search_path');
    former_body_check constant text := current_setting('check_function_bodies');
    vector_schema text;
    vector_version text;
    installed record;
    file text[];
    command text;
    clearing text;
    clash text;
    own_functions text[];
    emptied boolean := false;
    has_rows boolean;
begin
    perform set_config('search_path', '', true), set_config('check_function_bodies', 'off', true);
    perform pg_advisory_xact_lock(hashtextextended('memsteward install', 0));

    if current_setting('server_version_num')::integer < 150000 then
        raise exception 'Memsteward needs Postgres 15 or newer, but this is %.',
            current_setting('server_version');
    elsif getdatabaseencoding() <> 'UTF8' then
        raise exception 'Memsteward needs a UTF8 database, but this one is %. Create one with: create database memsteward template template0 encoding ''UTF8'';',
            getdatabaseencoding();
    end if;

    -- pgvector, in whichever schema it is.
    if not exists (select from pg_extension e where e.extname = 'vector') then
        if not exists (select from pg_available_extensions e where e.name = 'vector') then
            raise exception 'This Postgres server has no pgvector. Install pgvector 0.8 or newer on it, then try again.';
        end if;
        begin
            create schema if not exists extensions;
            create extension vector schema extensions;
        exception when insufficient_privilege then
            raise exception 'pgvector is not enabled in this database, and % may not enable it. Have an administrator run: create extension vector;',
                current_user;
        end;
    end if;
    select e.extnamespace::regnamespace::text, e.extversion into vector_schema, vector_version
    from pg_extension e where e.extname = 'vector';
    if regexp_match(vector_version, '^(\d+)\.(\d+)')::integer[] < '{0,8}' then
        raise exception 'Memsteward needs pgvector 0.8 or newer, but this database has %. Upgrade pgvector on the server (on Supabase, upgrade the project), then run: alter extension vector update;',
            vector_version;
    end if;
    -- A function may set hnsw.* only once the library is loaded.
    execute format('select ''[1]''::%s.vector', vector_schema);

    select min(n.nspname) into clash from pg_namespace n
    where n.nspname in ('memsteward', 'memsteward_reporting')
      and obj_description(n.oid, 'pg_namespace') is distinct from marker;
    if clash is not null then
        raise exception 'This database has a schema % that Memsteward did not create. Rename it, or use another database.',
            clash;
    end if;
    -- Objects of two owners would leave a hub that neither can upgrade.
    select min(pg_get_userbyid(n.nspowner)) into clash from pg_namespace n
    where n.nspname in ('memsteward', 'memsteward_reporting');
    if clash <> current_user then
        raise exception 'The hub belongs to the role %, but this is %. Connect as its owner.',
            clash, current_user;
    end if;

    for command in
        select format('create schema %1$I; comment on schema %1$I is %2$L', missing, marker)
        from unnest('{memsteward,memsteward_reporting}'::name[]) missing
        where missing not in (select n.nspname from pg_namespace n)
    loop
        execute command;
        reinstall := true;
    end loop;
    if to_regclass('memsteward.installation') is null then
        create table memsteward.migrations (
            version integer primary key,
            applied_at timestamptz not null default now()
        );
        create table memsteward.installation (
            only_row boolean primary key default true check (only_row),
            release text not null default '0.0.0',
            digest text
        );
    else
        emptied := not exists (select from memsteward.hub);
    end if;
    insert into memsteward.installation default values on conflict do nothing;

    select i.*, (select max(m.version) from memsteward.migrations m) as version
    into installed from memsteward.installation i;
    if installed.version > newest_migration
        or regexp_match(installed.release, '^(\d+)\.(\d+)\.(\d+)')::integer[]
            > regexp_match(this_release, '^(\d+)\.(\d+)\.(\d+)')::integer[]
    then
        raise exception 'The hub has a newer schema (version %, from Memsteward %) than this Memsteward % knows (version %). Upgrade Memsteward.',
            installed.version, installed.release, this_release, newest_migration;
    end if;

    if reinstall or emptied or installed.digest is distinct from this_digest then
        foreach file slice 1 in array roles loop
            execute file[2];
        end loop;

        -- Current definitions go before the migrations run, so that none holds a column in place.
        for command in
            select format('drop policy %I on memsteward.%I', p.policyname, p.tablename)
            from pg_policies p where p.schemaname = 'memsteward'
        loop
            execute command;
        end loop;
        -- Newest first, and never with CASCADE: what an application built on stays, and is replaced.
        for command in
            select made.command from (
                select c.oid, format('drop view %s', c.oid::regclass) as command
                from pg_class c
                where c.relkind = 'v' and (c.relnamespace = 'memsteward'::regnamespace
                    or (emptied and c.relnamespace = 'memsteward_reporting'::regnamespace))
                union all
                select p.oid, format('drop function %s', p.oid::regprocedure)
                from pg_proc p
                where p.pronamespace in ('public'::regnamespace, 'memsteward'::regnamespace)
                  and obj_description(p.oid, 'pg_proc') = marker
            ) made order by made.oid desc
        loop
            begin
                execute command;
            exception when dependent_objects_still_exist then null;
            end;
        end loop;
        select min(p.oid::regprocedure::text) into clash from pg_proc p
        where p.pronamespace = 'public'::regnamespace and 'public.' || p.proname = any (function_names)
          and obj_description(p.oid, 'pg_proc') is distinct from marker;
        if clash is not null then
            raise exception 'This database already has a function % that is not Memsteward''s. Rename it, or use another database.',
                clash;
        end if;

        -- Truncating every table also removes the rows that migrations put there. Start afresh.
        if emptied then
            for command in
                select format('select exists (select from memsteward.%I)', t.tablename) from pg_tables t
                where t.schemaname = 'memsteward' and t.tablename not in ('migrations', 'installation')
            loop
                execute command into has_rows;
                if has_rows then
                    raise exception 'The table memsteward.hub was emptied, but others were not. To let the host refill the hub, run: drop schema memsteward cascade;';
                end if;
            end loop;
            execute (
                select 'drop table ' || string_agg(format('memsteward.%I', t.tablename), ', ') from pg_tables t
                where t.schemaname = 'memsteward' and t.tablename not in ('migrations', 'installation'));
            execute (
                select 'drop type ' || string_agg(c.oid::regclass::text, ', ') from pg_class c
                where c.relnamespace = 'memsteward'::regnamespace and c.relkind = 'c');
            truncate memsteward.migrations;
        end if;
        foreach file slice 1 in array migrations loop
            insert into memsteward.migrations values (left(file[1], 4)::integer) on conflict do nothing;
            if found then
                execute replace(file[2], '@vector@', vector_schema);
            end if;
        end loop;
        -- Planner statistics are samples of a column, which would outlive an erasure. Only labels
        -- have them. Giving a column the type that it has is the one way to clear those it had.
        for command, clearing in
            select format('alter table %s alter %I set statistics 0', a.attrelid::regclass, a.attname),
                   (select format('alter table %s alter %I type %s%s', a.attrelid::regclass, a.attname,
                               format_type(a.atttypid, a.atttypmod),
                               ' collate ' || nullif(a.attcollation, 0)::regcollation)
                    from pg_stats s
                    where (s.schemaname, s.tablename, s.attname) = ('memsteward', c.relname, a.attname))
            from pg_class c
            join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
            join pg_type t on t.oid = a.atttypid
            where c.relnamespace = 'memsteward'::regnamespace and c.relkind = 'r'
              and t.typname in ('text', '_text', 'jsonb', '_jsonb', 'tsvector')
              and a.attname <> all (labels) and a.attstattarget is distinct from 0
        loop
            begin
                execute coalesce(clearing, 'select');
            exception when feature_not_supported then
                raise exception 'A view of yours keeps Memsteward from clearing its planner statistics (%). Drop it, upgrade, and create it again.',
                    clearing;
            end;
            execute command;
        end loop;
        foreach file slice 1 in array definitions loop
            execute replace(file[2], '@vector@', vector_schema);
        end loop;

        update memsteward.installation i set release = this_release, digest = this_digest
        where i.only_row;
        own_functions := array(
            select p.oid::regprocedure::text from pg_proc p
            where p.pronamespace::regnamespace::text || '.' || p.proname = any (function_names));
        select min(split_part(f, '(', 1)) into clash from unnest(own_functions) f
        group by split_part(f, '(', 1) having count(*) > 1;
        if clash is not null then
            raise exception 'The arguments of % have changed, but other objects depend on its old form. Drop them, upgrade, and create them again.',
                clash;
        end if;

        -- Deny first: Postgres and Supabase both hand out rights on new objects.
        for command in
            select format('alter table %s enable row level security', c.oid::regclass)
            from pg_class c
            where c.relnamespace = 'memsteward'::regnamespace and c.relkind in ('r', 'p')
              and not c.relrowsecurity
            union all
            select format('comment on function %s is %L', f, marker) from unnest(own_functions) f
            union all
            -- An empty search_path still finds temporary types and tables first, and any role may
            -- create those. Named last, they cannot stand in for the system's.
            select format('alter function %s set search_path = pg_catalog, pg_temp', f)
            from unnest(own_functions) f
            union all
            select format('revoke all on %s from public, anon, authenticated, service_role', target)
            from unnest(array[
                'schema memsteward, memsteward_reporting',
                'all tables in schema memsteward, memsteward_reporting',
                'all sequences in schema memsteward',
                'all functions in schema memsteward, memsteward_reporting',
                'function ' || array_to_string(own_functions, ', ')]) target
        loop
            execute command;
        end loop;
        foreach file slice 1 in array access_rules loop
            execute replace(file[2], '@vector@', vector_schema);
        end loop;

        notify pgrst, 'reload schema';
    end if;

    perform set_config('search_path', former_search_path, true),
            set_config('check_function_bodies', former_body_check, true);
end
$memsteward_install$;
