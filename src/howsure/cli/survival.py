"""The command for survival curves."""

from typing import Annotated

import typer

import howsure as hs
from howsure.cli.flags import Case, Json, ModelPath, Options, case_flags, sampling_flags
from howsure.cli.interval_flags import interval_flags
from howsure.cli.output import estimate_json, print_json, tell
from howsure.core.files import check_output
from howsure.report.text import estimate_table, printable

_ROUND_TIMES = 8


@case_flags("experience")
@sampling_flags()
@interval_flags()
def survival(
    path: ModelPath,
    time: Annotated[str, typer.Argument(metavar="TIME", help="The time to an event.")],
    by: Annotated[str | None, typer.Option(metavar="NAME", help="A curve for each state of this variable.")] = None,
    at: Annotated[str | None, typer.Option(metavar="A,B,...", help="The times to list; some round ones.")] = None,
    event: Annotated[
        str | None, typer.Option(metavar="STATE", help="Where events compete, the chance of this one by each time.")
    ] = None,
    intervene: Annotated[bool, typer.Option("--intervene", help="Set each state of --by by intervention.")] = False,
    plot: Annotated[str | None, typer.Option(metavar="FILE", help="Draw the curves to a .png, .svg or .pdf.")] = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
    sampling: Options,
) -> None:
    """The chance of lasting past each time, with intervals, and a plot of the curves."""
    from howsure.core.labels import label  # not at the top, which `--help` pays for
    from howsure.report.axes import round_numbers_within
    from howsure.report.plots import charts

    if plot is not None:
        charts.check_plot_name(plot)
        check_output(plot, path)
    model, evidence, forced = case.loaded(path)
    options = interval | sampling
    times = None if at is None else at.split(",")
    if times is None and not as_json and (grid := model._reaching(time)._schema[time].grid) and grid.edges:
        times = [label(number) for number in round_numbers_within(grid.edges[0], grid.edges[-1], _ROUND_TIMES)]
    found = model._survival(time, evidence, forced, by, event, times, intervene, options)
    if as_json:
        lines = [{"group": group, "time": when, **estimate_json(chance)} for group, when, chance in found.lines()]
        level = found.lines()[0][2].level
        print_json({"question": found.question, "survival": lines, "level": level, "warnings": found.warnings})
    else:
        chances = (([*filter(None, [group]), label(when)], chance) for group, when, chance in found.lines())
        print(printable(found.question), estimate_table(["group"] * (by is not None) + ["t"], chances), sep="\n")
    if plot is not None:
        charts.save(
            hs.plot_survival(model, time, evidence, by=by, event=event, do=forced, intervene=intervene, **options), plot
        )
        tell(f"Wrote {plot}")
