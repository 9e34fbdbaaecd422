"""The compiled loops that write and read a set's record.

A record is float32 words: a step for each vector, then the set's shortest vector whole, then each
other vector's difference from that one as int16 multiples of its step. The whole vector's step is
0. Unlike float16, this has float32's range, and loses nothing to a set's distance from the origin.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from resight.domain.arrays import Floats, Ints
from resight.matching.sets import FAST_SUMS, set_distance

_CACHE_LINE, _MOST_PREFETCHED = 64, 4096


class Blocks(NamedTuple):
    """One run of words, held in several arrays. A record lies within one of them."""

    arrays: tuple[Floats, ...]
    firsts: Ints
    """The place of each array's first word."""


@njit(nogil=True, cache=True)
def record_words(counts: Any, dimensions: int) -> Any:
    return counts + dimensions + ((counts - 1) * dimensions + 1) // 2


@njit(nogil=True, cache=True, fastmath=FAST_SUMS)
def pack(vectors: Floats, counts: Ints, records: Floats) -> None:
    """Fill `records` from sets that lie one after another."""
    dimensions, halves, first, word = vectors.shape[1], records.view(np.int16), 0, 0
    for count in counts:
        whole, shortest = first, np.float32(np.inf)
        for row in range(first, first + count):
            length = np.float32(0)
            for d in range(dimensions):
                length += vectors[row, d] * vectors[row, d]
            if length < shortest:
                whole, shortest = row, length
        end, half = word + record_words(count, dimensions), 2 * (word + count + dimensions)
        records[end - 1] = records[word + whole - first] = 0  # the last may be half unused
        for d in range(dimensions):
            records[np.uint64(word + count + d)] = vectors[whole, d]
        for row in range(first, first + count):
            if row != whole:
                records[word + row - first] = _round(vectors, row, whole, halves, half)
                half += dimensions
        first, word = first + count, end


@njit(nogil=True, cache=True, fastmath=True)
def _round(vectors: Floats, row: int, whole: int, halves: Any, half: int) -> float:
    """Write the multiples, and return the step: a power of two, so whole numbers stay whole."""
    widest = np.int32(1 << 27)  # positive floats sort as their bits do, and that loop is quicker
    for d in range(vectors.shape[1]):
        widest = max(widest, np.float32(abs(vectors[row, d] - vectors[whole, d])).view(np.int32))
    step = math.ldexp(1.0, math.frexp(np.int32(widest).view(np.float32) / 32767)[1])
    per_step = np.float32(1 / step)
    for d in range(vectors.shape[1]):
        multiple = np.rint((vectors[row, d] - vectors[whole, d]) * per_step)
        halves[np.uint64(half + d)] = np.int32(multiple)
    return step


@njit(nogil=True, cache=True, inline="always")
def _unpack_one(blocks: Blocks, place: int, count: int, vectors: Floats, first: int) -> None:
    block = _block_of(blocks.firsts, place)
    words, word, dimensions = blocks.arrays[block], place - blocks.firsts[block], vectors.shape[1]
    halves, base, half = words.view(np.int16), word + count, 2 * (word + count + dimensions)
    for row in range(count):
        step = words[word + row]
        if step:
            for d in range(dimensions):  # an unsigned index needs no check for wrapping round
                difference = step * np.float32(halves[np.uint64(half + d)])
                vectors[first + row, d] = words[np.uint64(base + d)] + difference
            half += dimensions
        else:
            for d in range(dimensions):
                vectors[first + row, d] = words[np.uint64(base + d)]


@njit(nogil=True, cache=True)
def unpack(blocks: Blocks, places: Ints, counts: Ints, dimensions: int) -> Floats:
    vectors, first = np.empty((counts.sum(), dimensions), np.float32), 0
    for index, place in enumerate(places):
        _unpack_one(blocks, place, counts[index], vectors, first)
        first += counts[index]
    return vectors


@njit(nogil=True, cache=True)
def rounded(vectors: Floats) -> Floats:
    """One set, packed and unpacked again."""
    words, back = np.empty(record_words(*vectors.shape), np.float32), np.empty_like(vectors)
    pack(vectors, np.full(1, len(vectors)), words)
    _unpack_one(Blocks((words,), np.zeros(1, np.int64)), 0, len(vectors), back, 0)
    return back


@njit(nogil=True, cache=True)
def gather(blocks: Blocks, places: Ints, sizes: Ints, records: Floats) -> None:
    first = 0
    for index, place in enumerate(places):
        block = _block_of(blocks.firsts, place)
        words, start = blocks.arrays[block], place - blocks.firsts[block]
        for word in range(sizes[index]):
            records[np.uint64(first + word)] = words[np.uint64(start + word)]
        first += sizes[index]


@njit(nogil=True, cache=True)
def checksums(records: Floats, sizes: Ints) -> Ints:
    """Of each record, which is 0 for one of zeros."""
    sums, words, first = np.zeros(len(sizes), np.int64), records.view(np.uint32), 0
    for index, size in enumerate(sizes):
        total = np.int64(0)
        for word in range(size):
            total += np.int64(words[np.uint64(first + word)])
        sums[index], first = total, first + size
    return sums


@njit(nogil=True, cache=True)
def distances(
    probe: Floats, blocks: Blocks, places: Ints, counts: Ints, chosen: Ints, minimum: bool
) -> Floats:
    places, counts = places[chosen], counts[chosen]
    found, room = np.empty(len(places), np.float32), np.empty(len(probe), np.float32)
    vectors = np.empty((counts.max() if len(counts) else 0, probe.shape[1]), np.float32)
    starts = np.array([np.int64(array.ctypes.data) for array in blocks.arrays])
    for index, place in enumerate(places):
        if index + 1 < len(places):  # a shortlist is scattered, so much of its time is waiting
            block = _block_of(blocks.firsts, places[index + 1])
            address = starts[block] + 4 * (places[index + 1] - blocks.firsts[block])
            size = 4 * record_words(counts[index + 1], probe.shape[1]) + _CACHE_LINE
            for offset in range(0, min(size, _MOST_PREFETCHED), _CACHE_LINE):
                _prefetch(address + offset)  # type: ignore[call-arg]  # Numba gives the first
        _unpack_one(blocks, place, counts[index], vectors, 0)
        found[index] = set_distance(probe, vectors, 0, counts[index], minimum, False, room)
    return found


@njit(nogil=True, cache=True, inline="always")
def _block_of(firsts: Ints, place: int) -> int:
    block = -1
    for index in range(len(firsts)):
        block += firsts[index] <= place
    return block


@intrinsic
def _prefetch(_typing: Any, address: Any) -> Any:
    """A hint to the processor, which no address can make fail."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, keep_close, data = number(0), number(3), number(1)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), for_reading, keep_close, data])

    return types.void(types.int64), emit
