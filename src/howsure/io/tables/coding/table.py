"""From a source to a scan: choose the columns, give each its part, and tell the user what was done."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from howsure.core.dataset import ColumnNote, Origin
from howsure.core.errors import HowsureError, TooLargeError, listing, warn
from howsure.core.limits import MAX_VARIABLES
from howsure.core.schema import Schema
from howsure.io.tables.coding import censoring, design, doubts, follow_up, notices
from howsure.io.tables.coding.coder import UNSEEN, ChunkCoder, ColumnCoder, unseen_error
from howsure.io.tables.coding.left_out import NO_VALUES, may_identify, reason_to_leave_out
from howsure.io.tables.coding.profile import ColumnProfile, TableProfile
from howsure.io.tables.coding.variables import variable_of
from howsure.io.tables.options import ALL, CheckedOptions
from howsure.io.tables.scanning import Scan
from howsure.io.tables.sources.source import Source
from howsure.io.tables.static import with_static_columns


def scan_source(
    source: Source, options: CheckedOptions, wanted: Sequence[str] | None, known: Schema | None, like: Origin | None,
    inherit_censoring: bool = False,
) -> Scan:  # fmt: skip
    targets = [rule.target for rule in (options.default_bins, *options.bins.values()) if rule.method == "mdl"]
    named = [*(wanted or options.columns or ()), *options.states, *options.bins, *targets]
    chosen, asked = _choose_columns(source, options, wanted, named), {*named, *(known.names if known else ())}
    options = censoring.with_censoring(options, source, chosen, not inherit_censoring)
    timed = [name for own in options.censored or () for name in (own.time, own.status)]
    pairs = _possible_follow_ups(source, options, chosen) if like is None and options.censored != () else []
    asked |= {*timed}
    taken = asked | options.roles | source.unusable.keys()
    spare = [name for name in source.names if name not in taken]
    suspects = [name for name in spare if options.cluster is None and may_identify(name, source.samples.get(name, ()))]
    # Whether weights are counts shows only beside all the other columns.
    in_doubt = options.weights and not options.weight_kind and not design.COUNT_NAME.fullmatch(options.weights)
    names = [*chosen, *targets, *sorted(options.roles), *timed, *(status for _, status in pairs)]
    table = TableProfile(
        source, list(dict.fromkeys([*names, *(spare if in_doubt else suspects)])), options, known, like
    )
    doubts.check_header(table)
    doubts.check_footnote(table)
    if weigher := design.weigher_of(table.columns[options.weights]) if options.weights else None:
        table.weigh_by(weigher)
    doubts.check_totals(table)
    identifiers = design.repeated_identifiers([table.columns[name] for name in suspects])
    table.options = options = replace(options, cluster=identifiers[0] if identifiers else options.cluster)

    statuses = censoring.mere_statuses(table, chosen, wanted, not inherit_censoring)
    columns = [table.columns[name] for name in chosen if name not in identifiers[:1] and name not in statuses]
    reasons = {own.name: reason for own in columns if own.name not in asked and (reason := reason_to_leave_out(own))}
    reasons |= {name: f"{kind} values" for name, kind in source.unusable.items() if not (wanted or options.columns)}
    variables = {own.name for own in columns} - reasons.keys()
    follow_ups = follow_up.found_pairs(table, pairs, variables)
    if like is None and options.censored is None and not follow_ups:
        follow_ups = follow_up.found_pairs(table, follow_up.other_pairs(table, variables), variables)
    if not options.censored:
        follow_up.stop_at_follow_up(table, follow_ups)
    coders = [_coder(own) for own in columns if own.name not in reasons]
    # A separator at the end of each line makes a column with no name and no values.
    padding = {name for name in source.unnamed if reasons.get(name) == NO_VALUES}
    left_out = {name: reason for name, reason in reasons.items() if name not in padding}
    unasked = [own for own in columns if own.name not in asked and not weigher]
    said = [*notices.about_cells(table, coders), *notices.about_columns(left_out, unasked, identifiers)]
    said += follow_up.about_follow_up(table, follow_ups)
    if not coders:
        said = source.notices if len(source.names) == 1 and source.notices else said  # they say why it has but one
        raise HowsureError(" ".join([f"{source} has no column to model.", *said]))

    rows = table.lines if weigher is None or weigher.mean else weigher.total
    schema = Schema(tuple(own.variable for own in coders))
    origin = _origin(table, coders, left_out, padding, statuses, rows)
    cells = table.spool, ChunkCoder(schema, coders, weigher, origin)
    unknown = any(_has_missing_codes(table.columns[own.variable.name], own) for own in coders)
    scan = Scan(schema, origin, rows, table.lines, unknown, cells)
    if options.cluster or options.strata or options.weight_kind == "survey":
        data, total = scan.dataset(), weigher.total if weigher and weigher.mean else None
        scan = Scan.of(with_static_columns(replace(data, design=design.design_of(table, data, total))))
    for notice in said:
        warn(notice)
    return Scan.of(scan.dataset()) if source.in_memory else scan


def _choose_columns(
    source: Source, options: CheckedOptions, wanted: Sequence[str] | None, named: list[str]
) -> list[str]:
    """The columns that may become variables, in order."""
    source.require([*named, *(options.columns or ()), *sorted(options.roles)] if source.names else ())
    if wanted is not None and options.columns is not None and (absent := sorted(set(wanted) - set(options.columns))):
        raise HowsureError(f"The graph has {listing(absent)}, which columns= (--columns) leaves out. Add it there.")
    if options.weights in (wanted or ()):
        raise HowsureError(f"{options.weights!r} can't be both the weights and a variable. Take it out of the graph.")
    barred = {options.weights, *source.unusable, *(options.roles - set(named))}
    if not (chosen := [name for name in wanted or options.columns or source.names if name not in barred]):
        raise HowsureError(f"{source} has no column to model. Give it a column of plain values for each variable.")
    if len(chosen) > MAX_VARIABLES:
        advice = "Choose some with columns= (--columns)."
        raise TooLargeError(f"{source} has {len(chosen):,} columns, and the limit is {MAX_VARIABLES:,}. {advice}")
    return chosen


def _possible_follow_ups(source: Source, options: CheckedOptions, chosen: list[str]) -> list[tuple[str, str]]:
    barred = {*options.roles, *source.unusable, *(own.time for own in options.censored or ())}
    times, statuses = ([name for name in names if name not in barred] for names in (chosen, source.names))
    return follow_up.named_pairs(times, [name for name in statuses if not options.censoring_by(name)])


def _has_missing_codes(column: ColumnProfile, coder: ColumnCoder) -> bool:
    if coder.keeps_ranges or (column.is_censored and column.histogram.has_ranges):
        return True
    return coder.variable.blank_state is None and bool(notices.blanks(column, coder))


def _coder(column: ColumnProfile) -> ColumnCoder:
    """Refuses any text that is no state."""
    coder = column.coder(variable := variable_of(column))
    if unseen := {text for text in column.coded_texts(variable) if coder.code(text) == UNSEEN}:
        declare = "declare it among the states, " if variable.cuts is None else ""
        advice = f"Correct it, {declare}or list it in na_values= (--na-values) if it marks a missing value."
        raise unseen_error(variable, *column.table.spool.first_row(column.name, unseen), advice)
    return coder


def _origin(
    table: TableProfile, coders: list[ColumnCoder], left_out: dict[str, str], padding: set[str],
    statuses: dict[str, tuple[str, ...]], rows: float,
) -> Origin:  # fmt: skip
    source, options, kept = table.source, table.options, [table.columns[own.variable.name] for own in coders]
    counted = f"{rows:,.10g} cases in {table.lines:,} rows"
    roles: list[tuple[Any, Any, str]] = [
        (options.weights, "weights", "survey weights, with mean 1" if options.weight_kind == "survey" else counted),
        (options.strata, "strata", "clusters were sampled within each"),
        (options.cluster, "cluster", "rows that share a value were sampled together"),
    ]
    notes = {name: ColumnNote(name, "left out", left_out.get(name, "not asked for")) for name in source.names}
    notes |= {role[0]: ColumnNote(*role) for role in roles if role[0]}
    notes |= {name: censoring.note_on_status(name, options) for name in statuses}
    notes |= {note.column: note for note in map(notices.note_on, kept, coders)}
    shown = set().union(*(own.marks for own in kept))
    return Origin(
        source.name, source.library, tuple(own for name, own in notes.items() if name not in padding),
        options.na_values.get(ALL), options.weights, options.header, options.missing_as_state,
        column_na_values=tuple((name, *own) for name, own in options.na_values.items() if name != ALL),
        decimal=options.decimal or (min(shown) if len(shown) == 1 else None),
        units=tuple((own.name, min(own.units)) for own in kept if notes[own.name].treatment == "binned" and own.units),
        weight_kind=options.weights and (options.weight_kind or "counts"),
        cluster=options.cluster, strata=options.strata, censored=censoring.remembered(table),
        events=tuple((name, *kinds) for name, kinds in statuses.items()),
    )  # fmt: skip
