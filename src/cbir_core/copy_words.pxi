# A keypoint, and the 64-bit word that stores one.
#
# From the lowest bit up, a word holds the code (the most reliable bits first), x, y and the direction. No point is 0.

cdef enum:
    CODE_BITS = 45
    PLACE_BITS = 7
    DIRECTION_BITS = 5
    DIRECTIONS = 1 << DIRECTION_BITS
    POINTS_PER_RECORD = 30
    # A code is the signs of a patch's first CODE_BITS projections; the rest fill the last vector.
    PROJECTIONS = 48

cdef uint64_t CODE_MASK = (<uint64_t>1 << CODE_BITS) - 1

ctypedef struct Point:
    float x
    float y
    # The way in which the picture grows brighter, as long as a pixel of the plane in which the point was found.
    float dx
    float dy


cdef inline uint64_t code_of(const float* projections) noexcept nogil:
    cdef uint64_t code = 0
    cdef int bit
    for bit in range(CODE_BITS):
        code |= <uint64_t>(projections[bit] > 0) << bit
    return code


cdef inline uint64_t pack(uint64_t code, Point point) noexcept nogil:
    """Places are kept to two pixels. Directions are counted along the square |x| + |y| = 1, which needs no atan2."""
    cdef float along = point.dx / (fabsf(point.dx) + fabsf(point.dy))
    cdef float quarters = 1 - along if point.dy >= 0 else 3 + along
    cdef uint64_t direction = <int>(quarters * (DIRECTIONS // 4) + <float>0.5) % DIRECTIONS
    cdef uint64_t x = <int>point.x // 2, y = <int>point.y // 2
    return code | (x | y << PLACE_BITS | direction << 2 * PLACE_BITS) << CODE_BITS


cdef inline Point unpack(uint64_t word) noexcept nogil:
    cdef int place = <int>(word >> CODE_BITS), last = (1 << PLACE_BITS) - 1
    cdef float quarters = <float>(place >> 2 * PLACE_BITS) / (DIRECTIONS // 4)
    cdef float dx = fabsf(quarters - 2) - 1
    cdef float dy = 1 - fabsf(dx) if quarters <= 2 else fabsf(dx) - 1
    cdef float length = sqrtf(dx * dx + dy * dy)
    return Point(2 * (place & last) + 1, 2 * (place >> PLACE_BITS & last) + 1, dx / length, dy / length)
