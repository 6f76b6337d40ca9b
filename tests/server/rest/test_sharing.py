"""Writing in the shared partition is a right of a key."""

import random
import re
from contextlib import ExitStack, suppress
from itertools import product

import pytest

import aforesaid
from aforesaid import AccessDeniedError


def test_only_a_key_with_the_right_shares_and_an_admin_changes_anything(server, name):
    def opened(**options):
        return aforesaid.open(server.url, key=server.key(name, **options))

    with opened(user="ann", may_share=True) as ann, opened(user="bo") as bo, opened() as backend:
        note, own = ann.remember("Deploy on Tuesdays.", shared=True), bo.remember("Bo's own.")
        export = list(backend.admin.export())
        assert bo.search("deploy")[0].memory.author == "ann"
        for refused in (
            lambda: bo.remember("Mine.", shared=True),
            lambda: bo.share(own.id),
            lambda: bo.documents.put("a", "Mine.", shared=True),
            lambda: backend.edit(note.id, text="Never."),
            lambda: backend.forget(note.id),
            lambda: backend.forget(shared=True),
            lambda: backend.import_(export),
        ):
            with pytest.raises(AccessDeniedError):
                refused()
        with server.http(server.key(name, user="bo", may_share=True)) as http:
            assert http.put(f"/v1/memories/{note.id}/", json={"text": "No."}).status_code == 403
            assert http.delete(f"/v1/memories/{note.id}/").status_code == 403
        bo.admin.pause()
        assert ann.capture([{"role": "user", "content": "Still kept."}]).added == 1
        assert bo.capture([{"role": "user", "content": "Not kept."}]).added == 0
    with opened(rights="admin") as admin:
        assert admin.edit(note.id, text="On Wednesdays.", user="cy").author == "ann"


@pytest.mark.parametrize("seed", range(3))
def test_whatever_members_do_nobody_sees_anothers_private_words(server, name, seed):
    chance, ids, words = random.Random(seed), [], {}
    keys = {member: server.key(name, user=member, may_share=True) for member in ("ann", "bo", "cy")}
    published = set()
    with ExitStack() as stack:
        vaults = {m: stack.enter_context(aforesaid.open(server.url, key=keys[m])) for m in keys}
        for number in range(80):
            member, word = chance.choice(list(vaults)), f"quill{number}fern"
            vault, id = vaults[member], chance.choice(ids or ["abcdef"])
            words[word], text = member, f"The locker word is {word}."
            action, arguments, options = chance.choice(
                [
                    ("capture", [[{"role": "user", "content": text}]], {"session": "s"}),
                    ("remember", [text], {}),
                    ("remember", [text], {"cites": [id]}),
                    ("remember", [text], {"shared": True}),
                    ("remember", [text], {"shared": True, "cites": [id]}),
                    ("remember", [text], {"supersedes": id}),
                    ("edit", [id], {"text": text}),
                    *((name, [id], {}) for name in ("share", "share", "unshare", "dismiss")),
                ]
            )
            with suppress(aforesaid.AforesaidError):
                result = getattr(vault, action)(*arguments, **options)
                for memory in getattr(result, "memories", [result] * hasattr(result, "id")):
                    ids.append(memory.id)
                    published |= set(re.findall(r"quill\d+fern", memory.text * memory.shared))
        assert published
        for member, vault in vaults.items():
            seen = [
                vault.search("locker word", limit=200),
                vault.recall("What is the locker word?"),
            ]
            seen += [vault.list(shared=True, state="any"), vault.injections(), list(vault.export())]
            for id, read in product(set(ids), (vault.context, vault.history)):
                with suppress(aforesaid.NotFoundError):
                    seen.append(read(id))
            others = {
                word for word in re.findall(r"quill\d+fern", repr(seen)) if words[word] != member
            }
            assert others <= published
