"""Random changes to three vaults, synced in random order, end the same in all three."""

import random
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import count, permutations

import pytest

import aforesaid
from aforesaid.engine.sync import sending
from tests.support.syncing import KEYWORDS, state
from tests.support.talk import at

USERS, PROJECTS, KEYS = (None, None, "bo"), (None, "a", "b", "c"), "xyz"


class World:
    """Three vaults with clocks that disagree, and what must be true of them in the end."""

    def __init__(self, stack, locations, folder, seed):
        self.chance, self.folder, self.numbers = random.Random(seed), folder, count()
        self.locations = locations
        ticks = count(step=seed % 3)  # In every third world the clocks stand still.

        def clock(days):
            return lambda: at(6, 1) + timedelta(days=days, seconds=next(ticks))

        self.vaults = [
            stack.enter_context(aforesaid.open(where, settings=KEYWORDS, clock=clock(days)))
            for where, days in zip(locations, (0, 400 * (seed % 2), -3 * (seed % 2)), strict=True)
        ]
        self.written, self.erased, self.backups = set(), set(), {}

    def text(self):
        return f"Text {next(self.numbers)}."

    def step(self):
        pick = self.chance.choice
        vault, user = pick(self.vaults), pick(USERS)
        ids = sorted(vault.list(user=user, state="any"), key=lambda one: (one.stored_at, one.text))
        one, other = (pick(ids[:6]).id if ids else "000000" for _ in range(2))
        here = {"user": user, "project": pick(PROJECTS)}
        actions = [
            *[lambda: self.sync(*self.chance.sample(range(3), 2))] * 4,
            lambda: self.capture(vault, here),
            lambda: self.keep(vault.remember(self.text(), kind="decision", **here)),
            lambda: self.keep(vault.remember(self.text(), identity=pick(KEYS), **here)),
            lambda: self.keep(vault.remember(self.text(), cites=[one], user=user)),
            *[lambda: self.keep(vault.edit(one, text=self.text(), user=user))] * 2,
            lambda: vault.edit(one, pinned=pick((True, False)), user=user),
            lambda: vault.edit(one, metadata={"n": pick((0, False, 1.0))}, user=user),
            lambda: vault.record_outcome(one, self.text(), user=user),
            lambda: pick((vault.retire, vault.reinstate))(one, user=user),
            lambda: vault.supersede(one, by=other, user=user),
            lambda: self.keep(vault.documents.put(pick(KEYS), self.text(), user=user)),
            lambda: vault.documents.move(pick(KEYS), pick(KEYS), user=user),
            lambda: vault.admin.merge_projects(pick("abc"), pick("abc"), user=user),
            lambda: (vault.forget(one, user=user), self.erased.add(one)),
            lambda: self.back_up_or_restore(vault),
        ]
        with suppress(aforesaid.NotFoundError, aforesaid.InvalidInputError):
            pick(actions)()

    def capture(self, vault, here):
        pick = self.chance.choice
        messages = [{"role": role, "content": self.text()} for role in ("user", "assistant")]
        steps = [{"edit": f"{name}.py"} for name in self.chance.sample(KEYS, 2)]
        named = {"session": pick("st"), "turn": pick(("1", "2", None)), "branch": pick(KEYS)}
        self.keep(*vault.capture(messages, steps=steps, **named, **here).memories)

    def keep(self, *memories):
        self.written |= {(memory.id, memory.text) for memory in memories}

    def back_up_or_restore(self, vault):
        index = self.vaults.index(vault)
        if backup := self.backups.pop(index, None):
            self.sync(index, (index + 1) % 3)  # So that the restore itself loses nothing.
            vault.admin.restore(backup)
        else:
            self.backups[index] = self.folder / f"backup-{next(self.numbers)}"
            vault.admin.backup(self.backups[index])

    def sync(self, one, other):
        try:
            synced = aforesaid.sync(self.vaults[one], self.locations[other])
        except aforesaid.AforesaidError as error:
            raise AssertionError from error
        return {"added", "updated", "erased"} & {*synced.sent, *synced.received}

    def check(self):
        pairs = list(permutations(range(3), 2))
        self.chance.shuffle(pairs)
        for pair in pairs:
            self.sync(*pair)
        first, *others = map(state, self.vaults)
        assert others == [first, first]
        assert not any(self.sync(*pair) for pair in pairs[:3])
        assert not self.erased & first.keys()
        assert all(id in first for record in first.values() for id in record["cites"])
        buried = "".join(self.vaults[0].admin.export())
        for id, text in self.written:
            record = first.get(id)
            assert text in str(record) if record else f'"id": "{id}", "thread"' in buried


@pytest.mark.parametrize("seed", range(6))
def test_three_vaults_converge(seed, tmp_path, monkeypatch, request):
    monkeypatch.setattr(sending, "PAGE", (3, 200)[seed % 4 > 0])
    locations = [tmp_path / f"{name}.db" for name in "abc"]
    if seed == 1:
        postgres = request.getfixturevalue("postgres")
        locations[0] = postgres.url(postgres.new_database())
    with ExitStack() as stack:
        world = World(stack, locations, tmp_path, seed)
        for _ in range(100):
            world.step()
        world.check()
