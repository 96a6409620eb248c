"""The command that follows a series over time."""

from typing import Annotated

import typer

from howsure.cli.flags import Case, Json, ModelPath, Options, case_flags, sampling_flags
from howsure.cli.interval_flags import interval_flags
from howsure.cli.output import estimate_json, print_json
from howsure.report.text import estimate_table, printable, table


@case_flags()
@sampling_flags()
@interval_flags(without=("method", "data"), reads_data=False)
def forecast(
    path: ModelPath,
    target: Annotated[str, typer.Argument(metavar="SERIES", help="The variable to follow, without a step.")],
    steps: Annotated[int, typer.Argument(metavar="STEPS", help="The last step. Steps count from 0.")],
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
    sampling: Options,
) -> None:
    """Each state's probability at every step, or the mean of a number, with intervals."""
    model, evidence, forced = case.loaded(path)
    found = model._forecast(target, steps, evidence, forced, interval | sampling)
    lines = [
        (step, state, own)
        for step, estimates in enumerate(found.estimates)
        for state, own in zip(found.states, estimates, strict=True)
    ]
    if as_json:
        every = [{"step": step, "state": state, **estimate_json(own)} for step, state, own in lines]
        print_json(
            {"question": found.question, "forecast": every, "level": lines[0][2].level, "warnings": found.warnings}
        )
    elif found.is_mean:
        from howsure.questions.numeric import Mean  # not at the top, which `--help` pays for

        means = ((str(step), repr(Mean(**vars(own)))) for step, _, own in lines)
        print(printable(found.question), table(["step", "mean"], means), sep="\n")
    else:
        chances = (((str(step), state), own) for step, state, own in lines)
        print(printable(found.question), estimate_table(["step", target], chances), sep="\n")
