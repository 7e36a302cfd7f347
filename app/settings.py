"""Settings, read from COURSECAST_* environment variables."""

from pathlib import Path

from pydantic import PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COURSECAST_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: SecretStr = SecretStr("sqlite:///coursecast.db")
    artifact_dir: Path = Path("artifacts")
    source_url: SecretStr | None = None
    max_file_mb: PositiveInt = 2048
    # Batches are small, so a second thread gains little. Beside a busy server it makes training several times slower.
    threads: PositiveInt = 1
