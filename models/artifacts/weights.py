"""A forecaster to and from a stored version."""

import hashlib
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from models.artifacts.card import model_card
from models.artifacts.manifest import FORMAT_VERSION
from models.artifacts.store import CARD, MANIFEST, WEIGHTS, Store
from models.artifacts.upgrades import UPGRADES, Weights
from models.data.records import Scale
from models.errors import ArtifactError
from models.tasks.forecaster import Forecaster
from models.tasks.registry import TASKS


def save(forecaster: Forecaster, store: Store) -> str:
    tensors, manifest = forecaster.state_dict(), forecaster.manifest
    if broken := [name for name, tensor in tensors.items() if not tensor.isfinite().all()]:
        raise ArtifactError(f"Training gave weights that are not finite ({broken[0]}), so nothing was stored.")
    weights = safetensors.torch.save({name: tensor.contiguous() for name, tensor in tensors.items()})
    manifest.weights_sha256 = hashlib.sha256(weights).hexdigest()
    manifest.version = f"{manifest.trained_at:%Y%m%d-%H%M%S}-{manifest.weights_sha256[:6]}"
    files = {WEIGHTS: weights, MANIFEST: manifest.model_dump_json().encode(), CARD: model_card(manifest).encode()}
    store.add(manifest.version, files)
    return manifest.version


def load(store: Store, version: str) -> Forecaster:
    manifest, path = store.manifest(version), store.folder(version) / WEIGHTS
    for name, layout in manifest.tasks.items():
        if name not in TASKS or not set(layout.members) <= set(TASKS[name].member_types):
            raise ArtifactError(f"Version {version} has a kind of {name} model that needs a newer Coursecast.")
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != manifest.weights_sha256:
                raise ArtifactError(f"Version {version} is damaged: its weights do not match their checksum.")
        forecaster = Forecaster(manifest).eval().requires_grad_(False)
        weights, stored = _read(path), store.stored_manifest(version)
        for older in range(stored["format_version"], FORMAT_VERSION):
            weights, stored = UPGRADES[older].weights(stored, weights), UPGRADES[older].manifest(stored)
        _fill(forecaster, weights)
    except (OSError, SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise ArtifactError(f"Version {version} is damaged: its weights cannot be loaded ({error}).") from error
    return forecaster


def load_for(scale: Scale, store: Store, version: str) -> Forecaster:
    """A version that reads grades on the `scale` of the stored records."""
    forecaster = load(store, version)
    if (own := forecaster.manifest.scale) != scale:
        raise ArtifactError(f"Version {version} was trained on the scale {own}, but the records are on {scale}.")
    return forecaster


def _read(path: Path) -> Weights:
    with safe_open(path, "np") as file:
        names = list(file.keys())
    for name in names:
        # Opened anew for each, so that the whole file is never mapped beside the old version and the new.
        with safe_open(path, "np") as file:
            yield name, file.get_tensor(name)


def _fill(forecaster: Forecaster, weights: Weights) -> None:
    """Every learned parameter must be there. A buffer that a version lacks keeps its neutral starting value."""
    parameters, buffers = dict(forecaster.named_parameters()), dict(forecaster.named_buffers())
    for name, values in weights:
        # Tables such as the terms' levels take their size from the data.
        target = buffers[name].resize_(values.shape) if name in buffers else parameters.pop(name)
        target.copy_(torch.from_numpy(values))
    if parameters:
        raise ValueError(f"{next(iter(parameters))} is missing")
