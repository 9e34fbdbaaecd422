"""Still pictures, whatever way they were saved, as upright RGB crops."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from resight.domain import limits
from resight.domain.arrays import Crop
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.media.resize import shrink

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "PPM")
LARGEST = (256, 128)
"""No network here sees more than this (height, width), so no crop is held at more."""
KEPT = (192, 96)

# Sizes are checked against `limits` before any pixel is decoded.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.")


def open_picture(name: str, content: bytes) -> Image.Image:
    """Read and check the header alone."""
    if not content:
        raise InvalidInputError("empty_file", f"{name}: the file is empty")
    try:
        picture = Image.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError:
        detail = f"{name}: not a picture in a known format ({', '.join(FORMATS)})"
        raise InvalidInputError("not_an_image", detail) from None
    except Exception as error:
        raise _damaged(name, error) from None
    check_size(name, *picture.size, limits.PICTURE_PIXELS)
    return picture


def check_size(name: str, width: int, height: int, most_pixels: int) -> None:
    if min(width, height) < limits.SMALLEST_SIDE:
        detail = f"{name}: {width}x{height} is under {limits.SMALLEST_SIDE} pixels on a side"
        raise InvalidInputError("too_few_pixels", detail)
    if width * height > most_pixels:
        detail = f"{name}: {width}x{height} is over the limit of {most_pixels:,} pixels"
        raise TooLargeError("too_many_pixels", detail)


def decode_picture(name: str, picture: Image.Image, largest: tuple[int, int] = LARGEST) -> Crop:
    try:
        # A large JPEG is decoded at a fraction of its size. It may yet be turned, hence a square.
        picture.draft("RGB", (2 * max(largest),) * 2)
        ImageOps.exif_transpose(picture, in_place=True)
        return shrink(_rgb(picture), *largest)
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many unrelated types
        raise _damaged(name, error) from None
    finally:
        picture.close()


def read_crop(path: Path, largest: tuple[int, int] = LARGEST) -> Crop:
    return decode_picture(str(path), open_picture(str(path), path.read_bytes()), largest)


def _rgb(picture: Image.Image) -> Crop:
    if picture.mode[0] in "IF":  # deep grey, which `convert` would clip at 255
        levels = np.nan_to_num(np.asarray(picture, np.float64))
        if picture.mode != "F":
            levels = levels / 257
        elif levels.max() <= 1:
            levels = levels * 255
        picture = Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:  # what is under a transparent pixel is not the picture
        backdrop = Image.new("RGBA", picture.size, (128, 128, 128))
        picture = Image.alpha_composite(backdrop, picture.convert("RGBA"))
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _damaged(name: str, error: Exception) -> InvalidInputError:
    return InvalidInputError(
        "damaged_image", f"{name}: the picture is damaged or cut short ({error})"
    )


def encode_jpeg(crop: Crop) -> bytes:
    """A small copy to keep. It carries none of the original's metadata."""
    buffer = io.BytesIO()
    Image.fromarray(shrink(crop, *KEPT)).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
