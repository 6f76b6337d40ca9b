"""Where the local server listens: the one source for its address.

Hooks import this on every prompt, so it imports next to nothing.
"""

import os

import aforesaid._version as _version
import aforesaid.home.paths as paths

UNRESPONSIVE_MARK = "unresponsive"
"""A file in the run folder, which says that the server last failed to answer in time."""


class Address:
    """What a running server has published about itself."""

    __slots__ = ("home", "instance", "key", "pid", "port", "release", "socket")

    def __init__(
        self, *, home: str, instance: str, key: str, pid: str, port: str, release: str, socket: str
    ) -> None:
        self.home = home
        self.instance = instance
        """Differs from run to run. Whatever answers must know it before it is sent any text."""
        self.key = key
        self.pid = int(pid)
        self.port = int(port)
        self.release = release
        self.socket = socket

    @property
    def url(self) -> str:
        """The server on loopback, for a browser. Everything else uses the socket."""
        return f"http://127.0.0.1:{self.port}"

    @property
    def is_published(self) -> bool:
        """Whether it still stands. A server that leaves in good order withdraws it first."""
        published = read()
        return published is not None and published.instance == self.instance

    @property
    def is_outdated(self) -> bool:
        """Whether the server runs older code than this process does."""
        return _order(self.release) < _order(release())

    @property
    def is_installed(self) -> bool:
        """Whether the server's release is the one whose files this process would load now."""
        try:
            return self.release == release()
        except OSError:
            return False


def release() -> str:
    """Our version and the time of its installation, which tells two builds of a version apart."""
    # An installer that links files from its cache leaves their time of modification as it was.
    return f"{_version.__version__} {int(os.stat(_version.__file__).st_ctime)}"


def run_path(name: str) -> str:
    """A file in the private folder through which the server and its clients find each other."""
    return os.path.join(paths.home(), "run", name)


def make_run_folder() -> None:
    """Create that folder, and the home folder, for this user alone."""
    for folder in (paths.home(), run_path("")):
        os.makedirs(folder, mode=0o700, exist_ok=True)


def read() -> Address | None:
    """The published address, if any. Its server may have died since."""
    try:
        with open(run_path("address"), "rb") as file:
            fields = dict(line.split("=", 1) for line in os.fsdecode(file.read()).splitlines())
        address = Address(**{name: fields[name] for name in Address.__slots__})
    except (OSError, ValueError, KeyError):
        return None
    # A copy of a home folder must not talk to the server of the original.
    return address if address.home == os.path.realpath(paths.home()) else None


def publish(address: Address) -> None:
    """Make an address known, atomically."""
    from pathlib import Path

    from aforesaid.home import staging

    lines = "".join(f"{name}={getattr(address, name)}\n" for name in Address.__slots__)
    staging.write(Path(run_path("address")), os.fsencode(lines))


def withdraw(address: Address) -> None:
    """Take an address back, unless another has replaced it."""
    if address.is_published:
        os.unlink(run_path("address"))


def _order(release: str) -> list[int]:
    """A key that sorts releases by the leading numbers of their version, then by installation."""
    version, _, installed = release.partition(" ")
    parts = [part[: len(part) - len(part.lstrip("0123456789"))] for part in version.split(".")]
    return [int(part) if part.isdigit() else 0 for part in (*[*parts, "", ""][:3], installed)]
