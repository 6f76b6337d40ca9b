"""What a request says about memory, in its headers, its query or its body."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote_plus

from starlette.requests import Request

from aforesaid.server.access import Access, header_text
from aforesaid.server.proxy.dialect import Dialect, Json, mapping
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError

# Each control's header, body fields and query parameters. The first one given counts.
_SOURCES = {
    "mode": ("x-memory-mode", ("memory_mode", "memory"), ("mode", "memory")),
    "store": ("x-memory-store", ("memory_store",), ("store",)),
    "store_response": ("x-memory-store-response", ("memory_store_response",), ()),
    "session": ("x-session-id", ("session_id",), ()),
    "user": ("x-memory-user", ("memory_user",), ()),
    "project": ("x-memory-project", ("memory_project",), ()),
    "budget": ("x-memory-budget", ("memory_budget",), ()),
    "context_limit": ("x-context-limit", ("context_limit",), ()),
}
HEADERS = frozenset(header for header, _, _ in _SOURCES.values())
_FIELDS = frozenset(field for _, fields, _ in _SOURCES.values() for field in fields)
_PARAMETERS = frozenset(name for _, _, names in _SOURCES.values() for name in names)

_SWITCHES = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_MODES = {
    **{word: (on, on) for word, on in _SWITCHES.items()},
    "default": (True, True),
    "none": (False, False),
    "read": (True, False),
    "write": (False, True),
}
_MAX_BUDGET_TOKENS = 1_000_000  # The most that `Vault.recall` takes.
_TOKENS_PER_MEMORY = 100  # A short quotation with its date.


@dataclass(frozen=True, slots=True, kw_only=True)
class Controls:
    """What to do for one request, within the rights of its key."""

    recalls: bool
    replays: bool
    """Earlier blocks go back in whatever the mode, but never for a key that cannot read."""
    stores_request: bool
    stores_answer: bool
    unstored: frozenset[int]
    """The places of the messages that said `"memory": false`."""
    user: str | None
    project: str | None
    session: str | None
    author: str | None
    budget_tokens: int | None
    is_retry: bool


def read(request: Request, dialect: Dialect, body: Json, access: Access) -> Controls:
    """Check a request's controls. One that is misspelt is an error, and never means "on"."""
    given = {name: next(_values(request, body, name), None) for name in _SOURCES}
    if (mode := "on" if given["mode"] is None else str(given["mode"]).lower()) not in _MODES:
        raise InvalidInputError(f"Unknown memory mode {mode!r:.60}. Use on, read, write or off.")
    recalls, stores = _MODES[mode]
    stores &= "write" in access.rights
    user = given["user"]
    if user is None and access.key.user is None:
        user = dialect.end_user(body)
    session = given["session"]
    if session is None:
        session = request.headers.get("x-claude-code-session-id") or None
    return Controls(
        recalls=recalls and "read" in access.rights,
        replays="read" in access.rights or access.has_waived("read"),
        stores_request=switch(given["store"], "store") and stores,
        stores_answer=switch(given["store_response"], "store_response") and stores,
        unstored=frozenset(
            at
            for at, entry in enumerate(dialect.entries(body))
            if not switch(mapping(entry).get("memory"), "of a message")
        ),
        user=access.user(checks.label(user, "user")),
        project=checks.label(given["project"], "project"),
        session=checks.label(session, "session"),
        author=access.author(),
        budget_tokens=_budget(given["budget"], given["context_limit"]),
        is_retry=request.headers.get("x-stainless-retry-count", "0") != "0",
    )


def stripped_body(dialect: Dialect, body: Json) -> Json:
    """A body without our fields; the very same object if it has none."""
    entries = dialect.entries(body)
    marked = any("memory" in mapping(entry) for entry in entries)
    if not marked and _FIELDS.isdisjoint(body):
        return body
    body = {name: value for name, value in body.items() if name not in _FIELDS}
    if marked:
        body[dialect.field] = [
            {k: v for k, v in entry.items() if k != "memory"} if isinstance(entry, dict) else entry
            for entry in entries
        ]
    return body


def stripped_query(query: str) -> str:
    """A query string without our parameters, and otherwise as it was spelt."""
    pairs = query.split("&")
    return "&".join(p for p in pairs if unquote_plus(p.partition("=")[0]) not in _PARAMETERS)


def _values(request: Request, body: Json, name: str) -> Iterator[object]:
    header, fields, parameters = _SOURCES[name]
    yield from map(header_text, request.headers.getlist(header))
    yield from (body[field] for field in fields if body.get(field) is not None)
    yield from (request.query_params[key] for key in parameters if key in request.query_params)


def switch(value: object, name: str) -> bool:
    """A control that is on unless it says otherwise, in any of its spellings."""
    if value is None:
        return True
    if (word := str(value).lower()) not in _SWITCHES:
        raise InvalidInputError(f"The memory switch {name} must be true or false: {word!r:.60}.")
    return _SWITCHES[word]


def _budget(tokens: object, memories: object) -> int | None:
    for value, name, worth in (
        (tokens, "budget", 1),
        (memories, "context_limit", _TOKENS_PER_MEMORY),
    ):
        if isinstance(value, str) and value.isdecimal() and len(value) < 10:
            value = int(value)
        if value is not None:
            return (
                checks.number(value, f"The memory {name}", most=_MAX_BUDGET_TOKENS // worth) * worth
            )
    return None
