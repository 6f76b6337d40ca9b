"""The library's main class. Each method checks its scope and calls the engine."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any, Self, Unpack

from aforesaid.api.admin import Admin
from aforesaid.api.documents import Documents
from aforesaid.api.runtime import Runtime
from aforesaid.engine import dismissing, prompts, recall, reminders
from aforesaid.engine.capture import turns
from aforesaid.engine.core import ShareRight
from aforesaid.engine.lifecycle import changes, correct, erase, export, log, reload
from aforesaid.engine.lifecycle.changes import Labels
from aforesaid.engine.notes import learning, profile, sharing, writing
from aforesaid.engine.trace import finding, summaries
from aforesaid.home.settings import Settings
from aforesaid.store import dismissals, memories, overviews, threads, traces, versions
from aforesaid.store.memories import Stored
from aforesaid.values import checks, moments
from aforesaid.values.errors import InvalidInputError
from aforesaid.values.filters import Filters
from aforesaid.values.identity import thread_of
from aforesaid.values.memory import UNSET, Hits, Memory, NoteKind, Origin, Recall, Unset, Version
from aforesaid.values.reports import (
    Action,
    Activity,
    AuditEntry,
    Captured,
    Erasure,
    ExportFormat,
    ForgetPreview,
    Injection,
    Session,
    Tally,
    Usage,
    Work,
)


class Vault:
    """A store of memories, safe to share between threads. Get one from `aforesaid.open`.

    `user` is a hard partition: None is the owner's, never everybody's. With a `project`, search,
    recall and look-ups by id see that project and whatever has no project, while listing,
    counting, exporting and forgetting by filter take that project alone. With none, they see all.
    Search, recall and look-ups by id also see the shared partition.
    Wherever an id is asked for, its first six characters or more will do.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._core = runtime.core
        self._settings = runtime.core.settings

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop background work and release the database."""
        self._runtime.close()

    def through(self, surface: str, actor: str | None = None) -> Self:
        """The same open vault, with its calls audited under this surface and actor.

        Args:
            surface: The way in that the audit log names, such as "cli".
            actor: Who is calling, for the audit log.
        """
        view = copy.copy(self)
        surface = checks.required_label(surface, "surface")
        view._core = replace(self._core, surface=surface, actor=checks.label(actor, "actor"))
        return view

    def _sharing(self, right: ShareRight) -> Self:
        """The same open vault, for a caller with this right in the shared partition."""
        view = copy.copy(self)
        view._core = replace(self._core, share_right=right)
        return view

    @property
    def documents(self) -> Documents:
        """Memories that are found by a key, and read back exactly."""
        return Documents(self._core)

    @property
    def admin(self) -> Admin:
        """What concerns the whole vault, across its users."""
        return Admin(self._core, self._runtime)

    # Writing

    def capture(
        self,
        messages: Iterable[Mapping[str, Any]],
        *,
        user: str | None = None,
        project: str | None = None,
        session: str | None = None,
        turn: str | None = None,
        said_at: datetime | None = None,
        source: str | None = None,
        agent: str | None = None,
        author: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        branch: str | None = None,
        steps: Sequence[Mapping[str, Any]] | None = None,
    ) -> Captured:
        """Store chat messages word for word, each once however often it is sent.

        System and tool messages are left out. All are durable on return, or none is stored.

        Args:
            messages: Each has a `role` and `content`, and may have a `name`, an `origin` and its
                own `turn`, `said_at`, `metadata`, `branch` and `steps`.
            user: The end user to act for. None is the vault's owner.
            project: The project that it belongs to. With none, every project sees it.
            session: The id of the conversation.
            turn: The id of the turn, which tells a message said again from one sent again.
            said_at: When they were said; by default now.
            source: The tool that it came from, such as "claude-code".
            agent: The agent that took part.
            author: The member of a team whom it came from.
            metadata: Your own JSON values, to filter by later.
            branch: The branch that the turn worked on.
            steps: What the agent did: `{"read": path}`, `{"edit": path}` or `{"run": command}`,
                with the output as `"error"` if the command failed. Steps may come without
                messages, and be sent again.
        """
        labels = Labels(user, project, session, source, agent, author)
        shared = {"turn": turn, "said_at": said_at, "metadata": metadata, "branch": branch}
        return turns.capture(self._core, messages, labels, shared | {"steps": steps})

    def remember(
        self,
        text: str,
        *,
        kind: NoteKind | None = None,
        because: str | None = None,
        supersedes: str | None = None,
        cites: Sequence[str] = (),
        pinned: bool = False,
        expires_at: datetime | None = None,
        origin: Origin = "person",
        identity: str | None = None,
        user: str | None = None,
        project: str | None = None,
        session: str | None = None,
        said_at: datetime | None = None,
        source: str | None = None,
        agent: str | None = None,
        author: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        shared: bool = False,
    ) -> Memory:
        """Store a note.

        Args:
            shared: Put it where every user of the vault finds it, with `user` as its author.
            text: What to remember.
            kind: The kind of note; by default a fact.
            because: The reason, which recall shows with the note.
            supersedes: The id of a memory to retire. The note takes its project, its pin and,
                unless you name another, its kind.
            cites: The ids of the memories that it rests on.
            pinned: Give it to every session, whatever the prompt.
            expires_at: When it stops being recalled.
            origin: Who wrote it: "person", "model" or "machine".
            identity: A key of your choosing. A repeat then returns the first note, or raises
                `NotFoundError` if that was erased.
            user: The end user to act for. None is the vault's owner.
            project: The project that it belongs to. With none, every project sees it.
            session: The conversation that it came from.
            said_at: When it was said; by default now.
            source: The tool that it came from, such as "claude-code".
            agent: The agent that took part.
            author: The member of a team whom it came from.
            metadata: Your own JSON values, to filter by later.
        """
        note = writing.NewNote(
            text=text,
            labels=Labels(user, project, session, source, agent, author),
            kind=kind,
            because=because,
            supersedes=supersedes,
            cites=cites,
            pinned=pinned,
            origin=origin,
            said_at=said_at,
            expires_at=expires_at,
            metadata=metadata,
            identity=identity,
            shared=shared,
        )
        return writing.remember(self._core, note)

    def share(
        self,
        id: str,
        *,
        user: str | None = None,
        project: str | None = None,
        author: str | None = None,
    ) -> Memory:
        """Give every user of the vault a copy of one memory's words, as a note, and return that.

        Args:
            id: The memory's id.
            user: The end user to act for, who is named as its author. None is the vault's owner.
            project: Look for it in this project.
            author: The name to share it under, if there is no `user`.
        """
        return sharing.share(self._core, id, Labels(user, project, author=author))

    def unshare(self, id: str, *, user: str | None = None) -> Erasure:
        """Erase a shared memory. Its original, if it has one, stays.

        Args:
            id: The id of the shared memory, or of its original.
            user: The end user to act for. None is the vault's owner.
        """
        return sharing.unshare(self._core, id, user)

    # Finding

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        now: datetime | None = None,
        as_of: datetime | date | None = None,
        user: str | None = None,
        project: str | None = None,
        **filters: Unpack[Filters],
    ) -> Hits:
        """The best matches in order, however weak they are.

        Args:
            query: Plain text, with no search syntax.
            limit: The most results to return.
            now: The time, and zone, from which "last week" is counted.
            as_of: Show what the vault held true at this time.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
            **filters: Conditions that must all hold, as in `Filters`.
        """
        core, query = self._core, checks.text(query, "The query")
        with core.database.read() as tx:
            scope = core.scope(tx, user, project, as_of=as_of, filters=filters)
        limit = checks.number(limit, "limit")
        hits = recall.search(core, scope, query, limit=limit, now=self._moment(now))
        with core.database.read() as tx:
            hits = finding.merged(tx, scope, query, hits, limit)
        core.record_read(core.entry("searched", user, [hit.memory.id for hit in hits]))
        return hits

    def recall(
        self,
        prompt: str,
        *,
        budget_tokens: int | None = None,
        limit: int | None = None,
        now: datetime | None = None,
        as_of: datetime | date | None = None,
        user: str | None = None,
        project: str | None = None,
        session: str | None = None,
        turn: str | None = None,
        branch: str | None = None,
        opening: bool = False,
        horizon_turns: int | None = None,
        visible: Sequence[str] = (),
        instructions: str = "",
        preview: bool = False,
        filters: Filters | None = None,
    ) -> Recall:
        """The block for a prompt: pinned notes, the profile if it is due, and what bears on it.

        A conversation is given the profile once. A prompt with no `session`, `visible` or `opening`
        belongs to none, and gets the profile only if it asks for it.

        Args:
            prompt: What the user has just sent.
            budget_tokens: The block's largest size; by default the setting of that name.
            limit: The most memories to quote.
            now: The time, and zone, from which "last week" is counted.
            as_of: Show what the vault held true at this time.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
            session: The prompt's conversation. What it has said or been given is left out, until
                `mark_compacted`.
            turn: The id of the prompt's turn, so that a retry counts as the same turn.
            branch: The branch being worked on.
            opening: Tell a session's first prompt where the project left off.
            horizon_turns: Leave out only what the last so many turns held. 0 suits a caller that
                does not keep blocks.
            visible: The texts that the model sees, in place of the session's messages.
            instructions: What the model is told anyway, such as a project's AGENTS.md. Lines of
                the profile that it states are left out.
            preview: For a person to look at: audit it as a search, and do not count it as given.
            filters: Conditions that must all hold, as in `Filters`.
        """
        core = self._core
        with core.database.read() as tx:
            scope = core.scope(tx, user, project, as_of=as_of, filters=filters)
        if scope.filters.get("shared"):
            raise InvalidInputError("Recall is for a user. To see only what is shared, search.")
        budget = core.settings.budget_tokens if budget_tokens is None else budget_tokens
        if horizon_turns is not None:
            checks.number(horizon_turns, "horizon_turns")
        checked = prompts.Prompt(
            text=prompt,
            budget_tokens=checks.number(budget, "budget_tokens", most=1_000_000),
            limit=None if limit is None else checks.number(limit, "limit"),
            now=self._moment(now),
            project=project,
            session=checks.label(session, "session"),
            turn=checks.label(turn, "turn"),
            branch=checks.label(branch or None, "branch"),
            opening=opening,
            horizon_turns=horizon_turns,
            visible=checks.texts(visible, "visible"),
            instructions=checks.text(instructions, "instructions"),
            preview=checks.switch(preview, "preview"),
        )
        return prompts.answer(core, scope, checked)

    def recall_step(
        self,
        step: Mapping[str, Any],
        *,
        now: datetime | None = None,
        user: str | None = None,
        project: str | None = None,
        session: str | None = None,
        turn: str | None = None,
        branch: str | None = None,
    ) -> Recall:
        """The block for a tool call: at most 300 tokens, and nearly always nothing.

        It says what was done about an error that was met before, or what was decided, refused or
        learned about a file. A session is told each thing once.

        Args:
            step: One step, as `capture` takes them. A malformed one gets nothing.
            now: The moment, and the zone in which days are shown.
            user: Whose memories to use; None for the owner's.
            project: The project that paths are relative to.
            session: The session that made the call.
            turn: Its turn, for the audit log.
            branch: The branch being worked on.
        """
        with self._core.database.read() as tx:
            scope = self._core.scope(tx, user, project)
        call = reminders.ToolCall(
            step=step,
            now=self._moment(now),
            session=checks.label(session, "session"),
            turn=checks.label(turn, "turn"),
            branch=checks.label(branch or None, "branch"),
        )
        return reminders.answer(self._core, scope, call)

    def profile(
        self,
        *,
        budget_tokens: int = profile.BUDGET_TOKENS,
        suggested: bool = False,
        user: str | None = None,
        project: str | None = None,
    ) -> Recall:
        """The lasting facts about a person and their standing rules, the most important first.

        Each hit is a note: `edit` corrects it, `retire` removes it, and `review` settles it.

        Args:
            budget_tokens: The block's largest size; by default what a conversation is given.
            suggested: Give the doubtful lines that wait for review, and are not applied, instead.
            user: The end user to act for. None is the vault's owner.
            project: Include this project's rules, and nothing of other projects.
        """
        budget = checks.number(budget_tokens, "budget_tokens", most=1_000_000)
        suggested = checks.switch(suggested, "suggested")
        return profile.show(self._core, user, project, budget, suggested=suggested)

    def mark_compacted(self, session: str, *, user: str | None = None) -> None:
        """Say that a session's model has lost its context, so that recall offers it all again.

        Args:
            session: The id of the conversation.
            user: The end user to act for. None is the vault's owner.
        """
        self._core.flush_backlog()
        with self._core.database.write() as tx:
            scope = self._core.scope(tx, user)
            session = checks.required_label(session, "session")
            threads.mark_compacted(tx, thread_of(scope.user, session))

    def get(self, id: str, *, user: str | None = None, project: str | None = None) -> Memory | None:
        """A memory, even a retired one; None if there is none in this scope.

        Args:
            id: A memory's id, or its first six characters or more.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        with self._core.database.read() as tx:
            found = changes.find_visible(tx, self._core.scope(tx, user, project), id)
        return self._given(user, [found[1]])[0] if found else None

    def context(
        self,
        id: str,
        *,
        before: int = 3,
        after: int = 3,
        user: str | None = None,
        project: str | None = None,
    ) -> builtins.list[Memory]:
        """A message among its neighbours, in order; or what a note cites, and then the note.

        Args:
            id: A memory's id, or its first six characters or more.
            before: How many earlier messages to include.
            after: How many later messages to include.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        before, after = checks.number(before, "before"), checks.number(after, "after")
        with self._core.database.read() as tx:
            scope, row = changes.require_visible(tx, self._core.scope(tx, user, project), id)
            rows = changes.surroundings(tx, scope, row, before, after)
        return self._given(user, rows)

    def list(
        self,
        *,
        limit: int = 100,
        offset: int = 0,
        oldest_first: bool = False,
        as_recalled: bool = False,
        as_of: datetime | date | None = None,
        user: str | None = None,
        project: str | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Memory]:
        """Current memories by the time they were said, newest first.

        With `session` and `kind="message"`, the order is the conversation's own.

        Args:
            limit: The most results to return.
            offset: How many to skip, for paging.
            oldest_first: Reverse the order.
            as_recalled: Have `project` take in all that search and recall see from it.
            as_of: Show what the vault held true at this time.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
            **filters: Conditions that must all hold, as in `Filters`.
        """
        limit, offset = checks.page(limit, offset)
        exact = not checks.switch(as_recalled, "as_recalled")
        with self._core.database.read() as tx:
            scope = self._core.scope(tx, user, project, exact=exact, as_of=as_of, filters=filters)
            rows = memories.page(tx, scope, limit=limit, offset=offset, oldest_first=oldest_first)
        return self._given(user, rows)

    def count(
        self, *, user: str | None = None, project: str | None = None, **filters: Unpack[Filters]
    ) -> int:
        """How many memories `list` could give.

        Args:
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
            **filters: Conditions that must all hold, as in `Filters`.
        """
        with self._core.database.read() as tx:
            scope = self._core.scope(tx, user, project, exact=True, filters=filters)
            return memories.count(tx, scope)

    def sessions(
        self,
        *,
        limit: int = 50,
        offset: int = 0,
        user: str | None = None,
        project: str | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Session]:
        """Sessions, the most recently active first.

        Args:
            limit: The most results to return.
            offset: How many to skip, for paging.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
            **filters: Conditions that must all hold, as in `Filters`.
        """
        with self._core.database.read() as tx:
            scope = self._core.scope(tx, user, project, exact=True, filters=filters)
            found = overviews.sessions(tx, scope, *checks.page(limit, offset))
            found, quoted = summaries.described(tx, scope, found)
        self._core.record_read(self._core.entry("read", user, quoted))
        return found

    def why(
        self, path: str, *, limit: int = 10, user: str | None = None, project: str | None = None
    ) -> builtins.list[Work]:
        """The turns that edited a file, newest first, each with its request and reason.

        Args:
            path: The file's path within its project, or the end of that path.
            limit: The most results to return.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
        """
        path, limit = checks.required_label(path, "path"), checks.number(limit, "limit")
        with self._core.database.read() as tx:
            found = summaries.why(tx, self._core.scope(tx, user, project, exact=True), path, limit)
        self._core.record_read(self._core.entry("read", user, [work.id for work in found]))
        return found

    def steps(self, id: str, *, user: str | None = None) -> builtins.list[dict[str, str | int]]:
        """What was done in a message's turn, in the form that `capture` takes.

        Args:
            id: The id of the turn's request or answer.
            user: The end user to act for. None is the vault's owner.
        """
        with self._core.database.read() as tx:
            _, row = changes.require_visible(tx, self._core.scope(tx, user), id)
            found = traces.of_messages(tx, [row.seq])
        self._given(user, [row])
        return [step.to_json() for one in found.values() for step in one.trace.steps]

    def recap(
        self,
        *,
        since: datetime | date | None = None,
        until: datetime | date | None = None,
        user: str | None = None,
        project: str | None = None,
    ) -> builtins.list[Work]:
        """What was worked on in a period, oldest first, without chores and small talk.

        Args:
            since: The period's start. Of a long period, the latest 10,000 messages are read.
            until: Its end. A date includes its whole day.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
        """
        period = {"since": since, "until": until}
        with self._core.database.read() as tx:
            scope = self._core.scope(tx, user, project, exact=True, filters=period)
            found = summaries.recap(tx, scope)
        self._core.record_read(self._core.entry("read", user, [work.id for work in found]))
        return found

    def activity(
        self,
        *,
        zone: str | None = None,
        user: str | None = None,
        project: str | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Activity]:
        """How many memories each source added on each day, oldest first.

        Args:
            zone: The time zone of the days, such as "Europe/Paris"; by default each speaker's.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
            **filters: Conditions that must all hold, as in `Filters`.
        """
        days = None if zone is None else moments.zone(zone)
        with self._core.database.read() as tx:
            scope = self._core.scope(tx, user, project, exact=True, filters=filters)
            return overviews.activity(tx, scope, days, self._core.clock().year)

    def projects(self, *, user: str | None = None) -> builtins.list[Tally]:
        """Projects, the most recently active first. None names what has no project.

        Args:
            user: The end user to act for. None is the vault's owner.
        """
        with self._core.database.read() as tx:
            return overviews.projects(tx, self._core.scope(tx, user))

    # Correcting

    def edit(
        self,
        id: str,
        *,
        text: str | Unset = UNSET,
        because: str | Unset | None = UNSET,
        metadata: Mapping[str, Any] | Unset | None = UNSET,
        pinned: bool | Unset = UNSET,
        expires_at: datetime | Unset | None = UNSET,
        user: str | None = None,
        project: str | None = None,
    ) -> Memory:
        """Change the fields given, keeping the earlier version. None clears a field.

        Args:
            id: A memory's id, or its first six characters or more.
            text: The new text.
            because: The new reason.
            metadata: The new metadata, in place of the old.
            pinned: Whether to give it to every session.
            expires_at: When it stops being recalled.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        given = {"text": text, "because": because, "metadata": metadata}
        edit = partial(correct.edit, given=given | {"pinned": pinned, "expires_at": expires_at})
        edited = correct.apply(self._core, id, user, project, edit)
        if text is not UNSET and not edited.shared:
            learning.read_again(self._core, edited)
        return edited

    def record_outcome(
        self, id: str, text: str, *, user: str | None = None, project: str | None = None
    ) -> Memory:
        """Say what came of a decision. Recall then shows it with the decision.

        Args:
            id: A memory's id, or its first six characters or more.
            text: What happened.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        outcome = partial(correct.record_outcome, text=text)
        return correct.apply(self._core, id, user, project, outcome)

    def supersede(
        self, id: str, *, by: str, user: str | None = None, project: str | None = None
    ) -> Memory:
        """Retire a memory in favour of another that exists, and return the retired one.

        Args:
            id: A memory's id, or its first six characters or more.
            by: The id of the memory that takes its place.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        return correct.apply(self._core, id, user, project, partial(correct.supersede, by=by))

    def retire(self, id: str, *, user: str | None = None, project: str | None = None) -> Memory:
        """Take a memory out of recall, reversibly. This is what a model's "delete" does.

        Args:
            id: A memory's id, or its first six characters or more.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        return correct.apply(self._core, id, user, project, correct.retire)

    def reinstate(self, id: str, *, user: str | None = None, project: str | None = None) -> Memory:
        """Bring back a memory that was retired or superseded. It supersedes what took its place.

        Args:
            id: A memory's id, or its first six characters or more.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        return correct.apply(self._core, id, user, project, correct.reinstate)

    def review(
        self, id: str, *, accept: bool, user: str | None = None, project: str | None = None
    ) -> Memory:
        """Accept a note that a model or a rule made, or retire it and restore what it replaced.

        Args:
            id: A memory's id, or its first six characters or more.
            accept: True to keep the note, False to retire it.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        return correct.apply(self._core, id, user, project, partial(correct.review, accept=accept))

    def dismiss(
        self, id: str, *, prompt: str | None = None, undo: bool = False, user: str | None = None
    ) -> Memory:
        """Mark a memory as not relevant, so that such prompts no longer get it. Search finds it.

        Args:
            id: The memory's id.
            prompt: The prompt for which it is not wanted; by default the last that got it.
            undo: Take the mark off again.
            user: The end user to act for. None is the vault's owner.
        """
        prompt = None if prompt is None else checks.text(prompt, "prompt")
        return dismissing.dismiss(self._core, id, prompt, user, undo=checks.switch(undo, "undo"))

    def dismissed(self, *, user: str | None = None) -> builtins.list[Memory]:
        """The memories that are marked as not relevant.

        Args:
            user: The end user to act for. None is the vault's owner.
        """
        with self._core.database.read() as tx:
            scope = self._core.scope(tx, user)
            seqs = [one.seq for one in dismissals.of(tx, scope.partition)]
            rows = memories.visible(tx, scope, seqs)
        return self._given(user, rows)

    def history(
        self, id: str, *, user: str | None = None, project: str | None = None
    ) -> builtins.list[Version]:
        """A memory's versions, oldest first, the current one included.

        Args:
            id: A memory's id, or its first six characters or more.
            user: The end user to act for. None is the vault's owner.
            project: Look only in this project and in what has none.
        """
        with self._core.database.read() as tx:
            _, row = changes.require_visible(tx, self._core.scope(tx, user, project), id)
            history = versions.history(tx, row.seq, row.memory)
        self._given(user, [row])
        return history

    # Erasing

    def preview_forget(
        self,
        id: str | Sequence[str] | Unset = UNSET,
        *,
        everything: bool = False,
        user: str | None = None,
        project: str | None = None,
        **filters: Unpack[Filters],
    ) -> ForgetPreview:
        """What `forget` would erase with the same arguments.

        Args:
            id: One id or several. Leave it out to select by the other arguments.
            everything: Needed to select the owner's whole partition.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
            **filters: Conditions that must all hold, as in `Filters`.
        """
        selection = erase.Selection(id, user, project, everything, filters)
        self._runtime.before_erasing(self)
        preview = erase.preview(self._core, selection)
        self._core.given(user, preview.sample + preview.echoes)
        return preview

    def forget(
        self,
        id: str | Sequence[str] | Unset = UNSET,
        *,
        everything: bool = False,
        echoes: bool = False,
        user: str | None = None,
        project: str | None = None,
        **filters: Unpack[Filters],
    ) -> Erasure:
        """Erase for good: by id, or all that matches, with the notes derived from it.

        A `user` or `project` alone selects all of theirs. An empty or None filter is an error.

        Args:
            id: One id or several. Leave it out to select by the other arguments.
            everything: Needed to select the owner's whole partition.
            echoes: Also erase the answers that the preview lists as repeating it.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
            **filters: Conditions that must all hold, as in `Filters`.
        """
        selection = erase.Selection(id, user, project, everything, filters)
        self._runtime.before_erasing(self)
        return erase.forget(self._core, selection, echoes=echoes)

    # Accounting

    def log(
        self,
        *,
        id: str | None = None,
        action: Action | None = None,
        limit: int = 50,
        before: int | None = None,
        user: str | None = None,
    ) -> builtins.list[AuditEntry]:
        """A user's audit entries, newest first.

        Args:
            id: Give only entries about this memory.
            action: Give only entries of this kind.
            limit: The most results to return.
            before: Give entries below this number. Page with the last one's.
            user: The end user to act for. None is the vault's owner.
        """
        core = self._core
        core.flush_backlog()
        if action == "expired":
            erase.sweep(core)  # What has just expired is out of sight, but not yet in the log.
        with core.database.read() as tx:
            scope = core.scope(tx, user)
            found = log.entries(core, tx, scope, limit=limit, before=before, action=action, id=id)
        return [log.audit_entry(entry) for entry in found]

    def injections(
        self,
        *,
        id: str | None = None,
        withheld: bool = False,
        limit: int = 20,
        before: int | None = None,
        user: str | None = None,
        project: str | None = None,
    ) -> builtins.list[Injection]:
        """The blocks that models were given, newest first.

        Args:
            id: Give only blocks that held this memory.
            withheld: Also list the prompts that got nothing.
            limit: The most results to return.
            before: Give entries below this number. Page with the last one's.
            user: The end user to act for. None is the vault's owner.
            project: Take only the sessions of this project.
        """
        core = self._core
        core.flush_backlog()
        among: builtins.list[Action] = ["injected"]
        among += ["withheld"] if checks.switch(withheld, "withheld") else []
        with core.database.read() as tx:
            scope = core.scope(tx, user, project, exact=True)
            found = log.entries(core, tx, scope, limit=limit, before=before, among=among, id=id)
            blocks = [log.injection(tx, scope, entry) for entry in found]
        shown = [item.memory for block in blocks for item in block.items + block.closest]
        shown += [block.prompt for block in blocks]
        core.given(user, [*{memory.id: memory for memory in shown if memory}.values()])
        return blocks

    def usage(
        self,
        *,
        days: int = 30,
        zone: str | None = None,
        user: str | None = None,
        project: str | None = None,
    ) -> builtins.list[Usage]:
        """Prompts, how many got a block, and the tokens given, by day and project, oldest first.

        Args:
            days: How many days to cover, today included.
            zone: The time zone of the days, such as "Europe/Paris"; by default the vault's clock's.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
        """
        return log.usage(self._core, days, zone, user, project)

    def export(
        self,
        *,
        format: ExportFormat = "jsonl",
        user: str | None = None,
        project: str | None = None,
    ) -> Iterator[str]:
        """One user's data as lines, each with its newline. JSON Lines round-trip exactly.

        Args:
            format: "jsonl" to import again, or "markdown" to read.
            user: The end user to act for. None is the vault's owner.
            project: Take this project alone.
        """
        return export.of_user(self._core, format, user, project)

    def import_(self, lines: Iterable[str], *, user: str | None = None) -> Captured:
        """Add what a JSON Lines export holds and this vault neither has nor has erased.

        Args:
            lines: The export's lines, such as an open text file.
            user: Refuse anyone else's memories. With None, each goes to the user whom it names.
        """
        return reload.load(self._core, lines, user)

    def _moment(self, now: datetime | None) -> datetime:
        return self._core.clock() if now is None else moments.aware(now, "now")

    def _given(self, user: str | None, rows: Sequence[Stored]) -> builtins.list[Memory]:
        return self._core.given(user, [row.memory for row in rows])


def settings_of(vault: Vault) -> Settings:
    """The settings that a vault was opened with."""
    return vault._settings
