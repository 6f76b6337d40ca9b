"""What a finished tool call adds to its turn: steps, and what the person said through it.

The hosts' tools differ in little but their names, so one table serves them all.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from aforesaid.agents.hosts.transcripts.fields import Fields, decoded
from aforesaid.agents.hosts.transcripts.turns import Said, Step, Turn

READS = ("read", "read_file", "view")
EDITS = ("edit", "multiedit", "notebookedit", "write", "write_file", "replace", "create")
PATCHES = ("apply_patch", "patch")
SHELLS = ("bash", "shell", "exec", "exec_command", "shell_command", "run_shell_command")
TRACED = (*READS, *EDITS, *PATCHES, *SHELLS)
_QUESTIONS = ("askuserquestion", "ask_user", "ask_user_question", "question", "request_user_input")
_PLANS = ("exitplanmode", "exit_plan_mode", "plan_exit")
_PATH = ("file_path", "filePath", "path", "notebook_path", "absolute_path")
_ABOUT_CHARS = 2000  # Far within the limit on metadata, and seldom through the middle of a secret.
_QUOTED_CHARS = 50_000  # More than anyone types into a dialog, and it bounds the search.

# Only at the start of a result: further on, it is a file or a log that quotes these words.
_REFUSAL = re.compile(
    r"""(?:Error:\ )?(?:
        (?:The\ user\ (?:doesn't\ want\ to|rejected)|Permission\ for\ this\ tool\ use\ was\ denied)
        [^\n]{0,400}?(?:user\ said|reason\ for\ the\ rejection|following\ feedback|User\ feedback)
      | Plan\ rejected\.\ User\ feedback
      | The\ user\ chose\ to\ keep\ planning;\ their\ feedback ):""",
    re.VERBOSE,
)
_AFTER_REASON = re.compile(
    r"\n\nNote: The user's next message|\n\nThe plan is stored at: |<system-reminder>"
    r"|\A\s*The user wants to clarify these questions"
)
_NOT_RUN = re.compile(
    r"The user (?:doesn't want|rejected|has specified)|Permission (?:for|to use) |<tool_use_error>"
    r"|\[Request interrupted|\[Operation Cancelled\]|Claude requested permissions"
    r"|This (?:Bash )?command (?:requires approval|contains multiple)|PreToolUse:"
)
_NO_APPROVAL = ("Plan rejected", "User cancelled")
_QUOTED_ANSWER = re.compile(
    r'"([^"]*)"="(.{0,10000}?)"(?=, "|\. |\.?$| user notes| selected)', re.S
)
_HEADED_ANSWER = re.compile(r"^\*\*(.{1,200}?)\*\*: (.+)", re.MULTILINE)
_LONE_ANSWER = re.compile(r"User (?:selected|responded): (.+)", re.DOTALL)
_EXIT_LINE = re.compile(
    r"^(?:Exit [Cc]ode:? |\[exit code: |\(?Command exited with code |<[^<\n]{0,40} exit code )"
    r"(-?\d{1,10})[\])>]?$",
    re.MULTILINE,
)
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"<<-? ?['\"\\]?\w[^\n]{0,300}")
_SHOWS_FILE = re.compile(
    r"(?:cat|nl(?: -ba)?|(?:head|tail)(?: -n)?(?: [+-]?\d+)?|sed -n ['\"]?[\d,]+p['\"]?)"
    r" (?!-)([\w./@+-]+)(?: \| (?:sed|head|tail) [^|;&>]*)?"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall:
    """A call and its result."""

    name: str
    arguments: Fields
    output: str = ""
    failed: bool = False
    details: Fields | None = None
    """The result as data, where the host keeps that beside the text."""
    at: object = None


def hear(turn: Turn, call: ToolCall) -> Turn:
    """Add to a turn what a call did, and what was said in it. The result is that turn."""
    name, arguments = call.name.lower(), call.arguments
    refusal = _REFUSAL.match(call.output) if call.failed or name in _PLANS else None
    if refusal:
        reason = _AFTER_REASON.split(call.output[refusal.end() :], maxsplit=1)[0].strip()
        path = arguments.text(*_PATH)
        about = (path and turn.relative(path)) or _command(arguments)[:_ABOUT_CHARS]
        turn.said += [Said("user", reason, call.at, "refusal", about)] if reason else []
    elif name in SHELLS:
        turn.steps += _ran(turn, call)
    elif call.failed:
        pass
    elif name in _QUESTIONS:
        turn.said += _answers(call)
    elif name in _PLANS and not call.output.startswith(_NO_APPROVAL):
        plan = (call.details and call.details.text("plan")) or arguments.text("plan") or turn.plan
        turn.said += [Said("assistant", plan.strip(), call.at, "plan")] if plan.strip() else []
    elif name in PATCHES:
        patch = arguments.text("input", "patchText", "patch", "command")
        turn.steps += files(turn, "edit", _PATCHED.findall(patch))
    elif name in READS or name in EDITS:
        turn.steps += files(turn, "read" if name in READS else "edit", [arguments.text(*_PATH)])
        _follow_plan(turn, arguments)
    return turn


def files(turn: Turn, action: str, paths: list[str]) -> list[Step]:
    """A step for each of these paths that lies in the project."""
    relative = (turn.relative(path.strip()) for path in paths if path.strip())
    return [{action: path} for path in relative if path and path != "."]


def exchange(question: str, answer: str, at: object = None) -> list[Said]:
    """The agent's question and the person's answer, which would say little alone."""
    pair = [Said("assistant", question, at, "question"), Said("user", answer, at, "answer")]
    return [said for said in pair if said.text.strip() and answer.strip()]


def _command(arguments: Fields) -> str:
    words = [word for word in arguments.elements("command") if isinstance(word, str)]
    is_script = len(words) == 3 and words[1] in ("-c", "-lc", "-Command")
    command = words[2] if is_script else " ".join(words) or arguments.text("command", "cmd")
    # A here-document is the contents of a file, or a diff.
    here = _HERE_DOCUMENT.search(command)
    return (command[: here.end()] if here else command).strip()


def _ran(turn: Turn, call: ToolCall) -> list[Step]:
    arguments, command = call.arguments, _command(call.arguments)
    if not command or (call.failed and _NOT_RUN.match(call.output)):
        return []
    if call.failed:
        return [{"run": command, "error": _EXIT_LINE.sub("", call.output).strip() or call.output}]
    if command.startswith("apply_patch"):
        whole = arguments.content("command") or arguments.text("cmd")
        return files(turn, "edit", _PATCHED.findall(whole))
    if shown := _SHOWS_FILE.fullmatch(command):
        return files(turn, "read", [os.path.join(arguments.text("workdir"), shown[1])])
    return [{"run": command}]


def ends_in_failure(output: str) -> bool:
    """Whether a shell's output closes with a line that gives an exit status other than 0."""
    status = _EXIT_LINE.fullmatch(output.rstrip().rpartition("\n")[2])
    return bool(status and int(status[1]))


def _answers(call: ToolCall) -> Iterator[Said]:
    details = call.details if call.details and "answers" in call.details else decoded(call.output)
    given, listed = details.child("answers"), details.elements("answers")
    if not (given or listed):
        text = call.output[:_QUOTED_CHARS]
        given = Fields(dict(_QUOTED_ANSWER.findall(text) or _HEADED_ANSWER.findall(text)))
    questions = call.arguments.children("questions")
    if not questions and (lone := _LONE_ANSWER.match(call.output)):
        questions, listed = [call.arguments], [lone[1]]
    for number, asked in enumerate(questions or [Fields({"question": q}) for q in given.fields]):
        question = asked.text("question", "header")
        keys = (question, asked.text("id"), asked.text("header"), str(number))
        answer = next(filter(None, map(given.get, keys)), listed[number : number + 1])
        notes = details.child("annotations").child(question).text("notes")
        if not asked.flag("isSecret"):
            yield from exchange(question, "\n".join(_words([answer, notes])), call.at)


def _words(answer: object, depth: int = 0) -> Iterator[str]:
    """The chosen labels and the free text of an answer, however its host nests them."""
    if isinstance(answer, dict):
        answer = [answer.get(key) for key in ("answers", "selected", "custom")]
    if isinstance(answer, list) and depth < 5:
        for part in answer:
            yield from _words(part, depth + 1)
    elif isinstance(answer, str) and answer.strip() not in ("", "Unanswered"):
        yield answer.removeprefix("user_note: ").strip()


def _follow_plan(turn: Turn, arguments: Fields) -> None:
    if "plans/" in arguments.text(*_PATH):
        old, new = arguments.text("old_string", "oldString"), ("new_string", "newString")
        edited = turn.plan.replace(old, arguments.text(*new), 1) if old else turn.plan
        turn.plan = arguments.text("content") or edited
