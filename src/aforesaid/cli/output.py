"""What commands print. Stored text is shown as text: never as markup or terminal escapes."""

import dataclasses
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.console import Console

# C0 and C1 controls, apart from tab and line feed, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with each character that would steer a terminal spelled out, as in `\\x1b`."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def console(*, stderr: bool = False) -> "Console":
    """A Rich console that takes every plain string literally, in table cells too.

    Style with `style=` or `rich.text.Text`; pass users' text to `Text` through `printable`.
    """
    from rich.console import Console
    from rich.text import Text

    class LiteralConsole(Console):
        def render_str(self, text: str, **options: Any) -> Text:
            return super().render_str(printable(text), **options)

    return LiteralConsole(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar(title: str, *, of_bytes: bool = False) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal's standard error, and the function that says how much of all is done."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress

    amount = progress.DownloadColumn() if of_bytes else progress.MofNCompleteColumn()
    columns = (title, progress.BarColumn(), amount, progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def say(text: str = "") -> None:
    """Print a line to standard output, unwrapped and unstyled."""
    click.echo(printable(text))


def warn(text: str) -> None:
    """Print a warning to standard error, where it cannot spoil piped output."""
    click.echo(f"{click.style('Warning:', fg='yellow')} {printable(text)}", err=True)


def print_json(value: object) -> None:
    """Print a value as JSON. Dataclasses become objects, and times ISO 8601 strings."""
    text = json.dumps(value, default=_jsonable, ensure_ascii=False, indent=2)
    click.echo(_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun: "1 note", "1,200 notes"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _jsonable(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")
