"""The uploads of one request as frames. A file's type comes from its content alone."""

from collections.abc import Sequence

from resight.domain import limits
from resight.domain.arrays import Crop
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.uploads import Upload
from resight.media.archives import is_zip, unzip_crops
from resight.media.clips import Decoded, decode_clip, is_clip
from resight.media.images import decode_picture, open_picture


def decode_tracklet(uploads: Sequence[Upload]) -> Decoded:
    """Decode crops in the order given, or one zip of crops, or one clip."""
    if len(uploads) == 1:
        (only,) = uploads
        if is_zip(only.content):
            uploads = unzip_crops(only)
        elif is_clip(only.content) or _is_animated_gif(only):
            return decode_clip(only)
    return Decoded(decode_pictures(uploads))


def decode_pictures(uploads: Sequence[Upload]) -> list[Crop]:
    """Every header is checked before any picture is decoded, so that a refusal is quick."""
    pictures, pixels = [], 0
    for upload in uploads:
        if is_zip(upload.content) or is_clip(upload.content):
            detail = f"{upload.name}: a zip or a clip must be the only file of one tracklet"
            raise InvalidInputError("not_an_image", detail)
        pictures.append(picture := open_picture(upload.name, upload.content))
        pixels += picture.width * picture.height
        if pixels > limits.REQUEST_PIXELS:
            detail = f"{upload.name}: the pictures pass {limits.REQUEST_PIXELS:,} pixels in all"
            raise TooLargeError("too_many_pixels", detail)
    return [decode_picture(u.name, picture) for u, picture in zip(uploads, pictures, strict=True)]


def _is_animated_gif(upload: Upload) -> bool:
    """Every frame of an animation has a graphic control block; a still has one at most."""
    return upload.content.startswith(b"GIF8") and upload.content.count(b"\x21\xf9\x04") > 1
