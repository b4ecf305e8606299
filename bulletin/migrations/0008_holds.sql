-- A hold keeps an account's workers from starting tasks. Those that have ended are kept for the report.
CREATE TABLE holds (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    account       TEXT    NOT NULL,
    worker        TEXT    NOT NULL, -- the one that met it, and that worker's task
    task_id       INTEGER NOT NULL,
    cause         TEXT    NOT NULL,
    failure       TEXT    NOT NULL, -- a phrase, as JSON
    since         INTEGER NOT NULL,
    resume_at     INTEGER NOT NULL,
    probes        INTEGER NOT NULL, -- that have failed
    probe_task    INTEGER NOT NULL,
    probe_attempt INTEGER NOT NULL,
    ended_at      INTEGER NOT NULL
);
CREATE UNIQUE INDEX open_holds ON holds (account) WHERE ended_at = 0;

ALTER TABLE tasks ADD COLUMN stalls      INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN retried_for TEXT    NOT NULL DEFAULT '';

-- A candidate and a task with a chosen model cannot go wherever its worker's other tasks can.
DROP INDEX ready_tasks;
ALTER TABLE tasks DROP COLUMN lane;
ALTER TABLE tasks ADD COLUMN lane TEXT GENERATED ALWAYS AS (
    worker || ' ' || pin || ' ' || node || ' ' || author || ' ' || access || ' ' || workspace || ' '
    || (session = '' AND follow_up = '') || ' ' || (race = 0) || ' ' || data_class || ' ' || model) VIRTUAL;
CREATE INDEX ready_tasks ON tasks (lane, changed_seq) WHERE state = 'queued' AND ready;

-- Tokens that cost nothing on a cloud worker had no price.
ALTER TABLE attempts ADD COLUMN unpriced INTEGER NOT NULL DEFAULT 0;
UPDATE attempts SET unpriced = 1 WHERE input_tokens + output_tokens > 0 AND cost_usd = 0
    AND (SELECT locality FROM tasks WHERE id = task_id) != 'local';
CREATE INDEX unpriced_attempts ON attempts (task_id) WHERE unpriced;
ALTER TABLE spend ADD COLUMN unpriced_tokens INTEGER NOT NULL DEFAULT 0;
