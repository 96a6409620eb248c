"""Every example in the README and the manual runs."""

import doctest
import re
import shlex
import shutil

import pytest

import howsure as hs
from howsure.cli.main import app
from tests.support import ROOT, shared

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PUBLIC_TABLES = ("lung.csv", "mgus.csv", "nhefs.csv")
NUMBER = re.compile(r"(-?\d+(?:,\d{3})*(?:\.\d+|%)?)")


class WithinNoise(doctest.OutputChecker):
    """Draws differ between releases of NumPy, which moves a bar or a number's last digit."""

    def check_output(self, want, got, optionflags):
        if super().check_output(want, got, optionflags):
            return True
        shown, found = (NUMBER.split(" ".join(re.sub("[·━●]+", "", own).split())) for own in (want, got))
        return shown[::2] == found[::2] and all(map(is_near, shown[1::2], found[1::2]))


def is_near(shown, found):
    one, other = (float(own.replace(",", "").rstrip("%")) for own in (shown, found))
    decimals = len(shown.partition(".")[2])
    return abs(one - other) <= (1.5 / 10**decimals if decimals else 2 if "%" in shown else 0.03 * abs(one))


@pytest.mark.parametrize(
    ("got", "passes"),
    [("0.51 of 400 ·●", True), ("0.53 of 400 ●·", False), ("0.50 in 400", False), ("0.50 of 40", False)],
)
def test_only_noise_is_forgiven(got, passes):
    assert WithinNoise().check_output("0.50 of 400 ●·", got, 0) is passes


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples_run(page, run, capsys, tmp_path, monkeypatch):
    """A `pycon` block must print what it shows. So must a `console` block's howsure commands, where they show any."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for kind, code in BLOCK.findall(page.read_text()):
        for name in PUBLIC_TABLES:
            if name in code:
                shutil.copy(shared(f"tables/{name}"), tmp_path)
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        elif kind == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, page.name, 0)
            runner = doctest.DocTestRunner(WithinNoise(), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert runner.run(example, clear_globs=False).failed == 0
            names = example.globs
        else:
            for command, shown in re.findall(r"^\$ howsure (.*)\n((?:[^$].*\n)*)", code, re.MULTILINE):
                capsys.readouterr()
                outcome = run(*shlex.split(command, comments=True))
                assert outcome.code == 0, outcome.err
                assert not shown.strip() or WithinNoise().check_output(shown, outcome.out, doctest.ELLIPSIS), (
                    outcome.out
                )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings], anchor


def test_the_architecture_names_real_files_and_every_layer():
    named = set(re.findall(r"`((?!src/)\w[\w/]*(?:/|\.py))`", (ROOT / "docs" / "architecture.md").read_text()))
    package = ROOT / "src" / "howsure"
    assert [path for path in named if not (package / path).exists()] == []
    assert {f"{own.parent.name}/" for own in package.glob("*/__init__.py")} <= named


def test_the_reference_names_all_that_is_public():
    reference = (ROOT / "docs" / "reference.md").read_text()
    commands = [
        f"howsure {command.name or command.callback.__name__.replace('_', '-')}" for command in app.registered_commands
    ]
    for name in [*hs.__all__, *(name for name in dir(hs.Model) if not name.startswith("_")), *commands]:
        assert re.search(rf"[`.]{name}\b", reference), name
    assert all(getattr(hs, name) for name in hs.__all__)
