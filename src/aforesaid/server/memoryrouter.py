"""MemoryRouter's memory routes. A session here is a label, so a new one recalls all before it."""

import json
import secrets
import time
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Depends, Header, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from aforesaid.engine.capture import drafts
from aforesaid.engine.inject import BYTES_PER_TOKEN
from aforesaid.server.access import Access, header_text
from aforesaid.server.frame import Server
from aforesaid.server.proxy.controls import switch
from aforesaid.server.routing import Caller, Strict, keyed_router, needs
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, TooLargeError
from aforesaid.values.memory import Recall

SOURCE = "api"
MAX_UPLOAD_LINES = 10_000

_DENSITIES = {"low": 0.5, "default": 1, "high": 2, "xhigh": 4}
_TOKEN_SAMPLE = 200  # Enough for an estimate, without reading the whole vault.
_NOTHING_SHARED = dict.fromkeys(("turn", "said_at", "metadata"))


class Scoped(Strict):
    """Where a request acts. These may also come as headers."""

    session_id: str | None = None
    user: str | None = None
    project: str | None = None


class Prepare(Scoped):
    """A conversation that is about to go to a model."""

    messages: list[dict[str, Any]]
    density: Literal["low", "default", "high", "xhigh"] | None = None
    context_limit: Annotated[int, Field(ge=0, description="The most memories.")] | None = None
    budget_tokens: int | None = None
    embeddings: Annotated[str | None, Field(description="Ignored.")] = None


class Ingest(Scoped):
    """An exchange, or the whole conversation so far."""

    messages: list[dict[str, Any]]
    model: str | None = None
    embeddings: Annotated[str | None, Field(description="Ignored.")] = None


class Search(Scoped):
    """A query."""

    query: str
    limit: int = 10


class Wipe(Scoped):
    """What to erase."""

    reset: Annotated[bool, Field(description="Changes nothing.")] = False


class Mint(Strict):
    """A key with a vault of its own."""

    name: str | None = None


@dataclass(frozen=True, slots=True)
class Prepared:
    """The block to put before the model; null if the prompt needs no memory."""

    context: str | None
    memories_found: int
    tokens: int
    degraded: str | None


@dataclass(frozen=True, slots=True)
class Ingested:
    """What was stored. It is durable already."""

    stored: int
    skipped: dict[str, int]


@dataclass(frozen=True, slots=True)
class _Place:
    access: Access
    session: str | None
    user: str | None
    project: str | None

    def with_(self, body: Scoped) -> "_Place":
        def either(header: str | None, field: str | None, name: str) -> str | None:
            if None not in (header, field) and header != field:
                raise InvalidInputError(f"The header and the field for the {name} disagree.")
            return checks.label(header if field is None else field, name)

        return replace(
            self,
            session=either(self.session, body.session_id, "session"),
            user=self.access.user(either(self.user, body.user, "user")),
            project=either(self.project, body.project, "project"),
        )

    @property
    def scope(self) -> dict[str, Any]:
        return {"user": self.user, "project": self.project}

    def capture(self, messages: list[dict[str, Any]], model: str | None = None) -> Ingested:
        captured = self.access.vault.capture(
            messages,
            session=self.session,
            source=SOURCE,
            author=self.access.author(),
            metadata={"model": model} if model else None,
            **self.scope,
        )
        return Ingested(captured.added + captured.updated, captured.skipped)


async def _from_headers(
    caller: Caller,
    x_session_id: Annotated[str | None, Header()] = None,
    x_memory_user: Annotated[str | None, Header()] = None,
    x_memory_project: Annotated[str | None, Header()] = None,
) -> _Place:
    headers = x_session_id, x_memory_user, x_memory_project
    return _Place(caller, *(header and header_text(header) for header in headers))


Place = Annotated[_Place, Depends(_from_headers)]


def install(server: Server) -> None:
    """Add the routes."""
    router = keyed_router(server, SOURCE, "MemoryRouter")
    usual_budget = server.config.settings.budget_tokens

    @router.post("/v1/memory/prepare")
    def prepare(body: Prepare, place: Place) -> Prepared:
        """What bears on the last user message, less what the messages already say."""
        budget = body.budget_tokens
        if budget is None:
            budget = int(usual_budget * _DENSITIES[body.density or "default"])
        if recall := _recall(place.with_(body), body, budget):
            return Prepared(recall.text or None, len(recall.hits), recall.tokens, recall.degraded)
        return Prepared(None, 0, 0, None)

    @router.post("/v1/keys", status_code=201, openapi_extra=needs("admin"))
    def mint(caller: Caller, body: Mint | None = None) -> dict[str, Any]:
        """Make a new vault and a key to it."""
        secret, key = server.gate.catalogue.create_key(
            vault=f"vault-{secrets.token_hex(8)}", name=body.name if body else None, by=caller.key
        )
        return {"key": secret, "id": key.id, "name": key.name, "vault": key.vault}

    lines = {"requestBody": {"content": {"text/plain": {"schema": {"type": "string"}}}}}
    router.post("/v1/memory/ingest", status_code=202)(ingest)
    router.post("/v1/memory/search", openapi_extra=needs("read"))(search)
    router.post("/v1/memory/upload", openapi_extra=needs("write") | lines)(upload)
    router.get("/v1/memory/stats", openapi_extra=needs("read"))(stats)
    router.post("/v1/memory/warmup", openapi_extra=needs("read"))(warmup)
    router.delete("/v1/memory", openapi_extra=needs("read", "write"))(wipe)
    server.app.include_router(router)


def _recall(place: _Place, body: Prepare, budget_tokens: int) -> Recall | None:
    if place.access.has_waived("read"):
        return None
    place.access.require("read")
    said, _ = drafts.read(body.messages, _NOTHING_SHARED, mask=False)
    requests = [draft.text for draft in said if draft.role == "user"]
    if not requests:
        return None
    return place.access.vault.recall(
        requests[-1],
        budget_tokens=budget_tokens,
        limit=body.context_limit or None,
        session=place.session,
        horizon_turns=0,
        visible=[draft.text for draft in said],
        **place.scope,
    )


def ingest(body: Ingest, place: Place) -> Ingested:
    """Store the messages that are new. Sending the whole conversation again adds nothing."""
    place = place.with_(body)
    if place.access.has_waived("write"):
        return Ingested(0, {"switched off": len(body.messages)})
    place.access.require("write")
    kept = [_dated(one) for one in body.messages if switch(one.get("memory"), "of a message")]
    return place.capture(kept, body.model)


def search(body: Search, place: Place) -> dict[str, Any]:
    """The best matches from all sessions, ranked and never gated."""
    place = place.with_(body)
    hits = place.access.vault.search(body.query, limit=body.limit, **place.scope)
    memories = [
        {
            "id": hit.memory.id,
            "content": hit.memory.text,
            "role": hit.memory.role,
            "score": hit.score,
            "timestamp": moments.to_micros(hit.memory.said_at) // 1000,
            "session_id": hit.memory.session,
        }
        for hit in hits
    ]
    return {"memories": memories, "degraded": hits.degraded}


async def upload(request: Request, place: Place) -> dict[str, Any]:
    """Store JSON Lines of `content`, with a `role` and a `timestamp` in Unix milliseconds."""
    return await run_in_threadpool(_upload, place.with_(Scoped()), await request.body())


def _upload(place: _Place, body: bytes) -> dict[str, Any]:
    try:
        text = body.decode(json.detect_encoding(body))
    except UnicodeDecodeError:
        raise InvalidInputError("The upload is not UTF-8 text.") from None
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(lines) > MAX_UPLOAD_LINES:
        raise TooLargeError(f"The upload is over the limit of {MAX_UPLOAD_LINES:,} lines.")
    messages, errors = [], []
    for number, line in lines:
        try:
            message = _dated({"role": "user", **json.loads(line)})
            drafts.read([message], _NOTHING_SHARED, mask=False)
            messages.append(message)
        except (RecursionError, TypeError, ValueError) as error:
            reason = str(error) if isinstance(error, InvalidInputError) else "Not a JSON object."
            errors.append({"line": number, "error": checks.storable(reason)})
    result = place.capture(messages)
    return {
        "status": "complete",
        "memoryKey": place.access.key.id,
        "vault": "core",
        "stats": {"total": len(lines), "processed": len(messages), "failed": len(errors)},
        "message": f"Stored {result.stored} of {len(lines)} lines.",
        "skipped": result.skipped,
        "errors": errors[:100],
    }


def _dated(message: dict[str, Any]) -> dict[str, Any]:
    if (timestamp := message.get("timestamp")) is None:
        return message
    if isinstance(timestamp, str) and not timestamp.isdecimal():
        return message | {"said_at": moments.aware(timestamp, "timestamp")}
    try:
        return message | {"said_at": moments.from_micros(int(timestamp) * 1000)}
    except (OverflowError, TypeError, ValueError):
        raise InvalidInputError("timestamp must be a time in Unix milliseconds.") from None


def stats(place: Place) -> dict[str, Any]:
    """How much is stored. `total_tokens` is an estimate, and `key` is the key's id."""
    place = place.with_(Scoped())
    vault, count = place.access.vault, place.access.vault.count(**place.scope)
    newest = vault.list(limit=_TOKEN_SAMPLE, **place.scope)
    oldest = vault.list(limit=1, oldest_first=True, **place.scope)
    mean_bytes = sum(len(memory.text.encode()) for memory in newest) / (len(newest) or 1)
    ends: dict[str, datetime | None] = {
        "oldest": oldest[0].said_at if oldest else None,
        "newest": newest[0].said_at if newest else None,
    }
    tokens = round(count * mean_bytes / BYTES_PER_TOKEN)
    return {"key": place.access.key.id, "memories": count, "total_tokens": tokens, **ends}


def warmup(place: Place) -> dict[str, Any]:
    """Open the vault and load its index, so that the next recall does not wait for that."""
    place, began = place.with_(Scoped()), time.perf_counter()
    place.access.vault.search("warm up", limit=1, **place.scope)
    return {
        "status": "warm",
        "key": place.access.key.id,
        "memories_loaded": place.access.vault.count(**place.scope),
        "warmup_ms": round((time.perf_counter() - began) * 1000),
    }


def wipe(query: Annotated[Wipe, Query()], place: Place) -> dict[str, Any]:
    """Erase one session for good, or with none all of one user's memories, or the owner's."""
    place = place.with_(query)
    session: dict[str, Any] = {} if place.session is None else {"session": place.session}
    erased = place.access.vault.forget(everything=True, **place.scope, **session)
    return {
        "key": place.access.key.id,
        "deleted": erased.count + erased.derived,
        "sessionCleared": place.session,
        "reset": query.reset,
        "message": "Erased for good.",
    }
