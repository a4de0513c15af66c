"""Between a caller's points, in cells or in metres, and a map's free cells."""

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._labels import coordinates

Cell: TypeAlias = tuple[int, int]

_FARTHEST = 1e15


class Scale:
    """The units of one call."""

    def __init__(self, grid: _native.Map, world: bool) -> None:
        self._grid, self._frame = grid, None
        self.metres_per_cell: float | None = None
        if world:
            if grid.placing is None:
                raise ValueError("`world` needs a ROS map, or a `resolution`")
            self._frame, self.metres_per_cell = grid.frame(), grid.placing[0]

    def points(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Cells, or their centres in metres."""
        if self._frame is None:
            return np.ascontiguousarray(cells)
        return np.array([self._frame.centre(x, y) for x, y in cells.tolist()]).reshape(-1, 2)

    def _locate(
        self, points: ArrayLike, snap: float | None
    ) -> list[tuple[list[float], tuple[Cell, Cell | None]]]:
        """Each point, with its own cell and the free one that it snaps to."""
        given = coordinates(points)
        if given.dtype.kind not in "iuf" or not (abs(given) < _FARTHEST).all():
            raise ValueError("a point is two finite numbers, (x, y)")
        if given.shape != (0,) and (given.shape[-1:] != (2,) or given.ndim > 2):
            raise ValueError(f"points are (x, y), or a list of those, not of shape {given.shape}")
        if self._frame is None and (given % 1).any():
            raise ValueError("a cell's x and y are whole numbers; for metres, pass `world=True`")
        listed = given.reshape(-1, 2).tolist()
        positions = [self._frame.position(*p) if self._frame else tuple(p) for p in listed]
        snapped = self._grid.snap(positions, (snap or 0, self.metres_per_cell))
        return list(zip(listed, snapped, strict=True))

    def _is_on_map(self, x: int, y: int) -> bool:
        height, width = self._grid.shape
        return 0 <= x < width and 0 <= y < height

    def own_cells(self, points: ArrayLike) -> list[Cell]:
        """The cells that hold one point or several, whether they are free or not."""
        located = self._locate(points, None)
        if faults := [tuple(point) for point, (own, _) in located if not self._is_on_map(*own)]:
            raise ValueError(
                f"{', '.join(f'{p} is off the map' for p in faults)}; points are (x, y)"
            )
        return [own for _, (own, _) in located]

    def cells(self, points: ArrayLike, snap: float | None) -> list[Cell]:
        """The free cells of one point or several, or an error that lists all that have none."""
        cells, moved, faults = [], [], []
        for point, ((x, y), cell) in self._locate(points, snap):
            if cell is None:
                is_on_map = self._is_on_map(x, y)
                faults.append(f"{tuple(point)} is {'blocked' if is_on_map else 'off the map'}")
                continue
            cells.append(cell)
            if cell != (x, y):
                place = self.points(np.array([cell]))[0].tolist()
                moved.append(f"{tuple(point)} to {tuple(place)}")
        if faults:
            advice = f"no free cell is within {snap} without crossing an obstacle"
            advice = "`snap=R` moves them" if snap is None else advice
            raise ValueError(f"{', '.join(faults)}; points are (x, y), and {advice}")
        if moved:
            warnings.warn(f"moved {', '.join(moved)}", stacklevel=4)
        return cells
