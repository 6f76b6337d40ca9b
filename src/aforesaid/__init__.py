"""Persistent memory for AI agents. Start with `aforesaid.open()`.

Names load on first use, because a hook pays for this module on every prompt.
"""

from aforesaid._version import __version__

TYPE_CHECKING = False  # Importing `typing` for it would cost a hook more than all else here.
if TYPE_CHECKING:
    from aforesaid.admin import Status
    from aforesaid.asynchronous import AsyncVault, open_async
    from aforesaid.errors import (
        AccessDeniedError,
        AforesaidError,
        InvalidInputError,
        NotFoundError,
        StorageError,
        TooLargeError,
        UnavailableError,
    )
    from aforesaid.filters import Filters
    from aforesaid.memory import Hit, Hits, Memory, Recall, Version
    from aforesaid.notes.results import Distilled, Meter
    from aforesaid.opening import open
    from aforesaid.policy import Policy, Retention
    from aforesaid.reports import (
        Activity,
        AuditEntry,
        Captured,
        Erasure,
        ForgetPreview,
        Injection,
        Session,
        Tally,
    )
    from aforesaid.settings import Settings
    from aforesaid.vault import Vault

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
    "Vault",
    "Version",
    "__version__",
    "open",
    "open_async",
]

# Where public names are looked for, the lightest module first.
_MODULES = (
    "errors",
    "memory",
    "filters",
    "policy",
    "reports",
    "settings",
    "opening",
    "admin",
    "asynchronous",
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
