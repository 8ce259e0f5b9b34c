/* The stack's row. Each held-out row is predicted with weights, and with a calibration, that come
 * from the other folds; test rows, with those of all the training rows, which --save keeps. */
#include "driver/compare/trial.h"
#include "driver/stack/calibration.h"
#include "driver/stack/weights.h"
#include "runtime/base/machine.h"
#include "runtime/base/vector.h"

typedef struct {
    comparison *work;
    cof_arena *arena;
    matrix truth;
    stacking_problem problem;
    long *
        part; /* [N] rows of one part are weighed by the others; ALWAYS_TRAINED if never held out */
    long parts; /* the test rows are part number `parts` */
    forecast blend, calibrated;
    double *gaps; /* [N] */
} stacker;

/* A single fold has no others, so it is dealt into parts by its clusters. */
static cof_status divide_rows(stacker *self)
{
    const comparison *work = self->work;
    const split *folds = has_test_rows(work) ? &work->inner : &work->split;
    long *cluster = COF_NEW(self->arena, long, work->tables.rows),
         *dealt = COF_NEW(self->arena, long, work->tables.rows), count = 0;
    self->part = COF_NEW(self->arena, long, work->tables.rows);
    COF_TRY(cof_arena_status(self->arena));
    self->parts = folds->fold_count > 1 ? folds->fold_count : DEFAULT_FOLDS;
    for (long n = 0; n < work->tables.rows; n++) {
        self->part[n] = n < work->training_rows ? folds->fold[n] : self->parts;
        if (n >= work->training_rows || self->part[n] == ALWAYS_TRAINED) continue;
        cluster[n] = folds->cluster[n];
        if (folds->fold_count > 1) continue;
        long *turn = &dealt[cluster[n] % work->tables.rows];
        if (*turn == 0) *turn = ++count;
        self->part[n] = *turn % self->parts;
    }
    self->problem.cluster = cluster;
    return COF_OK;
}

/* The held-out training rows outside a part. */
static cof_status rows_outside(const stacker *self, long part, row_list *list)
{
    *list = (row_list){0, COF_NEW(self->arena, long, self->work->training_rows)};
    COF_TRY(cof_arena_status(self->arena));
    for (long n = 0; n < self->work->training_rows; n++)
        if (self->part[n] != part && self->part[n] != ALWAYS_TRAINED) list->rows[list->count++] = n;
    return COF_OK;
}

static cof_status pose(comparison *work, stacker *self)
{
    cof_arena *arena = work->call->arena;
    const target *aim = &work->targets[0];
    const row_list all = {.count = work->tables.rows};
    const long W = cof_indicator_width(&aim->truth);
    *self = (stacker){.work = work, .arena = arena, .gaps = cof_doubles(arena, all.count)};
    forecast *members = COF_NEW(arena, forecast, work->candidate_count);
    double *factor = cof_doubles(arena, W);
    COF_TRY(matrix_of(arena, 1, &aim->truth, all, &self->truth));
    COF_TRY(forecast_new(arena, all.count, W, &self->blend));
    COF_TRY(forecast_new(arena, all.count, W, &self->calibrated));
    self->problem = (stacking_problem){&self->truth, factor, 0, members, .seed = work->seed};
    for (long e = 0; e < work->candidate_count; e++)
        if (is_member(&work->candidates[e]))
            members[self->problem.count++] = work->candidates[e].held_out;

    /* Columns count alike, unless --metric adds them up in their units. Their spreads are taken
     * over the training rows. */
    COF_SCRATCH(scratch, arena->context);
    const matrix training = {work->training_rows, W, self->truth.values};
    cof_standardiser scales;
    COF_TRY(centring_of(&scratch, &training, &scales));
    const bool alike = work->criterion.standardised || work->criterion.form == METRIC_LOG_DENSITY;
    for (long w = 0; alike && !aim->is_label && w < W; w++) share_divisor(&training, w, 1, &scales);
    cof_copy(W, scales.factor, factor);

    matrix predictors;
    COF_TRY(matrix_of_named(&scratch, &work->tables, predictor_names(work), all, &predictors));
    matrix_gap_shares(&predictors, self->gaps);
    return divide_rows(self);
}

/* The last part's weights and calibration are those of all the training rows. */
static cof_status blend_parts(stacker *self)
{
    comparison *work = self->work;
    const long N = work->tables.rows, W = self->blend.W;
    const cof_table *aim = &work->targets[0].truth;
    double *weights = cof_doubles(self->arena, self->problem.count);
    row_list others;
    for (long part = 0; part <= self->parts; part++) {
        COF_TRY(rows_outside(self, part, &others));
        COF_TRY(stacking_weights(self->arena->context, &self->problem, others, weights));
        for (long n = 0; n < N; n++)
            if (self->part[n] == part)
                forecast_blend(self->problem.count, self->problem.members, weights, n,
                               &self->blend);
    }
    for (long e = 0; e < work->candidate_count; e++)
        if (is_member(&work->candidates[e])) work->candidates[e].weight = *weights++;

    const held_out_blend held = {aim, &self->truth, &self->blend, self->gaps};
    cof_copy(N * W, self->blend.mean, self->calibrated.mean);
    cof_copy(N * W, self->blend.variance, self->calibrated.variance);
    for (long part = 0; part <= self->parts; part++) {
        COF_TRY(rows_outside(self, part, &others));
        COF_TRY(calibration_fit(self->arena, &held, others, &work->calibration));
        for (long n = 0; n < N; n++)
            if (self->part[n] == part)
                calibration_apply(&work->calibration, aim, self->gaps[n], n, &self->calibrated);
    }
    return COF_OK;
}

static cof_status score_fold(const stacker *self, trial_result *result)
{
    COF_SCRATCH(scratch, self->arena->context);
    const long W = self->blend.W;
    trial fold;
    forecast own;
    COF_TRY(begin_trial(&scratch, self->work, result, &fold));
    double *density = cof_doubles(&scratch, fold.held.count);
    COF_TRY(forecast_new(&scratch, fold.held.count, W, &own));
    for (long i = 0; i < fold.held.count; i++) {
        const long n = fold.held.rows[i];
        cof_copy(W, self->calibrated.mean + n * W, own.mean + i * W);
        density[i] = forecast_log_density(&self->work->targets[0].truth, &self->calibrated, n,
                                          self->truth.values + n * W);
    }
    score_density(&fold, "exact", density, true);
    return score_forecast(&fold, 0, &own, NULL);
}

cof_status add_stack(comparison *work)
{
    cof_arena *arena = work->call->arena;
    const double began = cof_clock();
    stacker self;
    COF_TRY(pose(work, &self));
    if (self.problem.count == 0)
        return COF_FAIL(arena->context, "no model could be trained on folds of the training rows, "
                                        "so there is no stack; give more rows");
    COF_TRY(blend_parts(&self));

    candidate *row = &work->candidates[work->candidate_count++];
    *row = (candidate){.name = "stack",
                       .kind = KIND_STACK,
                       .method = BY_STACK,
                       .target_error = cof_doubles(arena, 1),
                       .warnings = {.arena = arena}};
    const trial_result blank = {.candidate = row - work->candidates,
                                .terms = COF_NEW(arena, ratio, work->tables.rows),
                                .criterion_terms = COF_NEW(arena, ratio, work->tables.rows)};
    COF_TRY(cof_arena_status(arena));
    for (long f = 0; f < work->split.fold_count; f++) {
        trial_result result = blank;
        result.fold = f;
        COF_TRY(score_fold(&self, &result));
        gather_density(row, &result);
        row->density_kind = "exact"; /* not in `result`, which does not last */
    }
    work->stack = row;
    row->seconds = cof_clock() - began;
    return summarise_scores(work, row, &blank);
}
