"""A bad file gets a HowsureError that says where, and can't take much memory."""

import gzip
import random
import re
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest

from howsure.core.errors import HowsureError, TooLargeError
from howsure.core.schema import Variable
from howsure.io.networks import read_network, source, write_network
from tests.io.networks.helpers import NAMED, load_text, network_of
from tests.io.networks.samples import SAMPLES, edited
from tests.support import shared

BINARY = "type discrete [2] {a, b};"
WIDE = "".join(f"variable P{parent} {{ {BINARY} }}\n" for parent in range(40))

REFUSED = [
    ("bif", ("(no)", "(yes)"), "line 14, variable 'Wet': .* given twice"),
    ("bif", ("(no) 0.3, 0.7;", ""), "line 12, variable 'Wet': .*'no'.* missing"),
    ("bif", ("(no)", "(noo)"), "line 14, variable 'Wet': .* Did you mean 'no'"),
    ("bif", ("(no)", "(no, no)"), "expected 1 parent states, but found 2"),
    ("bif", ("(yes)", "default", "(no)", "default"), "default row is given twice"),
    ("bif", ("| Rain", "| Rian"), "line 12, variable 'Wet': .* Did you mean 'Rain'"),
    ("bif", ("| Rain", "| Rain, Rain"), "'Rain' is listed twice"),
    ("bif", ("| Rain", "| Wet"), "cycle: Wet -> Wet"),
    ("bif", ("variable Wet", "variable Rain"), "line 6, variable 'Rain': it is declared twice"),
    ("bif", ("( Wet | Rain )", "( Rain )"), "second table"),
    ("bif", ("yes, no", "yes, yes"), "line 3, variable 'Rain': .* twice"),
    ("bif", ("[ 2 ]", "[ 3 ]"), "declares 3 states, but lists 2"),
    ("bif", ("discrete [ 2 ] { yes, no }", "continuous"), r"'Rain' \(continuous\)"),
    ("bif", ("probability", "/* probability"), r"line 9: this /\* is never closed"),
    ("bif", ("  type", 'property howsure = "%7B";type'), "variable 'Rain': its 'howsure' property is damaged"),
    ("xml", ('"nature"', '"decision"', "<VARIABLE>", '<VARIABLE TYPE="utility">'), "expected 2 utilities"),
    ("xml", ("<FOR>Wet</FOR>", ""), "line 6: <definition> has no <for>"),
    ("xml", ("<BIF ", "<html ", "</BIF", "</html"), "not XMLBIF"),
    ("xml", ("0.2 0.8", "0,2 0,8"), "expected 2 probabilities, but found 4"),
    ("net", ("node Rain", "continuous node Rain", "node Wet", "temporal Wet"), r"\(continuous\), 'Wet' \(temporal\)"),
    ("net", ("potential", "utility U { } discrete function node F { } potential"), r"'F' \(function"),
    ("net", ("potential", "instance I : C (a = b; c = d) { } potential"), r"'I' \(instance of a class\)"),
    ("net", ("data = (0.2 0.8)", "model_data = (Binomial (1, 0.2))"), "line 4, variable 'Rain': it has an expression"),
    ("net", ("data = (0.2 0.8)", "model_data = (1); data = (1 1)"), "it has an expression"),
    ("net", ("data = (0.2 0.8);", ""), "variable 'Rain': the row is missing"),
    ("net", ("data = (0.2", "data = (0.5 0.5); data = (0.2"), "'data' is given twice"),
    ("net", ("data = ((", "experience = (1 2 3); data = (("), "expected 2 experience counts"),
    ("net", ("data = ((", "experience = (1 1e999); data = (("), "experience count is over"),
    ("net", ("(Wet | Rain)", "(Wet Rain)"), "shared by 'Wet', 'Rain'"),
    ("net", ("net { node_size = (80 40); }", "class A { } class B {"), "more than one class"),
    ("xdsl", ("</nodes>", '<equation id="E"/><mau id="M"/></nodes>'), r"'E' \(continuous\)"),
    ("xdsl", ("</nodes>", '<mau id="M"><expression>2</expression></mau></nodes>'), "'M': only a weighted sum"),
    ("xdsl", ("</nodes>", '<noisyadder id="N"/><list id="D"/></nodes>'), r"'N' \(noisy-adder\), 'D' \(list\)"),
    ("xdsl", ("</nodes>", '</nodes><dynamic><cpt id="Wet" order="1"/></dynamic>'), r"'Wet' \(temporal\)"),
    ("uai", ("BAYES", "MARKOV"), "MARKOV"),
    ("uai", ("2 0 1", "2 1 0"), "variable '0': it has a second table"),
    ("uai", ("2 0 1", "2 7 1"), "'7' is not a declared variable"),
    ("uai", ("0.7", "0.7 end"), "line 11.*the end of the file"),
    ("dsc", ("(1) :", "(2) :"), "line 7, variable 'Wet': 'Rain' has no state 2"),
    ("dsc", ("(0) :", "function : max; (0) :"), "variable 'Wet': .*'max'"),
    ("dne", ("discrete = TRUE", "discrete = FALSE"), r"'Rain' \(continuous\)"),
    ("dne", ("NATURE", "CONSTANT"), r"'Rain' \(constant\)"),
    ("dne", ("NATURE", "DISCONNECTED"), r"'Rain' \(disconnected\)"),
    ("dne", ("node Rain { kind = NATURE", "param Rain { kind = DISCONNECTED"), r"'Rain' \(disconnected\)"),
    ("dne", ("discrete = TRUE", "discrete = FALSE; levels = (0, 2, 1)"), "both rise and fall"),
    ("dne", ("visual", "delays = ((1)); visual"), r"'Wet' \(temporal\)"),
    ("dne", ("probs = (0.2, 0.8)", 'equation = "p (Rain | ) = 0.5"'), "variable 'Rain': it has an equation"),
    ("dne", ("0.3, 0.7", "@undef, @undef"), "line 6, variable 'Wet': a row is left undefined"),
    ("dne", ("(0.3, 0.7)", ""), "expected 4 probabilities, but found 2"),
    ("dne", ("node Wet", "node Wet (Leaf)"), "class 'Leaf' is not defined"),
]

TOO_LARGE = {
    "parents": ("bif", WIDE + f"probability (P0 | {', '.join(f'P{n}' for n in range(1, 40))}) {{ default 0.5 0.5; }}"),
    "variables": ("uai", "BAYES 999999999999"),
    "states": ("uai", "BAYES 1 999999999999"),
    "states in all": ("uai", "BAYES 20000 " + "10000 " * 20000),
    "cells": ("uai", "BAYES 3 3000 3000 3000 1 3 0 1 2"),
    "DSC states": ("dsc", "node A { type : discrete [999999999999]; }"),
    "Netica states": ("dne", "bnet N { node A { numstates = 999999999999; }; };"),
    "brackets": ("net", edited("net", "(0.2 0.8)", "(" * 100_000)),
    "braces": ("dne", "bnet N { visual V " + "{" * 100_000),
    "elements": ("xml", "<BIF>" * 100_000),
}


@pytest.mark.parametrize(("extension", "changes", "message"), REFUSED)
def test_refusals_say_what_and_where(tmp_path, extension, changes, message):
    with pytest.raises(HowsureError, match=f"made.{extension}, .*{message}"):
        load_text(tmp_path, extension, edited(extension, *changes))


@pytest.mark.parametrize("extension", SAMPLES)
@pytest.mark.parametrize("row", [("0.9", "0.3"), ("-0.5", "1.5"), ("0", "0"), ("1e999", "0")])
def test_a_row_that_is_no_distribution_is_refused_at_its_line(tmp_path, extension, row):
    text = SAMPLES[extension]
    line = text.count("\n", 0, text.index("0.7")) + 1
    with pytest.raises(HowsureError, match=f"line {line}, variable '(Wet|1)': the row for"):
        load_text(tmp_path, extension, re.sub(r"0\.3(,? )0\.7", rf"{row[0]}\g<1>{row[1]}", text))


@pytest.mark.parametrize("extension", SAMPLES)
@pytest.mark.parametrize("value", ["nan", "NaN", "inf", "0.7x", "0.3.4", "7_0e-2", "٠.٧"])  # noqa: RUF001
def test_only_plain_numbers_are_probabilities(tmp_path, extension, value):
    with pytest.raises(HowsureError, match=r"line \d+, variable '(Wet|1)'"):
        load_text(tmp_path, extension, edited(extension, "0.7", value))


@pytest.mark.parametrize(
    "doctype", ['[<!ENTITY e "Rain">]', '[<!ENTITY e SYSTEM "name.txt">]', '[<!ENTITY % p "x">]', 'SYSTEM "names.dtd"']
)
@pytest.mark.parametrize("extension", ["xml", "xdsl"])
def test_entities_are_not_expanded(tmp_path, extension, doctype):
    (tmp_path / "name.txt").write_text("Rain")
    (tmp_path / "names.dtd").write_text('<!ENTITY e "Rain">')
    with pytest.raises(HowsureError, match=r"entity '[ep]' is not expanded"):
        load_text(tmp_path, extension, edited(extension, "?>", f"?><!DOCTYPE x {doctype}>", ">Rain<", ">&e;<"))


@pytest.mark.parametrize("case", TOO_LARGE)
def test_huge_declarations_are_refused_before_memory_is_taken(tmp_path, monkeypatch, case):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 2**20)
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError):
            load_text(tmp_path, *TOO_LARGE[case])
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_a_gzip_bomb_is_unpacked_no_further_than_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(TooLargeError, match="1 MiB"):
        load_text(tmp_path, "bif.gz", gzip.compress(b" " * 2**20) * 4 + b"never reached")


@pytest.mark.parametrize("damage", [lambda packed: packed[:-20], lambda packed: packed[:12] + packed[30:], bytes.upper])
def test_damaged_gzip(tmp_path, damage):
    with pytest.raises(HowsureError, match=r"Can't .*made\.bif\.gz"):
        load_text(tmp_path, "bif.gz", damage(gzip.compress(SAMPLES["bif"].encode(), mtime=0)))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("absent.bif", {}, "Can't read"),
        ("n.csv", {}, r"\.bif, \.xml"),
        ("n.neta", {}, r"save it as \.dne"),
        ("n.bif", {"encoding": "klingon"}, "not an encoding"),
    ],
)
def test_bad_arguments(tmp_path, name, options, message):
    (tmp_path / "n.bif").write_text(SAMPLES["bif"])
    with pytest.raises(HowsureError, match=message):
        read_network(tmp_path / name, **options)


@pytest.mark.parametrize("extension", SAMPLES)
def test_a_file_cut_short_anywhere_is_refused(tmp_path, extension):
    text = SAMPLES[extension].rstrip(";\n")
    for length in range(len(text)):
        with pytest.raises(HowsureError):
            load_text(tmp_path, extension, text[:length])


SPLINTERS = [*(bytes([mark]) for mark in b'{}()[]<>|,;:="\\%#&\x00\xff\n'), b"/*", b"//", b"", b"-1", b"0", b"1e999"]
SPLINTERS += [b"9" * 5000, b"nan", b"@imposs", b"#9", b"default", b"%22", b"null"]


def mutants(content, count, seed=0):
    chance = random.Random(seed)
    pieces = re.findall(rb"%..|[\w.]+|\s+|.", content, re.DOTALL)
    for _ in range(count):
        changed = list(pieces)
        for _ in range(chance.randint(1, 2)):
            start = chance.randrange(len(changed))
            replacement = chance.choice(chance.choice([SPLINTERS, pieces]))
            changed[start : start + chance.choice([0, 1, 1, 1, 6])] = [replacement]
        yield b"".join(changed)


def assert_sound_or_refused(folder, extension, content):
    with suppress(HowsureError):
        network = load_text(folder, extension, content)
        assert network.values.min() >= 0
        np.testing.assert_allclose(network.layout.row_sums(network.values), 1)
        assert network.experience is None or 0 <= network.experience.min() <= network.experience.max() < np.inf


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("extension", SAMPLES)
def test_mutated_samples(tmp_path, extension):
    for content in mutants(SAMPLES[extension].encode(), 300):
        assert_sound_or_refused(tmp_path, extension, content)


@pytest.mark.parametrize("extension", NAMED)
def test_mutated_notes(tmp_path, extension):
    path = tmp_path / f"ours.{extension}"
    write_network(network_of([Variable("M. Work", ("<1", ">1"), cuts=(1.0,)), ("天气", "晴雨")]), path)
    for content in mutants(path.read_bytes(), 200):
        assert_sound_or_refused(tmp_path, extension, content)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "name",
    [
        "bif/javabayes_dog.bif",
        "xmlbif/javabayes_dog_v02.xml",
        "xdsl/genie_noisymax_cancer.xdsl",
        "small/deterministic.xdsl",
        "dne/netica_asia_1990s.dne",
    ],
)
def test_mutated_real_files(tmp_path, name):
    for content in mutants(shared(f"formats/{name}").read_bytes(), 150):
        assert_sound_or_refused(tmp_path, name.rpartition(".")[2], content)
