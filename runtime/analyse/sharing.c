#include "runtime/analyse/sharing.h"

#include "runtime/analyse/components.h"
#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/infer/exemplars/probes.h"

#include <math.h>

enum { FEWEST_ROWS = 5, MOST_ROWS = 4096, COMPONENTS = 48, COSINES = 6, FEW_VIEWS = 6 };

/* Of many rows, this many are tried first: they settle a strong dimension. */
enum { FIRST_ROWS = 1024 };

/* Rows are permuted if there are this few, which the normal law does not suit, or this few over all
 * pairs of views, which takes a tenth of a second. */
enum { FEW_ROWS = 128, PERMUTED_ROWS = 3 * MOST_ROWS };

/* The critical value is the null's mean plus so many standard deviations. That is a level of 1%
 * under the Tracy-Widom law of many columns, and of 2% under the half-normal law of one. Each
 * factor of e in the number of pairs adds the step that keeps the level over all of them. */
static const double DEVIATIONS = 2.6, DEVIATIONS_PER_LOG_PAIR = 0.55;

/* A score this many times the normal law's critical value needs no permutations. */
static const double CLEAR = 1.25;

/* The relevance below which a dimension is not worth a test, among few views and among many. */
static const double UNUSED = 1e-6, NEGLIGIBLE = 1e-3;

typedef struct {
    long r;
    double *F, *variance; /* [N,r], [r] */
    double *picked;       /* [Q,forms,r] the unit direction of each form of each dimension, or 0 */
    double *passed;       /* [Q,r] an orthonormal basis of those that passed */
    long rank;            /* its size */
} side;

typedef struct {
    const cof_fit *fit;
    const double *relevance; /* [Q,V] */
    double *passed;          /* [V,Q] the result */
    double deviations;
    long forms; /* of a dimension: itself, and under curved maps cosines of its rank */
    cof_probes probes;
    long N;
    bool permutes;
} test;

typedef struct {
    const test *of;
    long view[2];
    side *a, *b;
    long permutations; /* 0 until they are needed */
    double *null;      /* [permutations,a.r,b.r] Fa' Fb / N with rows permuted */
} pair;

/* Scales the components by sqrt(s / (s + penalty)), for about sqrt(N) degrees of freedom: few rows
 * then go by the leading components, and many by all alike, as in canonical correlation. */
static void regularise(long N, const cof_components *components)
{
    const long r = components->count;
    double *s = components->variance;
    double penalty = r ? 1e-12 * s[0] : 0;
    for (int step = 0; step < 200; step++) {
        double freedom = 0;
        for (long j = 0; j < r; j++) freedom += s[j] / (s[j] + penalty);
        if (freedom <= sqrt((double)N)) break;
        penalty *= 1.25;
    }
    for (long j = 0; j < r; j++) s[j] = sqrt(s[j] / (s[j] + penalty));
    for (long n = 0; n < N; n++)
        for (long j = 0; j < r; j++) components->scores[n * r + j] *= s[j];
    for (long j = 0; j < r; j++) s[j] *= s[j];
}

static bool normalise(long r, double *x)
{
    const double length = sqrt(cof_dot(r, x, x));
    cof_scale(r, length > 1e-9 ? 1 / length : 0, x);
    return length > 1e-9;
}

/* Under a curved map a view may tell only a function of the dimension, such as its size. */
static cof_status pick_directions(const test *self, side *own)
{
    COF_SCRATCH(scratch, self->fit->context);
    const long N = self->N, Q = self->fit->model->dimension_count, forms = self->forms;
    double *X = cof_doubles(&scratch, Q * forms * N);
    long *order = COF_NEW(&scratch, long, N);
    COF_TRY(cof_arena_status(&scratch));
    for (long q = 0; q < Q; q++) {
        double *x = X + q * forms * N;
        for (long n = 0; n < N; n++) x[n] = self->fit->mean[self->probes.row[n] * Q + q];
        if (forms > 1) cof_sort_order(N, x, order);
        for (long j = 1; j < forms; j++)
            for (long n = 0; n < N; n++)
                x[j * N + order[n]] = cos(COF_PI * (double)j * ((double)n + 0.5) / (double)N);
    }
    cof_gemm(COF_N, COF_N, Q * forms, own->r, N, 1, X, own->F, 0, own->picked);
    for (long i = 0; i < Q * forms; i++) normalise(own->r, own->picked + i * own->r);
    return COF_OK;
}

static cof_status open_side(cof_arena *arena, const test *self, long view, side *own)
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
                  .variance = components.variance,
                  .picked = cof_doubles(arena, Q * self->forms * components.count),
                  .passed = cof_doubles(arena, Q * components.count)};
    COF_TRY(cof_arena_status(arena));
    return pick_directions(self, own);
}

typedef struct {
    const test *of;
    cof_arena *memory;  /* [V] */
    const bool *wanted; /* [V] */
    side *sides;        /* [V] */
} opening;

static cof_status open_wanted_side(void *closure, cof_context *context, long view)
{
    const opening *job = closure;
    if (!job->wanted[view]) return COF_OK;
    cof_fit fit = *job->of->fit;
    test own = *job->of;
    own.fit = &fit;
    fit.context = job->memory[view].context = context;
    const cof_status status = open_side(&job->memory[view], &own, view, &job->sides[view]);
    job->memory[view].context = job->of->fit->context;
    return status;
}

static cof_status permute(cof_arena *arena, pair *self)
{
    const long N = self->of->N, r = self->b->r, size = self->a->r * r;
    double *moved = cof_doubles(arena, N * r);
    long *order = COF_NEW(arena, long, N);
    self->permutations = N > 512 ? 32 : 64;
    self->null = cof_doubles(arena, self->permutations * size);
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(0, 0);
    for (long p = 0; p < self->permutations; p++) {
        cof_random_order(&random, N, order);
        for (long n = 0; n < N; n++) cof_copy(r, self->b->F + order[n] * r, moved + n * r);
        cof_gemm(COF_T, COF_N, self->a->r, r, N, 1 / (double)N, self->a->F, moved, 0,
                 self->null + p * size);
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

static void accept(side *own, long form)
{
    double *u = own->passed + own->rank * own->r;
    cof_copy(own->r, own->picked + form * own->r, u);
    deflate(own, 1, u);
    if (own->rank + 1 < own->r && normalise(own->r, u)) own->rank++;
}

static cof_status permuted_critical_value(const pair *self, double *critical)
{
    COF_SCRATCH(scratch, self->of->fit->context);
    const long ra = self->a->r, rb = self->b->r;
    const double count = (double)self->permutations;
    double *M = cof_doubles(&scratch, ra * rb), *Mt = cof_doubles(&scratch, ra * rb);
    double *gram = cof_doubles(&scratch, rb * rb), *vector = cof_doubles(&scratch, rb);
    double *value = cof_doubles(&scratch, rb), sum = 0, squares = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long p = 0; p < self->permutations; p++) {
        cof_copy(ra * rb, self->null + p * ra * rb, M);
        deflate(self->b, ra, M);
        cof_transpose(ra, rb, M, Mt);
        deflate(self->a, rb, Mt);
        cof_syrk(COF_N, rb, ra, 1, Mt, 0, gram);
        if (!cof_eigen_top(rb, 1, gram, vector, value))
            return COF_FAIL_NUMERIC(scratch.context, "the test of shared dimensions failed");
        sum += sqrt(fmax(0, *value));
        squares += *value;
    }
    const double variance = fmax(0, squares - sum * sum / count) / (count - 1);
    *critical = sum / count + self->of->deviations * sqrt(variance);
    return COF_OK;
}

static double variance_left(const side *own)
{
    double left = cof_sum(own->r, own->variance);
    for (long i = 0; i < own->rank * own->r; i++)
        left -= own->variance[i % own->r] * cof_square(own->passed[i]);
    return fmax(left, 0);
}

/* With many rows the entries of Fa' Fb are normal, and Gordon's inequality bounds the mean of its
 * largest singular value. For equal variances that bound lies at least 1.6 deviations above the
 * mean, and a deviation is at most 0.7 of the largest entry's. */
static double normal_critical_value(const pair *self)
{
    const double a = self->a->variance[0], b = self->b->variance[0];
    const double mean = sqrt(variance_left(self->a) * b) + sqrt(variance_left(self->b) * a);
    return (mean + (self->of->deviations - 1.6) * 0.7 * sqrt(a * b)) / sqrt((double)self->of->N);
}

/* Whether a test of these two views could change what is known of dimension q. */
static bool is_open(const test *self, const long view[2], long q)
{
    const long Q = self->fit->model->dimension_count, V = cof_view_count(self->fit->model);
    const double *relevance = self->relevance + q * V;
    return fmin(relevance[view[0]], relevance[view[1]]) > (V <= FEW_VIEWS ? UNUSED : NEGLIGIBLE) &&
           self->passed[view[0] * Q + q] * self->passed[view[1] * Q + q] == 0;
}

static long open_count(const test *self, const long view[2])
{
    long count = 0;
    for (long q = 0; q < self->fit->model->dimension_count; q++) count += is_open(self, view, q);
    return count;
}

/* score [Q] of each dimension's best form [Q], which counts among all dimensions' forms. */
static cof_status score_dimensions(const pair *self, double *score, long *form)
{
    COF_SCRATCH(scratch, self->of->fit->context);
    const long N = self->of->N, ra = self->a->r, rb = self->b->r, forms = self->of->forms;
    const long count = self->of->fit->model->dimension_count * forms;
    double *cross = cof_doubles(&scratch, ra * rb), *image = cof_doubles(&scratch, count * rb);
    COF_TRY(cof_arena_status(&scratch));
    cof_gemm(COF_T, COF_N, ra, rb, N, 1 / (double)N, self->a->F, self->b->F, 0, cross);
    cof_gemm(COF_N, COF_N, count, rb, ra, 1, self->a->picked, cross, 0, image);
    for (long i = 0; i < count; i++) {
        const double own = cof_dot(rb, image + i * rb, self->b->picked + i * rb);
        if (own > score[i / forms]) score[i / forms] = own, form[i / forms] = i;
    }
    return COF_OK;
}

static cof_status step_down(pair *self)
{
    const test *of = self->of;
    COF_SCRATCH(scratch, of->fit->context);
    const long Q = of->fit->model->dimension_count;
    double *score = cof_doubles(&scratch, Q), critical = INFINITY;
    long *form = COF_NEW(&scratch, long, Q), *order = COF_NEW(&scratch, long, Q);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(score_dimensions(self, score, form));
    cof_sort_order(Q, score, order);
    self->a->rank = self->b->rank = 0;
    for (long i = Q - 1; i >= 0 && open_count(of, self->view) > 0; i--) {
        const long q = order[i];
        /* Deflation only lowers the critical value, so a score above the last needs no new one. */
        critical = fmin(critical, (of->permutes ? CLEAR : 1) * normal_critical_value(self));
        if (score[q] <= critical && of->permutes) {
            if (self->permutations == 0) COF_TRY(permute(&scratch, self));
            COF_TRY(permuted_critical_value(self, &critical));
        }
        if (score[q] <= critical) break;
        of->passed[self->view[0] * Q + q] = of->passed[self->view[1] * Q + q] = 1;
        accept(self->a, form[q]);
        accept(self->b, form[q]);
    }
    return COF_OK;
}

typedef struct {
    long count;
    cof_arena each[];
} arenas;

static void free_arenas(void *object)
{
    arenas *self = object;
    for (long i = 0; i < self->count; i++) cof_arena_free(&self->each[i]);
}

/* Takes up to `most` rows that these two views have. Opens their sides [V] and, if all views have
 * the same rows, those of every other open pair. */
static cof_status take_rows(cof_arena *arena, test *self, const cof_data *training,
                            const long view[2], long most, side **sides)
{
    const long V = cof_view_count(self->fit->model);
    bool *wanted = COF_NEW(arena, bool, V);
    arenas *memory =
        cof_allocate_owner(arena, sizeof(arenas) + (size_t)V * sizeof(cof_arena), free_arenas);
    *sides = COF_NEW(arena, side, V);
    COF_TRY(cof_arena_status(arena));
    memory->count = V;
    COF_TRY(cof_probes_matched(arena, self->fit, training, view[0], view[1], most, &self->probes));
    self->N = self->probes.whole.rows;
    if (self->N < FEWEST_ROWS) return COF_OK;
    wanted[view[0]] = wanted[view[1]] = true;
    for (long i = cof_views_have_all_rows(self->fit) ? 0 : V * V; i < V * V; i++)
        if (i / V < i % V && open_count(self, (long[]){i / V, i % V}) > 0)
            wanted[i / V] = wanted[i % V] = true;
    return cof_run_tasks(self->fit->context, V, open_wanted_side,
                         &(opening){self, memory->each, wanted, *sides});
}

/* Tests each open pair on up to `most` of its rows. */
static cof_status test_pairs(test *self, const cof_data *training, long most)
{
    const cof_fit *fit = self->fit;
    const long V = cof_view_count(fit->model), pairs = V * (V - 1) / 2;
    COF_SCRATCH(scratch, fit->context);
    side *sides = NULL;
    for (long i = 0; i < V * V; i++) {
        pair two = {.of = self, .view = {i / V, i % V}};
        if (two.view[0] >= two.view[1] || open_count(self, two.view) == 0) continue;
        if (!sides || !cof_views_have_all_rows(fit)) {
            cof_arena_free(&scratch);
            COF_TRY(take_rows(&scratch, self, training, two.view, most, &sides));
        }
        self->permutes =
            (self->N <= FEW_ROWS || pairs * self->N <= PERMUTED_ROWS) && most == MOST_ROWS;
        two.a = &sides[two.view[0]], two.b = &sides[two.view[1]];
        if (two.a->r > 0 && two.b->r > 0) COF_TRY(step_down(&two));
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
    const double pairs = 0.5 * (double)(V * (V - 1));
    test self = {.fit = fit,
                 .relevance = relevance,
                 .passed = passed,
                 .deviations = DEVIATIONS + DEVIATIONS_PER_LOG_PAIR * log(pairs),
                 .forms = cof_fit_is_curved(fit) ? 1 + COSINES : 1};
    if (training->rows > 2 * FIRST_ROWS) COF_TRY(test_pairs(&self, training, FIRST_ROWS));
    COF_TRY(test_pairs(&self, training, MOST_ROWS));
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
