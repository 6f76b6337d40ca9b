"""The routes of mem0's hosted service, for its `MemoryClient`."""

from aforesaid.server.mem0.routes import install

__all__ = ["install"]
