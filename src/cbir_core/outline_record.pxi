# How a picture's outline is stored: written by outline.pyx, and compared in alignment.pyx.

from libc.stdint cimport int8_t

cdef enum:
    FINE_POINTS = 64
    COARSE_POINTS = 32
    MARGIN = 32  # how far a Curve can be indexed beyond either end

# Two contours, each as all its x and then all its y, centred and scaled to fill a byte. All zeros is no outline.
cdef struct Outline:
    int8_t fine[2 * FINE_POINTS]  # the largest object
    int8_t coarse[2 * COARSE_POINTS]  # all objects, with the cracks and gaps between them closed

# A closed curve whose point i lies at MARGIN + i. It runs on round both ends, so that loops over it need no modulo.
cdef struct Curve:
    float x[FINE_POINTS + 2 * MARGIN]
    float y[FINE_POINTS + 2 * MARGIN]


cdef inline void unpack(const int8_t* stored, int n_points, Curve* curve) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_points):
        curve.x[MARGIN + i], curve.y[MARGIN + i] = stored[i], stored[n_points + i]
    for i in range(MARGIN):
        curve.x[i], curve.y[i] = stored[n_points - MARGIN + i], stored[2 * n_points - MARGIN + i]
        curve.x[MARGIN + n_points + i], curve.y[MARGIN + n_points + i] = stored[i], stored[n_points + i]
