#include "runtime/align/geometry.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { FINE_PATCHES = 400, COARSE_PATCHES = 64, ANCHORS = 2, STEPS = 16, SCALINGS = 15 };

/* Each pair of geometries has STARTS, and the FINALISTS that fit best have MORE_STARTS. On 23 pairs
 * of views with no known rows, the mean share of rows nearer than the true partner was 0.38 from
 * one start in one geometry, and 0.25 from these. */
enum { STARTS = 24, FINALISTS = 4, MORE_STARTS = 64 };

/* The inverse temperature rises between these, for distances of unit variance. */
static const double ANCHOR_HEAT = 1, FIRST_HEAT = 5, LAST_HEAT = 30, KNOWN_WEIGHT = 5;

typedef struct {
    const cof_patches *a, *b;
    double *P, *G, *half; /* [n,n] the coupling, its gradient, and scratch */
    double *work;         /* [3,n] */
} descent;

/* P = exp(heat G), scaled to the masses of the patches that are not known. */
static void project(const descent *self, double heat)
{
    const long n = self->a->n, known = self->a->known;
    double *log_c = self->work, *r = log_c + n, *c = r + n;
    cof_fill(n * n, 0, self->P);
    for (long i = 0; i < n; i++) {
        double *row = self->P + i * n;
        for (long j = known; i >= known && j < n; j++)
            row[j] = heat * self->G[i * n + j] + log_c[j];
        if (i < known)
            row[i] = 1;
        else
            cof_softmax(n - known, row + known);
    }
    cof_fill(n, 1, c);
    for (int step = 0; step <= SCALINGS; step++) {
        cof_gemv(COF_N, n, n, 1, self->P, c, 0, r);
        for (long i = 0; i < n; i++) r[i] = self->a->mass[i] / r[i];
        if (step == SCALINGS) break;
        cof_gemv(COF_T, n, n, 1, self->P, r, 0, c);
        for (long j = 0; j < n; j++) c[j] = self->b->mass[j] / (c[j] + 1e-100);
    }
    for (long i = 0; i < n; i++) {
        for (long j = 0; j < n; j++) self->P[i * n + j] *= r[i] * c[j];
        log_c[i] += log(c[i]);
    }
}

/* G = Da W Db, where W is P with sum 1, in which known pairs count more, and others `trust`. */
static void differentiate(const descent *self, double trust)
{
    const long n = self->a->n, known = self->a->known;
    const double total = KNOWN_WEIGHT * (double)known + trust * (double)(n - known);
    cof_gemm(COF_N, COF_N, n, n, n, 1, self->P, self->b->D, 0, self->half);
    for (long i = 0; i < n; i++)
        cof_scale(n, (i < known ? KNOWN_WEIGHT : trust) / total, self->half + i * n);
    cof_gemm(COF_N, COF_N, n, n, n, 1, self->a->D, self->half, 0, self->G);
}

/* Starts as if so many random pairs of patches were known, and returns the fit that is reached. */
static double descend(const descent *self, long anchors, cof_random *random)
{
    const long n = self->a->n, known = self->a->known;
    cof_fill(n * n, 0, self->G);
    cof_fill(n, 0, self->work);
    for (long k = 0; k < anchors; k++) {
        const double *from_a = self->a->D + n * cof_random_below(random, n);
        const double *from_b = self->b->D + n * cof_random_below(random, n);
        cof_gemm(COF_N, COF_N, n, n, 1, 1, from_a, from_b, 1, self->G);
    }
    project(self, ANCHOR_HEAT);
    for (int step = 0; step < STEPS; step++) {
        differentiate(self, known > 0 && anchors == 0 ? fmin(1, step / 4.0) : 1);
        project(self, FIRST_HEAT * pow(LAST_HEAT / FIRST_HEAT, step / (STEPS - 1.0)));
    }
    differentiate(self, 1);
    double sum = cof_dot(n * n, self->G, self->P);
    for (long i = 0; i < known; i++) sum += (KNOWN_WEIGHT - 1) * self->G[i * n + i];
    return sum / ((double)n + (KNOWN_WEIGHT - 1) * (double)known);
}

static cof_status coupling_new(cof_arena *arena, const cof_patches *a, const cof_patches *b,
                               cof_coupling *coupling)
{
    *coupling = (cof_coupling){{a, b}, cof_doubles(arena, a->n * a->n), -INFINITY};
    return cof_arena_status(arena);
}

/* Keeps the best of so many more starts. The very first is uniform. */
static cof_status improve(cof_context *context, long starts, cof_random *random, cof_coupling *best)
{
    COF_SCRATCH(scratch, context);
    const long n = best->of[0]->n;
    const descent self = {best->of[0],
                          best->of[1],
                          cof_doubles(&scratch, n * n),
                          cof_doubles(&scratch, n * n),
                          cof_doubles(&scratch, n * n),
                          cof_doubles(&scratch, 3 * n)};
    COF_TRY(cof_arena_status(&scratch));
    for (long start = 0; start < starts; start++) {
        const double fit = descend(&self, isinf(best->fit) ? 0 : ANCHORS, random);
        if (!(fit > best->fit)) continue;
        best->fit = fit;
        cof_copy(n * n, self.P, best->P);
    }
    return COF_OK;
}

/* The best fit first; ties keep their order. */
static void rank(long count, cof_coupling *all)
{
    for (long i = 1; i < count; i++)
        for (cof_coupling *c = all + i; c > all && c->fit > c[-1].fit; c--) {
            const cof_coupling better = *c;
            *c = c[-1];
            c[-1] = better;
        }
}

cof_status cof_starts_open(cof_arena *arena, const cof_view_features features[2],
                           const cof_matching *matching, cof_random *random, cof_starts *starts)
{
    enum { G = COF_GEOMETRIES, PAIRS = G * G };
    *starts = (cof_starts){features, matching, NULL};
    if (matching->known_count >= COF_ENOUGH_TO_ORIENT) return COF_OK;
    cof_patches *patches = COF_NEW(arena, cof_patches, 2L * G);
    cof_coupling *all = starts->ranked = COF_NEW(arena, cof_coupling, PAIRS);
    COF_TRY(cof_arena_status(arena));
    const uint64_t seed = cof_random_bits(random);
    for (int i = 0; i < 2 * G; i++) { /* a view's geometries sample the same rows */
        cof_random of_view = cof_random_seeded(seed, (uint64_t)(i / G));
        COF_TRY(cof_patches_of(arena, &features[i / G], (cof_geometry)(i % G), matching, i / G,
                               COARSE_PATCHES, &of_view, &patches[i]));
    }
    for (int i = 0; i < PAIRS; i++) {
        COF_TRY(coupling_new(arena, &patches[i / G], &patches[G + i % G], &all[i]));
        COF_TRY(improve(arena->context, STARTS, random, &all[i]));
    }
    rank(PAIRS, all);
    for (int i = 0; i < FINALISTS; i++)
        COF_TRY(improve(arena->context, MORE_STARTS, random, &all[i]));
    rank(FINALISTS, all);
    return COF_OK;
}

/* A patch's rows share its part of the coupling equally. */
static void spread(const cof_coupling *coupling, const cof_matching *matching)
{
    const cof_patches *a = coupling->of[0], *b = coupling->of[1];
    cof_fill(matching->A * matching->B, 0, matching->P);
    for (long i = 0; i < matching->A; i++) {
        double *row = matching->P + i * matching->B;
        const long c = a->patch[i];
        for (long j = 0; c != COF_NONE && j < matching->B; j++)
            if (b->patch[j] != COF_NONE)
                row[j] = coupling->P[c * a->n + b->patch[j]] / (a->mass[c] * b->size[b->patch[j]]);
        if (matching->known[i] != COF_NONE) row[matching->known[i]] = 1;
    }
}

cof_status cof_start_matching(cof_context *context, const cof_starts *starts, long k,
                              cof_random *random)
{
    COF_SCRATCH(scratch, context);
    cof_patches patches[2];
    cof_coupling fine;
    if (!starts->ranked) {
        for (int v = 0; v < 2; v++)
            COF_TRY(cof_patches_of(&scratch, &starts->features[v],
                                   (cof_geometry)(k % COF_GEOMETRIES), starts->matching, v,
                                   FINE_PATCHES, random, &patches[v]));
        COF_TRY(coupling_new(&scratch, &patches[0], &patches[1], &fine));
        COF_TRY(improve(context, 1, random, &fine));
    }
    spread(starts->ranked ? &starts->ranked[k] : &fine, starts->matching);
    return COF_OK;
}
