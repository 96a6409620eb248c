"""Whether there is enough data for an error within epsilon, but for a risk of delta."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from howsure.core.arrays import Flags, Floats, Ints
from howsure.core.display import Displayed
from howsure.core.errors import HowsureError
from howsure.core.fit import Fit, Tally
from howsure.core.parallel import generator
from howsure.core.sharing import require_unshared
from howsure.core.streams import Stream
from howsure.fitting.expert import is_experts
from howsure.fitting.listing import left_out, tables_only
from howsure.inference import exact
from howsure.intervals.cautions import one_state_cautions
from howsure.intervals.drivers import NO_VARIANCE, row_columns
from howsure.intervals.methods import batches, default_draws
from howsure.intervals.moments import case_variances, pseudo_counts
from howsure.intervals.settings import IntervalSettings
from howsure.intervals.spread import require_room, summarize
from howsure.io.frames import Frame, frame_of
from howsure.questions.account import kind_of_case
from howsure.questions.asking import distributions
from howsure.questions.numeric import Mean
from howsure.questions.parameters import information, parameter_spread
from howsure.questions.requests import Request, Shape
from howsure.questions.subjects import Subject, drawn

RULES = ("normal", "chebyshev", "paper")
_FEWEST_EXPECTED = 0.5  # EM leaves a trace of a case everywhere
_UNSEEN_CASES = 0.5  # a kind of case never seen is expected once in twice the rows in hand
_VARIANCE_DRAWS = 128
_NAMED_SHARE = 0.9
_MOST_ROWS = 1e18
_OUT_OF_REACH = "No amount of data like this reaches that goal. Allow a larger epsilon or delta."
_MOST_STATES = 1000


@dataclass(frozen=True)
class Goal:
    epsilon: float
    delta: float
    rule: str
    relative: bool = False

    def __post_init__(self) -> None:
        if min(self.epsilon**2, self.delta) < 1 / _MOST_ROWS:
            raise HowsureError(_OUT_OF_REACH)

    def margins(self, values: Floats, chances: bool = False) -> Floats:
        """The error allowed in each value. One larger than a chance would leave its size unknown, so none is."""
        if self.relative and not chances and not values.all():
            raise HowsureError("An answer of 0 has no relative error. Leave relative out.")
        margins = self.epsilon * np.abs(values) if self.relative else np.full(values.shape, self.epsilon)
        return np.where(values > 0, np.minimum(margins, values), self.epsilon) if chances else margins

    def cases(self, variance: Floats, margins: Floats) -> Floats:
        """The cases needed, from the variance of one."""
        factor = NormalDist().inv_cdf(self.delta / 2) ** 2 if self.rule == "normal" else 1 / self.delta
        return factor * variance / margins**2


@dataclass(frozen=True, repr=False, eq=False)
class Advice(Displayed):
    """`rows_needed` counts the `rows` in hand too. `question` is None when the advice is on every parameter.

    `clusters` and `clusters_needed` say the same in clusters like those in hand, and are None where there are none.
    """

    enough: bool
    rows_needed: int
    rows: float
    question: str | None
    epsilon: float
    delta: float
    rule: str
    warnings: tuple[str, ...]
    _short: dict[str, list[Any]]
    _unseen: dict[str, list[Any]]
    _library: str = field(default="polars")
    clusters: int | None = None
    relative: bool = False  # whether `epsilon` is a share of the answer
    _tightened: bool = False  # whether a chance below `epsilon` was held to its own size

    @property
    def clusters_needed(self) -> int | None:
        return self.clusters and math.ceil(round(self.clusters * self.rows_needed / self.rows, 6))

    @property
    def short(self) -> Frame:
        """The kinds of case that are short, worst first: variable, given, support (cases in hand) and needed."""
        return frame_of(self._short, self._library)

    @property
    def unseen(self) -> Frame:
        """Parent combinations that no row has: variable and given."""
        return frame_of(self._unseen, self._library)


def table_advice(fit: Fit, goal: Goal, settings: IntervalSettings) -> Advice:
    """The paper's test of each table row. Kinds of case never seen are listed, and don't count."""
    warnings = one_state_cautions(fit, range(len(fit.schema))) + left_out(fit)
    fit = fit if goal.rule == "paper" else tables_only(fit)  # a bootstrap fills blanks from every family
    tally = fit.counted("advice on data")
    layout, support, settings = tally.layout, tally.support, replace(settings, fixed_graph=True)
    margins = goal.margins(fit.network.values, chances=goal.relative)
    if goal.rule == "paper":
        needed = goal.cases(parameter_spread(fit, _bootstrap(fit, settings)).sds[0] ** 2, margins)
    else:
        # Cases that all agree are no certainty, so each parameter is taken as near to a half as its interval allows.
        _, low, high = parameter_spread(fit, settings).around(fit.network.values)
        hardest = np.clip(0.5, low, high)
        needed = goal.cases(hardest * (1 - hardest), margins) / layout.per_cell(information(fit, tally))
    needed = np.ceil(np.maximum.reduceat(needed, layout.row_starts))
    seen, rates = _seen(fit, tally), _rates(fit, tally)
    counted = seen & (rates > 0) & ~fit.main.settled
    more = (needed - support) / np.where(counted, rates, 1)
    if fit.rows and goal.rule != "paper":
        more *= np.where(more > 0, _allowance(support / fit.main.design_effects, rates, goal.delta), 1)
    rows_for = np.where(counted, fit.rows + more, 0)
    short = np.flatnonzero(counted & (needed > support))
    short = short[np.argsort(-rows_for[short], kind="stable")]
    if rows_for.max() > _MOST_ROWS:
        raise HowsureError(_OUT_OF_REACH)
    rows_needed = max(0, math.ceil(round(rows_for.max(), 3)))
    return _advice(fit, goal, None, rows_needed, short, needed[short], np.flatnonzero(~seen), warnings)


class Forecast:
    """The variance of an answer as rows are added, in each of many plausible worlds.

    A table row adds its variance per case over its cases. Both that variance and how often its cases come are drawn,
    as a small table pins down neither. What missing cells add is taken to shrink in step. What regressions and a
    learned graph add shrinks as one over the rows.
    """

    def __init__(self, fit: Fit, subject: Subject, results: int, settings: IntervalSettings) -> None:
        self._rows = fit.rows
        self.table_rows, self._inflation, self._rest = (
            np.zeros(0, np.int64),
            np.ones((results, 1)),
            np.zeros((results, 1)),
        )
        self._per_case, self._pulls = np.zeros((2, results, 0, 1))
        self._support = self._strengths = self._rates = np.zeros((0, 1))
        tabular = all(request.is_plain and request.measure is None for request in subject.requests)
        if (
            tabular := tabular
            and fit.main.is_tabular
            and not (fit.numbers or (fit.refits(settings.fixed_graph) and fit.is_pooled))
        ):
            self._by_table_rows(fit, subject, settings)
        plain = tabular and not any(local.borrows for local in fit.main.locals)
        if plain and fit.em is None and fit.design is None and fit.members(settings.fixed_graph) == (fit.main,):
            return
        spread = summarize(drawn(fit, subject, settings), settings)
        actual = ((spread.highs.max(axis=0) - spread.lows.min(axis=0)) / (2 * settings.z)) ** 2
        forecast = self.variances(fit.rows).mean(axis=1)
        if fit.design is not None:  # what the design adds or saves shrinks in step with the rest
            effect = np.max(fit.main.design_effects[self.table_rows], initial=1)
            rows_own = actual if plain and not fit.pool else forecast * effect
            self._inflation[:, 0] = np.minimum(actual, rows_own) / (forecast + NO_VARIANCE)
            forecast = forecast * self._inflation[:, 0]
        elif plain and not fit.pool:
            self._inflation[:, 0] = np.maximum(1, actual / (forecast + NO_VARIANCE))
            return
        self._rest[:, 0] = np.maximum(actual - forecast, 0)

    def _by_table_rows(self, fit: Fit, subject: Subject, settings: IntervalSettings) -> None:
        tally = fit.main.tally
        layout = tally.layout
        question = subject.question(layout)
        used = np.flatnonzero(np.isin(layout.row_variables, question.tables))
        require_room(2 * question.results * len(used), _VARIANCE_DRAWS)
        pseudos = pseudo_counts(fit.main)
        pulled = _pulls(fit, question, pseudos, used)
        variances, pulls, strengths = [], [], []
        for batch in batches(fit, replace(settings, draws=_VARIANCE_DRAWS, fixed_graph=True)):
            values = batch.values(question.tables)
            gradients = (question.gradient(values, result)[1] for result in range(question.results))
            variances.append([case_variances(layout, values, gradient)[used] for gradient in gradients])
            strengths.append(np.repeat(layout.row_sums(pseudos[:, batch.group])[used, None], batch.lanes, axis=1))
            pulls.append(np.repeat(pulled[..., batch.group, None], batch.lanes, axis=2))
        per_case = np.nan_to_num(np.concatenate(variances, axis=2))
        matters = (per_case.max(axis=(0, 2)) > NO_VARIANCE) & ~fit.main.settled[used]
        self.table_rows, self._per_case = used[matters], per_case[:, matters]  # (states, table rows, worlds)
        self._pulls = np.concatenate(pulls, axis=2)[:, matters]
        self._strengths = np.hstack(strengths)[matters]
        self._support = tally.support[self.table_rows, None]
        self._rates = np.repeat(_rates(fit, tally)[self.table_rows, None], self._strengths.shape[1], axis=1)
        if fit.rows:
            shapes = _rate_shapes(self._support / fit.main.design_effects[self.table_rows, None], self._rates)
            drawn = self._rates * generator(settings.seed, Stream.ADVICE).standard_gamma(shapes) / shapes
            self._rates = np.where(_seen(fit, tally)[self.table_rows, None], drawn, _UNSEEN_CASES / fit.rows)

    def cases(self, rows: float) -> Floats:
        if rows < self._rows:
            return self._support * (rows / self._rows)
        return self._support + self._rates * (rows - self._rows)

    def variances(self, rows: float) -> Floats:
        """(states, worlds)"""
        own = self._inflation * np.einsum("srw,rw->sw", self._per_case, 1 / (self.cases(rows) + self._strengths + 1))
        return own + self._rest * (max(self._rows, 1) / max(rows, 1e-9) if self._rows else 1.0)

    def biases(self, rows: float) -> Floats:
        """(states, worlds): how far the world's prior draws the answer from its value. Thin rows all pull one way."""
        return np.einsum("srw,rw->sw", self._pulls, 1 / (self.cases(rows) + self._strengths))

    def table_share(self) -> float:
        """The share of the variance now that is the table rows' own."""
        return float(1 - self._rest.sum() / (self.variances(self._rows).mean(axis=1).sum() + NO_VARIANCE))

    def shares(self) -> Floats:
        """Each table row's share of the variance now."""
        variances = (self._per_case / (self._support + self._strengths + 1)).sum(axis=(0, 2))
        return variances / (variances.sum() or 1)


def _pulls(fit: Fit, question: exact.Question, pseudos: Floats, rows: Ints) -> Floats:
    """(states, table rows, priors): each prior's pull on the answer, before it is divided by the row's weight."""
    layout, values = fit.network.layout, fit.network.values
    excess = pseudos - values[:, None] * layout.per_cell(layout.row_sums(pseudos))
    # What other rows lend is no bias of a prior's: the posterior's spread has it.
    excess *= ~layout.per_cell(np.array([local.borrows for local in fit.main.locals])[layout.row_variables])[:, None]
    gradients = (question.gradient(values, result)[1] for result in range(question.results))
    return np.array([layout.row_sums(gradient * excess)[rows] for gradient in gradients])


def mean_advice(fit: Fit, found: Mean, goal: Goal) -> Advice:
    """The variance is taken to fall as one over the rows."""
    if found.sd is None or not found.rows:
        raise HowsureError("Advice on a mean needs a model that was fitted to rows. Fit one, and ask it for the mean.")
    rows = max(1, math.ceil(goal.cases(np.array(found.sd**2 * found.rows), goal.margins(np.array(found.value)))))
    none = np.zeros(0, np.int64)
    return _advice(fit, goal, found.question, rows, none, np.zeros(0), none, ())


def advice_on(fit: Fit, subject: Subject, goal: Goal, settings: IntervalSettings) -> Advice:
    from scipy.special import erfc

    fit.require_counts("advice on data")
    require_unshared(fit, "Advice on an answer")
    if (results := Shape.of(fit.schema, subject.requests[0]._replace(cells=False)).results) > _MOST_STATES:
        raise HowsureError(f"Advice covers up to {_MOST_STATES:,} states, not {results:,}. Ask for fewer.")
    values = subject.combined([side.values for side in distributions(fit, subject.requests, settings, draws=False)])
    forecast, margins = (
        Forecast(fit, subject, len(values), settings),
        goal.margins(values, len(subject.requests) == 1)[:, None],
    )

    def reached(rows: float) -> bool:
        variances = forecast.variances(rows) + NO_VARIANCE * margins**2
        biases, scales = forecast.biases(rows), np.sqrt(2 * variances)
        if goal.rule == "normal":
            risks = (erfc((margins - biases) / scales) + erfc((margins + biases) / scales)) / 2
        else:
            risks = (variances + biases**2) / margins**2
        return bool(risks.mean(axis=1).max() <= goal.delta)

    if goal.rule == "paper":
        replicates = drawn(fit, subject, resampling := _bootstrap(fit, settings))
        rows_needed = math.ceil(goal.cases(summarize(replicates, resampling).sds ** 2, margins.T).max())
    else:
        rows_needed = _fewest(reached)
    shares, rows = forecast.shares(), forecast.table_rows
    order = np.argsort(-shares, kind="stable")
    leading = order[np.cumsum(shares[order]) - shares[order] < _NAMED_SHARE]
    unseen = ~_seen(fit, fit.main.tally)[rows] if len(rows) else np.zeros(0, bool)
    short = leading[~unseen[leading] & (rows_needed > fit.rows)]
    needed = np.ceil(np.median(forecast.cases(rows_needed), axis=1))
    warnings = list(one_state_cautions(fit, subject.targets))
    if rows_needed > fit.rows and forecast.table_share() > 0.5 and shares[unseen].sum() > 1 - _NAMED_SHARE:
        warnings.append(
            "This answer rests on kinds of case that no row has. The advice takes them to be rare; "
            "if they can't occur, no amount of data will settle it."
        )
    question = subject.text(fit.schema)
    advice = _advice(
        fit, goal, question, rows_needed, rows[short], needed[short], rows[order[unseen[order]]], tuple(warnings)
    )
    if fit.refits(settings.fixed_graph) and not len(rows) and not advice.enough:  # no table lies behind it
        advice = replace(advice, _short=_short_of_findings(fit, subject.requests, rows_needed, settings))
    return replace(advice, _tightened=not goal.relative and bool(margins.min() < goal.epsilon))


def _short_of_findings(
    fit: Fit, requests: Sequence[Request], rows_needed: int, settings: IntervalSettings
) -> dict[str, list[Any]]:
    """The kind of case that each side rests on, the rarest first."""
    kinds = sorted({kind_of_case(fit, request, settings) for request in requests}, key=lambda kind: kind[::-1])
    return {
        "variable": [", ".join(fit.schema.names[target] for target in requests[0].targets or ())] * len(kinds),
        "given": [findings for findings, _ in kinds],
        "support": [round(rows, 1) for _, rows in kinds],
        "needed": [math.ceil(rows * rows_needed / fit.rows) for _, rows in kinds],
    }


def _bootstrap(fit: Fit, settings: IntervalSettings) -> IntervalSettings:
    return replace(
        settings, method="bootstrap", few_worlds=False, draws=min(settings.draws, default_draws(fit, "bootstrap"))
    )


def _rates(fit: Fit, tally: Tally) -> Floats:
    """The share of new rows that falls in each table row: as in the data, or else as the network has it."""
    if fit.rows and not is_experts(fit):
        return np.minimum(tally.support / fit.rows, 1)
    return tally.layout.row_sums(exact.family_marginals(fit.network, tally.layout))


def _seen(fit: Fit, tally: Tally) -> Flags:
    return fit.main.settled | (tally.support > (0 if fit.em is None else _FEWEST_EXPECTED))


def _rate_shapes(support: Floats, rates: Floats) -> Floats:
    """How often a kind of case comes is known only as a Gamma with this shape: one seen once may be far rarer."""
    return np.maximum(support, 1) / np.maximum(1 - rates, 1e-9)


def _allowance(support: Floats, rates: Floats, delta: float) -> Floats:
    """The factor on new rows that allows for that. Over a Gamma number of cases, a normal error becomes Student's t."""
    from scipy.special import stdtrit

    return (stdtrit(2 * _rate_shapes(support, rates), delta / 2) / NormalDist().inv_cdf(delta / 2)) ** 2


def _fewest(reached: Callable[[float], bool]) -> int:
    too_few, plenty = -1, 1
    while not reached(plenty):
        too_few, plenty = plenty, 4 * plenty
        if plenty > _MOST_ROWS:
            raise HowsureError(_OUT_OF_REACH)
    while plenty - too_few > 1:
        middle = (too_few + plenty) // 2
        too_few, plenty = (too_few, middle) if reached(middle) else (middle, plenty)
    return plenty


def _advice(
    fit: Fit, goal: Goal, question: str | None, rows_needed: int, short: Ints, needed: Floats, unseen: Ints,
    warnings: tuple[str, ...],
) -> Advice:  # fmt: skip
    support = fit.main.tally.support[short] if len(short) else np.zeros(0)
    if goal.rule == "paper":
        warnings += ("The paper's rule divides by the number of cases twice, so it stops too early.",)
    cases = {"support": support.tolist(), "needed": [int(count) for count in needed]}
    return Advice(
        enough=rows_needed <= math.ceil(fit.rows),
        rows_needed=rows_needed,
        rows=fit.rows,
        question=question,
        epsilon=goal.epsilon,
        delta=goal.delta,
        rule=goal.rule,
        warnings=fit.warnings + warnings,
        _short=row_columns(fit.main.layout, short) | cases,
        _unseen=row_columns(fit.main.layout, unseen),
        _library=fit.origin.library,
        clusters=fit.design.clusters if fit.design and fit.origin.cluster else None,
        relative=goal.relative,
    )
