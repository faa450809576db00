"""Searching frames, the 40-byte summaries of whole pictures: by correlation for a query, by a tree for duplicates."""

from libc.math cimport sqrtf
from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport calloc, free

from cbir_core.simd cimport *

cdef enum:
    FRAME_CELLS = 36
    CELL_PAIRS = 18
    FRAME_BYTES = 40
    ORIENTATIONS = 8
    # A search gives up after this many nodes, which keeps a crowd of look-alikes from costing N x N.
    MAX_VISITS = 4096
    MAX_NEIGHBOURS = 64
    # Coprime with FRAME_BYTES, so that successive levels of the tree split on cells that lie far apart.
    AXIS_STEP = 13

# Added to each sum of squares, so that two blank frames correlate perfectly.
cdef float BLANK = 2 * FRAME_CELLS


cdef inline int _distance(const uint8_t* a, const uint8_t* b, int reach) noexcept nogil:
    """The city-block distance, or -1 if any byte differs by more than `reach`."""
    cdef int total = 0, i
    cdef uint8_t widest = 0, gap
    for i in range(FRAME_BYTES):
        gap = max(a[i], b[i]) - min(a[i], b[i])
        total, widest = total + gap, max(widest, gap)
    return total if widest <= reach else -1


cdef inline float _spread(const uint8_t* frame, int* total) noexcept nogil:
    cdef int squares = 0, i
    total[0] = 0
    for i in range(FRAME_CELLS):
        total[0] += frame[i]
        squares += frame[i] * frame[i]
    return <float>(squares * FRAME_CELLS - total[0] * total[0]) / FRAME_CELLS + BLANK


def correlate(const uint8_t[:, ::1] probes not None, const uint8_t[:, ::1] frames not None, float[::1] out not None):
    """Fill `out` with each frame's highest correlation with any of eight probes, less a little for other colours."""
    if probes.shape[0] != ORIENTATIONS or not probes.shape[1] == frames.shape[1] == FRAME_BYTES:
        raise ValueError(f"there must be {ORIENTATIONS} probes, and they and the frames have {FRAME_BYTES} bytes")
    if out.shape[0] != frames.shape[0]:
        raise ValueError("the output must have a place for each frame")
    # Lane j holds a pair of probe j's cells, so one multiply-add serves two cells of all eight probes.
    cdef int16_t[CELL_PAIRS][2 * ORIENTATIONS] pairs
    cdef const uint8_t* frame
    cdef i32x8 dots
    cdef i16x16 cells
    cdef Py_ssize_t n
    cdef int probe_total, total, tint, i, j
    cdef float probe_spread = _spread(&probes[0, 0], &probe_total), spread, covariance
    with nogil:
        for i in range(FRAME_CELLS):
            for j in range(ORIENTATIONS):
                pairs[i // 2][2 * j + i % 2] = probes[j, i]
        for n in range(frames.shape[0]):
            frame, dots, tint = &frames[n, 0], i32x8_splat(0), 0
            for i in range(CELL_PAIRS):
                cells = i16x16_from_i32_bits(i32x8_splat(frame[2 * i] | frame[2 * i + 1] << 16))
                dots = i32x8_add(dots, i32x8_dot_pairs(cells, i16x16_load(pairs[i])))
            for i in range(FRAME_CELLS, FRAME_BYTES):
                tint += max(frame[i] - probes[0, i], probes[0, i] - frame[i])
            spread = _spread(frame, &total)
            covariance = <float>(i32x8_highest(dots) * FRAME_CELLS - total * probe_total) / FRAME_CELLS + BLANK
            out[n] = covariance / sqrtf(spread * probe_spread) - tint * <float>1e-5


cdef class KeyTree:
    """A k-d tree of some rows of `keys`, which starts empty. Threads may search it at once, but not during `insert`."""

    cdef const uint8_t[:, ::1] keys
    # Links are rows plus one. Row r's two are at 2r + 2 and 2r + 3, and the root's is at 0.
    cdef uint32_t* links
    cdef uint8_t* inserted

    def __cinit__(self, const uint8_t[:, ::1] keys not None):
        if keys.shape[1] != FRAME_BYTES or keys.shape[0] >= 1 << 30:
            raise ValueError(f"there must be fewer than 2**30 keys, of {FRAME_BYTES} bytes each")
        self.keys = keys
        self.links = <uint32_t*>calloc(2 * keys.shape[0] + 2, sizeof(uint32_t))
        self.inserted = <uint8_t*>calloc(keys.shape[0] + 1, 1)
        if not (self.links and self.inserted):
            raise MemoryError()

    def __dealloc__(self):
        free(self.links)
        free(self.inserted)

    cdef const uint8_t* _key(self, Py_ssize_t row) except NULL:
        if not 0 <= row < self.keys.shape[0]:
            raise IndexError(f"there is no row {row}")
        return &self.keys[row, 0]

    def insert(self, Py_ssize_t row):
        cdef const uint8_t* key = self._key(row)
        cdef uint32_t* link = self.links
        cdef uint32_t coin = <uint32_t>row
        cdef int axis = 0, gap
        if self.inserted[row]:
            return
        while link[0]:
            # A tie goes either way, so that equal keys make a tree and not a chain.
            gap, coin = key[axis] - self.keys[link[0] - 1, axis], coin * 1664525U + 1013904223U
            link = self.links + 2 * link[0] + (gap > 0 or (gap == 0 and coin >> 31 == 1))
            axis = (axis + AXIS_STEP) % FRAME_BYTES
        link[0], self.inserted[row] = <uint32_t>row + 1, True

    def nearest(self, Py_ssize_t row, int reach, int count):
        """Up to `count` inserted rows that are within `reach` of a row in every byte, by distance and then by row."""
        if not 0 < count <= MAX_NEIGHBOURS:
            raise ValueError(f"count must lie in 1..{MAX_NEIGHBOURS}, not {count}")
        cdef const uint8_t* key = self._key(row)
        cdef const uint8_t* other
        # Each is a distance in its high half and a row in its low one.
        cdef int64_t[MAX_NEIGHBOURS + 1] best
        cdef uint32_t[MAX_VISITS + 2] nodes
        cdef uint8_t[MAX_VISITS + 2] axes
        cdef uint32_t node, child
        cdef int64_t distance
        cdef int pending = self.links[0] != 0, visits = 0, found = 0, axis, gap, i
        nodes[0], axes[0] = self.links[0], 0
        with nogil:
            while pending and visits < MAX_VISITS:
                pending, visits = pending - 1, visits + 1
                node, axis = nodes[pending], axes[pending]
                other = &self.keys[node - 1, 0]
                distance, gap = _distance(key, other, reach), key[axis] - other[axis]
                if distance >= 0:
                    i, best[found] = found, distance << 32 | (node - 1)
                    while i and best[i] < best[i - 1]:
                        best[i], best[i - 1] = best[i - 1], best[i]
                        i -= 1
                    found = min(found + 1, count)
                # The far side goes on the stack first, so that the near one is searched first.
                for i in range(0 if -reach <= gap <= reach else 1, 2):
                    child = self.links[2 * node + ((gap > 0) == i)]
                    nodes[pending], axes[pending] = child, (axis + AXIS_STEP) % FRAME_BYTES
                    pending += child != 0
        return [best[i] & 0xFFFFFFFFU for i in range(found)]
