"""ELLPACK on the CPU, against SciPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import warpmat

from . import matrices
from .cpu import time_ms
from .rows import Case, Row, expect_close, race


def product(name: str, make: Callable[[], Any]) -> Iterator[Row]:
    csr = make()
    ell = warpmat.Ell.from_scipy(csr, device="cpu")
    x = np.random.default_rng(0).standard_normal(csr.shape[1], dtype=np.float32)
    expect_close(ell @ x, csr @ x.astype(float), int(np.diff(csr.indptr).max()))
    yield race(name, time_ms(lambda: ell @ x), {"SciPy": time_ms(lambda: csr @ x)}, 1.3)
    yield matrices.storage(name.removeprefix("CPU A·x, "), ell, csr)


def cases() -> Iterator[Case]:
    yield Case.of("CPU A·x, stencil", product, matrices.stencil)
    yield Case.of("CPU A·x, power law", product, matrices.power_law)
    yield matrices.real_storage("cpu")
