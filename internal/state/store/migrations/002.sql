-- `ahead` is how far a record's id lies after its time, which it does once the clock has stepped back.
ALTER TABLE records ADD COLUMN ahead BIGINT DEFAULT 0;
CREATE INDEX records_ahead ON records (ahead) WHERE ahead > 0;
ALTER TABLE records ADD COLUMN user_id TEXT DEFAULT '';
CREATE INDEX records_user ON records (user_id, id) WHERE user_id <> '' AND kind <> 'result';
ALTER TABLE records ADD COLUMN would TEXT DEFAULT '';
CREATE INDEX records_observed ON records (id) WHERE would <> '';

-- Like agents, but for each of an agent's users and each key of a limit. These rows expire.
CREATE TABLE counters (name TEXT PRIMARY KEY, counters BYTEA, expires BIGINT);
CREATE INDEX counters_expiry ON counters (expires);

ALTER TABLE credentials ADD COLUMN member_of TEXT DEFAULT '';

ALTER TABLE requests ADD COLUMN user_id TEXT DEFAULT '';
ALTER TABLE requests ADD COLUMN answer_reason TEXT DEFAULT '';
ALTER TABLE requests ADD COLUMN held_call BYTEA DEFAULT '';
DROP INDEX requests_open;
CREATE INDEX requests_open ON requests (agent, user_id, expires) WHERE used = 0;
CREATE INDEX requests_expiry ON requests (used, expires);

ALTER TABLE grants ADD COLUMN user_id TEXT DEFAULT '';
ALTER TABLE grants ADD COLUMN approvers TEXT DEFAULT '';
ALTER TABLE grants ADD COLUMN logged_scope TEXT DEFAULT '';
UPDATE grants SET logged_scope = scope;
CREATE INDEX grants_expiry ON grants (expires);
-- A grant ends with its agent's last key.
DELETE FROM grants WHERE agent NOT IN (SELECT name FROM credentials WHERE kind = 'agent') AND EXISTS (
    SELECT 1 FROM records WHERE kind <> 'result' AND type = 'revoke-key' AND agent = grants.agent AND id > grants.created * 16000);

-- SQLite stores have had this table from the start.
CREATE TABLE IF NOT EXISTS signals (topic TEXT PRIMARY KEY, count BIGINT) /* WITHOUT ROWID */;

-- A log keeps its flagged entries longer. It is unknown which of the older ones were, so they last as long as their session.
ALTER TABLE sessions ADD COLUMN flagged BIGINT NOT NULL DEFAULT 0;
ALTER TABLE session_entries ADD COLUMN flagged_seq BIGINT NOT NULL DEFAULT 0;
UPDATE session_entries SET flagged_seq = 9223372036854775807;
