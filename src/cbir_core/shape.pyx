"""Paper 2's features and distances: Fourier descriptors of the contour, radial Chebyshev moments of the region.

docs/shape.md gives the formulas, and says where they correct the paper's.
"""

from libc.math cimport sqrt, sqrtf
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from cbir_core.simd cimport *

include "spectrum.pxi"

cdef enum:
    N_RINGS = 32
    N_ANGLES = 64
    N_ORDERS = 6  # p
    N_REPETITIONS = 12  # q
    N_MOMENTS = N_ORDERS * N_REPETITIONS - 1
    N_FOURIER = 25
    WIDTH = N_FOURIER + N_MOMENTS  # three vectors of bytes
    # A feature is stored as gain x its square root. These gains give both kinds a like share of a typical distance.
    FOURIER_GAIN = 350
    MOMENT_GAIN = 100
    # The distances at which similarity is 1/2: between those of like and of unrelated shapes.
    CITY_BLOCK_HALF = 700
    EUCLIDEAN_HALF = 110

RECORD_BYTES = WIDTH


def describe(const uint8_t[:, ::1] figure not None, const float[:, ::1] contour not None, uint8_t[::1] out not None):
    """Fill a record with b_1..b_25, then |S_pq| for p < 6 and q < 12, from what `silhouette.find` gives."""
    if figure.shape[0] < 3 or figure.shape[1] < 3:
        raise ValueError("figure must hold a pixel within its frame")
    if contour.shape[0] != TURN or contour.shape[1] != 2:
        raise ValueError(f"contour must be {TURN} x 2")
    if out.shape[0] != WIDTH:
        raise ValueError(f"out must hold {WIDTH} bytes")
    with nogil:
        _fourier_descriptors(&contour[0, 0], &out[0])
        _chebyshev_moments(&figure[0, 0], figure.shape[0], figure.shape[1], &contour[0, 0], &out[<int>N_FOURIER])


def polynomials(double[:, ::1] out not None):
    """Fill row p with the orthonormal Chebyshev polynomial T_p on the row's m points. Accurate up to p = m / 2."""
    if not 0 < out.shape[0] <= out.shape[1]:
        raise ValueError("there must be at least one order, and no more orders than points")
    with nogil:
        _chebyshev_polynomials(&out[0, 0], out.shape[0], out.shape[1])


def scan(const uint8_t[::1] query not None, const uint8_t[:, ::1] records not None, float[::1] out not None,
         bint euclidean):
    """Fill `out` with d^2 / (d^2 + half^2), where d is each record's city-block or Euclidean distance."""
    if query.shape[0] != WIDTH or records.shape[1] != WIDTH:
        raise ValueError(f"records must hold {WIDTH} bytes")
    if out.shape[0] != records.shape[0]:
        raise ValueError("out must have a place for each record")
    with nogil:
        _scan(&query[0], &records[0, 0], records.shape[0], euclidean, &out[0])


cdef void _scan(
    const uint8_t* query, const uint8_t* records, Py_ssize_t n_records, bint euclidean, float* out
) noexcept nogil:
    cdef float distance, half = <float>EUCLIDEAN_HALF if euclidean else <float>CITY_BLOCK_HALF
    cdef Py_ssize_t i
    for i in range(n_records):
        if euclidean:
            out[i] = _squared_euclidean(query, records + i * WIDTH)
        else:
            distance = _city_block(query, records + i * WIDTH)
            out[i] = distance * distance
    for i in range(n_records):
        out[i] /= out[i] + half * half


cdef inline int32_t _city_block(const uint8_t* a, const uint8_t* b) noexcept nogil:
    cdef i32x8 total = i32x8_splat(0)
    cdef int i
    for i in range(0, WIDTH, 32):
        total = i32x8_add(total, i32x8_city_block(u8x32_load(a + i), u8x32_load(b + i)))
    return i32x8_sum(total)


cdef inline int32_t _squared_euclidean(const uint8_t* a, const uint8_t* b) noexcept nogil:
    cdef i32x8 total = i32x8_splat(0)
    cdef i16x16 gap
    cdef int i
    for i in range(0, WIDTH, 16):
        gap = i16x16_sub(i16x16_load_u8(a + i), i16x16_load_u8(b + i))
        total = i32x8_add(total, i32x8_dot_pairs(gap, gap))
    return i32x8_sum(total)


cdef void _fourier_descriptors(const float* contour, uint8_t* out) noexcept nogil:
    """b_n = |a_n| / |a_0| from n = 1, where a is the spectrum of the contour's distance from its mean."""
    cdef float radii[TURN]
    cdef float magnitudes[N_HARMONICS]
    cdef float x = 0, y = 0
    cdef int i
    for i in range(TURN):
        x += contour[2 * i]
        y += contour[2 * i + 1]
    _measure_radii(contour, x / <int>TURN, y / <int>TURN, radii)
    spectrum(radii, TURN, magnitudes, N_HARMONICS)
    _store_ratios(magnitudes, N_FOURIER, FOURIER_GAIN, out)


cdef void _chebyshev_moments(
    const uint8_t* figure, Py_ssize_t height, Py_ssize_t width, const float* contour, uint8_t* out
) noexcept nogil:
    """|S_pq| / |S_00| without S_00 itself, on the least disc about the centroid that holds the object."""
    cdef double polynomials[N_ORDERS * N_RINGS]
    cdef float profiles[N_ORDERS][N_ANGLES]
    cdef float magnitudes[N_ORDERS * N_REPETITIONS + 8]  # spectra are written eight harmonics at a time
    cdef float ring[N_ANGLES]
    cdef float cosines[N_ANGLES]
    cdef float sines[N_ANGLES]
    cdef float x, y, weight
    cdef int r, p, k
    cdef float radius = _enclose(contour, &x, &y)
    # The frame moves the figure one pixel on, and a pixel's value lies at its middle.
    x, y = x + <float>0.5, y + <float>0.5
    for k in range(N_ANGLES // 2):
        cosines[k], sines[k] = COSINES[k * (TURN // N_ANGLES)][1], SINES[k * (TURN // N_ANGLES)][1]
        cosines[k + N_ANGLES // 2], sines[k + N_ANGLES // 2] = -cosines[k], -sines[k]
    _chebyshev_polynomials(polynomials, N_ORDERS, N_RINGS)

    # The radial sum comes first: it leaves one spectrum to take for each order, not one for each ring.
    memset(profiles, 0, sizeof(profiles))
    for r in range(N_RINGS):
        _sample_ring(figure, height, width, x, y, radius * r / (N_RINGS - 1), cosines, sines, ring)
        for p in range(N_ORDERS):
            weight = <float>polynomials[p * N_RINGS + r]
            for k in range(N_ANGLES):
                profiles[p][k] += weight * ring[k]
    for p in range(N_ORDERS):
        spectrum(profiles[p], N_ANGLES, magnitudes + p * N_REPETITIONS, N_REPETITIONS)
    _store_ratios(magnitudes, N_MOMENTS, MOMENT_GAIN, out)


cdef void _chebyshev_polynomials(double* out, Py_ssize_t n_orders, Py_ssize_t m) noexcept nogil:
    """T_p = ((2x - m + 1) T_(p-1) - b_(p-1) T_(p-2)) / b_p, where b_p = p sqrt((m^2 - p^2) / (4 p^2 - 1))."""
    cdef double b, b_before = 0
    cdef const double* last
    cdef const double* before_last = out
    cdef Py_ssize_t p
    cdef int x
    for x in range(m):
        out[x] = 1 / sqrt(<double>m)
    for p in range(1, n_orders):
        b, last = p * sqrt(<double>(m * m - p * p) / (4 * p * p - 1)), out + (p - 1) * m
        for x in range(<int>m):
            out[p * m + x] = ((2 * x - <int>m + 1) * last[x] - b_before * before_last[x]) / b
        b_before, before_last = b, last


cdef float _enclose(const float* contour, float* x, float* y) noexcept nogil:
    """Find the centroid of the area within the contour, and return the distance to its farthest point."""
    cdef float radii[TURN]
    cdef double cross, area = 0, moment_x = 0, moment_y = 0
    cdef const float* a = contour + 2 * (TURN - 1)
    cdef const float* b
    cdef float radius = 0
    cdef int i
    for i in range(TURN):
        b = contour + 2 * i
        cross = <double>a[0] * b[1] - <double>b[0] * a[1]
        area += cross
        moment_x += cross * (a[0] + b[0])
        moment_y += cross * (a[1] + b[1])
        a = b
    x[0] = <float>(moment_x / (3 * area)) if area > 0 else contour[0]
    y[0] = <float>(moment_y / (3 * area)) if area > 0 else contour[1]
    _measure_radii(contour, x[0], y[0], radii)
    for i in range(TURN):
        radius = max(radius, radii[i])
    return radius


cdef inline void _measure_radii(const float* contour, float x, float y, float* radii) noexcept nogil:
    cdef float dx, dy
    cdef int i
    for i in range(TURN):
        dx, dy = contour[2 * i] - x, contour[2 * i + 1] - y
        radii[i] = sqrtf(dx * dx + dy * dy)


cdef inline void _sample_ring(
    const uint8_t* figure, Py_ssize_t height, Py_ssize_t width, float centre_x, float centre_y, float radius,
    const float* cosines, const float* sines, float* ring,
) noexcept nogil:
    """Bilinear samples round a circle. Those beyond the figure fall on its blank frame.

    Only the middle loop reads pixels, so that the other two become vector code.
    """
    cdef int32_t offsets[N_ANGLES]
    cdef float across[N_ANGLES]
    cdef float down[N_ANGLES]
    cdef uint8_t above[N_ANGLES][2]
    cdef uint8_t below[N_ANGLES][2]
    cdef float x, y, upper, lower, last_x = width - 1, last_y = height - 1
    cdef int32_t column, row, stride = <int32_t>width, last_row = <int32_t>height - 2
    cdef Py_ssize_t k
    for k in range(N_ANGLES):
        x, y = _clamp(centre_x + radius * cosines[k], last_x), _clamp(centre_y + radius * sines[k], last_y)
        column, row = min(<int32_t>x, stride - 2), min(<int32_t>y, last_row)
        offsets[k], across[k], down[k] = row * stride + column, x - column, y - row
    for k in range(N_ANGLES):
        memcpy(above[k], figure + offsets[k], 2)
        memcpy(below[k], figure + offsets[k] + width, 2)
    for k in range(N_ANGLES):
        upper = above[k][0] + across[k] * (above[k][1] - above[k][0])
        lower = below[k][0] + across[k] * (below[k][1] - below[k][0])
        ring[k] = upper + down[k] * (lower - upper)


cdef inline float _clamp(float value, float most) noexcept nogil:
    """Into 0..most. NaN becomes 0."""
    value = value if value > 0 else 0
    return value if value < most else most


cdef inline void _store_ratios(const float* magnitudes, int count, float gain, uint8_t* out) noexcept nogil:
    """Store the `count` magnitudes after the first, each divided by the first."""
    cdef float scale = 1 / magnitudes[0] if magnitudes[0] > 0 else 0
    cdef int i
    for i in range(count):
        out[i] = <uint8_t><int>_clamp(gain * sqrtf(magnitudes[i + 1] * scale) + <float>0.5, 255)
