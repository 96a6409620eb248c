"""The live report in Chromium: how soon a click is answered, and how large the page is."""

import json
import re
import statistics
from functools import partial
from itertools import count

import numpy as np

import howsure as hs
from benchmarks.harness import ROOT, SCRATCH, Figure, duration, main, model, seconds
from tests.report.browsing import chromium, chromium_path, estimates, settled

MOST_BYTES, MOST_TIMES = 3e6, 5
# Clicks a state in the picture. For each phase of the answer: when it was on the page, and how many whiskers it had.
CLICK = """(button) => new Promise((done) => {
    const [root, phases, start] = [document.querySelector("#explore"), {}, performance.now()];
    const observer = new MutationObserver(() => {
        const seconds = (performance.now() - start) / 1000;
        phases[root.dataset.phase] = { seconds, whiskers: root.querySelectorAll(".whisker:not([d=''])").length };
        if (root.dataset.phase === "done") done(observer.disconnect() ?? phases);
    });
    observer.observe(root, { attributeFilter: ["data-phase"] });
    button.dispatchEvent(new MouseEvent("click", { bubbles: true }));
})"""


def draws_in(exported):
    return sum(refit["lanes"] for refit in exported["refits"])


def export_in(path):
    return json.loads(re.search(r'id="model">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def size(name, path):
    """A page that is small for having dropped its intervals or some variables does not count."""
    found, exported = path.stat().st_size, export_in(path)
    whole = draws_in(exported) > 0 and all(own["live"] for own in exported["variables"])
    what, kept = f"The live report of {name}", f"{draws_in(exported):,} draws"
    return Figure(what, f"{found / 1e6:.2f} MB", "", kept, "under 3 MB", whole and found < MOST_BYTES)


def clicks(fitted, page, cases):
    """Five findings of each case in turn. Each click's phases, and Python's times without and with drawing."""
    random, seeds = np.random.default_rng(0), count(1)
    for case in cases.iter_rows(named=True):
        given = {}
        for name in random.choice(fitted.variables, 5, replace=False).tolist():
            given[name] = case[name]
            phases = page.get_by_role("button", name=re.compile(f"^{name}: {case[name]},")).evaluate(CLICK)
            answers = fitted.marginals(given).values()
            expected = [(own.value, own.low, own.high) for answer in answers for own in answer.values()]
            shown = [(own["value"], own["low"], own["high"]) for own in estimates(page)]
            assert (np.abs(np.subtract(shown, expected)) <= [0.005, 0.02, 0.02]).all()
            ask = partial(fitted.marginals, given)
            yield phases, seconds(ask, 3, warm=False), seconds(partial(ask, seed=next(seeds)), 1, warm=False)
        page.get_by_role("button", name="Clear all").click()
        settled(page)


def clicking(fitted, path, quick):
    draws, cases = draws_in(export_in(path)), fitted.sample(1 if quick else 6, seed=2)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(path.as_uri())
        phases, ready, drawing = zip(*clicks(fitted, settled(page), cases), strict=True)
    answered = [own.get("chances", own["done"]) for own in phases]  # an observer misses a phase that ends at once
    assert all(own["whiskers"] for own in answered)
    intervals = statistics.median(own["seconds"] for own in answered)
    what = f"Alarm: from a click to the intervals, {draws:,} draws"
    for name, times in ((what, drawing), ("The same, with Python's draws ready made, as the page's are", ready)):
        ratio = intervals / (theirs := statistics.median(times))
        peer = f"Python's `marginals` {duration(theirs)}"
        yield Figure(name, duration(intervals), peer, f"{ratio:.1f}× as long", "at most 5×", ratio <= MOST_TIMES)


def run(quick):
    alarm = hs.fit(model("alarm").sample(20_000, seed=1), model("alarm"))
    path = alarm.report(SCRATCH / "alarm.html", target="HYPOVOLEMIA")
    if chromium_path() is None:
        yield Figure("Alarm: from a click to the answer", "not measured: needs Chromium on the PATH")
    else:
        yield from clicking(alarm, path, quick)
    yield size("Alarm", path)
    credit = hs.fit(ROOT.parent / "shared" / "tables" / "german-credit.csv")
    yield size("a learned German credit model", credit.report(SCRATCH / "credit.html", target="risk"))


if __name__ == "__main__":
    main(run)
