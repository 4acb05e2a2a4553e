-- name: candidates
SELECT namespace, status, count(*) AS total FROM candidates GROUP BY namespace, status;

-- name: findings
SELECT json_extract(finding.value, '$.gate') AS gate, count(DISTINCT candidates.id) AS total
FROM candidates, json_each(candidates.findings) AS finding
WHERE :namespace IS NULL OR namespace = :namespace
GROUP BY gate;

-- name: flow
-- Naming every status lets the first count use candidates_by_status.
SELECT (SELECT count(*) FROM candidates
        WHERE status IN ('pending', 'approved', 'rejected', 'duplicate')
          AND submitted_at >= :since AND submitted_at < :until
          AND verdict IS NOT 'helpful'
          AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))) AS proposed,
       count(*) FILTER (WHERE automatic) AS automatic,
       count(*) FILTER (WHERE NOT automatic) AS reviewed
FROM candidates
WHERE decided_at >= :since AND decided_at < :until AND verdict IS NOT 'helpful'
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)));

-- name: outcomes
SELECT count(*) FILTER (WHERE status = 'approved') AS remembered,
       count(*) FILTER (WHERE status = 'approved' AND automatic) AS automatic,
       count(*) FILTER (WHERE status = 'rejected') AS rejected,
       count(*) FILTER (WHERE status = 'rejected' AND EXISTS (
           SELECT 1 FROM json_each(findings) WHERE json_extract(value, '$.gate') = 'secret'
       )) AS secrets,
       count(*) FILTER (WHERE status = 'duplicate') AS folded,
       (SELECT count(*) FROM memories
        WHERE updated_at > :since AND updated_at <= :until AND status <> 'active'
          AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view))))
       + (SELECT count(*) FROM tombstones
          WHERE :view IS NULL AND forgotten_at > :since AND forgotten_at <= :until) AS withdrawn
FROM candidates
WHERE action = 'add' AND decided_at > :since AND decided_at <= :until
  AND (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)));

-- name: overdue
SELECT namespace, count(*), max(coalesce(deferred_until, submitted_at)) FROM candidates
WHERE status = 'pending' AND coalesce(deferred_until, submitted_at) < :before
GROUP BY namespace ORDER BY 2 DESC;

-- name: backlog
SELECT namespace, count(*), min(coalesce(deferred_until, submitted_at)) FROM candidates
WHERE status = 'pending' GROUP BY namespace;

-- name: decisions
SELECT namespace, substr(action, length('candidate.') + 1),
       CASE WHEN actor = 'policy' THEN 'policy' ELSE 'person' END, count(*)
FROM audit
WHERE seq > :after AND seq <= :last
  AND action IN ('candidate.approved', 'candidate.rejected', 'candidate.folded', 'candidate.held')
GROUP BY 1, 2, 3;

-- name: rules
-- A held candidate's findings come again with a person's decision, and count once.
SELECT rule.value, count(*) FROM audit, json_each(audit.detail, '$.rules') AS rule
WHERE seq > :after AND seq <= :last AND action GLOB 'candidate.*'
  AND (actor = 'policy' OR action = 'candidate.held')
GROUP BY 1;

-- name: holds
-- What waits now, and what people decided since then, by the rules that held it.
SELECT json_extract(finding.value, '$.gate') AS gate,
       coalesce(json_extract(finding.value, '$.rule'), '') AS rule,
       min(json_extract(finding.value, '$.message')) AS example,
       count(DISTINCT c.id) FILTER (WHERE status = 'pending') AS waiting,
       count(DISTINCT c.id) FILTER (
           WHERE status = 'pending' AND coalesce(deferred_until, '') <= :at) AS due,
       count(DISTINCT c.id) FILTER (WHERE status = 'approved') AS approved,
       count(DISTINCT c.id) FILTER (WHERE status = 'rejected') AS rejected,
       count(DISTINCT c.id) FILTER (WHERE status = 'duplicate') AS merged
FROM (SELECT * FROM candidates WHERE status = 'pending'
      UNION ALL
      SELECT * FROM candidates WHERE decided_at >= :since AND NOT automatic) AS c,
     json_each(c.findings) AS finding
WHERE (:view IS NULL OR namespace IN (SELECT value FROM json_each(:view)))
GROUP BY 1, 2
ORDER BY waiting DESC, approved + rejected + merged DESC, 1, 2;
