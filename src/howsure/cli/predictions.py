"""The command that cross-validates a prediction."""

from typing import Annotated

import typer

import howsure as hs
from howsure.cli.flags import DataPath, Json, Options, Scheduler, Threads, executor_at
from howsure.cli.output import estimate_json, print_json
from howsure.cli.reading import Reading, reading_flags
from howsure.cli.searching import search_flags

_MEASURES = ("auc", "brier", "log_loss", "calibration_slope", "calibration_intercept")
_STATE_HELP = "The target's states that are the event; by default the second of two."


@reading_flags()
@search_flags()
def check_predictions(
    data: DataPath,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="The column to predict.")],
    event: Annotated[list[str] | None, typer.Argument(metavar="[STATE]...", help=_STATE_HELP)] = None,
    cut: Annotated[float | None, typer.Option(metavar="NUMBER", help="The event is a target above this.")] = None,
    structure: Annotated[str | None, typer.Option(metavar="S", help="As for fit; else each fold learns one.")] = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Each is predicted from a fit to the others.")] = 10,
    prior: Annotated[str, typer.Option(metavar="NAME", help="As for fit.")] = "default",
    prior_size: Annotated[float | None, typer.Option(metavar="CASES", help="As for fit.")] = None,
    fixed_graph: Annotated[bool, typer.Option("--fixed-graph", help="As for fit.")] = False,
    level: Annotated[float, typer.Option("--level", metavar="LEVEL", help="The intervals' level.")] = 0.95,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of whatever is random.")] = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    reading: Reading,
    searching: Options,
) -> None:
    """How well is a column predicted on held-out rows? Gives the AUC, Brier score, log-loss and calibration."""
    with executor_at(scheduler) as executor:
        found = hs.check_predictions(
            data, target, structure, state=event or None, cut=cut, folds=folds, prior=prior, prior_size=prior_size,
            fixed_graph=fixed_graph, level=level, seed=seed, threads=threads, executor=executor, **reading, **searching,
        )  # fmt: skip
    if as_json:
        about = {name: getattr(found, name) for name in ("event", "rows", "events", "rate", "folds", "warnings")}
        measures = {name: estimate_json(getattr(found, name)) for name in _MEASURES}
        print_json(measures | about | {"level": level, "groups": found.table().to_dicts()})
    else:
        print(found)
