"""The Model: a thin front, whose methods check their arguments and hand over."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, Unpack
from uuid import uuid4

from howsure.core import checks
from howsure.core.cuts import checked_cuts
from howsure.core.dataset import ColumnNote
from howsure.core.display import Displayed
from howsure.core.errors import HowsureError, warn
from howsure.core.estimate import Estimate
from howsure.core.evidence import Evidence, Given
from howsure.core.files import PathLike
from howsure.core.graph import Graph
from howsure.core.labels import as_number
from howsure.core.limits import MAX_VARIABLES
from howsure.core.parallel import workers
from howsure.core.ranges import Between
from howsure.core.schema import Schema
from howsure.core.sharing import is_shared
from howsure.core.steps import at_step
from howsure.fitting import build as fitting
from howsure.fitting.unrolling import stated_graph, stated_schema, unrolled
from howsure.intervals.keywords import DrawOptions, IntervalOptions, QueryOptions, asking, inferring
from howsure.intervals.methods import DRAWING
from howsure.intervals.settings import IntervalSettings
from howsure.io.frames import Frame, frame_of
from howsure.io.tables import ReadOptions
from howsure.questions import advice, answers, comparison, explanation, numeric
from howsure.questions import forecast as forecasts
from howsure.questions.advice import Advice
from howsure.questions.answers import Answer
from howsure.questions.comparison import Comparison
from howsure.questions.decisions import choice, observing, planning, reasons, sequence
from howsure.questions.decisions.choice import Decision
from howsure.questions.decisions.payoffs import Actions, Payoffs, checked_costs
from howsure.questions.decisions.planning import Plan
from howsure.questions.decisions.rankings import Ranking
from howsure.questions.explanation import Explanation
from howsure.questions.mediation import Mediation, mediation
from howsure.questions.numeric import Mean
from howsure.questions.parameters import PARAMETER_METHODS, parameter_columns
from howsure.questions.requests import cut_request
from howsure.questions.sides import Outcome, checked_sides
from howsure.questions.subjects import Query
from howsure.questions.survival import Survival, survival
from howsure.report.outcome import Target

# What needs frames or templates is imported by its method, so that a question at the prompt starts quickly.
if TYPE_CHECKING:
    from howsure.arcs import ArcConfidence
    from howsure.report.page.questions import Question
    from howsure.rows.prediction import PredictOptions

Found = TypeVar("Found")
Result = TypeVar(
    "Result", Answer, Comparison, Advice, Estimate, Mean, Decision, Mediation, Plan, Ranking, Survival, forecasts.Path
)
Arguments = ParamSpec("Arguments")


def _at_steps(
    method: "Callable[Concatenate[Model, Arguments], Found]",
) -> "Callable[Concatenate[Model, Arguments], Found]":
    """On a network over time, the method runs on as many steps as its arguments name."""

    @wraps(method)
    def on_enough_steps(self: "Model", /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Found:
        return method(self._reaching(arguments, options), *arguments, **options)

    return on_enough_steps


class Model(Displayed):
    """A Bayesian network with the counts behind it. `fit` and `load` make one, and it never changes.

    Methods that give intervals share these options:
        method: "posterior" (the default), "bootstrap", "delta" or "three-network".
        level: The interval's level, 0.95 by default.
        draws: The posterior draws of tables (1,200 to 4,000), or bootstrap replicates. Stored worlds are as fitted.
        seed: The model's own by default.
        fixed_graph: Take a learned graph as known, and answer from it alone.
        data: The table that was fitted, for a bootstrap of a model that holds no rows.
        threads, executor: Who does the work. They never change a result.

    `query`, `marginals` and `compare` take two more:
        inference: "auto" (exact within the memory limit, else sampled), "exact", "gibbs" or "likelihood-weighting".
        samples: How many a sampler takes.
    """

    def __init__(self, fitted: fitting.FitAndRows) -> None:
        steps = fitted.fit.steps
        self._template = fitted.fit if steps is not None and steps.horizon is None else None
        self._fitted = fitted = fitted if self._template is None else fitting.FitAndRows(unrolled(self._template), None)
        self._fit = fitted.fit
        self._schema = fitted.fit.schema

    @property
    def variables(self) -> tuple[str, ...]:
        return self._listed.names

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        return self._listed.states

    @property
    def graph(self) -> Graph:
        """The given graph, or the best single one that was learned. Answers then blend it with others."""
        return self._fit.diagram or (self._fit.graph if self._template is None else stated_graph(self._template))

    @property
    def rows(self) -> float:
        """The cases that it was fitted to; 0 for a network from a file."""
        return self._fit.rows

    @property
    def notes(self) -> tuple[ColumnNote, ...]:
        """What was made of each column of the table."""
        return self._fit.origin.notes

    @_at_steps
    def query(
        self,
        target: str | Sequence[str],
        given: Given | None = None,
        *,
        do: Given | None = None,
        cuts: Sequence[float] | None = None,
        **options: Unpack[QueryOptions],
    ) -> Answer:
        """P(target | given), for one variable or the joint of several, after the interventions in `do`.

        A value in `given` is a state, a list of states (one of these), a dict of likelihoods by state, a number or
        a range from `between`. `cuts` gives a numeric target the ranges between them, in place of its states.
        """
        targets, evidence = self._targets(target), Evidence.checked(self._schema, given, do)
        if cuts is None:
            return _warned(self._infer(options, partial(answers.answer, self._fit, targets, evidence)))
        question = partial(numeric.in_ranges, self._fit, targets, checked_cuts(cuts), evidence)
        return _warned(self._infer(options, question))

    @_at_steps
    def mean(
        self,
        target: str,
        given: Given | None = None,
        *,
        do: Given | None = None,
        up_to: float | None = None,
        **options: Unpack[QueryOptions],
    ) -> Mean:
        """The mean of a number, or of a variable whose states are numbers. `method` is "posterior" or "bootstrap".

        With `up_to`, larger numbers count as that: of a time, this is the restricted mean.
        """
        position, evidence = self._schema.index(target), Evidence.checked(self._schema, given, do)
        return _warned(self._infer(options, partial(numeric.mean, self._fit, position, evidence, _horizon(up_to))))

    @_at_steps
    def quantile(
        self,
        target: str,
        q: float,
        given: Given | None = None,
        *,
        do: Given | None = None,
        **options: Unpack[QueryOptions],
    ) -> Mean:
        """The number that a share `q` of the cases lie at or below: with 0.5, the median."""
        position, evidence = self._schema.index(target), Evidence.checked(self._schema, given, do)
        return _warned(
            self._infer(options, partial(numeric.quantile, self._fit, position, checks.fraction("q", q), evidence))
        )

    @_at_steps
    def marginals(
        self, given: Given | None = None, *, do: Given | None = None, **options: Unpack[QueryOptions]
    ) -> dict[str, Answer]:
        """An answer for every variable at once. Each carries its warnings, and none is raised."""
        evidence = Evidence.checked(self._schema, given, do)
        return self._infer(options, partial(answers.marginals, self._fit, evidence))

    def forecast(
        self,
        target: str,
        steps: int,
        given: Given | None = None,
        *,
        do: Given | None = None,
        **options: Unpack[QueryOptions],
    ) -> Frame:
        """A frame of step, state, value, low and high for a series, from step 0 to `steps`. A number gives its mean.

        Evidence may lie at any step, as in {"Alarm@3": "yes"}, and bears on the steps before it too.
        """
        return frame_of(self._forecast(target, steps, given, do, options).columns(), self._fit.origin.library)

    def survival(
        self,
        time: str,
        given: Given | None = None,
        *,
        by: str | None = None,
        at: Sequence[float] | None = None,
        event: Any = None,
        do: Given | None = None,
        intervene: bool = False,
        **options: Unpack[QueryOptions],
    ) -> Frame:
        """A frame of group, time, value, low and high: the chance of lasting past each time, to the end of follow-up.

        `at` lists the times. Each state of `by` is a group, which with `intervene` is set and not observed. Where
        events compete, `event` asks for the chance that this one has come first by each time.
        """
        found = self._survival(time, given, do, by, event, at, intervene, options)
        return frame_of(found.columns(), self._fit.origin.library)

    @_at_steps
    def probability(self, given: Given, *, do: Given | None = None, **options: Unpack[IntervalOptions]) -> Estimate:
        """The probability of the evidence."""
        evidence = Evidence.checked(self._schema, given, do)
        with asking(self._fitted, options) as settings:
            return _warned(answers.probability(self._fit, evidence, settings))

    @_at_steps
    def most_probable(self, given: Given | None = None, *, do: Given | None = None) -> Explanation:
        """The most probable explanation: the likeliest states of all other variables together."""
        return explanation.most_probable(self._fit, Evidence.checked(self._schema, given, do))

    @_at_steps
    def compare(
        self,
        target: str,
        state: Any,
        first: Given,
        second: Given,
        *,
        given: Given | None = None,
        intervene: bool = False,
        among: Given | None = None,
        up_to: float | None = None,
        **options: Unpack[QueryOptions],
    ) -> Comparison:
        """P(target = state) under `first` against under `second`, from the same draws. `state` may be a list of states,
        a range from `between`, or None for the target's mean, which may stop `up_to` a horizon.

        `given` holds on both sides. With `intervene`, the two conditions are set by intervention, not observed, and
        `among` may then name a group as it was observed, such as the treated.
        """
        outcome = Outcome.checked(self._schema, self._schema.index(target), state, _horizon(up_to))
        sides = checked_sides(self._fit, first, second, given, intervene, among)
        if outcome.states is None:
            question = partial(numeric.compare_means, self._fit, outcome.target, sides, outcome.up_to)
        else:
            question = partial(comparison.compare, self._fit, comparison.Gap(self._schema, outcome, sides))
        return _warned(self._infer(options, question))

    @_at_steps
    def mediation(
        self,
        target: str,
        state: Any,
        first: Given,
        second: Given,
        *,
        through: str | Sequence[str],
        given: Given | None = None,
        up_to: float | None = None,
        **options: Unpack[QueryOptions],
    ) -> Mediation:
        """The effect of setting `first` in place of `second`, split into the part that passes `through` some variables
        and the rest. `state` and `up_to` are as for `compare`.
        """
        outcome = Outcome.checked(self._schema, self._schema.index(target), state, _horizon(up_to))
        sides = checked_sides(self._fit, first, second, given, True, None)
        return _warned(self._infer(options, partial(mediation, self._fit, outcome, sides, self._targets(through))))

    def parameters(self, **options: Unpack[IntervalOptions]) -> Frame:
        """A frame of variable, state, given, count, support, value, sd, low, high and reliable.

        They are the tables of the one `graph`, with numbers in bins, so on a learned graph or on numbers `query` may
        differ. `method` is "posterior", "clt" (the central limit theorem) or "bootstrap".
        """
        with asking(self._fitted, {**options, "fixed_graph": True}, PARAMETER_METHODS) as settings:
            return frame_of(parameter_columns(self._fit, settings), self._fit.origin.library)

    @_at_steps
    def enough(
        self,
        target: str | Sequence[str] | Comparison | Mean | None = None,
        given: Given | None = None,
        *,
        do: Given | None = None,
        cuts: Sequence[float] | None = None,
        epsilon: float = 0.05,
        delta: float = 0.025,
        rule: str = "normal",
        relative: bool = False,
        **options: Unpack[DrawOptions],
    ) -> Advice:
        """Is there enough data to have one answer, or without `target` each parameter, within `epsilon` of the truth?

        `delta` is the risk allowed that it is further off. `rule` is "normal", "chebyshev" or "paper". With a
        Comparison as the target, the advice is on its difference. For a Mean, `epsilon` is in its own units.
        With `relative`, it is a share of the answer. A chance is never allowed an error larger than itself.
        """
        if isinstance(target, Estimate | Mediation) and not isinstance(target, Mean):
            raise HowsureError("enough takes a variable's name, a whole comparison or a mean. Ask about one of those.")
        target = target.difference if isinstance(target, Comparison) and isinstance(target.difference, Mean) else target
        goal = advice.Goal(
            (checks.positive if isinstance(target, Mean) else checks.fraction)("epsilon", epsilon),
            checks.fraction("delta", delta),
            checks.choice("rule", rule, advice.RULES),
            bool(relative),
        )
        evidence = Evidence.checked(self._schema, given, do)
        if target is None and evidence != Evidence():
            raise HowsureError("Evidence belongs to a question. Name its target, or leave the evidence out.")
        if cuts is not None and isinstance(target, Comparison | Mean | None):
            raise HowsureError("Cuts are for a number that is named as the target. Name one, or leave cuts out.")
        with asking(self._fitted, options, methods=()) as settings:
            if isinstance(target, Mean):
                if evidence != Evidence():
                    raise HowsureError("A mean has its own conditions. Give the evidence to mean or compare, not here.")
                return advice.mean_advice(self._fit, target, goal)
            if isinstance(target, Comparison):
                gap = comparison.gap_of(target, self._schema, evidence)
                return _warned(advice.advice_on(self._fit, gap, goal, settings))
            if target is None:
                return _warned(advice.table_advice(self._fit, goal, settings))
            targets = self._targets(target)
            request = None if cuts is None else cut_request(self._schema, targets, checked_cuts(cuts), evidence)[0]
            return _warned(advice.advice_on(self._fit, Query(targets, evidence, request), goal, settings))

    @_at_steps
    def decide(
        self,
        target: str,
        payoffs: Payoffs,
        given: Given | None = None,
        *,
        do: Given | None = None,
        cuts: Sequence[float] | None = None,
        **options: Unpack[IntervalOptions],
    ) -> Decision:
        """Each action's expected payoff, the best action, and the chance that it really is the best.

        `payoffs` maps each action to its payoff in each state of the target, or to one number for all. An action may
        also have a "cost", and under "do" the states that it sets. `method` is "posterior" or "bootstrap".
        For a number, payoffs may go by ranges from `between`, or by those between `cuts`.
        """
        position, evidence = self._schema.index(target), Evidence.checked(self._schema, given, do)
        actions = Actions.checked(self._schema, position, payoffs, cuts)
        with asking(self._fitted, options, DRAWING) as settings:
            return _warned(choice.decide(self._fit, position, actions, evidence, settings))

    @_at_steps
    def plan(
        self,
        decisions: Mapping[str, Any] | None = None,
        payoffs: Mapping[str, Any] | None = None,
        given: Given | None = None,
        *,
        do: Given | None = None,
        order: Sequence[str] | None = None,
        **options: Unpack[IntervalOptions],
    ) -> Plan:
        """The best policy for several decisions in order, its expected payoff, and how sure each step is.

        An influence diagram has its own decisions and payoffs, and needs an `order` only where its arcs leave one
        open that matters. On any other model, `decisions` maps each variable to set, in order, to those that it
        knows. `payoffs` maps names to "parents" and a "payoff" for their states, or a variable to its states' payoffs.
        """
        evidence = Evidence.checked(self._schema, given, do)
        diagram = sequence.diagram_of(self._fit, decisions, payoffs)
        order = diagram.decisions if order is None and decisions is not None else order
        with asking(self._fitted, options, DRAWING) as settings:
            return _warned(planning.plan(self._fit, diagram, order, evidence, settings))

    def what_next(
        self,
        target: str,
        given: Given | None = None,
        payoffs: Payoffs | None = None,
        costs: Mapping[str, float] | None = None,
        *,
        do: Given | None = None,
        **options: Unpack[IntervalOptions],
    ) -> Frame:
        """A frame of variable, value, low and high for each variable not yet observed, best first.

        The value is what it would tell of the target in bits, or with `payoffs` the expected gain less its cost.
        """
        ranking = _warned(self._what_next(target, given, payoffs, costs, do, options))
        return frame_of(ranking.columns(), self._fit.origin.library)

    def why(
        self,
        target: str,
        given: Given,
        *,
        state: Any = None,
        do: Given | None = None,
        **options: Unpack[IntervalOptions],
    ) -> Frame:
        """A frame of the findings in `given`, ranked by how far each moves the probability of one state.

        `value`, `low` and `high` are the answer less the answer `without` that finding, and `alone` is how far it
        moves the answer when it is the only one. The state may be a range from `between`, and is by default the
        one that the findings raise most.
        """
        return frame_of(_warned(self._why(target, given, state, do, options)).columns(), self._fit.origin.library)

    def predict(
        self,
        rows: Any,
        target: str | Sequence[str],
        *,
        payoffs: Payoffs | None = None,
        cuts: Sequence[float] | None = None,
        intervals: bool = True,
        unseen: str = "error",
        output: PathLike | None = None,
        **options: "Unpack[PredictOptions]",
    ) -> Frame:
        """The rows, with the target's most probable state and each state's probability and interval added.

        A numeric target gets its mean too, and with `cuts` the ranges between them in place of its bins.
        For a time with competing events, `cuts` also give each event's chance of coming first by then.
        Each row is judged by the cells that it has. `unseen="missing"` takes a state never seen in training as blank.
        With `payoffs`, as for `decide`, each row also gets its best `action`, and the chance that it really is best.
        With `output`, the result streams to that file and None is returned.
        """
        from howsure.rows import prediction

        self._check_for_rows()
        return prediction.predict(
            self._fitted,
            rows,
            target,
            payoffs=payoffs,
            cuts=cuts,
            intervals=intervals,
            unseen=unseen,
            output=output,
            **options,
        )

    def impute(
        self,
        rows: Any,
        *,
        draws: int | None = None,
        seed: int | None = None,
        unseen: str = "error",
        threads: int | None = None,
        **options: Unpack[ReadOptions],
    ) -> Frame:
        """The rows with the likeliest states and the mean numbers in the blanks, or a list of `draws` fillings."""
        from howsure.rows import imputation

        self._check_for_rows()
        return imputation.impute(self._fit, rows, draws=draws, seed=seed, unseen=unseen, threads=threads, **options)

    def log_likelihood(
        self,
        rows: Any,
        *,
        per_row: bool = False,
        unseen: str = "error",
        threads: int | None = None,
        **options: Unpack[ReadOptions],
    ) -> Any:
        """The natural log of the probability of the rows' observed cells: in all, or as an array with one per row."""
        from howsure.rows import prediction

        self._check_for_rows()
        return prediction.log_likelihood(self._fit, rows, per_row=per_row, unseen=unseen, threads=threads, **options)

    @_at_steps
    def sample(
        self,
        rows: int,
        *,
        given: Given | None = None,
        do: Given | None = None,
        sampler: str = "auto",
        numbers: bool = False,
        seed: int | None = None,
        output: PathLike | None = None,
    ) -> Frame:
        """A frame of cases drawn from the model. `sampler` is "auto", "forward" or "gibbs".

        A numeric column holds the names of its bins, or with `numbers` drawn numbers.
        With `output`, they stream to that file and None is returned.
        """
        from howsure.rows import simulation

        return simulation.sample(
            self._fit, rows, given=given, do=do, sampler=sampler, numbers=numbers, seed=seed, output=output
        )

    @_at_steps
    def picture(
        self,
        path: PathLike | None = None,
        *,
        given: Given | None = None,
        do: Given | None = None,
        level: float = 0.95,
        arcs: "ArcConfidence | None" = None,
    ) -> str:
        """The network as SVG, each state a bar with its interval. It shows in a notebook, and is written to `path`."""
        from howsure.report.picture import scene

        return scene.picture(self._fitted, path, given=given, do=do, level=level, arcs=arcs)

    def report(
        self,
        path: PathLike,
        *,
        target: Target | None = None,
        payoffs: Payoffs | None = None,
        questions: "Iterable[Question] | None" = None,
        title: str | None = None,
        epsilon: float = 0.05,
        delta: float = 0.025,
        level: float = 0.95,
        arcs: "ArcConfidence | None" = None,
    ) -> Path:
        """Write one HTML file that works offline, in which the reader can try what-ifs.

        `target` is the outcome, as a name or (name, state): the report leads with what moves it most, and with
        `payoffs` shows the best action. A question is a target, (target, given), (title, Estimate), or a result: an
        Answer, Mean, Comparison, Mediation, Decision, Plan or PredictionCheck.
        """
        from howsure.report.page import document

        return document.write_report(
            self._reaching(target, payoffs)._fitted,
            path,
            template=self._template,
            target=target,
            payoffs=payoffs,
            questions=questions,
            title=title,
            epsilon=epsilon,
            delta=delta,
            level=level,
            arcs=arcs,
        )

    def explore(
        self,
        path: PathLike | None = None,
        *,
        target: Target | None = None,
        payoffs: Payoffs | None = None,
        level: float = 0.95,
    ) -> str:
        """The report's what-ifs alone, as HTML. It shows in a notebook, and is written to `path`."""
        from howsure.report.explorer import alone

        return alone.explorer(
            self._reaching(target, payoffs)._fitted, path, target=target, payoffs=payoffs, level=level
        )

    def update(
        self, data: Any, *, time: str | None = None, step: float | str | None = None, **options: Unpack[ReadOptions]
    ) -> "Model":
        """A new model that has seen these rows too. It keeps the graph and the bins.

        A typed network over time takes a row for each subject and time, with `time` and `step` as for `fit`.
        """
        from howsure.fitting.over_time import with_visits
        from howsure.fitting.update import update

        if self._template is not None:
            return Model(fitting.FitAndRows(with_visits(self._template, data, time, step, options), None))
        if time is not None or step is not None:
            raise HowsureError("This model does not run over time. Leave time and step out.")
        with workers():
            fit, rows = update(self._fitted, data, options)
        return Model(fitting.FitAndRows(replace(fit, identity=uuid4().hex), rows))

    def save(self, path: PathLike, *, steps: int | None = None) -> None:
        """Save the whole model, or for a name ending in .bif, .xml, .net, .xdsl or .uai, its network.

        A network file holds the one `graph` with numbers in bins, and warns if its answers will therefore differ.
        A network over time stays one in .xdsl. Other formats get steps 0 to `steps`.
        """
        from howsure.fitting.saving import save_fit

        save_fit(self._template or self._fit, path, steps)

    @property
    def _listed(self) -> Schema:
        return self._schema if self._template is None else stated_schema(self._template)

    def _reaching(self, *named: object) -> "Model":
        """Itself, or for a network over time the plain model of all steps up to the last that is named."""
        if self._template is None or self._template.steps is None:
            return self
        return Model(fitting.FitAndRows(unrolled(self._template, self._template.steps.last_named(named)), None))

    def _check_for_rows(self) -> None:
        if self._template is not None:
            raise HowsureError(
                "Rows can't be put to a network over time. Ask about each subject with query or forecast."
            )
        if is_shared(self._fit):
            warn("Each row's value takes parts that share a table as unrelated, so it may differ from that of query.")

    def _forecast(
        self, target: str, steps: int, given: Given | None, do: Given | None, options: Any, levels: Sequence[float] = ()
    ) -> forecasts.Path:
        series, last = (
            forecasts.require_series(self._fit, target),
            checks.whole_number("steps", steps, 0, MAX_VARIABLES),
        )
        model = self._reaching(at_step(series, last), given, do)
        evidence = Evidence.checked(model._schema, given, do)
        with inferring(model._fitted, options) as settings:
            return _warned(forecasts.forecast(model._fit, series, last, evidence, settings, levels))

    @_at_steps
    def _survival(
        self, time: str, given: Given | None, do: Given | None, by: str | None, event: Any, at: object,
        intervene: bool, options: Any,
    ) -> Survival:  # fmt: skip
        position, evidence = self._schema.index(time), Evidence.checked(self._schema, given, do)
        groups, times = None if by is None else self._schema.index(by), None if at is None else checked_cuts(at)
        curves = partial(survival, self._fit, position, evidence, by=groups, event=event, at=times, intervene=intervene)
        return _warned(self._infer(options, curves))

    def _infer(self, options: QueryOptions, question: Callable[[IntervalSettings], Found]) -> Found:
        with inferring(self._fitted, options) as settings:
            return question(settings)

    @_at_steps
    def _what_next(
        self, target: str, given: Given | None, payoffs: Payoffs | None, costs: Mapping[str, float] | None,
        do: Given | None, options: Mapping[str, Any],
    ) -> Ranking:  # fmt: skip
        position, evidence = self._schema.index(target), Evidence.checked(self._schema, given, do)
        actions = None if payoffs is None else Actions.checked(self._schema, position, payoffs)
        prices = checked_costs(self._schema, costs)
        if actions is None and prices.any():
            raise HowsureError("A cost can't be taken off bits of information. Give payoffs too, or leave costs out.")
        with asking(self._fitted, options, DRAWING) as settings:
            return observing.what_next(self._fit, position, evidence, actions, prices, settings)

    @_at_steps
    def _why(self, target: str, given: Given, state: Any, do: Given | None, options: Mapping[str, Any]) -> Ranking:
        position, evidence = self._schema.index(target), Evidence.checked(self._schema, given, do)
        state = state if state is None or isinstance(state, Between) else self._schema.variables[position].index(state)
        with asking(self._fitted, options, DRAWING) as settings:
            return reasons.why(self._fit, position, state, evidence, settings)

    def _shown(self) -> object:
        return self._fit

    def _targets(self, target: str | Sequence[str]) -> tuple[int, ...]:
        names = list(target) if isinstance(target, Iterable) and not isinstance(target, str) else [target]
        positions = tuple(map(self._schema.index, names))
        if not positions or len(set(positions)) < len(positions):
            raise HowsureError(f"Name one or more targets, each once, not {target!r}.")
        return positions


def _horizon(up_to: object) -> float | None:
    if up_to is not None and as_number(up_to) is None:
        raise HowsureError(f"up_to must be a number, not {up_to!r}.")
    return None if up_to is None else as_number(up_to)


def _warned(result: Result) -> Result:
    for message in result.warnings:
        warn(message)
    return result
