-- The twin of the SQLite migration of this name, which explains the columns.

CREATE TABLE traces (
    vault  TEXT COLLATE "C" NOT NULL,
    seq    BIGINT NOT NULL,
    thread BIGINT NOT NULL,
    turn   TEXT COLLATE "C",
    branch TEXT COLLATE "C",
    steps  TEXT NOT NULL,
    PRIMARY KEY (vault, seq)
);
CREATE INDEX traces_by_thread ON traces (vault, thread);

CREATE TABLE trace_keys (
    vault TEXT COLLATE "C" NOT NULL,
    seq   BIGINT NOT NULL,
    key   BIGINT NOT NULL,
    PRIMARY KEY (vault, seq, key)
);
CREATE INDEX trace_keys_by_key ON trace_keys (vault, key, seq);

-- A refusal names its file in its metadata, and is looked up at every tool call.
CREATE INDEX labels_by_pair ON labels (vault, pair);
