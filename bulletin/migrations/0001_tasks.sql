-- Times are Unix milliseconds; 0 means "not yet".

CREATE TABLE tasks (
    id          INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, even after gc
    key         TEXT UNIQUE,
    trace_id    TEXT NOT NULL,
    title       TEXT NOT NULL,
    data_class  TEXT NOT NULL,
    author      TEXT NOT NULL,
    timeout_ms  INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    state       TEXT NOT NULL,
    changed_seq INTEGER NOT NULL DEFAULT 0, -- the event of the last change of state: the queue's order
    worker      TEXT NOT NULL DEFAULT '',
    kind        TEXT NOT NULL DEFAULT '',
    locality    TEXT NOT NULL DEFAULT '',
    access      TEXT NOT NULL DEFAULT '',
    reason      TEXT NOT NULL DEFAULT '',
    error       TEXT NOT NULL DEFAULT '',
    exit_code   INTEGER,
    attempts    INTEGER NOT NULL DEFAULT 0,
    retries     INTEGER NOT NULL DEFAULT 0,
    not_before  INTEGER NOT NULL DEFAULT 0,
    session     TEXT NOT NULL DEFAULT '',
    step        TEXT NOT NULL DEFAULT '',
    escalated   INTEGER NOT NULL DEFAULT 0,
    accepted_by TEXT NOT NULL DEFAULT '',
    started_at  INTEGER NOT NULL DEFAULT 0,
    finished_at INTEGER NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    cost_usd      REAL NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX tasks_by_state ON tasks (state, changed_seq);
CREATE INDEX tasks_delayed ON tasks (not_before) WHERE state = 'queued' AND not_before > 0;

-- Long texts stand apart, because SQLite rewrites a whole row to change one column.
CREATE TABLE requests (
    task_id INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    prompt  TEXT NOT NULL,
    files   TEXT NOT NULL, -- JSON
    options TEXT NOT NULL  -- JSON
) STRICT;

CREATE TABLE results (
    task_id INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    result  BLOB NOT NULL
) STRICT;

CREATE TABLE attempts (
    task_id     INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    n           INTEGER NOT NULL,
    worker      TEXT NOT NULL,
    kind        TEXT NOT NULL,
    boot        TEXT NOT NULL,
    resume      TEXT NOT NULL,
    session     TEXT NOT NULL DEFAULT '',
    stop        TEXT NOT NULL DEFAULT '',
    started_at  INTEGER NOT NULL,
    finished_at INTEGER NOT NULL DEFAULT 0,
    ending      TEXT NOT NULL DEFAULT '',
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cached_tokens INTEGER NOT NULL DEFAULT 0,
    cost_usd      REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (task_id, n)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX one_open_attempt ON attempts (task_id) WHERE finished_at = 0;

CREATE TABLE events (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    type       TEXT NOT NULL,
    time       INTEGER NOT NULL,
    task_id    INTEGER NOT NULL,
    trace_id   TEXT NOT NULL,
    reason     TEXT NOT NULL,
    message_id INTEGER NOT NULL
) STRICT;

-- A row says that the master has not yet seen the task in its present state.
CREATE TABLE notices (
    task_id INTEGER PRIMARY KEY REFERENCES tasks ON DELETE CASCADE
) STRICT;

CREATE TABLE spend (
    day    TEXT PRIMARY KEY, -- in the hub's time zone
    tokens INTEGER NOT NULL,
    usd    REAL NOT NULL
) STRICT, WITHOUT ROWID;
