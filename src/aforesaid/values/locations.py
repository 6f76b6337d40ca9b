"""What kind of place a vault's location names. Hooks import this, so it imports nothing."""


def is_file(location: str) -> bool:
    """Whether it is a path, and not a URL."""
    return "://" not in location


def is_server(location: str) -> bool:
    """Whether it is an HTTP URL."""
    return location.lower().startswith(("http://", "https://"))


def is_postgres(location: str) -> bool:
    """Whether it is a PostgreSQL URL."""
    return location.startswith(("postgres://", "postgresql://"))


def with_path(url: str, path: str, *, replacing: str = "") -> str:
    """A base URL with more path, which goes in front of any query string."""
    base, mark, query = url.partition("?")
    return f"{base.rstrip('/').removesuffix(replacing)}{path}{mark}{query}"
