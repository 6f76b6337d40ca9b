"""How memories look in a terminal. Piped, the same lines come without colour or wrapping."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping
from datetime import datetime

import click

from aforesaid.cli.output import counted, printable, say
from aforesaid.values.memory import Memory

_PREVIEW_CHARACTERS = 240  # Three lines of a terminal.
_INDENT = "  "


def when(moment: datetime) -> str:
    """A time to the minute, in this machine's zone."""
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def memories(count: int) -> str:
    """A number of memories, in words."""
    return counted(count, "memory", "memories")


def preview(text: str, limit: int = _PREVIEW_CHARACTERS) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit and len(text) <= 4 * limit else line[: limit - 1] + "…"


def heading(lead: str, *remarks: str | None) -> None:
    """Print a line that starts an entry."""
    rest = printable(" · ".join(" ".join(remark.split()) for remark in remarks if remark))
    click.echo(f"{click.style(printable(lead), fg='cyan')}  {click.style(rest, dim=True)}")


def body(text: str) -> None:
    """Print text under a heading. Every line is indented, so none can pass for a heading."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    for line in printable(text).splitlines():
        if width and len(line) + len(_INDENT) > width:
            say(textwrap.fill(line, width, initial_indent=_INDENT, subsequent_indent=_INDENT))
        else:
            say(_INDENT + line if line else "")


def entry(memory: Memory, *, excerpt: str = "", whole: bool = False) -> None:
    """Print a memory with its reason and outcome, cut short unless `whole`.

    An `excerpt` takes the place of a text that would be cut.
    """
    fit = str if whole else preview
    text = " ".join(excerpt.split()) if len(memory.text) > _PREVIEW_CHARACTERS else ""
    heading(memory.short_id, when(memory.said_at), writer(memory), memory.project, *_state(memory))
    body(text or fit(memory.text))
    for name, value in (("because", memory.because), ("outcome", memory.outcome)):
        if value and value not in text:
            body(f"{name}: {fit(value)}")


def entries(found: Iterable[Memory]) -> None:
    """Print memories, cut short."""
    for memory in found:
        entry(memory)


def details(memory: Memory) -> None:
    """Print the labels that an entry leaves out."""
    labels = {
        "id": memory.id,
        "user": memory.user,
        "session": memory.session,
        "source": memory.source,
        "agent": memory.agent,
        "author": memory.author,
        "cites": " ".join(memory.cites),
        "version": f"{memory.version}, of {when(memory.updated_at)}"
        if memory.version > 1
        else None,
        "metadata": json.dumps(memory.metadata, ensure_ascii=False) if memory.metadata else None,
    }
    table((name, value) for name, value in labels.items() if value)


def table(rows: Iterable[tuple[str, ...]]) -> None:
    """Print rows in aligned columns."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def signals(score: float, parts: Mapping[str, float]) -> str:
    """A score with the signals behind it, the strongest first."""
    strongest = sorted(parts.items(), key=lambda part: -abs(part[1]))
    shown = ", ".join(f"{name} {value:+.2f}" for name, value in strongest if round(value, 2))
    return f"score {score:.2f}: {shown}" if shown else f"score {score:.2f}"


def writer(memory: Memory) -> str:
    """Who said a message, or what kind of note this is."""
    if memory.kind == "document":
        return f"document {memory.key}"
    if memory.kind != "message":
        return memory.kind + {"model": " by a model", "machine": " by rule"}.get(memory.origin, "")
    return "machine" if memory.origin == "machine" else memory.speaker or memory.role or "user"


def hint(text: str) -> None:
    """Print a remark to standard error, where it cannot spoil piped output."""
    click.echo(click.style(printable(text), dim=True), err=True)


def _state(memory: Memory) -> list[str]:
    state = ["pinned"] if memory.pinned else []
    if memory.shared:
        state.append(f"shared by {memory.author or 'the owner'}")
    if memory.superseded_by:
        state.append(f"superseded by {memory.superseded_by[: len(memory.short_id)]}")
    elif memory.retired_at:
        state.append("suggested" if memory.suggested else "retired")
    if memory.expires_at:
        state.append(f"expires {when(memory.expires_at)}")
    return state
