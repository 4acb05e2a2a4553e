ALTER TABLE memories ADD COLUMN subject TEXT;
ALTER TABLE candidates ADD COLUMN subject TEXT;
ALTER TABLE candidates ADD COLUMN observation TEXT;

CREATE INDEX memories_by_subject ON memories (subject, namespace) WHERE subject IS NOT NULL;
CREATE INDEX candidates_by_subject ON candidates (subject, namespace, decided_at)
    WHERE subject IS NOT NULL;

-- Each subject has a daily cap of its own, apart from that of the agent which serves them all.
DROP INDEX candidates_approved_automatically;
CREATE INDEX candidates_approved_automatically ON candidates (agent, decided_at)
    WHERE automatic AND status = 'approved' AND action = 'add' AND subject IS NULL;

CREATE TABLE requests (
    id           TEXT PRIMARY KEY,
    type         TEXT NOT NULL,
    namespace    TEXT NOT NULL,
    agent        TEXT,
    subject      TEXT,
    submitted_at TEXT NOT NULL,
    decided_at   TEXT NOT NULL
) WITHOUT ROWID;

CREATE INDEX requests_by_subject ON requests (subject, namespace) WHERE subject IS NOT NULL;
