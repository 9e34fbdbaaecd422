"""The commands that need no server. `train` runs for as long as it is told to, so it is left out.

Run as `python -m benchmarks.commands`.
"""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.inputs import saved, tracklet
from benchmarks.interfaces import command
from benchmarks.timing import heading, timed

PEOPLE, FRAMES = 12, 50


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for person in range(PEOPLE):
            for camera in range(2):
                saved(folder / f"set/p{person}/c{camera}", tracklet(person, camera, FRAMES))
        evaluate = ["evaluate", folder / "set", "--out", folder / "out", "--cache", folder / "kept"]
        lines = {
            "--help": (["--help"], 8),
            "search --help": (["search", "--help"], 4),
            "migrate, with no database yet": (["migrate"], 1),
            "models list": (["models", "list"], 3),
            "inspect": (["inspect", folder / "set/p0/c0", "--out", folder / "p0.png"], 1),
            f"evaluate, {2 * PEOPLE} tracklets of {FRAMES} frames": (evaluate, 1),
            "evaluate, again from its cache": (evaluate, 1),
        }
        run = partial(command, None, RESIGHT_DATA_DIR=str(folder / "data"))
        heading("commands with no server")
        for name, (line, runs) in lines.items():
            timed(f"resight {name}", lambda one: run(*one), [line] * runs, warm_up=0)


if __name__ == "__main__":
    main()
