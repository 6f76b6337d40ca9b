"""What mem0's clients send, and what they expect back."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal

from pydantic import Field

from aforesaid.server.mem0.filters import ENTITIES
from aforesaid.server.routing import Strict
from aforesaid.values.memory import Memory, Version

_IGNORED = "Accepted, with no effect."


class Account(Strict):
    """What older clients attach to every call."""

    org_id: str | None = Field(default=None, description=_IGNORED)
    project_id: str | None = Field(default=None, description=_IGNORED)


class Entities(Account):
    """Ids, which may stand beside the filters as well as within them."""

    user_id: str | None = None
    agent_id: str | None = None
    app_id: str | None = None
    run_id: str | None = None
    output_format: str | None = Field(default=None, description=_IGNORED)
    version: str | None = Field(default=None, description=_IGNORED)

    def ids(self) -> dict[str, str]:
        """Those that were given, as filters."""
        return self.model_dump(include=set(ENTITIES), exclude_none=True)


class Add(Entities):
    """Messages to store. They are kept word for word, whatever `infer` says."""

    messages: list[dict[str, Any]]
    filters: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    timestamp: float | str | None = None
    expiration_date: str | None = None
    infer: bool | None = Field(default=None, description=_IGNORED)
    async_mode: bool | None = Field(default=None, description=_IGNORED)
    custom_categories: Any = Field(default=None, description=_IGNORED)
    custom_instructions: str | None = Field(default=None, description=_IGNORED)
    agent_custom_instructions: str | None = Field(default=None, description=_IGNORED)


class Selection(Entities):
    """Which memories to read."""

    filters: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    start_date: str | None = None
    end_date: str | None = None
    fields: list[str] | None = Field(default=None, description="All fields are returned.")
    show_expired: Literal[False] | None = None
    latest_only: bool | None = Field(
        default=None, description="Only the latest version is ever returned."
    )


class MemorySearch(Selection):
    """A query."""

    query: str
    top_k: int | None = None
    limit: int | None = None
    threshold: float | None = None
    reference_date: float | str | None = None
    rerank: bool | None = Field(default=None, description=_IGNORED)
    keyword_search: bool | None = Field(default=None, description=_IGNORED)


class Paging(Account):
    """Which page to give."""

    page: int | None = Field(default=None, ge=1, le=10**9)
    page_size: int | None = Field(default=None, ge=1)


class Listing(Entities, Paging):
    """Which page of whose memories."""


class Deletion(Entities):
    """Whose memories to erase."""

    filters: str | None = Field(default=None, max_length=10_000)


class Single(Account):
    """What may go with an id."""

    delete_linked: bool | None = Field(default=None, description="Derived notes always go with it.")


class Update(Account):
    """The fields to change."""

    text: str | None = None
    metadata: dict[str, Any] | None = None
    expiration_date: str | None = None


def row(memory: Memory) -> dict[str, Any]:
    """A memory as mem0 shows it."""
    metadata = dict(memory.metadata)
    last_moment = memory.expires_at and memory.expires_at - timedelta.resolution
    return {
        "id": memory.id,
        "memory": memory.text,
        "user_id": memory.user,
        "agent_id": memory.agent,
        "app_id": metadata.pop("app_id", None),
        "run_id": memory.session,
        "session_id": memory.session,
        "role": memory.role,
        "metadata": metadata or None,
        "categories": metadata.get("categories", []),
        "expiration_date": last_moment and last_moment.astimezone().date(),
        "created_at": memory.said_at,
        "updated_at": memory.updated_at,
    }


def events(memory: Memory, versions: Sequence[Version]) -> list[dict[str, Any]]:
    """A memory's history as mem0 shows it."""
    earlier = [None, *(version.text for version in versions)]
    return [
        {
            "id": f"{memory.id}-{version.number}",
            "memory_id": memory.id,
            "input": [{"role": memory.role or "user", "content": version.text}],
            "old_memory": old,
            "new_memory": version.text,
            "event": "ADD" if old is None else "UPDATE",
            "user_id": memory.user,
            "metadata": row(memory)["metadata"],
            "created_at": version.written_at,
            "updated_at": version.written_at,
        }
        for old, version in zip(earlier, versions, strict=False)
    ]
