"""Kernels that stand in for PyTorch's products, and pass on what they do not take."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch

from .. import _native
from .._libraries import Array, torch_library
from .._products import matmul
from ._scratch import Scratch

# The dimensions of each product's two factors, which are its last operands.
_PRODUCTS = {
    "mm": (2, 2),
    "mm.out": (2, 2),
    "addmm": (2, 2),
    "addmm.out": (2, 2),
    "addmm_": (2, 2),
    "_addmm_activation": (2, 2),
    "_addmm_activation.out": (2, 2),
    "bmm": (3, 3),
    "bmm.out": (3, 3),
    "baddbmm": (3, 3),
    "baddbmm.out": (3, 3),
    "baddbmm_": (3, 3),
    # For integers only.
    "mv": (2, 1),
    "dot": (1, 1),
}
_INTEGERS = {torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8}
_TENSORS = torch_library().tensors
_MOST_REMEMBERED = 4096

Outcome = tuple[str, str]
_FASTER, _WHOLE = ("warpmat", "faster"), ("warpmat", "integers")
_SMALL = ("PyTorch", "too small to gain")
_OTHER_TYPE = ("PyTorch", "not float32")
_TF32 = ("PyTorch", "TF32 is allowed")
_SLOWER = ("PyTorch", "cuBLAS should be as fast")
_MEMORY = ("PyTorch", "too little free memory")
_UNUSUAL = ("PyTorch", "unusual shapes, strides or scales")


class Router:
    """The products of one of PyTorch's backends."""

    def __init__(self, backend: str, fewest_multiply_adds: int = 2**29) -> None:
        """cuBLAS does a product of fewer multiply-adds in about the time that a call here takes."""
        self._backend, self._fewest = backend, fewest_multiply_adds
        self._library: Any = None
        self._failures: set[str] = set()
        self._slower: set[tuple[object, ...]] = set()
        self._scratch = Scratch()
        self.counts: defaultdict[Outcome, int] = defaultdict(int)

    def install(self) -> None:
        if self._library is not None:
            return
        self._scratch = Scratch()
        self._library = torch.library.Library("aten", "IMPL")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name in _PRODUCTS:
                self._library.impl(name, self._kernel(name), self._backend)

    def remove(self) -> None:
        if self._library is not None:
            self._library._destroy()
            self._library = None

    def _kernel(self, name: str) -> Callable[..., Array]:
        original = torch.library.get_kernel(f"aten::{name}", self._backend).call_boxed
        keys = torch.DispatchKeySet(getattr(torch.DispatchKey, self._backend))
        counts, fewest, float32 = self.counts, self._fewest, torch.float32

        def kernel(*operands: Array, **options: Any) -> Array:
            # Most calls are small, and every line here delays them.
            a, b, result = operands[-2], operands[-1], None
            if a.dtype is not float32:
                is_whole = a.dtype in _INTEGERS and _is_whole(name, operands, options)
                outcome = _WHOLE if is_whole else _OTHER_TYPE
                result = _whole_product(name, operands, **options) if is_whole else None
            elif b.ndim < 2 or a.numel() * b.shape[-1] < fewest:
                outcome = _SMALL
            else:
                outcome, result = self._float_product(name, operands, options)
            counts[outcome] += 1
            return original(keys, *operands, **options) if result is None else result

        # Eager code inside a compiled function comes here, and Dynamo would compile this too.
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(kernel.__code__, frames._FrameExecStrategy(skip, skip))
        return kernel

    def _float_product(
        self, name: str, operands: tuple[Array, ...], options: dict[str, Any]
    ) -> tuple[Outcome, Array | None]:
        if torch.backends.cuda.matmul.fp32_precision == "tf32":
            return _TF32, None
        alpha, beta = options.get("alpha", 1), options.get("beta", 1)
        # cuBLAS reads no factor when alpha is 0.
        if alpha == 0 or type(alpha) is complex or type(beta) is complex:
            return _UNUSUAL, None
        call = _call(name, operands, options)
        # To ask again would delay cuBLAS by a tenth of a short product.
        if (layout := _layout(operands[-2], operands[-1], call[2])) in self._slower:
            return _SLOWER, None
        try:
            is_usual, out = _native.matmul_if_faster(
                _TENSORS, call, alpha, beta, self._scratch.lend
            )
        except (MemoryError, torch.OutOfMemoryError):
            return _MEMORY, None
        except RuntimeError as error:
            # Such as a missing NVRTC. If the GPU itself has failed, PyTorch will say so.
            if (reason := str(error)) not in self._failures:
                self._failures.add(reason)
                warnings.warn(f"warpmat.torch leaves a product to PyTorch: {reason}", stacklevel=1)
            return ("PyTorch", reason.partition("\n")[0]), None
        if not is_usual:
            return _UNUSUAL, None
        if out is None:
            if len(self._slower) >= _MOST_REMEMBERED:
                self._slower.clear()
            self._slower.add(layout)
            return _SLOWER, None
        return _FASTER, _activated(name, out, options.get("use_gelu", False))


def _call(
    name: str, operands: tuple[Array, ...], options: dict[str, Any]
) -> tuple[tuple[int, int], tuple[Array, ...], Array | None]:
    return _PRODUCTS[name], operands, operands[0] if name.endswith("_") else options.get("out")


def _layout(a: Array, b: Array, out: Array | None) -> tuple[object, ...]:
    """All that the choice of a kernel depends on."""
    left, right, result = a.data_ptr(), b.data_ptr(), 0 if out is None else out.data_ptr()
    places = a.get_device(), left % 16, right % 16, result % 32, left == right
    return a.shape, a.stride(), b.shape, b.stride(), places


def _is_whole(name: str, operands: tuple[Array, ...], options: dict[str, Any]) -> bool:
    has_whole_scales = all(isinstance(options.get(own, 1), int) for own in ("alpha", "beta"))
    return has_whole_scales and _native.is_sound(_TENSORS, _call(name, operands, options))


def _activated(name: str, result: Array, use_gelu: bool) -> Array:
    if not name.startswith("_addmm_activation"):
        return result
    if not use_gelu:
        return result.relu_()
    # cuBLAS's fused GELU is the approximate one.
    return torch.ops.aten.gelu_(result, approximate="tanh" if result.is_cuda else "none")


def _whole_product(
    name: str,
    operands: tuple[Array, ...],
    alpha: int = 1,
    beta: int = 1,
    out: Array | None = None,
    use_gelu: bool = False,
) -> Array:
    """Exact, or an `OverflowError` that leaves the output as it was."""
    *addends, a, b = operands
    device = None if a.is_cuda else "cpu"
    # int32 is the faster, but an addend may bring back into range a product that it cannot hold.
    is_narrow = a.dtype is torch.int32 and not addends
    result = matmul(*((a, b) if is_narrow else (a.long(), b.long())), device=device)
    if addends:
        terms = torch.stack([result, addends[0].long().expand_as(result)], -1)
        result = matmul(terms, terms.new_tensor([alpha, beta]), device=device)
        result = _activated(name, result, use_gelu)
    narrowed = result.to(a.dtype)
    if narrowed is not result and (narrowed != result).any():
        raise OverflowError(f"the product overflows {a.dtype}; cast its factors with `long()`")
    out = addends[0] if name.endswith("_") else out
    return narrowed if out is None else out.copy_(narrowed)
