"""Time the whole hook, from process start to exit, against `python -c pass`.

    python benchmarks/hook_latency.py --messages 10000
    python benchmarks/hook_latency.py --vault big.db --project NAME

It runs the command that `connect` installs, without the shell around it, in a scratch home folder.
A given vault is copied there. Otherwise one is built from the docstrings of the standard library
and embedded. Prompts are the openings of stored messages, so that each has something to recall.
"""

import argparse
import ast
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import aforesaid
from aforesaid.agents import hosts
from aforesaid.agents.link import control
from aforesaid.home import failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--vault", type=Path, help="copy this vault instead of building one")
    parser.add_argument("--project", default="benchmark", help="the project that hooks work in")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("AFORESAID_VAULT", None)
        os.environ.update(
            AFORESAID_HOME=home, AFORESAID_PROJECT=options.project, AFORESAID_BRIEF="off"
        )
        prompts = prepare(Path(home, "vault.db"), options)
        try:
            timings = measure(prompts, home)
        finally:
            control.stop()
        report(timings)
        for failure in failures.recent(5):
            print(f"failure: {failure.part}: {failure.cause}")


def prepare(path: Path, options: argparse.Namespace) -> list[str]:
    if options.vault:
        with aforesaid.open(options.vault, settings=aforesaid.Settings(embedding="off")) as source:
            source.admin.backup(path)
    with aforesaid.open(path) as vault:
        texts = itertools.islice(
            itertools.cycle(docstrings()), 0 if options.vault else options.messages
        )
        for session in itertools.count():
            roles = itertools.cycle(("user", "assistant"))
            pairs = zip(itertools.islice(texts, 40), roles, strict=False)
            if not (messages := [{"role": role, "content": text} for text, role in pairs]):
                break
            vault.capture(messages, session=str(session), project=options.project)
        stored = [one.text for one in vault.list(limit=1000) if len(one.text) > 60]
        print(f"{vault.count():,} memories")
    return [
        " ".join(text.split()[:20]) for text in random.Random(0).choices(stored, k=options.runs)
    ]


def docstrings() -> Iterator[str]:
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef)
    library = Path(sysconfig.get_path("stdlib"))
    for file in sorted([*library.glob("*.py"), *library.glob("*/*.py")]):
        if file.parent.name not in ("test", "site-packages"):
            nodes = (node for node in ast.walk(ast.parse(file.read_bytes())))
            yield from filter(None, (ast.get_docstring(n) for n in nodes if isinstance(n, kinds)))


def measure(prompts: list[str], folder: str) -> dict[str, list[tuple[float, bool]]]:
    command = hosts.get("claude-code").hook_arguments()
    sessions = itertools.count()

    def hook(name: str, **fields: object) -> tuple[float, bool]:
        ids = {"session_id": f"hook-{next(sessions)}", "prompt_id": "1", "cwd": folder}
        return timed(command, json.dumps({"hook_event_name": name, **ids, **fields}))

    def paste() -> str:
        return "\n".join(random.choices(prompts, k=200))[:16_000]

    def a_file() -> dict[str, str]:
        return {"file_path": f"{folder}/module_{next(sessions)}.py"}

    timings: dict[str, list[tuple[float, bool]]] = {}
    for prompt in prompts[: max(len(prompts) // 20, 3)]:
        timings.setdefault("prompt, no server", []).append(hook("UserPromptSubmit", prompt=prompt))
        control.stop()
    control.ensure()
    hook("UserPromptSubmit", prompt=prompts[0])
    for prompt in prompts:
        for name, result in (
            ("python -c pass", lambda: timed([sys.executable, "-c", "pass"], "")),
            ("prompt", lambda text=prompt: hook("UserPromptSubmit", prompt=text)),
            ("capture", lambda text=prompt: hook("Stop", last_assistant_message=f"{text} " * 5)),
            ("prompt of 16 KB", lambda: hook("UserPromptSubmit", prompt=paste())),
            ("tool", lambda: hook("PostToolUse", tool_name="Read", tool_input=a_file())),
        ):
            timings.setdefault(name, []).append(result())
            time.sleep(0.1)  # As between real events, the background gets to finish.
    return timings


def timed(command: list[str], given: str) -> tuple[float, bool]:
    started = time.perf_counter()
    done = subprocess.run(command, input=given.encode(), capture_output=True, check=True)
    return (time.perf_counter() - started) * 1000, bool(done.stdout)


def report(timings: dict[str, list[tuple[float, bool]]]) -> None:
    base_ms = statistics.median(ms for ms, _ in timings["python -c pass"])
    print(
        f"{'':18} {'runs':>5} {'p50 ms':>8} {'p95 ms':>8} {'p50 x':>6} {'p95 x':>6} {'blocks':>7}"
    )
    for name, results in timings.items():
        cuts = statistics.quantiles((ms for ms, _ in results), n=20, method="inclusive")
        p50, p95, blocks = cuts[9], cuts[18], sum(replied for _, replied in results)
        ratios = f"{p50 / base_ms:6.1f} {p95 / base_ms:6.1f}"
        print(f"{name:18} {len(results):5} {p50:8.1f} {p95:8.1f} {ratios} {blocks:7}")


if __name__ == "__main__":
    main()
