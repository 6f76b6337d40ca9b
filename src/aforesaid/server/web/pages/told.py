"""What each prompt was given and why, what that costs, and what a new prompt would get."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from starlette.responses import Response

from aforesaid.server.web import chart, wording
from aforesaid.server.web.visit import Visit
from aforesaid.values.memory import Recall
from aforesaid.values.reports import Activity, Injection

_BLOCKS_A_PAGE = 10
_DAYS = 30  # As many as the chart draws at the least.
_GIVEN, _NOT_GIVEN = "got memory", "got none"


def show(visit: Visit, trial: Recall | None = None) -> Response:
    """The latest prompts, or those that were given one memory."""
    id, before = visit.asked("memory"), visit.asked_number("before")
    found = visit.vault.injections(
        id=id,
        withheld=not (id or visit.asked("given")),
        limit=_BLOCKS_A_PAGE + 1,
        before=before,
        user=visit.user,
        project=visit.project,
    )
    shown = found[:_BLOCKS_A_PAGE]
    return visit.render(
        "told.html",
        turns=_by_turn(shown),
        older=shown[-1].number if len(found) > len(shown) else None,
        memory_id=id,
        is_narrowed=bool(id or before or visit.project or visit.asked("given")),
        trial=trial,
        cost=None if id or before else _cost(visit),
    )


def try_prompt(visit: Visit) -> Response:
    """Recall for a prompt as a hook would, outside any session."""
    form = visit.form
    trial = visit.vault.recall(
        form.get("prompt", ""),
        now=visit.now,
        user=visit.user,
        project=form.get("project") or None,
        opening="opening" in form,
        preview=True,
    )
    return show(visit, trial)


def _by_turn(blocks: Sequence[Injection]) -> list[list[Injection]]:
    """The newest turn first, and within it the prompt's block before those of its steps."""
    turns: dict[object, list[Injection]] = defaultdict(list)
    for block in blocks:
        turns[block.prompt.id if block.prompt else block.number].insert(0, block)
    return list(turns.values())


def _cost(visit: Visit) -> dict[str, Any] | None:
    usage = visit.vault.usage(
        days=_DAYS, zone=visit.zone_name, user=visit.user, project=visit.project
    )
    if not usage:
        return None
    names = wording.project_names({one.project for one in usage if one.project})
    projects: dict[str, Counter[str]] = defaultdict(Counter)
    prompts, tokens = [], []
    for one in usage:
        name = names.get(one.project or "", "No project")
        projects[name].update(prompts=one.prompts, given=one.given, tokens=one.tokens)
        tokens.append(Activity(day=one.day, source=name, count=one.tokens))
        prompts.append(Activity(day=one.day, source=_GIVEN, count=one.given))
        prompts.append(Activity(day=one.day, source=_NOT_GIVEN, count=one.prompts - one.given))
    return {
        "days": _DAYS,
        "projects": projects,
        "prompts": chart.draw(prompts, [_GIVEN, _NOT_GIVEN]),
        "tokens": chart.draw([one for one in tokens if one.count]),
    }
