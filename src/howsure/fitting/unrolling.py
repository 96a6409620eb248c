"""From the template of a network over time to a plain fit of so many steps, which reuses its local models."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from howsure.core.errors import TooLargeError
from howsure.core.fit import Fit, Member
from howsure.core.graph import Graph
from howsure.core.limits import MAX_VARIABLES
from howsure.core.schema import Schema
from howsure.core.steps import Steps, at_step, lag_of, shifted, split_step
from howsure.fitting.drafts import assembled, placed_in

_KEPT_HORIZONS = 4  # each keeps its draws
_recent: WeakKeyDictionary[Fit, dict[int, Fit]] = WeakKeyDictionary()


def unrolled(template: Fit, horizon: int = 0) -> Fit:
    """Steps 0 to `horizon`, and at least one past the starts. A variable has the same position at any horizon."""
    steps = template.steps
    assert steps is not None and steps.horizon is None
    horizon, recent = max(horizon, steps.lags), _recent.get(template, {})
    found = recent.get(horizon) or _unrolled(template, replace(steps, horizon=horizon), horizon)
    others = [pair for pair in recent.items() if pair[0] != horizon]
    _recent[template] = dict([*others, (horizon, found)][-_KEPT_HORIZONS:])
    return found


def stated_schema(template: Fit) -> Schema:
    """The static variables and the series, without their copies."""
    assert template.steps is not None
    names = (*template.steps.statics(template.schema.names), *template.steps.series)
    return Schema(tuple(map(template.schema.__getitem__, names)))


def stated_graph(template: Fit) -> Graph:
    """Without the lagged copies that lead nowhere."""
    assert template.steps is not None
    unused = {*template.steps.lagged} - {parent for parent, _ in template.graph.arcs}
    return Graph(template.graph.arcs, [name for name in template.schema.names if name not in unused])


def _unrolled(template: Fit, steps: Steps, horizon: int) -> Fit:
    later, names = range(steps.lags, horizon + 1), template.schema.names
    lists = {name: getattr(template, name) for name in ("pool", "worlds", "fixed_worlds", "estimate")}
    every = dict.fromkeys((template.main, *(member for listed in lists.values() for member in listed)))
    members: dict[Any, Any] = {member: _member(member, names, steps, later) for member in every}
    main, em, numbers = members[template.main], template.em, template.numbers
    visible = main.layout.schema.names[: len(steps.statics(names)) + len(steps.series) * (horizon + 1)]
    return replace(
        template,
        main=main,
        **{name: tuple(map(members.__getitem__, listed)) for name, listed in lists.items()},  # type: ignore[arg-type]
        numbers=numbers
        and Schema(tuple(replace(numbers[split_step(name, steps.names)[0]], name=name) for name in visible)),
        inner=len(main.locals) - len(visible),
        steps=steps,
        search=template.search and _search(template.search, steps, later),
        em=em and replace(em, hidden=tuple(own for own in visible if split_step(own, steps.names)[0] in em.hidden)),
        contradictions=(),
    )


def _member(member: Member, names: tuple[str, ...], steps: Steps, later: range) -> Member:
    """A variable of the member's own is repeated at each step if all its children are."""
    placed, layout, repeated = placed_in(member), member.layout, set(steps.series)
    every = layout.schema.names
    for variable in reversed(layout.order):
        if variable >= len(names) and repeated.issuperset(every[child] for child in layout.children[variable]):
            repeated.add(every[variable])
    if (size := len(placed) + len(repeated) * (len(later) - 1) - len(steps.lagged)) > MAX_VARIABLES:
        most = later.start + (MAX_VARIABLES - len(placed) + len(steps.lagged)) // len(repeated)
        raise TooLargeError(
            f"Up to step {later[-1]:,} the network has {size:,} variables, and the limit is {MAX_VARIABLES:,}. "
            f"Ask about steps up to {most:,}, or use longer steps."
        )

    def at(step: int, name: str) -> str:
        return at_step(name, step) if name in repeated else shifted(name, step, steps.names)

    found = [placed[name] for name in (*steps.statics(names), *steps.starts)]
    inner = every[len(names) :]
    for group in (steps.series, [name for name in inner if name in repeated]):
        found += [placed[name].renamed(at(step, name), partial(at, step)) for step in later for name in group]
    return assembled([*found, *(placed[name] for name in inner if name not in repeated)], member)


def _search(search: Mapping[str, Any], steps: Steps, later: range) -> dict[str, Any]:
    """What is known of the arcs' directions, in the unrolled names."""

    def copies(group: tuple[str, ...]) -> list[tuple[str, ...]]:
        if steps.names.isdisjoint(group):
            return [] if any(lag_of(name, steps.names) for name in group) else [group]
        return [tuple(shifted(name, step, steps.names) for name in group) for step in later]

    kinds = ("required", "forbidden", "tiers")
    found = {kind: tuple(own for group in search.get(kind, ()) for own in copies(group)) for kind in kinds}
    return {**search, **found, "ordering": (), "search": "auto"} if search.get("ordering") else {**search, **found}
