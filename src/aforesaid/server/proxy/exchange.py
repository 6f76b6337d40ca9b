"""The memory side of one request: recall before it and capture after it, both failing open."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from aforesaid.api.deadline import Attempt, LateError
from aforesaid.home import failures
from aforesaid.server.load import OVERLOADED
from aforesaid.server.proxy.controls import Controls
from aforesaid.server.proxy.conversation import Conversation, Thought
from aforesaid.server.proxy.dialect import Json, Reply
from aforesaid.server.proxy.replay import History, Replay
from aforesaid.server.proxy.workers import Workers
from aforesaid.server.vaults import ServedVault
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.memory import Recall

SOURCE = "proxy"
_STORE_TIMEOUT_S = 5  # Outlasts another writer's lock, while a hung vault costs little.
_Result = TypeVar("_Result")

log = logging.getLogger("aforesaid.server")


class Exchange:
    """Call `prepare`, send `body()`, and then `finish` or `abandon`."""

    def __init__(
        self, vault: ServedVault, conversation: Conversation, controls: Controls, workers: Workers
    ) -> None:
        self._vault, self._conversation, self._controls = vault, conversation, controls
        self._workers = workers
        self._replay = Replay(vault.core, conversation, controls)
        self._history = self._replay.unknown()
        self._refused: set[Thought] = set()
        self._void: set[Thought] = set()
        self._outcome = "off"
        self._recall: Recall | None = None

    @property
    def report(self) -> dict[str, str]:
        """The response headers that say what memory did."""
        recall = self._recall
        headers = {"x-memory-recall": self._outcome}
        headers["x-memory-count"] = str(len(recall.hits) if recall else 0)
        if recall and recall.degraded:
            headers["x-memory-degraded"] = "keywords-only"
        if self._void:
            headers["x-memory-thinking-dropped"] = str(len(self._void))
        if self._controls.session:
            headers["x-session-id"] = self._controls.session
        return headers

    async def prepare(self, recall_timeout_s: float, is_shed: Callable[[], bool]) -> None:
        """Find the earlier blocks and, if a human has just spoken, a new one."""
        replay = self._replay
        found = await self._attempt("replay", replay.find, _STORE_TIMEOUT_S, InvalidInputError)
        self._history = found or self._history
        if self._conversation.opens_turn:
            wanted = found and self._controls.recalls
            if wanted and is_shed():
                wanted, self._outcome = False, "shed"
            opened = await self._with_new_block(recall_timeout_s) if wanted else None
            self._history = opened or replay.opened(self._history, "")
        elif found:
            self._outcome = "tool-step"
        self._void = replay.void_thinking(self._history)
        if self._void:
            log.info("Dropped %d thinking blocks that followed a lost block.", len(self._void))

    def body(self) -> Json:
        """What to send: the request's own body, if there is nothing to change."""
        return self._conversation.rewritten(self._history.blocks, self._void)

    def drop_thinking(self) -> bool:
        """Leave out all thinking from now on, as the provider refused it; False if none is left."""
        self._refused = set(self._conversation.thoughts) - self._void
        self._void |= self._refused
        return bool(self._refused)

    async def finish(self, reply: Reply) -> None:
        """Note a reply, even a broken one, and capture the turn if it ended well."""
        await self._attempt("capture", partial(self._finish, reply), _STORE_TIMEOUT_S)

    async def abandon(self) -> None:
        """Keep nothing of a request that the provider did not take."""
        await self._attempt("replay", self._replay.withhold, _STORE_TIMEOUT_S)
        if self._recall and self._recall.text:
            discard = partial(self._replay.discard, self._history)
            await self._attempt("replay", discard, _STORE_TIMEOUT_S)

    async def _with_new_block(self, timeout_s: float) -> History | None:
        recall = await self._attempt("recall", self._ask, timeout_s)
        if recall is None:
            return None
        if recall.gate == OVERLOADED:
            self._outcome = "shed"
            return None
        opened = self._replay.opened(self._history, recall.text)

        def keep() -> bool:
            self._replay.keep(opened, [hit.memory.id for hit in recall.hits])
            return True

        if recall.text and not await self._attempt("replay", keep, timeout_s):
            return None
        self._recall, self._outcome = recall, "injected" if recall.text else "none"
        return opened

    def _ask(self) -> Recall:
        conversation, controls, history = self._conversation, self._controls, self._history
        asked = [conversation.items[at].text for at in conversation.unanswered()]
        visible = [item.text for item in conversation.items] + list(history.blocks.values())
        is_held = bool(conversation.dialect.continues(conversation.body))
        return self._vault.recall(
            asked[-1] or "\n\n".join(asked),
            budget_tokens=controls.budget_tokens,
            user=controls.user,
            project=controls.project,
            session=self._session(history),
            turn=self._replay.turn_label(history, conversation.humans[-1]),
            horizon_turns=None if is_held else 0,
            visible=() if is_held else visible,
        )

    def _finish(self, reply: Reply) -> None:
        history = self._history
        try:
            if reply.ending != "answer":
                self._replay.withhold()
            history = self._replay.settle(history, reply, self._refused)
        finally:
            self._capture(history, reply)

    def _capture(self, history: History, reply: Reply) -> None:
        conversation, controls = self._conversation, self._controls
        label = partial(self._replay.turn_label, history)
        # Where the provider holds the history, a tool step may be our last sight of the request.
        last_sight = reply.ending == "tool step" and conversation.dialect.is_held(conversation.body)
        messages: list[dict[str, Any]] = []
        if controls.stores_request and (reply.ending == "answer" or last_sight):
            messages += [
                {"role": "user", "content": conversation.items[at].text, "turn": label(at)}
                for at in self._replay.storable(history)
                if at not in controls.unstored
            ]
        if controls.stores_answer and reply.ending == "answer":
            turn = label(conversation.humans[-1] if conversation.humans else None)
            answer = conversation.prefill + reply.answer
            messages.append({"role": "assistant", "content": answer, "turn": turn})
        if messages:
            self._vault.capture(
                messages,
                user=controls.user,
                project=controls.project,
                session=self._session(history),
                source=SOURCE,
                author=controls.author,
            )

    def _session(self, history: History) -> str:
        return self._controls.session or f"{SOURCE}-{history.thread}"

    async def _attempt(
        self, step: str, work: Callable[[], _Result], timeout_s: float, *raises: type[Exception]
    ) -> _Result | None:
        """Run a step in a thread; None if it failed or is late."""

        def report(error: Exception) -> None:
            if isinstance(error, raises):
                raise error
            self._outcome = "timeout" if isinstance(error, LateError) else "failed"
            log.warning("The proxy's %s failed: %s", step, failures.describe(error))
            failures.record(f"{SOURCE} {step}", error)

        attempt: Attempt[_Result | None] = Attempt(work, None, timeout_s, report)
        return await attempt.arun(partial(self._workers.run, stores=step == "capture"))
