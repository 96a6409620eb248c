"""Weka's ARFF, through liac-arff."""

import re
from pathlib import Path

import polars as pl

from howsure.core.errors import HowsureError, import_extra
from howsure.io.foreign.table import ForeignTable
from howsure.io.networks.source import NUMBER, File

_WEIGHTS = "ARFF weight"
_DECLARATION = re.compile(
    r"""@attribute\s+("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s{]+)\s*(\{.*\}|\w+)""", re.IGNORECASE
)
_COMMENT = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|(?<![^\s,'"}])%.*""")  # but 50% is a value
_NUMBERS = ("NUMERIC", "REAL")
_ROW_WEIGHT = re.compile(rf",\s*+\{{\s*+({NUMBER})\s*+\}}$")
# liac-arff knows no dates, and would cut the fraction off an "integer", which Weka keeps.
_READ_AS = {"date": "string", "integer": "numeric"}


def read(path: Path, encoding: str | None) -> ForeignTable:
    arff = import_extra("arff", "foreign", "Reading ARFF")
    lines, weights, dated = _plain_lines(File.read(path, encoding).decode().text)
    try:
        content = arff.load(lines)
    except (arff.ArffException, ValueError, IndexError) as error:
        problem = f"line {error.line}" if isinstance(error, arff.ArffException) else "a line"
        raise HowsureError(
            f"{path} can't be read as ARFF: {problem} is out of place or doesn't fit the @attribute lines. Correct it."
        ) from error
    kinds = dict(content["attributes"])
    columns = [
        pl.Series(name, [row[place] for row in content["data"]], pl.Float64 if kind in _NUMBERS else pl.String)
        for place, (name, kind) in enumerate(kinds.items())
    ]
    weighted = any(weight != 1 for weight in weights)
    return ForeignTable(
        pl.DataFrame([*columns, pl.Series(_WEIGHTS, weights)] if weighted else columns),
        _WEIGHTS if weighted else None,
        states={name: tuple(filter(None, own)) for name, own in kinds.items() if isinstance(own, list)},
        texts={name for name, own in kinds.items() if own == "STRING"},
        dates={name for name, is_date in zip(kinds, dated, strict=False) if is_date},
    )


def _plain_lines(text: str) -> tuple[list[str], list[float], list[bool]]:
    """The lines as liac-arff takes them, and what it doesn't: each row's weight, and which attributes are dates."""
    lines, weights, dated = [], [], []
    in_data = False
    for line in text.split("\n"):
        line = (_COMMENT.sub(r"\1", line) if "%" in line else line).strip()
        if not in_data and (declared := _DECLARATION.match(line)):
            dated.append(declared[2].lower() == "date")
            line = f"@attribute {declared[1]} {_READ_AS.get(declared[2].lower(), declared[2])}"
        elif not in_data and line.lower().startswith("@relation"):
            line = "@relation unnamed"
        elif not in_data:
            in_data = line.upper().startswith("@DATA")
        elif line := line.rstrip(", \t"):  # to Weka a comma is white space
            weight = _ROW_WEIGHT.search(line)
            weights.append(float(weight[1]) if weight else 1.0)
            line = line[: weight.start()] if weight else line
            if not set(line) & set(",{'\""):  # Weka also takes white space between cells
                line = ",".join(line.split())
        lines.append(line)
    return lines, weights, dated
