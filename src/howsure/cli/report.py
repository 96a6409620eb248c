"""The commands that write a page."""

from typing import Annotated, Any

import typer

import howsure as hs
from howsure.cli.deciding import PayoffFlag, PayoffsFile, payoffs_from
from howsure.cli.flags import Experience, ModelPath, Options, assignments
from howsure.cli.output import tell
from howsure.cli.reading import FROM_THE_MODEL, Reading, reading_flags
from howsure.core.files import check_output

Page = Annotated[str, typer.Option("--output", "-o", metavar="FILE.html", help="The file to write.")]
Outcome = Annotated[str | None, typer.Option("--target", metavar="NAME[=STATE]", help="The outcome of interest.")]
Level = Annotated[float, typer.Option("--level", metavar="LEVEL", help="The level of the intervals.")]


@reading_flags(without=FROM_THE_MODEL)
def report(
    path: ModelPath,
    output: Page,
    target: Outcome = None,
    payoff: PayoffFlag = None,
    payoffs: PayoffsFile = None,
    questions: Annotated[
        list[str] | None,
        typer.Option(
            "--question", metavar="QUESTION", help="TARGET, or 'TARGET | NAME=STATE, NAME=STATE'. Repeatable."
        ),
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The report's heading.")] = None,
    epsilon: Annotated[float, typer.Option(metavar="ERROR", help="The error allowed by 'enough data'.")] = 0.05,
    delta: Annotated[float, typer.Option(metavar="RISK", help="The risk allowed of a larger error.")] = 0.025,
    level: Level = 0.95,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="The table that was fitted, for a bootstrap of the arcs.")
    ] = None,
    experience: Experience = None,
    *,
    reading: Reading,
) -> None:
    """One HTML file to hand over: findings in plain sentences, what-ifs to try, the arcs and the tables."""
    check_output(output, path, data, payoffs)
    model = hs.load(path, experience=experience)
    outcome = _outcome(model, target, payoff, payoffs)
    asked = [_question(model, text) for text in questions] if questions else None
    arcs = None if data is None else _arcs(model, data, reading)
    model.report(output, questions=asked, title=title, epsilon=epsilon, delta=delta, level=level, arcs=arcs, **outcome)
    tell(f"Wrote {output}. Open it in a browser.")


def explore(
    path: ModelPath,
    output: Page,
    target: Outcome = None,
    payoff: PayoffFlag = None,
    payoffs: PayoffsFile = None,
    level: Level = 0.95,
    experience: Experience = None,
) -> None:
    """The report's what-ifs alone, as one HTML file."""
    check_output(output, path, payoffs)
    model = hs.load(path, experience=experience)
    model.explore(output, level=level, **_outcome(model, target, payoff, payoffs))
    tell(f"Wrote {output}. Open it in a browser.")


def _outcome(model: "hs.Model", target: str | None, flags: list[str] | None, path: str | None) -> dict[str, Any]:
    if target is None:
        return {"payoffs": flags or path}  # which the model refuses without a target
    if target in model.variables or "=" not in target:
        return {"target": target, "payoffs": payoffs_from(model, target, flags, path)}
    ((name, state),) = assignments(model, [target]).items()
    return {"target": (name, state), "payoffs": payoffs_from(model, name, flags, path)}


def _arcs(model: "hs.Model", data: str, reading: Reading) -> "hs.ArcConfidence":
    # Here, so that `howsure --help` stays quick.
    from howsure.fitting.update import rows_of
    from howsure.report.confidence import bootstrapped

    return bootstrapped(model._fit, rows_of(model._fit, data, reading))


def _question(model: "hs.Model", text: str) -> tuple[str, Options]:
    """Names and states may hold "|" and "," themselves, so the names that the model knows decide where to split."""
    splits = [(text[:at].strip(), text[at + 1 :]) for at, character in enumerate(text) if character == "|"]
    splits.append((text.strip(), ""))
    target, condition = next((split for split in reversed(splits) if split[0] in model.variables), splits[0])
    return target, assignments(model, _settings(model, condition))


def _settings(model: "hs.Model", condition: str) -> list[str]:
    """Each is the longest run of pieces between commas that names a state, or else what runs to the next sign."""
    pieces, settings = condition.split(",") if condition.strip() else [], []
    while pieces:
        runs = (end for end in range(len(pieces), 0, -1) if _names_a_state(model, ",".join(pieces[:end])))
        end = next(runs, next((end for end in range(1, len(pieces)) if {*"=<>≤≥"} & {*pieces[end]}), len(pieces)))
        settings.append(",".join(pieces[:end]))
        pieces = pieces[end:]
    return settings


def _names_a_state(model: "hs.Model", text: str) -> bool:
    if "=" not in text:
        return False
    try:
        ((name, state),) = assignments(model, [text]).items()
    except hs.HowsureError:  # several settings, taken as one
        return False
    model = model._reaching(name)
    return name in model.variables and model._schema[name].find(state) is not None
