"""`/mcp`: streamable HTTP with no sessions, so any server can answer any request."""

from dataclasses import replace
from urllib.parse import urlencode

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from aforesaid.api.remote.codes import BadKeyError
from aforesaid.server.access import Access, presented_key
from aforesaid.server.frame import Server
from aforesaid.server.grants import is_access_token
from aforesaid.server.mcp.protocol import Context, create_server
from aforesaid.server.oauth import discovery
from aforesaid.server.responses import refusal
from aforesaid.tools import Toolbox
from aforesaid.values import checks
from aforesaid.values.errors import AccessDeniedError

_SURFACE = "mcp"


def install(server: Server) -> None:
    """Add the endpoint."""
    endpoint = _Endpoint(server)
    for path in (discovery.RESOURCE_PATH, f"{discovery.RESOURCE_PATH}/"):
        server.add_route(path, endpoint)


class _Endpoint:
    """Admits each request by its key or token, and hands it to the SDK with its toolbox."""

    def __init__(self, server: Server) -> None:
        self._server = server
        # The frame checks Host and Origin for every route, so the SDK's own check stays off.
        self._transports = {
            read_only: StreamableHTTPSessionManager(
                create_server(_toolbox_of, read_only=read_only, explain=server.explain),
                json_response=True,
                stateless=True,
                max_request_body_size=server.config.limits.body_bytes,
            )
            for read_only in (False, True)
        }
        server.lifespans.extend(transport.run for transport in self._transports.values())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        base_url = discovery.base_url(self._server.config, request)
        secret = presented_key(request.headers)
        try:
            access, client_name = await run_in_threadpool(self._admit, secret)
        except BadKeyError as error:
            challenge = {"WWW-Authenticate": discovery.challenge(base_url, refused=bool(secret))}
            await refusal(401, "bad_key", str(error), challenge)(scope, receive, send)
            return
        request.state.key_id = access.key.id
        request.state.toolbox = toolbox = _toolbox(request, access, client_name, base_url)
        await self._transports[toolbox.read_only].handle_request(scope, receive, send)

    def _admit(self, secret: str | None) -> tuple[Access, str | None]:
        """What a key or an access token opens, and the name of the token's client."""
        gate = self._server.gate
        if secret is None or not is_access_token(secret):
            return gate.admit(secret, _SURFACE), None
        if not (token := gate.grants.find(secret, "access")):
            raise BadKeyError(
                "This token has expired or was revoked. Refresh it, or connect again."
            )
        access = gate.admit_id(token.grant.key_id, _SURFACE, read_only=token.read_only)
        # Consent was to the key's own memories, not to those of every user in its vault.
        withheld = {"admin", "all users"}
        return replace(access, rights=access.rights - withheld), token.grant.client_name


def _toolbox(request: Request, access: Access, client_name: str | None, base_url: str) -> Toolbox:
    """The URL may narrow the scope: whoever sets up the client writes it, and never the model."""
    access.require("read")
    user = access.user(checks.label(request.query_params.get("user"), "user"))
    if user != access.key.user and "all users" not in access.rights:
        raise AccessDeniedError("A token acts for its key's own user, and cannot name another.")
    whose = f"?{urlencode({'user': user})}" if user else ""
    return Toolbox(
        access.vault,
        user=user,
        project=checks.label(request.query_params.get("project"), "project"),
        source=_SURFACE,
        agent=client_name,
        author=access.author(),
        read_only="write" not in access.rights,
        link=f"{base_url}/ui/memories/{{id}}{whose}",
    )


def _toolbox_of(context: Context) -> Toolbox:
    assert context.request is not None
    toolbox: Toolbox = context.request.state.toolbox
    return toolbox
