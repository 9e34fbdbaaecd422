"""Enrolling footage over HTTP, as it is and ten times as long.

Run as `python -m benchmarks.footage VIDEO TRACKS`, with comma-separated tracks. Linux only.
"""

import sys
import tempfile
import threading
import time
from pathlib import Path

import av
import psutil

from benchmarks.timing import serving


def repeated(video: Path, tracks: Path, times: int, folder: Path) -> tuple[Path, Path, float]:
    """Return the same packets and rows over again, and how many seconds that plays."""
    rows = [line.split(",", 2) for line in tracks.read_text().split()]
    longer, lines, people = folder / f"{times}.mp4", [], 1 + max(int(row[1]) for row in rows)
    with av.open(video) as source, av.open(longer, "w") as target:
        stream = source.streams.video[0]
        copy, seconds = (
            target.add_stream_from_template(stream),
            float(stream.duration * stream.time_base),
        )
        for turn in range(times):
            source.seek(0)
            for packet in (one for one in source.demux(stream) if one.dts is not None):
                packet.pts += turn * stream.duration
                packet.dts += turn * stream.duration
                packet.stream = copy
                target.mux(packet)
            lines += [
                f"{int(frame) + turn * stream.frames},{int(track) + turn * people},{rest}\n"
                for frame, track, rest in rows
            ]
    longer.with_suffix(".txt").write_text("".join(lines))
    return longer, longer.with_suffix(".txt"), times * seconds


def watch(api: psutil.Process, sizes: list[int], done: threading.Event) -> None:
    while not done.wait(0.2):
        try:
            sizes.append(sum(one.memory_info().rss for one in (api, *api.children())))
        except psutil.NoSuchProcess:
            continue


def main(video: str, tracks: str) -> None:
    with tempfile.TemporaryDirectory() as folder, serving() as (client, server):
        for number, times in enumerate((1, 1, 10)):  # the first warms up
            *files, plays = repeated(Path(video), Path(tracks), times, Path(folder))
            gallery, sizes, done = client.create_gallery(f"g{number}").name, [], threading.Event()
            threading.Thread(
                target=watch, args=(psutil.Process(server.process.pid), sizes, done)
            ).start()
            start = time.perf_counter()
            client.enrol_video(gallery, *files)
            took = time.perf_counter() - start
            done.set()
            print(
                f"{plays:.0f} s of footage: {client.gallery(gallery).tracklets} tracklets in "
                f"{took:.1f} s, {plays / took:.0f} times as fast as it plays, "
                f"{max(sizes) // 2**20} MiB at the peak in all the server's processes"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
