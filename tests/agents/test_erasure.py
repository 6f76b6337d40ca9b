from tests.support.talk import files_holding


def test_forget_leaves_no_byte_in_any_file_while_the_local_server_runs(profile):
    profile.submit("The locker word is zephyrmarl42.")
    profile.finish("Noted.")
    profile.wait_for_the_model()
    with profile.open_vault() as vault:
        (request,) = vault.list(role="user")
    profile.run("edit", request.id, "The new locker word is zephyrmarl42.")
    assert "zephyrmarl42" in profile.submit("What is the locker word?", session="s2")
    server = profile.status()["server"]
    assert files_holding(profile.home, "zephyrmarl42")

    profile.run("forget", request.id, "--yes")
    assert files_holding(profile.home, "zephyrmarl42") == []
    assert "zephyrmarl42" not in profile.submit("What is the locker word?", session="s3")
    assert profile.status()["server"]["pid"] == server["pid"] is not None
