"""The commands that write a page."""

from functools import partial
from typing import Annotated, Any

import typer

import howsure as hs
from howsure.cli.deciding import PayoffFlag, PayoffsFile, payoffs_from
from howsure.cli.flags import Experience, ModelPath, Options, assignments, flag, flag_group
from howsure.cli.output import tell
from howsure.cli.reading import FROM_THE_MODEL, Reading, reading_flags
from howsure.core.files import check_output

Page = Annotated[str, typer.Option("--output", "-o", metavar="FILE.html", help="The file to write.")]
Outcome = Annotated[str | None, typer.Option("--target", metavar="NAME[=STATE]", help="The outcome of interest.")]
Level = Annotated[float, typer.Option("--level", metavar="LEVEL", help="The level of the intervals.")]


_flag = partial(flag, panel="A comparison of the --target")
_COMPARISON_FLAGS = {
    "first": _flag(list[str] | None, "--first", "NAME=STATE", "The first condition. Repeatable."),
    "second": _flag(list[str] | None, "--second", "NAME=STATE", "The second condition. Repeatable."),
    "intervene": _flag(bool | None, "--intervene", None, "Set the two conditions by intervention: an effect."),
    "among": _flag(list[str] | None, "--among", "NAME=STATE", "The group, as observed, whose effect it is."),
    "up_to": _flag(float | None, "--up-to", "NUMBER", "Compare the means up to this horizon."),
    "through": _flag(list[str] | None, "--through", "NAME", "Also split the effect at this mediator. Repeatable."),
}


@flag_group("comparison", _COMPARISON_FLAGS)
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
    comparison: Options,
) -> None:
    """One HTML file to hand over: findings in plain sentences, what-ifs to try, the arcs and the tables."""
    check_output(output, path, data, payoffs)
    model = hs.load(path, experience=experience)
    outcome = _outcome(model, target, payoff, payoffs)
    asked = [
        *_compared(model, outcome.get("target"), level, comparison),
        *(_question(model, text) for text in questions or ()),
    ]
    arcs = None if data is None else _arcs(model, data, reading)
    model.report(
        output, questions=asked or None, title=title, epsilon=epsilon, delta=delta, level=level, arcs=arcs, **outcome
    )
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
        return {"target": target, "payoffs": payoffs_from(target, flags, path)}
    ((name, state),) = assignments(model, [target]).items()
    return {"target": (name, state), "payoffs": payoffs_from(name, flags, path)}


def _compared(model: "hs.Model", target: Any, level: float, flags: Options) -> list[Any]:
    """Of the target's state, or of a number's mean."""
    from howsure.report.outcome import event_of  # not at the top, which `--help` pays for

    if not flags:
        return []
    if target is None or "first" not in flags:
        raise hs.HowsureError("A comparison in the report needs --target and --first.")
    name, state = target if isinstance(target, tuple) else (target, None)
    if state is None and (variable := model._reaching(name)._schema[name]).grid is None:
        state = variable.states[event_of(variable)]
    first, second, among = (assignments(model, flags.get(side)) for side in ("first", "second", "among"))
    intervene, up_to = flags.get("intervene", False), flags.get("up_to")
    found = model.compare(name, state, first, second, intervene=intervene, among=among, up_to=up_to, level=level)
    if "through" not in flags:
        return [found]
    if among or up_to is not None or not intervene:
        raise hs.HowsureError("--through splits an effect on everyone. Give --intervene, and no --among or --up-to.")
    return [found, model.mediation(name, state, first, second, through=flags["through"], level=level)]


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
