"""How far two whole pictures differ, block by block, in luma and in colour.

Resizing and recompression leave a little noise everywhere, and errors at edges in proportion to their slope. So each
error comes with a slope: that of the flatter picture, so that a new mark gets no excuse.
"""

include "copy_planes.pxi"

cdef enum:
    BLOCK = 4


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


cdef inline float _sum(const float* columns, int count) noexcept nogil:
    cdef float total = 0
    cdef int i
    for i in range(count):
        total += columns[i]
    return total


cdef inline void _add_blocks(Plane a, Plane b, int side, float* memory, float* errors, float* slopes) noexcept nogil:
    """Add each block's mean squared error and slope, at the size of the smaller plane."""
    cdef float[MAX_SIDE] squares, a_slopes, b_slopes
    cdef Pixels ours, theirs
    cdef int width = min(a.width, b.width), height = min(a.height, b.height), top = 0, rows, columns, y, x
    a, b = _smoothed(a, width, height, &memory), _smoothed(b, width, height, &memory)
    while top < height:
        rows = min(side, height - top)
        for x in range(width):
            squares[x] = a_slopes[x] = b_slopes[x] = 0
        for y in range(top, top + rows):
            ours, theirs = row(a, y), row(b, y)
            for x in range(width):
                squares[x] += (ours[x] - theirs[x]) * (ours[x] - theirs[x])
            _add_slopes(a, y, a_slopes)
            _add_slopes(b, y, b_slopes)
        x = 0
        while x < width:
            columns = min(side, width - x)
            errors[0] += _sum(&squares[x], columns) / (rows * columns)
            slopes[0] += min(_sum(&a_slopes[x], columns), _sum(&b_slopes[x], columns)) / (rows * columns)
            x, errors, slopes = x + side, errors + 1, slopes + 1
        top += side


def differences(const uint8_t[:, :, ::1] a not None, const uint8_t[:, :, ::1] b not None, float[:, ::1] out not None):
    """Compare two pictures, slightly blurred and at the lesser of their widths and heights, in blocks of 4 x 4.

    `out` has a column for each block. Its rows become the mean squared error and slope of luma, then of colour.
    """
    check_sides(a.shape[0], a.shape[1])
    check_sides(b.shape[0], b.shape[1])
    cdef Plane ours = Plane(NULL, <int>a.shape[1], <int>a.shape[0])
    cdef Plane theirs = Plane(NULL, <int>b.shape[1], <int>b.shape[0])
    cdef int n_blocks = (min(ours.width, theirs.width) + 3) // BLOCK * ((min(ours.height, theirs.height) + 3) // BLOCK)
    if a.shape[2] != 3 or b.shape[2] != 3 or out.shape[0] != 4 or out.shape[1] != n_blocks:
        raise ValueError(f"pictures must be H x W x 3, and the output 4 x {n_blocks}")
    cdef int a_width = ours.width, b_width = theirs.width, channel
    cdef float* memory = allocate(6 * (ours.width * ours.height + theirs.width * theirs.height) + 4 * SLACK)
    cdef float* rest = memory
    with nogil:
        memset(&out[0, 0], 0, 4 * n_blocks * sizeof(float))
        ours, theirs = carve(&rest, ours.width, ours.height), carve(&rest, theirs.width, theirs.height)
        to_grey(&a[0, 0, 0], ours)
        to_grey(&b[0, 0, 0], theirs)
        _add_blocks(ours, theirs, BLOCK, rest, &out[0, 0], &out[1, 0])
        ours = Plane(ours.pixels, (ours.width + 1) // 2, (ours.height + 1) // 2)
        theirs = Plane(theirs.pixels, (theirs.width + 1) // 2, (theirs.height + 1) // 2)
        for channel in range(0, 3, 2):
            _to_chroma(&a[0, 0, 0], a_width, channel, ours)
            _to_chroma(&b[0, 0, 0], b_width, channel, theirs)
            _add_blocks(ours, theirs, BLOCK // 2, rest, &out[2, 0], &out[3, 0])
        free(memory)
