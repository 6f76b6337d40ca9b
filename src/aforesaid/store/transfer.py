"""Copying a vault row by row, vectors and history included, between any two backends."""

from collections import defaultdict
from collections.abc import Callable
from hashlib import blake2b

from aforesaid.store import audit, keys, memories, partitions, properties
from aforesaid.store.database import Database, Row, Transaction
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError, StorageError
from aforesaid.values.identity import tag_of
from aforesaid.values.passage import unpack

Progress = Callable[[str, int], None]
_NOT_COPIED = {"leases"}


def _quietly(part: str, rows: int) -> None:
    pass


def copy(source: Database, target: Database, *, progress: Progress = _quietly) -> dict[str, int]:
    """Copy a snapshot to a vault that was never used. Returns the rows in each table."""
    with source.read() as old, target.write() as new:
        of_keys = audit.newest(new, limit=checks.MAX_PAGE)  # Making a key is no use of a vault.
        if memories.any_at_all(new) or any(entry.surface != keys.SURFACE for entry in of_keys):
            raise InvalidInputError(
                f"{target.location} has been used already. Copy to a new vault, or join the two "
                "with `aforesaid export` and `aforesaid import`."
            )
        salt = properties.get(new, "salt")
        counts = overwrite(old, new, progress)
        for entry in reversed(of_keys):
            audit.append(new, entry)
        if salt:  # The target has been opened, perhaps by a server that still runs.
            change_salt(new, salt)
        return counts


def change_salt(tx: Transaction, salt: str) -> bool:
    """Give copied rows the salt of the vault that they join. False if they had it already.

    A process reads a vault's salt once, so that must never change.
    """
    old = properties.get(tx, "salt") or salt
    properties.put(tx, "salt", salt)
    if old == salt:
        return False
    for user in partitions.users(tx):
        audit.retag(tx, tag_of(user, old), tag_of(user, salt))
    return True


def overwrite(old: Transaction, new: Transaction, progress: Progress = _quietly) -> dict[str, int]:
    """Replace one vault's rows with another's, and read them back."""
    counts = {
        table: _copy_table(old, new, table, columns, progress)
        for table, columns in sorted(old.tables().items())
        if table not in _NOT_COPIED
    }
    new.skip_used_numbers()
    rebuild_finder(new, progress)
    return counts


def _copy_table(
    old: Transaction,
    new: Transaction,
    table: str,
    columns: list[str],
    progress: Progress,
) -> int:
    select = f"SELECT {', '.join(columns)} FROM {table} WHERE vault = :vault"
    new.empty(table)
    count = digest = 0
    for rows in old.stream(select):
        new.load(table, columns, rows)
        count, digest = count + len(rows), digest + _digest(rows)
        progress(table, count)
    if sum(map(_digest, new.stream(select))) != digest:
        raise StorageError(f"The copy of {table} differs from its source. Nothing was kept.")
    return count


def _digest(rows: list[Row]) -> int:
    """The same for the same rows in any order."""
    return sum(int.from_bytes(blake2b(repr(row).encode(), digest_size=16).digest()) for row in rows)


def rebuild_finder(tx: Transaction, progress: Progress = _quietly) -> None:
    """Tell an empty finder of every passage and vector."""
    count = 0
    sql = "SELECT partition_id, id, terms FROM passages WHERE vault = :vault ORDER BY id"
    for rows in tx.stream(sql):
        terms: dict[int, dict[int, set[int]]] = defaultdict(dict)
        for partition, id, packed in rows:
            terms[partition][id] = set(unpack(packed))
        for partition, batch in terms.items():
            tx.finder.add_terms(tx, partition, batch)
        progress("keyword index", count := count + len(rows))
    count = 0
    sql = "SELECT partition_id, model, passage, vector FROM vectors WHERE vault = :vault"
    for rows in tx.stream(sql):
        vectors: dict[tuple[int, int], dict[int, bytes]] = defaultdict(dict)
        for partition, model, id, vector in rows:
            vectors[partition, model][id] = vector
        for (partition, model), some in vectors.items():
            tx.finder.add_vectors(tx, partition, model, some)
        progress("vector index", count := count + len(rows))
