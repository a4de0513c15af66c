"""Takes a call through PyTorch's operators when something there watches it, and else directly."""

import operator
import sys
from collections.abc import Callable
from functools import wraps
from itertools import count
from os import urandom
from typing import Any, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from ._libraries import Array, Library
from ._operands import check_output, refuse_gradient

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

FUNCTIONS: dict[str, Callable[..., Any]] = {}
_NAMED: WeakValueDictionary[str, "Named"] = WeakValueDictionary()
# A saved graph must not find another process's object under its name.
_PROCESS, _COUNT = urandom(8).hex(), count()


class _OnceDynamoIsLoaded:
    """Becomes a `__torch_function__`, without which Dynamo traces no `@` with another object.

    To call that, Dynamo puts the tensor first and takes the reflected method from a table, which
    lacks `@`. `ell @ x` would then arrive as `x @ ell`, so the method exists only once it is there.
    """

    def __get__(self, _instance: object, owner: type) -> Any:
        builtins = sys.modules.get("torch._dynamo.variables.builtin")
        if (reflected := getattr(builtins, "BUILTIN_TO_TENSOR_RFN_MAP", None)) is None:
            raise AttributeError("__torch_function__")
        for product in (operator.matmul, operator.imatmul):
            reflected.setdefault(product, sys.modules["torch"].Tensor.__rmatmul__)
        Named.__torch_function__ = classmethod(_traced_product)  # type: ignore[assignment]
        return owner.__torch_function__  # type: ignore[attr-defined]


def _traced_product(
    _owner: type, function: object, _types: object, operands: Any = (), keywords: Any = None
) -> Any:
    torch = sys.modules["torch"]
    if keywords or not torch.compiler.is_dynamo_compiling():
        return NotImplemented
    if function is torch.Tensor.__rmatmul__:
        right, left = operands
    elif function is torch.Tensor.matmul or function is operator.matmul:
        left, right = operands
    else:
        return NotImplemented
    return right.__rmatmul__(left) if isinstance(left, torch.Tensor) else left.matmul(right)


class Named:
    """An operand that is no tensor, and that a graph refers to by its name."""

    __torch_function__ = _OnceDynamoIsLoaded()

    _graph_name: str

    def _take_name(self) -> None:
        self._graph_name = f"{_PROCESS}-{next(_COUNT)}"
        _NAMED[self._graph_name] = self


def named(name: str) -> Any:
    if (found := _NAMED.get(name)) is None:
        raise RuntimeError("the graph refers to an Ell of another process; trace it again here")
    return found


def traceable(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Lets `torch.compile` take a call into its graph whole, since it cannot read what is inside.

    A call that has no operator breaks the graph.
    """
    key = function.__qualname__
    FUNCTIONS[key] = function

    @wraps(function)
    def call(*operands: _Parameters.args, **keywords: _Parameters.kwargs) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            if not _has_operator(torch, key, [*operands, *keywords.values()]):
                return torch.compiler.disable(function)(*operands, **keywords)
            from ._operators import call_in_graph

            listed = {name: _listed(x) for name, x in keywords.items()}
            return call_in_graph(key, *map(_listed, operands), **listed)
        return function(*operands, **keywords)

    return call


def untraced(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Makes `torch.compile` break its graph at a call, and not rewrite the NumPy inside it."""

    @wraps(function)
    def call(*operands: _Parameters.args, **keywords: _Parameters.kwargs) -> Any:
        # Dynamo may run this frame as it is, since it has no tensor, and compile the ones below.
        disable = getattr(sys.modules.get("torch._dynamo"), "disable", None)
        return (function if disable is None else disable(function))(*operands, **keywords)

    return call


def _has_operator(torch: Any, function: str, arguments: list[Any]) -> bool:
    """The operators take tensors, and only a product's take an Ell, as one of the factors."""
    known = (torch.Tensor, torch.device, Named, int, float, str, type(None))
    return (
        any(isinstance(x, torch.Tensor) for x in arguments)
        and all(isinstance(x, known) for x in arguments)
        and sum(isinstance(x, Named) for x in arguments) <= int(function.endswith("matmul"))
    )


def _listed(argument: object) -> object:
    return [argument._graph_name] if isinstance(argument, Named) else argument


def dispatch(
    job: Callable[..., Array],
    library: Library,
    arrays: list[Array],
    out: Array | None,
    *options: object,
) -> Array:
    """Runs `job`, or the operator of its name."""
    if not library.needs_operator(arrays):
        return job(library, arrays, out, *options)
    from ._operators import OPERATORS

    if out is not None:
        refuse_gradient(library, arrays, "a call with `out`")
    result = OPERATORS[job.__name__](arrays, options)
    if out is None:
        return result
    check_output(library, out, tuple(result.shape), result.dtype)
    return out.copy_(result)
