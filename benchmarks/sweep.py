"""The default model on many real tables as they stand, beside counting and logistic regression."""

import zlib
from functools import cache

import numpy as np
import polars as pl

import howsure as hs
from benchmarks.counting import KINDS, Asker, judged
from benchmarks.harness import ROOT, Figure, main, processes
from howsure.core.parallel import on_workers

SHARED = ROOT.parent / "shared"
TABLES, POPULATIONS = (sorted((SHARED / folder).glob("*.gz")) for folder in ("many", "populations/raw"))
AS_THEY_STAND = {"cluster": False, "censored": False, "threads": 1}  # as counting takes them
TRUTH_TARGETS = {500: (0.9, 0.95), 5000: (1.05, 1.05)}  # the most error and score


@cache
def frame(path):
    return pl.read_csv(path, infer_schema_length=None).cast({pl.Boolean: pl.String})


def random_for(path, *seeds):
    return np.random.default_rng([zlib.crc32(path.name.encode()), *seeds])


def own_questions(path, model, each=2):
    """On the columns without blanks that the model takes as they are."""
    rows, numbers, labels = frame(path), [], []
    for note in model.notes:
        name = note.column
        if name not in model.variables or name not in rows or note.missing or rows[name].null_count():
            continue
        if (kinds := rows[name].n_unique()) > 12 and rows[name].dtype.is_numeric():
            numbers.append(name)
        elif kinds == len(model.states[name]) > 1 and not rows[name].dtype.is_float():
            labels.append(name)
    return Asker(rows, rows, numbers, labels, random_for(path)).questions(each)


def own_trial(path):
    model = hs.fit(path, **AS_THEY_STAND)
    return [(question, question.put_to(model)) for question in own_questions(path, model)]


@cache
def population(path):
    whole = frame(path)
    numbers = [column.name for column in whole if column.dtype.is_numeric() and column.n_unique() > 14]
    labels = [column.name for column in whole if column.name not in numbers and column.n_unique() <= 12]
    return whole.select(*numbers, *(pl.format("'{}'", name).alias(name) for name in labels)), numbers, labels


def truth_trial(task, each=8):
    path, size, seed = task
    (whole, numbers, labels), random = population(path), random_for(path, size, seed)
    rows, states = whole[random.integers(len(whole), size=size)], {name: sorted(set(whole[name])) for name in labels}
    model = hs.fit(rows, columns=whole.columns, states=states, na_values=[], seed=seed, **AS_THEY_STAND)
    return [
        (question, question.put_to(model)) for question in Asker(rows, whole, numbers, labels, random).questions(each)
    ]


def log_loss_ratio(rows, target, random):
    """Ours over ridge logistic regression's on three tenths of the rows. A near-certain column counts for little."""
    import pandas as pd
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.metrics import log_loss

    outcome, trained = (rows[target] == rows[target][0]).to_numpy(), random.random(len(rows)) < 0.7
    rows = rows.with_columns(pl.Series(target, np.where(outcome, "yes", "no")))
    model = hs.fit(rows.filter(trained), columns=rows.columns, **AS_THEY_STAND)
    ours = model.predict(rows.filter(~trained).drop(target), target, intervals=False, unseen="missing")
    design = pd.get_dummies(rows.drop(target).to_pandas()).astype(float)
    design = ((design - design.mean()) / design.std()).fillna(0).to_numpy()
    rival = LogisticRegressionCV(Cs=8, scoring="neg_log_loss", max_iter=500).fit(design[trained], outcome[trained])
    chances = ours[f"P({target}=yes)"], rival.predict_proba(design[~trained])[:, 1]
    mine, theirs = (log_loss(outcome[~trained], side) + 0.05 for side in chances)
    return mine / theirs


def prediction_trial(path):
    rows, random = frame(path), random_for(path)
    rows = rows.select(name for name in hs.read_data(path, cluster=False, censored=False).variables if name in rows)
    pairs = [column for column in rows if column.n_unique() == 2 and not column.null_count()]
    targets = [column.name for column in pairs if column.unique_counts().min() >= 40]
    return log_loss_ratio(rows, targets[random.integers(len(targets))], random) if targets and rows.width > 2 else None


def election_trial(seed):
    from statsmodels.datasets import anes96

    rows = pl.from_pandas(anes96.load_pandas().data).select("selfLR", "ClinLR", "DoleLR", "PID", "educ", "vote")
    return log_loss_ratio(rows, "vote", np.random.default_rng(seed))


def seed_trial(path):
    """For each question, the standard deviation of its ends over five seeds, as a share of its width."""
    models = [hs.fit(path, seed=seed, **AS_THEY_STAND) for seed in range(5)]
    ends = [
        np.array([question.put_to(model)[1:] for model in models]) for question in own_questions(path, models[0], 1)
    ]
    return [np.sqrt(pairs.var(axis=0, ddof=1).mean()) / np.diff(pairs).mean() for pairs in ends]


def gathered(trial, tasks):
    with processes():
        return list(on_workers(trial, tasks))


def flat(parts):
    return [item for part in parts for item in part]


def run(quick):
    tables = TABLES[:: 20 if quick else 1]
    found = judged(answered := flat(gathered(own_trial, tables)))
    yield Figure(
        f"{len(tables)} tables, {len(answered)} questions",
        f"{found['too wide']:.1%} too wide, {found['too far']:.1%} too far",
        result=f"{found['width']:.2f}× counting's width",
        target="2%, 1%, 1.1×",
        met=found["too wide"] <= 0.02 and found["too far"] <= 0.01 and found["width"] <= 1.1,
    )
    for size, (most_error, most_score) in TRUTH_TARGETS.items():
        samples = 1 if quick else 8 if size < 1000 else 3
        answered = flat(gathered(truth_trial, [(path, size, seed) for path in POPULATIONS for seed in range(samples)]))
        found = judged(answered)
        least = min(judged([pair for pair in answered if pair[0].kind == kind])["coverage"] for kind in KINDS)
        yield Figure(
            f"Samples of {size:,} rows, {len(answered):,} questions",
            f"coverage {found['coverage']:.1%}, and {least:.1%} for the worst kind of question",
            result=f"{found['error']:.2f}× counting's error, {found['score']:.2f}× its interval score",
            target=f"93 to 98%, 91%; {most_error}×, {most_score}×",
            met=0.93 <= found["coverage"] <= 0.98
            and least >= 0.91
            and found["error"] <= most_error
            and found["score"] <= most_score,
        )
    ratios = np.array(list(filter(None, gathered(prediction_trial, tables))))
    typical, worse = np.exp(np.log(ratios).mean()), np.mean(ratios > 1.1)
    yield Figure(
        f"Log-loss of a two-state column, {len(ratios)} tables",
        f"over 1.1× on {worse:.0%} of them",
        result=f"{typical:.3f}× ridge logistic regression's",
        target="4%, 0.88×",
        met=typical <= 0.88 and worse <= 0.04,
    )
    ratio = np.mean(gathered(election_trial, range(1 if quick else 5)))
    yield Figure("The vote in ANES 1996, from its rating scales", "", "", f"{ratio:.2f}×", "1.05×", ratio <= 1.05)
    moves = np.median(flat(gathered(seed_trial, tables[::12])))
    yield Figure("How far an end moves with the seed", f"{moves:.1%} of the width", target="6%", met=moves <= 0.06)


if __name__ == "__main__":
    main(run)
