"""The schema. `migrations/` builds it, and a test holds the two together."""

from datetime import datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

from resight.domain.changes import microseconds, moment_at


class Moment(TypeDecorator[datetime]):
    """Microseconds since 1970 in UTC, which no database can give back without its zone."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else moment_at(value)


Key = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER becomes SQLite's row id
Name = Text().with_variant(Text(collation="C"), "postgresql")  # sorted by code point everywhere
Document = JSON(none_as_null=True)
schema = MetaData()


def _gallery(*, primary_key: bool = False) -> Column[int]:
    parent = ForeignKey("galleries.id", ondelete="CASCADE")
    return Column("gallery_id", Integer, parent, primary_key=primary_key, nullable=False)


def _tracklet() -> Column[int]:
    return Column("key", Key, ForeignKey("tracklets.key", ondelete="CASCADE"), primary_key=True)


def _label_index(label: str) -> Index:
    present = text(f"{label} IS NOT NULL")
    columns = ("gallery_id", label, "key")
    return Index(f"tracklets_by_{label}", *columns, sqlite_where=present, postgresql_where=present)


projections = Table(
    "projections",
    schema,
    Column("hash", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
galleries = Table(
    "galleries",
    schema,
    Column("id", Integer, primary_key=True),
    Column("uid", Name, nullable=False, unique=True),
    Column("lineage", Name, nullable=False),
    Column("name", Name, nullable=False, unique=True),
    Column("descriptor", Text, nullable=False),
    Column("dimensions", Integer, nullable=False),
    Column("model", Text),
    Column("extractor", Text),
    Column("projection", Text, ForeignKey("projections.hash")),
    Column("build", Integer, nullable=False),
    Column("generation", Integer, nullable=False),
    Column("calibration", Document),
    Column("revision", BigInteger, nullable=False),
    Column("adaptation", Document),
    Column("reliability", Document),
    Column("previous", Document),
    Column("next_key", BigInteger, nullable=False),
    Column("tracklets", BigInteger, nullable=False),
    Column("false_match_rate", Float, nullable=False),
    Column("keep_frames", Boolean, nullable=False),
    Column("profile", Text, nullable=False),
    Column("retention_days", Float),
    Column("paused_until", Moment),
    Column("created_at", Moment, nullable=False),
    sqlite_autoincrement=True,
)
tracklets = Table(
    "tracklets",
    schema,
    Column("key", Key, primary_key=True, autoincrement=False),
    _gallery(),
    Column("id", Name, nullable=False),
    Column("identity", Name),
    Column("camera", Name),
    Column("observed_at", Moment),
    Column("metadata", Document, nullable=False),
    Column("vectors", Integer, nullable=False),
    Column("frames", Integer),
    Column("selection", Document),
    Column("enrolled_at", Moment, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("first_revision", BigInteger, nullable=False),
    Index("tracklets_by_id", "gallery_id", "id", unique=True),
    Index("tracklets_by_revision", "gallery_id", "revision"),
    _label_index("identity"),
    _label_index("camera"),
)
receipts = Table(
    "receipts",  # a hash of each request that wrote to a tracklet, by which a retry is known
    schema,
    _tracklet(),
    Column("digest", LargeBinary, primary_key=True),
    sqlite_with_rowid=False,
)
embeddings = Table(
    "embeddings",
    schema,
    _tracklet(),
    Column("build", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
descriptors = Table(
    "descriptors",
    schema,
    _tracklet(),
    Column("extractor", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
frames = Table(
    "frames",
    schema,
    _tracklet(),
    Column("number", Integer, primary_key=True),
    Column("jpeg", LargeBinary, nullable=False),
)
flows = Table("flows", schema, _tracklet(), Column("stretches", Document, nullable=False))
offsets = Table(
    "offsets",
    schema,
    _gallery(primary_key=True),
    Column("camera", Name, primary_key=True),
    Column("first_key", BigInteger, primary_key=True),
    Column("last_key", BigInteger, nullable=False),
    Column("tracklets", Integer, nullable=False),
    Column("mean", LargeBinary),
    Column("people", Float),
)
erasures = Table(
    "erasures",
    schema,
    _gallery(primary_key=True),
    Column("id", Name, primary_key=True),
    Column("key", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Index("erasures_by_revision", "gallery_id", "revision"),
)
erased_galleries = Table("erased_galleries", schema, Column("uid", Name, primary_key=True))
past_erasures = Table(
    "past_erasures",  # the markers of galleries that are gone, whose exports may come back
    schema,
    Column("lineage", Name, primary_key=True),
    Column("id", Name, primary_key=True),
)
jobs = Table(
    "jobs",
    schema,
    Column("number", Key, primary_key=True),
    Column("id", Name, nullable=False, unique=True),
    _gallery(),
    Column("kind", Text, nullable=False),
    Column("arguments", Document),
    Column("chosen_id", Name),
    Column("identity", Name),
    Column("digest", LargeBinary),
    Column("key_id", Name, nullable=False),
    Column("state", Text, nullable=False),
    Column("progress", Float, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("lease", Text),
    Column("due_at", Moment, nullable=False),
    Column("result", Document),
    Column("error", Document),
    Column("created_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Index("jobs_by_state", "state", "number"),
    Index("jobs_by_gallery", "gallery_id", "chosen_id"),
    sqlite_autoincrement=True,
)
api_keys = Table(
    "api_keys",
    schema,
    Column("id", Name, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("roles", Document, nullable=False),
    Column("galleries", Document),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)
audit = Table(
    "audit",  # it outlives the galleries and keys that it names
    schema,
    Column("id", Key, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("key_id", Name, nullable=False),
    Column("key_name", Text, nullable=False),
    Column("request_id", Text),
    Column("action", Text, nullable=False),
    Column("operation", Text, nullable=False),
    Column("gallery", Name),
    Column("tracklets", Document, nullable=False),
    Column("details", Document, nullable=False),
    Index("audit_by_time", "at"),
    Index("audit_by_gallery", "gallery", "id"),
    sqlite_autoincrement=True,
)
