#include "runtime/align/patches.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { MOST_ROWS = 1500, ROWS_PER_NEIGHBOUR = 20, FEWEST_NEIGHBOURS = 8, MEDOID_STEPS = 5 };

/* A distance d counts as -exp(-d / REACH), in units of the mean: two views agree on what is near
 * more than on how far the rest is. On 23 real and simulated pairs of views, 0.5 did better than
 * 0.25, 1, ranks or the distances themselves. */
static const double REACH = 0.5;

/* The N rows that are used. The first n are the patches' medoids to start with. */
typedef struct {
    long N;
    long *row, *patch; /* [N] */
    long *medoid;      /* [n] */
    double *E;         /* [N,N] Euclidean distances */
} sample;

static cof_status choose_rows(cof_arena *arena, const cof_matching *matching, int v,
                              const cof_patches *patches, cof_random *random, sample *self)
{
    const long rows = v == 0 ? matching->A : matching->B, known = matching->known_count;
    const long *mate = v == 0 ? matching->known : matching->owner;
    const long N = cof_min(MOST_ROWS, patches->known + rows - known);
    long *order = COF_NEW(arena, long, rows);
    *self = (sample){N, COF_NEW(arena, long, N), COF_NEW(arena, long, N),
                     COF_NEW(arena, long, patches->n), cof_doubles(arena, N * N)};
    COF_TRY(cof_arena_status(arena));
    for (long i = 0, seen = 0; i < matching->A; i++) /* evenly spaced, if not all have room */
        if (matching->known[i] != COF_NONE)
            self->row[seen++ * patches->known / known] = v == 0 ? i : matching->known[i];
    cof_random_order(random, rows, order);
    for (long k = 0, count = patches->known; count < N; k++)
        if (mate[order[k]] == COF_NONE) self->row[count++] = order[k];
    for (long c = 0; c < patches->n; c++) self->medoid[c] = c;
    return COF_OK;
}

static cof_status measure(cof_arena *arena, const cof_components *from, bool angles,
                          const sample *self)
{
    const long N = self->N, r = from->count;
    double *X = cof_doubles(arena, N * r), *square = cof_doubles(arena, N);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < N; i++) {
        double *x = X + i * r;
        for (long k = 0; k < r; k++)
            x[k] = from->scores[self->row[i] * r + k] * sqrt(from->variance[k]);
        const double length = sqrt(cof_dot(r, x, x));
        if (angles && r > 2 && length > 0) cof_scale(r, 1 / length, x);
        square[i] = cof_dot(r, x, x);
    }
    cof_gemm(COF_N, COF_T, N, N, r, -2, X, X, 0, self->E);
    for (long i = 0; i < N; i++)
        for (double *e = self->E + i * N, *other = square; other < square + N; e++, other++)
            *e = *e + square[i] + *other > 0 ? sqrt(*e + square[i] + *other) : 0;
    return COF_OK;
}

/* k-medoids. A patch always holds its medoid, so none is empty. cost [n] is scratch. */
static void partition(const sample *self, const cof_patches *patches, double *cost)
{
    const long N = self->N, n = patches->n, known = patches->known;
    for (int step = 0;; step++) {
        for (long i = known; i < N; i++) {
            const double *e = self->E + i * N;
            long nearest = known;
            for (long c = known; c < n; c++)
                if (e[self->medoid[c]] < e[self->medoid[nearest]]) nearest = c;
            self->patch[i] = nearest;
        }
        for (long c = 0; c < n; c++) self->patch[self->medoid[c]] = c;
        if (step == MEDOID_STEPS) return;
        cof_fill(n, INFINITY, cost);
        for (long i = known; i < N; i++) {
            const long c = self->patch[i];
            double sum = 0;
            for (long j = known; j < N; j++)
                if (self->patch[j] == c) sum += self->E[i * N + j];
            if (sum < cost[c]) self->medoid[c] = i;
            cost[c] = fmin(cost[c], sum);
        }
    }
}

/* best [count]: the positions of the least of e [N]. */
static void find_nearest(long N, const double *e, long count, long *best)
{
    for (long j = 0; j < N; j++) {
        long at = cof_min(j, count);
        for (; at > 0 && e[best[at - 1]] > e[j]; at--)
            if (at < count) best[at] = best[at - 1];
        if (at < count) best[at] = j;
    }
}

/* Shortens the paths x [n] and y [n] of two rows by the edge between them. True if any changed. */
COF_EVERY_WIDTH static bool relax(long n, double edge, double *x, double *y)
{
    long changed = 0;
#pragma omp simd reduction(| : changed)
    for (long c = 0; c < n; c++) {
        const double to_x = y[c] + edge, to_y = x[c] + edge;
        changed |= (to_x < x[c]) | (to_y < y[c]);
        x[c] = to_x < x[c] ? to_x : x[c];
        y[c] = to_y < y[c] ? to_y : y[c];
    }
    return changed;
}

/* to [N,n]: from each row to each medoid along the neighbour graph, by Bellman and Ford's method.
 * Parts that no path joins are as far apart as any rows are. */
static cof_status shortest_paths(cof_arena *arena, const sample *self, long n, bool steps,
                                 double *to)
{
    const long N = self->N, k = cof_min(N, 1 + cof_max(FEWEST_NEIGHBOURS, N / ROWS_PER_NEIGHBOUR));
    long *near = COF_NEW(arena, long, N *k);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < N; i++) find_nearest(N, self->E + i * N, k, near + i * k);
    cof_fill(N * n, INFINITY, to);
    for (long c = 0; c < n; c++) to[self->medoid[c] * n + c] = 0;
    for (bool changed = true; changed;) {
        changed = false;
        for (long e = 0; e < N * k; e++) {
            const long i = e / k, j = near[e];
            if (i != j) changed |= relax(n, steps ? 1 : self->E[i * N + j], to + i * n, to + j * n);
        }
    }
    double longest = 0;
    for (long i = 0; i < N * n; i++) longest = isinf(to[i]) ? longest : fmax(longest, to[i]);
    for (long i = 0; i < N * n; i++) to[i] = fmin(to[i], longest);
    return COF_OK;
}

static double weighted_mean(const cof_patches *patches, bool of_squares)
{
    const long n = patches->n;
    double sum = 0;
    for (long i = 0; i < n * n; i++)
        sum += patches->mass[i / n] * patches->mass[i % n] * patches->D[i] *
               (of_squares ? patches->D[i] : 1);
    return sum / (double)(n * n);
}

/* Two patches' distance is the mean of that from each one's rows to the other's medoid. */
static void summarise(const sample *self, const double *to, const cof_patches *patches)
{
    const long n = patches->n, known = patches->known;
    double *D = patches->D;
    for (long i = 0; i < self->N; i++) {
        patches->patch[self->row[i]] = self->patch[i];
        patches->size[self->patch[i]]++;
        cof_axpy(n, 1, to + i * n, D + self->patch[i] * n);
    }
    for (long c = 0; c < n; c++) {
        patches->mass[c] =
            c < known ? 1 : patches->size[c] * (double)(n - known) / (double)(self->N - known);
        for (long d = 0; d <= c; d++)
            D[c * n + d] = D[d * n + c] =
                D[c * n + d] / patches->size[c] + D[d * n + c] / patches->size[d];
    }
    const double reach = REACH * fmax(weighted_mean(patches, false), 1e-100);
    for (long i = 0; i < n * n; i++) D[i] = -exp(-D[i] / reach);
    const double mean = weighted_mean(patches, false);
    for (long i = 0; i < n * n; i++) D[i] -= mean;
    cof_scale(n * n, 1 / fmax(sqrt(weighted_mean(patches, true)), 1e-100), D);
}

cof_status cof_patches_of(cof_arena *arena, const cof_view_features *features,
                          cof_geometry geometry, const cof_matching *matching, int v, long most,
                          cof_random *random, cof_patches *patches)
{
    const long rows = v == 0 ? matching->A : matching->B;
    const long known = cof_min(matching->known_count, most / 2);
    const long n = cof_min(most, known + matching->A - matching->known_count);
    const bool angles = geometry == COF_ANGLE_STEPS;
    const bool profiles = angles || geometry == COF_PROFILE_PATHS;
    *patches = (cof_patches){profiles ? &features->profile : &features->plain,
                             n,
                             known,
                             COF_NEW(arena, long, rows),
                             cof_doubles(arena, n),
                             cof_doubles(arena, n),
                             cof_doubles(arena, n * n)};
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < rows; i++) patches->patch[i] = COF_NONE;

    COF_SCRATCH(scratch, arena->context);
    sample self;
    COF_TRY(choose_rows(&scratch, matching, v, patches, random, &self));
    double *to = cof_doubles(&scratch, self.N * n);
    COF_TRY(measure(&scratch, patches->from, angles, &self));
    partition(&self, patches, to);
    for (long i = 0; i < self.N * n; i++) to[i] = self.E[i / n * self.N + self.medoid[i % n]];
    if (geometry != COF_STRAIGHT) COF_TRY(shortest_paths(&scratch, &self, n, angles, to));
    summarise(&self, to, patches);
    return COF_OK;
}
