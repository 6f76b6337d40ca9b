import pytest

import aforesaid
from aforesaid import InvalidInputError, Settings


def test_the_environment_wins_over_the_file_and_an_argument_over_both(tmp_path, monkeypatch):
    saved = "\ufeffbudget_tokens = 1\r\nbrief = false\r\nidle_exit_s = 1\r\n"
    (tmp_path / "config.toml").write_bytes(saved.encode())
    monkeypatch.setenv("AFORESAID_BUDGET_TOKENS", "2")
    monkeypatch.setenv("AFORESAID_IDLE_EXIT_S", "2")
    settings = Settings.load(home=tmp_path, idle_exit_s=3)
    assert (settings.brief, settings.budget_tokens, settings.idle_exit_s) == (False, 2, 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("budget = 5", "no setting 'budget'"),
        ("budget_tokens = -5", "not a valid budget_tokens. Give a whole number"),
        ("embedding = 'later'", "not a valid embedding. Give one of inline, background, off"),
        ("brief = ", "Cannot read"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(tmp_path, line, cause):
    (tmp_path / "config.toml").write_text(line)
    with pytest.raises(InvalidInputError, match=cause) as refusal:
        Settings.load(home=tmp_path)
    assert "config.toml" in str(refusal.value)


def test_the_home_folder_may_be_given_as_text(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with aforesaid.open(settings=Settings(home="~/memory", embedding="off")) as vault:
        assert vault.admin.status().location == str(tmp_path / "memory/vault.db")
