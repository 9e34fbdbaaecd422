"""Enrolling footage, as it is and ten times as long, from the upload to the job's end.

Run as `python -m benchmarks.footage [VIDEO TRACKS]`, with comma-separated tracks. Without them
the footage is rendered. The throughput is how many times as fast as it plays.
"""

import sys
from pathlib import Path

import av

from benchmarks.features import Bench, Feature, benching
from benchmarks.inputs import crops
from resight.domain.uploads import Upload
from resight.media.scenes import write_scene

PEOPLE, FRAMES = 3, 75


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


def enrolling(b: Bench, video: Path, tracks: Path, seconds: float, runs: int) -> Feature:
    def over_http(gallery: str) -> object:
        parts = {"tracks": tracks, "files": video}
        files = {part: [Upload(path.name, path.read_bytes())] for part, path in parts.items()}
        return b.finished(b.form(f"/galleries/{gallery}/videos", files))

    return Feature(
        f"enrol {seconds:.0f} s of footage",
        over_http,
        lambda gallery: b.client.enrol_video(gallery, video, tracks),
        lambda gallery: ["enroll", "--video", video, "--tracks", tracks, "-g", gallery],
        given=lambda n: b.client.create_gallery(f"g{n}").name,
        runs=runs,
        items=seconds,
        unit="s played",
    )


def main(*files: Path) -> None:
    with benching() as b:
        if not files:
            files = (b.folder / "scene.mp4", b.folder / "scene.txt")
            write_scene([crops(person, frames=FRAMES) for person in range(PEOPLE)], *files)
        lengths = [(*repeated(*files, times, b.folder), runs) for times, runs in ((1, 2), (10, 1))]
        b.run("enrolling footage", [enrolling(b, *one) for one in lengths])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
