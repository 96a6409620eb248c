import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import howsure as hs
from howsure.io.tables import decode
from howsure.io.tables.sources import frames as frames_in
from tests.rows.helpers import holed, model_of, share_of
from tests.support import random_network

TRUTH = random_network(5, variables=6, density=0.45)
TRAINING = decode(TRUTH.schema, holed(TRUTH, 300, 0))
ROWS = decode(TRUTH.schema, holed(TRUTH, 25, 0.35, seed=1))
COPIES = {"A": ["a", "a", "b"], "B": ["a", "a", "b"], "C": ["x", "y", "x"]}


@pytest.fixture(scope="module")
def model():
    return hs.fit(TRAINING, TRUTH.graph)


def assert_as_query(model, rows, **options):
    for row in model.predict(rows, "v2", **options).iter_rows(named=True):
        evidence = {name: row[name] for name in rows.columns if name != "v2" and row[name]}
        answer = model.query("v2", evidence, **options)
        assert row["predicted v2"] == max(answer, key=lambda state: answer[state].value)
        for state, own in answer.items():
            found = [row[f"P(v2={state}){end}"] for end in ("", " low", " high")]
            assert found == pytest.approx([own.value, own.low, own.high])


@pytest.mark.parametrize("method", ["posterior", "bootstrap", "delta", "three-network"])
def test_each_row_gets_what_a_query_gives(model, method):
    assert_as_query(model, ROWS, method=method, draws=200, level=0.9)


def test_intervals_allow_for_a_learned_graph_and_for_blanks_in_training():
    learned = hs.fit(decode(TRUTH.schema, holed(TRUTH, 150, 0.1)))
    assert learned._fit.is_pooled
    assert_as_query(learned, ROWS[:6], draws=200)


def test_rows_that_some_replicates_rule_out_keep_their_interval():
    model = hs.fit(TRAINING[:30], TRUTH.graph, prior="mle")
    assert_as_query(model, TRAINING[:8], method="bootstrap", draws=200)


def test_a_network_without_counts_has_no_intervals():
    predicted = model_of(TRUTH).predict(ROWS, "v2")
    assert predicted["P(v2=s0) low"].null_count() == len(ROWS)
    assert "P(v2=s0) low" not in model_of(TRUTH).predict(ROWS, "v2", intervals=False).columns


def test_the_targets_own_column_is_kept_but_not_read(model):
    odd = ROWS.with_columns(v2=pl.lit("anything"))
    assert model.predict(odd, "v2").drop("v2").equals(model.predict(ROWS.drop("v2"), "v2"))
    assert model.predict(odd, "v2")["v2"].equals(odd["v2"])


def test_frames_keep_their_library_index_and_types():
    model = hs.fit({"x": [1, 1, 2, 2], "y": [0, 0, 1, 1]}, "[x][y|x]")
    rows = pd.DataFrame({"id": [9, 8, 7], "x": [2, 1, 2], "y": [1, 0, 1]}, index=["c", "a", "c"])
    predicted = model.predict(rows, "y")
    assert list(rows.columns) == ["id", "x", "y"]
    pd.testing.assert_frame_equal(predicted[rows.columns], rows)
    assert predicted["predicted y"].equals(rows["y"])
    frame = pl.from_pandas(rows)
    assert model.predict(frame.to_arrow(), "y")["predicted y"].to_pylist() == [1, 0, 1]
    assert model.predict(frame.lazy(), "y").equals(model.predict(frame, "y"))


def test_a_users_column_is_never_overwritten(model):
    with pytest.raises(hs.HowsureError, match="already have 'predicted v2'"):
        model.predict(model.predict(ROWS, "v2"), "v2")


def test_an_unseen_state_is_an_error_or_on_request_a_blank(model):
    rows = [{"v0": "s0"}, {"v0": "new"}, {"v0": None}]
    with pytest.raises(hs.HowsureError, match=r"row 2 of column 'v0'.*'new'"):
        model.predict(rows, "v2")
    with pytest.warns(hs.HowsureWarning, match="as missing"):
        shares = model.predict(rows, "v2", unseen="missing")["P(v2=s0)"]
    assert shares[1] == shares[2] == pytest.approx(model.query("v2")["s0"].value)


@pytest.mark.parametrize("cheap", [0, 10**6])
def test_an_impossible_row_is_named_even_where_it_does_not_bear_on_the_target(cheap, monkeypatch):
    monkeypatch.setattr("howsure.inference.target.CHEAP_PRODUCTS", cheap)
    model = hs.fit(COPIES, "[A][B|A][C|B]", prior="mle")
    rows = [{"A": "a", "B": "a", "C": None}, {"A": "a", "B": "b", "C": None}]
    with pytest.warns(hs.HowsureWarning, match="probability 0 to row 2"):
        predicted = model.predict(rows, "C")
    assert predicted["P(C=x)"].to_list() == [0.5, None]
    assert predicted["predicted C"].to_list() == ["x", None]
    with pytest.warns(hs.HowsureWarning, match="probability 0 to row 2"):
        assert model.impute(rows)["C"].to_list() == ["x", None]
    with pytest.warns(hs.HowsureWarning, match="probability 0 to row 2"):
        assert model.log_likelihood(rows) == -math.inf


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_streaming_in_chunks_writes_the_same_rows(model, tmp_path, monkeypatch, name):
    rows = pl.concat([ROWS.with_columns(v0=pl.lit(None, pl.String)), ROWS])
    expected = model.predict(rows, "v2")
    monkeypatch.setattr(frames_in, "chunk_lines", lambda columns: 7)
    assert model.predict(rows, "v2", output=tmp_path / name) is None
    written = (pl.read_csv if name.endswith("csv") else pl.read_parquet)(tmp_path / name)
    assert written[:, :7].equals(expected[:, :7])
    assert written[:, 7:].to_numpy() == pytest.approx(expected[:, 7:].to_numpy())


def test_the_input_and_an_earlier_output_survive_mistakes(model, tmp_path):
    ROWS.write_csv(path := tmp_path / "rows.csv")
    with pytest.raises(hs.HowsureError, match="input too"):
        model.predict(path, "v2", output=path)
    with pytest.raises(hs.HowsureError, match="known state"):
        model.predict([{"v0": "new"}], "v2", output=path)
    assert pl.read_csv(path).equals(ROWS)
    with pytest.raises(hs.HowsureError, match="Did you mean 'intervals'"):
        model.predict(ROWS, "v2", interval=False)


def test_log_likelihood_counts_weights_in_the_total_only():
    table = pl.DataFrame({"A": ["a", "b", "b"], "B": ["x", "y", "x"], "n": [3, 1, 0]})
    model = hs.fit(table, "[A][B|A]", prior="mle", weights="n")
    expected = 3 * math.log(0.75) + math.log(0.25)
    assert model.log_likelihood(table) == pytest.approx(expected)
    assert model.log_likelihood(hs.read_data(table, weights="n")) == pytest.approx(expected)
    assert model.log_likelihood(table[:2], per_row=True) == pytest.approx(np.log([0.75, 0.25]))
    assert model.log_likelihood([{"B": "x", "m": 2}], weights="m") == pytest.approx(2 * math.log(0.75))
    with pytest.raises(hs.HowsureError, match="no column 'w'"):
        model.log_likelihood(table, weights="w")
    with pytest.raises(hs.HowsureError, match="weight is '-1'"):
        model.log_likelihood([{"B": "x", "n": -1}])


def test_imputation_is_jointly_most_probable():
    table = {"A": ["a", "b", "b"], "B": ["x", "y", "z"], "K": ["k"] * 3, "n": [4, 3, 3]}
    filled = hs.fit(table, "[K][A][B|A]", weights="n", prior="mle").impute([{"K": "k", "A": None}])
    assert filled.to_dicts() == [{"K": "k", "A": "a", "B": "x"}]


def typed_table():
    flags = [True, False, True, True] * 10
    return pd.DataFrame(
        {
            "flag": pd.array(flags, dtype=object),
            "size": np.linspace(0.123, 40.5, 40),
            "count": pd.array(np.arange(40) * 3 % 31, dtype="Int64"),
            "code": [1.0 if flag else 2.0 for flag in flags],
            "kind": pd.Categorical(["p" if flag else "q" for flag in flags], ["q", "p"]),
            "text": [" Yes" if flag else "no " for flag in flags],
        },
        index=[7] * 40,
    )


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
@pytest.mark.parametrize("draws", [None, 1])
def test_imputation_leaves_observed_cells_and_types_as_they_were(library, draws):
    table = typed_table()
    model = hs.fit(table, [("flag", name) for name in table.columns[1:]], bins={"size": 3, "count": 3})
    blank = np.random.default_rng(0).random(table.shape) < 0.25
    rows = table.mask(blank)
    rows = {"pandas": rows, "polars": pl.from_pandas(rows), "pyarrow": pl.from_pandas(rows).to_arrow()}[library]
    with pytest.warns(hs.HowsureWarning, match="stands for its bin"):
        filled = model.impute(rows) if draws is None else model.impute(rows, draws=1)[0]
    assert type(filled) is type(rows)
    if library == "pandas":
        assert list(filled.dtypes) == list(rows.dtypes)
        assert rows.isna().to_numpy().sum() == blank.sum()
    else:
        assert filled.schema == rows.schema
        filled = filled.to_pandas()
    assert not filled.isna().to_numpy().any()
    assert filled.to_numpy()[~blank].tolist() == table.to_numpy()[~blank].tolist()
    assert np.isfinite(model.log_likelihood(filled))


@pytest.mark.parametrize("cuts", [[0.0], [-3.5, -3.25, 8], [1, 2, 3], [1e-9, 1.0000001e-9]])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int64])
def test_a_number_that_is_filled_in_lies_in_its_bin(cuts, dtype):
    numbers = [*cuts, cuts[-1] + 5]
    names = [f"bin{index}" for index in range(len(numbers))]
    model = hs.fit({"x": numbers, "which": names}, "[which][x|which]", bins={"x": cuts}, prior="mle")
    filled = model.impute(pl.DataFrame({"which": names, "x": pl.Series([None] * len(names), dtype=dtype)}))
    assert np.searchsorted(cuts, filled["x"].to_numpy()).tolist() == list(range(len(names)))


def test_a_file_gets_the_bins_name_and_keeps_its_own_spelling(tmp_path):
    model = hs.fit({"x": [1.5, 1.5, 9.0], "y": ["a", "a", "b"]}, "[y][x|y]", bins={"x": [5]})
    (path := tmp_path / "rows.csv").write_text("y,x\na,1.50\nb,\n")
    assert model.impute(path)["x"].to_list() == ["1.50", model.states["x"][1]]


def test_imputation_keeps_an_arrow_dictionary_of_numbers():
    model = hs.fit({"A": [1, 2, 1, 2], "B": list("xyxx")}, "[A][B|A]")
    rows = pa.table({"A": pa.array([1, None]).dictionary_encode(), "B": ["x", "y"]})
    filled = model.impute(rows)
    assert filled.schema == rows.schema and filled["A"].to_pylist() == [1, 2]


def test_a_column_that_is_not_read_is_not_filled(model):
    assert model.impute(ROWS, columns=["v0", "v1"])["v3"].equals(ROWS["v3"])


def test_imputed_draws_vary_the_parameters_too():
    model = hs.fit({"A": ["a", "b"] * 5, "K": ["k"] * 10}, "[A][K]", prior="laplace")
    rows = pl.DataFrame({"K": ["k"] * 400})
    draws = model.impute(rows, draws=100)
    # A share varies as Beta(6, 6) does, and not merely as 400 coin tosses would.
    assert np.std([share_of(own["A"], "a") for own in draws]) == pytest.approx(math.sqrt(0.25 / 13), rel=0.25)
    assert model.impute(rows, draws=100, threads=1)[-1].equals(draws[-1])


def test_the_commands_write_rows(run, model, tmp_path):
    model.save(saved := tmp_path / "m.howsure")
    done = run("sample", saved, "20", "--given", "v0=s1", "--do", "v1=s0", "-o", rows := tmp_path / "rows.csv")
    assert done.code == 0
    assert pl.read_csv(rows).equals(model.sample(20, given={"v0": "s1"}, do={"v1": "s0"}))
    printed = pl.read_csv(run("predict", saved, rows, "v2", "--level", "0.8").out.encode())
    assert printed["P(v2=s0) low"].to_list() == pytest.approx(model.predict(rows, "v2", level=0.8)["P(v2=s0) low"])
    assert run("predict", saved, rows, "v2", "--no-intervals").out.count("low") == 0
    assert run("predict", saved, rows, "v9").code == run("sample", saved, "0").code == 2
