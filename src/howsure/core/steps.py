"""The parts of a network over time, and their names.

A model over time is the fit of a *template*. Beside the static variables, each series `X` has there its starts `X@0`
to `X@(lags-1)`, its lagged copies `X@-1` to `X@-lags`, which only hold a parent's place, and its present step `X`.
"""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from howsure.core.schema import Schema

MAX_LAGS = 60
_STEPPED = re.compile(r"(.+)@(0|-?[1-9][0-9]{0,17})", re.DOTALL)


def at_step(series: str, step: int) -> str:
    return f"{series}@{step}"


def split_step(name: str, series: Container[str]) -> tuple[str, int | None]:
    """("X", 4) for "X@4" where X is among the `series`, and for any other name itself and None."""
    found = _STEPPED.fullmatch(name)
    return (found[1], int(found[2])) if found and found[1] in series else (name, None)


def lag_of(name: str, series: Container[str]) -> int:
    return max(-(split_step(name, series)[1] or 0), 0)


def shifted(name: str, step: int, series: Container[str]) -> str:
    """What a name in the template stands for when the present is `step`."""
    base, offset = split_step(name, series)
    if offset is None:
        return at_step(name, step) if name in series else name
    return at_step(base, step + offset) if offset < 0 else name


@dataclass(frozen=True)
class Steps:
    series: tuple[str, ...]
    lags: int = 1
    last: int = 0  # the last step of the table or file that it came from
    unit: str = ""  # what one step is, in words
    horizon: int | None = None  # the last step of an unrolled fit; None for the template

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.series)

    @property
    def starts(self) -> list[str]:
        return [at_step(name, step) for step in range(self.lags) for name in self.series]

    @property
    def lagged(self) -> list[str]:
        return [at_step(name, -lag) for lag in range(self.lags, 0, -1) for name in self.series]

    @property
    def copies(self) -> list[str]:
        """All of the template's variables but the static ones, in its order."""
        return [*self.starts, *self.lagged, *self.series]

    def statics(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if split_step(name, self.names)[0] not in self.names]

    def step_of(self, name: str) -> int | None:
        return split_step(name, self.names)[1]

    def last_named(self, arguments: object) -> int:
        """The last step that is named anywhere within some lists and dictionaries."""
        return max((self.step_of(text) or 0 for text in _texts(arguments)), default=0)


def checked_steps(steps: Steps, schema: Schema) -> Steps:
    """From a file. What is not the record of a template with this schema raises ValueError."""
    if steps.horizon is not None or not (isinstance(steps.lags, int) and 1 <= steps.lags <= MAX_LAGS and steps.series):
        raise ValueError("no template")
    if not isinstance(steps.last, int) or sorted([*steps.statics(schema.names), *steps.copies]) != sorted(schema.names):
        raise ValueError("other variables than the template's")
    return steps


def _texts(value: object, depth: int = 8) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, dict | list | tuple | set | frozenset | Mapping):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _texts(item, depth - 1)
