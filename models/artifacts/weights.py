"""A forecaster to and from a stored version."""

import hashlib

import safetensors.torch
from safetensors import SafetensorError, safe_open

from models.artifacts.card import model_card
from models.artifacts.store import CARD, MANIFEST, WEIGHTS, Store
from models.data.records import Scale
from models.errors import ArtifactError
from models.tasks.forecaster import Forecaster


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
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != manifest.weights_sha256:
                raise ArtifactError(f"Version {version} is damaged: its weights do not match their checksum.")
        forecaster = Forecaster(manifest).eval().requires_grad_(False)
        buffers = dict(forecaster.named_buffers())
        for name, tensor in forecaster.state_dict(keep_vars=True).items():
            # One at a time, so that a worker holds little beyond the old version and the new.
            with safe_open(path, "pt") as weights:
                stored = weights.get_tensor(name)
            # Tables such as the terms' levels take their size from the data.
            (tensor.resize_(stored.shape) if name in buffers else tensor).copy_(stored)
    except (OSError, SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise ArtifactError(f"Version {version} is damaged: its weights cannot be loaded ({error}).") from error
    return forecaster


def load_for(scale: Scale, store: Store, version: str) -> Forecaster:
    """A version that reads grades on the `scale` of the stored records."""
    forecaster = load(store, version)
    if (own := forecaster.manifest.scale) != scale:
        raise ArtifactError(f"Version {version} was trained on the scale {own}, but the records are on {scale}.")
    return forecaster
