"""How our errors cross HTTP: `{"error": "a sentence", "code": "a word"}`, under a status."""

from aforesaid.values.errors import (
    AccessDeniedError,
    AforesaidError,
    InvalidInputError,
    NotFoundError,
    StorageError,
    TooLargeError,
    UnavailableError,
)


class BadKeyError(AccessDeniedError):
    """The key is missing, unknown, expired or revoked."""


class BadBackupError(StorageError):
    """What was sent to be restored is no sound backup."""


class RateLimitError(UnavailableError):
    """The caller is past the limit on requests a minute."""


# A subclass comes before its base.
CODES: dict[str, tuple[type[AforesaidError], int]] = {
    "too_large": (TooLargeError, 413),
    "invalid_input": (InvalidInputError, 400),
    "bad_backup": (BadBackupError, 400),
    "bad_key": (BadKeyError, 401),
    "access_denied": (AccessDeniedError, 403),
    "not_found": (NotFoundError, 404),
    "rate_limited": (RateLimitError, 429),
    "unavailable": (UnavailableError, 503),
    "storage": (StorageError, 507),
    "internal": (AforesaidError, 500),
}


def classify(error: AforesaidError) -> tuple[str, int]:
    """An error's code and HTTP status."""
    return next((code, status) for code, (kind, status) in CODES.items() if isinstance(error, kind))
