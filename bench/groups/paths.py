"""Whether ordinary f32 data stays on the tensor cores."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import torch

import warpmat

from .gpu import normal
from .rows import Case, Row, expect_close, verdict

SEEDS = 20
PREFIX = "f32 path: "
DATA: dict[str, Callable[[int], Any]] = {
    "normal": lambda n: normal(n, n),
    "uniform": lambda n: torch.rand(n, n, device="cuda"),
    "half-zero": lambda n: normal(n, n) * (torch.rand(n, n, device="cuda") < 0.5),
}


def paths(name: str, make: Callable[[int], Any], n: int) -> Iterator[Row]:
    taken: Counter[str] = Counter()
    worst = 0.0
    for seed in range(SEEDS):
        torch.manual_seed(seed)
        a, b = make(n), make(n)
        with warpmat.trace() as steps:
            result = warpmat.matmul(a, b)
        verdicts = (step.removeprefix(PREFIX) for step in steps if step.startswith(PREFIX))
        taken[next(verdicts, "portable kernel")] += 1
        rows = slice(seed, None, SEEDS)
        worst = max(worst, expect_close(result[rows], a[rows].double() @ b.double(), n))
    yield Row(
        name,
        ours="; ".join(f"{path}: {count} of {SEEDS} seeds" for path, count in taken.items()),
        target="tensor cores every time",
        verdict=verdict(taken["tensor cores"] == SEEDS),
        note=f"error at most {worst:.1e}",
        figures={"paths": dict(taken), "error": worst},
    )


def cases() -> Iterator[Case]:
    for n in (4096, 8192):
        for kind, make in DATA.items():
            yield Case.of(f"f32 path, {n}, {kind}", paths, make, n)
