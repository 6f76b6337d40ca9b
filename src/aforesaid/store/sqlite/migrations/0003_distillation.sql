-- How far a language model has read each thread. It moves in the transaction that writes the notes.
CREATE TABLE bookmarks (
    vault    TEXT NOT NULL,
    thread   INTEGER NOT NULL,
    read_to  INTEGER NOT NULL,  -- a message's `seq`; for reflection, the time of a note's last change
    failures INTEGER NOT NULL,  -- since `read_to` last moved
    PRIMARY KEY (vault, thread)
) STRICT, WITHOUT ROWID;

-- The meter, with a row for each day in UTC. It holds no text of anyone's.
CREATE TABLE llm_usage (
    vault         TEXT NOT NULL,
    day           INTEGER NOT NULL,  -- days since the epoch
    calls         INTEGER NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    notes         INTEGER NOT NULL DEFAULT 0,
    dropped       INTEGER NOT NULL DEFAULT 0,
    failures      INTEGER NOT NULL DEFAULT 0,
    last_failure  TEXT,
    failed_at     INTEGER,
    PRIMARY KEY (vault, day)
) STRICT, WITHOUT ROWID;
