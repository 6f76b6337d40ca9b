-- Why a prompt got what it got. A prompt that got nothing is logged with the action 'withheld',
-- and its rows in `audit_memories` are the memories that came closest.

ALTER TABLE audit ADD COLUMN gate TEXT;  -- recall's own sentence, with none of the user's words
ALTER TABLE audit ADD COLUMN mid_turn INTEGER NOT NULL DEFAULT 0;  -- given for a step, not a prompt
