"""What every adapter does with a turn, once it has put that turn into our words."""

import json
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, TypeVar

from pydantic_core import to_json

from aforesaid.api.asynchronous import AsyncVault
from aforesaid.api.deadline import Attempt
from aforesaid.api.vault import Vault, settings_of
from aforesaid.engine.inject import OPENING
from aforesaid.home import failures
from aforesaid.home.settings import Settings
from aforesaid.tools import INSTRUCTIONS, READING_INSTRUCTIONS, Tool, Toolbox
from aforesaid.values import checks
from aforesaid.values.errors import AccessDeniedError, InvalidInputError, NotFoundError

AnyVault: TypeAlias = Vault | AsyncVault
Label: TypeAlias = str | Callable[[Any], str] | None
"""An id, or a function that takes it from the framework's context of a run."""
ToolChoice: TypeAlias = bool | Literal["read"]

_TOOL_TIMEOUT_S = 30  # The model asked for it, so it is worth more waiting than a recall.
# Among an agent's other tools, "search" and "fetch" would not say of what.
_TOOL_NAMES = {"search": "search_memory", "fetch": "fetch_memory"}
_Result = TypeVar("_Result")

log = logging.getLogger("aforesaid")


class Options(TypedDict, total=False):
    """The keyword arguments of every adapter that recalls and captures."""

    user: Label
    """The end user whose memory it is. None is the vault's owner."""
    project: Label
    """The project to recall from and capture into."""
    session: Label
    """In place of the framework's own id for the conversation."""
    agent: str | None
    """The name under which this agent's turns are stored."""
    budget_tokens: int
    """A block's largest size; by default the setting of that name."""
    timeout_s: float
    """How long recall and capture may each hold up a run; by default `recall_timeout_s`."""
    recall: bool
    """False to give the model no blocks."""
    capture: bool
    """False to store no turns."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """What a human has just asked, and where."""

    requests: Sequence[str]
    context: Any = None
    session: str | None = None
    id: str | None = None
    visible: Sequence[str] | None = None
    """All text that the model sees, earlier blocks too; None if only the session's id is known."""


class ToolResult(NamedTuple):
    """What to show a model that called a tool."""

    text: str
    is_error: bool = False


class Bridge:
    """One adapter's way to a vault. Each method gives an `Attempt`, to run or to await."""

    def __init__(self, vault: AnyVault, source: str, options: Options) -> None:
        for name in options:
            checks.choice(name, "option", Options.__annotations__)
        for name in ("user", "project", "session", "agent"):
            if not callable(label := options.get(name)):
                checks.label(label, name)
        self._vault, self._source, self._options = synchronous(vault, source), source, options
        self.settings = settings_of(self._vault)
        timeout_s = options.get("timeout_s", self.settings.recall_timeout_s)
        self.timeout_s: float = Settings.parse("recall_timeout_s", timeout_s, "timeout_s")
        self.budget_tokens = options.get("budget_tokens")

    def recall(self, turn: Turn) -> Attempt[str]:
        """The block for a turn, or ""."""

        def work() -> str:
            if not turn.requests or not self._options.get("recall", True):
                return ""
            return self._vault.recall(
                turn.requests[-1],
                budget_tokens=self.budget_tokens,
                **self._labels(turn.context, turn.session),
                turn=turn.id,
                horizon_turns=None if turn.visible is None else 0,
                visible=turn.visible or (),
            ).text

        return self._attempt("recall", work, "")

    def capture(self, turn: Turn, answer: object) -> Attempt[None]:
        """Store a turn's requests and its answer, which may be structured output."""

        def work() -> None:
            if self._options.get("capture", True):
                said = [{"role": "user", "content": text} for text in turn.requests]
                self._vault.capture(
                    [*said, {"role": "assistant", "content": as_text(answer)}],
                    **self._labels(turn.context, turn.session),
                    turn=turn.id,
                    source=self._source,
                    agent=self._options.get("agent"),
                )

        return self._attempt("capture", work, None)

    def step(self, turn: Turn, step: Mapping[str, str], branch: str | None) -> Attempt[str]:
        """Store a finished tool call, and give the block for it, which is nearly always ""."""

        def work() -> str:
            place: dict[str, Any] = {"turn": turn.id, "branch": branch}
            place |= self._labels(turn.context, turn.session)
            is_wanted = self._options.get("recall", True)
            block = self._vault.recall_step(step, **place).text if is_wanted else ""
            if self._options.get("capture", True):
                agent = self._options.get("agent")
                self._vault.capture([], steps=[step], **place, source=self._source, agent=agent)
            return block

        return self._attempt("step", work, "")

    def mark_compacted(self, context: Any, session: str) -> Attempt[None]:
        """Say that a session's model has lost its context."""

        def work() -> None:
            labels = self._labels(context, session)
            self._vault.mark_compacted(labels["session"], user=labels["user"])

        return self._attempt("compaction", work, None)

    def tools(self, choice: ToolChoice) -> dict[str, type[Tool]]:
        """The tools to offer, by the names that a model sees."""
        if choice not in (True, False, "read"):
            raise InvalidInputError(f'tools must be True, False or "read", not {choice!r:.60}.')
        offered = Toolbox(self._vault, read_only=choice == "read").tools if choice else []
        return {_TOOL_NAMES.get(tool.name, tool.name): tool for tool in offered}

    def call(self, tool: type[Tool], arguments: object, context: Any) -> Attempt[ToolResult]:
        """Run a tool on a model's arguments, parsed or not."""

        def work() -> ToolResult:
            labels, agent = self._labels(context, None), self._options.get("agent")
            toolbox = Toolbox(self._vault, **labels, source=self._source, agent=agent)
            try:
                reply = toolbox.call(tool.name, _parsed(arguments))
            except (InvalidInputError, NotFoundError, AccessDeniedError) as error:
                return ToolResult(f"Error: {error}", is_error=True)
            return ToolResult(json.dumps(reply, ensure_ascii=False))

        down = ToolResult("Error: Memory is out of reach for now. Go on without it.", is_error=True)
        return self._attempt("tool", work, down, _TOOL_TIMEOUT_S)

    def _attempt(
        self, step: str, work: Callable[[], _Result], fallback: _Result, least_s: float = 0
    ) -> Attempt[_Result]:
        def report(error: Exception) -> None:
            part = f"{self._source} {step}"
            log.warning("Memory went without %s: %s", part, failures.describe(error))
            failures.record(part, error)

        return Attempt(work, fallback, max(self.timeout_s, least_s), report)

    def _labels(self, context: Any, session: str | None) -> dict[str, Any]:
        return {
            "user": resolve(self._options.get("user"), context, "user"),
            "project": resolve(self._options.get("project"), context, "project"),
            "session": resolve(self._options.get("session"), context, "session") or session,
        }


def synchronous(vault: AnyVault, surface: str) -> Vault:
    """A vault for worker threads, audited under an adapter's name."""
    plain = vault.sync if isinstance(vault, AsyncVault) else vault
    if not isinstance(plain, Vault):
        raise InvalidInputError(f"Pass a vault from aforesaid.open(), not {type(vault).__name__}.")
    return plain.through(surface)


def resolve(label: Label, context: Any, name: str) -> str | None:
    """A label's value. A function that finds none is an error, since no user means the owner."""
    if not callable(label):
        return label
    try:
        value = label(context)
    except (AttributeError, LookupError, TypeError) as error:
        raise InvalidInputError(
            f"The function for {name} raised {type(error).__name__}."
        ) from error
    return checks.required_label(value, name)


def instructions_for(choice: ToolChoice) -> str:
    """What to tell a model that has these tools."""
    return READING_INSTRUCTIONS if choice == "read" else INSTRUCTIONS if choice else ""


def is_block(text: str) -> bool:
    """Whether a message is one that we added."""
    return text.startswith(OPENING)


def requests_in(texts: Iterable[str]) -> list[str]:
    """Those of a turn's user-role texts that the human wrote."""
    return [text for text in texts if text.strip() and not is_block(text)]


def as_text(output: object) -> str:
    """An agent's output as words, or else as JSON."""
    if output is None or isinstance(output, str):
        return output or ""
    return to_json(output, fallback=str, bytes_mode="base64").decode()


def _parsed(arguments: object) -> dict[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments or "{}")
        except (ValueError, RecursionError) as error:
            raise InvalidInputError("The arguments are not valid JSON.") from error
    if not isinstance(arguments, dict):
        raise InvalidInputError("The arguments must be a JSON object.")
    return arguments
