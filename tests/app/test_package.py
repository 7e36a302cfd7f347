import subprocess
import sys
import zipfile

from tests.support import ROOT


def test_the_wheel_holds_all_that_the_product_reads(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [path for name in ("app", "models", "migrations") for path in (ROOT / name).rglob("*.*")]
    assert {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts} <= packed
