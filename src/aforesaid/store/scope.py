"""Which memories a call may see, as a condition on the `memories` table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from aforesaid.values.identity import label_of, thread_of
from aforesaid.values.memory import SHARED
from aforesaid.values.moments import DAY
from aforesaid.values.policy import Policy, Retention
from aforesaid.values.trace import file_key

NO_PARTITION = 0
"""The partition of a user who has never written: it matches nothing."""

_CONDITIONS = {
    "kind": "m.kind IN :f_kind",
    "session": "m.thread = :f_session",
    "source": "m.source = :f_source",
    "agent": "m.agent = :f_agent",
    "author": "m.author = :f_author",
    "role": "m.role = :f_role",
    "origin": "m.origin = :f_origin",
    "since": "m.said_at >= :f_since",
    "until": "m.said_at < :f_until",
    "superseded_by": "m.superseded_by = :f_superseded_by",
    "without": "m.id NOT IN :f_without",
    "cites": "m.seq IN (SELECT seq FROM citations WHERE vault = :vault AND cited = :f_cites)",
    "file": """m.seq IN (
        SELECT x.seq FROM trace_keys k CROSS JOIN memories r CROSS JOIN memories x
        WHERE k.vault = :vault AND k.key = :f_file AND r.vault = :vault AND r.seq = k.seq
          AND x.vault = :vault AND x.thread = r.thread AND (x.seq = r.seq OR x.turn = r.turn
            OR (r.turn IS NULL AND x.role = 'assistant' AND x.place = r.place + 1)))""",
}
# Spelt out, not bound, so that partial indexes apply.
_SWITCHES = {
    "pinned": ("m.pinned = 0", "m.pinned = 1"),
    "reviewed": ("m.reviewed = 0", "m.reviewed = 1"),
    "has_outcome": ("m.outcome IS NULL", "m.outcome IS NOT NULL"),
    "derived": ("m.cites IS NULL", "m.cites IS NOT NULL"),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """A checked user, project and filters. Every read of memories goes through one."""

    user: str | None
    partition: int
    projects: tuple[str, ...] | None
    """The projects in view, with "" for no project; None for all of them."""
    policy: Policy
    now: int | None
    """The clock, by which memories expire; None to see the expired ones too."""
    as_of: int | None = None
    filters: Mapping[str, Any] = field(default_factory=dict)
    """Checked `Filters`, with times in microseconds and `kind` as a list."""
    shared_partition: int = NO_PARTITION
    shared_projects: tuple[str, ...] = ()
    """The names of `projects` there, where a user's merges have moved nothing."""
    sharer: str | None = None
    """In the shared partition, the user who is acting there."""

    def of_shared(self) -> "Scope":
        """The same projects and filters in the shared partition."""
        if self.user == SHARED:
            return self
        return replace(
            self,
            user=SHARED,
            partition=self.shared_partition,
            projects=self.projects and (self.shared_projects or self.projects),
            sharer=self.user,
        )

    def each(self) -> list["Scope"]:
        """What search and recall see: this partition, and the shared one if there is one."""
        sees_more = self.shared_partition and self.filters.get("shared") is None
        return [self, self.of_shared()] if sees_more and self.user != SHARED else [self]

    @property
    def is_narrow(self) -> bool:
        """Whether its filters leave so little that a search should start from them."""
        return bool(self.filters.keys() & {"session", "since", "kind", "pinned", "cites", "file"})

    def unfiltered(self) -> "Scope":
        """All that the same user has, retired or expired as well."""
        return replace(self, projects=None, now=None, as_of=None, filters={"state": "any"})

    def narrowed(self, **filters: Any) -> "Scope":
        """The same scope with more checked filters."""
        return replace(self, filters={**self.filters, **filters})

    def where(self) -> tuple[str, dict[str, Any]]:
        """The condition, on `memories` under the name `m`, and its parameters."""
        clauses = ["m.vault = :vault", "m.partition_id = :f_partition"]
        params: dict[str, Any] = {"f_partition": self.partition}
        if self.projects is not None:
            clauses.append(self._in_projects(self.projects, params))
        if self.now is not None:
            clauses.append("(m.expires_at IS NULL OR m.expires_at > :f_now)")
            params["f_now"] = self.now
            for number, rule in enumerate(self.policy.retention):
                clauses.append(f"NOT ({past_retention(rule, self.now, f'f_rule{number}', params)})")
        clauses += self._state(params) + self._filters(params)
        return " AND ".join(clauses), params

    @property
    def _wants_notes(self) -> bool:
        return "message" not in self.filters.get("kind", ["message"])

    def _in_projects(self, projects: tuple[str, ...], params: dict[str, Any]) -> str:
        # Bound one by one, or SQLite takes them for too many to be worth their index. Notes and
        # pins have far smaller indexes, which it would pass over, so there the column is disguised.
        params |= (named := {f"f_project{n}": project for n, project in enumerate(projects)})
        column = (
            "m.project || ''" if self._wants_notes or self.filters.get("pinned") else "m.project"
        )
        return f"{column} IN (:{', :'.join(named)})"

    def _state(self, params: dict[str, Any]) -> list[str]:
        clauses, current = [], "m.retired_at IS NULL"
        if self.as_of is not None:
            params["f_as_of"] = self.as_of
            clauses.append("m.said_at <= :f_as_of")
            current = "(m.retired_at IS NULL OR m.retired_at > :f_as_of)"
        by_state = {"current": [current], "retired": [f"NOT {current}"], "any": []}
        return clauses + by_state[self.filters.get("state", "current")]

    def _filters(self, params: dict[str, Any]) -> list[str]:
        clauses = []
        for name, value in self.filters.items():
            if name in _SWITCHES:
                clauses.append(_SWITCHES[name][value])
            elif name in _CONDITIONS:
                clauses.append(_CONDITIONS[name])
                params[f"f_{name}"] = thread_of(self.user, value) if name == "session" else value
        if "file" in self.filters:
            params["f_file"] = file_key(self.filters["file"])
        if self._wants_notes:
            clauses.append("m.kind <> 'message'")
        for number, pair in enumerate(self.filters.get("metadata", {}).items()):
            params[f"f_label{number}"] = label_of(*pair)
            clauses.append(
                "EXISTS (SELECT 1 FROM labels l WHERE l.vault = :vault AND l.seq = m.seq"
                f" AND l.pair = :f_label{number})"
            )
        return clauses


def past_retention(rule: Retention, now: int, name: str, params: dict[str, Any]) -> str:
    """The condition that `m` has outlived a rule. Its parameters are added under `name`."""
    params[name] = now - rule.days * DAY
    condition = (
        f"m.pinned = 0 AND m.said_at < :{name}"
        f" AND (m.kind <> 'document' OR coalesce(m.updated_at, m.said_at) < :{name})"
    )
    if rule.kind is not None:
        params[f"{name}_kind"] = rule.kind
        condition += f" AND m.kind = :{name}_kind"
    if rule.project is not None:
        params[f"{name}_project"] = rule.project
        condition += f""" AND m.project = coalesce((
            SELECT a.project FROM project_aliases a WHERE a.vault = :vault
            AND a.partition_id = m.partition_id AND a.alias = :{name}_project), :{name}_project)"""
    return condition
