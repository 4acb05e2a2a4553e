-- name: add
-- What one subject has waiting is no concern of another's changes.
INSERT OR IGNORE INTO rechecks (item_id)
SELECT :item_id WHERE CASE WHEN :subject IS NULL
  THEN EXISTS (SELECT 1 FROM candidates WHERE status = 'pending')
  ELSE EXISTS (SELECT 1 FROM candidates INDEXED BY candidates_by_subject
               WHERE subject = :subject AND status = 'pending') END;

-- name: due
SELECT item_id FROM rechecks LIMIT :limit;

-- name: states
SELECT value, json_array((SELECT revision FROM memories WHERE memories.id = value),
                         (SELECT version FROM candidates WHERE candidates.id = value))
FROM json_each(:item_ids);

-- name: done
DELETE FROM rechecks WHERE item_id IN (SELECT value FROM json_each(:item_ids));

-- name: named_by_waiting
-- Each waiting candidate with each of these items that it is said to contradict or repeat.
SELECT DISTINCT c.id, json_extract(finding.value, '$.memory_id')
FROM candidates AS c, json_each(c.findings) AS finding
WHERE c.status = 'pending' AND instr(c.findings, '"conflict"') + instr(c.findings, '"duplicate"')
  AND json_extract(finding.value, '$.memory_id') IN (SELECT value FROM json_each(:item_ids));
