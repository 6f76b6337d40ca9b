import asyncio
import inspect
import threading

import pytest

import aforesaid
from aforesaid.api.admin import Admin
from aforesaid.api.asynchronous import AsyncAdmin, AsyncDocuments
from aforesaid.api.documents import Documents


def public(owner):
    return {name: member for name, member in vars(owner).items() if not name.startswith("_")}


@pytest.mark.parametrize(
    ("original", "twin"),
    [(aforesaid.Vault, aforesaid.AsyncVault), (Documents, AsyncDocuments), (Admin, AsyncAdmin)],
)
def test_the_twin_has_every_method_with_the_same_signature(original, twin):
    assert public(twin).keys() == public(original).keys()
    for name in public(original).keys() - {"documents", "admin", "through"}:
        method, awaited = getattr(original, name), getattr(twin, name)
        assert (awaited.__name__, awaited.__doc__) == (name, method.__doc__)
        assert inspect.signature(awaited) == inspect.signature(method)
        assert inspect.iscoroutinefunction(awaited) or name == "export"


def test_calls_run_side_by_side_and_off_the_event_loop(tmp_path):
    settings, threads = aforesaid.Settings(home=tmp_path, embedding="off"), set()

    def clock():
        threads.add(threading.current_thread())
        return aforesaid.values.moments.now()

    async def use():
        async with aforesaid.open_async(settings=settings, clock=clock) as vault:
            await asyncio.gather(*(vault.through("app").remember(f"Note {n}") for n in range(8)))
            await vault.documents.put("page", "Text.")
            assert [line async for line in vault.export()][-1] == '{"type": "end", "memories": 9}\n'
            with pytest.raises(aforesaid.NotFoundError):
                await vault.retire("abcdefgh")
        with pytest.raises(aforesaid.StorageError, match="closed"):
            await vault.count()
        again = await aforesaid.open_async(settings=settings)
        assert (await again.admin.status()).memories == 9
        await again.close()

    asyncio.run(use())
    assert threads
    assert threading.main_thread() not in threads
