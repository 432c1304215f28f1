"""Arithmetic on several cases at once, for numba kernels.

A `Pack` is one quantity in `LANES` cases, held in vector registers. It adds, multiplies and
compares like a float, so a kernel reads as if it solved one case, and every operation is a
vector instruction by construction. Comparisons give a `Mask`, and `where` takes the place of
`if`. No operation mixes lanes, so a case that turns to NaN cannot disturb its neighbours.

A pack has the precision of the array that it was loaded from. Single with double gives double,
a plain number takes the precision of the pack beside it, and a store rounds to fit its array.

A `Twin` is two packs that lie side by side in memory, such as the two entries of a column. In
single precision it fills one AVX-512 register. It adds and multiplies, and a pack beside it counts
for both halves.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from gridlab.compiled import inlined

LANES = 8

Pack: TypeAlias = Any
Mask: TypeAlias = Any
Rows: TypeAlias = Any
Twin: TypeAlias = Any
LaneArray: TypeAlias = NDArray[Any]

intrinsic: Any = extending.intrinsic  # callers leave out its first parameter, which mypy cannot see


class Shared(NamedTuple):
    """In place of a lane array that is only read: one lane's values, for all of them."""

    values: NDArray[Any]


def lane_array(*shape: int, dtype: type = np.float64) -> LaneArray:
    """Zeros with the lane as the last axis, aligned so that no pack straddles a cache line."""
    size = math.prod(shape) * LANES * np.dtype(dtype).itemsize
    if not size:
        return np.zeros((*shape, LANES), dtype=dtype)
    memory = np.zeros(size + 64, dtype=np.uint8)
    first = -memory.__array_interface__["data"][0] % 64
    return memory[first : first + size].view(dtype).reshape(*shape, LANES)


class _Lanes(types.Type):
    def __init__(self, name: str, number: types.Type, element: ir.Type, packs: int = 1) -> None:
        self.number, self.vector = number, ir.VectorType(element, packs * LANES)
        super().__init__(name)


_PACK = _Lanes("Pack", types.float64, ir.DoubleType())
_SINGLE = _Lanes("SinglePack", types.float32, ir.FloatType())
_MASK = _Lanes("Mask", types.boolean, ir.IntType(1))
_ROWS = _Lanes("Rows", types.int64, ir.IntType(64))
_PACKS = (_PACK, _SINGLE)
_TWIN_OF = {kind: _Lanes(f"Twin{kind}", kind.number, kind.vector.element, 2) for kind in _PACKS}
_HALF_OF = {twin: kind for kind, twin in _TWIN_OF.items()}
_EACH_LANE = [ir.IntType(32)(lane) for lane in range(LANES)]


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def _widest(*kinds: Any) -> _Lanes:
    return next((kind for kind in (*_HALF_OF, *_PACKS, _MASK) if kind in kinds), _PACK)


def _convert(context: Any, builder: Any, value: Any, kind: Any, to: _Lanes) -> Any:
    """Change a pack's precision, or spread a plain number over the lanes."""
    if kind == to:
        return value
    if to in _HALF_OF:
        half = _convert(context, builder, value, kind, _HALF_OF[to])
        return _shuffle(builder, half, half, range(2 * LANES))
    if kind in _PACKS:
        return (builder.fpext if to == _PACK else builder.fptrunc)(value, to.vector)
    undefined = ir.Constant(to.vector, ir.Undefined)
    number = context.cast(builder, value, kind, to.number)
    first = builder.insert_element(undefined, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, undefined, ir.VectorType(ir.IntType(32), LANES)(None))


def _shuffle(builder: Any, one: Any, other: Any, places: Sequence[int]) -> Any:
    """The numbers at these places, counted on from one vector into the other."""
    return builder.shuffle_vector(one, other, ir.VectorType(ir.IntType(32), len(places))([*places]))


def _define(
    function: Any, operands: tuple[_Lanes, ...], emit: Callable[..., Any], result: Any = None
) -> None:
    """Give a Python operator its meaning on lanes. `emit` writes the LLVM instruction."""

    def typer(a: Any, b: Any = None) -> _Lanes | None:
        lanes = [kind for kind in (a, b) if not (kind is None or isinstance(kind, types.Number))]
        fits = lanes and all(kind in operands for kind in lanes)
        return (result or _widest(*lanes)) if fits else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, to = zip(values, signature.args, strict=True), _widest(*signature.args)
        return emit(builder, *(_convert(context, builder, *pair, to) for pair in pairs))

    type_callable(function)(lambda context: typer)
    for kinds in [(_Lanes,), (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)]:
        lower_builtin(function, *kinds)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-add, and assumes nothing about NaN.
    return lambda builder, *values: getattr(builder, instruction)(*values, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        kind = ir.FunctionType(vector, [vector] * len(values))
        full_name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values)

    return emit


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), (*_PACKS, *_HALF_OF), _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), _PACKS, _arithmetic(_instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _PACKS, _comparison(_symbol), _MASK)
_define(operator.neg, _PACKS, _arithmetic("fneg"))
_define(abs, _PACKS, _llvm_function("fabs"))
_define(operator.and_, (_MASK,), ir.IRBuilder.and_)
_define(operator.or_, (_MASK,), ir.IRBuilder.or_)
_define(operator.invert, (_MASK,), ir.IRBuilder.not_)


def _held_by(array: Any) -> _Lanes | None:
    """The kind of value in one row of a lane array."""
    if not (isinstance(array, types.Array) and array.layout == "C"):
        return None
    return next((kind for kind in (*_PACKS, _ROWS) if kind.number == array.dtype), None)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: _Lanes) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, kind.vector.as_pointer()), [row])


@intrinsic
def load(typing: Any, array: Any, row: Any) -> Any:
    """`load(array, row)`: a pack of a lane array, counting rows over all axes but the last.

    From an array of integers it gives the `Rows` that `gather` takes.
    """
    shared = isinstance(array, types.BaseNamedTuple)
    if (kind := _held_by(array[0] if shared else array)) is None:
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not shared:
            return builder.load(_address(context, builder, signature, values, kind), align=4)
        data = context.make_array(array[0])(context, builder, builder.extract_value(values[0], 0))
        cell = builder.gep(data.data, [context.cast(builder, values[1], row, types.intp)])
        return _convert(context, builder, builder.load(cell), kind.number, kind)

    return kind(array, row), lower


@intrinsic
def store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """`store(array, row, value)`: the converse of `load`."""
    if (kind := _held_by(array)) is None:
        return None
    kind = _TWIN_OF[kind] if value in _HALF_OF else kind

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _convert(context, builder, values[2], value, kind)
        builder.store(vector, _address(context, builder, signature, values, kind), align=4)

    return types.none(array, row, value), lower


@intrinsic
def load_twin(typing: Any, array: Any, row: Any) -> Any:
    """`load_twin(array, row)`: the packs 2 `row` and 2 `row` + 1."""
    shared = isinstance(array, types.BaseNamedTuple)
    if (half := _held_by(array[0] if shared else array)) is None:
        return None
    kind = _TWIN_OF[half]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not shared:
            return builder.load(_address(context, builder, signature, values, kind), align=4)
        data = context.make_array(array[0])(context, builder, builder.extract_value(values[0], 0))
        pairs = builder.bitcast(data.data, ir.VectorType(kind.vector.element, 2).as_pointer())
        cell = builder.gep(pairs, [context.cast(builder, values[1], row, types.intp)])
        pair = builder.load(cell, align=4)
        return _shuffle(builder, pair, pair, LANES * [0] + LANES * [1])

    return kind(array, row), lower


@intrinsic
def twin(typing: Any, one: Any, other: Any) -> Any:
    """`twin(one, other)`: of two packs of one precision. `store` takes it as `load_twin` does."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[1], range(2 * LANES))

    return _TWIN_OF[one](one, one), lower


@intrinsic
def halves(typing: Any, value: Any) -> Any:
    """`halves(value)`: the converse of `twin`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = (range(first, first + LANES) for first in (0, LANES))
        packs = [_shuffle(builder, values[0], values[0], places) for places in parts]
        return context.make_tuple(builder, signature.return_type, packs)

    return types.UniTuple(_HALF_OF[value], 2)(value), lower


@intrinsic
def gather(typing: Any, table: Any, rows: Any, column: Any) -> Any:
    """`gather(table, rows, column)`: from an ordinary table, each lane's own row of a column.

    `rows` may be one row for all.
    """
    if not (isinstance(table, types.Array) and table.ndim == 2 and table.layout == "C"):
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        top = builder.gep(array.data, [context.cast(builder, values[2], column, types.intp)])
        width, result = builder.extract_value(array.shape, 1), ir.Constant(_PACK.vector, None)

        def number(row: Any) -> Any:
            cell = builder.load(builder.gep(top, [builder.mul(row, width)]))
            cell = context.data_model_manager[table.dtype].from_data(builder, cell)
            return context.cast(builder, cell, table.dtype, types.float64)

        def spread(row: Any) -> Any:
            return _convert(context, builder, number(row), types.float64, _PACK)

        if rows != _ROWS:
            return spread(context.cast(builder, values[1], rows, types.intp))
        each = [builder.extract_element(values[1], lane) for lane in _EACH_LANE]
        firsts = _convert(context, builder, each[0], types.int64, _ROWS)
        others = builder.bitcast(builder.icmp_signed("!=", values[1], firsts), ir.IntType(LANES))
        found = cgutils.alloca_once(builder, _PACK.vector)
        with builder.if_else(cgutils.is_null(builder, others)) as (one_row, several):
            with one_row:
                builder.store(spread(each[0]), found)
            with several:
                for lane, row in zip(_EACH_LANE, each, strict=True):
                    result = builder.insert_element(result, number(row), lane)
                builder.store(result, found)
        return builder.load(found)

    return _PACK(table, rows, column), lower


@intrinsic
def scatter(typing: Any, table: Any, rows: Any, column: Any, value: Any) -> Any:
    """`scatter(table, rows, column, value)`: the converse of `gather`. A negative row is none."""
    if not (isinstance(table, types.Array) and table.ndim == 2 and table.layout == "C"):
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(table)(context, builder, values[0])
        top = builder.gep(array.data, [context.cast(builder, values[2], column, types.intp)])
        width = builder.extract_value(array.shape, 1)
        for lane in _EACH_LANE:
            row, number = (builder.extract_element(values[k], lane) for k in (1, 3))
            with builder.if_then(builder.icmp_signed(">=", row, row.type(0)), likely=True):
                number = context.cast(builder, number, types.float64, table.dtype)
                builder.store(number, builder.gep(top, [builder.mul(row, width)]))

    return types.none(table, _ROWS, column, _PACK), lower


@intrinsic
def pack(typing: Any, value: Any) -> Any:
    """`pack(value)`: a number in every lane, or a pack, in double precision."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], value, _PACK)

    return _PACK(value), lower


@intrinsic
def rounded(typing: Any, value: Any, array: Any) -> Any:
    """`rounded(value, array)`: a number or a pack, in the precision of that lane array."""
    if (kind := _held_by(array)) is None:
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], value, kind)

    return kind(value, array), lower


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`where(mask, yes, no)`: lane by lane, as in NumPy."""
    kind = _widest(yes, no)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = _convert(context, builder, values[1], yes, kind)
        return builder.select(values[0], chosen, _convert(context, builder, values[2], no, kind))

    return kind(_MASK, yes, no), lower


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    """`any_lane(mask)`: whether it is true in some lane, for skipping work that none needs."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_MASK), lower


@intrinsic
def fused(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`fused(a, b, c)`: a b + c.

    Of two products in a sum, the compiler may fuse either, and not the same one in each copy of a
    loop. A case's last bits would then depend on which copy its neighbours sent it through.
    """
    kind = _widest(a, b, c)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return _llvm_function("fmuladd")(
            builder, *(_convert(context, builder, *p, kind) for p in pairs)
        )

    return kind(a, b, c), lower


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    """`sqrt(value)`: lane by lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _llvm_function("sqrt")(builder, values[0])

    return value(value), lower


@intrinsic
def prefetch(typing: Any, row: Any) -> Any:
    """`prefetch(row)`: start to bring a short row into the cache, without waiting for it."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array, word = context.make_array(row)(context, builder, values[0]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        size, first = (
            builder.mul(array.nitems, array.itemsize),
            builder.bitcast(array.data, cgutils.voidptr_t),
        )
        with cgutils.for_range_slice(builder, size.type(0), size, size.type(64)) as (byte, _):
            builder.call(function, [builder.gep(first, [byte]), word(0), word(2), word(1)])

    return types.none(row), lower


@inlined
def larger(a: Pack, b: Pack) -> Pack:
    """`a`, unless `b` is larger. So a NaN in `a` is kept."""
    return where(b > a, b, a)


@inlined
def smaller(a: Pack, b: Pack) -> Pack:
    return where(b < a, b, a)


@inlined
def clamp(value: Pack, low: Pack, high: Pack) -> Pack:
    return smaller(larger(value, low), high)
