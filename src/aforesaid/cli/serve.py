"""`serve`."""

import os
from collections.abc import Callable
from typing import Any

import click

from aforesaid.cli.key import database_option
from aforesaid.server.config import Config, Limits, Upstream

_LIMITS = Limits()
_MIB = 1 << 20


def _option(flag: str, *names: str, **options: Any) -> Callable[[Any], Any]:
    variable = "AFORESAID_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_default=True, **options)


@click.command()
@_option("--host", default="127.0.0.1", help="The address to listen on.")
@_option(
    "--port",
    default=8787,
    type=click.IntRange(0, 65535),
    help="0 takes a free one, which the log names.",
)
@database_option
@_option("--public-url", metavar="URL", help="Where clients reach it, if through a reverse proxy.")
@_option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Answer to this name too, such as a container's; * for any. May be repeated.",
)
@_option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="URL",
    help="Let this site's pages call it. May be repeated.",
)
@_option("--openai-upstream", metavar="URL", help="The proxy's provider of OpenAI's APIs.")
@_option("--anthropic-upstream", metavar="URL", help="The proxy's provider of Anthropic's API.")
@_option(
    "--rate-limit",
    default=_LIMITS.key_requests_per_minute,
    type=click.IntRange(1),
    help="Requests a minute for each key.",
)
@_option(
    "--body-limit-mib",
    default=_LIMITS.body_bytes // _MIB,
    type=click.IntRange(1),
    help="The largest request to the API.",
)
@_option(
    "--open-vaults",
    default=_LIMITS.open_vaults,
    type=click.IntRange(1),
    help="How many vaults to hold open.",
)
@_option(
    "--workers",
    default=1,
    type=click.IntRange(1, 256),
    help="How many processes serve. Each takes a core, and loads the model.",
)
@_option(
    "--log-level",
    default="info",
    type=click.Choice(["info", "warning", "error"]),
    help="info has a line for each request.",
)
def serve(
    host: str,
    port: int,
    location: str | None,
    public_url: str | None,
    hosts: tuple[str, ...],
    origins: tuple[str, ...],
    openai_upstream: str | None,
    anthropic_upstream: str | None,
    rate_limit: int,
    body_limit_mib: int,
    open_vaults: int,
    workers: int,
    log_level: str,
) -> None:
    """Run the server: the API, the proxy, MCP and the web page.

    Each option can also be set as a variable, such as AFORESAID_PORT. A provider's key is taken
    from each request, or else from AFORESAID_OPENAI_KEY or AFORESAID_ANTHROPIC_KEY.
    """
    from aforesaid.server import process

    upstreams = {
        name: Upstream(url=url, key=os.environ.get(f"AFORESAID_{name.upper()}_KEY") or None)
        for name, url in (("openai", openai_upstream), ("anthropic", anthropic_upstream))
        if url
    }
    limits = Limits(
        key_requests_per_minute=rate_limit,
        address_requests_per_minute=max(_LIMITS.address_requests_per_minute, 10 * rate_limit),
        body_bytes=body_limit_mib * _MIB,
        open_vaults=open_vaults,
    )
    listener, url = process.listen(host, port)
    with listener:
        config = Config(
            location=location,
            public_url=public_url,
            allowed_hosts=(host, *hosts),
            allowed_origins=origins,
            upstreams=upstreams,
            limits=limits,
        )
        process.serve(config, listener, url, log_level, workers)
