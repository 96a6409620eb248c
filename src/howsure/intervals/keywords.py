"""The options of every call that gives an interval, checked once."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from howsure.core import checks
from howsure.core.errors import HowsureError, listing, unknown_name
from howsure.core.limits import MAX_DRAWS
from howsure.core.parallel import workers
from howsure.core.sharing import is_shared
from howsure.fitting.build import FitAndRows
from howsure.fitting.update import rows_of
from howsure.intervals.methods import METHODS, default_draws
from howsure.intervals.settings import FEWEST_DRAWS, FEWEST_SAMPLES, INFERENCES, MOST_SAMPLES, IntervalSettings
from howsure.io.tables import ReadOptions


class DrawOptions(ReadOptions, total=False):
    """The options of `read_data` are for `data`."""

    draws: int | None
    seed: int | None
    fixed_graph: bool
    data: Any
    threads: int | None
    executor: Any


class IntervalOptions(DrawOptions, total=False):
    method: str
    level: float


class QueryOptions(IntervalOptions, total=False):
    inference: str
    samples: int | None


@contextmanager
def asking(
    fitted: FitAndRows, options: Mapping[str, Any], methods: Collection[str] = METHODS
) -> Iterator[IntervalSettings]:
    """The checked settings, with the threads or executor set for the calls within. No `methods` means DrawOptions."""
    valid = (IntervalOptions if methods else DrawOptions).__annotations__
    for name in options:
        if name not in valid:
            raise unknown_name("known option", name, valid)
    given = {name: value for name, value in options.items() if value is not None}
    reading = {name: value for name, value in given.items() if name in ReadOptions.__annotations__}
    if reading and "data" not in given:
        raise HowsureError(f"{listing(reading)} says how to read data= (--data), which is not given. Leave it out.")
    method = checks.choice("method", given.get("method", "posterior"), methods or METHODS)
    if method not in ("posterior", "clt") and (fitted.fit.steps or is_shared(fitted.fit)):
        raise HowsureError(f"The {method} method can't follow a table that parts or steps share. Leave method out.")
    level = checks.fraction("level", given.get("level", IntervalSettings.level))
    draws = given.get("draws", default_draws(fitted.fit, method, level))
    fit, fixed_graph = fitted.fit, bool(given.get("fixed_graph"))
    stored = sum(refit.lanes for refit in fit.refits(fixed_graph)) * (method in ("posterior", "delta"))
    draws = checks.whole_number("draws", draws, FEWEST_DRAWS, MAX_DRAWS)
    with workers(given.get("threads"), given.get("executor")):
        yield IntervalSettings(
            method=method,
            level=level,
            draws=stored or draws,
            seed=checks.whole_number("seed", given.get("seed", fitted.fit.seed)),
            fixed_graph=fixed_graph,
            identity=fit.identity,
            few_worlds=bool(stored),
            freedom=fit.design.freedom if fit.design else math.inf,
            draws_chosen="draws" in given,
            data=rows_of(fitted.fit, given["data"], cast(ReadOptions, reading)) if "data" in given else fitted.data,
        )


@contextmanager
def inferring(fitted: FitAndRows, options: Mapping[str, Any]) -> Iterator[IntervalSettings]:
    """As `asking`, for QueryOptions."""
    rest = dict(options)
    inference, samples = (
        checks.choice("inference", rest.pop("inference", "auto"), INFERENCES),
        rest.pop("samples", None),
    )
    if samples is not None:
        samples = checks.whole_number("samples", samples, FEWEST_SAMPLES, MOST_SAMPLES)
        if inference == "exact":
            raise HowsureError("Exact inference takes no samples. Leave samples out, or choose a sampler.")
    with asking(fitted, rest) as settings:
        yield replace(settings, inference=inference, samples=samples)
