"""Jobs shared out among processes, each of which computes on one thread."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from multiprocessing.context import BaseContext
from multiprocessing.queues import SimpleQueue

import torch

from models.training.trainer import Progress

Job = Callable[[Progress], bytes]
# How often progress is passed on, in seconds.
POLL_SECONDS = 0.1
# Forked workers share torch and the data with their parent. Elsewhere, forking is unsafe or missing.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# A worker's jobs and its line to the parent. Given when it starts, they are inherited rather than copied.
_worker: tuple[Sequence[Job], SimpleQueue[tuple[str, int, int]]]


def worker_context() -> BaseContext:
    return multiprocessing.get_context(START_METHOD)


def run_all(jobs: Sequence[Job], progress: Progress, processes: int) -> list[bytes]:
    if processes == 1:
        return [job(progress) for job in jobs]
    reports: SimpleQueue[tuple[str, int, int]] = worker_context().SimpleQueue()
    pool = ProcessPoolExecutor(min(processes, len(jobs)), worker_context(), _start, (jobs, reports))
    try:
        pending = futures = [pool.submit(_run, index) for index in range(len(jobs))]
        while pending:
            done, waiting = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
            while not reports.empty():
                progress(*reports.get())
            for future in done:
                future.result()
            pending = list(waiting)
    except BaseException:
        for child in multiprocessing.active_children():
            child.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def become_worker() -> None:
    # Ctrl-C reaches the whole group of processes, and the parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1)
    end_with_parent()


def end_with_parent() -> None:
    """A process that outlived a killed parent would go on holding its lock, port or memory."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start(jobs: Sequence[Job], reports: SimpleQueue[tuple[str, int, int]]) -> None:
    global _worker
    become_worker()
    _worker = jobs, reports


def _run(index: int) -> bytes:
    jobs, reports = _worker
    return jobs[index](lambda name, done, total: reports.put((name, done, total)))
