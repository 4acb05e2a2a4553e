-- Cuts text into words, the same way for memories and queries and in every language. Character
-- classes are spelled out, so that the result does not depend on the database's locale. Lengths are
-- checked apart from the patterns: a bound such as {1,64} makes a match eight times slower.

-- Without width variants, vowel points and invisible characters, and with a space for each symbol.
-- Accents stay, since stemmers need them, but apart from their letters, which ASCII rules then fit.
create or replace function memsteward.plain_letters(content text) returns text
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    plain text := normalize(content, nfkd);
begin
    plain := regexp_replace(plain, '[\u00ad\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640'
        '\u064b-\u0652\u0656-\u065f\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff]+', '', 'g');
    if plain ~ '[\u0391-\u03a9\u0400-\u042f]' then
        plain := translate(plain, 'ΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩАБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯЄІ',
                                  'αβγδεζηθικλμνξοπρστυφχψωабвгдежзиклмнопрстуфхцчшщъыьэюяєі');
    end if;
    if plain ~ '[ẞÆŒØŁĐ’‐]' then
        plain := translate(plain, 'ẞÆŒØŁĐ’‐', 'ßæœøłđ''-');
    end if;
    return regexp_replace(replace(plain, E'I\u0307', 'I'),
        '[\u0080-\u00bf\u00d7\u00f7\u0589\u05be\u060c\u061b\u061f\u06d4'
        '\u0964\u0965\u2000-\u2bff\u2e00-\u2e7f\u3000-\u3004\u3008-\u303f\u30a0\u30fb\ue000-\uf8ff'
        '\ufff0-\uffff\U0001f000-\U0001faff\U000e0000-\U0010ffff]+', ' ', 'g');
end $$;

create or replace function memsteward.without_accents(word text) returns text
language plpgsql immutable strict parallel safe set search_path = '' as $$
begin
    word := normalize(regexp_replace(normalize(word, nfd), '[\u0300-\u036f\u0653-\u0655]+', '', 'g'), nfc);
    if word ~ '[ßæœøłđıς]' then
        word := translate(replace(replace(replace(word, 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe'), 'øłđıς', 'oldiσ');
    end if;
    return word;
end $$;

-- Han, kana, Hangul, Thai, Lao, Burmese and Khmer: scripts in which spaces do not bound the words.
create or replace function memsteward.unspaced_letter() returns text
language sql immutable parallel safe set search_path = '' as $$
    select '[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff'
           '\uac00-\ud7a3\U00020000-\U000323af]'
$$;

-- Each letter of an unspaced script, and each pair of neighbours.
create or replace function memsteward.letter_words(content text) returns text[]
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    words text[] := '{}';
    letter text;
    previous text;
    run text[];
begin
    for run in select regexp_matches(content, memsteward.unspaced_letter() || '+', 'g') loop
        previous := null;
        foreach letter in array string_to_array(run[1], null) loop
            words := array_append(words, letter);
            if previous is not null then
                words := array_append(words, previous || letter);
            end if;
            previous := letter;
        end loop;
    end loop;
    return words;
end $$;

-- The parts of an identifier or path, and each two neighbouring parts joined by "_". So
-- maxConnections, max_connections and db.max-connections all meet in max_connections. After a "="
-- comes the whole as it is spelled, unless it is only a compound such as sign-up, or "e.g".
create or replace function memsteward.identifier_words(identifier text) returns text[]
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    words text[] := '{}';
    word text;
    parts text[];
    part text;
    previous text;
    pairs integer := 0;
begin
    foreach word in array regexp_split_to_array(identifier, '[-_./:@\\]+') loop
        parts := array[word];
        -- A hash or a base64 run would only shatter into noise.
        if word ~ '[a-z][A-Z]|[A-Z]{2}[A-Z][a-z]{2}|[A-Za-z]{2}[0-9]'
            and length(word) <= 64 and word ~ '^[A-Za-z]+[0-9]*$'
        then
            parts := string_to_array(regexp_replace(word,
                '([a-z](?=[A-Z])|[A-Z](?=[A-Z][a-z]{2})|[A-Za-z](?=[0-9]))', '\1 ', 'g'), ' ');
            words := array_append(words, lower(word collate "C"));
        end if;
        foreach part in array parts loop
            part := left(lower(lower(part collate "C") collate "default"), 64);
            if octet_length(part) > length(part) then
                part := normalize(part, nfc);
            end if;
            words := array_append(words, part);
            if previous is not null then
                words := array_append(words, previous || '_' || part);
                pairs := pairs + 1;
            end if;
            previous := part;
        end loop;
    end loop;
    if pairs > 0 and length(identifier) between 5 and 200
        and (pairs > 1 or identifier !~ '^[^-_./:@\\0-9]+-[^-_./:@\\0-9]+$')
    then
        words := array_append(words, '=' || lower(identifier collate "C"));
    end if;
    return words;
end $$;

-- Every word of a text, as often as it occurs, in small letters. One in capitals stays so, since it
-- is never a stop word: IT and ON CONFLICT mean something.
create or replace function memsteward.words(content text) returns text[]
language plpgsql immutable strict parallel safe set search_path = '' as $$
declare
    words text[] := '{}';
    word text;
begin
    if octet_length(content) > length(content) then
        content := memsteward.plain_letters(content);
        if content ~ '[\u0e00-\U000323af]' then
            -- Hangul and voiced kana are put together again.
            content := normalize(content, nfc);
            words := memsteward.letter_words(content);
            content := normalize(regexp_replace(content, memsteward.unspaced_letter() || '+', ' ', 'g'), nfd);
        end if;
    end if;
    if content ~ '[''+#]' then
        content := regexp_replace(content collate "C",
            '\m[a-z]+n''t(?![\w\u0080-\u036f])|\M''(?:s|m|d|ll|ve|re)(?![\w\u0080-\u036f])', ' ', 'gi');
        content := regexp_replace(content collate "C", '\m[Cc]\+\+', 'cplusplus ', 'g');
        content := regexp_replace(content collate "C", '\m([CFcf])#(?!\w)', '\1sharp ', 'g');
    end if;
    foreach word in array regexp_split_to_array(content, '[^-_./:@\\0-9A-Za-z\u0080-\U0010ffff]+') loop
        word := btrim(word, '-_./:@\');
        if word ~ '^(?:[A-Za-z][a-z]*|[0-9]+)$' then
            words := array_append(words, left(lower(word collate "C"), 64));
        elsif word ~ '^[A-Z]+$' then
            words := array_append(words, left(word, 64));
        elsif word <> '' then
            words := array_cat(words, memsteward.identifier_words(word));
        end if;
    end loop;
    return words;
end $$;
