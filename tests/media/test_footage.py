import io
import zipfile
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from resight.domain import limits
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.media.figures import walk
from resight.media.footage import open_footage
from tests.files import clip, saved, zipped

FRAMES = walk(0, frames=20, size=(64, 32))
PICTURES = [(f"img1/{number}.png", saved(frame)) for number, frame in enumerate(FRAMES)]


def played(content, fps=None):
    with open_footage(io.BytesIO(content), "gate", fps) as footage:
        frames = [(frame.time, frame.pixels(), frame.size) for frame in footage.frames]
    times, pictures, sizes = zip(*frames, strict=True)
    assert set(sizes) == {picture.shape[:2] for picture in pictures}
    return list(times), np.array(pictures, int)


def timed(milliseconds, container, **options):
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container, options=options) as output:
        stream = output.add_stream("libx264", rate=25, options={"g": "5"})
        stream.height, stream.width = FRAMES[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        for pixels, stamp in zip(FRAMES, milliseconds, strict=False):
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return buffer.getvalue()


@pytest.mark.parametrize("container", ["mp4", "mov", "matroska", "avi", "mpegts", "webm"])
def test_a_video_gives_its_frames_timed_from_the_first(container):
    codec = "libvpx-vp9" if container == "webm" else "libx264"
    times, pictures = played(clip(FRAMES, container, codec, rate=10))
    assert times == pytest.approx(np.arange(20) / 10)
    assert np.abs(pictures - FRAMES).mean() < 5


@pytest.mark.parametrize("degrees", [90, -90, 180])
def test_a_video_is_turned_upright(degrees):
    stored = [np.rot90(frame, -degrees // 90) for frame in FRAMES[:4]]
    assert np.abs(played(clip(stored, rotation=degrees))[1] - FRAMES[:4]).mean() < 5


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_variable_rate_keeps_its_timestamps_unless_a_rate_is_given(container):
    content = timed([2000, 2040, 2080, 2600, 2620, 3000], container)
    assert played(content)[0] == pytest.approx([0, 0.04, 0.08, 0.6, 0.62, 1])
    assert played(content, fps=2)[0] == [0, 0.5, 1, 1.5, 2, 2.5]


@pytest.mark.parametrize(("options", "most"), [({}, 20), ({"movflags": "frag_keyframe"}, None)])
def test_the_first_fragment_is_not_taken_for_the_whole(options, most):
    with open_footage(io.BytesIO(timed(range(0, 800, 40), "mp4", **options)), "gate") as footage:
        assert (footage.most_frames, len(list(footage.frames))) == (most, 20)


@pytest.mark.parametrize(("fps", "last"), [(None, 19 / 25), (10, 1.9)])
def test_a_zip_is_read_in_natural_order_without_litter(fps, last):
    litter = [("img1/", ""), ("img1/.DS_Store", "x"), ("__MACOSX/img1/._1.png", "x")]
    times, pictures = played(zipped(sorted(PICTURES) + litter, zipfile.ZIP_STORED), fps)
    assert times[-1] == last
    assert (pictures == FRAMES).all()


def test_zipped_frames_are_turned_upright():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    members = [(f"{n}.png", saved(np.rot90(FRAMES[n]), exif=exif)) for n in range(3)]
    assert (played(zipped(members))[1] == FRAMES[:3]).all()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (PICTURES[0][1], "not a video"),
        (zipped([("Thumbs.db", "x")]), "no pictures"),
        (zipped([*PICTURES, ("img1/0.txt", "notes")]), "0.txt: not a picture"),
        (zipped([*PICTURES, ("img2/0.png", PICTURES[0][1])]), "several folders"),
        (zipped([*PICTURES, ("img1/20.png", saved(FRAMES[0][:40]))]), "20.png: it is 32x40"),
        (zipped([*PICTURES, ("img1/20.png", PICTURES[0][1][:900])]), "20.png: .*cut short"),
        (zipped(PICTURES, zipfile.ZIP_BZIP2), "only stored and deflated"),
        (zipped(PICTURES)[:-200], "cut short"),
    ],
    ids=range(9),
)
def test_a_refusal_names_the_file_and_the_cause(content, cause):
    with pytest.raises(InvalidInputError, match=f"^gate: .*{cause}"):
        played(content)


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_half_a_video_is_refused(container):
    content = clip(FRAMES, container)
    with pytest.raises(InvalidInputError, match="cut short"):
        played(content[: len(content) * 7 // 10])


@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile real.ts\n", "#EXTM3U\n#EXTINF:1,\nreal.ts\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_opens_nothing_else(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "real.ts").write_bytes(clip(FRAMES, "mpegts"))
    with pytest.raises(InvalidInputError, match="not a video"):
        played(text.encode())


def test_limits(monkeypatch):
    monkeypatch.setattr(limits, "FOOTAGE_ZIP_READ_BYTES", 500)
    monkeypatch.setattr(limits, "CLIP_FRAME_PIXELS", 2000)
    for content, cause in [
        (zipped(PICTURES), "too many members"),
        (zipped(PICTURES[:1]), "for a frame"),
        (clip(FRAMES[:2]), "2,000 pixels"),
    ]:
        with pytest.raises(TooLargeError, match=cause):
            played(content)
