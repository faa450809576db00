"""The distance between two outlines, by aligning their height functions.

Each point of a contour is described by how far six others, ahead and behind, lie above its tangent. That is blind to
position, angle and size. Dynamic programming then matches every second point of one contour to a point of the other,
in order and with some stretching, at the least total difference. The path may begin anywhere, so one pass tries
every starting point, one to a lane; a second pass tries the mirror image.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memset

from cbir_core.simd cimport *

include "outline_record.pxi"

cdef enum:
    N_HEIGHTS = 6
    HEIGHT_GAIN = 56  # levels to a root-mean-square height
    STRETCH_COST = 40  # for a step of one or three points in place of two
    LEVELS_PER_UNIT = 100  # the mean difference in height that is a distance of 1

cdef float COARSE_FACTOR = 1.15  # the coarse contours stand in for the fine ones only if they match clearly better
cdef float COARSE_OFFSET = 0.03
cdef int[3] FINE_REACHES = [3, 8, 20]
cdef int[3] COARSE_REACHES = [2, 4, 10]

# Heights by [mirrored][height][point]. Heights 2k and 2k + 1 are of the points one reach ahead and behind.
cdef struct Heights:
    uint8_t fine[2 * N_HEIGHTS * FINE_POINTS]
    uint8_t coarse[2 * N_HEIGHTS * COARSE_POINTS]
    const Outline* outline
    bint is_blank


def scan(const uint8_t[::1] query not None, const uint8_t[:, ::1] records not None, float[::1] out not None):
    """Fill `out` with each record's distance from the query: below 0.5, or 1 if either has no outline."""
    cdef Heights first, second
    cdef Py_ssize_t i
    _check(records, out, records.shape[0])
    if query.shape[0] != records.shape[1]:
        raise ValueError("the query must be as long as a record")
    with nogil:
        _measure(<const Outline*>&query[0], &first)
        for i in range(records.shape[0]):
            _measure(<const Outline*>&records[i, 0], &second)
            out[i] = _distance(&first, &second)


def pairs(const uint8_t[:, ::1] records not None, const int64_t[:, ::1] rows not None, float[::1] out not None):
    """The same distance for each pair of `rows` (n x 2) of the records."""
    cdef Py_ssize_t i, n_records = records.shape[0]
    _check(records, out, rows.shape[0])
    if rows.shape[1] != 2:
        raise ValueError("rows must be n x 2")
    for i in range(rows.shape[0]):
        if not (0 <= rows[i, 0] < n_records and 0 <= rows[i, 1] < n_records):
            raise ValueError(f"pair {i} names a row that is not among the {n_records} records")
    cdef Heights* heights = <Heights*>malloc((n_records + 1) * sizeof(Heights))
    if heights == NULL:
        raise MemoryError
    with nogil:
        for i in range(n_records):
            _measure(<const Outline*>&records[i, 0], heights + i)
        for i in range(rows.shape[0]):
            out[i] = _distance(heights + rows[i, 0], heights + rows[i, 1])
        free(heights)


cdef int _check(const uint8_t[:, ::1] records, float[::1] out, Py_ssize_t count) except -1:
    if records.shape[1] != sizeof(Outline):
        raise ValueError(f"records must hold {sizeof(Outline)} bytes")
    if out.shape[0] != count:
        raise ValueError(f"out must hold {count} distances")
    return 0


cdef void _measure(const Outline* outline, Heights* heights) noexcept nogil:
    cdef int8_t marks = 0
    cdef int i
    for i in range(2 * FINE_POINTS):
        marks |= outline.fine[i]
    heights.outline, heights.is_blank = outline, marks == 0
    if marks:
        _measure_contour(outline.fine, FINE_POINTS, FINE_REACHES, heights.fine)
        _measure_contour(outline.coarse, COARSE_POINTS, COARSE_REACHES, heights.coarse)


cdef inline void _measure_contour(const int8_t* stored, int n_points, const int* reaches, uint8_t* out) noexcept nogil:
    cdef Curve curve
    cdef float tangent_x[FINE_POINTS]
    cdef float tangent_y[FINE_POINTS]
    cdef float rises[FINE_POINTS]
    cdef const float* x = curve.x + <int>MARGIN
    cdef const float* y = curve.y + <int>MARGIN
    cdef uint8_t* mirrored = out + N_HEIGHTS * n_points
    cdef float dx, dy, scale
    cdef Py_ssize_t i, height, reach
    unpack(stored, n_points, &curve)
    for i in range(n_points):
        dx, dy = x[i + 1] - x[i - 1], y[i + 1] - y[i - 1]
        scale = 1 / sqrtf(dx * dx + dy * dy + <float>1e-6)
        tangent_x[i], tangent_y[i] = dx * scale, dy * scale
    for height in range(N_HEIGHTS):
        reach = -reaches[height // 2] if height % 2 else reaches[height // 2]
        for i in range(n_points):
            rises[i] = (y[i + reach] - y[i]) * tangent_x[i] - (x[i + reach] - x[i]) * tangent_y[i]
        scale = <float>HEIGHT_GAIN / _root_mean_square(rises, n_points)
        for i in range(n_points):
            out[height * n_points + i] = <uint8_t>min(max(<int32_t>(rises[i] * scale + <float>128.5), 0), 255)
    # A mirror reverses the order of the points, and so swaps ahead with behind.
    for height in range(N_HEIGHTS):
        _reverse(out + (height ^ 1) * n_points, n_points, mirrored + height * n_points)


cdef inline float _root_mean_square(const float* values, int count) noexcept nogil:
    """Never 0."""
    cdef f32x8 total = f32x8_splat(1e-6)
    cdef int i
    for i in range(0, count, 8):
        total = f32x8_add(total, f32x8_mul(f32x8_load(values + i), f32x8_load(values + i)))
    return sqrtf(f32x8_sum(total) / count)


cdef inline void _reverse(const uint8_t* values, Py_ssize_t count, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = values[count - 1 - i]


cdef float _distance(const Heights* a, const Heights* b) noexcept nogil:
    if a.is_blank or b.is_blank:
        return 1
    # The alignment treats its two sides a little differently. Putting each pair in one order makes it symmetric.
    if memcmp(a.outline, b.outline, sizeof(Outline)) > 0:
        a, b = b, a
    cdef float fine = _align(a.fine, b.fine, FINE_POINTS), coarse = _align(a.coarse, b.coarse, COARSE_POINTS)
    return min(fine, COARSE_FACTOR * coarse + COARSE_OFFSET)


cdef inline float _align(const uint8_t* a, const uint8_t* b, int n_points) noexcept nogil:
    """The mean difference in height along the best path. A point costs at most 255, so totals fit 16 bits."""
    # totals[mirrored][16 + j] is the best path that ends at b's point j. The first 16 repeat the last, to wrap round.
    cdef int16_t totals[2][16 + FINE_POINTS]
    cdef uint8_t costs[FINE_POINTS]
    cdef int16_t least = 0x7FFF
    cdef Py_ssize_t i, j, mirrored
    memset(totals, 0, sizeof(totals))
    for i in range(0, n_points, 2):
        for mirrored in range(2):
            for j in range(0, n_points, 32):
                u8x32_store(costs + j, _differences(a + i, b + mirrored * N_HEIGHTS * n_points + j, n_points))
            _extend_paths(&totals[mirrored][16], costs, n_points)
    for mirrored in range(2):
        for j in range(n_points):
            least = min(least, totals[mirrored][16 + j])
    return <float>least / (n_points // 2 * N_HEIGHTS * LEVELS_PER_UNIT)


cdef inline u8x32 _differences(const uint8_t* point, const uint8_t* others, Py_ssize_t stride) noexcept nogil:
    """The city-block distance from one point to 32. Saturation caps it, so one odd part cannot outweigh the rest."""
    cdef u8x32 one, many, total = u8x32_splat(0)
    cdef Py_ssize_t height
    for height in range(N_HEIGHTS):
        one, many = u8x32_splat(point[height * stride]), u8x32_load(others + height * stride)
        total = u8x32_add_saturated(total, u8x32_sub(u8x32_max(one, many), u8x32_min(one, many)))
    return total


cdef inline void _extend_paths(int16_t* totals, const uint8_t* costs, int n_points) noexcept nogil:
    cdef i16x16 stretched, best
    cdef Py_ssize_t j
    for j in range(n_points - 16, -1, -16):  # downwards, so that no total is replaced before it is read
        stretched = i16x16_min(i16x16_load(totals + j - 1), i16x16_load(totals + j - 3))
        best = i16x16_min(i16x16_load(totals + j - 2), i16x16_add(stretched, i16x16_splat(STRETCH_COST)))
        i16x16_store(totals + j, i16x16_add(best, i16x16_load_u8(costs + j)))
    i16x16_store(totals - 16, i16x16_load(totals + n_points - 16))
