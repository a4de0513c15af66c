"""A grid map as a value: how it is made, edited, written and pickled."""

import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _maps, _native
from ._dispatch import untraced
from ._libraries import Array
from ._maps import File, Positive, Unknown
from ._pickles import check_version
from ._places import Cell, Scale
from ._planning import Planning

_STATE_VERSION = 2


class Grid(Planning):
    """A map of free cells, obstacles and unknown cells. It never changes, and it pickles.

    A point is (x, y): the column and then the row, from the top left, unlike NumPy's indices.

    Args:
        cells: A matrix of any type: 0 is free, above 0 an obstacle, anything else unknown. With
            `terrain` it may be left out.
        terrain: A factor above 0 for each cell, or a file of them. A step costs its model's cost
            times the mean of its two cells' factors, and `inf` is an obstacle.
        one_way: How each cell may be left, or a file of that. It is a list of strings, in which
            ">", "<", "^" and "v" are the only way out and "." is any; or a matrix of sums of east
            1, south-east 2, south 4 and so on to north-east 128, in which 255 is any.
        positive: What positive `cells` are. Several different ones may be costs, and need this.
        unknown: What unknown cells count as.
        inflate: Also blocks the cells within this many cells of an obstacle: 1 or more.
        resolution, origin: The side of a cell in metres, and the (x, y) or (x, y, yaw) of the
            bottom left corner, as in a ROS map.
        world: Makes metres the unit of `inflate`, and the default of this grid's methods.

    The methods that measure take these keywords too:
        costs: "octile" (the default), "manhattan" or "clearance".
        straight, diagonal: Change the model's cost of such a step. Costs that are not given keep
            their ratio to the straight one.
        near_straight, near_diagonal: The same, for a step into a cell next to an obstacle.
        cut_corners: Whether a diagonal step may pass the corner of an obstacle.
        world: Points, radii and lengths are metres in a ROS map's frame.
        limit: A search stops past this distance, so that a longer route counts as none.
        device: As for `matmul`. Routes are searched on the CPU, and have no such keyword.

    >>> grid = warpmat.Grid([[0, 1, 0], [0, 0, 0]])
    >>> grid.route((0, 0), (2, 0)).length
    4.0
    """

    @untraced
    def __init__(
        self,
        cells: Array | None = None,
        *,
        terrain: Array | File | None = None,
        one_way: Array | File | None = None,
        positive: Positive | None = None,
        unknown: Unknown = "obstacle",
        inflate: float = 0,
        resolution: float | None = None,
        origin: Sequence[float] | None = None,
        world: bool = False,
    ) -> None:
        if _maps.is_own_terrain(positive, terrain):
            cells, terrain = None, cells
        if cells is None:
            if terrain is None:
                raise TypeError("a grid needs `cells` or `terrain`")
            cells = np.zeros(_maps.terrain_shape(terrain), bool)
        grid = _maps.of_codes(_maps.codes(cells, positive))
        self._build(grid, (terrain, one_way), (resolution, origin), unknown, inflate, world)
        self._occupancy: bytes | None = None

    @classmethod
    @untraced
    def read(
        cls,
        path: File,
        *,
        terrain: Array | File | None = None,
        one_way: Array | File | None = None,
        positive: Positive | None = None,
        unknown: Unknown = "obstacle",
        inflate: float = 0,
        resolution: float | None = None,
        origin: Sequence[float] | None = None,
        world: bool = False,
    ) -> Self:
        """Reads 0/1 text, a matrix file, a Moving AI map, a ROS map's YAML, or a PNG or PGM.

        In a ROS map of mode scale or raw, an occupancy of p percent below 100 is free. It has the
        factor 1 + p/50 with `positive="terrain"`, and is blocked with `positive="obstacle"`.

        With `world`, `inflate` is in metres in a ROS map's frame, and so by default are the
        points, radii and lengths of this grid's methods. Without it `inflate` is in cells, and a
        grid that was inflated so refuses to answer in metres.
        """
        path, self = os.path.abspath(path), cls.__new__(cls)
        is_own_terrain = _maps.is_own_terrain(positive, terrain)
        is_same = isinstance(terrain, str | os.PathLike) and os.path.abspath(terrain) == path
        if is_same and positive is None:
            is_own_terrain, terrain = True, None
        grid, self._occupancy, notes = _native.Map.read(path, is_own_terrain)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        self._build(grid, (terrain, one_way), (resolution, origin), unknown, inflate, world)
        return self

    @untraced
    def edited(
        self,
        cells: Array | None = None,
        *,
        block: ArrayLike = (),
        free: ArrayLike = (),
        terrain: Array | File | None = ...,
        one_way: Array | File | None = ...,
        positive: Literal["obstacle"] | None = None,
        inflate: float | None = None,
        resolution: float | None = None,
        origin: Sequence[float] | None = None,
        world: bool | None = None,
    ) -> Self:
        """A copy with these changes, which keeps all else. An inflated map is inflated anew.

        Args:
            cells: Replaces all cells. If the grid is inflated, `inflate` must say whether these
                are to be too, since its own `cells` include the margin.
            block, free: Points whose cells become obstacles, and then those that become free. A
                cell stays blocked while its factor is `inf`, or an obstacle is within `inflate`.
            terrain, one_way: Replace the grid's own, and None removes them.
            inflate: Replaces the grid's radius, in the unit that the grid was made with.
            world: Whether the points are in metres.

        >>> grid = warpmat.Grid([[0, 0, 0]], resolution=0.5).edited(block=(1, 0))
        >>> grid.cells.tolist(), grid.resolution
        ([[0, 1, 0]], 0.5)
        """
        if inflate is None:
            if self._inflate is None or (self._inflate and cells is not None):
                raise ValueError(
                    "this grid is inflated, so say what the copy is: `inflate=R` for cells "
                    "without the margin, or `inflate=0` for none more"
                )
            inflate = self._inflate
        if positive not in (None, "obstacle"):
            raise ValueError(f"positive is 'obstacle' here, not {positive!r}; see `terrain`")
        codes = _maps.given_codes(self._map) if cells is None else _maps.codes(cells, positive)
        grid = _maps.with_frame(_maps.of_codes(codes), *self._map.placing or (None, None))
        grid = _maps.with_frame(grid, resolution, origin)
        scale = Scale(grid, self._world if world is None else world)
        blocked, freed = scale.own_cells(block), scale.own_cells(free)
        grid = grid.edited(blocked, freed)
        layers = (
            self.terrain if terrain is ... else terrain,
            self.one_way if one_way is ... else one_way,
        )
        copy = object.__new__(type(self))
        copy._build(grid, layers, (None, None), self._unknown, inflate, self._world)
        copy._occupancy = self._occupancy_after(grid, blocked + freed)
        return copy

    @untraced
    def write(self, path: File, *, unknown: Unknown | None = None) -> None:
        """Writes a ROS map (.yaml, with a PGM image beside it), a .pgm or a Moving AI .map.

        Unknown cells stay so, unless `unknown` says what they become; .map has none. No format
        holds terrain or one-way cells, so a grid with them is refused: `edited` removes them.
        """
        grid = self._map if unknown is None else _maps.with_unknown(self._map, unknown)
        if unknown == "obstacle":
            grid = grid.inflated_to(abs(self.cells).tobytes())
        grid.write(os.path.abspath(path), self._occupancy)

    @property
    def shape(self) -> tuple[int, int]:
        """The height and the width, as for an array."""
        return self._map.shape

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.shape[0]

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.shape[1]

    @cached_property
    def cells(self) -> NDArray[np.int8]:
        """The map, read-only, as [y, x]: 0 is free, 1 an obstacle and -1 unknown."""
        return _read_only(self._map.cells(), "i1", self.shape)

    @cached_property
    def terrain(self) -> NDArray[np.float64] | None:
        """Each cell's factor, read-only, as [y, x]; None if the map has no terrain."""
        return self._array(self._map.terrain(), "<f8")

    @cached_property
    def one_way(self) -> NDArray[np.uint8] | None:
        """The sum of the directions in which each cell may be left; None if none were given."""
        return self._array(self._map.one_way(), "u1")

    @cached_property
    def occupancy(self) -> NDArray[np.int8] | None:
        """What a ROS map in scale or raw mode gave for each cell: a percentage, or -1.

        A cell that `edited` freed has 0, and one that it blocked 100. Terrain leaves it as it is.
        """
        return self._array(self._occupancy, "i1")

    @property
    def resolution(self) -> float | None:
        """The side of a cell in metres; None if the map has no place in the world."""
        return None if self._map.placing is None else self._map.placing[0]

    @property
    def origin(self) -> tuple[float, ...] | None:
        """The x, y and yaw of the bottom left corner; None if the map has no place in the world."""
        return None if self._map.placing is None else tuple(self._map.placing[1])

    @untraced
    def free_points(self, *, world: bool | None = None) -> NDArray[Any]:
        """The (x, y) of every free cell, in the order of the rows of `distances()`."""
        return self._scale(world).points(np.argwhere(self.cells == 0)[:, ::-1])

    def __repr__(self) -> str:
        parts = [f"{self._planner.free_count} free cells"]
        parts += ["terrain"] * (self.terrain is not None)
        parts += ["one-way cells"] * (self.one_way is not None)
        if self.resolution is not None:
            parts += [f"resolution {self.resolution}", f"origin {self.origin}"]
        return f"<Grid {self.width} wide and {self.height} high, with {', '.join(parts)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _STATE_VERSION,
            "shape": self.shape,
            "cells": self._map.cells(),
            "given_cells": self._map.given_cells(),
            "terrain": self._map.terrain(),
            "one_way": self._map.one_way(),
            "occupancy": self._occupancy,
            "placing": self._map.placing,
            "world": self._world,
            "unknown": self._unknown,
            "inflate": self._inflate,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state, _STATE_VERSION, "Grid")
        state = _from_form_1(state) if state["version"] == 1 else state
        height, width = state["shape"]
        self._map = _native.Map(width, height, state["given_cells"] or state["cells"])
        layers = self._array(state["terrain"], "<f8"), self._array(state["one_way"], "u1")
        grid, _ = _maps.with_layers(self._map, *layers)
        grid = _maps.with_frame(grid, *state["placing"] or (None, None))
        grid = grid.inflated_to(state["cells"]) if state["given_cells"] else grid
        self._set(grid, state["unknown"], state["inflate"], state["world"])
        self._occupancy = state["occupancy"]

    def _build(
        self,
        grid: _native.Map,
        layers: tuple[Any, Any],
        placing: tuple[float | None, Any],
        unknown: Unknown,
        inflate: float,
        world: bool,
    ) -> None:
        grid, notes = _maps.with_layers(grid, *layers)
        for note in notes:
            warnings.warn(note, stacklevel=4)
        grid = _maps.with_unknown(_maps.with_frame(grid, *placing), unknown)
        radius = inflate, Scale(grid, world).metres_per_cell
        self._set(grid.inflated(radius) if inflate else grid, unknown, float(inflate or 0), world)

    def _set(self, grid: _native.Map, unknown: Unknown, inflate: float | None, world: bool) -> None:
        """`inflate` is in metres if `world`, and None if an old pickle lacks it."""
        self._map, self._planner = grid, _native.Planner(grid)
        self._unknown, self._inflate, self._world = unknown, inflate, world

    def _occupancy_after(self, edited: _native.Map, points: list[Cell]) -> bytes | None:
        """The occupancy of an edited map. `points` lose theirs even if their cells are the same."""
        if self.occupancy is None or edited.shape != self.shape:
            return None
        codes = _maps.given_codes(edited)
        is_edited = codes != _maps.given_codes(self._map)
        for x, y in points:
            is_edited[y, x] = True
        return np.where(is_edited, np.where(codes > 0, 100, codes), self.occupancy).tobytes()

    def _array(self, data: bytes | None, dtype: str) -> NDArray[Any] | None:
        return None if data is None else _read_only(data, dtype, self.shape)


@untraced
def _read_only(data: bytes, dtype: str, shape: tuple[int, int]) -> NDArray[Any]:
    # `torch.compile` fails on an array that lies in `bytes`.
    array = np.frombuffer(data, dtype).reshape(shape).copy()
    array.flags.writeable = False
    return array


def _from_form_1(state: dict[str, Any]) -> dict[str, Any]:
    """Form 1 kept no radius in metres, and at first nothing of an inflation but its result."""
    given = state.get("uninflated")
    inflate = state.get("inflation_in_cells") or (None if given else 0.0)
    layers = dict.fromkeys(("terrain", "one_way", "occupancy"))
    return state | layers | {"given_cells": given, "unknown": "obstacle", "inflate": inflate}
