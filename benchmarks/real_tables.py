"""Coverage and error on tables drawn from real populations, beside counting."""

import numpy as np

from benchmarks.harness import Figure, main, processes
from benchmarks.populations import OUTCOMES, population, trial
from howsure.core.parallel import on_workers

# For each number of rows, the most error and interval score, as multiples of counting's.
TARGETS = {300: (0.69, 0.76), 1000: (0.8, 0.87), 10_000: (1.04, 1.14)}
SAMPLES, QUESTIONS, CONTRASTS = {300: 12, 1000: 8, 10_000: 3}, 60, 8


def one_trial(task):
    name, rows, seed = task
    return trial(population(name), rows, seed, QUESTIONS, CONTRASTS)


def run(quick):
    for rows, (most_error, most_score) in TARGETS.items():
        samples = 1 if quick else SAMPLES[rows]
        with processes():
            found = list(on_workers(one_trial, [(name, rows, seed) for name in OUTCOMES for seed in range(samples)]))
        ours, counting, differences = (np.array(own) for own in zip(*found, strict=True))
        (coverage, error, score), rival = ours.mean(axis=0), counting.mean(axis=0)
        least = ours[:, 0].reshape(len(OUTCOMES), -1).mean(axis=1).min()
        error, score = error / rival[1], score / rival[2]
        yield Figure(
            f"{rows:,} rows, {len(found) * QUESTIONS:,} questions",
            f"coverage {coverage:.1%}, {least:.1%} in the worst population, {differences.mean():.1%} of differences",
            f"counting {rival[0]:.1%}",
            f"{error:.2f}× its error, {score:.2f}× its interval score",
            f"93 to 98%, 90%, 93%; {most_error}×, {most_score}×",
            0.93 <= coverage <= 0.98
            and least >= 0.9
            and differences.mean() >= 0.93
            and error <= most_error
            and score <= most_score,
        )


if __name__ == "__main__":
    main(run)
