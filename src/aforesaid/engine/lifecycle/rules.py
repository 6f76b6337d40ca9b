"""Changing a vault's policy."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import erase
from aforesaid.store import partitions, properties
from aforesaid.values import checks
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.policy import Pause, Policy, Retention

_SWITCHES = ("require_user", "mask_secrets", "cross_project", "standing_notes")
_RULES = (*_SWITCHES, "excluded_projects", "retention")


def change(core: Core, given: Mapping[str, Any]) -> Policy:
    """Set the rules given."""
    checked = {name: _checked(name, value) for name, value in given.items()}
    return _update(core, lambda policy: replace(policy, **checked), confirms="retention" in given)


def adopt(core: Core, policy: Policy) -> Policy:
    """Take over a whole policy from an export."""
    for name in _RULES:
        _checked(name, getattr(policy, name))
    for pause in policy.pauses:
        if any(end and end.utcoffset() is None for end in (pause.since, pause.until)):
            raise InvalidInputError("the times of a pause need their offset from UTC")
    return _update(core, lambda _: policy, confirms=True)


def pause(core: Core, user: str | None) -> Policy:
    """Start a pause, unless one is running."""
    new = Pause(since=core.clock())
    return _pauses(core, user, lambda p: p if p.paused else replace(p, pauses=(*p.pauses, new)))


def resume(core: Core, user: str | None) -> Policy:
    """End the running pause. It stays on record, for importers."""

    def ended(policy: Policy) -> Policy:
        pauses = (replace(pause, until=pause.until or core.clock()) for pause in policy.pauses)
        return replace(policy, pauses=tuple(pauses))

    return _pauses(core, user, ended)


def _pauses(core: Core, user: str | None, amend: Callable[[Policy], Policy]) -> Policy:
    """Change the whole vault's pauses or one user's, who is told nothing else of the policy."""
    if checks.label(user, "user") is None:
        return _update(core, amend)
    with core.writing(user) as tx:
        partition, _, pauses = partitions.view(tx, user)
        new = amend(Policy(pauses=pauses))
        partitions.set_pauses(tx, partition, new.pauses)
        partitions.drop_if_empty(tx, partition)
        core.record(tx, "configured", user)
        return replace(new, pauses=properties.policy(tx).pauses + new.pauses)


def _checked(name: str, value: Any) -> Any:
    checks.choice(name, "rule", _RULES)
    if name in _SWITCHES:
        return checks.switch(value, name)
    if not isinstance(value, list | tuple):
        raise InvalidInputError(f"{name} must be a list.")
    if name == "excluded_projects":
        return tuple({checks.required_label(project, "project"): None for project in value})
    if not all(isinstance(rule, Retention) for rule in value):
        raise InvalidInputError("retention must be a list of aforesaid.Retention rules.")
    for rule in value:
        checks.label(rule.project, "project")
    return tuple(value)


def _update(core: Core, amend: Callable[[Policy], Policy], *, confirms: bool = False) -> Policy:
    with core.database.write() as tx:
        partitions.claim(tx, None)  # The owner's partition orders changes to the policy.
        if confirms:
            erase.confirm_sweep(core, tx)
        old = properties.policy(tx)
        if (new := amend(old)) != old:
            properties.put(tx, "policy", new.to_json())
            core.record(tx, "configured", None)
    core.wake.set()
    return new
