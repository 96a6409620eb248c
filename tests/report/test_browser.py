"""The parts of the report around the explorer, in a real browser."""

# The texts of each box that reach outside it, or into a bar.
CLASHES = """() => [...document.querySelectorAll(".node")].flatMap((node) => {
    const frame = node.querySelector(".frame").getBoundingClientRect();
    return [...node.querySelectorAll("text:not(.tag)")].filter((text) => {
        const own = text.getBoundingClientRect();
        const track = text.parentNode.querySelector(":scope > path")?.getBoundingClientRect();
        const inBar = track && own.left < track.right && own.right > track.left;
        return own.left < frame.left || own.right > frame.right || inBar;
    }).map((text) => text.textContent);
})"""


def test_clicking_a_node_opens_its_table_every_time(opened, titanic_page):
    page = opened(titanic_page)
    assert not page.get_by_text("Chance of Survived", exact=True).is_visible()
    for _ in range(2):
        page.get_by_label("Open the table of Survived").click()
        page.get_by_text("Chance of Survived", exact=True).wait_for(state="visible")
        assert page.locator("details.table[open]").count() == 1
        page.locator("details.table[open] summary").click()


def test_the_keyboard_goes_from_a_node_to_its_table_and_back(opened, titanic, titanic_page):
    page = opened(titanic_page)
    page.get_by_role("link", name="Skip to the outcome").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator("details.table[open] summary:focus").wait_for()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(":focus").get_attribute("aria-label") == f"Open the table of {titanic.variables[0]}"


def test_on_a_phone_nothing_spills_and_the_picture_can_be_enlarged(opened, awkward):
    page = opened(awkward, width=260)
    page.evaluate("document.querySelectorAll('details').forEach((own) => own.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 260
    page.get_by_role("button", name="Picture").click()
    before = page.locator("figure svg").bounding_box()["width"]
    page.get_by_role("button", name="Show at full size").click()
    assert page.locator("figure svg").bounding_box()["width"] > before
    assert page.evaluate(CLASHES) == []


def test_printing_opens_every_table_and_then_closes_it(opened, titanic_page):
    page = opened(titanic_page)
    before = page.locator("details[open]").count()
    page.evaluate("addEventListener('beforeprint', () => window.shut = document.querySelector('details:not([open])'))")
    assert page.pdf().startswith(b"%PDF")
    assert page.evaluate("window.shut === null")
    assert page.locator("details[open]").count() == before
