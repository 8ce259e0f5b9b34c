/* What a model must beat. A label target is predicted as indicators, and the largest is taken. */
#include "driver/compare/neighbours.h"
#include "driver/compare/ridge.h"
#include "driver/compare/trial.h"
#include "driver/stack/calibration.h"
#include "runtime/base/vector.h"

#include <math.h>

enum {
    PATH_CANDIDATES = 10,
    MOST_EXACT_ROWS = 2000 /* beyond them, GP regression has inducing points */
};

static void add_baseline(comparison *work, const char *name, method how)
{
    work->candidates[work->candidate_count++] =
        (candidate){.name = name,
                    .kind = how == BY_TARGET_NEIGHBOUR ? KIND_ORACLE : KIND_BASELINE,
                    .method = how,
                    .warnings = {.arena = work->call->arena}};
}

static cof_status add_regression(comparison *work, const char *name, method how, const char *model)
{
    add_baseline(work, name, how);
    candidate *row = &work->candidates[work->candidate_count - 1];
    COF_TRY(open_own_model(work, model, &row->outline));
    compile_candidate(work, row, (name_list){0});
    return COF_OK;
}

cof_status add_baselines(comparison *work)
{
    const bool labels = work->targets[0].is_label;
    const bool errors = work->metric.form != METRIC_LOG_DENSITY;
    if (errors) add_baseline(work, "mean", BY_MEAN);
    if (errors || !labels) {
        COF_TRY(add_regression(work, "linear regression", BY_LEAST_SQUARES,
                               "regressions.cof:linear_regression"));
        add_baseline(work, "ridge regression", BY_RIDGE);
        COF_TRY(add_regression(work, "gp regression", BY_REGRESSION,
                               work->training_rows <= MOST_EXACT_ROWS
                                   ? "regressions.cof:gp_regression"
                                   : "regressions.cof:gp_regression(inducing=200)"));
    }
    if (!errors) return COF_OK;
    add_baseline(work, "nearest neighbour", BY_NEIGHBOUR);
    if (work->order.sequence || work->order.time)
        add_baseline(work, "nearest neighbour with sequences", BY_NEIGHBOUR_PATH);
    if (!labels) add_baseline(work, "nearest neighbour in target space", BY_TARGET_NEIGHBOUR);
    return COF_OK;
}

/* The training rows that have both a predictor and a target, and the held-out rows. */
typedef struct {
    const trial *trial;
    const target *aim;
    row_list examples;
    matrix known_x, asked_x, known_y, asked_y;
    cof_standardiser features; /* which made the two x */
} problem;

/* The predictors are centred. They have one divisor a table, so that each counts by its columns
 * whatever its units; ridge regression has one a column. */
static cof_status standardise_predictors(problem *posed)
{
    const trial *self = posed->trial;
    const cof_tables *tables = &self->work->tables;
    const cof_names names = predictor_names(self->work);
    const bool by_column = self->candidate->method == BY_RIDGE;
    COF_TRY(matrix_of_named(self->arena, tables, names, posed->examples, &posed->known_x));
    COF_TRY(matrix_of_named(self->arena, tables, names, self->held, &posed->asked_x));
    COF_TRY(centring_of(self->arena, &posed->known_x, &posed->features));
    for (long first = 0, t = 0; first < posed->features.K; t++) {
        const long width =
            by_column ? 1 : cof_indicator_width(cof_tables_find(tables, names.names[t]));
        share_divisor(&posed->known_x, first, width, &posed->features);
        first += width;
    }
    matrix_standardise(&posed->features, &posed->known_x);
    matrix_standardise(&posed->features, &posed->asked_x);
    matrix_close_gaps(&posed->known_x);
    return COF_OK;
}

static cof_status pose_problem(const trial *self, problem *posed)
{
    const comparison *work = self->work;
    *posed = (problem){.trial = self, .aim = &work->targets[0]};
    row_list *examples = &posed->examples;
    examples->rows = COF_NEW(self->arena, long, self->training.count);
    COF_TRY(cof_arena_status(self->arena));
    for (long i = 0; i < self->training.count; i++) {
        const long n = self->training.rows[i];
        bool has_predictor = false;
        for (long t = 0; t < work->predictors.count; t++)
            has_predictor |=
                row_has_cell(cof_tables_find(&work->tables, work->predictors.items[t]), n);
        if (has_predictor && row_has_cell(&posed->aim->truth, n))
            examples->rows[examples->count++] = n;
    }
    if (examples->count < 2)
        return COF_FAIL(self->arena->context,
                        "fewer than two training rows have both '%s' and another table",
                        posed->aim->name);
    COF_TRY(standardise_predictors(posed));
    COF_TRY(matrix_of(self->arena, 1, &posed->aim->truth, *examples, &posed->known_y));
    return matrix_of(self->arena, 1, &posed->aim->truth, self->held, &posed->asked_y);
}

static cof_status score_regression(problem *posed, const cof_fit *fit)
{
    const trial *self = posed->trial;
    matrix_close_gaps(&posed->asked_x);
    if (!posed->aim->is_label) {
        cof_tables held;
        cof_data data;
        COF_TRY(
            regression_tables(self->arena, fit->model, &posed->asked_x, &posed->asked_y, &held));
        COF_TRY(cof_data_code(self->arena, &fit->coding, &held, false, &data));
        COF_TRY(score_fit_density(self, fit, &data, 0));
    }
    forecast made;
    COF_TRY(forecast_of_regression(self->arena, fit, &posed->asked_x, &made));
    return score_forecast(self, 0, &made, NULL);
}

static cof_status regress(problem *posed)
{
    const trial *self = posed->trial;
    const cof_model *model = NULL;
    cof_tables training;
    cof_fit *fit = NULL;
    COF_TRY(toolchain_load(self->arena->context, self->candidate->module, &model));
    COF_TRY(regression_tables(self->arena, model, &posed->known_x, &posed->known_y, &training));
    COF_TRY(trial_fit(self, model, &training, &fit));
    if (self->held.count > 0) COF_TRY(score_regression(posed, fit));
    return keep_member(
        self, (cof_member){.kind = COF_MEMBER_REGRESSION, .features = posed->features}, fit);
}

/* With a weight for each row, least squares fits the training rows exactly, in many ways. */
static cof_status check_least_squares(const problem *posed)
{
    const long columns = matrix_varying_columns(&posed->known_x), rows = posed->known_x.rows;
    if (columns + 1 < rows) return COF_OK;
    posed->trial->result->declined = true;
    return COF_FAIL(posed->trial->arena->context,
                    "least squares does not apply to %ld predictor columns and only %ld training "
                    "rows; see ridge regression",
                    columns, rows);
}

/* The density is that of independent normal errors, with the variances of the left-out ones. */
static cof_status regress_with_ridge(problem *posed)
{
    const trial *self = posed->trial;
    const long M = posed->asked_y.rows, D = posed->asked_y.width;
    long *cluster = COF_NEW(self->arena, long, posed->examples.count);
    double *density = cof_doubles(self->arena, M);
    COF_TRY(cof_arena_status(self->arena));
    for (long i = 0; i < posed->examples.count; i++)
        cluster[i] = self->work->split.cluster[posed->examples.rows[i]];
    matrix_close_gaps(&posed->asked_x);
    cof_member member = {.kind = COF_MEMBER_RIDGE, .features = posed->features};
    double penalty = 0;
    forecast made;
    COF_TRY(ridge_fit(self->arena, &(ridge_problem){&posed->known_x, &posed->known_y, cluster},
                      &member.readout, &penalty));
    COF_TRY(forecast_of_readout(self->arena, &member.readout, &posed->asked_x, D, &made));
    if (!posed->aim->is_label) {
        for (long i = 0; i < M; i++)
            density[i] =
                forecast_log_density(&posed->aim->truth, &made, i, posed->asked_y.values + i * D);
        score_density(self, "exact", density, true);
    }
    COF_TRY(score_forecast(self, 0, &made, NULL));
    return keep_member(self, member, NULL);
}

static bool follows(const ordering *order, long row, long previous)
{
    return !order->sequence ||
           (order->sequence[row] >= 0 && order->sequence[row] == order->sequence[previous]);
}

/* Positions in `list`, in the order of sequence and time. */
static cof_status frames_of(const trial *self, row_list list, long **frames)
{
    long *position = COF_NEW(self->arena, long, self->work->tables.rows);
    *frames = COF_NEW(self->arena, long, list.count);
    COF_TRY(cof_arena_status(self->arena));
    for (long i = 0; i < list.count; i++) position[(*frames)[i] = list.rows[i]] = i;
    COF_TRY(order_in_time(self->arena->context, &self->work->order, list.count, *frames));
    for (long i = 0; i < list.count; i++) (*frames)[i] = position[(*frames)[i]];
    return COF_OK;
}

/* Each cost is measured against its usual size, so that there is nothing to tune: a distance
 * against that to the nearest neighbour, and a move against one between training frames. */
static cof_status choose_along_paths(const problem *posed, const neighbours *near, long *chosen)
{
    const trial *self = posed->trial;
    const ordering *order = &self->work->order;
    const row_list known = posed->examples, asked = self->held;
    long *frames = NULL;
    double distances = 0, steps = 0, step_count = 0;
    COF_TRY(frames_of(self, known, &frames));
    for (long t = 1; t < known.count; t++) {
        if (!follows(order, known.rows[frames[t]], known.rows[frames[t - 1]])) continue;
        steps += squared_distance(&posed->known_y, frames[t], frames[t - 1]);
        step_count++;
    }
    for (long i = 0; i < asked.count; i++) distances += near->distance[i * near->K];
    if (steps <= 0 || distances <= 0) return COF_OK;

    const path_costs costs = {near, &posed->known_y, distances / (double)asked.count,
                              steps / step_count};
    COF_TRY(frames_of(self, asked, &frames));
    for (long first = 0, end = 1; first < asked.count; first = end++) {
        while (end < asked.count &&
               follows(order, asked.rows[frames[end]], asked.rows[frames[end - 1]]))
            end++;
        COF_TRY(cheapest_path(self->arena->context, &costs, end - first, frames + first, chosen));
    }
    return COF_OK;
}

static cof_status copy_neighbours(problem *posed, method how)
{
    cof_arena *arena = posed->trial->arena;
    const long count = posed->asked_y.rows, D = posed->known_y.width;
    const double *targets = cof_copy_doubles(arena, posed->known_y.values, posed->known_y.rows * D);
    long *chosen = COF_NEW(arena, long, count);
    forecast made;
    cof_standardiser centring;
    COF_TRY(forecast_new(arena, count, D, &made));
    COF_TRY(centring_of(arena, &posed->known_y, &centring));
    matrix_standardise(&centring, &posed->known_y);
    matrix_standardise(&centring, &posed->asked_y);
    matrix_close_gaps(&posed->known_y);

    const bool oracle = how == BY_TARGET_NEIGHBOUR;
    neighbours near;
    COF_TRY(find_neighbours(arena, oracle ? &posed->known_y : &posed->known_x,
                            oracle ? &posed->asked_y : &posed->asked_x,
                            how == BY_NEIGHBOUR_PATH ? PATH_CANDIDATES : 1, &near));
    for (long i = 0; i < count; i++) chosen[i] = near.row[i * near.K];
    if (how == BY_NEIGHBOUR_PATH) COF_TRY(choose_along_paths(posed, &near, chosen));
    for (long i = 0; i < count; i++) cof_copy(D, targets + chosen[i] * D, made.mean + i * D);
    return score_forecast(posed->trial, 0, &made, NULL);
}

static cof_status predict_mean(const trial *self)
{
    const target *aim = &self->work->targets[0];
    const long W = cof_indicator_width(&aim->truth);
    cof_member member = {.kind = COF_MEMBER_MEAN, .readout.variance = cof_doubles(self->arena, W)};
    forecast made;
    COF_TRY(usual_outputs(self, aim, &member.readout.intercept));
    COF_TRY(forecast_of_readout(self->arena, &member.readout, &(matrix){.rows = self->held.count},
                                W, &made));
    COF_TRY(score_forecast(self, 0, &made, NULL));
    return keep_member(self, member, NULL);
}

cof_status run_baseline(const trial *self)
{
    const method how = self->candidate->method;
    if (how == BY_MEAN) return predict_mean(self);
    problem posed;
    COF_TRY(pose_problem(self, &posed));
    if (how == BY_RIDGE) return regress_with_ridge(&posed);
    if (how == BY_LEAST_SQUARES) COF_TRY(check_least_squares(&posed));
    return self->candidate->outline ? regress(&posed) : copy_neighbours(&posed, how);
}
