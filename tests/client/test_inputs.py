import io
import tracemalloc
import zipfile
from datetime import UTC, datetime

import httpx
import numpy as np
import pytest
from PIL import Image

from resight.client import Client, InvalidInputError, ResightError
from resight.client.pictures import picture_form
from resight.client.streams import ZippedFrames
from resight.domain.uploads import Upload, with_boxes
from resight.media.tracklets import decode_tracklet
from tests.client.scenes import BOXES, scene, walker
from tests.files import npz, saved

CROPS = walker(1)
STILL = Image.fromarray(CROPS[0])
MIB = 2**20


def received(pictures, **options):
    """The frames that the server decodes."""
    files, fields = picture_form(pictures, options)
    boxes = [tuple(map(float, box.split(","))) for box in fields.get("box", [])]
    uploads = with_boxes([Upload(name, content) for _, name, content in files], boxes)
    return np.array(decode_tracklet(uploads).frames)


def one_buffer():
    buffer = np.empty_like(CROPS[0])
    for crop in CROPS:
        buffer[:] = crop
        yield buffer


def test_every_kind_of_picture_arrives_with_the_same_pixels(tmp_path):
    paths = [tmp_path / f"frame{number}.png" for number in range(7, 7 + len(CROPS))]
    for path, crop in zip(paths, CROPS, strict=True):
        path.write_bytes(saved(crop))
    for pictures, order in (
        (tmp_path, None),
        (str(tmp_path), None),
        (paths, None),
        ([path.read_bytes() for path in paths], None),
        (map(Image.fromarray, CROPS), "BGR"),  # an image knows its own order
        (CROPS, "RGB"),
        (np.asfortranarray(CROPS), "RGB"),
        (list(CROPS[..., ::-1]), "BGR"),
        (one_buffer(), "RGB"),
    ):
        assert np.array_equal(received(pictures, colour_order=order), CROPS)
    assert np.array_equal(received(CROPS[..., 0], colour_order="grey")[..., 2], CROPS[..., 0])


@pytest.mark.parametrize("kind", ["turned", "turned-tiff", "clear", "palette", "deep", "cmyk"])
def test_an_opened_image_is_read_as_its_file_would_be(kind):
    (exif := Image.Exif())[0x0112] = 6
    clear = STILL.convert("RGBA")
    clear.putalpha(STILL.convert("L"))
    content = {
        "turned": lambda: saved(STILL, "JPEG", exif=exif),
        "turned-tiff": lambda: saved(STILL, "TIFF", exif=exif),
        "clear": lambda: saved(clear),
        "palette": lambda: saved(STILL.quantize(16), transparency=0),
        "deep": lambda: saved(CROPS[0, ..., 0].astype(np.uint16) * 16),
        "cmyk": lambda: saved(STILL.convert("CMYK"), "JPEG"),
    }[kind]()
    assert np.array_equal(received(Image.open(io.BytesIO(content))), received(content))


@pytest.mark.parametrize("box", [BOXES[1], (-9.5, 20.5, 60.4, 200), np.array([*BOXES.values()])])
def test_an_array_is_cut_before_it_is_sent_as_the_server_would_cut_it(box):
    frame = scene()[0]
    cut_here = received(frame, colour_order="RGB", box=box)
    assert np.array_equal(cut_here, received(saved(frame), box=box))
    files, _ = picture_form(frame, {"colour_order": "RGB", "box": box})
    assert sum(len(content) for *_, content in files) < cut_here.size + 100


@pytest.mark.parametrize(
    ("pictures", "options", "cause"),
    [
        (CROPS, {}, "colour_order"),
        (CROPS, {"colour_order": "rgb"}, "colour_order"),
        (CROPS / 255, {"colour_order": "RGB"}, "float64"),
        (CROPS.transpose(0, 3, 1, 2), {"colour_order": "RGB"}, r"\(height, width, 3\)"),
        (CROPS, {"colour_order": "RGB", "box": (1, 2, 3)}, "four numbers"),
        (CROPS, {"colour_order": "RGB", "box": (500, 0, 20, 20)}, "64x128 picture"),
        (CROPS, {"colour_order": "RGB", "box": (np.nan, 0, 20, 20)}, "nan"),
        (CROPS, {"colour_order": "RGB", "box": [(0, 0, 9, 9)] * 2}, "2 boxes for 8 files"),
        (STILL, {"observed_at": datetime.fromisoformat("2027-01-02T09:30")}, "no UTC offset"),
        (STILL, {"identty": "a"}, "identty: there is no such field"),
        (STILL, {"identity": "\udcff"}, "not valid Unicode"),
        (STILL, {"metadata": {"a": {1}}}, "set cannot be sent"),
        ([], {}, "no pictures"),
        (7, {}, "int: a picture is"),
    ],
)
def test_bad_input_is_refused_with_the_cause(client, gallery, pictures, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        client.enrol_tracklet(gallery.name, pictures, **options)


def test_a_name_cannot_lead_to_another_call(client, plane):
    plane.add({"a": [[0, 1]]})
    with pytest.raises(InvalidInputError, match="none can be named"):
        client.erase_gallery(f"{plane.name}/tracklets/a")
    for tracklet_id in ("", ".."):
        with pytest.raises(ResightError):
            client.erase_tracklet(plane.name, tracklet_id)
    assert plane.get()["tracklets"] == 1


def test_vectors_go_as_arrays_lists_or_a_file(client, plane):
    name, noon = plane.name, datetime(2027, 1, 2, 12, tzinfo=UTC)
    columns = {"ids": np.arange(2), "identities": ["访客", None], "times": [None, noon]}
    rows = np.array([[0, 0, 3], [1, 3, 0]]).T
    assert client.enrol_vectors(name, rows, counts=np.array([2, 1]), camera="c", **columns) == [
        "0",
        "1",
    ]
    assert client.enrol_vectors(name, [[5, 0.0], np.array([6, 0])], id="b") == ["b-0", "b-1"]
    client.enrol_vectors(name, npz(vectors=[[7, 0]], counts=[1], ids=["c"]))
    labels = [
        (one.identity, one.camera, one.observed_at) for one in client.tracklets(name, limit=2)
    ]
    assert labels == [("访客", "c", None), (None, "c", noon)]
    found = client.search(name, vectors=np.array([[4, 0]], np.float32), exclude_cameras=("x",))
    distances = {one.tracklet_id: one.distance for one in found.matches}
    assert [distances[one] for one in ("1", "b-0", "b-1", "c")] == [1, 1, 2, 3]
    assert client.verify(name, tracklet_id="c", other_vectors=[[7, 2]]).distance == 2
    with pytest.raises(InvalidInputError, match="finite"):
        client.search(name, vectors=np.array([[np.nan, 0]]))
    for bad in ([[1, 2], [3]], np.ones(2), []):
        with pytest.raises(InvalidInputError, match="rows of numbers"):
            client.enrol_vectors(name, bad)


def test_a_folder_of_frames_is_a_stored_zip_of_its_pictures_alone(sequence):
    (sequence / "img1/8.png").rename(sequence / "img1/8")
    (sequence / "img1/9.png").write_bytes(b"")  # leaving it out would shift the later frames
    content = b"".join(iter(ZippedFrames(sequence / "img1", None).read, b""))
    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    assert [one.filename.removesuffix(".png") for one in members] == list(map(str, range(7, 15)))
    assert {one.compress_type for one in members} == {zipfile.ZIP_STORED}


class Drain(httpx.BaseTransport):
    """Takes any upload, and answers 32 MiB."""

    def handle_request(self, request):
        self.size = sum(map(len, request.stream))
        if request.method == "POST":
            return httpx.Response(413)
        chunks = (bytes(MIB) for _ in range(32))
        return httpx.Response(200, headers={"content-type": "application/zip"}, content=chunks)


def test_footage_exports_and_imports_are_never_held_whole(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for number in range(32):
        (frames / f"{number}.jpg").write_bytes(bytes(MIB))
    file, seen = tmp_path / "export.zip", []
    options = {"transferred": lambda *sizes: seen.append(sizes)}
    with Client("http://127.0.0.1", "key", transport=(drain := Drain())) as client:
        tracemalloc.start()
        client.export_gallery("g", file, **options)
        for upload in (
            lambda: client.import_gallery("g", file, **options),
            lambda: client.start_video("g", file, b"rows", **options),
            lambda: client.start_video("g", frames, b"rows", **options),
        ):
            seen.clear()
            with pytest.raises(ResightError, match="413"):
                upload()
            assert (drain.size > 32 * MIB, seen[-1]) == (True, (32 * MIB, 32 * MIB))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (peak < 8 * MIB, file.stat().st_mode & 0o777) == (True, 0o600)
