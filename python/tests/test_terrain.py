"""Terrain, one-way cells, many routes and fields, and edited maps."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import warpmat
from warpmat import Grid

RING = Grid([[0, 0, 0], [0, 1, 0], [0, 0, 0]], one_way=[">>v", "^.v", "^<<"])
CORNERS = [(0, 0), (2, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_fields_are_those_of_scikit_image(device, seed):
    graph, random = pytest.importorskip("skimage.graph"), np.random.default_rng(seed)
    factors = 10 ** random.uniform(-3, 3, (61, 47))
    factors[random.random(factors.shape) < 0.2] = np.inf
    grid = Grid(terrain=factors)
    points = random.choice(grid.free_points(), 3)
    for costs in ("octile", "manhattan"):
        peer = graph.MCP_Geometric(factors, fully_connected=costs == "octile")
        options = {"costs": costs, "cut_corners": True, "device": device}
        each = [peer.find_costs([point[::-1]])[0].copy() for point in points]
        assert_allclose(grid.fields(from_=points, **options), each, rtol=1e-6)
        assert_allclose(grid.distances(to=points, **options), np.min(each, 0), rtol=1e-6)
        nearest = np.where(np.isinf(each).all(0), -1, np.argmin(each, 0)).astype(np.int32)
        assert_array_equal(grid.nearest(points, **options), nearest, strict=True)


def test_a_one_way_loop_into_any_array(arrays):
    inward = [[[0, 7, 6], [1, np.inf, 5], [2, 3, 4]], [[4, 3, 2], [5, np.inf, 1], [6, 7, 0]]]
    out = arrays.make(np.zeros((2, 3, 3), np.float32))
    assert RING.fields(CORNERS, out=out, device=arrays.device) is out
    assert_array_equal(arrays.get(out), inward)
    out = arrays.make(np.zeros((3, 3), np.int32))
    RING.nearest(from_=CORNERS, limit=2, out=out, device=arrays.device)
    assert arrays.get(out).tolist() == [[0, 0, 0], [-1, -1, -1], [1, 1, 1]]


def test_one_way_cells_are_searched_on_the_device(device):
    with warpmat.trace() as steps:
        assert RING.distances([(0, 0), (1, 0)], device=device).tolist() == [[0, 1], [7, 0]]
    assert ("wavefront" in steps) == (device != "cpu")


def test_routes_pair_starts_with_goals():
    routes = RING.routes([(0, 1), (1, 0), (2, 2)], [(1, 0), (0, 1), (2, 2)], limit=5)
    assert routes[0].points.tolist() == [[0, 1], [0, 0], [1, 0]]
    assert [route and route.length for route in routes] == [2, None, 0]
    assert [route.length for route in RING.routes((1, 0), CORNERS)] == [7, 3]
    assert [route.length for route in RING.routes(CORNERS, (1, 0))] == [1, 5]
    assert RING.routes([], []) == [] and RING.fields([]).shape == (0, 3, 3)


def test_layers_from_arrays_and_files(tmp_path):
    (tmp_path / "mud.csv").write_text("1,3\n5,inf\n")
    (tmp_path / "lanes.txt").write_text("v.\n-x\n")
    for grid in (
        Grid(np.zeros((2, 2)), terrain=tmp_path / "mud.csv", one_way=str(tmp_path / "lanes.txt")),
        Grid(terrain=str(tmp_path / "mud.csv"), one_way=tmp_path / "lanes.txt"),
        Grid([[1, 3], [5, np.inf]], positive="terrain", one_way=[[4, 255], [17, 0]]),
        Grid.read(
            tmp_path / "mud.csv", positive="terrain", one_way=np.array([["v", "."], ["-", "x"]])
        ),
        Grid.read(tmp_path / "mud.csv", terrain=tmp_path / "mud.csv", one_way=["v.", "-x"]),
    ):
        assert grid.cells.tolist() == [[0, 0], [0, 1]]
        assert grid.terrain.tolist() == [[1, 3], [5, np.inf]]
        assert grid.one_way.tolist() == [[4, 255], [17, 0]]
        assert grid.distances(from_=(1, 0)).tolist() == [[2, 0], [5, np.inf]]
    with pytest.raises(ValueError, match="(?s)several positive values.*positive="):
        Grid.read(tmp_path / "mud.csv")


def test_an_edited_copy_keeps_the_rest():
    options = {"resolution": 0.5, "origin": (10, 20), "inflate": 0.5, "world": True}
    grid = Grid([[0, 1, 0, 0, 0, 0, 0]], terrain=[[2] * 6 + [np.inf]], one_way=[">" * 7], **options)
    assert "resolution 0.5, origin (10.0, 20.0, 0.0)" in repr(grid)
    for each in (grid, pickle.loads(pickle.dumps(grid))):
        assert each.cells.tolist() == [[1, 1, 1, 0, 0, 1, 1]]
        moved = each.edited(free=(10.75, 20.25), block=[(12.25, 20.25)])
        assert moved.cells.tolist() == [[0, 0, 0, 1, 1, 1, 1]]
        assert (moved.resolution, moved.origin) == (0.5, (10, 20, 0))
        assert moved.distances([(10.25, 20.25), (11.25, 20.25)]).tolist() == [[0, 2], [np.inf, 0]]
        assert each.edited(terrain=None).cells.tolist() == [[1, 1, 1, 0, 0, 0, 0]]
        with pytest.raises(ValueError, match="inflate=0"):
            each.edited(each.cells)
        assert_array_equal(each.edited(each.cells, inflate=0).cells, each.cells)


@pytest.fixture
def hall(tmp_path):
    (tmp_path / "hall.pgm").write_bytes(b"P5 5 1 255\n" + bytes([0, 50, 99, 100, 255]))
    (tmp_path / "hall.yaml").write_text(
        "image: hall.pgm\nmode: raw\nresolution: 0.5\norigin: [1, 2, 3]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return tmp_path / "hall.yaml"


def test_edited_cells_lose_their_occupancy(hall, tmp_path):
    walls, new = Grid.read(hall, positive="obstacle"), tmp_path / "new.yaml"
    for grid in (walls.edited(free=(2, 0)), walls.edited([[0, 1, 0, 1, -1]])):
        assert grid.occupancy.tolist() == [[0, 50, 0, 100, -1]]
        grid.write(new)
        assert Grid.read(new, positive="obstacle").cells.tolist() == [[0, 1, 0, 1, -1]]
    grid = Grid.read(hall, inflate=1)
    assert grid.edited(block=(4, 0), free=(1, 0)).occupancy.tolist() == [[0, 0, 99, 100, 100]]
    assert grid.edited([[1, -1, 0, 0, 0]], inflate=0).occupancy.tolist() == [[100, -1, 99, 0, 0]]


def test_occupancy_and_terrain_are_edited_apart(hall):
    grid = Grid.read(hall, positive="terrain")
    assert_array_equal(grid.edited(terrain=[[np.inf] * 5]).occupancy, grid.occupancy)
    bare = grid.edited(free=(3, 0)).edited(terrain=None)
    assert bare.cells.tolist() == [[0, 0, 0, 0, -1]]
    assert bare.occupancy.tolist() == [[0, 50, 99, 0, -1]]
    assert_array_equal(Grid(terrain=hall).terrain, grid.terrain)


def test_a_ros_map_of_costs_is_edited_and_written(hall, tmp_path):
    grid = pickle.loads(pickle.dumps(Grid.read(hall)))
    assert grid.cells.tolist() == [[0, 0, 0, 1, -1]] and grid.terrain is None
    grid.edited(block=(0, 0), free=(3, 0)).write(tmp_path / "new.yaml")
    again = Grid.read(tmp_path / "new.yaml", positive="terrain")
    assert again.occupancy.tolist() == [[100, 50, 99, 0, -1]]
    assert_allclose(again.terrain, [[np.inf, 2, 2.98, 1, 1]])
    assert (again.resolution, again.origin) == (0.5, (1, 2, 3))
    with pytest.raises(ValueError, match="unknown"):
        grid.write(tmp_path / "new.map")
    grid.write(tmp_path / "new.map", unknown="obstacle")
    assert Grid.read(tmp_path / "new.map").cells.tolist() == [[0, 0, 0, 1, 1]]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: Grid([[0, 2], [0, 3]]), ValueError, 'cell 1,1.*positive="obstacle".*terrain='),
        (lambda: Grid([[0, 0]], terrain=[[1, 0]]), ValueError, "cell 1,0 is 0"),
        (lambda: Grid(terrain=[[1], [np.nan]]), ValueError, "cell 0,1 is NaN"),
        (lambda: Grid([[0, 0]], terrain=[[1], [1]]), ValueError, "1 wide and 2 high.*cell 1,0"),
        (lambda: Grid([[0, 0]], one_way=[[1, -1]]), ValueError, "cell 1,0 are -1"),
        (lambda: Grid([[0, 0]], one_way=[">e"]), ValueError, "column 2"),
        (lambda: Grid([[0]], one_way=np.ones((1, 1), bool)), TypeError, "not bool"),
        (lambda: Grid([[0]], positive="wall"), ValueError, "'obstacle' or 'terrain'"),
        (lambda: Grid([[0]], origin=(1, 2)), ValueError, "needs a `resolution`"),
        (lambda: Grid([[0]], resolution=-1), ValueError, "positive"),
        (lambda: Grid([[0]], resolution=1, origin=[1]), ValueError, r"\(x, y, yaw\)"),
        (Grid, TypeError, "`cells` or `terrain`"),
        (lambda: RING.edited(block=(-1, 0)), ValueError, "off the map"),
        (lambda: RING.routes(CORNERS, CORNERS * 2), ValueError, "2 starts and 4 goals"),
        (lambda: RING.fields(CORNERS, from_=CORNERS), TypeError, "or else"),
        (lambda: RING.distances(limit=-1), ValueError, "limit"),
        (lambda: RING.write("never.pgm"), ValueError, "one-way cells"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
