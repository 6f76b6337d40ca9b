"""Markdown cut into parts that each make sense alone."""

import re
from collections.abc import Iterator
from itertools import pairwise

from markdown_it import MarkdownIt

from aforesaid.engine.cleaning.text import clean

_MAX_HEADING_CHARS = 300
_KEY = r"[\w-]++(?: [\w-]++){0,3}"
_FRONT_MATTER = re.compile(
    rf"^---[ \t]*\n((?:{_KEY}[ \t]*:.*\n(?:(?:[ \t#].*|- .*)?\n)*+)++)---[ \t]*$\n?", re.MULTILINE
)
_FIELD = re.compile(rf"^({_KEY})[ \t]*:(.*)((?:\n[ \t]*- .*)*)", re.MULTILINE)
_BLOCKS = MarkdownIt("commonmark").disable("inline")


def documents(text: str) -> Iterator[tuple[dict[str, str], str]]:
    """Each front matter's fields, a list joined by commas, with the text that follows it.

    A file is one document, unless it repeats front matter that has an `id`, as mem0's plugin does.
    """
    text = _ready_to_cut(text).lstrip("\n")
    if not (first := _FRONT_MATTER.match(text)):
        yield {}, text
        return
    others = _FRONT_MATTER.finditer(text, first.end()) if "id" in _fields(first) else ()
    starts = [first, *(match for match in others if "id" in _fields(match))]
    ends = [*(match.start() for match in starts[1:]), len(text)]
    for match, end in zip(starts, ends, strict=True):
        yield _fields(match), text[match.end() : end]


def _ready_to_cut(text: str) -> str:
    # Private text goes first: a part that is cut from the middle of it would have no tags.
    return clean(text, mask=False).replace("\r\n", "\n").replace("\r", "\n")


def _fields(front_matter: re.Match[str]) -> dict[str, str]:
    fields = {}
    for key, line, listed in _FIELD.findall(front_matter[1]):
        items = [item.strip().removeprefix("- ") for item in (line, *listed.split("\n"))]
        if re.fullmatch(r"\[(?!\[).*\]", items[0]):
            items = items[0][1:-1].split(",")
        fields[key.lower()] = ", ".join(filter(None, (one.strip().strip("\"'") for one in items)))
    return {key: value for key, value in fields.items() if value}


def sections(text: str) -> Iterator[str]:
    """The text under each heading, led by that heading and those that it falls under."""
    text = _ready_to_cut(text)
    lines = text.split("\n")
    headings = [
        (token.map[0], token.map[1], int(token.tag[1]))
        for token in _BLOCKS.parse(text)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    trail: dict[int, str] = {}
    end_of_text = (len(lines), len(lines), 0)
    for (start, body_start, level), (end, _, next_level) in pairwise(
        [(0, 0, 0), *headings, end_of_text]
    ):
        heading = "\n".join(lines[start:body_start])
        if len(heading) > _MAX_HEADING_CHARS:  # Too long to repeat, so it counts as text.
            heading, body_start = "", start
        trail = {above: trail[above] for above in trail if above < level} | {level: heading}
        lead = "\n".join(filter(None, trail.values()))
        if (body := "\n".join(lines[body_start:end]).strip("\n")).strip():
            yield f"{lead}\n\n{body}".lstrip("\n").rstrip()
        elif heading and next_level <= level:
            yield lead
