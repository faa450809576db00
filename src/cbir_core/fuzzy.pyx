"""The fuzzy similarity of two pictures' regions, after Mai and Nguyen Van.

Two regions at a distance r, in pictures whose fuzzy sets have the widths dA and dB, have the similarity (eq. 9)

    1 / (1 + t),  where t = (r / (dA + dB))^alpha.

Each region takes its best match in the other picture, and the score is a weighted mean of these. t grows with r, so the
best match is found on exact squared distances, and only the winners are raised to a power. Similarities crowd near 1,
so it is their shortfall t / (1 + t) that is summed.

A vector holds one value for each of a picture's eight regions. Both pictures go through the same operations in the same
order, which makes the result exactly symmetric.
"""

from libc.math cimport sqrtf
from libc.stdint cimport INT32_MAX, int16_t, int32_t, uint8_t, uint32_t

from cbir_core.simd cimport *

include "region_record.pxi"

cdef enum:
    SCALE_STEPS = 64  # the largest factor on a feature; six squares of 64 * 255 fit an int32
    EXPONENT_BITS = 16  # after the point
    MIN_WIDTH = WIDTH_STEPS // 16  # for pictures of about one colour
    CHUNK = 32  # records that go through each stage together

# The row of stored weights that each weighting reads.
WEIGHTINGS = {
    "area_border": BY_BORDER,
    "area": BY_AREA,
    "highlight": BY_SMALLNESS,
    "centre": BY_CENTRE,
    "border": BY_BORDER,
    "distinctness": BY_DISTINCTNESS,
    "count": BY_AREA,
    "equal": BY_AREA,
}

cdef struct Settings:
    int16_t scales[FEATURES * REGIONS]  # for each byte of Record.features
    float width_scales[2]  # from Record.widths to the units of scaled features
    uint32_t exponent  # alpha / 2, in fixed point
    int row
    float row_share  # the rest goes by area
    float weight_cap  # 1 makes all regions alike
    bint pooled  # weights are normalised over both pictures, not over each

cdef struct Probe:
    # Lane i of features[turn] is the query's region i ^ turn, so eight turns meet every pair without a transposition.
    i16x16 features[REGIONS][3]
    f32x8 weights
    float total_weight
    float width


def scan(
    const uint8_t[::1] query not None,
    const uint8_t[:, ::1] records not None,
    float[::1] out not None,
    double alpha,
    double shape_scale,
    str weighting not None,
    double border_share,
):
    """Fill `out` with 1 - similarity for each of `records`, whatever bytes they hold."""
    if query.shape[0] != sizeof(Record) or records.shape[1] != sizeof(Record) or out.shape[0] != records.shape[0]:
        raise ValueError(f"expected records of {sizeof(Record)} bytes and a distance for each")
    cdef Settings settings = _settings(alpha, shape_scale, weighting, border_share)
    with nogil:
        _scan(&settings, <const Record*>&query[0], <const Record*>&records[0, 0], out.shape[0], &out[0])


def match(
    const uint8_t[::1] query not None,
    const uint8_t[::1] record not None,
    double alpha,
    double shape_scale,
    str weighting not None,
    double border_share,
):
    """For each region of `query`: its best match in `record`, their similarity, and its weight in the pair's score."""
    if query.shape[0] != sizeof(Record) or record.shape[0] != sizeof(Record):
        raise ValueError(f"expected records of {sizeof(Record)} bytes")
    cdef Settings settings = _settings(alpha, shape_scale, weighting, border_share)
    cdef const Record* other = <const Record*>&record[0]
    cdef Probe probe
    cdef i16x16 features[3]
    cdef f32x8 best[2]
    cdef int32_t squares[REGIONS][REGIONS]
    cdef float shortfalls[REGIONS]
    cdef float weights[REGIONS]
    cdef int turn, region, partner
    _prepare(&settings, <const Record*>&query[0], &probe)
    _load_features(&settings, other, features)
    for turn in range(REGIONS):
        i32x8_store(squares[turn], _squared_distances(&probe, turn, features))
    _best_matches(&settings, &probe, other, best)
    _shortfalls(&settings, best, _ratio_factor(&probe, _squared_width(&settings, other)), best)
    f32x8_store(shortfalls, best[0])
    share = _share(&settings, probe.total_weight, f32x8_sum(_weights(&settings, other)))
    f32x8_store(weights, _scaled(probe.weights, share))
    matches = []
    for region in range(REGIONS):
        if weights[region]:
            distances = [squares[region ^ partner][partner] for partner in range(REGIONS)]
            matches.append((distances.index(min(distances)), 1 - <double>shortfalls[region], weights[region]))
    return matches


cdef Settings _settings(double alpha, double shape_scale, str weighting, double border_share):
    cdef Settings settings
    cdef int feature, region
    cdef double unit = SCALE_STEPS / max(shape_scale, 1.0)
    for feature in range(FEATURES):
        scale = round(unit if feature < 3 else unit * shape_scale)
        settings.width_scales[feature // 3] = scale * 255 / WIDTH_STEPS
        for region in range(REGIONS):
            settings.scales[feature_at(region, feature)] = scale
    settings.exponent = <uint32_t>(alpha / 2 * (1 << EXPONENT_BITS) + 0.5)
    settings.row = WEIGHTINGS[weighting]
    settings.row_share = <float>border_share if weighting == "area_border" else 1
    settings.weight_cap = 1 if weighting in ("count", "equal") else 255
    settings.pooled = weighting == "equal"
    return settings


cdef void _scan(
    const Settings* settings, const Record* query, const Record* records, Py_ssize_t n_records, float* out
) noexcept nogil:
    cdef Probe probe
    cdef Py_ssize_t chunk, start
    _prepare(settings, query, &probe)
    for chunk in range((n_records + CHUNK - 1) // CHUNK):
        start = chunk * CHUNK
        _scan_chunk(settings, &probe, &records[start], min(<Py_ssize_t>CHUNK, n_records - start), &out[start])


cdef void _scan_chunk(
    const Settings* settings, const Probe* probe, const Record* records, Py_ssize_t count, float* out
) noexcept nogil:
    cdef f32x8 squares[CHUNK][2]
    cdef f32x8 weights[CHUNK]
    cdef f32x8 terms[CHUNK]
    cdef f32x8 shortfalls[2]
    cdef float factors[CHUNK]
    cdef float totals[CHUNK]
    cdef float query_shares[CHUNK]
    cdef float record_shares[CHUNK]
    cdef Py_ssize_t i
    for i in range(count):
        factors[i] = _squared_width(settings, &records[i])
        weights[i] = _weights(settings, &records[i])
        totals[i] = f32x8_sum(weights[i])
    for i in range(count):  # on its own, this loop is vectorised across records
        factors[i] = _ratio_factor(probe, factors[i])
        query_shares[i] = _share(settings, probe.total_weight, totals[i])
        record_shares[i] = _share(settings, totals[i], probe.total_weight)
    # Matching runs one record ahead, to keep the CPU busy while roots and quotients are under way.
    _best_matches(settings, probe, &records[0], squares[0])
    for i in range(count):
        if i + 1 < count:
            _best_matches(settings, probe, &records[i + 1], squares[i + 1])
        _shortfalls(settings, squares[i], factors[i], shortfalls)
        terms[i] = f32x8_add(
            f32x8_mul(shortfalls[0], _scaled(probe.weights, query_shares[i])),
            f32x8_mul(shortfalls[1], _scaled(weights[i], record_shares[i])),
        )
    for i in range(count):
        out[i] = min(f32x8_sum(terms[i]), <float>1)


cdef void _prepare(const Settings* settings, const Record* query, Probe* probe) noexcept nogil:
    cdef Record turned
    cdef int turn, region, feature
    for turn in range(REGIONS):
        for region in range(REGIONS):
            for feature in range(FEATURES):
                turned.features[feature_at(region, feature)] = query.features[feature_at(region ^ turn, feature)]
        _load_features(settings, &turned, probe.features[turn])
    probe.weights = _weights(settings, query)
    probe.total_weight = f32x8_sum(probe.weights)
    probe.width = sqrtf(_squared_width(settings, query))


cdef inline void _load_features(const Settings* settings, const Record* record, i16x16* features) noexcept nogil:
    cdef int i
    for i in range(3):
        features[i] = i16x16_mul(i16x16_load_u8(&record.features[16 * i]), i16x16_load(&settings.scales[16 * i]))


cdef inline float _squared_width(const Settings* settings, const Record* record) noexcept nogil:
    cdef int colour_steps = max(record.widths[<int>COLOUR][0] | record.widths[<int>COLOUR][1] << 8, <int>MIN_WIDTH)
    cdef int shape_steps = record.widths[<int>SHAPE][0] | record.widths[<int>SHAPE][1] << 8
    cdef float colour = colour_steps * settings.width_scales[<int>COLOUR]
    cdef float shape = shape_steps * settings.width_scales[<int>SHAPE]
    return colour * colour + shape * shape


cdef inline f32x8 _weights(const Settings* settings, const Record* record) noexcept nogil:
    cdef f32x8 area = f32x8_from_i32(i32x8_load_u8(record.weights[<int>BY_AREA]))
    cdef f32x8 chosen = f32x8_from_i32(i32x8_load_u8(record.weights[settings.row]))
    cdef f32x8 mixed = f32x8_add(area, f32x8_mul(f32x8_sub(chosen, area), f32x8_splat(settings.row_share)))
    return f32x8_min(mixed, f32x8_splat(settings.weight_cap))


cdef inline i32x8 _squared_differences(i16x16 a, i16x16 b) noexcept nogil:
    cdef i16x16 difference = i16x16_sub(a, b)
    return i32x8_dot_pairs(difference, difference)


cdef inline i32x8 _squared_distances(const Probe* probe, int turn, const i16x16* features) noexcept nogil:
    """Lane i: from a record's region i to the query's region i ^ turn."""
    cdef const i16x16* query = probe.features[turn]
    return i32x8_add(
        i32x8_add(_squared_differences(query[0], features[0]), _squared_differences(query[1], features[1])),
        _squared_differences(query[2], features[2]),
    )


cdef inline void _best_matches(
    const Settings* settings, const Probe* probe, const Record* record, f32x8* squares
) noexcept nogil:
    """The squared distance to the best match of each region of the query, then of the record."""
    cdef i16x16 features[3]
    cdef i32x8 folded[4]
    cdef i32x8 even, odd, of_record = i32x8_splat(INT32_MAX)
    cdef int i
    _load_features(settings, record, features)
    # The query's minima need each turn undone first, which takes one swap for each of its bits.
    for i in range(4):
        even, odd = _squared_distances(probe, 2 * i, features), _squared_distances(probe, 2 * i + 1, features)
        of_record = i32x8_min(of_record, i32x8_min(even, odd))
        folded[i] = i32x8_min(even, i32x8_swap(odd, 1))
    for i in range(2):
        folded[i] = i32x8_min(folded[2 * i], i32x8_swap(folded[2 * i + 1], 2))
    squares[0] = f32x8_from_i32(i32x8_min(folded[0], i32x8_swap(folded[1], 4)))
    squares[1] = f32x8_from_i32(of_record)


cdef inline f32x8 _scaled(f32x8 values, float factor) noexcept nogil:
    return f32x8_mul(values, f32x8_splat(factor))


cdef inline float _ratio_factor(const Probe* probe, float squared_width) noexcept nogil:
    """1 / (dA + dB)^2."""
    cdef float width = probe.width + sqrtf(squared_width)
    return <float>1 / (width * width)


cdef inline float _share(const Settings* settings, float total, float other_total) noexcept nogil:
    """The factor that normalises one picture's weights. A damaged record may have no weight at all."""
    return <float>1 / max(total + (other_total if settings.pooled else total), <float>1)


cdef inline void _shortfalls(const Settings* settings, const f32x8* squares, float factor, f32x8* out) noexcept nogil:
    """t / (1 + t) for both pictures' regions, where t = (squares * factor)^(alpha / 2).

    The power is built bit by bit from square roots and products, which, unlike `pow`, round alike on every platform.
    """
    cdef f32x8 one = f32x8_splat(1)
    cdef f32x8 base[2]
    cdef f32x8 t[2]
    cdef uint32_t exponent = settings.exponent, whole = exponent >> EXPONENT_BITS
    cdef int bit, side
    for side in range(2):
        base[side], t[side] = _scaled(squares[side], factor), one
    for bit in range(lowest_one(exponent | 1 << EXPONENT_BITS), EXPONENT_BITS):
        for side in range(2):
            t[side] = f32x8_sqrt(f32x8_mul(t[side], base[side]) if exponent >> bit & 1 else t[side])
    for _ in range(whole):
        for side in range(2):
            t[side] = f32x8_mul(t[side], base[side])
    for side in range(2):
        t[side] = f32x8_min(t[side], f32x8_splat(1e30))  # infinity would give NaN
        out[side] = f32x8_div(t[side], f32x8_add(one, t[side]))
