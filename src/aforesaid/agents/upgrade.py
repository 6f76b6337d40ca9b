"""Bring a host's connections up to date after an upgrade. Hooks import this, so it stays light.

The host's first hook starts it, as only that has the variables that the host runs with.
"""

import os
import sys

import aforesaid._version as _version
import aforesaid.home.paths as paths


def claim(name: str) -> bool:
    """Whether a host was connected before we were installed. It says so once for each upgrade."""
    noted = os.path.join(paths.home(), "hosts", f"{name}.json")
    try:
        installed_ns = os.stat(_version.__file__).st_ctime_ns  # As in `address.release`.
        if is_older := os.stat(noted).st_mtime_ns < installed_ns:
            os.utime(noted, ns=(installed_ns, installed_ns))
    except (OSError, ValueError):
        return False
    return is_older


def start(name: str) -> None:
    """Run `renew` in a process that outlives the hook."""
    from subprocess import DEVNULL, Popen

    command = [sys.executable, "-E", "-P", "-m", __name__, name]
    Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def renew(name: str) -> None:
    """Connect a host again, as it was connected, wherever our entries still are."""
    from aforesaid.agents import activity, connections, hosts
    from aforesaid.home import failures
    from aforesaid.values.errors import AforesaidError

    try:
        for project in activity.scopes(host := hosts.get(name)):
            if connections.has_entries(host, project):
                connections.plan_repair(host, project).apply()
    except (AforesaidError, OSError) as error:
        failures.record("upgrade", f"{error} Then run `aforesaid connect {name}`.")


if __name__ == "__main__":
    renew(sys.argv[1])
