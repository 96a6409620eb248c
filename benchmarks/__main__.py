"""Run the benchmarks, and write their tables into the docs."""

import argparse
import importlib
import warnings

import howsure as hs
from benchmarks.harness import publish, results_table

PARTS = (
    *("sweep", "hard_cases", "survival", "causes", "parts"),
    *("real_tables", "effects", "log_loss", "numbers", "surveys", "graph_check"),
    *("pc", "validation"),
    *("coverage", "averaging", "missing", "advice", "decisions", "plans", "over_time"),
    *("queries", "search", "release", "rows", "cases", "streaming", "live", "reports", "kernels"),
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
parser.add_argument("--quick", action="store_true", help="smaller sizes, and the docs left alone")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(sorted(unknown))}")

warnings.simplefilter("ignore", hs.HowsureWarning)
for part in arguments.parts or PARTS:
    lines = []
    for figure in importlib.import_module(f"benchmarks.{part}").run(arguments.quick):
        lines.append(figure.cells())
        print(figure, flush=True)
    if not arguments.quick:
        publish("model.md" if part == "parts" else "benchmarks.md", part, results_table(lines))
