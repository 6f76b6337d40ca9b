"""What is taken out of text before any of it reaches disk."""

import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import Any

from aforesaid.engine.cleaning import secrets
from aforesaid.values import checks

# Some hosts escape the angle brackets of what we inject.
_BLOCK_TAG = re.compile(r"(?:<|&lt;)(/?)memory_context(?:>|&gt;)")
_PRIVATE_TAG = r"(?i)<[ \t]{0,9}(/?)[ \t]{0,9}private(\s[^<>]{0,1000}+)?(?<!/)>"
_CODE = (
    r"(?s)(?<!`)(?:(?P<fence>```)`*+.*?(?:```|\Z)|``(?:[^`\n]|`(?!`)){1,400}+``|`[^`\n]{1,400}+`)"
)
_ONLY_TAGS = r"(?i)(?:</?private[^<>]*+>|[`\s.…/]|&lt;|&gt;)*+"
_BLANK_LINE = re.compile(r"\n\r?\n")


def clean(text: object, name: str = "The text", *, mask: bool = True) -> str:
    """Text without our own blocks, private parts and secrets; otherwise exactly as given."""
    checked = checks.text(text, name)
    kept = _without(checked, _private_spans(checked))
    kept = _without(kept, _block_spans(kept))
    return secrets.mask(kept) if mask else kept


def clean_metadata(value: Any, *, mask: bool = True, key: str = "") -> Any:
    """Checked metadata with each of its texts cleaned. A secret may show only by its key."""
    if isinstance(value, dict):
        return {name: clean_metadata(item, mask=mask, key=name) for name, item in value.items()}
    if isinstance(value, list):
        return [clean_metadata(item, mask=mask, key=key) for item in value]
    if not isinstance(value, str):
        return value
    cleaned = clean(value, mask=mask)
    if mask and secrets.mask(f'{key}="{cleaned}"') == f'{key}="{secrets.MASK}"':
        return secrets.MASK
    return cleaned


def _without(text: str, spans: Iterator[tuple[int, int]]) -> str:
    pieces, kept_from = [], 0
    for start, end in sorted(spans):
        if start >= kept_from:
            pieces.append(text[kept_from:start])
        kept_from = max(kept_from, end)
    return ("".join(pieces) + text[kept_from:]).strip() if pieces else text


def _pair_up(tags: Iterable[re.Match[str]]) -> tuple[list[tuple[int, int]], list[re.Match[str]]]:
    """The spans of closed tags, and the opening tags that are never closed."""
    closed, opened = [], []
    for match in tags:
        if not match[1]:
            opened.append(match)
        elif opened:
            closed.append((opened.pop().start(), match.end()))
    return closed, opened


def _private_spans(text: str) -> Iterator[tuple[int, int]]:
    """What private tags hide. In doubt a tag counts as used, and not as merely mentioned."""
    if "private" not in text.lower():
        return
    code = list(re.finditer(_CODE, text))
    mentions = {one.start() for one in code if re.fullmatch(_ONLY_TAGS, one[0])}

    def code_around(tag: re.Match[str]) -> re.Match[str] | None:
        index = bisect(code, tag.start(), key=lambda one: one.start()) - 1
        return code[index] if index >= 0 and tag.end() <= code[index].end() else None

    tags = re.finditer(_PRIVATE_TAG, text)
    closed, opened = _pair_up(
        tag for tag in tags if not (span := code_around(tag)) or span.start() not in mentions
    )
    yield from closed
    for tag in opened:
        span = code_around(tag)
        if tag[2] and tag[2].strip() and "=" not in tag[2]:
            continue  # A placeholder, such as <private key>.
        if span and span["fence"]:
            yield tag.start(), span.end() - 3 * span[0].endswith("```")
        elif not span or text[tag.end()].isalnum():
            yield tag.start(), len(text)


def _block_spans(text: str) -> Iterator[tuple[int, int]]:
    closed, opened = _pair_up(_BLOCK_TAG.finditer(text))
    yield from closed
    # A block that was cut short runs to the next blank line, as a block has none. A tag in the
    # middle of a line is somebody talking about it.
    end = 0
    for match in opened:
        alone = text[match.end() : match.end() + 1] in ("\n", "\r")
        if alone and match.start() >= end:
            blank = _BLANK_LINE.search(text, match.end())
            end = blank.start() if blank else len(text)
            yield match.start(), end
