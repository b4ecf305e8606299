-- task_id is no foreign key: a row outlives its task. STRICT keeps even an edited row readable.
CREATE TABLE audit (
    seq         INTEGER PRIMARY KEY,
    time        INTEGER NOT NULL,
    level       TEXT NOT NULL,
    action      TEXT NOT NULL,
    who         TEXT NOT NULL,
    task_id     INTEGER NOT NULL,
    trace_id    TEXT NOT NULL,
    class       TEXT NOT NULL,
    rule        TEXT NOT NULL,
    worker      TEXT NOT NULL,
    model       TEXT NOT NULL,
    endpoint    TEXT NOT NULL,
    locality    TEXT NOT NULL,
    prompt_hash TEXT NOT NULL,
    detail      TEXT NOT NULL,
    prev_hash   TEXT NOT NULL,
    hash        TEXT NOT NULL
) STRICT;
CREATE INDEX audit_task ON audit (task_id);
CREATE INDEX audit_prunes ON audit (seq) WHERE action = 'prune';

-- The last row written. New rows chain to this, so rows cut from the end leave a gap for good.
CREATE TABLE audit_head (
    id   INTEGER PRIMARY KEY CHECK (id = 1),
    seq  INTEGER NOT NULL,
    hash TEXT NOT NULL
) STRICT;
INSERT INTO audit_head VALUES (1, 0, '');
