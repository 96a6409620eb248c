from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.examples.titanic import STRUCTURE, titanic_counts
from tests.report.browsing import chromium, chromium_path, settled
from tests.report.reading import AWKWARD


@pytest.fixture(scope="session")
def titanic():
    return hs.fit(titanic_counts(), STRUCTURE, weights="People")


@pytest.fixture(scope="session")
def titanic_page(titanic, tmp_path_factory):
    path, payoffs = tmp_path_factory.mktemp("live") / "report.html", {"board": {"Yes": 1, "No": -1}, "stay": 0}
    return titanic.report(path, target="Survived", payoffs=payoffs).read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def awkward():
    """A chain of variables with awkward names, each with those names as its states."""
    random = np.random.default_rng(0)
    table = pl.DataFrame({name: random.choice(AWKWARD, 80) for name in AWKWARD})
    return hs.fit(table, list(pairwise(AWKWARD)))


@pytest.fixture(scope="session")
def collider_rows():
    """A -> C <- B, whose directions the data settles; D - E, whose direction it can't; and F alone."""
    random = np.random.default_rng(0)
    a, b, d, f = random.random((4, 1500)) < 0.5
    noise = random.random((2, 1500)) < 0.1
    return pl.DataFrame({"A": a, "B": b, "C": (a | b) ^ noise[0], "D": d, "E": d ^ noise[1], "F": f}).cast(pl.Int8)


@pytest.fixture(scope="session")
def learned(collider_rows):
    return hs.fit(collider_rows)


@pytest.fixture(scope="module")
def browser():
    if chromium_path() is None:
        pytest.skip("needs Chromium on PATH")
    pytest.importorskip("playwright")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, as each takes half a second. With what it has fetched, logged or thrown."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    return page, events


@pytest.fixture
def opened(tab, tmp_path):
    """Open a model's report, or a page's text. Afterwards, nothing else may have been fetched, logged or thrown."""
    (page, events), paths = tab, []

    def opened(model, width=1280, link="", wait=True, **options):
        paths.append(path := tmp_path / f"report-{len(paths)}.html")
        if isinstance(model, str):
            path.write_text(model, encoding="utf-8")
        else:
            model.report(path, **options)
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(media="null")
        page.goto(path.as_uri() + (link and f"#{link}"))
        return settled(page) if wait else page

    events.clear()
    yield opened
    assert {event for event in events if not event.startswith("blob:")} <= {path.as_uri() for path in paths}
