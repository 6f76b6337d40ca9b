-- A server's catalogue. These tables belong to no vault, and stay empty in a vault's own file.

CREATE TABLE vaults (
    name       TEXT NOT NULL PRIMARY KEY,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE api_keys (
    id         TEXT NOT NULL PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE,  -- SHA-256 of the key, which is random and never stored
    vault_name TEXT NOT NULL REFERENCES vaults (name),
    name       TEXT,
    rights     TEXT NOT NULL,
    user_id    TEXT,
    author     TEXT,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
) STRICT;
CREATE INDEX api_keys_by_vault ON api_keys (vault_name, created_at);
