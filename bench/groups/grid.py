"""Distance tables left on the GPU, against SciPy's Dijkstra."""

import copy
from collections.abc import Iterator

import numpy as np
import torch

from .dijkstra import Model, Sample, read
from .gpu import time_ms
from .rows import Case, Row, duration, expect, race


def table(
    name: str, map_name: str, model: Model, count: int | None, target: float
) -> Iterator[Row]:
    """All pairs, or the table between `count` random points."""
    grid = read(map_name)
    free = grid.free_points()
    numbers, points = np.arange(len(free)), None
    if count:
        numbers = np.random.default_rng(0).choice(len(free), count, replace=False)
        points = free[numbers]
    sample, out = (
        Sample(grid, model, numbers),
        torch.empty(len(numbers), len(numbers), device="cuda"),
    )
    fill_ms = time_ms(lambda: out.fill_(-1))
    # A copy has no planner yet, so each run prepares the map anew.
    ours_ms = time_ms(lambda: copy.copy(grid).distances(points, costs=model, out=out))
    sample.verify(out[sample.rows.tolist()].cpu().numpy())
    expect(bool(out.min() == 0), "part of the table was not written")
    note = f"filling its {out.nbytes / 1e9:.3g} GB takes {duration(fill_ms)}; {sample.note}"
    row = race(name, ours_ms, sample.ms, target, note=note)
    row.figures["fill_ms"] = fill_ms
    yield row


def cases() -> Iterator[Case]:
    for name in ("den520d", "Berlin_0_256"):
        for model in ("octile", "manhattan", "clearance"):
            yield Case.of(f"all pairs, {name}, {model}", table, name, model, None, 1500)
    for name in ("maze-128-128-2", "warehouse-10-20-10-2-1"):
        yield Case.of(f"all pairs, {name}, octile", table, name, "octile", None, 1000)
    yield Case.of("1,000 points, 64room_000, octile", table, "64room_000", "octile", 1000, 300)
