"""Mixed enrolment, search and erasure from 64 clients, with the server's memory each minute.

Run as `python -m benchmarks.soak [MINUTES]`. It fails on a 500, or on a write that did not hold.
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

from resight.client.local import local_server
from tests.calls import Gallery, connect
from tests.traffic import Traffic

CLIENTS = 64


def main(minutes: str = "10") -> None:
    with tempfile.TemporaryDirectory() as folder, local_server(Path(folder)) as server:
        api = psutil.Process(server.process.pid)
        with connect(server) as http:
            with Traffic(Gallery(http), CLIENTS) as traffic:
                for minute in range(1, int(minutes) + 1):
                    time.sleep(60)
                    sizes = [one.memory_info().rss // 2**20 for one in (api, *api.children())]
                    print(f"minute {minute}: {dict(traffic.answers)}, MiB {sizes}", flush=True)
            broken = traffic.broken_promises()
    print(f"{len(broken)} of {len(traffic.promised)} acknowledged writes lost or undone")
    sys.exit(bool(broken) or 500 in traffic.answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
