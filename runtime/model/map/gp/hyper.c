#include "runtime/model/map/gp/hyper.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include "runtime/model/map/gp/survey.h"

#include <math.h>

/* As shares of the view's variance. Below the floor, rounding in Psi2 outweighs the noise. */
static const double NOISE_FLOOR = 1e-6, VARIANCE_FLOOR = 1e-10;

static const double NOISE_OF_INPUTS = 0.1; /* until the survey has tried others */

/* Like labels are exactly alike, so without noise a map would gain most by giving each row a bump
 * of its own. */
static const double LABEL_NOISE_FLOOR = 0.2;

/* Above this, rounding swamps the exponents of Psi2. */
static const double LARGEST_WEIGHT = 1e8;

/* Of standard deviations. */
static const double LOW_SIGNAL_TO_NOISE = 2;

/* Returns how many entries of theta share another's parameter. The log ratios have a normal prior.
 * The view's D columns are seldom independent witnesses of them, so its precision is sqrt(D). */
static long pool_weights(cof_hyper *hyper, const cof_setup *setup)
{
    const long K = hyper->node.K;
    long shared = 0;
    for (long i = 0; i < hyper->size; i++) hyper->argument[i] = -1;
    if (!hyper->node.spec->pooled_weights) return 0;
    for (long f = 0; f < hyper->kernel->factor_count; f++) {
        const cof_kernel_place place = cof_kernel_locate(hyper->kernel, K, f);
        if (place.weight_count < 2) continue;
        for (long q = 0; q < K; q++) hyper->argument[place.weights + q] = q;
        shared += K - 1;
    }
    hyper->ratios = cof_parameter_add(
        setup->parameters,
        (cof_parameter_spec){"weight ratios", K, .precision = sqrt((double)hyper->node.D)});
    return shared;
}

cof_status cof_hyper_create(cof_hyper *hyper, const cof_setup *setup)
{
    const cof_node *node = setup->node;
    const cof_kernel *kernel = node->spec->kernel;
    const long size = cof_kernel_size(kernel, node->K);
    *hyper = (cof_hyper){.context = setup->arena->context,
                         .node = *node,
                         .kernel = kernel,
                         .size = size,
                         .theta = cof_doubles(setup->arena, size),
                         .is_variance = COF_NEW(setup->arena, bool, size),
                         .squared_slope = cof_doubles(setup->arena, node->K),
                         .argument = COF_NEW(setup->arena, long, size),
                         .probe = cof_doubles(setup->arena, 2 * node->K)};
    COF_TRY(cof_covariance_init(&hyper->covariance, setup->arena, kernel, node->K, hyper->theta));
    COF_TRY(cof_columns_init(&hyper->columns, setup));

    long variances = 0;
    for (long f = 0; f < kernel->factor_count; f++) {
        hyper->is_variance[cof_kernel_locate(kernel, node->K, f).variance] = true;
        variances += !kernel->factors[f].multiplies;
    }
    /* Latents must take up the signal before the noise may; inputs have nothing to take up. */
    const bool held = node->spec->dimension_count > 0 || node->spec->view == COF_NONE;
    const bool has_labels = node->layout->level && node->layout->level[0] >= 0;
    hyper->variances =
        cof_parameter_add(setup->parameters, (cof_parameter_spec){"kernel variances", variances,
                                                                  .positive = true, .held = held});
    const long shared = pool_weights(hyper, setup);
    hyper->shape = cof_parameter_add(
        setup->parameters, (cof_parameter_spec){"kernel weights", size - variances - shared,
                                                .positive = true, .ceiling = LARGEST_WEIGHT});
    COF_TRY(cof_dispersion_create(&hyper->noise, setup,
                                  has_labels && held ? LABEL_NOISE_FLOOR : NOISE_FLOOR, held));
    hyper->variances->spec.floor = VARIANCE_FLOOR * hyper->noise.response.unit;
    return COF_OK;
}

/* The parameters, from theta. Pooled weights take each factor's geometric mean. */
static void write_parameters(const cof_hyper *hyper)
{
    const long K = hyper->node.K;
    double *next[] = {hyper->shape->value, hyper->variances->value};
    if (hyper->ratios) cof_fill(K, 0, hyper->ratios->value);
    for (long i = 0; i < hyper->size; i++) {
        if (hyper->argument[i] < 0) *next[hyper->is_variance[i]]++ = hyper->theta[i];
        if (hyper->argument[i] != 0 || !hyper->ratios) continue;
        double mean = 0;
        for (long q = 0; q < K; q++) mean += log(hyper->theta[i + q]) / (double)K;
        for (long q = 0; q < K; q++) hyper->ratios->value[q] += log(hyper->theta[i + q]) - mean;
        *next[0]++ = exp(mean);
    }
}

/* A hidden dimension that the layer below ignores would still pay for a function of its own, and
 * so press the kernel flat. Where it has a noise of its own, it starts as that alone. */
static void release_idle_dimensions(cof_hyper *hyper, const cof_rows *all)
{
    static const double IDLE_NOISE = 100; /* its function then costs a nat for 200 rows */
    const long D = hyper->node.D;
    if (!all->y_variance || hyper->node.spec->noise != COF_NOISE_DIAGONAL) return;
    for (long d = 0; d < D; d++) {
        double excess = 0;
        for (long i = d; i < all->count * D; i += D)
            excess += all->y_variance[i] - cof_square(all->y[i]);
        if (excess > 0) hyper->noise.parameter->value[d] = IDLE_NOISE;
    }
}

cof_status cof_hyper_start(cof_hyper *hyper, const cof_rows *all, cof_random *random)
{
    const double unit = hyper->noise.response.unit;
    cof_kernel_start(hyper->kernel, hyper->node.K, all->count, all->mean, unit, hyper->theta);
    if (hyper->context->ranks) {
        cof_sum_ranks(hyper->context, hyper->size, hyper->theta);
        cof_scale(hyper->size, 1.0 / hyper->context->ranks->count, hyper->theta);
    }
    const bool has_latents = hyper->node.spec->dimension_count > 0;
    double share = has_latents ? all->noise : NOISE_OF_INPUTS;
    if (!has_latents) COF_TRY(cof_gp_survey(hyper, all, random, &share));
    write_parameters(hyper);
    cof_dispersion_start(&hyper->noise, share, false);
    release_idle_dimensions(hyper, all);
    return COF_OK;
}

void cof_hyper_read(cof_hyper *hyper)
{
    const double *next[] = {hyper->shape->value, hyper->variances->value};
    for (long i = 0; i < hyper->size; i++) {
        const long q = hyper->argument[i];
        hyper->theta[i] = q > 0 ? next[0][-1] : *next[hyper->is_variance[i]]++;
        if (q >= 0) hyper->theta[i] *= exp(hyper->ratios->value[q]);
    }
}

void cof_hyper_add_gradient(const cof_hyper *hyper, const double *d_theta)
{
    double *next[] = {hyper->shape->gradient, hyper->variances->gradient};
    for (long i = 0; i < hyper->size; i++) {
        const long q = hyper->argument[i];
        double *gradient = q > 0 ? next[0] - 1 : next[hyper->is_variance[i]]++;
        *gradient += d_theta[i] * (q < 0 ? 1 : exp(hyper->ratios->value[q]));
        if (q >= 0) hyper->ratios->gradient[q] += d_theta[i] * hyper->theta[i];
    }
}

cof_noise_run cof_hyper_noise(const cof_hyper *hyper, const cof_column_group *group)
{
    if (hyper->noise.parameter->spec.count == 1)
        return (cof_noise_run){0, 1, group->width, (double)group->D};
    return (cof_noise_run){group->first, group->width, 1, 1};
}

/* The prior's mean square of df / dx_q, by a second difference of the kernel. */
static double squared_slope(cof_hyper *hyper, long q)
{
    const double step = 0.01;
    double C[4];
    hyper->probe[q] = step;
    cof_covariance_cross(&hyper->covariance, 2, hyper->probe, 2, hyper->probe, C);
    hyper->probe[q] = 0;
    return fmax(C[0] - C[1] - C[2] + C[3], 0) / (step * step);
}

void cof_hyper_rescale(cof_hyper *hyper, double rows, double freedom, double *curvature)
{
    const long noises = hyper->noise.parameter->spec.count;
    const double D = (double)hyper->node.D;
    double precision = 0;
    for (long j = 0; j < noises; j++)
        precision += D / (double)noises / hyper->noise.parameter->value[j];
    cof_hyper_read(hyper);
    for (long q = 0; q < hyper->node.K; q++) {
        hyper->squared_slope[q] = squared_slope(hyper, q);
        curvature[q] = precision * hyper->squared_slope[q];
    }

    cof_dispersion_rescale(&hyper->noise, rows);
    cof_fill(hyper->variances->spec.count, sqrt(2 / (freedom * D)), hyper->variances->step);
    /* The layer below can absorb a hidden block's scale, so one variance stays and pins it. */
    if (hyper->node.spec->view == COF_NONE) hyper->variances->step[0] = 0;
    cof_fill(hyper->shape->spec.count, sqrt(2 / (freedom * D + rows)), hyper->shape->step);
    if (!hyper->ratios) return;
    const double information = (freedom * D + rows) / (2 * (double)hyper->node.K); /* of each */
    cof_fill(hyper->node.K, 1 / sqrt(hyper->ratios->spec.precision + information),
             hyper->ratios->step);
}

cof_status cof_hyper_publish(const cof_hyper *hyper, cof_archive *fit)
{
    const cof_node *node = &hyper->node;
    const cof_folder folder = cof_node_folder(node, fit);
    const long noises = hyper->noise.parameter->spec.count;
    cof_kernel_put(hyper->kernel, node->K, hyper->theta, &folder);
    if (noises == 0) return cof_archive_status(fit);
    COF_SCRATCH(scratch, hyper->context);
    double *noise = cof_doubles(&scratch, noises);
    COF_TRY(cof_arena_status(&scratch));
    for (long j = 0; j < noises; j++)
        noise[noises == node->D ? hyper->columns.order[j] : j] = hyper->noise.parameter->value[j];
    cof_dispersion_put(node, fit, noise);

    const double mean_noise = cof_sum(noises, noise) / (double)noises;
    const double ratio = sqrt(fmax(hyper->noise.response.unit / mean_noise - 1, 0));
    if (cof_likelihood_is_additive(&hyper->noise.likelihood) && ratio < LOW_SIGNAL_TO_NOISE &&
        node->spec->dimension_count > 0 && node->spec->view != COF_NONE)
        COF_FIT_WARN(fit,
                     "view '%s' ended with a signal-to-noise ratio of %.1f: noise explains %.0f%% "
                     "of it. If you expect less, try --restarts, or more latent dimensions or "
                     "inducing points",
                     node->view, ratio, 100 / (1 + ratio * ratio));
    return cof_archive_status(fit);
}
