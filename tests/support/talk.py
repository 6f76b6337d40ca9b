"""Short ways to write conversations and read results."""

import os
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
    assert os.path.exists(folder)
    command = ["grep", "-rlaFi", "-D", "skip", "-e", word, folder]
    found = subprocess.run(command, capture_output=True, env=os.environ | {"LC_ALL": "C"})
    # A running server's temporary files come and go.
    assert all(b"No such file" in line for line in found.stderr.splitlines()), found.stderr
    return found.stdout.decode().splitlines()
