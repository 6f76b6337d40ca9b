"""One metered call to a language model, and the storing of what it proposed.

The call is counted before it is made, and its notes commit together with the bookmark of what was
read. So a crash costs one call, loses no message and writes no note twice.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from aforesaid.engine.cleaning.text import clean
from aforesaid.engine.core import Core
from aforesaid.engine.lifecycle import changes
from aforesaid.engine.notes import writing
from aforesaid.engine.notes.llm import LanguageModel, NotReachedError
from aforesaid.engine.notes.proposals import Proposal, Question, UnreadableReplyError
from aforesaid.engine.notes.results import Distilled, Meter, Usage
from aforesaid.store import distillation, memories, partitions
from aforesaid.store.database import Transaction
from aforesaid.store.distillation import Bookmark
from aforesaid.store.memories import Stored
from aforesaid.store.scope import Scope
from aforesaid.values.errors import UnavailableError
from aforesaid.values.identity import mark_of
from aforesaid.values.memory import NOTE_KINDS, Memory
from aforesaid.values.moments import DAY, to_micros

_ATTEMPTS = 3  # One bad reply may be chance, but endless retries would use up the day's calls.
_METER_DAYS = 30  # About one of the provider's bills.


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    """A question about one user's memories in one project, and the bookmark that it moves."""

    question: Question
    bookmark: Bookmark
    read_to: int

    @property
    def user(self) -> str | None:
        """Whose memories it is about."""
        return self.question.sources[0].user

    @property
    def shown(self) -> list[str]:
        """The ids of all that the model sees."""
        return [memory.id for memory in (*self.question.sources, *self.question.known)]


def ask(core: Core, model: LanguageModel, task: Task) -> Distilled:
    """Put a task to the model, if the daily cap allows, and store its notes."""
    day, cap = today(core), core.settings.llm_daily_calls
    question = task.question
    with core.database.write() as tx:
        if not distillation.count_call(tx, day, cap):
            return Distilled(
                failure=f"Today's cap of {cap:,} calls is used up. "
                "Raise llm_daily_calls, or wait for midnight UTC."
            )
        replace(core, actor=core.settings.llm_model).record(tx, "read", task.user, task.shown)
    try:
        reply = model.ask(question.instructions, question.text(), question.schema())
        with core.database.write() as tx:
            distillation.count(
                tx, day, input_tokens=reply.input_tokens, output_tokens=reply.output_tokens
            )
        if reply.stop:
            raise UnreadableReplyError(
                f"The model stopped early ({reply.stop:.30}). "
                "If it ran out of room, raise llm_reply_tokens."
            )
        proposals, dropped = question.read(reply.text)
    except UnavailableError as error:
        return _fail(core, task, day, error)

    rows = _commit(core, task, proposals)
    dropped += len(proposals) - len(rows)
    with core.database.write() as tx:
        distillation.count(tx, day, notes=len(rows), dropped=dropped)
    return Distilled(notes=[row.memory for row in rows], dropped=dropped, calls=1)


def today(core: Core) -> int:
    """The meter's day."""
    return to_micros(core.clock()) // DAY


def meter(core: Core) -> Meter:
    """The model's use so far."""
    with core.database.read() as tx:
        days = distillation.usage(tx, _METER_DAYS)
    return Meter(
        model=core.settings.llm_model or None,
        background=core.settings.distill,
        daily_calls=core.settings.llm_daily_calls,
        calls_today=days.get(today(core), {}).get("calls", 0),
        days=[Usage(day=date(1970, 1, 1) + timedelta(day), **used) for day, used in days.items()],
    )


def _fail(core: Core, task: Task, day: int, error: UnavailableError) -> Distilled:
    reached, failure = not isinstance(error, NotReachedError), str(error)
    with core.database.write() as tx:
        # Only the material can be to blame for unreadable replies; an outage must skip nothing.
        if isinstance(error, UnreadableReplyError) and task.bookmark.failures + 1 >= _ATTEMPTS:
            distillation.advance(tx, task.bookmark, task.read_to)
            failure += f" After {_ATTEMPTS} tries, this batch was skipped."
        elif reached:
            distillation.stall(tx, task.bookmark)
        distillation.count(tx, day, calls=0 if reached else -1)
        distillation.count_failure(tx, day, failure, to_micros(core.clock()))
    return Distilled(calls=int(reached), failure=failure)


def _commit(core: Core, task: Task, proposals: Sequence[Proposal]) -> list[Stored]:
    """Store the notes and move the bookmark, unless the task is out of date."""
    with core.database.write() as tx:
        if not partitions.find(tx, task.user):
            return []  # Claiming the partition would bring back the id of a forgotten user.
        partitions.claim(tx, task.user)
        scope = core.scope(tx, task.user)
        # What was erased while the model thought may be in any of its notes, cited or not.
        intact = len(_existing(tx, scope, task.shown)) == len(task.shown)
        if not intact or not distillation.advance(tx, task.bookmark, task.read_to):
            return []
        rows = [row for proposal in proposals if (row := _store(core, tx, scope, proposal))]
    changes.embed(core, scope.partition, rows)
    return rows


def _existing(tx: Transaction, scope: Scope, ids: Collection[str]) -> list[str]:
    """Those of these ids that are not erased, in the order of storing."""
    rows = memories.by_id(tx, scope.narrowed(state="any"), ids)
    return [row.memory.id for row in sorted(rows, key=lambda row: row.seq)]


def _store(core: Core, tx: Transaction, scope: Scope, proposal: Proposal) -> Stored | None:
    last = max(proposal.sources, key=lambda source: source.said_at)
    text = clean(proposal.text, "The note", mask=scope.policy.mask_secrets)
    if not text.strip() or _is_known(tx, scope, text, last):
        return None
    cited = {id for source in proposal.sources for id in (source.id, *source.cites)}
    from_messages = last.kind == "message"
    note = writing.NewNote(
        text=text,
        labels=changes.Labels(
            last.user,
            last.project,
            session=last.session if from_messages else None,
            source=last.source if from_messages else None,
            agent=last.agent if from_messages else None,
            author=last.author,
        ),
        kind=proposal.kind,
        because=clean(proposal.because or "", "because").strip() or None,
        supersedes=_replaceable(tx, scope, proposal, last),
        cites=_existing(tx, scope, cited),
        origin="model",
        said_at=last.said_at if from_messages else None,
        metadata={"model": core.settings.llm_model},
    )
    return writing.write(core, tx, scope, note)


def _is_known(tx: Transaction, scope: Scope, text: str, source: Memory) -> bool:
    """Whether a note says this already, or said it until a person took it out of recall."""
    notes = scope.narrowed(state="any", kind=NOTE_KINDS)
    same = [row.memory for row in memories.by_mark(tx, notes, mark_of(None, text))]
    return any(
        note.project in (None, source.project)
        and note.author == source.author
        and not note.superseded_by
        for note in same
    )


def _replaceable(tx: Transaction, scope: Scope, proposal: Proposal, source: Memory) -> str | None:
    """The id of the note to supersede, unless that would reach further than its source does."""
    for row in memories.by_id(tx, scope, [proposal.replaces.id] if proposal.replaces else []):
        old = row.memory
        in_reach = (old.project, old.author) == (source.project, source.author)
        is_newer = source.kind == "message" and old.said_at > source.said_at
        if in_reach and not old.pinned and not is_newer:
            return old.id
    return None
