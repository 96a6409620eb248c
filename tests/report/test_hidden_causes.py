"""The explorer sets no variable that shares a hidden cause."""

import howsure as hs


def test_only_an_unconfounded_variable_can_be_set(opened, collider_rows):
    model = hs.fit(collider_rows, "dag { A -> C <- B; A <-> C }")
    page = opened(model, link="do:A=1&do:B=1", target="C")
    assert "A hidden cause bears on A," in page.locator("#problems").inner_text()
    assert page.get_by_label("Observe B instead").count() == 1
    assert page.get_by_label("Observe A instead").count() == 0
