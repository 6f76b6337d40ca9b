-- A file holds one vault, so `vault` is always ''. It is here so that statements are the same on
-- PostgreSQL. Times are microseconds since the epoch. An absent user or project is ''.

CREATE TABLE properties (
    vault TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (vault, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE partitions (
    vault   TEXT NOT NULL,
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id TEXT NOT NULL,
    changes INTEGER NOT NULL DEFAULT 0,  -- rises with every write, so that caches can tell
    UNIQUE (vault, user_id)
) STRICT;

CREATE TABLE project_aliases (
    vault        TEXT NOT NULL,
    partition_id INTEGER NOT NULL,
    alias        TEXT NOT NULL,
    project      TEXT NOT NULL,
    PRIMARY KEY (vault, partition_id, alias)
) STRICT, WITHOUT ROWID;

CREATE TABLE memories (
    vault         TEXT NOT NULL,
    seq           INTEGER PRIMARY KEY AUTOINCREMENT,
    id            TEXT NOT NULL,
    partition_id  INTEGER NOT NULL,
    project       TEXT NOT NULL,
    kind          TEXT NOT NULL,
    origin        TEXT NOT NULL,
    role          TEXT,
    speaker       TEXT,
    session       TEXT,
    turn          TEXT,
    thread        INTEGER NOT NULL,  -- a hash of user and session
    place         INTEGER,           -- a message's order in its thread; neighbours differ by one
    ordinal       INTEGER NOT NULL,  -- its order among its turn's messages of the same role
    mark          INTEGER NOT NULL,  -- a hash of its first text, to recognise a repeat
    source        TEXT,
    agent         TEXT,
    author        TEXT,
    said_at       INTEGER NOT NULL,
    offset_s      INTEGER NOT NULL,
    stored_at     INTEGER NOT NULL,
    updated_at    INTEGER,
    expires_at    INTEGER,
    retired_at    INTEGER,
    superseded_by TEXT,
    version       INTEGER NOT NULL,
    pinned        INTEGER NOT NULL,
    reviewed      INTEGER NOT NULL,
    key           TEXT,
    cites         TEXT,              -- JSON; `citations` is its index
    metadata      TEXT,              -- JSON; `labels` is its index
    because       TEXT,
    outcome       TEXT,
    text          TEXT NOT NULL      -- last, so that a filter reads no overflow page
) STRICT;

CREATE UNIQUE INDEX memories_by_id ON memories (id);
CREATE INDEX memories_by_time ON memories (partition_id, said_at);
CREATE INDEX memories_by_project ON memories (partition_id, project, said_at);
CREATE INDEX memories_by_thread ON memories (thread, place);
CREATE INDEX memories_by_mark ON memories (mark, thread);
CREATE INDEX memories_notes ON memories (partition_id, said_at) WHERE kind <> 'message';
CREATE INDEX memories_pinned ON memories (partition_id, said_at) WHERE pinned = 1;
CREATE INDEX memories_expiring ON memories (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX memories_superseded ON memories (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE UNIQUE INDEX memories_by_key ON memories (partition_id, project, key)
    WHERE key IS NOT NULL AND retired_at IS NULL;

-- A memory that never changed has no rows here.
CREATE TABLE versions (
    vault         TEXT NOT NULL,
    seq           INTEGER NOT NULL,
    number        INTEGER NOT NULL,
    change        TEXT NOT NULL,
    written_at    INTEGER NOT NULL,
    superseded_by TEXT,
    because       TEXT,
    outcome       TEXT,
    text          TEXT NOT NULL,
    UNIQUE (vault, seq, number)
) STRICT;

CREATE TABLE citations (
    vault TEXT NOT NULL,
    cited TEXT NOT NULL,
    seq   INTEGER NOT NULL,
    PRIMARY KEY (cited, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX citations_by_note ON citations (seq);

CREATE TABLE labels (
    vault TEXT NOT NULL,
    seq   INTEGER NOT NULL,
    pair  INTEGER NOT NULL,  -- a hash of one metadata key with its value
    PRIMARY KEY (seq, pair)
) STRICT, WITHOUT ROWID;

-- The identities of erased memories. A message with no turn id is known only by its place and time,
-- so those are kept, with 16 bits of its mark: enough to line a thread up, too few to tell a text.
CREATE TABLE tombstones (
    vault     TEXT NOT NULL,
    id        TEXT NOT NULL PRIMARY KEY,
    user_tag  TEXT NOT NULL,
    thread    INTEGER NOT NULL,
    place     INTEGER,
    hint      INTEGER NOT NULL,
    said_at   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tombstones_by_thread ON tombstones (thread, place);

CREATE TABLE compactions (
    vault       TEXT NOT NULL,
    thread      INTEGER NOT NULL,
    last_seq    INTEGER NOT NULL,
    last_number INTEGER NOT NULL,
    PRIMARY KEY (vault, thread)
) STRICT;

CREATE TABLE audit (
    vault    TEXT NOT NULL,
    number   INTEGER PRIMARY KEY AUTOINCREMENT,
    done_at  INTEGER NOT NULL,
    action   TEXT NOT NULL,
    surface  TEXT NOT NULL,
    actor    TEXT,
    user_tag TEXT NOT NULL,
    thread   INTEGER,
    turn     TEXT,
    tokens   INTEGER
) STRICT;
CREATE INDEX audit_by_user ON audit (user_tag, number);
CREATE INDEX audit_by_thread ON audit (thread, number) WHERE thread IS NOT NULL;

CREATE TABLE audit_memories (
    vault     TEXT NOT NULL,
    number    INTEGER NOT NULL,
    slot      INTEGER NOT NULL,
    memory_id TEXT NOT NULL,
    signals   TEXT,  -- JSON: why it was injected
    PRIMARY KEY (number, slot)
) STRICT, WITHOUT ROWID;
CREATE INDEX audit_by_memory ON audit_memories (memory_id);

-- Only `user_tag` ever changes, when a restore brings in entries made with another vault's salt.
CREATE TRIGGER audit_is_never_changed BEFORE UPDATE OF done_at, action, surface, actor ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_never_cut BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

CREATE TABLE leases (
    vault      TEXT NOT NULL,
    job        TEXT NOT NULL,
    holder     TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (vault, job)
) STRICT, WITHOUT ROWID;

-- Fixed statistics, so that every vault gets the plans that suit a large one. Without them SQLite
-- takes a partition for ten rows, and scans it in preference to looking up a list of ids.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('memories', 'memories_by_id', '1000000 1'),
    ('memories', 'memories_by_time', '1000000 500000 2'),
    ('memories', 'memories_by_project', '1000000 500000 100000 2'),
    ('memories', 'memories_by_thread', '1000000 50 1'),
    ('memories', 'memories_by_mark', '1000000 1 1'),
    ('memories', 'memories_notes', '5000 2500 1'),
    ('memories', 'memories_pinned', '20 10 1'),
    ('memories', 'memories_expiring', '100 1'),
    ('memories', 'memories_superseded', '100 1'),
    ('memories', 'memories_by_key', '1000 500 100 1'),
    ('audit', 'audit_by_user', '1000000 500000 1'),
    ('audit', 'audit_by_thread', '1000000 20 1');
ANALYZE sqlite_schema;
