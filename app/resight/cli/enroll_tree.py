"""`resight enroll FOLDER`"""

import hashlib
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import typer

from resight.cli.remote import bar, print_json
from resight.cli.terminal import INTERRUPTED, counted, note, say
from resight.cli.tree import Sighting, Skipped, Tree, reason_of
from resight.domain import limits
from resight.domain.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    ResightError,
    TooLargeError,
)
from resight.domain.uploads import Upload

if TYPE_CHECKING:
    from resight.client import Client, Tracklet

State = Literal["enrolled", "present", "erased", "failed"]
_NAMES_FILE = re.compile(r"file ([0-9]+): (.*)", re.DOTALL)
_OF_ALL = ("worker_crashed", "worker_error")
"""These name a request's first file, whichever is at fault."""
_OTHERS: dict[State, str] = {
    "present": "Already in, and skipped",
    "erased": "Erased earlier, and left out",
    "failed": "Could not be enrolled",
}


@dataclass
class Outcome:
    sighting: Sighting
    state: State = "failed"
    id: str | None = None
    tracklet: "Tracklet | None" = None
    skipped: list[Skipped] = field(default_factory=list)


def enrol_tree(
    client: "Client",
    gallery: str,
    tree: Tree,
    fields: dict[str, Any],
    parallel: int,
    *,
    as_json: bool,
) -> None:
    total = len(tree.sightings)
    if "/" in tree.layout:
        note(f"Reading {tree.root} as {tree.layout}: {counted(total, 'tracklet')}.")
    sender, pool = _Sender(client, gallery, fields, alone=total == 1), ThreadPoolExecutor(parallel)
    futures, stop = [], None
    try:
        futures += [pool.submit(sender.send, one) for one in tree.sightings]
        with bar("Enrolling") as show:
            for done, future in enumerate(as_completed(futures), 1):
                future.result()
                show(done, total)
    except (KeyboardInterrupt, ResightError) as error:
        stop = error
    finally:
        pool.shutdown(cancel_futures=True)
    outcomes = [one.result() for one in futures if not (one.cancelled() or one.exception())]
    if outcomes:
        (_print_json if as_json else _print)(outcomes, tree, gallery)
    if stop and (outcomes or isinstance(stop, KeyboardInterrupt)):
        note(f"Stopped after {len(outcomes):,} of {total:,}. The same command goes on from there.")
    if stop:
        raise typer.Exit(INTERRUPTED) if isinstance(stop, KeyboardInterrupt) else stop
    if any(one.state == "failed" for one in outcomes):
        raise typer.Exit(1)


def enrolled_line(tracklet: "Tracklet", gallery: str) -> str:
    reason = tracklet.selection.reason if tracklet.selection else ""
    return f"Enrolled {tracklet.id} in {gallery}. {reason}"


class _Sender:
    """What would fail every tracklet is raised, and what spoils one is an `Outcome`."""

    def __init__(self, client: "Client", gallery: str, fields: dict[str, Any], alone: bool) -> None:
        self._client, self._gallery, self._fields = client, gallery, fields
        self._chosen_id: str | None = fields["id"] if alone else None
        self._may_look = not self._chosen_id and bool(
            {"admin", "search"} & {*client.own_key().roles}
        )
        self._started = datetime.now(UTC)

    def send(self, sighting: Sighting) -> Outcome:
        outcome, files = Outcome(sighting), list(sighting.files)
        if len(files) > limits.FRAMES:
            reason = f"{len(files):,} frames is over a tracklet's limit of {limits.FRAMES:,}"
            outcome.skipped.append(Skipped(sighting.path, reason))
            return outcome
        while files:
            try:
                outcome.state = self._attempt(outcome, files)
                return outcome
            except OSError as error:
                bad, reason = Path(error.filename or sighting.path), reason_of(error)
            except ResightError as error:
                if self._is_of_the_command(error):
                    raise
                bad, reason = _blame(error, files, sighting.path)
            outcome.skipped.append(Skipped(bad, reason))
            files = [file for file in files if file != bad] if bad in files else []
        outcome.id = None
        return outcome

    def _attempt(self, outcome: Outcome, files: list[Path]) -> State:
        sighting = outcome.sighting
        outcome.id = self._chosen_id or self._id(sighting, files[0].read_bytes())
        if self._may_look and self._is_in(outcome.id):
            return "present"
        uploads = [Upload(f"file {n}", file.read_bytes()) for n, file in enumerate(files)]
        own = {"id": outcome.id, "identity": sighting.identity, "camera": sighting.camera}
        fields: dict[str, Any] = self._fields | own
        try:
            outcome.tracklet = self._client.enrol_tracklet(self._gallery, uploads, **fields)
        except ConflictError as error:
            if self._chosen_id or error.code not in ("tracklet_exists", "tracklet_erased"):
                raise
            return "present" if error.code == "tracklet_exists" else "erased"
        # Without a look first, only the time tells the answer to a repeat from a new one.
        repeated = not self._may_look and outcome.tracklet.enrolled_at < self._started
        return "present" if repeated else "enrolled"

    def _id(self, sighting: Sighting, first_frame: bytes) -> str:
        """It outlasts a move of the tree and changes to later frames, and gives away no name."""
        labels = ascii([sighting.identity, sighting.camera, sighting.name]).encode()
        digest = hashlib.sha256(labels + first_frame).hexdigest()[:16]
        return f"{self._fields['id']}-{digest}" if self._fields["id"] else digest

    def _is_in(self, tracklet_id: str) -> bool:
        try:
            self._client.tracklet(self._gallery, tracklet_id)
        except NotFoundError:
            return False
        return True

    def _is_of_the_command(self, error: ResightError) -> bool:
        if error.code == "invalid_field":  # an option is at fault, unless a folder's name is
            named = error.detail.partition(":")[0]
            return named not in ("identity", "camera") or bool(self._fields[named])
        of_files = (
            isinstance(error, InvalidInputError | TooLargeError) or error.code == "worker_error"
        )
        return error.code == "wrong_descriptor" or not of_files


def _blame(error: ResightError, files: list[Path], whole: Path) -> tuple[Path, str]:
    named = _NAMES_FILE.fullmatch(error.detail)
    if not named:
        return whole, error.detail
    return whole if error.code in _OF_ALL else files[int(named[1])], named[2]


def _skipped(outcomes: list[Outcome], tree: Tree) -> list[Skipped]:
    return [*tree.skipped, *(file for one in outcomes for file in one.skipped)]


def _print(outcomes: list[Outcome], tree: Tree, gallery: str) -> None:
    counts = Counter(one.state for one in outcomes)
    if len(tree.sightings) == counts["enrolled"] == 1 and outcomes[0].tracklet:
        say(enrolled_line(outcomes[0].tracklet, gallery))
    else:
        say(f"Enrolled {counted(counts['enrolled'], 'tracklet')} in {gallery}.")
    for state, words in _OTHERS.items():
        if counts[state]:
            say(f"{words}: {counted(counts[state], 'tracklet')}.")
    for one in _skipped(outcomes, tree):
        say(f"Skipped {one.path}: {one.reason}")


def _print_json(outcomes: list[Outcome], tree: Tree, gallery: str) -> None:
    tracklets = [
        {"id": one.id, "path": str(one.sighting.path), "state": one.state} for one in outcomes
    ]
    skipped = [{"path": str(one.path), "reason": one.reason} for one in _skipped(outcomes, tree)]
    print_json({"gallery": gallery, "tracklets": tracklets, "skipped": skipped})
