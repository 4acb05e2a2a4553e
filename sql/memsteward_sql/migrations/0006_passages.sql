-- Passages, languages and word vectors. What is indexed already stays valid, as each memory's first
-- passage, until the host has pushed the memories again.

-- Each passage's [start, length, from_line, to_line, headings], counting characters and lines from 1.
-- Null when the text is its own passage.
alter table memsteward.memories add passages jsonb;

-- From here on the indexes hold passages. A passage's key is its memory's, plus its place << 40.
alter table memsteward.term_counts drop constraint term_counts_key_fkey;
alter table memsteward.vectors drop constraint vectors_key_fkey;
alter table memsteward.term_counts
    -- How many its memory has.
    add passages integer not null default 1,
    add language text not null default 'unstemmed';
alter table memsteward.term_counts alter language drop default;

alter table memsteward.cohorts
    -- Those after each memory's first.
    add further_passages integer not null default 0,
    -- How many passages are in each.
    add languages jsonb not null default '{}';
update memsteward.cohorts set languages = jsonb_build_object('unstemmed', memories) where memories > 0;

-- The whole words of the model's vocabulary, and no user's text. A query's vector is their sum, so
-- a word that says little has a short one.
create table memsteward.word_vectors (
    word text collate "C" primary key,
    -- The words are pushed in order, the commonest first.
    place integer not null,
    stem text collate "C",
    embedding @vector@.halfvec not null
);
alter table memsteward.word_vectors alter embedding set storage main;
create index on memsteward.word_vectors (stem, place);

alter table memsteward.hub
    -- The table is used once the hub has all of them.
    add words_held integer not null default 0,
    add words_wanted integer,
    add reindex_is_due boolean not null default false;
update memsteward.hub set reindex_is_due = exists (select from memsteward.memories) where only_row;

drop type memsteward.search_plan;
-- One search, resolved against the index as its caller may see it.
create type memsteward.search_plan as (
    filter memsteward.search_filter,
    cohort_ids integer[],
    passages bigint,
    total_length bigint,
    -- Whether some memory has several passages.
    split boolean,
    -- The query's words between spaces.
    spelled text,
    -- The query's terms that some passage holds, rarest first, with their frequencies and worth.
    terms text[],
    frequencies integer[],
    idfs float8[],
    worths float8[],
    -- The worth of all the query's words, and of those that some passage holds.
    asked_worth float8,
    known_worth float8,
    embedding @vector@.halfvec,
    from_words boolean,
    -- A similarity is (cosine - baseline) / spread.
    baseline float8,
    spread float8,
    use_graph boolean
);

alter type memsteward.ranked_memory add attribute passage integer;
alter type memsteward.context_candidate add attribute passage integer;
