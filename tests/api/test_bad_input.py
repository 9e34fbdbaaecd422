import http.client
import io
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy
from PIL import Image

from resight.domain import limits
from resight.media.figures import walk
from tests.calls import refused
from tests.files import clip, crops, npz, saved, zipped

FIGURE = walk(0, frames=1)[0]
JPEG = saved(FIGURE, "JPEG")
VECTORS = {"vectors": np.zeros((2, 2), np.float32), "counts": [1, 1], "ids": ["a", "b"]}


def half(content):
    return content[: len(content) // 2]


def boastful_npz():
    header = io.BytesIO()
    npy.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (2**40, 2**40)}
    )
    return zipped([("vectors.npy", header.getvalue())])


PICTURES = {
    "empty.jpg": (bytes, 422, "empty_file"),
    "text.jpg": (lambda: b"hello", 422, "not_an_image"),
    "list.m3u8": (lambda: b"#EXTM3U\n#EXTINF:1,\nother.mp4\n", 422, "not_an_image"),
    "cut.jpg": (lambda: JPEG[:-300], 422, "damaged_image"),
    "cut.png": (lambda: half(saved(FIGURE)), 422, "damaged_image"),
    "cut.zip": (lambda: half(zipped(crops(0, frames=12))), 422, "damaged_archive"),
    "cut.mp4": (lambda: half(clip(walk(0, frames=12))), 422, "damaged_clip"),
    "thin.png": (lambda: saved(FIGURE[:, :7]), 422, "too_few_pixels"),
    "huge.png": (lambda: saved(Image.new("1", (12_000, 12_000))), 413, "too_many_pixels"),
    "none.zip": (lambda: zipped([]), 422, "empty_archive"),
    "bomb.zip": (lambda: zipped([("0.bmp", bytes(80 * limits.MIB))]), 413, "archive_too_large"),
    "long.zip": (lambda: zipped((f"{n}.jpg", b"x") for n in range(10_001)), 413, "too_many_frames"),
    "slip.zip": (lambda: zipped([("../0.jpg", JPEG)]), 422, "path_in_name"),
    "two.zip": (lambda: zipped([("a/0.jpg", JPEG), ("b/0.jpg", JPEG)]), 422, "several_folders"),
    "nested.zip": (lambda: zipped([("in.zip", zipped([("0.jpg", JPEG)]))]), 422, "not_an_image"),
    "bzip.zip": (
        lambda: zipped([("0.jpg", JPEG)], zipfile.ZIP_BZIP2),
        422,
        "unsupported_compression",
    ),
    "../../etc/passwd": (lambda: JPEG, 422, "path_in_name"),
    "/etc/passwd": (lambda: JPEG, 422, "path_in_name"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_a_bad_file_is_named_with_the_cause_and_stores_nothing(gallery, name):
    make, status, code = PICTURES[name]
    file = (name, make())
    refused(gallery.upload("/tracklets", [file]), status, code, name)
    refused(gallery.upload("/search", [file]), status, code, name)
    assert gallery.get()["tracklets"] == 0


def test_one_bad_still_stores_none_of_the_good_ones(gallery):
    refused(
        gallery.upload("/images", [*crops(0), ("cut.jpg", JPEG[:-300])]),
        422,
        "damaged_image",
        "cut.jpg",
    )
    assert gallery.get()["tracklets"] == 0


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        ({"vectors": [[0, 0], [0, np.nan]]}, "bad_vectors", "row 1 holds NaN"),
        ({"vectors": [[0, 0], [1e30, 0]]}, "bad_vectors", "row 1"),
        ({"vectors": np.zeros((2, 3))}, "bad_vectors", "(2, 3)"),
        ({"vectors": [["a", "b"]] * 2}, "bad_vectors", "numbers"),
        ({"counts": [1, 2]}, "bad_counts", "add up to 3"),
        ({"counts": [2, 0]}, "invalid_field", "counts[1]"),
        ({"ids": ["a"]}, "bad_counts", "ids has 1 entries"),
        ({"ids": ["a", "a"]}, "duplicate_id", "'a'"),
        ({"ids": ["a", "../b"]}, "invalid_field", "ids[1]"),
        ({"ids": np.array(["a", None], object)}, "pickled_array", "ids"),
        ({"observed_at": np.array(["2027-01-02"] * 2, "M8[s]")}, "invalid_field", "no UTC offset"),
        ({"ids": np.array([97, 0x110000], "<u4").view("<U1")}, "not_npz", "not Unicode"),
        ({"ids": np.array([97, 0xD800], "<u4").view("<U1")}, "invalid_field", "ids[1]"),
        ({"labels": ["a", "b"]}, "invalid_field", "labels: there is no such field"),
    ],
)
def test_a_bad_npz_is_named_with_the_cause(plane, change, code, named):
    refused(
        plane.upload("/vectors", [("in.npz", npz(**VECTORS | change))]), 422, code, "in.npz", named
    )
    assert plane.get()["tracklets"] == 0


def test_files_that_only_claim_to_be_an_npz(plane):
    refused(plane.upload("/vectors", [("in.npz", b"\x80\x04K\x01.")]), 422, "not_npz", "in.npz")
    refused(plane.upload("/vectors", [("in.npz", boastful_npz())]), 422, "not_npz", "in.npz")


@pytest.mark.parametrize(
    "body",
    [
        '{"vectors": [[NaN, 0]]}',
        '{"vectors": [[1]]}',
        '{"vectors": [[1, 2], [1]]}',
        '{"vectors": []}',
        '{"vectors": [1, 2]}',
        '{"vectors": [["1", 2]]}',
        "{}",
    ],
)
def test_bad_probe_vectors(plane, body):
    answer = plane.call("POST", "/search", content=body)
    assert answer.status_code == 422
    assert "vectors" in answer.json()["detail"]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"observed_at": "2027-01-02T09:30:00"}, "no UTC offset"),
        ({"observed_at": "1798882200"}, "observed_at"),
        ({"observed_at": "0001-01-01T00:00:00+05:00"}, "observed_at"),
        ({"metadata": "{'a': 1}"}, "metadata: not JSON"),
        ({"metadata": "[1]"}, "metadata"),
        ({"metadata": '{"a": NaN}'}, "metadata"),
        ({"metadata": '{"a": ' + "[" * 50 + "]" * 50 + "}"}, "nested"),
        ({"metadata": '{"a": "' + "x" * 20_000 + '"}'}, "metadata: over the limit"),
        ({"fps": "nan"}, "fps"),
        ({"id": "a/b"}, "id: 'a/b' is a path"),
        ({"identity": "a\0b"}, "identity"),
        ({"camera": ["a", "b"]}, "camera: given twice"),
        ({"camra": "a"}, "camra: there is no such field"),
    ],
)
def test_a_bad_field_is_named(gallery, fields, named):
    refused(gallery.upload("/tracklets", crops(0), **fields), 422, "invalid_field", named)


def test_bad_forms(gallery):
    refused(gallery.call("POST", "/tracklets", json={}), 422, "no_files")
    refused(
        gallery.call("POST", "/tracklets", files={"file": ("a.jpg", JPEG)}),
        422,
        "invalid_field",
        "'files'",
    )
    refused(gallery.upload("/tracklets", [("a", b"x")] * 10_001), 413, "too_many_frames")
    refused(gallery.upload("/images", [("a", b"x")] * 1_001), 413, "too_many_files")
    request = gallery.http.build_request("POST", "/", files={"files": ("a.jpg", JPEG)})
    headers = {"content-type": request.headers["content-type"]}
    refused(
        gallery.call("POST", "/tracklets", content=request.read()[:-50], headers=headers),
        422,
        "bad_form",
    )


def test_an_oversized_body_is_refused_before_it_is_sent(server, gallery):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=30)
    headers = {
        "Authorization": f"Bearer {server.key}",
        "Content-Type": "multipart/form-data; boundary=x",
        "Content-Length": str(limits.REQUEST_BYTES + 1),
    }
    connection.request("POST", f"{gallery.path}/tracklets", headers=headers)
    answer = connection.getresponse()
    assert (answer.status, answer.getheader("content-type")) == (413, "application/problem+json")
    connection.close()


def test_json_vectors_must_be_numbers(plane):
    for row in ([True, 1.5], ["x" * 10_000, 1]):
        refused(plane.add({"a": [[0, 0], row]}), 422, "invalid_field", "vectors[1][0]")


def test_a_name_that_is_not_utf8_and_an_id_with_no_room_for_its_number(gallery):
    request = gallery.http.build_request("POST", "/", files={"files": ("caf#.jpg", JPEG)})
    content = request.read().replace(b"caf#", b"caf\xe9")
    answer = gallery.call(
        "POST",
        "/tracklets",
        content=content,
        headers={"content-type": request.headers["content-type"]},
    )
    refused(answer, 422, "bad_form", "not UTF-8")
    refused(gallery.upload("/images", crops(0), id="x" * 199), 422, "invalid_field", "id: ")
