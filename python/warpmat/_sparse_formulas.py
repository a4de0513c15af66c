"""`warpmat.matmul` and `warpmat.sandwich` with a sparse factor."""

from typing import Any

import numpy as np

from . import _native
from ._dispatch import dispatch, named, traceable
from ._libraries import Array, Library, library_of
from ._operands import (
    as_stack,
    check_addend,
    check_output,
    common_type,
    compute,
    gather,
    refuse_gradient,
    type_name,
)
from ._sparse import Ell, as_ell, is_sparse_operand
from ._sparse_inputs import device_beside, pack_scipy


@traceable
def sparse_matmul(
    a: Any, b: Any, add: Array | None, out: Array | None, wrap: bool, device: str | None
) -> Array:
    """`warpmat.matmul`, when `a` or `b` is an `Ell` or SciPy's."""
    is_left = is_sparse_operand(a)
    if is_left and is_sparse_operand(b):
        if a.shape[-1] != b.shape[0]:
            raise ValueError(f"cannot multiply a sparse {a.shape} by a sparse {b.shape}")
        return _evaluate([a, b], add, out, None, False, wrap, device)
    sparse, dense = (a, b) if is_left else (b, a)
    given = np.shape(dense)
    sparse = _placed(sparse, device, dense, given[int(is_left)] if len(given) == 2 else 1)
    if is_left and add is None:
        return sparse.matmul(dense, out=out, wrap=wrap)
    library, dense = sparse._dense_operand(dense)
    shape = sparse._product_shape(dense, is_left=is_left)
    if add is not None:
        dense, add = gather(dense, add)[1]
        check_addend(add, shape)
        add = library.xp.broadcast_to(add, np.broadcast_shapes(tuple(add.shape), shape))
    if is_left or dense.ndim == 1:
        result = _multiply_add(sparse if is_left else sparse.T, dense, add, wrap)
    else:
        add = add if add is None else add.swapaxes(-1, -2)
        try:
            result = _multiply_add(sparse.T, dense.T, add, wrap).swapaxes(-1, -2)
        except OverflowError as error:
            error.add_note("The row and the column are those of the result's transpose.")
            raise
    if out is None:
        return result
    refuse_gradient(library, [result], "a call with `out`")
    check_output(library, out, tuple(result.shape), result.dtype)
    out[...] = result
    return out


def _multiply_add(ell: Ell, x: Array, addend: Array | None, wrap: bool) -> Array:
    """A·x + C, for a C that has been broadcast."""
    if addend is None:
        return ell.matmul(x, wrap=wrap)
    library = library_of(x)
    name = type_name(library, x.dtype)
    if not name.startswith("int"):
        return ell.matmul(x) + addend
    # The library's own sum, since only the whole of it tells whether an integer overflows.
    if x.ndim == 1:
        return _multiply_add(ell, x[:, None], addend[..., None], wrap)[..., 0]
    matrix = ell._in_type(name)._graph_name
    return dispatch(ell_multiply_add, library, [x, addend], None, matrix, wrap)


def ell_multiply_add(
    library: Library, arrays: list[Array], out: Array | None, matrix: str, wrap: bool
) -> Array:
    x, addend = arrays
    function, shape = named(matrix)._matrix.matmul, tuple(addend.shape)
    operands = [x, as_stack(library, addend, shape[:-2], shape[-2:])]
    return compute(function, library, operands, shape, x.dtype, x, out, None, wrap)


def sparse_sandwich(
    t: Any,
    m: Any,
    add: Any,
    out: Array | None,
    symmetric: bool,
    math: str,
    wrap: bool,
    device: str | None,
) -> Array:
    """`warpmat.sandwich`, when T or M is sparse."""
    outer, inner = tuple(np.shape(t)), tuple(np.shape(m))
    if len(outer) != 2 or inner != (outer[1],) * 2:
        raise ValueError(
            "cannot form T·M·Tᵀ: T must be r×n and M n×n, and beside a sparse one no batch, "
            f"but they are {outer} and {inner}"
        )
    return _evaluate([t, m], add, out, symmetric, math == "ieee", wrap, device)


def _evaluate(
    factors: list[Any],
    add: Any,
    out: Array | None,
    symmetric: bool | None,
    is_ieee: bool,
    wrap: bool,
    device: str | None,
) -> Array:
    """A sandwich, or a product if `symmetric` is None. It is sparse if every operand is."""
    dense = [x for x in factors if not is_sparse_operand(x)]
    if not dense and (add is None or is_sparse_operand(add)):
        if out is not None:
            raise TypeError("a sparse result cannot go into `out`")
        left, right, addend = _together([*factors, add], device, None)
        assert left and right
        sparse_addend = addend._matrix if addend else None
        return left._sibling(
            left._matrix.sparse_formula(right._matrix, sparse_addend, symmetric, wrap)
        )

    is_number = type(add) in (int, float)
    arrays = dense if add is None or is_number else [*dense, add]
    beside = arrays[0] if arrays else None
    sparse = _together([x if is_sparse_operand(x) else None for x in factors], device, beside)
    first = next(filter(None, sparse))
    # An empty array brings the sparse factors' type into the choice of the result's.
    beside = first._like if beside is None else gather(beside)[1][0]
    library = library_of(beside)
    model = library.empty((0,), library.dtype(first._type), beside)
    like, *arrays = gather(model, *dense, *([] if add is None else [add]))[1]
    sparse = [x and x._in_type(type_name(library, like.dtype)) for x in sparse]
    refuse_gradient(library, arrays, "a sandwich with a sparse factor, or a product of two,")
    rows = np.shape(factors[0])[0]
    shape = (rows, np.shape(factors[1])[1] if symmetric is None else rows)
    if add is not None:
        check_addend(arrays[-1], shape)
        if arrays[-1].ndim > 2:
            raise ValueError(
                f"`add` is a batch of {tuple(arrays[-1].shape)}, but a factor is sparse"
            )
        arrays[-1] = library.xp.broadcast_to(library.readable(arrays[-1]), shape)
    if out is not None:
        check_output(library, out, shape, like.dtype)
    options = [x and x._matrix for x in sparse], symmetric, (is_ieee, wrap)
    function = _native.Ell.dense_formula
    return compute(function, library, arrays, shape, like.dtype, like, out, None, *options)


def _together(operands: list[Any], device: str | None, beside: Array) -> list[Ell | None]:
    """Sparse operands as `Ell`s of one type. SciPy's go to the device of the first that is one."""
    ells = [_placed(x, device) if isinstance(x, Ell) else x for x in operands]
    home = next((x.device for x in ells if isinstance(x, Ell)), device)
    ells = [x if x is None or isinstance(x, Ell) else _placed(x, home, beside) for x in ells]
    name = common_type(x._type for x in ells if x)
    return [x and x._in_type(name) for x in ells]


def _placed(
    sparse: Any, device: str | None, beside: Array = None, columns: int | None = None
) -> Ell:
    """An operand as an `Ell` on `device`. SciPy's is packed on the GPU of the array `beside`, or
    else where a product with so many dense `columns` is best done."""
    if isinstance(sparse, Ell):
        is_there = device is None or _native.allows(str(device), sparse.device)
        return sparse if is_there else sparse.to(str(device))
    return as_ell(*pack_scipy(sparse, device_beside(beside, device), columns))
