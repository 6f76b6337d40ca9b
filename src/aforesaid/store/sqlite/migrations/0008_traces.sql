-- What an agent did in a turn. A trace hangs on its turn's first message, and so shares its scope.

CREATE TABLE traces (
    vault  TEXT NOT NULL,
    seq    INTEGER PRIMARY KEY,  -- of that message
    thread INTEGER NOT NULL,
    turn   TEXT,
    branch TEXT,
    steps  TEXT NOT NULL         -- JSON: [action, path or command, error] for each
) STRICT;
CREATE INDEX traces_by_thread ON traces (thread);

-- Derived from `traces`: the hashes of its paths, and of the words of its errors.
CREATE TABLE trace_keys (
    vault TEXT NOT NULL,
    seq   INTEGER NOT NULL,
    key   INTEGER NOT NULL,
    PRIMARY KEY (seq, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX trace_keys_by_key ON trace_keys (key);

-- A refusal names its file in its metadata, and is looked up at every tool call.
CREATE INDEX labels_by_pair ON labels (pair);
