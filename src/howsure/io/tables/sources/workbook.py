"""Tables in Excel and OpenDocument workbooks."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl

from howsure.core.errors import HowsureError, TooLargeError, import_extra, listing, unknown_name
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
            sheets = [own.name for own in book.sheets_metadata if own.typ == calamine.SheetTypeEnum.WorkSheet]
            numbered = {str(number): own for number, own in enumerate(sheets, 1)} | {own: own for own in sheets}
            if options.sheet is not None and str(options.sheet) not in numbered:
                raise unknown_name("sheet of this workbook", options.sheet, sheets)
            offered = sheets if options.sheet is None else [numbered[str(options.sheet)]]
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
    rows, skipped = sheet.to_python(skip_empty_area=False), options.skip_rows or 0
    left = sheet.start[1] if sheet.start else 0
    top = [[cell_text(cell) for cell in row[left:]] for row in rows[skipped : skipped + _SAMPLE_ROWS]]
    heading = find_heading(top, options, name)
    start = skipped + heading.start
    for (first, low), (last, high) in merged:
        for row in rows[first : last + 1] if first >= start else ():
            row[low : high + 1] = rows[first][low : low + 1] * len(row[low : high + 1])
    # Past the last name, an empty column ends the table.
    named = left + max(place for place, own in enumerate(["?", *heading.names]) if own)
    right = next((at for at in range(named, len(rows[0])) if all(row[at] == "" for row in rows)), len(rows[0]))
    body = [row[left:right] for row in rows[start:]]
    body = [row for row in body if options.keep_empty_rows or any(str(cell).strip() for cell in row)]
    names = column_names(name, heading.names[: right - left])
    columns = [series_of(own, [_typed(row[place]) for row in body]) for place, own in enumerate(names)]
    source = PolarsSource(pl.DataFrame(columns), name)
    source.unnamed = {filled for filled, own in zip(names, heading.names, strict=False) if not own}
    source.notices = heading.notices
    return source


def _typed(cell: Any) -> object:
    """A workbook's numbers are all floats."""
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if whole else None if cell == "" else cell
