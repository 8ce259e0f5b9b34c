#include "runtime/align/search.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

/* Each goes from its first value to its last. They were chosen on five pairs of tables of
 * handwritten digits and six simulations, where values three times as large did about as well. */
static const double RIDGE[] = {0.3, 0.003}; /* as a share of the largest variance */
static const double HEAT[] = {2, 1};        /* multiplies the log likelihood ratios */
static const double KNOWN_WEIGHT[] = {5, 1};

static const double LARGEST_CORRELATION = 0.998;
static const double STEADY_RIDGE = 0.1, STEADY_CORRELATION = 0.95; /* of the added scores */
enum { SCALINGS = 10, FOLDS = 10 };

static double annealed(const double ends[2], long step)
{
    return ends[0] * pow(ends[1] / ends[0], (double)step / (COF_SEARCH_STEPS - 1));
}

/* The coupling, as far as regression needs it. Known pairs belong to both halves. */
typedef struct {
    long A, B, step;
    double ridge;
    const cof_components *a, *b;
    long *half;          /* [A] 0 or 1; COF_NONE for a known row */
    double *T;           /* [A,rb] each row's partners' components, summed with weights */
    double *row_mass;    /* [A] those weights, summed */
    double *column_mass; /* [2,B] the same over each half */
} moments;

static cof_status take_moments(cof_arena *arena, const cof_matching *matching, cof_random *random,
                               moments *self)
{
    const long A = self->A, B = self->B, rb = self->b->count;
    self->half = COF_NEW(arena, long, A);
    self->T = cof_doubles(arena, A * rb);
    self->row_mass = cof_doubles(arena, A);
    self->column_mass = cof_doubles(arena, 2 * B);
    COF_TRY(cof_arena_status(arena));
    cof_gemm(COF_N, COF_N, A, rb, B, 1, matching->P, self->b->scores, 0, self->T);
    for (long i = 0; i < A; i++) {
        const bool known = matching->known[i] != COF_NONE;
        const double weight = known ? annealed(KNOWN_WEIGHT, self->step) : 1;
        self->half[i] = known ? COF_NONE : cof_random_below(random, 2);
        self->row_mass[i] = weight * cof_sum(B, matching->P + i * B);
        cof_scale(rb, weight, self->T + i * rb);
        for (long half = 0; half < 2; half++)
            if (known || self->half[i] == half)
                cof_axpy(B, weight, matching->P + i * B, self->column_mass + half * B);
    }
    return COF_OK;
}

static double shrinkage(const cof_components *of, long k, double ridge)
{
    return sqrt(of->variance[k] / (of->variance[k] + ridge * of->variance[0]));
}

/* Makes each row of W [r,count] a direction of unit variance in the unshrunk components. */
static void unshrink(const cof_components *of, double ridge, long r, double *W)
{
    for (double *w = W; w < W + r * of->count; w += of->count) {
        for (long k = 0; k < of->count; k++) w[k] *= shrinkage(of, k, ridge);
        cof_scale(of->count, 1 / sqrt(cof_dot(of->count, w, w)), w);
    }
}

/* The canonical directions U [r,ra] and V [r,rb] of the rows outside `half`, and their
 * regularised covariances, summed over those rows, values [r]. */
static cof_status find_directions(cof_context *context, const moments *self, long half, double *U,
                                  double *V, double *values)
{
    COF_SCRATCH(scratch, context);
    const long ra = self->a->count, rb = self->b->count, r = cof_min(ra, rb);
    double *F = cof_copy_doubles(&scratch, self->a->scores, self->A * ra);
    double *C = cof_doubles(&scratch, ra * rb), *left = cof_doubles(&scratch, ra * r);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < self->A; i++)
        if (self->half[i] == half) cof_fill(ra, 0, F + i * ra);
    cof_gemm(COF_T, COF_N, ra, rb, self->A, 1, F, self->T, 0, C);
    for (long i = 0; i < ra * rb; i++)
        C[i] *= shrinkage(self->a, i / rb, self->ridge) * shrinkage(self->b, i % rb, self->ridge);
    if (!cof_svd(ra, rb, C, left, values, V))
        return COF_FAIL(context, "the two views' cross-covariance could not be factorised");
    cof_transpose(ra, r, left, U);
    unshrink(self->a, self->ridge, r, U);
    unshrink(self->b, self->ridge, r, V);
    return COF_OK;
}

/* Fills the first r columns of x [A,W] and y [B,W] with the canonical variates. */
static void project(const moments *self, const double *U, const double *V, long W, double *x,
                    double *y)
{
    const long ra = self->a->count, rb = self->b->count, r = W - 2;
    cof_gemm_strided(COF_N, COF_T, self->A, r, ra, 1, self->a->scores, ra, U, ra, 0, x, W);
    cof_gemm_strided(COF_N, COF_T, self->B, r, rb, 1, self->b->scores, rb, V, rb, 0, y, W);
}

/* Turns variate k into its share of x_i' y_j, which at a correlation of rho is
 * (rho x y - rho^2 (x^2 + y^2) / 2) / (1 - rho^2) - log(1 - rho^2) / 2. */
static void weigh_variate(const moments *self, long k, double rho, long W, double *x, double *y)
{
    rho = fmax(0, fmin(LARGEST_CORRELATION, rho));
    const double gain = rho / (1 - rho * rho), constant = -log(1 - rho * rho) / 2;
    for (double *row = x; row < x + self->A * W; row += W) {
        row[W - 2] += constant - gain * rho * row[k] * row[k] / 2;
        row[W - 1] = 1;
        row[k] *= gain;
    }
    for (double *row = y; row < y + self->B * W; row += W) {
        row[W - 2] = 1;
        row[W - 1] -= gain * rho * row[k] * row[k] / 2;
    }
}

/* Scores the half's rows, with the correlations that they themselves show. */
static cof_status score_half(cof_context *context, const moments *self, long half,
                             const cof_matching *matching)
{
    COF_SCRATCH(scratch, context);
    const long A = self->A, B = self->B, ra = self->a->count, rb = self->b->count;
    const long r = cof_min(ra, rb), W = r + 2;
    double *U = cof_doubles(&scratch, r * ra), *V = cof_doubles(&scratch, r * rb);
    double *x = cof_doubles(&scratch, A * W), *y = cof_doubles(&scratch, B * W);
    double *t = cof_doubles(&scratch, A * r), *values = cof_doubles(&scratch, r);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(find_directions(context, self, half, U, V, values));
    project(self, U, V, W, x, y);
    cof_gemm(COF_N, COF_T, A, r, rb, 1, self->T, V, 0, t);
    for (long k = 0; k < r; k++) {
        double cross = 0, squares = 1e-100;
        for (long i = 0; i < A; i++) {
            if (self->half[i] == 1 - half) continue;
            cross += x[i * W + k] * t[i * r + k];
            squares += self->row_mass[i] * cof_square(x[i * W + k]);
        }
        for (long j = 0; j < B; j++)
            squares += self->column_mass[half * B + j] * cof_square(y[j * W + k]);
        weigh_variate(self, k, 2 * cross / squares, W, x, y);
    }
    cof_scale(A * W, annealed(HEAT, self->step), x);
    return cof_matching_score(context, matching, W, x, y, self->half, half);
}

/* Scores the cells of rows in fold f and columns in fold g, and the reverse. A cell of one fold is
 * scored with the next fold left out too. */
static cof_status add_block(cof_context *context, const moments *self, const long *partner,
                            const long *column_fold, long f, long g, double weight, double *S)
{
    COF_SCRATCH(scratch, context);
    const long A = self->A, B = self->B, ra = self->a->count, rb = self->b->count;
    const long r = cof_min(ra, rb), W = r + 2;
    double *U = cof_doubles(&scratch, r * ra), *V = cof_doubles(&scratch, r * rb), rows = 1;
    double *x = cof_doubles(&scratch, A * W), *y = cof_doubles(&scratch, B * W);
    double *values = cof_doubles(&scratch, r);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < A; i++) {
        const long own = i % FOLDS, its = partner[i] == COF_NONE ? f : column_fold[partner[i]];
        self->half[i] = own == f || own == g || its == f || its == g;
        rows += !self->half[i];
    }
    COF_TRY(find_directions(context, self, 1, U, V, values));
    project(self, U, V, W, x, y);
    for (long k = 0; k < r; k++)
        weigh_variate(self, k, fmin(STEADY_CORRELATION, values[k] / rows), W, x, y);
    for (long i = 0; i < A; i++) {
        const long own = i % FOLDS, other = own == f ? g : f;
        for (long j = 0; (own == f || own == g) && j < B; j++)
            if (column_fold[j] == other || (column_fold[j] == own && other == (own + 1) % FOLDS))
                S[i * B + j] += weight * cof_dot(W, x + i * W, y + j * W);
    }
    return COF_OK;
}

cof_status cof_add_canonical_scores(cof_context *context, const cof_view_features features[2],
                                    const long *partner, double weight,
                                    const cof_matching *matching)
{
    COF_SCRATCH(scratch, context);
    const long A = matching->A, B = matching->B, rb = features[1].basis.count;
    const moments self = {A,
                          B,
                          0,
                          STEADY_RIDGE,
                          &features[0].basis,
                          &features[1].basis,
                          COF_NEW(&scratch, long, A),
                          .T = cof_doubles(&scratch, A * rb)};
    long *column_fold = COF_NEW(&scratch, long, B);
    COF_TRY(cof_arena_status(&scratch));
    for (long j = 0; j < B; j++) column_fold[j] = j % FOLDS;
    for (long i = 0; i < A; i++) {
        if (partner[i] == COF_NONE) continue;
        column_fold[partner[i]] = i % FOLDS;
        cof_copy(rb, self.b->scores + partner[i] * rb, self.T + i * rb);
    }
    for (long f = 0; f < FOLDS; f++)
        for (long g = 0; g < f; g++)
            COF_TRY(add_block(context, &self, partner, column_fold, f, g, weight, matching->P));
    return COF_OK;
}

cof_status cof_search_step(cof_context *context, const cof_view_features features[2], long step,
                           cof_random *random, cof_matching *matching)
{
    COF_SCRATCH(scratch, context);
    moments self = {matching->A,           matching->B,        step,
                    annealed(RIDGE, step), &features[0].basis, .b = &features[1].basis};
    COF_TRY(take_moments(&scratch, matching, random, &self));
    for (long half = 0; half < 2; half++) COF_TRY(score_half(context, &self, half, matching));
    cof_matching_solve(matching, SCALINGS);
    return COF_OK;
}
