"""From a key to what it may do. Every surface of the server comes through here."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass

from aforesaid.api.remote.codes import BadKeyError
from aforesaid.api.remote.operations import Right
from aforesaid.api.vault import Vault
from aforesaid.server.catalogue import DEFAULT_VAULT, Catalogue
from aforesaid.server.config import Config
from aforesaid.server.grants import Grants
from aforesaid.server.rates import RateLimit
from aforesaid.server.vaults import Vaults
from aforesaid.store.keys import Key
from aforesaid.values.errors import AccessDeniedError

_GRANTED: dict[str, frozenset[Right]] = {
    "read": frozenset({"read", "all users"}),
    "write": frozenset({"write", "all users"}),
    "full": frozenset({"read", "write", "all users"}),
    "admin": frozenset({"read", "write", "all users", "admin"}),
}
# MemoryRouter's clients may end a key in one of these, to do less than the key allows.
_SUFFIXES = {"": _GRANTED["admin"], "off": frozenset[Right]()} | {
    mode: _GRANTED[mode] for mode in ("read", "write")
}
_REFUSALS: dict[Right, str] = {
    "read": "This key cannot read memories.",
    "write": "This key is read-only.",
    "all users": "This key is bound to one user, and this call concerns the whole vault.",
    "admin": "This needs an admin key. Make one with `aforesaid key create --admin`.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Access:
    """One caller's way into one vault.

    The vault checks nothing: call `require` first, and pass it `user(...)` and `author(...)`.
    """

    key: Key
    vault: Vault
    rights: frozenset[Right]

    def require(self, *rights: Right) -> None:
        """Raise `AccessDeniedError` unless the caller has all these rights."""
        for right in rights:
            if right not in self.rights:
                raise AccessDeniedError(_REFUSALS[right])

    def has_waived(self, right: Right) -> bool:
        """Whether the key has this right, but the caller turned it off with a suffix."""
        return right in _GRANTED[self.key.rights] and right not in self.rights

    def user(self, asked: str | None = None) -> str | None:
        """The user to act for. A bound key gets its own, and is refused any other."""
        if self.key.user is None:
            return asked
        if asked not in (None, self.key.user):
            raise AccessDeniedError("This key is bound to another user.")
        return self.key.user

    def author(self, asked: str | None = None) -> str | None:
        """The author to write under: the key's, if it has one."""
        return self.key.author or asked


def presented_key(headers: Mapping[str, str]) -> str | None:
    """The key in `X-Memory-Key`, else in `Authorization` as Bearer or Token, else `[X-]API-Key`."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    bearer = token if scheme.lower() in ("bearer", "token") else None
    return (
        headers.get("x-memory-key") or bearer or headers.get("x-api-key") or headers.get("api-key")
    )


def header_text(value: str) -> str:
    """Headers arrive as Latin-1, which some clients mean, though most send UTF-8."""
    try:
        return value.encode("latin-1").decode()
    except UnicodeError:
        return value


class Gate:
    """Admits keys. Its methods read a database, so async code calls them in a thread."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._rate = RateLimit(
            config.limits.key_requests_per_minute, "key", folder=config.shared_folder
        )
        self._owner = Key(
            id="owner", vault=DEFAULT_VAULT, rights="admin", created_at=config.clock()
        )
        if not config.local:
            self.catalogue = Catalogue(config.settings, config.location, config.clock)
            """The server's vaults and keys. A local server has none of these three."""
            self.vaults = Vaults(self.catalogue, config)
            self.grants = Grants(self.catalogue.database, config.clock)

    def admit(self, secret: str | None, surface: str) -> Access:
        """What a key opens, audited under `surface`. Raises `BadKeyError` or `RateLimitError`."""
        if not secret or not (secret := secret.strip()):
            raise BadKeyError(
                "A key is needed. Send `Authorization: Bearer mk_…`; "
                "`aforesaid key create` makes one."
            )
        secret, _, suffix = secret.partition(":")
        if suffix not in _SUFFIXES:
            raise BadKeyError("A key may end in :read, :write or :off, and in nothing else.")
        return self._admit(self._find(secret), surface, _SUFFIXES[suffix])

    def admit_id(self, key_id: str, surface: str, *, read_only: bool = False) -> Access:
        """As `admit`, for a key that the caller has proved to hold in some other way."""
        key = self._owner if self._config.local else self.catalogue.key(key_id)
        return self._admit(key, surface, _SUFFIXES["read" if read_only else ""])

    def _admit(self, key: Key | None, surface: str, within: frozenset[Right]) -> Access:
        if key is None:
            raise BadKeyError("This server does not know that key.")
        if key.revoked_at is not None:
            raise BadKeyError("This key was revoked. Ask for a new one.")
        if key.expires_at is not None and key.expires_at <= self._config.clock():
            raise BadKeyError("This key has expired. Ask for a new one.")
        self._rate.spend(key.id)
        rights = _GRANTED[key.rights] & within
        if key.user is not None:
            rights -= {"all users"}
        if local := self._config.local:
            return Access(key=key, vault=local.vault.through(surface), rights=rights)
        vault = self.vaults.get(key.vault).through(surface, f"key {key.id}")
        vault = vault._sharing(
            "all" if key.rights == "admin" else "own" if key.may_share else "none"
        )
        return Access(key=key, vault=vault, rights=rights)

    def _find(self, secret: str) -> Key | None:
        if local := self._config.local:
            matches = hmac.compare_digest(secret.encode("utf-8", "replace"), local.key.encode())
            return self._owner if matches else None
        return self.catalogue.find(secret)
