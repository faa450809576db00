# Morphological closing of a Bitmap (see boundary.pxi), 32 pixels to a word.

cdef inline void close_gaps(Bitmap* bitmap, int radius) noexcept nogil:
    """Fill whatever an octagon of `radius` cannot reach. Objects must lie more than `radius` from every edge."""
    grow(bitmap, radius)
    invert(bitmap)
    grow(bitmap, radius)
    invert(bitmap)


cdef inline void invert(Bitmap* bitmap) noexcept nogil:
    cdef uint32_t* words = bitmap.words
    cdef Py_ssize_t i, n_words = bitmap.n_words
    for i in range(n_words):
        words[i] = ~words[i]


cdef inline void grow(Bitmap* bitmap, int radius) noexcept nogil:
    """Dilate by an octagon, as steps of a 3 x 3 square and a cross in the ratio that makes it regular."""
    cdef Py_ssize_t i, row = bitmap.stride // 32, stop = bitmap.n_words - row
    cdef uint32_t* words = bitmap.words
    cdef uint32_t* before = bitmap.flips
    cdef int step, n_squares = (41 * radius + 50) // 100
    for step in range(radius):
        memcpy(before, words, bitmap.n_words * sizeof(uint32_t))
        for i in range(row, stop):
            words[i] = before[i] | before[i] << 1 | before[i - 1] >> 31 | before[i] >> 1 | before[i + 1] << 31
        if step < n_squares:
            memcpy(before, words, bitmap.n_words * sizeof(uint32_t))
        for i in range(row, stop):
            words[i] |= before[i - row] | before[i + row]
