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

from howsure.core.fit import Fit
from howsure.intervals.settings import IntervalSettings
from howsure.report.explorer.choice import blend_fields, choice_fields
from howsure.report.explorer.rules import rule_fields
from howsure.report.explorer.sizing import Sized, sized
from howsure.report.outcome import Outcome
from howsure.report.page.decisions import payoffs_stated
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
    payoffs: str = ""  # in words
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
    name, found = fit.schema.names[outcome.variable], sized(fit, outcome.variable, settings, room)
    if found is None:
        why = f"This page can’t answer what-ifs: the part of the model that {name} depends on is too large for it."
        return Live(Markup(), [why, "Ask the model itself, or name another target."])
    fields = found.fields | {
        "rules": rule_fields(fit, settings),
        "pinned": {"variable": outcome.variable, "state": outcome.state},
        "choice": outcome.actions and choice_fields(fit, outcome.variable, outcome.actions, found.groups),
        "blends": blend_fields(settings) if outcome.actions and settings.few_worlds else None,
    }
    data = htmlsafe_json_dumps(fields, json.dumps, separators=(",", ":"), allow_nan=False)
    payoffs = payoffs_stated(fit.schema, outcome.variable, outcome.actions) if outcome.actions else ""
    return Live(data, _notes(fit, name, found, settings), payoffs, bool(found.draws or fit.worlds))


def _notes(fit: Fit, name: str, found: Sized, settings: IntervalSettings) -> list[str]:
    is_drawn = fit.is_uncertain and not fit.worlds
    notes = {
        f"The whole model is too large for a page, so only the {counted(len(found.live), 'variable')} closest to "
        f"{name} can be set, out of {len(fit.schema):,}. Their answers are those of the whole model.": len(found.live)
        < len(fit.schema),
        "The network has no counts, so the chances have no intervals.": not fit.is_uncertain,
        "The page has no room for intervals on these chances. Ask the model itself for them.": is_drawn
        and not found.draws,
        "To keep the page small and quick, the ends of these intervals are a little rough, and may differ slightly "
        "from those given elsewhere.": 0 < found.draws < settings.draws,
    }
    return [note for note, applies in notes.items() if applies]
