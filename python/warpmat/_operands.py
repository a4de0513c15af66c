"""From a caller's arrays to a native call: one library, one type, and somewhere for the result."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from math import prod
from typing import Any

import numpy as np

from ._libraries import Array, Library, Shape, dtype_name, library_of

# The axes of a batch that the library takes without a copy.
_MOST_AXES = 4
SCALARS = ("float32", "float64", "int32", "int64")


@cache
def _scalar_names(library: Library) -> dict[Any, str]:
    # Last first: where a library narrows float64 to float32, the narrower name is the true one.
    return {library.dtype(name): name for name in reversed(SCALARS)}


def type_name(library: Library, dtype: Any) -> str:
    """The one of `SCALARS` that `dtype` is worked in, or a TypeError that names the cast to make."""
    if name := _scalar_names(library).get(dtype):
        return name
    given = dtype_name(dtype)
    if given.startswith(("int", "uint", "bool")):
        return "int64"
    if "complex" in given:
        advice = "pass its real and imaginary parts one at a time"
    else:
        is_narrow = given.startswith(("float16", "bfloat16", "float8"))
        advice = f"cast it with `{library.cast_hint('float32' if is_narrow else 'float64')}`"
    raise TypeError(f"warpmat takes float32, float64, integers and bool, not {given}; {advice}")


def common_type(names: Iterable[str]) -> str:
    """The type of a result: its operands' own, int64 if all are integers, and else float64."""
    first, *others = distinct = set(names)
    return first if not others else "int64" if distinct == {"int32", "int64"} else "float64"


def converted(library: Library, x: Array, name: str) -> Array:
    """`x` in the type that it is worked in."""
    if _scalar_names(library).get(x.dtype) == name:
        return x
    return library.copied(x, lambda part: _checked_cast(library, part, name))


def _checked_cast(library: Library, x: Array, name: str) -> Array:
    result = library.cast(x, name)
    if name == "int64" and str(x.dtype).endswith("uint64"):
        if library.needs_operator([result]):
            from ._operators import OPERATORS

            return OPERATORS["unwrapped"]([result], ())
        refuse_wrapped(library, result)
    return result


def refuse_wrapped(library: Library, x: Array) -> None:
    """`x` was cast from uint64 to int64."""
    if (x < 0).any():
        cast = library.cast_hint("float64")
        raise OverflowError(
            f"an entry of uint64 is beyond int64; if rounding will do, use `{cast}`"
        )


def gather(*operands: Array) -> tuple[Library, list[Array]]:
    """The operands' library, and they themselves in their common type."""
    if len(operands) > 1 and type(operands[-1]) in (int, float):
        return _with_number(*gather(*operands[:-1]), operands[-1])
    library = library_of(operands[0])
    arrays: list[Array] = []
    for operand in operands:
        expect_library(library, operand)
        arrays.append(library.adopt(operand))
    dtype = arrays[0].dtype
    if dtype in _scalar_names(library) and all(x.dtype is dtype for x in arrays):
        return library, arrays
    if any(type_name(library, x.dtype) == "int64" for x in arrays):
        # Beside int64, a list of whole numbers must not turn the result into floats.
        pairs = zip(operands, arrays, strict=True)
        arrays = [np.asarray(x) if isinstance(x, list | tuple) else own for x, own in pairs]
    name = common_type(type_name(library, x.dtype) for x in arrays)
    return library, [converted(library, x, name) for x in arrays]


def _with_number(
    library: Library, arrays: list[Array], number: float
) -> tuple[Library, list[Array]]:
    """A plain number takes the arrays' device and type, unless it is a fraction among integers."""
    if type(number) is float and type_name(library, arrays[0].dtype).startswith("int"):
        arrays = [converted(library, array, "float64") for array in arrays]
    return library, [*arrays, library.number(number, arrays[0])]


def expect_library(library: Library, array: Array) -> None:
    if (other := library_of(array)) is not library:
        raise TypeError(
            f"the arrays are of two libraries, {library.name} and {other.name}; convert one"
        )


def as_stack(library: Library, x: Array, batch: Shape, matrix: Shape) -> Array:
    """`x` broadcast to one matrix that serves the whole batch, or else to the batch."""
    if x.ndim > 2 and prod(x.shape[:-2]) != 1:
        if x.shape != batch + matrix:
            # Whatever copy it needs is made before it is broadcast.
            x = library.xp.broadcast_to(library.readable(x), batch + matrix)
        return x if sum(length != 1 for length in batch) <= _MOST_AXES else library.contiguous(x)
    return x if x.shape[-2:] == matrix else library.xp.broadcast_to(x, x.shape[:-2] + matrix)


def refuse_gradient(library: Library, arrays: Sequence[Array], what: str) -> None:
    if library.needs_gradient(arrays):
        raise RuntimeError(
            f"{what} carries no gradient, and would cut the graph; "
            "use `detach()` or `torch.no_grad()` if that is meant"
        )


def check_output(library: Library, out: Array, shape: Shape, dtype: Any) -> None:
    expect_library(library, out)
    library.check_output(out)
    if tuple(out.shape) != shape:
        raise ValueError(f"`out` has shape {tuple(out.shape)}, but the result has {shape}")
    if out.dtype != dtype:
        raise TypeError(f"`out` is {out.dtype}, but the result is {dtype}")
    if _overlaps_itself(shape, strides := library.strides(out)):
        raise ValueError(
            f"`out` has shape {shape} and strides {strides}, so its elements overlap; "
            f"a result of shape {shape} needs a place for each"
        )


def _overlaps_itself(shape: Shape, strides: Shape) -> bool:
    """Whether two elements of an array are in one place."""
    axes = [(abs(step), length) for step, length in zip(strides, shape, strict=True) if length != 1]
    reach = 0
    for step, length in sorted(axes) if prod(shape) else ():
        if step <= reach:
            if step == 0:
                return True
            # Axes may interleave without meeting, though no slice or transpose makes them.
            places = reduce(np.add.outer, (step * np.arange(length) for step, length in axes))
            return bool(np.unique(places).size < places.size)
        reach += step * (length - 1)
    return False


def check_addend(addend: Array, product: Shape) -> None:
    sides = zip(reversed(addend.shape), reversed(product), strict=False)
    if any(given not in (1, needed) for given, needed in sides):
        raise ValueError(f"`add` has shape {tuple(addend.shape)}, but the product is {product}")


def compute(
    function: Callable[..., bool],
    library: Library,
    operands: Sequence[Array],
    shape: Shape,
    dtype: Any,
    like: Array,
    out: Array | None,
    device: str | None,
    *options: object,
) -> Array:
    """Calls a native function for a result in `out`, or else in a new array beside `like`."""
    result = library.empty(shape, dtype, like) if out is None else out
    exported = [library.export(operand) for operand in operands]
    placement = (library.stream(like), device)
    if out is not None:
        target = library.export_output(out)
        if target is not None and function(exported, target, placement, *options):
            library.mark_written(out)
            return out
        result = library.empty(shape, dtype, like)
    if not function(exported, library.export_output(result), placement, *options):
        raise RuntimeError(f"{library.name} did not give a new contiguous array")
    if out is None:
        return result
    out[...] = result
    return out


def device_name(device: object) -> str | None:
    """The `device` keyword, which may be a library's own device."""
    return None if device is None else str(device)
