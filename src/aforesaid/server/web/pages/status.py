"""Whether everything works, who has a way in, and the way to take it all out."""

import re
from typing import Any, get_args

from starlette.responses import Response

from aforesaid.agents import connections
from aforesaid.home import failures
from aforesaid.server import transfers
from aforesaid.server.web import wording
from aforesaid.server.web.visit import Visit
from aforesaid.store.keys import Key
from aforesaid.values import checks
from aforesaid.values.errors import NotFoundError
from aforesaid.values.reports import ExportFormat

_MOST_FAILURES = 10
_MOST_NAME_CHARS = 100  # File systems take 255 bytes.
_FILES = {"jsonl": ("jsonl", "application/x-ndjson"), "markdown": ("md", "text/markdown")}


def show(visit: Visit) -> Response:
    """As much of the server's state as this visitor's key may see."""
    is_local, is_admin = visit.site.is_local, "admin" in visit.access.rights
    server, keys = visit.site.server, _keys(visit)
    status = visit.vault.admin.status() if visit.can_choose_user else None
    values: dict[str, Any] = {
        "is_admin": is_admin,
        "is_paused": visit.vault.admin.pauses(user=visit.user).paused,
        "is_embedding": server.config.settings.embedding != "off",
        "status": status and server.status_for(visit.access, status),
        "connections": connections.survey() if is_local else None,
        # A shared server has one log for all its vaults.
        "failures": failures.recent(_MOST_FAILURES) if is_local or is_admin else None,
        "keys": {key.id: key for key in keys},
        "grants": server.gate.grants.list([key.id for key in keys]) if keys else [],
    }
    return visit.render("status.html", **values)


def export(visit: Visit) -> Response:
    """Stream the visited user's memories, or everybody's, as a file."""
    format: ExportFormat = checks.choice(visit.form.get("format"), "format", get_args(ExportFormat))
    if "everybody" in visit.form:
        visit.access.require("all users")
        lines, scope = visit.vault.admin.export(format=format), ["all-users"]
    else:
        lines = visit.vault.export(format=format, user=visit.user, project=visit.project)
        project = wording.project_name(visit.project) if visit.project else "all-projects"
        scope = [visit.user or "", project]
    suffix, media_type = _FILES[format]
    response = transfers.lines_response(lines, media_type, holding=visit.vault)
    words = re.findall("[A-Za-z0-9]+", " ".join(scope)[:_MOST_NAME_CHARS])
    name = f"{'-'.join(['aforesaid', *words])}-{visit.now.date()}.{suffix}"
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


def revoke_key(visit: Visit) -> Response:
    """End one of this vault's keys, and with it its sessions and grants."""
    visit.access.require("admin")
    id = visit.request.path_params["id"]
    if id not in {key.id for key in _keys(visit)}:
        raise NotFoundError("This vault has no such key. It may have been revoked already.")
    visit.site.server.gate.catalogue.revoke(id)
    return visit.redirect(visit.url("/status"), "revoke")


def revoke_grant(visit: Visit) -> Response:
    """End a grant. Whoever could approve one may take it back, even with a read-only key."""
    if not (keys := _keys(visit)):
        raise NotFoundError("There is no such grant.")
    visit.site.server.gate.grants.revoke(visit.request.path_params["id"], [key.id for key in keys])
    return visit.redirect(visit.url("/status"), "revoke")


def _keys(visit: Visit) -> list[Key]:
    """For an admin all of the vault's keys that are not revoked; for anyone else their own."""
    own = visit.access.key
    if visit.site.is_local:
        return []
    if "admin" not in visit.access.rights:
        return [own]
    keys = visit.site.server.gate.catalogue.keys(vault=own.vault, limit=checks.MAX_PAGE)
    return [key for key in keys if key.revoked_at is None]
