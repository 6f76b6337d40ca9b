-- The twin of the SQLite migration of this name, which explains the columns.

CREATE TABLE vaults (
    name       TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL
);

CREATE TABLE api_keys (
    id         TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    digest     TEXT COLLATE "C" NOT NULL UNIQUE,
    vault_name TEXT COLLATE "C" NOT NULL REFERENCES vaults (name),
    name       TEXT COLLATE "C",
    rights     TEXT COLLATE "C" NOT NULL,
    user_id    TEXT COLLATE "C",
    author     TEXT COLLATE "C",
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);
CREATE INDEX api_keys_by_vault ON api_keys (vault_name, created_at);
