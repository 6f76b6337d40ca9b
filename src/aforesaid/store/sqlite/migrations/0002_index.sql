-- All of this is derived from `memories` and can be rebuilt. A term is stored as a 31-bit hash.

CREATE TABLE passages (
    vault        TEXT NOT NULL,
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    partition_id INTEGER NOT NULL,
    seq          INTEGER NOT NULL,
    start        INTEGER NOT NULL,  -- in characters of the memory's indexed text
    stop         INTEGER NOT NULL,
    traits       INTEGER NOT NULL,  -- bits: asks a question, states a preference, and so on
    novelty      INTEGER NOT NULL,  -- percent of its terms that were new to the conversation
    first_day    INTEGER,           -- the days that it speaks of, as Gregorian ordinals
    last_day     INTEGER,
    terms        BLOB NOT NULL      -- little-endian 32-bit codes, in order and with repeats
) STRICT;
CREATE INDEX passages_by_memory ON passages (seq);
CREATE INDEX passages_tastes ON passages (partition_id) WHERE traits & 16 <> 0;

CREATE TABLE passage_totals (
    vault        TEXT NOT NULL,
    partition_id INTEGER NOT NULL,
    passages     INTEGER NOT NULL,
    terms        INTEGER NOT NULL,
    not_english  INTEGER NOT NULL,
    removed      INTEGER NOT NULL,  -- rises when passages or vectors go, so that caches can tell
    PRIMARY KEY (vault, partition_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE term_counts (
    vault        TEXT NOT NULL,
    partition_id INTEGER NOT NULL,
    term         INTEGER NOT NULL,
    passages     INTEGER NOT NULL,
    PRIMARY KEY (vault, partition_id, term)
) STRICT, WITHOUT ROWID;

-- Each token starts with its partition, so a search reads one user's postings only.
CREATE VIRTUAL TABLE postings USING fts5 (
    tokens, content = '', detail = none, columnsize = 0, tokenize = 'ascii'
);
INSERT INTO postings (postings, rank) VALUES ('secure-delete', 1);

-- The passages that wait for the vault's model.
CREATE TABLE unembedded (
    vault        TEXT NOT NULL,
    passage      INTEGER PRIMARY KEY,
    partition_id INTEGER NOT NULL,
    said_at      INTEGER NOT NULL
) STRICT;
CREATE INDEX unembedded_by_time ON unembedded (said_at);

CREATE TABLE vectors (
    vault        TEXT NOT NULL,
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    partition_id INTEGER NOT NULL,
    passage      INTEGER NOT NULL,
    model        INTEGER NOT NULL,  -- a hash of the model's identity
    vector       BLOB NOT NULL,     -- a signed byte a dimension
    UNIQUE (passage, model)
) STRICT;
CREATE INDEX vectors_by_partition ON vectors (partition_id, model);

-- Apart from `vectors`, which is read in bulk.
CREATE TABLE token_signs (
    vault   TEXT NOT NULL,
    passage INTEGER NOT NULL,
    model   INTEGER NOT NULL,
    signs   BLOB NOT NULL,          -- a bit a dimension, token after token
    UNIQUE (passage, model)
) STRICT;
