"""Vectors and their labels as an .npz, which is a fifth the size of JSON. NumPy is not needed."""

import io
import struct
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from resight.client.pictures import Array, is_array
from resight.domain.errors import InvalidInputError

Vectors = Array | Sequence[Sequence[float]] | Sequence[Array]
"""Rows x dimensions."""


def npz(vectors: Any, counts: Any, columns: Mapping[str, Iterable[Any] | None]) -> bytes:
    """Without `counts`, each row is a tracklet."""
    shape, content = _floats(vectors)
    sizes = [1] * shape[0] if counts is None else list(counts)
    members = {
        "vectors": _npy("<f4", shape, content),
        "counts": _npy("<i8", (len(sizes),), struct.pack(f"<{len(sizes)}q", *sizes)),
        **{name: _strings(name, column) for name, column in columns.items() if column is not None},
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(f"{name}.npy", member)
    return buffer.getvalue()


def _floats(vectors: Any) -> tuple[tuple[int, ...], bytes]:
    if is_array(vectors) and vectors.ndim == 2 and vectors.dtype.kind in "fiu":
        return vectors.shape, vectors.astype("<f4", copy=False).tobytes()
    try:
        row = struct.Struct(f"<{len(vectors[0])}f")
        return (len(vectors), len(vectors[0])), b"".join(row.pack(*one) for one in vectors)
    except (struct.error, TypeError, LookupError, OverflowError):
        detail = "vectors: give one or more rows of numbers, all of one length and within float32"
        raise InvalidInputError("bad_vectors", detail) from None


def _strings(name: str, column: Iterable[Any]) -> bytes:
    if isinstance(column, str):
        raise InvalidInputError("invalid_field", f"{name}: give a list, with one for each tracklet")
    texts = [
        one.isoformat() if isinstance(one, datetime) else "" if one is None else str(one)
        for one in column
    ]
    width = max(map(len, texts), default=0) or 1
    content = "".join(text.ljust(width, "\0") for text in texts)
    return _npy(f"<U{width}", (len(texts),), content.encode("utf-32-le", "surrogatepass"))


def _npy(dtype: str, shape: tuple[int, ...], content: bytes) -> bytes:
    header = repr({"descr": dtype, "fortran_order": False, "shape": shape}).ljust(117) + "\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + content
