"""Random fault trees that are too wide for elimination, and yet whose top event has a closed form."""

import numpy as np


def wide_tree(events, chance, seed):
    """A specification, and the true chance of "Top".

    The top is an OR of two-input ANDs. Each AND joins one of a few shared supplies to an OR of a few of the many
    shared parts, which ties all together. Given which supplies have failed, the top fails if any part that they expose
    does. Each supply is an event or a cause that all share, and sums over the supplies' states are done by bit masks.
    """
    random, supplies = np.random.default_rng(seed), 16
    chances = chance * np.exp(random.uniform(-1, 1, events))
    names = [f"E{number}" for number in range(events)]
    tree, exposing = dict(zip(names, chances.tolist(), strict=True)), np.zeros(events, np.int64)
    tree |= {f"S{supply}": {"or": [names[supply], names[supplies]]} for supply in range(supplies)}
    parts = np.arange(supplies + 1, events)
    groups = np.array_split(np.concatenate([random.permutation(parts) for _ in range(2)]), len(parts) // 2)
    for number, group in enumerate(groups):
        supply = int(random.integers(supplies))
        tree[f"G{number}"] = {"or": [names[part] for part in set(group.tolist())]}
        tree[f"C{number}"] = {"and": [f"S{supply}", f"G{number}"]}
        exposing[group] |= 1 << supply
    tree["Top"] = {"or": [f"C{number}" for number in range(len(groups))]}
    failed = np.arange(2**supplies)
    logs, weights = np.zeros(len(failed)), np.ones(len(failed))
    for mask in np.unique(exposing[parts]):
        logs += (failed & mask > 0) * np.log1p(-chances[exposing == mask]).sum()
    for supply in range(supplies):
        weights *= np.where(failed >> supply & 1, chances[supply], 1 - chances[supply])
    shared = chances[supplies]
    return tree, float((1 - shared) * weights @ -np.expm1(logs) + shared * -np.expm1(logs[-1]))
