"""Reading, relabelling and erasing tracklets and identities."""

from collections.abc import Iterator
from typing import Any, TypedDict, Unpack

from resight.client.calls import Calls, Time, gallery_path, segment, tracklet_path
from resight.client.results import Flow, Identity, Tracklet


class Labels(TypedDict, total=False):
    identity: str | None
    camera: str | None
    observed_at: Time | None
    metadata: dict[str, Any] | None


class Tracklets(Calls):
    def tracklets(
        self,
        gallery: str,
        *,
        identity: str | None = None,
        camera: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Tracklet]:
        """In order of enrolment."""
        path = f"{gallery_path(gallery)}/tracklets"
        return self._pages(Tracklet, path, limit, identity=identity, camera=camera)

    def tracklet(self, gallery: str, tracklet_id: str) -> Tracklet:
        return Tracklet.model_validate(self._get(tracklet_path(gallery, tracklet_id)))

    def frame(self, gallery: str, tracklet_id: str, number: int) -> bytes:
        """The kept JPEG of one of the frames in the tracklet's `selection`."""
        path = f"{tracklet_path(gallery, tracklet_id)}/frames/{number:d}"
        return self._connection.send("GET", path, repeatable=True).content

    def flow(self, gallery: str, tracklet_id: str) -> Flow:
        """The flow energy in which its walking cycles were found."""
        return Flow.model_validate(self._get(f"{tracklet_path(gallery, tracklet_id)}/flow"))

    def relabel_tracklet(
        self, gallery: str, tracklet_id: str, **labels: Unpack[Labels]
    ) -> Tracklet:
        """Labels that are left out stay, and None clears one."""
        path = tracklet_path(gallery, tracklet_id)
        return Tracklet.model_validate(self._json("PATCH", path, labels, repeatable=True))

    def erase_tracklet(self, gallery: str, tracklet_id: str) -> None:
        path = tracklet_path(gallery, tracklet_id)
        self._connection.send("DELETE", path, repeatable=True, done_if="tracklet_not_found")

    def identities(self, gallery: str, *, limit: int | None = None) -> Iterator[Identity]:
        return self._pages(Identity, f"{gallery_path(gallery)}/identities", limit)

    def identity(self, gallery: str, name: str) -> Identity:
        return Identity.model_validate(self._get(_identity_path(gallery, name)))

    def rename_identity(self, gallery: str, name: str, new_name: str) -> Identity:
        path = _identity_path(gallery, name)
        answer = self._json("PATCH", path, {"name": new_name}, repeatable=False)
        return Identity.model_validate(answer)

    def merge_identities(self, gallery: str, names: list[str], *, into: str) -> Identity:
        path = f"{gallery_path(gallery)}/identities/merge"
        answer = self._json("POST", path, {"identities": names, "into": into}, repeatable=False)
        return Identity.model_validate(answer)

    def erase_identity(self, gallery: str, name: str) -> None:
        """Erase every tracklet that bears the name."""
        path = _identity_path(gallery, name)
        self._connection.send("DELETE", path, repeatable=True, done_if="identity_not_found")


def _identity_path(gallery: str, name: str) -> str:
    return f"{gallery_path(gallery)}/identities/{segment('identity', name, slashes=True)}"
