"""Every setting, read from RESIGHT_* environment variables."""

from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from resight.domain.errors import InvalidInputError

RuntimeName = Literal["auto", "torch", "torch-half", "onnx-int8", "vnni-int8"]
_SCHEMES = {
    "database_url": ("postgresql://", "postgres://", "postgresql+psycopg://"),
    "broker_url": ("redis://", "rediss://"),
    "storage_url": ("s3://",),
}


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RESIGHT_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("resight"))
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("resight"))
    api_key: SecretStr | None = None
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    storage_url: str | None = None
    audit_days: float | None = Field(default=None, gt=0, le=36_500)
    log_format: Literal["json", "text"] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    model: Path | None = None
    runtime: RuntimeName = "auto"
    decoders: int | None = Field(default=None, ge=0, le=64)
    url: str = "http://127.0.0.1:8000"

    @field_validator(*_SCHEMES)
    @classmethod
    def _known_scheme(cls, url: Any, info: ValidationInfo) -> Any:
        text = url.get_secret_value() if isinstance(url, SecretStr) else url
        schemes = _SCHEMES[str(info.field_name)]
        if text and not text.startswith(schemes):
            raise ValueError(f"it must begin with {' or '.join(schemes)}")
        return url

    @classmethod
    def from_environment(cls) -> "Settings":
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            detail = f"RESIGHT_{str(first['loc'][0]).upper()}: {cause}"
            raise InvalidInputError("bad_setting", detail) from None

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    def key(self) -> str | None:
        """The key that is set, else the one that a server on this machine made."""
        if self.api_key:
            return self.api_key.get_secret_value().strip()
        return self.key_file.read_text("utf-8-sig").strip() if self.key_file.exists() else None
