"""Drawing notes from messages: by rule, and with an optional language model."""
