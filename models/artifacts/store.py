"""The artifact folder: immutable versions, and a pointer to the current one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from models.artifacts.manifest import FORMAT_VERSION, Manifest
from models.artifacts.upgrades import UPGRADES, Json
from models.errors import ArtifactError, CoursecastError

MANIFEST, WEIGHTS, CARD = "manifest.json", "weights.safetensors", "model-card.md"


class _Stored(BaseModel, extra="allow"):
    format_version: int


class Store:
    """`current` lists the versions that were made current, one a line; the last is current now."""

    def __init__(self, root: Path) -> None:
        self.root, self.pointer = root, root / "current"

    def folder(self, version: str) -> Path:
        return self.root / "versions" / version

    def versions(self) -> list[str]:
        return sorted(path.name for path in (self.root / "versions").glob("*") if path.is_dir())

    def current(self) -> str | None:
        return next(reversed(self.promoted()), None)

    def manifest(self, version: str) -> Manifest:
        """In today's format, whichever it is stored in."""
        stored = self.stored_manifest(version)
        if (found := stored["format_version"]) > FORMAT_VERSION:
            raise ArtifactError(f"Version {version} has format {found}, which needs a newer Coursecast.")
        try:
            for older in range(found, FORMAT_VERSION):
                stored = UPGRADES[older].manifest(stored)
            return Manifest.model_validate(stored)
        except (KeyError, TypeError, ValidationError) as error:
            raise _damaged(version) from error

    def stored_manifest(self, version: str) -> Json:
        if version not in self.versions():
            raise ArtifactError(f"There is no version {version}. `coursecast models list` shows those there are.")
        try:
            return _Stored.model_validate_json((self.folder(version) / MANIFEST).read_bytes()).model_dump()
        except PermissionError as error:
            raise ArtifactError(
                f"This user may not read version {version}. Add them to the trainer's group."
            ) from error
        except (OSError, ValidationError) as error:
            raise _damaged(version) from error

    @contextmanager
    def training(self) -> Iterator[None]:
        """Admit one trainer at a time. The system frees the lock if the trainer is killed."""
        self.root.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.root / "training.lock").acquire(blocking=False)
        except Timeout:
            raise CoursecastError(f"Another training run is using {self.root}. Wait for it to end.") from None
        with held:
            yield

    def add(self, version: str, files: dict[str, bytes]) -> None:
        """The version appears whole or not at all. Call this while `training`."""
        partial = self.root / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        try:
            # Weights say much about courses and cohorts, so only the owner and their group can read them.
            partial.mkdir(0o750)
            for name, content in files.items():
                (partial / name).touch(0o640)
                _write(partial / name, content)
            self.folder(version).parent.mkdir(exist_ok=True)
            partial.rename(self.folder(version))
        except OSError as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise ArtifactError(f"Could not store the model in {self.root}: {error.strerror}.") from error

    def previous(self) -> str:
        kept = set(self.versions())
        earlier = [version for version in self.promoted()[:-1] if version in kept]
        if not earlier:
            raise ArtifactError("No version that was current before is still stored.")
        return earlier[-1]

    def promote(self, version: str, rollback: bool = False) -> None:
        """A rollback also forgets the promotions since `version`, so that another goes further back."""
        with FileLock(self.root / "current.lock"):
            before = self.promoted()
            kept = before[: before.index(version)] if rollback else [other for other in before if other != version]
            _write(draft := self.root / "current.new", "".join(f"{name}\n" for name in [*kept, version]).encode())
            draft.replace(self.pointer)

    def prune(self, keep: int) -> list[str]:
        """Remove all but the newest `keep` versions and the current one."""
        with FileLock(self.root / "current.lock"):
            old = [version for version in self.versions()[::-1][keep:] if version != self.current()]
            for version in old:
                shutil.rmtree(self.folder(version))
        return old

    def promoted(self) -> list[str]:
        return self.pointer.read_text(errors="replace").split() if self.pointer.exists() else []


def _damaged(version: str) -> ArtifactError:
    return ArtifactError(f"Version {version} is damaged: its manifest cannot be read.")


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
