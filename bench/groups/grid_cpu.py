"""All pairs on the CPU, on one core and on all, against SciPy's Dijkstra."""

import copy
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

from .cpu import time_ms
from .dijkstra import Model, Sample, read
from .rows import Case, Row, race

MAP = "den520d"
TARGET_A_CORE = 4


def measure(model: Model, threads: int, rows: Any) -> tuple[float, Any]:
    """The time, and some rows. Runs in a new process, since a pool's size is fixed at first use."""
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    grid = read(MAP)
    kept: dict[str, Any] = {}
    # A copy has no planner yet, so each run prepares the map anew.
    ms = time_ms(
        lambda: kept.update(rows=copy.copy(grid).distances(costs=model, device="cpu")[rows])
    )
    return ms, kept["rows"]


def all_pairs(name: str, model: Model, threads: int) -> Iterator[Row]:
    grid = read(MAP)
    sample = Sample(grid, model, np.arange(len(grid.free_points())))
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        ms, rows = process.submit(measure, model, threads, sample.rows).result()
    sample.verify(rows)
    yield race(name, ms, sample.ms, TARGET_A_CORE * threads, note=sample.note)


def cases() -> Iterator[Case]:
    for model in ("octile", "manhattan", "clearance"):
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            cores = "1 core" if threads == 1 else f"{threads} cores"
            yield Case.of(f"CPU all pairs, {MAP}, {model}, {cores}", all_pairs, model, threads)
