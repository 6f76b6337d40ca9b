"""The hook's own work while no server is ready: spool the turn, and recall by keywords."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from aforesaid.agents.hook.call import Call, Envelope
from aforesaid.agents.link import address, control
from aforesaid.agents.link.address import UNRESPONSIVE_MARK
from aforesaid.engine.cleaning.text import clean
from aforesaid.home import failures
from aforesaid.home.spool import Spool
from aforesaid.values.errors import AforesaidError, InvalidInputError


def handle(
    packed: bytes,
    *,
    on_safe: Callable[[], None],
    on_reply: Callable[[bytes], None],
    server_is_mute: bool,
) -> None:
    """Do what the server would, and start one. `on_safe` is called once the turn is on disk.

    A mute server has used up the hook's time, so then the turn is only spooled.
    """
    envelope = Envelope.unpack(packed)
    call = Call.of(envelope)
    part = f"hook {envelope.host_name}"
    entry = call and call.entry()
    spooled = Spool(call.settings).add(entry, clean) if call and entry else None
    with _carrying_on(part):
        if server_is_mute:
            Path(address.run_path(UNRESPONSIVE_MARK)).touch()
        control.start()
    on_safe()
    if call is None or server_is_mute:
        return

    from aforesaid.api import opening

    with opening.open(settings=replace(call.settings, embedding="off"), surface="hook") as vault:
        with _carrying_on(part):
            call.adopt_former_project(vault)
            Spool(call.settings).drain(vault, before=spooled)
        with _carrying_on(part):
            on_reply(call.reply(call.recall(vault) if call.wants_memory else None))
        if entry:
            Spool(call.settings).drain(vault, before=spooled)
            with _carrying_on(part, (InvalidInputError,)):  # Another try would be refused too.
                entry.store(vault)
            if spooled:
                spooled.unlink(missing_ok=True)


@contextlib.contextmanager
def _carrying_on(
    part: str, kinds: tuple[type[Exception], ...] = (AforesaidError, OSError)
) -> Iterator[None]:
    """Record the failure of one step, which need not stop the next."""
    try:
        yield
    except kinds as error:
        failures.record(part, error)
