-- Memories and candidates that changed, with which the waiting candidates have yet to be compared.
CREATE TABLE rechecks (
    item_id TEXT PRIMARY KEY
) WITHOUT ROWID;

-- The hub learns which memories the candidates that already wait dispute.
INSERT INTO outbox (kind, key, priority, queued_at)
SELECT 'contest', id, 3, submitted_at FROM candidates WHERE status = 'pending';
