"""An expert's network while its parts are being copied: for `like`, and for the template of a network over time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.core.fit import Fit, Member
from howsure.core.graph import Graph
from howsure.core.local import Local
from howsure.core.network import Layout
from howsure.core.schema import Schema, Variable, repeated
from howsure.core.sharing import sharing_of
from howsure.core.steps import Steps, at_step, lag_of, shifted, split_step
from howsure.io.typed.copies import Copies, Like
from howsure.learning.local.expert import ExpertTable


class Placed(NamedTuple):
    variable: Variable
    parents: tuple[str, ...]
    local: Local

    def renamed(self, name: str, parents: Callable[[str], str]) -> "Placed":
        return Placed(replace(self.variable, name=name), tuple(map(parents, self.parents)), self.local)


def placed_in(member: Member) -> dict[str, Placed]:
    layout = member.layout
    return {
        variable.name: Placed(variable, layout.graph.parents(variable.name), local)
        for variable, local in zip(layout.schema, member.locals, strict=True)
    }


def assembled(placed: Sequence[Placed], like: Member) -> Member:
    schema = Schema(tuple(own.variable for own in placed))
    for own in placed:
        if twice := repeated(own.parents):
            raise HowsureError(f"The parents of {own.variable.name!r} hold {listing(twice)} twice. Keep one.")
    graph = Graph([(parent, own.variable.name) for own in placed for parent in own.parents], schema.names)
    return replace(like, layout=Layout(schema, graph), locals=tuple(own.local for own in placed))


def with_copies(fit: Fit, copies: Copies) -> Fit:
    """`fit` has stand-ins for the copies. If anything in it is a series, the result is a template."""
    if not (copies.likes or copies.series):
        return fit
    draft = _Draft(_stratified(fit))
    for name, like in copies.likes.items():
        draft.make_like(name, like)
    steps = draft.make_template(copies.series, copies.last) if copies.series else None
    inner = [own for name in draft.visible for own in draft.reached(name)[1]]
    main = assembled([draft.placed[name] for name in (*draft.visible, *inner)], fit.main)
    return replace(fit, main=main, inner=len(inner), steps=steps)


def shared_as(old: Fit, new: Fit) -> Fit:
    """`new` has the old one's layout, with a local model of its own in each place."""
    numbers, first = sharing_of(old.main).numbers, dict[int, Local]()
    if old.steps is None and len(set(numbers)) == len(numbers):
        return new
    pairs = zip(numbers, _stratified(new).main.locals, strict=True)
    return replace(new, main=replace(new.main, locals=tuple(first.setdefault(*own) for own in pairs)), steps=old.steps)


def _stratified(fit: Fit) -> Fit:
    tables = (replace(own, stratified=True) if isinstance(own, ExpertTable) else own for own in fit.main.locals)
    return replace(fit, main=replace(fit.main, locals=tuple(tables)))


class _Draft:
    def __init__(self, fit: Fit) -> None:
        self.placed, self.visible = placed_in(fit.main), dict.fromkeys(fit.schema.names)
        self._inner = self.placed.keys() - self.visible.keys()

    def reached(self, name: str) -> tuple[list[str], list[str]]:
        """The parents that users see, in the order that they were typed, and the inner variables between."""
        found: dict[str, None] = {}
        waiting = list(reversed(self.placed[name].parents))
        while waiting:
            found[own := waiting.pop()] = None
            waiting += reversed(self.placed[own].parents) if own in self._inner else ()
        return [own for own in found if own not in self._inner], [own for own in found if own in self._inner]

    def _copy(self, original: str, name: str, parents: Callable[[str], str]) -> None:
        names = {own: name + own.removeprefix(original) for own in (original, *self.reached(original)[1])}
        for old, new in names.items():
            if old != original and new in self.visible:
                raise HowsureError(f"The name {new!r} is needed for a part of a gate or a link. Rename that variable.")
            self.placed[new] = self.placed[old].renamed(new, lambda parent: names.get(parent) or parents(parent))
        self._inner |= {*names.values()} - {name}
        self.visible[name] = None

    def make_like(self, name: str, like: Like) -> None:
        """By default it has the original's parents, with its own past in place of the original's."""
        theirs = self.reached(like.original)[0]
        wanted = [_swapped(own, {like.original: name}) for own in theirs] if like.parents is None else like.parents
        if len(wanted) != len(theirs):
            raise HowsureError(
                f"{name!r} is like {like.original!r}, whose parents are {listing(theirs) or 'none'}. "
                "Give it as many, in the same order."
            )
        for old, new in zip(theirs, wanted, strict=True):
            if self._states(new) != self._states(old):
                raise HowsureError(
                    f"For {name!r}, {new!r} takes the place of {old!r}. Give it the same states, in the same order: "
                    f"{listing(self._states(old))}."
                )
        swaps = dict(zip(theirs, wanted, strict=True))
        self._copy(like.original, name, swaps.__getitem__)
        for start in list(self.visible):
            step = split_step(start, {like.original})[1]
            if step is not None and step >= 0 and at_step(name, step) not in self.visible:
                self._copy(start, at_step(name, step), lambda own: _swapped(own, swaps | {like.original: name}))

    def _states(self, name: str) -> tuple[str, ...]:
        if (base := split_step(name, self.visible)[0]) not in self.visible:
            raise unknown_name("variable", name, self.visible)
        return self.placed[base].variable.states

    def make_template(self, declared: Iterable[str], last: int) -> Steps:
        typed = [name for name in self.visible if split_step(name, self.visible)[1] is None]
        bases, inputs = set(typed), {name: self.reached(name)[0] for name in self.visible}
        named = (*self.visible, *(parent for own in inputs.values() for parent in own))
        offsets = [pair for name in named if (pair := split_step(name, bases))[1] is not None]
        series = {*declared, *(base for base, _ in offsets)}
        # Whatever follows from a series changes with it.
        while more := {
            name for name in bases - series if any(own in series or lag_of(own, bases) for own in inputs[name])
        }:
            series |= more
        lags = max([1, *(-step if step < 0 else step + 1 for _, step in offsets if step is not None)])
        steps = Steps(tuple(name for name in typed if name in series), lags, last)
        for name in steps.series:
            for step in range(lags):
                self._make_start(name, step, series)
                variable = replace(self.placed[name].variable, name=at_step(name, -1 - step))
                certain = ExpertTable.of((variable,), np.eye(1, len(variable.states)), None, None, "")
                self.placed[variable.name] = Placed(variable, (), certain)
        self.visible = dict.fromkeys((*steps.statics(typed), *steps.copies))
        return steps

    def _make_start(self, name: str, step: int, series: set[str]) -> None:
        start = at_step(name, step)
        original = start if start in self.visible else name
        if early := [own for own in self.reached(original)[0] if lag_of(own, series) > step]:
            advice = f"Give {name!r} a 'start'" if step == 0 else f"Add an entry {start!r} with the table of that step"
            raise HowsureError(
                f"At step {step} there is no {early[0]!r} yet, which {original!r} depends on. "
                f"{advice if original == name else 'Leave that parent out'}."
            )
        self._copy(original, start, lambda parent: shifted(parent, step, series))


def _swapped(name: str, swaps: Mapping[str, str]) -> str:
    base, step = split_step(name, swaps)
    return swaps.get(name) or (name if step is None else at_step(swaps[base], step))
