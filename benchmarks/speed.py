"""Every speed figure, on simulated universities. Run it with `make benchmark`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

from benchmarks.harness import COURSECAST, HERE, report, timed
from benchmarks.serving import measure_service

# Students and courses.
SIZES = {"small": (2_000, 200), "paper": (30_000, 4_000), "tenfold": (300_000, 4_000)}


def database_url(kind, folder):
    if kind == "sqlite":
        return f"sqlite:///{folder}/coursecast.db"
    if "PG_CLUSTER_CONF_ROOT" not in os.environ:
        sys.exit("PostgreSQL runs need a throwaway cluster: start this under `pg_virtualenv -t`.")
    with psycopg.connect(autocommit=True) as connection:
        connection.execute(f'CREATE DATABASE "{folder.name}"')
    return "postgresql://{PGUSER}:{PGPASSWORD}@{PGHOST}:{PGPORT}/".format_map(os.environ) + folder.name


def measure_university(size, kind, files, peers, extras):
    print(f"{size} on {kind}: {SIZES[size][0]:,} students, {SIZES[size][1]:,} courses", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder, export = Path(name), files / "transcripts.csv"
        url = database_url(kind, folder)
        env = {name: value for name, value in os.environ.items() if not name.startswith("COURSECAST_")}
        where = {"cwd": folder, "env": env | {"COURSECAST_DATABASE_URL": url}}

        def command(name, *arguments):
            cost = timed(COURSECAST, *arguments, **where)
            report(name, f"{cost.seconds:.1f} s, {cost.megabytes:,.0f} MB")
            return cost.seconds

        baseline = timed(sys.executable, HERE / "peers/bulk_load.py", export, url, **where).seconds
        ratio = command("import", "import", export) / baseline
        report("pandas and a bulk load", f"{baseline:.1f} s; import takes {ratio:.1f}x")
        command(
            "import again",
            "import",
            export,
            "--catalogue",
            files / "catalogue.csv",
            "--completions",
            files / "degrees.csv",
        )
        command("train", "train")
        rate = SIZES[size][0] / command("predict --all", "predict", "predictions.parquet", "--all")
        command("predict", "predict", "predictions.parquet")
        command("predict --outreach", "predict", "outreach.parquet", "--outreach")
        command("backup", "backup", "records.backup")
        command("restore", "restore", "records.backup", "--yes")
        for light in ("--help", "keys list", "models list"):
            command(light, *light.split())
        if size == "small":
            command("evaluate", "evaluate")
        key = subprocess.check_output([COURSECAST, "keys", "create", "load", "--scope", "write"], text=True, **where)
        eight, one = measure_service(where, SIZES[size][0], key.strip(), peers)
        report("predict", f"{rate:,.0f}/s; {rate / eight:.1f}x outlook at 8 connections, {rate / one:.1f}x at one")
        if extras and (size, kind) == ("paper", "sqlite"):
            subprocess.run([sys.executable, "-m", "benchmarks.recipe", url], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python with benchmarks/peers.txt installed")
    parser.add_argument("--extras", action="store_true", help="also the paper's recipe and implicit's BPR")
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--databases", nargs="+", choices=["sqlite", "postgresql"], default=["sqlite", "postgresql"])
    options = parser.parse_args()
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            counts = ["--students", SIZES[size][0], "--courses", SIZES[size][1], "--seed", 1]
            timed(
                COURSECAST,
                "simulate",
                "transcripts.csv",
                "--catalogue",
                "catalogue.csv",
                "--completions",
                "degrees.csv",
                *counts,
                cwd=folder,
            )
            for kind in options.databases:
                measure_university(size, kind, Path(folder), options.peers, options.extras)
    if options.extras:
        subprocess.run([sys.executable, "-m", "benchmarks.ranker", options.peers], check=True)


if __name__ == "__main__":
    main()
