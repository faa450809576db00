"""Laying a query over a stored picture to a fraction of a pixel, and comparing their detail there.

Both pictures are brought to the resolution of the coarser one and cut into blocks of 8 x 8 pixels. Each block has its
own brightness and contrast taken out, so that changes of tone do not matter, and counts for as much as it correlates,
so that a caption or a sticker does not pull. Refinement is Gauss-Newton on the affine warp (Lucas-Kanade).

A warp is two rows of three numbers, which take (x, y, 1) in the query to (x, y) in the stored picture.
"""

from libc.math cimport fabs, sqrt

include "copy_planes.pxi"

cdef enum:
    BLOCK = 8
    MIN_SIDE = 6
    BLOCK_FIGURES = 13

# A block's variance, in grey levels squared, below which it is mostly noise.
cdef float NOISE = 2
cdef double DAMPING = 0.002
cdef double BLOCK_DAMPING = 0.05
# Refinement stops once no corner moves this many pixels.
cdef double SETTLED = 0.03

ctypedef struct Warp:
    double xx
    double xy
    double x
    double yx
    double yy
    double y

ctypedef struct Box:
    int left
    int top
    int right
    int bottom

ctypedef struct Level:
    Plane query
    Plane stored
    # The stored plane as seen from the query's, within `box`.
    Plane warped
    Warp warp
    Box box

ctypedef struct Block:
    # Rows are 1 where a pixel lies in both pictures, and 0 elsewhere.
    f32x8[BLOCK] inside
    float count
    int left
    int top
    int rows

ctypedef struct Products:
    # Mean products of slopes.
    float ours
    float theirs
    float both

ctypedef struct Figures:
    float top
    float area
    Products detail
    Products cross_detail
    float shift_x
    float shift_y
    float drift
    float our_level
    float their_level

ctypedef struct Flow:
    # The weighted equations for the shift that would align a block: [[xx, xy], [xy, yy]] shift = pull.
    double[3] tensor
    double[2] pull


cdef inline Warp _scaling(double across, double down) noexcept nogil:
    return Warp(across, 0, 0, 0, down, 0)


cdef inline Warp _after(Warp a, Warp b) noexcept nogil:
    return Warp(
        a.xx * b.xx + a.xy * b.yx, a.xx * b.xy + a.xy * b.yy, a.xx * b.x + a.xy * b.y + a.x,
        a.yx * b.xx + a.yy * b.yx, a.yx * b.xy + a.yy * b.yy, a.yx * b.x + a.yy * b.y + a.y,
    )


cdef inline Warp _inverse(Warp a) noexcept nogil:
    cdef double d = a.xx * a.yy - a.xy * a.yx
    return Warp(a.yy / d, -a.xy / d, (a.xy * a.y - a.yy * a.x) / d, -a.yx / d, a.xx / d, (a.yx * a.x - a.xx * a.y) / d)


cdef inline Warp _onto(Plane source, Plane target) noexcept nogil:
    return _scaling(<double>target.width / source.width, <double>target.height / source.height)


cdef inline double _length(double x, double y) noexcept nogil:
    return sqrt(x * x + y * y)


cdef bint _is_sound(Warp a) noexcept nogil:
    """Whether a warp is finite and far from flat, so that its coordinates fit an int."""
    cdef double size = fabs(a.xx) + fabs(a.xy) + fabs(a.yx) + fabs(a.yy), area = fabs(a.xx * a.yy - a.xy * a.yx)
    return 1e-3 < size < 1e3 and area > 0.02 * size * size and fabs(a.x) + fabs(a.y) < 1e6


cdef Box _overlap(Plane query, Plane stored, Warp warp) noexcept nogil:
    """A box around the stored picture's place in the query, short of the query's outermost pixels."""
    cdef Warp back = _after(_inverse(warp), _scaling(stored.width, stored.height))
    return Box(
        <int>min(max(back.x + min(back.xx, 0.0) + min(back.xy, 0.0), 1.0), query.width - 1.0),
        <int>min(max(back.y + min(back.yx, 0.0) + min(back.yy, 0.0), 1.0), query.height - 1.0),
        <int>max(min(back.x + max(back.xx, 0.0) + max(back.xy, 0.0), query.width - 1.0), 1.0),
        <int>max(min(back.y + max(back.yx, 0.0) + max(back.yy, 0.0), query.height - 1.0), 1.0),
    )


cdef Plane _shrunk(Plane source, double across, double down, float** memory) noexcept nogil:
    cdef int width = <int>(source.width * min(across, 1.0) + 0.5), height = <int>(source.height * min(down, 1.0) + 0.5)
    cdef Plane out = carve(memory, max(width, MIN_SIDE), max(height, MIN_SIDE))
    cdef Plane sharp = Plane(memory[0], out.width, out.height)
    if out.width == source.width and out.height == source.height:
        sharp = source
    else:
        resample(source, sharp, memory[0] + out.width * out.height)
    blur(sharp, out, 1, 0.25, 0)
    return out


cdef inline Py_ssize_t _workspace(Plane query, Plane stored) noexcept nogil:
    cdef Py_ssize_t a = max(query.width, MIN_SIDE) * max(query.height, MIN_SIDE)
    cdef Py_ssize_t b = max(stored.width, MIN_SIDE) * max(stored.height, MIN_SIDE)
    return 2 * a + b + 2 * max(a, b) + 3 * SLACK


cdef Level _level(Plane query, Plane stored, Warp warp, int pixels, float* memory) noexcept nogil:
    """Both pictures at one resolution, at which the overlap has at most about this many pixels."""
    cdef Box box = _overlap(query, stored, warp)
    cdef double across = min(_length(warp.xx, warp.yx), 1.0), down = min(_length(warp.xy, warp.yy), 1.0)
    cdef double shrink = min(sqrt(pixels / (across * down * (box.right - box.left) * (box.bottom - box.top) + 1)), 1.0)
    cdef Level level
    level.box = box
    level.query = _shrunk(query, across * shrink, down * shrink, &memory)
    cdef Warp back = _after(_onto(query, level.query), _inverse(warp))
    level.stored = _shrunk(stored, _length(back.xx, back.yx), _length(back.xy, back.yy), &memory)
    level.warped = carve(&memory, level.query.width, level.query.height)
    memset(level.warped.pixels, 0, level.query.width * level.query.height * sizeof(float))
    level.warp = _after(_onto(stored, level.stored), _inverse(back))
    return level


cdef inline f32x8 _along_row(double slope, double start) noexcept nogil:
    return f32x8_add(scaled(lane_numbers(), <float>slope), f32x8_splat(<float>start))


cdef inline void _place(Warp warp, int left, int y, f32x8* across, f32x8* down) noexcept nogil:
    """Where the centres of eight pixels of a row fall."""
    across[0] = _along_row(warp.xx, warp.xx * (left + 0.5) + warp.xy * (y + 0.5) + warp.x)
    down[0] = _along_row(warp.yx, warp.yx * (left + 0.5) + warp.yy * (y + 0.5) + warp.y)


cdef void _render(Level* level) noexcept nogil:
    cdef Box box = _overlap(level.query, level.stored, level.warp)
    cdef f32x8 across, down
    cdef int x, y
    level.box = box
    for y in range(box.top - 1, box.bottom + 1):
        for x in range(box.left - 1, box.right + 1, 8):
            _place(level.warp, x, y, &across, &down)
            f32x8_store(row(level.warped, y) + x, sample(level.stored, across, down))


cdef inline i32x8 _within(f32x8 position, int length) noexcept nogil:
    # The filters saw past the edge in the outermost pixels, where the other picture may go on.
    return f32x8_less(f32x8_abs(f32x8_sub(position, f32x8_splat(length / 2.0))), f32x8_splat(length / 2.0 - 1.4))


cdef bint _cut(Level* level, int left, int top, Block* block) noexcept nogil:
    """Mark the pixels of a block that both pictures show, and say whether they are enough to judge by."""
    cdef i32x8 in_box = f32x8_less(lane_numbers(), f32x8_splat(level.box.right - left)), inside
    cdef f32x8 count = f32x8_splat(0), across, down
    cdef int i
    block.left, block.top, block.rows = left, top, min(BLOCK, level.box.bottom - top)
    for i in range(block.rows):
        _place(level.warp, left, top + i, &across, &down)
        inside = i32x8_and(in_box, i32x8_and(_within(across, level.stored.width), _within(down, level.stored.height)))
        block.inside[i] = f32x8_select(inside, f32x8_splat(1), f32x8_splat(0))
        count = f32x8_add(count, block.inside[i])
    block.count = f32x8_sum(count)
    return block.count >= 2 * BLOCK


cdef inline float _centre(Block* block, f32x8* rows) noexcept nogil:
    """Take away the mean and return it, and clear what lies outside."""
    cdef f32x8 total = f32x8_splat(0)
    cdef int i
    for i in range(block.rows):
        total = add_product(total, rows[i], block.inside[i])
    cdef float mean = f32x8_sum(total) / block.count
    for i in range(block.rows):
        rows[i] = f32x8_mul(f32x8_sub(rows[i], f32x8_splat(mean)), block.inside[i])
    return mean


cdef inline float _levels(Plane plane, Block* block, f32x8* out) noexcept nogil:
    cdef int i
    for i in range(block.rows):
        out[i] = f32x8_load(plane.pixels + (block.top + i) * plane.width + block.left)
    return _centre(block, out)


cdef inline void _slopes(Plane plane, Block* block, int step, f32x8* out) noexcept nogil:
    cdef Pixels pixels
    cdef int i
    for i in range(block.rows):
        pixels = plane.pixels + (block.top + i) * plane.width + block.left
        out[i] = scaled(f32x8_sub(f32x8_load(pixels + step), f32x8_load(pixels - step)), 0.5)
    _centre(block, out)


cdef inline float _mean_product(Block* block, const f32x8* a, const f32x8* b) noexcept nogil:
    cdef f32x8 total = f32x8_splat(0)
    cdef int i
    for i in range(block.rows):
        total = add_product(total, a[i], b[i])
    return f32x8_sum(total) / block.count


cdef inline Products _products(Block* block, const f32x8* a, const f32x8* b) noexcept nogil:
    return Products(_mean_product(block, a, a), _mean_product(block, b, b), _mean_product(block, a, b))


cdef inline void _mix(Block* block, f32x8* a, float a_share, const f32x8* b, float b_share) noexcept nogil:
    cdef int i
    for i in range(block.rows):
        a[i] = f32x8_add(scaled(a[i], a_share), scaled(b[i], b_share))


cdef Flow _flow(Level* level, Block* block) noexcept nogil:
    cdef Flow flow
    memset(&flow, 0, sizeof(flow))
    cdef f32x8[BLOCK] ours, theirs, across, down
    _levels(level.query, block, ours)
    _levels(level.warped, block, theirs)
    cdef float our_variance = _mean_product(block, ours, ours), their_variance = _mean_product(block, theirs, theirs)
    cdef float our_gain = 1 / sqrtf(our_variance + NOISE), their_gain = 1 / sqrtf(their_variance + NOISE)
    cdef float correlation = _mean_product(block, ours, theirs) * our_gain * their_gain
    if correlation <= 0:
        return flow
    _mix(block, ours, our_gain, theirs, -their_gain)
    # The mean of the two pictures' slopes makes the step accurate to second order.
    _slopes(level.query, block, 1, across)
    _slopes(level.warped, block, 1, theirs)
    _mix(block, across, our_gain / 2, theirs, their_gain / 2)
    _slopes(level.query, block, level.query.width, down)
    _slopes(level.warped, block, level.query.width, theirs)
    _mix(block, down, our_gain / 2, theirs, their_gain / 2)

    cdef double weight = block.count * correlation * correlation / (1.1 - correlation)
    flow.tensor[0] = weight * _mean_product(block, across, across)
    flow.tensor[1] = weight * _mean_product(block, across, down)
    flow.tensor[2] = weight * _mean_product(block, down, down)
    flow.pull[0], flow.pull[1] = weight * _mean_product(block, across, ours), weight * _mean_product(block, down, ours)
    return flow


cdef void _accumulate(Level* level, Block* block, double (*equations)[7]) noexcept nogil:
    """Add a block to the normal equations, as a shift of its centre."""
    cdef Flow flow = _flow(level, block)
    cdef Warp to_unit = _to_unit(level.box)
    cdef double[3] place = [
        to_unit.xx * (block.left + BLOCK / 2.0) + to_unit.x, to_unit.yy * (block.top + block.rows / 2.0) + to_unit.y, 1
    ]
    cdef int i, j
    for i in range(6):
        equations[i][6] += flow.pull[i // 3] * place[i % 3]
        for j in range(6):
            equations[i][j] += flow.tensor[i // 3 + j // 3] * place[i % 3] * place[j % 3]


cdef inline Warp _to_unit(Box box) noexcept nogil:
    """The warp that takes a box to [-1, 1] x [-1, 1]."""
    cdef double across = 2.0 / max(box.right - box.left, 1), down = 2.0 / max(box.bottom - box.top, 1)
    return Warp(across, 0, -1 - across * box.left, 0, down, -1 - down * box.top)


cdef Warp _solve(double (*equations)[7]) noexcept nogil:
    """Gauss-Jordan elimination. Damping keeps it stable, and still along whatever the picture does not pin down."""
    cdef double damping = DAMPING * (equations[2][2] + equations[5][5]) + 1e-9, factor
    cdef double[6] step
    cdef int i, j, k
    for i in range(6):
        equations[i][i] += damping
    for i in range(6):
        for j in range(6):
            factor = equations[j][i] / equations[i][i] if j != i else 0
            for k in range(i, 7):
                equations[j][k] -= factor * equations[i][k]
    for i in range(6):
        step[i] = equations[i][6] / equations[i][i]
    return Warp(step[0], step[1], step[2], step[3], step[4], step[5])


cdef bint _refine(Level* level, int steps) noexcept nogil:
    """Improve the warp, and say whether it is still sound."""
    cdef double[6][7] equations
    cdef Block block
    cdef Warp step, shift
    cdef int left, top, _
    for _ in range(steps):
        _render(level)
        memset(equations, 0, sizeof(equations))
        for top in range(level.box.top, level.box.bottom, 8):
            for left in range(level.box.left, level.box.right, 8):
                if _cut(level, left, top, &block):
                    _accumulate(level, &block, equations)
        step = _solve(equations)
        shift = _after(step, _to_unit(level.box))
        shift.xx, shift.yy = shift.xx + 1, shift.yy + 1
        level.warp = _after(level.warp, shift)
        if not _is_sound(level.warp):
            return False
        if max(fabs(step.xx) + fabs(step.xy) + fabs(step.x), fabs(step.yx) + fabs(step.yy) + fabs(step.y)) < SETTLED:
            break
    return True


cdef void _measure_detail(Level* level, Block* block, Figures* out) noexcept nogil:
    cdef f32x8[BLOCK] our_across, our_down, their_across, their_down, levels
    out.our_level, out.their_level = _levels(level.query, block, levels), _levels(level.warped, block, levels)
    _slopes(level.query, block, 1, our_across)
    _slopes(level.query, block, level.query.width, our_down)
    _slopes(level.warped, block, 1, their_across)
    _slopes(level.warped, block, level.query.width, their_down)
    cdef Products x = _products(block, our_across, their_across), y = _products(block, our_down, their_down)
    out.detail = Products(x.ours + y.ours, x.theirs + y.theirs, x.both + y.both)

    # The main direction is the leading eigenvector of the sum of the two structure tensors.
    cdef float spread = x.ours + x.theirs - y.ours - y.theirs
    cdef float xy = _mean_product(block, our_across, our_down) + _mean_product(block, their_across, their_down)
    cdef float double_cosine = spread / (sqrtf(spread * spread + 4 * xy * xy) + <float>1e-9)
    cdef float cosine = sqrtf(max(1 + double_cosine, <float>0) / 2)
    cdef float sine = sqrtf(max(1 - double_cosine, <float>0) / 2) * (-1 if xy < 0 else 1)
    _mix(block, our_across, -sine, our_down, cosine)
    _mix(block, their_across, -sine, their_down, cosine)
    out.cross_detail = _products(block, our_across, their_across)


cdef void _measure_shift(Level* level, Block* block, Figures* out) noexcept nogil:
    cdef Flow flow = _flow(level, block)
    cdef double trace = flow.tensor[0] + flow.tensor[2] + 1e-9, xy = flow.tensor[1]
    cdef double xx = flow.tensor[0] + BLOCK_DAMPING * trace, yy = flow.tensor[2] + BLOCK_DAMPING * trace
    cdef double x = (yy * flow.pull[0] - xy * flow.pull[1]) / (xx * yy - xy * xy)
    cdef double y = (xx * flow.pull[1] - xy * flow.pull[0]) / (xx * yy - xy * xy)
    out.shift_x, out.shift_y, out.drift = x, y, sqrt(max(x * flow.pull[0] + y * flow.pull[1], 0.0) / trace)


def align(const float[:, ::1] query not None, const float[:, ::1] stored not None, double[::1] warp not None,
          int pixels, int steps, float[:, ::1] blocks not None):
    """Refine `warp` in place, by at most `steps` steps at about `pixels` pixels, then compare the pictures there.

    Returns how many rows of `blocks` it filled, in raster order; none if the warp is degenerate. A row holds:

    - the block's top, and the share of it that both pictures show;
    - the mean squared slope of the query, that of the stored picture, and their mean product;
    - the same for slopes across the block's main direction alone, which a straight edge does not have;
    - the shift in x and y that would align the block better, and its length in the directions that it pins down;
    - the mean grey level of the query, and that of the stored picture.
    """
    cdef Plane ours = plane_of(query), theirs = plane_of(stored)
    if warp.shape[0] != 6 or blocks.shape[1] != BLOCK_FIGURES or pixels < 1:
        raise ValueError(f"the warp must have 6 numbers, blocks {BLOCK_FIGURES} columns, and pixels be positive")
    cdef Warp* result = <Warp*>&warp[0]
    if not _is_sound(result[0]):
        return 0
    cdef float* memory = allocate(_workspace(ours, theirs))
    cdef Level level
    cdef Block block
    cdef Figures* figures
    cdef int count = 0, left, top
    with nogil:
        level = _level(ours, theirs, result[0], pixels, memory)
        if _is_sound(level.warp) and _refine(&level, steps):
            result[0] = _after(_onto(level.stored, theirs), _after(level.warp, _onto(ours, level.query)))
            _render(&level)
            for top in range(level.box.top, level.box.bottom, 8):
                for left in range(level.box.left, level.box.right, 8):
                    if count < blocks.shape[0] and _cut(&level, left, top, &block):
                        figures = <Figures*>&blocks[count, 0]
                        figures.top, figures.area = top, block.count / (BLOCK * BLOCK)
                        _measure_detail(&level, &block, figures)
                        _measure_shift(&level, &block, figures)
                        count += 1
        free(memory)
    return count
