"""A small model of every kind. `python -m tests.io.kinds FOLDER` saves them as the fixtures of a new format."""

import json
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import polars as pl

import howsure as hs
from tests.people import SURVEY, TIERS, followed, into, people, sampled, visiting

NUMBERS = people(90).drop("Region")
STATES = people(150, marks=2).drop("Age", "Income")
HOLED = people(120, blanks=0.15).select("Sex", "Age", "Ill")
ILL = "[Sex][Age][Ill|Sex:Age]"
TYPED = {
    "Sex": {"table": {"f": 0.5, "m": 0.5}},
    "Flu": "10%, between 5% and 17%",
    "Cold": {"parents": ["Sex"], "table": {"f": 0.2, "m": 0.3}},
    "Cough": {"like": "Cold", "parents": ["Sex"]},
    "Fever": {"noisy_or": {"Flu": 0.8, "Cold": 0.2}, "leak": 0.01},
    "Ill": {"at_least": 2, "of": ["Fever", "Cold", "Cough"]},
}
CHOICE = {
    "Treat": {"choices": ["yes", "no"], "knowing": ["Fever"]},
    "Cost": {"parents": ["Treat", "Flu"], "payoff": {"yes": -20, "no": {"yes": -150, "no": 0}}},
}
STAYS = {"no": {"f": 0.1, "m": 0.2}, "yes": {"f": 0.7, "m": 0.6}}
COURSE = {"Ill": {"start": "no", "parents": ["Ill@-1", "Sex"], "table": STAYS}}


def updated():
    with tempfile.TemporaryDirectory() as folder:
        model_of("blanks").save(path := Path(folder, "first.howsure"))
        return hs.load(path).update(people(60, seed=1).select("Sex", "Age", "Ill"))


def in_areas(frame):
    return sampled(frame).with_columns(Area=pl.int_range(len(frame)) % 25)


KINDS = {
    "tables": lambda: hs.fit(STATES, into("Ill", STATES)),
    "learned": lambda: hs.fit(NUMBERS, tiers=[TIERS[0][::2], *TIERS[1:]]),
    "named-pool": lambda: hs.fit(STATES, prior="bdeu"),
    "blanks": lambda: hs.fit(HOLED, ILL),
    "blank-states": lambda: hs.fit(HOLED, ILL, bins=2),
    "many-parents": lambda: hs.fit(wide := people(200, marks=18).drop("Age", "Income"), into("Ill", wide)),
    "hidden": lambda: hs.fit(STATES.drop("Region"), hidden={"Luck": 2}),
    "censored": lambda: hs.fit(
        followed(NUMBERS).select("Sex", "Days", "Died", "Ill"),
        "[Sex][Days|Sex][Ill|Sex]",
        censored={"Days": {"Died": 0}},
    ),
    "survey": lambda: hs.fit(in_areas(NUMBERS.drop("Income")), ILL, cluster="Area", **SURVEY),
    "survey-pool": lambda: hs.fit(in_areas(STATES.drop("Mark1")), cluster="Area", prior="laplace", **SURVEY),
    "updated": updated,
    "confounded": lambda: hs.fit(STATES.drop("Region"), "dag { Sex -> Ill; Mark0 -> Mark1; Mark1 <-> Ill }"),
    "expert-prior": lambda: hs.fit(
        STATES.select("Sex", "Ill"),
        prior=hs.network({"Sex": TYPED["Sex"], "Ill": TYPED["Cold"]}),
        prior_size=20,
        structure="[Sex][Ill|Sex]",
    ),
    "typed": lambda: hs.network(TYPED, experience=50),
    "no-counts": lambda: hs.network({"Sex": TYPED["Sex"], "Ill": TYPED["Cold"]}),
    "diagram": lambda: hs.network(TYPED | CHOICE, experience=50),
    "typed-steps": lambda: hs.network({"Sex": TYPED["Sex"], **COURSE}, experience=50),
    "learned-steps": lambda: hs.fit(
        visiting(people(60).select("Sex", "Age", "Ill"), 5), cluster="Person", time="Month", lags=1
    ),
}


@cache
def model_of(kind):
    with warnings.catch_warnings(action="ignore", category=hs.HowsureWarning):
        return KINDS[kind]()


def question_for(model):
    """A target, and findings."""
    if model._fit.steps is not None:
        return "Ill@3", {"Sex": "m", "Ill@1": "yes"}
    return "Days" if "Days" in model.variables else "Ill", {"Sex": "m"} | (
        {"Age": 61.5} if "Age" in model.variables else {}
    )


def save_fixtures(folder):
    lines = []
    for kind in KINDS:
        (model := model_of(kind)).save(folder / f"{kind}.howsure")
        target, given = question_for(model)
        state, found = list(model.query(target, given).items())[-1]
        answer = [number and round(number, 6) for number in (found.value, found.low, found.high)]
        case = {"target": target, "given": given, "state": state, "answer": answer}
        lines.append(f' "{kind}.howsure": {json.dumps(case)}')
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()  # which refuses to write over the fixtures of a released format
    save_fixtures(Path(sys.argv[1]))
