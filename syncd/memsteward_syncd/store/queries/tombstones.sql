-- name: add
INSERT OR IGNORE INTO tombstones (id, revision, forgotten_at) VALUES (:id, :revision, :at);

-- name: revision
SELECT revision FROM tombstones WHERE id = :id;

-- name: ids_starting
SELECT id FROM tombstones WHERE id >= :prefix AND id < :prefix || 'g' LIMIT 2;

-- name: ids
-- A tombstone that came from elsewhere has no namespace, and goes into every bundle.
SELECT t.id FROM tombstones AS t
WHERE :namespace IS NULL OR NOT EXISTS (
    SELECT 1 FROM audit WHERE memory_id = t.id AND action = 'memory.forgotten'
                          AND namespace != :namespace)
ORDER BY t.id;

-- name: count
SELECT count(*) FROM tombstones;
