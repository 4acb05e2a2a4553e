-- name: every
SELECT * FROM projections ORDER BY path;

-- name: save
INSERT INTO projections (path, namespace, scopes, max_sensitivity, follow, tombstones, notes,
                         conflicts)
VALUES (:path, :namespace, :scopes, :max_sensitivity, :follow, 0, 0, 0)
ON CONFLICT (path) DO UPDATE
SET namespace = excluded.namespace, scopes = excluded.scopes, follow = excluded.follow,
    max_sensitivity = excluded.max_sensitivity, signature = NULL;

-- name: refreshed
UPDATE projections
SET refreshed_at = :at, signature = :signature, tombstones = :tombstones, notes = :notes,
    conflicts = :conflicts, error = NULL
WHERE path = :path;

-- name: failed
UPDATE projections SET error = :error WHERE path = :path AND error IS NOT :error;

-- name: remove
DELETE FROM projections WHERE path = :path;

-- name: state
-- Changes whenever a refresh could give another result, also by the passing of time alone.
SELECT count(*), total(revision), max(updated_at), total(valid_from <= :at),
       total(valid_until <= :at), total(expires_at <= :at),
       (SELECT total(c.version) FROM projection_edits AS e
        JOIN candidates AS c ON c.id = e.candidate_id WHERE e.path = :path)
FROM memories WHERE namespace = :namespace;

-- name: edit
SELECT digest, candidate_id FROM projection_edits WHERE path = :path AND item = :item;

-- name: save_edit
REPLACE INTO projection_edits (path, item, digest, candidate_id)
VALUES (:path, :item, :digest, :candidate_id);

-- name: remove_edit
DELETE FROM projection_edits WHERE path = :path AND item = :item;
