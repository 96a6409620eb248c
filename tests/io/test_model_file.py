import dataclasses
import errno
import os

import numpy as np
import pytest

import howsure as hs
from howsure.core.network import Layout
from howsure.examples.titanic import titanic_counts
from howsure.fitting.model_file import VERSION
from howsure.learning.local.choice import KINDS as TABLES
from tests.io.kinds import KINDS, model_of, question_for
from tests.saved import FIXTURES, document_of
from tests.support import titanic


@pytest.fixture
def saved(tmp_path):
    titanic().save(tmp_path / "m.howsure")
    return tmp_path / "m.howsure"


def test_a_loaded_model_gives_the_same_answers(saved):
    loaded = hs.load(saved)
    assert loaded.query("Class", {"Survived": "No"}) == titanic().query("Class", {"Survived": "No"})
    assert loaded.parameters().equals(titanic().parameters())
    assert loaded.enough("Survived").rows_needed == titanic().enough("Survived").rows_needed
    assert (loaded.graph, loaded.states, loaded.notes) == (titanic().graph, titanic().states, titanic().notes)


def test_the_seed_is_saved(tmp_path):
    model = hs.fit(titanic_counts(), titanic().graph, weights="People", seed=7)
    model.save(tmp_path / "m.howsure")
    assert hs.load(tmp_path / "m.howsure").query("Sex") == titanic().query("Sex", seed=7) != titanic().query("Sex")


def test_the_bootstrap_of_a_loaded_model_takes_the_rows_that_were_fitted(saved):
    loaded = hs.load(saved)
    with pytest.raises(hs.HowsureError, match="data="):
        loaded.query("Survived", method="bootstrap")
    found = loaded.query("Survived", method="bootstrap", data=titanic_counts()[::-1])
    assert found == titanic().query("Survived", method="bootstrap")
    with pytest.raises(hs.HowsureError, match="does not give the model's counts"):
        loaded.query("Survived", method="bootstrap", data=titanic_counts()[:20])


def differences(first, second, place="fit"):
    """The places where two records differ, down to the last bit of any array."""
    if isinstance(first, Layout):
        yield from differences((first.schema, first.parents), (second.schema, second.parents), place)
    elif dataclasses.is_dataclass(first) and type(first) is type(second):
        for field in dataclasses.fields(first):
            yield from differences(getattr(first, field.name), getattr(second, field.name), f"{place}.{field.name}")
    elif isinstance(first, tuple | list) and isinstance(second, tuple | list) and len(first) == len(second):
        for pair in zip(first, second, strict=True):
            yield from differences(*pair, f"{place}[]")
    elif not (np.array_equal(first, second) if isinstance(first, np.ndarray) else first == second):
        yield place


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_comes_back_as_it_was(kind, tmp_path):
    (model := model_of(kind)).save(path := tmp_path / "m.howsure")
    loaded, (target, given) = hs.load(path), question_for(model)
    assert set(differences(model._fit, loaded._fit)) == {"fit.identity"}
    for options in ({"given": given}, {"given": given, "fixed_graph": True}, {"do": {"Sex": "m"}}):
        assert loaded.query(target, **options).table().equals(model.query(target, **options).table())
    loaded.save(again := tmp_path / "again.howsure")
    np.testing.assert_equal(document_of(again), document_of(path))


def test_a_loaded_diagram_makes_the_same_plan(tmp_path):
    model_of("diagram").save(tmp_path / "m.howsure")
    assert hs.load(tmp_path / "m.howsure").plan().value == model_of("diagram").plan().value


@pytest.mark.parametrize("kind", ["learned", "blanks", "censored", "survey", "survey-pool", "updated", "named-pool"])
@pytest.mark.parametrize("extension", ["bif", "xml", "net", "xdsl", "uai"])
def test_another_programs_file_has_the_listed_tables(kind, extension, tmp_path):
    with pytest.warns(hs.HowsureWarning, match="answers will differ"):
        model_of(kind).save(path := tmp_path / f"m.{extension}")
    listed, found = model_of(kind).parameters(draws=40), hs.load(path).parameters(draws=40)
    assert found["value"].to_numpy() == pytest.approx(listed["value"].to_numpy(), abs=1e-6)


def test_every_format_and_every_kind_of_local_model_has_a_file():
    assert {own.name for own in FIXTURES.glob("format-*")} == {f"format-{own + 1}" for own in range(VERSION)}
    documents = map(document_of, (FIXTURES / f"format-{VERSION}").glob("*.howsure"))
    assert {local["kind"] for own in documents for local in own["locals"]} == {*TABLES, "table", "regression"}


@pytest.mark.parametrize("name", ["m.howsure", "m.bif"])
@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), hs.HowsureError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_save_that_fails_leaves_the_earlier_file_whole(name, failure, raised, tmp_path, monkeypatch):
    def fail(descriptor):
        raise failure

    (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        titanic().save(tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "earlier")]


@pytest.mark.parametrize("name", ["data.csv", "m.dne", "report.html"])
def test_a_name_of_another_kind_of_file_is_refused(name, tmp_path):
    with pytest.raises(hs.HowsureError, match=r"\.xdsl"):
        titanic().save(tmp_path / name)
    assert not list(tmp_path.iterdir())
