"""Temporal XDSL, against files that GeNIe and SMILE wrote."""

import re
from xml.etree import ElementTree

import pytest

import howsure as hs
from howsure.fitting.unrolling import unrolled
from tests.support import shared


def test_the_tables_agree_with_genies_own_unrolling(tmp_path):
    with pytest.warns(hs.HowsureWarning, match="left out|at random"):
        ours = unrolled(hs.load(shared("diagrams/Es2.xdsl"))._template, 4).network
    tree = ElementTree.parse(shared("diagrams/Es2_Unrolled.xdsl"))
    for node in [own for own in tree.find("nodes") if own.tag in ("utility", "mau")]:
        tree.find("nodes").remove(node)
    tree.write(tmp_path / "chances.xdsl")
    theirs = hs.load(tmp_path / "chances.xdsl")._fit.network

    def stepped(name):
        return re.sub(r"_(\d)$", r"@\1", name) if name[-1].isdigit() else f"{name}@0"

    assert sorted(map(stepped, theirs.schema.names)) == sorted(ours.schema.names)
    for variable, name in enumerate(theirs.schema.names):
        assert ours.graph.parents(stepped(name)) == tuple(map(stepped, theirs.graph.parents(name)))
        assert ours.table(ours.schema.index(stepped(name))) == pytest.approx(theirs.table(variable))


def test_a_file_is_written_as_smile_wrote_it(tmp_path):
    def tables(path):
        root = ElementTree.parse(path).getroot()
        return root.find("dynamic").attrib, [
            (
                own.attrib,
                own.findtext("parents"),
                [round(float(text), 12) for text in own.findtext("probabilities").split()],
            )
            for own in root.iter("cpt")
        ]

    model = hs.load(shared("diagrams/umbrella.xdsl"))
    assert model.query("Rain@3", {"Location": "Sahara", "Rain@2": "true"})["true"].value == pytest.approx(0.001)
    model.save(tmp_path / "again.xdsl")
    assert tables(tmp_path / "again.xdsl") == tables(shared("diagrams/umbrella.xdsl"))
