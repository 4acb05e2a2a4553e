-- name: next_position
-- Here and below, the column `namespace` holds a space.
SELECT coalesce(max(position), 0) + 1 FROM neighbour_journal WHERE namespace = ?;

-- name: append
INSERT INTO neighbour_journal (namespace, position, nonce, removes, model, signs, sketches)
VALUES (?, ?, ?, ?, ?, ?, ?);

-- name: blank
UPDATE neighbour_journal SET model = NULL, signs = NULL, sketches = NULL
WHERE namespace = ? AND position = ?;

-- name: drop_if_empty
DELETE FROM neighbour_journal
WHERE namespace = (SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM neighbour_items WHERE namespace = ?1));

-- name: journal_from
SELECT position, nonce, removes, model, signs, sketches FROM neighbour_journal
WHERE namespace = ? AND position >= ? ORDER BY position;

-- name: add_item
INSERT INTO neighbour_items (item_id, namespace, position, model, vector) VALUES (?, ?, ?, ?, ?);

-- name: find_item
SELECT namespace, position FROM neighbour_items WHERE item_id = ?;

-- name: delete_item
DELETE FROM neighbour_items WHERE item_id = ?;

-- name: vector
SELECT vector FROM neighbour_items WHERE item_id = ? AND model = ?;

-- name: items_at
SELECT position, item_id, CASE WHEN model = ? THEN vector END FROM neighbour_items
WHERE namespace = ? AND position IN (SELECT value FROM json_each(?));
