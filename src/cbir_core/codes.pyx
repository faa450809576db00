"""One-bit codes of vectors, and estimates of dot products from them.

A vector x is its cell's centroid c plus a residual r, of which the code keeps the signs s. Taking r for s|r|^2/|r|_1
makes its dot products unbiased (the estimator of RaBitQ, by Gao and Long). A probe q has
q.x = q.c + c.r + (q - c).r, and only the last term is estimated, so the error is least for the nearest cells.

A code is the signs, in blocks of 256 where bit b of byte j is that of number 32b + j, and then a `Tail`.
"""

from libc.stdint cimport INT64_MIN, int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from cbir_core.simd cimport (
    i16x16, i16x16_add, i16x16_dot_pairs, i16x16_splat, i32x8, i32x8_add, i32x8_dot_pairs, i32x8_splat, i32x8_sum,
    prefetch, u8x32, u8x32_and, u8x32_load, u8x32_shift_right, u8x32_splat,
)

cdef enum:
    BLOCK = 256
    PREFETCH_AHEAD = 24


cdef struct Tail:
    int32_t offset  # c.r, less its estimate
    uint16_t scale  # |r|^2/|r|_1, in 256ths
    uint16_t cell


def code_bytes(Py_ssize_t width):
    return _n_blocks(width) * BLOCK // 8 + sizeof(Tail)


cdef inline Py_ssize_t _n_blocks(Py_ssize_t width) noexcept nogil:
    return (width + BLOCK - 1) // BLOCK


def encode(
    const int8_t[:, ::1] vectors not None,
    const int8_t[:, ::1] centroids not None,
    const uint16_t[::1] cells not None,
    uint8_t[:, ::1] out not None,
):
    """Set out[i] to the code of vectors[i], which lies in cells[i]."""
    cdef Py_ssize_t n_vectors = vectors.shape[0], width = vectors.shape[1], i
    if centroids.shape[1] != width or cells.shape[0] != n_vectors or out.shape[0] != n_vectors:
        raise ValueError("encode needs centroids as wide as the vectors, and a cell and an output for each")
    if out.shape[1] != code_bytes(width) or any(cells[i] >= centroids.shape[0] for i in range(n_vectors)):
        raise ValueError("encode needs outputs of code_bytes, and a centroid for each cell")
    with nogil:
        for i in range(n_vectors):
            _encode(&vectors[i, 0], &centroids[cells[i], 0], width, cells[i], &out[i, 0])


cdef void _encode(
    const int8_t* vector, const int8_t* centroid, Py_ssize_t width, uint16_t cell, uint8_t* code
) noexcept nogil:
    cdef Py_ssize_t sign_bytes = _n_blocks(width) * BLOCK // 8, row, i
    cdef int32_t magnitude = 0, along = 0, signs_along = 0, residual
    cdef uint32_t square = 0
    cdef uint8_t* signs
    cdef Tail tail
    for i in range(width):
        residual = vector[i] - centroid[i]
        square += residual * residual
        magnitude += max(residual, -residual)
        along += centroid[i] * residual
        signs_along += centroid[i] if residual > 0 else -centroid[i]
    memset(code, 0, sign_bytes)
    for row in range((width + 31) // 32):
        signs = code + row // 8 * 32
        for i in range(min(32, width - 32 * row)):
            signs[i] |= (vector[32 * row + i] > centroid[32 * row + i]) << row % 8
    tail.scale = <int64_t> square * 256 // max(magnitude, 1)
    tail.offset = along - (<int64_t> signs_along * tail.scale >> 8)
    tail.cell = cell
    memcpy(code + sign_bytes, &tail, sizeof(Tail))


cdef struct Search:
    const uint8_t* probe
    int32_t probe_sum
    Py_ssize_t n_blocks
    const int32_t* cell_dots
    Py_ssize_t n_cells
    const uint8_t* codes
    Py_ssize_t n_codes
    Py_ssize_t code_bytes
    const uint8_t* allowed
    int64_t* best
    Py_ssize_t n_best
    int64_t* leaders
    Py_ssize_t n_leaders
    Py_ssize_t scanned
    Py_ssize_t last_new_leader


def search(
    const int8_t[::1] probe not None,
    const int32_t[::1] cell_dots not None,
    const uint8_t[:, ::1] codes not None,
    const uint8_t[::1] allowed,
    const int32_t[::1] loose not None,
    const int32_t[::1] members not None,
    const int64_t[::1] starts not None,
    const int64_t[::1] order not None,
    Py_ssize_t least,
    double patience,
    int64_t[::1] leaders not None,
    int64_t[::1] best not None,
):
    """Fill `best` with the slots whose codes promise the largest dot products, or -1; give how many were scanned.

    The `loose` slots are scanned, and then the cells in `order`, where cell c has members[starts[c]:starts[c + 1]] but
    for those whose code names another. The scan ends once it has gone `least` codes beyond `patience` times the point
    at which the few `leaders` last changed. `allowed` is None or a flag for each code, and the probe is padded with
    zeros to whole blocks.
    """
    cdef Py_ssize_t n_cells = cell_dots.shape[0], i, cell
    if probe.shape[0] % BLOCK or codes.shape[1] != code_bytes(probe.shape[0]) or 0 in (len(leaders), len(best)):
        raise ValueError("search needs a padded probe as wide as the codes, and room for leaders and results")
    if starts.shape[0] != n_cells + 1 or (allowed is not None and allowed.shape[0] != codes.shape[0]):
        raise ValueError("search needs a start for each cell, and a flag for each code")
    cdef Search state = Search(
        <const uint8_t*> &probe[0], 0, probe.shape[0] // BLOCK, &cell_dots[0], n_cells,
        &codes[0, 0], codes.shape[0], codes.shape[1], NULL,
        &best[0], best.shape[0], &leaders[0], leaders.shape[0], 0, 0,
    )
    if allowed is not None:
        state.allowed = &allowed[0]
    with nogil:
        for i in range(probe.shape[0]):
            state.probe_sum += probe[i]
        best[:] = INT64_MIN
        leaders[:] = INT64_MIN
        _scan(&state, &loose[0], loose.shape[0], -1)
        state.scanned = state.last_new_leader = 0
        for i in range(order.shape[0]):
            cell = order[i]
            if state.scanned >= least + patience * state.last_new_leader:
                break
            if 0 <= cell < n_cells and 0 <= starts[cell] <= starts[cell + 1] <= members.shape[0]:
                _scan(&state, &members[starts[cell]], starts[cell + 1] - starts[cell], cell)
        for i in range(best.shape[0]):
            best[i] = -1 if best[i] == INT64_MIN else <uint32_t> best[i]
    return state.scanned


cdef void _scan(Search* state, const int32_t* slots, Py_ssize_t count, Py_ssize_t cell) noexcept nogil:
    cdef Search s = state[0]  # a copy, which the heaps cannot alias
    cdef const uint8_t* code
    cdef Py_ssize_t i
    cdef uint32_t slot
    cdef int64_t estimate, key
    cdef Tail tail
    for i in range(-PREFETCH_AHEAD, count):
        if i + PREFETCH_AHEAD < count and _is_wanted(&s, slots[i + PREFETCH_AHEAD]):
            code = s.codes + slots[i + PREFETCH_AHEAD] * s.code_bytes
            prefetch(code)
            prefetch(code + s.code_bytes - 1)
        if i < 0 or not _is_wanted(&s, slots[i]):
            continue
        slot = slots[i]
        code = s.codes + slot * s.code_bytes
        memcpy(&tail, code + s.code_bytes - sizeof(Tail), sizeof(Tail))
        if tail.cell >= s.n_cells or 0 <= cell != tail.cell:
            continue
        s.scanned += 1
        estimate = 2 * _sum_where_set(s.probe, code, s.n_blocks) - s.probe_sum
        estimate = (estimate * tail.scale >> 8) + tail.offset + s.cell_dots[tail.cell]
        key = <int64_t> (<uint64_t> estimate << 32 | slot)
        if key > s.best[0]:
            _replace_least(s.best, s.n_best, key)
            if key > s.leaders[0]:
                _replace_least(s.leaders, s.n_leaders, key)
                s.last_new_leader = s.scanned
    state[0] = s


cdef inline bint _is_wanted(const Search* s, int32_t slot) noexcept nogil:
    return 0 <= slot < s.n_codes and (s.allowed == NULL or s.allowed[slot])


cdef inline int32_t _sum_where_set(const uint8_t* probe, const uint8_t* signs, Py_ssize_t n_blocks) noexcept nogil:
    cdef i32x8 total = i32x8_splat(0)
    cdef i16x16 sums
    cdef u8x32 bits, flags
    cdef Py_ssize_t block
    cdef int bit
    for block in range(n_blocks):
        bits, sums = u8x32_load(signs + 32 * block), i16x16_splat(0)
        for bit in range(8):
            flags = u8x32_and(u8x32_shift_right(bits, bit), u8x32_splat(1))
            sums = i16x16_add(sums, i16x16_dot_pairs(flags, u8x32_load(probe + BLOCK * block + 32 * bit)))
        total = i32x8_add(total, i32x8_dot_pairs(sums, i16x16_splat(1)))
    return i32x8_sum(total)


cdef void _replace_least(int64_t* heap, Py_ssize_t size, int64_t key) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < size:
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = key
