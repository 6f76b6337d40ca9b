-- The twin of the SQLite migration of this name, which explains the columns.

CREATE TABLE tickets (
    digest     TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    key_id     TEXT COLLATE "C" NOT NULL,
    read_only  BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX tickets_by_expiry ON tickets (expires_at);
