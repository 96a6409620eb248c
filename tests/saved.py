"""A model file as docs/formats.md describes it, read and written without howsure."""

import base64
import io
import json
import math
import zipfile

import numpy as np

from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members, packing=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", packing) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def document_of(path):
    """Of any format, with its arrays in place."""
    members = members_of(path) if zipfile.is_zipfile(path) else {"model.json": path.read_bytes()}
    numbers = {
        name[:-4]: np.load(io.BytesIO(content)).T.copy().view(np.dtype(name[:-4]).newbyteorder("<")).ravel()
        for name, content in members.items()
        if name.endswith(".npy")
    }

    def array(entry):
        if entry.keys() == {"shape", "float64"}:
            return np.frombuffer(base64.b64decode(entry["float64"]), "<f8").reshape(entry["shape"])
        if len(entry) == 1 and (kind := next(iter(entry))) in numbers:
            first, *shape = entry[kind]
            return numbers[kind][first : first + math.prod(shape)].reshape(shape)
        return entry

    return json.loads(members["model.json"], object_hook=array)
