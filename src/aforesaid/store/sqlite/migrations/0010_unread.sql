-- People's messages that are still to be read for the profile. A process with no model reads the
-- plainest statements and sets `awaits_model`. One with a model takes the message off.

CREATE TABLE unread (
    vault        TEXT NOT NULL,
    seq          INTEGER NOT NULL,
    awaits_model INTEGER NOT NULL,
    PRIMARY KEY (vault, seq)
) STRICT, WITHOUT ROWID;
CREATE INDEX unread_in_order ON unread (vault, awaits_model, seq);

INSERT INTO unread SELECT vault, seq, 0 FROM memories WHERE kind = 'message' AND origin = 'person';
