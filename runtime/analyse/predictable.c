#include "runtime/analyse/predictable.h"

#include "runtime/analyse/components.h"
#include "runtime/analyse/regression.h"
#include "runtime/analyse/sharing.h"
#include "runtime/analyse/sobol.h"
#include "runtime/base/moments.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/exemplars/kalman.h"
#include "runtime/infer/exemplars/probes.h"
#include "runtime/infer/exemplars/tuning.h"
#include "runtime/infer/posterior.h"

#include <math.h>

/* 4,096 rows give an R2 a standard error of at most 0.012. */
enum { MOST_ROWS = 4096, FEWEST_ROWS = 256, MOST_CELLS = 1 << 22, CURVED_ROWS_WITH_INPUTS = 128 };
enum { FEW_VIEWS = 6 }; /* up to which every ordered pair is measured */

/* Rows are few below so many for each given column, where optimism passes a few hundredths. */
enum { ROWS_PER_COLUMN = 20, MOST_RIDGE_ROWS = 2048, RIDGE_COMPONENTS = 128 };

/* A fit that is a regression takes out its optimism to first order, but for this few rows. */
enum { FEW_ROWS = 512 };

/* Training rows, which serve one task after another if every view has them all. */
typedef struct {
    cof_arena *arena;
    const cof_data *training;
    long most; /* that `probes` was asked for */
    cof_probes probes;
    cof_regression regression; /* if the fit is one */
} sample;

/* The target's W modelled columns stand side by side, as in `wanted`. */
typedef struct {
    const cof_fit *fit;
    long from, target;
    bool *given; /* [V] */
    bool *told;  /* [Q] shared beyond chance by the target and a given view */
    bool is_regression, leaves_rows_out;
    cof_exemplars exemplars;
    cof_sheet wanted;
    cof_variances variances; /* [W] */
    double *total;           /* [W] the variance of its cells in the rows */
    bool has_total;
    double *share; /* [W] the result */
} task;

/* Whether the model ties a dimension to another, through which a view may tell of it unshared. */
static bool is_tied(const cof_fit *fit, long q)
{
    const long Q = fit->model->dimension_count;
    const cof_latent *own = cof_latent_of(fit->model, q);
    for (long r = 0; r < Q; r++)
        if (r != q && fit->correlation[q * Q + r] != 0 &&
            (own->node.noise == COF_NOISE_FULL || cof_latent_of(fit->model, r) != own))
            return fit->model->objective == COF_LOGLIK;
    return false;
}

/* Sets the views that the target is predicted from. */
static cof_status aim(task *self, long from)
{
    const cof_fit *fit = self->fit;
    const long V = cof_view_count(fit->model), Q = fit->model->dimension_count;
    bool own[Q + 1], other[Q + 1];
    self->from = V == 2 ? COF_EVERY_VIEW : from;
    cof_fill(self->wanted.width, 0, self->share);
    for (long q = 0; q < Q; q++) self->told[q] = is_tied(fit, q);
    COF_TRY(cof_sharing_get(fit, self->target, own));
    for (long view = 0; view < V; view++) {
        self->given[view] = view != self->target && (from == COF_EVERY_VIEW || from == view);
        COF_TRY(cof_sharing_get(fit, view, other));
        for (long q = 0; q < Q; q++) self->told[q] |= self->given[view] && own[q] && other[q];
    }
    return COF_OK;
}

static cof_status open_target(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                              long target, cof_sheet *sheet)
{
    bool *taken = COF_NEW(arena, bool, fit->model->node_count);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->node_count; s++)
        taken[s] = fit->maps[s] && fit->model->nodes[s].view == target;
    return cof_sheet_open(arena, fit, exemplars, taken, false, sheet);
}

static cof_status open_task(cof_arena *arena, const cof_fit *fit, long from, long target,
                            task *self)
{
    const long V = cof_view_count(fit->model), Q = fit->model->dimension_count;
    *self = (task){.fit = fit,
                   .target = target,
                   .is_regression = cof_fit_is_regression(fit),
                   .given = COF_NEW(arena, bool, V),
                   .told = COF_NEW(arena, bool, Q)};
    COF_TRY(cof_exemplars_load(arena, fit, &self->exemplars));
    COF_TRY(open_target(arena, fit, &self->exemplars, target, &self->wanted));
    const long W = self->wanted.width;
    self->variances =
        (cof_variances){cof_doubles(arena, W), cof_doubles(arena, W), cof_doubles(arena, W)};
    self->total = cof_doubles(arena, W);
    self->share = cof_doubles(arena, W);
    COF_TRY(cof_arena_status(arena));
    for (long p = 0; p < self->wanted.node_count; p++) {
        COF_SCRATCH(scratch, fit->context);
        const cof_map *map = self->wanted.maps[p];
        const long at = self->wanted.offset[p];
        cof_sobol spread;
        COF_TRY(cof_sobol_open(&scratch, fit, &self->exemplars, map, &spread));
        cof_copy(map->node.D, spread.columns.total, self->variances.total + at);
        cof_copy(map->node.D, spread.columns.noise, self->variances.noise + at);
        cof_copy(map->node.D, spread.columns.weight, self->variances.weight + at);
    }
    return aim(self, from);
}

typedef struct {
    const task *of;
    const cof_probes *probes;
    long parts;
    double *mean;
} prediction;

static cof_status predict_part(void *closure, cof_context *context, long part)
{
    const prediction *job = closure;
    const cof_probes *probes = job->probes;
    const long A = job->of->exemplars.count, P = probes->given.rows, target = job->of->target;
    cof_fit fit = *job->of->fit;
    fit.context = context;
    COF_SCRATCH(scratch, context);
    double *deviance = cof_doubles(&scratch, A), *weight = cof_doubles(&scratch, A);
    cof_sheet wanted;
    cof_ensemble ensemble;
    cof_kalman kalman;
    cof_tuning tuning;
    COF_TRY(open_target(&scratch, &fit, &job->of->exemplars, target, &wanted));
    COF_TRY(cof_tuning_get(&fit, target, &tuning));
    COF_TRY(cof_ensemble_open(&scratch, &fit, &probes->given, &ensemble));
    COF_TRY(cof_kalman_init(&scratch, &ensemble, &kalman));
    if (tuning.averaging > 0) COF_TRY(cof_sheet_average(&scratch, &fit, target, &wanted));
    for (long n = part * P / job->parts; n < (part + 1) * P / job->parts; n++) {
        COF_TRY(cof_ensemble_take(&ensemble, &probes->given, n));
        cof_ensemble_deviance(&ensemble, deviance);
        for (long a = 0; a < A; a++)
            if (probes->fold_of_exemplar[a] == probes->fold[n]) deviance[a] = INFINITY;
        COF_TRY(cof_sheet_focus(&wanted, &probes->given, n, NULL));
        for (long b = 0; b < cof_bandwidth_count(&tuning); b++) {
            cof_copy(A, deviance, weight);
            const double temperature = cof_temper(tuning.bandwidths[b].tempering, A, weight);
            cof_exponentiate(A, weight);
            cof_kalman_choose(&kalman, A, weight);
            cof_kalman_condition(&kalman, &ensemble, tuning.bandwidths[b].gain / temperature);
            cof_kalman_blend(&kalman, &wanted, b, job->mean + n * wanted.width, NULL);
        }
    }
    return COF_OK;
}

/* Each part evaluates the maps at every exemplar, which few rows would not repay. */
static cof_status predict_by_exemplars(task *self, const cof_probes *probes, double *mean)
{
    const long parts = cof_min(cof_thread_count(), 1 + probes->given.rows / FEWEST_ROWS);
    return cof_run_tasks(self->fit->context, parts, predict_part,
                         &(prediction){self, probes, parts, mean});
}

/* A dimension that is not told goes back to its distribution over all rows. */
static void forget(const task *self, long rows, const double *centre, const double *variance,
                   const cof_row_posterior *posterior)
{
    const long Q = self->fit->model->dimension_count;
    for (long n = 0; n < rows; n++)
        for (long q = 0; q < Q; q++) {
            if (self->told[q]) continue;
            double *C = posterior->covariance + n * Q * Q;
            for (long r = 0; r < Q; r++) C[q * Q + r] = C[r * Q + q] = r == q ? variance[q] : 0;
            posterior->mean[n * Q + q] = centre[q];
        }
}

static cof_status predict_by_posterior(task *self, const cof_probes *probes, double *mean)
{
    const cof_fit *fit = self->fit;
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, W = self->wanted.width;
    const long size = cof_batch_size(fit, &probes->given);
    double *centre = cof_doubles(&scratch, Q), *variance = cof_doubles(&scratch, Q);
    cof_inference inference;
    COF_TRY(cof_inference_open(&scratch, fit, &probes->given, &inference));
    inference.ignores_time = true;
    cof_fit_latent_moments(fit, centre, variance);
    for (long first = 0; first < probes->given.rows; first += size) {
        COF_SCRATCH(own, fit->context);
        cof_data batch;
        cof_row_posterior posterior;
        COF_TRY(cof_batch_of(&own, &probes->given, first, size, COF_NONE, &batch));
        COF_TRY(cof_infer_rows(&own, &inference, &batch, false, &posterior));
        forget(self, batch.rows, centre, variance, &posterior);
        for (long p = 0; p < self->wanted.node_count; p++) {
            const long D = self->wanted.maps[p]->node.D;
            const cof_outcome outcome = {.mean = cof_doubles(&own, batch.rows * D)};
            COF_TRY(cof_arena_status(&own));
            COF_TRY(
                cof_map_outcome(self->wanted.maps[p], fit->context, &batch, &posterior, &outcome));
            for (long n = 0; n < batch.rows; n++)
                cof_copy(D, outcome.mean + n * D, mean + (first + n) * W + self->wanted.offset[p]);
        }
    }
    return COF_OK;
}

/* Puts cells [rows,W] on the scale on which shares are taken. */
static void stabilise(const task *self, long rows, double *cells)
{
    for (long n = 0; n < rows; n++)
        for (long p = 0; p < self->wanted.node_count; p++)
            cof_stabilise(&self->wanted.maps[p]->node,
                          cells + n * self->wanted.width + self->wanted.offset[p], NULL);
}

/* variance [W] of the cells Y [rows,W]. */
static cof_status column_variances(const task *self, long rows, long W, const double *Y,
                                   double *variance)
{
    COF_SCRATCH(scratch, self->fit->context);
    cof_column_moments moments;
    COF_TRY(cof_measure_columns(&scratch, rows, W, Y, &moments));
    cof_copy(W, moments.variance, variance);
    return COF_OK;
}

/* missed [W]: the variance of the errors of predicting Y from the inputs and the views `given`. */
static cof_status miss(task *self, cof_probes *probes, const bool *given, const double *Y,
                       double *missed)
{
    COF_SCRATCH(scratch, self->fit->context);
    const long P = probes->whole.rows, W = self->wanted.width;
    double *mean = cof_doubles(&scratch, P * W);
    const long slots = self->fit->model->slot_count;
    cof_slot_data *of = COF_NEW(&scratch, cof_slot_data, slots);
    COF_TRY(cof_arena_status(&scratch));
    probes->given = probes->whole;
    probes->given.of = of;
    for (long slot = 0; slot < slots; slot++) {
        of[slot] = probes->whole.of[slot];
        if (slot < cof_view_count(self->fit->model) && !(given && given[slot]))
            of[slot].blocks = COF_NEW(&scratch, cof_block, self->fit->model->slots[slot].cut_count);
    }
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY((cof_fit_is_curved(self->fit) ? predict_by_exemplars
                                          : predict_by_posterior)(self, probes, mean));
    stabilise(self, P, mean);
    cof_axpy(P * W, -1, Y, mean);
    return column_variances(self, P, W, mean, missed);
}

/* The target's cells [rows,W], on the scale of shares; NULL if memory runs out. */
static double *cells_of(cof_arena *arena, const task *self, const cof_data *rows)
{
    const long W = self->wanted.width;
    double *Y = cof_doubles(arena, rows->rows * W);
    for (long n = 0; Y && n < rows->rows; n++) cof_sheet_cells(&self->wanted, rows, n, Y + n * W);
    if (Y) stabilise(self, rows->rows, Y);
    return Y;
}

/* These two set self->total, and gain [W]: the variance that the given views take away. */
static cof_status gain_by_rows(task *self, sample *rows, double *gain)
{
    COF_SCRATCH(scratch, self->fit->context);
    const long W = self->wanted.width;
    const double *Y = cells_of(&scratch, self, &rows->probes.whole);
    double *after = cof_doubles(&scratch, W);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(column_variances(self, rows->probes.whole.rows, W, Y, self->total));
    cof_copy(W, self->total, gain);
    if (cof_fit_maps_inputs(self->fit)) COF_TRY(miss(self, &rows->probes, NULL, Y, gain));
    COF_TRY(miss(self, &rows->probes, self->given, Y, after));
    cof_axpy(W, -1, after, gain);
    return COF_OK;
}

static cof_status gain_by_regression(task *self, sample *rows, double *gain)
{
    const cof_data *cells = &rows->probes.whole;
    for (long p = 0; p < self->wanted.node_count; p++) {
        const cof_map *map = self->wanted.maps[p];
        const long at = self->wanted.offset[p];
        if (!self->has_total)
            COF_TRY(column_variances(self, cells->rows, map->node.D,
                                     cof_node_block(&map->node, cells)->values, self->total + at));
        COF_TRY(cof_regression_gain(&rows->regression, self->given, self->told, map, gain + at));
    }
    self->has_total = true;
    return COF_OK;
}

/* Lowers *r2 to what the rows can vouch for. */
static cof_status hold_to_ridge(const task *self, const cof_data *rows, double *r2)
{
    COF_SCRATCH(scratch, self->fit->context);
    const long P = rows->rows;
    long columns = 0;
    for (long view = 0; view < cof_view_count(self->fit->model); view++)
        if (self->given[view]) columns += self->fit->coding.of[view].columns;
    if (P > MOST_RIDGE_ROWS || P > ROWS_PER_COLUMN * columns) return COF_OK;
    cof_components components;
    double ridge = 0;
    const double *Y = cells_of(&scratch, self, rows);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(
        cof_own_components(&scratch, self->fit, rows, self->given, RIDGE_COMPONENTS, &components));
    COF_TRY(cof_ridge_r2(scratch.context, &components, P, self->wanted.width, Y,
                         self->variances.weight, &ridge));
    *r2 = fmin(*r2, ridge);
    return COF_OK;
}

static double pooled(const task *self, const double *share)
{
    double node = 0, whole = 0;
    for (long j = 0; j < self->wanted.width; j++) {
        node += self->variances.weight[j] * self->variances.total[j] * share[j];
        whole += self->variances.weight[j] * self->variances.total[j];
    }
    return whole > 0 ? node / whole : 0;
}

static bool has_full_noise(const cof_fit *fit)
{
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s]->likelihood.noise_covariance) return true;
    return false;
}

static long most_rows(const task *self)
{
    if (cof_fit_is_curved(self->fit) && cof_fit_maps_inputs(self->fit))
        return CURVED_ROWS_WITH_INPUTS;
    const long V = cof_view_count(self->fit->model);
    long width = self->is_regression ? 0 : self->wanted.width;
    for (long view = 0; self->is_regression && view < V; view++)
        width += self->fit->coding.of[view].columns;
    const long runs = self->is_regression || self->from == COF_EVERY_VIEW ? 1 : cof_max(V - 1, 1);
    return cof_max(FEWEST_ROWS, cof_min(MOST_ROWS / runs, MOST_CELLS / (width + 1)));
}

static cof_status take_sample(const task *self, long most, sample *rows)
{
    if (most == rows->most && cof_views_have_all_rows(self->fit)) return COF_OK;
    cof_arena_free(rows->arena);
    rows->most = 0;
    COF_TRY(rows->training ? cof_probes_matched(rows->arena, self->fit, rows->training,
                                                self->target, self->from, most, &rows->probes)
                           : cof_probes_draw(rows->arena, self->fit, most, &rows->probes));
    if (self->is_regression && rows->probes.whole.rows > 0)
        COF_TRY(cof_regression_open(rows->arena, self->fit, &rows->probes.whole,
                                    self->leaves_rows_out ? rows->probes.row : NULL,
                                    &rows->regression));
    rows->most = most;
    return COF_OK;
}

/* Sets self->share from training rows or, if there are none, from drawn ones. What inputs predict
 * does not count. Columns predicted worse than by their mean lower the others' shares. */
static cof_status measure(task *self, sample *rows)
{
    const cof_fit *fit = self->fit;
    COF_SCRATCH(scratch, fit->context);
    const long W = self->wanted.width, most = most_rows(self);
    bool related = fit->model->correlate_count > 0;
    for (long q = 0; q < fit->model->dimension_count; q++) related |= self->told[q];
    if (!related || W == 0) return COF_OK;
    self->leaves_rows_out = rows->training && self->is_regression && !has_full_noise(fit) &&
                            (fit->rows > FEW_ROWS || cof_view_count(fit->model) > FEW_VIEWS);
    COF_TRY(take_sample(self, most, rows));
    const long P = rows->probes.whole.rows;
    if (P < 3) return COF_OK;
    double *gain = cof_doubles(&scratch, W);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY((self->is_regression ? gain_by_regression : gain_by_rows)(self, rows, gain));

    const double *total = self->total, whole = cof_dot(W, self->variances.weight, total);
    for (long j = 0; j < W; j++)
        self->share[j] = total[j] > 0 ? fmin(1, fmax(0, gain[j] / total[j])) : 0;
    double r2 = whole > 0 ? fmax(0, cof_dot(W, self->variances.weight, gain) / whole) : 0;
    if (rows->training && P < most && !self->leaves_rows_out)
        COF_TRY(hold_to_ridge(self, &rows->probes.whole, &r2));
    const double now = pooled(self, self->share);
    if (now > r2) cof_scale(W, r2 / now, self->share);
    return COF_OK;
}

/* "predictable_columns" from all the other views, or "predictable_from/VIEW". */
static const char *entry_name(cof_arena *arena, const task *self)
{
    if (self->from == COF_EVERY_VIEW) return "predictable_columns";
    return cof_format(arena, "predictable_from/%s", self->fit->model->slots[self->from].name);
}

/* A fit that cannot infer new rows is still a fit: it then holds no figure. */
static cof_status store(task *self, sample *rows)
{
    COF_SCRATCH(scratch, self->fit->context);
    const cof_field field = {entry_name(&scratch, self), .axes = {COF_BY_COLUMN}};
    COF_TRY(cof_arena_status(&scratch));
    if (measure(self, rows) != COF_OK) return COF_OK;
    cof_folder folder = cof_view_folder(self->fit, self->target);
    folder.size[COF_BY_COLUMN] = self->wanted.width;
    cof_save(&folder, &field, self->share);
    if (self->from == COF_EVERY_VIEW)
        cof_save_number(&folder, &COF_PREDICTABLE, pooled(self, self->share));
    return cof_archive_status(self->fit->archive);
}

cof_status cof_predictable_measure(const cof_fit *fit, const cof_data *training)
{
    const long V = cof_view_count(fit->model);
    COF_SCRATCH(together, fit->context);
    COF_SCRATCH(apart, fit->context);
    sample all = {.arena = &together, .training = training};
    sample pairs = {.arena = &apart, .training = training};
    for (long target = 0; V > 1 && target < V; target++) {
        if (!cof_view_is_mapped(fit, target)) continue;
        COF_SCRATCH(scratch, fit->context);
        task self;
        COF_TRY(open_task(&scratch, fit, COF_EVERY_VIEW, target, &self));
        COF_TRY(store(&self, &all));
        for (long from = 0; V > 2 && V <= FEW_VIEWS && from < V; from++) {
            if (from == target || !cof_view_is_mapped(fit, from)) continue;
            COF_TRY(aim(&self, from));
            COF_TRY(store(&self, self.is_regression ? &all : &pairs));
        }
    }
    return COF_OK;
}

static cof_status measure_drawn(task *self)
{
    COF_SCRATCH(scratch, self->fit->context);
    return measure(self, &(sample){.arena = &scratch});
}

cof_status cof_predictable_columns(cof_arena *arena, const cof_fit *fit, long from, long target,
                                   cof_column_split *split)
{
    COF_SCRATCH(scratch, fit->context);
    const long columns = fit->coding.of[target].columns;
    cof_folder folder = cof_view_folder(fit, target);
    *split = (cof_column_split){cof_doubles(arena, columns), cof_doubles(arena, columns),
                                cof_doubles(arena, columns)};
    COF_TRY(cof_arena_status(arena));
    task self;
    COF_TRY(open_task(&scratch, fit, from, target, &self));
    const cof_field field = {entry_name(&scratch, &self), .axes = {COF_BY_COLUMN}};
    COF_TRY(cof_arena_status(&scratch));
    const double *share = self.share;
    folder.size[COF_BY_COLUMN] = self.wanted.width;
    COF_TRY(cof_held(&folder, &field) ? cof_load(&folder, &field, &share) : measure_drawn(&self));
    for (long p = 0; p < self.wanted.node_count; p++)
        for (long d = 0; d < self.wanted.maps[p]->node.D; d++) {
            const long j = self.wanted.offset[p] + d;
            const long c = self.wanted.maps[p]->node.layout->column[d];
            const double weight = self.variances.weight[j];
            split->total[c] += weight * self.variances.total[j];
            split->predicted[c] += weight * self.variances.total[j] * fmin(1, fmax(0, share[j]));
            split->noise[c] += weight * self.variances.noise[j];
        }
    return COF_OK;
}

cof_status cof_predictable_share(const cof_fit *fit, long target, double *share)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_folder folder = cof_view_folder(fit, target);
    *share = NAN;
    if (cof_held(&folder, &COF_PREDICTABLE))
        return cof_load_number(&folder, &COF_PREDICTABLE, share);
    if (cof_view_count(fit->model) < 2 || !cof_view_is_mapped(fit, target)) return COF_OK;
    task self;
    COF_TRY(open_task(&scratch, fit, COF_EVERY_VIEW, target, &self));
    if (measure_drawn(&self) == COF_OK) *share = pooled(&self, self.share);
    return COF_OK;
}
