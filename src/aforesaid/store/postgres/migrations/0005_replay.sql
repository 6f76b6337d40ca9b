-- The twin of the SQLite migration of this name, which explains the columns.

CREATE TABLE replay_turns (
    vault   TEXT COLLATE "C" NOT NULL,
    id      TEXT COLLATE "C" NOT NULL,
    anchor  TEXT COLLATE "C" NOT NULL,
    parent  TEXT COLLATE "C",
    thread  TEXT COLLATE "C" NOT NULL,
    replies TEXT COLLATE "C" NOT NULL,
    traits  TEXT COLLATE "C" NOT NULL,
    made_at BIGINT NOT NULL,
    used_at BIGINT NOT NULL,
    block   TEXT,
    PRIMARY KEY (vault, id)
);
CREATE INDEX replay_turns_by_anchor ON replay_turns (vault, anchor, made_at);
CREATE INDEX replay_turns_by_use ON replay_turns (vault, used_at);

CREATE TABLE replay_quotes (
    vault     TEXT COLLATE "C" NOT NULL,
    memory_id TEXT COLLATE "C" NOT NULL,
    turn_id   TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (vault, memory_id, turn_id)
);
CREATE INDEX replay_quotes_by_turn ON replay_quotes (vault, turn_id);

CREATE TABLE replay_links (
    vault   TEXT COLLATE "C" NOT NULL,
    source  TEXT COLLATE "C" NOT NULL,
    target  TEXT COLLATE "C" NOT NULL,
    used_at BIGINT NOT NULL,
    PRIMARY KEY (vault, source, target)
);
CREATE INDEX replay_links_by_use ON replay_links (vault, used_at);
