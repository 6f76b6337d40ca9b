"""Options that say which vault, and which memories in it, a command is about."""

import functools
import json
import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias, TypedDict

import click

from aforesaid.agents import renames
from aforesaid.cli import options
from aforesaid.values import moments
from aforesaid.values.memory import KINDS, ORIGINS

Command: TypeAlias = Callable[..., None]

_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_FILTERS = (
    "kind",
    "session",
    "source",
    "agent",
    "author",
    "origin",
    "since",
    "until",
    "file",
    "metadata",
    "shared",
)


class Scope(TypedDict):
    """The `user` and `project` of a call."""

    user: str | None
    project: str | None


def read_moment(text: str, *, ahead: bool = False) -> date | datetime:
    """Read a date, a time, or a span such as `7d` before now, or with `ahead` after it."""
    try:
        if span := re.fullmatch(r"(\d{1,5})([hdw])", text):
            return moments.now() + int(span[1]) * _UNITS[span[2]] * (1 if ahead else -1)
        if text in ("today", "yesterday"):
            return moments.now().date() - timedelta(days=text == "yesterday")
        return (date if len(text) <= 10 else datetime).fromisoformat(text)
    except (ValueError, OverflowError):
        raise click.BadParameter(
            f"{text!r} is not a time. Write 2026-03-01, 2026-03-01T09:30, today, 12h, 7d or 2w."
        ) from None


def _read_pairs(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> Any:
    found = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not name or not equals:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE.")
        try:
            found[name] = json.loads(value)
        except (ValueError, RecursionError):
            found[name] = value
    return found


def metadata_option(help: str) -> Callable[[Command], Command]:
    """`--metadata KEY=VALUE`, which may be repeated. A value is JSON if it can be, else text."""
    return click.option(
        "--metadata",
        "metadata",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_read_pairs,
        help=help,
    )


def moment_option(name: str, help: str) -> Callable[[Command], Command]:
    """An option that takes a time in the past."""
    return click.option(name, type=read_moment, metavar="WHEN", help=help)


def limit_option(default: int) -> Callable[[Command], Command]:
    """`--limit`, with its default."""
    return click.option(
        "--limit",
        "-n",
        type=click.IntRange(min=1),
        metavar="N",
        default=default,
        show_default=True,
        help="Show at most this many.",
    )


as_of_option = moment_option("--as-of", "Show what the vault held true then.")


def with_vault(command: Command) -> Command:
    """Add `--vault`, and pass the open vault as the command's first argument."""

    @options.vault_option
    @functools.wraps(command)
    def opened(location: str | None, **arguments: Any) -> None:
        with options.open_vault(location) as vault:
            command(vault, **arguments)

    return opened


def with_existing_vault(command: Command) -> Command:
    """As `with_vault`, where a mistyped path would pass for a vault that holds nothing."""
    opened = with_vault(command)

    @functools.wraps(opened)
    def checked(location: str | None, **arguments: Any) -> None:
        if location is not None:
            options.require_vault(location)
        opened(location=location, **arguments)

    return checked


def with_scope(command: Command) -> Command:
    """Add `--project` and `--user`, and pass them together as `scope`."""

    @options.project_option
    @options.user_option
    @functools.wraps(command)
    def scoped(*vault: Any, user: str | None, project: str | None, **arguments: Any) -> None:
        for opened in vault:
            renames.follow_here(opened, project, user)
        command(*vault, scope=Scope(user=user, project=project), **arguments)

    return scoped


def with_filters(command: Command) -> Command:
    """Add the filter options, and pass those that were given as `filters`."""

    @click.option(
        "--kind",
        multiple=True,
        type=click.Choice(KINDS),
        metavar="KIND",
        help=f"Only this kind: {', '.join(KINDS)}. May be repeated.",
    )
    @click.option("--session", metavar="ID", help="Only this session.")
    @click.option("--source", metavar="NAME", help="Only from this tool, such as claude-code.")
    @click.option("--agent", metavar="NAME", help="Only from this agent.")
    @click.option("--author", metavar="NAME", help="Only from this member of a team.")
    @click.option("--origin", type=click.Choice(ORIGINS), help="Only what such a writer wrote.")
    @moment_option(
        "--since", "Only from then on: 2026-03-01, 2026-03-01T09:30, today, 12h, 7d, 2w."
    )
    @moment_option("--until", "Only until then. A date includes its whole day.")
    @click.option("--file", metavar="PATH", help="Only turns that read or edited this file.")
    @click.option("--shared", is_flag=True, default=None, help="Only what is shared.")
    @metadata_option("Only with this metadata. May be repeated.")
    @functools.wraps(command)
    def filtered(*vault: Any, **arguments: Any) -> None:
        filters = given({name: arguments.pop(name) for name in _FILTERS})
        command(*vault, filters=filters, **arguments)

    return filtered


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given. Empty text counts as given, so that the vault refuses it."""
    return {name: value for name, value in values.items() if value not in (None, (), {})}
