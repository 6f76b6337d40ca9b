"""Persistent memory for AI agents. Start with `aforesaid.open()`.

Names load on first use, because a hook pays for this module on every prompt.
"""

from aforesaid._version import __version__

TYPE_CHECKING = False  # Importing `typing` for it would cost a hook more than all else here.
if TYPE_CHECKING:
    from aforesaid.api.admin import Status
    from aforesaid.api.asynchronous import AsyncVault, open_async
    from aforesaid.api.opening import open
    from aforesaid.api.syncing import sync
    from aforesaid.api.vault import Vault
    from aforesaid.engine.notes.results import Distilled, Meter
    from aforesaid.home.settings import Settings
    from aforesaid.values.errors import (
        AccessDeniedError,
        AforesaidError,
        InvalidInputError,
        NotFoundError,
        StorageError,
        TooLargeError,
        UnavailableError,
    )
    from aforesaid.values.filters import Filters
    from aforesaid.values.memory import Hit, Hits, Memory, Recall, Version
    from aforesaid.values.policy import Policy, Retention
    from aforesaid.values.reports import (
        Activity,
        AuditEntry,
        Captured,
        Erasure,
        ForgetPreview,
        Injection,
        Session,
        Tally,
        Usage,
        Work,
    )

__all__ = [
    "AccessDeniedError",
    "Activity",
    "AforesaidError",
    "AsyncVault",
    "AuditEntry",
    "Captured",
    "Distilled",
    "Erasure",
    "Filters",
    "ForgetPreview",
    "Hit",
    "Hits",
    "Injection",
    "InvalidInputError",
    "Memory",
    "Meter",
    "NotFoundError",
    "Policy",
    "Recall",
    "Retention",
    "Session",
    "Settings",
    "Status",
    "StorageError",
    "Tally",
    "TooLargeError",
    "UnavailableError",
    "Usage",
    "Vault",
    "Version",
    "Work",
    "__version__",
    "open",
    "open_async",
    "sync",
]

# Where public names are looked for, the lightest module first.
_MODULES = (
    "values.errors",
    "values.memory",
    "values.filters",
    "values.policy",
    "values.reports",
    "home.settings",
    "api.opening",
    "api.admin",
    "api.asynchronous",
    "api.syncing",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module in _MODULES if name in __all__ else ():
            if found := getattr(import_module(f"aforesaid.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'aforesaid' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
