#include "runtime/analyse/leverage.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

enum { SUSPECTS = 5, QUANTILE_ROWS = 1024 };

/* A Laplace prior's own draws passed COF_OUTLYING in 1 of 27 fits. */
static const double OUTLYING_IN_LONG_TAILS = 20;

void cof_rough_quantiles(long N, const double *x, long wanted, double *shares)
{
    double some[QUANTILE_ROWS];
    long order[QUANTILE_ROWS];
    const long count = cof_min(N, QUANTILE_ROWS);
    for (long i = 0; i < count; i++) some[i] = x[i * N / count];
    cof_sort_order(count, some, order);
    for (long i = 0; i < wanted; i++) shares[i] = some[order[(long)(shares[i] * (double)count)]];
}

/* The latents of all the training rows, on the K dimensions that are used. */
typedef struct {
    long N, K;
    long *dimension;        /* [K] */
    double *center, *doubt; /* [K] the mean, and the mean posterior variance */
    double *x, *direction;  /* [K] scratch */
    double *score;          /* [N] scratch */
    bool *outlying;         /* [N] */
    bool *driven;           /* [K] the dimensions nearest to their directions */
} cloud;

static void take_row(const cof_fit *fit, cloud *rows, long n)
{
    for (long k = 0; k < rows->K; k++)
        rows->x[k] =
            fit->mean[n * fit->model->dimension_count + rows->dimension[k]] - rows->center[k];
}

/* Marks a few far rows if they hold most of the variance along rows->direction. */
static void check_direction(const cof_fit *fit, cloud *rows, long nearest)
{
    const long N = rows->N;
    double *score = rows->score, doubt = 0, far = 0, middle = 0.5, upper = 0.8;
    for (long n = 0; n < N; n++) {
        take_row(fit, rows, n);
        score[n] = cof_dot(rows->K, rows->x, rows->direction);
    }
    for (long k = 0; k < rows->K; k++) doubt += rows->doubt[k] * cof_square(rows->direction[k]);
    cof_rough_quantiles(N, score, 1, &middle);
    for (long n = 0; n < N; n++) score[n] = cof_square(score[n] - middle);
    cof_rough_quantiles(N, score, 1, &upper);
    const cof_prior prior = cof_latent_of(fit->model, rows->dimension[nearest])->prior;
    const bool long_tails = cof_priors[prior].has_long_tails;
    /* 1.642 is that quantile of chi-square, which is steadier than the median. */
    const double bar =
        cof_square(long_tails ? OUTLYING_IN_LONG_TAILS : COF_OUTLYING) * (upper / 1.642 + doubt);
    long count = 0;
    for (long n = 0; n < N; n++) {
        count += score[n] > bar;
        far += score[n] > bar ? score[n] : 0;
    }
    if (count == 0 || count > cof_max(2, N / 20) || far < 0.5 * cof_sum(N, score)) return;
    for (long n = 0; n < N; n++) rows->outlying[n] |= score[n] > bar;
    rows->driven[nearest] = true;
}

/* A rotation may spread an outlier over several dimensions, so the directions that are tried are
 * those in which the rows of highest leverage stand out most: S^-1 x for the scatter matrix S. */
cof_status cof_find_leverage(cof_arena *arena, const cof_fit *fit, const bool *used, cof_names *ids,
                             cof_names *driven)
{
    const long N = fit->rows, Q = fit->model->dimension_count;
    cloud rows = {.N = N,
                  .dimension = COF_NEW(arena, long, Q),
                  .center = cof_doubles(arena, Q),
                  .doubt = cof_doubles(arena, Q),
                  .x = cof_doubles(arena, Q),
                  .direction = cof_doubles(arena, Q),
                  .score = cof_doubles(arena, N),
                  .outlying = COF_NEW(arena, bool, N),
                  .driven = COF_NEW(arena, bool, Q)};
    double *scatter = cof_doubles(arena, Q * Q), *leverage = cof_doubles(arena, N);
    *ids = (cof_names){0, COF_NEW(arena, const char *, N)};
    *driven = (cof_names){0, COF_NEW(arena, const char *, Q)};
    COF_TRY(cof_arena_status(arena));
    for (long q = 0; q < Q; q++)
        if (used[q]) rows.dimension[rows.K++] = q;
    const long K = rows.K;
    if (K == 0 || N < 2 * K + 15) return COF_OK; /* some direction would single out any row */

    for (long n = 0; n < N; n++)
        for (long k = 0; k < K; k++) {
            rows.center[k] += fit->mean[n * Q + rows.dimension[k]] / (double)N;
            rows.doubt[k] += fit->variance[n * Q + rows.dimension[k]] / (double)N;
        }
    for (long n = 0; n < N; n++) {
        take_row(fit, &rows, n);
        for (long k = 0; k < K; k++) cof_axpy(K, rows.x[k], rows.x, scatter + k * K);
    }
    for (long k = 0; k < K; k++)
        scatter[k * K + k] += (double)N * rows.doubt[k] / cof_square(COF_OUTLYING);
    double *inverse = scatter;
    if (!cof_invert_spd(K, inverse, NULL)) return COF_OK;
    for (long n = 0; n < N; n++) {
        take_row(fit, &rows, n);
        for (long k = 0; k < K; k++) leverage[n] += rows.x[k] * cof_dot(K, inverse + k * K, rows.x);
    }
    for (long suspect = 0; suspect < SUSPECTS; suspect++) {
        long top = 0, nearest = 0;
        for (long n = 0; n < N; n++)
            if (rows.outlying[top] || (!rows.outlying[n] && leverage[n] > leverage[top])) top = n;
        leverage[top] = 0;
        take_row(fit, &rows, top);
        cof_gemv(COF_N, K, K, 1, inverse, rows.x, 0, rows.direction);
        for (long k = 0; k < K; k++)
            if (rows.x[k] * rows.direction[k] > rows.x[nearest] * rows.direction[nearest])
                nearest = k;
        check_direction(fit, &rows, nearest);
    }
    for (long n = 0; n < N; n++)
        if (rows.outlying[n]) ids->names[ids->count++] = fit->ids[n];
    for (long k = 0; k < K; k++)
        if (rows.driven[k])
            driven->names[driven->count++] =
                cof_dimension_name(fit->model, arena, rows.dimension[k]);
    return cof_arena_status(arena);
}
