"""The commands that lead from an answer to a decision."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from howsure.cli.comparing import outcome_of
from howsure.cli.flags import Case, CutsFlag, Json, ModelPath, Options, assignments, case_flags, cut_points
from howsure.cli.interval_flags import interval_flags
from howsure.cli.output import estimate_json, print_json, tell
from howsure.core.errors import HowsureError

if TYPE_CHECKING:
    from howsure.questions.decisions.rankings import Ranking

Target = Annotated[str, typer.Argument(metavar="TARGET", help="The variable that matters.")]
PayoffFlag = Annotated[
    list[str] | None,
    typer.Option("--payoff", metavar="ACTION:STATE=AMOUNT", help="One payoff; without :STATE, for all. Repeatable."),
]
PayoffsFile = Annotated[
    str | None, typer.Option("--payoffs", metavar="FILE.toml", help="All the payoffs, with a table for each action.")
]
RowsFlag = Annotated[
    list[int] | None, typer.Option(metavar="ROWS", help="Tell what this many more rows are worth. Repeatable.")
]


@case_flags()
@interval_flags()
def decide(
    path: ModelPath,
    target: Target,
    payoff: PayoffFlag = None,
    payoffs: PayoffsFile = None,
    cuts: CutsFlag = None,
    value_of_rows: RowsFlag = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
) -> None:
    """Each action's expected payoff, the best action, and the chance that it really is the best."""
    from howsure.report.text.decisions import rows_verdict

    model, evidence, forced = case.loaded(path)
    actions = payoffs_from(target, payoff, payoffs)
    if actions is None:
        raise HowsureError("Give the payoffs, as in --payoff lend:good=1 --payoff lend:bad=-5 --payoff refuse=0.")
    choice = model.decide(target, actions, evidence, do=forced, cuts=cut_points(cuts), **interval)
    gains = {rows: choice.value_of_rows(rows) for rows in value_of_rows or ()}
    if not as_json:
        print(choice, *map(rows_verdict, gains, gains.values()), sep="\n")
        return
    best = choice.utilities[choice.best]
    print_json(
        {
            "question": choice.question,
            "best": choice.best,
            "utilities": {name: estimate_json(own) for name, own in choice.utilities.items()},
            "chance_best": choice.chance_best,
            "value_of_rows": gains,
            "level": best.level,
            "method": best.method,
            "warnings": choice.warnings,
        }
    )


@case_flags()
@interval_flags()
def plan(
    path: ModelPath,
    decision: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[=KNOWN,...]", help="A variable to set, and those it knows. Repeat it, in order."),
    ] = None,
    payoff: Annotated[
        list[str] | None, typer.Option(metavar="NAME:STATE=AMOUNT", help="What a variable's state pays. Repeatable.")
    ] = None,
    payoffs: Annotated[
        str | None, typer.Option(metavar="FILE.toml", help="Payoffs that add, each with its parents and payoff.")
    ] = None,
    order: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Each decision in turn, if the file leaves that open.")
    ] = None,
    value_of_rows: RowsFlag = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
) -> None:
    """The best plan for decisions in sequence, its expected payoff, and how sure each step is."""
    from howsure.report.text.decisions import rows_verdict

    model, evidence, forced = case.loaded(path)
    if bare := [text for text in payoff or () if ":" not in text or "=" not in text]:
        raise HowsureError(f"Write --payoff as NAME:STATE=AMOUNT, as in Healed:yes=100, not {bare[0]!r}.")
    terms = payoffs_from("", payoff, payoffs)
    best = model.plan(_decisions(decision), terms, evidence, do=forced, order=order or None, **interval)
    gains = {rows: best.value_of_rows(rows) for rows in value_of_rows or ()}
    if not as_json:
        print(best, *(rows_verdict(rows, gain, "plan") for rows, gain in gains.items()), sep="\n")
        return
    print_json(
        {
            "decisions": best.decisions,
            "value": estimate_json(best.value),
            "optimism": best.optimism,
            "policies": {name: best.policy(name).to_dicts() for name in best.decisions},
            "value_of_rows": gains,
            "question": best.question,
            "level": best.value.level,
            "method": best.value.method,
            "warnings": best.warnings,
        }
    )


def _decisions(flags: Sequence[str] | None) -> dict[str, list[str]] | None:
    decisions: dict[str, list[str]] = {}
    for name, _, known in (text.partition("=") for text in flags or ()):
        decisions.setdefault(name.strip(), []).extend(filter(None, map(str.strip, known.split(","))))
    return decisions or None


@case_flags()
@interval_flags()
def what_next(
    path: ModelPath,
    target: Target,
    payoff: PayoffFlag = None,
    payoffs: PayoffsFile = None,
    cost: Annotated[
        list[str] | None, typer.Option(metavar="NAME=AMOUNT", help="What observing a variable costs. Repeatable.")
    ] = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
) -> None:
    """The variables not yet observed, ranked by what each would tell: in bits, or with payoffs as a gain."""
    model, evidence, forced = case.loaded(path)
    actions, costs = payoffs_from(target, payoff, payoffs), assignments(model, cost) if cost else None
    _show(model._what_next(target, evidence, actions, costs, forced, interval), as_json)


@case_flags()
@interval_flags()
def why(
    path: ModelPath,
    target: Target,
    state: Annotated[
        str | None, typer.Argument(metavar="STATE", help="By default, the one that the findings raise most.")
    ] = None,
    as_json: Json = False,
    *,
    case: Case,
    interval: Options,
) -> None:
    """The findings, ranked by how far each moves the answer."""
    model, evidence, forced = case.loaded(path)
    outcome = state and outcome_of(model, target, [state])
    _show(model._why(target, evidence, state if isinstance(outcome, list) else outcome, forced, interval), as_json)


def payoffs_from(target: str, flags: Sequence[str] | None, path: str | None) -> Options | None:
    """From --payoff or from --payoffs; None without either."""
    from howsure.io.toml_file import read_toml

    if path is not None:
        if flags:
            raise HowsureError("Give the payoffs in a file with --payoffs, or one by one with --payoff, and not both.")
        return read_toml(path)
    payoffs: dict[str, Any] = {}
    for text in flags or ():
        setting, equals, amount = text.rpartition("=")
        action, colon, state = (part.strip() for part in setting.partition(":"))
        if not equals or not action:
            raise HowsureError(f"Write --payoff as ACTION:STATE=AMOUNT, as in lend:bad=-5, not {text!r}.")
        stated = payoffs.setdefault(action, {})
        if not isinstance(stated, dict) or state in stated or (stated and not colon):
            where = f" for {target or action}={state}" * bool(colon)
            raise HowsureError(f"{action!r} has two payoffs{where}. Keep one.")
        payoffs[action] = stated | {state: amount} if colon else amount
    return payoffs or None


def _show(ranking: "Ranking", as_json: bool) -> None:
    from howsure.report.text.decisions import ranking_text

    for message in ranking.warnings:
        tell(f"Warning: {message}")
    if not as_json:
        print(ranking_text(ranking))
        return
    columns = ranking.columns()
    lines = [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)]
    print_json({"question": ranking.title, "measure": ranking.measure, "ranking": lines, "warnings": ranking.warnings})
