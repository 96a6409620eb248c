"""SPSS, Stata and SAS files, through pyreadstat, with what they declare: types, formats, labels and missing codes."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from howsure.core.errors import HowsureError, import_extra
from howsure.core.files import reading
from howsure.io.foreign.dates import as_dates
from howsure.io.foreign.table import ForeignTable
from howsure.io.foreign.value_labels import Meaning, meaning_of

_FORMATS = {
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
EXTENSIONS = tuple(_FORMATS)
_ICONV_NAMES = {"mac-roman": "MACINTOSH", "utf-8-sig": "UTF-8", "shift_jis": "SHIFT_JIS"}


def read(path: Path, encoding: str | None) -> ForeignTable:
    pyreadstat = import_extra("pyreadstat", "foreign", "Reading SPSS, Stata and SAS files")
    program, function = _FORMATS[path.suffix.lower()]
    options = {"output_format": "dict"}
    if encoding and function != "read_por":
        options["encoding"] = _iconv_name(encoding)
    with reading(path):
        path.open("rb").close()
    try:
        # Its own conversion knows few formats, and one impossible date would block the whole file.
        columns, about = getattr(pyreadstat, function)(path, disable_datetime_conversion=True, **options)
        labels, missing = about.variable_value_labels, {}
        if function == "read_sav":  # it names the missing codes only when asked to leave them in the data
            missing = pyreadstat.read_sav(path, metadataonly=True, user_missing=True, **options)[1].missing_ranges
        if program == "SAS" and (catalog := _catalog(path)):
            found = pyreadstat.read_sas7bcat(catalog, **options)[1].value_labels
            formats = {_format_name(name): own for name, own in found.items()}
            labels = {name: formats.get(_format_name(own), {}) for name, own in about.original_variable_types.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise HowsureError(
            f"{path} can't be read as a file from {program}: {error}. Check that it is whole, or give its encoding "
            'if it has accents, such as encoding="cp1252" (--encoding cp1252).'
        ) from error
    return _table(columns, about, program, labels, missing)


def _iconv_name(encoding: str) -> str:
    """ReadStat decodes with iconv, which knows few of Python's spellings, such as latin-1."""
    name = codecs.lookup(encoding).name
    return _ICONV_NAMES.get(name) or name.upper().replace("_", "-").replace("ISO8859", "ISO-8859")


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((catalog for catalog in beside if catalog.is_file()), None)


def _format_name(display: str | None) -> str:
    """Without its width: $SEX for $sex8."""
    return (display or "").upper().rstrip("0123456789.")


def _table(
    columns: Mapping[str, Any], about: Any, program: str, labels: Mapping[str, Any], missing: Mapping[str, Any]
) -> ForeignTable:
    series, meanings, texts, dates = [], dict[str, Meaning](), set(), set()
    for name, raw in columns.items():
        storage, display = about.readstat_variable_types[name], about.original_variable_types.get(name) or ""
        cells, is_text = _cells(raw, storage), storage == "string"
        if not is_text and (column := as_dates(name, cells, program, display)) is not None:
            dates.add(name)
            series.append(column)
            continue
        if named := _named(labels.get(name, {}), missing.get(name, []), is_text):
            meanings[name] = meaning_of(set(cells) - {None}, named)
        if name in meanings and (spelt := meanings[name].texts):
            series.append(pl.Series(name, [spelt.get(cell) for cell in cells], pl.String))
        else:
            kind = pl.String if is_text else pl.Int64 if storage.startswith("int") else pl.Float64
            series.append(pl.Series(name, cells, kind))
        texts |= {name} if is_text else set()
    return ForeignTable(
        pl.DataFrame(series),
        states={name: tuple(own.texts.values()) for name, own in meanings.items() if own.closed},
        aliases={name: own.aliases for name, own in meanings.items() if own.aliases},
        non_answers={name: own.non_answers for name, own in meanings.items() if own.non_answers},
        texts=texts,
        dates=dates,
    )


def _cells(raw: Any, storage: str) -> list[Any]:
    cells = [None if cell != cell or cell == "" else cell for cell in raw]
    if storage != "float":
        return cells
    # Stata's default type has 32 bits, and its 0.1 is 0.10000000149 in 64.
    meant = {cell: float(str(np.float32(cell))) for cell in set(cells) if cell is not None and cell % 1}
    return [meant.get(cell, cell) for cell in cells]


def _named(labels: Mapping[Any, str], missing: list[dict[str, Any]], is_text: bool) -> dict[Any, str]:
    """The labels of the codes that are not declared missing."""
    return {
        code: name.strip()
        for code, name in labels.items()
        # A letter among numbers is one of Stata's and SAS's own missing values, .a to .z.
        if isinstance(code, str) == is_text and code == code and name.strip()
        if not any(isinstance(span["lo"], str) == is_text and span["lo"] <= code <= span["hi"] for span in missing)
    }
