"""On real tables, the explorer never misleads its reader, nor contradicts the rest of the report."""

import re

import polars as pl
import pytest

import howsure as hs
from howsure.report.markup import chance, chance_range
from tests.report.browsing import address, cautions, click, estimates, findings, follow, settled, state
from tests.support import shared

PHONE = 390
LENDING = {"lend": {"good": 1, "bad": -5}, "refuse": 0}
IN_VIEW = "(own) => { const { top } = own.getBoundingClientRect(); return top > -1 && top < innerHeight - 100; }"
# The words whose letters lie on more than one line.
BROKEN_WORDS = """(parts) => parts.flatMap(({ firstChild: text }) => [...text.data.matchAll(/\\w+/g)].filter((word) => {
    const range = new Range();
    range.setStart(text, word.index);
    range.setEnd(text, word.index + word[0].length);
    return range.getClientRects().length > 1;
}).map(String))"""
# Of all that the explorer shows, in points.
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll("#explore :is(text, span, b, small, p)")]
    .filter((own) => own.textContent && own.checkVisibility())
    .map((own) => 0.75 * parseFloat(getComputedStyle(own).fontSize) * (own.getScreenCTM?.().a ?? 1)))"""


def fitted(table, columns):
    return hs.fit(pl.read_csv(shared(f"tables/{table}"), columns=columns))


@pytest.fixture(scope="module")
def passengers():
    return fitted("titanic-passengers.csv", ["Survived", "Pclass", "Sex", "Age", "Fare"])


@pytest.fixture(scope="module")
def passengers_page(passengers):
    return passengers.explore(target="Survived")


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    model, folder = (
        fitted("german-credit.csv", ["checking", "duration", "history", "risk"]),
        tmp_path_factory.mktemp("german"),
    )
    return model.report(folder / "report.html", target="risk", payoffs=LENDING).read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def pima():
    payoffs = {"test": {"1": 4, "0": -1}, "wait": 0}
    return fitted("pima.csv", ["glucose", "age", "diabetes"]).explore(target="diabetes", payoffs=payoffs)


def test_a_number_that_can_change_the_best_action_is_suggested(opened, german):
    page = opened(german, link="checking=A14&history=A34")
    assert (page.inner_text("#decision p b"), page.inner_text("#next button")) == ("lend", "duration")
    assert follow(page, "checking=A14&duration=72&history=A34").inner_text("#decision p b") == "refuse"


def test_a_number_is_said_to_take_the_chance_as_far_as_it_does(opened, pima):
    page = opened(pima)
    least, most = map(
        int, re.search(r"glucose could take it to between (\d+)% and (\d+)%", page.inner_text("#next")).groups()
    )
    low, high = (100 * estimates(follow(page, f"glucose={own}"), "#sentence b")[0]["value"] for own in (70, 190))
    assert least <= low < 10 < 80 < high <= most


def test_each_statement_names_its_scenario_and_the_payoffs_are_stated(opened, german):
    page = opened(german, link="checking=A14&duration=12&vs:checking=A11")
    page.emulate_media(media="print")
    when = "When checking is A14 and duration is 12"
    assert all(when in page.inner_text(part) for part in ("#sentence", "#decision", "#comparison", "#next"))
    assert "When checking is A11 (kept)" in page.inner_text("#comparison")
    assert f"{when}, the best action is lend" in page.inner_text("#decision")
    assert "lend pays −5 if risk is bad and 1 if risk is good; refuse pays 0" in page.inner_text("#outcome")


def test_every_bar_is_pythons_to_the_printed_digit(opened, passengers, passengers_page):
    page = opened(passengers_page, link="Age=30.5&do:Pclass=1")
    expected = passengers.marginals({"Age": 30.5}, do={"Pclass": "1"})
    printed = zip(*(page.locator(f".state {part}").all_text_contents() for part in ("b", "small")), strict=True)
    bars = [(name in ("Age", "Pclass"), own) for name, answer in expected.items() for own in answer.values()]
    assert list(printed) == [
        (f"{own.value:.0%}", "") if known else (chance(own), chance_range(own)) for known, own in bars
    ]
    assert "almost never happens that Pclass is 1" in page.inner_text("#cautions")
    for least, most in re.findall(r"between ([\d.]+)% and ([\d.]+)%", page.inner_text("#next")):
        assert float(least) <= 100 * expected["Survived"]["1"].value <= float(most)


def test_a_thin_scenario_keeps_its_warnings_when_it_is_kept(opened, passengers_page):
    page = opened(passengers_page, link="Pclass=1&Sex=male&Age=0.1&Fare=9")
    thin = cautions(page)
    assert any(own.startswith("Few rows decide") for own in thin)
    click(page, "Keep this scenario")
    click(page, "Clear all")
    assert (cautions(page), cautions(page, "#comparison")) == ([], thin)


def test_a_certain_side_of_a_comparison_has_no_empty_brackets(opened, pima):
    text = opened(pima, link="diabetes=1&vs:age=30").inner_text("#comparison")
    assert "(this scenario): 100%\n" in text
    assert "()" not in text


def test_what_an_intervention_moves_is_not_drawn_as_cut_off(opened, passengers, passengers_page):
    """Between the class and the fare, the data can't tell the cause. So setting either moves the other."""
    page, names = opened(passengers_page), passengers.variables
    ((tail, head),) = (arc for arc in passengers.graph.arcs if {*arc} == {"Pclass", "Fare"})
    bar = page.locator(".node").nth(names.index(tail)).locator(".value").first
    before = bar.text_content()
    follow(page, f"do:{head}={passengers.states[head][0]}")
    assert bar.text_content() != before
    arc = page.locator(f'.arc[data-tail="{names.index(tail)}"][data-head="{names.index(head)}"]')
    assert arc.get_attribute("class") == "arc"
    assert re.search(rf"{tail}.* can move although no arrow leads there from {head}", page.inner_text("#uncut"))


def test_on_a_phone_a_warning_is_at_the_field_and_in_the_bar_with_the_best_action(opened, pima):
    page = opened(pima, PHONE)
    field = page.get_by_role("textbox", name="glucose, as a number")
    for typed, warning in (("11.1", "lower than in almost every row"), ("400", "outside the"), ("150", "")):
        field.fill(typed)
        field.press("Enter")
        remark, brief = settled(page).locator(".card", has=field).locator(".remark"), page.locator("#brief")
        assert warning in remark.inner_text().lower() and warning in brief.inner_text()
        assert ("Caution" in brief.inner_text(), bool(remark.inner_text())) == (bool(warning),) * 2
        assert f"Best action: {page.inner_text('#decision p b')}" in brief.inner_text()
        assert brief.bounding_box()["y"] + brief.bounding_box()["height"] <= 700.5


def test_on_a_phone_back_returns_from_the_details_with_every_finding(opened, german):
    page = opened(german, PHONE)
    state(page, "checking", "A14").click()
    state(page, "history", "A30").click()
    place = settled(page).evaluate("scrollY")
    page.locator("#brief").click()
    assert page.locator("#sentence").evaluate(IN_VIEW) and page.evaluate("scrollY") > place
    page.go_back()
    page.wait_for_function("(place) => Math.abs(scrollY - place) < 2", arg=place)
    assert (address(page), len(findings(page))) == ("#checking=A14&history=A30", 2)


@pytest.mark.parametrize("width", [PHONE, 1280])
def test_a_link_lands_on_its_comparison_and_back_returns(opened, german, width):
    page = opened(german, width)
    page.get_by_role("link", name="See it.").first.click()
    assert settled(page).locator("#comparison .track").last.evaluate(IN_VIEW)
    page.go_back()
    page.locator("#findings li").wait_for(state="detached")
    assert settled(page).get_by_role("link", name="See it.").first.evaluate(IN_VIEW)


def test_print_is_whole_and_up_to_date(opened, german):
    page = opened(german, PHONE)
    page.get_by_label("Find a variable").fill("history")
    printed = page.evaluate("""() => {
        [...document.querySelectorAll(".state")].find((own) => own.textContent.startsWith("A14")).click();
        dispatchEvent(new Event("beforeprint"));
        return [explore.dataset.phase, document.querySelectorAll(".stale").length, next.textContent];
    }""")
    assert printed[:2] == ["done", 0] and printed[2].startswith("When checking is A14")
    page.emulate_media(media="print")
    assert page.locator("#explore :is(.card, .node):visible").count() == 4


def test_a_picture_too_wide_for_paper_is_printed_as_the_list(opened):
    page = opened(hs.load(shared("networks/alarm.bif.gz")).explore(), width=700)
    page.get_by_role("button", name="List").click()
    page.get_by_label("Find a variable").fill("vent")
    page.emulate_media(media="print")
    assert page.locator(".card:visible").count() == 37
    assert page.evaluate(SMALLEST_TEXT) >= 7


def test_on_a_phone_no_name_is_broken_within_a_word(opened):
    states = {"Oesophagogastroduodenoscopy": 0.001, "Electroencephalography at home": 0.999}
    model = hs.network({"Immunohistochemistry_requested": {"table": states, "experience": 900}})
    page = opened(model.explore(), PHONE)
    page.locator(".state").first.click()
    for _ in range(2):
        names = ".card h3, .state > :first-child, #findings li > span"
        assert settled(page).eval_on_selector_all(names, BROKEN_WORDS) == []
        page.locator(".state").first.click()


def test_there_are_no_words_that_a_doctor_does_not_know(opened, passengers, passengers_page):
    page = opened(passengers_page, PHONE, f"do:Age={passengers.states['Age'][1]}&vs:Fare=900&vs:do:Pclass=1")
    text = page.locator("#explore").text_content()
    assert re.search(r"Age is set to a value over \d+ to \d+", text)
    assert not re.findall(r"\(\d[\d.]*, [\d.]+\]|<=|posterior|prior\b|latent|tiers|[Ff]it again|draws|worlds", text)
