"""Comparing whole frames: the 40-byte signatures, in all eight orientations, and previews pixel by pixel."""

from libc.stdint cimport int16_t, int64_t

include "copy_planes.pxi"

cdef enum:
    FRAME_CELLS = 36
    CELL_PAIRS = 18
    FRAME_BYTES = 40
    ORIENTATIONS = 8
    LEAF_SIZE = 16
    BLOCK = 6

# Added to each sum of squares, so that two blank frames correlate perfectly.
cdef float BLANK = 2 * FRAME_CELLS


cdef inline int _city_block(const uint8_t* a, const uint8_t* b) noexcept nogil:
    cdef int total = i32x8_sum(i32x8_city_block(u8x32_load(a), u8x32_load(b))), i
    for i in range(32, FRAME_BYTES):
        total += a[i] - b[i] if a[i] > b[i] else b[i] - a[i]
    return total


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
