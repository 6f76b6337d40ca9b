"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field

from aforesaid.engine.cleaning.secrets import mask

MAX_LISTED = 100  # More than a person reads, and bounds memory on a bad archive.
_MAX_REASON_CHARS = 500  # A reason may quote the file.


@dataclass(frozen=True, slots=True)
class Problem:
    """Something about one file that its owner should know."""

    file: str
    reason: str


@dataclass(slots=True, kw_only=True)
class Summary:
    """Counts that grow as the import goes on. Only `MAX_LISTED` users and warnings are kept."""

    added: int = 0
    updated: int = 0
    files: Counter[str] = field(default_factory=Counter)
    """How many files were read, by format."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many records were left out, by reason."""
    users: list[str] = field(default_factory=list)
    """End users that the files named, whose memories are apart from the owner's."""
    warnings: list[Problem] = field(default_factory=list)
    """Broken records, and guesses. The rest of their files was imported."""
    errors: list[Problem] = field(default_factory=list)
    """Files that were refused, or could not be read to their end."""

    def warn(self, file: str, reason: str) -> None:
        """Add a warning."""
        if len(self.warnings) < MAX_LISTED:
            self.warnings.append(_problem(file, reason))

    def fail(self, file: str, error: Exception | str) -> None:
        """Add an error."""
        reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        self.errors.append(_problem(file, reason))

    def name_user(self, user: str) -> None:
        """Note that something was stored for an end user."""
        if len(self.users) < MAX_LISTED and user not in self.users:
            self.users.append(user)


def _problem(file: str, reason: str) -> Problem:
    # A reason may quote the file, secrets and all.
    return Problem(file, mask(reason)[:_MAX_REASON_CHARS])
