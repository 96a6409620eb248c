"""Opening pages in Chromium, and reading the explorer."""

import json
import shutil
from contextlib import contextmanager
from urllib.parse import quote

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # With no new process for each page, tests take half the time.
    "--disable-site-isolation-trials",
    "--disable-software-rasterizer",
    "--disable-features=RenderDocument,ProactivelySwapBrowsingInstance,BackForwardCache,SpareRendererForSitePerProcess",
]


def chromium_path():
    return shutil.which("chromium") or shutil.which("chromium-browser")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        yield launched
        launched.close()


def link(findings, prefix=""):
    return "&".join(f"{prefix}{quote(name, safe='')}={quote(str(value), safe='')}" for name, value in findings.items())


def settled(page):
    page.wait_for_selector("#explore[data-phase=done]", state="attached", timeout=60_000)
    return page


def follow(page, *parts):
    """Go to a scenario as a link would, and wait for all of its results."""
    page.evaluate(
        """(link) => location.hash.slice(1) === link || new Promise((done) => {
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = link;
        })""",
        "&".join(filter(None, parts)),
    )
    return settled(page)


def estimates(page, selector=".state"):
    found = page.eval_on_selector_all(selector, "(all) => all.map((own) => own.dataset.estimate)")
    return [json.loads(own) for own in found]


def cautions(page, part="#cautions"):
    return page.locator(f"{part} .hs-caution").all_text_contents()


def click(page, name):
    page.get_by_role("button", name=name).click()
    return settled(page)


def address(page):
    return page.evaluate("location.hash")


def findings(page):
    return page.locator("#findings li > span").all_text_contents()


def state(page, name, label):
    """Its button in the list."""
    card = page.locator(".card").filter(has=page.get_by_role("heading", name=name, exact=True))
    return card.locator(".state").filter(has=page.locator("span:first-child").get_by_text(label, exact=True))
