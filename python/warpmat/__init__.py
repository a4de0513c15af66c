"""Matrix work on NVIDIA GPUs, with a fast CPU path where there is none.

NumPy in gives NumPy out. A CUDA array in (PyTorch, CuPy, any DLPack) is not copied, and gives an
array of the same library out.

>>> import warpmat
>>> warpmat.sandwich([[1, 2]], [[3, 0], [0, 4]])
array([[19.]])
"""

from ._native import VERSION as __version__
from ._products import matmul, sandwich
from ._trace import trace
from ._triangles import mirror, transpose, tril, triu

__all__ = [
    "__version__",
    "matmul",
    "mirror",
    "sandwich",
    "trace",
    "transpose",
    "tril",
    "triu",
]
