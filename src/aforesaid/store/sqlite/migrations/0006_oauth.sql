-- Used in a server's catalogue only. Secrets, codes and tokens are held as SHA-256 digests.

CREATE TABLE oauth_clients (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,  -- a JSON list
    secret_digest TEXT,
    created_at    INTEGER NOT NULL,
    approved_at   INTEGER         -- when someone last let it in
) STRICT;

CREATE TABLE oauth_grants (
    id           TEXT PRIMARY KEY,
    client_id    TEXT NOT NULL,
    key_id       TEXT NOT NULL,  -- the key that approved it, whose reach it has
    read_only    INTEGER NOT NULL,
    redirect_uri TEXT NOT NULL,
    challenge    TEXT NOT NULL,  -- PKCE
    created_at   INTEGER NOT NULL,
    used_at      INTEGER         -- when it last drew tokens
) STRICT;

CREATE TABLE oauth_tokens (
    digest     TEXT PRIMARY KEY,
    grant_id   TEXT NOT NULL,
    kind       TEXT NOT NULL,  -- code, access or refresh
    read_only  INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    spent_at   INTEGER
) STRICT;

CREATE INDEX oauth_tokens_by_grant ON oauth_tokens (grant_id);
CREATE INDEX oauth_tokens_by_expiry ON oauth_tokens (expires_at);
