import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.domain import limits
from resight.domain.errors import InvalidInputError, ResightError, TooLargeError
from resight.domain.uploads import Upload
from resight.media import track_rows as module
from resight.media.tracks import read_tracks

HEADER = ["frame", "id", "bb_left", "bb_top", "bb_width", "bb_height", "conf", "x", "y", "z"]
PLACES = st.integers(-400, 8000).map(lambda quarters: quarters / 4)
SIDES = st.integers(8, 2000).map(lambda quarters: quarters / 4)
BOXES = st.dictionaries(
    st.tuples(st.integers(0, 5), st.integers(1, 2000)),
    st.tuples(PLACES, PLACES, SIDES, SIDES),
    min_size=1,
    max_size=12,
)


def read(text):
    return read_tracks(Upload("gt.txt", text if isinstance(text, bytes) else text.encode()))


def rows(tracks):
    keys = zip(tracks.ids.tolist(), tracks.frames.tolist(), strict=True)
    return list(zip(keys, map(tuple, tracks.boxes.tolist()), strict=True))


@st.composite
def saved(draw, boxes):
    """`boxes` as someone might have saved them."""
    width = draw(st.integers(6, 10))
    separator = draw(st.sampled_from([",", ", ", ";", "; ", "\t", " ", "   "]))
    quote = draw(st.sampled_from(["", '"']))
    mark = draw(st.sampled_from(".," if quote or "," not in separator else "."))
    form = draw(st.sampled_from(["g", ".2f", ".18e"]))
    extras = draw(st.sampled_from([(1, 1, 0.5, 0), (0.3, -1, -1, -1), (-1,) * 4, (0,) * 4]))
    table = [
        [format(value, form).replace(".", mark) for value in (frame, track, *box, *extras)]
        for (track, frame), box in boxes.items()
    ]
    table = draw(st.permutations(table + table[: draw(st.integers(0, 2))]))
    table = [HEADER] * draw(st.booleans()) + table
    tail = draw(st.sampled_from(["", " ", separator]))
    lines = [separator.join(quote + cell + quote for cell in row[:width]) + tail for row in table]
    lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(["", tail, "# Café, 1"])))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]))
    return (end.join(lines) + end * draw(st.integers(0, 2))).encode(encoding)


@settings(max_examples=100)
@given(BOXES, st.data())
def test_every_way_of_saving_gives_the_same_boxes(boxes, data):
    assert rows(read(data.draw(saved(boxes)))) == sorted(boxes.items())


@settings(max_examples=150)
@given(st.text('0123456789,,;. \t\n"-e#x\0', max_size=12), st.integers(0, 50), st.integers(0, 5))
def test_a_damaged_file_is_read_or_refused_by_name(noise, at, lost):
    clean = "1,1,10,20,30,40,1,1,1\n2,1,11.5,20,30,40,1,1,1\n"
    try:
        outcome = read(clean[:at] + noise + clean[at + lost :]).name
    except ResightError as error:
        outcome = error.detail
    assert outcome.startswith("gt.txt")


@pytest.mark.parametrize(
    ("endings", "kept"),
    [
        (["1", "0", "0.3", "-1"], [1, 3, 4]),
        (["0,-1,-1,-1", "0,-1,-1,-1"], [1, 2]),
        (["1,1,1", "1,3,1", "0,1,1", "1,7,0.2", "1,1,0"], [1, 5]),
        (["1,3,7,0", "1,0,0,0", "1,1,2,0"], [1, 2, 3]),
        (["0.9,-1,-1", "0.8,-1,-1"], [1, 2]),
        (["0.9,0,4", "0.8,2,5", "0.7,1,6"], [1]),
        (["1,-4.15,2", "1,3.5,2"], [1, 2]),
        ([",-1,-1,-1", "0.5,,,-1"], [1, 2]),
    ],
)
def test_rows_to_ignore_depend_on_the_kind_of_file(endings, kept):
    text = "\n".join(f"1,{track},5,5,20,40,{ending}" for track, ending in enumerate(endings, 1))
    assert read(text).numbers == kept


@pytest.mark.parametrize(("heading", "kept"), [("Class", [1]), ("x", [1, 2])])
def test_a_header_can_name_column_8_as_the_class(heading, kept):
    text = f"frame,id,x,y,w,h,conf,{heading}\n1,1,5,5,20,40,1,1\n1,2,5,5,20,40,1,3"
    assert read(text).numbers == kept


def test_unconfirmed_detections_among_tracks_are_left_out():
    assert read("1,-1,5,5,20,40\n1,-1,9,5,20,40\n2,0,5,5,20,40").numbers == [0]


def test_a_frame_0_means_that_the_file_counts_from_0():
    assert read("3,1,5,5,20,40").origin == 1
    assert read("3,1,5,5,20,40,1\n0,2,5,5,20,40,0").origin == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no rows"),
        ("frame,id,x,y,w,h\n", "line 1: no row of numbers"),
        (b"\x00\x00\x00\x20ftypisom\xff\xfe" * 40, "no row of numbers"),
        ("1,-1,5,5,20,40,0.9,-1,-1,-1", "detections without track ids"),
        ("1,1,5,5,20,40,0,1,1\n1,2,5,5,20,40,1,3,1", "1 marked to be ignored.*1 not of the ped"),
        ("1,1,5,5,20,40,1,1,1\n1,2,5,5,20,40,1,0,1", "line 2: .*either may mean a person"),
        ("1,1,5,5,20", "line 1: it has 5 columns"),
        ("1,1,5,5,20,40,1,1,1,1,1", "line 1: it has 11 columns"),
        ("1,1,5,5,20,40,1\n\n2,1,5,5,20,4", "line 3: it has 6 columns where the first row has 7"),
        ("1,bob,5,5,20,40", "line 1: column 2 is 'bob'"),
        ("1.5,1,5,5,20,40", "line 1: the frame .* is '1.5'"),
        ("-1,1,5,5,20,40", "line 1: the frame .* is '-1'"),
        ("1,1.5,5,5,20,40", "line 1: the id .* is '1.5'"),
        ("1,1,5,nan,20,40", "line 1: the top .* is 'nan'"),
        ("1,1,5,,20,40", "line 1: the top .* is ''"),
        ("1,1,5,5,20,40\n1,1,9,5,20,40", "line 2: track 1 has another box in frame 1, on line 1"),
        ("1;1;5,5;5;20;40\n2;1;1.234;5;20;40", r"line 2: .*points \(line 2\) and commas"),
        ("frame,id,x1,y1,x2,y2\n1,1,5,5,20,40", "line 1: column 5 is headed 'x2'"),
        ("id,frame,x,y,w,h\n1,1,5,5,20,40", "line 1: column 1 is headed 'id'"),
        (",frame,id,x,y,w,h\n0,1,1,5,5,20,40", "line 1: column 2 is headed 'frame'"),
        ("1,1,0.5,0.5,0.1,0.3", "give pixels"),
        ("1," * 5000, "line 1: it is over 4,096 characters"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(text, cause):
    with pytest.raises(InvalidInputError, match=f"^gt.txt.*{cause}"):
        read(text)


def test_rows_and_line_numbers_carry_across_blocks(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_CHARACTERS", 50)
    text = "".join(f"frame,id,x,y,w,h\r\n{frame},1,5,5,20,40\r\n\r\n" for frame in range(1, 41))
    assert read(text).frames.tolist() == list(range(1, 41))
    with pytest.raises(InvalidInputError, match="line 121: column 3"):
        read(text + "41,1,x,5,20,40")


@pytest.mark.parametrize("limit", ["TRACK_ROWS", "TRACKS"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    lines = [f"1,{track},5,5,20,40" for track in range(4)]
    assert read("\n".join(lines[:3])).numbers == [0, 1, 2]
    with pytest.raises(TooLargeError, match="over 3"):
        read("\n".join(lines))


def test_reading_tracks_loads_no_decoder():
    code = "import sys, resight.media.tracks; sys.exit(bool({'cv2', 'av', 'PIL'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
