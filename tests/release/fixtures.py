"""What `make.py` and the tests share: where a release's files are, and how a vault is read."""

import gzip
import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("fixtures")
every_release = pytest.mark.parametrize("release", sorted(FOLDER.glob("*")), ids=lambda p: p.name)

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
"""The clock stands here, or tokens would expire and retention would empty the vaults."""
PYTHON = "/opt/aforesaid/bin/python"
"""The interpreter that hosts' settings name. It is no placeholder, since Codex keeps its hash."""
HOME = "{{HOME}}"


def unpack(source, target):
    """Copy a folder of fixtures, unzipping those that are zipped."""
    for file in filter(Path.is_file, source.rglob("*")):
        copy = target / str(file.relative_to(source)).removesuffix(".gz")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(read(file))
    return target


def read(file):
    return gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()


def plain(value):
    """A value as JSON holds it."""

    def convert(other):
        return asdict(other) if hasattr(other, "__dataclass_fields__") else str(other)

    return json.loads(json.dumps(value, default=convert))


def contents(vault):
    """All that a vault shows through the public API, less what any release may derive anew."""
    log = {entry.number: entry for entry in vault.admin.log(limit=1000)}  # Before we add to it.
    users = {}
    for user in (one.name for one in vault.admin.users()):
        memories = vault.list(user=user, state="any")
        users[user or ""] = {
            "memories": {one.id: one for one in memories},
            "count": len(memories),
            "versions": {one.id: vault.history(one.id, user=user) for one in memories},
            "sessions": {one.id: one for one in vault.sessions(user=user)},
            "by_metadata": [one.id for one in vault.list(user=user, metadata={"ticket": 7})],
            "by_alias": sorted(one.id for one in vault.list(user=user, project="old-shop")),
            "documents": [one.key for one in vault.documents.list(user=user, project="shop")],
        }
    history = {
        "log": log,
        "injections": {one.number: one for one in vault.injections()},
        "meter": vault.admin.meter(),
    }
    return plain({"data": {"users": users, "policy": vault.admin.policy()}, "history": history})


def as_released(now, then):
    """`now` without the fields that have been added since `then`."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_released(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now
