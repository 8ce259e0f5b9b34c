/* exp and log without branches or calls, so that a loop over them is vectorised. Both are good to
 * a few units in the last place. */
#ifndef COF_BASE_ELEMENTARY_H
#define COF_BASE_ELEMENTARY_H

#include <stdint.h>

#define COF_IN_LANES static inline __attribute__((always_inline))

typedef union {
    double number;
    uint64_t bits;
} cof_double_bits;

/* `a` if the condition holds, else `b`. A compiler would make a branch of `?:`. */
COF_IN_LANES double cof_choose(int condition, double a, double b)
{
    const uint64_t mask = -(uint64_t)condition;
    const cof_double_bits first = {a}, second = {b};
    return (cof_double_bits){.bits = (first.bits & mask) | (second.bits & ~mask)}.number;
}

/* For |x| < 700: 2^k exp r, with |r| <= log(2) / 2 and Taylor's series. */
COF_IN_LANES double cof_exp_in_lanes(double x)
{
    const double shift = 0x1.8p52 + 1023; /* rounds, and adds the exponent's bias */
    const cof_double_bits rounded = {x * 1.4426950408889634 + shift};
    const double k = rounded.number - shift;
    const double r = (x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1 + r) + r2 * (1.0 / 2 + r * (1.0 / 6));
    const double middle = (1.0 / 24 + r * (1.0 / 120)) + r2 * (1.0 / 720 + r * (1.0 / 5040));
    const double high = (1.0 / 40320 + r * (1.0 / 362880)) +
                        r2 * (1.0 / 3628800 + r * (1.0 / 39916800)) + r4 * (1.0 / 479001600);
    return (low + r4 * (middle + r4 * high)) * (cof_double_bits){.bits = rounded.bits << 52}.number;
}

/* For a positive normal x = 2^k m, with m within a factor root 2 of 1:
 * log m = 2 artanh((m - 1) / (m + 1)). */
COF_IN_LANES double cof_log_in_lanes(double x)
{
    const cof_double_bits given = {x}, least = {0.7071067811865476}, one = {1}, whole = {0x1p52};
    const uint64_t exponent = (given.bits - least.bits + one.bits) >> 52;
    const double m = (cof_double_bits){.bits = given.bits - (exponent << 52) + one.bits}.number;
    const double k = (cof_double_bits){.bits = whole.bits | exponent}.number - (0x1p52 + 1023);
    const double s = (m - 1) / (m + 1), t = s * s, t2 = t * t, t4 = t2 * t2;
    const double low = (2 + t * (2.0 / 3)) + t2 * (2.0 / 5 + t * (2.0 / 7));
    const double middle = (2.0 / 9 + t * (2.0 / 11)) + t2 * (2.0 / 13 + t * (2.0 / 15));
    return k * 0.6931471805599453 + s * (low + t4 * (middle + t4 * (2.0 / 17 + t * (2.0 / 19))));
}

#endif
