"""What can go wrong, split only where a caller would act differently."""


class AforesaidError(Exception):
    """The base of every error that we raise. Its message says what failed and what to do."""


class InvalidInputError(AforesaidError, ValueError):
    """An argument, setting or file is wrong, and trying again will not help."""


class TooLargeError(InvalidInputError):
    """The input is past a stated limit."""


class NotFoundError(AforesaidError, LookupError):
    """No such thing exists within the caller's scope."""


class AccessDeniedError(AforesaidError):
    """The key is missing, revoked or not allowed to do this."""


class StorageError(AforesaidError):
    """The vault cannot be used as it stands: damaged, read-only, full or too new."""


class UnavailableError(AforesaidError):
    """A database, server or model is out of reach for now; the call is safe to repeat."""
