"""A document of text and arrays, as a zip archive: `model.json`, and one NumPy file for each type of number."""

import base64
import io
import json
import math
import zipfile
import zlib
from typing import Any

import numpy as np

from howsure.core.errors import TooLargeError
from howsure.core.limits import MAX_MODEL_BYTES, readable_bytes

Document = dict[str, Any]
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)
ZIP_OPENING = b"PK\x03\x04"
_TEXT = "model.json"
_TYPES = ("float64", "float32", "int16")


def packed(document: Document) -> bytes:
    """An array that stands in several places is written once."""
    parts: dict[str, list[np.ndarray]] = {kind: [] for kind in _TYPES}
    sizes, places = dict.fromkeys(_TYPES, 0), dict[tuple[str, bytes], int]()

    def reference(array: np.ndarray) -> Document:
        is_small = np.abs(array, dtype=np.float64).max(initial=0) < 2**15 and np.array_equal(
            array, array.astype(np.int16)
        )
        kind = "float32" if array.dtype == np.float32 else "int16" if is_small else "float64"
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
    _require_room(sum(map(len, entries.values())))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in entries.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # with no date, so that it repeats
    return content.getvalue()


def unpacked(content: bytes) -> Document:
    """Also from formats 1 and 2, which were JSON alone."""
    if not content.startswith(ZIP_OPENING):
        return json.loads(content, object_hook=_from_base64)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _require_room(sum(entry.file_size for entry in archive.infolist()))
        numbers = {
            kind: _numbers(kind, archive.read(f"{kind}.npy")) for kind in _TYPES if f"{kind}.npy" in archive.namelist()
        }
        text, referred = archive.read(_TEXT), 0

    def array(document: Document) -> Any:
        nonlocal referred
        if len(document) != 1 or (kind := next(iter(document))) not in _TYPES:
            return document
        first, *shape = document[kind]
        _require_room((referred := referred + math.prod(shape)) * 8)
        return numbers[kind][first : first + math.prod(shape)].reshape(shape)

    return json.loads(text, object_hook=array)


def _numbers(kind: str, entry: bytes) -> np.ndarray:
    """The bytes are counted here, as a header may claim any size."""
    np.lib.format.read_magic(file := io.BytesIO(entry))
    shape = np.lib.format.read_array_header_1_0(file)[0]
    planes = np.frombuffer(entry, np.uint8, offset=file.tell()).reshape(shape)
    return np.ascontiguousarray(planes.T).ravel().view(np.dtype(kind).newbyteorder("<"))


def _require_room(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise TooLargeError(
            f"Unpacked, this model takes {readable_bytes(size)}, and the limit is {readable_bytes(MAX_MODEL_BYTES)}. "
            "Fit fewer variables or worlds."
        )


def _from_base64(document: Document) -> Any:
    if document.keys() != {"shape", "float64"}:
        return document
    return np.frombuffer(base64.b64decode(document["float64"], validate=True), "<f8").reshape(document["shape"])
