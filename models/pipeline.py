"""Backtest every task, then refit it on all rows. Tasks that do not build on each other train side by side."""

import pickle
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from models.artifacts.manifest import DataSummary, Manifest
from models.data.dataset import Dataset
from models.data.records import NO_TERM
from models.errors import UnsupportedError
from models.estimators.member import Blueprint
from models.evaluation.backtest import Backtest
from models.tasks.findings import gaps_in
from models.tasks.forecaster import Forecaster
from models.tasks.majors import final_majors
from models.tasks.registry import TASKS
from models.tasks.task import Task
from models.training.processes import run_all
from models.training.trainer import Progress, Trainer, no_progress


@dataclass
class Results:
    """By task. One that the data cannot support is `skipped`, and one that it cannot test has no backtest."""

    tasks: dict[str, Task] = field(default_factory=dict)
    backtests: dict[str, Backtest] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass
class Evaluation:
    data: Dataset
    manifest: Manifest
    backtests: dict[str, Backtest]


def evaluate(data: Dataset, config: dict[str, Any], progress: Progress = no_progress, processes: int = 1) -> Evaluation:
    results = _run(data, config, progress, processes, refit=False)
    return Evaluation(data, _manifest(data, config, results), results.backtests)


def train(data: Dataset, config: dict[str, Any], progress: Progress = no_progress, processes: int = 1) -> Forecaster:
    """The same seed gives the same model, whatever the number of `processes`."""
    results = _run(data, config, progress, processes, refit=True)
    forecaster = Forecaster(_manifest(data, config, results))
    forecaster.tasks.update(results.tasks)
    forecaster.facts.fit(data, final_majors(data, _blueprint(data, config)))
    return forecaster.eval().requires_grad_(False)


def _run(data: Dataset, config: dict[str, Any], progress: Progress, processes: int, refit: bool) -> Results:
    blueprint = _blueprint(data, config)
    for task in TASKS.values():
        task.prepare(data, blueprint)
    jobs = [partial(_run_chain, chain, data, blueprint, refit) for chain in _chains()]
    parts: list[Results] = [pickle.loads(part) for part in run_all(jobs, progress, processes)]
    results = Results()
    for name in TASKS:
        for part in parts:
            for kind, by_task in vars(part).items():
                if name in by_task:
                    vars(results)[kind][name] = by_task[name]
    if not results.tasks:
        reasons = "".join(f"\n  {task}: {reason}" for task, reason in results.skipped.items())
        raise UnsupportedError(f"The data supports no task.{reasons}")
    return results


def _chains() -> list[list[str]]:
    """Groups of tasks that need nothing from each other. The costliest come first, so that processes end together."""
    chains: list[list[str]] = []
    for name, task in TASKS.items():
        needed = [chain for chain in chains if set(chain) & set(task.builds_on)]
        chains = [chain for chain in chains if chain not in needed]
        chains.append([*(*chain for chain in needed), name])
    return sorted(chains, key=lambda chain: -sum(TASKS[name].training_cost for name in chain))


def _run_chain(names: list[str], data: Dataset, blueprint: Blueprint, refit: bool, progress: Progress) -> bytes:
    results = Results()
    trainers = {name: Trainer(blueprint.config["seed"], progress, name) for name in names}
    for name in names:
        try:
            results.tasks[name], backtest = TASKS[name].backtest(data, blueprint, trainers[name], results.tasks)
        except UnsupportedError as reason:
            results.skipped[name] = str(reason)
            continue
        if backtest:
            results.backtests[name] = backtest
            results.tasks[name].layout.served_by = backtest.quality.served_by
    for name, task in results.tasks.items():
        task.forget_backtest()
        if refit:
            task.refit(data, trainers[name].labelled(f"{name}, all rows"))
    # As bytes: left to itself, torch would pass tensors through shared memory, of which containers have little.
    return pickle.dumps(results)


def _blueprint(data: Dataset, config: dict[str, Any]) -> Blueprint:
    return Blueprint(data.vocabulary, data.calendar, data.scale, config)


def _manifest(data: Dataset, config: dict[str, Any], results: Results) -> Manifest:
    return Manifest(
        trained_at=datetime.now(UTC).replace(microsecond=0),
        data=DataSummary(
            students=data.rows.count,
            courses=len(data.vocabulary),
            rows=len(data.rows),
            terms=len(np.unique(data.rows.term[data.rows.term != NO_TERM])),
            majors_recorded=any(data.final_majors),
            graduates=int(np.count_nonzero(data.graduation_term)),
        ),
        tasks={name: task.layout for name, task in results.tasks.items()},
        quality={name: backtest.quality for name, backtest in results.backtests.items()},
        skipped=results.skipped,
        gaps=gaps_in(data),
        truncated_at=data.truncated_at,
        unrecorded_majors=data.degree_gaps.unrecorded_majors,
        config=config,
        scale=data.scale,
        calendar=data.calendar,
        vocabulary=data.vocabulary,
    )
