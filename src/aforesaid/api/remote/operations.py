"""The REST API as one table. The server's routes, the OpenAPI document and the client all come
from it, and it takes parameters, types and descriptions from the signatures of `Vault`'s methods.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args, get_type_hints

from aforesaid.api.admin import Admin
from aforesaid.api.documents import Documents
from aforesaid.api.vault import Vault

PREFIX = "/api/v1"
IDENTITY_PATH = f"{PREFIX}/me"
SURFACE_HEADER, ACTOR_HEADER = "X-Aforesaid-Surface", "X-Aforesaid-Actor"

Right: TypeAlias = Literal["read", "write", "all users", "admin"]

READ: tuple[Right, ...] = ("read",)
WRITE: tuple[Right, ...] = ("write",)
CHANGE: tuple[Right, ...] = ("read", "write")
"""What answers with a memory that was there before is no job for a write-only key."""
OVERSEE: tuple[Right, ...] = ("read", "all users")
MANAGE: tuple[Right, ...] = ("read", "write", "all users")
ADMINISTER: tuple[Right, ...] = ("admin",)

_OWNERS = {"": Vault, "documents": Documents, "admin": Admin}
_FILES = ("lines", "path")
_SLOW = {
    f"admin.{name}"
    for name in ("backup", "verify", "reindex", "scrub", "use_model", "distill", "reflect", "work")
}


@dataclass(frozen=True, slots=True)
class Parameter:
    """An argument that crosses the wire."""

    name: str
    annotation: Any
    default: object = None
    required: bool = False


@dataclass(frozen=True)
class Operation:
    """One method of a vault, as a route."""

    name: str
    """Its place on a vault, as in "documents.put"."""
    method: str
    path: str
    needs: tuple[Right, ...]
    takes: str | None = None
    """The media type of a request that is a file. The file stands for `lines` or `path`."""
    gives: str | None = None
    """The media type of an answer that is a file."""
    only: tuple[str, ...] | None = None
    """The parameters of a route that is a shorthand for another."""

    @cached_property
    def function(self) -> Callable[..., Any]:
        """The method, unbound."""
        owner, _, name = self.name.rpartition(".")
        function: Callable[..., Any] = getattr(_OWNERS[owner], name)
        return function

    @cached_property
    def signature(self) -> inspect.Signature:
        """The method's signature, with its annotations evaluated."""
        return inspect.signature(self.function, eval_str=True)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Its parameters by name, with `**filters` and the like spelt out."""
        found = []
        for name, given in list(self.signature.parameters.items())[1:]:
            if given.kind is given.VAR_KEYWORD:
                fields = get_type_hints(get_args(given.annotation)[0])
                found += [Parameter(*field) for field in fields.items()]
            elif not (name in _FILES and (self.takes or self.gives)):
                required = given.default is given.empty
                found.append(Parameter(name, given.annotation, given.default, required))
        return {each.name: each for each in found if self.only is None or each.name in self.only}

    @property
    def has_json_body(self) -> bool:
        """Whether its arguments come as a JSON object, and not in the query."""
        return self.method not in ("GET", "DELETE") and self.takes is None

    @property
    def is_slow(self) -> bool:
        """Whether it may take minutes: an upload, or work on a whole vault."""
        return self.takes is not None or self.name in _SLOW

    @property
    def has_id_in_path(self) -> bool:
        """Whether its path names a memory."""
        return "{id}" in self.path


_LINES, _BYTES = "text/plain; charset=utf-8", "application/octet-stream"

OPERATIONS = (
    Operation("capture", "POST", "/messages", WRITE),
    Operation("remember", "POST", "/notes", WRITE),
    Operation("search", "POST", "/search", READ),
    Operation("recall", "POST", "/recall", READ),
    Operation("recall_step", "POST", "/recall/step", READ),
    Operation("profile", "GET", "/profile", READ),
    Operation("list", "GET", "/memories", READ),
    Operation("count", "GET", "/count", READ),
    Operation("get", "GET", "/memories/{id}", READ),
    Operation("edit", "PATCH", "/memories/{id}", CHANGE),
    Operation("forget", "DELETE", "/memories/{id}", CHANGE, only=("id", "user", "project")),
    Operation("context", "GET", "/memories/{id}/context", READ),
    Operation("history", "GET", "/memories/{id}/history", READ),
    Operation("record_outcome", "PUT", "/memories/{id}/outcome", CHANGE),
    Operation("supersede", "POST", "/memories/{id}/supersede", CHANGE),
    Operation("retire", "POST", "/memories/{id}/retire", CHANGE),
    Operation("reinstate", "POST", "/memories/{id}/reinstate", CHANGE),
    Operation("review", "POST", "/memories/{id}/review", CHANGE),
    Operation("share", "POST", "/memories/{id}/share", CHANGE),
    Operation("unshare", "POST", "/memories/{id}/unshare", CHANGE),
    Operation("dismiss", "POST", "/memories/{id}/dismiss", CHANGE),
    Operation("forget", "POST", "/forget", CHANGE),
    Operation("preview_forget", "POST", "/forget/preview", READ),
    Operation("sessions", "GET", "/sessions", READ),
    Operation("dismissed", "GET", "/dismissed", READ),
    Operation("steps", "GET", "/memories/{id}/steps", READ),
    Operation("why", "GET", "/why", READ),
    Operation("recap", "GET", "/recap", READ),
    Operation("mark_compacted", "POST", "/compactions", READ),
    Operation("projects", "GET", "/projects", READ),
    Operation("activity", "GET", "/activity", READ),
    Operation("log", "GET", "/log", READ),
    Operation("injections", "GET", "/injections", READ),
    Operation("usage", "GET", "/usage", READ),
    Operation("export", "GET", "/export", READ, gives=_LINES),
    Operation("import_", "POST", "/import", CHANGE, takes=_LINES),
    Operation("documents.list", "GET", "/documents", READ),
    Operation("documents.get", "GET", "/document", READ),
    Operation("documents.put", "PUT", "/document", CHANGE),
    Operation("documents.move", "POST", "/document/move", CHANGE),
    Operation("admin.status", "GET", "/admin/status", OVERSEE),
    Operation("admin.users", "GET", "/admin/users", OVERSEE),
    Operation("admin.find", "GET", "/admin/memories/{id}", OVERSEE),
    Operation("admin.log", "GET", "/admin/log", OVERSEE),
    Operation("admin.policy", "GET", "/admin/policy", OVERSEE),
    Operation("admin.set_policy", "PATCH", "/admin/policy", MANAGE),
    Operation("admin.pauses", "GET", "/admin/pauses", READ),
    Operation("admin.pause", "POST", "/admin/pause", CHANGE),
    Operation("admin.resume", "POST", "/admin/resume", CHANGE),
    Operation("admin.merge_projects", "POST", "/admin/merge-projects", CHANGE),
    Operation("admin.export", "GET", "/admin/export", OVERSEE, gives=_LINES),
    Operation("admin.backup", "GET", "/admin/backup", OVERSEE, gives=_BYTES),
    Operation("admin.restore", "POST", "/admin/restore", ADMINISTER, takes=_BYTES),
    Operation("admin.verify", "GET", "/admin/verify", OVERSEE),
    Operation("admin.reindex", "POST", "/admin/reindex", MANAGE),
    Operation("admin.scrub", "POST", "/admin/scrub", MANAGE),
    Operation("admin.use_model", "PUT", "/admin/model", ADMINISTER),
    Operation("admin.distill", "POST", "/admin/distill", MANAGE),
    Operation("admin.reflect", "POST", "/admin/reflect", MANAGE),
    Operation("admin.meter", "GET", "/admin/meter", OVERSEE),
    Operation("admin.work", "POST", "/admin/work", MANAGE),
)
