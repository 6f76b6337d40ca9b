"""What a masking rule is, and the judges that rules of several kinds share.

Every repetition in a pattern is bounded, or consumes what it scans, which keeps the time linear.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from aforesaid.engine.cleaning import values

MASK = "[REDACTED]"
Span = tuple[int, int]
Judge = Callable[[re.Match[str]], bool]


class Rule(NamedTuple):
    """One way to find secrets. It is tried only on a text that holds one of its cues."""

    cues: list[str]
    """In lower case."""
    find: Callable[[str], Iterator[Span]]


def rule(cues: str, pattern: str, is_secret: Judge) -> Rule:
    """A rule from cues joined by `|`, a pattern with a group named `secret`, and its judge."""

    def find(text: str) -> Iterator[Span]:
        compiled, position = re.compile(pattern, re.ASCII), 0
        while match := compiled.search(text, position):
            if MASK not in match["secret"] and is_secret(match):
                yield match.span("secret")
                position = match.end()
            else:  # A harmless value can hold a secret of its own, as in auth="user=a password=b".
                position = max(match.start() + 1, match.start("secret"), match.end() - 128)

    return Rule(cues.split("|"), find)


def before(match: re.Match[str], length: int) -> str:
    """Some of the text ahead of a match."""
    return match.string[max(0, match.start() - length) : match.start()]


def after(match: re.Match[str], length: int) -> str:
    """Some of the text that follows a match."""
    return match.string[match.end() : match.end() + length]


def unless_placeholder(match: re.Match[str]) -> bool:
    """For a place that holds nothing but a secret."""
    return not values.is_placeholder(match["secret"]) and not values.is_prose(match["secret"])


def if_generated(match: re.Match[str]) -> bool:
    """For a place that holds keys, and harmless words too."""
    return values.is_generated(match["secret"]) and not values.is_placeholder(match["secret"])


def if_credential(match: re.Match[str]) -> bool:
    """For a place that holds keys and passwords, and harmless words too."""
    value = match["secret"]
    is_odd = values.is_mixed(value) or values.is_generated(value)
    return is_odd and not values.is_placeholder(value)


def if_chosen(match: re.Match[str]) -> bool:
    """For a place that could hold anything."""
    return values.is_chosen(match["secret"])
