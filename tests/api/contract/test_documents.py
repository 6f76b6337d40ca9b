import pytest

from aforesaid import AccessDeniedError, InvalidInputError, NotFoundError
from tests.support.keys import github_token
from tests.support.talk import at, texts


def test_a_document_round_trips_is_versioned_and_is_found_by_search(vault):
    first = vault.documents.put("/memories/plan.md", "")
    second = vault.documents.put("/memories/plan.md", "  Paint the shed\r\n\n", metadata={"n": 1})
    assert (second.id, second.text) == (first.id, "  Paint the shed\r\n\n")
    assert vault.documents.get("/memories/plan.md") == second == vault.search("shed")[0].memory
    assert texts(vault.history(first.id)) == ["", second.text]


@pytest.mark.parametrize("text", [f"key {github_token()}", "<private>x</private>", "a\x00b"])
def test_a_document_that_could_not_round_trip_is_refused(vault, text):
    document = vault.documents.put("a", "clean")
    with pytest.raises(InvalidInputError, match="exactly"):
        vault.documents.put("a", text)
    with pytest.raises(InvalidInputError, match="exactly"):
        vault.edit(document.id, text=text)
    assert vault.documents.list() == [document]


def test_a_key_belongs_to_one_user_and_project(vault):
    scopes = [{}, {"user": "u"}, {"project": "p"}]
    for scope in scopes:
        vault.documents.put("k", str(scope), **scope)
    assert [texts(vault.documents.list(**scope)) for scope in scopes] == [[str(s)] for s in scopes]


def test_listing_goes_by_literal_prefix_in_byte_order(vault):
    for key in ("a/é", "a/b", "a/B", "a%c", "ab"):
        vault.documents.put(key, "x")
    assert [d.key for d in vault.documents.list("a/")] == ["a/B", "a/b", "a/é"]
    assert [d.key for d in vault.documents.list("a%")] == ["a%c"]


def test_two_current_documents_never_share_a_key(vault):
    first = vault.documents.put("a", "first")
    vault.documents.put("b", "other")
    with pytest.raises(InvalidInputError, match="already"):
        vault.documents.move("a", "b")
    with pytest.raises(NotFoundError):
        vault.documents.move("missing", "c")
    vault.retire(first.id)
    assert vault.documents.move("b", "a").key == "a"
    with pytest.raises(InvalidInputError, match="already"):
        vault.reinstate(first.id)


def test_an_expired_document_frees_its_key(vault):
    vault.documents.put("a", "stale", expires_at=at(1, 1))
    assert vault.documents.get("a") is None
    assert vault.documents.put("a", "fresh").version == 1


def test_a_model_writes_no_document_in_an_excluded_project_or_during_a_pause(vault):
    vault.documents.put("a", "before")
    vault.admin.set_policy(excluded_projects=["secret"])
    with pytest.raises(AccessDeniedError, match="project"):
        vault.documents.put("a", "hush", project="secret")
    vault.admin.pause()
    for key in ("a", "b"):
        with pytest.raises(AccessDeniedError, match="paused"):
            vault.documents.put(key, "hush")
    vault.documents.put("c", "on purpose", origin="person")
    assert texts(vault.list(oldest_first=True)) == ["before", "on purpose"]


def test_metadata_that_only_python_finds_equal_is_a_change(vault):
    for value in (0, False, 0.0):
        vault.documents.put("a", "x", metadata={"done": value})
        assert repr(vault.documents.get("a").metadata["done"]) == repr(value)
