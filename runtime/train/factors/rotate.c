#include "runtime/train/factors/rotate.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"

#include <math.h>

/* Guards against a criterion that never settles; they are not tuned. */
enum { MOST_SWEEPS = 1000, MOST_STEPS = 2000 };

static const double SETTLED_ANGLE = 1e-10;

typedef struct {
    cof_arena *scratch;
    long k, D;
    const double *A;
    double *L, *slope;         /* [k,D] rotated loadings, and a function of them */
    double *G, *square, *unit; /* [k,k] */
} rotator;

static cof_status failed(const rotator *self)
{
    return COF_FAIL_NUMERIC(self->scratch->context,
                            "the factors are too nearly dependent for an oblique rotation");
}

/* The turn of two factors that most spreads their squared loadings: a quarter of the argument of
 * sum z^4 - (sum z^2)^2 / D, where z = a + ib. */
static double best_angle(long D, const double *a, const double *b)
{
    double real2 = 0, imaginary2 = 0, real4 = 0, imaginary4 = 0;
    for (long d = 0; d < D; d++) {
        const double u = a[d] * a[d] - b[d] * b[d], v = 2 * a[d] * b[d];
        real2 += u;
        imaginary2 += v;
        real4 += u * u - v * v;
        imaginary4 += 2 * u * v;
    }
    return 0.25 * atan2(imaginary4 - 2 * real2 * imaginary2 / (double)D,
                        real4 - (real2 * real2 - imaginary2 * imaginary2) / (double)D);
}

/* With Kaiser's normalisation: every column counts alike, whatever its communality. */
static void varimax(const rotator *self)
{
    const long k = self->k, D = self->D;
    for (long d = 0; d < D; d++) {
        double square = 0;
        for (long i = 0; i < k; i++) square += cof_square(self->A[i * D + d]);
        for (long i = 0; i < k; i++)
            self->L[i * D + d] = square > 0 ? self->A[i * D + d] / sqrt(square) : 0;
    }
    cof_identity(k, self->G);
    double largest = INFINITY;
    for (long sweep = 0; sweep < MOST_SWEEPS && largest > SETTLED_ANGLE; sweep++) {
        largest = 0;
        for (long i = 0; i < k; i++)
            for (long j = 0; j < i; j++) {
                const double angle = best_angle(D, self->L + i * D, self->L + j * D);
                cof_turn_pair(D, angle, self->L + i * D, self->L + j * D);
                cof_turn_pair(k, angle, self->G + i * k, self->G + j * k);
                largest = fmax(largest, fabs(angle));
            }
    }
}

/* Sets `unit` to M with rows of length 1. The factors become `unit` x, so G = unit^-T. */
static bool mix_factors(const rotator *self, const double *M)
{
    const long k = self->k;
    cof_copy(k * k, M, self->unit);
    for (long i = 0; i < k; i++)
        cof_scale(k, 1 / sqrt(cof_dot(k, M + i * k, M + i * k)), self->unit + i * k);
    cof_transpose(k, k, self->unit, self->G);
    return cof_invert(k, self->G, NULL);
}

/* The least-squares fit of A to the signed fourth powers of the varimax loadings. */
static cof_status promax(const rotator *self)
{
    const long k = self->k, D = self->D;
    cof_gemm(COF_N, COF_N, k, D, k, 1, self->G, self->A, 0, self->L);
    for (long i = 0; i < k * D; i++) self->slope[i] = self->L[i] * pow(fabs(self->L[i]), 3);
    /* G' = (A A')^-1 A target', so the mixing G^-T is (A target')^-1 A A'. */
    cof_gemm(COF_N, COF_T, k, k, D, 1, self->A, self->slope, 0, self->G);
    if (!cof_invert(k, self->G, NULL)) return failed(self);
    cof_syrk(COF_N, k, D, 1, self->A, 0, self->unit);
    cof_gemm(COF_N, COF_N, k, k, k, 1, self->G, self->unit, 0, self->square);
    return mix_factors(self, self->square) ? COF_OK : failed(self);
}

/* A quarter of the sum, over columns and ordered pairs of factors, of L_id^2 L_jd^2. */
static cof_status quartimin(void *closure, const double *M, double *value, double *gradient)
{
    const rotator *self = closure;
    const long k = self->k, D = self->D;
    if (!mix_factors(self, M)) return failed(self);
    cof_gemm(COF_N, COF_N, k, D, k, 1, self->G, self->A, 0, self->L);
    for (long d = 0; d < D; d++) {
        double total = 0;
        for (long i = d; i < k * D; i += D) total += cof_square(self->L[i]);
        for (long i = d; i < k * D; i += D)
            self->slope[i] = self->L[i] * (total - cof_square(self->L[i]));
    }
    *value = 0.25 * cof_dot(k * D, self->L, self->slope);
    cof_gemm(COF_N, COF_T, k, k, D, 1, self->L, self->slope, 0, self->square);
    cof_gemm(COF_N, COF_N, k, k, k, -1, self->square, self->G, 0, gradient);
    for (long i = 0; i < k * k; i += k) { /* through the normalisation of row i */
        cof_axpy(k, -cof_dot(k, gradient + i, self->unit + i), self->unit + i, gradient + i);
        cof_scale(k, 1 / cof_dot(k, M + i, self->unit + i), gradient + i);
    }
    return COF_OK;
}

static cof_status oblimin(rotator *self)
{
    const cof_objective objective = {
        .n = self->k * self->k, .evaluate = quartimin, .closure = self};
    cof_minimiser *minimiser = NULL;
    COF_TRY(cof_lbfgs.create(self->scratch, &objective, &minimiser));
    cof_copy(objective.n, self->G, minimiser->x);
    cof_fill(objective.n, 0.3, minimiser->scale); /* no first step can make two factors one */
    COF_TRY(cof_minimise(minimiser, MOST_STEPS, 0));
    return mix_factors(self, minimiser->x) ? COF_OK : failed(self);
}

cof_status cof_rotate(cof_context *context, cof_rotation rotation, long k, long D, const double *A,
                      double *G)
{
    COF_SCRATCH(scratch, context);
    rotator self = {&scratch, k, D, A, .G = G};
    self.L = cof_doubles(&scratch, k * D);
    self.slope = cof_doubles(&scratch, k * D);
    self.square = cof_doubles(&scratch, k * k);
    self.unit = cof_doubles(&scratch, k * k);
    COF_TRY(cof_arena_status(&scratch));
    varimax(&self);
    if (rotation == COF_PROMAX) return promax(&self);
    return rotation == COF_OBLIMIN ? oblimin(&self) : COF_OK;
}
