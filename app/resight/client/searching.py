"""Searching and verifying."""

from collections.abc import Sequence
from typing import Any, Unpack

from resight.client.calls import Calls, Time, gallery_path, given
from resight.client.pictures import Boxes, Pictures, Reading, picture_form
from resight.client.results import Comparison, Matches
from resight.client.vectors import Vectors
from resight.domain.errors import InvalidInputError
from resight.domain.search import Distance, Grouping


class Probe(Reading, total=False):
    tracklet_id: str | None
    vectors: Vectors | None
    camera: str | None
    """The one that an uploaded probe is from."""
    distance: Distance


class Search(Probe, total=False):
    k: int
    cameras: Sequence[str] | None
    exclude_cameras: Sequence[str] | None
    after: Time | None
    before: Time | None
    group_by: Grouping
    exact: bool
    rerank: bool


class Pair(Probe, total=False):
    other_tracklet_id: str | None
    other_vectors: Vectors | None
    other_camera: str | None
    other_box: Boxes | None
    other_fps: float | None


class Searching(Calls):
    def search(
        self, gallery: str, pictures: Pictures | None = None, **options: Unpack[Search]
    ) -> Matches:
        """The probe is `pictures`, a stored `tracklet_id`, or a set of `vectors`."""
        fields = given(options)
        for name in fields.keys() & {"cameras", "exclude_cameras"}:
            fields[name] = [fields[name]] if isinstance(fields[name], str) else list(fields[name])
        return Matches.model_validate(self._ask(gallery, "search", {"": pictures}, fields))

    def verify(
        self,
        gallery: str,
        pictures: Pictures | None = None,
        other_pictures: Pictures | None = None,
        **options: Unpack[Pair],
    ) -> Comparison:
        """Whether two probes show one person. The second one's options begin with `other_`."""
        probes = {"": pictures, "other_": other_pictures}
        return Comparison.model_validate(self._ask(gallery, "verify", probes, given(options)))

    def _ask(
        self, gallery: str, question: str, probes: dict[str, Any], fields: dict[str, Any]
    ) -> Any:
        path, order = f"{gallery_path(gallery)}/{question}", fields.pop("colour_order", None)
        files = []
        for prefix, pictures in given(probes).items():
            more, fields = picture_form(pictures, fields | {"colour_order": order}, prefix)
            files += more
        if not files:
            return self._json("POST", path, fields, repeatable=True)
        if fields.keys() & {"vectors", "other_vectors"}:
            detail = "vectors: a gallery takes either vectors or pictures, never both"
            raise InvalidInputError("invalid_field", detail)
        return self._form(path, files, fields)
