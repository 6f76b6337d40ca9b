"""A proxy to model providers that adds memory, for clients that change only their base URL."""

from aforesaid.server.proxy.routes import install

__all__ = ["install"]
