"""warpmat's functions as PyTorch's custom operators, under `torch.ops.warpmat`.

Each has a kernel, and rules for its result's shape, for `vmap` and for derivatives. This module is
imported only once a tensor needs one of those.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from . import _dense, _derivatives
from ._dispatch import FUNCTIONS, named
from ._libraries import Array, Library, Shape, library_of
from ._operands import check_addend, refuse_wrapped
from ._sparse import ell_matmul
from ._sparse_formulas import ell_multiply_add

if not hasattr(torch.library, "register_vmap"):
    raise ImportError("warpmat's gradients and tracing need PyTorch 2.5 or later")

_LIBRARY = torch.library.Library("warpmat", "DEF")
OPERATORS: dict[str, "Operator"] = {}
# A graph may outlive every other owner of its matrices.
_IN_GRAPHS: set[object] = set()


def call_in_graph(function: str, *operands: Any, **keywords: Any) -> Array:
    """Stands in Dynamo's graph for a `traceable` function. A list holds the name of an Ell."""
    given = {name: _unlisted(x) for name, x in keywords.items()}
    return FUNCTIONS[function](*map(_unlisted, operands), **given)


def _unlisted(argument: object) -> object:
    return named(argument[0]) if isinstance(argument, list) else argument


torch.compiler.allow_in_graph(call_in_graph)


class Operator:
    """One operator, whose arguments are tensors and then options.

    With no `forward`, it is linear. With no `backward`, it is for integers.
    """

    def __init__(
        self,
        job: Callable[..., Array],
        schema: str,
        shape: Callable[..., Shape],
        backward: Callable[..., _derivatives.Gradients] | None = None,
        forward: Callable[..., Array] | None = None,
        vmap: Callable[..., tuple[Array, int]] | None = None,
    ) -> None:
        name, self._job, self._shape = job.__name__, job, shape
        self._count = schema.count("Tensor")
        _LIBRARY.define(f"{name}({schema}) -> Tensor", tags=[torch.Tag.pt2_compliant_tag])
        self._op = getattr(torch.ops.warpmat, name).default
        _LIBRARY.impl(name, self._kernel, "CompositeExplicitAutograd")
        if backward:
            self._function = _autograd_function(name, self._op, self._count, backward, forward)
            _LIBRARY.impl(name, self._differentiate, "Autograd", with_keyset=True)
        torch.library.register_fake(self._op, self._fake, lib=_LIBRARY)
        torch.library.register_vmap(self._op, vmap or self._vmap, lib=_LIBRARY)
        OPERATORS[name] = self

    def __call__(self, arrays: Sequence[Array], options: Sequence[object]) -> Array:
        return self._op(*arrays, *[None] * (self._count - len(arrays)), *options)

    def _kernel(self, *arguments: Any) -> Array:
        library = library_of(arguments[0])
        arrays = [library.adopt(x) for x in arguments[: self._count] if x is not None]
        return self._job(library, arrays, None, *arguments[self._count :])

    def _fake(self, *arguments: Any) -> Array:
        if len({x.device for x in arguments[: self._count] if x is not None}) > 1:
            raise ValueError("the arrays are on different devices; move one")
        return arguments[0].new_empty(self._shape(*arguments))

    def _differentiate(self, keys: Any, *arguments: Any) -> Array:
        below = keys & torch._C._after_autograd_keyset
        modes = torch.is_grad_enabled(), forward_ad._is_fwd_grad_enabled()
        with enable_single_level_autograd_function():
            return self._function.apply(*arguments, (below, *modes))

    def _vmap(
        self, _info: object, axes: Sequence[int | None], *arguments: Any
    ) -> tuple[Array, int]:
        """The mapped axis becomes the first of the batch."""
        pairs = list(zip(arguments[: self._count], axes, strict=False))
        rank = max(x.ndim + (axis is None) for x, axis in pairs if x is not None)
        lifted = [
            x if axis is None else x.movedim(axis, 0)[(slice(None), *[None] * (rank - x.ndim))]
            for x, axis in pairs
        ]
        return self._op(*lifted, *arguments[self._count :]), 0


def _autograd_function(
    name: str,
    op: Any,
    count: int,
    backward: Callable[..., _derivatives.Gradients],
    forward: Callable[..., Array] | None,
) -> Any:
    """`torch.library.register_autograd` has no forward mode, and `torch.func` refuses it. This
    records one level of derivatives, as PyTorch's own operators do, and passes the call on."""

    class Function(_SingleLevelFunction):  # type: ignore[misc]
        @staticmethod
        def forward(*arguments: Any) -> Array:
            keys, records, has_tangents = arguments[-1]
            # `apply` turns both off, and the transforms further out need them.
            with (
                torch.set_grad_enabled(records),
                forward_ad._set_fwd_grad_enabled(has_tangents),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                return op.redispatch(keys, *arguments[:-1])

        @staticmethod
        def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
            # No rule needs an addend or a linear map's operand, which may then be changed in place.
            factors = [*inputs[:2], None] if forward else [None]
            ctx.save_for_backward(*factors)
            ctx.save_for_forward(*factors)
            ctx.options = inputs[count:-1]
            ctx.matrix = named(inputs[1]) if name == ell_matmul.__name__ else None

        @staticmethod
        def backward(ctx: Any, gradient: Array) -> _derivatives.Gradients:
            # Autograd sums each over the axes that its operand was broadcast along.
            gradients = backward(gradient, ctx.needs_input_grad, *ctx.saved_tensors, *ctx.options)
            return (*gradients, *[None] * (len(ctx.options) + 1))

        @staticmethod
        def jvp(ctx: Any, *tangents: Array | None) -> Array:
            with forward_ad._set_fwd_grad_enabled(True):
                if forward is None:
                    return op(tangents[0], *ctx.options)
                saved = [x if x is None else torch._unpack_dual(x, 0)[0] for x in ctx.saved_tensors]
                return forward(tangents[:count], *saved, *ctx.options)

    Function.__name__ = Function._backward_cls.__name__ = f"warpmat_{name}"
    return Function


def _product_shape(matrix: Shape, first: Array, second: Array, addend: Array | None) -> Shape:
    if addend is not None:
        check_addend(addend, matrix)
    batches = [x.shape[:-2] for x in (first, second, addend) if x is not None]
    return (*torch.broadcast_shapes(*batches), *matrix)


def _ell_shape(x: Array, matrix: str, _wrap: bool) -> Shape:
    _IN_GRAPHS.add(ell := named(matrix))
    return ell.shape[0], x.shape[1]


def _ell_vmap(_info: object, axes: Sequence[int], x: Array, *options: Any) -> tuple[Array, int]:
    """The mapped axis gives more columns."""
    x = x.movedim(axes[0], 1)
    return torch.ops.warpmat.ell_matmul(x.flatten(1), *options).unflatten(1, x.shape[1:]), 1


def _ell_sum_shape(x: Array, addend: Array, matrix: str, wrap: bool) -> Shape:
    return (*addend.shape[:-2], *_ell_shape(x, matrix, wrap))


def _ell_sum_vmap(info: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Array, int]:
    """As `_ell_vmap`. An operand that is not mapped is repeated."""
    x, addend = (
        each.expand(info.batch_size, *each.shape).movedim(0, -2)
        if axis is None
        else each.movedim(axis, -2)
        for each, axis in zip(arguments[:2], axes, strict=False)
    )
    result = torch.ops.warpmat.ell_multiply_add(x.flatten(-2), addend.flatten(-2), *arguments[2:])
    return result.unflatten(-1, x.shape[-2:]), result.ndim - 1


def unwrapped(library: Library, arrays: list[Array], _out: None) -> Array:
    """Tracers and `vmap` cannot branch on values, and drop a check whose result is unused."""
    refuse_wrapped(library, arrays[0])
    return arrays[0].clone(memory_format=torch.contiguous_format)


Operator(
    _dense.matmul,
    "Tensor a, Tensor b, Tensor? add, str math, bool wrap, int? tile, str? device",
    lambda a, b, c, *_: _product_shape((a.shape[-2], b.shape[-1]), a, b, c),
    _derivatives.matmul_backward,
    _derivatives.matmul_forward,
)
Operator(
    _dense.sandwich,
    "Tensor t, Tensor m, Tensor? add, bool symmetric, str math, bool wrap, str? device",
    lambda t, m, q, *_: _product_shape((t.shape[-2],) * 2, t, m, q),
    _derivatives.sandwich_backward,
    _derivatives.sandwich_forward,
)
Operator(
    _dense.transpose,
    "Tensor a, str? device",
    lambda a, *_: (*a.shape[:-2], a.shape[-1], a.shape[-2]),
    _derivatives.transpose_backward,
)
Operator(
    _dense.triangle,
    "Tensor a, bool upper, int diagonal, str? device",
    lambda a, *_: a.shape,
    _derivatives.triangle_backward,
)
Operator(
    _dense.mirror,
    "Tensor a, bool upper, str? device",
    lambda a, *_: a.shape,
    _derivatives.mirror_backward,
)
Operator(
    ell_matmul,
    "Tensor x, str matrix, bool wrap",
    _ell_shape,
    _derivatives.ell_matmul_backward,
    vmap=_ell_vmap,
)
Operator(
    ell_multiply_add,
    "Tensor x, Tensor add, str matrix, bool wrap",
    _ell_sum_shape,
    vmap=_ell_sum_vmap,
)
Operator(unwrapped, "Tensor a", lambda a: a.shape)
