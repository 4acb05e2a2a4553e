-- name: get
SELECT * FROM requests WHERE id = :id;

-- name: add
INSERT OR IGNORE INTO requests (id, type, namespace, agent, subject, submitted_at, decided_at)
VALUES (:id, :type, :namespace, :agent, :subject, :submitted_at, :decided_at);

-- name: unlink
UPDATE requests SET subject = NULL WHERE subject = :subject AND namespace = :namespace;
