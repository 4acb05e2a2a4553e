-- name: add
INSERT OR IGNORE INTO served (memory_id, at, read_id, revision, agent, rpc)
VALUES (:memory_id, :at, :read_id, :revision, :agent, :rpc);

-- name: to_agent
SELECT 1 FROM served WHERE memory_id = :id AND agent = :agent LIMIT 1;

-- name: readers
SELECT agent, revision, count(*) AS reads, min(at) AS first_at, max(at) AS last_at
FROM served
WHERE memory_id = :id
GROUP BY agent, revision
ORDER BY last_at DESC;

-- name: prune
DELETE FROM served WHERE at < :before;

-- name: count
SELECT count(*) FROM served;

-- name: keep_first_and_last
DELETE FROM served WHERE (memory_id, at, read_id) IN (
    SELECT memory_id, at, read_id
    FROM (SELECT *, lag(at) OVER reader AS earlier, lead(at) OVER reader AS later FROM served
          WINDOW reader AS (PARTITION BY memory_id, agent, revision ORDER BY at))
    WHERE earlier IS NOT NULL AND later IS NOT NULL);
