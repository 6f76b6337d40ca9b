"""What the person who imports can say that the files do not."""

from dataclasses import dataclass

from aforesaid.importers.times import DateOrder
from aforesaid.values import checks


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """How to read the files, and where their memories go."""

    user: str | None = None
    """The end user of whatever names none."""
    merge_users: bool = False
    """Whether to disregard the users that the files name."""
    project: str | None = None
    """The project of everything, in place of the one that the files imply."""
    excluded_folders: tuple[str, ...] = ()
    encoding: str | None = None
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        checks.label(self.user, "--user")
        checks.label(self.project, "--project")
