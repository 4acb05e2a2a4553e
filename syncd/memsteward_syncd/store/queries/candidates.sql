-- name: get
SELECT * FROM candidates WHERE id = :id
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)));

-- name: ids_starting
SELECT id FROM candidates WHERE id >= :prefix AND id < :prefix || 'g'
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
LIMIT 2;

-- name: save
INSERT OR REPLACE INTO candidates (
    id, version, action, via, namespace, agent, status, content, text_key, past, target_id,
    target_revision, verdict, note, findings, memory_id, memory_revision, twin_id, corroborates,
    submitted_at, deferred_until, decided_at, decided_by, automatic, reason, subject, observation)
VALUES (
    :id, :version, :action, :via, :namespace, :agent, :status, :content, :text_key, :past,
    :target_id, :target_revision, :verdict, :note, :findings, :memory_id, :memory_revision,
    :twin_id, :corroborates, :submitted_at, :deferred_until, :decided_at, :decided_by, :automatic,
    :reason, :subject, :observation);

-- name: waiting
SELECT * FROM candidates
WHERE status = 'pending'
  AND (:namespace IS NULL OR namespace = :namespace)
  AND (:agent IS NULL OR agent = :agent)
  AND (:via IS NULL OR via = :via)
  AND (:subject IS NULL OR subject = :subject)
  AND (:due IS NULL OR deferred_until IS NULL OR deferred_until <= :due)
  AND (:gate IS NULL OR EXISTS (
      SELECT 1 FROM json_each(findings) WHERE json_extract(value, '$.gate') = :gate))
  AND (:rule IS NULL OR EXISTS (
      SELECT 1 FROM json_each(findings) WHERE coalesce(json_extract(value, '$.rule'), '') = :rule))
ORDER BY submitted_at, id
LIMIT :limit OFFSET :offset;

-- name: ranked
-- What other agents have corroborated goes first among its kind. There is little of it, so the
-- rest is read in the order of its index, and only as far as the page reaches.
WITH chosen AS NOT MATERIALIZED (
    SELECT id, urgency, submitted_at FROM candidates
    WHERE status = 'pending'
      AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
      AND (:namespace IS NULL OR namespace = :namespace)
      AND (:agent IS NULL OR agent = :agent)
      AND (:via IS NULL OR via = :via)
      AND (:subject IS NULL OR subject = :subject)
      AND (:due IS NULL OR deferred_until IS NULL OR deferred_until <= :due)
      AND (coalesce(:gate, :rule) IS NULL OR EXISTS (
          SELECT 1 FROM json_each(findings)
          WHERE coalesce(json_extract(value, '$.gate') = :gate, :gate IS NULL)
            AND (:rule IS NULL OR coalesce(json_extract(value, '$.rule'), '') = :rule)))
), backed AS MATERIALIZED (
    SELECT twin_id AS id, count(*) AS backers FROM candidates
    WHERE corroborates AND memory_id IS NULL GROUP BY twin_id
), page AS (
    SELECT id, urgency, backers, submitted_at FROM backed CROSS JOIN chosen USING (id)
    UNION ALL
    SELECT * FROM (
        SELECT id, urgency, 0, submitted_at FROM chosen WHERE id NOT IN (SELECT id FROM backed)
        ORDER BY urgency, submitted_at, id
        LIMIT CASE WHEN :limit < 0 THEN -1 ELSE :limit + :offset END)
    ORDER BY 2, 3 DESC, 4, 1
    LIMIT :limit OFFSET :offset
)
SELECT id, c.reason_held FROM page CROSS JOIN candidates AS c USING (id)
ORDER BY page.urgency, page.backers DESC, page.submitted_at, id;

-- name: nth_latest
SELECT submitted_at FROM candidates
WHERE action = 'add' AND via = 'hub' AND submitted_at >= :since
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY submitted_at DESC
LIMIT 1 OFFSET :number - 1;

-- name: with_text
SELECT * FROM candidates INDEXED BY candidates_by_text
WHERE text_key = :text_key AND status = :status ORDER BY submitted_at;

-- name: about
SELECT * FROM candidates WHERE target_id = :id
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY submitted_at;

-- name: same_feedback
-- The first of a kind comes before its repeats, so the scan ends early however many there are.
SELECT * FROM candidates INDEXED BY candidates_by_target
WHERE target_id = :target_id AND target_revision = :target_revision AND action = 'feedback'
  AND status IN ('pending', 'approved') AND agent IS :agent AND subject IS :subject
  AND verdict = :verdict AND note IS :note
LIMIT 1;

-- name: folded_into
SELECT * FROM candidates INDEXED BY candidates_by_twin
WHERE twin_id = :id AND status = 'duplicate' ORDER BY submitted_at;

-- name: tied_to
SELECT * FROM candidates WHERE id = :id OR memory_id = :id OR target_id = :id OR twin_id = :id;

-- name: sharing_text
SELECT * FROM candidates WHERE text_key = :text_key AND status IN ('pending', 'rejected');

-- name: approved_automatically
SELECT count(*) FROM candidates
WHERE agent = :agent AND decided_at > :since
  AND automatic AND status = 'approved' AND action = 'add' AND subject IS NULL;

-- name: approved_for_subject
SELECT count(*) FROM candidates INDEXED BY candidates_by_subject
WHERE subject = :subject AND namespace = :namespace AND decided_at > :since
  AND automatic AND status = 'approved' AND action = 'add';

-- name: of_subject
SELECT * FROM candidates WHERE subject = :subject AND namespace = :namespace;

-- name: subjects
SELECT namespace, subject FROM candidates WHERE subject IS NOT NULL
UNION SELECT namespace, subject FROM memories WHERE subject IS NOT NULL
UNION SELECT namespace, subject FROM requests WHERE subject IS NOT NULL;

-- name: namespaces_of
SELECT namespace FROM (
    SELECT namespace FROM candidates WHERE subject = :subject
    UNION SELECT namespace FROM memories WHERE subject = :subject)
WHERE :view IS NULL OR namespace IN (SELECT value FROM json_each(:view));

-- name: unlink
UPDATE candidates SET subject = NULL WHERE subject = :subject AND namespace = :namespace;

-- name: proposed_since
SELECT * FROM candidates
WHERE submitted_at >= :since AND action = 'add' AND via = 'hub' AND content IS NOT NULL
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY submitted_at, id;

-- name: reviewed_since
SELECT * FROM candidates
WHERE decided_at >= :since AND action = 'add' AND NOT automatic AND +via = 'hub'
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY decided_at DESC
LIMIT 2000;

-- name: count_waiting
SELECT count(*) FROM candidates
WHERE status = 'pending' AND (:namespace IS NULL OR namespace = :namespace)
  AND (:subject IS NULL OR subject = :subject)
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)));

-- name: count_due
SELECT count(*) FROM candidates
WHERE status = 'pending' AND (deferred_until IS NULL OR deferred_until <= :at)
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)));

-- name: deferred
SELECT * FROM candidates
WHERE status = 'pending' AND deferred_until > :at
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY deferred_until, id
LIMIT :limit OFFSET :offset;

-- name: decided
-- The audit chain has decisions in order already. Of one that was undone, only the last counts.
SELECT c.*
FROM audit AS a CROSS JOIN candidates AS c ON c.id = a.candidate_id
WHERE a.action IN ('candidate.approved', 'candidate.rejected', 'candidate.folded')
  AND c.status <> 'pending' AND c.verdict IS NOT 'helpful'
  AND (:view IS NULL OR c.namespace IN (SELECT value FROM json_each(:view)))
  AND NOT EXISTS (
      SELECT 1 FROM audit AS later
      WHERE later.candidate_id = a.candidate_id AND later.seq > a.seq
        AND later.action = 'candidate.reopened')
ORDER BY a.seq DESC
LIMIT :limit OFFSET :offset;

-- name: waiting_ids
SELECT id FROM candidates WHERE status = 'pending';

-- name: ways_in
SELECT DISTINCT via FROM candidates WHERE status = 'pending'
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
ORDER BY via;

-- name: count_curated
SELECT count(*) FROM candidates WHERE status = 'pending' AND via = 'curation' AND action = :action;

-- name: in_open_merge
SELECT 1 FROM candidates
WHERE (target_id = :id OR twin_id = :id) AND +status = 'pending' AND action = 'merge'
LIMIT 1;

-- name: is_backed
-- Another agent came to the same, or found it helpful.
SELECT 1 FROM candidates
WHERE ((twin_id = :id AND corroborates) OR (target_id = :id AND verdict = 'helpful'))
  AND +agent <> :agent
LIMIT 1;

-- name: exist
SELECT 1 FROM candidates
WHERE (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
LIMIT 1;

-- name: remembered
-- What nobody has looked at comes first. The inner query sorts from an index alone, and its LIMIT
-- keeps SQLite from flattening it, so that only the rows shown are read.
SELECT c.*
FROM (SELECT rowid FROM candidates
      WHERE +status = 'approved' AND action = 'add' AND decided_at > :since AND decided_at <= :until
      ORDER BY automatic DESC, decided_at DESC LIMIT -1) AS newest
CROSS JOIN candidates AS c ON c.rowid = newest.rowid
CROSS JOIN memories AS m ON m.id = c.id
WHERE m.status = 'active' AND m.subject IS NULL
  AND (:view IS NULL OR m.namespace IN (SELECT value FROM json_each(:view)))
LIMIT :limit;
