"""Timed commands, servers on loopback, and load from wrk."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx

HERE = Path(__file__).parent
COURSECAST = str(Path(sys.executable).parent / "coursecast")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float

    def __str__(self):
        return f"{self.rate:,.0f}/s, median {self.median_ms:.1f} ms, p99 {self.p99_ms / self.median_ms:.1f}x"


def report(name, value):
    print(f"  {name:44} {value}", flush=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def timed(*command, **where):
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log, **where)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()[-2000:]}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


@contextmanager
def server(command, port, ready, **where):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([str(part) for part in command], stdout=log, stderr=log, **where)
        try:
            for _ in range(600):
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}{ready}", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            else:
                log.seek(0)
                sys.exit(f"{command} did not start:\n{log.read().decode()[-2000:]}")
            yield process
        finally:
            process.terminate()
            process.wait()


def load(port, path, students=1, key="", method="GET", body=None, seconds=3, connections=8):
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "-s", str(HERE / "load.lua")]
    command += ["-H", f"Authorization: Bearer {key}", "-H", "Content-Type: application/json"]
    command += [f"http://127.0.0.1:{port}", "--", method, path, str(students), *([body] if body else [])]
    *figures, failures = subprocess.check_output(command, text=True).split("RESULT")[1].split()
    if int(failures):
        sys.exit(f"{failures} requests to {path} failed")
    return Load(*map(float, figures))


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
