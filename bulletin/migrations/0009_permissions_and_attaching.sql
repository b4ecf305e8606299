-- What running tasks have asked the operator for. One that was allowed holds for the rest of its task.
CREATE TABLE permissions (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    task_id    INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    attempt    INTEGER NOT NULL,
    kind       TEXT    NOT NULL,
    subject    TEXT    NOT NULL, -- as it is shown
    digest     TEXT    NOT NULL, -- of the kind, and the subject as it was asked
    state      TEXT    NOT NULL,
    why        TEXT    NOT NULL,
    expires_at INTEGER NOT NULL
);
CREATE INDEX permissions_of_tasks ON permissions (task_id);
CREATE INDEX pending_permissions ON permissions (expires_at) WHERE state = 'pending';

-- The terminal on which the operator is taking a task over, as JSON.
ALTER TABLE tasks ADD COLUMN attachment TEXT NOT NULL DEFAULT 'null';
ALTER TABLE attempts ADD COLUMN attached INTEGER NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN only_looked INTEGER NOT NULL DEFAULT 0; -- it was attached, and changed no file
