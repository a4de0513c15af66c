"""Gradients under PyTorch, reverse and forward. They use warpmat's own products, and so can be
differentiated again. Imported only once a tensor asks for one."""

from collections.abc import Callable
from typing import Any

import torch

from ._libraries import Array
from ._products import matmul, sandwich
from ._triangles import mirror

Options = dict[str, Any]


def fold(gradient: Array, lower: bool = False) -> Array:
    """The adjoint of `mirror`: each entry of the triangle also gets its image's gradient."""
    if lower:
        return gradient.tril() + gradient.mT.tril(-1)
    return gradient.triu() + gradient.mT.triu(1)


def _summed_product(left: Array, right: Array, shape: Any, options: Options) -> Array:
    """left·right, summed over the batch axes that `shape` was broadcast along."""
    if len(shape) == 2 and left.ndim > 2 and left.shape[:-2] == right.shape[:-2]:
        # One long product, where a batch of them would need the batch's size in memory.
        return matmul(left.mT.flatten(0, -2).mT, right.flatten(0, -2), **options)
    return matmul(left, right, **options).sum_to_size(shape)


class Linear(torch.autograd.Function):  # type: ignore[misc]
    """Any linear map of one tensor, given with its adjoint."""

    @staticmethod
    def forward(x: Array, apply: Callable[[Array], Array], _adjoint: object) -> Array:
        return apply(x.detach())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
        _, ctx.map, ctx.adjoint = inputs

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, None, None]:
        return Linear.apply(gradient, ctx.adjoint, ctx.map), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Array, *_: None) -> Array:
        return Linear.apply(tangent, ctx.map, ctx.adjoint)


class _Product(torch.autograd.Function):  # type: ignore[misc]
    """A function of two factors and an addend, whose last argument is the keywords."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Array) -> None:
        first, second, addend, *ctx.flags, ctx.options = inputs
        ctx.addend_shape = None if addend is None else addend.shape
        ctx.save_for_backward(first, second)
        ctx.save_for_forward(first, second)


class Matmul(_Product):
    @staticmethod
    def forward(a: Array, b: Array, c: Array | None, options: Options) -> Array:
        return matmul(a.detach(), b.detach(), add=c if c is None else c.detach(), **options)

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        (a, b), wanted = ctx.saved_tensors, ctx.needs_input_grad
        return (
            _summed_product(gradient, b.mT, a.shape, ctx.options) if wanted[0] else None,
            _summed_product(a.mT, gradient, b.shape, ctx.options) if wanted[1] else None,
            gradient.sum_to_size(ctx.addend_shape) if wanted[2] else None,
            None,
        )

    @staticmethod
    def jvp(ctx: Any, da: Array, db: Array, dc: Array | None, _: None) -> Array:
        a, b = ctx.saved_tensors
        return Matmul.apply(da, b, Matmul.apply(a, db, dc, ctx.options), ctx.options)


class Sandwich(_Product):
    @staticmethod
    def forward(t: Array, m: Array, q: Array | None, symmetric: bool, options: Options) -> Array:
        q = q if q is None else q.detach()
        return sandwich(t.detach(), m.detach(), add=q, symmetric=symmetric, **options)

    @staticmethod
    def backward(ctx: Any, gradient: Array) -> tuple[Array, ...]:
        (t, m), (symmetric,), options = ctx.saved_tensors, ctx.flags, ctx.options
        if symmetric:
            m, gradient = mirror(m), fold(gradient)
        dt = dm = dq = None
        if ctx.needs_input_grad[0]:
            half = matmul(matmul(gradient, t, **options), m.mT, **options)
            dt = matmul(matmul(gradient.mT, t, **options), m, add=half, **options)
            dt = dt.sum_to_size(t.shape)
        if ctx.needs_input_grad[1]:
            dm = sandwich(t.mT, gradient, **options).sum_to_size(m.shape)
            dm = fold(dm) if symmetric else dm
        if ctx.needs_input_grad[2]:
            dq = gradient.sum_to_size(ctx.addend_shape)
        return dt, dm, dq, None, None

    @staticmethod
    def jvp(ctx: Any, dt: Array, dm: Array, dq: Array | None, *_: None) -> Array:
        (t, m), (symmetric,), options = ctx.saved_tensors, ctx.flags, ctx.options
        total = Sandwich.apply(t, dm, dq, symmetric, options)
        m = Linear.apply(m, mirror, fold) if symmetric else m
        for left, right in ((dt, t), (t, dt)):
            total = Matmul.apply(Matmul.apply(left, m, None, options), right.mT, total, options)
        return total
