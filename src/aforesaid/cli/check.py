"""`check`."""

import contextlib
from dataclasses import replace

import click

from aforesaid.agents import connections, selftest
from aforesaid.agents.selftest import Finding
from aforesaid.api import opening
from aforesaid.cli.options import json_option, read_settings
from aforesaid.cli.output import console, counted, print_json, printable
from aforesaid.embed import Embedders
from aforesaid.home.settings import Settings
from aforesaid.values import locations
from aforesaid.values.errors import AccessDeniedError, AforesaidError

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red", "skipped": None}


@click.command()
@json_option
def check(as_json: bool) -> None:
    """Test that a new session remembers the last one, and say what to do if it does not.

    The test runs the real hook command on a scratch vault, and needs no agent. Your own vault and
    connections are then looked over. Exits with status 1 if anything failed.
    """
    settings = read_settings()
    with console(stderr=True).status("Checking…"):
        findings = [_model(settings), *selftest.run(settings), _vault(settings), *_agents()]
    is_ok = all(finding.outcome != "failed" for finding in findings)
    if as_json:
        print_json({"ok": is_ok, "steps": findings})
    else:
        _show(findings)
    if not is_ok:
        raise SystemExit(1)


def _model(settings: Settings) -> Finding:
    if settings.embedding == "off":
        return Finding(
            "model", "warning", "Embedding is set to off, so recall uses keywords alone."
        )
    try:
        Embedders(settings).load()
    except AforesaidError as error:
        advice = "Recall uses keywords alone until the model can be had."
        return Finding("model", "warning", f"{error} {advice}")
    return Finding("model", "ok", "The embedding model loads.")


def _vault(settings: Settings) -> Finding:
    try:
        with opening.open(settings=replace(settings, embedding="off"), surface="cli") as vault:
            memories = counted(vault.count(), "memory", "memories")
            with contextlib.suppress(AccessDeniedError):  # A key bound to one user may not ask.
                if locations.is_file(settings.location) and (problems := vault.admin.verify()):
                    advice = "Run `aforesaid restore --replace BACKUP`."
                    return Finding("vault", "failed", f"It is damaged ({problems[0]}). {advice}")
                if vault.admin.policy().paused:
                    return Finding("vault", "warning", "Capture is paused. Run `aforesaid resume`.")
    except AforesaidError as error:
        return Finding("vault", "failed", str(error))
    return Finding("vault", "ok", f"Yours opens, with {memories}.")


def _agents() -> list[Finding]:
    findings = []
    for one in connections.survey():
        where = f" in {one.project}" if one.project else ""
        if one.problem:
            findings.append(
                Finding(one.host, "failed" if one.connected else "warning", one.problem)
            )
        elif one.connected:
            findings.append(Finding(one.host, "ok", f"Connected{where}."))
    advice = "None is connected. Run `aforesaid setup`, or `aforesaid connect HOST`."
    return findings or [Finding("agents", "warning", advice)]


def _show(findings: list[Finding]) -> None:
    width = max(len(finding.step) for finding in findings)
    for finding in findings:
        outcome = click.style(finding.outcome.ljust(7), fg=_COLOURS[finding.outcome])
        click.echo(f"{outcome}  {finding.step.ljust(width)}  {printable(finding.detail)}")
    failed = ", ".join(finding.step for finding in findings if finding.outcome == "failed")
    click.secho(f"\nFailed: {failed}." if failed else "\nMemory works.", bold=True)
