# Colour histograms.
#
# A colour is a lightness and two opponent chromas. The chromas are divided by the brightest channel, so that shading
# leaves them alone, and drawn towards the square root of saturation, since most colours of real pictures are pale.
# Bins are soft at no cost: each pixel is dithered by up to a bin before it is counted, which on average shares it
# between neighbouring bins just as trilinear interpolation would.

cdef enum:
    CHROMA_UNIT = 1024  # A fully saturated colour lies about this far from grey.
    LIGHTNESS_UNIT = 1024
    FINE_CHROMAS = 13
    FINE_LIGHTNESSES = 5
    N_COLOURS = FINE_CHROMAS * FINE_CHROMAS * FINE_LIGHTNESSES
    COARSE_CHROMAS = 5
    COARSE_LIGHTNESSES = 3
    N_COARSE_COLOURS = COARSE_CHROMAS * COARSE_CHROMAS * COARSE_LIGHTNESSES
    N_BANDS = 3
    N_OCTAVES = 6
    N_CONTRASTS = N_OCTAVES * N_OCTAVES * N_OCTAVES


cdef struct Colours:
    Plane luma, lightness, red_green, yellow_blue


cdef void _to_opponents(const Plane* rgb, Colours out) noexcept nogil:
    cdef const int16_t* reds = rgb[0].samples
    cdef const int16_t* greens = rgb[1].samples
    cdef const int16_t* blues = rgb[2].samples
    cdef Py_ssize_t count = out.luma.width * out.luma.height, i
    cdef int16_t brightest
    cdef float shade, red_green, yellow_blue, saturation, gain
    for i in range(count):
        out.luma.samples[i] = (reds[i] + 2 * greens[i] + blues[i]) >> 2
        brightest = max(reds[i], greens[i], blues[i])
        out.lightness.samples[i] = (brightest + out.luma.samples[i]) // (2 * 256 * GREY // LIGHTNESS_UNIT)
    for i in range(count):
        # The two offsets keep noise in dark and in grey pixels from passing for colour.
        shade = <float> 1 / <float> (max(reds[i], greens[i], blues[i]) + 36 * GREY)
        red_green = <float> 0.866 * <float> (reds[i] - greens[i]) * shade
        yellow_blue = <float> 0.5 * <float> (reds[i] + greens[i] - 2 * blues[i]) * shade
        saturation = sqrtf(red_green * red_green + yellow_blue * yellow_blue)
        gain = <float> (1.13 * CHROMA_UNIT) / sqrtf(saturation + <float> 0.06)
        out.red_green.samples[i] = <int16_t> (red_green * gain)
        out.yellow_blue.samples[i] = <int16_t> (yellow_blue * gain)


cdef inline void _bin_colours(
    Colours colours, int16_t n_chromas, int16_t bins_per_unit, int16_t n_lightnesses, Plane out
) noexcept nogil:
    cdef int16_t grey = n_chromas // 2 * CHROMA_UNIT, first, second, third
    cdef uint16_t i
    for i in range(<uint16_t> (out.width * out.height)):
        # Steps of 2^16 over powers of the root of x^4 = x + 1 fill the cube of three dithers evenly.
        first = _dithered(colours.red_green.samples[i] * bins_per_unit + grey, i * 53685u, n_chromas)
        second = _dithered(colours.yellow_blue.samples[i] * bins_per_unit + grey, i * 43977u, n_chromas)
        third = _dithered(colours.lightness.samples[i] * n_lightnesses - LIGHTNESS_UNIT // 2, i * 36025u, n_lightnesses)
        out.samples[i] = (first * n_chromas + second) * n_lightnesses + third


cdef inline int16_t _dithered(int16_t position, uint16_t dither, int16_t n_bins) noexcept nogil:
    """The bin of a position that is given in 1024ths of a bin."""
    cdef int16_t nearby = <int16_t> (position + (dither >> 6)) >> 10
    return min(max(nearby, <int16_t> 0), <int16_t> (n_bins - 1))


cdef void _count_colours(Plane bins, Plane luma, Plane weights, Plane spare, uint32_t* counts) noexcept nogil:
    """Colours count for more at edges, so that a wall or a sky does not drown the things in front of it."""
    cdef Py_ssize_t width = bins.width, x, y, i
    for i in range(width, width * (bins.height - 1)):
        spare.samples[i] = min(<int16_t> (_steepness(luma.samples + i, width) // GREY + 3), <int16_t> 40)
    for y in range(1, bins.height - 1):
        for x in range(1, width - 1):
            i = y * width + x
            counts[bins.samples[i]] += weights.samples[i] * spare.samples[i]


cdef float _colourfulness(const uint32_t* counts) noexcept nogil:
    """The share of the counts that lie two or more bins from grey."""
    cdef uint32_t total = 0, colourful = 0
    cdef int colour, first, second
    for colour in range(N_COLOURS):
        first = colour // FINE_LIGHTNESSES // FINE_CHROMAS - FINE_CHROMAS // 2
        second = colour // FINE_LIGHTNESSES % FINE_CHROMAS - FINE_CHROMAS // 2
        total += counts[colour]
        colourful += counts[colour] * (first * first + second * second >= 4)
    return <float> colourful / <float> total


cdef void _count_bands(Plane bins, Plane weights, uint32_t* counts) noexcept nogil:
    """Coarse colours in the top, middle and bottom of the picture."""
    cdef Py_ssize_t y, i
    cdef uint32_t* band
    for y in range(0, bins.height, 2):
        band = counts + y * N_BANDS // bins.height * N_COARSE_COLOURS
        for i in range(y * bins.width, (y + 1) * bins.width):
            band[bins.samples[i]] += weights.samples[i]


cdef void _count_contrasts(Colours colours, Plane weights, Plane spare, uint32_t* counts) noexcept nogil:
    """How steeply the two chromas and luma change together, whatever the colours are."""
    cdef Py_ssize_t width = weights.width, x, y, i
    cdef Plane[3] channels = [colours.red_green, colours.yellow_blue, colours.luma]
    cdef int16_t[3] faintest = [CHROMA_UNIT // 50, CHROMA_UNIT // 50, 3 * GREY]
    cdef int channel
    memset(spare.samples, 0, width * weights.height * sizeof(int16_t))
    for channel in range(3):
        for i in range(width, width * (weights.height - 1)):
            spare.samples[i] = spare.samples[i] * N_OCTAVES + _octave(
                _steepness(channels[channel].samples + i, width), faintest[channel]
            )
    for y in range(1, weights.height - 1):
        for x in range(1, width - 1):
            counts[spare.samples[y * width + x]] += weights.samples[y * width + x]


cdef inline int16_t _octave(int16_t value, int16_t unit) noexcept nogil:
    """log2(1 + value / unit), rounded down and below N_OCTAVES."""
    cdef int16_t octave = 0
    cdef int i
    for i in range(1, N_OCTAVES):
        octave += value >= <int16_t> (unit * ((1 << i) - 1))
    return octave
