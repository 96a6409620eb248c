"""The part that `censored=` gives to a time and its status, and the checks that it fits the table."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from howsure.core.dataset import ColumnNote
from howsure.core.errors import HowsureError, listing
from howsure.core.labels import sort_states
from howsure.core.schema import Variable
from howsure.io.tables.coding.profile import ColumnProfile, TableProfile
from howsure.io.tables.coding.spelling import Spelling, fold
from howsure.io.tables.options import Censoring, CheckedOptions, check_options
from howsure.io.tables.sources.source import Source


def with_censoring(options: CheckedOptions, source: Source, chosen: Collection[str], is_given: bool) -> CheckedOptions:
    """Keeps the times that are chosen as variables. Each needs its status."""
    for own in options.censored or ():
        if not is_given and own.time in chosen and own.status not in source.names:
            raise HowsureError(
                f"{source} has no column {own.status!r}, which told where the model's {own.time!r} was censored. Add "
                "it, name another with censored= (--censored), or pass censored=False (--no-censored) if no row is."
            )
        source.require([own.time, own.status] if is_given else [])
        if taken := sorted({own.time, own.status} & options.roles):
            raise HowsureError(f"{taken[0]!r} tells how rows were sampled, so it can't be in censored= (--censored).")
    used = tuple(own for own in options.censored or () if own.time in chosen)
    for own in options.censored or ():
        if own.status in chosen and all(own.status != other.status for other in used):
            raise HowsureError(
                f"censored= (--censored) makes {own.status!r} the status of {own.time!r}, which is not used. Use "
                f"{own.time!r} too, or take the pair out of censored=."
            )
    return replace(options, censored=used) if options.censored else options


def events_of(status: ColumnProfile) -> tuple[str, ...]:
    status.need_all_texts()
    kinds = {status.spelling.key(own): own for own in status.labels if status.labels[own] > 0}
    return sort_states(kinds.values())


def mere_statuses(
    table: TableProfile, chosen: Collection[str], wanted: Sequence[str] | None, is_given: bool
) -> dict[str, tuple[str, ...]]:
    """What marks an event in each status that is no variable. One stays a variable only to tell events apart."""
    found = {}
    for own in table.options.censored or ():
        status = table.columns[own.status]
        events = events_of(status)
        if is_given:
            _check_codes(own, status, events)
        else:
            check_events(status)
        several = len(events) > 1 or (own.status in table.options.states and len(status.states) > 1)
        as_before = status.known is not None and check_options({}, table.like).censoring_by(own.status)
        if own.status in chosen and (several or as_before):
            continue
        if own.status in (wanted or ()):
            raise HowsureError(
                f"{own.status!r} has one kind of event, so it only tells where {own.time!r} is censored, and is no "
                f"variable. Take it out of the graph, and ask about {own.time!r}."
            )
        aliases = table.source.aliases.get(own.status, {})
        found[own.status] = (*events, *(alias for alias, state in aliases.items() if state in events))
    return found


def _check_codes(censoring: Censoring, status: ColumnProfile, events: Sequence[str]) -> None:
    """Under another coding, every row would pass for an event."""
    codes = Spelling(status.censoring_codes, decimal=status.spelling.decimal)
    found = any(text.strip() and codes.is_given_marker(text) for text in status.texts.lines)
    if censoring.codes and not found and len(events) > 1:
        raise HowsureError(
            f"No row of {censoring.status!r} has {listing(censoring.codes)}: its values are {listing(events, 10)}. "
            "Give the censored rows' value in censored= (--censored), or pass censored=False (--no-censored)."
        )


def check_events(status: ColumnProfile) -> None:
    """A later table may have other codes."""
    before = next((kinds for name, *kinds in status.table.like.events if name == status.name), None)
    if before and (new := [own for own in events_of(status) if fold(own) not in map(fold, before)]):
        raise HowsureError(
            f"Column {status.name!r} has {listing(new, 10)}, but in the model's rows an event was "
            f"{listing(before, 10)}. Say which rows of this table are censored with censored= (--censored)."
        )


def check_time(column: ColumnProfile, variable: Variable) -> None:
    """Only a number that keeps its grid can hold a range that reaches over several bins."""
    if column.is_censored and variable.cuts is None:
        raise HowsureError(
            f"{column.name!r} is censored, so it must be a number, but it is given states. Leave it out of states= "
            "and bins=, and of any network that is the structure, or pass censored=False (--no-censored)."
        )
    if variable.cuts is not None and variable.grid is None and column.extent.cut_by(variable.cuts):
        raise HowsureError(
            f"The model knows {column.name!r} only by the bins {listing(variable.states, 8)}, and some of its cells "
            "are censored, and reach over several. Fit a new model to all the rows, without those bins."
        )


def note_on_status(status: str, options: CheckedOptions) -> ColumnNote:
    times = [own.time for own in options.censored or () if own.status == status]
    return ColumnNote(status, "censoring", f"tells where {listing(times)} is only a lower bound")


def remembered(table: TableProfile) -> tuple[tuple[str, ...], ...] | bool | None:
    """For `Origin.censored`. A code is kept with its label, as a later file may have either."""
    if not (pairs := table.options.censored):
        return None if pairs is None else False
    return tuple((own.time, own.status, *table.columns[own.status].censoring_codes) for own in pairs)
