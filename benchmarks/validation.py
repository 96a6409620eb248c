"""How often the intervals of `check_predictions` hold what a fit to all the rows scores on the population."""

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

import howsure as hs
from benchmarks.harness import Figure, main, over_seeds, processes

GRAPH = "[A][B][C][Y|A:B:C]"
MEASURES = ("auc", "brier", "log_loss", "calibration_slope")


def drawn(rows, size, seed):
    """In clusters of this size, which share A and a part of their risk."""
    random = np.random.default_rng(seed)
    a, shared = random.integers(3, size=rows // size).repeat(size), random.normal(size=rows // size).repeat(size)
    b, c = random.integers(3, size=(2, rows))
    y = random.random(rows) < expit(0.8 * a + 0.6 * b - 0.5 * c + 0.7 * shared - 1.8)
    return pl.DataFrame({"A": a, "B": b, "C": c, "Y": y.astype(int), "site": np.arange(rows) // size})


def covered(rows, size, seed):
    sample, population = drawn(rows, size, seed + 1), drawn(100_000, 1, 0).group_by("A", "B", "C", "Y").len()
    options = {"cluster": "site" if size > 1 else False, "fixed_graph": True}
    found = hs.check_predictions(sample, "Y", GRAPH, **options)
    chances = hs.fit(sample, GRAPH, **options).predict(population, "Y", intervals=False)["P(Y=1)"].to_numpy()
    y, weights = population["Y"].to_numpy(), population["len"].to_numpy()
    truths = [peer(y, chances, sample_weight=weights) for peer in (roc_auc_score, brier_score_loss, log_loss)]
    truths.append(LogisticRegression(C=np.inf).fit(logit(chances)[:, None], y, weights).coef_[0, 0])
    return [
        getattr(found, name).low <= truth <= getattr(found, name).high
        for name, truth in zip(MEASURES, truths, strict=True)
    ]


def run(quick):
    with processes():
        for what, rows, size in (("200 rows", 200, 1), ("1,000 rows", 1000, 1), ("60 clusters of 10", 600, 10)):
            shares = np.mean(over_seeds(20 if quick else 200, covered, rows, size), axis=0)
            what = f"Coverage of the AUC, Brier score, log-loss and calibration slope: {what}"
            shown = ", ".join(f"{share:.1%}" for share in shares)
            yield Figure(what, shown, target="at least 90%", met=shares.min() >= 0.9)


if __name__ == "__main__":
    main(run)
