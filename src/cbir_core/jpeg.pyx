"""The scan of a baseline JPEG file with 4:2:0 colour (ITU-T T.81), for previews.

Pillow's encoder holds the GIL, and would be the largest part of indexing that threads cannot share.

A unit is 16 x 16 pixels: four blocks of luma and one of each chroma. Each lane of a vector works on its own unit, so
the transform needs no transposition and the zigzag order no shuffle. Only the Huffman coding takes them one by one.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from cbir_core.simd cimport (
    f32x8, f32x8_add, f32x8_from_i32, f32x8_load, f32x8_mul, f32x8_splat, f32x8_store, f32x8_sub,
    i32x8, i32x8_add, i32x8_and, i32x8_equal, i32x8_load, i32x8_shift_right, i32x8_splat, i32x8_store, i32x8_sub,
    i32x8_truncate, lowest_one,
)

cdef enum:
    LANES = 8
    UNIT_SIDE = 16
    ROW_WORDS = 12  # The RGB bytes of one row of a unit, four at a time.
    LUMA_BLOCKS = 4
    BLOCKS = 6
    MAX_CODE_LENGTH = 16
    MAX_BLOCK_BYTES = 216  # 64 codes, each followed by at most 11 bits.
    END_OF_BLOCK = 0x00
    SIXTEEN_ZEROS = 0xF0
    ROUNDING_BIAS = 2048  # Makes every coefficient positive, so that truncation rounds down.

cdef uint8_t[64] ZIGZAG = [
    0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6, 7, 14, 21,
    28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54,
    47, 55, 62, 63,
]
# What `transform` leaves frequency k multiplied by: sqrt(2) cos(k pi / 16), but 1 for k = 0.
cdef float[8] GAIN = [1.0, 1.387039845, 1.306562965, 1.175875602, 1.0, 0.785694958, 0.541196100, 0.275899379]


cdef struct Coding:
    # For luma, or for chroma.
    float scales[64]  # From `transform`'s result to quantisation steps, in zigzag order.
    const uint16_t* dc_codes  # Each symbol's code and its length.
    const uint16_t* ac_codes


cdef struct Block:
    float samples[64][LANES]
    int32_t coefficients[64][LANES]
    int32_t nonzero[2][LANES]  # A bit for each coefficient.


cdef struct Bits:
    uint8_t* end
    uint64_t latest  # Its lowest `n_pending` bits belong to the byte at `end`.
    uint64_t n_pending


def encode_scan(const uint8_t[:, :, ::1] pixels not None, const uint8_t[:, ::1] steps not None,
                const uint16_t[:, :, ::1] codes not None):
    """The entropy-coded bytes of H x W x 3 `pixels`, before any 0xFF among them is escaped.

    `steps` is 2 x 64: the quantisation tables of luma and chroma, in zigzag order. `codes` is 4 x 256 x 2: the code
    and length of each symbol in the Huffman tables of luma DC, luma AC, chroma DC and chroma AC.
    """
    if pixels.shape[0] == 0 or pixels.shape[1] == 0 or pixels.shape[2] != 3:
        raise ValueError("pixels must be H x W x 3, and not empty")
    if (steps.shape[0], steps.shape[1], codes.shape[0], codes.shape[1], codes.shape[2]) != (2, 64, 4, 256, 2):
        raise ValueError("steps must be 2 x 64, and codes 4 x 256 x 2")
    cdef Coding[2] codings
    cdef Py_ssize_t table, k, length
    cdef bint sound = True
    for table in range(2):
        codings[table].dc_codes, codings[table].ac_codes = &codes[2 * table, 0, 0], &codes[2 * table + 1, 0, 0]
        for k in range(64):
            sound &= steps[table, k] > 0
            codings[table].scales[k] = 1 / (8 * steps[table, k] * GAIN[ZIGZAG[k] // 8] * GAIN[ZIGZAG[k] % 8])
    for table in range(4):
        for k in range(256):
            sound &= 1 <= codes[table, k, 1] <= MAX_CODE_LENGTH
    if not sound:
        raise ValueError(f"steps must be at least 1, and codes from 1 to {MAX_CODE_LENGTH} bits long")
    cdef Py_ssize_t n_blocks = units(pixels.shape[0]) * units(pixels.shape[1]) * BLOCKS
    cdef uint8_t* scan = <uint8_t*>malloc(n_blocks * MAX_BLOCK_BYTES + sizeof(uint64_t))
    if scan == NULL:
        raise MemoryError()
    try:
        with nogil:
            length = write_scan(pixels, codings, scan)
        return scan[:length]
    finally:
        free(scan)


cdef inline Py_ssize_t units(Py_ssize_t side) noexcept nogil:
    return (side + UNIT_SIDE - 1) // UNIT_SIDE


cdef Py_ssize_t write_scan(const uint8_t[:, :, ::1] pixels, const Coding* codings, uint8_t* scan) noexcept nogil:
    cdef Py_ssize_t across = units(pixels.shape[1]), n_units = units(pixels.shape[0]) * across
    cdef Py_ssize_t group, lane, unit, b
    cdef int32_t[UNIT_SIDE * ROW_WORDS * LANES] words
    cdef Block[BLOCKS] blocks
    cdef int32_t[3] last_dc = [0, 0, 0]
    cdef Bits bits = Bits(scan, 0, 0)
    for group in range((n_units + LANES - 1) // LANES):
        for lane in range(LANES):
            unit = min(group * LANES + lane, n_units - 1)
            copy_unit(pixels, unit // across * UNIT_SIDE, unit % across * UNIT_SIDE, words + lane)
        separate_colours(words, blocks)
        for b in range(BLOCKS):
            quantise(&blocks[b], codings[b >= LUMA_BLOCKS].scales)
        for lane in range(min(LANES, n_units - group * LANES)):
            for b in range(BLOCKS):
                write_block(&blocks[b], lane, &codings[b >= LUMA_BLOCKS], &last_dc[max(b - LUMA_BLOCKS + 1, 0)], &bits)
    write_bits(&bits, 0x7F, 7)  # Ones fill the last byte.
    return bits.end - scan


cdef inline void copy_unit(const uint8_t[:, :, ::1] pixels, Py_ssize_t top, Py_ssize_t left,
                           int32_t* lane) noexcept nogil:
    """Past the picture's edges, its last row and column repeat."""
    cdef Py_ssize_t width = pixels.shape[1] - left, x, y
    cdef uint8_t[3 * UNIT_SIDE] padded
    cdef const uint8_t* row
    for y in range(UNIT_SIDE):
        row = &pixels[min(top + y, pixels.shape[0] - 1), left, 0]
        if width < UNIT_SIDE:
            for x in range(UNIT_SIDE):
                memcpy(padded + 3 * x, row + 3 * min(x, width - 1), 3)
            row = padded
        for x in range(ROW_WORDS):
            memcpy(lane + (y * ROW_WORDS + x) * LANES, row + 4 * x, 4)


cdef void separate_colours(const int32_t* words, Block* blocks) noexcept nogil:
    """YCbCr as in JFIF, centred on 0. Chroma is the mean of 2 x 2 pixels."""
    cdef Py_ssize_t x, y, i, row, column
    cdef f32x8 red, blue, luma, reds, blues, lumas
    cdef const int32_t* line
    for y in range(8):
        for x in range(8):
            reds = blues = lumas = f32x8_splat(0)
            for i in range(4):
                row, column = 2 * y + i // 2, 2 * x + i % 2
                line = words + row * ROW_WORDS * LANES
                red, blue = byte_at(line, 3 * column), byte_at(line, 3 * column + 2)
                luma = f32x8_add(f32x8_add(times(red, 0.299), times(blue, 0.114)),
                                 times(byte_at(line, 3 * column + 1), 0.587))
                f32x8_store(blocks[row // 8 * 2 + column // 8].samples[row % 8 * 8 + column % 8],
                            f32x8_sub(luma, f32x8_splat(128)))
                reds, blues, lumas = f32x8_add(reds, red), f32x8_add(blues, blue), f32x8_add(lumas, luma)
            f32x8_store(blocks[LUMA_BLOCKS].samples[8 * y + x], times(f32x8_sub(blues, lumas), 0.25 / 1.772))
            f32x8_store(blocks[LUMA_BLOCKS + 1].samples[8 * y + x], times(f32x8_sub(reds, lumas), 0.25 / 1.402))


cdef inline f32x8 byte_at(const int32_t* words, size_t position) noexcept nogil:
    cdef i32x8 word = i32x8_load(words + position // 4 * LANES)
    return f32x8_from_i32(i32x8_and(i32x8_shift_right(word, position % 4 * 8), i32x8_splat(255)))


cdef inline f32x8 times(f32x8 values, float factor) noexcept nogil:
    return f32x8_mul(values, f32x8_splat(factor))


cdef void quantise(Block* block, const float* scales) noexcept nogil:
    cdef Py_ssize_t half, i, k
    cdef f32x8 scaled
    cdef i32x8 rounded, nonzero, zero = i32x8_splat(0)
    for i in range(8):
        transform(block.samples[8 * i], LANES)
    for i in range(8):
        transform(block.samples[i], 8 * LANES)
    for half in range(2):
        nonzero = zero
        for i in range(32):
            k = 32 * half + 31 - i
            scaled = f32x8_add(times(f32x8_load(block.samples[ZIGZAG[k]]), scales[k]), f32x8_splat(ROUNDING_BIAS + 0.5))
            rounded = i32x8_sub(i32x8_truncate(scaled), i32x8_splat(ROUNDING_BIAS))
            i32x8_store(block.coefficients[k], rounded)
            # Shift in a one, and take it back if the comparison gives -1.
            nonzero = i32x8_add(i32x8_add(nonzero, nonzero), i32x8_add(i32x8_splat(1), i32x8_equal(rounded, zero)))
        i32x8_store(block.nonzero[half], nonzero)


cdef inline void transform(float* values, Py_ssize_t step) noexcept nogil:
    """The cosine transform of eight vectors in place, by the five multiplications of Arai, Agui and Nakajima."""
    cdef f32x8[4] sums, differences
    cdef f32x8 outer, inner, turn, low, high, plus, minus
    cdef Py_ssize_t i
    for i in range(4):
        low, high = f32x8_load(values + i * step), f32x8_load(values + (7 - i) * step)
        sums[i], differences[i] = f32x8_add(low, high), f32x8_sub(low, high)

    store_both(f32x8_add(sums[0], sums[3]), f32x8_add(sums[1], sums[2]), values, values + 4 * step)
    outer, inner = f32x8_sub(sums[0], sums[3]), f32x8_sub(sums[1], sums[2])
    store_both(outer, times(f32x8_add(outer, inner), 0.707106781), values + 2 * step, values + 6 * step)

    outer, inner = f32x8_add(differences[0], differences[1]), f32x8_add(differences[2], differences[3])
    turn = times(f32x8_sub(inner, outer), 0.382683433)
    low, high = f32x8_add(times(inner, 0.541196100), turn), f32x8_add(times(outer, 1.306562965), turn)
    turn = times(f32x8_add(differences[1], differences[2]), 0.707106781)
    plus, minus = f32x8_add(differences[0], turn), f32x8_sub(differences[0], turn)
    store_both(plus, high, values + step, values + 7 * step)
    store_both(minus, low, values + 5 * step, values + 3 * step)


cdef inline void store_both(f32x8 a, f32x8 b, float* total, float* difference) noexcept nogil:
    f32x8_store(total, f32x8_add(a, b))
    f32x8_store(difference, f32x8_sub(a, b))


cdef inline void write_block(const Block* block, Py_ssize_t lane, const Coding* coding, int32_t* last_dc,
                             Bits* bits) noexcept nogil:
    cdef uint64_t nonzero = <uint64_t>block.nonzero[1][lane] << 32 | <uint32_t>block.nonzero[0][lane] & ~(<uint32_t>1)
    cdef const uint16_t* codes = coding.ac_codes
    cdef Py_ssize_t previous = 0, k, n_zeros
    write_value(bits, coding.dc_codes, 0, block.coefficients[0][lane] - last_dc[0])
    last_dc[0] = block.coefficients[0][lane]
    while nonzero:
        k = lowest_one(nonzero)
        n_zeros = k - previous - 1
        while n_zeros >= 16:
            write_bits(bits, codes[2 * SIXTEEN_ZEROS], codes[2 * SIXTEEN_ZEROS + 1])
            n_zeros -= 16
        write_value(bits, codes, n_zeros, block.coefficients[k][lane])
        nonzero &= nonzero - 1
        previous = k
    if previous < 63:
        write_bits(bits, codes[2 * END_OF_BLOCK], codes[2 * END_OF_BLOCK + 1])


cdef inline void write_value(Bits* bits, const uint16_t* codes, Py_ssize_t n_zeros, int32_t value) noexcept nogil:
    """The code for the zeros before a value and for its length, then its bits: those of value - 1 if it is negative."""
    cdef float real = value
    cdef int32_t pattern
    memcpy(&pattern, &real, 4)
    cdef uint64_t length = max((pattern >> 23 & 255) - 126, 0)  # A float's exponent counts the bits of its whole part.
    cdef const uint16_t* code = codes + 2 * (16 * n_zeros + length)
    write_bits(bits, <uint64_t>code[0] << length | (value + (value >> 31)) & ((1 << length) - 1), code[1] + length)


cdef inline void write_bits(Bits* bits, uint64_t value, uint64_t length) noexcept nogil:
    """Stores eight bytes each time, to spare a branch on how many are complete."""
    cdef uint64_t latest = bits.latest << length | value, n_pending = bits.n_pending + length
    cdef uint64_t aligned = latest << (64 - n_pending)
    cdef uint8_t* end = bits.end
    cdef int i
    for i in range(8):
        end[i] = <uint8_t>(aligned >> (56 - 8 * i))
    bits.end, bits.latest, bits.n_pending = end + n_pending // 8, latest, n_pending % 8
