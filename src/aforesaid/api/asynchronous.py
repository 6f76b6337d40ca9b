"""`Vault` for async code. Each method sends one whole call to a worker thread, and no more.

Cancelling an await does not stop its thread: the call still completes, or fails, as a whole.
"""

import asyncio
import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from aforesaid.api.admin import Admin
from aforesaid.api.documents import Documents
from aforesaid.api.opening import open
from aforesaid.api.vault import Vault

_P = ParamSpec("_P")
_R = TypeVar("_R")

_LINES_A_TRIP = 500


def _threaded(
    method: Callable[Concatenate[Any, _P], _R],
) -> Callable[Concatenate[Any, _P], Coroutine[Any, Any, _R]]:
    async def twin(self: Any, /, *args: _P.args, **keywords: _P.kwargs) -> _R:
        bound: Callable[_P, _R] = getattr(self.sync, method.__name__)
        return await asyncio.to_thread(bound, *args, **keywords)

    return functools.update_wrapper(twin, method)


def _streamed(
    method: Callable[Concatenate[Any, _P], Iterator[str]],
) -> Callable[Concatenate[Any, _P], AsyncIterator[str]]:
    async def twin(self: Any, /, *args: _P.args, **keywords: _P.kwargs) -> AsyncIterator[str]:
        lines = await _threaded(method)(self, *args, **keywords)
        while batch := await asyncio.to_thread(list, islice(lines, _LINES_A_TRIP)):
            for line in batch:
                yield line

    return functools.update_wrapper(twin, method)


class AsyncDocuments:
    """`vault.documents`, awaited."""

    def __init__(self, documents: Documents) -> None:
        self.sync = documents

    put = _threaded(Documents.put)
    get = _threaded(Documents.get)
    list = _threaded(Documents.list)
    move = _threaded(Documents.move)


class AsyncAdmin:
    """`vault.admin`, awaited."""

    def __init__(self, admin: Admin) -> None:
        self.sync = admin

    status = _threaded(Admin.status)
    users = _threaded(Admin.users)
    find = _threaded(Admin.find)
    log = _threaded(Admin.log)
    policy = _threaded(Admin.policy)
    set_policy = _threaded(Admin.set_policy)
    pauses = _threaded(Admin.pauses)
    pause = _threaded(Admin.pause)
    resume = _threaded(Admin.resume)
    merge_projects = _threaded(Admin.merge_projects)
    export = _streamed(Admin.export)
    backup = _threaded(Admin.backup)
    restore = _threaded(Admin.restore)
    verify = _threaded(Admin.verify)
    reindex = _threaded(Admin.reindex)
    scrub = _threaded(Admin.scrub)
    use_model = _threaded(Admin.use_model)
    distill = _threaded(Admin.distill)
    reflect = _threaded(Admin.reflect)
    meter = _threaded(Admin.meter)
    work = _threaded(Admin.work)


class AsyncVault:
    """A `Vault` whose methods are awaited. Get one from `open_async`, or wrap an open vault."""

    def __init__(self, vault: Vault) -> None:
        self.sync = vault
        """The vault itself, for code that is not async."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def through(self, surface: str, actor: str | None = None) -> Self:
        """The same open vault, with its calls audited under this surface and actor."""
        return type(self)(self.sync.through(surface, actor))

    @property
    def documents(self) -> AsyncDocuments:
        """Memories that are found by a key, and read back exactly."""
        return AsyncDocuments(self.sync.documents)

    @property
    def admin(self) -> AsyncAdmin:
        """What concerns the whole vault, across its users."""
        return AsyncAdmin(self.sync.admin)

    close = _threaded(Vault.close)
    capture = _threaded(Vault.capture)
    remember = _threaded(Vault.remember)
    share = _threaded(Vault.share)
    unshare = _threaded(Vault.unshare)
    dismiss = _threaded(Vault.dismiss)
    dismissed = _threaded(Vault.dismissed)
    steps = _threaded(Vault.steps)
    search = _threaded(Vault.search)
    recall = _threaded(Vault.recall)
    recall_step = _threaded(Vault.recall_step)
    profile = _threaded(Vault.profile)
    mark_compacted = _threaded(Vault.mark_compacted)
    get = _threaded(Vault.get)
    context = _threaded(Vault.context)
    list = _threaded(Vault.list)
    count = _threaded(Vault.count)
    sessions = _threaded(Vault.sessions)
    why = _threaded(Vault.why)
    recap = _threaded(Vault.recap)
    activity = _threaded(Vault.activity)
    projects = _threaded(Vault.projects)
    edit = _threaded(Vault.edit)
    record_outcome = _threaded(Vault.record_outcome)
    supersede = _threaded(Vault.supersede)
    retire = _threaded(Vault.retire)
    reinstate = _threaded(Vault.reinstate)
    review = _threaded(Vault.review)
    history = _threaded(Vault.history)
    preview_forget = _threaded(Vault.preview_forget)
    forget = _threaded(Vault.forget)
    log = _threaded(Vault.log)
    injections = _threaded(Vault.injections)
    usage = _threaded(Vault.usage)
    export = _streamed(Vault.export)
    import_ = _threaded(Vault.import_)


class Opening:
    """A vault that is about to open: await it, or enter it with `async with`."""

    def __init__(self, opener: Callable[[], Vault]) -> None:
        self._opener = opener

    def __await__(self) -> Generator[Any, None, AsyncVault]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncVault:
        self._vault = AsyncVault(await asyncio.to_thread(self._opener))
        return self._vault

    async def __aexit__(self, *exception: object) -> None:
        await self._vault.close()


def _deferred(opener: Callable[_P, Vault]) -> Callable[_P, Opening]:
    def open_async(*args: _P.args, **keywords: _P.kwargs) -> Opening:
        """As `open`, off the event loop: `async with aforesaid.open_async() as vault`."""
        return Opening(functools.partial(opener, *args, **keywords))

    return functools.update_wrapper(open_async, opener, assigned=())


open_async = _deferred(open)
