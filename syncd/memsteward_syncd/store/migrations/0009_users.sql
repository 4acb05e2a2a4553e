-- Who may act for end users: an agent that names them, and the users of a namespace's issuer.

ALTER TABLE agents ADD COLUMN for_users INTEGER NOT NULL DEFAULT 0;
ALTER TABLE namespaces ADD COLUMN issuer TEXT;
