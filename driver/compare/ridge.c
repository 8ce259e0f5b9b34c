/* With X = U diag(s) V', the fitted values are H Y for H = 11'/N + U diag(s^2 / (s^2 + penalty))
 * U'. Leaving out a block b of rows gives it the errors (I - H_bb)^-1 (Y - H Y)_b, so one
 * decomposition serves every block and every penalty. */
#include "driver/compare/ridge.h"

#include "runtime/base/linalg.h"
#include "runtime/base/moments.h"
#include "runtime/base/vector.h"

#include <math.h>

/* The penalties fall from 100 times the largest s^2, which predicts the mean, by factors of 2 to
 * 1e-9 of it, which is least squares. */
enum { PENALTIES = 38 };
static const double FIRST_PENALTY = 100;

/* A block costs its cube, so a larger cluster is left out in pieces. */
enum { MOST_BLOCK_ROWS = 256 };

typedef struct {
    long N, R, D;
    long *order;            /* [N] the problem's rows by cluster; the arrays below follow it */
    long *cluster;          /* [N] */
    double *U, *s, *V;      /* [N,R], [R], and [R,K] a right singular vector a row */
    double *Y, *UtY;        /* [N,D] standardised, and [R,D] */
    double *seen;           /* [N,D] standardised, with its gaps */
    cof_column_moments own; /* of the targets */
} ridge;

/* A gap counts as the mean. That would shrink the weights by the share of the cells that are
 * observed, so those are divided by it. */
static void standardise_targets(ridge *self, const matrix *Y)
{
    const long N = self->N, D = self->D;
    for (long d = 0; d < D; d++) {
        const double sd = sqrt(self->own.variance[d]), count = self->own.count[d];
        if (count == 0) self->own.mean[d] = NAN;
        for (long n = 0, i = d; n < N; n++, i += D) {
            self->seen[i] =
                sd > 0 ? (Y->values[self->order[n] * D + d] - self->own.mean[d]) / sd : NAN;
            self->Y[i] = isnan(self->seen[i]) ? 0 : self->seen[i] * (double)N / count;
        }
    }
}

static cof_status decompose(cof_arena *arena, const ridge_problem *problem, ridge *self)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = problem->X->rows, K = problem->X->width, D = problem->Y->width,
               R = cof_min(N, K);
    *self = (ridge){.N = N,
                    .R = R,
                    .D = D,
                    .order = COF_NEW(arena, long, N),
                    .cluster = COF_NEW(arena, long, N),
                    .U = cof_doubles(arena, N * R),
                    .s = cof_doubles(arena, R),
                    .V = cof_doubles(arena, R * K),
                    .Y = cof_doubles(arena, N * D),
                    .UtY = cof_doubles(arena, R * D),
                    .seen = cof_doubles(arena, N * D)};
    double *keys = cof_doubles(&scratch, N), *X = cof_doubles(&scratch, N * K);
    if (scratch.failed || arena->failed) return COF_FAULT;
    for (long n = 0; n < N; n++) keys[n] = (double)problem->cluster[n];
    cof_sort_order(N, keys, self->order);
    for (long n = 0; n < N; n++) {
        self->cluster[n] = problem->cluster[self->order[n]];
        cof_copy(K, problem->X->values + self->order[n] * K, X + n * K);
    }
    if (!cof_svd(N, K, X, self->U, self->s, self->V))
        return COF_FAIL(arena->context, "the predictors have no singular value decomposition");
    COF_TRY(cof_measure_columns(arena, N, D, problem->Y->values, &self->own));
    standardise_targets(self, problem->Y);
    cof_gemm(COF_T, COF_N, R, D, N, 1, self->U, self->Y, 0, self->UtY);
    return COF_OK;
}

/* Replaces the residuals [count,D] of the rows from `first` by their errors when left out. */
static bool leave_out(const ridge *self, const double *kept, long first, long count, double *work,
                      double *residual)
{
    const long R = self->R;
    double *root = work, *rest = work + count * R;
    for (long i = 0; i < count * R; i++) root[i] = self->U[first * R + i] * sqrt(kept[i % R]);
    if (count == 1) {
        const double left = 1 - 1 / (double)self->N - cof_dot(R, root, root);
        cof_scale(self->D, 1 / left, residual);
        return left > 0;
    }
    cof_fill(count * count, -1 / (double)self->N, rest);
    cof_add_diagonal(count, 1, rest);
    cof_syrk(COF_N, count, R, -1, root, 1, rest); /* I - H_bb */
    if (!cof_cholesky(count, rest)) return false;
    cof_cholesky_solve(count, self->D, rest, residual);
    return true;
}

/* loss [D] is each column's mean squared error over its left-out cells, in standard units. */
static cof_status left_out_loss(cof_context *context, const ridge *self, double penalty,
                                double *loss)
{
    COF_SCRATCH(scratch, context);
    const long N = self->N, R = self->R, D = self->D;
    const long most = cof_min(MOST_BLOCK_ROWS, cof_max(N / 2, 1));
    double *kept = cof_doubles(&scratch, R), *work = cof_doubles(&scratch, most * (R + most));
    double *shrunk = cof_copy_doubles(&scratch, self->UtY, R * D);
    double *error = cof_copy_doubles(&scratch, self->Y, N * D);
    COF_TRY(cof_arena_status(&scratch));
    for (long r = 0; r < R; r++) {
        kept[r] = cof_square(self->s[r]) / (cof_square(self->s[r]) + penalty);
        cof_scale(D, kept[r], shrunk + r * D);
    }
    cof_gemm(COF_N, COF_N, N, D, R, -1, self->U, shrunk, 1, error); /* Y - H Y */
    bool solved = true;
    for (long first = 0, end = 1; solved && first < N; first = end++) {
        while (end < cof_min(N, first + most) && self->cluster[end] == self->cluster[first]) end++;
        solved = leave_out(self, kept, first, end - first, work, error + first * D);
    }
    cof_fill(D, solved ? 0 : INFINITY, loss);
    for (long i = 0; solved && i < N * D; i++)
        if (!isnan(self->seen[i]))
            loss[i % D] +=
                cof_square(self->seen[i] - self->Y[i] + error[i]) / self->own.count[i % D];
    return COF_OK;
}

cof_status ridge_fit(cof_arena *arena, const ridge_problem *problem, cof_readout *readout,
                     double *penalty)
{
    COF_SCRATCH(scratch, arena->context);
    ridge self;
    COF_TRY(decompose(&scratch, problem, &self));
    const long R = self.R, D = self.D;
    double *loss = cof_doubles(&scratch, D);
    *readout = (cof_readout){R, cof_copy_doubles(arena, self.V, R * problem->X->width),
                             cof_doubles(arena, R * D), cof_copy_doubles(arena, self.own.mean, D),
                             cof_doubles(arena, D)};
    if (scratch.failed || arena->failed) return COF_FAULT;

    double least = INFINITY;
    *penalty = 1;
    for (int i = 0; i < PENALTIES; i++) {
        const double trial = ldexp(FIRST_PENALTY * fmax(cof_square(self.s[0]), 1), -i);
        COF_TRY(left_out_loss(arena->context, &self, trial, loss));
        if (!(cof_sum(D, loss) < least)) continue;
        least = cof_sum(D, loss);
        *penalty = trial;
        for (long d = 0; d < D; d++) readout->variance[d] = loss[d] * self.own.variance[d];
    }

    /* diag(s / (s^2 + penalty)) U'Y, in the columns' units */
    for (long i = 0; i < R * D; i++)
        readout->weights[i] = self.s[i / D] / (cof_square(self.s[i / D]) + *penalty) * self.UtY[i] *
                              sqrt(self.own.variance[i % D]);
    return COF_OK;
}
