-- name: get
SELECT * FROM agents WHERE name = :name;

-- name: every
SELECT * FROM agents ORDER BY name;

-- name: save
INSERT INTO agents (name, token_hash, clearance, per_minute, auto_per_day, grants, created_at,
                    revoked_at, for_users)
VALUES (:name, :token_hash, :clearance, :per_minute, :auto_per_day, :grants, :created_at,
        :revoked_at, :for_users)
ON CONFLICT (name) DO UPDATE
SET token_hash = excluded.token_hash, clearance = excluded.clearance,
    per_minute = excluded.per_minute, auto_per_day = excluded.auto_per_day,
    grants = excluded.grants, revoked_at = excluded.revoked_at, for_users = excluded.for_users;

-- name: activity
SELECT count(*) AS proposed,
       count(*) FILTER (WHERE status = 'approved') AS approved,
       count(*) FILTER (WHERE status = 'rejected') AS rejected,
       count(*) FILTER (WHERE status = 'pending') AS pending,
       count(*) FILTER (WHERE status = 'duplicate') AS duplicate
FROM candidates
WHERE agent = :name AND action = 'add';

-- name: last_seen
SELECT agent, max(at) AS at
FROM (SELECT agent, max(submitted_at) AS at FROM candidates WHERE agent IS NOT NULL GROUP BY agent
      UNION ALL
      SELECT substr(key, length('last_read:') + 1), value FROM meta WHERE key GLOB 'last_read:*')
GROUP BY agent;

-- name: quarantine
SELECT record FROM quarantines WHERE agent = :name;

-- name: save_quarantine
INSERT OR REPLACE INTO quarantines (agent, record) VALUES (:name, :record);

-- name: stay_revoked
UPDATE quarantines SET record = json_set(record, '$.was_revoked', json('true'))
WHERE agent = :name AND NOT json_extract(record, '$.was_revoked');

-- name: end_quarantine
DELETE FROM quarantines WHERE agent = :name;

-- name: get_namespace
SELECT * FROM namespaces WHERE name = :name;

-- name: namespaces
SELECT * FROM namespaces ORDER BY name;

-- name: save_namespace
INSERT OR REPLACE INTO namespaces (name, open, issuer, created_at)
VALUES (:name, :open, :issuer, :created_at);
