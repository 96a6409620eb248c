"""The caution for a column that describes a subject, in a table that has several rows for each."""

from collections.abc import Iterable

from howsure.core.errors import listing
from howsure.core.fit import Fit


def by_row_cautions(fit: Fit, targets: Iterable[int]) -> tuple[str, ...]:
    if fit.origin.weight_kind == "survey":  # its rows are people, and its weights say how each counts
        return ()
    if not (names := [name for own in targets if (name := fit.schema.names[own]) in fit.origin.static]):
        return ()
    return (
        f"{listing(names)} never changes within a {fit.origin.cluster!r}, and this answer is by row: one with more "
        "rows counts for more. To count each once, keep one row of each, or fit with time= (--time).",
    )
