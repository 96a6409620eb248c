"""What the benchmarks share. Each module has `run(quick)`, which yields Figures, and can be run alone."""

import argparse
import gzip
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import howsure as hs
from howsure.core.parallel import on_workers, workers

ROOT = Path(__file__).resolve().parent.parent
NETWORKS = ROOT.parent / "shared" / "networks"
_scratch = tempfile.TemporaryDirectory(prefix="howsure-benchmarks-")
SCRATCH = Path(_scratch.name)


@dataclass(frozen=True)
class Figure:
    """One line of the results. The docs leave out the `target`, and whether it is `met`."""

    what: str
    ours: str
    peers: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None

    def cells(self):
        return [self.what, self.ours, self.peers, self.result]

    def __str__(self):
        verdict = [] if self.met is None else [f"target {self.target}: {'met' if self.met else 'NOT MET'}"]
        return " | ".join([*filter(None, self.cells()), *verdict])


def speed_up(what, ours, peers, target=None, against=None):
    """`ours` and each of `peers` are seconds. The ratio is to the peer named `against`, or else the fastest."""
    ratio = (peers[against] if against else min(peers.values())) / ours
    others = ", ".join(f"{name} {duration(time)}" for name, time in peers.items())
    shown = f"{ratio:.1f}×" if ratio < 100 else f"{ratio:,.0f}×"
    return Figure(what, duration(ours), others, shown, f"{target:g}×" if target else "", target and ratio >= target)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def seconds(work, repeats=5, warm=True):
    """The median wall time of `work()`, after a run that is not timed."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_turns(measures, rounds=7):
    """The median of each measure by name. They take turns, since a shared machine's speed drifts within seconds."""
    found = [[measure() for measure in measures.values()] for _ in range(rounds)]
    return dict(zip(measures, map(statistics.median, zip(*found, strict=True)), strict=True))


def peak_bytes(code):
    """The peak resident memory of a fresh Python process that runs `code`."""
    # Not getrusage: a child starts with its parent's peak.
    report = "\nprint(next(line for line in open('/proc/self/status') if line.startswith('VmHWM')).split()[1])"
    done = subprocess.run([sys.executable, "-c", code + report], capture_output=True, text=True, check=True, cwd=ROOT)
    return 1024 * int(done.stdout.split()[-1])


@cache
def network_path(name):
    """A standard network as plain BIF, which the peers need."""
    packed = NETWORKS / f"{name}.bif.gz"
    if not packed.exists():
        sys.exit(f"The benchmarks need the bnlearn repository's networks, such as {packed}.")
    path = SCRATCH / f"{name}.bif"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return path


@cache
def model(name):
    return hs.load(network_path(name))


def rscript(code):
    """What R prints for `code`, with bnlearn loaded; None where Rscript is not on the PATH."""
    if shutil.which("Rscript") is None:
        return None
    script = f"suppressMessages(library(bnlearn))\n{code}"
    return subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True).stdout


def markdown(header, lines):
    rows = [header, ["---"] * len(header), *lines]
    return "\n".join("| " + " | ".join(str(cell).replace("|", "\\|") for cell in row) + " |" for row in rows)


def results_table(lines):
    """Without the columns that are empty."""
    columns = [own for own in zip(("What", "howsure", "Beside it", "Result"), *lines, strict=True) if any(own[1:])]
    header, *lines = zip(*columns, strict=True)
    return markdown(header, lines)


@contextmanager
def processes():
    """Run the trials within on a process for each core, as many small fits would queue for the GIL."""
    context = multiprocessing.get_context("spawn")
    with (
        patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"),  # its idle threads spin, on the other processes' cores
        ProcessPoolExecutor(None, context, warnings.simplefilter, ["ignore"]) as pool,
        workers(executor=pool),
    ):
        yield


def over_seeds(count, trial, *arguments):
    """Within `processes`: `trial(*arguments, seed)` for so many seeds."""
    return list(on_workers(partial(trial, *arguments), range(count)))


@cache
def source_at(commit):
    """The src folder as it was then, from the project's history."""
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, capture_output=True, check=True).stdout
    (folder := SCRATCH / commit).mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder / "src"


def publish(page, name, text):
    """Put `text` between the page's two marks of that name."""
    path, mark = ROOT / "docs" / page, f"<!-- {name} -->"
    before, _, after = path.read_text().split(mark)
    path.write_text(f"{before}{mark}\n\n{text}\n\n{mark}{after}")


def main(run):
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true", help="smaller sizes, to try the benchmark itself")
    warnings.simplefilter("ignore", hs.HowsureWarning)
    for figure in run(parser.parse_args().quick):
        print(figure, flush=True)
