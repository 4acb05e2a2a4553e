-- name: get
SELECT m.id, m.namespace, m.owner, m.created_at, r.*
FROM memories AS m JOIN revisions AS r ON r.memory_id = m.id AND r.revision = m.revision
WHERE m.id = :id
  AND (:view IS NULL OR m.namespace IN (SELECT value FROM json_each(:view)));

-- name: ids_starting
SELECT id FROM memories WHERE id >= :prefix AND id < :prefix || 'g'
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
LIMIT 2;

-- name: save
INSERT INTO memories (id, namespace, owner, created_at, revision, updated_at, status, kind, layer,
                      scope, sensitivity, valid_from, valid_until, expires_at, subject)
VALUES (:id, :namespace, :owner, :created_at, :revision, :at, :status, :kind, :layer, :scope,
        :sensitivity, :valid_from, :valid_until, :expires_at, :subject)
ON CONFLICT (id) DO UPDATE
SET revision = excluded.revision, updated_at = excluded.updated_at, status = excluded.status,
    kind = excluded.kind, layer = excluded.layer, scope = excluded.scope,
    sensitivity = excluded.sensitivity, valid_from = excluded.valid_from,
    valid_until = excluded.valid_until, expires_at = excluded.expires_at,
    subject = excluded.subject;

-- name: add_revision
INSERT INTO revisions (memory_id, revision, change, actor, at, status, superseded_by, replaced_id,
                       undo_to, text_key, content)
VALUES (:id, :revision, :change, :actor, :at, :status, :superseded_by, :replaced_id, :undo_to,
        :text_key, :content);

-- name: history
SELECT * FROM revisions WHERE memory_id = :id ORDER BY revision;

-- name: find
SELECT m.id, m.namespace, m.owner, m.created_at, r.*
FROM memories AS m INDEXED BY memories_by_update
CROSS JOIN revisions AS r ON r.memory_id = m.id AND r.revision = m.revision
WHERE (:namespace IS NULL OR m.namespace = :namespace)
  AND (:subject IS NULL OR m.subject = :subject)
  AND (:view IS NULL OR m.namespace IN (SELECT value FROM json_each(:view)))
  AND (:ids IS NULL OR m.id IN (SELECT value FROM json_each(:ids)))
  AND (:owner IS NULL OR m.owner = :owner)
  AND (:kind IS NULL OR m.kind = :kind)
  AND (:layer IS NULL OR m.layer = :layer)
  AND (:scope IS NULL OR m.scope = :scope)
  AND (:sensitivity IS NULL OR m.sensitivity = :sensitivity)
  AND (:period = 'all' OR :period = CASE
      WHEN m.status = 'archived' THEN 'archived'
      WHEN m.valid_until <= :at OR m.expires_at <= :at THEN 'past'
      WHEN m.valid_from > :at THEN 'future'
      ELSE 'current' END)
  AND (:tag IS NULL OR EXISTS (SELECT 1 FROM json_each(r.content, '$.tags') WHERE value = :tag))
  -- LIKE is far cheaper than mentions(), but can rule out only ASCII text.
  AND (:words IS NULL OR r.content LIKE '%' || :longest_word || '%'
       OR length(r.content) <> length(CAST(r.content AS BLOB)))
  AND (:words IS NULL OR mentions(
      json_extract(r.content, '$.title', '$.summary', '$.body', '$.source', '$.tags'), :words))
ORDER BY m.updated_at DESC
LIMIT :limit OFFSET :offset;

-- name: holding
-- The term is letters and digits, which LIKE takes as they are.
SELECT m.id FROM memories AS m
CROSS JOIN revisions AS r ON r.memory_id = m.id AND r.revision = m.revision
WHERE (:namespace IS NULL OR m.namespace = :namespace)
  AND (:subject IS NULL OR m.subject = :subject)
  AND (:view IS NULL OR m.namespace IN (SELECT value FROM json_each(:view)))
  AND (r.content LIKE '%' || :term || '%' OR length(:term) <> length(CAST(:term AS BLOB)))
  AND mentions(
      json_extract(r.content, '$.title', '$.summary', '$.body', '$.source', '$.tags'), :term);

-- name: in_order
SELECT m.id, m.namespace, m.owner, m.created_at, r.*
FROM memories AS m CROSS JOIN revisions AS r ON r.memory_id = m.id AND r.revision = m.revision
WHERE (:namespace IS NULL OR m.namespace = :namespace)
  AND (:subject IS NULL OR m.subject = :subject)
ORDER BY m.rowid;

-- name: of_subject
SELECT id FROM memories WHERE subject = :subject AND namespace = :namespace;

-- name: totals
SELECT namespace,
       CASE WHEN status = 'archived' THEN 'archived'
            WHEN valid_until <= :at OR expires_at <= :at THEN 'past'
            WHEN valid_from > :at THEN 'future'
            ELSE 'current' END AS period,
       count(*) AS total
FROM memories
GROUP BY namespace, period;

-- name: ever_with_text
SELECT DISTINCT memory_id FROM revisions WHERE text_key = :text_key;

-- name: superseded_by
SELECT m.id
FROM revisions AS r JOIN memories AS m ON m.id = r.memory_id AND m.revision = r.revision
WHERE r.superseded_by = :id;

-- name: owned_since
SELECT id FROM memories WHERE owner = :owner AND created_at >= coalesce(:since, '')
ORDER BY created_at DESC;

-- name: text_keys
SELECT DISTINCT text_key FROM revisions WHERE memory_id = :id;

-- name: delete
DELETE FROM memories WHERE id = :id;

-- name: expired
SELECT id FROM memories WHERE status = 'active' AND expires_at <= :before AND subject IS NULL
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY expires_at DESC;

-- name: unused
-- Framing and rules (L0, L1) hold whether or not anyone asks.
SELECT id FROM memories AS m
WHERE status = 'active' AND layer IN ('L2', 'L3') AND updated_at < :before AND subject IS NULL
  AND (valid_from IS NULL OR valid_from < :before) AND valid_until IS NULL AND expires_at IS NULL
  AND NOT EXISTS (SELECT 1 FROM served WHERE memory_id = m.id AND at >= :before)
  -- An import keeps a memory's old dates, so its arrival here counts too.
  AND NOT EXISTS (SELECT 1 FROM audit WHERE memory_id = m.id AND at >= :before)
ORDER BY updated_at;

-- name: unarchived
SELECT id FROM memories WHERE namespace = :namespace AND status != 'archived' AND subject IS NULL
ORDER BY rowid;

-- name: ids_between
SELECT id FROM memories WHERE id > :after AND id <= :last;

-- name: bodies
-- Of every revision, and of each candidate that is not a memory.
SELECT memory_id, json_extract(content, '$.body') FROM revisions
WHERE :ids IS NULL OR memory_id IN (SELECT value FROM json_each(:ids))
UNION ALL
SELECT id, json_extract(content, '$.body') FROM candidates
WHERE content IS NOT NULL AND status <> 'approved' AND action = 'add'
  AND (:ids IS NULL OR id IN (SELECT value FROM json_each(:ids)));

-- name: revisions
SELECT id, revision FROM memories;
