"""Sync as a person has it: the command, and the local server doing it beside the hooks."""

from tests.support.machine import free_port, wait_until
from tests.support.profile import Profile
from tests.support.server import running_server
from tests.support.syncing import turn
from tests.support.talk import files_holding


def test_a_laptop_works_offline_while_a_desktop_erases_a_session(tmp_path):
    port, central = free_port(), tmp_path / "server"
    with Profile(tmp_path / "laptop") as laptop, Profile(tmp_path / "desktop") as desktop:
        with running_server(central, port=port, embedding="off") as server:
            for machine in (laptop, desktop):
                machine.data.mkdir()
                (machine.data / "config.toml").write_text(
                    f'sync = "{server.url}"\nkey = "{server.key(user="ann")}"\nembedding = "off"'
                )
            with desktop.open_vault() as vault:
                turn(vault, "The word is quillfern.", session="old")
                desktop.run("sync")
                assert laptop.run("sync") == (
                    f"In step with {server.url} as ann.\nHere:  2 added\nThere: no change\n"
                )
                vault.forget(session="old")
                turn(vault, "The desktop's work.", session="new")
            desktop.run("sync")

        laptop.submit("The laptop's work, on a train.")
        with laptop.open_vault() as vault:
            wait_until(lambda: vault.admin.status().syncs[0].failure)
            assert f"Failing: Cannot reach {server.url}" in laptop.run("status")
            with running_server(central, port=port, embedding="off"):
                wait_until(lambda: not vault.admin.status().syncs[0].failure)
                desktop.run("sync")
        work = ["Done.", "The desktop's work.", "The laptop's work, on a train."]
        assert laptop.texts() == desktop.texts() == work
        assert files_holding(tmp_path, "quillfern") == []
