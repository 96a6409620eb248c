"""Network files through `load` and `save`."""

import math
from xml.etree import ElementTree

import pytest

import howsure as hs
from howsure.io.networks import read_network, write_network
from tests.io.networks.helpers import NAMED, assert_same, network_of
from tests.io.networks.samples import SAMPLES, WET, edited


@pytest.mark.parametrize("extension", SAMPLES)
def test_every_format_loads_as_a_model(tmp_path, extension):
    path = tmp_path / f"lawn.{extension}"
    path.write_text(SAMPLES[extension])
    variable, state = ("1", "0") if extension == "uai" else ("Wet", "yes")
    assert hs.load(path).marginals()[variable][state].value == pytest.approx(WET)


def test_experience_gives_intervals_and_survives_hugin(tmp_path):
    (tmp_path / "plain.net").write_text(SAMPLES["net"])
    (tmp_path / "counted.net").write_text(
        edited("net", "data = (0.2", "experience = 50; data = (0.2", "data = ((", "experience = (50 50); data = ((")
    )
    told = hs.load(tmp_path / "plain.net", experience=50)
    told.save(tmp_path / "saved.net")
    wanted = told.query("Wet")["yes"]
    assert 0.25 < wanted.low < WET < wanted.high < 0.6
    for name in ("counted.net", "saved.net"):
        found = hs.load(tmp_path / name).query("Wet")["yes"]
        assert (found.value, found.low, found.high) == pytest.approx((wanted.value, wanted.low, wanted.high))


@pytest.mark.parametrize("extension", NAMED)
def test_a_fitted_model_still_takes_raw_numbers_after_saving(tmp_path, extension):
    rows = "".join(f"{age + 0.5},{'<140' if age < 40 else '>140'}\n" for age in range(100))
    (tmp_path / "people.csv").write_text("Age (years),B. Pressure\n" + rows)
    model = hs.fit(tmp_path / "people.csv", [("Age (years)", "B. Pressure")])
    model.save(tmp_path / f"m.{extension}")
    in_bins = hs.fit(tmp_path / "people.csv", model.graph, bins=4)
    for age, its_bin in ((8, model.states["Age (years)"][0]), (95, model.states["Age (years)"][-1])):
        wanted = in_bins.query("B. Pressure", given={"Age (years)": its_bin})["<140"].value
        found = hs.load(tmp_path / f"m.{extension}").query("B. Pressure", given={"Age (years)": age})["<140"].value
        assert found == pytest.approx(wanted, abs=1e-6)
        assert (found > 0.5) == (age < 40)


def test_an_object_oriented_file_with_one_class(tmp_path):
    nodes = SAMPLES["net"].partition("\n")[2]
    (tmp_path / "lawn.oobn").write_text(f"class lawn {{ inputs = (); outputs = (Wet);\n{nodes} }} % class lawn")
    assert hs.load(tmp_path / "lawn.oobn").query("Wet")["yes"].value == pytest.approx(WET)


def test_numbers_after_a_whole_uai_network_are_ignored_aloud(tmp_path):
    (tmp_path / "lawn.uai").write_text(SAMPLES["uai"] + "1\n0 1\n")
    with pytest.warns(hs.HowsureWarning, match="line 12.*3 in all, were ignored"):
        assert hs.load(tmp_path / "lawn.uai").query("1")["0"].value == pytest.approx(WET)


@pytest.mark.parametrize("through", [None, "howsure", *NAMED])
@pytest.mark.parametrize(
    ("levels", "inside", "outside"),
    [
        ("0, 10, 20, 30", {0: "a", 10: "b", 29: "c", 30: "c"}, {-1: "at least 0", 31: "at most 30"}),
        ("0, 0, 20, INFINITY", {0: "a", 0.001: "b", 20: "c", 1e99: "c"}, {-0.001: "at least 0"}),
        ("0, 10, 10, 30", {9.99: "a", 10: "b", 10.01: "c"}, {}),
        ("30, 20, 10, -INFINITY", {30: "a", 20: "a", 19: "b", 10: "b", -5: "c"}, {31: "at most 30"}),
    ],
)
def test_netica_levels_bound_the_states_and_may_repeat_or_fall(tmp_path, levels, inside, outside, through):
    (tmp_path / "n.dne").write_text(f"""bnet n {{
        node X {{ discrete = FALSE; states = (a, b, c); levels = ({levels}); probs = (0.2, 0.3, 0.5); }};
        node Y {{ states = (a, b, c); parents = (X); functable = (a, b, c); }}; }};""")
    model = hs.load(tmp_path / "n.dne")
    if through:
        model.save(tmp_path / f"n.{through}")
        model = hs.load(tmp_path / f"n.{through}")
    assert model.states["X"] == ("a", "b", "c")
    for number, state in inside.items():
        assert model.query("Y", given={"X": number})[state].value == 1
    for number, bound in outside.items():
        with pytest.raises(hs.HowsureError, match=bound):
            model.query("Y", given={"X": number})
        with pytest.raises(hs.HowsureError, match="beyond the levels"):
            model.predict({"X": [number]}, "Y")
        with pytest.raises(hs.HowsureError, match=f"{bound}|beyond the levels"):
            hs.fit({"X": [number], "Y": ["a"]}, model)
    rows = {"X": [float(number) for number in inside], "Y": list(inside.values())}
    assert model.log_likelihood(rows) > -math.inf


def test_xdsl_gets_two_states_in_every_node(tmp_path):
    network = network_of([("A", "xyz"), ("Site", ["York"]), ("B", "xy"), ("C", ["k"])], density=1)
    write_network(network, tmp_path / "n.xdsl")
    nodes = {node.get("id"): node for node in ElementTree.parse(tmp_path / "n.xdsl").iter("cpt")}
    sizes = {key: len(node.findall("state")) for key, node in nodes.items()}
    assert sizes == {"A": 3, "Site": 2, "B": 2, "C": 2}
    for key, node in nodes.items():
        cells = math.prod(sizes[member] for member in (key, *node.findtext("parents", "").split()))
        assert len(node.findtext("probabilities").split()) == cells
    assert_same(read_network(tmp_path / "n.xdsl"), network)
