"""Shrinking 8-bit pixels of one to four channels by block averages and a Catmull-Rom filter, and flattening them.

Both ways to shrink work down the columns first, where a whole row is one vectorised loop. Across a row, a vector holds
a pixel in its first lanes; the other lanes spill into the next pixel's place, and are overwritten in its turn.
"""

from libc.math cimport ceil, fabs
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from cbir_core.simd cimport (
    f32x8, f32x8_add, f32x8_from_i32, f32x8_load, f32x8_mul, f32x8_splat, f32x8_store,
    i32x8, i32x8_add, i32x8_load, i32x8_load_u8, i32x8_mul, i32x8_splat, i32x8_store,
)

cdef enum:
    SPILL = 8  # Room for a vector that starts at a row's last pixel.
    ABREAST = 4  # Sums that are worked out side by side, so that no addition waits for the one before.
    MEAN_BITS = 24  # Means are fixed-point, 8 + 24 bits, and round as Pillow's `reduce` does.
    MAX_FACTOR = 256  # Beyond this, the reciprocal of a block's area loses too many of those bits.


cdef struct Filter:
    # Output i is the sum over t < taps of weights[i * taps + t] * input[first[i] + t].
    Py_ssize_t taps
    Py_ssize_t* first
    float* weights


def average(const uint8_t[:, :, :] pixels not None, Py_ssize_t factor, uint8_t[:, :, ::1] out not None):
    """Fill `out` with the mean of each `factor` x `factor` block. Those at the right and bottom may be smaller.

    `pixels` is H x W x C in any memory layout. A fourth channel is opacity, and the colours come out multiplied by it,
    so that hidden ones do not bleed in.
    """
    cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1], channels = pixels.shape[2]
    if not 1 <= factor <= MAX_FACTOR:
        raise ValueError(f"factor must lie in 1..{MAX_FACTOR}, not {factor}")
    check_channels(channels, out.shape[2])
    if out.shape[0] != (height + factor - 1) // factor or out.shape[1] != (width + factor - 1) // factor:
        raise ValueError(f"{width} x {height} pixels do not make {out.shape[1]} x {out.shape[0]} blocks of {factor}")
    cdef int32_t* sums = <int32_t*>allocate(2 * (width * channels + SPILL), sizeof(int32_t))
    with nogil:
        average_blocks(pixels, factor, sums, sums + width * channels + SPILL, out)
    free(sums)


def resize(const uint8_t[:, :, ::1] pixels not None, box, uint8_t[:, :, ::1] out not None):
    """Fill `out` with the part of `pixels` in `box`, which is (left, top, right, bottom) and may be fractional."""
    cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1], channels = pixels.shape[2]
    cdef double left, top, right, bottom
    left, top, right, bottom = box
    check_channels(channels, out.shape[2])
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise ValueError(f"the box {box} does not lie within {width} x {height} pixels")
    if out.shape[0] == 0 or out.shape[1] == 0:
        raise ValueError("out is empty")
    cdef Filter across = Filter(0, NULL, NULL), down = across
    cdef float* lines = NULL
    try:
        design_filter(&across, width, left, right, out.shape[1])
        design_filter(&down, height, top, bottom, out.shape[0])
        lines = <float*>allocate((width + out.shape[1]) * channels + 2 * SPILL, ABREAST * sizeof(float))
        with nogil:
            filter_rows(pixels, across, down, lines, lines + ABREAST * (width * channels + SPILL), out)
    finally:
        free(lines)
        free(across.first)
        free(down.first)


def flatten(const uint8_t[:, :, ::1] pixels not None, uint8_t faint, uint8_t[:, :, ::1] out not None):
    """Fill `out` with RGBA `pixels` on white. Their colours have been multiplied by their opacity.

    Returns how many pixels stand out by more than `faint` from white, how many would from black, and how many are not
    opaque.
    """
    if pixels.shape[2] != 4 or (out.shape[0], out.shape[1], out.shape[2]) != (pixels.shape[0], pixels.shape[1], 3):
        raise ValueError("pixels and out need the same height and width, and 4 and 3 channels")
    cdef Py_ssize_t n_on_white = 0, n_on_black = 0, n_clear = 0, i
    cdef const uint8_t* source = &pixels[0, 0, 0]
    cdef uint8_t* target = &out[0, 0, 0]
    cdef uint8_t red, green, blue, opacity
    with nogil:
        for i in range(pixels.shape[0] * pixels.shape[1]):
            opacity = source[4 * i + 3]
            # The filter's overshoot can leave a colour above its opacity.
            red = min(source[4 * i], opacity)
            green = min(source[4 * i + 1], opacity)
            blue = min(source[4 * i + 2], opacity)
            target[3 * i] = red + 255 - opacity
            target[3 * i + 1] = green + 255 - opacity
            target[3 * i + 2] = blue + 255 - opacity
            n_on_white += opacity - min(red, green, blue) > faint
            n_on_black += max(red, green, blue) > faint
            n_clear += opacity < 255
    return n_on_white, n_on_black, n_clear


cdef int check_channels(Py_ssize_t channels, Py_ssize_t out_channels) except -1:
    if not 1 <= channels <= 4 or channels != out_channels:
        raise ValueError(f"pixels and out need the same 1 to 4 channels, not {channels} and {out_channels}")
    return 0


cdef void* allocate(size_t count, size_t size) except NULL:
    cdef void* memory = calloc(count, size)
    if memory == NULL:
        raise MemoryError()
    return memory


cdef void average_blocks(const uint8_t[:, :, :] pixels, Py_ssize_t factor, int32_t* sums, int32_t* means,
                         uint8_t[:, :, ::1] out) noexcept nogil:
    cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1], channels = pixels.shape[2]
    cdef Py_ssize_t whole = width // factor, rest = width % factor, length = out.shape[1] * channels
    cdef Py_ssize_t y, i, rows
    cdef uint8_t* target
    for y in range(out.shape[0]):
        rows = min(factor, height - y * factor)
        memset(sums, 0, width * channels * sizeof(int32_t))
        for i in range(rows):
            add_row(&pixels[y * factor + i, 0, 0], width, channels, pixels.strides[1], pixels.strides[2], sums)
        average_across(sums, whole, factor, rows, channels, means)
        if rest:
            average_across(sums + whole * factor * channels, 1, rest, rows, channels, means + whole * channels)
        target = &out[y, 0, 0]
        for i in range(length):
            target[i] = <uint8_t>(means[i] >> MEAN_BITS)


cdef inline void add_row(const uint8_t* row, Py_ssize_t width, Py_ssize_t channels, Py_ssize_t pixel_step,
                         Py_ssize_t channel_step, int32_t* sums) noexcept nogil:
    cdef Py_ssize_t x, c
    cdef bint packed = pixel_step == channels and (channel_step == 1 or channels == 1)
    if channels == 4 and not packed:
        add_weighted_row(row, width, pixel_step, channel_step, sums)
    elif channels == 4 and not is_opaque(row, width):
        add_weighted_row(row, width, 4, 1, sums)  # With constant steps, this vectorises.
    elif packed:
        for x in range(width * channels):
            sums[x] += row[x]
    else:
        for c in range(channels):
            for x in range(width):
                sums[x * channels + c] += row[x * pixel_step + c * channel_step]


cdef inline bint is_opaque(const uint8_t* row, Py_ssize_t width) noexcept nogil:
    cdef uint32_t common = 0xFFFFFFFFU, pixel
    cdef Py_ssize_t x
    for x in range(width):
        memcpy(&pixel, row + 4 * x, 4)
        common &= pixel
    return (<uint8_t*>&common)[3] == 255


cdef inline void add_weighted_row(const uint8_t* row, Py_ssize_t width, Py_ssize_t pixel_step, Py_ssize_t channel_step,
                                  int32_t* sums) noexcept nogil:
    cdef Py_ssize_t x, c
    cdef uint8_t opacity
    cdef uint16_t product
    for x in range(width):
        opacity = row[x * pixel_step + 3 * channel_step]
        for c in range(3):
            product = row[x * pixel_step + c * channel_step] * opacity + 128
            sums[4 * x + c] += <uint16_t>(product + (product >> 8)) >> 8  # Divides by 255, rounding.
        sums[4 * x + 3] += opacity


cdef inline void average_across(const int32_t* sums, Py_ssize_t n_blocks, Py_ssize_t columns, Py_ssize_t rows,
                                Py_ssize_t channels, int32_t* means) noexcept nogil:
    cdef int32_t area = <int32_t>(columns * rows)
    cdef i32x8 total, half = i32x8_splat(area // 2), reciprocal = i32x8_splat((1 << MEAN_BITS) // area)
    cdef Py_ssize_t x, i
    for x in range(n_blocks):
        total = half
        for i in range(columns):
            total = i32x8_add(total, i32x8_load(sums + (x * columns + i) * channels))
        i32x8_store(means + x * channels, i32x8_mul(total, reciprocal))


cdef int design_filter(Filter* made, Py_ssize_t n_inputs, double start, double stop, Py_ssize_t n_outputs) except -1:
    """Stretch the cubic to the outputs' spacing, so that it removes the detail that they cannot hold."""
    cdef double step = (stop - start) / n_outputs, stretch = max(step, 1.0), centre, total
    cdef Py_ssize_t taps = min(<Py_ssize_t>ceil(4 * stretch), n_inputs), i, t, first
    cdef float* weights
    made.taps = taps
    made.first = <Py_ssize_t*>allocate(n_outputs, sizeof(Py_ssize_t) + taps * sizeof(float))
    made.weights = <float*>(made.first + n_outputs)
    for i in range(n_outputs):
        centre = start + (i + 0.5) * step - 0.5
        first = made.first[i] = min(max(<Py_ssize_t>(centre - 2 * stretch + 1), 0), n_inputs - taps)
        weights = made.weights + i * taps
        total = 0
        for t in range(taps):
            weights[t] = <float>catmull_rom(fabs(first + t - centre) / stretch)
            total += weights[t]
        for t in range(taps):
            weights[t] = <float>(weights[t] / total)
    return 0


cdef inline double catmull_rom(double x) noexcept nogil:
    if x < 1:
        return (1.5 * x - 2.5) * x * x + 1
    return ((2.5 - 0.5 * x) * x - 4) * x + 2 if x < 2 else 0


cdef void filter_rows(const uint8_t[:, :, ::1] pixels, Filter across, Filter down, float* lines, float* filtered,
                      uint8_t[:, :, ::1] out) noexcept nogil:
    cdef Py_ssize_t channels = pixels.shape[2], length = pixels.shape[1] * channels
    cdef Py_ssize_t out_length = out.shape[1] * channels, band, n_rows, y, row, i
    cdef const float* source
    cdef uint8_t* target
    for band in range((out.shape[0] + ABREAST - 1) // ABREAST):
        n_rows = min(ABREAST, out.shape[0] - band * ABREAST)
        for row in range(n_rows):
            y = band * ABREAST + row
            filter_down(&pixels[down.first[y], 0, 0], length, down.weights + y * down.taps, down.taps,
                        lines + row * (length + SPILL))
        filter_across(lines, length + SPILL, across, out.shape[1], channels, filtered, out_length + SPILL)
        for row in range(n_rows):
            source, target = filtered + row * (out_length + SPILL), &out[band * ABREAST + row, 0, 0]
            for i in range(out_length):
                target[i] = <uint8_t>min(max(<int32_t>source[i], 0), 255)


cdef inline void filter_down(const uint8_t* rows, Py_ssize_t length, const float* weights, Py_ssize_t taps,
                             float* line) noexcept nogil:
    cdef f32x8[ABREAST] totals
    cdef f32x8 values
    cdef Py_ssize_t run = 8 * ABREAST, part, start, t, i
    if length < run:
        for i in range(length):
            line[i] = 0
            for t in range(taps):
                line[i] += weights[t] * rows[t * length + i]
        return
    for part in range((length + run - 1) // run):
        start = min(part * run, length - run)  # The last run overlaps the one before.
        for i in range(ABREAST):
            totals[i] = f32x8_splat(0)
        for t in range(taps):
            for i in range(ABREAST):
                values = f32x8_from_i32(i32x8_load_u8(rows + t * length + start + 8 * i))
                totals[i] = f32x8_add(totals[i], f32x8_mul(f32x8_splat(weights[t]), values))
        for i in range(ABREAST):
            f32x8_store(line + start + 8 * i, totals[i])


cdef inline void filter_across(const float* lines, Py_ssize_t line_step, Filter across, Py_ssize_t n_outputs,
                               Py_ssize_t channels, float* filtered, Py_ssize_t filtered_step) noexcept nogil:
    cdef f32x8[ABREAST] totals
    cdef f32x8 weight
    cdef const float* inputs
    cdef Py_ssize_t x, t, row
    for x in range(n_outputs):
        for row in range(ABREAST):
            totals[row] = f32x8_splat(0.5)  # Truncation then rounds.
        for t in range(across.taps):
            inputs, weight = lines + (across.first[x] + t) * channels, f32x8_splat(across.weights[x * across.taps + t])
            for row in range(ABREAST):
                totals[row] = f32x8_add(totals[row], f32x8_mul(weight, f32x8_load(inputs + row * line_step)))
        for row in range(ABREAST):
            f32x8_store(filtered + row * filtered_step + x * channels, totals[row])
