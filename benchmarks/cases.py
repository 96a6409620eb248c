"""Beside the last release, on real tables: reasons, what to observe next, and work on rows, in CPU seconds."""

import json
import os
import subprocess
import sys

import numpy as np

from benchmarks.harness import ROOT, SCRATCH, Figure, duration, main

COMMIT, EARLIER = "e14e9dd", "version 0.2"
TABLES = sorted((ROOT.parent / "shared" / "many").glob("*.csv.gz"))[2::8]
ROW_CALLS = ("predict", "predict without intervals", "impute", "impute 5 draws", "sample")
TARGETS = {"why": 5, "what_next": 5} | dict.fromkeys(ROW_CALLS, 1)


def cpu_seconds(source, tables):
    command = [sys.executable, "-P", ROOT / "benchmarks" / "cases_tasks.py", ",".join(TARGETS), *tables]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | {"PYTHONPATH": str(source)})
    return list(map(json.loads, done.stdout.splitlines()))


def run(quick):
    if not TABLES:
        sys.exit("This benchmark needs the Rdatasets tables in ../shared/many.")
    archive = subprocess.run(["git", "archive", COMMIT, "src"], cwd=ROOT, capture_output=True, check=True).stdout
    (earlier := SCRATCH / COMMIT).mkdir()
    subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
    tables = sorted(TABLES, key=lambda path: path.stat().st_size)[: 2 if quick else None]
    found = [cpu_seconds(source / "src", tables) for source in (ROOT, earlier)]
    for name, target in TARGETS.items():
        ours, theirs = (np.quantile([table[name] for table in version], [0.5, 0.9]) for version in found)
        yield Figure(
            f"{name}, {len(tables)} real tables: median and 90th percentile",
            " and ".join(map(duration, ours)),
            f"{EARLIER} {' and '.join(map(duration, theirs))}",
            " and ".join(f"{ratio:.1f}×" for ratio in theirs / ours),
            f"{target}×",
            bool((theirs >= target * ours).all()),
        )


if __name__ == "__main__":
    main(run)
