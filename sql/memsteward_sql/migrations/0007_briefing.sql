-- A briefing leads with rules and preferences of any layer, ranked by who supports them.

create index on memsteward.memories (tenant_id) where kind in ('rule', 'preference');
create index on memsteward.audit ((detail ->> 'supports')) where detail ->> 'supports' is not null;
