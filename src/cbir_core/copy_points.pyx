"""Keypoints at one scale, and the signatures that copy search stores.

A keypoint is a peak of the magnitude of the Hessian's determinant: a blob or a saddle. It points the way in which its
wider surroundings grow brighter, and is described by 8 x 8 samples laid out along that direction.

There is no search over scales here. A stored picture is described at one size only, which is what makes adding cheap,
and a query is described at many sizes, so that one of them shows the shared part as large as it was stored.
"""

include "copy_planes.pxi"
include "copy_words.pxi"

cdef enum:
    PATCH_SIZE = 64
    PROJECTION_VECTORS = 6
    MARGIN = 3
    FRAME_SIDE = 6
    FRAME_CELLS = FRAME_SIDE * FRAME_SIDE
    FRAME_BYTES = FRAME_CELLS + 4

cdef float PATCH_STEP = 1.75
cdef float MIN_RESPONSE = 0.02
# Beyond this many pixels a stronger peak no longer counts against a weaker one.
cdef float MAX_ISOLATION = 12

ctypedef struct Peaks:
    int count
    float* x
    float* y
    float* strength
    float* priority


cdef void _respond(Plane smooth, Plane out) noexcept nogil:
    cdef Pixels above, middle, below
    cdef float* response
    cdef float xx, yy, xy
    cdef Py_ssize_t i, width = smooth.width
    above, middle, below, response = row(smooth, 0), row(smooth, 1), row(smooth, 2), row(out, 1)
    # One run over the rows: the first and last column come out wrong, and lie in the margin.
    for i in range(1, width * (smooth.height - 2) - 1):
        xx = middle[i - 1] + middle[i + 1] - 2 * middle[i]
        yy = above[i] + below[i] - 2 * middle[i]
        xy = (above[i - 1] - above[i + 1] - below[i - 1] + below[i + 1]) * <float>0.25
        response[i] = fabsf(xx * yy - xy * xy)


cdef inline f32x8 _highest_of_three(const float* middle) noexcept nogil:
    return f32x8_max(f32x8_max(f32x8_load(middle - 1), f32x8_load(middle + 1)), f32x8_load(middle))


cdef inline float _summit(const float* peak, int step) noexcept nogil:
    """Where, from the peak's own corner, a parabola through it and two neighbours is highest."""
    cdef float rise = peak[0] - (peak - step)[0], fall = peak[0] - peak[step]
    return rise / (rise + fall)


cdef void _find_peaks(Plane response, Plane wide, Peaks* peaks) noexcept nogil:
    """List the peaks in raster order. One whose surroundings have no clear slope has no direction, and is weak."""
    cdef int width = response.width, start, x, y
    cdef Pixels here, around
    cdef f32x8 rivals
    cdef uint32_t found
    cdef float dx, dy
    for y in range(MARGIN, response.height - MARGIN):
        for start in range(MARGIN, width - MARGIN, 8):
            here = response.pixels + y * width + start
            rivals = f32x8_max(_highest_of_three(here - width), _highest_of_three(here + width))
            rivals = f32x8_max(f32x8_max(rivals, f32x8_splat(MIN_RESPONSE)), f32x8_load(here - 1))
            rivals = f32x8_max(rivals, f32x8_load(here + 1))
            found = u8x32_top_bits(u8x32_from_i32_bits(f32x8_less(rivals, f32x8_load(here)))) & 0x11111111
            while found:
                x, found = start + lowest_one(found) // 4, found & (found - 1)
                if x >= width - MARGIN:
                    break
                here, around = response.pixels + y * width + x, wide.pixels + y * width + x
                dx, dy = around[2] - (around - 2)[0], around[2 * width] - (around - 2 * width)[0]
                peaks.x[peaks.count], peaks.y[peaks.count] = x + _summit(here, 1), y + _summit(here, width)
                peaks.strength[peaks.count] = sqrtf(here[0] * sqrtf(dx * dx + dy * dy))
                peaks.count += 1
    for x in range(peaks.count, peaks.count + 8):
        peaks.x[x] = peaks.y[x] = peaks.strength[x] = peaks.priority[x] = 0


cdef void _prioritise(Peaks* peaks) noexcept nogil:
    """Favour peaks that are strong and far from any stronger one, so that every crop keeps a few."""
    cdef int first = 0, i, j
    cdef f32x8 nearest, dx, dy
    cdef i32x8 stronger
    for i in range(peaks.count):
        while peaks.y[first] < peaks.y[i] - MAX_ISOLATION:
            first += 1
        nearest, j = f32x8_splat(MAX_ISOLATION * MAX_ISOLATION), first
        while j < peaks.count and peaks.y[j] < peaks.y[i] + MAX_ISOLATION:
            dx = f32x8_sub(f32x8_load(peaks.x + j), f32x8_splat(peaks.x[i]))
            dy = f32x8_sub(f32x8_load(peaks.y + j), f32x8_splat(peaks.y[i]))
            stronger = f32x8_less(f32x8_splat(peaks.strength[i]), f32x8_load(peaks.strength + j))
            nearest = f32x8_min(nearest, f32x8_select(stronger, add_product(f32x8_mul(dx, dx), dy, dy), nearest))
            j += 8
        peaks.priority[i] = f32x8_lowest(nearest) * sqrtf(sqrtf(peaks.strength[i]))


cdef int _take_best(Peaks* peaks) noexcept nogil:
    """The position of the highest priority, which is then spent; -1 if none is left."""
    cdef f32x8 highest = f32x8_splat(0), place = highest, places = lane_numbers(), priorities
    cdef int i
    for i in range(0, peaks.count, 8):
        priorities = f32x8_load(peaks.priority + i)
        place = f32x8_select(f32x8_less(highest, priorities), places, place)
        highest, places = f32x8_max(highest, priorities), f32x8_add(places, f32x8_splat(8))
    cdef float best = f32x8_highest(highest)
    if best == 0:
        return -1
    i = <int>f32x8_highest(f32x8_select(f32x8_less(highest, f32x8_splat(best)), f32x8_splat(0), place))
    peaks.priority[i] = 0
    return i


cdef Point _oriented(Plane wide, float x, float y) noexcept nogil:
    cdef float[8] across = [2.5, 1.77, 0, -1.77, -2.5, -1.77, 0, 1.77]
    cdef float[8] down = [0, 1.77, 2.5, 1.77, 0, -1.77, -2.5, -1.77]
    cdef f32x8 ring_x = f32x8_load(across), ring_y = f32x8_load(down)
    cdef f32x8 ring = sample(wide, f32x8_add(ring_x, f32x8_splat(x)), f32x8_add(ring_y, f32x8_splat(y)))
    cdef float dx = f32x8_sum(f32x8_mul(ring, ring_x)), dy = f32x8_sum(f32x8_mul(ring, ring_y))
    cdef float length = sqrtf(dx * dx + dy * dy)
    return Point(x, y, dx / length, dy / length) if length > 0 else Point(x, y, 1, 0)


cdef void _sample_patch(Plane smooth, Point point, float* patch) noexcept nogil:
    """Rows run along the point's direction, so a mirrored picture gives the same rows in reverse order."""
    cdef f32x8 along = scaled(f32x8_sub(lane_numbers(), f32x8_splat(3.5)), PATCH_STEP), x, y
    cdef float aside
    cdef int i
    for i in range(8):
        aside = (i - <float>3.5) * PATCH_STEP
        x = f32x8_add(scaled(along, point.dx), f32x8_splat(point.x - aside * point.dy))
        y = f32x8_add(scaled(along, point.dy), f32x8_splat(point.y + aside * point.dx))
        f32x8_store(patch + 8 * i, sample(smooth, x, y))


cdef inline Py_ssize_t _workspace(int width, int height) noexcept nogil:
    """The floats that `_detect` needs: two planes, and four lists that at most a quarter of the pixels can enter."""
    return 3 * (width * height + 4 * SLACK)


cdef int _detect(Plane plane, float* memory, int count, Point* points, float* patches) noexcept nogil:
    """Find up to `count` keypoints, the best first. `plane` is overwritten."""
    if min(plane.width, plane.height) <= 2 * MARGIN:
        return 0
    cdef Plane smooth = carve(&memory, plane.width, plane.height), wide = carve(&memory, plane.width, plane.height)
    cdef int room = plane.width * plane.height // 4 + 8, found, best
    cdef Peaks peaks = Peaks(0, memory, memory + room, memory + 2 * room, memory + 3 * room)
    blur(plane, smooth, 1, 0.25, 0.0625)
    blur(smooth, wide, 2, 0.25, 0.0625)
    _respond(smooth, plane)
    _find_peaks(plane, wide, &peaks)
    _prioritise(&peaks)
    for found in range(count):
        best = _take_best(&peaks)
        if best < 0:
            return found
        points[found] = _oriented(wide, peaks.x[best], peaks.y[best])
        _sample_patch(smooth, points[found], patches + found * PATCH_SIZE)
    return count


cdef void _project(const float* patch, const float* projection, float* out) noexcept nogil:
    cdef f32x8[PROJECTION_VECTORS] totals
    cdef f32x8 magnitudes = f32x8_splat(1e-6)
    cdef int i, j
    for j in range(PROJECTION_VECTORS):
        totals[j] = f32x8_splat(0)
    for i in range(PATCH_SIZE):
        for j in range(PROJECTION_VECTORS):
            totals[j] = add_product(totals[j], f32x8_load(projection + i * PROJECTIONS + 8 * j), f32x8_splat(patch[i]))
    for j in range(PROJECTION_VECTORS):
        magnitudes = f32x8_add(magnitudes, f32x8_abs(totals[j]))
    for j in range(PROJECTION_VECTORS):
        f32x8_store(out + 8 * j, scaled(totals[j], PROJECTIONS / f32x8_sum(magnitudes)))


cdef void _mean_colour(const uint8_t* rgb, Py_ssize_t n_pixels, uint8_t* out) noexcept nogil:
    # 32 pixels at a time, so that the loop is over whole vectors and each total keeps to one channel.
    cdef uint32_t[96] totals
    cdef Py_ssize_t whole = 3 * n_pixels // 96 * 96, start, i
    memset(totals, 0, sizeof(totals))
    for start in range(0, whole, 96):
        for i in range(96):
            totals[i] += rgb[start + i]
    for i in range(3 * n_pixels - whole):
        totals[i] += rgb[whole + i]
    for i in range(3, 96):
        totals[i % 3] += totals[i]
    for i in range(3):
        out[i] = <uint8_t>((totals[i] + n_pixels // 2) // n_pixels)


cdef void _frame(Plane plane, float* scratch, uint8_t* out) noexcept nogil:
    cdef float[FRAME_CELLS] cells
    cdef int i
    resample(plane, Plane(&cells[0], FRAME_SIDE, FRAME_SIDE), scratch)
    for i in range(FRAME_CELLS):
        out[i] = <uint8_t>(cells[i] + <float>0.5)


cdef int _check_projection(const float[:, ::1] projection) except -1:
    if projection.shape[0] != PATCH_SIZE or projection.shape[1] != PROJECTIONS:
        raise ValueError(f"the projection must be {PATCH_SIZE} x {PROJECTIONS}")
    return 0


def grey(const uint8_t[:, :, ::1] rgb not None, float[:, ::1] out not None):
    """Fill `out` with the luma of a picture."""
    if rgb.shape[0] != out.shape[0] or rgb.shape[1] != out.shape[1] or rgb.shape[2] != 3:
        raise ValueError("the picture must be H x W x 3 and the output H x W")
    cdef Plane plane = plane_of(out)
    with nogil:
        to_grey(&rgb[0, 0, 0], plane)


def detect(const float[:, ::1] grey not None, int width, int height, float[:, ::1] points not None,
           float[:, ::1] patches not None):
    """Find keypoints in `grey` resampled to width x height, and return how many, at most len(points).

    Rows of `points` become (x, y, dx, dy) in the pixels of `grey`, and rows of `patches` the 64 samples.
    """
    check_sides(height, width)
    if points.shape[1] != 4 or patches.shape[1] != PATCH_SIZE or not 0 < points.shape[0] == patches.shape[0]:
        raise ValueError(f"points must be N x 4 and patches N x {PATCH_SIZE}")
    cdef Plane source = plane_of(grey), plane
    cdef float across = <float>source.width / width, down = <float>source.height / height
    cdef Point* found = <Point*>&points[0, 0]
    cdef int count, i
    cdef float* memory = allocate(width * height + SLACK + max(_workspace(width, height), source.width * height))
    cdef float* rest = memory
    with nogil:
        plane = carve(&rest, width, height)
        resample(source, plane, rest)
        count = _detect(plane, rest, <int>points.shape[0], found, &patches[0, 0])
        for i in range(count):
            found[i] = Point(found[i].x * across, found[i].y * down, found[i].dx * across, found[i].dy * down)
        free(memory)
    return count


def project(const float[:, ::1] patches not None, const float[:, ::1] projection not None, float[:, ::1] out not None,
            uint64_t[::1] codes not None):
    """Fill `out` with patches @ projection, each row scaled to a mean magnitude of 1, and `codes` with the signs."""
    _check_projection(projection)
    cdef Py_ssize_t count = patches.shape[0], i
    if patches.shape[1] != PATCH_SIZE or out.shape[1] != PROJECTIONS or not count == out.shape[0] == codes.shape[0]:
        raise ValueError(f"patches must be N x {PATCH_SIZE}, the output N x {PROJECTIONS} and codes N")
    with nogil:
        for i in range(count):
            _project(&patches[i, 0], &projection[0, 0], &out[i, 0])
            codes[i] = code_of(&out[i, 0])


def describe(const uint8_t[:, :, ::1] rgb not None, int width, int height, const float[:, ::1] projection not None,
             uint8_t[::1] out not None):
    """Fill `out` with the signatures of a picture resampled to width x height, neither more than 256.

    First come 30 keypoint words; then the frame: 6 x 6 grey levels, the mean colour, and 255 short side / long side.
    """
    check_sides(rgb.shape[0], rgb.shape[1])
    _check_projection(projection)
    if rgb.shape[2] != 3 or out.shape[0] != 8 * POINTS_PER_RECORD + FRAME_BYTES:
        raise ValueError(f"the picture must be H x W x 3 and the output {8 * POINTS_PER_RECORD + FRAME_BYTES} bytes")
    if not (0 < width <= 2 << PLACE_BITS and 0 < height <= 2 << PLACE_BITS):
        raise ValueError(f"sides must lie in 1..{2 << PLACE_BITS}, not {width} x {height}")
    cdef Point[POINTS_PER_RECORD] points
    cdef float[POINTS_PER_RECORD * PATCH_SIZE] patches
    cdef float[PROJECTIONS] projections
    cdef uint64_t[POINTS_PER_RECORD] words
    cdef uint8_t* frame = &out[8 * POINTS_PER_RECORD]
    cdef int columns = <int>rgb.shape[1], rows = <int>rgb.shape[0], i
    cdef Plane source, plane
    cdef float* memory = allocate(
        columns * rows + width * height + 2 * SLACK + _workspace(width, height) + columns * height + width * FRAME_SIDE
    )
    cdef float* rest = memory
    with nogil:
        source, plane = carve(&rest, columns, rows), carve(&rest, width, height)
        to_grey(&rgb[0, 0, 0], source)
        resample(source, plane, rest)
        _frame(plane, rest, frame)
        _mean_colour(&rgb[0, 0, 0], columns * rows, frame + FRAME_CELLS)
        frame[FRAME_BYTES - 1] = 255 * min(columns, rows) // max(columns, rows)
        memset(words, 0, sizeof(words))
        for i in range(_detect(plane, rest, POINTS_PER_RECORD, points, patches)):
            _project(&patches[i * PATCH_SIZE], &projection[0, 0], projections)
            words[i] = pack(code_of(projections), points[i])
        memcpy(&out[0], words, sizeof(words))
        free(memory)
