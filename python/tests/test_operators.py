"""warpmat's functions under PyTorch's transforms, tracers and compiler."""

import gc
from functools import partial

import numpy as np
import pytest

import warpmat

torch = pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def normal(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    torch.manual_seed(0)
    torch.compiler.reset()
    return partial(torch.randn, dtype=torch.float64, device=request.param)


@pytest.fixture
def twins(normal):
    """One function of a 3×3 matrix, through every operator and through PyTorch's own."""
    b, bias, sparse = normal(2, 3, 3), normal(3), normal(3, 3).triu()
    ell = warpmat.Ell.from_dense(sparse)

    def ours(x):
        y = warpmat.matmul(x, b, add=bias) + warpmat.sandwich(x, x, add=x, symmetric=True)
        y = warpmat.triu(warpmat.transpose(y), -1) + warpmat.mirror(x, lower=True)
        return (warpmat.matmul(y[0], x[0]) + ell @ y[1] + x @ ell).sin()

    def theirs(x):
        upper = x.triu() + x.triu(1).mT
        y = x @ b + bias + x @ upper @ x.mT + upper
        y = y.mT.triu(-1) + x.tril() + x.tril(-1).mT
        return (y[0] @ x[0] + sparse @ y[1] + x @ sparse).sin()

    return ours, theirs


def test_opcheck(normal):
    from warpmat._operators import OPERATORS

    leaf, ell = partial(normal, requires_grad=True), warpmat.Ell.from_dense(normal(2, 3))
    whole = warpmat.Ell.from_dense((9 * normal(2, 3)).long())
    counts = (9 * normal(5, 3, 4)).long().abs()
    samples = {
        "matmul": (leaf(2, 1, 3, 4), leaf(5, 4, 2), leaf(2), "fast", False, None, None),
        "sandwich": (leaf(2, 3), leaf(4, 3, 3), None, True, "fast", False, None),
        "transpose": (leaf(2, 3, 4).mT, None),
        "triangle": (leaf(3, 4), True, 1, None),
        "mirror": (leaf(2, 3, 3), False, None),
        "ell_matmul": (leaf(3, 4), ell._graph_name, False),
        "ell_multiply_add": (counts[0], counts[:, :2], whole._graph_name, False),
        "unwrapped": (counts.mT,),
    }
    assert samples.keys() == OPERATORS.keys()
    for name, arguments in samples.items():
        outcomes = torch.library.opcheck(getattr(torch.ops.warpmat, name), arguments)
        assert set(outcomes.values()) == {"SUCCESS"}


TRANSFORMS = {
    "jacrev": torch.func.jacrev,
    "jacfwd": torch.func.jacfwd,
    "hessian": torch.func.hessian,
    "jacfwd twice": lambda f: torch.func.jacfwd(torch.func.jacfwd(f)),
    "jacrev of jacfwd": lambda f: torch.func.jacrev(torch.func.jacfwd(f)),
    "vmap": lambda f: lambda x: torch.vmap(f, in_dims=1)(torch.stack([x, x.mT], 1)),
    "vmap twice": lambda f: lambda x: torch.vmap(torch.vmap(f))(x * x.view(3, 3, 1, 1)),
    "functionalize": torch.func.functionalize,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(normal, twins, name):
    x = normal(3, 3)
    torch.testing.assert_close(*(TRANSFORMS[name](function)(x) for function in twins))


def test_forward_over_reverse(normal, twins):
    x, direction, tangents = normal(3, 3, requires_grad=True), normal(3, 3), []
    for function in twins:
        with torch.autograd.forward_ad.dual_level():
            dual = torch.autograd.forward_ad.make_dual(x, direction)
            (gradient,) = torch.autograd.grad(function(dual).sum(), dual)
            tangents.append(torch.autograd.forward_ad.unpack_dual(gradient).tangent)
    torch.testing.assert_close(*tangents)


def test_compile_takes_the_whole_graph(normal, twins):
    ours, theirs = twins
    x = normal(3, 3, requires_grad=True)
    results = torch.compile(ours, fullgraph=True, backend="aot_eager")(x), theirs(x)
    torch.testing.assert_close(*results)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in results))


def test_inductor_with_sizes_that_change_and_an_out(normal):
    @torch.compile(fullgraph=True, dynamic=True)
    def square(x, out):
        warpmat.matmul(x, x.mT, out=out)

    for count, rows in ((2, 3), (4, 5)):
        x, out = normal(count, rows, 6), normal(count, rows, rows)
        square(x, out)
        torch.testing.assert_close(out, x @ x.mT)


def in_place(matrix, x):
    matrix @= x
    return matrix


@pytest.mark.parametrize(
    "product",
    [
        lambda matrix, x: matrix @ x,
        lambda matrix, x: x @ matrix,
        lambda matrix, x: matrix.matmul(x),
        lambda matrix, x: warpmat.matmul(x, matrix),
        in_place,
    ],
)
def test_a_compiled_function_follows_its_ell(normal, product):
    """The operands are square, so that a swap would give other values and no error."""
    compiled = torch.compile(product, fullgraph=True, backend="aot_eager")
    x = normal(3, 3, requires_grad=True)
    for function in (compiled, compiled, product):
        dense = normal(3, 3)
        results = function(warpmat.Ell.from_dense(dense), x), product(dense, x)
        gc.collect()
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in results))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "function",
    [
        lambda e, x: (2 * e) @ x + -e @ x + (e / 2) @ x,
        lambda e, x: x + torch.as_tensor(e @ np.ones(3) + np.ones(3) @ e),
        lambda e, x: warpmat.sandwich(e, torch.diag(x)) + warpmat.sandwich(torch.diag(x), m=e),
        lambda e, x: warpmat.matmul(e, e, add=x),
        lambda e, x: warpmat.Ell.from_csr([0, 1, 2, 3], [2, 1, 0], x) @ x,
    ],
)
def test_what_has_no_operator_breaks_the_graph(function):
    torch.compiler.reset()
    compiled = torch.compile(function, backend="eager")
    for seed in range(2):
        random = np.random.default_rng(seed)
        ell, x = warpmat.Ell.from_dense(random.random((3, 3))), torch.tensor(random.random(3))
        torch.testing.assert_close(compiled(ell, x), function(ell, x))


@pytest.mark.parametrize(
    "question",
    [
        lambda grid: grid.route((0, 0), (2, 0)).length,
        lambda grid: grid.routes([(0, 0)], [(2, 1)])[0].length,
        lambda grid: grid.edited(free=(1, 0)).distances([(0, 0), (2, 0)]).sum(),
        lambda grid: grid.cells.sum() + grid.terrain.sum(),
        lambda grid: warpmat.Grid(grid.cells).free_points().sum(),
    ],
)
def test_a_grid_answers_inside_a_compiled_function(question):
    def function(x, grid):
        return x + float(question(grid))

    torch.compiler.reset()
    compiled, x = torch.compile(function, backend="eager"), torch.ones(2)
    for factor in (1, 3):
        grid = warpmat.Grid([[0, 1, 0], [0, 0, 0]], terrain=np.full((2, 3), factor))
        assert torch.equal(compiled(x, grid), function(x, grid))
        assert not grid.cells.flags.writeable


def test_an_integer_ell_with_an_addend(normal):
    dense, x, c = ((9 * normal(*shape)).long() for shape in ((2, 3), (4, 3, 5), (4, 6, 2, 5)))
    ell = warpmat.Ell.from_dense(dense)

    def ours(x, c):
        return warpmat.matmul(a=ell, b=x, add=c)

    def theirs(x, c):
        return (dense[..., None] * x).sum(1) + c

    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    assert torch.equal(compiled(x[0], c), theirs(x[0], c))
    for axes, operands in (((0, 0), (x, c)), ((0, None), (x, c[0])), ((None, 1), (x[0], c))):
        assert torch.equal(*(torch.vmap(f, axes)(*operands) for f in (ours, theirs)))


@pytest.mark.parametrize(
    "transform", [torch.vmap, partial(torch.compile, fullgraph=True, backend="aot_eager")]
)
def test_uint64_is_checked_under_a_transform(transform):
    transposed = transform(lambda x: warpmat.transpose(x))
    assert transposed(torch.tensor([[[1, 2]]], dtype=torch.uint64)).tolist() == [[[1], [2]]]
    with pytest.raises(OverflowError, match="uint64 is beyond int64"):
        transposed(torch.tensor([[[1, 2**63]]], dtype=torch.uint64))


def test_each_repeat_of_a_converted_operand_has_its_gradient(normal):
    a, b = normal(1, 2, 3).float().expand(4, 2, 3).requires_grad_(), normal(4, 3, 2)
    results = warpmat.matmul(a, b), a.double() @ b
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), a) for y in results))


def test_an_ell_is_not_compiled_again_or_taken_for_a_tensor():
    ell, x = warpmat.Ell.from_dense(torch.eye(2)), torch.ones(2)
    compiled = torch.compile(lambda x: ell @ x, fullgraph=True, backend="eager")
    compiled(x)
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert compiled(2 * x).tolist() == [2, 2]
    with pytest.raises(TypeError):
        torch.matmul(x, ell)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("tracer", ["export", "strict export", "make_fx"])
def test_tracers(normal, twins, tracer):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Model(torch.nn.Module):
        def forward(self, x):
            return twins[0](x)

    example, x = (normal(3, 3),), normal(3, 3)
    if tracer == "make_fx":
        traced = make_fx(Model())(*example)
    else:
        traced = torch.export.export(Model(), example, strict=tracer != "export").module()
    torch.testing.assert_close(traced(x), twins[1](x))


def test_what_has_no_operator_is_not_traced():
    from torch.fx.experimental.proxy_tensor import make_fx

    ell = warpmat.Ell.from_dense(torch.ones(2, 2))
    with pytest.raises(RuntimeError, match="empty memory"):
        make_fx(lambda x: x + ell.to_dense())(torch.ones(2, 2))


def test_a_cuda_graph(gpu):
    dense, x = torch.randn(300, 300, device="cuda"), torch.randn(300, 8, device="cuda")
    ell, graph = warpmat.Ell.from_dense(dense), torch.cuda.CUDAGraph()
    warpmat.matmul(dense, ell @ x)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        result = warpmat.matmul(dense, ell @ x)
    x.normal_()
    graph.replay()
    assert torch.equal(result, warpmat.matmul(dense, ell @ x))


@pytest.mark.parametrize("change", [torch.Tensor.half, torch.Tensor.t])
def test_a_mode_that_changes_new_tensors_gives_no_wrong_product(normal, change):
    class Changing(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            return change(result) if function in (torch.Tensor.new_empty, torch.empty) else result

    a, b = normal(2, 32, 32)
    with Changing(), pytest.raises((TypeError, ValueError, RuntimeError)):
        warpmat.matmul(a, b)
    with torch.device(a.device):
        torch.testing.assert_close(warpmat.matmul(a, b), a @ b)
