"""Tables in Excel and OpenDocument workbooks."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl

from howsure.core.errors import HowsureError, TooLargeError, import_extra, listing, unknown_name
from howsure.io.tables.coding.spelling import is_usual_marker
from howsure.io.tables.options import CheckedOptions
from howsure.io.tables.sources.frames import PolarsSource, cell_text, series_of
from howsure.io.tables.sources.layout import find_heading
from howsure.io.tables.sources.source import Source, column_names

_SAMPLE_ROWS = 250
_MOST_EMPTY_CELLS = 2**22  # the parser takes memory for every cell up to the last that is used
_USED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_NOTES = re.compile(r"read ?me|notes?|about|info|contents|cover|code ?book|legend|instructions|metadata", re.IGNORECASE)


def open_workbook(path: Path, name: str, options: CheckedOptions) -> Source:
    calamine = import_extra("python_calamine", "excel", "Reading a workbook")
    try:
        with path.open("rb") as file, calamine.load_workbook(file) as book:
            every = [own for own in book.sheets_metadata if own.typ == calamine.SheetTypeEnum.WorkSheet]
            sheets = [own.name for own in every if own.visible == calamine.SheetVisibleEnum.Visible]
            numbered = {str(number): own for number, own in enumerate(sheets, 1)} | {
                own.name: own.name for own in every
            }
            if options.sheet is not None and str(options.sheet) not in numbered:
                raise unknown_name("sheet of this workbook", options.sheet, [own.name for own in every])
            offered = sheets if options.sheet is None else [numbered[str(options.sheet)]]
            if not offered:
                raise HowsureError(f"{name} has no visible sheet of cells. Name a hidden one with sheet= (--sheet).")
            _check_cells(path, name, offered)
            merges = not _is_opendocument(path)  # whose merged cells the parser can't list
            sheet = _choose_sheet([book.get_sheet_by_name(own, load_merged_cells=merges) for own in offered], name)
            source = _read(sheet, sheet.merged_cell_ranges if merges else [], name, options)
    except (calamine.CalamineError, BadZipFile, ElementTree.ParseError) as error:
        raise HowsureError(
            f"Can't read {name} as a workbook: {error}. Unpack it if it is a zip archive, or save it again as .xlsx."
        ) from error
    if len(offered) > 1:
        source.notices.append(
            f"Read the sheet {sheet.name!r} of {name}, which has {listing(sheets)}. Choose with sheet= (--sheet)."
        )
    return source


def _is_opendocument(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def _check_cells(path: Path, name: str, sheets: list[str]) -> None:
    """Refuse what the parser can't manage: a cell far from the rest, and OpenDocument's merged rows."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        parts = archive.namelist()
        if "content.xml" in parts and re.search(rb'number-rows-spanned="(?!1")', archive.read("content.xml")):
            raise HowsureError(f"{name} has cells merged across rows. Save it as .xlsx, or fill in each cell.")
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(parts):
            return
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            part = next((targets.get(value) for key, value in sheet.items() if key.endswith("}id")), None)
            if sheet.get("name") not in sheets or part not in parts:
                continue
            used, letters, height = 0, {b"A"}, 0
            with archive.open(str(part)) as xml:
                while block := xml.read(2**22):
                    cells = _USED_CELL.findall(block + xml.readline(2**8))
                    letters.update(letter for letter, _ in cells)
                    used, height = used + len(cells), max([height, *(int(row) for _, row in cells)])
            last = max(letters, key=lambda letter: (len(letter), letter))
            width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(last)))
            if width * height > _MOST_EMPTY_CELLS + 10 * used:
                raise TooLargeError(
                    f"Sheet {sheet.get('name')!r} of {name} reaches to {last.decode()}{height}, far beyond its table. "
                    "Delete the stray cells there, or choose another sheet with sheet= (--sheet)."
                )


def _choose_sheet(sheets: list[Any], name: str) -> Any:
    """The first that holds a table rather than notes."""
    filled = [own for own in sheets if own.height] or sheets
    tables = [own for own in filled if own.height > 2 and not _NOTES.search(own.name)] or filled
    tables = [own for own in tables if own.width > 1] or tables
    if not tables or 5 * tables[0].height < max(own.height for own in tables):
        sizes = ", ".join(f"{own.name!r} has {own.height:,} rows" for own in filled)
        raise HowsureError(f"It is not clear which sheet of {name} holds the data: {sizes}. Give sheet= (--sheet).")
    return tables[0]


def _read(sheet: Any, merged: list[Any], name: str, options: CheckedOptions) -> Source:
    rows, skipped = sheet.to_python(skip_empty_area=False, preserve_errors=True), options.skip_rows or 0
    left = sheet.start[1] if sheet.start else 0
    top = [[cell_text(_shown(cell)) for cell in row[left:]] for row in rows[skipped : skipped + _SAMPLE_ROWS]]
    heading = find_heading(top, options, name)
    start = skipped + heading.start
    merged = [own for own in merged if start <= own[0][0] < len(rows)]
    notices = _take_out_footnotes(rows, merged, start, name)
    for (first, low), (last, high) in merged:
        for row in rows[first : last + 1]:
            row[low : high + 1] = rows[first][low : low + 1] * len(row[low : high + 1])
    # Past the last name, an empty column ends the table.
    named = left + max(place for place, own in enumerate(["?", *heading.names]) if own)
    right = next((at for at in range(named, len(rows[0])) if all(row[at] == "" for row in rows)), len(rows[0]))
    body = [row[left:right] for row in rows[start:]]
    body = [row for row in body if options.keep_empty_rows or any(str(cell).strip() for cell in row)]
    names = column_names(name, heading.names[: right - left])
    columns = [series_of(own, [_typed(_shown(row[place])) for row in body]) for place, own in enumerate(names)]
    source = PolarsSource(pl.DataFrame(columns), name)
    source.unnamed = {filled for filled, own in zip(names, heading.names, strict=False) if not own}
    source.notices = [*heading.notices, *notices]
    return source


def _take_out_footnotes(rows: list[list[Any]], merged: list[Any], start: int, name: str) -> list[str]:
    """Text that is merged across columns, alone in its row, is a note below the table or a heading within it."""
    lone, end = {}, len(rows)
    for (first, low), (_, high) in merged:
        filled = [place for place, cell in enumerate(rows[first]) if cell != ""]
        if high > low and filled == [low] and isinstance(text := rows[first][low], str) and not is_usual_marker(text):
            lone[first] = low
    cases = [row for at, row in enumerate(rows[start:], start) if at not in lone]
    values = {low: {str(row[low]) for row in cases} for low in set(lone.values())}  # what a case also has is no note
    notes = {at: rows[at][low] for at, low in sorted(lone.items()) if rows[at][low] not in values[low]}
    while end > start and (end - 1 in notes or all(cell == "" for cell in rows[end - 1])):
        end -= 1
    if not notes:
        return []
    at, text = next(iter(notes.items()))
    if at < end:
        raise HowsureError(
            f"Row {at + 1:,} of {name} has only {text[:60]!r}, merged across columns, and looks like a heading or a "
            "note. Remove such rows, or make what they say a column."
        )
    del rows[end:]
    return [f"Passed over the note below the table in {name}, starting {text[:60]!r}."]


def _shown(cell: Any) -> Any:
    """An error as its text, such as #N/A, so that it is counted as in a CSV."""
    return getattr(cell, "value", cell)


def _typed(cell: Any) -> object:
    """A workbook's numbers are all floats."""
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if whole else None if cell == "" else cell
