"""What can be asked of a grid: steps, distances and routes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._dispatch import untraced
from ._keywords import DISTANCE_TYPES, Costs, cost_model, type_among
from ._labels import coordinates
from ._libraries import NUMPY, Array, library_of
from ._operands import SCALARS, check_output, compute
from ._places import Cell, Scale
from ._sparse import as_ell


@dataclass(frozen=True, eq=False)
class Route:
    """A shortest route."""

    points: NDArray[Any]
    """(x, y) in each row, both ends included."""
    length: float
    """The sum of its steps' costs."""


class Planning:
    """The methods of `Grid` that measure."""

    _map: _native.Map
    _planner: _native.Planner
    _inflate: float | None
    _world: bool

    @untraced
    def steps(
        self,
        *,
        no_step: float | None = None,
        sparse: bool = False,
        type: DTypeLike | None = None,
        dtype: DTypeLike | None = None,
        world: bool | None = None,
        out: Array | None = None,
        device: str | None = None,
        **costs: Unpack[Costs],
    ) -> Array:
        """The cells × cells matrix of single steps, [from, to]; cell (x, y) is y·width + x.

        The diagonal is 0, and `no_step` stands where there is no step: `inf` by default, so an
        integer type needs it given. With `sparse`, the result is an `Ell` of the steps alone. The
        `type`, or `dtype`, is "f64" by default, "f32", "i32" or "i64".

        >>> warpmat.Grid([[0, 0, 1]]).steps(costs="manhattan", no_step=9, dtype="int32")
        array([[0, 1, 9],
               [1, 0, 9],
               [9, 9, 0]], dtype=int32)
        """
        model = cost_model(costs, self._scale(world))
        name = type_among(SCALARS, type, dtype, out, "float64")
        if not sparse:
            if no_step is None and name.startswith("int"):
                raise ValueError(f"{name} has no `inf`; give `no_step`, or ask for `sparse=True`")
            no_step = np.inf if no_step is None else no_step
            shape = (math.prod(self._map.shape),) * 2
            return _write(self._planner.steps, shape, name, out, device, model, None, no_step)
        if out is not None:
            raise TypeError("a sparse result cannot go into `out`")
        return as_ell(self._planner.sparse_steps((None, device), model, name), name)

    @untraced
    def distances(
        self,
        points: ArrayLike | None = None,
        *,
        from_: ArrayLike | None = None,
        to: ArrayLike | None = None,
        rows: slice | None = None,
        limit: float | None = None,
        snap: float | None = None,
        type: DTypeLike | None = None,
        dtype: DTypeLike | None = None,
        world: bool | None = None,
        out: Array | None = None,
        device: str | None = None,
        **costs: Unpack[Costs],
    ) -> Array:
        """Shortest distances [from, to] between all free cells, or between `points`.

        Points are (x, y) pairs, or a table whose columns x and y are taken by name.

        Args:
            from_, to: One point or several. Either alone gives a field of the map's shape, with
                the distance from or to the nearest. Both give the table between them.
            rows: Computes only this band of the table's rows.
            snap: Moves a point that is not on a free cell to the nearest one within this distance,
                and never through an obstacle.
            type: "f32" by default, or "f64", with `inf` for no route; or "u16", with 65535.
                NumPy's types serve too, and `dtype` is the same keyword.
            out: Where the result goes. A CUDA array keeps it on that GPU.

        >>> warpmat.Grid([[0, 1], [0, 0]]).distances()
        array([[0., 1., 2.],
               [1., 0., 1.],
               [2., 1., 0.]], dtype=float32)
        """
        scale = self._scale(world)
        model, name = (
            cost_model(costs, scale),
            type_among(DISTANCE_TYPES, type, dtype, out, "float32"),
        )
        if points is not None and (from_ is not None or to is not None):
            raise TypeError("give `points`, or else `from_` and `to`")
        if not isinstance(rows, slice | None):
            raise TypeError(f"`rows` is a slice, such as `slice(0, 100)`, not {rows!r}")
        # A comprehension would be a frame of its own, and take the blame for a warning.
        given = []
        for each in (points, from_, to):
            if each is not None:
                given.append(scale.cells(each, snap))
        if (from_ is None) != (to is None):
            if rows is not None:
                raise TypeError("`rows` is for a table, and this is a field")
            ends = (given[0], to is None)
            return _write(
                self._planner.field, self._map.shape, name, out, device, model, limit, ends
            )
        if given:
            sources, targets = given[0][rows or slice(None)], given[-1]
            shape = (len(sources), len(targets))
            return _write(
                self._planner.table, shape, name, out, device, model, limit, (sources, targets)
            )
        band = range(self._planner.free_count)[rows or slice(None)]
        if band.step != 1:
            raise ValueError("`rows` is a band of rows, with no step")
        shape = (len(band), self._planner.free_count)
        return _write(self._planner.all_pairs, shape, name, out, device, model, limit, band.start)

    @untraced
    def fields(
        self,
        to: ArrayLike | None = None,
        *,
        from_: ArrayLike | None = None,
        limit: float | None = None,
        snap: float | None = None,
        type: DTypeLike | None = None,
        dtype: DTypeLike | None = None,
        world: bool | None = None,
        out: Array | None = None,
        device: str | None = None,
        **costs: Unpack[Costs],
    ) -> Array:
        """A stack of fields, [point, y, x]: the distances to each point, or else from each.

        The other keywords are those of `distances`.

        >>> warpmat.Grid([[0, 0, 0]]).fields([(0, 0), (2, 0)]).tolist()
        [[[0.0, 1.0, 2.0]], [[2.0, 1.0, 0.0]]]
        """
        scale = self._scale(world)
        model, name = (
            cost_model(costs, scale),
            type_among(DISTANCE_TYPES, type, dtype, out, "float32"),
        )
        cells = scale.cells(_either(to, from_), snap)
        shape, ends = (len(cells), *self._map.shape), (cells, to is None)
        return _write(self._planner.fields, shape, name, out, device, model, limit, ends)

    @untraced
    def nearest(
        self,
        to: ArrayLike | None = None,
        *,
        from_: ArrayLike | None = None,
        limit: float | None = None,
        snap: float | None = None,
        world: bool | None = None,
        out: Array | None = None,
        device: str | None = None,
        **costs: Unpack[Costs],
    ) -> Array:
        """For each cell, the index of the point that it has the shortest route to, or else from.

        It is int32, as [y, x]: the first of several as near, and -1 where there is no route.
        `distances` with the same keyword gives those routes' lengths.

        >>> warpmat.Grid([[0, 0, 0, 0, 1]]).nearest([(3, 0), (0, 0)]).tolist()
        [[1, 1, 0, 0, -1]]
        """
        scale = self._scale(world)
        model, ends = cost_model(costs, scale), (scale.cells(_either(to, from_), snap), to is None)
        return _write(
            self._planner.nearest, self._map.shape, "int32", out, device, model, limit, ends
        )

    @untraced
    def route(
        self,
        start: ArrayLike,
        goal: ArrayLike,
        *,
        limit: float | None = None,
        snap: float | None = None,
        world: bool | None = None,
        **costs: Unpack[Costs],
    ) -> Route | None:
        """A shortest route, or None if there is none. The search runs on the CPU.

        >>> warpmat.Grid([[0, 1], [0, 0]]).route((0, 0), (1, 1)).points.tolist()
        [[0, 0], [0, 1], [1, 1]]
        """
        scale = self._scale(world)
        ends = coordinates(start), coordinates(goal)
        if any(end.shape != (2,) for end in ends):
            raise ValueError(f"a route's ends are each (x, y), not {start!r} and {goal!r}")
        first, last = scale.cells(ends, snap)
        return self._routes([first], [last], scale, limit, costs)[0]

    @untraced
    def routes(
        self,
        starts: ArrayLike,
        goals: ArrayLike,
        *,
        limit: float | None = None,
        snap: float | None = None,
        world: bool | None = None,
        **costs: Unpack[Costs],
    ) -> list[Route | None]:
        """A shortest route from each start to its goal, or None. One start or goal serves all.

        The searches run on all the CPU's cores, and routes that share an end may share one.

        >>> [route.length for route in warpmat.Grid([[0, 0, 0]]).routes([(0, 0), (1, 0)], (2, 0))]
        [2.0, 1.0]
        """
        scale = self._scale(world)
        first, last = scale.cells(starts, snap), scale.cells(goals, snap)
        if len(first) == 1:
            first *= len(last)
        elif len(last) == 1:
            last *= len(first)
        if len(first) != len(last):
            raise ValueError(
                f"there are {len(first)} starts and {len(last)} goals; give as many of each, or one"
            )
        return self._routes(first, last, scale, limit, costs)

    def _scale(self, world: bool | None) -> Scale:
        scale = Scale(self._map, self._world if world is None else world)
        if scale.metres_per_cell and self._inflate and not self._world:
            raise ValueError(
                f"this grid was inflated by {self._inflate:g} cells, and the answer "
                "would be in metres; give `inflate` in metres, with `Grid.read(path, inflate=R, "
                "world=True)`, or leave `world` out and work in cells"
            )
        return scale

    def _routes(
        self, starts: list[Cell], goals: list[Cell], scale: Scale, limit: float | None, costs: Costs
    ) -> list[Route | None]:
        def route(length: float, cells: bytes) -> Route:
            return Route(scale.points(np.frombuffer(cells, np.int64).reshape(-1, 2).copy()), length)

        found = self._planner.routes(cost_model(costs, scale), _limit(limit), (starts, goals))
        return [None if each is None else route(*each) for each in found]


def _either(to: ArrayLike | None, from_: ArrayLike | None) -> Any:
    if (to is None) == (from_ is None):
        raise TypeError("give the points as `to`, or else as `from_`")
    return from_ if to is None else to


def _limit(limit: float | None) -> float:
    return np.inf if limit is None else float(limit)


def _write(
    function: Callable[..., bool],
    shape: tuple[int, ...],
    name: str,
    out: Array | None,
    device: str | None,
    model: "_native._Model",
    limit: float | None,
    argument: object,
) -> Array:
    def call(_operands: object, target: object, placement: object) -> bool:
        return function((target, placement, model, _limit(limit)), argument)

    library = NUMPY if out is None else library_of(out)
    dtype = library.dtype(name)
    if out is not None:
        check_output(library, out, shape, dtype)
    return compute(call, library, [], shape, dtype, out, out, device)
