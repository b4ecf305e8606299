-- One state says what has become of a task's changes.
ALTER TABLE tasks ADD COLUMN changes  TEXT NOT NULL DEFAULT 'none';
ALTER TABLE tasks ADD COLUMN conflict TEXT NOT NULL DEFAULT '""'; -- a phrase, as JSON: why they could not land
ALTER TABLE tasks ADD COLUMN summary  TEXT NOT NULL DEFAULT '{}'; -- JSON: the names of the changed files
UPDATE tasks SET changes = 'pending' WHERE unmerged OR to_release AND workspace != 'worktree';
UPDATE tasks SET changes = 'landed' WHERE changes = 'none' AND (merged OR released AND workspace != 'worktree');
UPDATE tasks SET conflict = '"conflict"' WHERE conflicted;
DROP INDEX tasks_unmerged;
DROP INDEX tasks_to_release;
ALTER TABLE tasks DROP COLUMN unmerged;
ALTER TABLE tasks DROP COLUMN merged;
ALTER TABLE tasks DROP COLUMN conflicted;
ALTER TABLE tasks DROP COLUMN to_release;
CREATE INDEX pending_changes ON tasks (id) WHERE changes = 'pending';

ALTER TABLE attempts ADD COLUMN setup_command TEXT NOT NULL DEFAULT '';

-- Access now binds scripts too. These tasks ran with full access, whatever was recorded.
UPDATE tasks SET access = 'full' WHERE kind IN ('shell', 'command') AND access = 'edit';

-- A failure is a phrase, as JSON. Prose is a phrase too, as a string.
ALTER TABLE tasks RENAME COLUMN error TO failure;
UPDATE tasks SET failure = json_quote(failure);

ALTER TABLE tasks RENAME COLUMN sealed TO withheld_for;
ALTER TABLE messages RENAME COLUMN sealed TO withheld_for;

-- The delegation is kept whole, as JSON, apart from its prompt. A new option then needs no column.
ALTER TABLE requests ADD COLUMN delegation TEXT NOT NULL DEFAULT '{}';
UPDATE requests SET delegation = (
    SELECT json_object('worker', worker, 'title', title, 'data_class', data_class, 'workspace', workspace, 'access', access,
        'check', check_name, 'timeout_sec', timeout_ms / 1000.0, 'files', json(files), 'options', json(options),
        'depends_on', json((SELECT json_group_array(needs) FROM dependencies WHERE dependencies.task_id = id)))
    FROM tasks WHERE id = requests.task_id);
ALTER TABLE requests DROP COLUMN files;
ALTER TABLE requests DROP COLUMN options;
ALTER TABLE tasks DROP COLUMN timeout_ms;

-- The scheduler reads only the first ready task of each lane, however long the queue is. A queued task
-- is ready when no dependency holds it back. Tasks are in one lane if they can run in the same places.
ALTER TABLE tasks ADD COLUMN ready INTEGER NOT NULL DEFAULT 1;
ALTER TABLE tasks ADD COLUMN lane TEXT GENERATED ALWAYS AS (
    worker || ' ' || pin || ' ' || node || ' ' || author || ' ' || access || ' ' || workspace || ' '
    || (session = '' AND follow_up = '') || ' ' || data_class) VIRTUAL;
UPDATE tasks SET ready = 0 WHERE state = 'queued' AND EXISTS (
    SELECT 1 FROM dependencies JOIN tasks AS needed ON needed.id = needs WHERE task_id = tasks.id AND (needed.state != 'done'
    OR needed.changes = 'pending' AND needed.workspace = 'worktree' AND tasks.workspace = 'shared' AND tasks.kind != 'master'));
DROP INDEX queued_tickets;
CREATE INDEX ready_tickets ON tasks (changed_seq) WHERE state = 'queued' AND ready AND kind = 'master';
CREATE INDEX ready_tasks ON tasks (lane, changed_seq) WHERE state = 'queued' AND ready;

-- A task's step replaces its earlier ones.
CREATE INDEX step_events ON events (task_id) WHERE type = 'task.step';
