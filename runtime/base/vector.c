#include "runtime/base/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

COF_EVERY_WIDTH void cof_fill(long n, double value, double *x)
{
#pragma omp simd
    for (long i = 0; i < n; i++) x[i] = value;
}

void cof_copy(long n, const double *from, double *to)
{
    if (n > 0) memmove(to, from, (size_t)n * sizeof *to);
}

COF_EVERY_WIDTH void cof_scale(long n, double factor, double *x)
{
#pragma omp simd
    for (long i = 0; i < n; i++) x[i] *= factor;
}

COF_EVERY_WIDTH void cof_axpy(long n, double factor, const double *x, double *y)
{
#pragma omp simd
    for (long i = 0; i < n; i++) y[i] += factor * x[i];
}

/* Eight partial sums: they vectorise, and the order of addition is fixed. */
COF_EVERY_WIDTH double cof_dot(long n, const double *x, const double *y)
{
    double partial[8] = {0};
    long i = 0;
    for (; i + 8 <= n; i += 8) {
#pragma GCC unroll 8
        for (long j = 0; j < 8; j++) partial[j] += x[i + j] * y[i + j];
    }
    double sum = cof_sum(8, partial);
    for (; i < n; i++) sum += x[i] * y[i];
    return sum;
}

COF_EVERY_WIDTH double cof_sum(long n, const double *x)
{
    double partial[8] = {0}, sum = 0;
    long i = 0;
    for (; i + 8 <= n; i += 8) {
#pragma GCC unroll 8
        for (long j = 0; j < 8; j++) partial[j] += x[i + j];
    }
    for (long j = 0; i > 0 && j < 8; j++) sum += partial[j];
    for (; i < n; i++) sum += x[i];
    return sum;
}

COF_EVERY_WIDTH bool cof_all_finite(long n, const double *x)
{
    double zero = 0;
#pragma omp simd reduction(+ : zero)
    for (long i = 0; i < n; i++) zero += 0 * x[i];
    return zero == 0;
}

void cof_turn_pair(long n, double angle, double *x, double *y)
{
    const double c = cos(angle), s = sin(angle);
    for (long i = 0; i < n; i++) {
        const double turned = c * x[i] + s * y[i];
        y[i] = c * y[i] - s * x[i];
        x[i] = turned;
    }
}

double cof_softmax(long n, double *x)
{
    double top = -INFINITY;
    for (long i = 0; i < n; i++) top = fmax(top, x[i]);
    for (long i = 0; i < n; i++) x[i] = exp(x[i] - top);
    const double total = cof_sum(n, x);
    cof_scale(n, 1 / total, x);
    return top + log(total);
}

static int by_key(const void *left, const void *right, void *closure)
{
    const double *keys = closure;
    const long a = *(const long *)left, b = *(const long *)right;
    if (keys[a] != keys[b]) return keys[a] < keys[b] ? -1 : 1;
    return (a > b) - (a < b);
}

void cof_sort_order(long n, const double *keys, long *order)
{
    for (long i = 0; i < n; i++) order[i] = i;
    qsort_r(order, (size_t)n, sizeof *order, by_key, (void *)keys);
}
