/* What a model must beat. A label target is predicted as indicators, and the largest is taken. */
#include "driver/compare/neighbours.h"
#include "driver/compare/ridge.h"
#include "runtime/base/vector.h"

#include <math.h>
#include <string.h>

enum {
    PATH_CANDIDATES = 10,
    MOST_EXACT_ROWS = 2000 /* beyond them, GP regression has inducing points */
};

static const char regressions[] =
    "model linear_regression {\n"
    "  input a(scale = view)\n"
    "  view b\n"
    "  b ~ normal(linear(a), noise = isotropic)\n"
    "}\n"
    "model gp_regression(inducing = all) {\n"
    "  input a(scale = view)\n"
    "  view b\n"
    "  b ~ normal(gp(a, kernel = rbf(ard = false), inducing = inducing), noise = isotropic)\n"
    "}\n"
    "model sparse_gp_regression = gp_regression(inducing = 200)\n";

static void add_baseline(comparison *work, const char *name, method how,
                         const model_outline *outline)
{
    candidate *row = &work->candidates[work->candidate_count++];
    *row = (candidate){.name = name,
                       .kind = how == BY_TARGET_NEIGHBOUR ? KIND_ORACLE : KIND_BASELINE,
                       .method = how,
                       .outline = outline,
                       .warnings = {.arena = work->call->arena}};
    if (outline) compile_candidate(work, row, (name_list){0});
}

cof_status add_baselines(comparison *work)
{
    const bool labels = work->targets[0].is_label;
    const bool errors = work->metric.form != METRIC_LOG_DENSITY;
    model_list models;
    if (!compiler_open_text(work->call->session, "baselines", regressions, strlen(regressions),
                            &models))
        return compiler_said_why(work->call);
    if (errors) add_baseline(work, "mean", BY_MEAN, NULL);
    if (errors || !labels) {
        const bool exact = work->training_rows <= MOST_EXACT_ROWS;
        add_baseline(work, "linear regression", BY_LEAST_SQUARES, &models.items[0]);
        add_baseline(work, "ridge regression", BY_RIDGE, NULL);
        add_baseline(work, "gp regression", BY_GP, &models.items[exact ? 1 : 2]);
    }
    if (!errors) return COF_OK;
    add_baseline(work, "nearest neighbour", BY_NEIGHBOUR, NULL);
    if (work->order.sequence || work->order.time)
        add_baseline(work, "nearest neighbour with sequences", BY_NEIGHBOUR_PATH, NULL);
    if (!labels) add_baseline(work, "nearest neighbour in target space", BY_TARGET_NEIGHBOUR, NULL);
    return COF_OK;
}

/* The training rows that have both a predictor and a target, and the held-out rows. */
typedef struct {
    const trial *trial;
    const target *aim;
    row_list examples;
    matrix known_x, asked_x, known_y, asked_y;
} problem;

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
    COF_TRY(predictors_of(self, *examples, &posed->known_x, &posed->asked_x));
    matrix_close_gaps(&posed->known_x);
    COF_TRY(matrix_of(self->arena, 1, &posed->aim->truth, *examples, &posed->known_y));
    return matrix_of(self->arena, 1, &posed->aim->truth, self->held, &posed->asked_y);
}

/* Scores predictions [held, width] that are laid out as the target's matrix is. */
static cof_status score_matrix(const problem *posed, double *predicted)
{
    const cof_table *truth = &posed->aim->truth;
    if (!posed->aim->is_label) return score_cells(posed->trial, 0, predicted, NULL);
    double *labels = cof_doubles(posed->trial->arena, posed->asked_y.rows * truth->columns);
    COF_TRY(cof_arena_status(posed->trial->arena));
    for (long i = 0; i < posed->asked_y.rows * truth->columns; i++) {
        const long levels = cof_max(truth->levels[i % truth->columns].count, 1);
        long top = 0;
        for (long l = 1; l < levels; l++)
            if (predicted[l] > predicted[top] || isnan(predicted[top])) top = l;
        labels[i] = (double)top;
        predicted += levels;
    }
    return score_cells(posed->trial, 0, labels, NULL);
}

/* The tables `a` and `b` of a regression. */
static cof_status regression_tables(cof_arena *arena, const matrix *x, const matrix *y,
                                    cof_tables *made)
{
    *made =
        (cof_tables){x->rows, cof_counting_names(arena, x->rows), 2, COF_NEW(arena, cof_table, 2)};
    COF_TRY(cof_arena_status(arena));
    const matrix *const sides[] = {x, y};
    for (long i = 0; i < 2; i++)
        made->tables[i] = (cof_table){.name = i == 0 ? "a" : "b",
                                      .source = i == 0 ? "the predictors" : "the target",
                                      .rows = x->rows,
                                      .columns = sides[i]->width,
                                      .ids = made->ids,
                                      .column_names = cof_counting_names(arena, sides[i]->width),
                                      .values = sides[i]->values};
    return cof_arena_status(arena);
}

static cof_status regress(problem *posed)
{
    const trial *self = posed->trial;
    const long view = 0;
    cof_tables training, held;
    cof_fit *fit = NULL;
    cof_data data;
    cof_prediction prediction;
    matrix_close_gaps(&posed->asked_x);
    COF_TRY(regression_tables(self->arena, &posed->known_x, &posed->known_y, &training));
    COF_TRY(regression_tables(self->arena, &posed->asked_x, &posed->asked_y, &held));
    COF_TRY(trial_fit(self, &training, &fit));
    COF_TRY(cof_data_code(self->arena, &fit->coding, &held, false, &data));
    if (!posed->aim->is_label) COF_TRY(trial_density(self, fit, &data, view));
    held.count = 1;
    COF_TRY(cof_data_code(self->arena, &fit->coding, &held, false, &data));
    COF_TRY(cof_predict(self->arena, fit, &data, &(cof_question){.target = view}, &prediction));
    return score_matrix(posed, prediction.mean.values);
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
    matrix_standardise(&posed->known_x, &posed->asked_x);
    ridge_prediction made;
    COF_TRY(ridge_predict(self->arena, &(ridge_problem){&posed->known_x, &posed->known_y, cluster},
                          &posed->asked_x, &made));
    for (long i = 0; i < M * D; i++) {
        const double error = posed->asked_y.values[i] - made.mean[i],
                     variance = made.variance[i % D];
        if (!isnan(error) && variance > 0)
            density[i / D] -= 0.5 * (COF_LOG_2PI + log(variance) + error * error / variance);
    }
    if (!posed->aim->is_label) score_density(self, "exact", density, true);
    return score_matrix(posed, made.mean);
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
    double *predicted = cof_doubles(arena, count * D);
    long *chosen = COF_NEW(arena, long, count);
    COF_TRY(cof_arena_status(arena));
    matrix_centre(&posed->known_y, &posed->asked_y);
    matrix_close_gaps(&posed->known_y);

    const bool oracle = how == BY_TARGET_NEIGHBOUR;
    neighbours near;
    COF_TRY(find_neighbours(arena, oracle ? &posed->known_y : &posed->known_x,
                            oracle ? &posed->asked_y : &posed->asked_x,
                            how == BY_NEIGHBOUR_PATH ? PATH_CANDIDATES : 1, &near));
    for (long i = 0; i < count; i++) chosen[i] = near.row[i * near.K];
    if (how == BY_NEIGHBOUR_PATH) COF_TRY(choose_along_paths(posed, &near, chosen));
    for (long i = 0; i < count; i++) cof_copy(D, targets + chosen[i] * D, predicted + i * D);
    return score_matrix(posed, predicted);
}

cof_status run_baseline(const trial *self)
{
    const method how = self->candidate->method;
    if (how == BY_MEAN) {
        const long cells = self->held.count * self->work->targets[0].truth.columns;
        double *nothing = cof_doubles(self->arena, cells);
        COF_TRY(cof_arena_status(self->arena));
        cof_fill(cells, NAN, nothing);
        return score_cells(self, 0, nothing, NULL);
    }
    problem posed;
    COF_TRY(pose_problem(self, &posed));
    if (how == BY_RIDGE) return regress_with_ridge(&posed);
    if (how == BY_LEAST_SQUARES) COF_TRY(check_least_squares(&posed));
    return self->candidate->outline ? regress(&posed) : copy_neighbours(&posed, how);
}
