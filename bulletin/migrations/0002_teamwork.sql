ALTER TABLE tasks ADD COLUMN workspace  TEXT NOT NULL DEFAULT 'shared';
ALTER TABLE tasks ADD COLUMN check_name TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN tree       INTEGER NOT NULL DEFAULT 0; -- how many worktrees it has been given
ALTER TABLE tasks ADD COLUMN built_on   TEXT NOT NULL DEFAULT 'null'; -- JSON
ALTER TABLE tasks ADD COLUMN ref        TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN unmerged   INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN merged     INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN conflicted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN follow_up  TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN board_seen INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN question   INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN overdue    INTEGER NOT NULL DEFAULT 0;
CREATE INDEX tasks_unmerged ON tasks (id) WHERE unmerged;
CREATE INDEX queued_tickets ON tasks (changed_seq) WHERE state = 'queued' AND kind = 'master';
-- not_before is also when a waiting task's question goes to the operator.
DROP INDEX tasks_delayed;
CREATE INDEX tasks_delayed ON tasks (not_before) WHERE not_before > 0;

ALTER TABLE attempts ADD COLUMN check_command TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN follow_up     TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN briefed       INTEGER NOT NULL DEFAULT 0;

CREATE TABLE dependencies (
    task_id INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    needs   INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    PRIMARY KEY (task_id, needs)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependants ON dependencies (needs);

CREATE TABLE messages (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    time      INTEGER NOT NULL,
    kind      TEXT NOT NULL,
    author    TEXT NOT NULL,
    from_task INTEGER NOT NULL,
    recipient INTEGER NOT NULL, -- a task; 0 is everyone, -1 the master
    answers   INTEGER NOT NULL, -- the question, for an answer
    text      TEXT NOT NULL,
    files     TEXT NOT NULL,    -- JSON
    unread    INTEGER NOT NULL  -- a notice to the master
) STRICT;
CREATE INDEX messages_by_kind ON messages (kind, recipient);
CREATE INDEX messages_unread ON messages (id) WHERE unread;

-- How far a consumer of events has come.
CREATE TABLE cursors (
    name TEXT PRIMARY KEY,
    seq  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
