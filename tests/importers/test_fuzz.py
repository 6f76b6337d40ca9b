"""Seeded damage: a reader may refuse a file, and may not crash on one."""

import io
import json
import random
import re
import zipfile
from contextlib import suppress

import pytest

import aforesaid
from aforesaid.importers import Import
from aforesaid.importers.items import Message, Note
from aforesaid.importers.times import parse_time
from aforesaid.values.errors import InvalidInputError
from tests.support import histories as h
from tests.support.reading import read

ROUNDS = 150
ODD = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    "",
    "x",
    "\0",
    "\ud83c",
    "root",
    [],
    [None],
    [[]],
    {},
    {"": {}},
]
SAMPLES = {source: build() for source, build in h.FORMATS.items()} | {
    "mem0": [{"id": "m", "memory": "x", "created_at": h.iso(0), "metadata": {"a": 1}}],
    "memories": [
        {"project_memories": {"p": "x"}, "memory_files": [{"content": "x", "updated_at": 1}]}
    ],
    "threads": [{"messages": h.chat()}],
}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def survivors(data, name="file.json"):
    try:
        kept = read(data, name).of(Message | Note)
    except InvalidInputError as error:
        assert str(error)
        return 0
    for item in kept:
        assert isinstance(item.text, str)
        assert item.said_at is None or item.said_at.utcoffset() is not None
    return len(kept)


@pytest.mark.parametrize("name", SAMPLES)
def test_fields_of_any_type(name):
    rng, kept = random.Random(name), 0
    for _ in range(ROUNDS):
        records = json.loads(json.dumps(SAMPLES[name]))
        for holder, key in rng.sample(list(places(records)), rng.randint(1, 4)):
            holder[key] = rng.choice(ODD)
        kept += survivors(records)
    assert kept


@pytest.mark.parametrize("name", [*SAMPLES, "notes"])
def test_damaged_bytes(name):
    rng, kept = random.Random(name), 0
    notes = "---\nid: 1\ndate: 2024-03-01\n---\n# A\n```\nb\n```\n## C\n> d\n---\nid: 2\n---\ne\n"
    for _ in range(ROUNDS):
        text = notes if name == "notes" else rng.choice([json.dumps, h.json_lines])(SAMPLES[name])
        data = bytearray(text.encode())
        for _ in range(rng.randint(1, 4)):
            start = rng.randrange(len(data) + 1)
            data[start : start + rng.choice([0, 1, 9, 999])] = rng.choices(
                b'{}[]",:\\\n#-\0x', k=rng.randrange(3)
            )
        kept += survivors(bytes(data), "a.md" if name == "notes" else "a.json")
    assert kept


def test_damaged_archives_and_databases_end_in_a_summary(machine):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr("é.json", json.dumps(h.chatgpt()))
    histories = (h.install(machine.home, host) for host in ("deepseek", "opencode", "openclaw"))
    rng = random.Random(0)
    with aforesaid.open() as vault:
        for sample in (archive.getvalue(), *(file.read_bytes() for file in histories)):
            run, used = Import(vault), [at for at, byte in enumerate(sample) if byte]
            for _ in range(ROUNDS):
                data = bytearray(sample)
                data[rng.choice([rng.choice(used), -rng.randint(1, 80)])] = rng.randrange(256)
                run.paths([h.write(machine.home / "damaged", bytes(data))])
            assert run.summary.added
            assert run.summary.errors or run.summary.warnings


def test_a_damaged_export_of_our_own_is_refused_or_leaves_a_sound_vault(machine):
    with aforesaid.open(machine.home / "source.db") as source:
        request = source.capture(h.chat()[:2], session="s", project="p").memories[0]
        source.edit(source.remember("Use the queue", cites=[request.id]).id, because="locks")
        source.forget(source.documents.put("page", "Erased").id)
        source.admin.merge_projects("p", "q")
        source.admin.set_policy(retention=[aforesaid.Retention(days=36_000)])
        source.admin.pause()
        lines = list(source.admin.export())
    rng, refused = random.Random(0), 0
    for number in range(ROUNDS):
        records = [json.loads(line) for line in lines]
        holder, key = rng.choice(list(places(records)))
        holder[key] = rng.choice(ODD)
        with aforesaid.open(machine.home / f"{number}.db") as vault:
            try:
                vault.import_(map(json.dumps, records))
            except InvalidInputError:
                refused += 1
            assert list(vault.admin.export())
    assert 0 < refused < ROUNDS


def test_times_made_of_the_pieces_of_times():
    rng, parsed = random.Random(0), 0
    pieces = re.findall(r"\w+|\W", "2024-03-01T09:30:00.5+99:00 Z Mar 1st pm GMT/1e999,inf ٣ ² 0")
    for _ in range(3000):
        with suppress(InvalidInputError):
            text = rng.choice(["", "2024-03-01 "]) + "".join(
                rng.choices(pieces, k=rng.randint(1, 9))
            )
            if moment := parse_time(text):
                parsed += 1
                assert moment.utcoffset() is not None
    assert parsed


@pytest.mark.parametrize(
    "unit",
    [
        "\ue200",
        "\ue200entity\ue202",
        "【1",
        "【1†",
        " ",
        "<hook_context>",
        "---\na: b\n",
        "a: b\n\n",
    ],
)
def test_repeated_openings_do_not_make_a_pattern_backtrack(unit):
    """At this size a quadratic pattern would run past the suite's timeout."""
    text = f"x{unit * (1_000_000 // len(unit))}x"
    if "\n" in unit:
        assert read(f"---\nid: 1\n---\n```\n---\n{text[1:]}", "a.md").texts
    else:
        assert len(read(h.chatgpt([(text, text)])).texts) == 2
        assert read(h.gemini([(text, text)])).texts
