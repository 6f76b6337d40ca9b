"""Users' partitions, and the projects within them."""

from aforesaid.store import changelog
from aforesaid.store.database import Transaction
from aforesaid.store.scope import NO_PARTITION
from aforesaid.values.memory import SHARED
from aforesaid.values.policy import Pause, Policy


def find(tx: Transaction, user: str | None) -> int:
    """A user's partition, for reading."""
    sql = "SELECT id FROM partitions WHERE vault = :vault AND user_id = :user_id"
    return int(tx.value(sql, user_id=user or "") or NO_PARTITION)


def view(tx: Transaction, user: str | None) -> tuple[int, int, tuple[Pause, ...]]:
    """In one query: a user's partition, the shared one, and the user's own pauses."""
    rows = tx.rows(
        """SELECT user_id, id, pauses FROM partitions
           WHERE vault = :vault AND user_id IN (:user_id, :shared)""",
        user_id=user or "",
        shared=SHARED,
    )
    found = {name: (id, pauses) for name, id, pauses in rows}
    (own, pauses), (shared, _) = (found.get(n, (NO_PARTITION, None)) for n in (user or "", SHARED))
    return own, shared, Policy.from_json(pauses).pauses if pauses else ()


def is_paused(tx: Transaction, user: str | None) -> bool:
    """Whether a pause of a user's own is running."""
    return Policy(pauses=view(tx, user)[2]).paused


def set_pauses(tx: Transaction, partition: int, pauses: tuple[Pause, ...]) -> None:
    """Store a user's own pauses."""
    tx.run(
        "UPDATE partitions SET pauses = :pauses WHERE vault = :vault AND id = :partition",
        partition=partition,
        pauses=Policy(pauses=pauses).to_json() if pauses else None,
    )


def claim(tx: Transaction, user: str | None) -> int:
    """A user's partition, for writing: made if new, counted as changed, locked until commit."""
    partition = tx.value(
        """UPDATE partitions SET changes = changes + 1
           WHERE vault = :vault AND user_id = :user_id RETURNING id""",
        user_id=user or "",
    ) or tx.value(
        """INSERT INTO partitions (vault, user_id, changes) VALUES (:vault, :user_id, 1)
           ON CONFLICT (vault, user_id) DO UPDATE SET changes = partitions.changes + 1
           RETURNING id""",
        user_id=user or "",
    )
    return int(partition)


def lock(tx: Transaction, partition: int) -> None:
    """As `claim`, for a partition that may have been dropped."""
    sql = "UPDATE partitions SET changes = changes + 1 WHERE vault = :vault AND id = :partition"
    tx.run(sql, partition=partition)


def changes(tx: Transaction, partition: int) -> int:
    """A counter that rises with every write to the partition."""
    sql = "SELECT changes FROM partitions WHERE vault = :vault AND id = :partition"
    return int(tx.value(sql, partition=partition) or 0)


def users(tx: Transaction) -> list[str | None]:
    """Everyone who has a partition; None is the owner. `SHARED` may be among them."""
    rows = tx.rows("SELECT user_id FROM partitions WHERE vault = :vault ORDER BY id")
    return [user or None for (user,) in rows]


def drop_if_empty(tx: Transaction, partition: int) -> None:
    """Remove a partition that holds nothing, and with it the user's id and project names."""
    sql = """SELECT 1 FROM partitions WHERE vault = :vault AND id = :partition AND (
        pauses IS NOT NULL
        OR EXISTS (SELECT 1 FROM memories WHERE vault = :vault AND partition_id = :partition)
        OR EXISTS (SELECT 1 FROM dismissals WHERE vault = :vault AND partition_id = :partition))"""
    if not tx.value(sql, partition=partition):
        tx.run(
            "DELETE FROM project_aliases WHERE vault = :vault AND partition_id = :partition",
            partition=partition,
        )
        tx.run(
            "DELETE FROM partitions WHERE vault = :vault AND id = :partition", partition=partition
        )


def aliases(tx: Transaction, partition: int) -> dict[str, str]:
    """The project that each merged name now stands for."""
    rows = tx.rows(
        """SELECT alias, project FROM project_aliases
           WHERE vault = :vault AND partition_id = :partition ORDER BY alias""",
        partition=partition,
    )
    return dict(rows)


def merge_projects(tx: Transaction, partition: int, source: str, into: str) -> None:
    """Make `source` an alias of `into`, and move its memories and aliases there."""
    for table in ("memories", "project_aliases"):
        tx.run(
            f"""UPDATE {table} SET project = :target
                WHERE vault = :vault AND partition_id = :partition AND project = :source""",
            partition=partition,
            source=source,
            target=into,
        )
    tx.run(
        """INSERT INTO project_aliases (vault, partition_id, alias, project)
           VALUES (:vault, :partition, :source, :target)""",
        partition=partition,
        source=source,
        target=into,
    )
    changelog.append(tx, [changelog.ALIASES])


def remove_alias(tx: Transaction, partition: int, alias: str) -> None:
    """Let a name stand for itself again."""
    where = "vault = :vault AND partition_id = :partition AND alias = :alias"
    tx.run(f"DELETE FROM project_aliases WHERE {where}", partition=partition, alias=alias)


def project_for(tx: Transaction, partition: int, name: str) -> str:
    """The project that a name stands for: itself, unless it was merged into another."""
    sql = """SELECT project FROM project_aliases
             WHERE vault = :vault AND partition_id = :partition AND alias = :name"""
    return str(tx.value(sql, partition=partition, name=name) or name)


def shared_key(tx: Transaction, partition: int, projects: tuple[str, str]) -> str | None:
    """A document key that both projects use, if there is one."""
    key: str | None = tx.value(
        """SELECT key FROM memories
           WHERE vault = :vault AND partition_id = :partition AND project IN :projects
             AND key IS NOT NULL AND retired_at IS NULL
           GROUP BY key HAVING count(*) > 1 LIMIT 1""",
        partition=partition,
        projects=projects,
    )
    return key
