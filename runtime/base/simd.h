/* Vectors of doubles, as wide as the compiler's target allows. Generated loops are written on
 * these. Arrays that cross between the runtime and generated code are laid out for COF_MAX_LANES,
 * since the two may be compiled for different targets. */
#ifndef COF_BASE_SIMD_H
#define COF_BASE_SIMD_H

#include <math.h>
#include <stdint.h>

enum { COF_MAX_LANES = 8 }; /* which is also a cache line */

static inline long cof_whole_vectors(long n)
{
    return (n + COF_MAX_LANES - 1) / COF_MAX_LANES * COF_MAX_LANES;
}

#if defined(__AVX512F__)
enum { COF_LANES = 8, COF_REGISTERS = 32 };
#elif defined(__AVX__)
enum { COF_LANES = 4, COF_REGISTERS = 16 };
#else
enum { COF_LANES = 2, COF_REGISTERS = 16 };
#endif

typedef double cof_vec __attribute__((vector_size(8 * COF_LANES)));
typedef uint64_t cof_vec_bits __attribute__((vector_size(8 * COF_LANES)));

#define COF_INLINE static inline __attribute__((always_inline))

/* Before a short loop of constant length, so that its arrays stay in registers. */
#if defined(__clang__) /* given a count, it would unroll before the length is known */
#define COF_UNROLL _Pragma("unroll")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define COF_UNROLL _Pragma("GCC unroll 16")
#endif
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is being declared */
#define COF_EACH(i, count) COF_UNROLL for (long i = 0; (i) < (count); (i)++)

#define COF_LOG2_E 1.44269504088896340736

COF_INLINE cof_vec cof_splat(double x) { return x - (cof_vec){0}; }

/* The vector that starts at x, which must be aligned to its size. */
COF_INLINE cof_vec *cof_vec_at(const double *x) { return (cof_vec *)x; }

/* Keeps x in a register, and its computation in the order written. A compiler would otherwise load
 * it again for each use, or put independent chains one after the other. */
COF_INLINE cof_vec cof_vec_hold(cof_vec x)
{
#if defined(__x86_64__)
    __asm__ volatile("" : "+v"(x));
#endif
    return x;
}

COF_INLINE void cof_vec_clear(long count, cof_vec *x)
{
    __builtin_memset(x, 0, (unsigned long)count * sizeof *x);
}

COF_INLINE double cof_vec_sum(cof_vec x)
{
    COF_UNROLL
    for (int half = COF_LANES / 2; half > 0; half /= 2) {
        COF_UNROLL
        for (int lane = 0; lane < half; lane++) x[lane] += x[lane + half];
    }
    return x[0];
}

COF_INLINE cof_vec cof_vec_sqrt(cof_vec x)
{
    COF_UNROLL
    for (int lane = 0; lane < COF_LANES; lane++) x[lane] = sqrt(x[lane]);
    return x;
}

COF_INLINE cof_vec cof_vec_sin(cof_vec x)
{
    for (int lane = 0; lane < COF_LANES; lane++) x[lane] = sin(x[lane]);
    return x;
}

COF_INLINE cof_vec cof_vec_sin_squared(cof_vec x)
{
    x = cof_vec_sin(x);
    return x * x;
}

/* Below 2^-340 the exponential is 0: products of three results then stay normal numbers, which
 * many processors multiply a hundred times faster than subnormal ones. */
#define COF_EXP2_FLOOR (-340.0)

enum { COF_EXP2_AT_ONCE = 6 }; /* the most that cof_vec_exp2_each takes */

/* 2^x for x < 1000, to about one unit in the last place. Adding a large constant rounds x, and
 * leaves the rounded value in the sum's low bits. The polynomials interpolate 2^f at Chebyshev
 * nodes. */
#if defined(__AVX512F__)
enum { COF_EXP2_MULTIPLIES = 8 };

COF_INLINE cof_vec cof_vec_exp2(cof_vec x)
{
    typedef long long indices __attribute__((vector_size(64)));
    enum { NOT_LESS = 5, ALL = 0xff, USUAL_ROUNDING = 4 };
    const cof_vec low = {1.0000000000000000, 1.0442737824274138, 1.0905077326652577,
                         1.1387886347566916, 1.1892071150027210, 1.2418578120734840,
                         1.2968395546510096, 1.3542555469368927}; /* 2^(i/16) */
    const cof_vec high = {1.4142135623730951, 1.4768261459394993, 1.5422108254079407,
                          1.6104903319492543, 1.6817928305074290, 1.7562521603732995,
                          1.8340080864093424, 1.9152065613971474};
    const cof_vec shifted = x + 0x1.8p48, rounded = shifted - 0x1.8p48, f = x - rounded;
#if defined(__clang__)
    const cof_vec power = __builtin_ia32_vpermi2varpd512(low, (indices)shifted, high);
#else
    const cof_vec power = __builtin_shuffle(low, high, (indices)shifted);
#endif
    cof_vec p = 0.00015403723980749256 * f + 0.0013333781576784268;
    p = p * f + 0.009618129106919537;
    p = p * f + 0.0555041086566393;
    p = p * f + 0.24022650695910075;
    p = p * f + 0.6931471805599457;
    p = p * f + 1;
    const unsigned char kept =
        __builtin_ia32_cmppd512_mask(x, cof_splat(COF_EXP2_FLOOR), NOT_LESS, ALL, USUAL_ROUNDING);
    return __builtin_ia32_scalefpd512_mask(p * power, rounded, (cof_vec){0}, kept, USUAL_ROUNDING);
}

COF_INLINE void cof_vec_exp2_each(long count, const cof_vec *x, cof_vec *y)
{
    COF_EACH(i, count) y[i] = cof_vec_exp2(x[i]);
}
#else
enum { COF_EXP2_MULTIPLIES = 11 };

/* The polynomials advance side by side: each alone would wait for its last multiply-add. */
COF_INLINE void cof_vec_exp2_each(long count, const cof_vec *x, cof_vec *y)
{
    static const double coefficients[] = {1.0205905413765595e-07, 1.3215451633221434e-06,
                                          1.5252672924850737e-05, 0.00015403530424776529,
                                          0.0013333558200794592,  0.009618129107618665,
                                          0.05550410866465167,    0.24022650695910075,
                                          0.6931471805599462,     1};
    const double shift = 0x1.8p52 + 1023; /* with the exponent's bias */
    cof_vec f[COF_EXP2_AT_ONCE], p[COF_EXP2_AT_ONCE];
    COF_EACH(i, count) {
        f[i] = x[i] - ((x[i] + shift) - shift);
        p[i] = cof_splat(7.070977866508139e-09);
    }
    COF_EACH(term, 10)
        COF_EACH(i, count) p[i] = cof_vec_hold(p[i] * f[i] + coefficients[term]);
    COF_EACH(i, count) {
        const cof_vec power = (cof_vec)((cof_vec_bits)(x[i] + shift) << 52);
        y[i] = (cof_vec)((cof_vec_bits)(p[i] * power) & ~(cof_vec_bits)(x[i] < COF_EXP2_FLOOR));
    }
}

COF_INLINE cof_vec cof_vec_exp2(cof_vec x)
{
    cof_vec_exp2_each(1, &x, &x);
    return x;
}
#endif

COF_INLINE cof_vec cof_vec_exp(cof_vec x) { return cof_vec_exp2(COF_LOG2_E * x); }

#endif
