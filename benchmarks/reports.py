"""Every real table gets a report, with no interval that is infinite; and how long German credit's takes."""

import json
import os
import re
import statistics
import subprocess
import sys
import time

import howsure as hs
from benchmarks.harness import ROOT, SCRATCH, Figure, duration, main, source_at
from tests.report.reading import Page

SHARED = ROOT.parent / "shared"
RELEASE = "e14e9dd"
_NOT_A_NUMBER = re.compile(r"(?:to |is |\(|interval )[-−]?(?:inf|nan)\b|\b(?:inf|nan)(?:%| to )")
_GERMAN_CREDIT = """
import json, sys, time, warnings
import howsure as hs
warnings.simplefilter("ignore")
for _ in range(2):  # the first loads the kernels
    start = time.process_time()
    model = hs.fit(sys.argv[1], threads=1)
    fitted = time.process_time()
    model.report(sys.argv[2], target="risk", payoffs={"lend": {"good": 1, "bad": -5}, "refuse": 0})
print(json.dumps([fitted - start, time.process_time() - fitted]))
"""


def fitted(path):
    """A table that stops for its repeated identifier or its follow-up time is taken as it stands."""
    try:
        return hs.fit(path)
    except hs.HowsureError:
        return hs.fit(path, cluster=False, censored=False)


def fault_of(path):
    """What is wrong with a table's report, or None; and the report's CPU seconds and bytes."""
    try:
        model, start = fitted(path), time.process_time()
        page = model.report(SCRATCH / "report.html").read_text(encoding="utf-8")
    except Exception as error:  # one table's crash must not hide the others'
        return f"{type(error).__name__}: {error}", 0, 0
    seconds, found = time.process_time() - start, _NOT_A_NUMBER.search(text := Page(page).text)
    return found and text[max(found.start() - 60, 0) : found.end() + 20], seconds, len(page.encode())


def german_credit(source):
    """The CPU seconds of the fit and of the report."""
    paths = SHARED / "tables" / "german-credit.csv", SCRATCH / "german.html"
    environment = os.environ | {"PYTHONPATH": str(source)}
    command = [sys.executable, "-c", _GERMAN_CREDIT, *map(str, paths)]
    return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


def run(quick):
    tables = sorted((SHARED / "many").glob("*.gz"), key=lambda path: path.stat().st_size)
    tables = [*(tables[::5] if quick else tables), SHARED / "tables" / "college-distance.csv.gz"]
    faults, seconds, sizes = zip(*map(fault_of, tables), strict=True)
    for path, fault in zip(tables, faults, strict=True):
        if fault:
            print(f"{path.name}: {fault}", file=sys.stderr)
    sound = sum(not fault for fault in faults)
    yield Figure(
        f"Default reports of {len(tables)} real tables",
        f"{sound} written, with every interval finite",
        result=f"{duration(statistics.median(seconds))} of CPU at the median, and {duration(max(seconds))} and "
        f"{max(sizes) / 1e6:.1f} MB at most",
        target="all",
        met=sound == len(tables),
    )
    (fit, report), before = german_credit(ROOT / "src"), sum(german_credit(source_at(RELEASE)))
    yield Figure(
        "German credit, from table to report, in CPU time",
        f"{duration(fit)} to fit, {duration(report)} to write",
        f"version 0.2 {duration(before)} in all",
        f"{(ratio := before / (fit + report)):.1f}×",
        "3×",
        ratio >= 3,
    )


if __name__ == "__main__":
    main(run)
