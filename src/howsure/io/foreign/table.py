"""What every reader here gives."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl


@dataclass(frozen=True)
class ForeignTable:
    """Missing cells are null. The mappings are by column, and hold what the file declares beyond its cells."""

    frame: pl.DataFrame
    weights: str | None = None  # the column that the format sets aside for each row's cases
    states: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # in the file's order
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # the state that a code or label stands for
    non_answers: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # codes of labels such as "Refused"
    texts: Collection[str] = ()  # columns that are stored as text, whatever they look like
    dates: Collection[str] = ()

    def blanked(self, markers: Callable[[str], Iterable[str]]) -> "ForeignTable":
        """Files often declare "Refused" as one more state. A column's `markers` take it out, by label or by code."""
        columns, states = [], dict(self.states)
        for column in self.frame:
            name, aliases = column.name, self.aliases.get(column.name, {})
            gone = {aliases.get(marker, marker) for marker in markers(name)}
            if gone and (aliases or name in states):
                column = pl.Series(name, [None if cell in gone else cell for cell in column], pl.String)
                states[name] = tuple(state for state in states.get(name, ()) if state not in gone)
            columns.append(column)
        return replace(self, frame=pl.DataFrame(columns), states={name: own for name, own in states.items() if own})
