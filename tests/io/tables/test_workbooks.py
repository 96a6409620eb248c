import zipfile

import pytest
import xlsxwriter

from howsure.core.errors import HowsureError, TooLargeError
from howsure.io.tables import read_data
from tests.io.tables.helpers import cells, heard

ROWS = [["Site", "Dose"], *([["north", "south"][line // 5], line % 2] for line in range(10))]
CELLS = {"Site": ["north"] * 5 + ["south"] * 5, "Dose": list("01" * 5)}


def workbook(folder, sheets, finish=lambda sheet: None):
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        finish(sheet)
    return folder / "book.xlsx"


def test_merged_cells_fill_their_rows_but_a_merged_title_stays_one(tmp_path):
    def merge(sheet):
        sheet.merge_range(0, 0, 0, 1, "Doses by site")
        sheet.merge_range(2, 0, 6, 0, "north")
        sheet.merge_range(7, 0, 11, 0, "south")

    assert cells(read_data(workbook(tmp_path, {"data": [[], *ROWS]}, merge))) == CELLS


def test_a_mixed_column_keeps_its_words_and_small_numbers(tmp_path):
    path = workbook(tmp_path, {"data": [["x"], [2], ["None"], [1e-12], [1.125], [850], ["NA"]]})
    assert cells(read_data(path))["x"] == ["2", "None", "0.000000000001", "1.125", "850", None]


def test_notes_are_not_taken_for_the_table(tmp_path):
    for first in ({"Sheet1": [["About this file"], ["Made in May"]]}, {"Read me": [["Column", "Meaning"], *ROWS[1:4]]}):
        assert cells(read_data(workbook(tmp_path, first | {"data": ROWS}))) == CELLS
    with pytest.raises(HowsureError, match=r"'few' has 3 rows, 'many' has 21 rows.*sheet="):
        read_data(workbook(tmp_path, {"few": ROWS[:3], "many": ROWS + ROWS[1:]}))


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for name, rows in {"lists": [["Old"], *"abcd"], "data": ROWS}.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        sheet.activate()
        book.get_worksheet_by_name("lists").hide()
    data, said = heard(path)
    assert cells(data) == cells(read_data(path, sheet=1)) == CELLS and not said
    assert read_data(path, sheet="lists").variables == ("Old",)


def test_a_merged_note_is_no_case(tmp_path):
    def merged(row, text):
        rows = [*ROWS[:row], [], *ROWS[row:]]
        return workbook(tmp_path, {"data": rows}, lambda sheet: sheet.merge_range(row, 0, row, 1, text))

    data, said = heard(merged(11, "Doses in mg"))
    assert cells(data) == CELLS and "Passed over the note" in said
    with pytest.raises(HowsureError, match=r"Row 7 .*'Second wave', merged across columns"):
        read_data(merged(6, "Second wave"))
    assert read_data(merged(6, "n/a")).missing == 2
    with pytest.raises(HowsureError, match=r"'Source: a survey'.*footnote"):
        read_data(workbook(tmp_path, {"data": [*ROWS, [], ["Source: a survey"]]}))


def test_error_cells_are_counted(tmp_path):
    def fail(sheet):
        sheet.write_formula("B2", "=1/0", None, "#DIV/0!")
        sheet.write_formula("B3", "=NA()", None, "#N/A")

    data, said = heard(workbook(tmp_path, {"data": ROWS}, fail))
    assert cells(data)["Dose"] == [None, None, *CELLS["Dose"][2:]] and "2 cells of '#DIV/0!', '#N/A'" in said


def test_stray_cells(tmp_path):
    assert cells(read_data(workbook(tmp_path, {"data": ROWS}, lambda sheet: sheet.write("H40", "check")))) == CELLS
    path = workbook(tmp_path, {"data": ROWS, "other": ROWS}, lambda sheet: sheet.write("XAA900000", 1))
    with pytest.raises(TooLargeError, match=r"'other'.*XAA900000"):
        read_data(path)
    assert cells(read_data(path, sheet="data")) == CELLS


@pytest.mark.parametrize("span", [1, 2])
def test_an_opendocument_sheet(span, tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="{1}" table:number-rows-spanned="{0}"/>'
    rows = "".join(f"<table:table-row>{cell.format(span, text)}</table:table-row>" for text in "xab")
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="one">{rows}</table:table></office:body>'
        )
    if span == 1:
        assert cells(read_data(tmp_path / "book.ods")) == {"x": ["a", "b"]}
    else:
        with pytest.raises(HowsureError, match="merged across rows"):
            read_data(tmp_path / "book.ods")
