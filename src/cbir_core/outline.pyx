"""The outline cue: two stored contours, and a short vector that ranks shapes by its cosine.

The vector is a fitted projection of paper 2's features and of statistics of the contours. At several arc lengths, the
height of the arch above each point's chord and the length of that chord make two signals round the contour. Their
spectra say how the bends are spaced, and their excess over fixed levels how sharp they are.
"""

from libc.math cimport fabsf
from libc.stdint cimport int16_t, int32_t, int64_t

include "boundary.pxi"
include "closing.pxi"
include "outline_record.pxi"
include "spectrum.pxi"

cdef enum:
    N_FINE_ARCS = 6
    N_COARSE_ARCS = 4
    FINE_HARMONICS = 16
    COARSE_HARMONICS = 8
    N_LEVELS = 8
    N_STATISTICS = (
        (2 * N_FINE_ARCS + 1) * (FINE_HARMONICS + N_LEVELS) + (2 * N_COARSE_ARCS + 1) * (COARSE_HARMONICS + N_LEVELS)
    )
    STATISTIC_GAIN = 200  # a statistic is stored as this times its square root

cdef float CLOSING_RADIUS = 0.25  # of the objects' root-mean-square radius
cdef int[6] ARCS = [1, 2, 4, 8, 16, 24]  # points on either side
cdef float[8] LEVELS = [-0.5, -0.2, 0, 0.1, 0.3, 0.5, 0.7, 0.9]

RECORD_BYTES = sizeof(Outline)
STATISTICS = N_STATISTICS


def describe(
    const uint8_t[:, ::1] contrast not None,
    uint8_t threshold,
    const float[:, ::1] contour not None,
    uint8_t[::1] out not None,
):
    """Fill a record from what `silhouette.find` gives."""
    cdef float closed[2 * TURN]
    cdef Py_ssize_t area
    cdef Outline* outline = <Outline*>&out[0]
    if contour.shape[0] != TURN or contour.shape[1] != 2:
        raise ValueError(f"contour must be {TURN} x 2")
    if out.shape[0] != sizeof(Outline):
        raise ValueError(f"out must hold {sizeof(Outline)} bytes")
    with nogil:
        area = _trace_closed(&contrast[0, 0], contrast.shape[0], contrast.shape[1], threshold, closed)
        _pack(&contour[0, 0], FINE_POINTS, outline.fine)
        _pack(<const float*>closed if area > 0 else &contour[0, 0], COARSE_POINTS, outline.coarse)
    if area < 0:
        raise MemoryError


def unevenness(const uint8_t[:, ::1] contrast not None, uint8_t threshold):
    """The standard deviation of the objects' contrast over its mean, away from their soft edges: 0 for flat ink."""
    cdef float result
    with nogil:
        result = _unevenness(&contrast[0, 0], contrast.shape[0], contrast.shape[1], threshold)
    return result


def statistics(const uint8_t[::1] record not None, uint8_t[::1] out not None):
    """Fill `out` with statistics of a record's contours that no turn, mirror or change of starting point alters."""
    cdef const Outline* outline = <const Outline*>&record[0]
    cdef uint8_t* rest
    if record.shape[0] != sizeof(Outline) or out.shape[0] != N_STATISTICS:
        raise ValueError(f"record must hold {sizeof(Outline)} bytes, and out {N_STATISTICS}")
    with nogil:
        rest = _contour_statistics(outline.fine, FINE_POINTS, N_FINE_ARCS, FINE_HARMONICS, &out[0])
        _contour_statistics(outline.coarse, COARSE_POINTS, N_COARSE_ARCS, COARSE_HARMONICS, rest)


def project(const uint8_t[::1] features not None, const int16_t[:, ::1] table not None, float[::1] out not None):
    """Fill `out` with `table[1:] @ (features - table[0])`, scaled to unit length unless it is 0."""
    cdef Py_ssize_t i, n_features = features.shape[0]
    cdef float squares = 0
    if table.shape[0] != out.shape[0] + 1 or table.shape[1] != n_features:
        raise ValueError(f"table must be {out.shape[0] + 1} x {n_features}")
    with nogil:
        for i in range(out.shape[0]):
            out[i] = _centred_dot(&features[0], &table[0, 0], &table[i + 1, 0], n_features)
            squares += out[i] * out[i]
        for i in range(out.shape[0]):
            out[i] /= sqrtf(max(squares, <float>1))


cdef inline int32_t _centred_dot(
    const uint8_t* features, const int16_t* means, const int16_t* weights, Py_ssize_t count
) noexcept nogil:
    """Weights of 12 bits leave room for 2,048 features."""
    cdef int32_t total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += <int16_t>(features[i] - means[i]) * weights[i]
    return total


cdef float _unevenness(const uint8_t* contrast, Py_ssize_t height, Py_ssize_t width, uint8_t threshold) noexcept nogil:
    cdef int64_t count = 0, total = 0, squares = 0
    cdef const uint8_t* row
    cdef uint8_t level, faintest
    cdef uint32_t row_count, row_total, row_squares
    cdef Py_ssize_t x, y
    for y in range(1, height - 1, 4):
        row, row_count, row_total, row_squares = contrast + y * width, 0, 0, 0
        for x in range(1, width - 1):
            faintest = min(row[x], row[x - 1], row[x + 1], row[x - width], row[x + width])
            level = row[x] & -<uint8_t>(faintest >= threshold)
            row_count += level != 0
            row_total += level
            row_squares += level * level
        count, total, squares = count + row_count, total + row_total, squares + row_squares
    return sqrtf(<float>(count * squares - total * total)) / total if total else 0


cdef Py_ssize_t _trace_closed(
    const uint8_t* contrast, Py_ssize_t height, Py_ssize_t width, uint8_t threshold, float* contour
) noexcept nogil:
    """Trace all the objects as one, where a closing joins them. Returns as `trace_largest` does."""
    cdef int radius = <int>(CLOSING_RADIUS * _spread(contrast, height, width, threshold) + <float>0.5)
    cdef Py_ssize_t y, margin = radius + 1
    cdef Bitmap bitmap
    # The blank that ends one row also begins the next, so it needs room for both of their objects to grow.
    if not open_bitmap(&bitmap, height + 2 * margin, width + 2 * margin):
        return -1
    for y in range(height):
        mark_row(contrast + y * width, width, threshold, bitmap.words + (TOP_MARGIN + margin + y) * bitmap.stride // 32)
    close_gaps(&bitmap, radius)
    cdef Py_ssize_t area = trace_largest(&bitmap, contour, TURN)
    free(bitmap.words)
    return area


cdef float _spread(const uint8_t* contrast, Py_ssize_t height, Py_ssize_t width, uint8_t threshold) noexcept nogil:
    """The root-mean-square distance of the objects' pixels from their centroid, from every other row."""
    cdef double count = 0, sum_x = 0, sum_y = 0, squares = 0
    cdef int32_t x, inside, row_count, row_x, row_squares  # exact for rows of up to 1,800 pixels
    cdef const uint8_t* row
    cdef Py_ssize_t y
    for y in range(0, height, 2):
        row, row_count, row_x, row_squares = contrast + y * width, 0, 0, 0
        for x in range(<int32_t>width):
            inside = row[x] >= threshold
            row_count += inside
            row_x += x & -inside
            row_squares += x * x & -inside
        count, sum_x, sum_y = count + row_count, sum_x + row_x, sum_y + y * row_count
        squares += row_squares + <double>y * y * row_count
    return sqrtf(<float>max(count * squares - sum_x * sum_x - sum_y * sum_y, 0)) / <float>max(count, 1)


cdef void _pack(const float* contour, int n_points, int8_t* out) noexcept nogil:
    """Store the means of `n_points` equal runs of a contour's TURN points."""
    cdef float values[2 * FINE_POINTS]
    cdef float mean, extent = 1e-6
    cdef int axis, i, k, run = TURN // n_points
    for axis in range(2):
        mean = 0
        for i in range(n_points):
            values[axis * n_points + i] = 0
            for k in range(run):
                values[axis * n_points + i] += contour[2 * (i * run + k) + axis]
            mean += values[axis * n_points + i] / n_points
        for i in range(axis * n_points, (axis + 1) * n_points):
            values[i] -= mean
            extent = max(extent, fabsf(values[i]))
    for i in range(2 * n_points):
        out[i] = <int8_t>(<int>(values[i] * 127 / extent + <float>128.5) - 128)


cdef uint8_t* _contour_statistics(
    const int8_t* stored, int n_points, int n_arcs, int n_harmonics, uint8_t* out
) noexcept nogil:
    """Summarise the arch and the chord at each arc length, then the radius. Returns the end of what it wrote."""
    cdef Curve curve
    cdef float arches[FINE_POINTS]
    cdef float chords[FINE_POINTS]
    cdef float radii[FINE_POINTS]
    cdef const float* x = curve.x + <int>MARGIN
    cdef const float* y = curve.y + <int>MARGIN
    cdef float dx, dy, chord, arc_length, perimeter = 1e-3, squares = 1e-3
    cdef Py_ssize_t i, k, arc
    unpack(stored, n_points, &curve)
    for i in range(n_points):
        dx, dy = x[i + 1] - x[i], y[i + 1] - y[i]
        perimeter += sqrtf(dx * dx + dy * dy)
        squares += x[i] * x[i] + y[i] * y[i]
    for k in range(n_arcs):
        arc = ARCS[k]
        arc_length = 2 * arc * perimeter / n_points
        for i in range(n_points):
            dx, dy = x[i + arc] - x[i - arc], y[i + arc] - y[i - arc]
            chord = sqrtf(dx * dx + dy * dy + <float>1e-6)
            chords[i] = chord / arc_length
            arches[i] = 2 * ((x[i] - x[i - arc]) * dy - (y[i] - y[i - arc]) * dx) / (chord * arc_length)
        out = _summarise(arches, n_points, n_harmonics, out)
        out = _summarise(chords, n_points, n_harmonics, out)
    for i in range(n_points):
        radii[i] = sqrtf((x[i] * x[i] + y[i] * y[i]) * n_points / squares) / 2
    return _summarise(radii, n_points, n_harmonics, out)


cdef inline uint8_t* _summarise(const float* signal, int n_points, int n_harmonics, uint8_t* out) noexcept nogil:
    cdef float values[FINE_HARMONICS + N_LEVELS]
    cdef f32x8 levels = f32x8_load(LEVELS), excess = f32x8_splat(0)
    cdef int i
    spectrum(signal, n_points, values, n_harmonics)
    for i in range(n_points):
        excess = f32x8_add(excess, f32x8_max(f32x8_sub(f32x8_splat(signal[i]), levels), f32x8_splat(0)))
    f32x8_store(values + n_harmonics, f32x8_div(excess, f32x8_splat(n_points)))
    for i in range(n_harmonics + N_LEVELS):
        out[i] = <uint8_t>min(<int>(<float>STATISTIC_GAIN * sqrtf(values[i]) + <float>0.5), 255)
    return out + n_harmonics + N_LEVELS
