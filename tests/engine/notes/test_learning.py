import pytest

import aforesaid
from aforesaid.store import unread
from tests.support.machine import wait_until


@pytest.mark.parametrize(
    ("embedding", "expected"),
    [("off", ["I live in Turin."]), ("background", ["I live in Turin.", "I teach ballet."])],
)
def test_messages_that_were_never_read_gain_their_lines(tmp_path, embedding, expected):
    path = tmp_path / "vault.db"
    with aforesaid.open(path, settings=aforesaid.Settings(embedding="off")) as vault:
        vault.admin.set_policy(standing_notes=False)
        vault.capture([{"role": "user", "content": "I live in Turin. I teach ballet."}], user="ann")
        vault.admin.set_policy(standing_notes=True)
        with vault._core.database.write() as tx:
            unread.add(tx, [1])  # As the migration does.
    with aforesaid.open(path, settings=aforesaid.Settings(embedding=embedding)) as vault:
        wait_until(lambda: not vault.profile(user="ann").degraded)
        assert [hit.memory.text for hit in vault.profile(user="ann").hits] == expected
