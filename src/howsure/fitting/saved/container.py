"""A document of text and arrays, as a zip archive: `model.json`, and one NumPy file for each type of number."""

import base64
import io
import json
import math
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np

from howsure.core.errors import TooLargeError
from howsure.core.limits import MAX_MODEL_BYTES, readable_bytes

Document = dict[str, Any]
DAMAGED = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    OSError,
    TokenError,
    SyntaxError,
)
ZIP_OPENING = b"PK\x03\x04"
_TEXT = "model.json"
_TYPES = ("float64", "float32", "int16")
_MOST_TEXT_BYTES = 2**27  # parsed, it takes some twenty times as much
_MOST_AXES = 64


def packed(document: Document) -> bytes:
    """An array that stands in several places is written once."""
    parts: dict[str, list[np.ndarray]] = {kind: [] for kind in _TYPES}
    sizes, places, referred = dict.fromkeys(_TYPES, 0), dict[tuple[str, bytes], int](), 0

    def reference(array: np.ndarray | np.generic) -> Any:
        nonlocal referred
        if isinstance(array, np.generic):
            return array.item()
        kind, referred = _smallest_type(array), referred + array.size
        flat = array.astype(kind).ravel()
        if (key := (kind, flat.tobytes())) not in places:
            places[key], sizes[kind] = sizes[kind], sizes[kind] + len(flat)
            parts[kind].append(flat)
        return {kind: [places[key], *array.shape]}

    entries = {_TEXT: json.dumps(document, separators=(",", ":"), default=reference).encode()}
    for kind, arrays in parts.items():
        # Bytes of like weight lie together, which packs a quarter smaller.
        planes = np.concatenate([np.empty(0, kind), *arrays]).astype(np.dtype(kind).newbyteorder("<")).view(np.uint8)
        np.save(entry := io.BytesIO(), np.ascontiguousarray(planes.reshape(-1, np.dtype(kind).itemsize).T))
        entries[f"{kind}.npy"] = entry.getvalue()
    require_room(max(sum(map(len, entries.values())), 8 * referred))
    require_room(len(entries[_TEXT]), _MOST_TEXT_BYTES)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in entries.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # with no date, so that it repeats
    return content.getvalue()


def _smallest_type(array: np.ndarray) -> str:
    if array.dtype == np.float32:
        return "float32"
    is_small = np.abs(array, dtype=np.float64).max(initial=0) < 2**15
    return "int16" if is_small and np.array_equal(array, array.astype(np.int16)) else "float64"


def unpacked(content: bytes) -> Document:
    """Also from formats 1 and 2, which were JSON alone."""
    if not content.startswith(ZIP_OPENING):
        return json.loads(content, object_hook=_from_base64)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        require_room(sum(entry.file_size for entry in archive.infolist()))
        require_room(archive.getinfo(_TEXT).file_size, _MOST_TEXT_BYTES)
        present = [kind for kind in _TYPES if f"{kind}.npy" in archive.namelist()]
        numbers = {kind: _numbers(kind, _member(archive, f"{kind}.npy")) for kind in present}
        text, referred = _member(archive, _TEXT), 0

    def array(document: Document) -> Any:
        nonlocal referred
        if len(document) != 1 or (kind := next(iter(document))) not in _TYPES:
            return document
        first, *shape = document[kind]
        if not all(type(size) is int and size >= 0 for size in (first, *shape)) or len(shape) > _MOST_AXES:
            raise ValueError("no place and shape of an array")
        found = numbers[kind][first : first + math.prod(shape)].reshape(shape)
        # Many references may name the same numbers, and each becomes a copy. An empty array still has its rows.
        require_room((referred := referred + math.prod(size or 1 for size in shape)) * 8)
        return found

    return json.loads(text, object_hook=array)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more is unpacked than it declares. Only with deflate does zipfile keep to that."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("another kind of packing")
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _numbers(kind: str, entry: bytes) -> np.ndarray:
    """The bytes are counted here, as a header may claim any size."""
    np.lib.format.read_magic(file := io.BytesIO(entry))
    shape, by_columns, stated = np.lib.format.read_array_header_1_0(file)
    if shape[:-1] != (np.dtype(kind).itemsize,) or by_columns or stated != np.uint8:
        raise ValueError("no planes of bytes")
    planes = np.frombuffer(entry, np.uint8, offset=file.tell()).reshape(shape)
    return np.ascontiguousarray(planes.T).ravel().view(np.dtype(kind).newbyteorder("<"))


def require_room(size: int, limit: int = MAX_MODEL_BYTES) -> None:
    if size > limit:
        raise TooLargeError(
            f"Unpacked, this model's {'file' if limit == MAX_MODEL_BYTES else 'text'} takes {readable_bytes(size)}, "
            f"and the limit is {readable_bytes(limit)}. Fit fewer variables or worlds."
        )


def _from_base64(document: Document) -> Any:
    if document.keys() != {"shape", "float64"}:
        return document
    return np.frombuffer(base64.b64decode(document["float64"], validate=True), "<f8").reshape(document["shape"])
