"""Accuracy at a new site, through a real server: ranks, decisions and probabilities.

Run as `python -m benchmarks.sites DATA HISTORY[:DESCRIPTOR] ...`. HISTORY is what the gallery
adapted to before the training half was erased: `none`, `unlabelled` or `labelled`.
"""

import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.timing import serving
from resight.client import Client
from resight.datasets.dataset import Sighting, Split, cameras, people
from resight.datasets.layouts import read_dataset
from resight.datasets.splits import split

SPLITS = 3
GALLERY = "site"


def enrol(client: Client, sightings: Iterable[Sighting], *, labelled: bool) -> dict[str, str]:
    """Return each new tracklet's person. The order is shuffled, and the same in every run."""
    listed, made = list(sightings), {}
    for one in (listed[index] for index in np.random.default_rng(0).permutation(len(listed))):
        identity = one.person if labelled else None
        answer = client.enrol_tracklet(GALLERY, one.frames, camera=one.camera, identity=identity)
        made[answer.id] = one.person
    return made


def searches(client: Client, half: Split, owners: dict[str, str]) -> np.ndarray:
    """Each probe searches each later camera. Columns: enrolled, right, matched, probability."""
    order, enrolled = cameras(half.probes + half.gallery), set(owners.values())

    def search(probe: Sighting, camera: str) -> tuple[bool, bool, bool, float]:
        answer = client.search(GALLERY, probe.frames, camera=probe.camera, cameras=[camera], k=1)
        (best,) = answer.matches
        right = owners[best.tracklet_id] == probe.person
        return probe.person in enrolled, right, answer.decision == "match", best.probability

    pairs = [(one, later) for one in half.probes for later in order[order.index(one.camera) + 1 :]]
    with ThreadPoolExecutor(4) as clients:
        return np.array(list(clients.map(search, *zip(*pairs, strict=True))))


def trial(
    client: Client, half: Split, history: str, descriptor: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Search with every test person enrolled, and again with every second one erased."""
    client.create_gallery(GALLERY, descriptor=descriptor, keep_frames=False)
    past = enrol(client, half.train if history != "none" else [], labelled=history == "labelled")
    if past:
        client.adapt(GALLERY)
    for tracklet in past:
        client.erase_tracklet(GALLERY, tracklet)
    owners = enrol(client, half.gallery, labelled=False)
    everyone, strangers = searches(client, half, owners), set(people(half.gallery)[::2])
    for tracklet in [tracklet for tracklet, person in owners.items() if person in strangers]:
        client.erase_tracklet(GALLERY, tracklet)
        del owners[tracklet]
    some = searches(client, half, owners)
    client.erase_gallery(GALLERY)
    return everyone, some


def main(data: str, *runs: str) -> None:
    dataset = read_dataset(Path(data))
    with serving() as (client, _):
        for run in runs:
            trials = [
                trial(client, split(dataset, seed), *run.split(":")) for seed in range(SPLITS)
            ]
            everyone, some = map(np.concatenate, zip(*trials, strict=True))
            enrolled, right, matched = some.T[:3].astype(bool)
            print(
                f"{dataset.name} {run}: rank-1 {everyone[:, 1].mean():.1%}, "
                f"known people found {(right & matched)[enrolled].mean():.1%}, "
                f"strangers matched {matched[~enrolled].mean():.1%}"
            )
            bands = np.digitize(some[:, 3], [0.1, 0.5, 0.9])
            for band in (bands == number for number in np.unique(bands)):
                said, was = some[band, 3].mean(), right[band].mean()
                print(f"  {band.sum():4} said {said:.2f}, and {was:.2f} were right", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
