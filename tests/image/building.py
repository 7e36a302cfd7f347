"""Building the image with buildah, which needs no container engine."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

IMAGE = "localhost/coursecast-test"
STAND_IN = "localhost/coursecast-stand-in"
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def buildah_command(folder: Path, *arguments: object) -> list[str]:
    """Images are kept in `folder`, so the machine's own are never touched."""
    storage = ["--root", folder / "storage", "--runroot", folder / "state", "--storage-driver", "vfs"]
    return ["buildah", *map(str, [*storage, *arguments])]


def buildah(folder: Path, *arguments: object) -> str:
    return subprocess.run(buildah_command(folder, *arguments), check=True, stdout=subprocess.PIPE, text=True).stdout


def build_image(folder: Path) -> None:
    """BASE_IMAGE, TORCH_SOURCE and SOURCE_DRIVER are the build arguments. BUILD_OPTIONS go to buildah."""
    given = {name: os.environ.get(name) for name in ("BASE_IMAGE", "TORCH_SOURCE", "SOURCE_DRIVER")}
    if given["BASE_IMAGE"] == "debootstrap":
        given["BASE_IMAGE"] = _stand_in(folder)
    arguments = [f"--build-arg={name}={value}" for name, value in given.items() if value]
    options = ["--isolation", "chroot", "--format", "docker", *shlex.split(os.environ.get("BUILD_OPTIONS", ""))]
    subprocess.run(buildah_command(folder, "build", *options, *arguments, "--tag", IMAGE, ROOT), check=True)


def _stand_in(folder: Path) -> str:
    """Debian 13 with a copy of this Python, for a machine that reaches Debian's packages but no registry of images."""
    system = folder / "debian"
    subprocess.run(["debootstrap", "--variant=minbase", "--include=ca-certificates", "trixie", system], check=True)
    shutil.copytree(sys.base_prefix, system / "opt/python", symlinks=True)
    # Inside, pip must trust what this machine trusts.
    shutil.copy(CERTIFICATES, system / CERTIFICATES.lstrip("/"))
    container = buildah(folder, "from", "scratch").strip()
    buildah(folder, "add", container, system, "/")
    path = "PATH=/opt/python/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    buildah(folder, "config", "--env", path, "--env", f"PIP_CERT={CERTIFICATES}", container)
    buildah(folder, "commit", "--rm", container, STAND_IN)
    return STAND_IN
