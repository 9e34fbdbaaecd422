"""Erasure, shown by searching every byte of the data folder."""

import contextlib
import sqlite3
import struct

import pytest

from tests.calls import Gallery, eventually, ok, on_disk
from tests.files import crops


def stored_bytes(folder, tracklet_id):
    """A piece of each frame, descriptor and embedding that the database holds of it."""
    sources = {"frames": "jpeg", "descriptors": "content", "embeddings": "content"}
    with contextlib.closing(sqlite3.connect(f"file:{folder}/resight.db?mode=ro", uri=True)) as raw:
        query = "SELECT {1} FROM {0} JOIN tracklets USING (key) WHERE id = ?"
        found = [
            raw.execute(query.format(*source), [tracklet_id]).fetchall()
            for source in sources.items()
        ]
    assert all(found)
    return {content[-100:-60] for rows in found for (content,) in rows}


@pytest.mark.parametrize(
    ("person", "path"), [(61, "/tracklets/{id}"), (62, "/identities/name-{id}"), (63, "")]
)
def test_nothing_is_left_in_any_generation(server, http, person, path):
    gallery, folder, name = Gallery(http), server.log.parent / "data", f"t{person}"
    labels = {
        "identity": f"name-{name}",
        "camera": f"gate-{name}",
        "metadata": f'{{"a": "note-{name}"}}',
    }
    gallery.enrol(crops(70 + person), id=f"other-{name}")
    gallery.result_of(ok(gallery.start_enrolling(crops(person, frames=3), id=name, **labels)))
    traces = stored_bytes(folder, name)
    other = next(one for one in ("walking-cycle", "ffn-lomo") if one != gallery.get()["descriptor"])
    gallery.result_of(ok(gallery.call("POST", "/rebuild", json={"descriptor": other})))
    later = stored_bytes(folder, name) | {
        f"{kind}-{name}".encode() for kind in ("name", "gate", "note")
    }
    gallery.search(tracklet_id=name, group_by="identity")
    gallery.get(f"/identities/name-{name}")
    assert later - traces
    assert all(on_disk(folder, trace) for trace in later)

    ok(gallery.call("DELETE", path.format(id=name)))
    eventually(lambda: not any(on_disk(folder.parent, trace) for trace in traces | later), 20)
    if path:
        gallery.result_of(ok(gallery.call("POST", "/rollback")))
        assert list(gallery.search(crops(person))) == [f"other-{name}"]


def test_nothing_is_left_in_the_snapshot_of_a_large_gallery(server, http):
    gallery, folder = Gallery(http, descriptor="external", dimensions=2), server.log.parent / "data"
    secret = [4321.125, -9876.5]
    ok(gallery.add({str(n): [[n, 0]] for n in range(1000)} | {"gone": [secret]}))
    trace = struct.pack("<2f", *secret)
    eventually(lambda: on_disk(folder / "indexes", trace), 20)
    ok(gallery.call("DELETE", "/tracklets/gone"))
    eventually(lambda: not on_disk(folder / "indexes", trace), 20)
    assert on_disk(folder / "indexes", struct.pack("<2f", 777, 0))
    ok(gallery.call("DELETE"))
    eventually(lambda: not on_disk(folder / "indexes", struct.pack("<2f", 777, 0)), 20)
