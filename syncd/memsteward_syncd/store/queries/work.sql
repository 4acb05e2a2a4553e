-- name: get
SELECT * FROM work_events WHERE id = :id
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)));

-- name: of
SELECT * FROM work_events WHERE id = :id OR item_id = :id ORDER BY revision;

-- name: ids_starting
SELECT id FROM work_events WHERE id GLOB :prefix || '*'
UNION
SELECT item_id FROM work_events WHERE item_id GLOB :prefix || '*'
LIMIT 2;

-- name: texts
SELECT * FROM work_events
WHERE fields IS NOT NULL AND (:screening IS NULL OR screening = :screening)
  AND (:namespace IS NULL OR namespace = :namespace)
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY at;

-- name: count_held
SELECT count(*) FROM work_events WHERE screening = 'held'
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)));

-- name: save
INSERT INTO work_events (id, item_id, type, namespace, author, to_agent, sensitivity, created_at,
                         revision, action, agent, at, status, claimed_by, due_at, expires_at,
                         screening, verdict, owed, findings, fields)
VALUES (:id, :item_id, :type, :namespace, :author, :to_agent, :sensitivity, :created_at,
        :revision, :action, :agent, :at, :status, :claimed_by, :due_at, :expires_at,
        :screening, :verdict, 'verdict', :findings, :fields)
ON CONFLICT (id) DO UPDATE
SET screening = excluded.screening, verdict = excluded.verdict, findings = excluded.findings,
    fields = excluded.fields, owed = coalesce(owed, 'verdict');

-- name: delete_diverged
DELETE FROM work_events
WHERE item_id = :item_id AND revision >= :revision
  AND EXISTS (SELECT 1 FROM work_events
              WHERE item_id = :item_id AND revision = :revision AND id <> :id);

-- name: owe_copies
UPDATE work_events SET owed = 'copy';

-- name: owed
WITH sendable AS NOT MATERIALIZED (
    SELECT * FROM work_events
    WHERE owed IS NOT NULL
      AND (owed = 'verdict' OR sensitivity IN (SELECT value FROM json_each(:sensitivities)))
)
SELECT * FROM sendable
WHERE item_id IN (SELECT item_id FROM sendable ORDER BY item_id LIMIT :limit)
ORDER BY item_id, revision;

-- name: settle
UPDATE work_events SET owed = NULL WHERE id = :id AND verdict = :verdict;

-- name: any_expired
SELECT 1 FROM work_events e
WHERE expires_at <= :now
  AND revision = (SELECT max(revision) FROM work_events WHERE item_id = e.item_id)
LIMIT 1;

-- name: delete_expired
DELETE FROM work_events
WHERE item_id IN (
    SELECT item_id FROM work_events e
    WHERE expires_at <= :now
      AND revision = (SELECT max(revision) FROM work_events WHERE item_id = e.item_id));

-- name: delete_outdated
DELETE FROM work_events
WHERE id IN (
    SELECT id FROM work_events
    WHERE namespace = :namespace AND author = :author AND type = :type AND type <> 'task'
      AND to_agent IS :to_agent
    ORDER BY created_at DESC
    LIMIT -1 OFFSET CASE :type WHEN 'checkpoint' THEN 1 ELSE 20 END);

-- name: passed_in_quarantine
SELECT e.* FROM quarantines q
CROSS JOIN work_events e
WHERE e.screening = 'passed' AND e.agent = q.agent AND e.at >= coalesce(json_extract(q.record, '$.since'), '')
  AND e.fields IS NOT NULL;

-- name: held_for_a_restored_agent
SELECT e.* FROM work_events e
JOIN agents a ON a.name = e.agent
WHERE e.screening = 'held' AND a.revoked_at IS NULL
  AND json_extract(e.findings, '$[0].gate') = 'policy';
