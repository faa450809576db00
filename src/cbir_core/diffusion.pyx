"""Diffusion over the nearest-neighbour graph of a shortlist.

Relevance flows from sources along the graph's edges and leaks away at every node, like heat through a network of rods.
Its steady state is high wherever many short paths lead to a source, so it follows a chain of views of one object and
stops at the gap before another. A source with a negative flow draws relevance out of its surroundings.

Each node links to its nearest neighbours. A link is weighted by its length over the distances that are usual at its
two ends, so crowded and sparse parts of the graph conduct alike, and is weak unless both ends chose it.
"""

from libc.math cimport sqrt
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.stdlib cimport calloc, free

cdef enum:
    MAX_NEIGHBOURS = 24

cdef double[16] P
P[:9] = [10, 5, 1.5, 0.1, 0.08, 0.01, 30, 1.3, 0.5]
def tune(i, v):
    P[i] = v


cdef struct Link:
    Py_ssize_t to
    double weight


cdef struct Node:
    Py_ssize_t original  # The first node with this vector. Only originals are linked, lest copies crowd out neighbours.
    Py_ssize_t n_neighbours
    Py_ssize_t[MAX_NEIGHBOURS] neighbours
    int64_t[MAX_NEIGHBOURS] distances  # Squared, and ascending.
    double spacing
    Link* links
    Py_ssize_t n_links
    double conductance
    double inflow


def diffuse(const int32_t[:, ::1] gram not None, const double[::1] sources not None, double[::1] out not None):
    """Fill `out` with each node's relevance, given all their dot products and the flows into the first few."""
    cdef Py_ssize_t n_nodes = gram.shape[0], n_sources = sources.shape[0]
    if gram.shape[1] != n_nodes or out.shape[0] != n_nodes or not 0 < n_sources <= n_nodes:
        raise ValueError("diffuse needs a square matrix, an output for each row, and a source in at least one")
    cdef Node* nodes = <Node*> calloc(n_nodes, sizeof(Node))
    cdef Link* links = <Link*> calloc(2 * MAX_NEIGHBOURS * n_nodes, sizeof(Link))
    cdef int64_t* squares = <int64_t*> calloc(n_nodes, sizeof(int64_t))
    try:
        if nodes == NULL or links == NULL or squares == NULL:
            raise MemoryError
        with nogil:
            _find_neighbours(&gram[0, 0], nodes, n_nodes, squares)
            _link(nodes, n_nodes, links)
            _settle(nodes, n_nodes, &sources[0], n_sources, &out[0])
    finally:
        free(nodes)
        free(links)
        free(squares)


cdef void _find_neighbours(const int32_t* gram, Node* nodes, Py_ssize_t n_nodes, int64_t* squares) noexcept nogil:
    cdef Py_ssize_t i, j, place, n_neighbours = <int> P[0], n_nearest
    cdef int64_t distance, farthest
    cdef const int32_t* dots
    cdef Node* node
    for i in range(n_nodes):
        dots = gram + i * n_nodes
        squares[i] = dots[i]
        j = 0
        while j < i and not (dots[j] == squares[i] and dots[j] == squares[j]):
            j += 1
        nodes[i].original = j
    for i in range(n_nodes):
        node, dots, farthest = nodes + i, gram + i * n_nodes, INT64_MAX
        if node.original != i:
            continue
        for j in range(n_nodes):
            distance = squares[i] + squares[j] - 2 * <int64_t> dots[j]
            if distance >= farthest or j == i or nodes[j].original != j:
                continue
            node.n_neighbours = min(node.n_neighbours + 1, n_neighbours)
            place = node.n_neighbours - 1
            while place and node.distances[place - 1] > distance:
                node.distances[place], node.neighbours[place] = node.distances[place - 1], node.neighbours[place - 1]
                place -= 1
            node.distances[place], node.neighbours[place] = distance, j
            if node.n_neighbours == n_neighbours:
                farthest = node.distances[n_neighbours - 1]
        n_nearest = min(node.n_neighbours, <int> P[1])
        for j in range(n_nearest):
            node.spacing += <double> node.distances[j] / n_nearest


cdef void _link(Node* nodes, Py_ssize_t n_nodes, Link* links) noexcept nogil:
    """Give each node a link to its neighbours, and to the nodes whose neighbour it is."""
    cdef Py_ssize_t i, j, rank
    cdef double weight
    for i in range(n_nodes):
        nodes[i].n_links += nodes[i].n_neighbours
        for rank in range(nodes[i].n_neighbours):
            nodes[nodes[i].neighbours[rank]].n_links += 1
    for i in range(n_nodes):
        nodes[i].links = links
        links += nodes[i].n_links
        nodes[i].n_links = 0
    for i in range(n_nodes):
        for rank in range(nodes[i].n_neighbours):
            j = nodes[i].neighbours[rank]
            weight = _decay(P[2] * nodes[i].distances[rank] / sqrt(nodes[i].spacing * nodes[j].spacing))
            if nodes[i].distances[rank] > nodes[j].distances[nodes[j].n_neighbours - 1]:
                weight *= P[3]
                _add_link(nodes + j, i, weight)
            _add_link(nodes + i, j, weight)


cdef inline void _add_link(Node* node, Py_ssize_t to, double weight) noexcept nogil:
    node.links[node.n_links] = Link(to, weight)
    node.n_links += 1
    node.conductance += weight


cdef inline double _decay(double x) noexcept nogil:
    """(1 + x / 16)^-16, which is close to exp(-x) and, unlike it, rounds alike on every platform."""
    cdef double value = 16 / (16 + x)
    cdef int _
    for _ in range(4):
        value *= value
    return value


cdef void _settle(
    Node* nodes, Py_ssize_t n_nodes, const double* sources, Py_ssize_t n_sources, double* relevance
) noexcept nogil:
    """Balance the flows at each node in turn, overshooting so as to converge sooner (successive over-relaxation)."""
    cdef Py_ssize_t i, j
    cdef double inflow
    cdef Node* node
    cdef int _
    for i in range(n_sources):
        nodes[nodes[i].original].inflow += sources[i] * (nodes[nodes[i].original].conductance + P[5]) ** P[8]
    for i in range(n_nodes):
        relevance[i] = 0
    for _ in range(<int> P[6]):
        for i in range(n_nodes):
            node = nodes + i
            inflow = node.inflow
            for j in range(node.n_links):
                inflow += node.links[j].weight * relevance[node.links[j].to]
            relevance[i] += P[7] * (inflow / (node.conductance * (1 + P[4]) + P[5]) - relevance[i])
    for i in range(n_nodes):
        relevance[i] = relevance[nodes[i].original]
