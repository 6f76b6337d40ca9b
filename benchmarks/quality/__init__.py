"""How well recall finds evidence. See docs/recall-quality.md."""
