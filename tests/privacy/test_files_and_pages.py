"""Each attack fails on today's files, and succeeds on a file of an earlier format or without the defence."""

from functools import cache

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.fitting.worlds import assembly, sample
from tests.people import SURVEY, TIERS, followed, into, people, sampled, visiting
from tests.privacy.attacks import coded, edge, found_among, numbers_in, numbers_on, small_counts_in, weights_in
from tests.saved import FIXTURES, document_of
from tests.support import shared

PEOPLE = people(120)
EARLIER = pl.read_csv(FIXTURES / "people.csv")
GIVEN = "[Sex][Region][Age][Income|Age][Ill|Sex:Age:Income]"
CASES = {
    "plain": lambda: (pl.read_csv(shared("awkward/staff.csv")), {}),
    "survey": lambda: (sampled(PEOPLE), SURVEY),
    "blanks": lambda: (people(120, blanks=0.1), {}),
    "tiers": lambda: (PEOPLE, {"tiers": TIERS}),
    "updated": lambda: (PEOPLE, {"structure": GIVEN}),
    "censored": lambda: (followed(PEOPLE).drop("Region", "Age"), {"censored": {"Days": {"Died": 0}}}),
    "named-prior": lambda: (PEOPLE, {"prior": "bdeu"}),
    "named-survey": lambda: (sampled(PEOPLE), {"structure": GIVEN, "prior": "laplace", **SURVEY}),
    "equal-widths": lambda: (PEOPLE, {"structure": GIVEN, "bins": "width:4"}),
    "visits": lambda: (visiting(PEOPLE[:40], 6).drop("Month"), {"structure": GIVEN, "cluster": "Person"}),
    "over-time": lambda: (visiting(PEOPLE[:40].drop("Region", "Age"), 6), {"cluster": "Person", "time": "Month"}),
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    @cache
    def fit(case):
        (frame, options), path = CASES[case](), tmp_path_factory.mktemp("privacy") / "m.howsure"
        if case == "updated":
            hs.fit(frame[3:], **options).save(path)
        (model := hs.load(path).update(frame[:3]) if case == "updated" else hs.fit(frame, **options)).save(path)
        return frame, model, document_of(path)

    return fit


def secrets_of(frame):
    """A round number may stand in a file by chance."""
    columns = [frame[name].drop_nulls().unique() for name in ("salary", "Age", "Income", "Days") if name in frame]
    return [value for column in columns for value in column if value % 100]


def saved_again(name, tmp_path):
    hs.load(FIXTURES / f"{name}.howsure").save(tmp_path / "again.howsure")
    return document_of(FIXTURES / f"{name}.howsure"), document_of(tmp_path / "again.howsure")


@pytest.mark.parametrize("case", CASES)
def test_a_file_has_no_ones_number_weight_or_row(fitted, case):
    frame, _, document = fitted(case)
    assert not len(found_among(secrets_of(frame), numbers_in(document)))
    assert "Weight" not in frame or not weights_in(document, frame["Weight"])
    assert case == "over-time" or not small_counts_in(document, frame)


@pytest.mark.parametrize("case", ["plain", "survey", "blanks", "tiers", "updated", "censored"])
def test_nor_has_a_page(fitted, case, tmp_path):
    frame, model, _ = fitted(case)
    model.report(path := tmp_path / "report.html")
    numbers, packs = numbers_on(page := path.read_text(encoding="utf-8"))
    secrets = secrets_of(frame)
    assert packs and not len(found_among(secrets, numbers[numbers > 20]))
    assert "Weight" not in frame or not len(found_among(frame["Weight"], numbers))
    assert len(found_among(secrets, numbers_on(f"{page} {max(secrets):,}")[0]))


@pytest.mark.parametrize("name", ["format-2/people", "format-2/people-survey", "format-2/people-laplace"])
def test_saving_an_older_file_again_takes_out_exact_numbers(name, tmp_path):
    old, new = (found_among(secrets_of(EARLIER), numbers_in(document)) for document in saved_again(name, tmp_path))
    assert len(old) >= (2 if "laplace" in name else len(EARLIER)) and not len(new)


@pytest.mark.parametrize(
    "name", [f"format-{version}/people{prior}" for version in (1, 2) for prior in ("", "-laplace")]
)
def test_and_the_rows_of_pooled_graphs(name, tmp_path):
    old, new = (small_counts_in(document, EARLIER) for document in saved_again(name, tmp_path))
    assert max(old) >= 3 and old[max(old)] > len(EARLIER) / 2 and not new


def test_and_weights(tmp_path):
    old, new = (weights_in(document, EARLIER["Weight"]) for document in saved_again("format-2/people-survey", tmp_path))
    assert old > 10 and not new


def test_a_range_is_rounded_outward_unless_five_share_its_end():
    ages = [18] * 5 + [*range(19, 60), 97]
    assert hs.read_data({"Age": ages}).notes[0].detail.endswith("from 18 to under 100")
    clustered = hs.read_data({"Age": ages, "Who": [0] * 5 + [*range(1, 43)]}, cluster="Who")
    assert clustered.notes[0].detail.endswith("from over 10 to under 100")
    cuts = hs.read_data(PEOPLE, bins="width:4").schema["Income"].cuts
    assert 1000 < 2 * cuts[2] - cuts[1] - PEOPLE["Income"].max() < 0.1 * PEOPLE["Income"].max()


def test_an_outlier_is_known_only_roughly(fitted):
    """Nor does the mean give it back to one who knows all the others."""
    frame, model, _ = fitted("plain")
    grid, (*others, top) = model._fit.schema["salary"].grid, sorted(frame["salary"])
    for guess in (grid.points[-1], grid.high, grid.mean * len(frame) - sum(others)):
        assert abs(guess / top - 1) > 0.01


@pytest.mark.parametrize("defended", [True, False])
def test_the_worlds_mean_does_not_give_a_lone_cases_weight(defended, monkeypatch):
    if not defended:
        monkeypatch.setattr(assembly, "with_shared_weights", lambda data, graph: data)
    weights = np.array([100] * 5 + [*np.linspace(101, 500, 194), 900])
    frame = {"Job": ["pilot", *["clerk", "nurse"] * 99, "judge"], "Weight": weights}
    fit = hs.fit(frame, "[Job]", worlds=512, **SURVEY)._fit
    tables = np.vstack([refit.locals[0].tables[..., 0] for refit in fit.worlds])
    judge, pilot = (tables[:, fit.schema["Job"].index(job)].mean() for job in ("judge", "pilot"))
    guess = 100 + (judge - pilot) * weights.sum()  # the prior adds the same to both
    assert guess == pytest.approx(np.mean(weights[-5:]) if defended else 900, rel=0.15)


@pytest.mark.parametrize("defended", [True, False])
def test_the_seed_does_not_give_the_worlds_weights(defended, monkeypatch):
    """With them, each column's share in 256 worlds is a linear system for which of 40 rows have that state."""
    if not defended:
        monkeypatch.setattr(sample, "_keyed", lambda random, lines: random)

    def table(seed):
        return pl.DataFrame(np.random.default_rng(seed).choice(["a", "b"], (40, 14)), [f"x{at:02}" for at in range(14)])

    truth, any_other = table(0).with_columns(y=np.arange(40.0) % 17), table(1).with_columns(y=np.arange(40.0) % 17)
    fit = hs.fit(truth, [], worlds=256)._fit
    weights = assembly.weighed(fit, hs.read_data(any_other), assembly.controls_of(fit)).world_weights
    shares = np.vstack([np.hstack([local.tables[:, 1] for local in refit.locals[:-1]]) for refit in fit.worlds])
    solved = np.linalg.lstsq(weights, shares * (weights.sum(axis=1, keepdims=True) + 1) - 0.5, rcond=None)[0]
    read = {tuple(row) for row in solved > 0.5} & {tuple(row) for row in truth.drop("y").to_numpy() == "b"}
    assert len(read) <= 2 if defended else len(read) > 30


@pytest.mark.parametrize("defended", [True, False])
def test_worlds_of_pooled_tables_do_not_show_which_cells_have_a_case(defended, monkeypatch):
    if not defended:
        monkeypatch.setattr(assembly, "suppressed_worlds", lambda worlds, *_: worlds)
    # No column tells of another, so what follows the small counts is memory.
    frame = sampled(pl.DataFrame(np.random.default_rng(0).choice([*"abc"], (60, 5)), [*"VWXYZ"]))
    fit = hs.fit(frame, prior="bdeu", **SURVEY)._fit
    rows, pairs = coded({"variables": list(map(vars, fit.schema))}, frame), []
    for refit in fit.worlds:
        for child, local in enumerate(refit.locals):
            cells = np.ravel_multi_index(rows[:, family := refit.layout.family(child)].T, [3] * len(family))
            counts = np.bincount(cells, frame["Weight"] / frame["Weight"].mean(), 3 ** len(family)).reshape(-1, 3)
            thin = (counts.max(axis=1) < 5) & counts.any(axis=1) & (len(family) > 2)
            pairs.append([counts[thin] / counts[thin].sum(axis=1, keepdims=True), local.tables.mean(axis=0).T[thin]])
    likeness = np.corrcoef(np.hstack(pairs).reshape(2, -1))[0, 1]
    assert likeness < 0.4 if defended else likeness > 0.9


def test_a_likelihood_does_not_tell_members_from_strangers_for_sure(fitted):
    _, model, _ = fitted("tiers")
    assert edge(*(model.log_likelihood(rows, per_row=True) for rows in (PEOPLE, people(400, seed=9)))) < 0.8


def test_a_learned_table_that_would_be_the_rows_is_not_kept(tmp_path):
    frame, path = PEOPLE.drop("Region"), tmp_path / "m.howsure"
    (model := hs.fit(frame, required=into("Ill", frame))).save(path)
    assert (document := document_of(path))["locals"][document["main"]["locals"][-1]] == {"kind": "omitted"}
    assert 0 < model.query("Ill", {"Sex": "m"}, fixed_graph=True)["yes"].sd < 0.1
    with pytest.warns(hs.HowsureWarning, match="lets most rows be read back"):
        hs.fit(frame, required=into("Ill", frame), prior="mle").save(path)
