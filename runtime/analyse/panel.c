#include "runtime/analyse/panel.h"

#include "runtime/analyse/implied.h"
#include "runtime/analyse/sobol.h"
#include "runtime/base/linalg.h"
#include "runtime/base/principal.h"
#include "runtime/base/vector.h"

#include <math.h>

/* Moments are taken over P latent points, in blocks that each have one row's inputs. */
enum { BLOCK = 128, FEWEST_BLOCKS = 2, MOST_BLOCKS = 16, CELLS = 1 << 22, MOST_COMPONENTS = 96 };
enum { NEARLY_ALL = 100 }; /* so many columns stand for the whole view */

/* A column's noise is raised by this share of its variance, over the number of rows: a ridge
 * against panels that rest on small differences between columns. On eight real pairs cut to 36 and
 * 64 rows, it raised the held-out R2 of ten columns from 0.33 to 0.35. */
static const double RIDGE = 10;

typedef struct {
    const cof_fit *fit;
    cof_exemplars exemplars;
    long P;
    double *X; /* [P,Q] */
} cloud;

/* A view's W modelled columns, side by side. */
typedef struct {
    long W;
    const cof_map **map;    /* [W] */
    long *d;                /* [W] its place among that map's columns */
    double *F;              /* [P,W] fitted means, centred */
    double *mean;           /* [W] what was taken off */
    cof_variances variance; /* [W] */
} side;

/* Centres each block of F [P,W], and adds the overall mean to mean [W]. */
static void centre_blocks(long P, long W, double *F, double *mean, double *work /* [W] */)
{
    for (double *block = F; block < F + P * W; block += BLOCK * W) {
        cof_fill(W, 0, work);
        for (long p = 0; p < BLOCK; p++) cof_axpy(W, 1.0 / BLOCK, block + p * W, work);
        for (long p = 0; p < BLOCK; p++) cof_axpy(W, -1, work, block + p * W);
        cof_axpy(W, BLOCK / (double)P, work, mean);
    }
}

/* Gives the points exactly the model's covariance, so that a linear map's moments are exact. */
static cof_status match_moments(const cloud *points)
{
    const cof_fit *fit = points->fit;
    COF_SCRATCH(scratch, fit->context);
    const long P = points->P, Q = fit->model->dimension_count;
    double *own = cof_doubles(&scratch, Q * Q), *mean = cof_doubles(&scratch, 2 * Q);
    double *wanted = cof_copy_doubles(&scratch, fit->correlation, Q * Q);
    const double *variance = cof_sobol_variances(&scratch, fit);
    COF_TRY(cof_arena_status(&scratch));
    centre_blocks(P, Q, points->X, mean, mean + Q);
    cof_syrk(COF_T, Q, P, 1 / (double)P, points->X, 0, own);
    cof_add_diagonal(Q, 1e-10, own);
    cof_add_diagonal(Q, 1e-10, wanted);
    if (!cof_cholesky(Q, own) || !cof_cholesky(Q, wanted))
        return COF_FAIL(fit->context, "the latents' covariance is not positive definite");
    cof_solve_right(COF_T, P, Q, own, points->X);
    cof_times_lower(COF_T, P, Q, wanted, points->X);
    for (long i = 0; i < P * Q; i++)
        points->X[i] = mean[i % Q] + sqrt(variance[i % Q]) * points->X[i];
    return COF_OK;
}

/* Draws from the exemplars' posteriors: a curved map is known only where the rows are. */
static cof_status draw_cloud(cof_arena *arena, const cof_fit *fit, long columns, cloud *points)
{
    const long Q = fit->model->dimension_count;
    const long blocks = cof_min(MOST_BLOCKS, CELLS / BLOCK / (columns + 1));
    *points = (cloud){.fit = fit, .P = BLOCK * cof_max(blocks, FEWEST_BLOCKS + 2 * Q / BLOCK)};
    COF_TRY(cof_exemplars_load(arena, fit, &points->exemplars));
    const cof_exemplars *exemplars = &points->exemplars;
    long *order = COF_NEW(arena, long, exemplars->count);
    points->X = cof_doubles(arena, points->P * Q);
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(0, 0);
    for (long p = 0; p < points->P; p++) {
        if (p % exemplars->count == 0) cof_random_order(&random, exemplars->count, order);
        for (long q = 0, at = order[p % exemplars->count] * Q; q < Q; q++, at++)
            points->X[p * Q + q] =
                exemplars->mean[at] + sqrt(exemplars->variance[at]) * cof_random_normal(&random);
    }
    return cof_fit_is_curved(fit) ? COF_OK : match_moments(points);
}

/* Fills the map's columns of `view`, from column `at`. */
static cof_status evaluate(const cloud *points, const cof_map *map, long at, const side *view)
{
    COF_SCRATCH(scratch, points->fit->context);
    const long D = map->node.D, Q = points->fit->model->dimension_count;
    double *f = cof_doubles(&scratch, BLOCK * D), *variance = cof_doubles(&scratch, D);
    cof_sobol sobol;
    COF_TRY(cof_sobol_open(&scratch, points->fit, &points->exemplars, map, &sobol));
    cof_copy(D, sobol.columns.total, view->variance.total + at);
    cof_copy(D, sobol.columns.noise, view->variance.noise + at);
    cof_copy(D, sobol.columns.weight, view->variance.weight + at);
    for (long d = 0; d < D; d++) {
        view->map[at + d] = map;
        view->d[at + d] = d;
    }
    for (long first = 0; first < points->P; first += BLOCK) {
        const cof_points block = {.data = &points->exemplars.inputs,
                                  .first = first * points->exemplars.count / points->P,
                                  .one_row = true,
                                  .count = BLOCK,
                                  .mean = points->X + first * Q};
        COF_TRY(cof_map_at(map, scratch.context, &block, f, NULL));
        for (long p = 0; p < BLOCK; p++) {
            cof_fill(D, 0, variance);
            cof_likelihood_moments(&map->likelihood, f + p * D, variance);
            cof_stabilise(&map->node, f + p * D, NULL);
            cof_copy(D, f + p * D, view->F + (first + p) * view->W + at);
        }
    }
    return COF_OK;
}

static cof_status open_side(cof_arena *arena, const cloud *points, long slot, side *view)
{
    const cof_view *own = &points->fit->views[slot];
    const long W = own->D;
    *view = (side){W,
                   COF_NEW(arena, const cof_map *, W),
                   COF_NEW(arena, long, W),
                   cof_doubles(arena, points->P * W),
                   cof_doubles(arena, W),
                   {cof_doubles(arena, W), cof_doubles(arena, W), cof_doubles(arena, W)}};
    double *work = cof_doubles(arena, W);
    COF_TRY(cof_arena_status(arena));
    for (long p = 0; p < own->count; p++)
        COF_TRY(evaluate(points, own->maps[p], own->first[p], view));
    centre_blocks(points->P, W, view->F, view->mean, work);
    return COF_OK;
}

/* The target's components, scaled so that a sum of squared covariances with them is an R2. */
static cof_status reduce_target(cof_arena *arena, const cloud *points, long slot,
                                cof_components *target)
{
    COF_SCRATCH(scratch, arena->context);
    side view;
    COF_TRY(open_side(&scratch, points, slot, &view));
    const double whole = cof_dot(view.W, view.variance.weight, view.variance.total);
    for (long i = 0; whole > 0 && i < points->P * view.W; i++)
        view.F[i] *= sqrt(view.variance.weight[i % view.W] / whole);
    COF_TRY(cof_principal(arena, points->P, view.W, view.F, MOST_COMPONENTS, target));
    for (long i = 0; i < points->P * target->count; i++)
        target->scores[i] *= sqrt(target->variance[i % target->count]);
    return COF_OK;
}

/* The candidates, given the `swept` that are chosen. */
typedef struct {
    side view;
    long r, T, swept;
    double *loadings;   /* [W,r] whose products are the covariances that the maps make */
    double *cross;      /* [W,T] covariance with the target's components */
    double *left;       /* [W] variance */
    double *L;          /* [swept,W] the Cholesky factor so far */
    bool has_all_noise; /* the loadings' products include the noises' covariances */
} sweep;

static long column_of(const side *view, long j)
{
    return view->map[j]->node.layout->column[view->d[j]];
}

static cof_status open_sweep(cof_arena *arena, const cloud *points, long from,
                             const cof_components *target, sweep *self)
{
    COF_TRY(open_side(arena, points, from, &self->view));
    const side *view = &self->view;
    const long P = points->P, W = view->W;
    double *scaled = cof_doubles(arena, P * W);
    self->left = cof_doubles(arena, W);
    COF_TRY(cof_arena_status(arena));
    for (long p = 0; p < P; p++)
        for (long j = 0; j < W; j++) {
            self->left[j] += cof_square(view->F[p * W + j]) / (double)P;
            scaled[p * W + j] = view->F[p * W + j] / sqrt(fmax(view->variance.total[j], 1e-300));
        }
    for (long j = 0; j < W; j++) {
        /* One noise for all says little of each, whose own variance says more. */
        const double noise = view->variance.noise[j],
                     rest = view->variance.total[j] - self->left[j];
        self->left[j] +=
            cof_dispersion_size(&view->map[j]->node) == 1 ? fmax(rest, noise / 10) : noise;
        self->left[j] += RIDGE / (double)points->fit->rows * view->variance.total[j];
    }
    cof_components own;
    COF_TRY(cof_principal(arena, P, W, scaled, MOST_COMPONENTS, &own));
    self->r = own.count;
    self->T = target->count;
    self->loadings = cof_doubles(arena, W * self->r);
    self->cross = cof_doubles(arena, W * self->T);
    COF_TRY(cof_arena_status(arena));
    cof_gemm(COF_T, COF_N, W, self->r, P, 1 / (double)P, view->F, own.scores, 0, self->loadings);
    cof_gemm(COF_T, COF_N, W, self->T, P, 1 / (double)P, view->F, target->scores, 0, self->cross);
    return COF_OK;
}

/* Where column j of a side stands among all the nodes' columns. */
static long place_of(const cof_ram *ram, const side *view, long j)
{
    return ram->first[view->map[j]->node.spec - ram->model->nodes] - ram->Q + view->d[j];
}

/* For a path model, whose noises may be tied and whose groups may differ: the covariances that it
 * implies, averaged over the rows' groups. Each of the target's columns is a component. */
static cof_status open_path_sweep(cof_arena *arena, const cloud *points, long from, long target,
                                  sweep *self)
{
    const cof_fit *fit = points->fit;
    const double *rows = NULL;
    side other;
    cof_implied implied;
    COF_TRY(open_side(arena, points, from, &self->view));
    COF_TRY(open_side(arena, points, target, &other));
    COF_TRY(cof_implied_of(arena, fit, &implied));
    const cof_ram *ram = &implied.ram;
    const long D = ram->D, W = self->r = self->view.W, T = self->T = other.W;
    double *Sigma = cof_doubles(arena, D * D);
    self->left = cof_doubles(arena, W);
    self->loadings = cof_doubles(arena, W * W);
    self->cross = cof_doubles(arena, W * T);
    COF_TRY(cof_arena_status(arena));
    const cof_folder folder = cof_ram_folder(ram, fit->archive);
    COF_TRY(cof_load(&folder, &COF_GROUP_ROWS, &rows));
    cof_gemv(COF_T, ram->groups, D * D, 1 / cof_sum(ram->groups, rows), implied.Sigma, rows, 0,
             Sigma);
    const double whole = cof_dot(T, other.variance.weight, other.variance.total);
    for (long j = 0; j < W; j++) {
        const double *row = Sigma + place_of(ram, &self->view, j) * D;
        for (long i = 0; i < W; i++) self->loadings[j * W + i] = row[place_of(ram, &self->view, i)];
        for (long t = 0; t < T; t++)
            self->cross[j * T + t] =
                row[place_of(ram, &other, t)] * sqrt(other.variance.weight[t] / whole);
        self->left[j] = self->loadings[j * W + j] +=
            RIDGE / (double)fit->rows * self->view.variance.total[j];
    }
    self->has_all_noise = true;
    return cof_cholesky(W, self->loadings)
               ? COF_OK
               : COF_FAIL(fit->context, "the columns' covariance is not positive definite");
}

/* The R2 that modelled column j would add. */
static double gain_of(const sweep *self, long j)
{
    const double *cross = self->cross + j * self->T;
    if (self->left[j] <= 1e-9 * self->view.variance.total[j]) return 0;
    return cof_dot(self->T, cross, cross) / self->left[j];
}

static void sweep_out(sweep *self, long j)
{
    const side *view = &self->view;
    const long W = view->W, T = self->T, first = j - view->d[j], D = view->map[j]->node.D;
    const double *noise = view->map[j]->likelihood.noise_covariance;
    double *l = self->L + self->swept * W;
    cof_gemv(COF_N, W, self->r, 1, self->loadings, self->loadings + j * self->r, 0, l);
    if (noise && !self->has_all_noise) cof_axpy(D, 1, noise + view->d[j] * D, l + first);
    for (long i = j + 1; i < W && column_of(view, i) == column_of(view, j); i++)
        l[i] = -view->mean[i] * view->mean[j]; /* a label's levels exclude each other */
    for (long k = 0; k < self->swept; k++) cof_axpy(W, -self->L[k * W + j], self->L + k * W, l);
    const double sd = sqrt(self->left[j]);
    cof_scale(W, 1 / sd, l);
    for (long i = 0; i < W; i++) {
        if (i == j) continue;
        cof_axpy(T, -l[i] / sd, self->cross + j * T, self->cross + i * T);
        self->left[i] -= l[i] * l[i];
    }
    self->left[j] = 0;
    self->swept++;
}

/* One past the modelled columns, from j, that are one column of the table. */
static long end_of(const side *view, long j)
{
    const long column = column_of(view, j);
    while (j < view->W && column_of(view, j) == column) j++;
    return j;
}

/* A label's last level follows from the others. */
static long end_of_free(const side *view, long j) { return cof_max(j + 1, end_of(view, j) - 1); }

static long best_column(const sweep *self, const bool *taken)
{
    long best = COF_NONE;
    double most = -1;
    for (long j = 0; j < self->view.W; j = end_of(&self->view, j)) {
        double gain = 0;
        for (long i = j, end = end_of_free(&self->view, j); i < end; i++) gain += gain_of(self, i);
        if (taken[j] || !(gain > most)) continue;
        best = j;
        most = gain;
    }
    return best;
}

cof_status cof_choose_panel(cof_arena *arena, const cof_fit *fit, long from, long target,
                            long wanted, double predictable, cof_column_panel *panel)
{
    if (wanted > COF_LARGEST_PANEL)
        return COF_FAIL_USAGE(fit->context, "at most %d columns can be chosen jointly; lower --top",
                              COF_LARGEST_PANEL);
    COF_SCRATCH(scratch, fit->context);
    const long columns = fit->coding.of[from].columns, steps = cof_max(wanted, NEARLY_ALL);
    cloud points;
    cof_components components;
    sweep self = {0};
    COF_TRY(draw_cloud(&scratch, fit, cof_max(columns, fit->coding.of[target].columns), &points));
    if (cof_ram_is_held(fit->archive)) {
        COF_TRY(open_path_sweep(&scratch, &points, from, target, &self));
    } else {
        COF_TRY(reduce_target(&scratch, &points, target, &components));
        COF_TRY(open_sweep(&scratch, &points, from, &components, &self));
    }
    const long W = self.view.W;
    long indicators = W;
    for (long j = 0; j < W; j = end_of(&self.view, j)) indicators--;
    *panel = (cof_column_panel){0, COF_NEW(arena, long, steps), cof_doubles(arena, steps)};
    bool *taken = COF_NEW(&scratch, bool, W);
    self.L = cof_doubles(&scratch, cof_min(W, steps + indicators) * W);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_arena_status(&scratch));

    double r2 = 0, whole = 0;
    for (long j; panel->count < steps && (j = best_column(&self, taken)) != COF_NONE;) {
        for (long i = j, end = end_of_free(&self.view, j); i < end; i++) {
            const double gain = gain_of(&self, i);
            if (gain > 0) sweep_out(&self, i);
            r2 += gain;
        }
        taken[j] = true;
        panel->column[panel->count] = column_of(&self.view, j);
        panel->cumulative[panel->count++] = r2;
        if (panel->count <= NEARLY_ALL) whole = r2;
    }
    panel->count = cof_min(panel->count, wanted);
    const double shrink = whole > predictable ? predictable / whole : 1;
    for (long k = 0; k < panel->count; k++)
        panel->cumulative[k] = fmin(predictable, shrink * panel->cumulative[k]);
    return COF_OK;
}
