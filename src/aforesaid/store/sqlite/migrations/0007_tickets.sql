-- The web page's sessions and sign-in links. Used in a server's catalogue only.

CREATE TABLE tickets (
    digest     TEXT NOT NULL PRIMARY KEY,  -- SHA-256 of the purpose and the secret
    key_id     TEXT NOT NULL,
    read_only  INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tickets_by_expiry ON tickets (expires_at);
