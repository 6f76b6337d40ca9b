"""What a server is told when it starts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from aforesaid.home.settings import Settings
from aforesaid.values import moments
from aforesaid.values.errors import InvalidInputError

if TYPE_CHECKING:
    from aforesaid.api.vault import Vault


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """Past these a request is refused at once. They lie well above real use."""

    body_bytes: int = 16 << 20
    proxy_body_bytes: int = 64 << 20
    """For requests to a model, which may hold images."""
    upload_bytes: int = 4 << 30
    """For an import or a restore, which go to disk and not into memory."""
    nesting: int = 128
    silence_s: float = 60
    """How long the rest of a body is waited for, as in nginx."""
    key_requests_per_minute: int = 12_000
    address_requests_per_minute: int = 120_000
    """Counted with a key or without. Many keys may share the address of a reverse proxy."""
    open_vaults: int = 64
    """Not a refusal: past this, the vault that was used least recently is closed until needed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Upstream:
    """A model provider that the proxy forwards to."""

    url: str
    key: str | None = field(default=None, repr=False)
    """The provider's key, for requests that bring none."""

    def __post_init__(self) -> None:
        _check_url(self.url, "An upstream")


@dataclass(frozen=True, slots=True, kw_only=True)
class Local:
    """Serve one open vault to its owner alone. The vault stays open when the server ends."""

    vault: "Vault"
    key: str = field(repr=False)


def _own_settings() -> Settings:
    """This machine's settings, except that no request waits for the embedding model."""
    settings = Settings.load()
    return settings if settings.embedding == "off" else replace(settings, embedding="background")


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """How to serve."""

    settings: Settings = field(default_factory=_own_settings)
    location: str | None = None
    """The default vault's file, or the PostgreSQL URL of all vaults; else `settings.location`."""
    local: Local | None = None
    public_url: str | None = None
    """Where clients reach this server, if that is through a reverse proxy or a tunnel."""
    allowed_hosts: tuple[str, ...] = ()
    """Names to answer to besides `localhost` and that of `public_url`; "*" for any."""
    allowed_origins: tuple[str, ...] = ()
    """Other sites whose pages may call the server, as in "https://app.example.com"."""
    upstreams: Mapping[str, Upstream] = field(default_factory=dict)
    """The proxy's providers by the API that they speak: "openai" or "anthropic"."""
    limits: Limits = Limits()
    clock: Callable[[], datetime] = moments.now
    shared_folder: Path | None = None
    """Where the workers of one server keep their rates and metrics together."""

    def __post_init__(self) -> None:
        if self.public_url is not None:
            _check_url(self.public_url, "The public URL")
        for origin in self.allowed_origins:
            _check_url(origin, "An allowed origin")


def _check_url(url: str, name: str) -> None:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return
    except ValueError:
        pass
    raise InvalidInputError(f"{name} must be a whole URL that starts with http:// or https://.")
