-- The twin of the SQLite migration of this name, which explains the columns.

CREATE TABLE bookmarks (
    vault    TEXT COLLATE "C" NOT NULL,
    thread   BIGINT NOT NULL,
    read_to  BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    PRIMARY KEY (vault, thread)
);

CREATE TABLE llm_usage (
    vault         TEXT COLLATE "C" NOT NULL,
    day           BIGINT NOT NULL,
    calls         BIGINT NOT NULL DEFAULT 0,
    input_tokens  BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    notes         BIGINT NOT NULL DEFAULT 0,
    dropped       BIGINT NOT NULL DEFAULT 0,
    failures      BIGINT NOT NULL DEFAULT 0,
    last_failure  TEXT,
    failed_at     BIGINT,
    PRIMARY KEY (vault, day)
);
