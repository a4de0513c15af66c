"""The array libraries under test. Those that cannot run here show as skipped."""

import os
from functools import cache

import numpy as np
import pytest

import warpmat

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@cache
def why_not(device):
    try:
        warpmat.transpose([[1]], device=device)
    except RuntimeError as error:
        return str(error)
    return None


def need_device(device):
    if reason := why_not(device):
        pytest.skip(reason)


class Arrays:
    """Makes a library's arrays from NumPy's, and checks that results are that library's."""

    def __init__(self, name):
        self.name, self.device = name, None
        library, _, place = name.partition("-")
        self.is_cuda = library in ("cupy", "jax") or place == "cuda"
        if library == "numpy":
            need_device(place)
            self.device, self.make, self._get = place, np.array, np.asarray
            return
        if self.is_cuda:
            need_device("gpu")
        module = pytest.importorskip(library)
        if library == "torch":
            self.make = lambda x: module.tensor(np.array(x), device=place)
            self._get = lambda x: x.cpu().numpy()
        elif library == "cupy":
            self.make, self._get = module.array, module.asnumpy
        else:
            self.make, self._get = module.numpy.asarray, np.asarray

    def get(self, result):
        model = self.make(np.zeros(1, np.float32))
        assert isinstance(result, type(model) | np.generic)
        if self.name.startswith("torch"):
            assert result.device == model.device
        return self._get(result)


@pytest.fixture(params=["numpy-cpu", "numpy-sim", "numpy-gpu", "torch-cpu", "torch-cuda", "cupy"])
def arrays(request):
    return Arrays(request.param)


@pytest.fixture(params=["cpu", "sim", "gpu"])
def device(request):
    need_device(request.param)
    return request.param


@pytest.fixture
def gpu():
    need_device("gpu")


@pytest.fixture
def jax_arrays():
    return Arrays("jax")


@pytest.fixture
def whole():
    """Makes arrays of small whole numbers, whose products are exact in every type."""
    random = np.random.default_rng(0)
    return lambda *shape, dtype="float32": random.integers(-9, 10, shape).astype(dtype)
