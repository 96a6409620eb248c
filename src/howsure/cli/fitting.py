"""The command that fits a model."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

import howsure as hs
from howsure.cli.flags import DataPath, Json, Options, Scheduler, Threads, executor_at, flag, flag_group, items
from howsure.cli.output import print_json, tell
from howsure.cli.reading import Reading, reading_flags
from howsure.cli.searching import search_flags
from howsure.core.files import check_output
from howsure.report.text import printable, table

_EM = "Missing cells and hidden variables"

_EM_FLAGS = {
    "hidden": flag(
        list[str] | None,
        "--hidden",
        "NAME=STATES",
        "A hidden variable: NAME=3, NAME=auto or NAME=a,b,c. Repeatable.",
        _EM,
    ),
    "max_iter": flag(int | None, "--max-iter", "N", "The most steps that EM takes; 200 by default.", _EM),
    "tolerance": flag(float | None, "--tolerance", "NUMBER", "The change at which EM stops; 1e-6 by default.", _EM),
}


_TIME_FLAGS = {
    "time": flag(str | None, "--time", "COLUMN", "The column of times, in a row for each subject and time.", "Time"),
    "lags": flag(int | None, "--lags", "N", "How many steps back an arc may reach; 1 by default.", "Time"),
    "step": flag(str | None, "--step", "STEP", "The time between steps: a number, or as in '3 months'.", "Time"),
}


def _em_options(options: Options) -> Options:
    if "hidden" in options:
        options["hidden"] = dict(map(_hidden_variable, options["hidden"]))
    return options


def _hidden_variable(text: str) -> tuple[str, Any]:
    name, _, states = text.partition("=")
    if not name or not states:
        raise hs.HowsureError(f"--hidden takes a name and its states, as in Disease=3, not {text!r}.")
    return name, int(states) if states.isdecimal() else states if states == "auto" else items(states)


@flag_group("timing", _TIME_FLAGS)
@flag_group("em", _EM_FLAGS, _em_options)
@search_flags()
@reading_flags()
def fit(
    data: DataPath,
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    structure: Annotated[
        str | None,
        typer.Option(metavar="S", help='A model string such as "[A][B|A]", or a network file. Learned if absent.'),
    ] = None,
    prior: Annotated[
        str, typer.Option(metavar="NAME", help="default, mle, laplace, jeffreys, bdeu, or an expert's network file.")
    ] = "default",
    prior_size: Annotated[
        float | None, typer.Option(metavar="CASES", help="The cases that BDeu or the expert's network is worth.")
    ] = None,
    fixed_graph: Annotated[bool, typer.Option("--fixed-graph", help="Take a learned graph as known.")] = False,
    worlds: Annotated[
        int | None, typer.Option(metavar="N", help="The refits to keep. More make an interval's ends steadier.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the fit and of the model's answers.")] = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    *,
    reading: Reading,
    searching: Options,
    em: Options,
    timing: Options,
) -> None:
    """Fit a model to a table, and say what was made of each column."""
    from howsure.fitting.saving import check_model_name  # not at the top, which `--help` pays for
    from howsure.report.text.summary import fit_facts, number_detail

    check_output(output, data, structure, prior if "." in prior else None)
    check_model_name(output)
    options: dict[str, Any] = {**reading, **searching, **em, **timing, "fixed_graph": fixed_graph}
    options |= {} if worlds is None else {"worlds": worlds}
    with executor_at(scheduler) as executor:
        model = hs.fit(
            data,
            structure,
            prior=prior,
            prior_size=prior_size,
            seed=seed,
            threads=threads,
            executor=executor,
            **options,
        )
    model.save(output)
    if as_json:
        made = {"rows": model.rows, "states": model.states, "arcs": model.graph.arcs}
        print_json(made | {"columns": [asdict(note) for note in model.notes]} | fit_facts(model._fit))
    else:
        numbers = {own.name for own in model._listed if own.grid is not None}
        columns_made = (
            (
                note.column,
                "number" if note.column in numbers else note.treatment,
                f"{note.missing:,}" if note.missing else "",
                number_detail(note) if note.column in numbers else note.detail,
            )
            for note in model.notes
        )
        print(table(["column", "made into", "missing", ""], columns_made, right=[2]), end="\n\n")
        graph = "Best single graph" if model._fit.is_pooled else "Graph"
        print(f"{model}\n{graph}, as [variable|parents]: {printable(model.graph)}")
    tell(f"Wrote {output}")
