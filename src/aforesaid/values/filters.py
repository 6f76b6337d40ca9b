"""The filters that narrow a listing, a search or an erasure."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, TypeAlias, TypedDict

from aforesaid.values.memory import Kind, Origin, Role

State: TypeAlias = Literal["current", "retired", "any"]


class Filters(TypedDict, total=False):
    """Keyword arguments that all must hold. An unknown name or an empty value is an error.

    `since` is inclusive and `until` is exclusive. A date, or a time without an offset, is read in
    this machine's zone; a date given as `until` includes that whole day. `file` selects the
    messages of the turns that read or edited a path, or any file of that name. `shared=True`
    takes the shared partition in place of the user's own, and False keeps it out of a search.
    """

    kind: Kind | Sequence[Kind] | None
    session: str | None
    source: str | None
    agent: str | None
    author: str | None
    role: Role | None
    origin: Origin | None
    since: datetime | date | None
    until: datetime | date | None
    file: str | None
    metadata: Mapping[str, Any] | None
    pinned: bool | None
    shared: bool | None
    reviewed: bool | None
    has_outcome: bool | None
    derived: bool | None
    cites: str | None
    superseded_by: str | None
    state: State | None
