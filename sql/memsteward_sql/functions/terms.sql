-- Turns words into search terms, with Postgres's own Snowball stemmers and stop words. A word's
-- script chooses its stemmer, and for the Latin script the language of its text does.

-- The terms of English forms that the stemmer does not bring back to their word, and of stop words
-- that can decide a fact: before or after, up or down.
create or replace function memsteward.irregular_forms() returns jsonb
language sql immutable parallel safe set search_path = '' as $$
    select '{"ate": "eat", "became": "becom", "began": "begin", "begun": "begin", "bought": "buy",
        "broke": "break", "broken": "break", "brought": "bring", "built": "build", "came": "come",
        "caught": "catch", "children": "child", "chose": "choos", "chosen": "choos",
        "drank": "drink", "drawn": "draw", "drew": "draw", "driven": "drive", "drove": "drive",
        "eaten": "eat", "fallen": "fall", "fed": "feed", "fell": "fall", "felt": "feel",
        "flew": "fly", "flown": "fly", "forgot": "forget", "forgotten": "forget", "fought": "fight",
        "found": "find", "froze": "freez", "frozen": "freez", "gave": "give", "given": "give",
        "goes": "go", "gone": "go", "got": "get", "gotten": "get", "grew": "grow", "grown": "grow",
        "heard": "hear", "held": "hold", "hid": "hide", "hidden": "hide", "indices": "index",
        "kept": "keep", "knew": "know", "known": "know", "lost": "lose", "made": "make",
        "meant": "mean", "men": "man", "met": "meet", "paid": "pay", "ran": "run", "rode": "ride",
        "said": "say", "sang": "sing", "saw": "see", "seen": "see", "sent": "send",
        "slept": "sleep", "sold": "sell", "spent": "spend", "spoke": "speak", "spoken": "speak",
        "stole": "steal", "stolen": "steal", "stood": "stand", "swam": "swim", "taken": "take",
        "taught": "teach", "thought": "think", "threw": "throw", "thrown": "throw", "told": "tell",
        "took": "take", "understood": "understand", "went": "go", "women": "woman", "won": "win",
        "wore": "wear", "worn": "wear", "written": "write", "wrote": "write",
        "above": "above", "after": "after", "again": "again", "all": "all", "before": "before",
        "below": "below", "between": "between", "down": "down", "during": "during", "no": "no",
        "not": "not", "off": "off", "once": "once", "only": "only", "other": "other", "out": "out",
        "over": "over", "same": "same", "under": "under", "up": "up"}'::jsonb
$$;

-- Which of `among` a text's words in the Latin script are in: each stop word is a vote, and so are
-- telling letters. `usual` is the language of the texts around it, and has a vote and a bit.
create or replace function memsteward.language_of(words text[], usual text, among text[] default null)
returns text
language plpgsql immutable parallel safe set search_path = '' as $$
declare
    short constant text[] := array(
        select w from unnest(words[:80]) w where length(w) <= 6 and w collate "C" between 'a' and 'ž');
    likeliest constant regdictionary := 'pg_catalog.' || coalesce(usual, 'english') || '_stem';
    spelled constant text := ' ' || array_to_string(words[:80], ' ') || ' ';
begin
    if among is null and cardinality(short) > 3 and greatest(0.4 * cardinality(short), 2) < (
        select count(*) from unnest(short) w where length(w) > 1 and ts_lexize(likeliest, w) = '{}')
    then
        return coalesce(usual, 'english');
    end if;
    return (
        select l.name
        from (values
            (1, 'english', null, null), (2, 'german', '[äöü]', 'ß'), (3, 'spanish', '[áíóú]', 'ñ|ción'),
            (4, 'french', '[éèêàç]', '[œûî]'), (5, 'portuguese', '[áéíóúêç]', '[ãõ]'),
            (6, 'italian', '[àèìòù]', 'zion'), (7, 'dutch', 'ij', null), (8, 'turkish', '[çöü]', '[ğış]'),
            (9, 'swedish', '[åäö]', null), (10, 'danish', '[åæ]', 'ø'), (11, 'norwegian', '[åæ]', 'ø'),
            (12, 'finnish', '[äö]', 'ää|yy'), (13, 'hungarian', '[áéóöü]', '[őű]'),
            -- These have a stemmer and no stop words.
            (14, 'romanian', ' (?:în|și|este|pentru) ', '[ășțţ]'),
            (15, 'indonesian', ' (?:yang|dan|untuk|dengan|tidak|adalah|dari) ', ' (?:yang|untuk|dengan|adalah) '),
            (16, 'lithuanian', ' (?:ir|yra|kad) ', '[ėįųū]')
        ) l (place, name, hint, sign)
        where among is null or l.name = any (among)
        order by (select count(*) from unnest(short) w
                  where ts_lexize(('pg_catalog.' || l.name || '_stem')::regdictionary, w) = '{}')
            + coalesce((spelled ~ l.hint)::integer, 0) + least(coalesce(2 * regexp_count(spelled, l.sign), 0), 6)
            + case when l.name = usual then 1.1 else 0 end desc, l.place
        limit 1);
end $$;

-- Null for a stop word. `latin` is the stemmer for the Latin script.
create or replace function memsteward.foreign_stem(word text, latin regdictionary) returns text
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    letter constant integer := ascii(word);
begin
    if latin = 'pg_catalog.simple'::regdictionary then
        return memsteward.without_accents(word);
    elsif latin = 'pg_catalog.english_stem'::regdictionary and letter < 880 then
        return (ts_lexize(latin, memsteward.without_accents(word)))[1];
    end if;
    return memsteward.without_accents((ts_lexize(case
        when letter < 880 then latin
        when letter < 1024 then 'pg_catalog.greek_stem'
        when letter < 1328 then 'pg_catalog.russian_stem'
        when letter < 1424 then 'pg_catalog.armenian_stem'
        when letter between 1536 and 1791 then 'pg_catalog.arabic_stem'
        when letter between 2304 and 2431 then 'pg_catalog.hindi_stem'
        when letter between 2944 and 3071 then 'pg_catalog.tamil_stem'
        else 'pg_catalog.simple' end, word))[1]);
end $$;

-- Each word's term, in its place; null for a stop word. The language `unstemmed` is that of an
-- index made before there were languages: English for ASCII, and other words as they are.
create or replace function memsteward.stems(words text[], language text) returns text[]
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    english constant boolean := language in ('english', 'unstemmed');
    irregular constant jsonb := case when english then memsteward.irregular_forms() end;
    stemmer constant regdictionary := 'pg_catalog.' || case when english then 'english' else language end || '_stem';
    terms text[] := '{}';
    word text;
    term text;
    pair text[];
begin
    foreach word in array words loop
        if word ^@ '=' or ascii(word) >= 3584 and ascii(word) not between 7680 and 8191 then
            term := word;
        elsif strpos(word, '_') > 0 then
            pair := memsteward.stems(string_to_array(word, '_'), language);
            term := coalesce(pair[1], split_part(word, '_', 1)) || '_' || coalesce(pair[2], split_part(word, '_', 2));
        elsif octet_length(word) > length(word) then
            term := memsteward.foreign_stem(word,
                case when language = 'unstemmed' and ascii(word) >= 880 then 'pg_catalog.simple' else stemmer end);
        elsif ascii(word) between 65 and 90 then
            word := lower(word collate "C");
            term := coalesce(irregular ->> word, (ts_lexize(stemmer, word))[1], word);
        else
            term := coalesce(irregular ->> word, (ts_lexize(stemmer, word))[1]);
            if not english and octet_length(term) > length(term) then
                term := memsteward.without_accents(term);
            end if;
        end if;
        terms := array_append(terms, nullif(term, ''));
    end loop;
    return terms;
end $$;

-- How much a term says about a question's topic, against 1 for an ordinary word.
create or replace function memsteward.term_worths(terms text[]) returns float8[]
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    unspaced constant text := '^' || memsteward.unspaced_letter();
    worths float8[] := '{}';
    term text;
begin
    foreach term in array terms loop
        worths := array_append(worths, case
            when term ~ unspaced then case
                when term ~ '^[\u3040-\u309f]+$|[的了是吗呢么麼怎]|^(?:如何|[습합입]?니다?|에서|[가고는다도를에은을의이하])$'
                    then 0.05
                when term ~ '^[\u3400-\u9fff\U00020000-\U000323af]$' then 0.35
                when length(term) = 1 then 0.15
                else 0.4 end
            when term = any ('{also,bad,best,better,come,could,day,explain,find,first,get,give,go,
                good,great,happen,help,kind,know,last,like,long,look,make,mani,may,might,much,must,
                need,new,often,old,one,peopl,pleas,realli,right,say,see,show,take,tell,thing,time,
                two,use,want,way,well,work,would,year}') then 0.2
            -- Postgres has no stop words for Arabic, Greek or Hindi.
            when term = any ('{في,من,علي,الي,عن,ما,ماذ,هو,هي,هل,ان,كان,كم,كيف,متي,اين,اي,مع,
                هذا,هذه,الذ,الت,و,او,لا,ο,η,τ,το,οι,τα,και,να,σε,στ,στο,στην,με,για,απ,απο,
                του,τησ,την,εινα,τι,ποι,πωσ,का,क,की,के,को,में,म,से,स,है,ह,और,पर,एक,यह,कय,क्य}') then 0.2
            when ts_lexize('pg_catalog.english_stem', term) = '{}' then 0.2
            else 1 end::float8);
    end loop;
    return worths;
end $$;
