#include "runtime/align/geometry.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { MOST_ROWS = 400, ROWS_PER_NEIGHBOUR = 20, FEWEST_NEIGHBOURS = 8, STEPS = 20, SCALINGS = 20 };
enum { ORIENTATIONS = 4 };

/* The inverse temperature rises between these, for distances of unit variance. */
static const double FIRST_HEAT = 5, LAST_HEAT = 30, KNOWN_WEIGHT = 5;

/* n rows of each view, of which the first `known` are pairs. */
typedef struct {
    long n, known;
    long *row[2];        /* [n] */
    double *X[2], *D[2]; /* [n,r] coordinates; [n,n] standardised distances */
    long r[2];
    double *P, *G, *half; /* [n,n] the coupling, its gradient, and scratch */
    double *work;         /* [3,n] */
} coupling;

static cof_status choose_rows(cof_arena *arena, const cof_matching *matching, cof_random *random,
                              coupling *self)
{
    const long rows[2] = {matching->A, matching->B};
    const long *const mate[2] = {matching->known, matching->owner};
    self->known = cof_min(matching->known_count, MOST_ROWS / 2);
    self->n = cof_min(MOST_ROWS, self->known + matching->A - matching->known_count);
    for (int v = 0; v < 2; v++) {
        long *order = COF_NEW(arena, long, rows[v]), known = 0, count = self->known;
        self->row[v] = COF_NEW(arena, long, self->n);
        COF_TRY(cof_arena_status(arena));
        cof_random_order(random, rows[v], order);
        for (const long *i = order; i < order + rows[v]; i++) {
            if (mate[v][*i] == COF_NONE && count < self->n) self->row[v][count++] = *i;
            if (mate[v][*i] != COF_NONE && known < self->known) self->row[v][known++] = *i;
        }
    }
    for (long i = 0; i < self->known; i++) self->row[1][i] = matching->known[self->row[0][i]];
    return COF_OK;
}

/* Floyd and Warshall's. Parts that no path joins are as far apart as any rows are. */
COF_EVERY_WIDTH static void shortest_paths(long n, double *D)
{
    for (long k = 0; k < n; k++)
        for (long i = 0; i < n; i++) {
            const double first = D[i * n + k], *onward = D + k * n;
            if (i == k || isinf(first)) continue;
            double *row = D + i * n;
#pragma omp simd
            for (long j = 0; j < n; j++)
                row[j] = first + onward[j] < row[j] ? first + onward[j] : row[j];
        }
    double longest = 0;
    for (long i = 0; i < n * n; i++) longest = isinf(D[i]) ? longest : fmax(longest, D[i]);
    for (long i = 0; i < n * n; i++) D[i] = fmin(D[i], longest);
}

static void keep_neighbours(long n, bool steps, const double *straight, long *order, double *D)
{
    const long k = cof_min(n - 1, cof_max(FEWEST_NEIGHBOURS, n / ROWS_PER_NEIGHBOUR));
    cof_fill(n * n, INFINITY, D);
    for (long i = 0; i < n; i++) {
        cof_sort_order(n, straight + i * n, order);
        for (const long *j = order; j <= order + k; j++)
            D[i * n + *j] = D[*j * n + i] = steps ? 1 : straight[i * n + *j];
        D[i * n + i] = 0;
    }
}

static cof_status measure(cof_arena *arena, const cof_view_features *features,
                          cof_geometry geometry, int v, coupling *self)
{
    const bool angles = geometry == COF_ANGLE_STEPS;
    const cof_components *from =
        angles || geometry == COF_PROFILE_PATHS ? &features->profile : &features->plain;
    const long n = self->n, r = self->r[v] = from->count;
    double *X = self->X[v] = cof_doubles(arena, n * r), *D = self->D[v] = cof_doubles(arena, n * n);
    long *order = COF_NEW(arena, long, n);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < n; i++) {
        for (long k = 0; k < r; k++)
            X[i * r + k] = from->scores[self->row[v][i] * r + k] * sqrt(from->variance[k]);
        const double length = sqrt(cof_dot(r, X + i * r, X + i * r));
        if (angles && r > 2 && length > 0) cof_scale(r, 1 / length, X + i * r);
    }
    cof_syrk(COF_N, n, r, 1, X, 0, self->G);
    for (long i = 0; i < n * n; i++)
        self->half[i] =
            sqrt(fmax(0, self->G[i / n * (n + 1)] + self->G[i % n * (n + 1)] - 2 * self->G[i]));
    cof_copy(n * n, self->half, D);
    if (geometry != COF_STRAIGHT) {
        keep_neighbours(n, angles, self->half, order, D);
        shortest_paths(n, D);
    }
    const double mean = cof_sum(n * n, D) / (double)(n * n);
    for (long i = 0; i < n * n; i++) D[i] -= mean;
    cof_scale(n * n, (double)n / fmax(sqrt(cof_dot(n * n, D, D)), 1e-100), D);
    return COF_OK;
}

/* P = exp(heat G), scaled to be doubly stochastic over the rows that are not known. */
static void project(const coupling *self, double heat)
{
    const long n = self->n, known = self->known;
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
        for (long i = 0; i < n; i++) r[i] = 1 / r[i];
        if (step == SCALINGS) break;
        cof_gemv(COF_T, n, n, 1, self->P, r, 0, c);
        for (long j = 0; j < n; j++) c[j] = 1 / fmax(c[j], 1e-100);
    }
    for (long i = 0; i < n; i++) {
        for (long j = 0; j < n; j++) self->P[i * n + j] *= r[i] * c[j];
        log_c[i] += log(c[i]);
    }
}

/* G = Da W Db, where W is P with sum 1, in which known pairs count more, and others `trust`. */
static void differentiate(const coupling *self, double trust)
{
    const long n = self->n;
    const double total = KNOWN_WEIGHT * (double)self->known + trust * (double)(n - self->known);
    cof_gemm(COF_N, COF_N, n, n, n, 1, self->P, self->D[1], 0, self->half);
    for (long i = 0; i < n; i++)
        cof_scale(n, (i < self->known ? KNOWN_WEIGHT : trust) / total, self->half + i * n);
    cof_gemm(COF_N, COF_N, n, n, n, 1, self->D[0], self->half, 0, self->G);
}

/* Start 0 is uniform. The others pair the views' two leading coordinates, with each choice of
 * signs. Returns the correlation of the two views' distances under the coupling that is reached. */
static double descend(const coupling *self, long start)
{
    const long n = self->n;
    cof_fill(n * n, 0, self->G);
    cof_fill(n, 0, self->work);
    for (long k = 0; start > 0 && k < cof_min(2, cof_min(self->r[0], self->r[1])); k++) {
        double squares[2] = {1e-100, 1e-100};
        for (long i = 0; i < 2 * n; i++)
            squares[i / n] += cof_square(self->X[i / n][i % n * self->r[i / n] + k]);
        const double sign = ((start >> k) & 1 ? -1 : 1) * (double)n / sqrt(squares[0] * squares[1]);
        for (long i = 0; i < n * n; i++)
            self->G[i] +=
                sign * self->X[0][i / n * self->r[0] + k] * self->X[1][i % n * self->r[1] + k];
    }
    project(self, 1);
    for (int step = 0; step < STEPS; step++) {
        differentiate(self, self->known > 0 && start == 0 ? fmin(1, step / 4.0) : 1);
        project(self, FIRST_HEAT * pow(LAST_HEAT / FIRST_HEAT, step / (STEPS - 1.0)));
    }
    differentiate(self, 1);
    double sum = cof_dot(n * n, self->G, self->P);
    for (long i = 0; i < self->known; i++) sum += (KNOWN_WEIGHT - 1) * self->G[i * n + i];
    return sum / ((double)n + (KNOWN_WEIGHT - 1) * (double)self->known);
}

cof_status cof_couple_by_geometry(cof_context *context, const cof_view_features features[2],
                                  cof_geometry geometry, cof_random *random,
                                  const cof_matching *matching)
{
    COF_SCRATCH(scratch, context);
    coupling self;
    COF_TRY(choose_rows(&scratch, matching, random, &self));
    const long n = self.n;
    self.P = cof_doubles(&scratch, n * n);
    self.G = cof_doubles(&scratch, n * n);
    self.half = cof_doubles(&scratch, n * n);
    self.work = cof_doubles(&scratch, 3 * n);
    COF_TRY(cof_arena_status(&scratch));
    for (int v = 0; v < 2; v++) COF_TRY(measure(&scratch, &features[v], geometry, v, &self));
    cof_fill(matching->A * matching->B, 0, matching->P);
    double best = -INFINITY;
    for (long start = 0; start <= (self.known < COF_ENOUGH_TO_ORIENT ? ORIENTATIONS : 0); start++) {
        const double reached = descend(&self, start);
        if (!(reached > best)) continue;
        best = reached;
        for (long i = 0; i < n * n; i++)
            matching->P[self.row[0][i / n] * matching->B + self.row[1][i % n]] = self.P[i];
    }
    for (long i = 0; i < matching->A; i++)
        if (matching->known[i] != COF_NONE) matching->P[i * matching->B + matching->known[i]] = 1;
    return COF_OK;
}
