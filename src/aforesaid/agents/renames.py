"""Bringing a project's memories along when its id changes."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aforesaid.home import failures, projects
from aforesaid.home.projects import Project
from aforesaid.values.errors import AccessDeniedError, InvalidInputError

if TYPE_CHECKING:
    from aforesaid.api.vault import Vault


@dataclass(frozen=True, slots=True)
class Doubt:
    """A project that may be part of another, which only a person can tell."""

    project: str
    other: str | None
    """None if the project's folder is gone, and nothing shows where to."""
    reason: str


def follow(vault: "Vault", project: Project, user: str | None) -> None:
    """Merge into a project what was stored under its former ids. A refusal is recorded."""
    for former in project.former_ids:
        try:
            # A name that is an alias already has gone to another project, which stays apart.
            if any(one.project == former for one in vault.list(user=user, project=former, limit=1)):
                vault.admin.merge_projects(former, project.id, user=user)
        except (AccessDeniedError, InvalidInputError) as error:
            failures.record("projects", f"Cannot merge {former} into {project.id}: {error}")


def follow_here(
    vault: "Vault", name: str | None, user: str | None, folder: str | os.PathLike[str] = "."
) -> None:
    """As `follow`, for a project given by name, if it is the one in which the caller works."""
    if name and (here := projects.identify(folder)).id == name:
        follow(vault, here, user)


def doubts(vault: "Vault") -> list[Doubt]:
    """The owner's projects that may have been cut off from their memories."""
    held = [tally.name for tally in vault.projects() if tally.name]
    found = {}
    for old, new, reason in projects.possible_pairs():
        # An id that was merged away shows the memories of the project that took it in.
        taken = {one.project for one in vault.list(project=new, limit=1)} - {None, new}
        if old in held and not taken:
            found[frozenset((old, new))] = Doubt(old, new, reason)
    paired = {name for pair in found for name in pair}
    gone = [
        name
        for name in held
        if os.path.isabs(name) and name not in paired and not os.path.exists(name.partition("#")[0])
    ]
    return [*found.values(), *(Doubt(name, None, "its folder is gone") for name in gone)]
