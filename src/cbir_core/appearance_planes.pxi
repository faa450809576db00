# Planes of 16-bit samples: a picture's channels, and its luma at several scales.

cdef enum:
    GREY = 16  # One grey level of the picture, so that averages keep four bits of their fraction.
    SLACK = 16  # Samples after each plane, for the last vector of a row to run into.


cdef struct Plane:
    int16_t* samples
    Py_ssize_t width, height


cdef inline Plane _next_plane(int16_t** memory, Py_ssize_t width, Py_ssize_t height) noexcept nogil:
    cdef Plane plane = Plane(memory[0], width, height)
    memory[0] += width * height + SLACK
    return plane


cdef inline int16_t* _row(Plane plane, Py_ssize_t y) noexcept nogil:
    return plane.samples + y * plane.width


cdef void _split(const uint8_t* pixels, Plane luma, Plane* colour, int16_t* sums) noexcept nogil:
    """Fill `luma`, and red, green and blue at half its size. `sums` has room for three rows."""
    cdef Py_ssize_t width = luma.width, x, y, i
    cdef const uint8_t* upper
    cdef int16_t* red
    cdef int16_t* green
    cdef int16_t* blue
    for i in range(width * luma.height):
        luma.samples[i] = (pixels[3 * i] + 2 * pixels[3 * i + 1] + pixels[3 * i + 2]) * (GREY // 4)
    for y in range(luma.height // 2):
        upper = pixels + 6 * y * width
        for i in range(3 * width - 3):
            sums[i] = (upper[i] + upper[i + 3] + upper[3 * width + i] + upper[3 * width + i + 3]) * (GREY // 4)
        red, green, blue = _row(colour[0], y), _row(colour[1], y), _row(colour[2], y)
        for x in range(width // 2):
            red[x], green[x], blue[x] = sums[6 * x], sums[6 * x + 1], sums[6 * x + 2]


cdef void _blur(Plane source, Py_ssize_t step, Plane out, Plane spare) noexcept nogil:
    """Smooth with taps 1 2 1 that lie `step` apart, repeating the edges. `out` may be `source`."""
    cdef Py_ssize_t width = source.width, height = source.height, x, y
    cdef int16_t* row = source.samples
    cdef int16_t* blurred
    _smooth(row, row + step, row + 2 * step, width * height - 2 * step, spare.samples + step)
    for y in range(height):
        row, blurred = _row(source, y), _row(spare, y)
        for x in range(step):
            blurred[x] = (row[0] + 2 * row[x] + row[x + step] + 2) >> 2
        for x in range(width - step, width):
            blurred[x] = (row[x - step] + 2 * row[x] + row[width - 1] + 2) >> 2
    _smooth(spare.samples, _row(spare, step), _row(spare, 2 * step), width * (height - 2 * step), _row(out, step))
    for y in range(step):
        _smooth(spare.samples, _row(spare, y), _row(spare, y + step), width, _row(out, y))
    for y in range(height - step, height):
        _smooth(_row(spare, y - step), _row(spare, y), _row(spare, height - 1), width, _row(out, y))


cdef inline void _smooth(
    const int16_t* before, const int16_t* centre, const int16_t* after, Py_ssize_t count, int16_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = <int16_t> (before[i] + 2 * centre[i] + after[i] + 2) >> 2


cdef inline int16_t _steepness(const int16_t* at, Py_ssize_t width) noexcept nogil:
    cdef int16_t across = (at + 1)[0] - (at - 1)[0], down = (at + width)[0] - (at - width)[0]
    return max(across, <int16_t> -across) + max(down, <int16_t> -down)
