-- name: append
INSERT INTO audit (seq, at, action, actor, namespace, candidate_id, memory_id, revision, proposer,
                   policy_version, detail, previous_hash, hash)
VALUES (:seq, :at, :action, :actor, :namespace, :candidate_id, :memory_id, :revision, :proposer,
        :policy_version, :detail, :previous_hash, :hash);

-- name: hash_at
SELECT hash FROM audit WHERE seq = :seq;

-- name: after
SELECT * FROM audit WHERE seq > :seq ORDER BY seq LIMIT :limit;

-- name: stored
SELECT * FROM audit ORDER BY seq;

-- name: find
SELECT * FROM audit
WHERE seq < :before
  AND (:action IS NULL OR action = :action OR action GLOB :action || '.*'
       OR action GLOB '*.' || :action)
  AND (:actor IS NULL OR actor = :actor OR proposer = :actor
       OR :actor IN (json_extract(detail, '$.agent'), json_extract(detail, '$.reviewer')))
  AND (:namespace IS NULL OR namespace = :namespace)
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
  AND (:id IS NULL OR instr(memory_id, lower(:id)) = 1 OR instr(candidate_id, lower(:id)) = 1)
  AND (:since IS NULL OR at >= :since)
ORDER BY seq DESC
LIMIT :limit;

-- name: started_at
SELECT at FROM audit ORDER BY seq LIMIT 1;

-- name: changed_after
SELECT seq, memory_id FROM audit WHERE seq > :seq AND memory_id IS NOT NULL ORDER BY seq LIMIT :limit;

-- name: drop_after
DELETE FROM audit WHERE seq > :seq;
