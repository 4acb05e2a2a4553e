-- name: every
SELECT sources.*,
    (SELECT coalesce(sum(failed), 0) FROM source_marks WHERE source = sources.name) AS failed
FROM sources ORDER BY name;

-- name: add
INSERT INTO sources (name, kind, path, namespace, approve, added_at, project, proposed)
VALUES (:name, :kind, :path, :namespace, :approve, :added_at, :project, 0);

-- name: remove
DELETE FROM sources WHERE name = :name;

-- name: checked
UPDATE sources SET checked_at = :at, error = :error WHERE name = :name;

-- name: changed
UPDATE sources SET changed_at = :at, proposed = proposed + :proposed WHERE name = :name;

-- name: marks
SELECT file, signature, size, lines, failed FROM source_marks WHERE source = :source;

-- name: mark
-- The source may have been removed while it was being read.
REPLACE INTO source_marks (source, file, signature, size, lines, failed)
SELECT name, :file, :signature, :size, :lines, :failed FROM sources WHERE name = :source;

-- name: unmark
DELETE FROM source_marks WHERE source = :source AND file = :file;
