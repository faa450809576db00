/* 256-bit vectors on AVX2, NEON and portable C, with identical results on all three.
 *
 * Kernels are written once, in Cython, over these operations (declared in simd.pxd). Loads and stores need no
 * alignment. Comparisons set every bit of a true lane. Integer arithmetic wraps unless it says "saturated".
 * Floats must not be NaN, and must fit an int32 when truncated: the instruction sets disagree on both.
 */
#ifndef CBIR_SIMD_H
#define CBIR_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef _MSC_VER
#include <intrin.h>
#pragma fp_contract(off)
#define SIMD_INLINE static __forceinline
#else
#define SIMD_INLINE static inline __attribute__((always_inline))
#endif

/* Each row of the table below gives an operation three times: as an AVX2 expression of the vectors x and y, as a NEON
 * expression of their halves, and as a C expression of their lanes. These macros keep the one that applies. */
#if defined(__AVX2__)
#include <immintrin.h>
#define SIMD_AVX2
#define SIMD_TYPE(T, lane, avx2, neon) typedef struct { avx2 part[1]; } T; typedef avx2 T##_part; typedef lane T##_lane;
#define SIMD_PICK(avx2, neon, portable) avx2
#elif defined(__aarch64__) || defined(_M_ARM64)
#include <arm_neon.h>
#define SIMD_NEON
#define SIMD_TYPE(T, lane, avx2, neon) typedef struct { neon part[2]; } T; typedef neon T##_part; typedef lane T##_lane;
#define SIMD_PICK(avx2, neon, portable) neon
#else
#define SIMD_TYPE(T, lane, avx2, neon) \
    typedef struct { lane part[32 / sizeof(lane)]; } T; typedef lane T##_part; typedef lane T##_lane;
#define SIMD_PICK(avx2, neon, portable) portable
#endif

SIMD_TYPE(f32x8, float, __m256, float32x4_t)
SIMD_TYPE(i32x8, int32_t, __m256i, int32x4_t)
SIMD_TYPE(i16x16, int16_t, __m256i, int16x8_t)
SIMD_TYPE(u8x32, uint8_t, __m256i, uint8x16_t)

#define SIMD_EACH(T, ...) \
    { T r; for (int i = 0; i < (int)(32 / sizeof(T##_part)); i++) { __VA_ARGS__; } return r; }
#define SIMD_FROM(R, name, parameters, avx2, neon, portable) \
    SIMD_INLINE R R##_##name parameters SIMD_EACH(R, r.part[i] = SIMD_PICK(avx2, neon, portable))
#define SIMD_UNARY(R, name, T, avx2, neon, portable) \
    SIMD_INLINE R R##_##name(T a) SIMD_EACH(R, T##_part x = a.part[i]; r.part[i] = SIMD_PICK(avx2, neon, portable))
#define SIMD_BINARY_TO(R, T, name, avx2, neon, portable) \
    SIMD_INLINE R T##_##name(T a, T b) \
    SIMD_EACH(R, T##_part x = a.part[i], y = b.part[i]; r.part[i] = SIMD_PICK(avx2, neon, portable))
#define SIMD_BINARY(T, name, avx2, neon, portable) SIMD_BINARY_TO(T, T, name, avx2(x, y), neon(x, y), portable)
#define SIMD_SHIFT(T, name, avx2, neon, portable) \
    SIMD_INLINE T T##_##name(T a, int bits) \
    SIMD_EACH(T, T##_part x = a.part[i]; r.part[i] = SIMD_PICK(avx2, neon, portable))
#define SIMD_CAST(R, name, T) SIMD_INLINE R R##_##name(T a) { R r; memcpy(&r, &a, 32); return r; }
#define SIMD_MEMORY(T, avx2_load, avx2_store, neon_load, neon_store) \
    SIMD_FROM(T, load, (const T##_lane *p), avx2_load((const void *)p), neon_load(p + i * 16 / sizeof *p), \
              T##_read(p + i)) \
    SIMD_INLINE void T##_store(T##_lane *p, T a) { \
        SIMD_PICK(avx2_store((void *)p, a.part[0]), \
                  (neon_store(p, a.part[0]), neon_store(p + 16 / sizeof *p, a.part[1])), memcpy(p, &a, 32)); }
#define SIMD_READ(T) SIMD_INLINE T##_lane T##_read(const void *p) { T##_lane x; memcpy(&x, p, sizeof x); return x; }

SIMD_READ(f32x8)
SIMD_READ(i32x8)
SIMD_READ(i16x16)
SIMD_READ(u8x32)
SIMD_MEMORY(f32x8, _mm256_loadu_ps, _mm256_storeu_ps, vld1q_f32, vst1q_f32)
SIMD_MEMORY(i32x8, _mm256_loadu_si256, _mm256_storeu_si256, vld1q_s32, vst1q_s32)
SIMD_MEMORY(i16x16, _mm256_loadu_si256, _mm256_storeu_si256, vld1q_s16, vst1q_s16)
SIMD_MEMORY(u8x32, _mm256_loadu_si256, _mm256_storeu_si256, vld1q_u8, vst1q_u8)
SIMD_CAST(f32x8, from_bits, i32x8)
SIMD_CAST(i32x8, from_f32_bits, f32x8)
SIMD_CAST(i32x8, from_bits, u8x32)
SIMD_CAST(i16x16, from_bits, u8x32)
SIMD_CAST(i16x16, from_i32_bits, i32x8)
SIMD_CAST(u8x32, from_i32_bits, i32x8)
SIMD_CAST(u8x32, from_i16_bits, i16x16)

SIMD_FROM(f32x8, splat, (float v), _mm256_set1_ps(v), vdupq_n_f32(v), v)
SIMD_BINARY(f32x8, add, _mm256_add_ps, vaddq_f32, x + y)
SIMD_BINARY(f32x8, sub, _mm256_sub_ps, vsubq_f32, x - y)
SIMD_BINARY(f32x8, mul, _mm256_mul_ps, vmulq_f32, x * y)
SIMD_BINARY(f32x8, div, _mm256_div_ps, vdivq_f32, x / y)
SIMD_BINARY_TO(f32x8, f32x8, min, _mm256_min_ps(x, y), vbslq_f32(vcltq_f32(x, y), x, y), x < y ? x : y)
SIMD_BINARY_TO(f32x8, f32x8, max, _mm256_max_ps(x, y), vbslq_f32(vcgtq_f32(x, y), x, y), x > y ? x : y)
SIMD_BINARY_TO(i32x8, f32x8, less, _mm256_castps_si256(_mm256_cmp_ps(x, y, _CMP_LT_OQ)),
               vreinterpretq_s32_u32(vcltq_f32(x, y)), -(x < y))
SIMD_UNARY(f32x8, sqrt, f32x8, _mm256_sqrt_ps(x), vsqrtq_f32(x), sqrtf(x))
SIMD_UNARY(f32x8, abs, f32x8, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), x), vabsq_f32(x), fabsf(x))
SIMD_UNARY(f32x8, from_i32, i32x8, _mm256_cvtepi32_ps(x), vcvtq_f32_s32(x), (float)x)

SIMD_FROM(i32x8, splat, (int32_t v), _mm256_set1_epi32(v), vdupq_n_s32(v), v)
SIMD_FROM(i32x8, load_u8, (const uint8_t *p), _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)p)),
          vreinterpretq_s32_u32(vmovl_u16(i ? vget_high_u16(vmovl_u8(vld1_u8(p))) : vget_low_u16(vmovl_u8(vld1_u8(p))))),
          p[i])
SIMD_UNARY(i32x8, truncate, f32x8, _mm256_cvttps_epi32(x), vcvtq_s32_f32(x), (int32_t)x)
SIMD_BINARY(i32x8, add, _mm256_add_epi32, vaddq_s32, (int32_t)((uint32_t)x + (uint32_t)y))
SIMD_BINARY(i32x8, sub, _mm256_sub_epi32, vsubq_s32, (int32_t)((uint32_t)x - (uint32_t)y))
SIMD_BINARY(i32x8, mul, _mm256_mullo_epi32, vmulq_s32, (int32_t)((uint32_t)x * (uint32_t)y))
SIMD_BINARY(i32x8, min, _mm256_min_epi32, vminq_s32, x < y ? x : y)
SIMD_BINARY(i32x8, max, _mm256_max_epi32, vmaxq_s32, x > y ? x : y)
SIMD_BINARY(i32x8, and, _mm256_and_si256, vandq_s32, x & y)
SIMD_BINARY(i32x8, or, _mm256_or_si256, vorrq_s32, x | y)
SIMD_BINARY(i32x8, xor, _mm256_xor_si256, veorq_s32, x ^ y)
SIMD_BINARY_TO(i32x8, i32x8, equal, _mm256_cmpeq_epi32(x, y), vreinterpretq_s32_u32(vceqq_s32(x, y)), -(x == y))
SIMD_BINARY_TO(i32x8, i32x8, less, _mm256_cmpgt_epi32(y, x), vreinterpretq_s32_u32(vcltq_s32(x, y)), -(x < y))
SIMD_SHIFT(i32x8, shift_left, _mm256_slli_epi32(x, bits), vshlq_s32(x, vdupq_n_s32(bits)),
           (int32_t)((uint32_t)x << bits))
SIMD_SHIFT(i32x8, shift_right, _mm256_srai_epi32(x, bits), vshlq_s32(x, vdupq_n_s32(-bits)), x >> bits)

SIMD_FROM(i16x16, splat, (int16_t v), _mm256_set1_epi16(v), vdupq_n_s16(v), v)
SIMD_FROM(i16x16, load_u8, (const uint8_t *p), _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)p)),
          vreinterpretq_s16_u16(vmovl_u8(vld1_u8(p + 8 * i))), p[i])
SIMD_FROM(i16x16, load_i8, (const int8_t *p), _mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)p)),
          vmovl_s8(vld1_s8(p + 8 * i)), p[i])
SIMD_BINARY(i16x16, add, _mm256_add_epi16, vaddq_s16, (int16_t)(x + y))
SIMD_BINARY(i16x16, sub, _mm256_sub_epi16, vsubq_s16, (int16_t)(x - y))
SIMD_BINARY(i16x16, mul, _mm256_mullo_epi16, vmulq_s16, (int16_t)(x * y))
SIMD_BINARY_TO(i16x16, i16x16, mul_high, _mm256_mulhi_epi16(x, y),
               vuzp2q_s16(vreinterpretq_s16_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y))),
                          vreinterpretq_s16_s32(vmull_high_s16(x, y))), (int16_t)(x * y >> 16))
SIMD_BINARY(i16x16, min, _mm256_min_epi16, vminq_s16, x < y ? x : y)
SIMD_BINARY(i16x16, max, _mm256_max_epi16, vmaxq_s16, x > y ? x : y)
SIMD_BINARY(i16x16, and, _mm256_and_si256, vandq_s16, x & y)
SIMD_BINARY(i16x16, or, _mm256_or_si256, vorrq_s16, x | y)
SIMD_BINARY(i16x16, xor, _mm256_xor_si256, veorq_s16, x ^ y)
SIMD_BINARY_TO(i16x16, i16x16, equal, _mm256_cmpeq_epi16(x, y), vreinterpretq_s16_u16(vceqq_s16(x, y)), -(x == y))
SIMD_BINARY_TO(i16x16, i16x16, less, _mm256_cmpgt_epi16(y, x), vreinterpretq_s16_u16(vcltq_s16(x, y)), -(x < y))
SIMD_UNARY(i16x16, abs, i16x16, _mm256_abs_epi16(x), vabsq_s16(x), (int16_t)(x < 0 ? -x : x))
SIMD_SHIFT(i16x16, shift_left, _mm256_slli_epi16(x, bits), vshlq_s16(x, vdupq_n_s16(bits)),
           (int16_t)((uint16_t)x << bits))
SIMD_SHIFT(i16x16, shift_right, _mm256_srai_epi16(x, bits), vshlq_s16(x, vdupq_n_s16(-bits)), x >> bits)

SIMD_FROM(u8x32, splat, (uint8_t v), _mm256_set1_epi8((char)v), vdupq_n_u8(v), v)
SIMD_BINARY(u8x32, add, _mm256_add_epi8, vaddq_u8, (uint8_t)(x + y))
SIMD_BINARY(u8x32, sub, _mm256_sub_epi8, vsubq_u8, (uint8_t)(x - y))
SIMD_BINARY(u8x32, add_saturated, _mm256_adds_epu8, vqaddq_u8, x + y > 255 ? 255 : x + y)
SIMD_BINARY(u8x32, sub_saturated, _mm256_subs_epu8, vqsubq_u8, x > y ? x - y : 0)
SIMD_BINARY(u8x32, average, _mm256_avg_epu8, vrhaddq_u8, (x + y + 1) >> 1)
SIMD_BINARY(u8x32, min, _mm256_min_epu8, vminq_u8, x < y ? x : y)
SIMD_BINARY(u8x32, max, _mm256_max_epu8, vmaxq_u8, x > y ? x : y)
SIMD_BINARY(u8x32, and, _mm256_and_si256, vandq_u8, x & y)
SIMD_BINARY(u8x32, or, _mm256_or_si256, vorrq_u8, x | y)
SIMD_BINARY(u8x32, xor, _mm256_xor_si256, veorq_u8, x ^ y)
SIMD_BINARY(u8x32, equal, _mm256_cmpeq_epi8, vceqq_u8, x == y ? 255 : 0)
SIMD_BINARY_TO(u8x32, u8x32, at_most, _mm256_cmpeq_epi8(_mm256_min_epu8(x, y), x), vcleq_u8(x, y), x <= y ? 255 : 0)
SIMD_SHIFT(u8x32, shift_right, _mm256_and_si256(_mm256_srli_epi16(x, bits), _mm256_set1_epi8((char)(255 >> bits))),
           vshlq_u8(x, vdupq_n_s8(-bits)), x >> bits)

/* Operations that cross lanes. */

/* table[index & 15] for each byte. */
SIMD_FROM(u8x32, lookup, (const uint8_t *table, u8x32 index),
          _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                              _mm256_and_si256(index.part[0], _mm256_set1_epi8(15))),
          vqtbl1q_u8(vld1q_u8(table), vandq_u8(index.part[i], vdupq_n_u8(15))), table[index.part[i] & 15])

/* The lanes of a, then of b, clamped to the narrower type. */
SIMD_FROM(u8x32, pack, (i16x16 a, i16x16 b), _mm256_permute4x64_epi64(_mm256_packus_epi16(a.part[0], b.part[0]), 0xD8),
          vqmovun_high_s16(vqmovun_s16((i ? b : a).part[0]), (i ? b : a).part[1]),
          (uint8_t)i16x16_min(i16x16_max(i < 16 ? a : b, i16x16_splat(0)), i16x16_splat(255)).part[i & 15])
SIMD_FROM(i16x16, pack, (i32x8 a, i32x8 b), _mm256_permute4x64_epi64(_mm256_packs_epi32(a.part[0], b.part[0]), 0xD8),
          vqmovn_high_s32(vqmovn_s32((i ? b : a).part[0]), (i ? b : a).part[1]),
          (int16_t)i32x8_min(i32x8_max(i < 8 ? a : b, i32x8_splat(-32768)), i32x8_splat(32767)).part[i & 7])

/* a[2i] b[2i] + a[2i + 1] b[2i + 1]. */
SIMD_FROM(i32x8, dot_pairs, (i16x16 a, i16x16 b), _mm256_madd_epi16(a.part[0], b.part[0]),
          vpaddq_s32(vmull_s16(vget_low_s16(a.part[i]), vget_low_s16(b.part[i])), vmull_high_s16(a.part[i], b.part[i])),
          (int32_t)((uint32_t)(a.part[2 * i] * b.part[2 * i]) + (uint32_t)(a.part[2 * i + 1] * b.part[2 * i + 1])))

/* The same for bytes, where a lies in 0..127 and b is read as signed, so that no sum overflows. */
SIMD_FROM(i16x16, dot_pairs, (u8x32 a, u8x32 b), _mm256_maddubs_epi16(a.part[0], b.part[0]),
          vpaddq_s16(vmull_s8(vget_low_s8(vreinterpretq_s8_u8(a.part[i])), vget_low_s8(vreinterpretq_s8_u8(b.part[i]))),
                     vmull_high_s8(vreinterpretq_s8_u8(a.part[i]), vreinterpretq_s8_u8(b.part[i]))),
          (int16_t)(a.part[2 * i] * (int8_t)b.part[2 * i] + a.part[2 * i + 1] * (int8_t)b.part[2 * i + 1]))

/* The city-block distance of each eight bytes, in the even lanes; the odd lanes are 0. */
SIMD_INLINE i32x8 i32x8_city_block(u8x32 a, u8x32 b) {
#if defined(SIMD_AVX2)
    SIMD_EACH(i32x8, r.part[i] = _mm256_sad_epu8(a.part[i], b.part[i]))
#elif defined(SIMD_NEON)
    SIMD_EACH(i32x8, r.part[i] = vreinterpretq_s32_u64(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(a.part[i], b.part[i]))))))
#else
    i32x8 r = {{0}};
    for (int i = 0; i < 4; i++) {
        int sum = 0;
        for (int j = 8 * i; j < 8 * i + 8; j++) {
            int difference = a.part[j] - b.part[j];
            sum += difference < 0 ? -difference : difference;
        }
        r.part[2 * i] = sum;
    }
    return r;
#endif
}

/* base[index] for each lane. */
SIMD_INLINE i32x8 i32x8_gather(const int32_t *base, i32x8 index) {
    int32_t lanes[8];
    i32x8_store(lanes, index);
#if defined(SIMD_AVX2)
    SIMD_EACH(i32x8, r.part[i] = _mm256_setr_epi32(base[lanes[0]], base[lanes[1]], base[lanes[2]], base[lanes[3]],
                                                   base[lanes[4]], base[lanes[5]], base[lanes[6]], base[lanes[7]]))
#else
    for (int i = 0; i < 8; i++) lanes[i] = base[lanes[i]];
    return i32x8_load(lanes);
#endif
}

/* Lane i takes lane i ^ distance, for a distance of 1, 2 or 4. */
SIMD_FROM(i32x8, swap, (i32x8 a, int distance),
          distance == 1 ? _mm256_shuffle_epi32(a.part[0], 0xB1) : distance == 2 ? _mm256_shuffle_epi32(a.part[0], 0x4E)
                                                                                : _mm256_permute4x64_epi64(a.part[0], 0x4E),
          distance == 1 ? vrev64q_s32(a.part[i]) : distance == 2 ? vextq_s32(a.part[i], a.part[i], 2) : a.part[i ^ 1],
          a.part[i ^ distance])
SIMD_INLINE f32x8 f32x8_swap(f32x8 a, int distance) {
    return f32x8_from_bits(i32x8_swap(i32x8_from_f32_bits(a), distance));
}

/* Reductions pair the lanes in one fixed order, so that float sums round alike everywhere. */
#define SIMD_REDUCE(T, name, combine) \
    SIMD_INLINE T##_lane T##_##name(T a) { \
        T##_lane lanes[8]; \
        a = T##_##combine(a, T##_swap(a, 4)); \
        a = T##_##combine(a, T##_swap(a, 2)); \
        T##_store(lanes, T##_##combine(a, T##_swap(a, 1))); \
        return lanes[0]; }
SIMD_REDUCE(f32x8, sum, add)
SIMD_REDUCE(f32x8, lowest, min)
SIMD_REDUCE(f32x8, highest, max)
SIMD_REDUCE(i32x8, sum, add)
SIMD_REDUCE(i32x8, lowest, min)
SIMD_REDUCE(i32x8, highest, max)

/* Bit i is the top bit of byte i. */
SIMD_INLINE uint32_t u8x32_top_bits(u8x32 a) {
#if defined(SIMD_AVX2)
    return (uint32_t)_mm256_movemask_epi8(a.part[0]);
#else
    uint64_t words[4];
    uint32_t bits = 0;
    memcpy(words, &a, 32);
    for (int i = 0; i < 4; i++) bits |= (uint32_t)((words[i] & 0x8080808080808080u) * 0x0002040810204081u >> 56) << 8 * i;
    return bits;
#endif
}

/* mask ? a : b for each lane, where mask comes from a comparison. */
#define SIMD_SELECT(T) \
    SIMD_INLINE T T##_select(T mask, T a, T b) { return T##_xor(b, T##_and(mask, T##_xor(a, b))); }
SIMD_SELECT(i32x8)
SIMD_SELECT(i16x16)
SIMD_SELECT(u8x32)
SIMD_INLINE f32x8 f32x8_select(i32x8 mask, f32x8 a, f32x8 b) {
    return f32x8_from_bits(i32x8_select(mask, i32x8_from_f32_bits(a), i32x8_from_f32_bits(b)));
}

SIMD_INLINE int count_ones(uint64_t word) {
#if defined(__GNUC__) && (defined(SIMD_AVX2) || defined(SIMD_NEON))
    return __builtin_popcountll(word);
#elif defined(SIMD_AVX2)
    return (int)__popcnt64(word);
#else
    word -= word >> 1 & 0x5555555555555555u;
    word = (word & 0x3333333333333333u) + (word >> 2 & 0x3333333333333333u);
    return (int)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u >> 56);
#endif
}

/* The position of the lowest set bit of a word that is not 0. */
SIMD_INLINE int lowest_one(uint64_t word) {
#ifdef __GNUC__
    return __builtin_ctzll(word);
#else
    return count_ones(~word & (word - 1));
#endif
}

SIMD_INLINE void prefetch(const void *address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#else
    (void)address;
#endif
}

#endif
