-- memory_read: a bounded range of lines, and an outline to choose the next range by.

-- A line ends at LF, and keeps a CR before it. A final LF starts no further line.
create or replace function memsteward.split_lines(content text) returns text[]
language sql immutable strict parallel safe set search_path = '' as $$
    select coalesce(nullif(string_to_array(
        case when right(content, 1) = E'\n' then left(content, -1) else content end,
            E'\n'), '{}'), '{""}')
$$;

-- The first 200 Markdown headings, of both styles, outside code fences and front matter.
create or replace function memsteward.outline(lines text[]) returns jsonb
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    headings jsonb[] := '{}';
    number integer := 0;
    line text;
    paragraph text;
    fence text;
    marks text;
begin
    foreach line in array lines loop
        number := number + 1;
        line := rtrim(line, E' \t\r');
        marks := substring(line from '^ {0,3}(`{3,}(?!.*`)|~{3,}|#{1,6}(?![^ \t])|=+$|--+$)');
        if fence is not null then
            fence := case when starts_with(marks, fence) and ltrim(line) = marks
                then null else fence end;
        elsif marks ~ '^[`~]' or (number = 1 and marks = '---' and lines[2] ~ '^[\w-]+:') then
            fence := marks;
        elsif marks ^@ '#' then
            headings := headings || jsonb_build_object('line', number, 'level', length(marks), 'title',
                left(btrim(regexp_replace(substr(ltrim(line), length(marks) + 1), '[ \t]#+$', ''),
                    E' \t'), 200));
        elsif marks is not null and paragraph is not null then
            headings := headings || jsonb_build_object('line', number - 1,
                'level', case when marks ^@ '=' then 1 else 2 end,
                    'title', left(btrim(paragraph), 200));
        end if;
        exit when cardinality(headings) = 200;
        paragraph := case when fence is null and marks is null
            and line !~ '^(?:$|    |\t| *(?:[-*+] |[>|]))'
            then line end;
    end loop;
    return to_jsonb(headings);
end $$;

create or replace function public.memory_read(
    id uuid, from_line integer default null, to_line integer default null
) returns jsonb
language plpgsql set search_path = '' set timezone = 'UTC' as $$
declare
    most_lines constant integer := 200;
    memory memsteward.memories;
    content text;
    lines text[];
begin
    perform memsteward.act_for_owner_of(id);
    perform memsteward.admit_read();
    -- A revoked token is refused whether or not the id exists.
    perform memsteward.caller(), memsteward.check_required('id', id::text);
    from_line := coalesce(from_line, 1);
    perform memsteward.check_range('from_line', from_line, 1, 2147483647);
    if to_line < from_line then
        perform memsteward.refuse(400, 'to_line must not be before from_line.');
    end if;
    select * into memory from memsteward.memories m where m.id = memory_read.id;
    if not found then
        perform memsteward.refuse_unknown_memory();
    end if;
    content := coalesce(memory.body, memory.summary);
    lines := memsteward.split_lines(content);
    if from_line > cardinality(lines) then
        perform memsteward.refuse(400,
            format('from_line is past the end: the memory has %s lines.', cardinality(lines)));
    end if;
    to_line := least(to_line, from_line + most_lines - 1, cardinality(lines));
    if from_line > 1 or to_line < cardinality(lines) then
        content := array_to_string(lines[from_line:to_line], E'\n');
    end if;
    perform memsteward.log_read('memory_read', memory.namespace,
        array[memory.id], array[memory.revision]);
    return jsonb_build_object(
        'id', memory.id, 'revision', memory.revision, 'title', memory.title, 'text', content,
        'from_line', from_line, 'to_line', to_line, 'total_lines', cardinality(lines),
        'next_line', case when to_line < cardinality(lines) then to_line + 1 end,
        'outline', memsteward.outline(lines), 'summary_only', memory.body is null,
        'summary', memory.summary, 'source', memory.source, 'namespace', memory.namespace, 'subject', memory.subject,
        'kind', memory.kind, 'layer', memory.layer, 'tags', memory.tags, 'scope', memory.scope,
        'sensitivity', memory.sensitivity, 'owner', memory.owner, 'status', memory.status,
        'past', memory.status <> 'active' or coalesce(memory.valid_until <= now(), false),
        'superseded_by',
            (select s.superseded_by from memsteward.successions s where s.memory_id = memory.id),
        'thread', memory.thread, 'thread_index', memory.thread_index,
        'valid_from', memory.valid_from, 'valid_until', memory.valid_until,
        'expires_at', memory.expires_at, 'created_at', memory.created_at,
            'updated_at', memory.updated_at);
end $$;
