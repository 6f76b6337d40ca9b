"""Which encoding a file's first bytes are in."""

import json

import charset_normalizer


def declared_encoding(head: bytes) -> str | None:
    """The Unicode encoding that these bytes are in, with or without a byte-order mark."""
    encoding = json.detect_encoding(head)
    text = head.decode(encoding, "replace")
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
    # A torn line damages a character or two of a UTF-8 file; a code page damages nearly all.
    return encoding if encoding != "utf-8" or damaged <= sound + text.endswith("\ufffd") else None


def guessed_encoding(head: bytes) -> str | None:
    """The likeliest legacy encoding, or None for bytes that are not text."""
    matches = charset_normalizer.from_bytes(head[: head.rfind(b"\n") + 1] or head)
    if (best := matches.best()) is None:
        return None
    # Short Western text reads as well in several code pages, of which this is the commonest.
    tied = (match for match in matches if match.chaos <= best.chaos)
    return "cp1252" if any("cp1252" in one.could_be_from_charset for one in tied) else best.encoding
