"""Using the explorer, as a reader would."""

import re
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import howsure as hs
from howsure.examples.titanic import STRUCTURE, titanic_counts
from howsure.report.explorer import alone
from howsure.report.markup import chance_with_interval
from tests.report.browsing import address, click, estimates, findings, follow, link, settled, state
from tests.support import ROOT

PHONE = 360
HOSTILE = ["</script>", "a&b=c#", "__proto__", "do:x", "100% +é", "<!--", "tables"]
BACKGROUND = "(own) => getComputedStyle(own).backgroundColor"
FOCUSED = "document.activeElement.ariaLabel ?? document.activeElement.textContent"


@pytest.fixture(scope="module")
def numbers():
    age = np.random.default_rng(0).uniform(20, 80, 200).round()
    return hs.fit(
        pl.DataFrame({"Age": age, "Ill": np.where(age + np.arange(200) % 40 > 70, "yes", "no")}), "[Age][Ill|Age]"
    )


def outcome(page):
    return page.inner_text("#sentence b")


def test_clicking_in_the_picture_moves_the_bars_and_again_clears(opened, titanic_page, titanic):
    page = opened(titanic_page)
    survived = page.get_by_role("button", name="Survived: Yes")
    before = survived.locator(".bar").bounding_box()["width"]
    click(page, "Sex: Female")
    women = titanic.query("Survived", {"Sex": "Female"})["Yes"]
    sentence = f"When Sex is Female, Survived is Yes with a chance of {chance_with_interval(women)}."
    assert page.inner_text("#sentence") == sentence
    assert survived.locator(".bar").bounding_box()["width"] > 1.5 * before
    assert survived.locator(".whisker").get_attribute("d")
    assert page.locator(".node.known .tag").text_content() == "given"
    assert findings(click(page, "Sex: Female")) == []
    assert survived.locator(".bar").bounding_box()["width"] == before


def test_findings_clear_singly_or_together_and_history_retraces(opened, titanic_page):
    page = opened(titanic_page)
    for name in ("Sex: Female", "Class: 3rd", "Age: Child", "Clear Class"):
        click(page, name)
    assert address(page) == "#Sex=Female&Age=Child"
    assert findings(click(page, "Clear all")) == []
    page.go_back()
    page.go_back()
    page.get_by_label("Clear Class").wait_for()
    assert findings(page) == ["Class is 3rd", "Sex is Female", "Age is Child"]
    page.go_forward()
    page.get_by_label("Clear Class").wait_for(state="detached")
    page.get_by_role("link", name="Tables").click()
    page.reload()
    assert findings(settled(page)) == ["Sex is Female", "Age is Child"]


def test_only_what_the_reader_chooses_becomes_an_intervention(opened, titanic_page):
    page = opened(titanic_page, link="Age=Adult&Survived=Yes&pin:Sex=Female")
    page.get_by_role("switch", name="Intervene").check()
    assert findings(click(page, "Class: 1st")) == ["Class is set to 1st", "Age is Adult", "Survived is Yes"]
    assert findings(click(page, "Observe Class instead"))[0] == "Class is 1st"
    assert outcome(follow(page, "Survived=Yes&pin:Sex=Female")) != "21%"
    assert outcome(click(page, "Intervene on Survived")) == "21%"  # 470 of 2,201: it says nothing of its causes
    assert address(page) == "#do:Survived=Yes&pin:Sex=Female"
    assert (page.locator(".arc.cut").count(), page.inner_text("#uncut")) == (3, "")


def test_the_opening_leads_to_a_comparison(opened, titanic_page):
    page = opened(titanic_page)
    page.get_by_role("link", name="See it.").first.click()
    assert address(settled(page)) == "#Sex=Female&vs:Sex=Male"
    assert "this scenario’s chance is higher" in page.inner_text("#comparison")
    assert page.inner_text("#decision p b") == "board"
    assert "makes the two the same" in click(page, "Keep this one instead").inner_text("#comparison")
    assert click(page, "Sex: Male").inner_text("#decision p b") == "stay"
    assert click(page, "Stop comparing").inner_text("#comparison") == ""


def test_a_bad_link_says_what_is_wrong_and_keeps_the_rest(opened, titanic_page):
    page = opened(titanic_page, link="Sx=Female&Class=4th&Age=Child&%E0=%")
    problems = page.inner_text("#problems")
    assert all(part in problems for part in ("no variable “Sx”", "“Class” has no state “4th”", "“%E0”"))
    assert findings(click(page, "Sex: Male")) == ["Sex is Male", "Age is Child"]
    assert page.inner_text("#problems") == ""


def test_contradictory_findings_are_named_and_leave_the_page_usable(opened):
    model = hs.network({name: {"probability": 0.3} for name in "ABC"} | {"Both": {"and": ["A", "B"]}})
    page = opened(model.explore(target="B"), link="A=no&C=yes&Both=yes&vs:")
    assert "can’t hold together: A is no and Both is yes." in page.inner_text("#sentence")
    assert estimates(page) == [None] * 8
    assert "NaN" not in page.inner_text("#explore")
    assert outcome(click(page, re.compile("^Clear A$"))) == "100%"


def test_a_number_is_typed(opened, numbers):
    page = opened(numbers.explore(target="Ill"))
    field = page.locator("#numbers").get_by_label("Age, as a number")
    for typed, shown in (("61,5", "#Age=61.5"), ("1,250", "#Age=61.5"), ("", "")):
        field.fill(typed)
        field.press("Enter")
        assert address(settled(page)) == shown
        assert field.get_attribute("aria-invalid") == str(typed == "1,250").lower()


def test_text_looks_applied_only_while_it_counts(opened, numbers):
    page = opened(numbers.explore(target="Ill"), link="Age=50")
    field, remark = page.locator("#numbers input"), page.locator("#numbers .remark")
    applied = field.evaluate(BACKGROUND)
    field.fill("sixty")
    assert (field.evaluate(BACKGROUND) != applied, remark.inner_text()) == (True, "Press Enter to apply.")
    click(page, "Keep this scenario")
    assert field.evaluate(BACKGROUND) != applied
    assert remark.inner_text().startswith("Not applied, so 50 still counts.")
    field.fill("50")
    field.press("Enter")
    assert (field.evaluate(BACKGROUND), remark.inner_text()) == (applied, "")


def test_a_click_after_typing_a_number_acts(opened, numbers):
    """On a phone, where a remark that comes or goes also moves the buttons."""
    page = opened(numbers.explore(target="Ill"), PHONE)
    for typed, role, name, shown in (
        ("300", "button", "Keep this scenario", "#Age=300&vs:Age=300"),
        ("50", "button", "Intervene on Age", "#do:Age=50&vs:Age=300"),
        ("51", "button", "Clear Age", "#vs:Age=300"),
        ("52", "switch", "Intervene", "#Age=52&vs:Age=300"),
    ):
        page.get_by_role("textbox", name="Age, as a number").fill(typed)
        page.get_by_role(role, name=name).click(delay=60)
        assert address(settled(page)) == shown
    assert page.get_by_role("switch").is_checked()


def test_names_work_as_typed_in_the_list_and_in_links(opened):
    random = np.random.default_rng(0)
    model = hs.fit(
        pl.DataFrame({name: random.choice(HOSTILE, 60) for name in HOSTILE}), list(pairwise(HOSTILE)), prior="laplace"
    )
    given = dict(pairwise(HOSTILE))
    page = opened(model.explore(), PHONE, link(dict(pairwise(HOSTILE[2:]))))
    for name, label in pairwise(HOSTILE[:3]):
        state(page, name, label).click()
    assert address(page) == f"#{link(given)}"
    page.reload()
    assert findings(settled(page)) == [f"{name} is {label}" for name, label in given.items()]
    expected = [own.value for own in model.query("tables", given).values()]
    assert [own["value"] for own in estimates(page)[-len(HOSTILE) :]] == pytest.approx(expected, abs=1e-5)


def test_by_keyboard_alone(opened, titanic_page):
    page = opened(titanic_page)

    def press_on(name, key="Enter"):
        for _ in range(80):
            if page.evaluate(FOCUSED).startswith(name):
                page.keyboard.press(key)
                return settled(page)
            page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reached {name}")

    press_on("Class: 2nd", "Space")
    press_on("Sex: Female")
    press_on("Clear Class")
    assert page.locator("#findings:focus").count() == 1
    press_on("Keep this scenario")
    assert address(page) == "#Sex=Female&vs:Sex=Female"
    assert page.locator(":focus").inner_text() == "Keep this one instead"


def test_on_a_phone_the_list_is_searched_and_the_outcome_stays_in_view(opened, titanic_page):
    page = opened(titanic_page, width=PHONE)
    page.get_by_label("Find a variable").fill("crew")
    assert page.locator(".card:visible h3").all_inner_texts() == ["Class"]
    state(page, "Class", "Crew").click()
    assert outcome(settled(page)) in page.inner_text("#brief")
    brief = page.locator("#brief").bounding_box()
    assert 0 < brief["y"] <= 700 - brief["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE


def test_axe_finds_no_serious_fault(opened, titanic_page, numbers):
    axe = ROOT / "node_modules" / "axe-core" / "axe.min.js"
    if not axe.exists():
        pytest.skip("needs axe-core, from npm install")
    for scenario in ((titanic_page, 1280, "Sex=Female&do:Class=1st&vs:&x=y"), (numbers.explore(), PHONE, "Age=500")):
        page = opened(*scenario)
        page.evaluate("document.querySelectorAll('details').forEach((own) => own.open = true)")
        page.evaluate(axe.read_text(encoding="utf-8"))
        faults = page.evaluate("axe.run({ resultTypes: ['violations'] }).then((found) => found.violations)")
        serious = [own for own in faults if own["impact"] in ("serious", "critical")]
        assert [(own["id"], own["nodes"][0]["html"]) for own in serious] == []


def test_print_shows_the_scenario_without_the_controls(opened, titanic_page):
    page = opened(titanic_page, link="Sex=Female&vs:Sex=Male")
    page.emulate_media(media="print")
    assert all(page.locator(part).is_visible() for part in ("#sentence", "#findings li", "#comparison", ".node.known"))
    assert not any(page.locator(part).is_visible() for part in ("#intervene", "#comparing", "#pinned-state"))


def test_without_a_script_the_report_is_whole(browser, titanic_page):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(titanic_page)
        assert page.locator("#picture .whisker").count() == 10
        assert "what-if" not in page.inner_text("body").lower()


def test_a_notebook_gets_a_frame_of_its_own(opened):
    page = opened(hs.network({"Rain": {"probability": 0.3}}).explore()._repr_html_() * 2, wait=False)
    first, second = (settled(own.content_frame()) for own in page.query_selector_all("iframe"))
    assert (findings(click(first, "Rain: yes")), findings(second)) == (["Rain is yes"], [])


def test_in_a_viewer_with_a_blob_for_its_address(opened, titanic_page):
    """As JupyterLab's shows it, with a base that makes a relative address another origin's."""
    page = opened("<iframe width=1200 height=650></iframe>", wait=False)
    text = titanic_page.replace("<head>", "<head><base href='file:///elsewhere/report.html' target='_self'>", 1)
    show = "(frame, text) => { frame.src = URL.createObjectURL(new Blob([text], { type: 'text/html' })); }"
    page.locator("iframe").evaluate(show, text)
    frame = settled(page.query_selector("iframe").content_frame())
    assert frame.url.startswith("blob:")
    assert findings(click(frame, "Sex: Male")) == ["Sex is Male"]
    frame.get_by_role("link", name="See it.").first.click()
    assert findings(settled(frame)) == ["Sex is Female"]


def test_a_model_too_large_says_what_is_left_out(opened, monkeypatch):
    monkeypatch.setattr(alone, "_ROOM", 8_000)
    chain = {
        name: {"parents": [last], "table": {"no": 0.2, "yes": 0.7}, "experience": 30}
        for last, name in pairwise("ABCDEFGHIJKLMNOP")
    }
    page = opened(hs.network({"A": {"probability": 0.5}} | chain).explore(target="A"), link="B=yes&P=no")
    assert f"only the {page.locator('.card').count()} variables closest to A" in page.inner_text("#explore")
    assert "a little rough" in page.inner_text("#explore")
    assert (findings(page), "“P” can’t be set" in page.inner_text("#problems")) == (["B is yes"], True)


def test_what_an_action_changes_can_not_be_known_before_choosing(opened, numbers):
    payoffs = {"wait": {"yes": -10, "no": 0}, "treat": {"yes": -10, "no": 0, "do": {"Age": 30}}}
    page = opened(numbers.explore(target="Ill", payoffs=payoffs))
    assert page.inner_text("#decision p b") == "treat"
    assert "can’t be known before choosing" in follow(page, "Age=50").inner_text("#decision")


def test_a_model_without_room_says_why(opened, monkeypatch):
    titanic = hs.fit(titanic_counts(), STRUCTURE, weights="People", prior="laplace")
    monkeypatch.setattr(alone, "_ROOM", 1_200)
    page = follow(opened(titanic.explore()), "Sex=Female")
    assert "no room for intervals" in page.inner_text("#explore")
    assert page.inner_text("#sentence").endswith(f"of {titanic.query('Survived', {'Sex': 'Female'})['Yes'].value:.1%}.")
    monkeypatch.setattr(alone, "_ROOM", 100)
    assert "depends on is too large" in opened(titanic.explore(), wait=False).inner_text("main")
