"""How far two pictures differ pixel by pixel, as a share of what resizing and recompression could explain.

Those leave a little noise everywhere, and errors at edges in proportion to their slope. So in each small block the
allowance is noise^2 + (shift x slope)^2, where the slope is that of the flatter picture: a new mark gets no excuse.
"""

include "copy_planes.pxi"

cdef enum:
    BLOCK = 4
    MIN_SIDE = 3

ctypedef struct Tolerance:
    # In grey levels, and in pixels.
    float noise
    float shift

ctypedef struct Difference:
    # Of the blocks' squared errors over their allowances.
    float worst
    float mean


cdef void _to_chroma(const uint8_t* rgb, int columns, int channel, Plane out) noexcept nogil:
    """Red or blue less luma, at every other pixel, as a JPEG keeps no more."""
    cdef const uint8_t* pixel
    cdef int x, y
    for y in range(out.height):
        for x in range(out.width):
            pixel = rgb + 6 * (y * columns + x)
            out.pixels[y * out.width + x] = (
                (256 * pixel[channel] - 77 * pixel[0] - 150 * pixel[1] - 29 * pixel[2]) * <float>(1.0 / 256)
            )


cdef Plane _smoothed(Plane source, int width, int height, float** memory) noexcept nogil:
    cdef Plane out = carve(memory, width, height), sharp = source
    if source.width != width or source.height != height:
        sharp = Plane(memory[0], width, height)
        resample(source, sharp, memory[0] + width * height)
    blur(sharp, out, 1, 0.25, 0.0625)
    return out


cdef inline void _add_slopes(Plane plane, int y, float* totals) noexcept nogil:
    cdef Pixels above = row(plane, y - 1), middle = row(plane, y), below = row(plane, y + 1)
    cdef Py_ssize_t x
    for x in range(plane.width):
        totals[x] += (below[x] - above[x]) * (below[x] - above[x]) / 4
    for x in range(1, plane.width - 1):
        totals[x] += (middle[x + 1] - middle[x - 1]) * (middle[x + 1] - middle[x - 1]) / 4


cdef inline float _block_mean(const float* columns) noexcept nogil:
    return (columns[0] + columns[1] + columns[2] + columns[3]) / (BLOCK * BLOCK)


cdef Difference _difference(Plane a, Plane b, int width, int height, Tolerance tolerance, float* memory) noexcept nogil:
    cdef float[MAX_SIDE + BLOCK] errors, a_slopes, b_slopes
    cdef Difference result = Difference(0, 0)
    cdef Pixels ours, theirs
    cdef float ratio, slope, total = 0, weight
    cdef int top, y, x
    a, b = _smoothed(a, width, height, &memory), _smoothed(b, width, height, &memory)
    for top in range(0, height, 4):
        for x in range(width + BLOCK):
            errors[x] = a_slopes[x] = b_slopes[x] = 0
        for y in range(top, min(top + BLOCK, height)):
            ours, theirs = row(a, y), row(b, y)
            for x in range(width):
                errors[x] += (ours[x] - theirs[x]) * (ours[x] - theirs[x])
            _add_slopes(a, y, a_slopes)
            _add_slopes(b, y, b_slopes)
        for x in range(0, width, 4):
            slope = min(_block_mean(&a_slopes[x]), _block_mean(&b_slopes[x]))
            ratio = _block_mean(&errors[x]) / (tolerance.noise * tolerance.noise + tolerance.shift * tolerance.shift * slope)
            weight = <float>0.02 + slope / (slope + 4)
            result.worst, result.mean, total = max(result.worst, ratio), result.mean + weight * ratio, total + weight
    return Difference(sqrtf(result.worst), sqrtf(result.mean / total))


def differences(const uint8_t[:, :, ::1] a not None, const uint8_t[:, :, ::1] b not None, Tolerance luma, Tolerance chroma):
    cdef Py_ssize_t i
    check_sides(a.shape[0], a.shape[1])
    check_sides(b.shape[0], b.shape[1])
    if a.shape[2] != 3 or b.shape[2] != 3:
        raise ValueError("pictures must be H x W x 3")
    cdef int a_width = <int>a.shape[1], a_height = <int>a.shape[0], b_width = <int>b.shape[1], b_height = <int>b.shape[0]
    cdef int width = min(a_width, b_width), height = min(a_height, b_height)
    cdef Difference[3] found
    cdef Plane ours, theirs
    cdef float* memory = allocate(6 * max(a_width * a_height, b_width * b_height) + 4 * SLACK)
    cdef float* rest = memory
    with nogil:
        ours, theirs = carve(&rest, a_width, a_height), carve(&rest, b_width, b_height)
        to_grey(&a[0, 0, 0], ours)
        to_grey(&b[0, 0, 0], theirs)
        found[0] = _difference(ours, theirs, width, height, luma, rest)
        ours = Plane(ours.pixels, (a_width + 1) // 2, (a_height + 1) // 2)
        theirs = Plane(theirs.pixels, (b_width + 1) // 2, (b_height + 1) // 2)
        for i in range(2):
            _to_chroma(&a[0, 0, 0], a_width, 2 * i, ours)
            _to_chroma(&b[0, 0, 0], b_width, 2 * i, theirs)
            found[1 + i] = _difference(ours, theirs, (width + 1) // 2, (height + 1) // 2, chroma, rest)
        free(memory)
    return found[0].worst, found[0].mean, max(found[1].worst, found[2].worst), max(found[1].mean, found[2].mean)
