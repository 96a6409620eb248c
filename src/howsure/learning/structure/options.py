"""What a user can ask of a graph search, checked once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, TypedDict

from howsure.core import checks
from howsure.core.errors import HowsureError, unknown_name
from howsure.core.graph import Graph, as_pairs
from howsure.graphs.knowledge import Arcs
from howsure.learning.structure.constraints import check_knowledge
from howsure.learning.structure.scores import SCORES

SEARCHES = ("auto", "hill-climb", "tabu", "anneal", "ordering", "order-search", "exact", "pc")
_MOST_RESTARTS = 1_000_000


class SearchOptions(TypedDict, total=False):
    """The keywords of every call that learns a graph. None leaves an option at its default."""

    search: str | None
    score: str | None
    score_size: float | None
    arc_penalty: float | None
    required: Iterable[tuple[str, str]] | None
    forbidden: Iterable[tuple[str, str]] | None
    tiers: Iterable[Iterable[str] | str] | None
    max_parents: int | None
    ordering: Iterable[str] | None
    restarts: int | None
    time_limit: float | None
    alpha: float | None


@dataclass(frozen=True)
class SearchSettings:
    """Checked options. `checked(names, **dataclasses.asdict(settings))` gives them back, also by way of JSON."""

    search: str = "auto"
    score: str = "bic"
    score_size: float = 1.0
    arc_penalty: float = 0.0
    required: Arcs = ()
    forbidden: Arcs = ()
    tiers: tuple[tuple[str, ...], ...] = ()
    max_parents: int | None = None
    ordering: tuple[str, ...] = ()
    restarts: int | None = None
    time_limit: float | None = None
    alpha: float = 0.05

    @classmethod
    def checked(cls, names: Sequence[str], /, **options: Any) -> "SearchSettings":
        for option in options:
            if option not in _READERS:
                raise unknown_name("search option", option, (field.name for field in fields(cls)))
        settings = cls(**{name: _READERS[name](name, value) for name, value in options.items() if value is not None})
        if settings.score_size != cls.score_size and settings.score != "bdeu":
            raise HowsureError(f"score_size belongs to the score 'bdeu', not {settings.score!r}. Leave one out.")
        if settings.search == "ordering" and not settings.ordering:
            raise HowsureError("The search 'ordering' needs an ordering: every variable, causes first.")
        if settings.restarts and settings.search in ("ordering", "exact"):
            raise HowsureError(f"The search {settings.search!r} finds the best graph at once. Leave restarts out.")
        if settings.search != "pc" and settings.alpha != cls.alpha:
            raise HowsureError(f"alpha belongs to the search 'pc', not {settings.search!r}. Leave one out.")
        if settings.search == "pc" and (settings.score != cls.score or settings.arc_penalty or settings.restarts):
            raise HowsureError("The search 'pc' takes no score, arc_penalty or restarts. For fewer arcs, lower alpha.")
        check_knowledge(names, settings)
        return settings

    def among(self, names: Sequence[str]) -> "SearchSettings":
        """For a search over these variables alone."""
        kept = set(names)
        return replace(
            self,
            required=tuple(arc for arc in self.required if kept.issuperset(arc)),
            forbidden=tuple(arc for arc in self.forbidden if kept.issuperset(arc)),
            tiers=tuple(tuple(name for name in tier if name in kept) for tier in self.tiers),
            ordering=tuple(name for name in self.ordering if name in kept),
        )


class LearnedGraph(Graph):
    """A graph that a search found: a guess. `settings` says how it was found, and `limits` what cut that short."""

    def __init__(
        self,
        arcs: str | Iterable[tuple[str, str]] = (),
        variables: Iterable[str] = (),
        settings: SearchSettings | None = None,
        limits: tuple[str, ...] = (),
    ) -> None:
        super().__init__(arcs, variables)
        self.settings, self.limits = settings or SearchSettings(), limits


def _arcs(option: str, value: Any) -> Arcs:
    return tuple(dict.fromkeys(value.arcs if isinstance(value, Graph) else as_pairs(value)))


def _listed(option: str, value: Any) -> Iterable[Any]:
    """A set is refused, because its order differs from one process to the next."""
    if isinstance(value, str | set | frozenset) or not isinstance(value, Iterable):
        raise HowsureError(f"{option} must be a list, earliest first, not {value!r}.")
    return value


def _tiers(option: str, value: Any) -> tuple[tuple[str, ...], ...]:
    groups = (
        tier if isinstance(tier, Iterable) and not isinstance(tier, str) else [tier] for tier in _listed(option, value)
    )
    return tuple(tuple(sorted(map(str, group))) for group in groups)


def _penalty(option: str, value: Any) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < math.inf:
        return float(value)
    raise HowsureError(f"{option} must be a number of at least 0, not {value!r}.")


_READERS: dict[str, Any] = {
    "search": lambda option, value: checks.choice(option, value, SEARCHES),
    "score": lambda option, value: checks.choice(option, value, SCORES),
    "score_size": checks.positive,
    "arc_penalty": _penalty,
    "required": _arcs,
    "forbidden": _arcs,
    "tiers": _tiers,
    "max_parents": checks.whole_number,
    "ordering": lambda option, value: tuple(map(str, _listed(option, value))),
    "restarts": lambda option, value: checks.whole_number(option, value, 0, _MOST_RESTARTS),
    "time_limit": checks.positive,
    "alpha": checks.fraction,
}
