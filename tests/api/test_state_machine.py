"""A vault agrees with a few lines of plain Python, whatever is done to it in whatever order."""

import tempfile
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import aforesaid
from tests.support.talk import at, texts, user

USERS = [None, "ann", "bob"]
users, picks = st.sampled_from(USERS), st.integers(0, 99)
has_memories = precondition(lambda self: self.model)


@dataclass
class Expected:
    user: str | None
    texts: list[str]
    retired: bool = False
    expires: int | None = None


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.numbers, self.hour = count(), 0
        self.model: dict[str, Expected] = {}
        self.turns, self.exports = [], []
        self.vault = self.open()

    def open(self):
        path = Path(self.folder.name) / f"{next(self.numbers)}.db"
        vault = aforesaid.open(path, settings=aforesaid.Settings(embedding="off"), clock=self.now)
        vault._runtime.worker.stop()  # The sweep runs when a rule says so.
        return vault

    def teardown(self):
        self.vault.close()
        self.folder.cleanup()

    def now(self, hours_ahead=0):
        return at(1, 1) + timedelta(hours=self.hour + hours_ahead)

    def words(self):
        return f"gardening topic{next(self.numbers)}"

    def pick(self, number):
        id = list(self.model)[number % len(self.model)]
        return id, self.model[id]

    @rule(who=users, session=st.sampled_from("ab"), named_turn=st.booleans())
    def capture(self, who, session, named_turn):
        text = self.words()
        turn = {"user": who, "session": session, "said_at": self.now()}
        turn |= {"messages": [user(text)], "turn": text.split()[1] if named_turn else None}
        (memory,) = self.vault.capture(**turn).memories
        self.model[memory.id] = Expected(who, [text])
        self.turns.append(turn)

    @precondition(lambda self: self.turns)
    @rule(number=picks)
    def capture_again(self, number):
        assert self.vault.capture(**self.turns[number % len(self.turns)]).memories == []

    @has_memories
    @rule(number=picks)
    def edit(self, number):
        id, expected = self.pick(number)
        expected.texts.append(self.words())
        self.vault.edit(id, text=expected.texts[-1], user=expected.user)

    @has_memories
    @rule(number=picks)
    def supersede(self, number):
        id, expected = self.pick(number)
        if not expected.retired:
            note = self.vault.remember(self.words(), supersedes=id, user=expected.user)
            self.model[note.id] = Expected(expected.user, [note.text])
            expected.retired = True

    @has_memories
    @rule(number=picks)
    def undo(self, number):
        id, expected = self.pick(number)
        self.vault.reinstate(id, user=expected.user)
        expected.retired = False

    @has_memories
    @rule(number=picks, hours=st.integers(1, 2))
    def set_expiry(self, number, hours):
        id, expected = self.pick(number)
        self.vault.edit(id, expires_at=self.now(hours), user=expected.user)
        expected.expires = self.hour + hours

    @rule()
    def an_hour_passes(self):
        self.hour += 1
        self.model = {id: e for id, e in self.model.items() if e.expires != self.hour}
        self.agrees_with_the_model()
        self.vault.admin.work()

    @has_memories
    @rule(number=picks, who=users)
    def forget(self, number, who):
        id, expected = self.pick(number)
        if who == expected.user:
            assert self.vault.forget(id, user=who).count == 1
            del self.model[id]
        else:
            with pytest.raises(aforesaid.NotFoundError):
                self.vault.forget(id, user=who)

    @rule(who=st.sampled_from(USERS[1:]))
    def forget_user(self, who):
        kept = {id: e for id, e in self.model.items() if e.user != who}
        assert self.vault.forget(user=who).count == len(self.model) - len(kept)
        self.model = kept

    @rule()
    def move_to_a_new_vault(self):
        lines = list(self.vault.admin.export())
        self.exports.append(lines)
        self.vault.close()
        self.vault = self.open()
        self.vault.import_(lines)
        assert list(self.vault.admin.export()) == lines

    @precondition(lambda self: self.exports)
    @rule(number=picks)
    def import_an_old_export(self, number):
        assert self.vault.import_(self.exports[number % len(self.exports)]).added == 0

    @invariant()
    def agrees_with_the_model(self):
        for who in USERS:
            own = {id: e for id, e in self.model.items() if e.user == who}
            current = {id: e.texts[-1] for id, e in own.items() if not e.retired}
            assert {m.id: m.text for m in self.vault.list(user=who)} == current
            assert {h.memory.id for h in self.vault.search("gardening", user=who, limit=99)} == set(
                current
            )
            for id in self.model:
                assert (self.vault.get(id, user=who) is not None) == (id in own)
            for id, expected in own.items():
                assert (
                    list(dict.fromkeys(texts(self.vault.history(id, user=who)))) == expected.texts
                )


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=20, stateful_step_count=30)
