"""Sparse results from sparse operands, SciPy's solvers, and `Ell`'s methods, against SciPy."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array, csr_array, linalg

import warpmat
from warpmat import Ell

SHARED = Path(os.environ.get("WARPMAT_SHARED") or Path(__file__).parents[3] / "shared")
MATRICES = sorted(p for p in SHARED.glob("data/mtx/*.mtx") if p.name != "complex.mtx")
MAX = 2**31 - 1

assert_same = partial(assert_array_equal, strict=True)


def tidy(a):
    a = csr_array(a, copy=True)
    a.sum_duplicates()
    a.eliminate_zeros()
    return a


def assert_is(ell, expected):
    ours, expected = ell.to_scipy(), tidy(expected)
    assert ours.shape == expected.shape
    assert_array_equal(ours.indptr, expected.indptr)
    assert_array_equal(ours.indices, expected.indices)
    assert_same(ours.data, expected.data)


def sample(random, rows, columns, dtype="float64", specials=()):
    """Small whole numbers, which often cancel; with empty rows, and sometimes a full one."""
    a = random.integers(-2, 3, (rows, columns)).astype(dtype)
    kept = random.random((rows, columns)) < random.choice([0, 0.05, 0.3, 1], (rows, 1))
    for value in specials:
        a[random.random(a.shape) < 0.01] = value
    return csr_array(np.where(kept, a, 0))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_products_and_sandwiches(device, random, dtype):
    specials = () if "int" in dtype else (np.inf, -np.inf, np.nan)
    for _ in range(4 if device == "sim" else 60):
        r, n, c = random.choice([0, 1, 3, 17, 40, 70], 3, p=[0.05, 0.1, 0.15, 0.2, 0.25, 0.25])
        shapes = [(r, n), (n, c), (n, n), (r, r)]
        a, b, m, q = given = [sample(random, *shape, dtype, specials) for shape in shapes]
        ea, eb, em, eq = (Ell.from_scipy(x, device=device) for x in given)
        assert (ea @ eb).device == ea.device
        assert_is(ea @ eb, a @ b)
        assert_is(warpmat.matmul(ea, a.T, add=q), a @ a.T + q)
        assert_is(warpmat.sandwich(ea, em, add=eq), a @ m @ a.T + q)
        upper = scipy.sparse.triu
        full = a @ (upper(m) + upper(m, 1).T) @ a.T + q
        assert_is(warpmat.sandwich(a, em, add=q, symmetric=True), upper(full) + upper(full, 1).T)


def test_integer_products_are_exact_or_refused(device, random):
    outcomes, matmul = set(), partial(warpmat.matmul, device=device)
    for _ in range(12 if device == "sim" else 60):
        a, b = (sample(random, 5, 5, "int32") * np.int32(random.integers(30_000)) for _ in "ab")
        exact = a.astype(np.int64) @ b
        outcomes.add(fits := bool((exact.astype(np.int32) != exact).nnz == 0))
        assert_is(matmul(a, b, wrap=True), a @ b)
        if fits:
            assert_is(matmul(a, b), a @ b)
        else:
            with pytest.raises(OverflowError, match="wrap=True"):
                matmul(a, b)
    assert outcomes == {False, True}


@pytest.mark.parametrize("path", MATRICES, ids=lambda path: path.name)
@pytest.mark.parametrize("device", ["cpu", "gpu"], indirect=True)
def test_a_public_matrix_times_its_transpose(device, path):
    a = tidy(scipy.io.mmread(path, spmatrix=False)).astype(float)
    ell, expected = Ell.from_scipy(a, device=device), tidy(a @ a.T)
    ours = (ell @ ell.T).to_scipy()
    # SciPy may fuse its multiply-adds.
    assert (abs(ours - expected) > 1e-14 * (abs(a) @ abs(a.T))).nnz == 0


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_a_dense_operand_gives_a_dense_result(arrays, whole, dtype):
    t, m, q = whole(3, 4, dtype=dtype), whole(4, 4, dtype=dtype), whole(3, 3, dtype=dtype)
    et, em = (Ell.from_dense(arrays.make(x), device=arrays.device) for x in (t, m))
    for left, right in [(et, arrays.make(m)), (arrays.make(t), em), (et, em)]:
        out = arrays.make(q)
        assert warpmat.sandwich(left, right, add=out, out=out) is out
        assert_same(arrays.get(out), t @ m @ t.T + q)
    upper = np.triu(m) + np.triu(m, 1).T
    assert_same(arrays.get(warpmat.sandwich(et, arrays.make(m), symmetric=True)), t @ upper @ t.T)
    assert_same(arrays.get(warpmat.matmul(et, em, add=arrays.make(m[0]))), t @ m + m[0])
    assert_same(arrays.get(warpmat.matmul(et, em, add=1)), t @ m + 1)
    wide = arrays.make(m.astype(float))
    assert_same(arrays.get(warpmat.sandwich(csr_array(t), wide)), (t @ m @ t.T).astype(float))


def test_two_sparse_types_give_float64(random):
    a, b = sample(random, 9, 9, "int32"), sample(random, 9, 9, "float32")
    assert_is(Ell.from_scipy(a) @ b, a @ b)


def test_integers_of_two_types_give_int64():
    odd, one = 2**53 + 1, Ell.from_dense(np.int32([[1]]))
    large = Ell.from_scipy(csr_array(np.array([[odd]])))
    results = [(one @ large).toarray(), large @ [[1]], [[1]] @ large, one @ np.array([[odd]])]
    results += [warpmat.matmul(one, np.int32([[0]]), add=np.array([[odd]])), (large * [1])[0]]
    results += [warpmat.sandwich(one, np.array([[odd]])), (one * np.int64(odd)).toarray()]
    assert [result.item() for result in results] == [odd] * len(results)
    with pytest.raises(OverflowError, match=f"overflows i64.* it is {odd**3};"):
        warpmat.sandwich(large, large)
    skew = Ell.from_dense(np.array([[0, 2**62], [-(2**62), 0]]))
    assert warpmat.sandwich(Ell.from_dense(np.full((1, 2), 2**62)), skew).nnz == 0


def test_jobs_stay_on_the_matrixs_device(device):
    with warpmat.trace() as steps:
        ell = Ell.from_triplets([1, 0, 1], [0, 1, 0], np.int32([1, 2, 3]), device=device)
        results = [ell @ ell, warpmat.sandwich(ell, ell), ell / 2, ell.with_values([5.0, 6.0])]
        assert ell.sum() == 6 and ell.diagonal(1).tolist() == [2]
    assert {result.device for result in results} == {ell.device}
    assert any(step.startswith("cpu") for step in steps) == (device == "cpu")


def test_a_result_beyond_the_gpus_memory_is_refused_with_its_size(gpu):
    row = Ell.from_dense(np.ones((1, 500_000)), device="gpu")
    one = Ell.from_dense([[1.0]], device="gpu")
    for call in (lambda: row.T @ row, lambda: warpmat.sandwich(row.T, one)):
        with pytest.raises(MemoryError, match=r"gpu:0: 3\.0 TB"):
            call()


def test_a_result_beyond_memory_is_refused_with_its_size():
    program = """
import numpy as np, warpmat
row = warpmat.Ell.from_dense(np.ones((1, 20_000)))
row.T @ row
"""
    limited = os.environ | {"WARPMAT_MAX_MEMORY_MB": "500"}
    run = subprocess.run(
        [sys.executable, "-c", program], env=limited, capture_output=True, text=True, check=False
    )
    assert "MemoryError" in run.stderr and "4.8 GB" in run.stderr


def laplacian(n):
    return scipy.sparse.diags_array([-1.0, 2.5, -1], offsets=[-1, 0, 1], shape=(n, n)).tocsr()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("solver", ["cg", "gmres", "bicg", "minres", "lsqr"])
def test_scipys_linear_solvers(random, solver, dtype):
    a, b = laplacian(50).astype(dtype), random.standard_normal(50).astype(dtype)
    x = getattr(linalg, solver)(Ell.from_scipy(a), b)[0]
    assert_allclose(a @ x, b, atol=1e-3)


def test_scipys_solvers_on_each_device(device, random):
    a, b = laplacian(8), random.standard_normal(8)
    ell = Ell.from_scipy(a, device=device)
    jacobi = Ell.from_triplets(range(8), range(8), 1 / ell.diagonal(), device=device)
    x, status = linalg.cg(ell, b, M=jacobi, rtol=1e-12)
    assert status == 0
    assert_allclose(a @ x, b)


def test_scipys_eigenvalues_and_singular_values(random):
    a, tall = laplacian(40), sample(random, 40, 25)
    found = linalg.eigsh(Ell.from_scipy(a), k=3, return_eigenvectors=False)
    assert_allclose(np.sort(found), np.linalg.eigvalsh(a.toarray())[-3:])
    for x in (tall, tall.T):
        u, s, vt = linalg.svds(Ell.from_scipy(x), k=3)
        assert_allclose(s, np.linalg.svdvals(x.toarray())[2::-1])
        assert_allclose(x @ vt.T, u * s, atol=1e-10)
    b = random.standard_normal(40)
    best = np.linalg.lstsq(tall.toarray(), b)[0]
    assert_allclose(linalg.lsqr(Ell.from_scipy(tall), b, atol=0, btol=0)[0], best, atol=1e-6)


def test_cupys_solvers(gpu, random, monkeypatch):
    cupy = pytest.importorskip("cupy")
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse import linalg as solvers

    a, b = laplacian(50), random.standard_normal(50)
    monkeypatch.setattr("warpmat._libraries.CuPy.to_numpy", lambda *_: pytest.fail("a download"))
    for form in ("csr", "csc", "coo"):
        ell = Ell.from_scipy(sparse.csr_matrix(a).asformat(form))
        assert ell.device == "gpu:0" and isinstance(ell.diagonal(), cupy.ndarray)
        assert_is(ell, a)
    with warpmat.trace() as steps:
        for solver in (solvers.cg, solvers.cgs, solvers.gmres, solvers.minres, solvers.lsmr):
            assert_allclose(a @ solver(ell, cupy.array(b))[0].get(), b, atol=1e-3)
        index = cupy.arange(50)
        jacobi = Ell.from_triplets(index, index, 1 / ell.diagonal())
        assert_allclose(a @ solvers.cg(ell, cupy.array(b), M=jacobi)[0].get(), b, atol=1e-3)
        largest = np.linalg.eigvalsh(a.toarray())[-2:]
        assert_allclose(solvers.eigsh(ell, k=2)[0].get(), largest)
        assert_allclose(np.sort(solvers.svds(ell, k=2)[1].get()), largest)
    assert not any(step.startswith("cpu") for step in steps)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_diagonals_sums_and_scaling(arrays, random, whole, dtype):
    a = sample(random, 35, 9, dtype).toarray()
    ell = Ell.from_dense(arrays.make(a), device=arrays.device)
    for k in (-99, -35, -3, 0, 8, 9):
        assert_same(arrays.get(ell.diagonal(k)), a.diagonal(k))
    for axis in (0, 1, -1, -2):
        assert_same(arrays.get(ell.sum(axis)), a.sum(axis, dtype=dtype))
    assert ell.sum() == a.sum()
    for shape in [(), (9,), (35, 1), (35, 9)]:
        factors = whole(*shape, dtype=dtype)
        assert_is(ell.multiply(arrays.make(factors)), a * factors)
    for ours, expected in [(ell * 3, a * 3), (0.5 * ell, a / 2), (ell / 4, a / 4), (-ell, -a)]:
        assert_same(arrays.get(ours.to_dense()), expected)
    assert (ell * 0).nnz == 0
    for other in (dtype, "float64"):
        expected = csr_array(a).astype(other)
        expected.data = whole(ell.nnz, dtype=other)
        assert_is(ell.with_values(arrays.make(expected.data)), expected)


def test_integer_sums_and_scaling_are_exact_or_refused():
    ell = Ell.from_dense(np.int32([[MAX, MAX], [0, 1]]))
    assert ell.sum() == 2 * MAX + 1
    for call in (lambda: ell.sum(0), lambda: ell * 2, lambda: ell * 2**40):
        with pytest.raises(OverflowError):
            call()
    assert ell.sum(1, wrap=True).tolist() == [-2, 1]
    assert ell.multiply(2, wrap=True).toarray().tolist() == [[-2, -2], [0, 2]]


def test_indexing(random):
    a = sample(random, 12, 9).toarray()
    ell, s = Ell.from_dense(a), np.s_
    for key in [s[:, 3], s[:, -1], s[4], s[-2, :], s[5, 6], s[2:9:3, 1], s[[3, -1], 0], s[1, 2:]]:
        assert_same(ell[key], a[key])
    for key in [s[:, :], s[:, [8, 0, 0]], s[:, ::-2], s[3:5], s[[7, 1], 2:6], s[:0, np.arange(2)]]:
        assert_is(ell[key], a[key])


def test_a_vector_in_any_layout(random):
    a = sample(random, 9, 9)
    ell, x = Ell.from_scipy(a), np.arange(18.0)
    frozen = np.broadcast_to(1.0, 9)
    for given in (x[:9], x[::2], x[:8:-1], x[:9].astype(">f8"), frozen):
        assert_same(ell @ given, a @ given.astype(float))


def test_from_csr_and_triplets(arrays):
    make, expected = arrays.make, np.float32([[0, 0, 4], [0, 0, 0], [5, 0, 0]])
    columns, data = make(np.int64([2, 0, 2, 0, 0])), make(np.float32([1, 2, 3, -2, 5]))
    for ell in (
        Ell.from_csr(make(np.int32([0, 4, 4, 5])), columns, data, device=arrays.device),
        Ell.from_triplets(make(np.int32([0, 0, 0, 0, 2])), columns, data, device=arrays.device),
    ):
        assert ell.device.startswith(arrays.device or ("gpu" if arrays.is_cuda else "cpu"))
        assert ell.nnz == 2
        assert_same(arrays.get(ell.to_dense()), expected)
    assert Ell.from_triplets([], [], [], (2, 3)).shape == (2, 3)


def test_index_arrays_are_checked_where_they_are(arrays):
    make, data = arrays.make, arrays.make(np.float32([1, 2]))
    for call, rows, columns, message in [
        (Ell.from_csr, [0, 2, 1], [0, 1], "never fall"),
        (Ell.from_csr, [0, 1, 2], [0, 2**32], "entry 1 is in column 4294967296"),
        (Ell.from_triplets, [0, -1], [0, 1], "entry 1 is in row -1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(make(rows), make(columns), data, (2, 2), device=arrays.device)
    mixed = Ell.from_triplets([1, 0], make(np.uint8([0, 1])), data, device=arrays.device)
    assert_same(arrays.get(mixed.to_dense()), np.float32([[0, 2], [1, 0]]))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("place", ["cpu", "cuda"])
def test_pytorchs_layouts(request, random, place):
    torch = pytest.importorskip("torch")
    if place == "cuda":
        request.getfixturevalue("gpu")
    a = torch.tensor(sample(random, 6, 8).toarray(), device=place)
    blocked = a.to_sparse_bsr((2, 2)), a.to_sparse_bsc((2, 2))
    for sparse in (a.to_sparse_coo(), a.to_sparse_csr(), a.to_sparse_csc(), *blocked):
        assert torch.equal(Ell.from_torch(sparse).to_dense(), a)
    twice = torch.sparse_coo_tensor([[0, 0], [1, 1]], torch.tensor([MAX, 1], dtype=torch.int32))
    for bad, kind in [
        (twice, OverflowError),
        (torch.sparse_coo_tensor([[0], [5]], [1.0], (2, 2), check_invariants=False), ValueError),
        (a.to_sparse_coo().requires_grad_(), RuntimeError),
        (a.to_sparse(1), ValueError),
        (a, TypeError),
    ]:
        with pytest.raises(kind):
            Ell.from_torch(bad)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda _: Ell.from_triplets([0], [2**32], [1], (1, 1)), ValueError, "column 4294967296"),
        (lambda _: Ell.from_triplets([0, -1], [0, 0], [1, 1]), ValueError, "entry 1 is in row -1"),
        (lambda _: Ell.from_triplets([2], [0], [1], (2, 1)), ValueError, "has 2 rows"),
        (lambda _: Ell.from_triplets([0.5], [0], [1]), TypeError, "integers"),
        (lambda _: Ell.from_triplets([0], [0], [1, 2]), ValueError, "each of the 2 values"),
        (lambda _: Ell.from_triplets([0], [0], [[1]]), ValueError, "vector"),
        (lambda _: Ell.from_triplets([0], [0], [1], (-1, 1)), ValueError, "two numbers"),
        (lambda _: Ell.from_csr([0, 2, 1], [0], [1]), ValueError, "never fall"),
        (lambda _: Ell.from_csr([], [], []), ValueError, "start at 0"),
        (lambda _: Ell.from_csr([0, 1], [0], [1], (2, 1)), ValueError, "2 rows"),
        (lambda _: Ell.from_scipy(csc_array(([1], [7], [0, 1]), (2, 1))), ValueError, "transpose"),
        (lambda e: e @ e, ValueError, r"\(2, 3\) by a sparse \(2, 3\)"),
        (lambda e: e.matmul(e.T, out=np.ones((2, 2))), TypeError, "`out`"),
        (lambda e: warpmat.matmul(e, e.T, add=e), ValueError, "addend is 2x3"),
        (lambda e: warpmat.sandwich(e, e), ValueError, "n×n"),
        (lambda e: warpmat.sandwich(e, np.ones((5, 3, 3))), ValueError, "batch"),
        (lambda e: e * np.ones(2), ValueError, "2x3 by 1x2"),
        (lambda e: e.with_values([1]), ValueError, "6 entries"),
        (lambda e: e.sum(2), ValueError, "axes"),
        (lambda e: e[2], IndexError, "no row 2"),
        (lambda e: e[:, 3], IndexError, "no column 3"),
        (lambda e: e[:, True], TypeError, "by number"),
        (lambda e: e[[0], [1]], IndexError, "only one"),
        (list, TypeError, "not iterable"),
    ],
)
def test_bad_arguments(call, kind, message):
    with pytest.raises(kind, match=message):
        call(Ell.from_dense(np.ones((2, 3))))


def test_tfqmr_widens_an_integer_matrix():
    ell = Ell.from_dense(np.array([[2, 1], [0, 3]], np.int64))
    assert_allclose(linalg.tfqmr(ell, np.array([4, 6]))[0], [1, 2])
    assert ell.astype(float).dtype == np.float64 and ell.astype("int64") is ell
    for dtype in ("int32", "float32", complex):
        with pytest.raises(TypeError, match="with_values"):
            ell.astype(dtype)


def test_numpy_sums_an_ell():
    ell, out = Ell.from_dense([[1, 0, 2], [0, 0, 3]]), np.empty(3)
    assert np.sum(ell) == 6
    assert np.sum(ell, axis=0, out=out) is out and out.tolist() == [1, 0, 5]
    with pytest.raises(TypeError, match="`out`"):
        np.sum(ell, out=out)


def test_scipy_on_the_left_is_sent_to_matmul():
    p, ell = csr_array([[1.0], [2.0]]), Ell.from_dense([[1, 0], [0, 3]])
    with pytest.raises(TypeError, match="warpmat.matmul"):
        p.T @ ell
    assert_is(warpmat.matmul(p.T, ell) @ p, [[13.0]])
