"""Finding the object in a picture, by k-means and boundary tracing (paper 2).

The paper clusters grey levels, which presumes a dark backdrop. Here each pixel's level is its contrast with the
colour of the border, so any plain backdrop is level 0. On one axis, clusters are ranges: Lloyd's iterations run on a
histogram, and the segmentation is a threshold.
"""

from libc.stdint cimport int32_t, int64_t

include "boundary.pxi"

cdef enum:
    N_LEVELS = 256
    N_CLUSTERS = 3  # the backdrop, and the object's faint and strong parts
    MAX_ITERATIONS = 16
    FAINTEST_OBJECT = 12  # compression alone leaves less contrast than this
    CORNER_VOTES = 4  # a tightly cropped object may cover most of the border, but seldom the corners


cdef struct Backdrop:
    int threshold
    float level
    float border_share


def find(
    const uint8_t[:, :, ::1] pixels not None,
    uint8_t[:, ::1] contrast not None,
    uint8_t[:, ::1] figure not None,
    float[:, ::1] contour not None,
):
    """Segment H x W x 3 pixels. Returns the threshold, the backdrop's mean contrast and its share of the border.

    `contrast` (H x W) gets each pixel's largest channel difference from the backdrop; objects reach the threshold.
    `figure` (H + 2 x W + 2, a blank frame included) gets 0 outside the largest object and 128 + contrast / 2 inside
    it, holes included. `contour` (N x 2) gets evenly spaced (x, y) on its boundary, clockwise. In a picture of one
    colour, the object is the whole picture.
    """
    cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1], area
    cdef Backdrop backdrop
    if height < 1 or width < 1 or pixels.shape[2] != 3:
        raise ValueError("pixels must be H x W x 3 and not empty")
    if contrast.shape[0] != height or contrast.shape[1] != width:
        raise ValueError(f"contrast must be {height} x {width}")
    if figure.shape[0] != height + 2 or figure.shape[1] != width + 2:
        raise ValueError(f"figure must be {height + 2} x {width + 2}")
    if contour.shape[0] < 1 or contour.shape[1] != 2:
        raise ValueError("contour must be N x 2 and not empty")
    with nogil:
        backdrop = _separate(&pixels[0, 0, 0], height, width, &contrast[0, 0])
        area = _cut_out(
            &contrast[0, 0], height, width, backdrop.threshold, &figure[0, 0], &contour[0, 0], contour.shape[0]
        )
    if area < 0:
        raise MemoryError
    return backdrop.threshold, backdrop.level, backdrop.border_share


cdef Backdrop _separate(const uint8_t* pixels, Py_ssize_t height, Py_ssize_t width, uint8_t* contrast) noexcept nogil:
    cdef int32_t border[N_LEVELS]
    cdef int32_t counts[N_LEVELS]
    cdef uint8_t colour[3]
    cdef int starts[N_CLUSTERS + 1]
    cdef Py_ssize_t x, y, channel
    cdef Backdrop backdrop
    for channel in range(3):
        _count_border(pixels + channel, height, width, 3, border)
        colour[channel] = <uint8_t>_median(border)
    cdef int strongest = _measure_contrast(pixels, height * width, colour[0], colour[1], colour[2], contrast)
    if strongest < FAINTEST_OBJECT:
        return Backdrop(0, 0, 0)

    memset(counts, 0, sizeof(counts))
    for y in range(0, height, 3):  # a ninth of the pixels, staggered so that no upright line is missed
        for x in range(y // 3 % 3, width, 3):
            counts[contrast[y * width + x]] += 1
    _cluster(counts, strongest, starts)

    # On a shaded or grainy backdrop the middle cluster is more backdrop: the border's own contrast tells.
    _count_border(contrast, height, width, 1, border)
    backdrop.threshold = max(FAINTEST_OBJECT, starts[1], min(4 * _median(border), starts[2]))
    backdrop.level = <float>_sum(counts, 0, backdrop.threshold) / max(1, _count(counts, 0, backdrop.threshold))
    backdrop.border_share = <float>_count(border, 0, backdrop.threshold) / _count(border, 0, N_LEVELS)
    return backdrop


cdef void _count_border(
    const uint8_t* levels, Py_ssize_t height, Py_ssize_t width, Py_ssize_t step, int32_t* counts
) noexcept nogil:
    """A histogram of every other pixel of the border, with more votes for the last eighth of a side at each end."""
    cdef Py_ssize_t row = width * step
    memset(counts, 0, N_LEVELS * sizeof(int32_t))
    _count_sides(levels, levels + (height - 1) * row, width, step, counts)
    _count_sides(levels, levels + row - step, height, row, counts)


cdef inline void _count_sides(
    const uint8_t* side, const uint8_t* opposite, Py_ssize_t length, Py_ssize_t step, int32_t* counts
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int votes
    for i in range(0, length, 2):
        votes = CORNER_VOTES if 8 * min(i, length - 1 - i) < length else 1
        counts[side[i * step]] += votes
        counts[opposite[(length - 1 - i) * step]] += votes


cdef int _measure_contrast(
    const uint8_t* pixels, Py_ssize_t n_pixels, uint8_t red, uint8_t green, uint8_t blue, uint8_t* contrast
) noexcept nogil:
    """Fill `contrast` and return its maximum."""
    cdef uint8_t level, strongest = 0
    cdef Py_ssize_t i
    for i in range(n_pixels):
        level = _larger(_gap(pixels[3 * i], red), _gap(pixels[3 * i + 1], green))
        level = _larger(level, _gap(pixels[3 * i + 2], blue))
        contrast[i] = level
        strongest = _larger(strongest, level)
    return strongest


cdef inline uint8_t _larger(uint8_t a, uint8_t b) noexcept nogil:
    return a if a > b else b


cdef inline uint8_t _gap(uint8_t a, uint8_t b) noexcept nogil:
    return _larger(a, b) - (a if a < b else b)


cdef void _cluster(const int32_t* counts, int strongest, int* starts) noexcept nogil:
    """Lloyd's k-means on a histogram, from evenly spaced centres. Cluster i is the levels starts[i]..starts[i + 1]."""
    cdef double centres[N_CLUSTERS]
    cdef int64_t members
    cdef int i, start, _iteration
    cdef bint moved
    for i in range(N_CLUSTERS):
        centres[i], starts[i] = <double>strongest * i / (N_CLUSTERS - 1), 0
    starts[<int>N_CLUSTERS] = N_LEVELS
    for _iteration in range(MAX_ITERATIONS):
        moved = False
        for i in range(1, N_CLUSTERS):
            start = <int>((centres[i - 1] + centres[i]) / 2) + 1
            moved |= start != starts[i]
            starts[i] = start
        if not moved:
            break
        for i in range(N_CLUSTERS):
            members = _count(counts, starts[i], starts[i + 1])
            if members:
                centres[i] = <double>_sum(counts, starts[i], starts[i + 1]) / members


cdef inline int64_t _count(const int32_t* counts, int start, int stop) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t level
    for level in range(start, stop):
        total += counts[level]
    return total


cdef inline int64_t _sum(const int32_t* counts, int start, int stop) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t level
    for level in range(start, stop):
        total += <int64_t>counts[level] * <int32_t>level
    return total


cdef int _median(const int32_t* counts) noexcept nogil:
    cdef int64_t remaining = (_count(counts, 0, N_LEVELS) + 1) // 2 - counts[0]
    cdef int level = 0
    while remaining > 0:
        level += 1
        remaining -= counts[level]
    return level


cdef Py_ssize_t _cut_out(
    const uint8_t* contrast, Py_ssize_t height, Py_ssize_t width, int threshold,
    uint8_t* figure, float* contour, Py_ssize_t n_points,
) noexcept nogil:
    """Fill `figure` and `contour`, and return the object's area, or -1 for no memory."""
    cdef Bitmap bitmap
    if not open_bitmap(&bitmap, height, width):
        return -1
    cdef Py_ssize_t y, row_words = bitmap.stride // 32
    for y in range(height):
        mark_row(contrast + y * width, width, <uint8_t>threshold, bitmap.words + (TOP_MARGIN + y) * row_words)
    cdef Py_ssize_t area = trace_largest(&bitmap, contour, n_points)
    memset(figure, 0, (height + 2) * (width + 2))
    for y in range(height):
        _fill_row(
            bitmap.flips + (TOP_MARGIN + y) * row_words, row_words,
            contrast + y * width, figure + (y + 1) * (width + 2) + 1,
        )
    free(bitmap.words)
    return area


cdef inline void _fill_row(
    const uint32_t* flips, Py_ssize_t n_words, const uint8_t* contrast, uint8_t* figure
) noexcept nogil:
    cdef Py_ssize_t i, x, edge, left = -1
    cdef uint32_t edges
    for i in range(n_words):
        edges = flips[i]
        while edges:
            edge = 32 * i + lowest_one(edges)
            edges &= edges - 1
            if left < 0:
                left = edge
                continue
            for x in range(left, edge):
                figure[x] = 128 | contrast[x] >> 1
            left = -1
