"""The main paths, in real Chromium."""

import json
import re
from contextlib import closing
from datetime import UTC, datetime

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from aforesaid.home import failures
from aforesaid.server.web import wording
from aforesaid.values import moments
from tests.support import showcase
from tests.support.browser import DESKTOP, PHONE, chromium, find_chromium, sign_in_link
from tests.support.connector import Connector, rpc
from tests.support.profile import Profile

PATIENCE_MS = 90_000


# Not for the whole session: Playwright keeps an event loop running, which other tests would meet.
@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("Chromium is not installed; run .ci/install/chromium.sh")
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    """A page in Tokyo. A script error, a dialog or a breach of the policy fails the test."""
    troubles = []
    with closing(browser.new_context(viewport=DESKTOP, timezone_id="Asia/Tokyo")) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Security Policy" in line.text and troubles.append(line))
        yield page
    assert not troubles


@pytest.fixture
def page(tab, server, name):
    """Signed in with an admin key."""
    tab.goto(sign_in_link(server, server.key(name, rights="admin", name="Ann's laptop")))
    tab.visit = lambda path: tab.goto(f"{server.url}/ui{path}")
    return tab


@pytest.fixture
def known(vault):
    return showcase.fill(vault, moments.now(), days=10)


def press(page, label):
    """Click the button or link with this label, and wait for the page that it leads to."""
    button, link = (page.get_by_role(role, name=label, exact=True) for role in ("button", "link"))
    with page.expect_navigation():
        button.or_(link).click()


def section(page, heading):
    return page.locator("section", has=page.get_by_role("heading", name=heading))


def test_the_ui_command_opens_the_local_vault_signed_in(tab, tmp_path):
    with Profile(tmp_path) as profile:
        profile.run("connect", "claude-code", "--yes")
        link = profile.run("ui").strip()
        profile.submit("The staging database is called heron.")

        tab.goto(link)
        assert "link" not in tab.url
        press(tab, "The staging database is called heron.")
        press(tab, "Status")
        agent = section(tab, "Agents").get_by_role("listitem").filter(has_text="Claude Code")
        expect(agent).to_contain_text(re.compile(r"connected\s+Last fired"))
        assert not accessibility_faults(tab)

        press(tab, "Sign out")
        tab.goto(link)
        expect(tab.get_by_role("alert")).to_contain_text("used already")
        expect(tab.get_by_role("main")).to_contain_text("aforesaid ui")

        tab.goto(profile.run("ui").strip())
        press(tab, "Search")
        profile.run("stop")
        tab.get_by_role("searchbox").fill("heron")
        expect(tab.get_by_role("alert")).to_contain_text("Run aforesaid ui to open it again")


def test_a_shared_server_asks_for_a_key_and_then_shows_the_page_that_was_wanted(
    tab, server, name, vault
):
    note, key = vault.remember("Ship on Tuesdays"), server.key(name)
    tab.goto(f"{server.url}/ui/memories/{note.id}")
    tab.get_by_label("Key").fill("mk_wrong")
    press(tab, "Sign in")
    expect(tab.get_by_role("alert")).to_contain_text("does not know that key")
    tab.get_by_label("Key").fill(f" {key} ")
    press(tab, "Sign in")
    expect(tab.get_by_role("article")).to_contain_text("Ship on Tuesdays")
    assert key not in tab.url + tab.content() + json.dumps(tab.context.cookies())
    assert "session" not in tab.evaluate("document.cookie")


def test_search_runs_as_one_types_and_works_from_the_keyboard(page, known):
    with page.expect_navigation():
        page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("rotating certificate")
    expect(page).to_have_url(re.compile(r"q=rotating\+certificate$"))
    assert {"Rotate", "certificates"} <= set(page.locator("mark").all_inner_texts())

    page.get_by_role("searchbox").fill("invoice queue")
    page.get_by_label("Kind").select_option("decision")
    expect(page).to_have_url(re.compile(r"q=invoice\+queue&kind=decision$"))
    page.reload()
    expect(page.locator("#results li")).to_have_count(1)
    page.get_by_role("searchbox").press("ArrowDown")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.url.endswith(known.decision.id)


def test_days_are_those_of_the_browser(page, vault):
    said_at = datetime(2026, 1, 9, 15, 30, tzinfo=UTC)  # Half past midnight in Tokyo.
    vault.capture([{"role": "user", "content": "Late deploy"}], session="s", said_at=said_at)
    page.visit("/?since=2026-01-10&until=2026-01-10")
    expect(section(page, "Saturday 10 January 2026")).to_contain_text("00:30")
    page.get_by_label("From").fill("2026-01-09")
    page.get_by_label("To", exact=True).fill("2026-01-09")
    press(page, "Apply")
    expect(page.get_by_role("main")).to_contain_text("Nothing matches these filters")


def test_the_timeline_leads_to_a_rendered_conversation(page, known):
    page.reload()
    expect(page.locator(".chart")).to_contain_text("opencode")
    with page.expect_navigation():
        page.get_by_label("Project").select_option(label="harbour/billing")
    expect(page.locator(".chart")).not_to_contain_text("opencode")
    press(page, showcase.QUEUE[0])
    expect(page.locator(".turn")).to_have_count(4)
    expect(page.locator(".prose strong")).to_have_text("lock contention")
    expect(page.get_by_role("cell", name="4,800 ms")).to_be_visible()
    expect(page.locator("pre .nf")).to_have_text("enqueue")


def test_a_memory_shows_where_it_came_from_and_when_it_was_recalled(page, known):
    page.visit(f"/memories/{known.decision.short_id}")
    expect(section(page, "Where it came from")).to_contain_text("Good, go with the queue.")
    expect(section(page, "What it supersedes")).to_contain_text(known.direct.text)
    expect(section(page, "When a model was told")).to_contain_text("Why do invoice writes")
    expect(section(page, "Versions")).to_contain_text("Outcome recorded")
    page.visit(f"/memories/{known.talk[2].id}")
    expect(section(page, "In its conversation")).to_contain_text("month-end load test passes")
    expect(section(page, "Notes that came from it")).to_contain_text(known.decision.text)


def test_a_note_is_written_corrected_and_superseded(page, vault):
    press(page, "Notes")
    press(page, "New note")
    page.get_by_label("What should be remembered?").fill("The cache TTL is 6 seconds")
    page.get_by_role("combobox", name="Kind").select_option("decision")
    press(page, "Save")
    [note] = vault.list()

    press(page, "Edit")
    page.get_by_label("Text").fill("The cache TTL is\n60 seconds")
    page.get_by_label("Because").fill("prices change by the minute")
    press(page, "Save")
    expect(section(page, "Versions")).to_contain_text("The cache TTL is 6 seconds")
    press(page, "Pin")
    press(page, "Outcome")
    page.get_by_label("What came of it?").fill("Too many misses")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    press(page, "Expiry")
    page.get_by_label("Keep until").fill("2099-03-14")
    press(page, "Save")
    expect(page.get_by_text("expires 14 Mar 2099")).to_be_visible()
    changed = vault.get(note.id)
    assert (changed.text, changed.because, changed.outcome, changed.pinned) == (
        "The cache TTL is\n60 seconds",
        "prices change by the minute",
        "Too many misses",
        True,
    )
    assert changed.expires_at == datetime(2099, 3, 14, 15, tzinfo=UTC)

    press(page, "Supersede")
    page.get_by_label("What holds now?").fill("The cache TTL is 300 seconds")
    press(page, "Save")
    [successor] = vault.list()
    assert (successor.text, successor.kind) == ("The cache TTL is 300 seconds", "decision")
    assert successor.pinned
    page.visit("/notes?show=retired")
    press(page, "Reinstate")
    assert [one.id for one in vault.list()] == [note.id]


@pytest.mark.parametrize("verdict", ["Accept", "Reject"])
def test_a_note_by_a_model_is_reviewed(page, vault, verdict):
    note = vault.remember("The team prefers tabs", origin="model")
    press(page, "Notes")
    press(page, "To review 1")
    press(page, verdict)
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert bool(vault.get(note.id).retired_at) == (verdict == "Reject")


def test_forgetting_shows_what_will_go_first(page, vault, known):
    before = vault.count(state="any")
    page.visit("/session?id=month-end")
    press(page, "Forget this session…")
    expect(section(page, "What will go")).to_contain_text(known.decision.text)
    assert vault.count(state="any") == before
    page.get_by_label("Also erase 1 answer").check()
    press(page, "Erase for good")
    expect(page.get_by_role("status")).to_have_text("Erased 7 memories for good.")
    assert vault.count(state="any") == before - 7
    page.visit("/told")
    expect(page.locator("#injections")).to_contain_text("has since been erased")
    assert "contention" not in page.content()

    page.visit(f"/?project={showcase.SHOP}")
    press(page, "Forget this project…")
    press(page, "Erase for good")
    assert showcase.SHOP not in [project.name for project in vault.projects()]
    assert vault.get(known.pinned.id)

    page.visit(f"/memories/{known.pinned.id}")
    press(page, "Forget…")
    press(page, "Erase for good")
    assert vault.get(known.pinned.id) is None


def test_a_prompt_is_tried_without_counting_as_told(page, vault, known):
    vault.edit(known.pinned.id, pinned=False)
    press(page, "Prompts")
    told = page.locator("#injections")
    expect(told).to_contain_text(re.compile(r"Why do invoice writes.*\d+ tokens.*score", re.S))

    page.get_by_role("textbox").fill("When were the staging certificates rotated?")
    press(page, "Show the block")
    expect(page.locator("#trial pre")).to_contain_text(re.compile("<memory_context>.*Rot", re.S))
    expect(told).not_to_contain_text("certificates")

    page.get_by_role("textbox").fill("thanks")
    press(page, "Show the block")
    expect(page.locator("#trial")).to_contain_text("It would get no memories")
    expect(page.locator("#trial")).to_contain_text(wording.verdict([], vault.recall("thanks").gate))

    page.go_back()
    expect(page.locator("#trial pre")).to_contain_text("Rot")
    page.reload()
    expect(page.locator("#trial pre")).to_contain_text("Rot")
    expect(page.get_by_role("textbox")).to_have_value(re.compile("staging certificates"))


def test_a_draft_survives_a_reload_back_and_the_end_of_a_sign_in(page, server, name, vault):
    page.visit("/notes?form=new")
    words = page.get_by_label("What should be remembered?")
    words.fill("Ship on Tuesdays")
    page.get_by_label("Pin it").check()
    page.reload()
    press(page, "Status")
    page.go_back()
    expect(words).to_have_value("Ship on Tuesdays")

    other = page.context.new_page()
    other.goto(page.url)
    press(other, "Sign out")
    press(page, "Save")
    expect(page.get_by_label("Your words")).to_have_value("Ship on Tuesdays")
    page.get_by_label("Key").fill(server.key(name))
    press(page, "Sign in")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").dblclick()
    assert [(note.text, note.pinned) for note in vault.list()] == [("Ship on Tuesdays", True)]
    page.visit("/notes?form=new")
    expect(words).to_have_value("")


def test_a_restored_draft_does_not_overwrite_a_change_that_it_has_not_seen(page, vault):
    note = vault.remember("First words")
    page.visit(f"/memories/{note.id}?form=edit")
    page.get_by_label("Text").fill("My words")
    vault.edit(note.id, text="A colleague's words")
    page.reload()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed while you were editing")
    page.reload()
    press(page, "Save")
    assert vault.get(note.id).text == "My words"


def test_filters_agree_with_their_results_after_back_and_while_a_date_is_typed(page, vault):
    vault.remember("Likes tea", project="garden")
    page.visit("/notes")
    with page.expect_navigation():
        page.get_by_label("Project").select_option("garden")
    page.go_back()
    expect(page.get_by_label("Project")).to_have_value("")

    page.visit("/search")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.get_by_label("From").press_sequentially("12012020", delay=200)
    expect(page).to_have_url(re.compile("since=2020-12-01"))
    assert [url.partition("?")[2] for url in asked if "?" in url] == ["since=2020-12-01"]


def test_a_bar_opens_the_day_that_it_counts_from_the_first_page_on(tab, server, name, vault):
    said_at = datetime(2026, 1, 9, 15, 30, tzinfo=UTC)  # The 10th in Tokyo.
    vault.capture([{"role": "user", "content": "Late deploy"}], session="s", said_at=said_at)
    tab.goto(sign_in_link(server, server.key(name)))
    with tab.expect_navigation():
        tab.locator(".plot a[href*='since=2026-01-10']").click()
    expect(section(tab, "Saturday 10 January 2026")).to_contain_text("Late deploy")


def test_status_revokes_keys_and_grants_and_exports(page, server, name, vault):
    vault.remember("Łódź has the warehouse")
    bot = server.key(name, name="Support bot")
    failures.record("proxy", "The upstream did not answer.")
    with server.http() as http:
        token = Connector(http).connect(bot)["access_token"]
        press(page, "Status")
        expect(section(page, "Recent failures")).to_contain_text("The upstream did not answer.")
        for part, who in (("#grants", "Assistant"), ("#keys", "Support bot")):
            page.locator(f"{part} summary", has_text=who).click()
            expect(page.locator(".confirm[open]")).to_contain_text(f"Revoke {who}?")
            press(page, "Revoke for good")
            expect(page.locator(part)).not_to_contain_text(who)
        assert rpc(http, token).status_code == rpc(http, bot).status_code == 401

    with page.expect_download() as download:
        page.get_by_role("button", name="JSON Lines").click()
    assert download.value.path().read_text("utf-8") == "".join(vault.export())


def test_a_memory_full_of_markup_stays_text_on_every_page(page, server, name, vault):
    bait = f"{server.url}/bait"
    tag = f"""</textarea></title>"'><img src={bait} onerror=alert(1)>{{{{7*7}}}}"""
    text = (
        f"zebra {tag} <script>alert(2)</script><style>*{{display:none}}</style>\n\n"
        f'<iframe src="{bait}"></iframe><meta http-equiv="refresh" content="0;{bait}">\n\n'
        f"![chart]({bait}) [click](javascript:alert(3)) [out](/ui/sign-out)\n\n"
        f"~~~{tag}\n</code></pre><svg onload=alert(4)>\n~~~\n\n{'x' * 400}"
    )
    labels = dict.fromkeys(("project", "session", "source", "agent", "author"), tag)
    message = {"role": "user", "content": text, "name": tag, "metadata": {tag: tag}}
    [said] = vault.capture([message], **labels).memories
    note = vault.remember(text, because=text, cites=[said.id], pinned=True, **labels)
    vault.record_outcome(note.id, text)
    vault.remember("Of another user", user=tag)
    vault.through(tag).recall("zebra")
    server.key(name, name=tag, user=tag)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size(PHONE)

    def check():
        assert "<img src=" in page.get_by_role("main").text_content(), page.url
        live = "main :is(img, script, style, iframe, meta, [onerror], [onload], a[href^=java])"
        assert page.locator(live).count() == 0, page.url
        assert not scrolls_sideways(page), page.url

    memories = [f"/memories/{said.id}", f"/memories/{note.id}?form=edit"]
    for path in ["/notes", "/told", "/status", "/search?q=zebra", "/search", *memories]:
        page.visit(path)
        check()
    assert page.get_by_role("textbox", name="Text").input_value() == text
    assert page.locator("#memory pre.verbatim").text_content() == text

    page.visit("/search")
    page.get_by_role("searchbox").fill(tag)
    expect(page.locator("mark").first).to_be_visible()
    check()
    page.visit("/told")
    page.get_by_role("textbox").fill(text)
    press(page, "Show the block")
    check()
    page.visit("/")
    check()
    with page.expect_navigation():
        page.locator("a.cover").last.click()
    check()
    press(page, "Forget this session…")
    check()
    assert all(url.startswith(f"{server.url}/ui/") for url in requested)


@pytest.mark.parametrize(("size", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_every_page_is_accessible_and_fits_its_screen(page, server, name, known, size, scheme):
    with server.http() as http:
        Connector(http).connect(server.key(name))
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    for path in (
        "/?done=edit",
        "/?user=nobody",
        "/session?id=month-end",
        "/search?q=invoice",
        f"/memories/{known.talk[1].id}?form=edit",
        f"/memories/{known.decision.id}?form=supersede",
        f"/memories/{known.drafted.id}?form=expiry",
        f"/memories/{known.direct.id}",
        "/forget?what=session&name=month-end",
        "/notes?form=new",
        "/notes?show=review",
        "/status",
        "/nowhere",
        "/sign-in",
        "/told",
    ):
        page.visit(path)
        if path == "/told":
            page.get_by_role("textbox").fill("What is the cache TTL?")
            press(page, "Show the block")
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert not accessibility_faults(page), path
        assert not scrolls_sideways(page), path


def accessibility_faults(page):
    """Every violation that axe finds, however minor."""
    violations = Axe().run(page).response["violations"]
    return [(one["id"], node["html"]) for one in violations for node in one["nodes"]]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_a_rule_is_in_the_profile_and_can_be_removed(page, vault):
    said = [{"role": "user", "content": "From now on, always use tabs."}]
    vault.capture(said, session="s", project="shop")
    page.visit("/notes?show=profile")
    expect(page.get_by_text("picked out by rule")).to_be_visible()
    press(page, "Remove")
    assert vault.profile(project="shop").hits == []


def test_a_turns_steps_lead_to_a_files_history_and_it_can_be_shared(page, vault):
    said = [
        {"role": "user", "content": "Make the consumer survive restarts"},
        {"role": "assistant", "content": "It now waits, because the broker drops early messages."},
    ]
    steps = [{"run": "make <b>", "error": "No rule"}, {"edit": "src/queue.py"}]
    _, answer = vault.capture(said, session="s", turn="1", steps=steps).memories
    page.visit("/")
    expect(page.locator("#recap")).to_contain_text("broker drops")
    page.visit(f"/memories/{answer.id}")
    expect(page.locator("#steps")).to_contain_text("make <b>")
    page.get_by_role("link", name="src/queue.py").click()
    page.get_by_role("link", name="broker drops").click()
    press(page, "Share")
    assert [one.text for one in vault.list(shared=True)] == [answer.text]
    press(page, "Stop sharing")
    assert vault.list(shared=True) == []


def test_a_quotation_is_marked_as_not_relevant_and_let_back(page, vault):
    note, prompt = vault.remember("The cache TTL is 60 seconds"), "What is the cache TTL?"
    assert vault.recall(prompt).hits
    page.visit("/told")
    press(page, "Not relevant")
    assert not vault.recall(prompt).hits
    page.visit(f"/memories/{note.id}")
    press(page, "Undo")
    assert vault.recall(prompt).hits
