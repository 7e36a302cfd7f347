import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from models.artifacts.store import Store
from tests.support import QUICK, CommandError, read_rows


@pytest.mark.parametrize("arguments", [["--help"], ["keys", "create", "a"], ["models", "list"], ["simulate", "a.csv"]])
def test_light_commands_do_not_import_torch(site, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "app.cli", *arguments]
    done = subprocess.run(command, cwd=site.folder, env=site.env, capture_output=True, text=True, check=True)
    assert "typer" in done.stderr
    assert " torch" not in done.stderr


@pytest.mark.parametrize(("command", "remedy"), [("train", "coursecast import"), ("predict", "coursecast train")])
def test_a_command_run_too_early_names_the_one_before(site, command, remedy):
    with pytest.raises(CommandError, match=remedy):
        site.run(command)


@pytest.mark.parametrize(
    "command", [["predict"], ["simulate"], ["simulate", "new.csv", "--catalogue"], ["evaluate", "--output"]]
)
def test_an_export_is_never_written_over(site, command):
    site.load("student_id,course_id,term,grade,title\nS000001,MATH 101,Fall 2020,A,Foundations of Mathematics 1\n")
    with pytest.raises(CommandError, match="would be replaced"):
        site.run(*command, "export.csv")


def test_simulate_replaces_its_own_files(site):
    for courses in (8, 900, 50):
        site.run("simulate", "a.csv", "--catalogue", "b.csv", "--students", 5, "--courses", courses, "--seed", courses)
    assert len(read_rows(site.folder / "b.csv")) == 50


@pytest.mark.parametrize("command", [["migrate"], ["keys", "create", "a"], ["import", "export.csv"]])
def test_a_finished_command_leaves_all_in_the_one_database_file(site, command):
    site.write("export.csv", "student,course,term,grade\n1,A 1,Fall 2020,A\n")
    with site.start(*command) as process:
        assert process.wait() == 0
    assert [path.name for path in site.folder.glob("coursecast.db*")] == ["coursecast.db"]


def test_too_little_data_is_refused_with_the_reasons(site):
    site.load("student,course,term,grade\n1,A 1,Fall 2020,A\n")
    with pytest.raises(CommandError, match="grades: Fewer than 20 students"):
        site.run("train")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[majors]\nwidth = 3", "majors.width"),
        ("[dae]\ntied = true\nlayers = [8, 4]", "dae.*equally wide"),
        ("[majors]\noptimiser = 'momentum'\nlearning_rate = 1e30", "diverged"),
    ],
)
def test_bad_training_settings_store_nothing(site, university, config, cause):
    site.run("import", university.folder / "transcripts.csv")
    with pytest.raises(CommandError, match=cause):
        site.run("train", "--config", site.write("train.toml", config))
    assert Store(site.artifacts).versions() == []


def test_training_is_repeatable_and_stores_no_student(any_site, university):
    stores = Store(any_site.adopt(university).artifacts), Store(university.artifacts)
    assert re.search(r"grades +rmse +0\.\d+ +0\.\d+", any_site.run("train", "--config", QUICK))
    new, old = (store.folder(store.current()) for store in stores)
    assert new.name != old.name
    assert sorted(path.name for path in new.iterdir()) == ["manifest.json", "model-card.md", "weights.safetensors"]
    assert (new / "weights.safetensors").read_bytes() == (old / "weights.safetensors").read_bytes()
    assert not any(b"S0000" in path.read_bytes() for path in new.iterdir())
    assert not any(path.stat().st_mode & 0o007 for path in (new, *new.iterdir()))


def test_a_task_that_loses_to_its_base_is_served_by_the_base(site):
    """In the last year every student's grades are turned upside down, by subject, so what was learned misleads."""
    rows = ["student,course,term,grade\n"]
    for student in range(300):
        for year in range(2014, 2022):
            for number, subject in enumerate(("ART", "BIO")):
                strong = (student + number + (year == 2021)) % 2
                rows.append(f"{student},{subject} {(year + student // 2) % 8},Fall {year},{'CA'[strong]}\n")
    site.load("".join(rows))
    assert "grades lost to its base" in site.run("train", "--config", QUICK)
    with site.serving() as server, server.client(site.key()) as api:
        served, base = (
            api.get(f"/v1/students/1/grades?course_id=ART 1&model={own}").json() for own in ("blend", "base")
        )
        assert api.get("/v1/model").json()["quality"]["grades"]["served_by"] == "base"
    assert served["grades"] == base["grades"]
    assert "did not beat the simple method" in served["remarks"][0]


def test_a_version_that_has_lost_a_task_is_not_made_current(site, university):
    store = Store(site.adopt(university).artifacts)
    current = store.current()
    site.query("UPDATE attempts SET points = NULL")
    with pytest.raises(CommandError, match=r"not made current: it has lost grades.*models promote"):
        site.run("train", "--config", QUICK)
    assert (store.current(), len(store.versions())) == (current, 2)


def test_versions_are_promoted_rolled_back_and_pruned(site, university):
    store = Store(site.adopt(university).artifacts)
    first = store.current()
    files = {path.name: path.read_bytes() for path in store.folder(first).iterdir()}
    for name in ("3", "4"):
        store.add(name, files)
        site.run("models", "promote", name)
    assert re.search(r"\b4 +current", site.run("models"))
    assert [site.run("models", "rollback").split()[0] for _ in range(2)] == ["3", first]
    with pytest.raises(CommandError, match="No version that was current before"):
        site.run("models", "rollback")
    assert site.run("models", "prune", "--keep", 1) == "Removed 3\n"
    assert store.versions() == [first, "4"]


def test_predictions_stay_text_in_a_spreadsheet(site, university):
    site.adopt(university).load("student,course,term,grade\n=1+1,MATH 101,Spring 2026,A\n")
    for name in ("all.csv", "all.parquet") * 2:
        site.run("predict", name)
    rows, table = read_rows(site.folder / "all.csv"), pd.read_parquet(site.folder / "all.parquet")
    assert (rows[0]["student_id"], table.student_id[0]) == ("'=1+1", "=1+1")
    assert [float(row["probability"]) for row in rows] == table.probability.tolist()


def test_predictions_are_in_order_and_cover_a_student_with_no_rows(any_site, university):
    any_site.adopt(university).run("simulate", "more.csv", "--students", 1100, "--courses", 100, "--end-of-term")
    any_site.run("import", "more.csv", "--snapshot", "--yes")
    any_site.query("DELETE FROM attempts WHERE student_id = 'S000002'")
    any_site.run("predict", "all.parquet", "--limit", 2, "--all")
    table = pd.read_parquet(any_site.folder / "all.parquet")
    assert table.student_id.tolist() == [f"S{number:06}" for number in range(1, 1101) for _ in range(4)]
    assert set(table.student_id[table.basis == "population"]) == {"S000002"}
    assert list(zip(table.kind, table["rank"], table.major.isna(), table.estimate.isna(), strict=True)) == 1100 * [
        ("major", 1, False, True),
        ("major", 2, False, True),
        ("course", 1, True, False),
        ("course", 2, True, False),
    ]
    assert table.title.dtype == "str"


@pytest.fixture(params=["fork", "spawn"])
def start_method(request, monkeypatch):
    """Only Linux starts workers by forking."""
    monkeypatch.setattr("models.training.processes.START_METHOD", request.param)


def test_predictions_say_how_many_students_stand_behind_them(site, start_method):
    rows = (f"{n},C {c},{'ABCF'[(n + c * c) % 4]}\n" for n in range(120) for c in range(6) if c != n % 6)
    site.load("student,course,grade\n" + "".join(rows))
    site.run("train", "--config", QUICK)
    site.run("predict", "all.csv")
    assert {(row["term"], row["support"]) for row in read_rows(site.folder / "all.csv")} == {("", "100")}


def test_the_demo_prints_a_request_that_works_and_leaves_real_data_alone(site):
    with site.serving(command="demo") as server:
        line = re.search(r"curl .*", server.log.read_text())[0]
        reply = json.loads(subprocess.check_output(f"{line} --silent --noproxy '*'", shell=True))
    assert [len(reply[part]) for part in ("majors", "courses", "grades", "ranking")] == [3] * 4
    assert not (site.folder / "coursecast.db").exists()
