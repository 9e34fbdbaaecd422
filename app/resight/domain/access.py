"""Who is calling, what they may do, and the record of what they did."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from resight.domain.errors import ForbiddenError

Role = Literal["admin", "enrol", "search", "metrics"]
Action = Literal["search", "view", "export", "import", "erase", "label", "configure", "denied"]


@dataclass(frozen=True)
class Key:
    """An API key, less its secret."""

    id: str
    name: str
    roles: list[Role]
    galleries: list[str] | None = None
    """None is every gallery."""
    created_at: datetime | None = None
    revoked_at: datetime | None = None

    def has(self, *roles: Role) -> bool:
        return any(role in self.roles for role in ("admin", *roles))

    def reaches(self, gallery: str) -> bool:
        return self.galleries is None or gallery in self.galleries

    def require_gallery(self, gallery: str) -> None:
        if not self.reaches(gallery):
            raise ForbiddenError("forbidden", f"this key does not reach gallery {gallery!r}")

    def narrowed(self, gallery: str | None) -> list[str] | None:
        """The galleries that a list may cover, where the caller may have asked for one."""
        if gallery is None:
            return self.galleries
        self.require_gallery(gallery)
        return [gallery]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One line of the audit log. It names tracklets by id, and never an identity or a camera, so
    that it holds nothing that an erasure would have to remove."""

    id: int | None = None
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    key_id: str
    key_name: str
    request_id: str | None
    action: Action
    operation: str
    gallery: str | None
    tracklets: list[str]
    details: dict[str, Any]


@dataclass(frozen=True)
class Filter:
    """Which entries of the audit log are wanted."""

    galleries: list[str] | None
    key_id: str | None
    action: Action | None
    tracklet: str | None
    after: datetime | None
    before: datetime | None


@dataclass(frozen=True)
class Actor:
    key: Key
    operation: str
    request_id: str | None = None

    @classmethod
    def internal(cls, name: str) -> "Actor":
        """The service itself, or a command that works on its storage directly."""
        return cls(Key("internal", name, ["admin"]), name)

    def did(self, action: Action, gallery: str | None, *tracklets: str, **details: Any) -> Entry:
        return Entry(
            key_id=self.key.id,
            key_name=self.key.name,
            request_id=self.request_id,
            action=action,
            operation=self.operation,
            gallery=gallery,
            tracklets=list(tracklets),
            details=details,
        )
