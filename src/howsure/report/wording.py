"""States and warnings in the words of a reader who doesn't program."""

import re
from collections.abc import Iterable

from howsure.core.labels import label
from howsure.core.schema import Variable

_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_FOR_PROGRAMMERS = re.compile(r"\(--[a-z]|\b[a-z_]+=[ {\[\"]|\b[Ff]it again\b|^Add the arc |^Use the .* method")


def state_name(variable: Variable, state: int) -> str:
    """Its label, or for a bin such as "over 99 to 117"."""
    name, cuts = variable.states[state], variable.cuts
    if not cuts or state > len(cuts) or name[0] not in "<>(":
        return name
    if state == 0:
        return f"up to {label(cuts[0])}"
    return f"over {label(cuts[state - 1])}" + ("" if state == len(cuts) else f" to {label(cuts[state])}")


def for_readers(warnings: Iterable[str]) -> list[str]:
    """Without the sentences that tell which option to give, as the reader of a page can give none."""
    kept = (
        " ".join(part for part in _SENTENCE_END.split(text) if not _FOR_PROGRAMMERS.search(part)) for text in warnings
    )
    return list(dict.fromkeys(filter(None, kept)))
