-- What has come of the check of a task's present work, and the folder of the last run of it that failed.
ALTER TABLE tasks ADD COLUMN check_result TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN failed_check TEXT NOT NULL DEFAULT '';
UPDATE tasks SET check_result = coalesce((
    SELECT CASE WHEN ending IN ('done', 'conflict') THEN 'passed' WHEN ending = 'validation_failed' THEN 'failed' END
    FROM attempts WHERE task_id = tasks.id AND n = tasks.attempts AND check_command != ''), '');
UPDATE tasks SET failed_check = attempts || '-check' WHERE check_result = 'failed';
ALTER TABLE tasks ADD COLUMN fixes INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tasks ADD COLUMN model TEXT NOT NULL DEFAULT '';

ALTER TABLE tasks ADD COLUMN review    TEXT    NOT NULL DEFAULT 'null'; -- JSON
ALTER TABLE tasks ADD COLUMN review_of INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tasks ADD COLUMN race       INTEGER NOT NULL DEFAULT 0; -- the id of its first candidate
ALTER TABLE tasks ADD COLUMN unreported INTEGER NOT NULL DEFAULT 0;
CREATE INDEX candidates ON tasks (race) WHERE race != 0;

ALTER TABLE tasks ADD COLUMN rejected_by TEXT NOT NULL DEFAULT '';

ALTER TABLE tasks ADD COLUMN commit_id TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN branch    TEXT NOT NULL DEFAULT '';
