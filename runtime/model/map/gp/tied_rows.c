#include "runtime/model/map/gp/tied_rows.h"

enum { ROWS = COF_PSI_ROWS };

cof_status cof_tied_rows_init(cof_tied_rows *tied, cof_arena *arena, const cof_inducing *inducing,
                              long width)
{
    const long K = inducing->hyper->node.K, M = inducing->M, P = cof_whole_vectors(M);
    const long tallest = cof_max(cof_max(width, K + 2), P);
    *tied = (cof_tied_rows){.inducing = inducing,
                            .P = P,
                            .width = width,
                            .X = cof_doubles(arena, ROWS * (K + 2)),
                            .weights = cof_doubles(arena, 2 * K),
                            .Psi1 = cof_doubles(arena, ROWS * P),
                            .E = cof_doubles(arena, ROWS * P),
                            .right = cof_doubles(arena, tallest * P),
                            .points = cof_doubles(arena, M * cof_whole_vectors(K + 1)),
                            .by_row = cof_doubles(arena, ROWS * cof_whole_vectors(K + 1))};
    return cof_arena_status(arena);
}

static void multiply(const cof_tied_rows *tied, cof_product product)
{
    tied->inducing->hyper->kernel->psi->multiply(&product);
}

/* C [count,P] = the expected covariances at c times the variances. */
static void expect(cof_tied_rows *tied, long c, double *C)
{
    const cof_hyper *hyper = tied->inducing->hyper;
    const long K = hyper->node.K, M = tied->inducing->M, P = tied->P;
    const double *w = hyper->theta + 1, *Z = tied->inducing->Z->value;
    double *a = tied->weights + (c - 1) * K, *right = tied->right, *level = right + K * P;
    double log_norm = log(hyper->theta[0]);
    cof_fill((K + 1) * P, 0, right);
    cof_fill(P, 1, level + P);
    for (long q = 0; q < K; q++) {
        const double widening = 1 + (double)c * w[q] * tied->S[q];
        a[q] = w[q] / widening;
        log_norm -= log(widening) / 2;
        for (long m = 0; m < M; m++) {
            right[q * P + m] = COF_LOG2_E * a[q] * Z[m * K + q];
            level[m] -= right[q * P + m] * Z[m * K + q] / 2;
        }
    }
    for (double *x = tied->X; x < tied->X + tied->count * (K + 2); x += K + 2) {
        double square = 0;
#pragma omp simd reduction(+ : square)
        for (long q = 0; q < K; q++) square += a[q] * x[q] * x[q];
        x[K + 1] = COF_LOG2_E * (log_norm - square / 2);
    }
    multiply(tied, (cof_product){tied->count, P, K + 2, tied->X, K + 2, 1, right, C, P, false});
    hyper->kernel->psi->raise_two(tied->count * P, C);
}

void cof_tied_rows_load(cof_tied_rows *tied, const cof_rows *rows, long count, const long *listed)
{
    const long K = tied->inducing->hyper->node.K;
    tied->count = count;
    tied->S = rows->variance;
    for (long i = 0; i < count; i++) {
        cof_copy(K, rows->mean + listed[i] * K, tied->X + i * (K + 2));
        tied->X[i * (K + 2) + K] = 1;
    }
    expect(tied, 1, tied->Psi1);
    expect(tied, 2, tied->E);
}

void cof_tied_rows_accumulate(cof_tied_rows *tied, const double *Y, const cof_gp_statistics *sums)
{
    const long M = tied->inducing->M, P = tied->P, D = tied->width, N = tied->count;
    double *own = tied->right;
    sums->psi0[0] += (double)N * tied->inducing->hyper->theta[0];
    multiply(tied, (cof_product){D, P, N, Y, 1, D, tied->Psi1, own, P, false});
    for (long d = 0; d < D; d++) cof_axpy(M, 1, own + d * P, sums->YPsi1 + d * M);
    for (long m = 0; m < M; m += COF_MAX_LANES) { /* a band of the triangle */
        const long end = cof_min(m + COF_MAX_LANES, M);
        multiply(tied, (cof_product){end - m, end, N, tied->E + m, 1, P, tied->E, own, P, false});
        for (long i = m; i < end; i++) cof_axpy(i + 1, 1, own + (i - m) * P, sums->Psi2 + i * M);
    }
}

/* Copies A [count,M], times a factor, to where it can be a right operand. */
static const double *widen(const cof_tied_rows *tied, long count, double factor, const double *A)
{
    const long M = tied->inducing->M, P = tied->P;
    cof_fill(count * P, 0, tied->right);
    for (long i = 0; i < count; i++) cof_axpy(M, factor, A + i * M, tied->right + i * P);
    return tied->right;
}

/* T [count,P] is the gradient of the logarithms of what `expect` gave at c. */
static void expect_backprop(const cof_tied_rows *tied, long c, const double *T,
                            const cof_rows *rows, const long *listed, double *dZ, double *d_theta)
{
    const cof_hyper *hyper = tied->inducing->hyper;
    const long K = hyper->node.K, M = tied->inducing->M, P = tied->P, N = tied->count;
    const long L = cof_whole_vectors(K + 1);
    const double *a = tied->weights + (c - 1) * K, *Z = tied->inducing->Z->value;
    double *by_point = tied->right, d_a[K];
    multiply(tied, (cof_product){N, K + 1, M, T, P, 1, tied->points, tied->by_row, L, false});
    multiply(tied, (cof_product){K + 1, P, N, tied->X, 1, K + 2, T, by_point, P, false});
    cof_fill(K, 0, d_a);
    for (long n = 0; n < N; n++) {
        const double *x = tied->X + n * (K + 2), *sums = tied->by_row + n * L, total = sums[K];
        double *d_mean = rows->d_mean + listed[n] * K;
#pragma omp simd
        for (long q = 0; q < K; q++) {
            const double pull = sums[q] - total * x[q];
            d_mean[q] += a[q] * pull;
            d_a[q] += x[q] * pull / 2;
        }
    }
    const double total = cof_sum(M, by_point + K * P);
    d_theta[0] += total / hyper->theta[0];
    for (long q = 0; q < K; q++) {
        for (long m = 0; m < M; m++) {
            const double pull = by_point[q * P + m] - by_point[K * P + m] * Z[m * K + q];
            dZ[m * K + q] += a[q] * pull;
            d_a[q] += Z[m * K + q] * pull / 2;
        }
        const double w = hyper->theta[1 + q], S = tied->S[q], h = 1 / (1 + (double)c * w * S);
        const double d_widening = -h * (a[q] * d_a[q] + total / 2);
        d_theta[1 + q] += h * d_a[q] + (double)c * S * d_widening;
        rows->d_variance[q] += (double)c * w * d_widening;
    }
}

void cof_tied_rows_backprop(cof_tied_rows *tied, const cof_rows *rows, const long *listed,
                            const double *Y, const cof_gp_statistics *adjoint, double *dZ,
                            double *d_theta)
{
    const long K = tied->inducing->hyper->node.K, M = tied->inducing->M, P = tied->P;
    const long D = tied->width, N = tied->count, L = cof_whole_vectors(K + 1);
    for (long m = 0; m < M; m++) {
        cof_copy(K, tied->inducing->Z->value + m * K, tied->points + m * L);
        tied->points[m * L + K] = 1;
    }
    d_theta[0] += (double)N * adjoint->psi0[0];
    const double *right = widen(tied, D, 1, adjoint->YPsi1);
    multiply(tied, (cof_product){N, P, D, Y, D, 1, right, tied->Psi1, P, true});
    expect_backprop(tied, 1, tied->Psi1, rows, listed, dZ, d_theta);

    right = widen(tied, M, 2, adjoint->Psi2);
    cof_copy(N * P, tied->E, tied->Psi1);
    multiply(tied, (cof_product){N, P, M, tied->E, P, 1, right, tied->Psi1, P, true});
    expect_backprop(tied, 2, tied->Psi1, rows, listed, dZ, d_theta);
}
