-- One row for each write to a memory, its trace or its tombstone, and for each merge of projects.
CREATE TABLE changes (
    vault  TEXT NOT NULL,
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    id     TEXT NOT NULL,  -- the memory's, or '' for a merge of projects
    number INTEGER,        -- what cursors count: given after the commit, and so in its order
    run    TEXT            -- the sync that brought it, which need not send it back
) STRICT;
CREATE INDEX changes_in_order ON changes (number);

-- Random tokens that other vaults keep with their cursors. A restore or a copy lacks the later ones.
CREATE TABLE checkpoints (
    vault TEXT NOT NULL,
    token TEXT NOT NULL PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- JSON: when each field was last changed, so that concurrent changes to different ones all hold.
ALTER TABLE memories ADD COLUMN changed_at TEXT;

INSERT INTO changes (vault, id) SELECT vault, id FROM tombstones;
INSERT INTO changes (vault, id) SELECT vault, id FROM memories ORDER BY seq;
INSERT INTO changes (vault, id) SELECT DISTINCT vault, '' FROM project_aliases;
