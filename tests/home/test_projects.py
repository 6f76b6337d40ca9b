import subprocess

import pytest

from aforesaid.home.projects import Project, identify, is_within, normalise_remote


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def run(folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    return run


def test_namesakes_are_two_projects_while_worktrees_subfolders_and_clones_are_one(git, tmp_path):
    north, south = tmp_path / "north/api", tmp_path / "south/api"
    git(north, "init")
    git(south, "init")
    git(north, "commit", "--allow-empty", "-m", "Start")
    git(north, "worktree", "add", str(tmp_path / "feature"))
    git(tmp_path, "clone", str(north), "copy")
    (tmp_path / "link").symlink_to(north)

    for folder in ("north/api", "north/api/src/gone", "feature", "copy", "link"):
        assert identify(tmp_path / folder).id == str(north)
    assert identify(south).id == str(south)
    assert is_within(tmp_path / "feature", ["~/north"])
    assert not is_within(south, [north, tmp_path / "south/ap"])


def test_a_repository_that_gains_a_remote_names_its_former_id(git, tmp_path):
    folder = tmp_path / "api"
    before = identify(folder)
    git(folder, "init")
    assert identify(folder) == before

    git(folder, "remote", "add", "mirror", "https://example.test/mirror/api")
    git(folder, "remote", "add", "origin", "git@example.test:north/api.git")
    assert identify(folder) == Project("example.test/north/api", former_id=before.id)


def test_an_explicit_name_wins(git, tmp_path):
    git(tmp_path / "api", "init")
    git(tmp_path / "api", "config", "aforesaid.project", "shop #2")
    assert identify(tmp_path / "api") == Project("shop #2")
    assert identify(tmp_path / "api", override="other") == Project("other")


def test_dotfiles_under_version_control_do_not_join_the_folders_of_home(git, tmp_path):
    git(tmp_path, "init")
    assert identify(tmp_path / "notes").id == str(tmp_path / "notes")


@pytest.mark.parametrize(
    "url",
    [
        "https://example.test/north/api",
        "https://ann:not-a@password@Example.test/North/API.git/",
        "ssh://git@example.test:2222/north/api.git",
        "git@example.test:north/api.git",
        "example.test:/north/api",
    ],
)
def test_every_spelling_of_a_remote_is_one_id_without_credentials(url):
    assert normalise_remote(url) == "example.test/north/api"


@pytest.mark.parametrize("url", ["/srv/api.git", "../api", "file:///srv/api", "C:\\code\\api", ""])
def test_a_folder_is_no_remote(url):
    assert normalise_remote(url) is None
