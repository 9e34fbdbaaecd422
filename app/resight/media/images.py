"""Still pictures, whatever way they were saved, as upright RGB crops."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from resight.domain import limits
from resight.domain.arrays import Crop
from resight.domain.errors import InvalidInputError, ResightError, TooLargeError
from resight.domain.uploads import Box, pixels_of
from resight.media.resize import shrink

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "PPM")
CLIP_FORMATS = "MP4, MOV, MKV, WebM, AVI, MPEG-TS"
LARGEST = (256, 128)
"""No network here sees more than this (height, width), so no crop is held at more."""
KEPT = (192, 96)
_WHITES = (1, *(2**bits - 1 for bits in (8, 10, 12, 14, 16)))
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Sizes are checked against `limits` before any pixel is decoded.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.")


def open_picture(name: str, content: bytes) -> Image.Image:
    """Read and check the header alone."""
    if not content:
        raise InvalidInputError("empty_file", f"{name}: the file is empty")
    with reading(name):
        picture = Image.open(io.BytesIO(content), formats=FORMATS)
    check_size(name, *picture.size, limits.PICTURE_PIXELS)
    return picture


def small_jpeg(content: bytes) -> Crop | None:
    """Decode a tracker's usual crop to the pixels that Pillow would give, three times as fast.

    None leaves it to Pillow: it is large, may be turned, or is damaged or no JPEG at all.
    """
    if len(content) > 2**17 or b"Exif" in content or b"Orientation" in content:
        return None
    with contextlib.suppress(ValueError):
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        sized = limits.SMALLEST_SIDE <= min(height, width) <= max(height, width) <= 2 * max(LARGEST)
        if sized and colours in ("YCbCr", "Gray"):
            return shrink(simplejpeg.decode_jpeg(content), *LARGEST)
    return None


def frame_count(name: str, picture: Image.Image) -> int:
    """Of an animation or a file of pages. A camera's MPO is one photograph, with its previews."""
    with reading(name):
        return 1 if picture.format == "MPO" else int(getattr(picture, "n_frames", 1))


def check_size(name: str, width: int, height: int, most_pixels: int) -> None:
    if min(width, height) < limits.SMALLEST_SIDE:
        detail = f"{name}: {width}x{height} is under {limits.SMALLEST_SIDE} pixels on a side"
        raise InvalidInputError("too_few_pixels", detail)
    if width * height > most_pixels:
        detail = f"{name}: {width}x{height} is over the limit of {most_pixels:,} pixels"
        raise TooLargeError("too_many_pixels", detail)


def check_footage(name: str, width: int, height: int, frames: int) -> None:
    check_size(name, width, height, limits.CLIP_FRAME_PIXELS)
    if frames > limits.FRAMES:
        raise TooLargeError("too_many_frames", f"{name}: it has over {limits.FRAMES:,} frames")
    if frames * width * height > limits.REQUEST_PIXELS:
        detail = f"{name}: it has over {limits.REQUEST_PIXELS:,} pixels in all"
        raise TooLargeError("too_many_pixels", detail)


def decode_picture(name: str, picture: Image.Image) -> Crop:
    with reading(name), contextlib.closing(picture):
        # A large JPEG is decoded at a fraction of its size. It may yet be turned, hence a square.
        picture.draft("RGB", (2 * max(LARGEST),) * 2)
        return _crop(picture)


def decode_animation(name: str, picture: Image.Image) -> tuple[list[Crop], float | None]:
    """Return the frames, and their rate where the file gives one."""
    count, frames, milliseconds = frame_count(name, picture), [], 0.0
    with reading(name), contextlib.closing(picture):
        for frame in ImageSequence.Iterator(picture):
            check_footage(name, *frame.size, count)
            frames.append(_crop(frame))
            milliseconds += frame.info.get("duration", 0)
    return frames, 1000 * len(frames) / milliseconds if milliseconds > 0 else None


def read_crop(path: Path) -> Crop:
    return decode_picture(str(path), open_picture(str(path), path.read_bytes()))


def cut_boxes(name: str, picture: Image.Image, boxes: Sequence[Box]) -> list[Crop]:
    """A box may reach past the picture's edges, as long as enough of it is inside."""
    with reading(name), contextlib.closing(picture):
        whole, crops = upright(picture), []
    height, width = whole.shape[:2]
    for left, top, across, down in boxes:
        crop = whole[pixels_of((left, top, across, down))]
        if min(crop.shape[:2]) < limits.SMALLEST_SIDE:
            detail = (
                f"{name}: the box {left:g},{top:g},{across:g},{down:g} lies outside the "
                f"{width}x{height} picture; a box is left,top,width,height"
            )
            raise InvalidInputError("box_outside", detail)
        crops.append(shrink(crop, *LARGEST).copy())
    return crops


def upright(picture: Image.Image) -> Crop:
    picture.load()
    # Pillow's own `exif_transpose` writes the tags back, and fails on ones that cameras mistype.
    try:
        turn = _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        turn = None
    return _rgb(picture if turn is None else picture.transpose(turn))


def _crop(picture: Image.Image) -> Crop:
    return shrink(upright(picture), *LARGEST)


def _rgb(picture: Image.Image) -> Crop:
    if picture.mode[0] in "IF":  # deep grey, which `convert` would clip at 255
        levels = np.nan_to_num(np.array(picture, np.float32), copy=False)
        # Sensors of 10 to 14 bits write 16-bit files, so white is the least that holds the data.
        brightest = levels.max()
        levels *= 255 / next((white for white in _WHITES if brightest <= white), brightest)
        picture = Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:  # what is under a transparent pixel is not the picture
        backdrop = Image.new("RGBA", picture.size, (128, 128, 128))
        picture = Image.alpha_composite(backdrop, picture.convert("RGBA"))
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


@contextlib.contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except (ResightError, MemoryError):
        raise
    except UnidentifiedImageError:
        detail = f"{name}: not a picture ({', '.join(FORMATS)}), a zip, or a clip ({CLIP_FORMATS})"
        raise InvalidInputError("not_an_image", detail) from None
    except Exception as error:  # Pillow's decoders raise many unrelated types
        detail = f"{name}: the picture is damaged or cut short ({error})"
        raise InvalidInputError("damaged_image", detail) from None


def encode_jpeg(crop: Crop) -> bytes:
    """A small copy to keep. It carries none of the original's metadata."""
    buffer = io.BytesIO()
    Image.fromarray(shrink(crop, *KEPT)).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
