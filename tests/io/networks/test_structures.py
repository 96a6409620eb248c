"""Graphs from DOT, DAGitty and network files without tables."""

import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import howsure as hs
from howsure.front.structure import as_structure
from tests.io.networks.samples import SAMPLES, edited
from tests.support import shared, table

FORK = hs.Graph("[A][B|A][C|A:B][Far off]")
WAYS = [
    ("dot", 'digraph { A -> B -> C; A -> C; "Far off" }'),
    ("GV", '\ufeff// ours\r\nstrict DiGraph g {\r\nrankdir=LR; node [shape=box]\r\nA -> {B C}; B:e -> C:w; "Far off"}'),
    ("dot", 'digraph { subgraph cluster_0 { label="x"; A; B } {A B} -> C; B -> A [dir=back]; "Far off" }'),
    ("dot", 'digraph { A -> B -> C; A -> C; C -> "Far off" [style=invis]; pad [style=invis]; A [label="Age"] }'),
    ("dot", 'digraph { 0 [label=A]; 1 [label=B]; 2 [label=C]; 3 [label="Far off"]; 0 -> 1 -> 2; 0 -> 2 }'),
    ("txt", 'digraph { A -> B -> C; A -> C; "Far off" }'),
    ("dagitty", 'dag {\nbb="-1,0,1,1"\n"Far off" [pos="-0.1,2"]\nA [exposure,pos="1,1"]\nA -> B\nB -> C\nA -> C\n}'),
    ("dag", 'dag{C<-A->B [beta=-.3]; B->C; "Far off"}'),
    ("txt", '\ufeffDAG { A -> {B -> C} "Far off" }\r\n'),
]
WITHOUT_TABLES = {
    "bif": ("table 0.2, 0.8;", "", "(yes) 0.9, 0.1;", "", "(no) 0.3, 0.7;", ""),
    "xml": ("<TABLE>0.2 0.8</TABLE>", "", "0.9 0.1\n0.3 0.7", ""),
    "net": ("data = (0.2 0.8);", "", "0.9 0.1", "0 0"),
    "xdsl": ("<probabilities>0.2 0.8</probabilities>", "", "0.9 0.1", ""),
    "dsc": ("0.2, 0.8;", "", "(0) : 0.9, 0.1;", ""),
    "dne": ("probs = (0.2, 0.8);", "", "0.3, 0.7", "@undef, @undef"),
}


def saved(folder, extension, text):
    path = folder / f"made.{extension}"
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(("extension", "text"), WAYS)
def test_each_way_to_write_a_graph_gives_that_graph(tmp_path, extension, text):
    assert as_structure(str(saved(tmp_path, extension, text))) == (FORK, None)


def test_dagitty_marks_hidden_causes_and_orders_the_variables_for_its_exposure():
    text = """dag { bb="0,0,1,1" X [exposure,pos="0,1"] Y [outcome] U [pos="1,1",latent] Z [label=latent]
    X -> Y [u] X <-> {Z W} Z -> Y; U -> {Y W} }"""
    graph = as_structure(text, confounded=True)[0]
    assert graph == hs.Graph("[X][Z][U][Y|X:Z:U][W|U]", latent=["U"], confounded=[("Z", "X"), ("X", "W")])
    assert graph.variables[-2:] == ("X", "W")


def test_a_graph_can_be_pasted():
    assert as_structure("dag { A -> B [x] }")[0] == as_structure("digraph { A -> B }")[0] == hs.Graph("[A][B|A]")


@given(st.lists(st.text('ab1 "\\&;<>{}\n-é天', min_size=1, max_size=5), min_size=3, max_size=3, unique=True))
def test_our_own_dot_reads_back(names):
    graph = hs.Graph([(names[0], names[1])], names)
    assert as_structure(graph.to_dot())[0] == graph


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph { A -- B }", "undirected"),
        ("digraph { A -> B [dir=none] }", "'A' and 'B' has no one direction"),
        ("digraph { edge [dir=both]; A -> B }", "no one direction"),
        ("digraph { A -> B", "not whole DOT"),
        ("digraph { }", "no nodes"),
        ("digraph { A -> B -> A }", "cycle"),
        ("dag {\nA <-> B }", "plain arcs"),
        ("pdag { A -- B }", "no direction"),
        ("dag { A -> B [", "the file ends"),
        ("dag { A -> B } C", "the end of the graph"),
        ("dag " + "{" * 500, "nested"),
    ],
)
def test_what_is_no_directed_graph_is_refused(tmp_path, text, message):
    with pytest.raises(hs.HowsureError, match=message):
        as_structure(saved(tmp_path, "txt", text))


@given(st.sampled_from(WAYS), st.integers(0, 80), st.text('{}[]"<->=;\0\\', max_size=2))
def test_a_damaged_graph_raises_only_our_errors(tmp_path_factory, way, place, damage):
    path = saved(tmp_path_factory.mktemp("g"), way[0], way[1][:place] + damage + way[1][place + 1 :])
    with suppress(hs.HowsureError):
        assert as_structure(path)[0].variables


@pytest.mark.parametrize("extension", WITHOUT_TABLES)
def test_a_network_without_tables_gives_its_arcs_and_states(tmp_path, extension):
    path = saved(tmp_path, extension, edited(extension, *WITHOUT_TABLES[extension]))
    rows = table(["Rain", "Wet"], ("yes", "yes"), ("yes", "yes"), ("no", "yes"))
    model = hs.fit(rows, path)
    assert model.graph == hs.Graph("[Rain][Wet|Rain]") and model.states["Wet"] == ("yes", "no")
    with pytest.raises(hs.HowsureError, match="line"):
        hs.load(path)


def test_a_structure_that_may_be_cut_short_says_so(tmp_path):
    with pytest.warns(hs.HowsureWarning, match="what parents 'Wet' have"):
        as_structure(saved(tmp_path, "bif", SAMPLES["bif"].partition("probability ( Wet")[0]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pgmx", "<ProbModelXML/>", "unknown format"),
        ("a.json", '{"nodes": []}', "unknown format"),
        ("a.csv", "A,B\n1,2\n", "unknown format"),
        ("a.howsure", "A,B\n1,2\n", "unknown format"),
        ("a.neta", "\0\1", "save it as .dne"),
        ("a.dot", "digraph { A }", "as its structure"),
        ("a.howsure", "", "cut off"),
        ("a.model", '{\n"format": "howsure model",\n"vers', "cut off"),
    ],
)
def test_only_our_own_files_are_called_damaged(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(hs.HowsureError, match=re.escape(message)) as raised:
        hs.load(tmp_path / name)
    assert ("damaged" in str(raised.value)) == (message == "cut off")


@pytest.mark.parametrize("name", ["orchard.dot", "orchard.dagitty", "orchard-no-tables.dne"])
def test_the_orchard_structures(name):
    model = hs.fit(shared("awkward/orchard.csv"), shared(f"awkward/{name}"), prior="mle")
    assert model.graph.arcs == (("Frost", "Crop"),)
    assert model.query("Crop", given={"Frost": "yes"})["poor"].value == pytest.approx(0.75)


def test_the_orchard_networks():
    assert hs.load(shared("awkward/orchard.oobn")).query("Crop")["poor"].value == pytest.approx(0.36)
    with pytest.raises(hs.HowsureError, match=r"'X_Frost_1' \(disconnected\)"):
        hs.load(shared("awkward/orchard-disconnected.dne"))


def test_dagitty_names_in_single_quotes():
    text = """dag { Crohn's -> 'crop size' # it's big\n 'a "b"' -> "c 'd'" [pos='1,2'] }"""
    assert set(as_structure(text)[0].arcs) == {("Crohn's", "crop size"), ('a "b"', "c 'd'")}


@pytest.mark.parametrize("kind", ["mag", "pag"])
def test_ancestral_graphs_are_refused_by_name(kind):
    with pytest.raises(hs.HowsureError, match=f"a {kind} is an ancestral graph"):
        as_structure(kind + " { A -> B }")
