#include "runtime/train/marginal/coordinates.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/kinds.h"

#include <math.h>

static const double CORRELATION_RIDGE = 1e-6; /* keeps Phi invertible */

static long noise_size(const cof_marginal_term *term)
{
    if (term->noise == COF_NOISE_FULL) return term->D * term->D;
    return term->noise == COF_NOISE_DIAGONAL ? term->D : 1;
}

/* Which entry of s a column has. */
static long noise_index(const cof_marginal_term *term, long d)
{
    return term->noise == COF_NOISE_DIAGONAL ? d : 0;
}

static bool is_correlated(const cof_ml_problem *problem, long q)
{
    return cof_latent_of(problem->model, q)->prior == COF_PRIOR_CORRELATED;
}

static void mark_free(const cof_ml_coordinates *self)
{
    const cof_ml_problem *problem = self->problem;
    const long Q = problem->Q;
    for (long i = 0; i < self->F_at; i++) self->free[i] = true;
    for (long s = 0; s < problem->term_count; s++) {
        const long D = problem->terms[s].D;
        for (long i = 0; problem->terms[s].noise == COF_NOISE_FULL && i < D * D; i++)
            self->free[self->noise_at[s] + i] = i % D <= i / D;
    }
    for (long i = 0; i < Q; i++)
        for (long j = 0; j < Q; j++) {
            if (problem->fits_Phi)
                self->free[self->F_at + i * Q + j] = is_correlated(problem, i) && j <= i &&
                                                     j >= cof_latent_of(problem->model, i)->offset;
            self->free[self->A_at + i * Q + j] = cof_dimension_within(problem->model, j, i);
        }
}

cof_status cof_ml_coordinates_init(cof_ml_coordinates *self, cof_arena *arena,
                                   const cof_ml_problem *problem)
{
    const long Q = problem->Q;
    *self = (cof_ml_coordinates){.problem = problem,
                                 .weights_at = COF_NEW(arena, long, problem->term_count),
                                 .noise_at = COF_NEW(arena, long, problem->term_count),
                                 .A = cof_doubles(arena, Q * Q)};
    COF_TRY(cof_arena_status(arena));
    long work = 0;
    for (long s = 0; s < problem->term_count; s++) {
        const cof_marginal_term *term = &problem->terms[s];
        const long weights = (term->K + term->rank) * term->D;
        self->weights_at[s] = self->F_at;
        self->noise_at[s] = self->F_at + weights;
        self->F_at += weights + noise_size(term);
        work = cof_max(work, cof_max(weights, 2 * noise_size(term)));
    }
    self->A_at = self->F_at + (problem->fits_Phi ? Q * Q : 0);
    self->n = self->A_at + Q * Q;
    self->free = COF_NEW(arena, bool, self->n);
    self->weights = cof_doubles(arena, work);
    self->work = cof_doubles(arena, work);
    COF_TRY(cof_arena_status(arena));
    mark_free(self);
    return COF_OK;
}

/* weights [K + rank, D]: the term's rows of W, and then its design times B. */
static void gather_weights(const cof_ml_problem *problem, const cof_marginal_term *term,
                           const double *W, const double *B, double *weights)
{
    const long D = term->D, stride = problem->D;
    for (long k = 0; k < term->K; k++)
        cof_copy(D, W + term->dimensions[k] * stride + term->first, weights + k * D);
    cof_gemm_strided(COF_N, COF_N, term->rank, D, problem->P, 1, term->design, problem->P,
                     B + term->first, stride, 0, weights + term->K * D, D);
}

/* L L' = T^-1 (Psi - floor) T^-T, with the least ridge that makes it positive definite. */
static cof_status pack_covariance(const cof_ml_coordinates *self, const cof_marginal_term *term,
                                  const double *Psi, double *L)
{
    const long D = term->D;
    double *whitened = self->work;
    cof_copy(D * D, Psi, whitened);
    cof_axpy(D * D, -1, term->floor, whitened);
    cof_solve_left(COF_N, D, D, term->frame, whitened);
    cof_solve_right(COF_T, D, D, term->frame, whitened);
    for (int power = -14; power <= 1; power++) {
        cof_copy(D * D, whitened, L);
        cof_add_diagonal(D, pow(10, power), L);
        if (cof_cholesky(D, L)) return COF_OK;
    }
    return COF_FAIL_NUMERIC(self->problem->context, "the noise of view '%s' has no starting value",
                            term->node.view);
}

cof_status cof_ml_pack(const cof_ml_coordinates *self, const cof_ml_estimate *estimate, double *x)
{
    const cof_ml_problem *problem = self->problem;
    const long Q = problem->Q, P = problem->P;
    for (long s = 0; s < problem->term_count; s++) {
        const cof_marginal_term *term = &problem->terms[s];
        double *weights = x + self->weights_at[s], *noise = x + self->noise_at[s];
        gather_weights(problem, term, estimate->W, estimate->B, weights);
        for (long i = 0; i < term->rank; i++) /* the design's rows are orthogonal */
            cof_scale(term->D, 1 / cof_dot(P, term->design + i * P, term->design + i * P),
                      weights + (term->K + i) * term->D);
        if (term->noise == COF_NOISE_FULL) {
            cof_solve_right(COF_T, term->K + term->rank, term->D, term->frame, weights);
            COF_TRY(pack_covariance(self, term, estimate->covariance + term->covariance_at, noise));
            continue;
        }
        for (long i = 0, d = term->first; i < noise_size(term); i++, d++)
            noise[i] = sqrt(fmax(estimate->noise[d] - problem->floor[d], 0));
    }
    cof_identity(Q, x + self->A_at);
    if (!problem->fits_Phi) return COF_OK;
    cof_copy(Q * Q, estimate->Phi, x + self->F_at);
    if (cof_cholesky(Q, x + self->F_at)) return COF_OK;
    return COF_FAIL_NUMERIC(problem->context, "the latents' correlations have no starting value");
}

static void unpack_noise(const cof_ml_coordinates *self, const cof_marginal_term *term,
                         const double *root, const cof_ml_estimate *estimate)
{
    const long D = term->D;
    const double *floor = self->problem->floor + term->first;
    if (term->noise != COF_NOISE_FULL) {
        for (long d = 0; d < D; d++)
            estimate->noise[term->first + d] = floor[d] + cof_square(root[noise_index(term, d)]);
        return;
    }
    double *Psi = estimate->covariance + term->covariance_at;
    cof_gemm(COF_N, COF_N, D, D, D, 1, term->frame, root, 0, self->work);
    cof_syrk(COF_N, D, D, 1, self->work, 0, Psi);
    cof_axpy(D * D, 1, term->floor, Psi);
    cof_ml_take_diagonal(term, estimate);
}

/* Sets self->A [K,K] to the rows and columns of A that a term takes. No others touch it. */
static void gather_A(const cof_ml_coordinates *self, const cof_marginal_term *term, const double *x)
{
    const long K = term->K, Q = self->problem->Q, *slice = term->dimensions;
    for (long i = 0; i < K; i++)
        for (long j = 0; j < K; j++) self->A[i * K + j] = x[self->A_at + slice[i] * Q + slice[j]];
}

void cof_ml_unpack(const cof_ml_coordinates *self, const double *x, const cof_ml_estimate *estimate)
{
    const cof_ml_problem *problem = self->problem;
    const long Q = problem->Q, P = problem->P, stride = problem->D;
    for (long s = 0; s < problem->term_count; s++) {
        const cof_marginal_term *term = &problem->terms[s];
        const long K = term->K, D = term->D;
        const double *own = x + self->weights_at[s];
        unpack_noise(self, term, x + self->noise_at[s], estimate);
        gather_A(self, term, x);
        cof_gemm(COF_N, COF_N, K, D, K, 1, self->A, own, 0, self->weights);
        cof_copy(term->rank * D, own + K * D, self->weights + K * D);
        if (term->frame) cof_times_lower(COF_T, K + term->rank, D, term->frame, self->weights);
        for (long k = 0; k < K; k++)
            cof_copy(D, self->weights + k * D,
                     estimate->W + term->dimensions[k] * stride + term->first);
        cof_gemm_strided(COF_T, COF_N, P, D, term->rank, 1, term->design, P, self->weights + K * D,
                         D, 0, estimate->B + term->first, stride);
    }
    if (problem->fits_Phi)
        cof_syrk(COF_N, Q, Q, 1, x + self->F_at, 0, estimate->Phi);
    else
        cof_identity(Q, estimate->Phi);
    for (long q = 0; problem->fits_Phi && q < Q; q++)
        if (is_correlated(problem, q)) estimate->Phi[q * Q + q] += CORRELATION_RIDGE;
}

static void chain_noise(const cof_ml_coordinates *self, const cof_marginal_term *term,
                        const double *root, const cof_ml_estimate *slope, double *gradient)
{
    const long D = term->D;
    if (term->noise != COF_NOISE_FULL) {
        cof_fill(noise_size(term), 0, gradient);
        for (long d = 0; d < D; d++)
            gradient[noise_index(term, d)] +=
                2 * root[noise_index(term, d)] * slope->noise[term->first + d];
        return;
    }
    double *TL = self->work, *half = self->work + D * D; /* dL = 2 T' dPsi T L */
    cof_gemm(COF_N, COF_N, D, D, D, 1, term->frame, root, 0, TL);
    cof_gemm(COF_N, COF_N, D, D, D, 2, slope->covariance + term->covariance_at, TL, 0, half);
    cof_gemm(COF_T, COF_N, D, D, D, 1, term->frame, half, 0, gradient);
}

void cof_ml_chain(const cof_ml_coordinates *self, const double *x, const cof_ml_sums *sums,
                  double *gradient)
{
    const cof_ml_problem *problem = self->problem;
    const cof_ml_estimate *slope = &sums->gradient;
    const long Q = problem->Q;
    cof_fill(Q * Q, 0, gradient + self->A_at);
    if (problem->fits_Phi)
        cof_gemm(COF_N, COF_N, Q, Q, Q, 2, slope->Phi, x + self->F_at, 0, gradient + self->F_at);
    for (long s = 0; s < problem->term_count; s++) {
        const cof_marginal_term *term = &problem->terms[s];
        const long K = term->K, D = term->D, *slice = term->dimensions;
        double *own = gradient + self->weights_at[s];
        gather_weights(problem, term, slope->W, slope->B, self->weights);
        if (term->frame) cof_times_lower(COF_N, K + term->rank, D, term->frame, self->weights);
        gather_A(self, term, x);
        cof_gemm(COF_T, COF_N, K, D, K, 1, self->A, self->weights, 0, own); /* dW0 = A' dW */
        cof_copy(term->rank * D, self->weights + K * D, own + K * D);
        cof_gemm(COF_N, COF_T, K, K, D, 1, self->weights, x + self->weights_at[s], 0, self->A);
        for (long i = 0; i < K; i++) /* dA += dW W0' */
            for (long j = 0; j < K; j++)
                gradient[self->A_at + slice[i] * Q + slice[j]] += self->A[i * K + j];
        chain_noise(self, term, x + self->noise_at[s], slope, gradient + self->noise_at[s]);
    }
    for (long i = 0; i < self->n; i++) gradient[i] = self->free[i] ? -gradient[i] : 0;
}

double cof_ml_drift(const cof_ml_coordinates *self, const double *x)
{
    const long Q = self->problem->Q;
    double drift = 0;
    for (long i = 0; i < Q; i++)
        for (long j = 0; j < Q; j++)
            drift = fmax(drift, fabs(x[self->A_at + i * Q + j] - (i == j)));
    return drift;
}

void cof_ml_absorb(const cof_ml_coordinates *self, double *x)
{
    for (long s = 0; s < self->problem->term_count; s++) {
        const cof_marginal_term *term = &self->problem->terms[s];
        double *own = x + self->weights_at[s];
        gather_A(self, term, x);
        cof_gemm(COF_N, COF_N, term->K, term->D, term->K, 1, self->A, own, 0, self->weights);
        cof_copy(term->K * term->D, self->weights, own);
    }
    cof_identity(self->problem->Q, x + self->A_at);
}

/* With p = (Sigma^-1)_dd, a row's information is p E x^2 for a weight and p^2 / 2 for a variance.
 * The small terms keep a step finite where a factor or s is zero. */
static void scale_term(const cof_ml_coordinates *self, long s, const double *x,
                       const cof_ml_sums *sums, double *scale)
{
    const cof_ml_problem *problem = self->problem;
    const cof_marginal_term *term = &problem->terms[s];
    const long D = term->D;
    const double *root = x + self->noise_at[s];
    double *weights = scale + self->weights_at[s], *noise = scale + self->noise_at[s];
    double *last = weights + (term->K + term->rank - 1) * D;
    cof_fill(noise_size(term), 0, noise);
    for (long d = 0, c = term->first; d < D; d++, c++) {
        const double inverse =
            fmax(sums->inverse[c], 1e-3 * problem->count[c] /
                                       (problem->variance[c] + problem->floor[c] +
                                        cof_square(root[noise_index(term, d)])));
        last[d] = 1 / sqrt(inverse);
        noise[noise_index(term, d)] +=
            2 * cof_square(root[noise_index(term, d)] * inverse) / problem->count[c] +
            2 * fabs(sums->gradient.noise[c]) + 1e-3 * inverse;
    }
    for (long i = 0; i < noise_size(term); i++) noise[i] = 1 / sqrt(noise[i]);
    for (long k = 0; k < term->K + term->rank - 1; k++) {
        const double square =
            k < term->K ? 0.05 + sums->means[term->dimensions[k] * (problem->Q + 1)] / problem->N
                        : 1;
        cof_copy(D, last, weights + k * D);
        cof_scale(D, 1 / sqrt(square), weights + k * D);
    }
}

void cof_ml_scales(const cof_ml_coordinates *self, const double *x, const cof_ml_sums *sums,
                   double *scale)
{
    const double unit = 1 / sqrt(self->problem->N);
    for (long i = 0; i < self->n; i++) scale[i] = self->free[i] ? unit : 0;
    for (long s = 0; s < self->problem->term_count; s++)
        if (self->problem->terms[s].noise != COF_NOISE_FULL) scale_term(self, s, x, sums, scale);
}
