"""Taking out of a prompt what its host put there: tagged context, templates and plans."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from aforesaid.agents.hosts.transcripts.turns import Said, typed

_ARGUMENT = r"\$ARGUMENTS|\$[1-9]|\$[A-Z][A-Z_]+|\{\{args\}\}"
_FILLED_IN = r"!`[^`]*`|[!@]\{(?:[^{}]|\{\{args\}\})*\}"  # A command's output, or a file.
_PLACEHOLDER = re.compile(f"({_FILLED_IN}|{_ARGUMENT})")
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_TELLING_CHARS = 20  # A person may well type what a shorter template says.
_MAX_TEMPLATE_BYTES = 1 << 20


def without_blocks(text: str, tags: Iterable[str]) -> str:
    """A prompt without the closed blocks that open a line, or that are glued to one of its ends.

    A tag in the middle of a sentence or in a code fence is the person talking about it.
    """
    opening = re.compile(rf"```|<({'|'.join(tags)})(?: [^<>\n]{{0,500}})?>")
    text, kept, unclosed = text.strip(), [], set()
    start = at = 0
    is_fenced = False
    while found := opening.search(text, at):
        at, tag = found.end(), found[1]
        if tag is None:
            is_fenced = not is_fenced
        elif not is_fenced and tag not in unclosed:
            glued = found.start() == start or text[found.start() - 1] == "\n"
            if not glued and not text.startswith("The user ", at):
                continue
            if (end := text.find(f"</{tag}>", at)) < 0:
                unclosed.add(tag)
                continue
            kept.append(text[start : found.start()])
            start = at = end + len(tag) + 3
    return "\n\n".join(filter(None, (part.strip() for part in (*kept, text[start:]))))


def approved_plan(plan: str, feedback: str = "") -> list[Said]:
    """A plan that a host sends on as a prompt. The model wrote it, and the person agreed."""
    return [Said("user", plan.strip(), origin="model"), *typed(feedback)]


def templates_in(folders: Iterable[Path], suffix: str) -> Iterator[tuple[str, str]]:
    """The name and text of each command that is defined in these folders."""
    for folder in folders:
        with suppress(OSError, ValueError):
            for path in sorted(folder.rglob(f"*{suffix}")):
                if path.is_file() and path.stat().st_size < _MAX_TEMPLATE_BYTES:
                    name = path.relative_to(folder).with_suffix("").as_posix()
                    yield name, _FRONT_MATTER.sub("", path.read_text("utf-8-sig", "replace"))


def as_command(text: str, templates: Iterable[tuple[str, str]]) -> str:
    """What was typed, as `/name arguments`, if a prompt is a filled-in template; else the prompt.

    A command without arguments gives "".
    """
    for name, template in sorted(templates, key=lambda named: -len(named[1])):
        if (arguments := _arguments(text.replace("\r\n", "\n").strip(), template)) is not None:
            # Gemini CLI appends the whole line to a template that has no place for arguments.
            arguments = arguments.removeprefix(f"/{name}").strip()
            return arguments and f"/{name} {arguments}"
    return text


def _arguments(text: str, template: str) -> str | None:
    first, *rest = _PLACEHOLDER.split(template.strip())
    literals = [literal.strip() for literal in rest[1::2]]
    if len(first) + sum(map(len, literals)) < _TELLING_CHARS or not text.startswith(first.strip()):
        return None
    at, values, holes = len(first.strip()), [], []
    for hole, literal in zip(rest[::2], literals, strict=True):
        holes.append(hole)
        if literal:
            if (end := text.find(literal, at)) < 0:
                return None
            values.append((holes, text[at:end]))
            at, holes = end + len(literal), []
    values.append((holes, text[at:]))  # With no placeholder, the arguments are appended.
    given = (value.strip() for holes, value in values if all(h[0] in "${" for h in holes))
    return " ".join(dict.fromkeys(filter(None, given)))
