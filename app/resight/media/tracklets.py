"""The uploads of one request as frames. A file's type comes from its content alone."""

from collections.abc import Sequence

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
)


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
    """Every header is checked before any picture is decoded, so that a refusal is quick."""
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
    crops = []
    for upload, picture in zip(uploads, pictures, strict=True):
        name, boxes = upload.name, upload.boxes
        crops += cut_boxes(name, picture, boxes) if boxes else [decode_picture(name, picture)]
    return crops
