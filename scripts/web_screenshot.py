"""Draw docs/images/web.png from an invented vault. Run it from the repository's root:

python -m scripts.web_screenshot
"""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.support import browser, showcase
from tests.support.server import running_server

NOW = datetime(2026, 10, 15, 16, 40, tzinfo=UTC)
TARGET = Path(__file__).parents[1] / "docs/images/web.png"


def main():
    with (
        tempfile.TemporaryDirectory() as home,
        running_server(Path(home), embedding="off", clock=lambda: NOW) as server,
        browser.chromium() as chromium,
    ):
        key = server.key("harbour")
        showcase.fill(server.vault("harbour"), NOW)
        page = chromium.new_page(viewport={"width": 1280, "height": 846}, timezone_id="UTC")
        page.goto(browser.sign_in_link(server, key))
        page.reload()  # The server now knows the browser's zone.
        page.screenshot(path=TARGET)


if __name__ == "__main__":
    main()
