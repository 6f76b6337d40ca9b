"""Writing in the shared partition is a right of a key."""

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
        bo.admin.pause()
        assert ann.capture([{"role": "user", "content": "Still kept."}]).added == 1
        assert bo.capture([{"role": "user", "content": "Not kept."}]).added == 0
    with opened(rights="admin") as admin:
        assert admin.edit(note.id, text="On Wednesdays.", user="cy").author == "ann"
