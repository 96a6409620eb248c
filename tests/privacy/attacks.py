"""What a reader could try on a model file or a page, with no help from howsure."""

import base64
import re
import zlib
from collections import Counter

import numpy as np

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")


def _leaves(part):
    if isinstance(part, dict | list):
        for item in part.values() if isinstance(part, dict) else part:
            yield from _leaves(item)
    elif isinstance(part, str):
        yield np.array(_spelt(part))
    elif part is not None:
        yield np.ravel(part)


def _spelt(text):
    """Commas may part thousands, or the items of a list."""
    both = _NUMBER.findall(text) + _NUMBER.findall(text.replace(",", " "))
    return [float(number.replace(",", "")) for number in both]


def numbers_in(document, kinds=(np.float32, np.float64, np.int64, np.int16)):
    return np.concatenate([leaf for leaf in _leaves(document) if leaf.dtype in kinds], dtype=np.float64)


def numbers_on(page):
    """In its text, and in the floats that it packs for the explorer."""
    packed = re.findall(r'"floats": ?"([^"]*)"', page)
    planes = [np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8).reshape(4, -1) for text in packed]
    floats = [part.T.copy().view("<f4").ravel() for part in planes]
    return np.concatenate([_spelt(re.sub(r"[\w+/]{200,}", "", page)), *floats], dtype=np.float64), len(packed)


def found_among(secrets, numbers, digits=7):
    """The secrets that some number gives to so many digits."""
    numbers, secrets = np.unique(np.abs(numbers[np.isfinite(numbers)])), np.asarray(secrets, float)
    low, high = (np.searchsorted(numbers, secrets * (1 + side * 10.0**-digits)) for side in (-1, 1))
    return secrets[high > low]


def weights_in(document, weights):
    """As they were given, with a mean of 1, or as shares."""
    numbers, weights = numbers_in(document, (np.float64,)), np.asarray(weights)
    return max(len(found_among(weights / unit, numbers, 10)) for unit in (1, weights.mean(), weights.sum()))


def coded(document, frame):
    """(rows, variables), with numbers in their bins and -1 for a blank."""
    columns = []
    for variable in document.get("variables") or document["network"]["variables"]:
        cells = frame[variable["name"]].to_list()
        if variable["cuts"] is None:
            columns.append([-1 if cell is None else variable["states"].index(str(cell)) for cell in cells])
        else:
            columns.append([-1 if cell is None else np.searchsorted(variable["cuts"], cell) for cell in cells])
    return np.array(columns).T


def _tables(document):
    """Each family's positions with its counts, which for worlds come from the mean of their tables."""
    if document["version"] == 1:
        sizes = [len(variable["states"]) for variable in document["network"]["variables"]]
        for member in document["alternatives"]:
            families = [[*parents, child] for child, parents in enumerate(member["parents"])]
            ends = np.cumsum([np.prod([sizes[at] for at in family]) for family in families])
            yield from zip(families, np.split(np.array(member["counts"]), ends[:-1]), strict=True)
        return
    for member in (document["main"], *document["pool"], *document.get("refits", ())):
        for child, place in enumerate([] if member["own_variables"] else member["locals"]):
            if (counts := document["locals"][place].get("counts")) is not None:
                yield [*member["parents"][child], child], np.ravel(counts)


def small_counts_in(document, frame):
    """The rows that a table outside the model's own graph has in a cell of under five, by the table's width."""
    rows, found = coded(document, frame), Counter()
    sizes = [len(variable["states"]) for variable in document.get("variables") or document["network"]["variables"]]
    own = [{*parents, child} for child, parents in enumerate((document.get("main") or document["network"])["parents"])]
    for family, counts in _tables(document):
        if not any({*family} <= listed for listed in own):
            cells = np.ravel_multi_index(rows[(rows >= 0).all(axis=1)][:, family].T, [sizes[at] for at in family])
            true = np.bincount(cells, minlength=len(counts))
            small = (true > 0) & (true < 5)
            # One or two such cells follow from the total.
            if small.sum() > 2:
                found[len(family)] = max(found[len(family)], int(true[small & (np.abs(counts - true) < 1e-6)].sum()))
    return +found


def edge(members, others):
    """The chance that a row of the table scores above a stranger, where 0.5 is a guess."""
    return float((np.sign(np.subtract.outer(members, others)).mean() + 1) / 2)
