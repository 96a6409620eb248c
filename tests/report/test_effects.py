"""What is said beside an effect, in terminals, notebooks and reports."""

import math
import re

import pytest

import howsure as hs
from tests.clinic import ARCS, clinic, patients
from tests.followed import STUDY_ENDS, followed
from tests.learned import learned
from tests.report.reading import Page, report_of
from tests.treated import SIDES, treated


def displays(model, result, folder):
    return (
        " ".join(repr(result).split()),
        Page(result._repr_html_()).text,
        report_of(model, folder, questions=result).text,
    )


def test_an_effect_comes_with_its_adjustment_overlap_and_e_value(tmp_path):
    effect = treated().compare("Well", 1, *SIDES, intervene=True)
    for text in displays(treated(), effect, tmp_path):
        assert "adjusted for Frail, which may influence both Drug and Well." in text
        assert "The groups overlap: under 1%" in text
        stated = re.search(r"E-value is ([\d.]+):.* no effect, ([\d.]+) would do", text).groups()
        for shown, ratio in zip(stated, (effect.ratio.value, effect.ratio.low), strict=True):
            assert 0 <= ratio + math.sqrt(ratio * (ratio - 1)) - float(shown) < 0.1
    assert re.search(r"Setting Drug=1 in place of Drug=0 for everyone changes the chance of Well=1 by 2\d", text)


def test_an_effects_target_is_the_outcome_of_the_report(tmp_path):
    effect = clinic().compare("Dose", None, {"Sex": "f"}, {"Sex": "m"}, intervene=True)
    assert set(re.findall(r"The mean of (\w+), by", report_of(clinic(), tmp_path, questions=effect).text)) == {"Dose"}


def test_groups_as_observed_get_no_such_claims(tmp_path):
    for text in displays(treated(), treated().compare("Well", 1, *SIDES), tmp_path):
        assert not re.search("adjusted for|overlap|E-value", text)


def test_a_lack_of_overlap_is_told_without_advice_for_programmers(tmp_path):
    model = treated(frail_ever_treated=False)
    everyone, those = (model.compare("Well", 1, *SIDES, intervene=True, among=group) for group in (None, {"Drug": 1}))
    text = report_of(model, tmp_path, questions=[everyone, those]).text
    assert re.search(r"for everyone changes [^:]*:.*overlap only in part: (39|40|41)% of the cases", text)
    assert re.search(r"among those with Drug=1, changes .*? The groups overlap: under 1%", text)
    assert "among=" in everyone.warnings[-1]
    assert "among=" not in text


def test_what_was_not_checked_or_adjusted_is_not_claimed():
    text = repr(clinic().compare("Ill", "yes", {"Age": 70}, {"Age": 40}, intervene=True))
    assert "adjusted for nothing" in text
    assert "was not checked" in text
    unordered = repr(learned("states").compare("Y", "yes", {"A": "yes"}, {"A": "no"}, intervene=True))
    assert "Only some of the plausible graphs adjust it" in unordered


def test_a_mediated_effect(tmp_path):
    split = treated().mediation("Well", 1, *SIDES, through="Rested")
    assert isinstance(split, hs.Mediation)
    for text in displays(treated(), split, tmp_path):
        assert f"Indirect, through Rested {split.indirect.format(split.indirect.value)}" in text
        assert "nothing unmeasured influences both Rested and Well" in text
    assert f"Of that, {100 * split.indirect.value:.0f} percentage points" in text


def test_a_titled_estimate_and_a_check_of_predictions(tmp_path):
    needed = 1 / treated().compare("Well", 1, *SIDES, intervene=True).difference
    check = hs.check_predictions(patients(), "Ill", ARCS[2:4], folds=2)
    page = report_of(treated(), tmp_path, questions=[("Number needed to treat", needed), check])
    assert f"Number needed to treat: {needed!r}." in page.text
    assert f"a higher chance than one without {check.auc.value:.0%}" in page.text
    assert "perfect predictions" in page.text
    assert "Brier score" in [row[0] for row in page.rows]


def test_a_censored_time_gets_curves_that_end_with_the_study(tmp_path):
    html = followed().report(tmp_path / "trial.html").read_text(encoding="utf-8")
    section = html.partition('<section id="survival">')[2].partition("</section>")[0]
    text = Page(section).text
    drug, placebo = followed().survival("Months", by="Arm", at=[10])["value"]
    assert re.search(rf"At 10 it is {drug:.0%} \(.*?\) when Arm is drug; {placebo:.0%}", text)
    assert "The chance that each End has come first" in text
    assert section.count("<polyline") == 1 + 2 + 2
    assert max(map(float, re.findall(r'y="198" text-anchor="middle">(\d+)<', section))) <= STUDY_ENDS
    assert "End tells" not in Page(html).text


@pytest.mark.parametrize(("options", "shown"), [({}, False), ({"inference": "likelihood-weighting"}, True)])
def test_the_sampler_is_named_only_if_chosen_or_its_error_shows(options, shown):
    wide = hs.fit(patients().with_columns(**{f"N{seed}": patients(seed=seed)["Age"] for seed in (1, 2)}))
    results = wide.query("Ill", **options), wide.compare("Ill", "yes", {"Sex": "f"}, {"Sex": "m"}, **options)
    for result in results:
        assert result.sampling is not None
        assert ("Monte Carlo" in repr(result)) is ("Monte Carlo" in result._repr_html_()) is shown
