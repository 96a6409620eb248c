"""What a page holds to be live: one script, joined from its modules, and the model."""

import base64
import hashlib
import json
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from howsure.core.evidence import Evidence
from howsure.core.fit import Fit
from howsure.core.sharing import is_shared
from howsure.inference.factored.findings import Findings
from howsure.intervals.settings import IntervalSettings
from howsure.questions.identification import require_identified
from howsure.report.explorer.export import Fields
from howsure.report.explorer.sizing import Sized, sized
from howsure.report.outcome import Outcome
from howsure.report.text.sentences import counted

_LINKAGE = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_COMMENTS = re.compile(r"^ */\*\*(?:(?!\*/).)*\*/\n|^ *//[^\n]*\n", re.MULTILINE | re.DOTALL)


class Script(NamedTuple):
    text: Markup
    digest: str  # by which the page's policy lets this script run, and no other


class Live(NamedTuple):
    """Without `data`, the `notes` say why there is no explorer."""

    data: Markup
    notes: list[str]
    decides: bool = False
    has_intervals: bool = False


@cache
def script() -> Script:
    folder = files(__package__) / "script"
    modules = [
        own
        for part in (folder / "engine", folder / "view", folder)
        for own in part.iterdir()
        if own.name.endswith(".js")
    ]
    modules.sort(key=lambda own: (own.name == "main.js", own.name))
    text = _COMMENTS.sub("", _LINKAGE.sub("", "".join(own.read_text(encoding="utf-8") for own in modules)))
    return Script(Markup(text), base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())


def live_model(fit: Fit, outcome: Outcome, settings: IntervalSettings, room: int) -> Live:
    if is_shared(fit):
        why = "This page can’t answer what-ifs, since parts or steps of the model share an uncertain table."
        return Live(Markup(), [why, "Ask the model itself."])
    name, found = fit.schema.names[outcome.variable], sized(fit, outcome.variable, settings, room)
    if found is None:
        why = f"This page can’t answer what-ifs: the part of the model that {name} depends on is too large for it."
        return Live(Markup(), [why, "Ask the model itself, or name another target."])
    choice = _choice(fit, outcome) if outcome.actions else None
    opening = {"pinned": {"variable": outcome.variable, "state": outcome.state}, "choice": choice}
    data = htmlsafe_json_dumps(found.fields | opening, json.dumps, separators=(",", ":"), allow_nan=False)
    return Live(data, _notes(fit, name, found, settings), choice is not None, found.draws > 0)


def _choice(fit: Fit, outcome: Outcome) -> Fields:
    actions = outcome.actions
    assert actions is not None

    require_identified(fit, (((outcome.variable,), forced) for forced in actions.interventions))
    return {
        "target": outcome.variable,
        "actions": [
            {"name": name, "payoffs": payoffs.tolist(), "sets": _settings(fit, forced)}
            for name, payoffs, forced in zip(actions.names, actions.payoffs, actions.interventions, strict=True)
        ],
        "consequences": list(actions.consequences(fit.schema, fit.graph)),
        "tie": actions.tie,
    }


def _settings(fit: Fit, forced: Evidence) -> list[Fields]:
    """A range or a distribution goes as the chance of each cell."""
    numbers = {variable: own for variable, own in forced.numbers if isinstance(own, float)}
    weights = Findings.of(fit.schema, forced).weights
    return [
        {"variable": variable, "state": state, "number": numbers.get(variable), "forced": True}
        | ({"chances": weights[variable].tolist()} if variable in weights else {})
        for variable, state in forced.in_bins(fit.schema).do
    ]


def _notes(fit: Fit, name: str, found: Sized, settings: IntervalSettings) -> list[str]:
    notes = {
        f"The whole model is too large for a page, so only the {counted(len(found.live), 'variable')} closest to "
        f"{name} can be set, out of {len(fit.schema):,}. Their answers are those of the whole model.": len(found.live)
        < len(fit.schema),
        "The network has no counts, so the chances have no intervals.": not fit.is_uncertain,
        "The page has no room for intervals on these chances. Ask the model itself for them.": fit.is_uncertain
        and not found.draws,
        f"The page has room for {found.draws:,} of the {settings.draws:,} draws behind an interval, so the ends are "
        "a little rougher here.": 0 < found.draws < settings.draws,
    }
    return [note for note, applies in notes.items() if applies]
