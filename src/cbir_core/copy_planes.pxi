# Grey pictures as planes of floats: converting, resampling, blurring and sampling them.
#
# Positions are continuous: pixel (i, j) covers [i, i + 1] x [j, j + 1], so a scaling needs no offset.

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from cbir_core.simd cimport *

cdef enum:
    MAX_SIDE = 1024
    # Loops read whole vectors, so up to this many floats past the last pixel of a plane.
    SLACK = 16

ctypedef const float* Pixels

ctypedef struct Plane:
    float* pixels
    int width
    int height


cdef int check_sides(Py_ssize_t height, Py_ssize_t width) except -1:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"sides must lie in 1..{MAX_SIDE}, not {width} x {height}")
    return 0


cdef Plane plane_of(const float[:, ::1] grey) except *:
    check_sides(grey.shape[0], grey.shape[1])
    return Plane(<float*>&grey[0, 0], <int>grey.shape[1], <int>grey.shape[0])


cdef float* allocate(Py_ssize_t count) except NULL:
    cdef float* floats = <float*>malloc(count * sizeof(float))
    if not floats:
        raise MemoryError()
    return floats


cdef inline Plane carve(float** memory, int width, int height) noexcept nogil:
    """Take a plane and its slack from the front of `memory`."""
    cdef Plane plane = Plane(memory[0], width, height)
    memset(plane.pixels + width * height, 0, SLACK * sizeof(float))
    memory[0] += width * height + SLACK
    return plane


cdef inline float* row(Plane plane, int y) noexcept nogil:
    """A row, or the nearest one if there is no such row."""
    return plane.pixels + min(max(y, 0), plane.height - 1) * plane.width


cdef inline f32x8 add_product(f32x8 total, f32x8 a, f32x8 b) noexcept nogil:
    return f32x8_add(total, f32x8_mul(a, b))


cdef inline f32x8 scaled(f32x8 a, float factor) noexcept nogil:
    return f32x8_mul(a, f32x8_splat(factor))


cdef inline f32x8 lane_numbers() noexcept nogil:
    cdef float[8] numbers = [0, 1, 2, 3, 4, 5, 6, 7]
    return f32x8_load(numbers)


cdef void to_grey(const uint8_t* rgb, Plane out) noexcept nogil:
    """JPEG's luma, so that a picture agrees with the Y plane of its preview."""
    cdef Py_ssize_t i
    cdef float level = 1.0 / 256
    for i in range(out.width * out.height):
        out.pixels[i] = <unsigned short>(77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) * level


cdef void _resample_and_transpose(Plane source, Plane out) noexcept nogil:
    """Resample the columns of `source` with a triangle filter, and write them as the rows of `out`."""
    cdef float[MAX_SIDE] line
    cdef float step = <float>source.height / out.width
    cdef float radius = max(step, <float>1), centre, weight, total
    cdef int width = source.width, x, y, i, first, end
    cdef const float* pixels
    for i in range(out.width):
        centre = (i + <float>0.5) * step - <float>0.5
        first, end = <int>(centre - radius + 1), min(<int>(centre + radius) + 1, source.height)
        first, total = max(first, 0), 0
        memset(line, 0, width * sizeof(float))
        for y in range(first, end):
            weight, pixels = radius - fabsf(y - centre), source.pixels + y * width
            total += weight
            for x in range(width):
                line[x] += weight * pixels[x]
        total = 1 / total
        for x in range(width):
            out.pixels[<Py_ssize_t>x * out.width + i] = line[x] * total


cdef void resample(Plane source, Plane out, float* scratch) noexcept nogil:
    """Stretch `source` over `out`. `scratch` holds source.width * out.height floats."""
    cdef Plane transposed = Plane(scratch, out.height, source.width)
    _resample_and_transpose(source, transposed)
    _resample_and_transpose(transposed, out)


cdef void blur(Plane source, Plane out, int gap, float near, float far) noexcept nogil:
    """Filter both ways with (far, near, 1 - 2 near - 2 far, near, far), whose taps are `gap` (1 or 2) pixels apart."""
    cdef float[MAX_SIDE + 8] padded
    cdef float* line = &padded[4]
    cdef float middle = 1 - 2 * (near + far)
    cdef Pixels a, b, c, d, e
    cdef float* result
    cdef Py_ssize_t x, width = source.width
    cdef int y
    for y in range(source.height):
        a, b, c = row(source, y - 2 * gap), row(source, y - gap), row(source, y)
        d, e, result = row(source, y + gap), row(source, y + 2 * gap), row(out, y)
        for x in range(width):
            line[x] = far * (a[x] + e[x]) + near * (b[x] + d[x]) + middle * c[x]
        for x in range(4):
            line[-1 - x], line[width + x] = line[0], line[width - 1]
        a, b, d, e = line - 2 * gap, line - gap, line + gap, line + 2 * gap
        for x in range(width):
            result[x] = far * (a[x] + e[x]) + near * (b[x] + d[x]) + middle * line[x]


cdef inline f32x8 _gather(const float* pixels, i32x8 index) noexcept nogil:
    return f32x8_from_bits(i32x8_gather(<const int32_t*>pixels, index))


cdef inline f32x8 _between(f32x8 a, f32x8 b, f32x8 share) noexcept nogil:
    return add_product(a, share, f32x8_sub(b, a))


cdef inline f32x8 _clamped(f32x8 position, int length) noexcept nogil:
    """The position counted from the first pixel's centre, and kept short of the last one's."""
    position = f32x8_max(f32x8_sub(position, f32x8_splat(0.5)), f32x8_splat(0))
    return f32x8_min(position, f32x8_splat(length - <float>1.001))


cdef inline f32x8 sample(Plane plane, f32x8 x, f32x8 y) noexcept nogil:
    """Bilinear samples of a plane of at least 2 x 2 pixels, whose edges extend outwards."""
    x, y = _clamped(x, plane.width), _clamped(y, plane.height)
    cdef i32x8 left = i32x8_truncate(x), top = i32x8_truncate(y)
    cdef i32x8 index = i32x8_add(left, i32x8_mul(top, i32x8_splat(plane.width)))
    cdef const float* below = plane.pixels + plane.width
    x, y = f32x8_sub(x, f32x8_from_i32(left)), f32x8_sub(y, f32x8_from_i32(top))
    return _between(
        _between(_gather(plane.pixels, index), _gather(plane.pixels + 1, index), x),
        _between(_gather(below, index), _gather(below + 1, index), x),
        y,
    )
