"""The route by which another vault syncs with this server's."""

from fastapi import Response

from aforesaid.api import syncing
from aforesaid.api.remote import values
from aforesaid.api.remote.client import SYNC_PATH
from aforesaid.api.remote.operations import PREFIX
from aforesaid.engine.sync.exchange import SyncReply, SyncRequest
from aforesaid.engine.sync.reach import Reach
from aforesaid.server.frame import Server
from aforesaid.server.routing import Caller, keyed_router, needs
from aforesaid.values import checks


def install(server: Server) -> None:
    """Add the route."""
    router = keyed_router(server, "sync", "Sync")
    # A record holds a memory with all its versions.
    server.body_limits[PREFIX + SYNC_PATH] = server.config.limits.proxy_body_bytes

    @router.post(SYNC_PATH, openapi_extra=needs("read"), response_model=SyncReply)
    def sync(body: SyncRequest, caller: Caller) -> Response:
        """One exchange of `aforesaid sync`, within the bounds of the key."""
        checks.required_label(body.run, "run")
        checks.number(body.cursor, "cursor", most=2**62)
        user = caller.key.user
        # Records name their own authors, so a key with an author may write only its user's.
        may_write = "write" in caller.rights and bool(user or not caller.key.author)
        reach = Reach(is_bound=bool(user), user=user, is_guest=True, may_write=may_write)
        reply = syncing.answer(caller.vault, reach, body)
        return Response(values.to_json(reply), media_type="application/json")

    server.app.include_router(router, prefix=PREFIX)
