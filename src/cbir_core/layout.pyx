"""Where a picture's regions lie, and how well their colours match blobs of paint.

The picture is cut into 8 x 8 cells, and a layout holds the number of the region that covers most of each. The regions'
colours are in their own record. Paint in a cell pays for the difference from the colour there, or from that of a
nearby cell plus a toll, whichever is less. Cells without paint cost nothing.
"""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from cbir_core.simd cimport *

include "region_record.pxi"

cdef enum:
    SIDE = 8
    CELLS = SIDE * SIDE
    PLANES = 3  # bit `column` of byte [plane][row] is bit `plane` of a cell's region
    MOST_PAINTS = 8
    # Costs run to 255.
    STEP_TOLL = 40  # for a cell across, and for a cell up or down
    FAR_TOLL = 150  # for a region anywhere in the picture

cdef float GREY_CHROMA = 48  # colours with much less chroma than this are grey, and those with much more are pure hues
cdef float LIGHTNESS_WEIGHT = 1.4  # the distance from black to white; that from grey to a pure hue is 1
cdef float HALF_DISTANCE = 0.55  # between colours that cost half of the most

RECORD_BYTES = PLANES * SIDE
GRID_SIDE = SIDE
PAINT_LIMIT = MOST_PAINTS


# Eight colours, in a space where hue counts for more than strength: people paint purer colours than cameras see.
cdef struct Colours:
    f32x8 lightness, red_green, yellow_blue

# Each byte's bits, one to a byte. Constant once the module is loaded.
cdef uint8_t SPREAD[256][SIDE]
for _byte in range(256):
    for _bit in range(SIDE):
        SPREAD[_byte][_bit] = _byte >> _bit & 1


def describe(const uint8_t[:, ::1] labels not None, uint8_t[::1] out not None):
    """Fill a layout from the region, 0 to 7, of each block of a picture. Ties go to the lower number."""
    if labels.shape[0] < 1 or labels.shape[1] < 1 or out.shape[0] != PLANES * SIDE:
        raise ValueError(f"expected at least one block, and a record of {PLANES * SIDE} bytes")
    with nogil:
        _describe(&labels[0, 0], labels.shape[0], labels.shape[1], &out[0])


def scan(
    const uint8_t[:, ::1] paints not None,
    const int16_t[:, ::1] amounts not None,
    const uint8_t[:, ::1] regions not None,
    const uint8_t[:, ::1] layouts not None,
    float[::1] out not None,
):
    """Fill `out` with the mean cost, from 0 to 1, of some paint on each picture that `regions` and `layouts` describe.

    `paints` holds RGB rows, and `amounts` how much of each lies in each cell. They must sum to less than 2^23.
    """
    cdef Py_ssize_t n_paints = paints.shape[0], count = out.shape[0]
    if not 1 <= n_paints <= MOST_PAINTS or paints.shape[1] != 3:
        raise ValueError(f"paints must be 1 to {MOST_PAINTS} rows of RGB")
    if amounts.shape[0] != n_paints or amounts.shape[1] != CELLS:
        raise ValueError(f"amounts must be {n_paints} x {CELLS}")
    if regions.shape[0] != count or regions.shape[1] != sizeof(Record):
        raise ValueError(f"regions must be {count} x {sizeof(Record)}")
    if layouts.shape[0] != count or layouts.shape[1] != PLANES * SIDE:
        raise ValueError(f"layouts must be {count} x {PLANES * SIDE}")
    with nogil:
        _scan(&paints[0, 0], &amounts[0, 0], n_paints, <const Record*>&regions[0, 0], &layouts[0, 0], count, &out[0])


cdef void _describe(const uint8_t* labels, Py_ssize_t height, Py_ssize_t width, uint8_t* out) noexcept nogil:
    cdef int32_t votes[REGIONS]
    cdef Py_ssize_t row, column, x, y, region, winner, plane
    memset(out, 0, PLANES * SIDE)
    for row in range(SIDE):
        for column in range(SIDE):
            memset(votes, 0, sizeof(votes))
            for y in range(row * height // SIDE, _cell_end(row, height)):
                for x in range(column * width // SIDE, _cell_end(column, width)):
                    votes[labels[y * width + x] & (REGIONS - 1)] += 1
            winner = 0
            for region in range(1, REGIONS):
                winner = region if votes[region] > votes[winner] else winner
            for plane in range(PLANES):
                out[plane * SIDE + row] |= (winner >> plane & 1) << column


cdef inline Py_ssize_t _cell_end(Py_ssize_t cell, Py_ssize_t length) noexcept nogil:
    """Where there are fewer blocks than cells, cells share them."""
    return max((cell + 1) * length // SIDE, cell * length // SIDE + 1)


cdef void _scan(
    const uint8_t* paints, const int16_t* amounts, Py_ssize_t n_paints,
    const Record* regions, const uint8_t* layouts, Py_ssize_t count, float* out,
) noexcept nogil:
    cdef Colours wanted[MOST_PAINTS]
    cdef Colours found
    cdef uint8_t cells[CELLS]
    cdef uint8_t costs[MOST_PAINTS][16]
    cdef uint8_t tolls[CELLS + 1]  # for coming from the left into a cell; no way leads round the picture's edge
    cdef float total_amount = 0
    cdef i32x8 total
    cdef Py_ssize_t i, paint
    for paint in range(n_paints):
        wanted[paint] = _colours(
            f32x8_splat(paints[3 * paint]), f32x8_splat(paints[3 * paint + 1]), f32x8_splat(paints[3 * paint + 2])
        )
    for i in range(n_paints * CELLS):
        total_amount += amounts[i]
    for i in range(CELLS + 1):
        tolls[i] = <uint8_t>STEP_TOLL if i % SIDE else 255
    memset(costs, 0, sizeof(costs))

    for i in range(count):
        found = _colours(_channel(regions + i, 0), _channel(regions + i, 1), _channel(regions + i, 2))
        _unpack(layouts + i * PLANES * SIDE, cells)
        for paint in range(n_paints):
            _price_regions(&wanted[paint], &found, costs[paint])
        total = i32x8_splat(0)
        for paint in range(n_paints):
            total = i32x8_add(total, _price_cells(costs[paint], cells, tolls, amounts + paint * CELLS))
        out[i] = i32x8_sum(total) / (255 * max(total_amount, <float>1))


cdef inline f32x8 _channel(const Record* record, int channel) noexcept nogil:
    """One channel of all the regions, picked from the pairs that it is stored in."""
    cdef i16x16 pairs = i16x16_load_u8(record.features + feature_at(0, channel - channel % 2))
    return f32x8_from_i32(i32x8_dot_pairs(pairs, i16x16_from_i32_bits(i32x8_splat(1 << 16 * (channel % 2)))))


cdef inline Colours _colours(f32x8 red, f32x8 green, f32x8 blue) noexcept nogil:
    cdef f32x8 yellow = f32x8_mul(f32x8_add(red, green), f32x8_splat(0.5))
    cdef f32x8 red_green = f32x8_mul(f32x8_sub(red, green), f32x8_splat(0.866))  # sqrt(3) / 2 spaces hues evenly
    cdef f32x8 yellow_blue = f32x8_sub(yellow, blue)
    cdef f32x8 chroma = f32x8_sqrt(_squares(red_green, yellow_blue, f32x8_splat(GREY_CHROMA)))
    cdef Colours colours
    colours.lightness = f32x8_mul(f32x8_add(f32x8_add(red, green), blue), f32x8_splat(LIGHTNESS_WEIGHT / 765))
    colours.red_green, colours.yellow_blue = f32x8_div(red_green, chroma), f32x8_div(yellow_blue, chroma)
    return colours


cdef inline f32x8 _squares(f32x8 a, f32x8 b, f32x8 c) noexcept nogil:
    return f32x8_add(f32x8_add(f32x8_mul(a, a), f32x8_mul(b, b)), f32x8_mul(c, c))


cdef inline void _unpack(const uint8_t* layout, uint8_t* cells) noexcept nogil:
    cdef uint64_t bits, regions
    cdef int row, plane
    for row in range(SIDE):
        regions = 0
        for plane in range(PLANES):
            memcpy(&bits, SPREAD[layout[plane * SIDE + row]], SIDE)
            regions |= bits << plane
        memcpy(cells + row * SIDE, &regions, SIDE)


cdef inline void _price_regions(const Colours* paint, const Colours* regions, uint8_t* costs) noexcept nogil:
    """255 d^2 / (d^2 + half^2) for each region's distance d from the paint, or the best of them plus the far toll."""
    cdef int32_t whole[REGIONS]
    cdef f32x8 squares = _squares(
        f32x8_sub(paint.lightness, regions.lightness),
        f32x8_sub(paint.red_green, regions.red_green),
        f32x8_sub(paint.yellow_blue, regions.yellow_blue),
    )
    cdef f32x8 shares = f32x8_div(squares, f32x8_add(squares, f32x8_splat(HALF_DISTANCE * HALF_DISTANCE)))
    cdef i32x8 prices = i32x8_truncate(f32x8_mul(shares, f32x8_splat(255)))
    cdef int region
    i32x8_store(whole, i32x8_min(prices, i32x8_splat(i32x8_lowest(prices) + FAR_TOLL)))
    for region in range(REGIONS):
        costs[region] = <uint8_t>whole[region]


cdef inline i32x8 _price_cells(
    const uint8_t* costs, const uint8_t* cells, const uint8_t* tolls, const int16_t* amounts
) noexcept nogil:
    """Partial sums of each cell's amount times the least cost within a step across and a step up or down."""
    # Each grid has a row of impossible costs above it and below.
    cdef uint8_t own[CELLS + 2 * SIDE]
    cdef uint8_t across[CELLS + 2 * SIDE]
    cdef uint8_t least[CELLS]
    cdef u8x32 step = u8x32_splat(STEP_TOLL)
    cdef i32x8 total = i32x8_splat(0)
    cdef int i
    memset(own, 255, sizeof(own))
    memset(across, 255, sizeof(across))
    for i in range(0, CELLS, 32):
        u8x32_store(own + i + SIDE, u8x32_lookup(costs, u8x32_load(cells + i)))
    for i in range(0, CELLS, 32):
        u8x32_store(across + i + SIDE, _cheapest(own + i + SIDE, 1, u8x32_load(tolls + i), u8x32_load(tolls + i + 1)))
    for i in range(0, CELLS, 32):
        u8x32_store(least + i, _cheapest(across + i + SIDE, SIDE, step, step))
    for i in range(0, CELLS, 16):
        total = i32x8_add(total, i32x8_dot_pairs(i16x16_load_u8(least + i), i16x16_load(amounts + i)))
    return total


cdef inline u8x32 _cheapest(const uint8_t* costs, int stride, u8x32 toll_before, u8x32 toll_after) noexcept nogil:
    cdef u8x32 before = u8x32_add_saturated(u8x32_load(costs - stride), toll_before)
    cdef u8x32 after = u8x32_add_saturated(u8x32_load(costs + stride), toll_after)
    return u8x32_min(u8x32_load(costs), u8x32_min(before, after))
