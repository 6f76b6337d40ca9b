-- The twin of the SQLite migration of this name, which explains the columns.

ALTER TABLE audit ADD COLUMN gate TEXT;
ALTER TABLE audit ADD COLUMN mid_turn BIGINT NOT NULL DEFAULT 0;
