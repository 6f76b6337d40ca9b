"""The rules that a vault carries with it, whichever process opens it."""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Self

from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import KINDS, Kind

_MAX_DAYS = 36_500  # A century, so that date arithmetic cannot overflow.


@dataclass(frozen=True, slots=True, kw_only=True)
class Retention:
    """Erase what was said more than `days` ago, of one kind or project if given. Pins stay."""

    days: int
    kind: Kind | None = None
    project: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.days, int) or not 1 <= self.days <= _MAX_DAYS:
            raise InvalidInputError(f"Retention takes 1 to {_MAX_DAYS} days, not {self.days!r}.")
        if self.kind is not None and self.kind not in KINDS:
            raise InvalidInputError(f"Unknown kind {self.kind!r}. Use one of {', '.join(KINDS)}.")
        if self.project is not None and not (
            isinstance(self.project, str) and self.project.strip()
        ):
            raise InvalidInputError("A retention rule's project must be a name, or left out.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Pause:
    """A stretch of time in which nothing said is captured, then or by a later import."""

    since: datetime
    until: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """What a vault keeps, for how long, and who must be named."""

    require_user: bool = False
    """Refuse any call that names no `user`."""
    mask_secrets: bool = True
    cross_project: bool = False
    """Let recall inside a project see the other projects too."""
    standing_notes: bool = True
    """Turn "from now on…" and its like into notes."""
    excluded_projects: tuple[str, ...] = ()
    retention: tuple[Retention, ...] = ()
    pauses: tuple[Pause, ...] = ()

    @property
    def paused(self) -> bool:
        """Whether capture is paused now."""
        return any(pause.until is None for pause in self.pauses)

    def was_paused(self, moment: datetime) -> bool:
        """Whether something said at `moment` must be left out."""
        return any(p.since <= moment and (p.until is None or moment < p.until) for p in self.pauses)

    def to_json(self) -> str:
        """The form in which vaults and exports hold it."""
        return json.dumps(asdict(self), default=datetime.isoformat)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The reverse of `to_json`. Raises `InvalidInputError` for anything else."""
        try:
            return cls._from_values(json.loads(text))
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            lack = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InvalidInputError(
                f"That is not a policy as `to_json` writes it: {lack}"
            ) from error

    @classmethod
    def _from_values(cls, values: dict[str, Any]) -> Self:
        values["excluded_projects"] = tuple(values["excluded_projects"])
        values["retention"] = tuple(Retention(**rule) for rule in values["retention"])
        values["pauses"] = tuple(
            Pause(**{end: datetime.fromisoformat(at) for end, at in pause.items() if at})
            for pause in values["pauses"]
        )
        return cls(**values)
