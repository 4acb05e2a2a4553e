-- The main reason why a candidate waits. A risky text is named as such even when it also conflicts.
ALTER TABLE candidates ADD COLUMN reason_held TEXT AS (CASE
    WHEN action = 'feedback' THEN verdict
    WHEN action IN ('merge', 'archive') THEN action
    WHEN instr(json(findings), '"gate":"injection"') THEN 'injection'
    WHEN instr(json(findings), '"rule":"risky_advice"') THEN 'risky_advice'
    WHEN instr(json(findings), '"gate":"personal_data"') THEN 'personal_data'
    WHEN action = 'revise' THEN 'revise'
    WHEN json_extract(content, '$.supersedes') IS NOT NULL THEN 'supersedes'
    WHEN instr(json(findings), '"gate":"conflict"') THEN 'conflict'
    WHEN instr(json(findings), '"gate":"quality"') THEN 'quality'
    WHEN instr(json(findings), '"gate":"source"') THEN 'source'
    WHEN instr(json(findings), '"gate":"duplicate"') THEN 'duplicate'
    ELSE 'policy' END);

-- First what may be misleading agents now, then what is risky, then the routine, then tidying.
ALTER TABLE candidates ADD COLUMN urgency INTEGER AS (CASE reason_held
    WHEN 'wrong' THEN 1 WHEN 'conflict' THEN 2 WHEN 'outdated' THEN 3 WHEN 'supersedes' THEN 4
    WHEN 'revise' THEN 5 WHEN 'injection' THEN 6 WHEN 'risky_advice' THEN 6
    WHEN 'personal_data' THEN 7 WHEN 'policy' THEN 8 WHEN 'duplicate' THEN 9 WHEN 'source' THEN 10
    WHEN 'quality' THEN 11 WHEN 'merge' THEN 12 ELSE 13 END);

CREATE INDEX candidates_by_urgency
    ON candidates (status, urgency, submitted_at, id, namespace, agent, via, deferred_until)
    WHERE status = 'pending';
CREATE INDEX candidates_waiting ON candidates (status, via, namespace, deferred_until)
    WHERE status = 'pending';
CREATE INDEX candidates_corroborating ON candidates (twin_id)
    WHERE corroborates AND memory_id IS NULL;
