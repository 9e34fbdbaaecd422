"""Data folders as releases wrote them. Each must open whole for ever, so none is made again.

`python -m tests.stored NAME` adds one, for a release that stores something new.
"""

import hashlib

from tests.calls import Gallery, ok, refused
from tests.files import crops

PICTURES, VECTORS = "stored-pictures", "stored-vectors"
GALLERY = "descriptor dimensions tracklets generation false_match_rate profile retention_days model"
TRACKLET = "id identity camera observed_at metadata vectors frames selection enrolled_at"


def contents(http):
    """What a user would miss, by the fields that the first release had."""

    def picked(record, fields):
        return {name: record[name] for name in fields.split()}

    pictures, vectors = Gallery(http, PICTURES), Gallery(http, VECTORS)
    refused(pictures.upload("/tracklets", crops(0), id="erased"), 409, "tracklet_erased")
    found = {
        one.name: [
            picked(one.get(), GALLERY),
            [picked(tracklet, TRACKLET) for tracklet in one.get("/tracklets")["items"]],
        ]
        for one in (pictures, vectors)
    }
    frame = pictures.call("GET", "/tracklets/still-0/frames/0").content
    nearest = pictures.search(tracklet_id="walk", k=3)
    return found | {
        "frame": hashlib.sha256(frame).hexdigest(),
        "flow": pictures.get("/tracklets/walk/flow"),
        "stored probe": [[name, round(distance, 2)] for name, distance in nearest.items()],
        "new probe": list(pictures.search(crops(3), camera="gate", k=1)),
        "vector probe": vectors.search(vectors=[[0, 0]]),
        "erasures": [
            picked(one, "at key_name tracklets") for one in pictures.audit(action="erase")
        ],
        "jobs": [picked(job, "id kind state result") for job in ok(http.get("/v1/jobs"))["items"]],
    }
