"""The uploads of one request as frames. A file's type comes from its content alone."""

from collections.abc import Sequence

from PIL.Image import Image

from resight.domain import limits
from resight.domain.arrays import Crop
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.uploads import Upload
from resight.media.archives import is_zip, unzip_crops
from resight.media.clips import Decoded, decode_clip, is_clip
from resight.media.images import (
    cut_boxes,
    decode_animation,
    decode_picture,
    frame_count,
    open_picture,
    small_jpeg,
)
from resight.media.threads import each_in_shares


def decode_tracklet(uploads: Sequence[Upload]) -> Decoded:
    """Decode crops in the order given, or one zip of crops, or one clip."""
    if len(uploads) == 1 and not uploads[0].boxes:
        (only,) = uploads
        if is_zip(only.content):
            uploads = unzip_crops(only)
        elif is_clip(only.content):
            return decode_clip(only)
        elif frame_count(only.name, picture := open_picture(only.name, only.content)) > 1:
            return Decoded(*decode_animation(only.name, picture))
    return Decoded(decode_pictures(uploads))


def decode_pictures(uploads: Sequence[Upload]) -> list[Crop]:
    """Every header is checked before any large picture is decoded, so that a refusal is quick."""
    small = each_in_shares(_small_jpeg, uploads, least=16)
    rest = [upload for upload, crop in zip(uploads, small, strict=True) if crop is None]
    opened, crops = iter(_opened(rest)), []
    for upload, crop in zip(uploads, small, strict=True):
        if crop is not None:
            crops.append(crop)
        elif upload.boxes:
            crops += cut_boxes(upload.name, next(opened), upload.boxes)
        else:
            crops.append(decode_picture(upload.name, next(opened)))
    return crops


def _small_jpeg(upload: Upload) -> Crop | None:
    return None if upload.boxes else small_jpeg(upload.content)


def _opened(uploads: Sequence[Upload]) -> list[Image]:
    pictures, pixels = [], 0
    for upload in uploads:
        bundled = is_zip(upload.content) or is_clip(upload.content)
        if (
            bundled
            or frame_count(upload.name, picture := open_picture(upload.name, upload.content)) > 1
        ):
            rule = "cannot take a box" if upload.boxes else "must be the only file of a tracklet"
            detail = f"{upload.name}: a zip, clip or animation {rule}"
            raise InvalidInputError("not_an_image", detail)
        pictures.append(picture)
        pixels += picture.width * picture.height
        if pixels > limits.REQUEST_PIXELS:
            detail = f"{upload.name}: the pictures pass {limits.REQUEST_PIXELS:,} pixels in all"
            raise TooLargeError("too_many_pixels", detail)
    return pictures
