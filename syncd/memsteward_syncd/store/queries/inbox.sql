-- name: set_aside
INSERT OR REPLACE INTO inbox_faults (id, error, retry_at) VALUES (:id, :error, :retry_at);

-- name: faults
SELECT id, retry_at FROM inbox_faults;

-- name: clear_fault
DELETE FROM inbox_faults WHERE id = :id;

-- name: clear_faults
DELETE FROM inbox_faults;
