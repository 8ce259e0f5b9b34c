/* A kernel's hyperparameters: their layout, their starting values and their place in a fit. */
#include "runtime/kernels/kernel.h"

#include "runtime/base/field.h"
#include "runtime/base/vector.h"

#include <math.h>

COF_FIELD(VARIANCE, "variance", .range = COF_AT_LEAST_0);
COF_FIELD(WEIGHTS, "weights", {COF_BY_INPUT}, COF_AT_LEAST_0);
COF_FIELD(PERIODS, "periods", {COF_BY_ITEM}, COF_AT_LEAST_0);

static bool has_weights(cof_kernel_word word)
{
    return word != COF_KERNEL_BIAS && word != COF_KERNEL_WHITE;
}

cof_kernel_place cof_kernel_locate(const cof_kernel *kernel, long K, long factor)
{
    cof_kernel_place place = {0};
    for (long f = 0; f <= factor; f++) {
        const cof_kernel_factor *own = &kernel->factors[f];
        long next = place.periods + place.period_count;
        if (!own->multiplies) place.variance = next++;
        place.weights = next;
        place.weight_count = !has_weights(own->word) ? 0 : own->ard ? K : 1;
        place.periods = place.weights + place.weight_count;
        place.period_count = own->word == COF_KERNEL_PERIODIC ? place.weight_count : 0;
    }
    return place;
}

long cof_kernel_size(const cof_kernel *kernel, long K)
{
    const cof_kernel_place last = cof_kernel_locate(kernel, K, kernel->factor_count - 1);
    return last.periods + last.period_count;
}

/* The points' mean squared distance from their centre; 1 if they coincide. */
static double spread_of(long K, long N, const double *X)
{
    double total = 0;
    for (long q = 0; q < K; q++) {
        double mean = 0;
        for (long n = 0; n < N; n++) mean += X[n * K + q] / (double)N;
        for (long n = 0; n < N; n++) total += cof_square(X[n * K + q] - mean) / (double)N;
    }
    return total > 1e-12 ? total : 1;
}

/* How much of the variance a factor starts with, relative to the others. */
static double share_of(const cof_kernel_factor *factor)
{
    return factor->multiplies ? 0 : has_weights(factor->word) ? 1 : 0.01;
}

void cof_kernel_start(const cof_kernel *kernel, long K, long N, const double *X, double variance,
                      double *theta)
{
    const double spread = spread_of(K, N, X);
    double shares = 0;
    for (long f = 0; f < kernel->factor_count; f++) shares += share_of(&kernel->factors[f]);

    /* Like factors start at different lengthscales, or they would never part. */
    long seen[COF_KERNEL_WHITE + 1] = {0};
    for (long f = 0; f < kernel->factor_count; f++) {
        const cof_kernel_factor *factor = &kernel->factors[f];
        const cof_kernel_place place = cof_kernel_locate(kernel, K, f);
        const double shorter = (double)++seen[factor->word];
        if (!factor->multiplies) theta[place.variance] = variance * share_of(factor) / shares;
        const double reach = factor->word == COF_KERNEL_PERIODIC ? (double)K : spread;
        cof_fill(place.weight_count, cof_square(shorter) / reach, theta + place.weights);
        cof_fill(place.period_count, 2 * COF_PI * sqrt(spread / (double)K) / shorter,
                 theta + place.periods);
    }
}

static cof_folder factor_folder(const cof_folder *folder, const cof_kernel_factor *factor,
                                cof_kernel_place place)
{
    cof_folder own = cof_subfolder(folder, "kernel/%s", factor->name);
    own.size[COF_BY_INPUT] = place.weight_count;
    own.size[COF_BY_ITEM] = place.period_count;
    return own;
}

void cof_kernel_put(const cof_kernel *kernel, long K, const double *theta, const cof_folder *folder)
{
    for (long f = 0; f < kernel->factor_count; f++) {
        const cof_kernel_factor *factor = &kernel->factors[f];
        const cof_kernel_place place = cof_kernel_locate(kernel, K, f);
        const cof_folder own = factor_folder(folder, factor, place);
        if (!factor->multiplies) cof_save_number(&own, &VARIANCE, theta[place.variance]);
        if (place.weight_count > 0) cof_save(&own, &WEIGHTS, theta + place.weights);
        if (place.period_count > 0) cof_save(&own, &PERIODS, theta + place.periods);
    }
}

static cof_status load_into(const cof_folder *folder, const cof_field *field, long count,
                            double *values)
{
    const double *stored = NULL;
    if (count == 0) return COF_OK;
    COF_TRY(cof_load(folder, field, &stored));
    cof_copy(count, stored, values);
    return COF_OK;
}

cof_status cof_kernel_get(const cof_kernel *kernel, long K, const cof_folder *folder, double *theta)
{
    for (long f = 0; f < kernel->factor_count; f++) {
        const cof_kernel_factor *factor = &kernel->factors[f];
        const cof_kernel_place place = cof_kernel_locate(kernel, K, f);
        const cof_folder own = factor_folder(folder, factor, place);
        if (!factor->multiplies) COF_TRY(cof_load_number(&own, &VARIANCE, theta + place.variance));
        COF_TRY(load_into(&own, &WEIGHTS, place.weight_count, theta + place.weights));
        COF_TRY(load_into(&own, &PERIODS, place.period_count, theta + place.periods));
    }
    return COF_OK;
}
