import contextlib
import io
import json
import random
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

import howsure as hs
from howsure.core.errors import TooLargeError
from howsure.fitting.model_file import VERSION
from tests.io.kinds import model_of, question_for
from tests.saved import FIXTURES, members_of, write_members

STRAYS = [None, -1, 0, 3, 1e99, float("nan"), "text", [], [[]], {}, True]
OLDER = ["format-1/learned-incomplete", "format-2/survey", "format-2/learned", "format-2/pairs"]
TRIES = 60


@pytest.fixture
def saved(tmp_path):
    model_of("blanks").save(tmp_path / "m.howsure")
    return tmp_path / "m.howsure"


def edit(path, change):
    members = members_of(path)
    change(document := json.loads(members["model.json"]))
    write_members(path, members | {"model.json": json.dumps(document)})


def is_refused(path, question):
    """Any error but a HowsureError fails the test, also from a file that loads."""
    try:
        model = hs.load(path)
    except hs.HowsureError:
        return True
    with contextlib.suppress(hs.HowsureError):
        assert repr(model) and repr(model.query(*question, draws=40))
        model.save(path.with_name("again.howsure"))
    return False


def damage(document, chance):
    """Walk down at random, so that a field near the top is as likely as all the numbers of a table."""
    while True:
        key = chance.choice(list(document) if isinstance(document, dict) else range(len(document)))
        if not (isinstance(document[key], dict | list) and document[key] and chance.random() < 0.9):
            break
        document = document[key]
    if chance.random() < 0.25:
        del document[key]
    else:
        document[key] = chance.choice(STRAYS)


@pytest.mark.parametrize("kind", ["learned", "censored", "survey-pool", "blank-states", "diagram", "learned-steps"])
def test_a_changed_field_is_refused_or_does_no_harm(kind, tmp_path):
    model_of(kind).save(path := tmp_path / "m.howsure")
    whole, chance, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(TRIES):
        path.write_bytes(whole)
        edit(path, lambda document: damage(document, chance))
        refused += is_refused(path, question_for(model_of(kind)))
    assert refused > TRIES / 2


@pytest.mark.parametrize("name", OLDER)
def test_so_is_one_of_an_older_file(name, tmp_path):
    source, path, chance, refused = FIXTURES / f"{name}.howsure", tmp_path / "m.howsure", random.Random(0), 0
    case = json.loads(source.with_name("answers.json").read_text())[source.name]
    for _ in range(TRIES):
        damage(document := json.loads(source.read_text()), chance)
        path.write_text(json.dumps(document))
        refused += is_refused(path, (case["target"], case["given"]))
    assert refused > TRIES / 3


def test_changed_numbers_are_refused_or_do_no_harm(saved):
    whole, chance, refused = members_of(saved), random.Random(0), 0
    for _ in range(TRIES):
        content = bytearray(whole[name := chance.choice([name for name in whole if name.endswith(".npy")])])
        for _ in range(chance.choice([1, 30])):
            content[chance.randrange(chance.choice([128, len(content)]))] = chance.randrange(256)
        write_members(saved, whole | {name: content})
        refused += is_refused(saved, question_for(model_of("blanks")))
    assert refused > TRIES / 2


def test_a_flipped_bit_never_changes_an_answer(saved):
    whole, chance, wanted = saved.read_bytes(), random.Random(0), model_of("blanks").query("Ill")
    for place in [*range(0, 60, 2), *range(len(whole) - 260, len(whole), 3), *chance.sample(range(len(whole)), 30)]:
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :])
        with contextlib.suppress(hs.HowsureError):
            assert hs.load(saved).query("Ill") == wanted


def test_a_cut_off_file_is_refused(saved):
    whole = saved.read_bytes()
    for length in [*range(40), *range(40, len(whole), 997), len(whole) - 1]:
        saved.write_bytes(whole[:length])
        with pytest.raises(hs.HowsureError, match="cut off"):
            hs.load(saved)


def age(document):
    return next(variable for variable in document["variables"] if variable["name"] == "Age")


def one_fewer(reference):
    next(iter(reference.values()))[-1] -= 1


@pytest.mark.parametrize(
    "change",
    [
        lambda document: one_fewer(age(document)["grid"]["points"]),
        lambda document: one_fewer(age(document)["grid"]["edges"]),
        lambda document: age(document).pop("cuts"),
        lambda document: age(document).update(cuts=None),
        lambda document: age(document).update(grid=None),
        lambda document: one_fewer(document["locals"][0]["counts"]),
        lambda document: document["refits"][0]["locals"].reverse(),
        lambda document: document.update(worlds=[]),
    ],
)
def test_a_missing_part_is_refused(saved, change):
    edit(saved, change)
    with pytest.raises(hs.HowsureError, match="damaged"):
        hs.load(saved)


def test_bad_members_are_refused(saved):
    whole = members_of(saved)
    np.save(pickled := io.BytesIO(), np.array([{}], object))
    lacking = ({name: content for name, content in whole.items() if name != gone} for gone in whole)
    for members in (*lacking, whole | {"int16.npy": pickled.getvalue()}, whole | {"model.json": "[" * 100_000}):
        write_members(saved, members)
        with pytest.raises(hs.HowsureError, match="damaged"):
            hs.load(saved)
    write_members(saved, whole, zipfile.ZIP_BZIP2)  # which zipfile would unpack without bound
    with pytest.raises(hs.HowsureError, match="damaged"):
        hs.load(saved)


def test_a_newer_file_asks_for_an_upgrade(saved):
    edit(saved, lambda document: document.update(version=VERSION + 1, locals="changed"))
    with pytest.raises(hs.HowsureError, match="newer howsure"):
        hs.load(saved)


def peak_of_refusing(path, error):
    tracemalloc.start()
    try:
        with pytest.raises(error):
            hs.load(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("declared", "error"), [(3 * 2**30, TooLargeError), (2**28, TooLargeError), (99, hs.HowsureError)]
)
def test_a_file_that_unpacks_to_too_much_takes_no_memory(saved, declared, error):
    write_members(saved, {"model.json": b" " * 2**25}, zipfile.ZIP_DEFLATED)
    content = bytearray(saved.read_bytes())
    struct.pack_into("<I", content, content.index(b"PK\x01\x02") + 24, declared)
    saved.write_bytes(content)
    assert peak_of_refusing(saved, error) < 2**22


@pytest.mark.parametrize("references", [[{"int16": [0, 2**40, 0]}], [{"float64": [0, 20, 2**23, 0]}] * 2])
def test_nor_do_references_to_more_than_the_limit(saved, references):
    edit(saved, lambda document: document.update(search={"tiers": references}))
    assert peak_of_refusing(saved, TooLargeError) < 2**22
