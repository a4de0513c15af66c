"""Times every likely way to do products of many shapes on this GPU, for `fit.py`.

It needs the `warpmat` module and PyTorch. Each result is verified, and the status is 1 if one is wrong.
"""

import argparse
import gzip
import json
import math
import random
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

import warpmat
from groups.gpu import flushed_runs
from groups.shapes import TYPES, Shape, random_shapes
from warpmat import _native

MOST_ENTRIES = 1 << 28
RUNS = 3
# The host needs this long to queue the runs, and the GPU must not wait for it.
HEAD_START_CYCLES = 300_000
# Of each kernel, the offers with the best estimates and one at random; and how slow they may seem.
BEST_OF_KERNEL, SLOWEST = 4, 3.0


class Problem(NamedTuple):
    kind: str
    shape: Shape
    matrices: int = 1
    math: Any = "fast"


def problems(kind: str, seed: int, count: int) -> Iterator[Problem]:
    """The benchmark's distribution of shapes, and fewer of each sort that it lacks."""
    draw = random.Random(seed)

    def side(low: float, high: float) -> int:
        return round(math.exp(draw.uniform(math.log(low), math.log(high))))

    def shape(m: int, n: int, k: int) -> Shape:
        multiple = draw.choice([1, 1, 8, 64])
        m, n, k = (own if own < 9 else -(-own // multiple) * multiple for own in (m, n, k))
        return Shape(m, n, k, draw.random() < 0.5, draw.random() < 0.5)

    for index, own in enumerate(random_shapes(seed, count)):
        yield Problem(kind, own, math="ieee" if index % 6 == 0 else "fast")
    for index in range(count // 2):
        vectors, entries = side(1, 8), side(1e5, 1e8)
        lines = vectors if index % 6 == 0 else side(8, entries ** draw.choice([0.6, 0.9]))
        sides = (lines, vectors) if index % 2 else (vectors, lines)
        yield Problem(kind, shape(*sides, max(1, min(entries // lines, 1 << 24))))
    for _ in range(count // 10):
        yield Problem(kind, shape(side(8, 400), side(8, 400), side(4, 2000)))
        yield Problem(kind, shape(side(300, 5000), side(300, 5000), side(100, 5000)))
        own = shape(side(33, 1024), side(33, 1024), side(33, 1024))
        matrices = max(2, side(1e8, 2e10) // (math.prod(own[:3]) + 100**3))
        yield Problem(kind, own, min(matrices, MOST_ENTRIES // math.prod(sorted(own[:3])[1:])))
    for _ in range(count // 25):
        yield Problem(kind, Shape(side(2, 32), side(2, 32), side(2, 32)), side(100, 50_000))


class Arrays:
    """Room for any problem of one type."""

    def __init__(self, kind: str) -> None:
        if kind == "i32":
            self.a, self.b = torch.randint(-(2**31), 2**31, (2, MOST_ENTRIES), device="cuda").int()
        else:
            self.a, self.b = torch.randn(2, MOST_ENTRIES, device="cuda", dtype=TYPES[kind])
        self.out = torch.empty_like(self.a)

    def views(self, problem: Problem) -> list[Any]:
        m, n, k, *turned = problem.shape
        views = []
        for values, sides, is_turned in zip(
            (self.a, self.b, self.out), ((m, k), (k, n), (m, n)), (*turned, False), strict=True
        ):
            rows, cols = sides[::-1] if is_turned else sides
            view = values[: problem.matrices * rows * cols].view(-1, rows, cols).squeeze(0)
            views.append(view.mT if is_turned else view)
        return views

    def job(self, problem: Problem) -> Callable[[], object]:
        a, b, out = self.views(problem)
        return partial(warpmat.matmul, a, b, out=out, math=problem.math, wrap=True)


def likely(offers: list[Any], draw: random.Random) -> list[int]:
    by_kernel: dict[str, list[int]] = {}
    for index, (_, kernel, micros, _) in enumerate(offers):
        if micros <= SLOWEST * offers[0][2]:
            by_kernel.setdefault(kernel, []).append(index)
    picked = set()
    for own in by_kernel.values():
        is_close = offers[own[0]][2] <= 1.5 * offers[0][2]
        picked |= {*own[: BEST_OF_KERNEL if is_close else 0], draw.choice(own)}
    return sorted(picked)


def micros(jobs: list[Callable[[], object]]) -> list[float]:
    pairs = []
    for job in jobs:
        torch.cuda._sleep(HEAD_START_CYCLES)
        pairs.append(flushed_runs(job, RUNS))
    torch.cuda.synchronize()
    return [1e3 * sorted(start.elapsed_time(end) for start, end in own)[RUNS // 2] for own in pairs]


def measure(problem: Problem, arrays: Arrays, offers: list[Any], picked: list[int]) -> Any:
    a, b, out = arrays.views(problem)
    jobs: list[Callable[[], object]]
    jobs = [partial(_native.with_offer, index, arrays.job(problem)) for index in picked]
    if problem.kind == "i32":
        # PyTorch cannot multiply these, so the ways must agree with one another.
        jobs[0]()
        expected, limit, peer = out.clone(), 0.0, None
    else:
        expected, peer = a @ b, micros([lambda: a @ b])[0]
        limit = 24 * torch.finfo(a.dtype).eps * (problem.shape.k + 16)
    are_right = []
    for job in jobs:
        out.fill_(12345)
        job()
        are_right.append(out.sub_(expected).abs_().max() <= limit)
    timed = [
        [*offers[index], time, bool(is_right)]
        for index, time, is_right in zip(picked, micros(jobs), are_right, strict=True)
    ]
    return {**problem._asdict(), "peer": peer, "offers": timed}


def sweep(kind: str, seed: int, count: int) -> Iterator[Any]:
    arrays, all_problems, draw = Arrays(kind), list(problems(kind, seed, count)), random.Random(0)
    # Threads compile side by side; what they write meanwhile is not used.
    with ThreadPoolExecutor(16) as pool:
        all_offers = list(pool.map(lambda own: _native.offers(arrays.job(own)), all_problems))
        all_picked = [likely(offers, draw) for offers in all_offers]
        runs = [
            (index, arrays.job(problem))
            for problem, picked in zip(all_problems, all_picked, strict=True)
            for index in picked
        ]
        # Neighbours share kernels, which two threads would then both compile.
        draw.shuffle(runs)
        list(pool.map(lambda own: _native.with_offer(*own), runs))
    for problem, offers, picked in zip(all_problems, all_offers, all_picked, strict=True):
        yield measure(problem, arrays, offers, picked)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a .json.gz file")
    parser.add_argument("--types", nargs="+", default=list(TYPES), choices=TYPES)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--count", type=int, default=200, help="random shapes of each type")
    arguments = parser.parse_args()
    records = [r for kind in arguments.types for r in sweep(kind, arguments.seed, arguments.count)]
    arguments.out.write_bytes(gzip.compress(json.dumps(records).encode()))
    wrong = [(record, own) for record in records for own in record["offers"] if not own[-1]]
    for record, own in wrong[:20]:
        print(f"wrong: {record['kind']} {record['shape']}, {own[0]}", file=sys.stderr)
    print(f"{sum(len(record['offers']) for record in records)} timed, {len(wrong)} wrong")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
