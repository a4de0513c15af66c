"""Batches of any axes and strides, against NumPy."""

import os
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import warpmat
from warpmat._libraries import library_of
from warpmat._operands import gather


def strided(random, batch, matrix, dtype):
    """Small whole numbers whose axes are broadcast, reversed, spread out or overlapping."""
    shape = [1 if random.random() < 0.25 else length for length in batch]
    shape = (*shape[random.integers(len(shape) + 1) // 2 :], *matrix)
    if random.random() < 0.3:
        return random.integers(-3, 4, shape).astype(dtype)
    steps = random.choice([0, 1, 1, 2, 3, -1, -7, 33, 40], len(shape))
    reach = int(abs(steps) @ shape)
    memory = random.integers(-3, 4, 2 * reach + 1).astype(dtype)
    return as_strided(memory[reach:], shape, steps * memory.itemsize)


def mirrored(x):
    return np.triu(x) + np.triu(x, 1).swapaxes(-1, -2)


def test_any_axes_and_strides(device):
    random = np.random.default_rng(1)
    # Nearly every case compiles kernels of its own.
    for case in range({"cpu": 300, "gpu": 32, "sim": 6}[device]):
        dtype = ("float32", "float64", "int32", "int64")[case % 4]
        batch = tuple(random.choice([0, 1, 2, 2, 2, 3, 3, 3], random.integers(1, 4 + case % 3)))
        m, n, k = random.choice([1, 2, 3, 5, 8, 9, 16, 17, 32, 33, 40, 70], 3)
        a, b, c, s = (
            strided(random, batch, own, dtype) for own in [(m, k), (k, n), (m, n), (k, k)]
        )
        turned, diagonal = a.swapaxes(-1, -2), random.integers(-2, 3)
        for ours, expected in (
            (warpmat.matmul(a, b, add=c, device=device), a @ b + c),
            (warpmat.sandwich(a, s, device=device), a @ s @ turned),
            (warpmat.sandwich(a, s, symmetric=True, device=device), a @ mirrored(s) @ turned),
            (warpmat.transpose(a, device=device), turned),
            (warpmat.tril(a, diagonal, device=device), np.tril(a, diagonal)),
            (warpmat.mirror(s, device=device), mirrored(s)),
        ):
            np.testing.assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_bad_matrix_spoils_no_other_at_any_side(whole, dtype):
    for n in range(1, 34):
        t, m, x = (whole(5, n, columns, dtype=dtype) for columns in (n, n, 1))
        t[1], m[1], x[1], t[3], m[3], x[3] = np.nan, np.nan, np.nan, np.inf, np.inf, np.inf
        good, turned = slice(0, 5, 2), t[::2].swapaxes(-1, -2)
        for ours, expected in (
            (warpmat.matmul(t, m), t[good] @ m[good]),
            (warpmat.matmul(t, x), t[good] @ x[good]),
            (warpmat.sandwich(t, m), t[good] @ m[good] @ turned),
            (warpmat.sandwich(t, m, symmetric=True), t[good] @ mirrored(m[good]) @ turned),
        ):
            np.testing.assert_array_equal(ours[good], expected)
            assert np.isnan(ours[1]).all()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_every_side_on_the_cpu(whole, dtype):
    """With more matrices than a vector has lanes, and some left over."""
    for n in [*range(1, 34), 50]:
        t, m, q, x = (whole(21, n, columns, dtype=dtype) for columns in (n, n, n, 1))
        turned, sandwich = t.swapaxes(-1, -2), partial(warpmat.sandwich, device="cpu")
        for ours, expected in (
            (warpmat.matmul(turned, m, add=q, device="cpu"), turned @ m + q),
            (warpmat.matmul(m, turned, device="cpu"), m @ turned),
            (warpmat.matmul(t, x, device="cpu"), t @ x),
            (warpmat.matmul(x.swapaxes(-1, -2), t[0], device="cpu"), x.swapaxes(-1, -2) @ t[0]),
            (sandwich(t[0], m, add=q[0]), t[0] @ m @ turned[0] + q[0]),
            (sandwich(t, m, add=q, symmetric=True), t @ mirrored(m) @ turned + mirrored(q)),
            (warpmat.transpose(t, device="cpu"), turned),
        ):
            np.testing.assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize(
    ("m", "n", "k"), [(1, 20, 2000), (1, 20, 2049), (300, 1, 200), (500, 2, 2), (3, 700, 9)]
)
def test_thin_batches_on_the_cpu(whole, m, n, k):
    for order in ("CC", "CF", "FC"):
        a, b = (
            whole(3, *shape) if own == "C" else whole(3, *shape[::-1]).swapaxes(-1, -2)
            for own, shape in zip(order, [(m, k), (k, n)], strict=True)
        )
        np.testing.assert_array_equal(warpmat.matmul(a, b, device="cpu"), a @ b)


def test_more_than_65535_matrices(whole):
    a = whole(300, 257, 3, 3)
    np.testing.assert_array_equal(warpmat.matmul(a, a[:, :1], device="cpu"), a @ a[:, :1])
    np.testing.assert_array_equal(warpmat.transpose(a, device="cpu"), a.swapaxes(-1, -2))
    expected = np.triu(a)
    np.testing.assert_array_equal(warpmat.triu(a, out=a, device="cpu"), expected)


def test_axes_that_do_not_broadcast():
    with pytest.raises(ValueError, match=r"\(2, 3, 3\) and \(4, 3, 3\) do not broadcast"):
        warpmat.matmul(np.ones((2, 3, 3)), np.ones((4, 3, 3)))


def test_an_out_whose_elements_overlap(whole):
    a, memory = whole(2, 3, 3), np.zeros(64, np.float32)
    for steps in ((0, 3, 1), (9, 2, 1), (4, 3, 1)):
        out = as_strided(memory, a.shape, [4 * step for step in steps])
        with pytest.raises(ValueError, match=r"shape \(2, 3, 3\) and strides .* overlap"):
            warpmat.matmul(a, a, out=out)
    assert not memory.any()
    interleaved = as_strided(memory, a.shape, (12, 32, 8))
    np.testing.assert_array_equal(warpmat.matmul(a, a, out=interleaved), a @ a)


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space as Linux does")
def test_broadcasting_copies_no_operand():
    """A copy would take 3.3 GB."""
    program = """if True:
        import resource, numpy as np, warpmat
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        result = warpmat.matmul(np.ones((100, 1, 1, 2000)), np.ones((1, 100, 2000, 20)), device="cpu")
        assert result.shape == (100, 100, 1, 20) and (result == 2000).all()
    """
    threads = {"RAYON_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | threads)


@pytest.mark.parametrize("dtype", ["uint8", "uint64", "float32"])
def test_a_converted_operand_stays_broadcast(arrays, whole, dtype):
    part, b = abs(whole(1, 3, 1)).astype(dtype), whole(4, 2, dtype="int64")
    library = library_of(arrays.make(part))
    operands = library.xp.broadcast_to(arrays.make(part), (5, 3, 4)), arrays.make(b)
    assert library.strides(gather(*operands)[1][0])[::2] == (0, 0)
    result = arrays.get(warpmat.matmul(*operands, device=arrays.device))
    np.testing.assert_array_equal(result, np.broadcast_to(part, (5, 3, 4)) @ b)


@pytest.mark.parametrize(("dtype", "step"), [("u1", 1), ("i4", 1), (">f8", 1), ("f8", -1)])
def test_no_copy_expands_a_broadcast_operand(dtype, step):
    a = np.broadcast_to(np.ones((100, 100), dtype)[::step], (1000, 100, 100))
    tracemalloc.start()
    result = warpmat.matmul(a, np.ones((100, 1), dtype), add=0.5, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == 100.5).all() and peak < 4 * result.nbytes
