"""What is known of each column of a table, worked out when it is first needed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from howsure.core.arrays import Floats
from howsure.core.dataset import Origin
from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.labels import label
from howsure.core.limits import MAX_STATES
from howsure.core.schema import Schema, Variable
from howsure.io.tables.coding.coder import ColumnCoder
from howsure.io.tables.coding.notation import Written, decimal_of, shown_marks, written
from howsure.io.tables.coding.ranges import Extent, Ranges
from howsure.io.tables.coding.spelling import Spelling, fold, is_usual_marker
from howsure.io.tables.coding.survey import Histogram, Survey, Texts, merged, surveyed
from howsure.io.tables.options import CheckedOptions
from howsure.io.tables.sources.source import Chunk, Source
from howsure.io.tables.sources.spool import Spool

MOST_UNBINNED = 12
MOST_UNASKED_STATES = 1000
_FEW_STRAYS, _FEW_UNITS = 5, 3  # with more, a column is text rather than numbers with mistakes
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+", re.IGNORECASE)
_PLUS = re.compile(r"[-+/±(). ]*[+±][-+/±(). ]*|[1-4]\+")  # beside such test results, - is one too


class TableProfile:
    def __init__(
        self, source: Source, names: list[str], options: CheckedOptions, known: Schema | None, like: Origin | None
    ) -> None:
        self.source, self.options, self.like = source, options, like or Origin()
        self.spool = Spool(source, names)
        self.weigh: Callable[[Chunk], Floats] | None = None
        texts = self.survey({name: Texts(MOST_UNASKED_STATES + 100) for name in names})
        variables = {variable.name: variable for variable in known or ()}
        self.columns = {name: ColumnProfile(name, self, texts[name], variables.get(name)) for name in names}
        self.lines = texts[names[0]].total
        if not self.lines:
            raise HowsureError(f"{source} has column names but no rows. Give it a row for each case.")

    def survey(self, empty: dict[str, Survey]) -> dict[str, Survey]:
        return self.spool.reduce(partial(surveyed, empty, self.weigh), merged)

    def weigh_by(self, weigh: Callable[[Chunk], Floats]) -> None:
        self.weigh = weigh
        vars(self).pop("histograms", None)
        for name, texts in self.survey({name: Texts(own.texts.most) for name, own in self.columns.items()}).items():
            self.columns[name] = replace(self.columns[name], texts=texts)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that any column proves."""
        unread = [set(texts) - {""} for name, texts in self.source.samples.items() if name not in self.columns]
        return set().union(*map(shown_marks, unread), *(own.marks for own in self.columns.values()))

    @cached_property
    def histograms(self) -> dict[str, Histogram]:
        """Of the numeric columns with too many texts to keep, all in one pass."""
        many = [own for own in self.columns.values() if not own.texts.complete and own.is_numeric]
        return self.survey({own.name: Histogram(own.spelling) for own in many}) if many else {}


@dataclass
class ColumnProfile:
    name: str
    table: TableProfile
    texts: Texts
    known: Variable | None

    @cached_property
    def states(self) -> tuple[str, ...]:
        """Those that are settled beforehand."""
        declared = self.table.options.states.get(self.name) or self.table.source.declared.get(self.name, ())
        if self.is_censored and self.name not in self.table.options.states:
            declared = ()  # a time is a number, whatever its labels
        declared = tuple(state for state in declared if fold(state) not in map(fold, self.censoring_codes))
        return declared if self.known is None else (*self.known.states, *declared)

    @property
    def is_censored(self) -> bool:
        return self.table.options.censoring_of(self.name) is not None

    @cached_property
    def censoring_codes(self) -> tuple[str, ...]:
        """Of a status, the values that say that there was no event. So they leave it unknown which would come."""
        codes = own.codes if (own := self.table.options.censoring_by(self.name)) else ()
        aliases = self.table.source.aliases.get(self.name, {})
        named = (*codes, *(aliases[code] for code in codes if code in aliases))
        return tuple(dict.fromkeys((*named, *(alias for alias, state in aliases.items() if state in named))))

    @cached_property
    def is_coded(self) -> bool:
        """Whether the source declares it no number, whatever it looks like, and the user has not said otherwise."""
        options, kind = self.table.options, self.table.source.kinds.get(self.name)
        binned = (self.known and self.known.cuts is not None) or self.name in options.bins or self.is_censored
        return kind is not None and not binned and not (kind == "text" and options.decimal)

    @cached_property
    def examples(self) -> list[str]:
        """Texts that show every way in which the column writes a value, without the usual markers."""
        bins = self.states if self.name in self.table.options.bins or (self.known and self.known.cuts) else ()
        texts = {text.strip() for text in (*self.texts.lines, *self.texts.shapes.values())} - {*bins}
        return sorted(text for text in texts if not is_usual_marker(text))

    @cached_property
    def marks(self) -> set[str]:
        return shown_marks(self.examples)

    @cached_property
    def numbers(self) -> dict[str, Written]:
        """Of the examples."""
        given = Spelling(self.table.options.markers(self.name))
        cells = {text: cell for text in self.examples if (cell := written(text)) and cell.marks}
        return {text: cell for text, cell in cells.items() if not (given.markers and given.is_given_marker(text))}

    @cached_property
    def decimal(self) -> str | None:
        """Empty where no number needs a mark, and None where they can be read in two ways."""
        table = self.table
        if table.options.decimal:
            return table.options.decimal
        doubtful = [text for text, cell in self.numbers.items() if cell.in_doubt]
        if self.is_coded:
            return ""
        if not doubtful or 2 * len(self.numbers) < len(self.examples):
            return min(self.marks, default="")
        if set(doubtful) <= set(self.states):
            return ""
        usual = {mark for mark in (table.source.usual_decimal, table.like.decimal) if mark}
        proved = table.marks or (usual if usual == {table.like.decimal} else set())
        return decimal_of(list(self.numbers.values()), self.marks, proved, usual)

    @cached_property
    def twins(self) -> list[str]:
        """Texts such as 250.1 and 250.10, which are one number but may be two codes."""
        return _twins(text for text in self.examples if self.texts.complete or text in self.texts.lines)

    @cached_property
    def spelling(self) -> Spelling:
        options, blank = self.table.options, self.known and self.known.blank_state
        seen = {text for text in (*self.examples, *self.states) if text != blank and not is_usual_marker(text)}
        unbinned = self.is_coded or (self.name in options.bins and options.bins[self.name].method == "none")
        stars = {text.strip() for text in (*self.texts.lines, *self.states) if set(text.strip()) == {"*"}}
        dashes = any(map(_PLUS.fullmatch, seen)) or len(set(map(fold, seen))) == 1
        return Spelling(
            (*options.markers(self.name), *self.censoring_codes),
            usual_markers=options.takes_usual_markers(self.name),
            dashes=dashes,
            stars=len(stars) > 1 or dashes or not seen,
            decimal=self.decimal or "",
            literal=bool(_twins(self.states, whole=True) or (unbinned and not options.decimal and self.twins)),
            cased=all(map(_GENOTYPE.fullmatch, seen)) and not all(own.isupper() or own.islower() for own in seen),
            bins=self.states,
        )

    @cached_property
    def labels(self) -> dict[str, float]:
        """The cases of each label. Where the texts are not complete, of a sample."""
        cases: dict[str, float] = defaultdict(float)
        unseen = dict.fromkeys(self.table.source.categories.get(self.name, ()), 0.0)
        for text, own in (unseen | self.texts.cases).items():
            if not self.spelling.is_missing(text):
                cases[self.spelling.label(text)] += own
        return dict(cases)

    @cached_property
    def units(self) -> dict[str, str]:
        """An example of each."""
        return {cell.unit: text for text, cell in self.numbers.items() if cell.unit}

    @cached_property
    def is_numeric(self) -> bool:
        if self.table.options.censoring_by(self.name):
            return False
        return self.is_censored or (not self.is_coded and (self.looks_numeric or self._has_limits))

    @property
    def _has_limits(self) -> bool:
        """Whether it has ranges among plain numbers. A count such as 0, 1, 2 and 3+ is told in full by its states."""
        ranged, decimal = [cell for cell in self.numbers.values() if cell.bound], self.decimal or "."
        plain = [cell.number(decimal) for cell in self.numbers.values() if not cell.bound] if ranged else []
        if (
            not plain
            or len(self.units) > 1
            or not all(map(self.spelling.is_missing, self.examples - self.numbers.keys()))
        ):
            return False
        if any(text.endswith("-") for text in self.numbers):  # grades, such as 4-, 4 and 4+
            return False
        overlap = any(low < own <= high for low, high in (cell.bounds(decimal) for cell in ranged) for own in plain)
        return overlap or any(own % 1 for own in plain)

    @cached_property
    def looks_numeric(self) -> bool:
        """Whether it holds many different numbers and little else. Whole ones with leading zeros are codes."""
        numbers = self.numbers.values()
        if all(cell.bound for cell in numbers):
            return False
        if len(numbers) <= MOST_UNBINNED or len(self.units) > _FEW_UNITS or self.units.keys() >= {"st", "th"}:
            return False
        if all(cell.digits.isdigit() for cell in numbers) and any(re.match("0..", cell.digits) for cell in numbers):
            return False
        different = len({(cell.number(self.decimal or "."), cell.bound) for cell in numbers})
        strays = {fold(text) for text in self.examples - self.numbers.keys() if not self.spelling.is_missing(text)}
        return different > MOST_UNBINNED and len(strays) <= min(_FEW_STRAYS, different / 4)

    @cached_property
    def histogram(self) -> Histogram:
        if self.texts.complete:
            return Histogram.of(self.texts, self.spelling)
        table = self.table
        return (table.histograms if self.is_numeric else table.survey({self.name: Histogram(self.spelling)}))[self.name]

    @cached_property
    def ranges(self) -> Ranges:
        if (censoring := self.table.options.censoring_of(self.name)) is None:
            return Ranges(self.name, self.spelling)
        return Ranges(self.name, self.spelling, (censoring.status, self.table.columns[censoring.status].spelling))

    @cached_property
    def extent(self) -> Extent:
        """Of its ranges, when it is read as numbers."""
        if not (self.is_censored or self.histogram.has_ranges):
            return Extent()
        return self.table.spool.reduce(self.ranges.extent, Extent.merged)

    @property
    def weigh_exact(self) -> Callable[[Chunk], Floats] | None:
        return partial(self.ranges.uncensored_weights, self.table.weigh) if self.is_censored else self.table.weigh

    @cached_property
    def exact_points(self) -> tuple[Floats, Floats]:
        """The different numbers that are known exactly, and their cases."""
        if not self.is_censored:
            return self.histogram.points()
        task = partial(surveyed, {self.name: Histogram(self.spelling)}, self.weigh_exact)
        return self.table.spool.reduce(task, merged)[self.name].points()

    @property
    def counts_people(self) -> bool:
        """Whether five cases are sure to be five people, and not one's survey weight or one's visits."""
        return self.table.options.weight_kind != "survey" and not self.table.options.cluster

    def coder(self, variable: Variable) -> ColumnCoder:
        has_ranges = variable.cuts is not None and (self.extent.lines or self.histogram.has_ranges)
        return ColumnCoder(variable, self.spelling, self.ranges if has_ranges else None)

    def coded_texts(self, variable: Variable) -> dict[str, int]:
        """The lines of each text that is not a number in a bin, nor a range."""
        return self.texts.lines if variable.cuts is None else self.histogram.strays

    def need_all_texts(self) -> None:
        if not self.texts.complete:
            self.texts = self.table.survey({self.name: Texts(3 * MAX_STATES)})[self.name]
            vars(self).pop("labels", None)
        if not self.texts.complete:
            raise TooLargeError(
                f"{self.name!r} has more different values than the limit of {MAX_STATES:,} states. "
                "Bin it, group its values or leave it out."
            )


def _twins(texts: Iterable[str], whole: bool = False) -> list[str]:
    spellings = defaultdict(list)
    for text in texts:
        if (whole or "." in text[:-1]) and text.replace(".", "", 1).isdigit():
            spellings[label(text)].append(text)
    return next((own for own in spellings.values() if len(own) > 1), [])
