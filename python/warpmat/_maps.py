"""From a caller's arrays, files and keywords to a native map."""

import os
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._libraries import NUMPY, Array, library_of

Unknown: TypeAlias = Literal["obstacle", "free"]
Positive: TypeAlias = Literal["obstacle", "terrain"]
File: TypeAlias = str | os.PathLike[str]


def matrix(values: Array, what: str, kinds: str = "biuf") -> NDArray[Any]:
    """`values` on the host, if they are a matrix of one of NumPy's `kinds` of number."""
    library = library_of(values)
    array: NDArray[Any] = library.to_numpy(library.adopt(values))
    if array.dtype.kind not in kinds:
        advice = "; for a file, use `Grid.read`" * isinstance(values, str | os.PathLike)
        raise TypeError(f"{what} holds real numbers, not {array.dtype}{advice}")
    if array.ndim != 2:
        raise ValueError(f"{what} has two dimensions, and this has shape {array.shape}")
    return array


def codes(cells: Array, positive: Positive | None) -> NDArray[np.int8]:
    """A caller's cells as 0 where free, 1 for an obstacle and -1 where unknown."""
    cells = matrix(cells, "a map")
    is_obstacle = cells > 0
    if positive is None and cells.dtype != bool and is_obstacle.any():
        first = cells.flat[is_obstacle.argmax()]
        if (differs := is_obstacle & (cells != first)).any():
            y, x = np.unravel_index(differs.argmax(), cells.shape)
            raise ValueError(
                f"this map has several positive values ({first}, and {cells[y, x]} at cell "
                f"{x},{y}), so they may be obstacles or costs; for obstacles, pass "
                '`positive="obstacle"`, and for each cell\'s cost, pass them as `terrain=`'
            )
    result: NDArray[np.int8] = is_obstacle.astype(np.int8) - (~is_obstacle & (cells != 0))
    return result


def given_codes(grid: _native.Map) -> NDArray[np.int8]:
    """A map's cells before terrain or inflation blocked any."""
    return np.frombuffer(grid.given_cells() or grid.cells(), np.int8).reshape(grid.shape)


def terrain_shape(terrain: Array | File) -> tuple[int, ...]:
    if isinstance(terrain, str | os.PathLike):
        return _native.Map.read(os.path.abspath(terrain), True)[0].shape
    return matrix(terrain, "`terrain`").shape


def of_codes(cells: NDArray[np.int8]) -> _native.Map:
    return _native.Map(cells.shape[1], cells.shape[0], cells.tobytes())


def is_own_terrain(positive: Positive | None, terrain: object) -> bool | None:
    """Whether a map's positive values are terrain or obstacles, if the caller said."""
    if positive not in (None, "obstacle", "terrain"):
        raise ValueError(f"positive is 'obstacle' or 'terrain', not {positive!r}")
    if positive == "terrain" and terrain is not None:
        raise TypeError('`positive="terrain"` and `terrain` each give the terrain; leave one out')
    return None if positive is None else positive == "terrain"


def with_layers(
    grid: _native.Map, terrain: Array | File | None, one_way: Array | File | None
) -> tuple[_native.Map, list[str]]:
    """The map with those layers that are given, and what the readers of their files say."""
    notes = []
    for layer, is_terrain in ((terrain, True), (one_way, False)):
        if isinstance(layer, str | os.PathLike):
            grid, said = grid.with_layer_in(is_terrain, os.path.abspath(layer))
            notes += said
        elif not is_terrain and (drawing := _drawing(layer)) is not None:
            grid = grid.with_arrows(drawing)
        elif layer is not None:
            values = matrix(layer, "`terrain`" if is_terrain else "`one_way`", "iuf")
            grid = grid.with_layer(is_terrain, NUMPY.export(values.astype(float, copy=False)))
    return grid, notes


def _drawing(rows: Any) -> str | None:
    """A list of strings, or a matrix of letters, as one text."""
    if not isinstance(rows, list | tuple | np.ndarray) or np.asarray(rows).dtype.kind != "U":
        return None
    return "".join("".join(row) + "\n" for row in rows)


def with_frame(grid: _native.Map, resolution: float | None, origin: Any) -> _native.Map:
    """The map with those parts of its place in the world that are given."""
    if resolution is None and origin is None:
        return grid
    own_resolution, own_origin = grid.placing or (None, [0.0, 0.0])
    resolution = own_resolution if resolution is None else resolution
    if resolution is None:
        raise ValueError("`origin` needs a `resolution`, and this map has none")
    corner = np.asarray(own_origin if origin is None else origin, float)
    if corner.shape not in ((2,), (3,)):
        raise ValueError(f"`origin` is (x, y) or (x, y, yaw), not {origin!r}")
    return grid.with_frame(resolution, [*corner.tolist(), 0.0][:3])


def with_unknown(grid: _native.Map, unknown: Unknown) -> _native.Map:
    if unknown not in ("obstacle", "free"):
        raise ValueError(f"unknown is 'obstacle' or 'free', not {unknown!r}")
    return grid.with_unknown_free() if unknown == "free" else grid
