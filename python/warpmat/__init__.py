"""Matrix work on NVIDIA GPUs, with a fast CPU path where there is none.

NumPy in gives NumPy out. A CUDA array in (PyTorch, CuPy, any DLPack) is not copied, and gives an
array of the same library out.

>>> import warpmat
>>> warpmat.sandwich([[1, 2]], [[3, 0], [0, 4]])
array([[19.]])
"""

from importlib import import_module as _import_module
from types import ModuleType as _Module

from ._grid import Grid, Route
from ._native import VERSION as __version__
from ._products import matmul, sandwich
from ._sparse import Ell
from ._trace import trace
from ._triangles import mirror, transpose, tril, triu

__all__ = [
    "Ell",
    "Grid",
    "Route",
    "__version__",
    "matmul",
    "mirror",
    "sandwich",
    "trace",
    "transpose",
    "tril",
    "triu",
]


def __getattr__(name: str) -> _Module:
    # Dask is optional, and slow to import.
    if name == "dask":
        return _import_module(".dask", __name__)
    raise AttributeError(f"module 'warpmat' has no attribute {name!r}")
