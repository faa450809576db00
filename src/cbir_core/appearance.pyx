"""Histograms of a picture's colour and texture, with its backdrop weighted down.

Each histogram is given as the square roots of its shares, so that dot products are Bhattacharyya coefficients and
no single large bin decides them. Counting is in integers and the few floats are worked element by element, so
every instruction set gives the same result.
"""

from libc.math cimport sqrtf
from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from cbir_core.simd cimport (
    i16x16, i16x16_abs, i16x16_add, i16x16_less, i16x16_load, i16x16_max, i16x16_min, i16x16_mul, i16x16_mul_high,
    i16x16_select, i16x16_shift_left, i16x16_shift_right, i16x16_splat, i16x16_store, i16x16_sub,
)

include "appearance_planes.pxi"
include "appearance_colour.pxi"
include "appearance_backdrop.pxi"
include "appearance_texture.pxi"

cdef enum:
    SHORTEST_SIDE = 16
    MAX_PIXELS = 32768
    ROOT_UNIT = 16384
    N_HALF_PLANES = 9

    COLOURS = 0
    BANDS = COLOURS + N_COLOURS
    CONTRASTS = BANDS + N_BANDS * N_COARSE_COLOURS
    FINE_PATTERNS = CONTRASTS + N_CONTRASTS
    COARSE_PATTERNS = FINE_PATTERNS + N_PATTERNS
    COLUMNS = COARSE_PATTERNS + N_PATTERNS
    N_BINS = COLUMNS + N_COLUMNS

# What a picture has to offer each cue, from 0 to 1.
cdef struct Traits:
    float colourfulness  # the share of its weight that is clearly not grey
    float busyness  # the share that is not flat

MIN_SIDE = SHORTEST_SIDE
UNIT = ROOT_UNIT
BINS = N_BINS
HISTOGRAMS = {
    "colours": slice(COLOURS, BANDS),
    "bands": slice(BANDS, CONTRASTS),
    "contrasts": slice(CONTRASTS, FINE_PATTERNS),
    "fine patterns": slice(FINE_PATTERNS, COARSE_PATTERNS),
    "coarse patterns": slice(COARSE_PATTERNS, COLUMNS),
    "columns": slice(COLUMNS, N_BINS),
}


def histograms(const uint8_t[:, :, ::1] pixels not None, int16_t[::1] out not None):
    """Fill `out` with the `HISTOGRAMS`, each of length `UNIT`, and give the picture's two `Traits`."""
    cdef Py_ssize_t height = pixels.shape[0], width = pixels.shape[1]
    if pixels.shape[2] != 3 or min(width, height) < SHORTEST_SIDE or width * height > MAX_PIXELS:
        raise ValueError(f"histograms needs at most {MAX_PIXELS} RGB pixels, at least {SHORTEST_SIDE} a side")
    if out.shape[0] != N_BINS:
        raise ValueError(f"histograms needs room for {N_BINS} bins")
    cdef Py_ssize_t n_samples = (
        3 * ((width + SLACK) * height + SLACK) + N_HALF_PLANES * ((width // 2) * (height // 2) + SLACK)
    )
    cdef int16_t* memory = <int16_t*> calloc(n_samples, sizeof(int16_t))
    cdef Traits traits
    if memory == NULL:
        raise MemoryError
    with nogil:
        traits = _histograms(&pixels[0, 0, 0], width, height, memory, &out[0])
    free(memory)
    return traits.colourfulness, traits.busyness


cdef Traits _histograms(
    const uint8_t* pixels, Py_ssize_t width, Py_ssize_t height, int16_t* memory, int16_t* out
) noexcept nogil:
    cdef Plane luma = _next_plane(&memory, width, height), spare = _next_plane(&memory, width, height)
    cdef Plane columns = _next_plane(&memory, width + SLACK, height // 2)
    cdef Plane[N_HALF_PLANES] halves
    cdef int i
    for i in range(N_HALF_PLANES):
        halves[i] = _next_plane(&memory, width // 2, height // 2)
    cdef Colours colours = Colours(halves[3], halves[4], halves[5], halves[6])
    cdef Plane bins = halves[7], weights = halves[8], half_spare = Plane(spare.samples, bins.width, bins.height)
    cdef uint32_t[N_BINS] counts
    cdef Traits traits
    memset(counts, 0, sizeof(counts))

    _split(pixels, luma, halves, spare.samples)
    _to_opponents(halves, colours)
    _bin_colours(colours, FINE_CHROMAS, 6, FINE_LIGHTNESSES, bins)
    _weigh(bins, weights, half_spare)
    _count_colours(bins, colours.luma, weights, half_spare, counts + <int> COLOURS)
    _bin_colours(colours, COARSE_CHROMAS, 3, COARSE_LIGHTNESSES, bins)
    _count_bands(bins, weights, counts + <int> BANDS)
    _count_contrasts(colours, weights, half_spare, counts + <int> CONTRASTS)
    _count_patterns(colours.luma, 1, FINE_THRESHOLD, weights, spare, counts + <int> FINE_PATTERNS)
    _blur(colours.luma, 1, colours.luma, half_spare)
    _count_patterns(colours.luma, COARSE_REACH, COARSE_THRESHOLD, weights, spare, counts + <int> COARSE_PATTERNS)
    _count_columns(luma, weights, columns, spare, counts + <int> COLUMNS)

    cdef int[7] starts = [COLOURS, BANDS, CONTRASTS, FINE_PATTERNS, COARSE_PATTERNS, COLUMNS, N_BINS]
    for i in range(6):
        _root_shares(counts + starts[i], starts[i + 1] - starts[i], out + starts[i])
    traits.colourfulness = _colourfulness(counts + <int> COLOURS)
    traits.busyness = 1 - (<float> out[<int> COLUMNS] / ROOT_UNIT) * (<float> out[<int> COLUMNS] / ROOT_UNIT)
    return traits


cdef void _root_shares(const uint32_t* counts, int n_bins, int16_t* out) noexcept nogil:
    cdef uint32_t total = 0
    cdef int i
    for i in range(n_bins):
        total += counts[i]
    cdef float scale = <float> ROOT_UNIT / sqrtf(<float> total)
    for i in range(n_bins):
        out[i] = <int16_t> (sqrtf(<float> <int32_t> counts[i]) * scale + <float> 0.5)
