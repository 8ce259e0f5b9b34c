/* E log p(y | f(x)) for a fitted GP map whose likelihood is not normal, over the points of
 * signs.h. */
#include "runtime/base/linalg.h"
#include "runtime/model/map/gp/map.h"
#include "runtime/model/map/signs.h"

typedef struct {
    const cof_gp_fitted *map;
    cof_covariance covariance;
    double *x, *dx;    /* [K] */
    double *k, *dk;    /* [M] */
    double *projected; /* [groups,M] basis k */
    double *shrunk;    /* [D,M] that over eigenvalue + 1 */
    double *f[4];      /* [D] the mean, the variance, and their gradients */
} evaluator;

/* The value at x; with `differentiate`, its gradient too. */
static double evaluate(const evaluator *self, const cof_rows *row, bool differentiate)
{
    const cof_gp_fitted *map = self->map;
    const long M = map->M, D = map->base.node.D;
    double own = 0;
    cof_covariance_cross(&self->covariance, 1, self->x, M, map->Z, self->k);
    cof_covariance_diagonal(&self->covariance, 1, self->x, &own);
    cof_copy(D, map->intercept, self->f[0]);
    cof_gemv(COF_N, D, M, 1, map->weights, self->k, 1, self->f[0]);
    cof_gemv(COF_N, map->groups * M, M, 1, map->basis, self->k, 0, self->projected);
    for (long d = 0; d < D; d++) {
        const long at = map->group[d] * M;
        for (long i = 0; i < M; i++)
            self->shrunk[d * M + i] = self->projected[at + i] / (map->eigenvalues[at + i] + 1);
        self->f[1][d] = fmax(own - cof_dot(M, self->shrunk + d * M, self->projected + at), 0);
    }
    const cof_likelihood likelihood = cof_likelihood_at(&map->base.likelihood, row->offsets, 0);
    const double value =
        cof_likelihood_expect(&likelihood, row->y, self->f[0], self->f[1], self->f[2], self->f[3]);
    if (!differentiate) return value;

    cof_fill(map->groups * M, 0, self->projected);
    for (long d = 0; d < D; d++)
        cof_axpy(M, -2 * self->f[3][d], self->shrunk + d * M, self->projected + map->group[d] * M);
    cof_gemv(COF_T, D, M, 1, map->weights, self->f[2], 0, self->dk);
    cof_gemv(COF_T, map->groups * M, M, 1, map->basis, self->projected, 1, self->dk);
    own = cof_sum(D, self->f[3]);
    cof_fill(map->base.node.K, 0, self->dx);
    cof_covariance_cross_backprop(&self->covariance, 1, self->x, M, map->Z, self->dk, self->dx,
                                  NULL, NULL);
    cof_covariance_diagonal_backprop(&self->covariance, 1, self->x, &own, self->dx, NULL);
    return value;
}

static double average(const evaluator *self, const cof_rows *row, long points)
{
    const long K = self->map->base.node.K;
    double value = 0;
    for (long point = 0; point < points; point++) {
        for (long k = 0; k < K; k++)
            self->x[k] =
                row->mean[k] + (row->variance ? cof_sign_of(point, k) * sqrt(row->variance[k]) : 0);
        value += evaluate(self, row, row->d_mean != NULL) / (double)points;
        if (!row->d_mean) continue;
        cof_axpy(K, 1 / (double)points, self->dx, row->d_mean);
        for (long k = 0; row->d_variance && row->variance && k < K; k++)
            if (row->variance[k] > 0)
                row->d_variance[k] += self->dx[k] * cof_sign_of(point, k) /
                                      (2 * sqrt(row->variance[k]) * (double)points);
    }
    return value;
}

cof_status cof_gp_cubature(const cof_map *map, cof_context *context, const cof_rows *rows,
                           double *value)
{
    const cof_gp_fitted *fitted = (const cof_gp_fitted *)map;
    const long K = map->node.K, D = map->node.D, M = fitted->M;
    COF_SCRATCH(scratch, context);
    evaluator self = {.map = fitted,
                      .x = cof_doubles(&scratch, K),
                      .dx = cof_doubles(&scratch, K),
                      .k = cof_doubles(&scratch, M),
                      .dk = cof_doubles(&scratch, M),
                      .projected = cof_doubles(&scratch, fitted->groups * M),
                      .shrunk = cof_doubles(&scratch, D * M)};
    for (long i = 0; i < COF_COUNT(self.f); i++) self.f[i] = cof_doubles(&scratch, D);
    COF_TRY(
        cof_covariance_init(&self.covariance, &scratch, map->node.spec->kernel, K, fitted->theta));
    if (rows->d_mean) cof_fill(rows->count * K, 0, rows->d_mean);
    if (rows->d_mean && rows->d_variance) cof_fill(rows->count * K, 0, rows->d_variance);
    const long points = cof_sign_points(map, rows);
    for (long n = 0; n < rows->count; n++) {
        const cof_rows row = cof_rows_slice(rows, K, D, n, 1);
        value[n] = average(&self, &row, points);
    }
    return COF_OK;
}
