# How much each pixel counts.
#
# A backdrop is whatever colours are as common along the sides of a picture as they are in the whole of it, so it may
# be plain, patterned or a room. The two sides that have least of a colour decide, which spares a landscape its sky
# and its ground. Nothing is cut out: the backdrop counts for less, the more alike the four sides are.

cdef enum:
    WEIGHT_UNIT = 1024  # No weight reaches two units, so sums over MAX_PIXELS fit 32 bits many times over.

cdef float LEAST_WEIGHT = 0.015  # of a backdrop that is alike on all four sides, against 1 for an object
cdef float SCENERY_WEIGHT = 0.8  # what it gains where the sides have nothing in common
cdef float VIGNETTE = 0.65  # how much less the middle of a side counts than the centre


cdef void _weigh(Plane bins, Plane weights, Plane spare) noexcept nogil:
    cdef int16_t[N_COLOURS] novelty
    cdef float openness = 1 - _find_backdrop(bins, novelty), share, row_weight
    cdef float least = LEAST_WEIGHT + SCENERY_WEIGHT * (openness * openness) * (openness * openness)
    cdef int width = weights.width, height = weights.height, x, y
    cdef int16_t* row
    for x in range(width * height):
        weights.samples[x] = novelty[bins.samples[x]]
    _blur(weights, 1, weights, spare)
    _blur(weights, 2, weights, spare)
    for y in range(height):
        row, row_weight = _row(weights, y), <float> WEIGHT_UNIT * _centrality(y, height)
        for x in range(width):
            share = <float> row[x] * <float> (1.0 / WEIGHT_UNIT)
            row[x] = <int16_t> ((least + share * share) * row_weight * _centrality(x, width))


cdef inline float _centrality(int position, int length) noexcept nogil:
    cdef float offset = <float> (2 * position + 1 - length) * (<float> 1 / <float> length)
    return <float> 1 - VIGNETTE * offset * offset


cdef float _find_backdrop(Plane bins, int16_t* novelty) noexcept nogil:
    """Set each colour's `novelty`, from 0 for the backdrop's to WEIGHT_UNIT, and give the share that all sides have."""
    cdef int width = bins.width, height = bins.height, depth = max(2, min(width, height) // 10), colour
    cdef float[N_COLOURS] whole, top, bottom, left, right
    cdef float least, second, enclosure = 0
    _shares(bins, 0, 0, width, height, whole)
    _shares(bins, 0, 0, width, depth, top)
    _shares(bins, 0, height - depth, width, height, bottom)
    _shares(bins, 0, 0, depth, height, left)
    _shares(bins, width - depth, 0, width, height, right)
    for colour in range(N_COLOURS):
        least = min(top[colour], bottom[colour], left[colour], right[colour])
        second = min(
            max(min(top[colour], bottom[colour]), min(left[colour], right[colour])),
            max(top[colour], bottom[colour]),
            max(left[colour], right[colour]),
        )
        enclosure += least
        novelty[colour] = <int16_t> (WEIGHT_UNIT * max(0, 1 - (least + second) / (whole[colour] + <float> 1e-5)))
    return min(enclosure, 1)


cdef void _shares(Plane bins, int left, int top, int right, int bottom, float* out) noexcept nogil:
    """The share of a rectangle that each colour covers."""
    cdef int32_t[N_COLOURS] counts
    cdef float scale = <float> 1 / <float> ((right - left) * (bottom - top))
    cdef int x, y, colour
    cdef const int16_t* row
    memset(counts, 0, sizeof(counts))
    for y in range(top, bottom):
        row = _row(bins, y)
        for x in range(left, right):
            counts[row[x]] += 1
    for colour in range(N_COLOURS):
        out[colour] = <float> counts[colour] * scale
