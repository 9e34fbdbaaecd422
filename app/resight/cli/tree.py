"""A folder read as tracklets: person/camera/tracklet/frames, with any of those levels absent."""

from dataclasses import dataclass
from pathlib import Path

from resight.domain.errors import InvalidInputError
from resight.media.paths import is_picture, is_sequence, listed


@dataclass(frozen=True)
class Sighting:
    """The files of one tracklet."""

    path: Path
    files: list[Path]
    identity: str | None
    camera: str | None
    name: str
    """What tells it from others of this person in this camera, if anything does."""


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


class Tree:
    """A label that is given takes no level: one person's folder is camera/frames."""

    def __init__(
        self, root: Path, identity: str | None, camera: str | None, *, stills: bool
    ) -> None:
        self.root, self._stills = root, stills
        self._given = {"person": identity, "camera": camera}
        self._levels = [*(name for name, label in self._given.items() if not label), "tracklet"]
        self.sightings: list[Sighting] = []
        self.skipped: list[Skipped] = []
        self._depth = 0
        self._read(root)
        if self._depth and not identity:
            loose = [one for one in self.sightings if one.identity is None]
            self.sightings = [one for one in self.sightings if one.identity is not None]
            reason = "it is in no person's folder"
            self.skipped += [Skipped(file, reason) for one in loose for file in one.files]
        if not self.sightings:
            cause = "".join(f" ({one.path}: {one.reason})" for one in self.skipped[:1])
            detail = f"{root}: the folder holds no pictures or clips to enrol{cause}"
            raise InvalidInputError("empty_folder", detail)

    @property
    def layout(self) -> str:
        return "/".join([*self._levels[: self._depth], "stills" if self._stills else "frames"])

    def _read(self, folder: Path) -> None:
        places, frames = folder.relative_to(self.root).parts, []
        try:
            paths = listed(folder)
        except OSError as error:
            self.skipped.append(Skipped(folder, reason_of(error)))
            return
        for path in paths:
            try:
                is_file = path.is_file()
                if not is_file and path.is_dir():
                    self._descend(path, len(places))
                elif not is_file and path.exists():
                    self.skipped.append(Skipped(path, "not a plain file"))
                elif is_picture(path):
                    frames.append(path)
                elif is_sequence(path):
                    self._add(path, [path], places)
                else:
                    self.skipped.append(Skipped(path, "not a picture, a clip or a zip"))
            except OSError as error:
                self.skipped.append(Skipped(path, reason_of(error)))
        if self._stills:
            for frame in frames:
                self._add(frame, [frame], places)
        elif frames:
            self._add(folder, frames, places)

    def _descend(self, folder: Path, depth: int) -> None:
        if depth < len(self._levels):
            self._read(folder)
        else:
            self.skipped.append(Skipped(folder, f"deeper than {'/'.join(self._levels)}/frames"))

    def _add(self, path: Path, files: list[Path], places: tuple[str, ...]) -> None:
        labels = self._given | dict(zip(self._levels, places, strict=False))
        name = (labels.get("tracklet") or "") + (f"/{path.name}" if [path] == files else "")
        self.sightings.append(Sighting(path, files, labels["person"], labels["camera"], name))
        self._depth = max(self._depth, len(places))


def reason_of(error: OSError) -> str:
    return f"it cannot be read ({error.strerror})"
