"""Prefect's dashboard as a user goes through it."""

import os
from pathlib import Path

from tests.waiting import wait_until


class Dashboard:
    """With GRIDLAB_SCREENSHOTS set to a folder, it keeps a picture of each page that is read."""

    def __init__(self, seen, address, login, ask):
        self.page, self.address, self._ask, self._pictures = seen.page, address, ask, 0
        self.page.locator("input[type=password]").fill(login)
        self.page.keyboard.press("Enter")
        self.page.get_by_role("link", name="Deployments").wait_for()
        # Before its login page, Prefect's own asks the API for data, and is refused.
        seen.errors[:] = [error for error in seen.errors if "401 (Unauthorized)" not in error]

    def status(self, stem, *words):
        """A study's card, once it has all these words."""

        def shown():
            keyed = {"key": {"any_": [f"{stem}-status"]}}
            cards = self._ask("artifacts/filter", artifacts=keyed)
            assert len(cards) <= 1
            return cards and all(word in cards[0]["data"] for word in words) and cards[0]

        self.page.goto(f"{self.address}/v2/artifacts/artifact/{wait_until(shown)['id']}")
        return self._card(*words)

    def first_page(self, stem, words):
        """Find a study there with these words, and click through to its card."""
        self.page.goto(self.address)
        tile = self.page.get_by_role("link", name=f"{stem}-status")
        tile.get_by_text(words).wait_for()
        self.picture()
        tile.get_by_role("heading").click()
        self.page.locator("[data-testid^=timeline-card]").wait_for()
        self.picture()
        self.page.get_by_role("link", name="Open the card").click()
        return self._card()

    def run(self, run):
        self.page.goto(f"{self.address}/v2/runs/flow-run/{run['id']}")

    def tab(self, name, *words):
        """The text of one of the open page's tabs, once it has all these words."""
        self.page.get_by_role("tab", name=name).click()
        panel = self.page.get_by_role("tabpanel", name=name)
        for word in words:
            panel.get_by_text(word).first.wait_for()
        self.picture()
        return panel.inner_text()

    def card(self, title):
        """One of the open run's cards. The browser is left on it, until `page.go_back`."""
        self.page.get_by_role("tab", name="Artifacts").click()
        link = self.page.get_by_role("link").filter(has=self.page.get_by_text(title, exact=True))
        # As a new page: after a click, Prefect's graph of any run may go on drawing, and throw.
        self.page.goto(self.address + link.get_attribute("href"))
        # The card is blank for a moment when its run's details come in beside it.
        self.page.get_by_text("State Message").wait_for()
        return self._card()

    def open_report(self, card):
        card.get_by_role("link", name="Open the report").click()
        self.page.locator("body.drawn").wait_for()
        self.picture()
        return self.page

    def picture(self):
        if folder := os.environ.get("GRIDLAB_SCREENSHOTS"):
            self._pictures += 1
            test = os.environ["PYTEST_CURRENT_TEST"].partition("::test_")[2]
            name = f"{self._pictures:03}-{test[:20]}.png"
            self.page.wait_for_timeout(500)
            self.page.screenshot(path=Path(folder, name), full_page="/v2/" in self.page.url)

    def _card(self, *words):
        card = self.page.get_by_test_id("markdown-display")
        card.locator("p").first.wait_for()
        self.picture()
        text = wait_until(card.inner_text)
        assert [word for word in words if word not in text] == []
        return card
