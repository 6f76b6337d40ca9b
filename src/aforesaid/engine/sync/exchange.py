"""The protocol: one vault asks, and in each exchange a page of changes goes each way.

The asker keeps both cursors, with a checkpoint: a random token that the other vault stored once it
had all that the cursors claim. A vault that was restored or replaced lacks the token, so both
cursors start again. Merging is idempotent, and so repeating an exchange only ever costs time.
"""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace

from aforesaid.engine.core import Core
from aforesaid.engine.sync import peers, receiving, sending
from aforesaid.engine.sync.reach import Reach, Record
from aforesaid.store import changelog, memories, properties
from aforesaid.values.errors import AccessDeniedError
from aforesaid.values.identity import derived_id, random_id

_CLOSING_ROUNDS = 4
"""A merge takes one more to go back. Past these, the vaults are merely being written to."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncRequest:
    """The asker's changes, and how far it has the other's."""

    run: str
    checkpoint: str = ""
    cursor: int = 0
    records: list[Record] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncReply:
    """The other's changes, and what became of the asker's."""

    checkpoint: str
    user: str | None
    """The user to whom the asker's key is bound."""
    may_write: bool
    starts_over: bool = False
    """The asker's checkpoint is not known here, and nothing was taken."""
    cursor: int = 0
    left: int = 0
    records: list[Record] = field(default_factory=list)
    taken: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Link:
    """What the asker remembers of another vault."""

    checkpoint: str = ""
    sent: int = 0
    received: int = 0
    excluded: list[str] = field(default_factory=list)
    """The projects whose changes the cursors have passed over."""
    as_owner: bool | None = None
    """Whether a key's user is this vault's owner, or its user of that name. It is decided once."""


def answer(core: Core, reach: Reach, request: SyncRequest) -> SyncReply:
    """Take the asker's changes, and give it the next of this vault's."""

    def token(checkpoint: str) -> str:
        return derived_id("checkpoint", checkpoint, reach.user)  # Another key reaches other things.

    reply = SyncReply(checkpoint=random_id(), user=reach.user, may_write=reach.may_write)
    with core.database.read() as tx:
        is_known = changelog.has_checkpoint(tx, token(request.checkpoint))
    if request.records and not reach.may_write:
        raise AccessDeniedError("This key may take changes, but not send any.")
    if is_known:
        taken = receiving.take(core, reach, request.records, request.run)
        page = sending.page(core, reach, request.cursor, request.run)
        if not request.records and page.cursor == request.cursor:
            return replace(reply, checkpoint=request.checkpoint, cursor=page.cursor)
    with core.database.write() as tx:
        changelog.add_checkpoint(tx, token(reply.checkpoint))
        if is_known and changelog.has_checkpoint(tx, token(request.checkpoint)):
            return replace(reply, taken=dict(+taken), **page._asdict())
    return replace(reply, starts_over=True)


def run(
    core: Core,
    other: str,
    ask: Callable[[SyncRequest], SyncReply],
    progress: Callable[[int, int], None],
) -> peers.Synced:
    """Exchange changes with another vault until neither has any left."""
    name, sent, received = peers.link_property(other), Counter[str](), Counter[str]()
    reach, saved, token, done, closing = Reach(may_write=False), None, random_id(), 0, 0
    while closing < _CLOSING_ROUNDS:
        with core.database.read() as tx:
            stored, excluded = properties.get(tx, name), peers.excluded(tx, other)
        link, reach = _link(stored, excluded), replace(reach, excluded=excluded)
        if stored != saved:  # This vault was restored, or another sync is running.
            token, reach = random_id(), replace(reach, may_write=False)
        # No text goes before the other side has said what it is, and whose the key is.
        page = sending.Page([], link.sent, 0)
        if could_send := reach.may_write:
            page = sending.page(core, reach, link.sent, token)
        request = SyncRequest(run=token, checkpoint=link.checkpoint, cursor=link.received)
        reply = ask(replace(request, records=page.records))
        link, reach = _meet(core, link, reach, reply)
        received += receiving.take(core, reach, reply.records, token)
        sent.update(reply.taken)
        link = replace(link, checkpoint=reply.checkpoint, received=reply.cursor)
        saved = json.dumps(asdict(replace(link, sent=0 if reply.starts_over else page.cursor)))
        if saved != stored:
            with core.database.write() as tx:
                properties.swap(tx, name, stored, saved)
        done, left = done + len(page.records) + len(reply.records), page.left + reply.left
        progress(done, done + left)
        if reply.starts_over:
            token = random_id()
        elif not left and could_send == reply.may_write:
            closing += 1 if reply.records else _CLOSING_ROUNDS
    return peers.Synced(
        sent=dict(sent), received=dict(received), user=reply.user, is_one_way=not reply.may_write
    )


def _link(stored: str | None, excluded: list[str]) -> _Link:
    link = _Link(**json.loads(stored or "{}"))
    if not set(link.excluded).issubset(excluded):
        link = _Link(as_owner=link.as_owner)
    return replace(link, excluded=excluded)


def _meet(core: Core, link: _Link, reach: Reach, reply: SyncReply) -> tuple[_Link, Reach]:
    """What this side covers, now that the other has said what the key is."""
    if reply.user is not None and link.as_owner is None:
        with core.database.read() as tx:
            has_user = memories.page(tx, core.whole_partition(tx, reply.user), limit=1)
        link = replace(link, as_owner=not has_user)
    user = None if link.as_owner else reply.user
    return link, replace(reach, is_bound=bool(reply.user), user=user, may_write=reply.may_write)
