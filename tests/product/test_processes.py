"""Threads, processes, and installs that differ from a developer's."""

import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import howsure as hs
from tests.support import ROOT, random_network, sampled, titanic

FIRST_USE = "import howsure as hs; print(hs.load('coin.bif').sample(3, seed=1).shape)"


def python(code, folder, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | environment,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
    )  # fmt: skip


@pytest.fixture
def folder(tmp_path):
    hs.fit([{"coin": "heads"}, {"coin": "tails"}], "[coin]").save(tmp_path / "coin.bif")
    return tmp_path


def fresh_model():
    network = random_network(0, variables=12, most_states=4, density=0.4)
    return hs.fit(sampled(network, 3000), network.graph)


@pytest.mark.parametrize("method", ["posterior", "bootstrap"])
def test_threads_and_earlier_questions_never_change_an_answer(method):
    alone = [fresh_model().query(f"v{index}", {"v11": "s0"}, method=method, threads=1) for index in range(6)]
    model = fresh_model()
    with ThreadPoolExecutor(6) as pool:
        together = list(
            pool.map(lambda index: model.query(f"v{index}", {"v11": "s0"}, method=method, threads=3), range(6))
        )
    assert together == alone


@pytest.mark.parametrize("start", ["spawn", "fork"])
def test_a_model_works_in_a_child_process(start, tmp_path):
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(titanic()))
    (tmp_path / "work.py").write_text(
        "import multiprocessing, pickle, sys\n"
        "def work(model):\n"
        "    rows = model.sample(500, seed=1)\n"
        "    methods = 'posterior', 'bootstrap'\n"
        "    answers = [model.query('Class', {'Survived': 'No'}, method=own)['1st'].low for own in methods]\n"
        "    return answers, model.parameters()['low'].to_list(), rows.rows(), model.enough().rows_needed\n"
        "if __name__ == '__main__':\n"
        "    model = pickle.load(open('model.pickle', 'rb'))\n"
        "    here = work(model)\n"
        "    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:\n"
        "        print(pool.apply_async(work, [model]).get(120) == here, here[0][0])\n"
    )
    done = subprocess.run([sys.executable, "work.py", start], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == f"True {titanic().query('Class', {'Survived': 'No'})['1st'].low}\n", done.stderr


def test_a_forked_child_predicts_many_rows_and_never_hangs_on_a_file(folder):
    code = """
import multiprocessing, howsure as hs
model = hs.fit({"A": list("aab"), "B": list("xyy")}, "[A][B|A]")
rows = model.sample(700_000)
model.sample(10, output="parent.csv")
def work():
    print(model.predict(rows, "B").height, flush=True)
    try:
        model.sample(10, output="child.csv")
        print(open("child.csv").read() == open("parent.csv").read(), flush=True)
    except hs.HowsureError as error:
        print("spawn" in str(error), flush=True)
child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(120)
"""
    out, err = python(code, folder).communicate()
    assert out == "700000\nTrue\n", err


def test_a_forked_child_reads_labelled_files_and_fits_a_classifier_with_a_zero_weight(tmp_path):
    code = """
import multiprocessing, pandas as pd, polars as pl, pyreadstat, howsure as hs
from howsure.sklearn import BayesNetClassifier
frame = pd.DataFrame({"Q": [2, 1, 3, 2], "R": [1, 2, 1, 1]})
for write, name in ((pyreadstat.write_sav, "q.sav"), (pyreadstat.write_dta, "q.dta")):
    write(frame, name, variable_value_labels={"Q": {1: "a", 2: "b", 3: "c"}})
rows = pl.from_pandas(frame)
rows.write_csv()
def work():
    print(*hs.read_data("q.sav").states["Q"], *hs.read_data("q.dta", na_values=["c"]).states["Q"], flush=True)
    print(BayesNetClassifier("naive").fit(rows, list("xyxy"), [1, 1, 0, 1]).model_.rows == 3, flush=True)
child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(120)
"""
    out, err = python(code, tmp_path).communicate()
    assert out == "a b c a b\nTrue\n", err


def test_two_first_runs_at_once_both_work_and_say_that_they_compile(folder):
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    outcomes = [process.communicate() for process in [python(FIRST_USE, folder, **cache) for _ in range(2)]]
    assert [out for out, _ in outcomes] == ["(3, 1)\n"] * 2, outcomes
    assert any("compiling" in err for _, err in outcomes)
    assert python(FIRST_USE, folder, **cache).communicate() == ("(3, 1)\n", "")


def test_a_kernel_compiles_anew_only_when_what_it_reaches_has_changed_or_its_cache_is_damaged(tmp_path):
    package = shutil.copytree(
        ROOT / "src" / "howsure", tmp_path / "howsure", ignore=shutil.ignore_patterns("__pycache__")
    )
    part = "from howsure.core.jit import inner\nfrom howsure.step import STEP\n@inner\ndef step():\n    return {}\n"
    (package / "probe.py").write_text(
        "from howsure.core.jit import kernel\nfrom howsure.part import step\n"
        "@kernel\ndef after(number):\n    return number + step()\n"
    )

    def outcome(**files):
        for name, text in files.items():
            (package / f"{name}.py").write_text(text)
        code = "from howsure.probe import after; print(after(1), 'loaded' if after.stats.cache_hits else 'compiled')"
        out, err = python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")).communicate()
        return out.strip() or err

    assert outcome(step="STEP = 1", part=part.format("STEP")) == "2 compiled"
    assert outcome(step="STEP = 10") == "11 compiled"
    assert outcome(part=part.format("2 * STEP")) == "21 compiled"
    for pattern, left in (("*.nbi", 0), ("*.nbc", 100)):
        (damaged,) = (tmp_path / "cache").rglob(pattern)
        damaged.write_bytes(damaged.read_bytes()[:left])
        assert outcome() == "21 compiled"
    assert outcome(step="STEP = 10\nOTHER = 3", model="# no kernel reaches this") == "21 loaded"


def test_an_install_where_no_cache_can_be_written_works(folder):
    # A file in each folder's place stops root too, which permissions would not.
    package = shutil.copytree(
        ROOT / "src" / "howsure", folder / "howsure", ignore=shutil.ignore_patterns("__pycache__")
    )
    for source in package.rglob("__init__.py"):
        (source.parent / "__pycache__").touch()
    nowhere = str(folder / "coin.bif" / "below-a-file")
    code = f"{FIRST_USE}; print(hs.__file__)"
    out, err = python(code, folder, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR=nowhere).communicate()
    assert out.splitlines()[0] == "(3, 1)", err
    assert str(package) in out
