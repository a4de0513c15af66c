"""Between a caller's points, in cells or in metres, and a map's free cells."""

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

Placing: TypeAlias = tuple[float, list[float]]
"""A ROS map's resolution, and its origin's x, y and yaw."""

Cell: TypeAlias = tuple[int, int]

_FARTHEST = 1e15


class Scale:
    """The units of one call."""

    def __init__(self, grid: _native.Grid, placing: Placing | None, world: bool) -> None:
        self._grid, self._frame, self.unit = grid, None, 1.0
        if world:
            if placing is None:
                raise ValueError("`world` needs a ROS map, which has a resolution and an origin")
            self._frame, self.unit = _native.Frame(*placing, grid.shape[0]), placing[0]

    def points(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Cells, or their centres in metres."""
        if self._frame is None:
            return np.ascontiguousarray(cells)
        return np.array([self._frame.centre(x, y) for x, y in cells.tolist()]).reshape(-1, 2)

    def cells(
        self, points: ArrayLike, occupancy: NDArray[np.int8], snap: float | None
    ) -> list[Cell]:
        """The free cells of one point or several, or an error that lists all that have none."""
        given = np.asarray(points)
        if given.dtype.kind not in "iuf" or not (abs(given) < _FARTHEST).all():
            raise ValueError("a point is two finite numbers, (x, y)")
        if given.shape != (0,) and (given.shape[-1:] != (2,) or given.ndim > 2):
            raise ValueError(f"points are (x, y), or a list of those, not of shape {given.shape}")
        if self._frame is None and (given % 1).any():
            raise ValueError("a cell's x and y are whole numbers; for metres, pass `world=True`")
        if snap is not None and not snap >= 0:
            raise ValueError(f"`snap` is a distance, not {snap}")
        height, width = occupancy.shape
        cells, moved, faults = [], [], []
        for point in given.reshape(-1, 2).tolist():
            x, y = self._frame.cell(*point) if self._frame else map(int, point)
            is_on_map = 0 <= x < width and 0 <= y < height
            if is_on_map and occupancy[y, x] == 0:
                cells.append((x, y))
            elif snap is not None and (cell := self._grid.nearest_free(x, y, snap / self.unit)):
                cells.append(cell)
                moved.append(
                    f"{tuple(point)} to {tuple(self.points(np.array([cell]))[0].tolist())}"
                )
            else:
                faults.append(f"{tuple(point)} is {'blocked' if is_on_map else 'off the map'}")
        if faults:
            advice = "`snap=R` moves them" if snap is None else f"no free cell is within {snap}"
            raise ValueError(f"{', '.join(faults)}; points are (x, y), and {advice}")
        if moved:
            warnings.warn(f"moved {', '.join(moved)}", stacklevel=3)
        return cells
