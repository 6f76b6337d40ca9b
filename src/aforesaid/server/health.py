"""The two routes that need no key, for load balancers and orchestrators."""

from fastapi import APIRouter

from aforesaid.server.frame import Server
from aforesaid.values.errors import StorageError, UnavailableError


def install(server: Server) -> None:
    """Add `/health` and `/ready`."""
    router = APIRouter(tags=["Operation"])

    @router.get("/health")
    async def health() -> dict[str, str]:
        """Whether the process is alive."""
        return {"status": "ok"}

    @router.get("/ready")
    def ready() -> dict[str, str]:
        """Whether the database answers. Recall works by keywords while the model loads."""
        if not server.config.local:
            try:
                server.gate.catalogue.vaults(limit=1)
            except StorageError as error:
                raise UnavailableError(str(error)) from error
        return {"status": "ready"}

    server.app.include_router(router)
