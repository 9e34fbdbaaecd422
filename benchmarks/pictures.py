"""A whole search beside OSNet's network alone, then each profile's speed, and the room taken.

Run as `python -m benchmarks.pictures`.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import peers
from benchmarks.features import Bench, benching
from benchmarks.inputs import tracklet
from benchmarks.timing import heading, interleaved, timed
from resight.domain.uploads import Upload

PEOPLE, CLIENTS = 21, 8
GALLERIES = {
    "default": {},
    "accurate": {"profile": "accurate"},
    "walking-cycle": {"descriptor": "walking-cycle"},
}
SETTLE_SECONDS = 0.25
"""Longer than torch's and OpenVINO's idle threads spin."""

Tracklets = list[list[Upload]]


def profile(bench: Bench, gallery: str, enrolled: Tracklets, probes: Tracklets) -> None:
    heading(f"{gallery} gallery, over HTTP")
    bench.client.create_gallery(gallery, **GALLERIES[gallery])
    enrol, search = (
        partial(bench.form, f"/galleries/{gallery}/{path}") for path in ("tracklets", "search")
    )
    timed("enrol a still", enrol, [frames[:1] for frames in enrolled])
    timed("enrol 100 frames", enrol, enrolled)
    timed("search with a still", search, [frames[:1] for frames in probes])
    timed("search with 100 frames", search, probes)
    with ThreadPoolExecutor(CLIENTS) as clients:
        timed(
            f"enrol {PEOPLE} x 100 frames from {CLIENTS} clients",
            lambda some: list(clients.map(enrol, some)),
            [probes],
            items=PEOPLE,
            unit="tracklets",
            warm_up=0,
        )


def beside_peers(bench: Bench, probes: Tracklets) -> None:
    heading("beside Torchreid's OSNet x1.0")
    if not peers.installed():
        print(peers.MISSING)
        return
    frames, alone = peers.peer_frames(), f"network alone on {peers.PEER_FRAMES} frames"
    in_torch, in_openvino = peers.osnet_in_torch(), peers.osnet_in_openvino()
    calls = {
        "search with 100 frames: HTTP": partial(bench.form, "/galleries/default/search"),
        f"OSNet in torch, {alone}": lambda _: in_torch(frames),
        f"OSNet in OpenVINO, {alone}": lambda _: in_openvino(frames),
    }
    ours, torch, openvino = interleaved(calls, probes[:13], pause=SETTLE_SECONDS)
    print(f"  {torch.median / ours.median:.1f} times as fast as OSNet in torch (target: 5)")
    print(f"  {openvino.median / ours.median:.1f} times as fast as in OpenVINO (target: over 1)")


def stored_bytes(bench: Bench, tracklets: Tracklets) -> float:
    """An export is the gallery's own database, and a model that does not grow."""
    bench.client.create_gallery("stored")
    sizes = []
    for number, some in enumerate((tracklets[:1], tracklets[1:])):
        for frames in some:
            bench.client.enrol_tracklet("stored", frames)
        bench.client.export_gallery("stored", path := bench.folder / f"{number}.zip")
        sizes.append(path.stat().st_size)
    return (sizes[1] - sizes[0]) / (len(tracklets) - 1)


def main() -> None:
    enrolled, probes = ([tracklet(n, camera) for n in range(PEOPLE)] for camera in (0, 1))
    with benching() as bench:
        for gallery in GALLERIES:
            profile(bench, gallery, enrolled, probes)
        beside_peers(bench, probes)
        size = stored_bytes(bench, enrolled) / 1000
        print(f"\n100 frames take {size:.0f} KB to store, kept frames included (target: under 150)")


if __name__ == "__main__":
    main()
