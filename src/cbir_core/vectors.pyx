"""Dot products of vectors of signed bytes.

Sums are exact in 32 bits for up to 131,071 numbers a vector.
"""

from libc.stdint cimport int8_t, int16_t, int32_t
from libc.stdlib cimport free, malloc

from cbir_core.simd cimport (
    i16x16, i16x16_load, i16x16_load_i8, i32x8, i32x8_add, i32x8_dot_pairs, i32x8_splat, i32x8_sum,
)

cdef enum:
    BLOCK = 4  # Probes that share each load of a vector.


def products(const int8_t[:, ::1] probes not None, const int8_t[:, ::1] vectors not None, int32_t[:, ::1] out not None):
    """Set out[i, j] to the dot product of probes[i] and vectors[j]."""
    cdef Py_ssize_t n_probes = probes.shape[0], n_vectors = vectors.shape[0], width = vectors.shape[1]
    if probes.shape[1] != width or width == 0 or out.shape[0] != n_probes or out.shape[1] != n_vectors:
        raise ValueError("products needs probes as wide as the vectors, and an output for each pair")
    cdef int16_t* wide = _scratch(width)
    with nogil:
        _products(&probes[0, 0], n_probes, &vectors[0, 0], n_vectors, width, False, wide, &out[0, 0])
    free(wide)


def gram(const int8_t[:, ::1] vectors not None, int32_t[:, ::1] out not None):
    """Set out[i, j] to the dot product of vectors[i] and vectors[j]."""
    cdef Py_ssize_t n_vectors = vectors.shape[0], width = vectors.shape[1], i, j
    if out.shape[0] != n_vectors or out.shape[1] != n_vectors or width == 0:
        raise ValueError("gram needs a square output with a row for each vector")
    cdef int16_t* wide = _scratch(width)
    with nogil:
        _products(&vectors[0, 0], n_vectors, &vectors[0, 0], n_vectors, width, True, wide, &out[0, 0])
        for i in range(n_vectors):
            for j in range(i):
                out[j, i] = out[i, j]
    free(wide)


cdef int16_t* _scratch(Py_ssize_t width) except NULL:
    cdef int16_t* scratch = <int16_t*> malloc(BLOCK * width * sizeof(int16_t))
    if scratch == NULL:
        raise MemoryError
    return scratch


cdef void _products(
    const int8_t* probes, Py_ssize_t n_probes, const int8_t* vectors, Py_ssize_t n_vectors, Py_ssize_t width,
    bint lower_triangle, int16_t* wide, int32_t* out,
) noexcept nogil:
    cdef Py_ssize_t done = 0, rows, i, j
    while done < n_probes:
        rows = BLOCK if n_probes - done >= BLOCK else 1
        for i in range(rows * width):
            wide[i] = probes[done * width + i]
        for j in range(done + rows if lower_triangle else n_vectors):
            # With a constant count, the compiler keeps each call's sums in registers.
            if rows == BLOCK:
                _column(wide, BLOCK, vectors + j * width, width, out + done * n_vectors + j, n_vectors)
            else:
                _column(wide, 1, vectors + j * width, width, out + done * n_vectors + j, n_vectors)
        done += rows


cdef inline void _column(
    const int16_t* wide, int rows, const int8_t* vector, Py_ssize_t width, int32_t* out, Py_ssize_t stride
) noexcept nogil:
    cdef i32x8[BLOCK] sums
    cdef i16x16 first, second
    cdef const int16_t* probe
    cdef Py_ssize_t step, i
    cdef int32_t total
    cdef int row
    for row in range(rows):
        sums[row] = i32x8_splat(0)
    for step in range(width // 32):
        first, second = i16x16_load_i8(vector + 32 * step), i16x16_load_i8(vector + 32 * step + 16)
        for row in range(rows):
            probe = wide + row * width + 32 * step
            sums[row] = i32x8_add(sums[row], i32x8_add(
                i32x8_dot_pairs(i16x16_load(probe), first), i32x8_dot_pairs(i16x16_load(probe + 16), second)
            ))
    for row in range(rows):
        out[row * stride] = i32x8_sum(sums[row])
    if width % 32:
        for row in range(rows):
            total = 0
            for i in range(width - width % 32, width):
                total += wide[row * width + i] * vector[i]
            out[row * stride] += total
