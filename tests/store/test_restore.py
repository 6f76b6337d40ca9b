import pytest

import aforesaid
from aforesaid.store import partitions

KEYWORDS = aforesaid.Settings(embedding="off")


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "vault.db"
    postgres = request.getfixturevalue("postgres")
    return postgres.url(postgres.new_database())


def test_no_writer_slips_in_while_a_restore_is_prepared(location, tmp_path):
    with (
        aforesaid.open(location, settings=KEYWORDS) as vault,
        aforesaid.open(location, settings=KEYWORDS) as other,
    ):
        vault.remember("Kept")
        vault.admin.backup(tmp_path / "backup.db")
        vault.remember("Later")

        def write_meanwhile(staged):
            with other._core.database.write(casual=True) as tx:
                partitions.claim(tx, None)

        with pytest.raises(aforesaid.UnavailableError, match="locked"):
            vault._core.database.restore(tmp_path / "backup.db", write_meanwhile)
        assert (vault.count(), other.remember("The lock is free again").version) == (2, 1)
