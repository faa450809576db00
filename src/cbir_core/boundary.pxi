# The outer boundary of the largest object in a bitmap.
#
# Boundaries are followed along the cracks between pixels, so a line one pixel wide has two sides and the enclosed
# area is exact. Every upright crack flips one bit of a second bitmap, whose running parity is then "inside": that
# fills holes, and lets the search skip all that it has already been round, with no labelling of components.

from libc.math cimport sqrtf
from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from cbir_core.simd cimport lowest_one, u8x32_at_most, u8x32_load, u8x32_splat, u8x32_top_bits

cdef enum:
    # Blank rows above a bitmap's first. One more lies below, and each row ends in a blank bit.
    TOP_MARGIN = 2


cdef struct Bitmap:
    uint32_t* words
    uint32_t* flips
    Py_ssize_t n_words
    Py_ssize_t stride  # in bits, a multiple of 32


cdef struct Boundary:
    Py_ssize_t start
    Py_ssize_t n_cracks
    Py_ssize_t area


cdef inline bint open_bitmap(Bitmap* bitmap, Py_ssize_t height, Py_ssize_t width) noexcept nogil:
    """Allocate a blank bitmap, or return False. The caller frees `words`."""
    bitmap.stride = (width // 32 + 1) * 32
    bitmap.n_words = (TOP_MARGIN + height + 1) * bitmap.stride // 32
    bitmap.words = <uint32_t*>calloc(2 * bitmap.n_words, sizeof(uint32_t))
    if bitmap.words == NULL:
        return False
    bitmap.flips = bitmap.words + bitmap.n_words
    return True


cdef inline void mark_row(const uint8_t* levels, Py_ssize_t width, uint8_t least, uint32_t* words) noexcept nogil:
    """Set the bits of the levels that reach `least`."""
    cdef Py_ssize_t i, whole = width // 32, rest = width % 32
    cdef uint8_t tail[32]
    for i in range(whole):
        words[i] = u8x32_top_bits(u8x32_at_most(u8x32_splat(least), u8x32_load(levels + 32 * i)))
    memset(tail, 0, 32)
    memcpy(tail, levels + 32 * whole, rest)
    words[whole] = u8x32_top_bits(u8x32_at_most(u8x32_splat(least), u8x32_load(tail))) & ((1U << rest) - 1)


cdef inline int is_set(const uint32_t* words, Py_ssize_t bit) noexcept nogil:
    return (words[bit >> 5] >> (bit & 31)) & 1


cdef inline uint32_t running_parity(uint32_t flips, uint32_t before) noexcept nogil:
    """Bit i is the parity of the flips up to i, continued from the top bit of the word `before`."""
    flips ^= before >> 31
    flips ^= flips << 1
    flips ^= flips << 2
    flips ^= flips << 4
    flips ^= flips << 8
    return flips ^ (flips << 16)


cdef inline Boundary follow(Bitmap* bitmap, Py_ssize_t start, uint8_t* headings) noexcept nogil:
    """Walk clockwise round the 8-connected object whose first pixel is `start`, noting each crack's heading.

    A corner has the number of the pixel to its south-east. Headings are 0 to 3: east, south, west and north.
    """
    cdef Py_ssize_t stride = bitmap.stride, corner = start, reached, crack
    cdef Py_ssize_t[4] steps = [1, stride, -1, -stride]
    cdef Py_ssize_t[5] ahead = [-stride, 0, -1, -stride - 1, -stride]  # on the left of a heading; the next is right
    cdef Py_ssize_t[4] area_signs = [0, 1, 0, -1]
    cdef const uint32_t* words = bitmap.words
    cdef uint32_t* flips = bitmap.flips
    cdef Py_ssize_t n_cracks = 0, area = 0, heading = 0
    cdef int left, right
    while True:
        headings[n_cracks] = <uint8_t>heading
        n_cracks += 1
        reached = corner + steps[heading]
        crack = min(corner, reached)
        flips[crack >> 5] ^= <uint32_t>(heading & 1) << (crack & 31)
        area += area_signs[heading] * crack
        corner = reached
        if corner == start:
            return Boundary(start, n_cracks, area)
        left, right = is_set(words, corner + ahead[heading]), is_set(words, corner + ahead[heading + 1])
        heading = (heading + 1 - left - (left | right)) & 3


cdef inline Boundary follow_largest(Bitmap* bitmap, uint8_t* headings, uint8_t* spare) noexcept nogil:
    """Leave the headings of the boundary that encloses most in `headings`, and only its flips in the bitmap."""
    cdef Boundary found, largest = Boundary(0, 0, 0)
    cdef uint32_t unseen, inside = 0
    cdef Py_ssize_t i, n_objects = 0
    memset(bitmap.flips, 0, bitmap.n_words * sizeof(uint32_t))
    for i in range(bitmap.n_words):
        while True:
            unseen = bitmap.words[i] & ~running_parity(bitmap.flips[i], inside)
            if not unseen:
                break
            found = follow(bitmap, 32 * i + lowest_one(unseen), spare)
            n_objects += 1
            if found.area > largest.area:
                largest = found
                memcpy(headings, spare, found.n_cracks)
        inside = running_parity(bitmap.flips[i], inside)
    if n_objects > 1:
        flip_along(bitmap, largest, headings)
    return largest


cdef inline void flip_along(Bitmap* bitmap, Boundary boundary, const uint8_t* headings) noexcept nogil:
    cdef Py_ssize_t[4] steps = [1, bitmap.stride, -1, -bitmap.stride]
    cdef Py_ssize_t i, crack, corner = boundary.start
    memset(bitmap.flips, 0, bitmap.n_words * sizeof(uint32_t))
    for i in range(boundary.n_cracks):
        crack = min(corner, corner + steps[headings[i]])
        bitmap.flips[crack >> 5] ^= <uint32_t>(headings[i] & 1) << (crack & 31)
        corner += steps[headings[i]]


cdef inline void resample(
    const uint8_t* headings, Py_ssize_t n_cracks, int x, int y, float* work, float* contour, Py_ssize_t n_points
) noexcept nogil:
    """Space `n_points` (x, y) evenly along the cracks that leave the corner (x, y). `work` holds 3 (n_cracks + 4).

    Corners are smoothed by (1, 3, 3, 1) / 8 first, or a slanting side would measure up to 41% too long.
    """
    cdef int[4] east = [1, 0, -1, 0]
    cdef int[4] south = [0, 1, 0, -1]
    cdef float* xs = work
    cdef float* ys = xs + n_cracks + 4
    cdef float* lengths = ys + n_cracks + 4
    cdef float dx, dy, along, spacing, perimeter = 0, behind = 0
    cdef Py_ssize_t i, point
    for i in range(n_cracks):
        xs[i], ys[i] = x, y
        x += east[headings[i]]
        y += south[headings[i]]
    for i in range(4):
        xs[n_cracks + i], ys[n_cracks + i] = xs[i], ys[i]
    for i in range(n_cracks + 1):
        xs[i] = (xs[i] + xs[i + 3] + 3 * (xs[i + 1] + xs[i + 2])) / 8
    for i in range(n_cracks + 1):
        ys[i] = (ys[i] + ys[i + 3] + 3 * (ys[i + 1] + ys[i + 2])) / 8
    for i in range(n_cracks):
        dx, dy = xs[i + 1] - xs[i], ys[i + 1] - ys[i]
        lengths[i] = sqrtf(dx * dx + dy * dy)
    for i in range(n_cracks):
        perimeter += lengths[i]

    spacing, i = perimeter / n_points, 0
    for point in range(n_points):
        while i < n_cracks - 1 and behind + lengths[i] <= point * spacing:
            behind += lengths[i]
            i += 1
        along = (point * spacing - behind) / lengths[i]
        contour[2 * point] = xs[i] + along * (xs[i + 1] - xs[i])
        contour[2 * point + 1] = ys[i] + along * (ys[i + 1] - ys[i])


cdef inline Py_ssize_t trace_largest(Bitmap* bitmap, float* contour, Py_ssize_t n_points) noexcept nogil:
    """Fill `contour` with the largest object's, and return the area within: 0 for no object, -1 for no memory.

    Pixel (0, 0) spans the unit square. The bitmap's flips are left marking the object's left and right edges.
    """
    cdef Py_ssize_t most_cracks = 2 * 32 * bitmap.n_words
    cdef uint8_t* headings = <uint8_t*>malloc(2 * most_cracks)
    if headings == NULL:
        return -1
    cdef Boundary largest = follow_largest(bitmap, headings, headings + most_cracks)
    cdef float* work = <float*>malloc(3 * (largest.n_cracks + 4) * sizeof(float))
    if work == NULL:
        largest.area = -1
    elif largest.area:
        resample(
            headings, largest.n_cracks, <int>(largest.start % bitmap.stride),
            <int>(largest.start // bitmap.stride - TOP_MARGIN), work, contour, n_points,
        )
    free(work)
    free(headings)
    return largest.area
