"""Our grants, in the terms of the SDK's handlers for registration, tokens and revocation."""

import base64
import hmac
from urllib.parse import unquote

from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from aforesaid.api.remote.codes import BadKeyError
from aforesaid.server.access import Gate
from aforesaid.server.catalogue import digest
from aforesaid.server.grants import LIFETIMES
from aforesaid.server.oauth import redirects
from aforesaid.server.oauth.discovery import READ, WRITE, is_read_only, scopes
from aforesaid.store.oauth import Client, Token, TokenKind

_MAX_NAME_LENGTH = 80  # One line of the consent page.


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """In the SDK's records of codes and tokens, `subject` is the id of the grant."""

    def __init__(self, gate: Gate) -> None:
        self._grants, self._gate = gate.grants, gate

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = [str(uri) for uri in client_info.redirect_uris or ()]
        if not 1 <= len(uris) <= redirects.MAX_URIS:
            count = f"Give 1 to {redirects.MAX_URIS} redirect URIs."
            raise RegistrationError("invalid_redirect_uri", count)
        for uri in uris:
            if objection := redirects.objection(uri):
                raise RegistrationError("invalid_redirect_uri", f"{uri:.100} {objection}.")
        claimed = (client_info.client_name or "")[:_MAX_NAME_LENGTH]
        name = "".join(filter(str.isprintable, claimed)).strip() or "Unnamed application"
        secret = client_info.client_secret
        client = Client(
            id=client_info.client_id,
            name=name,
            redirect_uris=uris,
            secret_digest=secret and digest(secret),
        )
        await run_in_threadpool(self._grants.register, client)

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        """A client whose `client_secret` is only the digest, as `Authenticator` expects."""
        if client := await run_in_threadpool(self._grants.client, client_id):
            return OAuthClientInformationFull(
                client_id=client.id, client_secret=client.secret_digest
            )
        return None

    async def authorize(
        self, client: OAuthClientInformationFull, params: AuthorizationParams
    ) -> str:
        """Never called: the consent page is itself the authorization endpoint."""
        raise NotImplementedError

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        if not (code := await self._find(authorization_code, "code")):
            return None
        return AuthorizationCode(
            code=authorization_code,
            scopes=scopes(code.read_only),
            expires_at=float("inf"),  # `Grants` has checked, by the server's clock.
            client_id=code.grant.client_id,
            code_challenge=code.grant.challenge,
            redirect_uri=AnyUrl(code.grant.redirect_uri),
            redirect_uri_provided_explicitly=True,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await self._exchange(authorization_code.code, "code", authorization_code.scopes)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> RefreshToken | None:
        if not (token := await self._find(refresh_token, "refresh")):
            return None
        return RefreshToken(
            token=refresh_token,
            client_id=token.grant.client_id,
            # A client may repeat what it first asked for. It gets no more than was granted.
            scopes=[READ, WRITE, "offline_access"],
            subject=token.grant.id,
        )

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        return await self._exchange(refresh_token.token, "refresh", scopes)

    async def load_access_token(self, token: str) -> AccessToken | None:
        if not (found := await self._find(token, "access")):
            return None
        return AccessToken(
            token=token,
            client_id=found.grant.client_id,
            scopes=scopes(found.read_only),
            subject=found.grant.id,
        )

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        await run_in_threadpool(self._grants.end, token.subject or "")

    async def _find(self, secret: str, kind: TokenKind) -> Token | None:
        """A code or token, unless the key behind it has been revoked or has expired."""

        def find() -> Token | None:
            if token := self._grants.find(secret, kind):
                self._gate.admit_id(token.grant.key_id, "oauth")
            return token

        try:
            return await run_in_threadpool(find)
        except BadKeyError:
            return None

    async def _exchange(self, secret: str, kind: TokenKind, asked: list[str]) -> OAuthToken:
        read_only = is_read_only(asked)
        pair = await run_in_threadpool(self._grants.exchange, secret, kind, read_only=read_only)
        if pair is None:
            raise TokenError("invalid_grant", "It has been used already.")
        return OAuthToken(
            access_token=pair.access,
            refresh_token=pair.refresh,
            expires_in=int(LIFETIMES["access"].total_seconds()),
            scope=" ".join(scopes(pair.read_only)),
        )


class Authenticator(ClientAuthenticator):
    """Checks a client's secret against its digest. The SDK's own needs it stored in the clear."""

    async def authenticate_request(self, request: Request) -> OAuthClientInformationFull:
        form = await request.form()
        id, secret = _basic_credentials(request.headers.get("authorization", ""))
        client = await self.provider.get_client(id or str(form.get("client_id", "")))
        if client is None:
            raise AuthenticationError("This server does not know that client. Register again.")
        shown = digest(secret or str(form.get("client_secret", "")))
        if client.client_secret and not hmac.compare_digest(client.client_secret, shown):
            raise AuthenticationError("The client's secret is wrong.")
        return client


def _basic_credentials(header: str) -> tuple[str, str]:
    scheme, _, encoded = header.partition(" ")
    if scheme.lower() != "basic":
        return "", ""
    try:
        id, _, secret = base64.b64decode(encoded).decode().partition(":")
    except ValueError as error:
        raise AuthenticationError("The Basic credentials are malformed.") from error
    return unquote(id), unquote(secret)
