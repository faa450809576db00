"""Dot products of vectors of signed bytes.

Sums are exact in 32 bits for up to 131,071 numbers a vector.
"""

from libc.stdint cimport int8_t, int16_t, int32_t
from libc.stdlib cimport free, malloc

from cbir_core.simd cimport (
    i16x16, i16x16_load, i16x16_load_i8, i32x8, i32x8_add, i32x8_dot_pairs, i32x8_splat, i32x8_sum,
)


def dots(const int8_t[::1] probe not None, const int8_t[:, ::1] vectors not None, int32_t[::1] out not None):
    """Set out[i] to the dot product of `probe` with vectors[i]."""
    cdef Py_ssize_t n_vectors = vectors.shape[0], width = vectors.shape[1]
    if probe.shape[0] != width or out.shape[0] != n_vectors or width == 0:
        raise ValueError("dots needs a probe as wide as the vectors, and one output for each vector")
    cdef int16_t* wide = _scratch(width)
    with nogil:
        _dots(&probe[0], &vectors[0, 0], n_vectors, width, wide, &out[0])
    free(wide)


def gram(const int8_t[:, ::1] vectors not None, int32_t[:, ::1] out not None):
    """Set out[i, j] to the dot product of vectors[i] and vectors[j]."""
    cdef Py_ssize_t n_vectors = vectors.shape[0], width = vectors.shape[1], i, j
    if out.shape[0] != n_vectors or out.shape[1] != n_vectors or width == 0:
        raise ValueError("gram needs a square output with a row for each vector")
    cdef int16_t* wide = _scratch(width)
    with nogil:
        for i in range(n_vectors):
            _dots(&vectors[i, 0], &vectors[0, 0], i + 1, width, wide, &out[i, 0])
            for j in range(i):
                out[j, i] = out[i, j]
    free(wide)


cdef int16_t* _scratch(Py_ssize_t width) except NULL:
    cdef int16_t* scratch = <int16_t*> malloc(width * sizeof(int16_t))
    if scratch == NULL:
        raise MemoryError
    return scratch


cdef void _dots(
    const int8_t* probe, const int8_t* vectors, Py_ssize_t n_vectors, Py_ssize_t width, int16_t* wide, int32_t* out
) noexcept nogil:
    cdef Py_ssize_t whole = width - width % 32, i, j, step
    cdef const int8_t* vector
    cdef i32x8 even, odd
    cdef int32_t total
    for j in range(width):
        wide[j] = probe[j]
    for i in range(n_vectors):
        vector = vectors + i * width
        even = odd = i32x8_splat(0)
        for step in range(whole // 32):
            j = 32 * step
            even = i32x8_add(even, _products(wide + j, vector + j))
            odd = i32x8_add(odd, _products(wide + j + 16, vector + j + 16))
        total = i32x8_sum(i32x8_add(even, odd))
        for j in range(whole, width):
            total += wide[j] * vector[j]
        out[i] = total


cdef inline i32x8 _products(const int16_t* wide, const int8_t* narrow) noexcept nogil:
    cdef i16x16 widened = i16x16_load_i8(narrow)
    return i32x8_dot_pairs(i16x16_load(wide), widened)
