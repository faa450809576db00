"""Pairing the keypoints of a query with stored ones, and finding the pairs that agree on a placement.

Codes are looked up by their most reliable bits, the key. A query knows which of its signs were close calls, so it
also asks for every key that flipping those gives (multi-probe hashing). A pair of keypoints implies a whole similarity
transform, so each pair is a hypothesis, scored by the pairs that agree with it: there is no random sampling.
"""

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc

from cbir_core.simd cimport count_ones, lowest_one

include "copy_words.pxi"

cdef enum:
    KEY_BITS = 20
    KEY_MASK = (1 << KEY_BITS) - 1
    # A table forgets the codes of a bucket beyond this many, which bounds the work for a common pattern.
    MAX_BUCKET = 32
    BATCH = 1024
    # Codes that differ in more bits are not looked at.
    MAX_PROBE_DISTANCE = 6
    MAX_CODE_DISTANCE = 13
    MATCHES_PER_POINT = 3
    MAX_POINTS = 128
    MAX_MATCHES = MATCHES_PER_POINT * MAX_POINTS

# A pair's weight is this less the magnitudes of the projections whose signs differ, in units of their mean.
cdef float MAX_DOUBT = 7
cdef float MAX_ZOOM_ERROR = 0.4
# In pixels of the stored plane.
cdef float MAX_PLACE_ERROR = 3
cdef float MAX_RELATIVE_ERROR = 0.2
cdef float PATCH_RADIUS = 4

ctypedef struct Probes:
    # A query's keypoints. Those of its mirror image have a negative x.
    const Point* points
    const float* projections
    const uint64_t* codes
    Py_ssize_t count

ctypedef struct Match:
    Point stored
    Point query
    # The complex number that takes the query's direction to the stored one.
    float real
    float imaginary
    float weight
    int owner

ctypedef struct Matches:
    # Those of one stored point, their `owner`, are consecutive.
    int count
    Match[MAX_MATCHES] items


cdef Probes _probes(const float[:, ::1] points, const float[:, ::1] projections, const uint64_t[::1] codes) except *:
    if points.shape[1] != 4 or projections.shape[1] != PROJECTIONS:
        raise ValueError(f"points must be N x 4 and projections N x {PROJECTIONS}")
    if not points.shape[0] == projections.shape[0] == codes.shape[0]:
        raise ValueError("points, projections and codes must be equally many")
    return Probes(<const Point*>&points[0, 0], &projections[0, 0], &codes[0], codes.shape[0])


cdef inline float _weight(Probes query, Py_ssize_t i, uint64_t code) noexcept nogil:
    cdef uint64_t differing = (query.codes[i] ^ code) & CODE_MASK
    cdef const float* projections = query.projections + i * PROJECTIONS
    cdef float doubt = 0
    while differing:
        doubt += fabsf(projections[lowest_one(differing)])
        differing &= differing - 1
    return MAX_DOUBT - doubt


cdef void _offer(Matches* matches, int owner, Point stored, Point query, float weight) noexcept nogil:
    """Keep a pair if it is among the best few of its stored point, which must be the latest to be offered."""
    cdef int first = matches.count, place = matches.count, i
    while first and matches.items[first - 1].owner == owner:
        first -= 1
    if matches.count - first < MATCHES_PER_POINT:
        matches.count += 1
    else:
        place = first
        for i in range(first + 1, matches.count):
            if matches.items[i].weight < matches.items[place].weight:
                place = i
        if weight <= matches.items[place].weight:
            return
    cdef float norm = query.dx * query.dx + query.dy * query.dy
    cdef float real = (stored.dx * query.dx + stored.dy * query.dy) / norm
    cdef float imaginary = (stored.dy * query.dx - stored.dx * query.dy) / norm
    matches.items[place] = Match(stored, query, real, imaginary, weight, owner)


cdef inline float _squared(float x, float y) noexcept nogil:
    return x * x + y * y


cdef inline bint _agree(const Match* a, const Match* b) noexcept nogil:
    cdef float real = (a.real + b.real) / 2, imaginary = (a.imaginary + b.imaginary) / 2
    if _squared(a.real - b.real, a.imaginary - b.imaginary) > MAX_ZOOM_ERROR ** 2 * _squared(real, imaginary):
        return False
    cdef float x = b.stored.x - a.stored.x, y = b.stored.y - a.stored.y
    cdef float u = b.query.x - a.query.x, v = b.query.y - a.query.y
    cdef float error = _squared(real * u - imaginary * v - x, imaginary * u + real * v - y)
    cdef float allowed = MAX_PLACE_ERROR ** 2 * _squared(a.stored.dx, a.stored.dy)
    return (a.query.x < 0) == (b.query.x < 0) and error < allowed + MAX_RELATIVE_ERROR ** 2 * _squared(x, y)


cdef float _support(const Matches* matches, int seed) noexcept nogil:
    """The weight that agrees with one match, counting each stored point once."""
    cdef float total = 0, best = 0
    cdef int owner = -1, i
    for i in range(matches.count):
        if _agree(&matches.items[seed], &matches.items[i]):
            if matches.items[i].owner != owner:
                total, best, owner = total + best, 0, matches.items[i].owner
            best = max(best, matches.items[i].weight)
    return total + best


cdef int _best_seed(const Matches* matches, float* support) noexcept nogil:
    cdef int best = -1, i
    cdef float total
    support[0] = 0
    for i in range(matches.count):
        total = _support(matches, i)
        if total > support[0]:
            best, support[0] = i, total
    return best


cdef bint _fit(Matches* matches, const uint8_t* chosen, double* warp) noexcept nogil:
    """The affine warp that best takes the chosen query points to their stored ones, if any are chosen.

    Each patch adds two arms at right angles, so one match is enough, and few matches give nearly a similarity.
    """
    cdef double total = 0, u = 0, v = 0, x = 0, y = 0, uu = 0, uv = 0, vv = 0, xu = 0, xv = 0, yu = 0, yv = 0
    cdef double weight, du, dv, arms
    cdef const Match* m
    cdef int i
    for i in range(matches.count):
        m, weight = &matches.items[i], matches.items[i].weight * chosen[i]
        total += weight
        u, v = u + weight * m.query.x, v + weight * m.query.y
        x, y = x + weight * m.stored.x, y + weight * m.stored.y
    if total == 0:
        return False
    u, v, x, y = u / total, v / total, x / total, y / total
    for i in range(matches.count):
        m, weight = &matches.items[i], matches.items[i].weight * chosen[i]
        du, dv, arms = m.query.x - u, m.query.y - v, PATCH_RADIUS ** 2 * _squared(m.query.dx, m.query.dy)
        uu, uv, vv = uu + weight * (du * du + arms), uv + weight * du * dv, vv + weight * (dv * dv + arms)
        xu += weight * ((m.stored.x - x) * du + arms * m.real)
        xv += weight * ((m.stored.x - x) * dv - arms * m.imaginary)
        yu += weight * ((m.stored.y - y) * du + arms * m.imaginary)
        yv += weight * ((m.stored.y - y) * dv + arms * m.real)
    cdef double determinant = uu * vv - uv * uv
    warp[0], warp[1] = (xu * vv - xv * uv) / determinant, (xv * uu - xu * uv) / determinant
    warp[3], warp[4] = (yu * vv - yv * uv) / determinant, (yv * uu - yu * uv) / determinant
    warp[2], warp[5] = x - warp[0] * u - warp[1] * v, y - warp[3] * u - warp[4] * v
    return True


cdef bint _explains(const double* warp, const Match* m, float error) noexcept nogil:
    cdef double x = warp[0] * m.query.x + warp[1] * m.query.y + warp[2] - m.stored.x
    cdef double y = warp[3] * m.query.x + warp[4] * m.query.y + warp[5] - m.stored.y
    return x * x + y * y < error * error * _squared(m.stored.dx, m.stored.dy)


cdef void _take_hypothesis(Matches* matches, int seed, double* warp) noexcept nogil:
    """Fit a warp to the matches that agree with the seed, shed outliers, and remove the matches that are used."""
    cdef uint8_t[MAX_MATCHES] chosen
    cdef uint8_t[MAX_MATCHES] used
    cdef bint mirrored = matches.items[seed].query.x < 0
    cdef int kept = 0, i, slack
    for i in range(matches.count):
        chosen[i] = used[i] = _agree(&matches.items[seed], &matches.items[i])
    _fit(matches, chosen, warp)
    for slack in range(3, 0, -1):
        for i in range(matches.count):
            chosen[i] = (matches.items[i].query.x < 0) == mirrored and _explains(warp, &matches.items[i], slack + 0.5)
        _fit(matches, chosen, warp)
    if mirrored:
        warp[0], warp[3] = -warp[0], -warp[3]
    for i in range(matches.count):
        if not (used[i] or chosen[i]):
            matches.items[kept] = matches.items[i]
            kept += 1
    matches.count = kept


def hypotheses(const float[:, ::1] stored_points not None, const uint64_t[::1] stored_codes not None,
               const float[:, ::1] points not None, const float[:, ::1] projections not None,
               const uint64_t[::1] codes not None, double[:, ::1] warps not None, float[::1] supports not None):
    """Fill `warps` with the likeliest affine maps from the query to the stored picture, each as two rows of three.

    `supports` gets the weight of the pairs behind each, which is 0 where there are no more.
    """
    cdef Probes query = _probes(points, projections, codes)
    if stored_points.shape[1] != 4 or not stored_points.shape[0] == stored_codes.shape[0] <= MAX_POINTS:
        raise ValueError(f"stored points must be N x 4 and their codes N, at most {MAX_POINTS}")
    if warps.shape[1] != 6 or warps.shape[0] != supports.shape[0]:
        raise ValueError("warps must be N x 6 and supports N")
    cdef Matches matches
    cdef Py_ssize_t i
    cdef uint64_t code
    cdef int owner, seed
    cdef float weight
    with nogil:
        matches.count = 0
        for owner in range(stored_codes.shape[0]):
            code = stored_codes[owner]
            for i in range(query.count):
                if count_ones(code ^ query.codes[i]) <= MAX_CODE_DISTANCE:
                    weight = _weight(query, i, code)
                    if weight > 0:
                        _offer(&matches, owner, (<const Point*>&stored_points[owner, 0])[0], query.points[i], weight)
        for i in range(warps.shape[0]):
            seed = _best_seed(&matches, &supports[i])
            if seed >= 0:
                _take_hypothesis(&matches, seed, &warps[i, 0])


def vote(const uint64_t[::1] words not None, const int64_t[:, ::1] pairs not None, const float[:, ::1] points not None,
         const float[:, ::1] projections not None, const uint64_t[::1] codes not None,
         const float[::1] rarities not None, int64_t[::1] records not None, double[::1] supports not None):
    """Score the records that `pairs` touch by their best hypothesis, and return how many there are.

    A pair is a position in `words` and one among the query's keypoints; they are sorted by the first. Its weight is
    multiplied by that keypoint's rarity.
    """
    cdef Probes query = _probes(points, projections, codes)
    cdef Py_ssize_t n_pairs = pairs.shape[0], count = 0, i, word
    if pairs.shape[1] != 2 or not records.shape[0] == supports.shape[0] == n_pairs or rarities.shape[0] != query.count:
        raise ValueError("pairs must be N x 2, records and supports N, and there must be a rarity for each keypoint")
    for i in range(n_pairs):
        if not (pairs[max(i - 1, 0), 0] <= pairs[i, 0] and 0 <= pairs[i, 0] < words.shape[0]):
            raise ValueError("pairs must be sorted and name words that exist")
        if not 0 <= pairs[i, 1] < query.count:
            raise ValueError("pairs must name keypoints that exist")
    cdef Matches matches
    cdef float weight, support
    with nogil:
        matches.count = 0
        for i in range(n_pairs):
            word = pairs[i, 0]
            weight = _weight(query, pairs[i, 1], words[word]) * rarities[pairs[i, 1]]
            if weight > 0:
                _offer(&matches, word % POINTS_PER_RECORD, unpack(words[word]), query.points[pairs[i, 1]], weight)
            if matches.count and (i + 1 == n_pairs or pairs[i + 1, 0] // POINTS_PER_RECORD > word // POINTS_PER_RECORD):
                _best_seed(&matches, &support)
                records[count], supports[count] = word // POINTS_PER_RECORD, support
                count, matches.count = count + 1, 0
    return count


def vary(const float[:, ::1] projections not None, const uint64_t[::1] codes not None, uint64_t[:, ::1] flips not None):
    """Fill each row of `flips` with every way to flip the least certain bits of a key; its length is a power of two."""
    cdef Py_ssize_t n_flips = flips.shape[1], i, j, done
    if projections.shape[1] != PROJECTIONS or not projections.shape[0] == codes.shape[0] == flips.shape[0]:
        raise ValueError(f"projections must be N x {PROJECTIONS}, with N codes and N rows of flips")
    if count_ones(n_flips) != 1 or n_flips > 1 << KEY_BITS:
        raise ValueError(f"the number of flips must be a power of two, not {n_flips}")
    cdef uint32_t[KEY_BITS] ranks
    cdef uint32_t weakest
    cdef const uint32_t* bits
    with nogil:
        for i in range(flips.shape[0]):
            # Floats without their sign are ordered as their bits are, so a magnitude and its position fit one integer.
            bits = <const uint32_t*>&projections[i, 0]
            for j in range(KEY_BITS):
                ranks[j] = bits[j] & 0x7FFFFFE0 | <uint32_t>j
            flips[i, 0], done = codes[i], 1
            while done < n_flips:
                weakest = ranks[0]
                for j in range(KEY_BITS):
                    weakest = min(weakest, ranks[j])
                ranks[weakest & 31] = 0xFFFFFFFFU
                for j in range(done):
                    flips[i, done + j] = flips[i, j] ^ <uint64_t>1 << (weakest & 31)
                done *= 2


cdef class CodeTable:
    """Codes or words, found by key. Threads may share a table."""

    cdef const uint64_t[::1] codes
    # A bit for each key: small enough to stay in cache, and it turns most lookups away.
    cdef uint64_t* present
    # Buckets are chains, by the low bits of the key. Links are positions plus one.
    cdef uint32_t* heads
    cdef uint32_t* links
    cdef uint32_t bucket_mask

    def __cinit__(self, const uint64_t[::1] codes not None):
        if codes.shape[0] >= 0xFFFFFFFFU:
            raise ValueError("a table holds fewer than 2**32 codes")
        self.codes = codes
        while self.bucket_mask < min(codes.shape[0], KEY_MASK):
            self.bucket_mask = 2 * self.bucket_mask + 1
        self.present = <uint64_t*>calloc((KEY_MASK + 1) // 64, sizeof(uint64_t))
        self.heads = <uint32_t*>calloc(self.bucket_mask + 1, sizeof(uint32_t))
        self.links = <uint32_t*>malloc((codes.shape[0] + 1) * sizeof(uint32_t))
        if not (self.present and self.heads and self.links):
            raise MemoryError()
        cdef uint32_t link, key
        with nogil:
            for link in range(<uint32_t>codes.shape[0], 0, -1):
                if codes[link - 1]:
                    key = codes[link - 1] & KEY_MASK
                    self.present[key // 64] |= <uint64_t>1 << key % 64
                    self.links[link] = self.heads[key & self.bucket_mask]
                    self.heads[key & self.bucket_mask] = link

    def __dealloc__(self):
        free(self.present)
        free(self.heads)
        free(self.links)

    cdef Py_ssize_t _join(self, const uint64_t* codes, Py_ssize_t first, Py_ssize_t end, int64_t* out) noexcept nogil:
        cdef uint32_t[BATCH] passed
        cdef uint32_t key, link
        cdef Py_ssize_t n_passed = 0, count = 0, i
        cdef uint64_t code, difference
        cdef int _
        for i in range(end - first):
            key = codes[first + i] & KEY_MASK
            passed[n_passed] = <uint32_t>i
            n_passed += self.present[key // 64] >> key % 64 & 1
        for i in range(n_passed):
            code = codes[first + passed[i]]
            link = self.heads[code & self.bucket_mask] if code else 0
            for _ in range(MAX_BUCKET):
                if not link:
                    break
                difference = (self.codes[link - 1] ^ code) & CODE_MASK
                out[2 * count], out[2 * count + 1] = first + passed[i], link - 1
                count += (difference & KEY_MASK == 0) & (count_ones(difference) <= MAX_PROBE_DISTANCE)
                link = self.links[link]
        return count

    def join(self, const uint64_t[::1] codes not None):
        """The bytes of int64 pairs (position in `codes`, position in the table) with one key and nearly one code."""
        cdef Py_ssize_t count = 0, room = 0, first = 0
        cdef int64_t* pairs = NULL
        cdef int64_t* larger
        try:
            with nogil:
                while first < codes.shape[0]:
                    if room < count + BATCH * MAX_BUCKET:
                        room = 2 * (count + BATCH * MAX_BUCKET)
                        larger = <int64_t*>realloc(pairs, 2 * room * sizeof(int64_t))
                        if not larger:
                            raise MemoryError()
                        pairs = larger
                    count += self._join(&codes[0], first, min(first + BATCH, codes.shape[0]), pairs + 2 * count)
                    first += BATCH
            return (<char*>pairs)[:2 * count * sizeof(int64_t)] if count else b""
        finally:
            free(pairs)
