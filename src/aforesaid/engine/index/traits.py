"""What sort of thing a passage says, worked out once, when it is indexed."""

import re

from aforesaid.engine.index.language import is_english
from aforesaid.store.passages import NOT_ENGLISH, PREFERS

__all__ = ["NOT_ENGLISH", "PREFERS", "traits_of"]

ASKS = 1 << 1
"""It holds a question."""
STATES = 1 << 2
"""It holds more than questions."""
PERSONAL = 1 << 3
"""The speaker tells of themselves."""
DATED = 1 << 5
"""It says when, or for how long."""
COUNTS = 1 << 6
"""It holds a number."""
CHANGES = 1 << 8
"""It says that something is no longer as it was."""
CODE = 1 << 13
"""It speaks of code: it has backticks, an identifier or a source file's name."""

_PATTERNS = {
    CODE: r"`|[a-z]_[a-z]|\w\(\)|\w\.(?:[jt]sx?|py|go|rs|java|rb|c|cpp|json|ya?ml|md|sh)\b",
    ASKS: r"[?？](?!\w)",
    STATES: r"[.!。！](?:\s|$)|[^?？\s]\s*$|^(?:i|we|my|our)\b",
    PERSONAL: r"\b(?:i|my|we|our)\b",
    PREFERS: (
        r"\b(?:i|we)(?:'m|'d|'ve| am| have)?(?: \w+){0,2} (?:prefer\w*|avoid|dislike|hate|refuse"
        r"|always|never|only|rather|allergic|aversion|averse|intoleran\w+|can(?:'t|not) (?:stand"
        r"|eat|have|tolerate)|(?:don't|do not|not) (?:like|enjoy|eat|use|want|interested|a fan))\b"
        r"|(?:^|[.!] )(?:please )?(?:always|never|from now on)\b"
        r"|\b(?:i|my)\b[^.?!\n]{0,50}\b(?:diet|allergy|vegan|vegetarian)\b"
    ),
    DATED: (
        r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:last|next|this|past) "
        r"(?:\w*day|night|morning|week\w*|month|year|summer|winter|spring|fall|autumn)"
        r"|(?:day|week|month|year)s|january|february|march|april|june|july|august|september"
        r"|october|november|december|(?:19|20)\d\d)\b"
    ),
    COUNTS: r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twice|dozen)\b",
    CHANGES: (
        r"\b(?:now|no longer|anymore|instead|switched|changed|moved|migrated|replaced|raised"
        r"|lowered|increased|reduced|updated|renamed|bumped|decreased|extended|shortened"
        r"|postponed|rescheduled|revised|upgraded|downgraded|reverted)\b"
    ),
}
_COMPILED = {trait: re.compile(pattern) for trait, pattern in _PATTERNS.items()}


def traits_of(text: str) -> int:
    """The bits of all the traits that a text has."""
    plain = text.lower().replace("’", "'")
    found = sum(trait for trait, pattern in _COMPILED.items() if pattern.search(plain))
    return found if is_english(text) else found | NOT_ENGLISH
