# mypy: ignore-errors
"""512-bit vectors for Numba kernels: 16 reals, 16 wholes (int32) or 32 shorts (int16).

Numba widens every integer to 64 bits, keeps arrays in memory, and does not vectorise short loops.
These types stay in registers: LLVM lowers each to one AVX-512 register, two AVX2 or four NEON ones.
Scalars mix freely with vectors. Only `gather` checks bounds. Numba's intrinsics cannot be typed,
so mypy passes over this file.
"""

import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from traitfuse.core.compute import inlined

WIDTH, SHORTS = 16, 32
I32 = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, lane):
        self.lane, self.width, self.real = lane, 512 // lane.bitwidth, lane == types.float32
        super().__init__(name=f"Vector({lane})")

    @property
    def llvm(self):
        element = ir.FloatType() if self.real else ir.IntType(self.lane.bitwidth)
        return ir.VectorType(element, self.width)


_REAL, WHOLE, _SHORT = _Vector(types.float32), _Vector(types.int32), _Vector(types.int16)
_INTEGERS = {types.int32: WHOLE, types.int16: _SHORT}
_WIDE_SHORTS = ir.VectorType(I32, SHORTS)


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, vector):
        super().__init__(manager, vector, vector.llvm)


def call_llvm(builder, name, *values, flags=()):
    """One of LLVM's own vector functions. Those that reduce give one lane."""
    vector = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    result = vector.element if name.startswith("vector.reduce") else vector
    kind = ir.FunctionType(result, [value.type for value in values])
    symbol = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, symbol)
    return builder.call(function, values, fastmath=flags)


def _shuffle(builder, vector, order):
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(order))(order))


def _spread(context, builder, value, given, vector):
    if isinstance(given, _Vector):
        return value
    lane = context.cast(builder, value, given, vector.lane)
    return _shuffle(
        builder, builder.insert_element(vector.llvm(None), lane, I32(0)), [0] * vector.width
    )


def _address(context, builder, kind, array, index, lanes):
    data = context.make_array(kind)(context, builder, array).data
    target = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


@inlined
def aligned(size: int, kind: Any) -> Any:
    """A flat, unset array that starts on a cache line. Numba's may split each vector in two."""
    wider = np.empty(size + 64, kind)
    first = -np.int64(wider.ctypes.data) % 64 // wider.itemsize
    return wider[first : first + size]


@intrinsic
def load(_, array, index):
    """The values from flat `index` on, of a contiguous array. Those of uint16 turn real."""
    vector = _INTEGERS.get(array.dtype, _REAL)

    def build(context, builder, signature, values):
        lanes = builder.load(_address(context, builder, array, *values, vector.width), align=1)
        return builder.uitofp(lanes, _REAL.llvm) if array.dtype == types.uint16 else lanes

    return vector(array, types.intp), build


@intrinsic
def load_eight(_, array, index, step):
    """A tuple of `load` at `index`, `index` + `step`, and so on."""
    return _eight(
        array, lambda context, builder, place, vector: builder.load(place(vector.width), align=1)
    )


@intrinsic
def splat_eight(_, array, index, step):
    """A tuple of the values at those places, each in every lane."""

    def one(context, builder, place, vector):
        return _shuffle(builder, builder.load(place(1), align=1), [0] * vector.width)

    return _eight(array, one)


def _eight(array, one):
    vector = _INTEGERS[array.dtype]

    def build(context, builder, signature, values):
        data, index, step = values
        places = (builder.add(index, builder.mul(step, step.type(k))) for k in range(8))
        found = [
            one(context, builder, partial(_address, context, builder, array, data, at), vector)
            for at in places
        ]
        return context.make_tuple(builder, signature.return_type, found)

    return types.UniTuple(vector, 8)(array, types.intp, types.intp), build


@intrinsic
def store(_, array, index, vector):
    def build(context, builder, signature, values):
        target = _address(context, builder, array, *values[:2], vector.width)
        builder.store(values[2], target, align=1)

    return types.void(array, types.intp, vector), build


@intrinsic
def prefetch(_, array, index):
    """Start to fetch flat `index` into the second cache. It may lie outside the array."""

    def build(context, builder, signature, values):
        place = builder.bitcast(_address(context, builder, array, *values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, I32, I32, I32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
        builder.call(function, [place, I32(0), I32(2), I32(1)])

    return types.void(array, types.intp), build


@intrinsic
def gather(_, array, places):
    """The values of a flat, non-empty uint16 array. A place outside it reads the last one."""

    def build(context, builder, signature, values):
        source = context.make_array(array)(context, builder, values[0])
        last = _spread(context, builder, source.nitems, types.intp, WHOLE)
        last = builder.sub(last, WHOLE.llvm([1] * WIDTH))
        # Both comparisons fail on NaN, whose conversion would be undefined.
        sane = builder.and_(
            builder.fcmp_ordered(">=", values[1], _REAL.llvm([0.0] * WIDTH)),
            builder.fcmp_ordered("<", values[1], builder.sitofp(last, _REAL.llvm)),
        )
        index = builder.select(sane, builder.fptosi(values[1], WHOLE.llvm), last)
        found = ir.VectorType(ir.IntType(16), WIDTH)(None)
        for lane in map(I32, range(WIDTH)):
            item = builder.load(builder.gep(source.data, [builder.extract_element(index, lane)]))
            found = builder.insert_element(found, item, lane)
        return builder.uitofp(found, _REAL.llvm)

    return _REAL(array, _REAL), build


def _filled(value, vector):
    return vector(value), lambda context, builder, _, v: _spread(
        context, builder, *v, value, vector
    )


@intrinsic
def splat(_, value):
    """One number in every lane: whole for an integer, else real."""
    return _filled(value, WHOLE if isinstance(value, types.Integer) else _REAL)


@intrinsic
def shorts(_, value):
    """The low 16 bits of an integer in every lane."""
    return _filled(value, _SHORT)


@intrinsic
def ramp(_):
    """0, 1, ... 15."""
    return _REAL(), lambda *_: _REAL.llvm([float(lane) for lane in range(WIDTH)])


@intrinsic
def slide(_, vector, step):
    """Lane i takes lane i + step, and the end lanes repeat. `step` is a literal."""
    if not isinstance(step, types.IntegerLiteral):
        return None
    order = [min(max(k + step.literal_value, 0), vector.width - 1) for k in range(vector.width)]
    return vector(vector, step), lambda _, builder, __, values: _shuffle(builder, values[0], order)


@intrinsic
def scaled(_, vector, factor):
    """Shorts × factor / 1024, rounded down, for lanes between -512 and 511."""

    def build(context, builder, signature, values):
        raised = builder.shl(values[0], _SHORT.llvm([6] * SHORTS))
        product = builder.mul(*(builder.sext(v, _WIDE_SHORTS) for v in (raised, values[1])))
        return builder.trunc(builder.ashr(product, _WIDE_SHORTS([16] * SHORTS)), _SHORT.llvm)

    return _SHORT(_SHORT, _SHORT), build


def _unary(on_reals, on_integers=None, result=lambda vector: vector):
    def typer(_, vector):
        emit = on_reals if vector.real else on_integers
        return result(vector)(vector), lambda _, builder, __, values: emit(builder, *values)

    return intrinsic(typer)


def _calling(name, *constants, flags=()):
    return lambda builder, *values: call_llvm(builder, name, *values, *constants, flags=flags)


total = _unary(
    lambda builder, v: call_llvm(
        builder, "vector.reduce.fadd", v.type.element(0), v, flags=["reassoc"]
    ),
    lambda builder, v: call_llvm(builder, "vector.reduce.add", builder.sext(v, _WIDE_SHORTS)),
    lambda vector: types.float32 if vector.real else types.int32,
)
peak = _unary(
    _calling("vector.reduce.fmax", flags=["nnan"]),
    _calling("vector.reduce.smax"),
    lambda vector: vector.lane,
)
real = _unary(None, lambda builder, v: builder.sitofp(v, _REAL.llvm), lambda _: _REAL)
magnitude = _unary(_calling("fabs"), _calling("abs", cgutils.false_bit))
floor, nearest, root = (_unary(_calling(name)) for name in ("floor", "rint", "sqrt"))


def larger(first: Any, second: Any) -> Any:
    """The greater of the two, lane by lane."""


def smaller(first: Any, second: Any) -> Any:
    """The lesser of the two, lane by lane."""


def below(first: Any, second: Any) -> Any:
    """1 in the lanes where the first is less, and 0 in the others."""


def _binary(functions, on_reals, on_integers=None):
    def typer(first, second):
        vectors = {kind for kind in (first, second) if isinstance(kind, _Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def build(context, builder, signature, values):
        vector = signature.return_type
        pairs = zip(values, signature.args, strict=True)
        emit = on_reals if vector.real else on_integers
        return emit(builder, *(_spread(context, builder, *pair, vector) for pair in pairs))

    for function in functions:
        type_callable(function)(lambda _: typer)
        for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
            lower_builtin(function, *kinds)(build)


def _fusable(emit):
    return lambda builder, first, second: emit(builder, first, second, flags=["contract"])


def _choosing(relation):
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


_binary([operator.add, operator.iadd], _fusable(ir.IRBuilder.fadd), ir.IRBuilder.add)
_binary([operator.sub, operator.isub], _fusable(ir.IRBuilder.fsub), ir.IRBuilder.sub)
_binary([operator.mul, operator.imul], _fusable(ir.IRBuilder.fmul), ir.IRBuilder.mul)
_binary([operator.truediv], ir.IRBuilder.fdiv)
_binary([operator.and_], None, ir.IRBuilder.and_)
_binary([operator.or_], None, ir.IRBuilder.or_)
_binary([operator.rshift], None, ir.IRBuilder.lshr)
_binary([operator.xor], None, ir.IRBuilder.xor)
_binary([larger], _choosing(">"), _calling("smax"))
_binary([smaller], _choosing("<"), _calling("smin"))
_binary([below], lambda builder, a, b: builder.uitofp(builder.fcmp_ordered("<", a, b), _REAL.llvm))
