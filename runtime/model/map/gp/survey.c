/* Trial kernels are scored on a random sample of the rows, whose close pairs reveal even a signal
 * that is too fast for the sample to follow. The score is the collapsed bound, with as many
 * inducing points as the map has, chosen by a pivoted Cholesky factorisation K = G'G + R:
 *
 *     -sum over columns of [ n log(y'(G'G + r I)^-1 y / n) + log|G'G + r I| + tr R / r ],
 *
 * at each column's best scale and the best of a few ratios r of noise to signal. */
#include "runtime/model/map/gp/survey.h"

#include "runtime/base/linalg.h"
#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"
#include "runtime/kernels/search.h"

#include <math.h>

enum { PERIOD_ROWS = 4096, COLUMNS = 16, EXACT_ROWS = 200, SPARSE_ROWS = 500 };

static const double RATIOS[] = {0.01, 0.1, 1, 5};
static const double EXHAUSTED = 1e-4; /* of the variance: a smaller pivot adds nothing */
static const double MARGIN = 4;       /* two nats */

typedef struct {
    cof_hyper *hyper;
    long n, D, M;
    double *X, *Y;         /* [rows,K], [rows,D]; the first n are scored */
    double *squares;       /* [D] of those */
    double *left, *G;      /* [n] the diagonal of R, [M,n] */
    double *A, *L, *B, *C; /* [M,M] G G' and a factor; [M,D] G Y and its solution */
    double variance;       /* the kernel's mean diagonal */
    double ratio;          /* the best r of the last score */
} survey;

/* Returns the rows of G. */
static long factorise(survey *self)
{
    const cof_covariance *covariance = &self->hyper->covariance;
    const long n = self->n, K = covariance->K;
    cof_covariance_diagonal(covariance, n, self->X, self->left);
    self->variance = cof_sum(n, self->left) / (double)n;
    long m = 0;
    for (; m < self->M; m++) {
        long pivot = 0;
        for (long i = 1; i < n; i++)
            if (self->left[i] > self->left[pivot]) pivot = i;
        if (!(self->left[pivot] > EXHAUSTED * self->variance)) break;
        double *g = self->G + m * n;
        cof_covariance_cross(covariance, 1, self->X + pivot * K, n, self->X, g);
        for (long j = 0; j < m; j++) self->C[j] = self->G[j * n + pivot];
        if (m > 0) cof_gemv(COF_T, m, n, -1, self->G, self->C, 1, g);
        g[pivot] = self->left[pivot];
        cof_scale(n, 1 / sqrt(g[pivot]), g);
        for (long i = 0; i < n; i++) self->left[i] -= g[i] * g[i];
    }
    return m;
}

/* The score at a noise variance s, less that of noise alone. */
static double gain_at(const survey *self, long m, double s)
{
    const long D = self->D;
    cof_copy(m * m, self->A, self->L);
    cof_add_diagonal(m, s, self->L);
    if (!cof_cholesky(m, self->L)) return -INFINITY;
    cof_copy(m * D, self->B, self->C);
    cof_solve_left(COF_N, m, D, self->L, self->C);
    const double cost =
        cof_cholesky_logdet(m, self->L) - (double)m * log(s) + cof_sum(self->n, self->left) / s;
    double gain = 0;
    for (long d = 0; d < D; d++) {
        double explained = 0;
        for (long j = 0; j < m; j++) explained += cof_square(self->C[j * D + d]);
        if (self->squares[d] > 0)
            gain -= (double)self->n * log1p(-explained / self->squares[d]) + cost;
    }
    return gain;
}

/* Never below 0, or a kernel that mimics noise would win wherever there is no signal. */
static double score(void *closure)
{
    survey *self = closure;
    double gains[COF_COUNT(RATIOS)] = {0}, best = 0;
    const long m = self->n > 0 ? factorise(self) : 0;
    cof_syrk(COF_N, m, self->n, 1, self->G, 0, self->A);
    cof_gemm(COF_N, COF_N, m, self->D, self->n, 1, self->G, self->Y, 0, self->B);
    for (long i = 0; m > 0 && i < COF_COUNT(RATIOS); i++)
        gains[i] = gain_at(self, m, RATIOS[i] * self->variance);
    cof_sum_ranks(self->hyper->context, COF_COUNT(RATIOS), gains);
    self->ratio = 0;
    for (long i = 0; i < COF_COUNT(RATIOS); i++)
        if (gains[i] > best) {
            best = gains[i];
            self->ratio = RATIOS[i];
        }
    return best;
}

/* Fills X and Y from the listed rows, and an even spread of the columns. */
static void gather(const survey *self, const cof_rows *all, long count, const long *listed)
{
    const long K = self->hyper->node.K, width = self->hyper->node.D, D = self->D;
    for (long i = 0; i < count; i++) cof_copy(K, all->mean + listed[i] * K, self->X + i * K);
    for (long d = 0; d < D; d++) {
        const double *y = all->y + d * width / D;
        double mean = 0, seen = 0;
        for (long i = 0; i < count; i++)
            if (!isnan(y[listed[i] * width])) mean += (y[listed[i] * width] - mean) / ++seen;
        for (long i = 0; i < count; i++) {
            self->Y[i * D + d] = isnan(y[listed[i] * width]) ? 0 : y[listed[i] * width] - mean;
            if (i < self->n) self->squares[d] += cof_square(self->Y[i * D + d]);
        }
    }
}

cof_status cof_gp_survey(cof_hyper *hyper, const cof_rows *all, cof_random *random,
                         double *noise_share)
{
    COF_SCRATCH(scratch, hyper->context);
    long *present = COF_NEW(&scratch, long, all->count),
         *listed = COF_NEW(&scratch, long, all->count);
    COF_TRY(cof_arena_status(&scratch));
    const long count = cof_columns_present(&hyper->columns, all, present);
    cof_random shuffler = cof_random_seeded(0, (uint64_t)all->start);
    cof_random_order(&shuffler, count, listed);
    for (long i = 0; i < count; i++) listed[i] = present[listed[i]];

    const long inducing = hyper->node.spec->inducing, K = hyper->node.K;
    const bool is_sparse = inducing > 0 && inducing < EXACT_ROWS;
    const long rows = cof_min(count, PERIOD_ROWS), D = cof_min(hyper->node.D, COLUMNS);
    const long n = cof_min(count, is_sparse ? SPARSE_ROWS : EXACT_ROWS),
               M = is_sparse ? cof_min(inducing, n) : n;
    survey self = {hyper,
                   n,
                   D,
                   M,
                   .X = cof_doubles(&scratch, rows * K),
                   .Y = cof_doubles(&scratch, rows * D),
                   .squares = cof_doubles(&scratch, D),
                   .left = cof_doubles(&scratch, n),
                   .G = cof_doubles(&scratch, M * n),
                   .A = cof_doubles(&scratch, M * M),
                   .L = cof_doubles(&scratch, M * M),
                   .B = cof_doubles(&scratch, M * D),
                   .C = cof_doubles(&scratch, M * D)};
    COF_TRY(cof_agree(hyper->context, cof_arena_status(&scratch)));
    gather(&self, all, rows, listed);

    /* Down to about the distance between neighbours. */
    const int rungs = (int)log2(1 + (double)cof_most_of_ranks(hyper->context, count) / 2);
    const cof_kernel_search search = {
        hyper->context, hyper->kernel, K,     hyper->theta, rows,   D,
        self.X,         self.Y,        score, &self,        MARGIN, rungs};
    COF_TRY(cof_kernel_search_run(&search, all->start > 0 ? random : NULL));
    if (score(&self) > MARGIN) *noise_share = self.ratio / (1 + self.ratio);
    return COF_OK;
}
