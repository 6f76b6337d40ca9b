"""Short ways to write conversations and read results."""

import subprocess
from datetime import UTC, datetime


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def at(month, day, hour=12, minute=0, *, year=2025):
    return datetime(year, month, day, hour, minute, tzinfo=UTC)


def texts(found):
    """The texts of memories or of hits."""
    return [getattr(item, "memory", item).text for item in found]


def files_holding(folder, word):
    """The files under a folder that hold a word, read by another process.

    Closing a handle on a database in this process would drop this process's locks on it.
    """
    found = subprocess.run(["grep", "-rlaFi", "-D", "skip", word, folder], capture_output=True)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.decode().splitlines()
