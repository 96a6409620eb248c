"""From the profile of a column to its variable."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from howsure.core.arrays import Floats
from howsure.core.cuts import bin_labels, mdl_cuts, quantile_cuts, width_cuts
from howsure.core.dataset import MISSING
from howsure.core.errors import HowsureError, TooLargeError, listing
from howsure.core.grid import Grid
from howsure.core.labels import as_number, label, sort_states
from howsure.core.schema import Schema, Variable
from howsure.io.tables.coding import doubts
from howsure.io.tables.coding.bins import BinRule
from howsure.io.tables.coding.censoring import check_time
from howsure.io.tables.coding.coder import UNSEEN, ChunkCoder, ColumnCoder
from howsure.io.tables.coding.profile import ColumnProfile
from howsure.io.tables.coding.spelling import Spelling, fold
from howsure.io.tables.sources.source import Chunk

_BLANK_STATES = ("missing", "(missing)", "(blank)", "(no value)")
_MOST_CLASSES = 100


def variable_of(column: ColumnProfile) -> Variable:
    doubts.check_marks(column)
    doubts.check_non_answers(column)
    variable, as_state = _without_blanks(column), column.table.options.missing_as_state
    check_time(column, variable)
    if variable.cuts is None:
        column.need_all_texts()
    if column.table.options.censoring_by(column.name):  # whose blanks are censored rows
        return variable
    if variable.blank_state is not None or not (as_state if isinstance(as_state, bool) else column.name in as_state):
        return variable
    if not any(map(ColumnCoder(variable, column.spelling).is_blank, column.coded_texts(variable))):
        return variable
    blank = next(state for state in _BLANK_STATES if state not in map(fold, variable.states))
    return replace(variable, states=(*variable.states, blank), blank_state=blank)


def rule_of(column: ColumnProfile) -> BinRule:
    rule = column.table.options.bins.get(column.name, column.table.options.default_bins)
    return BinRule("quantile") if rule.target == column.name and column.name not in column.table.options.bins else rule


def _without_blanks(column: ColumnProfile) -> Variable:
    name, options = column.name, column.table.options
    rule, states = options.bins.get(name), options.states.get(name)
    if column.known is not None:
        return _as_known(column, column.known, rule, states)
    if rule is not None and rule.method != "none":
        return _binned(column, rule, states)
    if column.states:
        return Variable(name, column.states, declared=True, aliases=_aliases(column))
    if not column.labels:
        raise _no_values(name)
    doubts.check_twins(column)
    if column.is_numeric and rule_of(column).method != "none":
        return _binned(column, rule_of(column), None)
    column.need_all_texts()
    doubts.check_labels(column)
    return Variable(name, _in_order(_commonest_spellings(column, column.labels), _categories(column)))


def _aliases(column: ColumnProfile) -> tuple[tuple[str, ...], ...]:
    """There are none where a number could be either a code or a label."""
    given = column.table.source.aliases.get(column.name, {})
    pairs = tuple((alias, label(state)) for alias, state in given.items() if label(state) in column.states)
    unclear = (alias in column.states or None not in (as_number(alias), as_number(state)) for alias, state in pairs)
    return () if any(unclear) else pairs


def _categories(column: ColumnProfile) -> tuple[str, ...]:
    """A categorical's own order, unless that is just the alphabet's, which puts 10 before 2."""
    own = list(dict.fromkeys(column.table.source.categories.get(column.name, ())))
    return () if own == sorted(own) else tuple(dict.fromkeys(map(column.spelling.label, own)))


def _in_order(states: Collection[str], first: Sequence[str]) -> tuple[str, ...]:
    present = set(states)
    return (*(state for state in first if state in present), *sort_states(present - set(first)))


def _commonest_spellings(column: ColumnProfile, labels: Iterable[str]) -> Collection[str]:
    chosen: dict[str, str] = {}
    for state in sorted(labels, key=lambda state: (-round(column.labels[state], 6), state)):
        chosen.setdefault(column.spelling.key(state), state)
    return chosen.values()


def _no_values(name: str) -> HowsureError:
    return HowsureError(
        f"Column {name!r} has no values: every cell is blank or marked as missing. Leave it out, declare its "
        "states with states= (--states), or say what marks a missing value with na_values= (--na-values)."
    )


def _as_known(column: ColumnProfile, known: Variable, rule: BinRule | None, states: tuple[str, ...] | None) -> Variable:
    own = tuple(state for state in known.states if state != known.blank_state)
    blank = known.states[len(own) :]
    if rule is not None and rule.method != "none" and known.cuts is None and not blank:
        return _binned(column, rule, own)
    if rule is not None and known.cuts is not None and rule.cuts not in ((), known.cuts):
        raise HowsureError(f"{known.name!r} is binned already, as {listing(own)}. Leave it out of bins= (--bins).")
    if states is not None and states != own:
        if known.declared or known.cuts is not None or not set(own) <= set(states):
            raise HowsureError(f"{known.name!r} has the states {listing(own)} already. Leave it out of states=.")
        return replace(known, states=(*states, *blank), declared=True)
    if known.cuts is not None:
        doubts.check_numbers(column)
        if known.levels is not None and len(values := column.histogram.points()[0]):
            known.index(values[0]), known.index(values[-1])  # which refuses a number beyond the outer levels
    if known.declared or known.cuts is not None:
        return known
    column.need_all_texts()
    coder = ColumnCoder(known, column.spelling)
    new = _commonest_spellings(column, [state for state in column.labels if coder.code(state) == UNSEEN])
    return (
        replace(known, states=(*_in_order([*own, *new], () if own == sort_states(own) else own), *blank))
        if new
        else known
    )


def _binned(column: ColumnProfile, rule: BinRule, names: tuple[str, ...] | None) -> Variable:
    name, cuts, (values, cases) = column.name, rule.cuts, column.exact_points
    if rule.method != "cuts":
        if strays := {text for text in column.histogram.strays if not column.spelling.is_missing(text)}:
            row, text = column.table.spool.first_row(name, strays)
            raise HowsureError(
                f"Column {name!r} is to be binned as numbers, but row {row:,} has {text[:60]!r}. If that marks a "
                f"missing value, list it in na_values= (--na-values). {doubts.unbinning(name)}"
            )
        if not len(values):
            raise _no_exact_values(name) if column.extent.lines else _no_values(name)
    doubts.check_numbers(column)
    if rule.method == "quantile":
        cuts = quantile_cuts(values, cases, rule.count)
    elif rule.method == "width":
        cuts = width_cuts(values, cases * column.counts_people, rule.count)
    elif rule.method == "mdl":
        cuts = _supervised_cuts(column, values, column.table.columns[rule.target])
    if names is not None and len(names) != len(cuts) + 1:
        raise HowsureError(
            f"{name!r} has {len(cuts) + 1} bins, but {len(names)} states to name them: {listing(names)}. "
            "Give one state for each bin."
        )
    variable = Variable(name, names or bin_labels(cuts), cuts, declared=True)
    if not (rule.keeps_numbers or column.extent.cut_by(cuts)):
        return variable
    doubts.check_finite(column)
    if empty := sorted({*range(len(cuts) + 1)} - {*np.searchsorted(cuts, values).tolist()}):
        raise HowsureError(
            f"Column {name!r} has censored cells, so each of its bins needs a value that is known exactly, and "
            f"{variable.states[empty[0]]!r} has none. Choose other bins, or leave it out of bins= (--bins)."
        )
    return replace(variable, grid=Grid.of(values, cases, cuts))


def _no_exact_values(name: str) -> HowsureError:
    return HowsureError(
        f"Every value of {name!r} is censored, and it takes some that are known exactly to model it. Check censored= "
        "(--censored) and bins= (--bins), or leave the column out."
    )


def _supervised_cuts(column: ColumnProfile, values: Floats, target: ColumnProfile) -> tuple[float, ...]:
    if rule_of(target).method == "mdl" and target.name in column.table.options.bins:
        raise HowsureError(f"{target.name!r} guides the bins of {column.name!r}, so bin it by quantiles, not by MDL.")
    classes = variable_of(target)
    if len(classes.states) > _MOST_CLASSES:
        raise TooLargeError(f"{target.name!r} has over {_MOST_CLASSES} states, too many to guide bins. Group them.")
    coder = ChunkCoder(Schema((classes,)), [target.coder(classes)], column.weigh_exact)
    task = partial(_cases_by_class, column.name, column.spelling, values, coder)
    return mdl_cuts(values, column.table.spool.reduce(task, add))


def _cases_by_class(
    name: str, spelling: Spelling, values: Floats, coder: ChunkCoder, chunks: Iterable[Chunk]
) -> Floats:
    cases = np.zeros((len(values), coder.schema.sizes[0]))
    for chunk in chunks:
        numbers, classes = spelling.numbers(chunk[name].values)[chunk[name].codes], coder(chunk)
        used = np.isfinite(numbers) & (classes.codes[0] > MISSING) & (classes.line_weights > 0)
        np.add.at(cases, (np.searchsorted(values, numbers[used]), classes.codes[0, used]), classes.line_weights[used])
    return cases
