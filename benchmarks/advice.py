"""Does collecting the advised rows keep the promise, and is the advice near the size really needed?"""

import numpy as np

import howsure as hs
from benchmarks.harness import Figure, main, model, over_seeds, processes
from howsure.core.fit import Prior
from howsure.diagnostics.coverage import typical_cases
from howsure.inference.exact import Joint, family_marginals
from howsure.inference.sampling.ancestral import sample_dataset
from howsure.learning.counts import count
from howsure.learning.priors import estimate

PILOT_ROWS, DELTA = 1000, 0.025
QUERY_EPSILON, TABLE_EPSILON = 0.01, 0.05
LEARNED_PILOT_ROWS, LEARNED_EPSILON, MOST_ROWS = 300, 0.05, 100_000


def future_counts(truth, rows, random):
    """The counts of new rows, drawn table by table.

    Each table's parent combinations and states follow the truth exactly. Only the tie between different tables'
    supports is lost, which the estimates' errors don't depend on to first order. Any number of rows costs the same.
    """
    layout, shares = truth
    tables = (shares[layout.span(variable)] for variable in range(len(layout.sizes)))
    return np.vstack([random.multinomial(rows, table / table.sum()).T for table in tables])


def really_needed(error_at, trials):
    """The fewest rows at which the error is within epsilon in 1 - delta of trials, by bisection on a log scale."""
    low, high = 10.0, 1e8
    while high / low > 1.03:
        middle = (low * high) ** 0.5
        missed = (error_at(np.full(trials, round(middle))) > QUERY_EPSILON).mean(axis=1).max()
        low, high = (middle, high) if missed > DELTA else (low, middle)
    return high


def query_advice(name, queries, pilots, random):
    network, truth = truth_of(name)
    layout, schema, misses, ratios = network.layout, network.schema, [], []
    tables = [sample_dataset(network, PILOT_ROWS, seed) for seed in range(pilots)]
    models = [hs.fit(table, network.graph, seed=seed) for seed, table in enumerate(tables)]
    held = np.column_stack([count(layout, table) for table in tables])
    for case in typical_cases(network, queries, random):
        question = Joint(layout, (case.target,), case.evidence)

        def error_at(rows, start=0, question=question):
            counts = start + future_counts(truth, rows, random)
            return np.abs(question.run(estimate(layout, counts, Prior())) - question.run(network.values))

        given = {
            schema.names[variable]: schema.variables[variable].states[state] for variable, state in case.evidence.hard
        }
        asked = (own.enough(schema.names[case.target], given, epsilon=QUERY_EPSILON, delta=DELTA) for own in models)
        advised = np.array([advice.rows_needed for advice in asked])
        more = np.tile(np.maximum(advised - PILOT_ROWS, 0), 10)
        misses.append((error_at(more, np.tile(held, 10)) > QUERY_EPSILON).mean(axis=1).max())
        ratios.append(np.median(advised) / really_needed(error_at, 1000))
    error = 2 * (DELTA * (1 - DELTA) / (10 * pilots * queries)) ** 0.5
    title = name.capitalize()
    what = f"Advice on {queries} {title} queries (ε {QUERY_EPSILON}): trials off by more than ε, worst state"
    yield Figure(
        what,
        f"{np.mean(misses):.1%}",
        target=f"at most {DELTA:.1%} ± {error:.1%}",
        met=np.mean(misses) <= DELTA + error,
    )
    ratio = np.median(ratios)
    shown = f"{ratio:.2f}× (by query {min(ratios):.2f} to {max(ratios):.2f})"
    yield Figure(
        f"Median advice over the rows really needed, {title}", shown, target="within 1.5×", met=1 / 1.5 <= ratio <= 1.5
    )


def table_advice(name, pilots, random):
    network, truth = truth_of(name)
    layout, missed = network.layout, []
    for seed in range(pilots):
        table = sample_dataset(network, PILOT_ROWS, seed)
        held, advice = count(layout, table), hs.fit(table, network.graph).enough(epsilon=TABLE_EPSILON, delta=DELTA)
        counts = held + future_counts(truth, [max(advice.rows_needed - PILOT_ROWS, 0)], random)[:, 0]
        seen = layout.per_cell(layout.row_sums(held) > 0)
        missed.append(seen & (np.abs(estimate(layout, counts, Prior()) - network.values) > TABLE_EPSILON))
    worst, anywhere = np.mean(missed, axis=0).max(), np.any(missed, axis=1).mean()
    what = f"Advice on {name.capitalize()}'s tables (ε {TABLE_EPSILON}): trials off by more than ε, worst parameter"
    error = 2 * (DELTA * (1 - DELTA) / pilots) ** 0.5
    shown = f"{worst:.1%} (any parameter: {anywhere:.1%})"
    yield Figure(what, shown, target=f"at most {DELTA:.1%} ± {error:.1%}", met=worst <= DELTA + error)


def advised_again(name, seed):
    """A query's error once the rows advised by a learned model are in, or None if those are too many to try."""
    network, random = model(name)._fit.network, np.random.default_rng(seed)
    (case,), schema = typical_cases(network, 1, random), network.schema
    given = {schema.names[variable]: schema.variables[variable].states[state] for variable, state in case.evidence.hard}
    rows, target = model(name).sample(MOST_ROWS, seed=seed), schema.names[case.target]
    pilot = hs.fit(rows[:LEARNED_PILOT_ROWS], states=schema.states)
    advised = pilot.enough(target, given, epsilon=LEARNED_EPSILON, delta=DELTA).rows_needed
    if advised > MOST_ROWS:
        return None
    final = hs.fit(rows[:advised], states=schema.states) if advised > LEARNED_PILOT_ROWS else pilot
    return abs(final.query(target, given)[schema.variables[case.target].states[case.state]].value - case.truth)


def learned_advice(name, trials):
    errors = np.array([error for error in over_seeds(trials, advised_again, name) if error is not None])
    missed, allowed = np.mean(errors > LEARNED_EPSILON), 2 * (DELTA * (1 - DELTA) / len(errors)) ** 0.5
    what = (
        f"Advice on {len(errors)} {name.capitalize()} queries, graph learned (ε {LEARNED_EPSILON}): off by more than ε"
    )
    return Figure(what, f"{missed:.1%}", target=f"at most {DELTA:.1%} ± {allowed:.1%}", met=missed <= DELTA + allowed)


def truth_of(name):
    network = model(name)._fit.network
    return network, (network.layout, family_marginals(network, network.layout))


def run(quick):
    random = np.random.default_rng(0)
    for name in ("asia", "child", "alarm"):
        yield from query_advice(name, 3 if quick else 20, 10 if quick else 40, random)
        yield from table_advice(name, 40 if quick else 500, random)
    with processes():
        yield learned_advice("asia", 20 if quick else 300)


if __name__ == "__main__":
    main(run)
