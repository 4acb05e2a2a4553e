-- name: owed
SELECT m.id, m.namespace, m.owner, m.created_at, r.*
FROM mentions_owed AS o
CROSS JOIN memories AS m ON m.id = o.memory_id
CROSS JOIN revisions AS r ON r.memory_id = m.id AND r.revision = m.revision
LIMIT :limit;

-- name: clear
DELETE FROM mentions WHERE memory_id = :id;

-- name: settle
DELETE FROM mentions_owed WHERE memory_id = :id;

-- name: add
INSERT INTO mentions (memory_id, place, namespace, type, subject, subject_key, object, object_key)
VALUES (:memory_id, :place, :namespace, :type, :subject, :subject_key, :object, :object_key);

-- name: of_memory
SELECT * FROM mentions WHERE memory_id = :id ORDER BY place;

-- name: by_object
SELECT n.*
FROM mentions AS n INDEXED BY mentions_by_object CROSS JOIN memories AS m ON m.id = n.memory_id
WHERE n.namespace = :namespace AND n.object_key = :key AND n.type = :type
ORDER BY m.updated_at DESC, m.id;

-- name: by_subject
SELECT n.*
FROM mentions AS n INDEXED BY mentions_by_subject CROSS JOIN memories AS m ON m.id = n.memory_id
WHERE n.namespace = :namespace AND n.subject_key = :key AND n.type = :type
ORDER BY m.updated_at DESC, m.id;
