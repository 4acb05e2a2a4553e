-- name: enqueue
INSERT OR REPLACE INTO outbox (kind, key, priority, queued_at) VALUES (:kind, :key, :priority, :at);

-- name: enqueue_all
INSERT OR IGNORE INTO outbox (kind, key, priority, queued_at)
SELECT :kind, key, :priority, :at
FROM (SELECT name AS key FROM namespaces WHERE :kind = 'namespace'
      UNION ALL SELECT name FROM agents WHERE :kind = 'agent'
      UNION ALL SELECT id FROM tombstones WHERE :kind = 'memory'
      -- A hub that comes back may still hold what a lost store had withdrawn.
      UNION ALL SELECT item_id FROM denials WHERE :kind = 'memory' AND revision > 0
      UNION ALL SELECT id FROM memories WHERE :kind IN ('memory', 'vector')
      UNION ALL SELECT DISTINCT memory_id FROM served WHERE :kind = 'readers'
      UNION ALL SELECT id FROM candidates WHERE :kind = 'contest' AND status = 'pending'
      -- The empty key has the hub drop the contests of all other candidates.
      UNION ALL SELECT '' WHERE :kind = 'contest'
      UNION ALL SELECT id FROM requests WHERE :kind = 'receipt'
      UNION ALL SELECT id FROM candidates WHERE :kind = 'receipt' AND via = 'hub');

-- name: set_priority
UPDATE outbox SET priority = :priority WHERE kind = :kind AND key = :key;

-- name: due
SELECT version, kind, key, attempts FROM outbox INDEXED BY outbox_in_order
WHERE priority <= :priority AND version <= :up_to_version
  -- No retry lies further ahead than five minutes, unless the clock was set back.
  AND (retry_at IS NULL OR retry_at <= :at OR julianday(retry_at) > julianday('now', '+6 minutes'))
ORDER BY priority, version
LIMIT :limit;

-- name: done
DELETE FROM outbox WHERE version = :version;

-- name: set_aside
UPDATE outbox SET attempts = attempts + 1, error = :error, retry_at = :retry_at
WHERE version = :version;

-- name: retry_now
UPDATE outbox SET retry_at = NULL WHERE retry_at IS NOT NULL;

-- name: stuck
SELECT kind, key AS id, error
FROM (SELECT kind, key, error FROM outbox WHERE error IS NOT NULL ORDER BY version)
UNION ALL
SELECT 'inbox', id, error FROM inbox_faults;

-- name: size
SELECT count(*) FROM outbox;

-- name: oldest
SELECT min(queued_at) FROM outbox WHERE priority <= :priority;

-- name: newest_version
SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'outbox';

-- name: reserve_version
INSERT INTO outbox (version, kind, key, priority, queued_at) VALUES (:version, '', '', 0, '');

-- name: renumber
INSERT OR REPLACE INTO outbox (kind, key, priority, queued_at)
SELECT kind, key, priority, queued_at FROM outbox WHERE version <= :version ORDER BY version;

-- name: queued_between
SELECT kind, key FROM outbox WHERE kind IN ('memory', 'vector') AND key > :after AND key <= :last;

-- name: is_queued
SELECT 1 FROM outbox WHERE kind = :kind AND key = :key;

-- name: sizes
SELECT kind, count(*) AS total FROM outbox GROUP BY kind;

-- name: has_priority
SELECT 1 FROM outbox WHERE priority = :priority LIMIT 1;
