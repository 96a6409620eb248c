"""The flags of a graph search, shared by every command that learns a graph."""

from collections.abc import Callable, Collection
from typing import Any

from howsure.cli.flags import Command, Options, flag, flag_group, items
from howsure.core.errors import HowsureError


def _flag(kind: Any, name: str, metavar: str, text: str) -> Any:
    return flag(kind | None, name, metavar, text, "Learning the graph")


_FLAGS = {
    "search": _flag(
        str, "--search", "NAME", "auto (default), hill-climb, tabu, anneal, ordering, order-search, exact or pc."
    ),
    "score": _flag(str, "--score", "NAME", "bic (default), mdl, aic, loglik, k2 or bdeu."),
    "score_size": _flag(float, "--score-size", "CASES", "The cases that the prior of bdeu is worth; 1 by default."),
    "arc_penalty": _flag(float, "--arc-penalty", "NUMBER", "What each arc takes from the score; 0 by default."),
    "required": _flag(list[str], "--required", "PARENT,CHILD", "An arc that the graph must have. Repeatable."),
    "forbidden": _flag(list[str], "--forbidden", "PARENT,CHILD", "An arc that the graph must not have. Repeatable."),
    "tiers": _flag(list[str], "--tiers", "A,B,...", "A flag for each tier, earliest first. No arc leads back a tier."),
    "max_parents": _flag(int, "--max-parents", "N", "The most parents that a variable may have."),
    "ordering": _flag(list[str], "--ordering", "A,B,...", "Every variable, causes first. No arc leads backwards."),
    "restarts": _flag(int, "--restarts", "N", "How often to shake the best graph and search again."),
    "alpha": _flag(float, "--alpha", "LEVEL", "The significance level of the tests of pc; 0.05 by default."),
    "time_limit": _flag(float, "--time-limit", "SECONDS", "Stop a search then, with its best graph so far."),
}


def search_flags(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """In place of the parameter `searching`, which gets the options of `learn_graph` that the user set."""
    return flag_group("searching", _FLAGS, _options, without)


def _options(options: Options) -> Options:
    for name in ("required", "forbidden"):
        if name in options:
            options[name] = [_arc(name, text) for text in options[name]]
    if "tiers" in options:
        options["tiers"] = [items(text) for text in options["tiers"]]
    if "ordering" in options:
        options["ordering"] = [name for text in options["ordering"] for name in items(text)]
    return options


def _arc(option: str, text: str) -> tuple[str, str]:
    """Not written with an arrow, whose ">" would make a shell overwrite a file."""
    ends = items(text)
    if len(ends) != 2:
        raise HowsureError(f"--{option} takes a parent and its child, as in Smoker,Cancer, not {text!r}.")
    return ends[0], ends[1]
