-- What was taken away, as keyed hashes. Rows are only ever added, so two ledgers merge by union.
CREATE TABLE denials (
    id       INTEGER PRIMARY KEY,
    text_key TEXT NOT NULL,
    item_id  TEXT NOT NULL,     -- the memory or candidate that had the text
    revision INTEGER NOT NULL,  -- the one that took it away; 0 when none did
    reason   TEXT NOT NULL,
    marks    TEXT NOT NULL,     -- JSON: a keyed hash of each main sentence, with its weight
    owed     INTEGER NOT NULL DEFAULT 1,
    UNIQUE (text_key, item_id, revision, reason)
);
CREATE INDEX denials_by_item ON denials (item_id);
CREATE INDEX denials_owed ON denials (id) WHERE owed;

CREATE TABLE denial_marks (
    mark      TEXT NOT NULL,
    denial_id INTEGER NOT NULL,
    PRIMARY KEY (mark, denial_id)
) WITHOUT ROWID;

CREATE TRIGGER a_denial_is_found_by_its_marks AFTER INSERT ON denials
BEGIN
    INSERT INTO denial_marks SELECT key, new.id FROM json_each(new.marks);
END;

INSERT INTO denials (text_key, item_id, revision, reason, marks)
SELECT text_key, '', 0, 'forgotten', '{}' FROM forgotten_texts;
DROP TABLE forgotten_texts;

-- The rest needs the texts, and is entered on first use.
INSERT INTO meta SELECT 'denials_behind', 'yes' FROM candidates LIMIT 1;
