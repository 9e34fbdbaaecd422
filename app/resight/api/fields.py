"""Field types that several requests share, each refusing bad values with the reason."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    WithJsonSchema,
)

from resight.domain import limits
from resight.domain.uploads import Box

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def _label(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("control characters are not allowed")
    if text in (".", ".."):
        raise ValueError(f"{text!r} is a path, and could not be named in a URL")
    return text


def _tracklet_id(text: str) -> str:
    if "/" in text or "\\" in text:
        raise ValueError(f"{text!r} is a path: an id cannot hold a slash")
    return text


def _gallery_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", text):
        raise ValueError(
            f"{text!r} must be letters, digits, '_', '-' and '.', not a path or a phrase"
        )
    return text


def _time(value: object) -> datetime:
    example = "as in 2027-01-02T09:30:00Z"
    try:
        if not isinstance(value, str):
            raise ValueError
        moment = datetime.fromisoformat(value.strip().upper())
        in_utc = moment.astimezone(UTC) if moment.tzinfo else None
    except (ValueError, OverflowError):
        raise ValueError(f"{str(value)[:40]!r} is not an RFC 3339 time, {example}") from None
    if in_utc is None:
        raise ValueError(
            f"{value!r} has no UTC offset, so it could be any of 24 times: add one, {example}"
        )
    return in_utc


def _metadata(value: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) > limits.METADATA_BYTES:
        raise ValueError(f"over the limit of {limits.METADATA_BYTES:,} bytes")
    level: list[Any] = [value]
    for _ in range(limits.METADATA_DEPTH):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [x for item in nested for x in (item.values() if isinstance(item, dict) else item)]
    if level:
        raise ValueError(f"nested more than {limits.METADATA_DEPTH} deep")
    return value


def _box(text: str) -> Box:
    try:
        left, top, width, height = map(float, re.split(r"[\s,;]+", text.strip("[]() ")))
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not four numbers: left,top,width,height") from None
    if not all(abs(number) < 1e6 for number in (left, top, width, height)):
        raise ValueError(f"{text[:40]!r} lies outside any picture")
    if min(width, height) < limits.SMALLEST_SIDE:
        least = limits.SMALLEST_SIDE
        raise ValueError(f"its width and height are in pixels, and must be {least} or more")
    return left, top, width, height


Label = Annotated[
    str, Field(min_length=1, max_length=limits.LABEL_CHARACTERS), AfterValidator(_label)
]
TrackletId = Annotated[Label, AfterValidator(_tracklet_id)]
GalleryName = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_gallery_name)]
Time = Annotated[datetime, BeforeValidator(_time)]
Metadata = Annotated[dict[str, Any], AfterValidator(_metadata)]
Fps = Annotated[float, Field(gt=0, le=1000)]
Days = Annotated[float, Field(gt=0, le=36_500)]
BoxText = Annotated[
    Box, PlainValidator(_box), WithJsonSchema({"type": "string", "examples": ["410,120,64,180"]})
]
Rate = Annotated[float, Field(gt=0, lt=1)]
