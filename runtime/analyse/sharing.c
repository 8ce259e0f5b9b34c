#include "runtime/analyse/sharing.h"

#include "runtime/analyse/components.h"
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/exemplars/probes.h"

#include <math.h>

enum { FEWEST_ROWS = 5, MOST_ROWS = 4096, COMPONENTS = 48, COSINES = 6, FEW_VIEWS = 6 };

/* The critical value is the null's mean plus so many standard deviations. That is a level of 1%
 * under the Tracy-Widom law of many columns, and of 2% under the half-normal law of one. Each
 * factor of e in the number of pairs adds the step that keeps the level over all of them. */
static const double DEVIATIONS = 2.6, DEVIATIONS_PER_LOG_PAIR = 0.55;
static const double NEGLIGIBLE = 1e-3; /* relevance */

typedef struct {
    long r;
    double *F;         /* [N,r] */
    double *direction; /* [Q,r] that each dimension picks */
    double *passed;    /* [Q,r] an orthonormal basis of those that passed */
    long rank;         /* its size */
} side;

typedef struct {
    const cof_fit *fit;
    cof_probes probes;
    long N, permutations;
    side a, b;
    double *cross; /* [1 + permutations,a.r,b.r] Fa' Fb / N, then the same with rows permuted */
    double deviations;
} pair;

/* Scales the components by sqrt(s / (s + penalty)), for about sqrt(N) degrees of freedom: few rows
 * then go by the leading components, and many by all alike, as in canonical correlation. */
static void regularise(long N, const cof_components *components)
{
    const long r = components->count;
    const double *s = components->variance;
    double penalty = r ? 1e-12 * s[0] : 0;
    for (int step = 0; step < 200; step++) {
        double freedom = 0;
        for (long j = 0; j < r; j++) freedom += s[j] / (s[j] + penalty);
        if (freedom <= sqrt((double)N)) break;
        penalty *= 1.25;
    }
    for (long j = 0; j < r; j++) {
        const double weight = sqrt(s[j] / (s[j] + penalty));
        for (long n = 0; n < N; n++) components->scores[n * r + j] *= weight;
    }
}

static cof_status open_side(cof_arena *arena, const pair *self, long view, side *own)
{
    const long Q = self->fit->model->dimension_count;
    bool *taken = COF_NEW(arena, bool, cof_view_count(self->fit->model));
    COF_TRY(cof_arena_status(arena));
    taken[view] = true;
    cof_components components;
    COF_TRY(cof_own_components(arena, self->fit, &self->probes.whole, taken,
                               cof_min(self->N / 2, cof_max(COMPONENTS, 2 * Q)), &components));
    regularise(self->N, &components);
    *own = (side){.r = components.count,
                  .F = components.scores,
                  .direction = cof_doubles(arena, Q * components.count),
                  .passed = cof_doubles(arena, Q * components.count)};
    return cof_arena_status(arena);
}

static cof_status permute(cof_arena *arena, pair *self)
{
    const long N = self->N, r = self->b.r, size = self->a.r * r;
    double *moved = cof_copy_doubles(arena, self->b.F, N * r);
    long *order = COF_NEW(arena, long, N);
    self->permutations = N > 512 ? 32 : 64;
    self->cross = cof_doubles(arena, (1 + self->permutations) * size);
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(0, 0);
    for (long p = 0; p <= self->permutations; p++) {
        cof_gemm(COF_T, COF_N, self->a.r, r, N, 1 / (double)N, self->a.F, moved, 0,
                 self->cross + p * size);
        cof_random_order(&random, N, order);
        for (long n = 0; n < N; n++) cof_copy(r, self->b.F + order[n] * r, moved + n * r);
    }
    return COF_OK;
}

static bool normalise(long r, double *x)
{
    const double length = sqrt(cof_dot(r, x, x));
    cof_scale(r, length > 1e-9 ? 1 / length : 0, x);
    return length > 1e-9;
}

/* Under a curved map a view may tell only a function of the dimension, such as its size. The
 * score is then the best of the dimension itself and of cosines of its rank. */
static cof_status score_dimension(pair *self, long q, double *score)
{
    COF_SCRATCH(scratch, self->fit->context);
    const long N = self->N, Q = self->fit->model->dimension_count, ra = self->a.r, rb = self->b.r;
    double *x = cof_doubles(&scratch, N), *a = cof_doubles(&scratch, ra);
    double *b = cof_doubles(&scratch, rb), *image = cof_doubles(&scratch, ra);
    long *order = COF_NEW(&scratch, long, N);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < N; n++) x[n] = self->fit->mean[self->probes.row[n] * Q + q];
    const long cosines = cof_fit_is_curved(self->fit) ? COSINES : 0;
    if (cosines) cof_sort_order(N, x, order);
    *score = 0;
    for (long j = 0; j <= cosines; j++) {
        for (long n = 0; j > 0 && n < N; n++)
            x[order[n]] = cos(COF_PI * (double)j * ((double)n + 0.5) / (double)N);
        cof_gemv(COF_T, N, ra, 1, self->a.F, x, 0, a);
        cof_gemv(COF_T, N, rb, 1, self->b.F, x, 0, b);
        if (!normalise(ra, a) || !normalise(rb, b)) break;
        cof_gemv(COF_N, ra, rb, 1, self->cross, b, 0, image);
        if (cof_dot(ra, a, image) <= *score) continue;
        *score = cof_dot(ra, a, image);
        cof_copy(ra, a, self->a.direction + q * ra);
        cof_copy(rb, b, self->b.direction + q * rb);
    }
    return COF_OK;
}

/* Takes the directions that passed out of each row of X [count,r]. */
static void deflate(const side *own, long count, double *X)
{
    const long r = own->r;
    for (double *x = X; x < X + count * r; x += r)
        for (const double *u = own->passed; u < own->passed + own->rank * r; u += r)
            cof_axpy(r, -cof_dot(r, u, x), u, x);
}

static void accept(side *own, long q)
{
    double *u = own->passed + own->rank * own->r;
    cof_copy(own->r, own->direction + q * own->r, u);
    deflate(own, 1, u);
    if (own->rank + 1 < own->r && normalise(own->r, u)) own->rank++;
}

static cof_status critical_value(const pair *self, double *critical)
{
    COF_SCRATCH(scratch, self->fit->context);
    const long ra = self->a.r, rb = self->b.r;
    const double count = (double)self->permutations;
    double *M = cof_doubles(&scratch, ra * rb), *Mt = cof_doubles(&scratch, ra * rb);
    double *gram = cof_doubles(&scratch, rb * rb), *vector = cof_doubles(&scratch, rb);
    double *value = cof_doubles(&scratch, rb), sum = 0, squares = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long p = 1; p <= self->permutations; p++) {
        cof_copy(ra * rb, self->cross + p * ra * rb, M);
        deflate(&self->b, ra, M);
        cof_transpose(ra, rb, M, Mt);
        deflate(&self->a, rb, Mt);
        cof_syrk(COF_N, rb, ra, 1, Mt, 0, gram);
        if (!cof_eigen_top(rb, 1, gram, vector, value))
            return COF_FAIL_NUMERIC(scratch.context, "the test of shared dimensions failed");
        sum += sqrt(fmax(0, *value));
        squares += *value;
    }
    const double variance = fmax(0, squares - sum * sum / count) / (count - 1);
    *critical = sum / count + self->deviations * sqrt(variance);
    return COF_OK;
}

/* Marks in passed_a and passed_b [Q] the dimensions that views a and b share. */
static cof_status test_pair(const cof_fit *fit, const cof_data *training, long a, long b,
                            double *passed_a, double *passed_b)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, V = cof_view_count(fit->model);
    const double pairs = 0.5 * (double)(V * (V - 1));
    pair self = {.fit = fit, .deviations = DEVIATIONS + DEVIATIONS_PER_LOG_PAIR * log(pairs)};
    double *key = cof_doubles(&scratch, Q), critical = INFINITY;
    long *order = COF_NEW(&scratch, long, Q);
    COF_TRY(cof_probes_matched(&scratch, fit, training, a, b, MOST_ROWS, &self.probes));
    self.N = self.probes.whole.rows;
    if (self.N < FEWEST_ROWS) return COF_OK;
    COF_TRY(open_side(&scratch, &self, a, &self.a));
    COF_TRY(open_side(&scratch, &self, b, &self.b));
    if (self.a.r == 0 || self.b.r == 0) return COF_OK;
    COF_TRY(permute(&scratch, &self));
    for (long q = 0; q < Q; q++) COF_TRY(score_dimension(&self, q, &key[q]));
    cof_scale(Q, -1, key);
    cof_sort_order(Q, key, order);
    for (long i = 0; i < Q; i++) {
        const long q = order[i];
        /* Deflation only lowers the critical value, so a score above the last needs no new one. */
        if (i == 0 || -key[q] <= critical) COF_TRY(critical_value(&self, &critical));
        if (-key[q] <= critical) break;
        passed_a[q] = passed_b[q] = 1;
        accept(&self.a, q);
        accept(&self.b, q);
    }
    return COF_OK;
}

cof_status cof_sharing_test(const cof_fit *fit, const cof_data *training, const double *relevance)
{
    const long Q = fit->model->dimension_count, V = cof_view_count(fit->model);
    if (V < 2 || Q == 0) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    double *passed = cof_doubles(&scratch, V * Q);
    COF_TRY(cof_arena_status(&scratch));
    for (long a = 0; a < V; a++)
        for (long b = a + 1; b < V; b++) {
            bool open = V <= FEW_VIEWS; /* among many, only pairs that could change a role */
            for (long q = 0; q < Q; q++)
                open |= fmin(relevance[q * V + a], relevance[q * V + b]) > NEGLIGIBLE &&
                        passed[a * Q + q] * passed[b * Q + q] == 0;
            if (open) COF_TRY(test_pair(fit, training, a, b, passed + a * Q, passed + b * Q));
        }
    for (long view = 0; view < V; view++) {
        const cof_folder folder = cof_view_folder(fit, view);
        cof_save(&folder, &COF_BEYOND_CHANCE, passed + view * Q);
    }
    return cof_archive_status(fit->archive);
}

cof_status cof_sharing_get(const cof_fit *fit, long view, bool *passed)
{
    const long Q = fit->model->dimension_count;
    const cof_folder folder = cof_view_folder(fit, view);
    const double *stored = NULL;

    COF_TRY(cof_load(&folder, &COF_BEYOND_CHANCE, &stored));
    for (long q = 0; q < Q; q++) passed[q] = !stored || stored[q] != 0;
    return COF_OK;
}
