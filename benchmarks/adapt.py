"""How long `/adapt` takes for a thousand labelled people, each in two cameras.

Run as `python -m benchmarks.adapt`.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.timing import serving
from resight.client import Client
from resight.media.figures import walk
from resight.media.images import encode_jpeg

PEOPLE = 1_000


def enrol(client: Client, gallery: str, person: int) -> None:
    for camera in range(2):
        (crop,) = walk(person, camera, frames=1, seed=camera)
        # The second camera swaps red and blue, or there would be nothing to gain and no switch.
        still = encode_jpeg(crop[..., ::-1].copy() if camera else crop)
        client.enrol_tracklet(gallery, still, identity=str(person), camera=str(camera))


def main() -> None:
    with serving() as (client, _), ThreadPoolExecutor(8) as clients:
        for gallery in ("walking-cycle", "ffn-lomo"):
            client.create_gallery(gallery, descriptor=gallery)
            list(clients.map(partial(enrol, client, gallery), range(PEOPLE)))
            start = time.perf_counter()
            result = client.adapt(gallery)
            print(
                f"{gallery}: adapted in {time.perf_counter() - start:.1f} s: {result}", flush=True
            )


if __name__ == "__main__":
    main()
