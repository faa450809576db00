"""The shapes of a picture's regions, after Mai and Nguyen Van, and the record that stores them.

A region is a cluster of blocks and need not be connected. A radar sweep gives it an outline: beams leave its centre of
mass, and the farthest point of the region on each becomes a corner of a polygon. Lengths are in blocks, and block
(row, column) covers the unit square whose top left corner is (x, y) = (column, row).
"""

from libc.math cimport M_PI, cos, fabs, floor, sin, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

include "region_record.pxi"

cdef enum:
    LABEL_LIMIT = 16
    SIDE_LIMIT = 1024  # blocks; lets a row's three moments share a word
    BEAMS = 32
    STEPS_PER_BLOCK = 4
    FRACTION_BITS = 20  # of a position on a beam

cdef struct Grid:
    const uint8_t* labels
    int32_t width, height

cdef struct Moments:
    int64_t count, x, y, xx, xy, yy

cdef struct Shape:
    double area  # as a share of the picture
    double x, y
    double compactness, solidity, eccentricity
    double corners[BEAMS][2]

RECORD_BYTES = sizeof(Record)
MAX_REGIONS = REGIONS
SHAPE_COLUMNS = sizeof(Shape) // sizeof(double)

# One step along each beam. Rounding hides the last digits of sin and cos, on which platforms differ.
cdef int32_t STEPS[BEAMS][2]
for _beam in range(BEAMS):
    STEPS[_beam][0] = <int32_t>floor(cos(2 * M_PI * _beam / BEAMS) * (1 << FRACTION_BITS) / STEPS_PER_BLOCK + 0.5)
    STEPS[_beam][1] = <int32_t>floor(sin(2 * M_PI * _beam / BEAMS) * (1 << FRACTION_BITS) / STEPS_PER_BLOCK + 0.5)


def measure(const uint8_t[:, ::1] labels not None, double[:, ::1] out not None):
    """Fill a row of `out` for each label, or with zeros if no block has it.

    A row holds the region's share of the blocks, the x and y of its centre, its compactness, solidity and eccentricity,
    then the x and y of each corner of its polygon.
    """
    if not 1 <= out.shape[0] <= LABEL_LIMIT or out.shape[1] != SHAPE_COLUMNS:
        raise ValueError(f"expected 1 to {LABEL_LIMIT} rows of {SHAPE_COLUMNS} numbers")
    cdef Grid grid = _grid(labels)
    with nogil:
        _measure(grid, <int>out.shape[0], <Shape*>&out[0, 0])


def describe(const uint8_t[:, ::1] labels not None, const float[:, ::1] colours not None, uint8_t[::1] out not None):
    """Fill `out` with the record of the regions that `labels` marks, whose mean `colours` lie in [0, 1]."""
    if not 1 <= colours.shape[0] <= REGIONS or colours.shape[1] != 3 or out.shape[0] != sizeof(Record):
        raise ValueError(f"expected 1 to {REGIONS} colours and a record of {sizeof(Record)} bytes")
    cdef Grid grid = _grid(labels)
    cdef Shape shapes[REGIONS]
    cdef int n_regions = <int>colours.shape[0]
    cdef Record* record = <Record*>&out[0]
    with nogil:
        _measure(grid, n_regions, shapes)
        _store_features(n_regions, &colours[0, 0], shapes, record)
        _store_weights(grid, n_regions, shapes, record)
        _store_widths(n_regions, record)


cdef Grid _grid(const uint8_t[:, ::1] labels):
    if not (1 <= labels.shape[0] <= SIDE_LIMIT and 1 <= labels.shape[1] <= SIDE_LIMIT):
        raise ValueError(f"expected 1 to {SIDE_LIMIT} blocks a side, not {labels.shape[1]} x {labels.shape[0]}")
    return Grid(&labels[0, 0], <int32_t>labels.shape[1], <int32_t>labels.shape[0])


cdef void _measure(Grid grid, int n_regions, Shape* shapes) noexcept nogil:
    cdef Moments moments[LABEL_LIMIT]
    cdef int label
    cdef double count
    cdef Shape* shape
    _sum_moments(grid, n_regions, moments)
    memset(shapes, 0, n_regions * sizeof(Shape))
    for label in range(n_regions):
        shape, count = &shapes[label], moments[label].count
        if count:
            shape.area = count / (grid.width * grid.height)
            shape.x = moments[label].x / count + 0.5
            shape.y = moments[label].y / count + 0.5
            shape.eccentricity = _eccentricity(&moments[label])
            _sweep(grid, label, shape)
            _rate_polygon(shape, count)


cdef void _sum_moments(Grid grid, int n_regions, Moments* moments) noexcept nogil:
    cdef int64_t x, y, count, sum_x
    cdef int label
    cdef uint64_t sums[LABEL_LIMIT]  # over one row: of 1 in the low 12 bits, of x in the next 20, of x^2 in the rest
    memset(moments, 0, n_regions * sizeof(Moments))
    for y in range(grid.height):
        memset(sums, 0, sizeof(sums))
        for x in range(grid.width):
            sums[grid.labels[y * grid.width + x] % LABEL_LIMIT] += 1 | x << 12 | x * x << 32
        for label in range(n_regions):
            count, sum_x = sums[label] & 0xFFF, sums[label] >> 12 & 0xFFFFF
            moments[label].count += count
            moments[label].x += sum_x
            moments[label].y += y * count
            moments[label].xx += sums[label] >> 32
            moments[label].xy += y * sum_x
            moments[label].yy += y * y * count


cdef double _eccentricity(const Moments* m) noexcept nogil:
    """The fitted ellipse's short axis over its long one (eq. 5).

    Each block adds its own inertia of 1/12, so that a single block or a line has a value too.
    """
    cdef double own = m.count * m.count / 12.0
    cdef double mu20 = m.count * m.xx - m.x * m.x + own
    cdef double mu02 = m.count * m.yy - m.y * m.y + own
    cdef double mu11 = m.count * m.xy - m.x * m.y
    cdef double spread = sqrt((mu20 - mu02) * (mu20 - mu02) + 4 * mu11 * mu11)
    return sqrt((mu20 + mu02 - spread) / (mu20 + mu02 + spread))


cdef inline int32_t _steps_within(int32_t start, int32_t step, int32_t side) noexcept nogil:
    """How many steps can be taken along one axis without leaving the grid."""
    if step == 0:
        return 2 * SIDE_LIMIT * STEPS_PER_BLOCK
    return ((side << FRACTION_BITS) - 1 - start) // step if step > 0 else start // -step


cdef void _sweep(Grid grid, int label, Shape* shape) noexcept nogil:
    """Walk each beam in from the picture's edge. One that meets nothing has its corner at the centre."""
    cdef int32_t start_x = <int32_t>(shape.x * (1 << FRACTION_BITS))
    cdef int32_t start_y = <int32_t>(shape.y * (1 << FRACTION_BITS))
    cdef int32_t dx, dy, x, y, steps
    cdef int beam
    cdef double reach
    for beam in range(BEAMS):
        dx, dy = STEPS[beam][0], STEPS[beam][1]
        steps = min(_steps_within(start_x, dx, grid.width), _steps_within(start_y, dy, grid.height))
        x, y = start_x + steps * dx, start_y + steps * dy
        while steps >= 0 and grid.labels[(y >> FRACTION_BITS) * grid.width + (x >> FRACTION_BITS)] != label:
            x, y, steps = x - dx, y - dy, steps - 1
        reach = max(steps + 0.5, 0.0) / (1 << FRACTION_BITS)  # the edge lies between this step and the next
        shape.corners[beam][0] = shape.x + reach * dx
        shape.corners[beam][1] = shape.y + reach * dy


cdef void _rate_polygon(Shape* shape, double n_blocks) noexcept nogil:
    """Eq. 3, the right way up, and eq. 4."""
    cdef double area = 0, perimeter = 0, x, y, next_x, next_y
    cdef int beam
    for beam in range(BEAMS):
        x, y = shape.corners[beam][0] - shape.x, shape.corners[beam][1] - shape.y
        next_x = shape.corners[(beam + 1) % BEAMS][0] - shape.x
        next_y = shape.corners[(beam + 1) % BEAMS][1] - shape.y
        area += (x * next_y - y * next_x) / 2
        perimeter += sqrt((next_x - x) * (next_x - x) + (next_y - y) * (next_y - y))
    shape.solidity = n_blocks / max(area, n_blocks)
    shape.compactness = sqrt(4 * M_PI * max(area, 0.0)) / perimeter if perimeter else 0


cdef inline uint8_t _byte(double fraction) noexcept nogil:
    return <uint8_t>(255 * fraction + 0.5)


cdef void _store_features(int n_regions, const float* colours, const Shape* shapes, Record* record) noexcept nogil:
    cdef int place, region, channel
    for place in range(REGIONS):
        region = place if place < n_regions else 0
        for channel in range(3):
            record.features[feature_at(place, channel)] = _byte(colours[3 * region + channel])
        record.features[feature_at(place, 3)] = _byte(shapes[region].compactness)
        record.features[feature_at(place, 4)] = _byte(shapes[region].solidity)
        record.features[feature_at(place, 5)] = _byte(shapes[region].eccentricity)


cdef void _store_weights(Grid grid, int n_regions, const Shape* shapes, Record* record) noexcept nogil:
    cdef double weights[<int>WEIGHT_ROWS][REGIONS]
    cdef double outwardness, total
    cdef int row, region
    for region in range(n_regions):
        outwardness = max(fabs(2 * shapes[region].x / grid.width - 1), fabs(2 * shapes[region].y / grid.height - 1))
        weights[<int>BY_AREA][region] = shapes[region].area
        weights[<int>BY_SMALLNESS][region] = 1 / sqrt(shapes[region].area) if shapes[region].area else 0
        weights[<int>BY_CENTRE][region] = 1.1 - outwardness
        weights[<int>BY_BORDER][region] = 0.1 + outwardness
        weights[<int>BY_DISTINCTNESS][region] = _distance_to_others(n_regions, record, COLOUR, region)
    memset(record.weights, 0, sizeof(record.weights))
    for row in range(<int>WEIGHT_ROWS):
        total = 0
        for region in range(n_regions):
            total += weights[row][region]
        for region in range(n_regions):
            record.weights[row][region] = max(_byte(weights[row][region] / total if total else 1.0 / n_regions), 1)


cdef void _store_widths(int n_regions, Record* record) noexcept nogil:
    """Eq. 2: the mean distance between two regions."""
    cdef double total
    cdef int part, region, width
    for part in range(2):
        total = 0
        for region in range(n_regions):
            total += _distance_to_others(n_regions, record, part, region)
        width = <int>(total / max(n_regions * (n_regions - 1), 1) * WIDTH_STEPS + 0.5)
        record.widths[part][0], record.widths[part][1] = width & 255, width >> 8


cdef double _distance_to_others(int n_regions, const Record* record, int part, int region) noexcept nogil:
    """The sum of a region's distances to the others, in colour or in shape."""
    cdef double total = 0
    cdef int other, feature, difference, square
    for other in range(n_regions):
        square = 0
        for feature in range(3 * part, 3 * part + 3):
            difference = record.features[feature_at(region, feature)] - record.features[feature_at(other, feature)]
            square += difference * difference
        total += sqrt(square)
    return total / 255
