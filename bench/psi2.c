/* Times the generated Psi2 loops, value and gradient, on one thread at K = 10 and M = 100, beside
 * this processor's multiply-add peak. Prints JSON. Build and run it with bench/psi2.sh. */
#include "runtime/base/random.h"
#include "runtime/kernels/psi.h"
#include "runtime/model/model.h"

#include <stdio.h>
#include <time.h>

extern const cof_model cof_model_psi2;

enum { K = 10, M = 100, ROWS = COF_PSI_ROWS, CHAINS = 12, TRIALS = 150 };

/* Vector multiplications and multiply-adds that a row and a pair need. Both passes take K for the
 * exponent and the exponential's own; the value adds 1, and the gradient 2 K + 2. */
enum { OPERATIONS = 2 * (K + COF_EXP2_MULTIPLIES) + 1 + 2 * K + 2 };

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Multiply-adds of doubles in a second, from independent chains that stay in registers. */
static double measure_peak(void)
{
    enum { STEPS = 200000 };
    volatile double seed = 0.5, sink = 0;
    double best = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        const cof_vec factor = cof_splat(seed);
        cof_vec chain[CHAINS];
        COF_UNROLL
        for (int i = 0; i < CHAINS; i++) chain[i] = cof_splat(seed * i);
        const double start = seconds();
        for (long step = 0; step < STEPS; step++) {
            COF_UNROLL
            for (int i = 0; i < CHAINS; i++) chain[i] = chain[i] * factor + factor;
        }
        COF_UNROLL
        for (int i = 0; i < CHAINS; i++) sink += cof_vec_sum(chain[i]);
        best = fmin(best, seconds() - start);
    }
    return (double)STEPS * CHAINS * COF_LANES / best;
}

static double *normals(cof_arena *arena, cof_random *random, long count)
{
    double *values = cof_doubles(arena, count);
    for (long i = 0; values && i < count; i++) values[i] = cof_random_normal(random);
    return values;
}

/* The best time of `trials`, in nanoseconds for each row and pair; NaN if memory runs out. */
static double measure_loops(const cof_kernel *kernel, int trials)
{
    cof_context context = {0};
    COF_SCRATCH(arena, &context);
    cof_random random = cof_random_seeded(1, 0);
    double theta[K + 1], variance[ROWS * K], best = INFINITY;
    cof_fill(K + 1, 0.1, theta);
    cof_fill(ROWS * K, 0.1, variance);
    const double *mean = normals(&arena, &random, ROWS * K), *Z = normals(&arena, &random, M * K);
    double *Psi2 = cof_doubles(&arena, M * M), *dPsi2 = cof_doubles(&arena, M * M);
    cof_psi psi;
    if (cof_psi_init(&psi, &arena, kernel, K, theta, M, Z, (cof_psi_needs){ROWS, 1, true}) !=
        COF_OK)
        return NAN;
    cof_psi_load(&psi, ROWS, mean, variance);
    cof_fill(ROWS, 1, psi.member);
    cof_fill(M * M, 1, dPsi2);
    for (int trial = 0; trial < trials; trial++) {
        const double start = seconds();
        cof_psi2_add(&psi, 1, Psi2);
        kernel->psi->psi2_backprop(&psi.job, dPsi2);
        best = fmin(best, seconds() - start);
    }
    return 1e9 * best / (ROWS * M * (M + 1) / 2.0);
}

int main(void)
{
    cof_kernel plain = *cof_model_psi2.nodes[0].kernel;
    plain.psi = &cof_plain_psi;
    const double peak = measure_peak();
    const double specialised = measure_loops(cof_model_psi2.nodes[0].kernel, TRIALS);
    const double general = measure_loops(cof_model_psi2.nodes[1].kernel, TRIALS);
    printf("{\"lanes\": %d, \"peak_multiply_adds_a_second\": %.3g, \"operations_a_pair\": %d, "
           "\"share_of_peak\": %.3f, \"specialised_ns\": %.3f, \"run_time_sizes_ns\": %.3f, "
           "\"plain_twin_ns\": %.1f}\n",
           COF_LANES, peak, OPERATIONS, OPERATIONS / (1e-9 * specialised) / peak, specialised,
           general, measure_loops(&plain, 1));
    return 0;
}
