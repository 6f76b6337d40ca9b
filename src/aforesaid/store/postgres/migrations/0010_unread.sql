-- The twin of the SQLite migration of this name, which explains the columns.

CREATE TABLE unread (
    vault        TEXT COLLATE "C" NOT NULL,
    seq          BIGINT NOT NULL,
    awaits_model BIGINT NOT NULL,
    PRIMARY KEY (vault, seq)
);
CREATE INDEX unread_in_order ON unread (vault, awaits_model, seq);

INSERT INTO unread SELECT vault, seq, 0 FROM memories WHERE kind = 'message' AND origin = 'person';
