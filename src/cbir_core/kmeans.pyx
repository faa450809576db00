"""Growing k-means on 8-bit colours, after Mai and Nguyen Van.

Clusters are added one at a time. Each time, Lloyd's iterations resume from the centroids found so far, until few
colours change cluster. Growth stops when the mean distance to the centroids is small or has stopped falling. Where the
paper starts a new centroid at a random colour, we split the cluster whose colours lie farthest from it in total.

Everything is worked out in integers, with centroids in eighths of a level, and no choice depends on the order of the
colours: a mirrored picture gets the mirrored labels. With C = 8c, a colour p lies at

    64 |p - c|^2 = 64 |p|^2 + (|C|^2 - 16 p.C)

from a centroid c. Only the bracket, its *key*, differs between centroids. The key's lowest four bits are given over to
the cluster's number, so that one minimum finds both the nearest centroid and the distance to it.
"""

from libc.stdint cimport INT32_MAX, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cbir_core.simd cimport *

cdef enum:
    CLUSTER_LIMIT = 16
    LABEL_BITS = CLUSTER_LIMIT - 1
    ITERATION_LIMIT = 50
    COLOUR_LIMIT = 1 << 20  # keeps every sum within 32 bits
    BATCH = 64  # colours whose moves fill a word of bits
    BLOCK = 4

cdef struct Rules:
    int min_clusters, max_clusters
    Py_ssize_t min_changes
    double min_distance, min_gain

cdef struct Clustering:
    Py_ssize_t n_colours
    # These are padded to a whole batch.
    int32_t* colours  # red | green << 8 | blue << 16
    int32_t* keys
    int32_t* moved  # positions of the colours that have just changed cluster
    uint8_t* labels
    uint8_t* old_labels
    int n_clusters
    int32_t centroids[CLUSTER_LIMIT][3]
    # Each cluster's sums, two to a word, kept up to date as colours come and go.
    uint64_t red_blue[CLUSTER_LIMIT]
    uint64_t green_count[CLUSTER_LIMIT]


def cluster(
    const uint8_t[:, ::1] colours not None,
    uint8_t[::1] labels not None,
    float[:, ::1] centroids not None,
    int min_clusters,
    Py_ssize_t min_changes,
    double min_distance,
    double min_gain,
):
    """Cluster n x 3 `colours`, fill `labels` and the first rows of `centroids`, and give the number of clusters.

    Centroids and distances are in RGB scaled to [0, 1]. Iterations end when fewer than `min_changes` colours move.
    From `min_clusters` on, growth ends when the mean distance is below `min_distance` or the last cluster lowered it
    by less than `min_gain`; it always ends at `len(centroids)`, at most 16. So a `min_clusters` of `len(centroids)`
    asks for a fixed number. Empty clusters are dropped.
    """
    cdef Py_ssize_t i, n_colours = colours.shape[0]
    if colours.shape[1] != 3 or labels.shape[0] != n_colours:
        raise ValueError("expected n x 3 colours and n labels")
    cdef Rules rules = Rules(min_clusters, _capacity(centroids), min_changes, min_distance, min_gain)
    cdef Clustering state
    _memory = _allocate(&state, n_colours)
    with nogil:
        for i in range(n_colours):
            state.colours[i] = _packed(colours[i, 0], colours[i, 1], colours[i, 2])
        _grow(&state, rules)
        _report(&state, &labels[0], &centroids[0, 0])
    return state.n_clusters


def cluster_blocks(
    const uint8_t[:, :, ::1] pixels not None,
    uint8_t[:, ::1] labels not None,
    float[:, ::1] centroids not None,
    int min_clusters,
    Py_ssize_t min_changes,
    double min_distance,
    double min_gain,
):
    """`cluster` on the rounded mean colours of a picture's 4 x 4 blocks. Blocks at the edges may be smaller."""
    cdef Py_ssize_t row, height = pixels.shape[0], width = pixels.shape[1]
    cdef Py_ssize_t n_rows = (height + BLOCK - 1) // BLOCK, n_columns = (width + BLOCK - 1) // BLOCK
    if pixels.shape[2] != 3 or labels.shape[0] != n_rows or labels.shape[1] != n_columns:
        raise ValueError("expected H x W x 3 pixels and a label for each block")
    cdef Rules rules = Rules(min_clusters, _capacity(centroids), min_changes, min_distance, min_gain)
    cdef Clustering state
    _memory = _allocate(&state, n_rows * n_columns)
    cdef bytearray line = bytearray(3 * width * sizeof(uint16_t))
    cdef uint16_t* sums = <uint16_t*><char*>line
    with nogil:
        for row in range(n_rows):
            _average_blocks(
                &pixels[BLOCK * row, 0, 0], min(<Py_ssize_t>BLOCK, height - BLOCK * row), width,
                sums, state.colours + row * n_columns,
            )
        _grow(&state, rules)
        _report(&state, &labels[0, 0], &centroids[0, 0])
    return state.n_clusters


cdef int _capacity(float[:, ::1] centroids) except -1:
    if not 1 <= centroids.shape[0] <= CLUSTER_LIMIT or centroids.shape[1] != 3:
        raise ValueError(f"expected room for 1 to {CLUSTER_LIMIT} centroids of 3 channels")
    return <int>centroids.shape[0]


cdef bytearray _allocate(Clustering* state, Py_ssize_t n_colours):
    """Start an empty clustering, which lives as long as the result."""
    if not 1 <= n_colours <= COLOUR_LIMIT:
        raise ValueError(f"expected 1 to {COLOUR_LIMIT} colours, not {n_colours}")
    cdef Py_ssize_t padded = (n_colours + BATCH - 1) // BATCH * BATCH
    cdef bytearray memory = bytearray(padded * (3 * sizeof(int32_t) + 2))
    memset(state, 0, sizeof(Clustering))
    state.n_colours = n_colours
    state.colours = <int32_t*><char*>memory
    state.keys = state.colours + padded
    state.moved = state.keys + padded
    state.labels = <uint8_t*>(state.moved + padded)
    state.old_labels = state.labels + padded
    return memory


cdef inline int32_t _packed(int32_t red, int32_t green, int32_t blue) noexcept nogil:
    return red | green << 8 | blue << 16


cdef void _average_blocks(
    const uint8_t* pixels, Py_ssize_t height, Py_ssize_t width, uint16_t* sums, int32_t* colours
) noexcept nogil:
    """The colours of one row of blocks."""
    cdef Py_ssize_t i, y, column, length = 3 * width, n_whole = width // BLOCK if height == BLOCK else 0
    cdef int32_t count
    cdef int32_t total[3]
    memset(sums, 0, length * sizeof(uint16_t))
    for y in range(height):
        for i in range(length):
            sums[i] += pixels[y * length + i]
    # Averaging at every offset, in vectors, is quicker than picking out the offsets where a block starts.
    for i in range(12 * n_whole - 9):
        sums[i] = <uint16_t>(sums[i] + sums[i + 3] + sums[i + 6] + sums[i + 9] + 8) >> 4
    for column in range(n_whole):
        colours[column] = _packed(sums[12 * column], sums[12 * column + 1], sums[12 * column + 2])
    for column in range(n_whole, (width + BLOCK - 1) // BLOCK):
        count = <int32_t>(height * min(<Py_ssize_t>BLOCK, width - BLOCK * column))
        total[0] = total[1] = total[2] = count // 2
        for i in range(12 * column, min(12 * column + 12, length)):
            total[i % 3] += sums[i]
        colours[column] = _packed(total[0] // count, total[1] // count, total[2] // count)


cdef void _grow(Clustering* state, Rules rules) noexcept nogil:
    cdef Py_ssize_t i
    cdef double distance, previous = 0
    cdef uint64_t red_blue = 0, green_count = 0
    for i in range(state.n_colours):
        red_blue += _red_blue(state.colours[i])
        green_count += _green_count(state.colours[i])
    state.red_blue[0], state.green_count[0], state.n_clusters = red_blue, green_count, 1
    _move_centroids(state)
    _assign(state)
    while state.n_clusters < rules.max_clusters:
        distance = _measure_distances(state)
        if state.n_clusters >= rules.min_clusters and distance < rules.min_distance:
            break
        if state.n_clusters > rules.min_clusters and previous - distance < rules.min_gain:
            break
        previous = distance
        _add_centroid(state)
        _assign(state)
        for _ in range(ITERATION_LIMIT - 1):
            _move_centroids(state)
            if _assign(state) < max(rules.min_changes, 1):
                break


cdef inline uint64_t _red_blue(int32_t colour) noexcept nogil:
    return <uint64_t>(colour & 255) | <uint64_t>(colour >> 16) << 32


cdef inline uint64_t _green_count(int32_t colour) noexcept nogil:
    return <uint64_t>(colour >> 8 & 255) | <uint64_t>1 << 32


cdef inline int64_t _totals(const Clustering* state, int label, int64_t* sums) noexcept nogil:
    """Fill in the sums of a cluster's channels, and give its size."""
    sums[0] = <uint32_t>state.red_blue[label]
    sums[1] = <uint32_t>state.green_count[label]
    sums[2] = state.red_blue[label] >> 32
    return state.green_count[label] >> 32


cdef void _move_centroids(Clustering* state) noexcept nogil:
    cdef int label, channel
    cdef int64_t count
    cdef int64_t sums[3]
    for label in range(state.n_clusters):
        count = _totals(state, label, sums)
        if count:
            for channel in range(3):
                state.centroids[label][channel] = <int32_t>((8 * sums[channel] + count // 2) // count)


cdef inline i16x16 _channels(i32x8 colours, int shift) noexcept nogil:
    """Pairs of red and blue for a shift of 0; of green and nothing for a shift of 8."""
    return i16x16_from_i32_bits(i32x8_and(i32x8_shift_right(colours, shift), i32x8_splat(0x00FF00FF)))


cdef inline i32x8 _dot(i32x8 colours, i16x16 red_blue, i16x16 green) noexcept nogil:
    return i32x8_add(i32x8_dot_pairs(_channels(colours, 0), red_blue), i32x8_dot_pairs(_channels(colours, 8), green))


cdef Py_ssize_t _assign(Clustering* state) noexcept nogil:
    """Give each colour to its nearest centroid, and count those that moved."""
    state.labels, state.old_labels = state.old_labels, state.labels
    _label_colours(state)
    cdef Py_ssize_t i, position, n_moved = _list_moves(state)
    cdef int32_t colour
    cdef int source, target
    for i in range(n_moved):
        position = state.moved[i]
        colour, source, target = state.colours[position], state.old_labels[position], state.labels[position]
        state.red_blue[source] -= _red_blue(colour)
        state.red_blue[target] += _red_blue(colour)
        state.green_count[source] -= _green_count(colour)
        state.green_count[target] += _green_count(colour)
    return n_moved


cdef void _label_colours(Clustering* state) noexcept nogil:
    cdef Py_ssize_t run, n_runs = (state.n_colours + 31) // 32
    cdef int label, part, n_clusters = state.n_clusters
    cdef const int32_t* centroid
    cdef const int32_t* all_colours = state.colours
    cdef int32_t* all_keys = state.keys
    cdef uint8_t* labels = state.labels
    cdef i16x16 red_blue[CLUSTER_LIMIT]
    cdef i16x16 green[CLUSTER_LIMIT]
    cdef i32x8 offset[CLUSTER_LIMIT]
    cdef i32x8 colours[4]
    cdef i32x8 keys[4]
    for label in range(n_clusters):
        centroid = state.centroids[label]
        red_blue[label] = i16x16_from_i32_bits(i32x8_splat(16 * centroid[0] | 16 * centroid[2] << 16))
        green[label] = i16x16_splat(<int16_t>(16 * centroid[1]))
        offset[label] = i32x8_splat(
            (centroid[0] * centroid[0] + centroid[1] * centroid[1] + centroid[2] * centroid[2]) & ~LABEL_BITS | label
        )
    for run in range(n_runs):
        for part in range(4):
            colours[part] = i32x8_load(all_colours + 32 * run + 8 * part)
            keys[part] = i32x8_splat(INT32_MAX)
        for label in range(n_clusters):
            for part in range(4):
                keys[part] = i32x8_min(
                    keys[part], i32x8_sub(offset[label], _dot(colours[part], red_blue[label], green[label]))
                )
        for part in range(4):
            i32x8_store(all_keys + 32 * run + 8 * part, keys[part])
            keys[part] = i32x8_and(keys[part], i32x8_splat(LABEL_BITS))
        u8x32_store(labels + 32 * run, u8x32_pack(i16x16_pack(keys[0], keys[1]), i16x16_pack(keys[2], keys[3])))


cdef inline uint64_t _equal_bits(const uint8_t* a, const uint8_t* b) noexcept nogil:
    return u8x32_top_bits(u8x32_equal(u8x32_load(a), u8x32_load(b)))


cdef Py_ssize_t _list_moves(Clustering* state) noexcept nogil:
    cdef Py_ssize_t batch, start, n_colours = state.n_colours
    cdef const uint8_t* new = state.labels
    cdef const uint8_t* old = state.old_labels
    cdef int32_t* cursor = state.moved
    cdef int32_t* end
    cdef uint64_t bits, top = <uint64_t>1 << 63
    cdef int i
    for batch in range((n_colours + BATCH - 1) // BATCH):
        start = batch * BATCH
        bits = ~(_equal_bits(new + start, old + start) | _equal_bits(new + start + 32, old + start + 32) << 32)
        if n_colours - start < BATCH:
            bits &= (<uint64_t>1 << (n_colours - start)) - 1
        end = cursor + count_ones(bits)
        # Writing four positions at a time, even past the last, spares most of the mispredicted branches.
        while True:
            for i in range(4):
                cursor[i] = <int32_t>start + lowest_one(bits | top)
                bits &= bits - 1
            cursor += 4
            if not bits:
                break
        cursor = end
    return cursor - state.moved


cdef double _measure_distances(Clustering* state) noexcept nogil:
    """Turn each key into the distance to the centroid, in whole eighths of a level, and give their mean in [0, 1]."""
    cdef Py_ssize_t i
    cdef uint32_t total = 0
    cdef i32x8 colours, squares
    cdef int32_t* keys = state.keys
    for i in range((state.n_colours + 7) // 8):
        colours = i32x8_load(state.colours + 8 * i)
        squares = i32x8_shift_left(_dot(colours, _channels(colours, 0), _channels(colours, 8)), 6)
        squares = i32x8_add(squares, i32x8_and(i32x8_load(keys + 8 * i), i32x8_splat(~LABEL_BITS)))
        i32x8_store(keys + 8 * i, i32x8_truncate(f32x8_sqrt(f32x8_from_i32(i32x8_max(squares, i32x8_splat(0))))))
    for i in range(state.n_colours):
        total += keys[i]
    return total / (8.0 * 255 * state.n_colours)


cdef void _add_centroid(Clustering* state) noexcept nogil:
    """Start a cluster halfway between the worst cluster's centroid and its farthest colour (the largest, in a tie)."""
    cdef Py_ssize_t i, n_colours = state.n_colours
    cdef const int32_t* distances = state.keys
    cdef const uint8_t* labels = state.labels
    cdef uint32_t total, worst_total = 0
    cdef int32_t label, worst = 0, reach = 0, farthest = 0
    for label in range(state.n_clusters):
        total = 0
        for i in range(n_colours):
            total += distances[i] & -<int32_t>(labels[i] == label)
        if total > worst_total:
            worst, worst_total = label, total
    for i in range(n_colours):
        reach = max(reach, distances[i] & -<int32_t>(labels[i] == worst))
    for i in range(n_colours):
        farthest = max(farthest, state.colours[i] & -<int32_t>((labels[i] == worst) & (distances[i] == reach)))
    for i in range(3):
        state.centroids[state.n_clusters][i] = (state.centroids[worst][i] + 8 * (farthest >> 8 * i & 255)) // 2
    state.n_clusters += 1


cdef void _report(Clustering* state, uint8_t* labels, float* centroids) noexcept nogil:
    """Write out the clusters that are not empty, renumbered without gaps."""
    cdef Py_ssize_t batch
    cdef int label, channel, n_kept = 0
    cdef int64_t count
    cdef int64_t sums[3]
    cdef uint8_t renumbered[CLUSTER_LIMIT]
    memset(renumbered, 0, CLUSTER_LIMIT)
    for label in range(state.n_clusters):
        count = _totals(state, label, sums)
        if count:
            for channel in range(3):
                centroids[3 * n_kept + channel] = <float>(sums[channel] / (255.0 * count))
            renumbered[label] = n_kept
            n_kept += 1
    state.n_clusters = n_kept
    for batch in range((state.n_colours + 31) // 32):
        u8x32_store(state.labels + 32 * batch, u8x32_lookup(renumbered, u8x32_load(state.labels + 32 * batch)))
    memcpy(labels, state.labels, state.n_colours)
