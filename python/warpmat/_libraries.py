"""What warpmat needs from an array library, for NumPy, PyTorch, CuPy and any other on CUDA."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import methodcaller, or_
from typing import Any, TypeAlias

import numpy as np

from . import _native

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, CuPy or another library with DLPack; or nested lists."""

Shape: TypeAlias = tuple[int, ...]

_DLPACK_CUDA = (2, 13)
_LEGACY_STREAM, _NO_ORDERING = 1, -1


class Library:
    """NumPy, and the base of the others."""

    name = "numpy"
    xp: Any = np

    def adopt(self, x: Array) -> Array:
        """`x` as a plain array of this library."""
        if type(x) is not np.ndarray:
            if isinstance(x, np.ma.MaskedArray):
                raise TypeError("a masked array would lose its mask; pass `x.filled(0)`")
            if is_sparse(x):
                raise TypeError("a dense array is needed here; see `warpmat.Ell` for sparse ones")
            is_literal = isinstance(x, list | tuple | int | float)
            x = np.asarray(x)
            if is_literal and x.dtype.kind in "biu" and ((-(2**53) <= x) & (x <= 2**53)).all():
                x = x.astype(np.float64)
        if x.dtype.isnative:
            return x
        return self.copied(x, lambda part: part.astype(part.dtype.newbyteorder("=")))

    def copied(self, x: Array, copy: Callable[[Array], Array]) -> Array:
        """`copy(x)`, in which the axes that are broadcast stay so."""
        axes = zip(self.strides(x), x.shape, strict=False)
        repeats = [step == 0 and length > 1 for step, length in axes]
        # Each repeat has a gradient of its own, and a graph may later meet other strides.
        if not any(repeats) or self.needs_operator([x]):
            return copy(x)
        part = x[tuple(slice(1 if is_repeat else None) for is_repeat in repeats)]
        return self.xp.broadcast_to(copy(part), x.shape)

    def dtype(self, name: str) -> Any:
        return np.dtype(name)

    def cast(self, x: Array, name: str) -> Array:
        return x.astype(name, copy=False)

    def cast_hint(self, name: str) -> str:
        return f"x.astype({self.name}.{name})"

    def empty(self, shape: Shape, dtype: Any, like: Array) -> Array:
        """A new contiguous array on the device of `like`."""
        return np.empty(shape, dtype)

    def number(self, value: float, like: Array) -> Array:
        """An array of no dimension, with the type and the device of `like`."""
        return self.xp.full_like(self.empty((), like.dtype, like), value)

    def contiguous(self, x: Array) -> Array:
        return self.xp.ascontiguousarray(x)

    def to_numpy(self, x: Array) -> Array:
        return x

    def export(self, x: Array) -> object:
        """What the native module reads."""
        return self.readable(x)

    def readable(self, x: Array) -> Array:
        """`x`, or a copy if it is misaligned or has a negative stride."""
        is_forward = min(getattr(x, "strides", ()), default=0) >= 0
        if is_forward and getattr(getattr(x, "flags", 0), "aligned", True):
            return x
        return self.copied(x, methodcaller("copy"))

    def export_output(self, out: Array) -> object | None:
        """As `export` with no copy, or None if a result cannot go straight there."""
        if not out.flags.writeable:
            raise ValueError("`out` is read-only")
        return out if out.flags.c_contiguous and out.flags.aligned else None

    def check_output(self, out: Array) -> None:
        """Refuses what cannot be an `out` argument."""
        if not isinstance(out, self.xp.ndarray) or isinstance(out, np.ma.MaskedArray):
            raise TypeError(f"`out` must be a plain {self.name} array, not {type(out).__name__}")

    def strides(self, x: Array) -> Shape:
        return tuple(getattr(x, "strides", ()))

    def mark_written(self, out: Array) -> None:
        """Tells the library that `out` has changed."""

    def stream(self, x: Array) -> int | None:
        """The caller's current CUDA stream, or None where it cannot be known."""
        return None

    def gpu_name(self, x: Array) -> str | None:
        """The GPU that `x` is on, as `device` takes it."""
        kind, index = (0, 0) if self is NUMPY else x.__dlpack_device__()
        return f"gpu:{index}" if kind in _DLPACK_CUDA else None

    def needs_gradient(self, arrays: Sequence[Array]) -> bool:
        return False

    def needs_operator(self, arrays: Sequence[Array]) -> bool:
        """Whether a call has to go through one of `_operators`."""
        return False

    def plain_product(self, a: Array, b: Array) -> Array | None:
        """`a @ b` by a short route, if there is one for these operands."""
        return None


class Torch(Library):
    name = "torch"

    def __init__(self) -> None:
        self.xp = torch = sys.modules["torch"]
        self._to_dlpack = torch.utils.dlpack.to_dlpack
        self._forward_ad = torch.autograd.forward_ad
        self._is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor
        self._innermost_transform = torch._C._functorch.peek_interpreter_stack
        self._plain_types = (torch.Tensor, torch.nn.Parameter)
        self._has_function_mode = torch._C._is_torch_function_mode_enabled
        # Every tracer, transform and dispatch mode gives this thread a dispatch key above these.
        self._own_keys = torch._C._dispatch_tls_local_include_set
        keys = torch._C.DispatchKey
        self._plain_keys = {keys.ADInplaceOrView, keys.BackendSelect}
        self._usual_keys = reduce(or_, map(torch._C.DispatchKeySet, self._plain_keys))
        # The public route builds a `Stream` object, which takes longer than a launch.
        self._raw_stream = getattr(
            torch._C,
            "_cuda_getCurrentRawStream",
            lambda gpu: torch.cuda.current_stream(gpu).cuda_stream,
        )
        self.tensors = _native.Tensors(self._to_dlpack, self._raw_stream)

    def adopt(self, x: Array) -> Array:
        if x.layout is not self.xp.strided or x.is_nested:
            raise TypeError("a dense tensor is needed here; pass `x.to_dense()`")
        # PyTorch's own copies and casts would read past the end of a freed tensor.
        has_storage = type(x).__torch_dispatch__ is self.xp.Tensor.__torch_dispatch__
        if has_storage and not self._is_wrapped(x) and _storage_is_short(x):
            raise RuntimeError("the tensor's memory has been freed, or cut short")
        return self.copied(x, self.xp.Tensor.resolve_neg) if x.is_neg() else x

    def dtype(self, name: str) -> Any:
        return getattr(self.xp, name)

    def cast(self, x: Array, name: str) -> Array:
        return x.to(self.dtype(name))

    def cast_hint(self, name: str) -> str:
        return f"x.to(torch.{name})"

    def empty(self, shape: Shape, dtype: Any, like: Array) -> Array:
        if self._innermost_transform() is None:
            return like.new_empty(shape, dtype=dtype)
        # A wrapped tensor has no memory to write to.
        with self.xp._C._DisableFuncTorch():
            return like.new_empty(shape, dtype=dtype)

    def contiguous(self, x: Array) -> Array:
        return x.contiguous()

    def to_numpy(self, x: Array) -> Array:
        return x.numpy(force=True)

    def export(self, x: Array) -> object:
        if x._is_zerotensor():
            # Autograd's stand-in for zeros has no memory.
            x = x.new_zeros(x.shape)
        return self._capsule(x)

    def export_output(self, out: Array) -> object | None:
        # An operator's kernel runs with the tracers set aside.
        if self.xp._C._is_tracing() or self._is_making_graph():
            raise RuntimeError(
                "a traced graph would record this result as empty memory; make it beforehand"
            )
        return None if out.is_neg() else self._capsule(out)

    def strides(self, x: Array) -> Shape:
        return tuple(x.stride())

    def check_output(self, out: Array) -> None:
        self.adopt(out)
        if self.needs_gradient([out]):
            raise RuntimeError("`out` carries a gradient, which writing to it would cut")

    def mark_written(self, out: Array) -> None:
        if not out.is_inference():
            self.xp.autograd.graph.increment_version(out)

    def stream(self, x: Array) -> int | None:
        return self._raw_stream(x.get_device()) if x.is_cuda else None

    def gpu_name(self, x: Array) -> str | None:
        # Dynamo crashes on `__dlpack_device__`.
        return f"gpu:{x.get_device()}" if x.is_cuda else None

    def needs_gradient(self, arrays: Sequence[Array]) -> bool:
        for x in arrays:
            if (x.requires_grad and self.xp.is_grad_enabled()) or self._is_wrapped(x):
                return True
        if self._forward_ad._current_level < 0:
            return False
        return any(self._forward_ad.unpack_dual(x).tangent is not None for x in arrays)

    def needs_operator(self, arrays: Sequence[Array]) -> bool:
        for x in arrays:
            if type(x) not in self._plain_types or x.is_meta:
                return True
        return self._is_watched() or self.needs_gradient(arrays)

    def plain_product(self, a: Array, b: Array) -> Array | None:
        if (
            type(a) not in self._plain_types
            or type(b) not in self._plain_types
            or ((a.requires_grad or b.requires_grad) and self.xp.is_grad_enabled())
            or self._forward_ad._current_level >= 0
            or self._is_watched()
            # It could change the result's type or strides.
            or self._has_function_mode()
        ):
            return None
        return self.tensors.matmul(a, b)

    def _is_watched(self) -> bool:
        keys = self._own_keys()
        return not (keys == self._usual_keys or keys.highestPriorityTypeId() in self._plain_keys)

    def _capsule(self, x: Array) -> object:
        # A fake tensor claims a device, but like a meta one has its storage on none.
        if x.is_meta or (
            type(x) is not self.xp.Tensor and x.untyped_storage().device.type == "meta"
        ):
            raise RuntimeError("a fake or meta tensor has no values, and they are needed here")
        try:
            # The address of a slice of no memory is its offset, which would pass for a real one.
            has_memory = x.untyped_storage().data_ptr() != 0
        except RuntimeError:
            has_memory = False
        if not has_memory and x.numel():
            raise RuntimeError(
                f"this {type(x).__name__} has no memory of its own; pass a plain one"
            )
        # `__dlpack__` would order streams, and the work goes on the current one anyway.
        return self._to_dlpack(x)

    def _is_making_graph(self) -> bool:
        if not self._is_watched():
            return False
        proxy = self.xp._C._TorchDispatchModeKey.PROXY
        if self.xp._C._get_dispatch_mode(proxy) is not None:
            return True
        # `torch.export` records from a stack of its own.
        return self.xp._ops._get_dispatch_mode_pre_dispatch(proxy) is not None


def _storage_is_short(x: Array) -> bool:
    if not (count := x.numel()):
        return False
    if not x.is_contiguous():
        count = 1 + sum((side - 1) * step for side, step in zip(x.shape, x.stride(), strict=True))
    return bool(x.untyped_storage().nbytes() < (x.storage_offset() + count) * x.element_size())


class CuPy(Library):
    name = "cupy"

    def __init__(self) -> None:
        self.xp = sys.modules["cupy"]

    def adopt(self, x: Array) -> Array:
        return x

    def empty(self, shape: Shape, dtype: Any, like: Array) -> Array:
        with like.device:
            return self.xp.empty(shape, dtype)

    def cast(self, x: Array, name: str) -> Array:
        with x.device:
            return super().cast(x, name)

    def number(self, value: float, like: Array) -> Array:
        with like.device:
            return super().number(value, like)

    def contiguous(self, x: Array) -> Array:
        with x.device:
            return super().contiguous(x)

    def to_numpy(self, x: Array) -> Array:
        return x.get()

    def export(self, x: Array) -> object:
        with x.device:
            return self.readable(x).__dlpack__(stream=_NO_ORDERING)

    def export_output(self, out: Array) -> object | None:
        return self.export(out) if out.flags.c_contiguous else None

    def stream(self, x: Array) -> int | None:
        return int(self.xp.cuda.get_current_stream(x.device.id).ptr)


class Standard(Library):
    """Another library on CUDA, such as JAX, through DLPack and the array API standard."""

    def __init__(self, xp: Any) -> None:
        self.xp, self.name = xp, xp.__name__

    def adopt(self, x: Array) -> Array:
        return x

    def dtype(self, name: str) -> Any:
        return self.xp.result_type(getattr(self.xp, name))

    def cast(self, x: Array, name: str) -> Array:
        return self.xp.astype(x, getattr(self.xp, name))

    def empty(self, shape: Shape, dtype: Any, like: Array) -> Array:
        return self.xp.zeros(shape, dtype=dtype, device=like.device)

    def contiguous(self, x: Array) -> Array:
        return self.xp.reshape(self.xp.reshape(x, (-1,)), x.shape)

    def to_numpy(self, x: Array) -> Array:
        return np.asarray(x)

    def export(self, x: Array) -> object:
        return x.__dlpack__(stream=_LEGACY_STREAM)

    def export_output(self, out: Array) -> object | None:
        return self.export(out)

    def check_output(self, out: Array) -> None:
        raise TypeError(f"`out` cannot be an array of {self.name}, which may be immutable")


NUMPY = Library()
torch_library, _cupy, _standard = cache(Torch), cache(CuPy), cache(Standard)
_KNOWN_TYPES: dict[type, Library] = {np.ndarray: NUMPY}


def dtype_name(dtype: Any) -> str:
    """As NumPy spells it, in any library."""
    return str(dtype).removeprefix("torch.")


def library_of(x: Array) -> Library:
    """The library that `x` belongs to. Whatever else is on the host goes through NumPy."""
    if library := _KNOWN_TYPES.get(type(x)):
        return library
    for module, base, make in (("torch", "Tensor", torch_library), ("cupy", "ndarray", _cupy)):
        if isinstance(x, getattr(sys.modules.get(module), base, ())):
            return _KNOWN_TYPES.setdefault(type(x), make())
    # Dynamo's stand-in for NumPy's array has another type, and crashes if asked for its device.
    has_device = hasattr(x, "__dlpack_device__") and not isinstance(x, np.ndarray)
    if not has_device or x.__dlpack_device__()[0] not in _DLPACK_CUDA:
        return NUMPY
    if not hasattr(x, "__array_namespace__"):
        raise TypeError(
            f"{type(x).__name__} has no `__array_namespace__` to make a result with; "
            "pass `torch.from_dlpack(x)` or `cupy.from_dlpack(x)`, which copy nothing"
        )
    return _standard(x.__array_namespace__())


def is_sparse(x: object) -> bool:
    """Whether `x` is a SciPy sparse matrix or array."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(x))
