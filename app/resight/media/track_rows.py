"""MOT text, however it was saved, as rows of numbers."""

import contextlib
import csv
import io
import json
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from resight.domain import limits
from resight.domain.arrays import Doubles
from resight.domain.errors import InvalidInputError, TooLargeError
from resight.domain.uploads import Upload

COLUMNS = ("frame", "id", "left", "top", "width", "height")
_LAYOUT = f"a row is {', '.join(COLUMNS)} and up to four more numbers"
_HEADINGS = (
    r"frame(id|idx|index|no|num|number)?",
    r"(track|tracker|object|target|person)?id|track",
    r"(bb|bbox|box)?(left|x1|xmin)",
    r"(bb|bbox|box)?(top|y1|ymin)",
    r"(bb|bbox|box)?(width|w)",
    r"(bb|bbox|box)?(height|h)",
)
_OTHER_BOXES = r"(bb|bbox|box)?(right|bottom|[xy](2|max|c|center|centre)|(c|center|centre)[xy])"
_SEPARATORS = ";\t|, "
_BLANK = _SEPARATORS + '"\xa0\x1a'
_TITLE_LINES = 20
_BLOCK_CHARACTERS = 2**18
_ROW = np.dtype([
    ("id", "i8"), ("frame", "i4"), ("box", "f4", 4), ("flag", "f4"), ("class", "f4"), ("line", "i4")
])  # fmt: skip

Rows = NDArray[np.void]


def read_rows(upload: Upload) -> Rows:
    return _Table(upload.name).read(upload.content)


class _Table:
    """Reads a block of lines at a time, in the layout that the first row of numbers shows."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.titles: list[tuple[int, str]] = []
        self.separator = ""
        self.width = 0
        self.classed = False
        self.marks: dict[str, int] = {}

    def read(self, content: bytes) -> Rows:
        blocks, count = [], 0
        for numbers, lines in self._blocks(content):
            while lines and not self.separator and not self._learn(numbers[0], lines[0]):
                self.titles.append((numbers.pop(0), lines.pop(0)))
            titles = {line for _, line in self.titles}
            if not titles.isdisjoint(lines):  # joined files repeat their header
                numbers = [n for n, line in zip(numbers, lines, strict=True) if line not in titles]
                lines = [line for line in lines if line not in titles]
            if lines:
                blocks.append(self._rows(numbers, lines))
            if (count := count + len(lines)) > limits.TRACK_ROWS:
                detail = f"{self.name}: it has over {limits.TRACK_ROWS:,} rows; send it in parts"
                raise TooLargeError("too_many_rows", detail)
        if not blocks:
            raise self._not_tracks()
        return np.concatenate(blocks)

    def _blocks(self, content: bytes) -> Iterator[tuple[list[int], list[str]]]:
        """Yield line numbers and lines, less blank ones and comments."""
        text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace")
        start, longest = 1, limits.TRACK_LINE_CHARACTERS
        while block := text.read(_BLOCK_CHARACTERS) + text.readline(longest + 1):
            lines = block.removesuffix("\n").split("\n")
            if len(widest := max(lines, key=len)) > longest:
                cause = f"it is over {longest:,} characters long, but {_LAYOUT}"
                raise bad_line(self.name, start + lines.index(widest), cause)
            rows = [at for at, line in enumerate(lines) if line.lstrip(_BLANK)[:1] not in "#"]
            yield [start + at for at in rows], [lines[at].rstrip(_SEPARATORS) for at in rows]
            start += len(lines)

    def _learn(self, number: int, line: str) -> bool:
        """Take the layout from `line`, unless it is a title or a header."""
        splits = {separator: _cells(line, separator) for separator in _SEPARATORS}
        scores = {separator: sum(map(_is_number, cells)) for separator, cells in splits.items()}
        best = max(scores, key=lambda separator: scores[separator])
        cells = splits[best]
        if scores[best] < 3 or 2 * scores[best] < len(cells):
            if len(self.titles) == _TITLE_LINES:
                raise self._not_tracks()
            return False
        headings = _cells(self.titles[-1][1], best) if self.titles else []
        if len(headings) >= 6:
            self._check_header(self.titles[-1][0], headings)
        if not 6 <= len(cells) <= 10:
            raise bad_line(self.name, number, f"it has {len(cells)} columns, but {_LAYOUT}")
        self.separator, self.width = best, len(cells)
        named = "".join(headings[7:8]).casefold().startswith(("class", "cls", "categ"))
        self.classed = self.width == 9 or (self.width >= 8 and named)
        return True

    def _check_header(self, number: int, headings: list[str]) -> None:
        for column, heading in enumerate(headings[:6]):
            word = re.sub(r"[\W_]", "", heading.casefold())
            others = (_OTHER_BOXES, *_HEADINGS[:column], *_HEADINGS[column + 1 :])
            if any(re.fullmatch(pattern, word) for pattern in others):
                cause = f"column {column + 1} is headed {heading!r}, but {_LAYOUT}"
                raise bad_line(self.name, number, cause)

    def _not_tracks(self) -> InvalidInputError:
        if not self.titles:
            return InvalidInputError("no_tracks", f"{self.name}: the file has no rows")
        number, line = self.titles[0]
        cause = f"no row of numbers follows {line[:40]!r}; in MOT text format {_LAYOUT}"
        return InvalidInputError("no_tracks", f"{self.name}, line {number}: {cause}")

    def _rows(self, numbers: list[int], lines: list[str]) -> Rows:
        values = self._values(numbers, lines)
        frames, ids = values[:, 0], np.nan_to_num(values[:, 1], nan=-1)
        rules = {
            0: (frames >= 0) & (frames <= limits.FOOTAGE_FRAMES) & (frames == frames.round()),
            1: (np.abs(ids) < 2**53) & (ids == np.floor(ids)),
            **{column: np.abs(values[:, column]) < 1e9 for column in range(2, 6)},
        }
        needs = (f"a whole number from 0 to {limits.FOOTAGE_FRAMES:,}", "a whole number below 2^53")
        for column, sound in rules.items():
            if not sound.all():
                cell = _cells(lines[sound.argmin()], self.separator)[column]
                need = needs[column] if column < 2 else "a number of pixels"
                cause = f"the {COLUMNS[column]} (column {column + 1}) is {cell!r}, not {need}"
                raise bad_line(self.name, numbers[sound.argmin()], cause)
        rows = np.empty(len(values), _ROW)
        rows["line"], rows["frame"], rows["id"], rows["box"] = numbers, frames, ids, values[:, 2:6]
        rows["flag"] = values[:, 6].clip(-1e9, 1e9) if self.width > 6 else 1
        rows["class"] = values[:, 7].clip(-1e9, 1e9) if self.classed else -1
        return rows

    def _values(self, numbers: list[int], lines: list[str]) -> Doubles:
        """Return [lines, width], with NaN for an empty cell."""
        text = "\n".join(lines)
        if '"' in text or self.separator == " ":
            text = "\n".join(";".join(_cells(line, self.separator)) for line in lines)
        else:
            text = text.replace(self.separator, ";")
        self._check_marks(numbers, text)
        text = text.replace(",", ".").replace(";;", ";nan;").replace(";;", ";nan;")
        with contextlib.suppress(ValueError):  # going line by line finds the cause
            values = np.loadtxt(text.split("\n"), delimiter=";", comments=None, ndmin=2)
            if values.shape == (len(lines), self.width):
                return values
        return np.array([self._line(*pair) for pair in zip(numbers, lines, strict=True)])

    def _line(self, number: int, line: str) -> list[float]:
        cells = _cells(line, self.separator)
        if len(cells) != self.width:
            cause = f"it has {len(cells)} columns where the first row has {self.width}"
            raise bad_line(self.name, number, cause)
        for column, cell in enumerate(cells, 1):
            if cell and not _is_number(cell):
                raise bad_line(self.name, number, f"column {column} is {cell[:40]!r}, not a number")
        return [_number(cell or "nan") for cell in cells]

    def _check_marks(self, numbers: list[int], text: str) -> None:
        for mark in ".,":
            if (position := text.find(mark)) >= 0:
                self.marks.setdefault(mark, numbers[text.count("\n", 0, position)])
        if len(self.marks) == 2:
            cause = (
                f"numbers hold both points (line {self.marks['.']}) and commas (line "
                f"{self.marks[',']}); use one decimal mark, one separator and no thousands mark"
            )
            raise bad_line(self.name, max(self.marks.values()), cause)


def _cells(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = [
        c.strip() for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True


def bad_line(name: str, line: int, cause: str) -> InvalidInputError:
    return InvalidInputError("bad_tracks", f"{name}, line {line}: {cause}")
