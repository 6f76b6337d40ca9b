-- The shared partition is the one whose `user_id` is a single space, which no user's id can be.
ALTER TABLE api_keys ADD COLUMN may_share INTEGER NOT NULL DEFAULT 0;

-- JSON: the pauses of this user alone. Those of the whole vault are in its policy.
ALTER TABLE partitions ADD COLUMN pauses TEXT;

-- What a user has marked as not relevant.
CREATE TABLE dismissals (
    vault        TEXT NOT NULL,
    partition_id INTEGER NOT NULL,
    seq          INTEGER NOT NULL,
    terms        TEXT NOT NULL,  -- JSON: those of the memory's terms that the prompts had too
    PRIMARY KEY (partition_id, seq)
) STRICT, WITHOUT ROWID;
