"""Comparing vaults that should be in step."""

import json

import aforesaid

KEYWORDS = aforesaid.Settings(embedding="off")


def state(vault, user=None):
    """All that sync promises to make equal: everybody's, or one user's under no name."""
    lines = vault.export(user=user or None) if user is not None else vault.admin.export()
    found = {}
    for record in map(json.loads, lines):
        if record["type"] == "memory":
            found[record["id"]] = record | {"place": None} | ({} if user is None else {"user": ""})
    return found


def said(vault, **scope):
    return sorted(memory.text for memory in vault.list(**scope))


def turn(vault, request, answer="Done.", *, session="s", turn="t", **more):
    messages = [{"role": "user", "content": request}, {"role": "assistant", "content": answer}]
    return vault.capture(messages, session=session, turn=turn, **more).memories
