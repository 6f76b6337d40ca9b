"""The consent page in a real browser, whose own rules on forms and redirects then apply."""

from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support.browser import PHONE, chromium, find_chromium
from tests.support.connector import Connector
from tests.support.server import running_server


@pytest.mark.skipif(not find_chromium(), reason="Chromium is not installed")
def test_a_person_mistypes_their_key_and_then_allows_reading(tmp_path):
    with (
        running_server(tmp_path / "ours", embedding="off") as server,
        running_server(tmp_path / "theirs", embedding="off") as other_site,
        server.http() as http,
        chromium() as browser,
    ):
        callback = f"{other_site.url}/health"
        app = Connector(http, redirect_uris=[callback])
        page = browser.new_page(viewport=PHONE)
        page.set_default_timeout(120_000)
        page.goto(str(app.visit(redirect_uri=callback).url))
        page.get_by_role("radio", name="Read Search").check()
        page.get_by_label("Your key").fill("mk_mistyped")
        page.get_by_role("button", name="Allow").click()
        assert "does not know that key" in page.get_by_role("alert").inner_text()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert Axe().run(page).response["violations"] == []
        page.get_by_label("Your key").fill(server.key())
        page.get_by_label("Your key").press("Enter")
        page.wait_for_url(f"{callback}?*")
        [code] = parse_qs(urlsplit(page.url).query)["code"]
        assert app.redeem(code, redirect_uri=callback).json()["scope"] == "memory:read"
