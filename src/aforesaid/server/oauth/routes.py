"""The OAuth endpoints. The SDK's handlers check registrations, PKCE and token requests."""

from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.settings import ClientRegistrationOptions
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from aforesaid.server.frame import Server
from aforesaid.server.oauth import discovery
from aforesaid.server.oauth.consent import Consent
from aforesaid.server.oauth.provider import Authenticator, Provider

_MAX_BODY_BYTES = 64 << 10  # Holds the largest registration. These routes need no key.


def install(server: Server) -> None:
    """Add discovery, registration, consent, tokens and revocation."""
    config = server.config
    provider, consent = Provider(server.gate), Consent(server.gate)
    authenticator = Authenticator(provider)
    registration = ClientRegistrationOptions(default_scopes=discovery.scopes(read_only=False))

    async def resource_metadata(request: Request) -> Response:
        return JSONResponse(discovery.resource_metadata(discovery.issuer(config, request)))

    async def server_metadata(request: Request) -> Response:
        return JSONResponse(discovery.server_metadata(discovery.issuer(config, request)))

    async def authorize(request: Request) -> Response:
        submitted = request.method == "POST"
        given = await request.form(max_files=0) if submitted else request.query_params
        fields = {name: str(value) for name, value in given.items()}
        issuer = discovery.issuer(config, request)
        return await run_in_threadpool(consent.respond, fields, issuer, submitted=submitted)

    # Clients put the path of the resource, or of a public URL that has one, after these two.
    for rest in ("", "/{path:path}"):
        server.add_route(discovery.RESOURCE_METADATA_PATH + rest, resource_metadata, "GET")
        server.add_route(discovery.SERVER_METADATA_PATH + rest, server_metadata, "GET")
    server.add_route("/oauth/register", RegistrationHandler(provider, registration).handle, "POST")
    server.add_route("/oauth/authorize", authorize, "GET", "POST")
    server.add_route("/oauth/token", TokenHandler(provider, authenticator).handle, "POST")
    server.add_route("/oauth/revoke", RevocationHandler(provider, authenticator).handle, "POST")
    server.body_limits["/oauth/"] = _MAX_BODY_BYTES
