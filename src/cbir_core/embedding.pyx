"""Making short vectors of signed bytes: projecting histograms, mixing cues, and rounding to one exact length."""

from libc.math cimport sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t

from cbir_core.simd cimport (
    i16x16_load, i16x16_load_i8, i32x8, i32x8_add, i32x8_dot_pairs, i32x8_splat, i32x8_sum,
)

cdef enum:
    LARGEST = 127


def project(
    const int16_t[::1] features not None,
    const int8_t[:, ::1] axes not None,
    const double[::1] centre not None,
    double length,
    double[::1] out not None,
):
    """Set `out` to axes · features - centre, scaled to `length`. The products must fit 32 bits."""
    cdef Py_ssize_t n_axes = axes.shape[0], n_features = features.shape[0], i
    if axes.shape[1] != n_features or centre.shape[0] != n_axes or out.shape[0] != n_axes or 0 in (n_axes, n_features):
        raise ValueError("project needs axes as long as the features, and a centre and an output for each")
    cdef double scale
    with nogil:
        for i in range(n_axes):
            out[i] = _dot(&features[0], &axes[i, 0], n_features) - centre[i]
        scale = _scale_to(length, &out[0], n_axes)
        for i in range(n_axes):
            out[i] *= scale


cdef inline int32_t _dot(const int16_t* features, const int8_t* axis, Py_ssize_t count) noexcept nogil:
    cdef i32x8 sums = i32x8_splat(0)
    cdef uint32_t rest = 0
    cdef Py_ssize_t i
    for i in range(count // 16):
        sums = i32x8_add(sums, i32x8_dot_pairs(i16x16_load(features + 16 * i), i16x16_load_i8(axis + 16 * i)))
    for i in range(count - count % 16, count):
        rest += features[i] * axis[i]
    return <int32_t> (rest + i32x8_sum(sums))


cdef double _scale_to(double length, const double* values, Py_ssize_t count) noexcept nogil:
    cdef double square = 0
    cdef Py_ssize_t i
    for i in range(count):
        square += values[i] * values[i]
    return length / sqrt(square) if square > 0 else 0


def mix(double[::1] values not None):
    """Turn a vector so that its length spreads evenly over its numbers, and multiply it by the root of their count.

    The turn is a fixed scatter of signs and a Walsh-Hadamard transform, so the count must be a power of two.
    """
    _check_power_of_two(values.shape[0])
    with nogil:
        _scatter_signs(&values[0], values.shape[0])
        _walsh_hadamard(&values[0], values.shape[0])


def unmix(double[::1] values not None):
    """Turn a vector back from `mix`, and multiply it by the root of the count once more."""
    _check_power_of_two(values.shape[0])
    with nogil:
        _walsh_hadamard(&values[0], values.shape[0])
        _scatter_signs(&values[0], values.shape[0])


cdef int _check_power_of_two(Py_ssize_t count) except -1:
    if count == 0 or count & (count - 1):
        raise ValueError(f"the count of numbers must be a power of two, not {count}")
    return 0


cdef void _scatter_signs(double* values, Py_ssize_t count) noexcept nogil:
    cdef uint32_t state = 1
    cdef Py_ssize_t i
    for i in range(count):
        state = state * 1664525u + 1013904223u
        values[i] *= 1 - 2 * <int> (state >> 31)


cdef void _walsh_hadamard(double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t span = 1, block, i
    while span < count:
        for block in range(count // (2 * span)):
            for i in range(2 * span * block, 2 * span * block + span):
                values[i], values[i + span] = values[i] + values[i + span], values[i] - values[i + span]
        span *= 2


def quantise(const double[::1] values not None, int32_t length, int8_t[::1] out not None):
    """Fill `out` with whole numbers that point as `values` do, and whose length is all but exactly `length`.

    Vectors of one length are ranked alike by dot product and by distance, so none can beat a vector's own copy.
    `length` should be about 30 times the root of the count, so that few numbers are clipped.
    """
    cdef Py_ssize_t count = values.shape[0]
    if out.shape[0] != count or count == 0:
        raise ValueError("quantise needs an output for each of at least one value")
    with nogil:
        _adjust(&out[0], count, <int64_t> length * length - _round(&values[0], count, length, &out[0]))


cdef int64_t _round(const double* values, Py_ssize_t count, double length, int8_t* out) noexcept nogil:
    """Give the squared length after rounding. What is not a number becomes 0."""
    cdef double scale = _scale_to(length, values, count), value
    cdef int64_t square = 0
    cdef Py_ssize_t i
    for i in range(count):
        value = values[i] * scale
        out[i] = <int> (min(max(value, -LARGEST), LARGEST) + LARGEST + 0.5) - LARGEST if value == value else 0
        square += out[i] * out[i]
    return square


cdef void _adjust(int8_t* vector, Py_ssize_t count, int64_t shortfall) noexcept nogil:
    """Move numbers by one towards or away from 0, each at most once, while that lessens the squared length's error."""
    cdef Py_ssize_t i
    cdef int size, step, change
    for i in range(count):
        size, step = max(vector[i], -vector[i]), 1 if shortfall > 0 else -1
        change = 2 * size * step + 1
        if 0 < size and size + step <= LARGEST and change * step <= shortfall * step:
            vector[i] += step if vector[i] > 0 else -step
            shortfall -= change


def squared_distances(const int8_t[::1] own not None, const int8_t[:, ::1] vectors not None, double[::1] out not None):
    """Set out[i] to the squared distance from `own` to vectors[i], which is exact for up to 66,051 numbers."""
    cdef Py_ssize_t n_vectors = vectors.shape[0], width = vectors.shape[1], i, j
    if own.shape[0] != width or out.shape[0] != n_vectors:
        raise ValueError("squared_distances needs vectors of one width, and an output for each")
    cdef uint32_t total
    cdef int16_t difference
    with nogil:
        for i in range(n_vectors):
            total = 0
            for j in range(width):
                difference = own[j] - vectors[i, j]
                total += difference * difference
            out[i] = total
