"""`like`, `start` and parents such as "Wear@-1": what a typed network says once and uses in several places."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from howsure.core.errors import HowsureError, TooLargeError, listing, unknown_name
from howsure.core.steps import MAX_LAGS, at_step, split_step
from howsure.io.typed.nodes import is_list
from howsure.io.typed.specification import read_node

_INPUT_FIELDS = ("parents", "or", "and", "of", "noisy_or", "noisy_max")
_ENTRY_FIELDS = ("probability", "table", *_INPUT_FIELDS)
Entry = dict[str, Any]


class Like(NamedTuple):
    original: str
    parents: Sequence[str] | None = None  # in the order of the original's


class Copies(NamedTuple):
    likes: Mapping[str, Like]  # each after its original
    series: Sequence[str]  # some or all; what follows from one is one too
    last: int = 0  # the last step, where a file says


def with_stand_ins(specification: Any) -> tuple[Any, Copies]:
    """A plain specification, in which a start is a variable, and a copy or a lagged parent has a stand-in."""
    if not isinstance(specification, Mapping):
        return specification, Copies({}, ())
    entries = {str(name): _fields(own) for name, own in specification.items()}
    lagged = _lagged_inputs(entries)
    started = [name for name, own in entries.items() if "start" in own]
    likes = _likes(entries)
    if not (lagged or started or likes):
        return specification, Copies({}, ())
    if len(entries) < len(specification):
        raise HowsureError("Two variables have the same name as text. Give each its own.")
    plain = {str(name): own for name, own in specification.items()}
    for name in (name for name in started if name not in likes):
        plain[name] = _states_over_time(name, entries[name]) | {
            key: own for key, own in plain[name].items() if _field(key) != "start"
        }
    for name, like in likes.items():
        plain[name] = _stand_in(like.original, plain)
    for name in lagged:
        plain[name] = _stand_in(split_step(name, entries)[0], plain)
    series = [*started, *(split_step(name, entries)[0] for name in lagged)]
    for name in entries if series else ():
        base, step = split_step(name, entries)
        if step is not None and not 0 <= step < MAX_LAGS:
            raise HowsureError(f"{name!r} can't have an entry. Only the first steps of {base!r} can, counting from 0.")
        if step is not None and name not in likes:
            plain[name] = _start(base, plain[name], plain)
    for name in started:
        if at_step(name, 0) in plain:
            raise HowsureError(f"{name!r} has both a 'start' and an entry {at_step(name, 0)!r}. Keep one.")
        plain[at_step(name, 0)] = _start(name, entries[name]["start"], plain)
    return plain, Copies(likes, series)


def _field(key: object) -> str:
    return str(key).casefold().replace("-", "_").replace(" ", "_")


def _fields(stated: Any) -> Entry:
    return {_field(key): own for key, own in stated.items()} if isinstance(stated, Mapping) else {}


def _names(stated: Any) -> list[str]:
    return [str(name) for name in (stated if is_list(stated) or isinstance(stated, Mapping) else [stated])]


def _lagged_inputs(entries: Mapping[str, Entry]) -> list[str]:
    def inputs() -> Iterator[str]:
        for entry in entries.values():
            yield from (name for field in _INPUT_FIELDS for name in _names(entry.get(field, ())))

    lags = {name: -(split_step(name, entries)[1] or 0) for name in inputs() if name not in entries}
    if far := [name for name, lag in lags.items() if lag > MAX_LAGS]:
        raise TooLargeError(f"{far[0]!r} looks back more than the limit of {MAX_LAGS} steps. Use longer steps.")
    return [name for name, lag in lags.items() if lag > 0]


def _likes(entries: Mapping[str, Entry]) -> dict[str, Like]:
    likes: dict[str, Like] = {}
    for name in entries:
        chain: dict[str, Like] = {}
        while "like" in (entry := entries[name]) and name not in likes:
            if name in chain:
                raise HowsureError(f"{listing(chain)}: 'like' leads in a circle. Give one of them its probabilities.")
            if stray := [field for field in entry if field not in ("like", "parents", "start")]:
                raise HowsureError(f"{name!r} has 'like', and takes its {stray[0]!r} from there. Leave it out.")
            if (original := str(entry["like"])) not in entries:
                raise HowsureError(f"The 'like' of {name!r}: {unknown_name('variable', original, entries)}")
            chain[name] = Like(original, _names(entry["parents"]) if "parents" in entry else None)
            name = original
        likes |= reversed(chain.items())
    return likes


def _states_over_time(name: str, entry: Entry) -> Entry:
    """Without `states`, those that the table lists for the series' own past, or else those that its start names."""
    own_past = [split_step(parent, {name})[0] for parent in _names(entry.get("parents", ()))] == [name]
    for stated in () if "states" in entry else (entry.get("table") if own_past else None, entry["start"]):
        if isinstance(stated, Mapping) and not _fields(stated).keys() & {"value", *_ENTRY_FIELDS}:
            states = [key for key in stated if key != "experience"]
            if len(states) > 1 and not any(isinstance(key, tuple) or "=" in str(key) for key in states):
                return {"states": states}
    return {}


def _common(name: str, plain: Mapping[str, Any], fields: Sequence[str]) -> Entry:
    node = read_node(name, plain[name])
    return {"states": node.variable.states} | {field: node.fields[field] for field in fields if field in node.fields}


def _stand_in(name: str, plain: Mapping[str, Any]) -> Entry:
    common = _common(name, plain, ["event"])
    return common | {"table": [int(place == 0) for place in range(len(common["states"]))]}


def _start(name: str, stated: Any, plain: Mapping[str, Any]) -> Entry:
    """From a state, a row, or an entry with parents of its own."""
    common = _common(name, plain, ["event", "experience"])
    if isinstance(stated, str) and stated in common["states"]:
        return common | {"table": [int(state == stated) for state in common["states"]]}
    fields = _fields(stated)
    if not (fields.keys() & _ENTRY_FIELDS) - {*common["states"]}:
        return common | {"table": stated}
    if "states" in fields:
        raise HowsureError(f"The first steps of {name!r} have its states. Leave 'states' out of their entries.")
    return common | fields
