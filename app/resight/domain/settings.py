"""Every setting, read from RESIGHT_* environment variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from resight.domain.errors import InvalidInputError

RuntimeName = Literal["auto", "torch", "torch-half", "onnx-int8"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RESIGHT_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("resight"))
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("resight"))
    api_key: SecretStr | None = None
    model: Path | None = None
    runtime: RuntimeName = "auto"
    url: str = "http://127.0.0.1:8000"

    @classmethod
    def from_environment(cls) -> "Settings":
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            detail = f"RESIGHT_{str(first['loc'][0]).upper()}: {first['msg']}"
            raise InvalidInputError("bad_setting", detail) from None

    @property
    def models_dir(self) -> Path:
        return self.data_dir / "models"

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    def key(self) -> str | None:
        """The key that is set, else the one that a server on this machine made."""
        if self.api_key:
            return self.api_key.get_secret_value().strip()
        return self.key_file.read_text("utf-8-sig").strip() if self.key_file.exists() else None
