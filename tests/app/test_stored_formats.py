"""What each released format stored still opens and answers the same. Add folders to tests/stored; never edit one.

Their records are simulated, and each key opens nothing but its own folder's database.
"""

import json
import shutil

import pytest

from tests.support import ROOT

# Answers that are now given more coarsely, on purpose: an exact mean could give one student's grade away.
ROUNDED = {"mean_grade": lambda exact: round(exact, 1)}


def assert_holds(found, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], ROUNDED.get(name, lambda own: own)(value))
    elif isinstance(expected, list):
        for own, value in zip(found, expected, strict=True):
            assert_holds(own, value)
    else:
        assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/stored").iterdir()), ids=lambda folder: folder.name)
def test_a_stored_database_and_artifact_open_whole(site, folder):
    shutil.copytree(folder, site.folder, dirs_exist_ok=True)
    expected = json.loads((folder / "expected.json").read_text())
    site.run("migrate")
    assert len(site.rows()) == expected["rows"]
    with site.serving() as server, server.client(expected["key"]) as api:
        for path, reply in expected["replies"].items():
            assert_holds(api.get(path).json(), reply)
    assert "1 erased students" in site.load(f"student,course,term,grade\n{expected['erased']},MATH 101,Fall 2020,A\n")


def test_a_task_that_a_stored_version_lacks_says_to_train_again(site):
    shutil.copytree(ROOT / "tests/stored/format-1", site.folder, dirs_exist_ok=True)
    site.run("migrate")
    with site.serving() as server, server.client(site.key(name="new")) as api:
        for tail in ("progress", "path", "courses?major=Biology"):
            reply = api.get(f"/v1/students/S000025/{tail}")
            assert (reply.status_code, "train again" in reply.json()["detail"]) == (409, True)
