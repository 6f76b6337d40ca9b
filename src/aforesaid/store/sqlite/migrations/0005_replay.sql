-- What the proxy added to conversations, so that it can add the same again. Only `block` is text
-- that anyone said; all else is random or a keyed hash.

CREATE TABLE replay_turns (
    vault   TEXT NOT NULL,
    id      TEXT NOT NULL PRIMARY KEY,
    anchor  TEXT NOT NULL,  -- the user, the project and the human messages up to this one
    parent  TEXT,           -- the turn before it
    thread  TEXT NOT NULL,
    replies TEXT NOT NULL,  -- what the model said next
    traits  TEXT NOT NULL,  -- what else tells two conversations apart
    made_at INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    block   TEXT            -- '' if there was none; NULL once a memory in it is erased
) STRICT;
CREATE INDEX replay_turns_by_anchor ON replay_turns (anchor, made_at);
CREATE INDEX replay_turns_by_use ON replay_turns (used_at);

CREATE TABLE replay_quotes (
    vault     TEXT NOT NULL,
    memory_id TEXT NOT NULL,
    turn_id   TEXT NOT NULL,
    PRIMARY KEY (memory_id, turn_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX replay_quotes_by_turn ON replay_quotes (turn_id);

-- From a thinking signature to what it was signed over, and from a provider's id to our turn.
CREATE TABLE replay_links (
    vault   TEXT NOT NULL,
    source  TEXT NOT NULL,
    target  TEXT NOT NULL,
    used_at INTEGER NOT NULL,
    PRIMARY KEY (vault, source, target)
) STRICT, WITHOUT ROWID;
CREATE INDEX replay_links_by_use ON replay_links (used_at);
