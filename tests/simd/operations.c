/* Prints a digest of what each operation of simd.h gives on the same inputs. Every build must print the same. */
#include <stdio.h>

#include "simd.h"

enum { ROUNDS = 20000 };

static const uint32_t INTEGER_EDGES[] = {
    0, 1, 0x7F, 0x80, 0xFF, 0x100, 0x7FFF, 0x8000, 0xFFFF, 0x10000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFF8000,
    0xFFFF7FFF, 0x7FFF7FFF, 0x80008000, 0x7F7F7F7F, 0x80808080, 0x00FF00FF, 0x01000100,
};
static const float FLOAT_EDGES[] = {
    0.0f, -0.0f, 1.0f, -1.0f, 0.5f, -0.5f, 1.5f, 2.5f, 0.99999994f, 16777216.0f, 2147483520.0f, -2147483648.0f,
    1.17549435e-38f, 1e-45f, -1e-40f,
};

static uint64_t seed, digest;

static uint32_t draw(void) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(seed >> 32);
}

#define ONE_OF(values) values[draw() % (sizeof values / sizeof *values)]

/* Buffers have a spare element, so that loads and stores can be misaligned. */
static uint8_t bytes[33];
static int16_t shorts[17];
static int32_t ints[9], table[256];
static float floats[9];

static u8x32 u8(void) {
    uint32_t words[8];
    for (int i = 0; i < 8; i++) words[i] = draw() % 2 ? ONE_OF(INTEGER_EDGES) : draw();
    memcpy(bytes + 1, words, 32);
    memcpy(shorts + 1, words, 32);
    memcpy(ints + 1, words, 32);
    return u8x32_load(bytes + 1);
}

/* These all fit an int32, as simd.h requires. */
static f32x8 f32(void) {
    for (int i = 1; i < 9; i++) {
        float whole = (float)((int32_t)draw() >> 1);
        floats[i] = draw() % 2 ? ONE_OF(FLOAT_EDGES) : whole / (float)(1u << draw() % 32);
    }
    return f32x8_load(floats + 1);
}

static void absorb(const void *result, size_t size) {
    for (size_t i = 0; i < size; i++) digest = (digest ^ ((const uint8_t *)result)[i]) * 0x100000001B3u;
}

/* The inputs are drawn in statements of their own, because compilers evaluate arguments in different orders. */
#define RUN(name, statement) \
    do { \
        seed = digest = 1; \
        for (int round = 0; round < ROUNDS; round++) { \
            f32x8 fa = f32(); \
            f32x8 fb = f32(); \
            u8x32 ba = u8(); \
            u8x32 bb = u8(); \
            i16x16 sa = i16x16_from_bits(ba), sb = i16x16_from_bits(bb); \
            i32x8 ia = i32x8_from_bits(ba), ib = i32x8_from_bits(bb); \
            uint64_t word; \
            memcpy(&word, bytes + 1, sizeof word); \
            (void)fa, (void)fb, (void)sa, (void)sb, (void)ia, (void)ib; \
            statement; \
        } \
        printf("%s %016llx\n", #name, (unsigned long long)digest); \
    } while (0)
#define CHECK(name, ...) RUN(name, __typeof__(name(__VA_ARGS__)) r = name(__VA_ARGS__); absorb(&r, sizeof r))
#define CHECK_STORE(name, buffer, value) RUN(name, name(buffer + 1, value); absorb(buffer, sizeof buffer))

static f32x8 nonzero(f32x8 a) {
    return f32x8_select(f32x8_less(f32x8_splat(0), f32x8_abs(a)), a, f32x8_splat(3));
}

static void check_f32x8(void) {
    CHECK(f32x8_load, floats + 1);
    CHECK_STORE(f32x8_store, floats, fa);
    CHECK(f32x8_splat, floats[1]);
    CHECK(f32x8_add, fa, fb);
    CHECK(f32x8_sub, fa, fb);
    CHECK(f32x8_mul, fa, fb);
    CHECK(f32x8_div, fa, nonzero(fb));
    CHECK(f32x8_min, fa, fb);
    CHECK(f32x8_max, fa, fb);
    CHECK(f32x8_less, fa, fb);
    CHECK(f32x8_select, i32x8_less(ia, ib), fa, fb);
    CHECK(f32x8_sqrt, f32x8_abs(fa));
    CHECK(f32x8_abs, fa);
    CHECK(f32x8_from_i32, ia);
    CHECK(f32x8_from_bits, i32x8_from_f32_bits(fa));
    CHECK(f32x8_swap, fa, 1 << round % 3);
    CHECK(f32x8_sum, fa);
    CHECK(f32x8_lowest, fa);
    CHECK(f32x8_highest, fa);
    /* A product and a sum must round separately. */
    CHECK(f32x8_add, f32x8_mul(fa, fb), fa);
}

static void check_i32x8(void) {
    CHECK(i32x8_load, ints + 1);
    CHECK_STORE(i32x8_store, ints, ia);
    CHECK(i32x8_splat, ints[1]);
    CHECK(i32x8_add, ia, ib);
    CHECK(i32x8_sub, ia, ib);
    CHECK(i32x8_mul, ia, ib);
    CHECK(i32x8_min, ia, ib);
    CHECK(i32x8_max, ia, ib);
    CHECK(i32x8_and, ia, ib);
    CHECK(i32x8_or, ia, ib);
    CHECK(i32x8_xor, ia, ib);
    CHECK(i32x8_equal, ia, ib);
    CHECK(i32x8_less, ia, ib);
    CHECK(i32x8_select, i32x8_less(ia, ib), ia, ib);
    CHECK(i32x8_shift_left, ia, round % 32);
    CHECK(i32x8_shift_right, ia, round % 32);
    CHECK(i32x8_load_u8, bytes + 25);
    CHECK(i32x8_gather, table + 128, i32x8_shift_right(ia, 24));
    CHECK(i32x8_truncate, fa);
    CHECK(i32x8_from_bits, ba);
    CHECK(i32x8_from_f32_bits, fa);
    CHECK(i32x8_dot_pairs, sa, sb);
    CHECK(i32x8_city_block, ba, bb);
    CHECK(i32x8_swap, ia, 1 << round % 3);
    CHECK(i32x8_sum, ia);
    CHECK(i32x8_lowest, ia);
    CHECK(i32x8_highest, ia);
}

static void check_i16x16(void) {
    CHECK(i16x16_load, shorts + 1);
    CHECK_STORE(i16x16_store, shorts, sa);
    CHECK(i16x16_splat, shorts[1]);
    CHECK(i16x16_add, sa, sb);
    CHECK(i16x16_sub, sa, sb);
    CHECK(i16x16_mul, sa, sb);
    CHECK(i16x16_mul_high, sa, sb);
    CHECK(i16x16_min, sa, sb);
    CHECK(i16x16_max, sa, sb);
    CHECK(i16x16_and, sa, sb);
    CHECK(i16x16_or, sa, sb);
    CHECK(i16x16_xor, sa, sb);
    CHECK(i16x16_equal, sa, sb);
    CHECK(i16x16_less, sa, sb);
    CHECK(i16x16_select, i16x16_less(sa, sb), sa, sb);
    CHECK(i16x16_shift_left, sa, round % 16);
    CHECK(i16x16_shift_right, sa, round % 16);
    CHECK(i16x16_load_u8, bytes + 17);
    CHECK(i16x16_load_i8, (const int8_t *)bytes + 17);
    CHECK(i16x16_abs, sa);
    CHECK(i16x16_from_bits, ba);
    CHECK(i16x16_from_i32_bits, ia);
    CHECK(i16x16_pack, ia, ib);
    CHECK(i16x16_dot_pairs, u8x32_and(ba, u8x32_splat(127)), bb);
}

static void check_u8x32(void) {
    CHECK(u8x32_load, bytes + 1);
    CHECK_STORE(u8x32_store, bytes, ba);
    CHECK(u8x32_splat, bytes[1]);
    CHECK(u8x32_add, ba, bb);
    CHECK(u8x32_sub, ba, bb);
    CHECK(u8x32_add_saturated, ba, bb);
    CHECK(u8x32_sub_saturated, ba, bb);
    CHECK(u8x32_average, ba, bb);
    CHECK(u8x32_min, ba, bb);
    CHECK(u8x32_max, ba, bb);
    CHECK(u8x32_and, ba, bb);
    CHECK(u8x32_or, ba, bb);
    CHECK(u8x32_xor, ba, bb);
    CHECK(u8x32_equal, ba, bb);
    CHECK(u8x32_at_most, ba, bb);
    CHECK(u8x32_select, u8x32_at_most(ba, bb), ba, bb);
    CHECK(u8x32_shift_right, ba, round % 8);
    CHECK(u8x32_from_i32_bits, ia);
    CHECK(u8x32_from_i16_bits, sa);
    CHECK(u8x32_pack, sa, sb);
    CHECK(u8x32_lookup, bytes + 17, ba);
    CHECK(u8x32_top_bits, ba);
}

int main(void) {
    for (int i = 0; i < 256; i++) table[i] = (int32_t)draw();
    check_f32x8();
    check_i32x8();
    check_i16x16();
    check_u8x32();
    CHECK(count_ones, word);
    CHECK(lowest_one, (word | 1) << round % 64);
    RUN(prefetch, prefetch(bytes));
    return 0;
}
