-- name: get_meta
SELECT value FROM meta WHERE key = :key;

-- name: set_meta
INSERT OR REPLACE INTO meta (key, value) VALUES (:key, :value);

-- name: clear_meta
DELETE FROM meta WHERE key = :key;
