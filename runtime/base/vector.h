/* Small operations on arrays of doubles. Sizes are `long` throughout the runtime. */
#ifndef COF_BASE_VECTOR_H
#define COF_BASE_VECTOR_H

#include <stdbool.h>

#define COF_PI 3.14159265358979323846
#define COF_LOG_2PI 1.83787706640934548356
#define COF_COUNT(array) ((long)(sizeof(array) / sizeof((array)[0])))

/* Before a function of plain loops: gcc compiles it for each width of vector, and the loader picks
 * one. No sum is reordered or fused, so all give the same result. */
#if defined(__x86_64__) && !defined(__clang__)
#define COF_EVERY_WIDTH __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define COF_EVERY_WIDTH
#endif

static inline long cof_min(long a, long b) { return a < b ? a : b; }
static inline long cof_max(long a, long b) { return a > b ? a : b; }
static inline double cof_square(double x) { return x * x; }

static inline double cof_squared_distance(long n, const double *x, const double *y)
{
    double sum = 0;
    for (long i = 0; i < n; i++) sum += cof_square(x[i] - y[i]);
    return sum;
}

void cof_fill(long n, double value, double *x);
void cof_copy(long n, const double *from, double *to);
void cof_scale(long n, double factor, double *x);
void cof_axpy(long n, double factor, const double *x, double *y); /* y += factor x */
double cof_dot(long n, const double *x, const double *y);
double cof_sum(long n, const double *x);
bool cof_all_finite(long n, const double *x);

/* Turns the pair (x, y) by the angle: x becomes x cos + y sin. */
void cof_turn_pair(long n, double angle, double *x, double *y);

/* Replaces logits x [n] by probabilities, and returns log sum exp x. */
double cof_softmax(long n, double *x);

/* order [n] lists the positions of `keys` from the smallest up; ties keep their order. */
void cof_sort_order(long n, const double *keys, long *order);

#endif
