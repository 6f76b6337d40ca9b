"""The commands that say what a vault keeps, and for how long."""

import os
import shlex
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from aforesaid.api.vault import Vault
from aforesaid.cli import display, options, output
from aforesaid.cli.options import read_project
from aforesaid.cli.selection import given, with_existing_vault, with_vault
from aforesaid.values import moments
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.memory import KINDS, Kind
from aforesaid.values.policy import Policy, Retention

_SWITCHES = {
    "mask_secrets": "Mask keys, tokens and passwords.",
    "standing_notes": 'Turn "from now on…" and its like into notes.',
    "cross_project": "Let recall inside a project see the other projects.",
    "require_user": "Refuse any call that names no user.",
}


@click.command()
@options.user_option
@with_existing_vault
def pause(vault: Vault, user: str | None) -> None:
    """Capture nothing until `aforesaid resume`. Recall goes on.

    Later imports leave out what was said meanwhile, too. With --user, or a key that is bound to
    a user, it is that user's pause alone.
    """
    vault.admin.pause(user=user)
    command = shlex.join(["aforesaid", "resume", *(["--user", user] if user else [])])
    output.say(f"Paused. Nothing is captured until `{command}`; recall goes on.")


@click.command()
@options.user_option
@with_existing_vault
def resume(vault: Vault, user: str | None) -> None:
    """Capture again after a pause."""
    is_held = vault.admin.resume(user=user).paused
    output.say("The whole vault is still paused." if is_held else "Capture is on.")


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...", type=click.Path(file_okay=False))
@click.option(
    "--project",
    "names",
    multiple=True,
    type=read_project,
    metavar="PROJECT",
    help="A project, wherever it is checked out; . is this folder's. May be repeated.",
)
@click.option("--remove", is_flag=True, help="Capture these again.")
@options.json_option
@with_vault
def exclude(
    vault: Vault, folders: tuple[str, ...], names: tuple[str, ...], remove: bool, as_json: bool
) -> None:
    """Never capture or import from these folders or projects. With none, list the excluded.

    A folder covers all below it, on this machine. A project is excluded in the vault, for
    everybody who uses it. What was stored earlier stays until you forget it.
    """
    if "" in folders:
        raise InvalidInputError("A folder's name is empty. Write . for this one.")
    if folders and os.environ.get("AFORESAID_EXCLUDED_FOLDERS"):
        raise InvalidInputError(
            "AFORESAID_EXCLUDED_FOLDERS is set, and overrides the saved list. Change or unset it."
        )
    settings = options.read_settings()
    paths = [str(Path(folder).expanduser().resolve()) for folder in folders]
    kept_folders = _changed(settings.excluded_folders, paths, remove)
    kept_projects = _changed(vault.admin.policy().excluded_projects, list(names), remove)
    if names:
        vault.admin.set_policy(excluded_projects=kept_projects)
    if folders:
        settings.save("excluded_folders", kept_folders)

    if as_json:
        output.print_json({"folders": kept_folders, "projects": kept_projects})
    elif kept_folders or kept_projects:
        output.say("Never captured:")
        display.table(
            [("folder", one) for one in kept_folders] + [("project", one) for one in kept_projects]
        )
    else:
        output.say("Nothing is excluded.")


def _changed(old: tuple[str, ...], named: list[str], remove: bool) -> list[str]:
    if not remove:
        return list(dict.fromkeys([*old, *named]))
    if unknown := [name for name in named if name not in old]:
        raise NotFoundError(f"{unknown[0]} is not excluded. `aforesaid exclude` lists what is.")
    return [name for name in old if name not in named]


@click.command()
@click.option(
    "--days", type=int, metavar="N", help="Erase what was said more than this many days ago."
)
@click.option(
    "--kind",
    type=click.Choice(KINDS),
    metavar="KIND",
    help="The rule is for this kind only, such as message.",
)
@click.option(
    "--project", type=read_project, metavar="PROJECT", help="The rule is for this project only."
)
@click.option("--remove", is_flag=True, help="Remove the rule for this kind and project.")
@click.option(
    "--confirm", is_flag=True, help="Let a sweep go ahead that `status` says is waiting for you."
)
@options.yes_option
@options.json_option
@with_vault
def retention(
    vault: Vault,
    days: int | None,
    kind: Kind | None,
    project: str | None,
    remove: bool,
    confirm: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Set, remove or list the rules by which old memories are erased. Pinned ones stay.

    \b
    aforesaid retention --days 90 --kind message
    aforesaid retention --remove --kind message
    """
    if (remove and days is not None) or (not remove and days is None and (kind or project)):
        raise click.UsageError("Give either --days or --remove.")
    policy = vault.admin.policy()
    others = [rule for rule in policy.retention if (rule.kind, rule.project) != (kind, project)]
    if remove:
        if len(others) == len(policy.retention):
            raise NotFoundError("There is no such rule. `aforesaid retention` lists them.")
        policy = vault.admin.set_policy(retention=others)
    elif days is not None:
        rule = Retention(days=days, kind=kind, project=project)
        if due := _past(vault, policy, rule):
            question = f"This erases {display.memories(due)} now, for good. Go on?"
            options.require_agreement(question, yes=yes)
        policy = vault.admin.set_policy(retention=[*others, rule])
    elif confirm:
        today = f"{moments.now():%Y-%m-%d}"
        options.require_agreement(f"Erase all that is due by {today}, for good?", yes=yes)
        vault.admin.set_policy(retention=policy.retention)
        vault.admin.work()

    if as_json:
        output.print_json(policy.retention)
    else:
        output.say("\n".join(map(_sentence, policy.retention)) or "Memories are kept for good.")


def _past(vault: Vault, policy: Policy, rule: Retention) -> int:
    """How many memories are older than the rule allows, over all users."""
    filters = given({"kind": rule.kind, "until": moments.now() - timedelta(days=rule.days)})
    reader = "anyone" if policy.require_user else None
    scope = {"project": rule.project, "state": "any", "pinned": False, **filters}
    return vault.count(user=reader, shared=True, **scope) + sum(
        tally.count  # The owner's part cannot be looked into when a user is required.
        if tally.name is None and policy.require_user
        else vault.count(user=tally.name, **scope)
        for tally in vault.admin.users()
    )


def _sentence(rule: Retention) -> str:
    where = f" in {rule.project}" if rule.project else ""
    return (
        f"Each {rule.kind or 'memory'}{where} is erased after {output.counted(rule.days, 'day')}."
    )


def _switch_options(command: Any) -> Any:
    for name, meaning in reversed(_SWITCHES.items()):
        flag = name.replace("_", "-")
        command = click.option(f"--{flag}/--no-{flag}", default=None, help=meaning)(command)
    return command


@click.command("policy")
@_switch_options
@options.json_option
@with_vault
def policy_(vault: Vault, as_json: bool, **switches: bool | None) -> None:
    """Show or change the rules that a vault carries with it, whoever opens it."""
    changes = given(switches)
    policy = vault.admin.set_policy(**changes) if changes else vault.admin.policy()
    if as_json:
        output.print_json(policy)
        return
    display.table(
        [
            *(
                (name.replace("_", "-"), "on" if getattr(policy, name) else "off")
                for name in _SWITCHES
            ),
            ("capture", "paused" if policy.paused else "on"),
            *(("excluded", name) for name in policy.excluded_projects),
            *(("retention", _sentence(rule)) for rule in policy.retention),
        ]
    )
