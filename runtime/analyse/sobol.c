#include "runtime/analyse/sobol.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/outliers.h"

#include <math.h>

enum { FEWEST_PAIRS = 256, MOST_PAIRS = 1024, CELLS = 1 << 17 };

double *cof_sobol_variances(cof_arena *arena, const cof_fit *fit)
{
    const long Q = fit->model->dimension_count;
    double *mean = cof_doubles(arena, Q), *variance = cof_doubles(arena, Q);
    if (!mean || !variance) return NULL;
    if (fit->model->objective == COF_LOGLIK)
        cof_fill(Q, 1, variance); /* the prior's, which the rows match at a maximum */
    else
        cof_fit_latent_moments(fit, mean, variance);
    return variance;
}

/* Among latents it is the model's; among inputs, the exemplars'. Centres X [A,K]. */
static void argument_covariance(const cof_fit *fit, const cof_node *node, const double *variance,
                                long A, double *X, double *covariance)
{
    const long K = node->K, Q = fit->model->dimension_count;
    const long latents = node->spec->dimension_count, *dimension = node->spec->dimensions;
    for (long k = 0; k < K; k++) {
        double sum = 0;
        for (long a = 0; a < A; a++) sum += X[a * K + k];
        for (long a = 0; a < A; a++)
            X[a * K + k] = k < latents ? 0 : X[a * K + k] - sum / (double)A;
    }
    cof_syrk(COF_T, K, A, 1 / (double)A, X, 0, covariance);
    for (long k = 0; k < latents; k++)
        for (long l = 0; l < latents; l++) {
            const long q = dimension[k], r = dimension[l];
            covariance[k * K + l] = fit->correlation[q * Q + r] * sqrt(variance[q] * variance[r]);
        }
}

void cof_stabilise(const cof_node *node, double *mean, double *variance)
{
    const cof_slot *view = &node->model->slots[node->spec->view];
    if (view->cuts[node->spec->cut].content != COF_COUNTS) return;
    for (long d = 0; d < node->D; d++) {
        if (variance) variance[d] /= cof_square(1 + mean[d]);
        mean[d] = log1p(mean[d]);
    }
}

/* fitted [R,D] = E[y | x] at X [R,K]. Adds the mean of Var[y | x] to noise [D], unless NULL. */
static cof_status fitted_means(const cof_sobol *spread, const double *X, double *fitted,
                               double *noise)
{
    const cof_map *map = spread->map;
    const long D = map->node.D;
    const cof_rows rows = {.count = spread->pairs, .mean = X};
    COF_TRY(map->kind->predict(map, spread->context, &rows, fitted, NULL));

    COF_SCRATCH(scratch, spread->context);
    double *variance = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));
    for (long r = 0; r < spread->pairs; r++) {
        cof_fill(D, 0, variance);
        cof_likelihood_moments(&map->likelihood, fitted + r * D, variance);
        cof_stabilise(&map->node, fitted + r * D, variance);
        if (noise) cof_axpy(D, 1 / (double)spread->pairs, variance, noise);
    }
    return COF_OK;
}

/* Fills X [R,K] from all [A,K], taking every row once before any twice. */
static void draw_rows(cof_random *random, long A, long K, const double *all, long R, long *order,
                      double *X)
{
    for (long r = 0; r < R; r++) {
        if (r % A == 0) cof_random_order(random, A, order);
        cof_copy(K, all + order[r % A] * K, X + r * K);
    }
}

/* A column's variance is what the model gives it. Where the noise was fitted, it is no less than
 * that of the column's cells, which a view that lacks rows may understate; unless the model takes
 * some of them for outliers. */
static cof_status total_columns(const cof_fit *fit, const cof_sobol *spread)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_node *node = &spread->map->node;
    const cof_variances *columns = &spread->columns;
    const long D = node->D;
    const double *observed = NULL;
    bool *shuffled = COF_NEW(&scratch, bool, node->K);
    COF_TRY(cof_arena_status(&scratch));
    for (long k = 0; k < node->K; k++) shuffled[k] = true;
    COF_TRY(cof_sobol_of(spread, shuffled, columns->total));
    cof_axpy(D, 1, columns->noise, columns->total);
    cof_fill(D, 1, columns->weight);
    if (spread->map->likelihood.family->support != COF_NUMBERS) return COF_OK;

    COF_TRY(cof_node_load(node, &scratch, fit->archive, &COF_COLUMN_VARIANCE, &observed));
    if (cof_map_is_robust(spread->map)) observed = cof_copy_doubles(&scratch, columns->total, D);
    COF_TRY(cof_arena_status(&scratch));
    const bool pooled = node->spec->noise == COF_NOISE_ISOTROPIC;
    const double excess = cof_sum(D, columns->total) / fmax(cof_sum(D, observed), 1e-300);
    for (long d = 0; d < D; d++) {
        columns->total[d] =
            pooled ? fmax(1, excess) * observed[d] : fmax(columns->total[d], observed[d]);
        if (!pooled) columns->weight[d] = columns->total[d] > 0 ? 1 / columns->total[d] : 0;
    }
    return COF_OK;
}

cof_status cof_sobol_open(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                          const cof_map *map, cof_sobol *spread)
{
    const long A = exemplars->count, K = map->node.K, D = map->node.D;
    const bool closed = map->kind->spread;
    const long R = closed ? 0 : cof_max(FEWEST_PAIRS, cof_min(MOST_PAIRS, CELLS / (D + 1)));
    *spread = (cof_sobol){
        .map = map,
        .context = fit->context,
        .covariance = closed ? cof_doubles(arena, K * K) : NULL,
        .pairs = R,
        .X = cof_doubles(arena, R * K),
        .other = cof_doubles(arena, R * K),
        .fitted = cof_doubles(arena, R * D),
        .columns = {cof_doubles(arena, D), cof_doubles(arena, D), cof_doubles(arena, D)}};
    const double *variance = cof_sobol_variances(arena, fit);
    double *all = cof_doubles(arena, A * K);
    long *order = COF_NEW(arena, long, A);
    COF_TRY(cof_arena_status(arena));
    cof_node_arguments(&map->node, &exemplars->inputs, 0, A, exemplars->mean, all);
    if (closed) {
        argument_covariance(fit, &map->node, variance, A, all, spread->covariance);
        cof_likelihood_moments(&map->likelihood, spread->columns.total, spread->columns.noise);
        return total_columns(fit, spread);
    }
    cof_random random = cof_random_seeded(0, 0);
    draw_rows(&random, A, K, all, R, order, spread->X);
    draw_rows(&random, A, K, all, R, order, spread->other);
    COF_TRY(fitted_means(spread, spread->X, spread->fitted, spread->columns.noise));
    return total_columns(fit, spread);
}

cof_status cof_sobol_of(const cof_sobol *spread, const bool *shuffled, double *change)
{
    COF_SCRATCH(scratch, spread->context);
    const long R = spread->pairs, K = spread->map->node.K, D = spread->map->node.D;
    double *X = cof_doubles(&scratch, R * K), *moved = cof_doubles(&scratch, R * D);
    double *own = cof_doubles(&scratch, K * K);
    COF_TRY(cof_arena_status(&scratch));
    if (spread->covariance) {
        for (long i = 0; i < K * K; i++)
            own[i] = shuffled[i / K] && shuffled[i % K] ? spread->covariance[i] : 0;
        spread->map->kind->spread(spread->map, own, change);
        return COF_OK;
    }
    for (long i = 0; i < R * K; i++) X[i] = shuffled[i % K] ? spread->other[i] : spread->X[i];
    COF_TRY(fitted_means(spread, X, moved, NULL));
    cof_fill(D, 0, change);
    for (long r = 0; r < R; r++)
        for (long d = 0; d < D; d++)
            change[d] += cof_square(moved[r * D + d] - spread->fitted[r * D + d]);
    cof_scale(D, 0.5 / (double)R, change);
    return COF_OK;
}

cof_status cof_sobol_between(const cof_sobol *spread, const cof_points *from, const cof_points *to,
                             double *change)
{
    COF_SCRATCH(scratch, spread->context);
    const cof_node *node = &spread->map->node;
    const long R = from->count, D = node->D;
    double *X = cof_doubles(&scratch, 2 * R * node->K), *fitted = cof_doubles(&scratch, 2 * R * D);
    COF_TRY(cof_arena_status(&scratch));
    cof_node_arguments(node, from->data, from->first, R, from->mean, X);
    cof_node_arguments(node, to->data, to->first, R, to->mean, X + R * node->K);
    cof_sobol both = *spread;
    both.pairs = 2 * R;
    COF_TRY(fitted_means(&both, X, fitted, NULL));
    cof_fill(D, 0, change);
    for (long i = 0; i < R * D; i++) change[i % D] += cof_square(fitted[i] - fitted[R * D + i]);
    cof_scale(D, 0.5 / (double)R, change);
    return COF_OK;
}
