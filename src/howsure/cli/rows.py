"""The commands that write rows."""

from typing import Annotated

import typer

import howsure as hs
from howsure.cli.deciding import PayoffFlag, PayoffsFile, payoffs_from
from howsure.cli.flags import (
    Case,
    CutsFlag,
    DataPath,
    Experience,
    ModelPath,
    Options,
    Seed,
    case_flags,
    cut_points,
)
from howsure.cli.interval_flags import interval_flags
from howsure.cli.reading import DESIGN_FLAGS, Reading, reading_flags
from howsure.core.files import check_output

Output = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .tsv or .parquet file; - is standard output.")
]


@reading_flags(without=("states", "bins", "missing_as_state", *DESIGN_FLAGS))
@interval_flags(reads_data=False)
def predict(
    path: ModelPath,
    rows: DataPath,
    target: Annotated[str, typer.Argument(metavar="TARGET", help="The variable to predict.")],
    output: Output = "-",
    payoff: PayoffFlag = None,
    payoffs: PayoffsFile = None,
    cuts: CutsFlag = None,
    intervals: Annotated[bool, typer.Option(help="Give each probability its interval.")] = True,
    unseen: Annotated[
        str, typer.Option(metavar="CHOICE", help="What a state that the model never saw is: error or missing.")
    ] = "error",
    experience: Experience = None,
    *,
    interval: Options,
    reading: Reading,
) -> None:
    """Add to each row the target's most probable state, and every state's probability with its interval."""
    _check(output, path, interval.get("data"))
    model = hs.load(path, experience=experience)
    actions = payoffs_from(target, payoff, payoffs)
    model.predict(
        rows,
        target,
        payoffs=actions,
        cuts=cut_points(cuts),
        intervals=intervals,
        unseen=unseen,
        output=output,
        **interval,
        **reading,
    )


@case_flags("experience")
def sample(
    path: ModelPath,
    rows: Annotated[int, typer.Argument(metavar="ROWS", help="How many rows to draw.")],
    output: Output = "-",
    sampler: Annotated[str, typer.Option(metavar="NAME", help="auto, forward or gibbs.")] = "auto",
    numbers: Annotated[bool, typer.Option("--numbers", help="Write numbers, not the names of their bins.")] = False,
    seed: Seed = None,
    *,
    case: Case,
) -> None:
    """Draw rows from a model, under any evidence and interventions."""
    _check(output, path)
    model, evidence, forced = case.loaded(path)
    model.sample(rows, given=evidence, do=forced, sampler=sampler, numbers=numbers, seed=seed, output=output)


def _check(output: str, *inputs: str | None) -> None:
    if output != "-":
        check_output(output, *inputs)
