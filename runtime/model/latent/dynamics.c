#include "runtime/model/latent/dynamics.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/kernels/search.h"

#include <math.h>
#include <omp.h>

enum { SEARCH_ROWS = 200, SEARCH_DIMENSIONS = 3, SEARCH_RUNGS = 13 };

static const double SEARCH_NOISE = 0.1;

cof_status cof_dynamics_init(cof_dynamics *dynamics, const cof_setup *setup)
{
    cof_arena *arena = setup->arena;
    const cof_latent *latent = setup->latent;
    if (setup->batch > 0)
        return COF_FAIL_USAGE(arena->context,
                              "--batch cannot be used here, because the gp prior of '%s' ties its "
                              "rows together; leave --batch out",
                              latent->name);
    *dynamics = (cof_dynamics){.context = arena->context, .latent = latent, .N = setup->data->rows};
    COF_TRY(cof_sequences_find(arena, latent, setup->data, &dynamics->sequences));
    const long K = dynamics->sequences.K, longest = dynamics->sequences.longest;
    const long P = cof_kernel_size(latent->node.kernel, K), threads = cof_thread_count();
    const double values = (double)(setup->data->total_rows * latent->size);
    dynamics->raw = cof_parameter_add(
        setup->parameters,
        (cof_parameter_spec){
            .name = "time_kernel", .count = P, .positive = true, .step = 2 / sqrt(values)});
    dynamics->theta = cof_doubles(arena, P);
    dynamics->chains = COF_NEW(arena, cof_chain, threads);
    dynamics->vectors = cof_doubles(arena, threads * COF_SERIES_VECTORS * longest);
    dynamics->results = cof_doubles(arena, latent->size * (1 + P));
    COF_TRY(cof_arena_status(arena));
    for (long thread = 0; thread < threads; thread++)
        COF_TRY(cof_chain_init(&dynamics->chains[thread], arena, latent->name, latent->node.kernel,
                               K, dynamics->theta, longest));
    return COF_OK;
}

/* Where factor f's variance stands in theta, or COF_NONE if it has none of its own. */
static long variance_at(const cof_dynamics *dynamics, long f)
{
    const cof_kernel *kernel = dynamics->latent->node.kernel;
    return kernel->factors[f].multiplies
               ? COF_NONE
               : cof_kernel_locate(kernel, dynamics->sequences.K, f).variance;
}

/* Sets theta, and returns what the raw variances were multiplied by. */
static double normalise(cof_dynamics *dynamics)
{
    const long factors = dynamics->latent->node.kernel->factor_count;
    double total = 0, *theta = dynamics->theta;
    cof_copy(dynamics->raw->spec.count, dynamics->raw->value, theta);
    for (long f = 0; f < factors; f++)
        if (variance_at(dynamics, f) != COF_NONE) total += theta[variance_at(dynamics, f)];
    const double factor = (1 - COF_TIME_JITTER) / total;
    for (long f = 0; f < factors; f++)
        if (variance_at(dynamics, f) != COF_NONE) theta[variance_at(dynamics, f)] *= factor;
    return factor;
}

/* The chain rule through normalise, in place. */
static void denormalise(const cof_dynamics *dynamics, double factor, double *gradient)
{
    const long factors = dynamics->latent->node.kernel->factor_count;
    double along = 0;
    for (long f = 0; f < factors; f++) {
        const long at = variance_at(dynamics, f);
        if (at != COF_NONE) along += gradient[at] * dynamics->theta[at] / (1 - COF_TIME_JITTER);
    }
    for (long f = 0; f < factors; f++) {
        const long at = variance_at(dynamics, f);
        if (at != COF_NONE) gradient[at] = factor * (gradient[at] - along);
    }
}

static cof_series series_of(const cof_dynamics *dynamics, int thread, long sequence, long q)
{
    const cof_sequences *all = &dynamics->sequences;
    const long first = all->first[sequence];
    double *results = dynamics->results + q * (1 + dynamics->raw->spec.count);
    cof_series series = {
        .q = q,
        .row = all->row + first,
        .chain = &dynamics->chains[thread],
        .job = {.T = all->first[sequence + 1] - first, .time = all->time + first * all->K},
        .value = results,
        .d_theta = results + 1};
    for (long v = 0; v < COF_SERIES_VECTORS; v++)
        series.vector[v] = dynamics->vectors + (thread * COF_SERIES_VECTORS + v) * all->longest;
    return series;
}

cof_status cof_dynamics_each(cof_dynamics *dynamics, cof_series_job *job, void *closure,
                             double *value, double *d_raw)
{
    const long size = dynamics->latent->size, P = dynamics->raw->spec.count;
    const double factor = normalise(dynamics);
    cof_fill(size * (1 + P), 0, dynamics->results);
    bool succeeded = true;
#pragma omp parallel for schedule(static) reduction(&& : succeeded) if (size > 1)
    for (long q = 0; q < size; q++)
        for (long s = 0; s < dynamics->sequences.count; s++) {
            const cof_series series = series_of(dynamics, omp_get_thread_num(), s, q);
            if (series.job.T > 0 && !job(closure, &series)) succeeded = false;
        }
    for (long q = 1; q < size; q++)
        cof_axpy(1 + P, 1, dynamics->results + q * (1 + P), dynamics->results);
    *value = dynamics->results[0];
    cof_copy(P, dynamics->results + 1, d_raw);
    denormalise(dynamics, factor, d_raw);
    if (!cof_any_rank(dynamics->context, !succeeded)) return COF_OK;
    return COF_FAIL_NUMERIC(dynamics->context, "the time kernel of '%s' is not positive definite",
                            dynamics->latent->name);
}

typedef struct {
    cof_dynamics *dynamics;
    const double *mean; /* [N,size] */
} trial;

/* Twice the log density, less a constant, of the first noisy means of each early sequence. */
static double plausibility(void *closure)
{
    cof_dynamics *dynamics = ((const trial *)closure)->dynamics;
    const double *mean = ((const trial *)closure)->mean;
    const long stride = dynamics->latent->size;
    normalise(dynamics);
    double total = 0;
    for (long s = 0; s < dynamics->sequences.count && dynamics->sequences.first[s] < SEARCH_ROWS;
         s++)
        for (long q = 0; q < cof_min(dynamics->latent->size, SEARCH_DIMENSIONS); q++) {
            const cof_series series = series_of(dynamics, 0, s, q);
            cof_chain_job job = series.job;
            double *y = series.vector[0], *noise = series.vector[1];
            job.T = cof_min(job.T, SEARCH_ROWS);
            for (long t = 0; t < job.T; t++) y[t] = mean[series.row[t] * stride + q];
            cof_fill(job.T, SEARCH_NOISE, noise);
            job.y = y;
            job.noise = noise;
            job.solved = series.vector[2];
            total -= cof_chain_run(series.chain, &job) ? job.logdet + cof_dot(job.T, y, job.solved)
                                                       : INFINITY;
        }
    cof_sum_ranks(dynamics->context, 1, &total);
    return total;
}

/* Periods are looked for in the longest sequence. */
cof_status cof_dynamics_start(cof_dynamics *dynamics, const double *mean, cof_random *random)
{
    const cof_sequences *all = &dynamics->sequences;
    const cof_kernel *kernel = dynamics->latent->node.kernel;
    const long K = all->K, T = all->longest, size = dynamics->latent->size;
    const long D = cof_min(size, SEARCH_DIMENSIONS), *first = all->first;
    while (first[1] - first[0] < T) first++;
    COF_SCRATCH(scratch, dynamics->context);
    double *Y = cof_doubles(&scratch, T * D), *raw = dynamics->raw->value;
    COF_TRY(cof_agree(dynamics->context, cof_arena_status(&scratch)));
    for (long d = 0; d < D; d++) {
        double centre = 0;
        for (long t = 0; t < T; t++) centre += mean[all->row[*first + t] * size + d] / (double)T;
        for (long t = 0; t < T; t++) Y[t * D + d] = mean[all->row[*first + t] * size + d] - centre;
    }
    cof_kernel_start(kernel, K, dynamics->N, all->time, 1, raw);
    cof_share_first_rank(dynamics->context, dynamics->raw->spec.count, raw);
    const cof_kernel_search search = {dynamics->context,
                                      kernel,
                                      K,
                                      raw,
                                      T,
                                      D,
                                      all->time + *first * K,
                                      Y,
                                      plausibility,
                                      &(trial){dynamics, mean},
                                      .margin = 1,
                                      .rungs = SEARCH_RUNGS};
    return cof_kernel_search_run(&search, random);
}

void cof_dynamics_publish(const cof_dynamics *dynamics, const double *precision,
                          const double *shift, cof_archive *fit)
{
    const cof_sequences *sequences = &dynamics->sequences;
    const long N = dynamics->N, K = sequences->K;
    cof_folder folder = cof_latent_folder(dynamics->latent, fit);
    folder.size[COF_BY_ROW] = N;
    folder.size[COF_BY_INPUT] = K;
    cof_kernel_put(dynamics->latent->node.kernel, K, dynamics->theta, &folder);
    cof_save(&folder, &COF_ROW_PRECISION, precision);
    cof_save(&folder, &COF_ROW_SHIFT, shift);
    double *time = cof_save_zeros(&folder, &COF_ROW_TIME);
    double *sequence = cof_save_zeros(&folder, &COF_ROW_SEQUENCE);
    for (long s = 0; time && sequence && s < sequences->count; s++)
        for (long place = sequences->first[s]; place < sequences->first[s + 1]; place++) {
            cof_copy(K, sequences->time + place * K, time + sequences->row[place] * K);
            sequence[sequences->row[place]] = (double)(s + 1);
        }
}
