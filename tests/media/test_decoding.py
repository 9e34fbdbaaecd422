import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from resight.domain import limits
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.uploads import Upload
from resight.media.figures import walk
from resight.media.images import decode_picture, open_picture, small_jpeg
from resight.media.paths import read_uploads
from resight.media.tracklets import decode_pictures, decode_tracklet
from tests.files import clip, saved, zipped

FRAMES = walk(0, frames=30)
STILL = Image.fromarray(FRAMES[0])
GREY = STILL.convert("L")


def decoded(content):
    return decode_tracklet([Upload("file", content)])


def error(found, expected):
    assert np.shape(found) == np.shape(expected)
    return np.abs(np.asarray(found, int) - expected).mean()


def sideways():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(STILL.transpose(Image.Transpose.ROTATE_90), "JPEG", quality=98, exif=exif)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        *((saved(STILL, kind, quality=98), STILL) for kind in ("JPEG", "WEBP", "AVIF")),
        *((saved(STILL, kind), STILL) for kind in ("BMP", "TIFF", "GIF", "PPM")),
        (saved(STILL, "JPEG", quality=98, progressive=True), STILL),
        (saved(STILL.convert("CMYK"), "JPEG", quality=98), STILL),
        (saved(STILL.convert("RGBA")), STILL),
        (saved(STILL.quantize()), STILL),
        (sideways(), STILL),
        (saved(STILL, "JPEG", quality=98, exif=b"Exif\0\0not a tag block"), STILL),
        (saved(STILL, exif=b"not a tag block"), STILL),
        (saved(GREY), GREY),
        (saved(np.asarray(GREY).astype(np.uint16) * 16), GREY),
        (saved(np.asarray(GREY).astype(np.int32), "TIFF"), GREY),
        (saved(GREY.convert("LA")), GREY),
        (saved(np.asarray(GREY).astype(np.uint16) * 257), GREY),
        (saved(np.asarray(GREY).astype(np.float32) / 255, "TIFF"), GREY),
    ],
    ids=lambda value: value[:4].hex() if isinstance(value, bytes) else "",
)
def test_a_picture_is_the_same_however_it_was_saved(content, expected):
    (frame,) = decoded(content).frames
    assert error(frame, np.asarray(expected.convert("RGB"))) < 4


def test_what_transparency_hides_is_not_seen():
    hidden = STILL.copy()
    hidden.putalpha(0)
    assert (decoded(saved(hidden)).frames[0] == 128).all()


@pytest.mark.parametrize("folder", ["", "walk/", "./walk/", "walk\\"])
def test_a_zip_is_read_in_natural_order_without_its_litter(folder):
    members = sorted((f"{folder}Frame{n}.png", saved(frame)) for n, frame in enumerate(FRAMES[:12]))
    litter = [("__MACOSX/walk/._Frame0.png", b"x"), (f"{folder}Thumbs.db", b"x"), ("walk/", b"")]
    assert error(decoded(zipped(members + litter)).frames, FRAMES[:12]) == 0


def test_a_folder_is_read_likewise(tmp_path):
    for name in ("f10.png", "f2.png", "F1.png", ".DS_Store", "desktop.ini"):
        (tmp_path / name).touch()
    assert [upload.name for upload in read_uploads(tmp_path)] == ["F1.png", "f2.png", "f10.png"]


@pytest.mark.parametrize("container", ["mp4", "mov", "matroska", "avi", "mpegts"])
def test_a_clip_gives_its_frames_in_order_and_its_rate(container):
    found = decoded(clip(FRAMES, container, rate=10))
    assert error(found.frames, FRAMES) < 5
    assert found.fps == pytest.approx(10, rel=0.08)


@pytest.mark.parametrize("degrees", [90, -90, 180])
def test_a_clip_is_turned_upright(degrees):
    stored = [np.rot90(frame, -degrees // 90) for frame in FRAMES[:5]]
    assert error(decoded(clip(stored, rotation=degrees)).frames, FRAMES[:5]) < 5


@pytest.mark.parametrize(("kind", "fps"), [("GIF", 25), ("PNG", 25), ("WEBP", 25), ("TIFF", None)])
def test_an_animation_is_a_clip_and_never_a_still(kind, fps):
    rest = [Image.fromarray(frame) for frame in FRAMES[1:6]]
    content = saved(STILL, kind, save_all=True, append_images=rest, duration=40, lossless=True)
    found = decoded(content)
    assert (error(found.frames, FRAMES[:6]) < 5, found.fps) == (True, fps)
    with pytest.raises(InvalidInputError, match="only file"):
        decode_pictures([Upload("file", content)])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_applied_as_pillow_applies_it(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = saved(Image.fromarray(FRAMES[0][:100]), kind, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert error(decoded(content).frames[0], np.asarray(expected)) == 0


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_half_a_clip_is_refused(container):
    content = clip(FRAMES, container)
    with pytest.raises(InvalidInputError, match="cut short"):
        decoded(content[: len(content) * 6 // 10])


@pytest.mark.parametrize(("limit", "value"), [("FRAMES", 20), ("REQUEST_PIXELS", 20 * 128 * 64)])
def test_limits_hold_where_no_header_declares_the_length(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    assert len(decoded(clip(FRAMES[:20], "matroska")).frames) == 20
    for content in (clip(FRAMES, "matroska"), zipped((f"{n}", saved(STILL)) for n in range(21))):
        with pytest.raises(TooLargeError):
            decoded(content)


def test_a_concat_file_opens_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.mp4").write_bytes(clip(FRAMES))
    with pytest.raises(InvalidInputError):
        decoded(b"ffconcat version 1.0\nfile real.mp4\n")


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}]
)
@pytest.mark.parametrize("size", [(64, 128), (37, 91), (200, 500)])
def test_the_quick_jpeg_decoder_gives_pillows_pixels(mode, options, size):
    content = saved(
        Image.fromarray(walk(0, frames=1)[0]).resize(size).convert(mode), "JPEG", **options
    )
    expected = decode_picture("crop", open_picture("crop", content))
    uploads = [Upload("crop", content), Upload("other", saved(expected))] * 20
    np.testing.assert_array_equal(decode_pictures(uploads), [expected] * 40)
    assert small_jpeg(content[: len(content) // 2]) is small_jpeg(b"") is None
    assert (small_jpeg(content) is None) == (
        mode == "CMYK" or (mode, *options) == ("RGB", "keep_rgb")
    )
