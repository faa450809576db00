# The low harmonics of a signal round a closed curve. So few are wanted that a table beats an FFT.

from libc.math cimport M_PI, cos, sin

from cbir_core.simd cimport *

cdef enum:
    TURN = 128  # samples in a whole turn
    HALF_TURN = 64
    N_HARMONICS = 32

# cos and sin of 2 pi harmonic t / TURN for half a turn, by [t][harmonic]. Constant once the module is loaded.
cdef float COSINES[HALF_TURN + 1][N_HARMONICS]
cdef float SINES[HALF_TURN + 1][N_HARMONICS]


cdef void _tabulate() noexcept nogil:
    cdef int t, harmonic
    for t in range(HALF_TURN + 1):
        for harmonic in range(N_HARMONICS):
            # Adding 2 rounds away the last bits, in which maths libraries differ, even for values beside 0.
            COSINES[t][harmonic] = <float>(cos(2 * M_PI * (t * harmonic % TURN) / TURN) + 2) - 2
            SINES[t][harmonic] = <float>(sin(2 * M_PI * (t * harmonic % TURN) / TURN) + 2) - 2


_tabulate()


cdef inline void spectrum(const float* signal, int n_samples, float* magnitudes, int n_harmonics) noexcept nogil:
    """|DFT| / n_samples from harmonic 0 up. `n_samples` divides TURN; `n_harmonics` is rounded up to eights.

    Samples t and -t share a cosine and have opposite sines, which halves the sums.
    """
    cdef int first, t, half = n_samples // 2, step = TURN // n_samples
    cdef f32x8 real, imaginary
    for first in range(0, n_harmonics, 8):
        real = f32x8_add(
            f32x8_splat(signal[0]), f32x8_mul(f32x8_splat(signal[half]), f32x8_load(&COSINES[HALF_TURN][first]))
        )
        imaginary = f32x8_splat(0)
        for t in range(1, half):
            real = f32x8_add(
                real, f32x8_mul(f32x8_splat(signal[t] + signal[n_samples - t]), f32x8_load(&COSINES[t * step][first]))
            )
            imaginary = f32x8_add(
                imaginary,
                f32x8_mul(f32x8_splat(signal[t] - signal[n_samples - t]), f32x8_load(&SINES[t * step][first])),
            )
        real = f32x8_sqrt(f32x8_add(f32x8_mul(real, real), f32x8_mul(imaginary, imaginary)))
        f32x8_store(magnitudes + first, f32x8_mul(real, f32x8_splat(<float>1 / n_samples)))
