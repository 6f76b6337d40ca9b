"""The edges of the pages, over plain HTTP."""

import gc
import html
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aforesaid.api.vault import Vault
from aforesaid.server.config import Limits
from aforesaid.values import checks, moments
from tests.support.server import running_server


def talk(vault, count, **labels):
    messages = [{"role": "user", "content": f"Message number {n}."} for n in range(count)]
    return vault.capture(messages, **labels).memories


def follow(http, page, rel):
    link = re.search(rf'rel="{rel}" href="([^"]*)"', page.text)
    return link and http.get(html.unescape(link[1]))


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("/", "aforesaid setup"),
        ("/search", "aforesaid import"),
        ("/search?q=anything", "Try other words"),
        ("/notes", "Write one here"),
        ("/told", "aforesaid setup"),
        ("/status", "nothing to index"),
    ],
)
def test_an_empty_vault_says_what_to_do_next(visitor, path, advice):
    assert advice in visitor().get(f"/ui{path}").text


def test_paging_through_a_session_shows_each_message_once(visitor, vault):
    messages, http = talk(vault, 130, session="a/b?c&d", said_at=moments.now()), visitor()
    page, shown = http.get("/ui/session", params={"id": "a/b?c&d"}), []
    while page:
        shown += re.findall(r'id="m-(\w+)"', page.text)
        page = follow(http, page, "next")
    assert shown == [message.id for message in messages]
    at = http.get("/ui/session", params={"id": "a/b?c&d", "at": messages[120].id})
    assert f'id="m-{messages[120].id}"' in at.text
    assert f'id="m-{messages[119].id}"' in follow(http, at, "prev").text


def test_paging_through_blocks_shows_each_once_and_a_tried_prompt_is_only_a_search(visitor, vault):
    note, http = vault.remember("Always on", pinned=True), visitor()
    for number in range(12):
        vault.through(f"hook-{number}").recall("Anything at all")
    for _ in range(12):
        http.send_form("/ui/told", prompt="Anything at all")
    page, surfaces = http.get(f"/ui/told?memory={note.id}"), []
    while page:
        surfaces += re.findall(r"through <bdi>(.*?)</bdi>", page.text)
        page = follow(http, page, "next")
    assert surfaces == [f"hook-{number}" for number in reversed(range(12))]
    assert len(vault.injections()) == 12
    assert [entry.surface for entry in vault.log(action="searched")] == ["web"] * 12


def test_search_narrows_by_every_filter(visitor, vault):
    usual = {"project": "shop", "source": "codex", "said_at": datetime(2026, 3, 5, 12, tzinfo=UTC)}
    wanted = vault.remember("Zebra wanted", **usual)
    for number, change in enumerate(
        [
            {"project": "billing"},
            {"source": "gemini"},
            {"kind": "lesson"},
            {"user": "ann"},
            {"said_at": usual["said_at"] - timedelta(days=3)},
            {"said_at": usual["said_at"] + timedelta(days=3)},
        ]
    ):
        vault.remember(f"Zebra {number}", **usual | change)
    filters = "project=shop&source=codex&kind=fact&since=2026-03-04&until=2026-03-06&user="
    for query in ("zebra", ""):
        page = visitor().get(f"/ui/search?q={query}&{filters}").text
        assert re.findall(r"/ui/memories/(\w+)", page) == [wanted.id]


def test_links_and_forms_stay_with_the_chosen_user(visitor, vault):
    note, http = vault.remember("Likes tea", user="a&b"), visitor()
    page = http.get(f"/ui/memories/{note.id}", params={"user": "a&b"}).text
    addresses = re.findall(r'(?:href|action)="(/ui/(?!static)[^"]+)"', page)
    assert addresses and all("user=a%26b" in address for address in addresses)
    assert "Likes tea" in http.send_form("/ui/export", format="jsonl", everybody="on").text
    assert "Likes tea" not in http.send_form("/ui/export", format="jsonl").text


def test_a_vault_that_requires_a_user_asks_for_one(visitor, vault):
    vault.admin.set_policy(require_user=True)
    http = visitor()
    assert '<input name="user"' in http.get("/ui/").text
    vault.remember("Likes tea", user="ann")
    assert re.search('(?s)Choose a user.*<option value="ann">', http.get("/ui/").text)
    assert "Likes tea" in http.get("/ui/notes?user=ann").text
    assert "Indexing" in http.get("/ui/status").text


@pytest.mark.parametrize("query", ["", "what=session", "what=project&name=+", "what=user&name=ann"])
def test_forgetting_nothing_in_particular_is_refused(visitor, vault, query):
    talk(vault, 1, user="ann")
    assert visitor(user="ann").send_form(f"/ui/forget?{query}", shown="1").status_code == 400
    assert vault.count(user="ann") == 1


def test_nothing_is_erased_that_the_preview_did_not_count(visitor, vault):
    talk(vault, 3, session="s")
    answer = visitor().send_form("/ui/forget?what=session&name=s", shown="2")
    assert (answer.status_code, vault.count()) == (409, 3)
    assert "This erases 3 memories" in answer.text


def test_an_edit_does_not_overwrite_a_change_that_it_has_not_seen(visitor, vault):
    note = vault.remember("First words")
    vault.edit(note.id, text="A colleague's words")
    answer = visitor().send_form(f"/ui/memories/{note.id}/edit", text="My words", version="1")
    assert "changed while you were editing" in answer.text
    assert "My words</textarea>" in answer.text
    assert vault.get(note.id).text == "A colleague's words"


def test_saving_an_untouched_text_keeps_its_line_breaks(visitor, vault):
    note = vault.remember("One\r\nTwo\nThree")
    typed = {"text": "One\r\nTwo\r\nThree", "because": "", "version": "1"}
    assert visitor().send_form(f"/ui/memories/{note.id}/edit", **typed).status_code == 200
    assert vault.get(note.id) == note


def test_the_longest_memory_can_be_read_and_edited(visitor, vault):
    text = "é " * (checks.MAX_TEXT_BYTES // 3 - 10)
    note, http = vault.remember("Short"), visitor()
    page = http.send_form(f"/ui/memories/{note.id}/edit", text=f"{text}end", version="1")
    assert f"{text}end" in page.text
    refused = http.send_form(f"/ui/memories/{note.id}/edit", text=text + "x" * 99, version="2")
    assert "over the limit of 2 MiB" in refused.text


@pytest.mark.parametrize(
    ("change", "typed", "cause"),
    [
        ("expiry", {"day": "2001-01-01"}, "That day is over"),
        ("expiry", {"day": "14/03/2099"}, "is not a day"),
        ("supersede", {"by": "abcdef99"}, "There is no memory"),
        ("supersede", {"by": "abcdef99", "text": "Both"}, "Either write"),
        ("supersede", {"by": "abcdef99", "because": "It is faster"}, "A reason goes with"),
        ("outcome", {"text": "  "}, "is empty"),
    ],
)
def test_a_refused_change_names_the_cause_and_keeps_what_was_typed(
    visitor, vault, change, typed, cause
):
    note = vault.remember("A note")
    answer = visitor().send_form(f"/ui/memories/{note.id}/{change}", **typed)
    assert answer.status_code == 400
    assert all(words in answer.text for words in (cause, *typed.values()))
    assert vault.list() == [note]


def test_a_memory_is_superseded_by_one_that_exists_and_an_expiry_is_lifted(visitor, vault):
    old = vault.remember("Old")
    new, http = vault.remember("New", expires_at=moments.now() + timedelta(days=1)), visitor()
    assert new.id in http.send_form(f"/ui/memories/{old.id}/supersede", by=new.short_id).url.path
    http.send_form(f"/ui/memories/{new.id}/expiry", day="")
    assert (vault.get(old.id).superseded_by, vault.get(new.id).expires_at) == (new.id, None)


def test_a_document_is_shown_exactly(visitor, vault):
    vault.documents.put("/memories/plan.md", "# Plan\n\n*not emphasis*")
    [document] = vault.list(kind="document")
    assert "# Plan\n\n*not emphasis*" in visitor().get(f"/ui/memories/{document.id}").text


@pytest.mark.parametrize(
    "path",
    ["/notes?project=nope", "/notes?page=9", "/search?page=9", "/?page=9", "/told?memory=ID"],
)
def test_an_empty_list_in_a_full_vault_does_not_say_that_the_vault_is_empty(visitor, vault, path):
    vault.remember("Always on", pinned=True)
    vault.recall("Anything at all")
    page = visitor().get(f"/ui{path}".replace("ID", vault.remember("Never given").id)).text
    assert re.search("Nothing matches|Nothing is on this page", page)
    assert " yet</h2>" not in page


def test_a_form_that_comes_twice_at_once_acts_once(visitor, vault):
    http, form = visitor(), {"text": "Ship on Tuesdays", "nonce": "1"}
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: http.send_form("/ui/notes", **form), range(2))
    [note] = vault.list()
    assert first.url == second.url
    for _ in range(2):
        erased = http.send_form(f"/ui/forget?what=memory&name={note.id}", shown="1", nonce="2")
        assert "Erased 1 memory" in erased.text


def test_a_new_note_names_a_new_project_or_a_known_one_by_its_short_name(visitor, vault):
    vault.remember("First", project="git.example.test/harbour/shop")
    for project in ("harbour/shop", " garden "):
        visitor().send_form("/ui/notes", text="Another", project=project)
    counts = {project.name: project.count for project in vault.projects()}
    assert counts == {"git.example.test/harbour/shop": 2, "garden": 1}


def test_a_pin_is_promised_only_if_recall_gives_it(visitor, vault):
    http = visitor()
    for text in ("Short.", "Long words. " * 250):
        note = vault.remember(text)
        page = http.send_form(f"/ui/memories/{note.id}/pin").text
        is_given = note.short_id in vault.recall("hello").text
        assert ("starts with it" in page, "no room" in page) == (is_given, not is_given)
    assert ("no room" in http.get("/ui/notes?show=pinned").text) == (not is_given)


def test_notes_says_that_a_pin_has_expired(visitor, vault):
    vault.remember("For today", pinned=True, expires_at=moments.now() - timedelta(seconds=1))
    assert "1 memory expired and was erased" in visitor().get("/ui/notes?show=pinned").text


def test_a_block_of_pins_alone_gets_one_verdict(visitor, vault):
    vault.remember("Never deploy on a Friday.", pinned=True)
    page = visitor().send_form("/ui/told", prompt="How tall is Everest?").text
    assert "Only 1 memory that the session gets whatever the prompt" in page
    assert "Shut" not in page


def test_status_says_what_is_off_and_what_it_cannot_show(visitor, vault):
    vault.remember("A note")
    page = visitor().get("/ui/status").text
    assert "Embedding is off" in page
    assert "by meaning" not in page
    assert "Only an admin key can see whether anything failed" in page


def test_an_export_takes_the_chosen_project_and_is_named_for_it(visitor, vault):
    for project in ("Łódź/shop", "garden"):
        vault.remember(f"A note of {project}", project=project)
    http = visitor()
    assert "<bdi>garden</bdi></strong> alone" in http.get("/ui/status?project=garden").text
    file = http.send_form("/ui/export?project=garden", format="markdown")
    assert ("of garden" in file.text, "shop" in file.text) == (True, False)
    assert 'filename="aforesaid-garden-' in file.headers["Content-Disposition"]
    assert "of Łódź" in http.send_form("/ui/export?project=Łódź/shop", format="markdown").text


def test_search_finds_an_id_and_words_a_bad_date(visitor, vault):
    note, http = vault.remember("Likes tea"), visitor()
    vault.retire(note.id)
    assert "Likes tea" in http.get(f"/ui/search?q={note.short_id.upper()}").text
    assert "is not a day such as" in http.get("/ui/search?since=0002-12-01").text


FIELDS = "q user project source kind since until page id at show memory before form done erased"
ODD = ["\0", "-1", "²", "9" * 15, "9" * 5000, "0001-01-01", "9999-12-31", "s", "forget", '"']


def test_no_address_makes_a_page_fail(visitor, vault):
    talk(vault, 1, session="s", said_at=datetime(1000, 1, 2, tzinfo=UTC))
    http = visitor()

    @settings(max_examples=200)
    @given(
        path=st.sampled_from(["", "search", "session", "notes", "told", "status", "memories/%00"]),
        query=st.dictionaries(st.sampled_from(FIELDS.split()), st.sampled_from(ODD), max_size=3),
        zone=st.sampled_from(["Pacific/Kiritimati", "Nowhere/Land", "America", "../x", ""]),
    )
    def check(path, query, zone):
        http.cookies["aforesaid_zone"] = zone
        assert http.get(f"/ui/{path}", params=query).status_code in (200, 400, 404, 413)

    check()


def test_an_export_keeps_its_vault_open_while_other_vaults_come_and_go(
    tmp_path, visitor, monkeypatch
):
    export = Vault.export

    def overtaken(vault, **options):
        lines = export(vault, **options)

        def after_an_eviction():
            server.vault("another")
            gc.collect()
            yield from lines

        return after_an_eviction()

    with running_server(tmp_path, embedding="off", limits=Limits(open_vaults=1)) as server:
        server.vault().remember("Likes tea")
        http = visitor(server.key(), at=server)
        monkeypatch.setattr(Vault, "export", overtaken)
        assert "Likes tea" in http.send_form("/ui/export", format="jsonl").text


def test_a_user_sees_their_own_pause_and_no_other(visitor, vault):
    vault.admin.pause(user="ann")
    assert "Capture is paused" in visitor(user="ann").get("/ui/status").text
    assert "paused for this user" in visitor().get("/ui/status?user=ann").text
    assert "Capture is paused" not in visitor(user="bo").get("/ui/status").text


def test_a_note_that_was_picked_out_by_rule_waits_for_review(visitor, vault):
    vault.capture([{"role": "user", "content": "From now on, always use tabs."}])
    (note,) = vault.list(kind="preference")
    assert f"/memories/{note.id}/accept" in visitor().get("/ui/notes?show=review").text


def test_a_shared_copy_that_lags_behind_is_pointed_out(visitor, vault):
    note, http = vault.remember("The port is 7101."), visitor(rights="admin")
    vault.share(note.id)
    page, lags = f"/ui/memories/{note.id}", "has not changed with it"
    assert lags not in http.get(page).text
    vault.edit(note.id, text="The port is 7102.")
    assert lags in http.get(page).text
    http.send_form(f"{page}/share")
    assert lags not in http.get(page).text
    assert lags in http.send_form(f"{page}/retire").text


def test_a_pin_that_was_marked_as_not_relevant_is_not_said_to_start_sessions(visitor, vault):
    note = vault.remember("Always on", pinned=True)
    vault.dismiss(note.id)
    assert not vault.recall("Hello there").text
    assert not re.search("starts with it|no room", visitor().get(f"/ui/memories/{note.id}").text)
