#include "runtime/align/ratios.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/posterior.h"

#include <math.h>
#include <string.h>

/* All pairs are scored as if each view's rows had one covariance. Where they differ, as under gaps
 * or curved maps, each row's best candidates are scored again with their own. */
enum { CANDIDATES = 48, BATCH = 256 };

/* exp(shift' x - x' precision x / 2), whose integral is exp(log_mass) but for a constant. */
typedef struct {
    const double *precision, *shift; /* [Q,Q], [Q] */
    double log_mass;
} gaussian;

typedef struct {
    double *mean;    /* [rows,Q] */
    gaussian *of;    /* [rows]; neighbours share a precision that is the same */
    gaussian *alike; /* [rows] the same means, with the average covariance */
    bool differs;
} posteriors;

static cof_status not_definite(const cof_fit *fit)
{
    return COF_FAIL(fit->context,
                    "a row's posterior under '%s' has no spread, so rows cannot be matched by it",
                    fit->model->name);
}

/* The covariance is inverted unless `like`, which has the same one, is given. */
static cof_status make_gaussian(cof_arena *arena, const cof_fit *fit, const double *mean,
                                const double *covariance, const gaussian *like, double *logdet,
                                double *shift, gaussian *made)
{
    const long Q = fit->model->dimension_count;
    if (like) {
        made->precision = like->precision;
    } else {
        double *precision = cof_copy_doubles(arena, covariance, Q * Q);
        COF_TRY(cof_arena_status(arena));
        cof_add_diagonal(Q, 1e-10 * cof_trace(Q, covariance), precision);
        if (!cof_invert_spd(Q, precision, logdet)) return not_definite(fit);
        made->precision = precision;
    }
    cof_gemv(COF_N, Q, Q, 1, made->precision, mean, 0, shift);
    made->shift = shift;
    made->log_mass = (cof_dot(Q, shift, mean) + *logdet) / 2;
    return COF_OK;
}

static cof_status infer(cof_arena *arena, const cof_fit *fit, const cof_data *data, posteriors *all)
{
    const long N = data->rows, Q = fit->model->dimension_count;
    *all = (posteriors){cof_doubles(arena, N * Q), COF_NEW(arena, gaussian, N),
                        COF_NEW(arena, gaussian, N), false};
    if (!all->of || !all->alike) return COF_FAULT;
    double *shifts = cof_doubles(arena, 2 * N * Q), *average = cof_doubles(arena, Q * Q);
    double *last = cof_doubles(arena, Q * Q), logdet = 0;
    cof_inference inference;
    COF_TRY(cof_inference_open(arena, fit, data, &inference));
    inference.ignores_time = true;
    for (long first = 0; first < N; first += BATCH) {
        COF_SCRATCH(scratch, fit->context);
        cof_data batch;
        cof_row_posterior posterior;
        COF_TRY(cof_batch_of(&scratch, data, first, BATCH, COF_NONE, &batch));
        COF_TRY(cof_infer_rows(&scratch, &inference, &batch, true, &posterior));
        cof_copy(batch.rows * Q, posterior.mean, all->mean + first * Q);
        for (long n = first; n < first + batch.rows; n++) {
            const double *covariance = posterior.covariance + (n - first) * Q * Q;
            bool same = n > 0;
            for (long i = 0; same && i < Q * Q; i++) same = covariance[i] == last[i];
            all->differs |= n > 0 && !same;
            COF_TRY(make_gaussian(arena, fit, all->mean + n * Q, covariance,
                                  same ? &all->of[n - 1] : NULL, &logdet, shifts + n * Q,
                                  &all->of[n]));
            cof_copy(Q * Q, covariance, last);
            cof_axpy(Q * Q, 1 / (double)N, covariance, average);
        }
    }
    for (long n = 0; n < N; n++)
        COF_TRY(make_gaussian(arena, fit, all->mean + n * Q, average, n > 0 ? all->alike : NULL,
                              &logdet, shifts + (N + n) * Q, &all->alike[n]));
    return COF_OK;
}

/* L L' [Q,Q] is the precision given both rows. */
static bool factorise(long Q, const gaussian *a, const gaussian *b, const gaussian *prior,
                      double *L)
{
    for (long i = 0; i < Q * Q; i++) L[i] = a->precision[i] + b->precision[i] - prior->precision[i];
    return cof_cholesky(Q, L);
}

/* With u = L^-1 (shift_a - shift_0) and v = L^-1 shift_b, the log ratio is
 * |u + v|^2 / 2 - log |L| - mass_a - mass_b + mass_0: a product of two vectors [Q + 2]. */
static cof_status score_all(const cof_fit *fit, const posteriors of[2], const gaussian *prior,
                            const long *fold, long chosen, const cof_matching *matching)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, W = Q + 2;
    double *x = cof_doubles(&scratch, matching->A * W), *y = cof_doubles(&scratch, matching->B * W);
    double *L = cof_doubles(&scratch, Q * Q);
    COF_TRY(cof_arena_status(&scratch));
    if (!factorise(Q, of[0].alike, of[1].alike, prior, L)) return not_definite(fit);
    const double constant = prior->log_mass - cof_cholesky_logdet(Q, L) / 2;
    const gaussian *a = of[0].alike;
    for (long i = 0; i < matching->A; i++) {
        if (fold[i] != chosen) continue;
        double *u = x + i * W;
        for (long q = 0; q < Q; q++) u[q] = a->shift[q] - prior->shift[q];
        cof_solve_left(COF_N, Q, 1, L, u);
        u[Q] = cof_dot(Q, u, u) / 2 - a++->log_mass + constant;
        u[Q + 1] = 1;
    }
    for (long j = 0; j < matching->B; j++) {
        double *v = y + j * W;
        cof_copy(Q, of[1].alike[j].shift, v);
        cof_solve_left(COF_N, Q, 1, L, v);
        v[Q] = 1;
        v[Q + 1] = cof_dot(Q, v, v) / 2 - of[1].alike[j].log_mass;
    }
    return cof_matching_score(fit->context, matching, W, x, y, fold, chosen);
}

/* best [count]: the positions of the largest of row [B], which has at least so many. */
static void find_best(long B, const double *row, long count, long *best)
{
    for (long j = 0; j < B; j++) {
        long at = cof_min(j, count);
        for (; at > 0 && row[best[at - 1]] < row[j]; at--)
            if (at < count) best[at] = best[at - 1];
        if (at < count) best[at] = j;
    }
}

static void rescore_row(long Q, const gaussian *a, const posteriors *others, const gaussian *prior,
                        long B, double *L /* [Q + 1,Q] */, double *row)
{
    const long count = cof_min(CANDIDATES, B);
    long best[CANDIDATES];
    double *u = L + Q * Q;
    find_best(B, row, count, best);
    for (long k = 0; k < count; k++) {
        const gaussian *b = &others->of[best[k]];
        if (!factorise(Q, a, b, prior, L)) continue;
        for (long q = 0; q < Q; q++) u[q] = a->shift[q] + b->shift[q] - prior->shift[q];
        cof_solve_left(COF_N, Q, 1, L, u);
        row[best[k]] = (cof_dot(Q, u, u) - cof_cholesky_logdet(Q, L)) / 2 - a->log_mass -
                       b->log_mass + prior->log_mass;
    }
}

cof_status cof_log_ratios(const cof_fit *fit, const cof_data rows[2], const long *fold, long chosen,
                          const cof_matching *matching)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, B = matching->B;
    double *work = cof_doubles(&scratch, (Q + 1) * Q), *shift = cof_doubles(&scratch, Q),
           logdet = 0;
    cof_static_prior given;
    gaussian prior;
    posteriors of[2];
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_static_prior_of(&scratch, fit, &given));
    cof_syrk(COF_N, Q, Q, 1, given.L, 0, work);
    COF_TRY(make_gaussian(&scratch, fit, given.mean, work, NULL, &logdet, shift, &prior));
    for (int v = 0; v < 2; v++) COF_TRY(infer(&scratch, fit, &rows[v], &of[v]));
    COF_TRY(score_all(fit, of, &prior, fold, chosen, matching));
    const gaussian *a = of[0].of;
    for (long i = 0; (of[0].differs || of[1].differs) && i < matching->A; i++)
        if (fold[i] == chosen) rescore_row(Q, a++, &of[1], &prior, B, work, matching->P + i * B);
    return COF_OK;
}
