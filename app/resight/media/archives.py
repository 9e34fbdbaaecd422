"""Zip files, read within limits that are checked before anything is inflated."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterator

from resight.domain import limits
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.priority import giving_way
from resight.domain.uploads import Upload, check_file_name
from resight.media.paths import is_litter, natural_key

_STEP = 2**18
"""Bytes at a time, since no other thread runs during a copy or a count."""


def is_zip(content: bytes) -> bool:
    return content[:4] in (b"PK\x03\x04", b"PK\x05\x06")


@contextlib.contextmanager
def open_zip(upload: Upload) -> Iterator[zipfile.ZipFile]:
    # The directory is parsed whole on opening, so its entries are counted first.
    starts = giving_way(range(0, len(upload.content), _STEP))
    entries = sum(upload.content.count(b"PK\x01\x02", at, at + _STEP + 3) for at in starts)
    if entries > limits.ZIP_MEMBERS:
        detail = f"{upload.name}: the archive has over {limits.ZIP_MEMBERS:,} members"
        raise TooLargeError("too_many_frames", detail)
    try:
        with zipfile.ZipFile(io.BytesIO(upload.content)) as archive:
            _check(upload, archive.infolist())
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        detail = f"{upload.name}: the archive is damaged or cut short ({error})"
        raise InvalidInputError("damaged_archive", detail) from None


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # Asking for a step, not for everything, bounds a member that lies about its size.
    with archive.open(member) as stream:
        return b"".join(giving_way(iter(lambda: stream.read(_STEP), b"")))


def unzip_crops(upload: Upload) -> list[Upload]:
    """Return the members in natural name order, without desktop litter."""
    with open_zip(upload) as archive:
        paths = {member: _parts(member) for member in archive.infolist()}
        members = [m for m, parts in paths.items() if parts[-1] and not any(map(is_litter, parts))]
        if not members:
            raise InvalidInputError("empty_archive", f"{upload.name}: the zip holds no pictures")
        if len(members) > limits.FRAMES:
            detail = (
                f"{upload.name}: {len(members):,} frames is over the limit of {limits.FRAMES:,}"
            )
            raise TooLargeError("too_many_frames", detail)
        folders = sorted({"/".join(paths[member][:-1]) for member in members})
        if len(folders) > 1:
            detail = (
                f"{upload.name}: the zip has files in several folders ({folders[0]!r}, "
                f"{folders[1]!r}), which may be several tracklets; send one folder a call"
            )
            raise InvalidInputError("several_folders", detail)
        members.sort(key=lambda member: natural_key(member.filename))
        return [Upload(f"{upload.name}: {m.filename}", read_member(archive, m)) for m in members]


def _parts(member: zipfile.ZipInfo) -> list[str]:
    return [part for part in member.filename.replace("\\", "/").split("/") if part != "."] or [""]


def _check(upload: Upload, members: list[zipfile.ZipInfo]) -> None:
    inflated = sum(member.file_size for member in members)
    plausible = max(64 * limits.MIB, limits.ARCHIVE_RATIO * len(upload.content))
    if inflated > (most := min(plausible, limits.ARCHIVE_BYTES)):
        detail = (
            f"{upload.name}: the archive inflates to {inflated // limits.MIB:,} MiB, "
            f"over the limit of {most // limits.MIB:,} MiB for its size"
        )
        raise TooLargeError("archive_too_large", detail)
    for member in members:
        name = f"{upload.name}: {member.filename}"
        check_file_name(member.filename, name)
        if member.flag_bits & 1:
            raise InvalidInputError("encrypted_archive", f"{name}: the archive needs a password")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            detail = f"{name}: only stored and deflated members are read; zip it again with deflate"
            raise InvalidInputError("unsupported_compression", detail)
