"""Settings, read from COURSECAST_* environment variables."""

import os
from pathlib import Path

from pydantic import Field, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="COURSECAST_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: SecretStr = SecretStr("sqlite:///coursecast.db")
    artifact_dir: Path = Path("artifacts")
    source_url: SecretStr | None = None
    max_file_mb: PositiveInt = 2048
    # Batches are small, so a worker's second thread gains little.
    threads: PositiveInt = 1
    # For `train`, `evaluate` and `predict`. More than four have too few tasks to share, and cost memory.
    processes: PositiveInt = min(os.cpu_count() or 1, 4)
    # Where a proxy publishes the service, such as /advising.
    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*$")
