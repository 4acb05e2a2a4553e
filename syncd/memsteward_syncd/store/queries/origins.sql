-- name: get
SELECT * FROM origins WHERE key = :key;

-- name: save
REPLACE INTO origins (key, collection, digest, state, candidate_id, item_id)
VALUES (:key, :collection, :digest, :state, :candidate_id, :item_id);

-- name: page
SELECT * FROM origins WHERE collection = :collection AND key > :after ORDER BY key LIMIT :limit;

-- name: is_shared
-- Whether another record of the collection folded into the same memory, and still says so.
SELECT 1 FROM origins
WHERE item_id = :item_id AND collection = :collection AND key != :key
    AND state IN ('current', 'waiting')
LIMIT 1;

-- name: project
SELECT project FROM origin_projects WHERE collection = :collection;

-- name: save_project
REPLACE INTO origin_projects (collection, project) VALUES (:collection, :project);

-- name: cite
REPLACE INTO citations (candidate_id, path, fingerprint)
SELECT id, :path, :fingerprint FROM candidates WHERE id = :candidate_id AND content IS NOT NULL;

-- name: cited
-- For each active memory, the citation of the last approved candidate that has one.
SELECT memories.id, citations.path, citations.fingerprint, max(candidates.memory_revision)
FROM citations
CROSS JOIN candidates ON candidates.id = citations.candidate_id AND candidates.status = 'approved'
CROSS JOIN memories ON memories.id = candidates.memory_id AND memories.status = 'active'
GROUP BY memories.id
ORDER BY citations.path, memories.id;
