# mypy: ignore-errors
"""Count and add the bits of `vectors`, by the best instructions that the processor has."""

from functools import reduce

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from traitfuse.matchers.vectors import I32, SHORTS, WHOLE, call_llvm

_BYTES = ir.VectorType(ir.IntType(8), 2 * SHORTS)


def _has_popcount(context):
    """For vectors. x86 gained it with AVX-512, and LLVM spends nine steps to do without."""
    triple, _, features = context.codegen().magic_tuple()
    return not triple.startswith("x86") or "+avx512bitalg" in features


def _counted_by_adders(builder, words):
    """Full adders leave a third as many vectors to count, and bytes are counted sooner."""
    if not words:
        return _BYTES(None)
    carries = []
    while len(words) > 2:
        a, b, c, *words = words
        odd = builder.xor(a, b)
        words.insert(0, builder.xor(odd, c))
        carries.append(builder.or_(builder.and_(a, b), builder.and_(odd, c)))
    twos = _counted_by_adders(builder, carries)
    counts = (call_llvm(builder, "ctpop", builder.bitcast(word, _BYTES)) for word in words)
    return reduce(builder.add, counts, builder.add(twos, twos))


@intrinsic
def bits_in(_, vectors):
    """The sum of the popcounts of a tuple of up to 31 vectors of shorts or of wholes."""

    def build(context, builder, signature, values):
        words = cgutils.unpack_tuple(builder, values[0])
        if _has_popcount(context):
            return reduce(builder.add, (call_llvm(builder, "ctpop", word) for word in words))
        sums = _counted_by_adders(builder, words)
        while (bits := sums.type.element.width) < vectors.dtype.lane.bitwidth:
            wide = ir.VectorType(ir.IntType(2 * bits), sums.type.count // 2)
            pairs = builder.bitcast(sums, wide)
            low, high = wide([2**bits - 1] * wide.count), wide([bits] * wide.count)
            sums = builder.add(builder.and_(pairs, low), builder.lshr(pairs, high))
        return sums

    return vectors.dtype(vectors), build


def _has_ternary_logic(context):
    """Any function of three bits in one step, which LLVM does not find for a carry."""
    return "+avx512f" in context.codegen().magic_tuple()[2]


@intrinsic
def full_add(_, first, second, third, flip):
    """Each bit's sum and carry, of three wholes. A literal `flip` of -1 inverts the third."""
    if not isinstance(flip, types.IntegerLiteral):
        return None

    def build(context, builder, signature, values):
        a, b, c, _ = values
        if _has_ternary_logic(context):
            kind = ir.FunctionType(a.type, [a.type] * 3 + [I32])
            logic = cgutils.get_or_insert_function(
                builder.module, kind, "llvm.x86.avx512.pternlog.d.512"
            )
            digit = builder.call(logic, [c, a, b, I32(0x69 if flip.literal_value else 0x96)])
            carry = builder.call(logic, [a, digit, b, I32(0xB2)])  # most of a, b and not the digit
        else:
            odd = builder.xor(b, builder.not_(c) if flip.literal_value else c)
            digit, carry = builder.xor(a, odd), builder.xor(b, builder.and_(odd, builder.xor(a, b)))
        return context.make_tuple(builder, signature.return_type, [digit, carry])

    return types.UniTuple(WHOLE, 2)(first, second, third, flip), build
