# Texture histograms: local ternary patterns, which see direction, and columns of basic image features, which do not.
#
# Patterns are counted at half size, where compression and resampling leave little trace. Columns are counted on the
# rows that the half-size weights have, so on every other row of the full-size luma.

cdef enum:
    N_PATTERNS = 2 * 256
    FINE_THRESHOLD = 3 * GREY
    COARSE_THRESHOLD = 5 * GREY
    COARSE_REACH = 3
    N_STRUCTURES = 7
    N_COLUMNS = N_STRUCTURES * N_STRUCTURES * N_STRUCTURES
    COLUMN_MARGIN = 4
    FLAT_THRESHOLD = 3 * GREY // 2


cdef void _count_patterns(
    Plane luma, Py_ssize_t reach, int16_t threshold, Plane weights, Plane spare, uint32_t* counts
) noexcept nogil:
    """Which of the eight pixels `reach` away from each are lighter by more than `threshold`, and which darker."""
    cdef Py_ssize_t width = luma.width, down = reach * width, x, y, block
    cdef Py_ssize_t[8] ring = [-down, reach - down, reach, down + reach, down, down - reach, -reach, -reach - down]
    cdef int16_t* lighter = _row(spare, 0)
    cdef int16_t* darker = lighter + width + SLACK
    cdef const int16_t* at
    cdef const int16_t* weight
    cdef i16x16 low, high, neighbour, above, below
    cdef int i
    for y in range(reach, luma.height - reach):
        for block in range((width - 2 * reach + 15) // 16):
            x = reach + 16 * block
            at = _row(luma, y) + x
            low = i16x16_sub(i16x16_load(at), i16x16_splat(threshold))
            high = i16x16_add(i16x16_load(at), i16x16_splat(threshold))
            above = below = i16x16_splat(0)
            for i in range(8):
                # A true comparison is -1, so this shifts one bit in.
                neighbour = i16x16_load(at + ring[i])
                above = i16x16_sub(i16x16_add(above, above), i16x16_less(high, neighbour))
                below = i16x16_sub(i16x16_add(below, below), i16x16_less(neighbour, low))
            i16x16_store(lighter + x, above)
            i16x16_store(darker + x, below)
        weight = _row(weights, y)
        for x in range(reach, width - reach):
            counts[lighter[x]] += weight[x]
            counts[256 + darker[x]] += weight[x]


cdef void _count_columns(Plane luma, Plane weights, Plane columns, Plane spare, uint32_t* counts) noexcept nogil:
    """The kind of structure at a pixel, at three scales an octave apart. This blurs `luma`."""
    cdef Py_ssize_t width = luma.width, first = COLUMN_MARGIN // 2, last = weights.height - first, x, y, block, step
    cdef int16_t* codes
    cdef const int16_t* weight
    cdef i16x16 finer
    cdef int scale
    for scale in range(3):
        step = 1 << scale
        _blur(luma, (step + 1) // 2, luma, spare)
        if scale:
            _blur(luma, step // 2, luma, spare)
        # A last vector would run into the next row, so the rows of `columns` are SLACK longer than luma's.
        for y in range(first, last):
            for block in range((width - 2 * COLUMN_MARGIN + 15) // 16):
                x = COLUMN_MARGIN + 16 * block
                codes = _row(columns, y) + x
                finer = i16x16_mul(i16x16_load(codes), i16x16_splat(N_STRUCTURES if scale else 0))
                i16x16_store(codes, i16x16_add(finer, _structures(_row(luma, 2 * y) + x, step, step * width)))
    for y in range(first, last):
        codes, weight = _row(columns, y), _row(weights, y)
        for x in range(COLUMN_MARGIN, width - COLUMN_MARGIN):
            counts[codes[x]] += weight[x >> 1]


cdef inline i16x16 _structures(const int16_t* at, Py_ssize_t across, Py_ssize_t down) noexcept nogil:
    """Flat, slope, dark blob, light blob, dark line, light line or saddle: whichever responds most, as 0 to 6.

    With second derivatives xx, yy and xy, blobs respond with ±(xx + yy), saddles with hypot(xx - yy, 2 xy), and lines
    with the sum of both over √2. No response exceeds 6 * 255 * GREY, which fits 16 bits.
    """
    cdef i16x16 twice = i16x16_shift_left(i16x16_load(at), 1)
    cdef i16x16 left = i16x16_load(at - across), right = i16x16_load(at + across)
    cdef i16x16 upper = i16x16_load(at - down), lower = i16x16_load(at + down)
    cdef i16x16 xx = i16x16_sub(i16x16_add(left, right), twice), yy = i16x16_sub(i16x16_add(upper, lower), twice)
    cdef i16x16 falling = i16x16_add(i16x16_load(at - down - across), i16x16_load(at + down + across))
    cdef i16x16 rising = i16x16_add(i16x16_load(at - down + across), i16x16_load(at + down - across))
    cdef i16x16 laplacian = i16x16_add(xx, yy), blob = i16x16_abs(laplacian)
    cdef i16x16 saddle = _hypot(i16x16_sub(xx, yy), i16x16_shift_right(i16x16_sub(falling, rising), 1))
    cdef i16x16 line = _times(i16x16_add(saddle, blob), 0.7071)
    cdef i16x16 slope = _times(_hypot(i16x16_sub(right, left), i16x16_sub(lower, upper)), 0.8)
    cdef i16x16 light = i16x16_less(laplacian, i16x16_splat(0))
    cdef i16x16 strongest = i16x16_splat(FLAT_THRESHOLD), kind = i16x16_splat(0)
    _keep_stronger(slope, i16x16_splat(1), &strongest, &kind)
    _keep_stronger(blob, i16x16_sub(i16x16_splat(2), light), &strongest, &kind)
    _keep_stronger(line, i16x16_sub(i16x16_splat(4), light), &strongest, &kind)
    _keep_stronger(saddle, i16x16_splat(6), &strongest, &kind)
    return kind


cdef inline void _keep_stronger(i16x16 response, i16x16 name, i16x16* strongest, i16x16* kind) noexcept nogil:
    kind[0] = i16x16_select(i16x16_less(strongest[0], response), name, kind[0])
    strongest[0] = i16x16_max(strongest[0], response)


cdef inline i16x16 _hypot(i16x16 a, i16x16 b) noexcept nogil:
    """Within 3%: the larger of the longer side, and 7/8 of it plus half of the shorter."""
    cdef i16x16 longer = i16x16_max(i16x16_abs(a), i16x16_abs(b)), shorter = i16x16_min(i16x16_abs(a), i16x16_abs(b))
    cdef i16x16 most = i16x16_sub(longer, i16x16_shift_right(longer, 3))
    return i16x16_max(longer, i16x16_add(most, i16x16_shift_right(shorter, 1)))


cdef inline i16x16 _times(i16x16 a, double factor) noexcept nogil:
    """For a factor between 1/2 and 1."""
    return i16x16_sub(a, i16x16_mul_high(a, i16x16_splat(<int16_t> ((1 - factor) * 65536))))
