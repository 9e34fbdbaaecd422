"""Sets' points in FAISS, as 4-bit fast-scan codes filed by cell: a cheap guess at what is near."""

from concurrent.futures import CancelledError
from threading import Event
from typing import Any

import faiss
import numpy as np
from numba import njit
from numpy.typing import NDArray

from resight.domain.arrays import Flags, Floats, Ints
from resight.index.codebook import Codebook, sample_of
from resight.index.packed import PackedSets
from resight.index.points import Points
from resight.index.sharing import SharedLock
from resight.matching.sets import Sets
from resight.media.threads import each_in_shares

TRAINING_SETS_A_CELL = 32
RESTORING_SETS_A_CELL = 96
TRIALS, TRIAL_NEIGHBOURS, TRIAL_PERCENTILE = 256, 16, 99.5

# In values. By default a few hundred points find their cells one by one, at a third of the speed.
faiss.cvar.distance_compute_blas_threshold = 4_096

Codes = NDArray[Any]
"""[sets, 3] of `code_type`: each set's mean and two views."""


def code_type(codebook: Codebook) -> np.dtype[Any]:
    """Cells count from 1 here, so that zeros stand for no point."""
    return np.dtype([("cell", "<u2"), ("code", "u1", (codebook.quantiser.code_size,))])


class Shortlister:
    """Covers the first `size` slots."""

    def __init__(self, codebook: Codebook, centres: Floats, codes: Codes | None = None) -> None:
        self.codebook, self.cells = codebook, len(centres)
        self._centres, self._lock = faiss.IndexFlatL2(centres.shape[1]), SharedLock()
        self._centres.add(centres)
        codes = np.zeros((0, 3), code_type(codebook)) if codes is None else codes
        self._means, self._views = self._filed(codes[:, :1]), self._filed(codes[:, 1:])
        self.size = len(codes)
        self.reach = self.cells
        """How many cells around one of the gallery's own sets hold nearly all its neighbours."""
        self._first_codes: Codes | None = None

    @classmethod
    def train(cls, sets: PackedSets, stop: Event) -> "Shortlister":
        """Raise CancelledError soon after `stop` is set."""
        _one_thread()
        codebook, cells = Codebook.train(sets), max(1, int(len(sets) ** 0.5 / 2))
        means = _means(codebook, sample_of(sets, TRAINING_SETS_A_CELL * cells))
        clusters = faiss.Kmeans(means.shape[1], cells, niter=10, min_points_per_centroid=1)
        clusters.train(means)
        codes = cls(codebook, clusters.centroids)._encode(sets, stop)
        shortlister = cls(codebook, clusters.centroids, codes)
        shortlister._first_codes = codes
        shortlister._measure_reach(means[:: max(1, len(means) // TRIALS)], codes["cell"][:, 0] - 1)
        return shortlister

    @classmethod
    def restore(
        cls, codebook: Codebook, count: int, codes: Codes, sets: PackedSets
    ) -> "Shortlister":
        """With `count` cells. A centre can be one person's likeness, so none is ever saved."""
        _one_thread()
        centres = np.zeros((count, len(codebook.rotation)), np.float32)
        if codes["cell"].max(initial=0) > len(centres):
            raise ValueError("a code names a cell that there is not")
        cells = np.ascontiguousarray(codes["cell"][:, 0])
        ends = np.cumsum(np.bincount(cells, minlength=len(centres) + 1))
        for cell, slots in enumerate(np.split(cells.argsort(kind="stable"), ends[:-1])[1:]):
            if len(slots):
                members = sample_of(sets.subset(slots), RESTORING_SETS_A_CELL)
                centres[cell] = _means(codebook, members).mean(0)
        return cls(codebook, centres, codes)

    def extend(self, sets: PackedSets) -> None:
        """Cover the sets beyond `size`. FAISS cannot add during a search, so each add is brief."""
        _one_thread()
        for _, part in sets.subset(slice(self.size, None)).in_parts():
            means, parted, views = self._points(part)
            with self._lock.writing():
                self._means.add_with_ids(means, self.size + np.arange(len(means)))
                self._views.add_with_ids(views, self.size + parted.repeat(2))
                self.size += len(means)

    def codes(self, sets: PackedSets, first: int) -> Codes:
        """Those from `first` on, for `restore`. Training's own are handed over only once."""
        ready, self._first_codes = self._first_codes, None
        if ready is None:
            return self._encode(sets.subset(slice(first, None)))
        rest = self._encode(sets.subset(slice(max(first, len(ready)), None)))
        return np.concatenate([ready[first : len(sets)], rest])

    def points_of(self, probe: Floats, *, by_view: bool) -> Floats:
        """Where to look for a probe's neighbours: at its mean or, if it has two, at its views."""
        _one_thread()
        if by_view:
            mean, parted, views = self._points(Sets.of([probe]))
            return views if len(parted) else mean
        return self.codebook.rotated(probe.mean(0, keepdims=True))

    def nearest(
        self, points: Floats, count: int, cells: int, allowed: Flags | None, *, by_view: bool
    ) -> Ints:
        """Up to `count` allowed slots in that many cells around each point, nearest first."""
        options = faiss.SearchParametersIVF(nprobe=cells)
        if allowed is not None:
            bitmap = np.packbits(allowed, bitorder="little")
            options.sel = selector = faiss.IDSelectorBitmap(bitmap)  # noqa: F841  FAISS borrows it
        with self._lock.reading():
            if not by_view:
                slots: Ints = self._means.search(points, count, params=options)[1][0]
                return slots[slots >= 0]

            def search(index: Any) -> Any:
                _one_thread()
                return index.search(points, count * 3 // 4, params=options)

            found = each_in_shares(search, [self._means, self._views], least=1)
        gaps, slots = (np.concatenate(part).ravel() for part in zip(*found, strict=True))
        return _each_once(slots[gaps.argsort(kind="stable")], self.size)[:count]

    def farthest_cell(self, points: Floats, sets: PackedSets) -> int:
        """How many cells around the points it takes to hold the means of all these sets."""
        cells = self._centres.assign(_means(self.codebook, sets), 1)[:, 0]
        return int(self._ranks(points)[:, cells].min(0).max())

    def _measure_reach(self, points: Floats, cells: NDArray[Any]) -> None:
        everywhere = faiss.SearchParametersIVF(nprobe=self.cells)
        near = self._means.search(points, min(self.size, TRIAL_NEIGHBOURS), params=everywhere)[1]
        ranks = np.take_along_axis(self._ranks(points), cells[near], axis=1)
        self.reach = int(np.ceil(np.percentile(ranks, TRIAL_PERCENTILE)))

    def _ranks(self, points: Floats) -> Ints:
        """[points, cells]: each cell's place in order of nearness, from 1."""
        ranks: Ints = self._centres.assign(points, self.cells).argsort(1) + 1
        return ranks

    def _encode(self, sets: PackedSets, stop: Event | None = None) -> Codes:
        _one_thread()
        codes = np.zeros((len(sets), 3), code_type(self.codebook))
        for first, part in sets.in_parts():
            if stop and stop.is_set():
                raise CancelledError
            means, parted, views = self._points(part)
            codes[first : first + len(means), 0] = self._encoded(means)
            codes[first + parted, 1:] = self._encoded(views).reshape(-1, 2)
        return codes

    def _points(self, sets: Sets) -> tuple[Floats, Ints, Floats]:
        """Return the means, which sets have two views, and those views in turn. All are rotated."""
        points, rotated = Points.of(sets), self.codebook.rotated
        parted = np.flatnonzero(points.gains > self.codebook.least_gain)
        views = points.views[parted].reshape(-1, sets.vectors.shape[1])
        return rotated(points.means), parted, rotated(views)

    def _encoded(self, points: Floats) -> Codes:
        codes = np.empty(len(points), code_type(self.codebook))
        codes["cell"] = self._centres.assign(points, 1)[:, 0] + 1
        codes["code"] = self.codebook.quantiser.compute_codes(points)
        return codes

    def _filed(self, codes: Codes) -> Any:
        """Fast scan takes no ready-made codes, but it can be converted from an index that does."""
        quantiser = self.codebook.quantiser
        plain = faiss.IndexIVFPQ(self._centres, quantiser.d, self.cells, quantiser.M, 4)
        plain.by_residual, plain.pq, plain.is_trained = False, quantiser, True
        slots, columns = np.nonzero(codes["cell"])
        present = codes[slots, columns]
        cells = (present["cell"] - 1)[:, None].view(np.uint8)[:, : plain.coarse_code_size()]
        plain.add_sa_codes(np.hstack([cells, present["code"]]), np.ascontiguousarray(slots))
        fast = faiss.IndexIVFPQFastScan(plain)
        fast.orig_invlists = None
        return fast


@njit(nogil=True, cache=True)
def _each_once(slots: Ints, size: int) -> Ints:
    """In their order, without the -1 that FAISS fills a short answer with."""
    seen, first = np.zeros(size // 8 + 1, np.uint8), np.zeros(len(slots), np.bool_)
    for place, slot in enumerate(slots):
        if slot >= 0 and not seen[slot >> 3] & 1 << (slot & 7):
            seen[slot >> 3] |= 1 << (slot & 7)
            first[place] = True
    return slots[first]


def _means(codebook: Codebook, sets: PackedSets) -> Floats:
    return codebook.rotated(np.concatenate([part.means() for _, part in sets.in_parts()]))


def _one_thread() -> None:
    """It holds for the caller's thread only. Requests already run side by side."""
    faiss.omp_set_num_threads(1)
