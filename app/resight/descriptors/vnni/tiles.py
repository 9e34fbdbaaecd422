"""Attention's float products, which are so small that BLAS takes twice as long over them."""

from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from resight.domain.arrays import Floats

ROWS, COLUMNS = 8, 16
"""Of a tile, whose sums stay in registers. A product's shape must be a multiple of it."""


@njit(nogil=True, cache=True)
def multiply(left: Floats, right: Floats, into: Floats) -> None:
    """`into = left @ right`, leaving out columns that either has to spare."""
    if len(into) % ROWS or into.shape[1] % COLUMNS or len(left) < len(into):
        raise ValueError("the product is not of whole tiles")
    if left.shape[1] < len(right) or right.shape[1] < into.shape[1]:
        raise ValueError("a factor has too few columns")
    if right.strides[1] != 4 or into.strides[1] != 4:
        raise ValueError("rows must be contiguous")
    for row in range(0, len(into), ROWS):
        for column in range(0, into.shape[1], COLUMNS):
            _tile(left, right, into, row, column)  # type: ignore[call-arg]  # Numba gives the first


@intrinsic
def _tile(_: Any, left: Any, right: Any, into: Any, row: Any, column: Any) -> Any:
    """Numba would keep the sums in memory, so this loop is given to LLVM in its own terms."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> None:
        kinds, lane, lanes = signature.args, ir.IntType(32), ir.VectorType(ir.FloatType(), COLUMNS)
        arrays = [context.make_array(kinds[n])(context, builder, given[n]) for n in range(3)]
        rows = [builder.add(given[3], given[3].type(n)) for n in range(ROWS)]

        def place(n: int, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, kinds[n], arrays[n], index)

        def lanes_at(n: int, row: Any) -> Any:
            return builder.bitcast(place(n, row, given[4]), lanes.as_pointer())

        sums = [cgutils.alloca_once_value(builder, lanes(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as term:
            values = builder.load(lanes_at(1, term.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                factor = builder.load(place(0, row, term.index))
                first = builder.insert_element(lanes(None), factor, lane(0))
                spread = builder.shuffle_vector(first, first, ir.VectorType(lane, COLUMNS)(None))
                product = builder.fmul(spread, values, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), lanes_at(2, row), align=4)

    return types.void(left, right, into, row, column), emit
