"""mem0's routes, current and older, each as a call or two on the caller's vault."""

import uuid
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import Query, Request

from aforesaid.server.access import Access
from aforesaid.server.frame import Server
from aforesaid.server.mem0 import filters, shapes
from aforesaid.server.mem0.shapes import Account, Add, MemorySearch, Selection, Update
from aforesaid.server.routing import Caller, keyed_router, needs
from aforesaid.server.vaults import ServedVault
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError, NotFoundError
from aforesaid.values.memory import Memory

SOURCE = "mem0"
_PAGE_SIZE, _TOP_K = 100, 10  # For clients that name no size.

Json = dict[str, Any]
Attached = Annotated[Account, Query()]
Paged = Annotated[shapes.Paging, Query()]


def install(server: Server) -> None:
    """Add the routes."""
    router = keyed_router(server, SOURCE, "mem0")
    read, write, change = needs("read"), needs("write"), needs("read", "write")
    for method, path, endpoint, rights in (
        ("GET", "/v1/ping/", ping, needs()),
        ("POST", "/v3/memories/add/", add, write),
        ("POST", "/v3/memories/search/", search, read),
        ("POST", "/v3/memories/", get_all, read),
        ("DELETE", "/v1/memories/", delete_all, change),
        ("GET", "/v1/memories/{id}/", get, read),
        ("PUT", "/v1/memories/{id}/", update, change),
        ("DELETE", "/v1/memories/{id}/", delete, change),
        ("GET", "/v1/memories/{id}/history/", history, read),
        ("GET", "/v1/entities/", users, read),
        ("GET", "/v2/entities/user/{name:path}/profile/", profile, read),
        ("DELETE", "/v2/entities/{type}/{name:path}/", delete_entity, change),
        # Clients before 2.0 use these.
        ("POST", "/v1/memories/", add, write),
        ("POST", "/v1/memories/search/", search_v1, read),
        ("POST", "/v2/memories/search/", search_v1, read),
        ("GET", "/v1/memories/", get_all_v1, read),
        ("POST", "/v2/memories/", get_all_v2, read),
    ):
        router.add_api_route(path, endpoint, methods=[method], openapi_extra=rights)
    server.app.include_router(router)


def ping(caller: Caller, account: Attached) -> Json:
    """Check a key."""
    vault = caller.key.vault
    return {"status": "ok", "org_id": "aforesaid", "project_id": vault, "user_email": caller.key.id}


def add(body: Add, caller: Caller, account: Attached) -> Json:
    """Store messages word for word. They are durable on return, and a repeat adds nothing."""
    labels = _scope(caller, body.ids(), body.filters)
    if labels.keys() & {"since", "until"}:
        raise InvalidInputError("The filters of add take ids only.")
    expiry = _expiry(body.expiration_date)
    said_at = None if body.timestamp is None else filters.moment_of(body.timestamp, "timestamp")
    metadata = (body.metadata or {}) | labels.pop("metadata", {})
    captured = caller.vault.capture(
        body.messages,
        said_at=said_at,
        source=SOURCE,
        author=caller.author(),
        metadata=metadata,
        **labels,
    )
    for memory in captured.memories if expiry else ():
        for each in (memory, *caller.vault.list(cites=memory.id, user=memory.user)):
            caller.vault.edit(each.id, expires_at=expiry, user=memory.user)
    if captured.memories and isinstance(caller.vault, ServedVault):
        caller.vault.embed(captured.memories)  # Its clients search straight afterwards.
    results = [
        {"id": memory.id, "event": "ADD", "memory": memory.text, "data": {"memory": memory.text}}
        for memory in captured.memories
    ]
    return {"event_id": str(uuid.uuid4()), "status": "SUCCEEDED", "results": results}


def search(body: MemorySearch, caller: Caller, account: Attached) -> Json:
    """The best matches, with scores from 0 to 1."""
    limit = next(limit for limit in (body.top_k, body.limit, _TOP_K) if limit is not None)
    now = None if body.reference_date is None else filters.moment_of(body.reference_date, "date")
    hits = caller.vault.search(body.query, limit=limit, now=now, **_selected(caller, body))
    rows = [shapes.row(hit.memory) | {"score": min(max(hit.score, 0.0), 1.0)} for hit in hits]
    return {"results": [row for row in rows if row["score"] >= (body.threshold or 0)]}


def search_v1(body: MemorySearch, caller: Caller, account: Attached) -> list[Json]:
    """As the current search, but a bare list."""
    return list(search(body, caller, account)["results"])


def get_all(body: Selection, paging: Paged, caller: Caller, request: Request) -> Json:
    """A page of memories, newest first."""
    scope, page, size = _selected(caller, body), paging.page or 1, paging.page_size or _PAGE_SIZE
    found = caller.vault.list(limit=size, offset=(page - 1) * size, **scope)
    count = caller.vault.count(**scope)

    def link(to: int) -> str:
        return str(request.url.include_query_params(page=to, page_size=size))

    return {
        "count": count,
        "next": link(page + 1) if page * size < count else None,
        "previous": link(page - 1) if page > 1 else None,
        "results": [shapes.row(memory) for memory in found],
    }


def get_all_v2(
    body: Selection, paging: Paged, caller: Caller, request: Request
) -> Json | list[Json]:
    """A page if one is asked for, else all as a bare list."""
    if paging.page or paging.page_size:
        return get_all(body, paging, caller, request)
    found = caller.vault.list(limit=checks.MAX_PAGE, **_selected(caller, body))
    return [shapes.row(memory) for memory in found]


def get_all_v1(
    query: Annotated[shapes.Listing, Query()], caller: Caller, request: Request
) -> Json | list[Json]:
    """The same, with ids in the query."""
    return get_all_v2(Selection(filters=query.ids()), query, caller, request)


def get(id: str, caller: Caller, account: Attached) -> Json:
    """One memory."""
    return shapes.row(_find(caller, id))


def update(id: str, body: Update, caller: Caller, account: Attached) -> Json:
    """Change a memory, keeping the earlier version."""
    memory, fields = _find(caller, id), dict[str, Any]()
    if body.text is not None:
        fields["text"] = body.text
    if body.metadata is not None:
        app = {name: value for name, value in memory.metadata.items() if name == "app_id"}
        fields["metadata"] = body.metadata | app
    if "expiration_date" in body.model_fields_set:
        fields["expires_at"] = _expiry(body.expiration_date)
    if not fields:
        raise InvalidInputError("Give text, metadata or expiration_date to change.")
    return shapes.row(caller.vault.edit(memory.id, user=caller.user(memory.user), **fields))


def history(id: str, caller: Caller, account: Attached) -> list[Json]:
    """A memory's versions, oldest first. They are erased with it."""
    memory = _find(caller, id)
    return shapes.events(memory, caller.vault.history(memory.id, user=caller.user(memory.user)))


def delete(id: str, caller: Caller, query: Annotated[shapes.Single, Query()]) -> Json:
    """Erase a memory for good."""
    memory = _find(caller, id)
    caller.vault.forget(memory.id, user=caller.user(memory.user))
    return {"message": "Memory deleted successfully!"}


def delete_all(query: Annotated[shapes.Deletion, Query()], caller: Caller) -> Json:
    """Erase for good all that matches. A call that names no id is refused."""
    given = query.ids(), filters.from_text(query.filters)
    named = filters.translate(*given)
    if not (named.keys() & {"user", "agent", "session"} or "app_id" in named.get("metadata", ())):
        raise InvalidInputError(
            "Say whose memories to delete: user_id, agent_id, app_id or run_id."
        )
    erased = _forget(caller, *given)
    message = "Memories deleted successfully!"
    return {"message": message, "event_id": str(uuid.uuid4()), "deleted": erased}


def users(caller: Caller, account: Attached) -> Json:
    """The users who have memories."""
    if (own := caller.key.user) is None:
        names = [user.name for user in caller.vault.admin.users() if user.name]
    else:
        names = [own] if caller.vault.count(user=own) else []
    results = [{"id": name, "name": name, "type": "user"} for name in names]
    return {"count": len(results), "next": None, "previous": None, "results": results}


def profile(name: str, caller: Caller, account: Attached) -> Json:
    """A user's lasting facts and preferences, in their own words. It is always up to date."""
    notes = [hit.memory for hit in caller.vault.profile(user=caller.user(name)).hits]
    kinds = {note.kind: [one.text for one in notes if one.kind == note.kind] for note in notes}
    return {
        "entity_type": "user",
        "entity_id": name,
        "status": "succeeded" if notes else "insufficient_data",
        "profile": {f"{kind}s": texts for kind, texts in kinds.items()},
        "updated_at": max((note.updated_at for note in notes), default=None),
        "generation_count": int(bool(notes)),
    }


def delete_entity(
    type: Literal["user", "agent", "app", "run"], name: str, caller: Caller, account: Attached
) -> Json:
    """Erase for good all of one user, agent, app or run."""
    _forget(caller, {f"{type}_id": name})
    return {"message": "Entity deleted successfully."}


def _forget(caller: Access, *given: Mapping[str, Any] | None) -> int:
    """An agent, app or run spans users, so where none is named it is erased from all of them."""
    scope, vault = _scope(caller, *given), caller.vault
    if scope["user"] is not None:
        return vault.forget(**scope).count
    has_owner = not vault.admin.policy().require_user
    scopes: list[Json] = [
        scope | {"user": one.name} for one in vault.admin.users() if one.name or has_owner
    ]
    return sum(vault.forget(**one).count for one in scopes if vault.count(state="any", **one))


def _scope(caller: Access, *given: Mapping[str, Any] | None) -> Json:
    scope = filters.translate(*given)
    return scope | {"user": caller.user(scope.get("user"))}


def _selected(caller: Access, body: Selection) -> Json:
    """Notes drawn from messages are left out: a client expects one row for each that it added."""
    dates = {"gte": body.start_date, "lte": body.end_date}
    beside = {"metadata": body.metadata, "created_at": {k: v for k, v in dates.items() if v}}
    beside = {name: value for name, value in beside.items() if value}
    return _scope(caller, body.ids(), body.filters, beside) | {"derived": False}


def _find(caller: Access, id: str) -> Memory:
    own = caller.key.user
    memory = caller.vault.admin.find(id) if own is None else caller.vault.get(id, user=own)
    if memory is None:
        raise NotFoundError("Memory not found.")
    return memory


def _expiry(day: str | None) -> Any:
    return None if day is None else moments.aware(day, "expiration_date", end_of_day=True)
