"""Diffusion over the nearest-neighbour graph of a shortlist.

A few sources are held at a set relevance, which flows along the graph's links and leaks away at every node, like heat
through a network of rods. Its steady state is high wherever many short paths lead to a source, so it follows a chain of
views of one object and stops at the gap before another. A source that is held low cools its surroundings.

A link is weighted by its length over the lengths that are usual at its two ends, so crowded and sparse parts of the
graph conduct alike, and is weak unless both ends chose it.
"""

from libc.math cimport sqrt
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.stdlib cimport calloc, free

cdef enum:
    N_NEIGHBOURS = 13
    NODE_BITS = 24  # A square matrix of more nodes would take a petabyte.
    N_SWEEPS = 30

cdef double SHARPNESS = 6  # a link of the usual length conducts _decay(SHARPNESS)
cdef double ONE_SIDED = 0.1  # the share of that which is left if only one end chose it
cdef double LEAK = 0.005  # of what a node's links conduct
cdef double LEAST_LEAK = 0.0003  # so that an outlier, which conducts next to nothing, stays cold
cdef double OVERSHOOT = 1.6

NEIGHBOURS = N_NEIGHBOURS


cdef struct Link:
    Py_ssize_t to
    double weight


cdef struct Node:
    Link* links
    Py_ssize_t n_links
    double spacing  # the root of the mean length of the links that it chose
    double conductance  # of its links
    double resistance
    bint is_held


def link(
    const int32_t[:, ::1] gram not None,
    int64_t[::1] originals not None,
    int64_t[:, ::1] neighbours not None,
    double[:, ::1] lengths not None,
):
    """From every pair's dot product, fill each node's row with its nearest `neighbours` and their squared distances.

    `originals` gets the first node that has each node's vector. Only those are linked, lest copies crowd out all other
    neighbours. A place that is left over names the node itself.
    """
    cdef Py_ssize_t n_nodes = gram.shape[0], i
    _check_graph(n_nodes, originals, neighbours, lengths)
    if gram.shape[1] != n_nodes:
        raise ValueError("link needs a square matrix")
    cdef int64_t* squares = <int64_t*> calloc(n_nodes, sizeof(int64_t))
    if squares == NULL:
        raise MemoryError
    with nogil:
        _find_originals(&gram[0, 0], n_nodes, squares, &originals[0])
        for i in range(n_nodes):
            _choose(i, &gram[i, 0], squares, &originals[0], n_nodes, &neighbours[i, 0], &lengths[i, 0])
    free(squares)


def settle(
    const int64_t[::1] originals not None,
    const int64_t[:, ::1] neighbours not None,
    const double[:, ::1] lengths not None,
    const int64_t[::1] sources not None,
    const double[::1] targets not None,
    double[::1] out not None,
):
    """Fill `out` with each node's relevance, with the `sources` held at their `targets`. The last of equals wins."""
    cdef Py_ssize_t n_nodes = out.shape[0], i, j
    _check_graph(n_nodes, originals, neighbours, lengths)
    if targets.shape[0] != sources.shape[0]:
        raise ValueError("settle needs a target for each source")
    for i in range(sources.shape[0]):
        if not 0 <= sources[i] < n_nodes:
            raise ValueError(f"source {i} is not among the {n_nodes} nodes")
    for i in range(n_nodes):
        for j in range(N_NEIGHBOURS):
            if not (0 <= originals[i] < n_nodes and 0 <= neighbours[i, j] < n_nodes):
                raise ValueError(f"node {i} names one that is not among the {n_nodes}")
    cdef Node* nodes = <Node*> calloc(n_nodes, sizeof(Node))
    cdef Link* links = <Link*> calloc(2 * N_NEIGHBOURS * n_nodes, sizeof(Link))
    try:
        if nodes == NULL or links == NULL:
            raise MemoryError
        with nogil:
            _make_room(nodes, n_nodes, &neighbours[0, 0], &lengths[0, 0], links)
            _connect(nodes, n_nodes, &neighbours[0, 0], &lengths[0, 0])
            out[:] = 0
            for i in range(sources.shape[0]):
                nodes[originals[sources[i]]].is_held, out[originals[sources[i]]] = True, targets[i]
            _balance(nodes, n_nodes, &out[0])
            for i in range(n_nodes):
                out[i] = out[originals[i]]
    finally:
        free(nodes)
        free(links)


cdef int _check_graph(
    Py_ssize_t n_nodes, const int64_t[::1] originals, const int64_t[:, ::1] neighbours, const double[:, ::1] lengths
) except -1:
    if n_nodes == 0 or not originals.shape[0] == neighbours.shape[0] == lengths.shape[0] == n_nodes:
        raise ValueError("a graph needs at least one node, and an original, neighbours and lengths for each")
    if not lengths.shape[1] == neighbours.shape[1] == N_NEIGHBOURS:
        raise ValueError(f"a node needs {N_NEIGHBOURS} neighbours, and a length for each")
    return 0


cdef void _find_originals(const int32_t* gram, Py_ssize_t n_nodes, int64_t* squares, int64_t* originals) noexcept nogil:
    cdef const int32_t* dots
    cdef Py_ssize_t i, j
    for i in range(n_nodes):
        dots, j = gram + i * n_nodes, 0
        squares[i] = dots[i]
        while j < i and not (dots[j] == squares[i] and dots[j] == squares[j]):
            j += 1
        originals[i] = j


cdef void _choose(
    Py_ssize_t node, const int32_t* dots, const int64_t* squares, const int64_t* originals, Py_ssize_t n_nodes,
    int64_t* neighbours, double* lengths,
) noexcept nogil:
    """Keep the nearest others in order, by insertion. Each key is a distance above a node, so ties go to the first."""
    cdef int64_t[N_NEIGHBOURS] keys
    cdef int64_t key, kept
    cdef Py_ssize_t other, place
    for place in range(N_NEIGHBOURS):
        keys[place] = INT64_MAX
    for other in range(n_nodes if originals[node] == node else 0):
        key = (squares[node] + squares[other] - 2 * <int64_t> dots[other]) * (1 << NODE_BITS) + other
        if key < keys[N_NEIGHBOURS - 1] and other != node and originals[other] == other:
            for place in range(N_NEIGHBOURS):
                kept, key = min(key, keys[place]), max(key, keys[place])
                keys[place] = kept
    for place in range(N_NEIGHBOURS):
        neighbours[place] = node if keys[place] == INT64_MAX else keys[place] & ((1 << NODE_BITS) - 1)
        lengths[place] = 0 if keys[place] == INT64_MAX else keys[place] >> NODE_BITS


cdef void _make_room(
    Node* nodes, Py_ssize_t n_nodes, const int64_t* neighbours, const double* lengths, Link* links
) noexcept nogil:
    """Measure each node's spacing, and give it room for the links that it chose and that others chose to it."""
    cdef Py_ssize_t i, j, n_chosen
    cdef double total
    for i in range(n_nodes):
        total, n_chosen = 0, 0
        for j in range(i * N_NEIGHBOURS, (i + 1) * N_NEIGHBOURS):
            nodes[neighbours[j]].n_links += 1
            total += lengths[j]
            n_chosen += neighbours[j] != i
        nodes[i].spacing = sqrt(total / max(n_chosen, 1))
    for i in range(n_nodes):
        nodes[i].links = links
        links += N_NEIGHBOURS + nodes[i].n_links
        nodes[i].n_links = 0


cdef void _connect(Node* nodes, Py_ssize_t n_nodes, const int64_t* neighbours, const double* lengths) noexcept nogil:
    cdef Py_ssize_t i, j, other, place
    cdef double weight
    cdef bint is_mutual
    for i in range(n_nodes):
        for j in range(i * N_NEIGHBOURS, (i + 1) * N_NEIGHBOURS):
            other, is_mutual = neighbours[j], False
            if other == i:
                continue
            weight = _decay(SHARPNESS * lengths[j] / (nodes[i].spacing * nodes[other].spacing))
            for place in range(other * N_NEIGHBOURS, (other + 1) * N_NEIGHBOURS):
                is_mutual |= neighbours[place] == i
            if not is_mutual:
                weight *= ONE_SIDED
                _add_link(nodes + other, i, weight)
            _add_link(nodes + i, other, weight)


cdef inline void _add_link(Node* node, Py_ssize_t to, double weight) noexcept nogil:
    node.links[node.n_links] = Link(to, weight)
    node.n_links += 1
    node.conductance += weight


cdef inline double _decay(double x) noexcept nogil:
    """(1 + x / 16)^-16: exp(-x) with a longer tail, which rounds alike on every platform."""
    cdef double value = 16 / (16 + x)
    cdef int _
    for _ in range(4):
        value *= value
    return value


cdef void _balance(Node* nodes, Py_ssize_t n_nodes, double* relevance) noexcept nogil:
    """Balance the flows at each node in turn, overshooting so as to near the steady state sooner (over-relaxation)."""
    cdef Py_ssize_t i, j
    cdef double inflow
    cdef Node* node
    cdef int _
    for i in range(n_nodes):
        nodes[i].resistance = 1 / (nodes[i].conductance * (1 + LEAK) + LEAST_LEAK)
    for _ in range(N_SWEEPS):
        for i in range(n_nodes):
            node, inflow = nodes + i, 0
            if node.is_held:
                continue
            for j in range(node.n_links):
                inflow += node.links[j].weight * relevance[node.links[j].to]
            relevance[i] += OVERSHOOT * (inflow * node.resistance - relevance[i])
