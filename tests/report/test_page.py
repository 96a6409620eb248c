import os
import subprocess
import sys
from itertools import product

import numpy as np
import polars as pl
import pytest

import howsure as hs
from tests.report.reading import AWKWARD, Page, report_of
from tests.support import shared

GIRL = {"Class": "1st", "Sex": "Female", "Age": "Child"}
MEGABYTE = 10**6


def test_it_opens_with_sentences_and_has_every_part_in_order(titanic, tmp_path):
    text = report_of(titanic, tmp_path, questions=[("Survived", {"Sex": "Female"})], title="Who lived?").text
    parts = [
        "Who lived?",
        "The chance of Survived=Yes given Sex=Female is 73% (95% interval 6",  # 344 of 470
        "This rests on 2,201 rows",
        "Is there enough data?",
        "Each box is a variable",
        "The arcs were given, not learned. Every answer",
        "Each variable has a table",
        "People Weights 2,201 cases in 32 rows",
        "fitted to 2,201 rows",
        f"Seed 0 Version howsure {hs.__version__}",
    ]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_tables_hold_the_counts_and_mark_thin_rows(titanic, tmp_path):
    rows = {tuple(row[:3]): row[3:] for row in report_of(titanic, tmp_path).rows}
    assert rows["3rd", "Male", "Adult"] == ["462", "84% 80–88%", "16% 12–20%"]
    assert rows["1st", "Female", "Child"][0] == "1 thin"
    assert rows["Crew", "Male", "Child"][0] == "0 never seen"


def test_every_kind_of_question(titanic, tmp_path):
    gap = titanic.compare("Survived", "Yes", {"Sex": "Female"}, {"Sex": "Male"})
    questions = [
        "Age",
        ("Survived", GIRL),
        (["Sex", "Age"], None),
        titanic.query("Class", level=0.5, method="delta"),
        gap,
    ]
    text = report_of(titanic, tmp_path, questions=questions).text
    for part in (
        "Age=Adult is 95.",
        "Few rows decide this answer",
        "Sex=Male, Age=Adult is",
        "(50% interval",
        "by the delta method",
        "given Sex=Male. The first is higher",
    ):
        assert part in text
    assert "these are examples" not in text


@pytest.mark.parametrize("question", ["Survived", ("Survived", {})])
def test_one_question_needs_no_list(titanic, tmp_path, question):
    assert report_of(titanic, tmp_path, questions=question).tags.count("article") == 1


def test_the_goal_decides_the_verdict(titanic, tmp_path):
    loose, strict = (report_of(titanic, tmp_path, questions=["Survived"], epsilon=own).text for own in (0.05, 0.005))
    assert "70%). Each chance of Survived is known to within 5" in loose
    assert "70%). Knowing each chance of Survived to within 0.5" in strict


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"questions": ["Survivd"]}, "Did you mean 'Survived'"),
        ({"questions": [3]}, "Give questions as a list"),
        ({"questions": {"Survived": {}}}, "Give questions as a list"),
        ({"questions": [(["Sex", "Sex"], {})]}, "each once"),
        ({"epsilon": 5}, "epsilon must lie between"),
        ({"level": 95}, "level must lie between"),
        ({"arcs": "all"}, "hs.arc_confidence"),
    ],
)
def test_a_mistake_leaves_the_earlier_file(titanic, tmp_path, options, message):
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(hs.HowsureError, match=message):
        report_of(titanic, tmp_path, **options)
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_an_answer_of_another_model_is_refused(titanic, learned, tmp_path):
    with pytest.raises(hs.HowsureError, match="another model"):
        report_of(titanic, tmp_path, questions=[learned.query("A")])


def test_names_appear_as_typed(awkward, tmp_path):
    page = report_of(awkward, tmp_path, title="</title><script>", questions=[(AWKWARD[0], {AWKWARD[1]: AWKWARD[3]})])
    assert page.tags.count("script") == 2
    assert '<script> given a"b=$x_1$' in page.text
    assert all(f"Chance of {name}" in page.text for name in AWKWARD)
    assert ["Cases", *awkward.states["<script>"]] in page.rows


def listed_arcs(page):
    shares = ((row[0], cell) for row in page.rows for cell in row[1:] if cell.endswith("%"))
    return {frozenset(arc.replace("→", "–").split(" – ")): share for arc, share in shares}


def test_the_arcs_are_those_of_arc_confidence(tmp_path):
    data = shared("tables/coronary.csv")
    listed = listed_arcs(report_of(hs.fit(data, prior="bdeu"), tmp_path))
    arcs = hs.arc_confidence(data, search="order-search", restarts=3)
    strong = arcs.table().filter(pl.col("presence").is_between(0.2, 0.99))
    assert len(strong) > 2
    for parent, child, presence, *_ in strong.rows():
        assert listed[frozenset((parent, child))] == f"{100 * presence:.0f}%"


def test_it_is_not_sure_of_the_false_arcs_that_a_climb_repeats(tmp_path):
    alarm = hs.load(shared("networks/alarm.bif.gz"))
    rows, true = alarm.sample(2000, seed=1), set(map(frozenset, alarm.graph.arcs))
    climbed = hs.arc_confidence(rows).table().filter(pl.col("presence") > 0.9)
    assert {frozenset(line[:2]) for line in climbed.rows()} - true
    listed = listed_arcs(report_of(hs.fit(rows, fixed_graph=True), tmp_path, questions=[]))
    sure = {pair for pair, share in listed.items() if len(pair) == 2 and int(share.strip("<>%")) > 90}
    assert len(sure) > 30
    assert sure <= true


def test_a_network_without_counts_claims_no_interval(titanic, tmp_path):
    titanic.save(tmp_path / "t.bif")
    text = report_of(hs.load(tmp_path / "t.bif"), tmp_path).text
    assert "It has no counts" in text
    assert "% interval" not in text


def test_missing_cells_and_the_fits_warnings_are_told(collider_rows, tmp_path):
    blanked = collider_rows.with_columns(pl.when(pl.int_range(pl.len()) >= 300).then("C"))
    model = hs.fit(blanked, "[H][A|H][C|H]", hidden={"H": 2})
    page = report_of(model, tmp_path)
    assert "300 cells are missing" in page.text
    assert model._fit.warnings
    assert all(page.text.count(message.split(". ")[0]) == 1 for message in model._fit.warnings)


@pytest.mark.parametrize("structure", ["[A]", "[A][B]", "[A][B|A]", None])
def test_the_smallest_models(structure, tmp_path):
    model = hs.fit([{"A": "a", "B": "b"}, {"A": "a", "B": "c"}], structure)
    assert "fitted to 2 rows" in report_of(model, tmp_path).text


def test_without_the_extra_only_the_picture_is_lacking(titanic, tmp_path, monkeypatch):
    whole = report_of(titanic, tmp_path)
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.warns(hs.HowsureWarning, match=r"pip install .*\[picture\]"):
        page = report_of(titanic, tmp_path)
    assert page.rows == whole.rows
    assert "figure" not in page.tags
    assert "This report has no picture" in page.text


def test_a_huge_table_is_cut_with_a_note(tmp_path):
    random = np.random.default_rng(0)
    sizes = {"A": 18, "B": 18, "C": 30}
    table = pl.DataFrame(
        {name: [f"{name}{code}" for code in random.integers(size, size=900)] for name, size in sizes.items()}
    )
    page = report_of(hs.fit(table, "[A][B][C|A:B]", prior="laplace"), tmp_path, questions=[])
    assert "cut to 300 of its 324 rows" in page.text
    assert "cut to the 24 likeliest of its 30 states" in page.text


def test_a_network_too_wide_for_exact_inference_says_so(tmp_path):
    cells = list(product(range(30), repeat=2))
    arcs = [(f"{i},{j}", f"{a},{b}") for i, j in cells for a, b in ((i + 1, j), (i, j + 1)) if max(a, b) < 30]
    random = np.random.default_rng(0)
    model = hs.fit(pl.DataFrame({f"{i},{j}": random.integers(2, size=50) for i, j in cells}), arcs, prior="laplace")
    assert "too wide for exact inference" in report_of(model, tmp_path, questions=["0,1"]).text
    assert (tmp_path / "report.html").stat().st_size < 5 * MEGABYTE


def test_andes_is_whole_and_small(tmp_path):
    page = report_of(hs.load(shared("networks/andes.bif.gz"), experience=50), tmp_path, questions=["GOAL_2"])
    assert page.text.count("Find it in the picture") == 223
    assert "is cut to" not in page.text
    assert (tmp_path / "report.html").stat().st_size < 5 * MEGABYTE


def test_another_process_writes_the_same_bytes(learned, tmp_path):
    learned.save(tmp_path / "m.howsure")
    command = [sys.executable, "-c", "import howsure as hs; hs.load('m.howsure').report('theirs.html')"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    ours = hs.load(tmp_path / "m.howsure").report(tmp_path / "ours.html")
    assert ours.read_bytes() == (tmp_path / "theirs.html").read_bytes()


def test_the_command_splits_questions_by_the_models_own_names(run, tmp_path):
    rows = [{"a|b": first, "c, d": second, "e": "x=1"} for first, second in product("xy", ["(1, 2]", "p, e=q"])]
    hs.fit(rows, hs.Graph([("c, d", "a|b")], ["e"])).save(tmp_path / "m.howsure")
    flags = ["--question", "a|b", "--question", "a|b | c, d=p, e=q, e=x=1", "--question", "e|c, d=(1, 2]"]
    outcome = run("report", tmp_path / "m.howsure", "-o", tmp_path / "m.html", *flags)
    assert (outcome.code, outcome.out) == (0, ""), outcome.err
    text = Page((tmp_path / "m.html").read_text(encoding="utf-8")).text
    assert all(part in text for part in ("a|b=x is 50%", "given e=x=1, c, d=p, e=q", "e given c, d=(1, 2]"))


def test_the_command_bootstraps_arcs_from_the_table(run, learned, collider_rows, tmp_path):
    learned.save(tmp_path / "m.howsure")
    collider_rows.write_csv(tmp_path / "rows.csv")
    outcome = run("report", tmp_path / "m.howsure", "-o", tmp_path / "m.html", "--data", tmp_path / "rows.csv")
    assert outcome.code == 0, outcome.err
    assert "resampled rows" in (tmp_path / "m.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "question", "message"),
    [
        ("m.pdf", "Sex", "ends in .html"),
        ("m.html", "Sx | Age=Child", "Did you mean 'Sex'"),
        ("m.html", "Sex | Age=Chld, Class=1st", "Did you mean 'Child'"),
        ("m.html", "Sex | Age", "NAME=STATE"),
    ],
)
def test_the_commands_mistakes(run, titanic, tmp_path, name, question, message):
    titanic.save(tmp_path / "m.howsure")
    outcome = run("report", tmp_path / "m.howsure", "-o", tmp_path / name, "--question", question)
    assert outcome.code == 2
    assert message in outcome.err
