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
          AND verdict IS NOT 'helpful') AS proposed,
       count(*) FILTER (WHERE automatic) AS automatic,
       count(*) FILTER (WHERE NOT automatic) AS reviewed
FROM candidates
WHERE decided_at >= :since AND decided_at < :until AND verdict IS NOT 'helpful';

-- name: outcomes
SELECT count(*) FILTER (WHERE status = 'approved') AS remembered,
       count(*) FILTER (WHERE status = 'approved' AND automatic) AS automatic,
       count(*) FILTER (WHERE status = 'rejected') AS rejected,
       count(*) FILTER (WHERE status = 'rejected' AND EXISTS (
           SELECT 1 FROM json_each(findings) WHERE json_extract(value, '$.gate') = 'secret'
       )) AS secrets,
       count(*) FILTER (WHERE status = 'duplicate') AS folded,
       (SELECT count(*) FROM memories
        WHERE updated_at > :since AND updated_at <= :until AND status <> 'active')
       + (SELECT count(*) FROM tombstones
          WHERE forgotten_at > :since AND forgotten_at <= :until) AS withdrawn
FROM candidates
WHERE action = 'add' AND decided_at > :since AND decided_at <= :until;
