"""Callers' own vectors, from an .npz file or from JSON."""

import io
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib import format as npy

from resight.domain import limits
from resight.domain.arrays import Floats, Ints
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.uploads import Upload
from resight.media.archives import is_zip, open_zip, read_member

_HEADERS = {(1, 0): npy.read_array_header_1_0, (2, 0): npy.read_array_header_2_0}


def read_npz(upload: Upload) -> dict[str, Any]:
    """Return `vectors` as an array and every other member as a list."""
    if not is_zip(upload.content):
        cause = (
            "not an .npz file; make one with numpy.savez" if upload.content else "the file is empty"
        )
        raise InvalidInputError("not_npz", f"{upload.name}: {cause}")
    fields: dict[str, Any] = {}
    with open_zip(upload) as archive:
        for member in archive.infolist():
            key = member.filename.removesuffix(".npy")
            array = _array(f"{upload.name}: {key}", read_member(archive, member))
            fields[key] = array if key == "vectors" else _listed(f"{upload.name}: {key}", array)
    return fields


def checked_vectors(name: str, values: Any, dimensions: int) -> Floats:
    """Return finite [rows, dimensions] float32."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise _bad(name, "the rows differ in length") from None
    if array.dtype.kind not in "fiu":
        raise _bad(name, "they must be numbers")
    if array.ndim != 2 or array.shape[1] != dimensions or not len(array):
        raise _bad(
            name,
            f"the shape is {array.shape}, and this gallery takes rows of {dimensions} dimensions",
        )
    lowest, highest = float(array.min()), float(array.max())  # NaN spreads to both
    if not (lowest >= -limits.VECTOR_MAGNITUDE and highest <= limits.VECTOR_MAGNITUDE):
        row = (~(np.abs(array.astype(np.float64)) <= limits.VECTOR_MAGNITUDE)).any(1).argmax()
        raise _bad(
            name, f"row {row} holds NaN, infinity or a value beyond {limits.VECTOR_MAGNITUDE:g}"
        )
    return np.ascontiguousarray(array, np.float32)


def checked_counts(name: str, counts: list[int], rows: int, columns: Mapping[str, int]) -> Ints:
    """`columns` gives the length of each field that must have one entry a tracklet."""
    if sum(counts) != rows:
        detail = f"{name}: counts add up to {sum(counts):,}, but vectors has {rows:,} rows"
        raise InvalidInputError("bad_counts", detail)
    for field, length in columns.items():
        if length != len(counts):
            detail = f"{name}: {field} has {length:,} entries for {len(counts):,} tracklets"
            raise InvalidInputError("bad_counts", detail)
    return np.array(counts, np.int64)


def _array(name: str, content: bytes) -> np.ndarray:
    """`np.load` allocates whatever a header claims, so the claim is held to the bytes present."""
    stream = io.BytesIO(content)
    try:
        shape, fortran, dtype = _HEADERS[npy.read_magic(stream)](stream)
    except Exception:  # the header is a Python literal, and fails in as many ways as one
        raise InvalidInputError("not_npz", f"{name}: not a NumPy array") from None
    if dtype.hasobject:
        detail = (
            f"{name}: pickled objects are never loaded; save plain arrays, e.g. with .astype(str)"
        )
        raise InvalidInputError("pickled_array", detail)
    if (
        not dtype.itemsize
        or min(shape, default=0) < 0
        or math.prod(shape) * dtype.itemsize != len(content) - stream.tell()
    ):
        raise InvalidInputError("not_npz", f"{name}: its data does not fill the shape {shape}")
    array = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return array.reshape(shape, order="F" if fortran else "C")


def _listed(name: str, array: np.ndarray) -> list[Any]:
    if array.ndim != 1:
        raise InvalidInputError("bad_counts", f"{name}: it must have one entry a tracklet")
    if len(array) > limits.BATCH_TRACKLETS:
        detail = f"{name}: over the limit of {limits.BATCH_TRACKLETS:,} tracklets a call"
        raise TooLargeError("too_many_tracklets", detail)
    if array.dtype.kind == "M":  # it has no offset, and is refused for that like any such time
        array = np.datetime_as_string(array)
    if (
        array.dtype.kind == "U"
        and array.view(array.dtype.str[0] + "u4").max(initial=0) > sys.maxunicode
    ):
        raise InvalidInputError("not_npz", f"{name}: it holds characters that are not Unicode")
    values: list[Any] = array.tolist()
    return values


def _bad(name: str, cause: str) -> InvalidInputError:
    return InvalidInputError("bad_vectors", f"{name}: vectors: {cause}")
