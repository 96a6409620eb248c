"""The commands that question a model."""

from typing import Annotated, Any

import typer

import howsure as hs
from howsure.cli.comparing import Among, Intervene, UpTo, outcome_of
from howsure.cli.flags import (
    Case,
    CutsFlag,
    Experience,
    Json,
    ModelPath,
    Options,
    assignments,
    case_flags,
    cut_points,
    sampling_flags,
)
from howsure.cli.interval_flags import interval_flags
from howsure.cli.output import estimate_json, how_found, print_json, tell
from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.report.text import estimate_table, printable

Targets = Annotated[list[str] | None, typer.Argument(metavar="TARGET", help="The variables to ask about.")]
Number = Annotated[str, typer.Argument(metavar="TARGET", help="The number to ask about.")]


@case_flags()
@sampling_flags()
@interval_flags()
def query(
    path: ModelPath,
    targets: Targets = None,
    cuts: CutsFlag = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
    sampling: Options,
) -> None:
    """A probability with its interval: of one variable, of several jointly, or with no target of each."""
    model, evidence, forced = case.loaded(path)
    if targets or cuts is not None:
        answer = model.query(targets or [], evidence, do=forced, cuts=cut_points(cuts), **interval, **sampling)
        print_json(_answer_json(answer)) if as_json else print(answer)
        if not as_json and cuts is None and any(variable.grid for variable in answer._variables):
            tell("For a number, --cuts A,B gives ranges of your own. See also howsure mean and howsure quantile.")
        return
    answers = model.marginals(evidence, do=forced, **interval, **sampling)
    warned: dict[str, list[str]] = {}
    for name, answer in answers.items():
        for message in answer.warnings:
            warned.setdefault(message, []).append(name)
    for message, names in warned.items():
        tell(f"Warning on {listing(names, 5)}: {message}")
    if as_json:
        print_json({"answers": {name: _answer_json(answer) for name, answer in answers.items()}})
    else:
        print(*answers.values(), sep="\n\n")


@case_flags()
@sampling_flags()
@interval_flags()
def mean(
    path: ModelPath,
    target: Number,
    up_to: UpTo = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
    sampling: Options,
) -> None:
    """The mean of a number, with its interval."""
    model, evidence, forced = case.loaded(path)
    _show_amount(model.mean(target, evidence, do=forced, up_to=up_to, **interval, **sampling), as_json)


@case_flags()
@sampling_flags()
@interval_flags()
def quantile(
    path: ModelPath,
    target: Number,
    q: Annotated[float, typer.Argument(metavar="Q", help="The share at or below it; 0.5 is the median.")] = 0.5,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
    sampling: Options,
) -> None:
    """The median of a number, or another quantile, with its interval."""
    model, evidence, forced = case.loaded(path)
    _show_amount(model.quantile(target, q, evidence, do=forced, **interval, **sampling), as_json)


def _show_amount(found: "hs.Mean", as_json: bool) -> None:
    from howsure.report.text.sentences import sampler_note  # not at the top, which `--help` pays for

    if as_json:
        print_json({"question": found.question, **estimate_json(found), **how_found(found, found)})
    else:
        print(printable(f"{found.question} = {found!r}"), *filter(None, [sampler_note(found)]), sep="\n")


def _answer_json(answer: "hs.Answer") -> dict[str, Any]:
    first = next(iter(answer.values()))
    return {
        "question": answer.question,
        "states": {label: estimate_json(own) for label, own in zip(answer._labels(), answer.values(), strict=True)},
        **how_found(answer, first),
    }


@interval_flags(without=("method", "fixed_graph"))
def parameters(
    path: ModelPath,
    variables: Annotated[list[str] | None, typer.Argument(metavar="VARIABLE", help="All by default.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="posterior, clt or bootstrap.")] = "posterior",
    experience: Experience = None,
    as_json: Json = False,
    *,
    interval: Options,
) -> None:
    """Every parameter of the model's one graph, with its count and interval."""
    from howsure.report.text.summary import one_graph_note  # not at the top, which `--help` pays for

    model = hs.load(path, experience=experience)
    for name in variables or ():
        if name not in model._schema:
            raise unknown_name("variable", name, model._schema.names)
    every = model.parameters(method=method, **interval).iter_rows(named=True)
    lines = [line for line in every if not variables or line["variable"] in variables]
    if note := one_graph_note(model._fit):
        tell(note)
    if as_json:
        print_json({"parameters": lines})
        return
    level = interval.get("level", hs.Estimate.level)

    def shown(line: Options) -> tuple[list[str], hs.Estimate]:
        cases = (
            "" if line["support"] is None else f"{round(line['count'], 1):,.12g} of {round(line['support'], 1):,.12g}"
        )
        labels = [line["variable"], line["given"], line["state"], cases, "yes" if line["reliable"] else "no"]
        return labels, hs.Estimate(line["value"], line["sd"], line["low"], line["high"], level)

    print(estimate_table(["variable", "given", "state", "cases", "reliable"], map(shown, lines)))


def _comparing(metavar: str, what: str) -> Any:
    return typer.Option(metavar=metavar, help=f"For advice on a comparison. {what} Repeatable.")


@case_flags()
@interval_flags(without=("method", "level"))
def enough(
    path: ModelPath,
    targets: Targets = None,
    state: Annotated[
        list[str] | None, _comparing("STATE", "The outcome, as one state, any of several, or a range.")
    ] = None,
    first: Annotated[list[str] | None, _comparing("NAME=STATE", "The first condition.")] = None,
    second: Annotated[list[str] | None, _comparing("NAME=STATE", "The second condition.")] = None,
    intervene: Intervene = False,
    among: Among = None,
    up_to: UpTo = None,
    cuts: CutsFlag = None,
    epsilon: Annotated[float, typer.Option(metavar="ERROR", help="The error allowed.")] = 0.05,
    delta: Annotated[float, typer.Option(metavar="RISK", help="The risk allowed of a larger error.")] = 0.025,
    rule: Annotated[str, typer.Option(metavar="NAME", help="normal, chebyshev or paper.")] = "normal",
    relative: Annotated[bool, typer.Option("--relative", help="Take the error as a share of the answer.")] = False,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
) -> None:
    """Is there enough data: for one answer, for a comparison, or with no target for every parameter?"""
    model, evidence, forced = case.loaded(path)
    subject: list[str] | hs.Comparison | None = targets or None
    if state or first or second or intervene or among or up_to is not None:
        if not (first and targets and len(targets) == 1):
            raise HowsureError(
                "Advice on a comparison needs one TARGET and --first, and unless it is of means, --state."
            )
        sides = assignments(model, first), assignments(model, second)
        outcome, group = outcome_of(model, targets[0], state), assignments(model, among)
        subject = model.compare(
            targets[0], outcome, *sides, given=evidence, intervene=intervene, among=group, up_to=up_to
        )
        evidence = {}
    goal: Options = {"epsilon": epsilon, "delta": delta, "rule": rule, "relative": relative}
    advice = model.enough(subject, evidence, do=forced, cuts=cut_points(cuts), **goal, **interval)
    if not as_json:
        print(advice)
        return
    fields = (
        "enough",
        "rows_needed",
        "rows",
        "clusters_needed",
        "clusters",
        "question",
        "epsilon",
        "relative",
        "delta",
        "rule",
        "warnings",
    )
    kinds = {"short": advice.short.to_dicts(), "unseen": advice.unseen.to_dicts()}
    print_json({name: getattr(advice, name) for name in fields} | kinds)
