/* Dimensions that the same nodes use form a group, and the most widely used group is filled
 * first. Its candidates are the directions that its nodes share, by generalised canonical
 * correlation of their principal components, and then the principal components of what each node
 * has left. Those that explain most are taken. A signal thus starts in one dimension: if it began
 * as a copy for each view, it would tend to stay so. */
#include "runtime/train/gradient/start.h"
#include "runtime/model/family/response.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/rotate.h"

#include <math.h>

enum { SPARE_COMPONENTS = 5, ROWS_PER_COMPONENT = 8 };

static const double STARTING_VARIANCE = 0.001; /* more blurs the start, and dimensions are lost */
static const double LEAST_CORRELATION = 0.7;   /* of a shared direction */
static const double FAINT = 0.002; /* components below this share of a node count less */
static const double DISTURBANCE = 0.3, FILLER = 0.1;

/* The starting noise is this share of the remainder, which has some curved signal too, within these
 * limits. They put oil at the lower, and the digits and the poses at the upper. */
static const double NOISE_OF_REMAINDER = 0.4, LEAST_NOISE = 0.001, MOST_NOISE = 0.01;

/* A view whose leading components leave more than this is mostly noise, and the excess starts as
 * such. Were it held far too low, its rebound would take the signal with it. */
static const double CURVED_REMAINDER = 0.4;

static cof_status find_components(cof_arena *arena, const cof_node *node, const cof_data *data,
                                  cof_components *components)
{
    const long N = data->rows, K = node->spec->dimension_count;
    if (K == 0 || node->D == 0) return COF_OK;
    const cof_block *block = cof_node_block(node, data);
    const long wanted =
        cof_max(K, cof_min(2 * K + SPARE_COMPONENTS, data->total_rows / ROWS_PER_COMPONENT));
    COF_SCRATCH(scratch, arena->context);
    cof_response response = {.Y = block->values};
    const bool is_centred =
        block->complete && node->spec->family->is_gaussian && !arena->context->ranks;
    if (node->spec->family->temper)
        COF_TRY(cof_response_of(&scratch, node, N, block->values, &response));
    const double *Y = is_centred ? response.Y : cof_centred_copy(&scratch, N, node->D, response.Y);
    COF_TRY(cof_arena_status(&scratch));
    return cof_principal(arena, N, node->D, Y, wanted, components);
}

/* Replaces the share of each node's variance that its first K principal components leave by the
 * share that starts as noise. A dimension that explains less than the noise is switched off for
 * good, so clean data start lower: oil, which leaves 0.26%, ends 700 to 2,000 nats higher for it.
 * All nodes start at one level, or the cleanest would take every dimension. */
static void noise_from_remainders(long count, double *share)
{
    double level = LEAST_NOISE;
    for (long s = 0; s < count; s++)
        level = fmax(level, fmin(share[s] * NOISE_OF_REMAINDER, MOST_NOISE));
    for (long s = 0; s < count; s++) share[s] = fmax(level, share[s] - CURVED_REMAINDER);
}

cof_status cof_starter_init(cof_starter *starter, cof_arena *arena, const cof_model *model,
                            const cof_data *data)
{
    *starter = (cof_starter){model, data, COF_NEW(arena, cof_components, model->node_count),
                             .noise = cof_doubles(arena, model->node_count)};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < model->node_count; s++) {
        const cof_node node = cof_node_of(model, data->coding, s);
        cof_components *own = &starter->components[s];
        COF_TRY(find_components(arena, &node, data, own));
        const long first = cof_min(own->count, node.spec->dimension_count);
        if (first > 0) starter->noise[s] = 1 - cof_sum(first, own->variance) / own->total;
        if (first > 0 && first == node.D) /* nothing is left, however noisy it is */
            starter->noise[s] = MOST_NOISE / NOISE_OF_REMAINDER;
    }
    noise_from_remainders(model->node_count, starter->noise);
    return COF_OK;
}

/* One start in the making. Series of N values are rows here. */
typedef struct {
    const cof_starter *starter;
    cof_arena *arena;
    long N, Q, S;
    bool *uses;        /* [Q,S] whether a node uses a dimension */
    bool *filled;      /* [Q] */
    double **residual; /* [S] each [count,N]: components times the root of their share */
    double least_correlation;
    double *mean; /* [Q,N] */
} filling;

typedef struct {
    long count;
    double *series; /* [count,N] each of mean square 1 */
    double *gain;   /* [count] the sum of the nodes' shares that it explains */
} candidates;

static long rank_of(const filling *self, long s) { return self->starter->components[s].count; }

/* C [a,b] = the mean over all ranks' rows of A [a,N] B [b,N]'. */
static double *mean_products(const filling *self, long a, const double *A, long b, const double *B)
{
    double *C = cof_doubles(self->arena, a * b);
    if (!C) return NULL;
    cof_gemm(COF_N, COF_T, a, b, self->N, 1 / (double)self->starter->data->total_rows, A, B, 0, C);
    cof_sum_ranks(self->arena->context, a * b, C);
    return C;
}

/* The principal components of series A [a,N], whitened, and their variances [a], largest first. */
static cof_status principal(const filling *self, long a, const double *A, candidates *found)
{
    double *vectors = mean_products(self, a, A, a, A);
    *found = (candidates){0, cof_doubles(self->arena, a * self->N), cof_doubles(self->arena, a)};
    COF_TRY(cof_arena_status(self->arena));
    if (a > 0 && !cof_eigen(a, vectors, found->gain)) return COF_NUMERIC;
    while (found->count < a && found->gain[found->count] > 1e-9) found->count++;
    for (long i = 0; i < found->count; i++) cof_scale(a, 1 / sqrt(found->gain[i]), vectors + i * a);
    cof_gemm(COF_N, COF_N, found->count, self->N, a, 1, vectors, A, 0, found->series);
    return COF_OK;
}

/* Removes from A [a,N] what the uncorrelated series B [b,N] of mean square 1 explain. */
static cof_status explain_away(const filling *self, long a, double *A, long b, const double *B)
{
    const double *weights = mean_products(self, a, A, b, B);
    COF_TRY(cof_arena_status(self->arena));
    cof_gemm(COF_N, COF_N, a, self->N, b, -1, weights, B, 1, A);
    return COF_OK;
}

/* Two nodes that correlate by r along a direction give the stacked components a variance of 1 + r
 * there. Within the span of such directions, the axes are those that explain most. */
static cof_status find_shared(const filling *self, const bool *group, double least, long most,
                              candidates *shared)
{
    const long N = self->N;
    long total = 0, rows = 0;
    for (long s = 0; s < self->S; s++) total += group[s] ? rank_of(self, s) : 0;
    double *stacked = cof_doubles(self->arena, total * N),
           *white = cof_doubles(self->arena, total * N);
    COF_TRY(cof_arena_status(self->arena));
    for (long s = 0; s < self->S; s++) {
        if (!group[s]) continue;
        const cof_components *own = &self->starter->components[s];
        for (long j = 0; j < own->count; j++, rows++) {
            const double share = own->variance[j] / own->total;
            cof_copy(N, self->residual[s] + j * N, stacked + rows * N);
            cof_axpy(N, 1 / sqrt(share + FAINT), stacked + rows * N, white + rows * N);
        }
    }
    candidates span;
    COF_TRY(principal(self, total, white, &span));
    long count = 0;
    while (count < cof_min(span.count, most) && span.gain[count] > 1 + least) count++;
    const double *weights = mean_products(self, total, stacked, count, span.series);
    COF_TRY(cof_arena_status(self->arena));
    cof_gemm(COF_N, COF_N, total, N, count, 1, weights, span.series, 0, stacked);
    return principal(self, total, stacked, shared);
}

static bool same_group(const filling *self, long q, long other)
{
    for (long s = 0; s < self->S; s++)
        if (self->uses[q * self->S + s] != self->uses[other * self->S + s]) return false;
    return true;
}

/* Whether node s has dimensions outside q's group that are still to be filled. */
static bool has_other_room(const filling *self, long q, long s)
{
    for (long other = 0; other < self->Q; other++)
        if (!self->filled[other] && self->uses[other * self->S + s] && !same_group(self, q, other))
            return true;
    return false;
}

/* lists [S + 1]: each node's own candidates, then the shared ones. */
static cof_status find_candidates(const filling *self, long q, candidates *lists)
{
    const bool *group = self->uses + q * self->S;
    long nodes = 0, roomy = 0, size = 0;
    for (long s = 0; s < self->S; s++) {
        nodes += group[s];
        roomy += group[s] && has_other_room(self, q, s);
    }
    for (long other = 0; other < self->Q; other++) size += same_group(self, q, other);
    candidates *shared = &lists[self->S];
    /* Where private signal has a place of its own, any correlation will do. */
    const double least = roomy == nodes || self->starter->takes_weak ? 0 : self->least_correlation;
    if (nodes > 1) COF_TRY(find_shared(self, group, least, size, shared));
    for (long s = 0; s < self->S; s++) {
        if (!group[s]) continue;
        const long rank = rank_of(self, s);
        double *left = cof_copy_doubles(self->arena, self->residual[s], rank * self->N);
        COF_TRY(cof_arena_status(self->arena));
        COF_TRY(explain_away(self, rank, left, shared->count, shared->series));
        COF_TRY(principal(self, rank, left, &lists[s]));
        if (nodes > 1 && has_other_room(self, q, s)) cof_scale(rank, 1e-3, lists[s].gain);
    }
    return COF_OK;
}

/* Sparse loadings fix a rotation that gradients find slowly or never, so the `count` dimensions
 * listed start at the varimax of their covariances with the columns of sparse maps. */
static cof_status rotate_to_sparse(const filling *self, long count, const long *listed)
{
    const cof_model *model = self->starter->model;
    const cof_data *data = self->starter->data;
    const long N = self->N;
    long D = 0;
    for (long s = 0; count > 1 && s < self->S; s++)
        if (self->uses[listed[0] * self->S + s] &&
            model->nodes[s].loading_prior == COF_LOADINGS_SPARSE)
            D += cof_node_of(model, data->coding, s).D;
    if (D <= count) return COF_OK;
    double *X = cof_doubles(self->arena, count * N), *A = cof_doubles(self->arena, count * D);
    double *G = cof_doubles(self->arena, count * count);
    COF_TRY(cof_arena_status(self->arena));
    for (long k = 0; k < count; k++) cof_copy(N, self->mean + listed[k] * N, X + k * N);
    for (long s = 0, first = 0; s < self->S; s++) {
        const cof_node node = cof_node_of(model, data->coding, s);
        if (!self->uses[listed[0] * self->S + s] || node.spec->loading_prior != COF_LOADINGS_SPARSE)
            continue;
        const double *Y =
            cof_centred_copy(self->arena, N, node.D, cof_node_block(&node, data)->values);
        COF_TRY(cof_arena_status(self->arena));
        cof_gemm_strided(COF_N, COF_N, count, node.D, N, 1 / (double)data->total_rows, X, N, Y,
                         node.D, 0, A + first, D);
        first += node.D;
    }
    cof_sum_ranks(self->arena->context, count * D, A);
    COF_TRY(cof_rotate(self->arena->context, COF_VARIMAX, count, D, A, G));
    for (long k = 0; k < count; k++)
        cof_gemv(COF_T, count, N, 1, X, G + k * count, 0, self->mean + listed[k] * N);
    return COF_OK;
}

static cof_status fill_group(filling *self, long first, cof_random *random)
{
    const long N = self->N;
    candidates *lists = COF_NEW(self->arena, candidates, self->S + 1);
    long *taken = COF_NEW(self->arena, long, self->Q), count = 0;
    COF_TRY(cof_arena_status(self->arena));
    COF_TRY(find_candidates(self, first, lists));
    for (long q = first; q < self->Q; q++) {
        if (!same_group(self, first, q)) continue;
        candidates *best = NULL;
        for (candidates *list = lists; list <= lists + self->S; list++)
            if (list->count > 0 && (!best || list->gain[0] > best->gain[0])) best = list;
        double *mean = self->mean + q * N;
        self->filled[q] = true;
        if (!best) {
            for (long n = 0; random && n < N; n++) mean[n] = FILLER * cof_random_normal(random);
            continue;
        }
        cof_copy(N, best->series, mean);
        taken[count++] = q;
        *best = (candidates){best->count - 1, best->series + N, best->gain + 1};
        for (long s = 0; s < self->S; s++)
            if (self->uses[q * self->S + s])
                COF_TRY(explain_away(self, rank_of(self, s), self->residual[s], 1, mean));
    }
    return rotate_to_sparse(self, count, taken);
}

/* The unfilled dimension that most nodes use, or COF_NONE. */
static long next_dimension(const filling *self)
{
    long next = COF_NONE, most = -1;
    for (long q = 0; q < self->Q; q++) {
        long users = 0;
        for (long s = 0; s < self->S; s++) users += self->uses[q * self->S + s];
        if (self->filled[q] || users <= most) continue;
        next = q;
        most = users;
    }
    return next;
}

static cof_status add_node(filling *self, long s)
{
    const cof_node_spec *spec = &self->starter->model->nodes[s];
    const cof_components *own = &self->starter->components[s];
    double *residual = self->residual[s] = cof_doubles(self->arena, own->count * self->N);
    COF_TRY(cof_arena_status(self->arena));
    cof_transpose(self->N, own->count, own->scores, residual);
    for (long j = 0; j < own->count; j++)
        cof_scale(self->N, sqrt(own->variance[j] / own->total), residual + j * self->N);
    for (long k = 0; k < spec->dimension_count; k++)
        self->uses[spec->dimensions[k] * self->S + s] = true;
    return COF_OK;
}

cof_status cof_starter_fill(const cof_starter *starter, cof_context *context, long start,
                            cof_random *random, const cof_moments *moments)
{
    const cof_model *model = starter->model;
    const long N = starter->data->rows, Q = model->dimension_count, S = model->node_count;
    COF_SCRATCH(arena, context);
    filling self = {starter,
                    &arena,
                    N,
                    Q,
                    S,
                    .uses = COF_NEW(&arena, bool, Q *S),
                    .filled = COF_NEW(&arena, bool, Q),
                    .residual = COF_NEW(&arena, double *, S),
                    .least_correlation =
                        start == 0 ? LEAST_CORRELATION : 0.3 + 0.65 * cof_random_uniform(random),
                    .mean = cof_doubles(&arena, Q * N)};
    COF_TRY(cof_arena_status(&arena));
    cof_set_error(context, "no starting values could be found");
    for (long s = 0; s < S; s++) COF_TRY(add_node(&self, s));
    for (long q = next_dimension(&self); q != COF_NONE; q = next_dimension(&self))
        COF_TRY(fill_group(&self, q, random));

    cof_transpose(Q, N, self.mean, moments->mean);
    for (long i = 0; start > 0 && i < N * Q; i++)
        moments->mean[i] = sqrt(1 - cof_square(DISTURBANCE)) * moments->mean[i] +
                           DISTURBANCE * cof_random_normal(random);
    for (const cof_latent *latent = model->latents; latent < model->latents + model->latent_count;
         latent++)
        for (long n = 0; n < N; n++)
            cof_fill(latent->size, latent->is_point ? 0 : STARTING_VARIANCE,
                     moments->variance + n * Q + latent->offset);
    return COF_OK;
}
