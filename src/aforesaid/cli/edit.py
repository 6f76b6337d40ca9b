"""The commands that write notes and correct memories. None of them loses anything."""

import json
import sys
from datetime import datetime
from typing import Any

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.options import read_text
from aforesaid.cli.search import require
from aforesaid.cli.selection import (
    Scope,
    given,
    limit_option,
    metadata_option,
    read_moment,
    with_existing_vault,
    with_scope,
    with_vault,
)
from aforesaid.engine.cleaning.secrets import MASK
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, TooLargeError
from aforesaid.values.memory import NOTE_KINDS, Memory


def _read_expiry(text: str) -> datetime:
    moment = moments.aware(read_moment(text, ahead=True), "The expiry", end_of_day=True)
    if moment <= moments.now():
        raise click.BadParameter(f"{text} is past. To erase something now, use `aforesaid forget`.")
    return moment


_expiry_option = click.option(
    "--expires",
    "expires_at",
    type=_read_expiry,
    metavar="WHEN",
    help="Erase it after this date or time, or in 12h, 7d, 2w.",
)


def _text(words: tuple[str, ...]) -> str:
    """The words as one text, or standard input for a lone dash."""
    if words != ("-",):
        return " ".join(words)
    data = sys.stdin.buffer.read(checks.MAX_TEXT_BYTES + 1)
    if len(data) > checks.MAX_TEXT_BYTES:
        raise TooLargeError(
            f"Standard input is over the limit of {checks.MAX_TEXT_BYTES >> 20} MiB."
        )
    try:
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").strip()
    except UnicodeDecodeError as error:
        raise InvalidInputError("Standard input is not Unicode text. Save it as UTF-8.") from error


def _report(memory: Memory, as_json: bool) -> None:
    if as_json:
        output.print_json(memory)
    else:
        display.entry(memory)


@click.command()
@click.argument("text", nargs=-1, type=read_text, required=True)
@click.option(
    "--kind",
    type=click.Choice(NOTE_KINDS),
    help="[default: fact, or the kind of what it supersedes]",
)
@click.option("--because", type=read_text, metavar="REASON", help="Why it is so.")
@click.option("--supersedes", metavar="ID", help="Retire this memory in favour of the new note.")
@click.option("--cites", metavar="ID", multiple=True, help="Where it came from. May be repeated.")
@click.option("--pin", "pinned", is_flag=True, help="Give it to every session.")
@click.option("--shared", is_flag=True, help="Give it to every user of the vault.")
@_expiry_option
@metadata_option("Attach metadata. May be repeated.")
@options.json_option
@with_scope
@with_vault
def remember(vault: Vault, text: tuple[str, ...], as_json: bool, scope: Scope, **note: Any) -> None:
    """Store a note. A TEXT of - is read from standard input.

    With no --project, the note is recalled in every project.

    \b
    aforesaid remember "Use the queue" --kind decision --because "direct writes lock" --project .
    """
    written = _text(text)
    memory = vault.remember(written, source="cli", **note, **scope)
    _report(memory, as_json)
    if MASK in memory.text and MASK not in written:
        output.warn("It held what looks like a secret, which was masked.")


@click.command()
@click.argument("id")
@click.argument("words", nargs=-1, type=read_text, metavar="[TEXT]...")
@click.option("--text", type=read_text, metavar="TEXT", help="The new text, as TEXT gives it.")
@click.option(
    "--because", type=read_text, metavar="REASON", help="The new reason; empty to remove it."
)
@click.option(
    "--revert-to", type=int, metavar="VERSION", help="Take the text and reason of this version."
)
@_expiry_option
@click.option("--no-expiry", is_flag=True, help="Keep it for good.")
@metadata_option("Set this metadata, keeping the rest. May be repeated.")
@options.json_option
@with_scope
@with_existing_vault
def edit(
    vault: Vault,
    id: str,
    words: tuple[str, ...],
    revert_to: int | None,
    no_expiry: bool,
    as_json: bool,
    scope: Scope,
    **fields: Any,
) -> None:
    """Change a memory, keeping its earlier version.

    With only an ID this opens your editor. A TEXT of - is read from standard input.
    """
    memory = require(vault, id, scope)
    changes = _earlier(vault, memory, revert_to, scope) if revert_to is not None else {}
    changes |= given(fields) | ({"text": _text(words)} if words else {})
    if no_expiry:
        changes["expires_at"] = None
    if changes.get("because") == "":
        changes["because"] = None
    if "metadata" in changes:
        changes["metadata"] = memory.metadata | changes["metadata"]
    _report(vault.edit(memory.id, **(changes or {"text": _edited(memory)}), **scope), as_json)


def _earlier(vault: Vault, memory: Memory, number: int, scope: Scope) -> dict[str, Any]:
    for version in vault.history(memory.id, **scope):
        if version.number == number:
            return {"text": version.text, "because": version.because}
    raise InvalidInputError(f"{memory.short_id} has versions 1 to {memory.version}, not {number}.")


def _edited(memory: Memory) -> str:
    if not sys.stdin.isatty():
        raise InvalidInputError(
            "There is no terminal for an editor. Give the new text after the id."
        )
    text = click.edit(memory.text, extension=".md")
    if text is None:
        return memory.text
    return text if memory.text.endswith("\n") else text.removesuffix("\n")


@click.command()
@click.argument("id")
@options.json_option
@with_scope
@with_existing_vault
def pin(vault: Vault, id: str, as_json: bool, scope: Scope) -> None:
    """Give a memory to every session, word for word, and keep it from retention rules."""
    _report(vault.edit(id, pinned=True, **scope), as_json)


@click.command()
@click.argument("id")
@options.json_option
@with_scope
@with_existing_vault
def unpin(vault: Vault, id: str, as_json: bool, scope: Scope) -> None:
    """Recall a pinned memory only when it bears on the prompt."""
    _report(vault.edit(id, pinned=False, **scope), as_json)


@click.command()
@click.argument("id")
@click.argument("text", nargs=-1, type=read_text, required=True)
@options.json_option
@with_scope
@with_existing_vault
def outcome(vault: Vault, id: str, text: tuple[str, ...], as_json: bool, scope: Scope) -> None:
    """Say what came of a decision. `aforesaid list --open` shows those that have no outcome."""
    _report(vault.record_outcome(id, _text(text), **scope), as_json)


@click.command()
@click.argument("id")
@click.option("--by", required=True, metavar="ID", help="The memory that takes its place.")
@options.json_option
@with_scope
@with_existing_vault
def supersede(vault: Vault, id: str, by: str, as_json: bool, scope: Scope) -> None:
    """Retire a memory in favour of another.

    To write the new one in the same step, use `aforesaid remember TEXT --supersedes ID`.
    """
    _report(vault.supersede(id, by=by, **scope), as_json)


@click.command()
@click.argument("id")
@options.json_option
@with_scope
@with_existing_vault
def retire(vault: Vault, id: str, as_json: bool, scope: Scope) -> None:
    """Take a memory out of recall without erasing it. `aforesaid reinstate` brings it back."""
    _report(vault.retire(id, **scope), as_json)


@click.command()
@click.argument("id")
@options.json_option
@with_scope
@with_existing_vault
def reinstate(vault: Vault, id: str, as_json: bool, scope: Scope) -> None:
    """Bring back a memory that was retired or superseded. It supersedes what took its place."""
    memory = require(vault, id, scope)
    if not memory.retired_at:
        replaced = vault.list(superseded_by=memory.id, state="retired", user=scope["user"])
        advice = f"To take back an edit: aforesaid edit {memory.short_id} --revert-to VERSION"
        if replaced:
            advice = f"To bring back what it superseded: aforesaid reinstate {replaced[0].short_id}"
        raise InvalidInputError(f"{memory.short_id} is not retired. {advice}")
    _report(vault.reinstate(memory.id, **scope), as_json)
    if memory.superseded_by and not as_json:
        display.entry(require(vault, memory.superseded_by, scope | {"project": None}))


@click.command()
@click.option("--accept", metavar="ID", multiple=True, help="Keep this note. May be repeated.")
@click.option(
    "--reject",
    metavar="ID",
    multiple=True,
    help="Retire this note, and bring back what it superseded. May be repeated.",
)
@limit_option(20)
@options.json_option
@with_scope
@with_existing_vault
def review(
    vault: Vault,
    accept: tuple[str, ...],
    reject: tuple[str, ...],
    limit: int,
    as_json: bool,
    scope: Scope,
) -> None:
    """Go through suggestions and the notes that models or rules made, each with its sources.

    On a terminal this asks about each; elsewhere it lists them.
    """
    verdicts = {require(vault, id, scope).id: id not in reject for id in (*accept, *reject)}
    if verdicts:
        notes = [vault.review(id, accept=keep, **scope) for id, keep in verdicts.items()]
    else:
        notes = [
            hit.memory for hit in vault.profile(suggested=True, budget_tokens=100_000, **scope).hits
        ]
        for origin in ("model", "machine"):
            notes += vault.list(
                kind=NOTE_KINDS, origin=origin, reviewed=False, limit=limit, **scope
            )
        del notes[limit:]
    if as_json:
        output.print_json(notes)
    elif verdicts:
        display.entries(notes)
    elif not notes:
        display.hint("No note waits for review.")
    else:
        _go_through(vault, notes, scope["user"])


def _go_through(vault: Vault, notes: list[Memory], user: str | None) -> None:
    for note in notes:
        display.entry(note, whole=True)
        related = {
            "from": vault.context(note.id, user=user)[:-1],
            "supersedes": vault.list(superseded_by=note.id, state="retired", user=user),
        }
        for relation, others in related.items():
            for other in others:
                display.body(f"{relation} {other.short_id}: {display.preview(other.text, 160)}")
        if sys.stdin.isatty():
            choices = click.Choice(["a", "r", "s", "q"], case_sensitive=False)
            answer = click.prompt("Accept, reject, skip or quit?", "s", type=choices, err=True)
            if answer == "q":
                return
            if answer != "s":
                vault.review(note.id, accept=answer == "a", user=user)


@click.command()
@click.argument("id")
@click.option("--undo", is_flag=True, help="Take it back. Your own copy stays.")
@options.json_option
@options.user_option
@with_existing_vault
def share(vault: Vault, id: str, undo: bool, as_json: bool, user: str | None) -> None:
    """Give every user of the vault a copy of one memory's words, under your name.

    Nothing around it is shared. `aforesaid list --shared` shows all that is.
    """
    if not undo:
        _report(vault.share(id, user=user), as_json)
    elif (erasure := vault.unshare(id, user=user)) and as_json:
        output.print_json(erasure)
    else:
        output.say("It is no longer shared.")


@click.command()
@click.argument("id")
@click.option("--undo", is_flag=True, help="Let it be given again.")
@options.user_option
@with_existing_vault
def dismiss(vault: Vault, id: str, undo: bool, user: str | None) -> None:
    """Mark a memory as not relevant to the last prompt that got it. Such prompts then do without.

    Nothing is erased, and search still finds it.
    """
    memory = vault.dismiss(id, undo=undo, user=user)
    output.say(f"{memory.short_id} {'can be' if undo else 'is no longer'} given for such prompts.")
