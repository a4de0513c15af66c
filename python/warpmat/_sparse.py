"""ELLPACK sparse matrices."""

import operator
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._dispatch import Named, dispatch, named, traceable
from ._libraries import NUMPY, Array, Library, is_sparse, library_of
from ._operands import (
    check_output,
    common_type,
    compute,
    converted,
    gather,
    refuse_gradient,
    type_name,
)
from ._pickles import check_version
from ._sparse_indexing import item, numbers
from ._sparse_inputs import entry_values, pack_csr, pack_scipy, pack_torch, pack_triplets

_STATE_VERSION = 1


class Ell(Named):
    """A sparse matrix on one device: sliced ELLPACK on a GPU. It never changes, and has no zeros.

    Make one with `from_dense`, `from_scipy`, `from_torch`, `from_csr` or `from_triplets`. SciPy's
    iterative solvers take it as it is. It pickles, and comes back on the CPU.

    >>> a = warpmat.Ell.from_dense([[1, 0, 2], [0, 0, 3]])
    >>> a @ [1, 1, 1]
    array([3., 3.])
    """

    # NumPy's and CuPy's `x @ ell` then come to `__rmatmul__`.
    __array_ufunc__ = None
    # Or `__getitem__` would make it a sequence of dense rows.
    __iter__ = None

    ndim = 2

    _matrix: _native.Ell
    _type: str
    _like: Array
    """An array of the library and the device that results go to."""

    def __init__(self, *_arguments: object) -> None:
        raise TypeError("make an Ell with `Ell.from_dense` or `Ell.from_scipy`")

    @staticmethod
    def from_dense(a: Array, *, device: str | None = None) -> "Ell":
        """The nonzeros of a matrix. A CUDA array is packed on its GPU, and stays there."""
        library, (a,) = gather(a)
        if a.ndim != 2:
            raise ValueError(f"a matrix is needed, and this has shape {tuple(a.shape)}")
        refuse_gradient(library, [a], "an Ell")
        matrix = _native.Ell.from_dense(library.export(a), (library.stream(a), device))
        return as_ell(matrix, type_name(library, a.dtype), library.empty((0,), a.dtype, a))

    @staticmethod
    def from_scipy(a: Any, *, device: str | None = None) -> "Ell":
        """A sparse matrix or array of any format, from SciPy or from CuPy's `cupyx.scipy`.

        Duplicate entries are summed. CuPy's stays on its GPU, unless `device` names another place.
        """
        return as_ell(*pack_scipy(a, device))

    @staticmethod
    def from_torch(a: Any, *, device: str | None = None) -> "Ell":
        """As `from_scipy`, for a sparse tensor of PyTorch's, in any layout."""
        return as_ell(*pack_torch(a, device))

    @staticmethod
    def from_csr(
        indptr: Array,
        indices: Array,
        data: Array,
        shape: tuple[int, int] | None = None,
        *,
        device: str | None = None,
    ) -> "Ell":
        """From compressed rows: row i is `data[indptr[i]:indptr[i + 1]]`, in those `indices`.

        A row's columns may be in any order, and duplicates are summed. The default shape is the
        smallest that fits. The matrix goes where `data` is, unless `device` names another place.

        >>> warpmat.Ell.from_csr([0, 1, 3], [1, 1, 0], [7, 9, 8]).to_dense()
        array([[0., 7.],
               [8., 9.]])
        """
        return as_ell(*pack_csr(indptr, indices, data, shape, device))

    @staticmethod
    def from_triplets(
        row: Array,
        col: Array,
        data: Array,
        shape: tuple[int, int] | None = None,
        *,
        device: str | None = None,
    ) -> "Ell":
        """As `from_csr`, from each entry's row, column and value, in any order."""
        return as_ell(*pack_triplets(row, col, data, shape, device))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self._matrix.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the entries."""
        return np.dtype(self._type)

    @property
    def nnz(self) -> int:
        """The number of entries."""
        return self._matrix.nonzeros

    @property
    def nbytes(self) -> int:
        """The memory that it takes, indices included."""
        return self._matrix.storage_bytes

    @property
    def device(self) -> str:
        """Where it lives: "cpu", "gpu:N" or "sim"."""
        return self._matrix.device

    def to(self, device: str) -> "Ell":
        """A copy on `device`, whose columns come out as NumPy arrays."""
        return as_ell(self._matrix.to((None, device)), self._type)

    def astype(self, dtype: DTypeLike) -> "Ell":
        """The matrix in its own type or a wider one: float64, or int64 for int32."""
        name = np.dtype(dtype).name
        if common_type([self._type, name]) != name:
            raise TypeError(
                f"an Ell of {self._type} does not widen to {name}; "
                f"use `e.with_values(e.to_scipy().data.astype({name!r}))`"
            )
        return self._in_type(name)

    def transpose(self) -> "Ell":
        """Aᵀ, built on the same device."""
        return self._sibling(self._matrix.transpose())

    @cached_property
    def T(self) -> "Ell":
        """Aᵀ, built on first use and then kept."""
        return self.transpose()

    @overload
    def columns(self, picked: Iterable[int] | None = None, *, sparse: Literal[True]) -> "Ell": ...
    @overload
    def columns(
        self,
        picked: int | Iterable[int] | None = None,
        *,
        sparse: bool = False,
        out: Array | None = None,
    ) -> Array: ...
    def columns(
        self,
        picked: int | Iterable[int] | None = None,
        *,
        sparse: bool = False,
        out: Array | None = None,
    ) -> Array:
        """Those columns in that order, as rows × picked; all by default.

        One number gives a vector. With `sparse`, the result is an `Ell`.

        >>> warpmat.Ell.from_dense([[1, 0, 2], [0, 0, 3]]).columns([2, 0])
        array([[2., 1.],
               [3., 0.]])
        """
        rows, width = self.shape
        is_one = picked is not None and not np.iterable(picked)
        indices = None if picked is None else numbers([picked] if is_one else picked, width)
        if sparse:
            if out is not None:
                raise TypeError("a sparse result cannot go into `out`")
            if indices is None:
                return self
            return self._sibling(self._matrix.sparse_columns(indices))
        like = self._like if out is None else out
        library = library_of(like)
        shape, dtype = (rows, width if indices is None else len(indices)), library.dtype(self._type)
        target = out
        if out is not None:
            check_output(library, out, shape[:1] if is_one else shape, dtype)
            target = out[:, None] if is_one else out
        result = compute(
            self._matrix.columns, library, [], shape, dtype, like, target, None, indices
        )
        return out if out is not None else result[:, 0] if is_one else result

    def to_dense(self, *, out: Array | None = None) -> Array:
        """The whole matrix, in the library that it was made from, or else NumPy."""
        return self.columns(out=out)

    toarray = to_dense

    def __getitem__(self, key: Any) -> Array:
        """`e[:, j]` and `e[i]` are dense vectors, and `e[i, j]` a number. Slices, and a list on
        one axis, give an `Ell`. Rows are picked from `e.T`."""
        return item(self, key)

    def diagonal(self, k: int = 0) -> Array:
        """The entries at (i, i + k), as a dense vector."""
        (rows, columns), library = self.shape, library_of(self._like)
        k = max(-rows, min(operator.index(k), columns))
        shape, dtype = (min(rows + min(k, 0), columns - max(k, 0)), 1), library.dtype(self._type)
        function = self._matrix.diagonal
        return compute(function, library, [], shape, dtype, self._like, None, None, k)[:, 0]

    def sum(
        self, axis: int | None = None, *, out: Array | None = None, wrap: bool = False
    ) -> Array:
        """The sums down the columns (axis 0), along the rows (axis 1), or of everything.

        Sums along an axis keep the matrix's type, and `out` and `wrap` are as for
        `warpmat.matmul`. The total of integers is an exact Python `int`.

        >>> warpmat.Ell.from_dense([[1, 0, 2], [0, 0, 3]]).sum(axis=0)
        array([1., 0., 5.])
        """
        if axis is None:
            if out is not None:
                raise TypeError("the total is a number, and cannot go into `out`")
            is_whole = self.dtype.kind == "i"
            return self._matrix.whole_sum() if is_whole else self.sum(1).sum()
        if not -2 <= operator.index(axis) < 2:
            raise ValueError(f"a matrix has axes 0 and 1, not {axis}")
        matrix, library = self if axis % 2 else self.T, library_of(self._like)
        one = library.number(1, library.empty((0,), library.dtype(self._type), self._like))
        ones = library.contiguous(library.xp.broadcast_to(one, matrix.shape[1:]))
        return matrix.matmul(ones, out=out, wrap=wrap)

    def multiply(self, other: Array, *, wrap: bool = False) -> "Ell":
        """Each stored entry times its factor in `other`, which is broadcast. `a * other` is the same.

        A number scales everything, a vector the columns, and `vector[:, None]` the rows.

        >>> warpmat.Ell.from_dense([[1, 0, 2], [0, 0, 3]]).multiply([[10], [-1]]).to_dense()
        array([[10.,  0., 20.],
               [ 0.,  0., -3.]])
        """
        library, factors = self._factors(other)
        own, placement = (
            self._in_type(type_name(library, factors.dtype)),
            (library.stream(factors), None),
        )
        return own._sibling(own._matrix.multiply(library.export(factors), placement, bool(wrap)))

    def __mul__(self, other: Array) -> "Ell":
        return self.multiply(other)

    __rmul__ = __mul__

    def __truediv__(self, other: Array) -> "Ell":
        # By the reciprocal, as SciPy does.
        library, divisors = self._factors(other)
        name = "float32" if type_name(library, divisors.dtype) == "float32" else "float64"
        return self.multiply(1 / converted(library, divisors, name))

    def __neg__(self) -> "Ell":
        return self.multiply(-1)

    def with_values(self, data: Array) -> "Ell":
        """The same pattern with other values, in their own type and in the order of
        `to_scipy().data`: by row, and then by column. Entries that become zero are dropped."""
        library, values = entry_values(data)
        if values.shape != (self.nnz,):
            raise ValueError(
                f"the matrix has {self.nnz} entries, zeros not counted, "
                f"but the values have shape {tuple(values.shape)}"
            )
        matrix = self._matrix.with_values(
            library.export(values[None]), (library.stream(values), None)
        )
        return as_ell(matrix, type_name(library, values.dtype), self._like)

    def to_scipy(self) -> Any:
        """The matrix as a `scipy.sparse.csr_array`."""
        from scipy.sparse import csr_array

        offsets, columns, values = self._to_csr()
        index = np.int32 if max(self.nnz, *self.shape) < 2**31 else np.int64
        return csr_array((values, columns.astype(index), offsets.astype(index)), shape=self.shape)

    @traceable
    def matmul(self, x: Array, *, out: Array | None = None, wrap: bool = False) -> Array:
        """A·x: in the library of a dense `x`, or an `Ell` for a sparse one. `a @ x` is the same.

        The keywords are as for `warpmat.matmul`.
        """
        if out is None and type(x) is np.ndarray and self._is_plain_vector(x):
            # A solver's step on a small matrix takes less time than the general route's checks.
            y = np.empty(self._matrix.shape[0], x.dtype)
            self._matrix.matmul([x[:, None]], y[:, None], (None, None), bool(wrap))
            return y
        if is_sparse_operand(x):
            return _any_product(self, x, out, wrap)
        library, x = self._dense_operand(x)
        self._product_shape(x, is_left=True)
        return self._in_type(type_name(library, x.dtype))._multiply(x, out, bool(wrap))

    # With `rmatvec` and `rmatmat`, what SciPy's and CuPy's `aslinearoperator` look for.
    __matmul__ = dot = matvec = matmat = matmul

    def rmatvec(self, x: Array) -> Array:
        """Aᵀ·x."""
        return self.T.matmul(x)

    rmatmat = rmatvec

    def __rmatmul__(self, x: Array) -> Array:
        return _any_product(x, self, None, False)

    def __array__(self, *_arguments: object, **_keywords: object) -> Array:
        # SciPy's `@` comes here, and would defer only if NumPy could wrap an Ell as one object.
        raise TypeError(
            "an Ell is no dense array: `to_dense()` makes one, "
            "and `warpmat.matmul(a, ell)` multiplies a sparse `a` of SciPy's by it"
        )

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<Ell {rows}×{columns} of {self._type} with {self.nnz} entries, on {self.device}>"

    def __copy__(self) -> Self:
        # It never changes, and a copy by way of the pickle would be on the CPU.
        return self

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _STATE_VERSION, "shape": self.shape, "csr": self._to_csr()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state, _STATE_VERSION, "Ell")
        offsets, columns, values = state["csr"]
        vars(self).update(
            vars(Ell.from_csr(offsets, columns, values, state["shape"], device="cpu"))
        )
        self._take_name()

    def _sibling(self, matrix: _native.Ell) -> "Ell":
        """A matrix of this one's type, whose results go where this one's do."""
        return as_ell(matrix, self._type, self._like)

    def _dense_operand(self, x: Array) -> tuple[Library, Array]:
        """The library of `x`, and `x` in the type of its product with this matrix."""
        if isinstance(x, list | tuple):
            return NUMPY, gather(np.empty(0, self._type), x)[1][1]
        library, (x,) = gather(x)
        return library, converted(
            library, x, common_type([self._type, type_name(library, x.dtype)])
        )

    def _is_plain_vector(self, x: Array) -> bool:
        return bool((x.dtype, x.shape) == self._plain_vector and x.flags.carray)

    @cached_property
    def _plain_vector(self) -> tuple[np.dtype[Any], tuple[int]]:
        return np.dtype(self._type), (self.shape[1],)

    def _factors(self, other: Array) -> tuple[Library, Array]:
        """As `_dense_operand`, as a matrix."""
        if type(other) in (int, float):
            library, (_, factors) = gather(np.empty(0, self._type), other)
        else:
            library, factors = self._dense_operand(other)
        refuse_gradient(library, [factors], "an Ell")
        if factors.ndim > 2:
            raise ValueError(f"cannot scale a sparse {self.shape} by {tuple(factors.shape)}")
        return library, factors[(None,) * (2 - factors.ndim)]

    def _product_shape(self, x: Array, *, is_left: bool) -> tuple[int, ...]:
        """The shape of `self @ x`, or else of `x @ self`."""
        (rows, columns), given = self.shape, tuple(x.shape)
        if is_left and (x.ndim not in (1, 2) or given[0] != columns):
            raise ValueError(f"cannot multiply a sparse {self.shape} by {given}")
        if not is_left and (x.ndim not in (1, 2) or given[-1] != rows):
            raise ValueError(f"cannot multiply {given} by a sparse {self.shape}")
        return (rows, *given[1:]) if is_left else (*given[:-1], columns)

    def _multiply(self, x: Array, out: Array | None, wrap: bool) -> Array:
        library, rows = library_of(x), self.shape[0]
        if out is not None:
            check_output(library, out, (rows, *x.shape[1:]), x.dtype)
        if x.ndim == 1:
            column = self._multiply(x[:, None], None if out is None else out[:, None], wrap)
            return column[:, 0] if out is None else out
        return dispatch(ell_matmul, library, [x], out, self._graph_name, wrap)

    def _to_csr(self) -> tuple[Array, Array, Array]:
        offsets, columns, values = self._matrix.to_csr()
        return (
            np.frombuffer(offsets, np.uintp),
            np.frombuffer(columns, np.uint32),
            np.frombuffer(values, self._type),
        )

    def _in_type(self, name: str) -> "Ell":
        """This matrix in its own type or a wider one, which is made on first use and then kept."""
        if name == self._type:
            return self
        if name not in self._wider:
            self._wider[name] = as_ell(self._matrix.widened(name), name, self._like)
        return self._wider[name]

    @cached_property
    def _wider(self) -> dict[str, "Ell"]:
        return {}


def as_ell(matrix: _native.Ell, type_: str, like: Array | None = None) -> Ell:
    ell = object.__new__(Ell)
    ell._matrix, ell._type, ell._like = matrix, type_, np.empty(0) if like is None else like
    ell._take_name()
    return ell


def ell_matmul(
    library: Library, arrays: list[Array], out: Array | None, matrix: str, wrap: bool
) -> Array:
    ell, (x,) = named(matrix), arrays
    shape = (ell.shape[0], x.shape[1])
    return compute(ell._matrix.matmul, library, arrays, shape, x.dtype, x, out, None, wrap)


def is_sparse_operand(x: object) -> bool:
    """Whether `matmul` and `sandwich` take `x` as a sparse matrix."""
    return isinstance(x, Ell) or is_sparse(x)


def _any_product(a: Any, b: Any, out: Array | None, wrap: bool) -> Array:
    # That module builds on this one.
    from ._sparse_formulas import sparse_matmul

    return sparse_matmul(a, b, None, out, wrap, None)
