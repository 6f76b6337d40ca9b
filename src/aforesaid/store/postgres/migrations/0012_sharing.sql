-- The twin of the SQLite migration of this name, which explains the columns.

ALTER TABLE api_keys ADD COLUMN may_share BIGINT NOT NULL DEFAULT 0;
ALTER TABLE partitions ADD COLUMN pauses TEXT;

CREATE TABLE dismissals (
    vault        TEXT COLLATE "C" NOT NULL,
    partition_id BIGINT NOT NULL,
    seq          BIGINT NOT NULL,
    terms        TEXT NOT NULL,
    PRIMARY KEY (vault, partition_id, seq)
);
