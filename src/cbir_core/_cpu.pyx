"""What the CPU can run. Built without extra flags, so that it is safe to import anywhere."""

cdef extern from *:
    """
    #if defined(__x86_64__) && !defined(__arm64__) && !defined(_MSC_VER)
    static int cpu_runs_avx2(void) { return __builtin_cpu_supports("avx2"); }
    #elif defined(_M_X64) && !defined(_M_ARM64EC)
    #include <intrin.h>
    /* /arch:AVX2 also lets MSVC use FMA and BMI, and the system must save the wide registers. */
    static int cpu_runs_avx2(void) {
        const int fma_osxsave_avx = 1 << 12 | 1 << 27 | 1 << 28, bmi_avx2_bmi2 = 1 << 3 | 1 << 5 | 1 << 8;
        int registers[4];
        __cpuid(registers, 1);
        if ((registers[2] & fma_osxsave_avx) != fma_osxsave_avx || (_xgetbv(0) & 6) != 6) return 0;
        __cpuidex(registers, 7, 0);
        return (registers[1] & bmi_avx2_bmi2) == bmi_avx2_bmi2;
    }
    #else
    static int cpu_runs_avx2(void) { return 0; }
    #endif
    """
    bint cpu_runs_avx2()


def runs_avx2():
    """Whether the AVX2 build of the kernels exists for this platform and runs on this CPU."""
    return cpu_runs_avx2()
