import shutil
import subprocess
import sys

import pytest

from aforesaid.home import repositories
from aforesaid.home.projects import Project, identify, is_within, possible_pairs
from aforesaid.home.repositories import normalise_remote


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AFORESAID_HOME", str(tmp_path / ".aforesaid"))
    monkeypatch.setattr(repositories, "_GIT_TIMEOUT_S", 30)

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
    assert identify(folder) == Project("example.test/north/api", former_ids=(before.id,))


@pytest.fixture
def start(git, tmp_path):
    def make(name, remote=None):
        folder = tmp_path / name
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", f"Start {name} for {remote}")
        if remote:
            git(folder, "remote", "add", "origin", f"https://example.test/{remote}")
        identify(folder)
        return folder

    return make


def test_a_renamed_remote_is_followed_once_its_last_clone_has_it(git, start, tmp_path):
    first = start("api", "north/api")
    git(tmp_path, "clone", str(first), "second")
    git(second := tmp_path / "second", "remote", "set-url", "origin", "git@example.test:north/api")
    identify(second)

    git(first, "remote", "set-url", "origin", "https://example.test/south/shop")
    assert "example.test/north/api" not in identify(first).former_ids
    assert ("example.test/north/api", "example.test/south/shop") in [
        pair[:2] for pair in possible_pairs()
    ]
    git(second, "remote", "set-url", "origin", "https://example.test/south/shop")
    assert "example.test/north/api" in identify(second).former_ids


@pytest.mark.parametrize("by_copying", [False, True])
def test_a_moved_repository_names_its_old_folder(start, tmp_path, by_copying):
    old, new = start("api"), tmp_path / "shop"
    if by_copying:
        shutil.copytree(old, new, copy_function=shutil.copy)
        shutil.rmtree(old)
    else:
        old.rename(new)
    assert identify(new) == identify(new / "src") == Project(str(new), (str(old),))


def test_a_move_is_followed_without_git(start, tmp_path, monkeypatch):
    start("api").rename(tmp_path / "shop")
    monkeypatch.setenv("PATH", "")
    assert identify(tmp_path / "shop").former_ids == (str(tmp_path / "api"),)


def test_copies_and_forks_are_not_joined_by_their_first_commit(git, start, tmp_path):
    shutil.copytree(start("api"), tmp_path / "copy")
    assert identify(tmp_path / "copy") == Project(str(tmp_path / "copy"))

    git(tmp_path, "clone", str(start("upstream", "north/app")), "fork")
    git(tmp_path / "fork", "remote", "set-url", "origin", "https://example.test/ann/app")
    shutil.rmtree(tmp_path / "upstream")
    assert "example.test/north/app" not in identify(tmp_path / "fork").former_ids
    assert len(list(possible_pairs())) == 2


@pytest.mark.parametrize("remote", [None, "west/blog"])
def test_a_repository_that_takes_anothers_folder_gets_none_of_its_ids(git, start, remote):
    shutil.rmtree(folder := start("api"))
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Something else")
    if remote:
        git(folder, "remote", "add", "origin", f"https://example.test/{remote}")
    project = identify(folder)
    assert str(folder) not in (project.id, *project.former_ids)


def test_rewriting_the_first_commit_keeps_the_project(git, start):
    git(folder := start("api"), "commit", "--amend", "--allow-empty", "-m", "Begin")
    assert identify(folder) == Project(str(folder))


def test_a_removed_worktree_is_known_by_its_remote_or_an_earlier_visit(git, start, tmp_path):
    folder = start("api", "north/api")
    git(folder, "worktree", "add", str(tmp_path / "feature"))
    identify(tmp_path / "feature")
    git(folder, "worktree", "remove", str(tmp_path / "feature"))

    assert identify(tmp_path / "feature/src").id == "example.test/north/api"
    unseen = tmp_path / "unseen"
    assert identify(unseen).id == str(unseen)
    assert identify(unseen, remote="git@example.test:north/api.git") == Project(
        "example.test/north/api", (str(unseen),)
    )


def test_outside_git_a_session_stays_where_it_started(start, tmp_path):
    assert identify(tmp_path / "a/b", start=tmp_path / "a").id == str(tmp_path / "a")
    assert identify(tmp_path / "c", start=tmp_path / "a").id == str(tmp_path / "c")
    assert identify(start("a/api"), start=tmp_path / "a").id == str(tmp_path / "a/api")


def test_a_damaged_note_is_written_anew(start, tmp_path):
    folder = start("api")
    for note in (tmp_path / ".aforesaid/projects").iterdir():
        note.write_text("[")
    assert identify(folder) == Project(str(folder))


@pytest.mark.parametrize(("platform", "is_same"), [("darwin", True), ("linux", False)])
def test_letter_case_counts_except_on_macos(tmp_path, monkeypatch, platform, is_same):
    monkeypatch.setattr(sys, "platform", platform)
    assert is_within(tmp_path / "Secret/Caf\u00e9/a", [tmp_path / "secret/cafe\u0301"]) is is_same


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
