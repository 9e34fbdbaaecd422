"""Paths, bytes, PIL images and NumPy arrays as uploads, with neither library imported."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict

from resight.domain import limits
from resight.domain.errors import InvalidInputError
from resight.domain.uploads import Box, Upload, pixels_of
from resight.media.paths import read_uploads


class Array(Protocol):
    """A NumPy array."""

    @property
    def __array_interface__(self) -> Any: ...
    @property
    def shape(self) -> tuple[int, ...]: ...


class Image(Protocol):
    """A PIL image."""

    def getexif(self) -> Any: ...


File = str | os.PathLike[str] | bytes | Upload
Picture = File | Image | Array
Pictures = Picture | Iterable[Picture]
"""A path may be a folder of crops, and an array may be a stack of them."""
Boxes = Sequence[float] | Sequence[Sequence[float]] | Array
"""Left, top, width and height in pixels: one for all pictures, one for each, or many for one."""
ColourOrder = Literal["RGB", "BGR", "grey"]

_ORIENTATION = 0x0112


class Reading(TypedDict, total=False):
    """How pictures are to be read."""

    colour_order: ColourOrder | None
    box: Boxes | None
    fps: float | None


def picture_form(
    pictures: Pictures, options: dict[str, Any], prefix: str = ""
) -> tuple[list[tuple[str, str, bytes]], dict[str, Any]]:
    """Return a form's files, and `options` as its fields."""
    fields = dict(options)
    order, boxes = fields.pop("colour_order", None), _boxes(fields.pop(f"{prefix}box", None))
    found = list(_each(pictures, order))
    if not found:
        raise InvalidInputError("no_files", "there are no pictures to send")
    paired = len(boxes) == len(found) or 1 in (len(boxes), len(found))
    if boxes and paired and all(map(is_array, found)):  # a crop is a hundredth of a frame to send
        count = max(len(found), len(boxes))
        found = [_cut(found[n % len(found)], boxes[n % len(boxes)]) for n in range(count)]
    elif boxes:
        fields[f"{prefix}box"] = [",".join(map(str, box)) for box in boxes]
    uploads = (_upload(f"picture {n}", one, order) for n, one in enumerate(found))
    return [(f"{prefix}files", one.name, one.content) for one in uploads], fields


def is_array(value: object) -> bool:
    return hasattr(value, "dtype") and hasattr(value, "__array_interface__")


def _each(pictures: Any, order: str | None) -> Iterator[Any]:
    if isinstance(pictures, str | os.PathLike):
        yield from read_uploads(Path(pictures))
    elif isinstance(pictures, Upload | bytes | bytearray | memoryview):
        yield pictures
    elif is_array(pictures):
        yield from _frames(pictures, order)
    elif hasattr(pictures, "getexif"):
        yield pictures
    elif isinstance(pictures, Iterable) and not hasattr(pictures, "read"):
        for picture in pictures:
            # A camera may fill one buffer again, and an animation turns to its next frame.
            fleeting = isinstance(pictures, Iterator) and hasattr(picture, "copy")
            yield from _each(picture.copy() if fleeting else picture, order)
    else:
        kinds = "a path, bytes, a PIL image or a NumPy array"
        raise InvalidInputError("not_an_image", f"{type(pictures).__name__}: a picture is {kinds}")


def _frames(array: Any, order: str | None) -> Iterable[Any]:
    if order not in ("RGB", "BGR", "grey"):
        detail = (
            "colour_order: an array does not say which it has, so give 'RGB', 'BGR' (as from "
            "OpenCV) or 'grey'"
        )
        raise InvalidInputError("no_colour_order", detail)
    if array.dtype != "uint8":
        detail = f"the array is of {array.dtype}, and a picture is uint8, from 0 to 255"
        raise InvalidInputError("bad_array", detail)
    axes, wanted = (2, "(height, width)") if order == "grey" else (3, "(height, width, 3)")
    if array.ndim not in (axes, axes + 1) or (order != "grey" and array.shape[-1] != 3):
        detail = f"the array's shape is {array.shape}, and a picture in {order} is {wanted}"
        raise InvalidInputError("bad_array", detail)
    return [array] if array.ndim == axes else list(array)


def _boxes(boxes: Any) -> list[Box]:
    if boxes is None:
        return []
    try:
        several = boxes if hasattr(boxes[0], "__len__") else [boxes]
        return [(float(x), float(y), float(w), float(h)) for x, y, w, h in several]
    except (TypeError, ValueError, IndexError):
        detail = "box: give four numbers (left, top, width, height), or a list of such boxes"
        raise InvalidInputError("invalid_field", detail) from None


def _cut(array: Any, box: Box) -> Any:
    """The pixels that the server would cut."""
    left, top, across, down = (number if abs(number) < 1e6 else -1e6 for number in box)
    crop = array[pixels_of((left, top, across, down))]
    if min(crop.shape[:2]) < limits.SMALLEST_SIDE:
        detail = (
            f"box: {','.join(f'{number:g}' for number in box)} leaves under "
            f"{limits.SMALLEST_SIDE} pixels a side of the {array.shape[1]}x{array.shape[0]} "
            "picture; a box is left,top,width,height"
        )
        raise InvalidInputError("box_outside", detail)
    return crop


def _upload(name: str, picture: Any, order: str | None) -> Upload:
    if isinstance(picture, Upload):
        return picture
    if is_array(picture):
        return Upload(name, _ppm(picture[..., ::-1] if order == "BGR" else picture))
    return Upload(name, _saved(picture) if hasattr(picture, "getexif") else bytes(picture))


def _ppm(array: Any) -> bytes:
    """A header and the pixels: nothing is lost, and nothing has to be compressed or inflated."""
    height, width = array.shape[:2]
    pixels: bytes = array.tobytes()
    return b"P%d\n%d %d\n255\n" % (6 if array.ndim == 3 else 5, width, height) + pixels


def _saved(image: Any) -> bytes:
    """Uncompressed, with the depth, transparency and orientation that its file would have."""
    image.load()
    buffer, turn = io.BytesIO(), image.getexif().get(_ORIENTATION, 1)
    clear = image.mode[-1] in "Aa" or "transparency" in image.info
    if image.mode[0] not in "IF":
        image = image.convert("RGBA" if clear else "RGB")
    if image.mode == "RGB" and turn == 1:
        image.save(buffer, "PPM")
    else:
        image.save(buffer, "TIFF", compression="raw", tiffinfo={_ORIENTATION: turn})
    return buffer.getvalue()
