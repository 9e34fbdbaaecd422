"""Describing bodies in the OpenAPI document. FastAPI cannot, since `bodies` reads them."""

from typing import Any

from pydantic import BaseModel


def takes(
    json: type[BaseModel] | None = None,
    form: type[BaseModel] | None = None,
    files: str = "",
    *,
    parts: tuple[str, ...] = ("files",),
    required: bool = True,
    tracks: str | None = None,
) -> dict[str, Any]:
    """Return a route's `openapi_extra`. `files` says what a form's files are."""
    content: dict[str, Any] = {}
    if form:
        fields = form.model_json_schema()["properties"]
        upload = {
            "type": "array",
            "items": {"type": "string", "format": "binary"},
            "description": files,
        }
        uploads = dict.fromkeys(parts, upload)
        if tracks:
            uploads["tracks"] = {"type": "string", "format": "binary", "description": tracks}
        content["multipart/form-data"] = {
            "schema": {
                "type": "object",
                "required": list(uploads) if len(parts) == 1 else [],
                "additionalProperties": False,
                "properties": uploads | {name: _form_field(one) for name, one in fields.items()},
            },
            "encoding": {name: {"explode": True} for name, one in fields.items() if "items" in one},
        }
    if json:
        content["application/json"] = {"schema": json.model_json_schema()}
    return {"requestBody": {"required": required, "content": content}}


def _form_field(schema: dict[str, Any]) -> dict[str, Any]:
    """A form has no null, and the docs page would fill a field that has no example with a dummy."""
    field = {**schema, **schema.get("anyOf", [{}])[0]}
    field.pop("anyOf", None)
    if field.get("type") == "object":
        field = {
            "type": "string",
            "contentMediaType": "application/json",
            "description": field["description"],
        }
    if field.get("default") is None:
        field.pop("default", None)
        field["example"] = [] if field["type"] == "array" else ""
    return field
