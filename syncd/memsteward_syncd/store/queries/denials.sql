-- name: add
INSERT OR IGNORE INTO denials (text_key, item_id, revision, reason, marks)
VALUES (:text_key, :item_id, :revision, :reason, :marks);

-- name: exist
SELECT 1 FROM denials LIMIT 1;

-- name: count_pushed
SELECT count(*) FROM denials WHERE NOT owed;

-- name: touching
SELECT * FROM denials
WHERE text_key = :text_key OR item_id IN (:item_id, :target_id)
   OR id IN (SELECT denial_id FROM json_each(:marks) JOIN denial_marks ON mark = value);

-- name: about
SELECT * FROM denials WHERE item_id = :item_id;

-- name: forgot
SELECT 1 FROM denials WHERE text_key = :text_key AND reason = 'forgotten';

-- name: every
SELECT * FROM denials ORDER BY id;

-- name: owed
SELECT * FROM denials INDEXED BY denials_owed WHERE owed LIMIT :limit;

-- name: settle
UPDATE denials SET owed = 0
WHERE text_key = :text_key AND item_id = :item_id AND revision = :revision AND reason = :reason;

-- name: owe_all
UPDATE denials SET owed = 1;

-- name: changed_memories
SELECT id FROM memories WHERE revision > 1 OR status <> 'active';

-- name: reviewed_candidates
SELECT id FROM candidates WHERE status = 'rejected' AND NOT automatic AND content IS NOT NULL;
