/* The thresholds are set so that data simulated from the model itself pass, at every size that
 * tests/checks/checks_test.c tries; docs/checks.md lists them. */
#include "runtime/analyse/checks.h"

#include "runtime/analyse/leverage.h"
#include "runtime/analyse/structure.h"
#include "runtime/base/vector.h"
#include "runtime/data/subset.h"
#include "runtime/infer/answer.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/outliers.h"
#include "runtime/model/groups.h"

#include <math.h>

/* The sample of rows. Each view is predicted from all the others, so cells count once a view. */
enum { MOST_ROWS = 256, FEWEST_ROWS = 32, MOST_CELLS = 1 << 19 };

enum { ROWS_PER_DIMENSION = 3, MOST_COLUMNS = 64 };

typedef enum {
    WORSE_THAN_MEAN,
    OVERDISPERSED,
    COUNTS,
    BINARY,
    OUTLYING_CELLS,
    OUTLIERS,
    FEW_ROWS,
    FEW_PAIRS
} fault;

static const char *const advice[] = {
    [WORSE_THAN_MEAN] = "take logs of skewed columns, or fit fewer latent dimensions, and judge "
                        "the result with `cofactor compare`",
    [OVERDISPERSED] = "write negative_binomial in place of poisson",
    [COUNTS] = "write a model in which it is negative_binomial(linear(x, prior = ard))",
    [BINARY] = "for probabilities, write a model in which it is bernoulli(linear(x, prior = ard))",
    [OUTLYING_CELLS] = "correct them, take logs of skewed columns, or write a model in which it is "
                       "student(linear(x, prior = ard)), which discounts them",
    [OUTLIERS] = "correct or remove those rows, take logs of skewed columns, or write a model with "
                 "student in place of normal",
    [FEW_ROWS] = "fit a smaller model, or add rows",
    [FEW_PAIRS] = "check that the tables spell their ids alike, or add rows that are in both"};

typedef struct {
    cof_arena *arena;
    const cof_fit *fit;
    const cof_data *training;
    cof_structure structure;
    cof_data sample;
    double *mean, *variance; /* [sample rows, Q] their latents */
} checker;

static void report(const checker *self, fault kind, const char *finding)
{
    if (finding) COF_FIT_WARN(self->fit->archive, "%s; %s", finding, advice[kind]);
}

/* NULL unless the node has a map with a likelihood for each cell. */
static const cof_map *map_of(const checker *self, long node_index)
{
    const cof_map *map = self->fit->maps[node_index];
    return map && map->kind->expect ? map : NULL;
}

static cof_content content_of(const cof_node *node)
{
    return node->model->slots[node->spec->view].cuts[node->spec->cut].content;
}

/* "view 'NAME'", or which of its nodes. */
static const char *title_of(const checker *self, const cof_node *node)
{
    if (node->model->slots[node->spec->view].cut_count == 1)
        return cof_format(self->arena, "view '%s'", node->view);
    return cof_format(self->arena, "the part of view '%s' with column '%s'", node->view,
                      node->layout->names[0]);
}

/* Predictions: R2 against the columns' means, pooled or averaged over columns, whichever is lower.
 * A prediction that knows nothing has about 0. */
static bool is_worse_than_mean(const checker *self, const cof_node *node, const double *predicted,
                               const char *from)
{
    const double *Y = cof_node_block(node, &self->sample)->values;
    const long N = self->sample.rows, D = node->D;
    double errors = 0, squares = 0, ratios = 0, columns = 0, rows = 0;
    for (long d = 0; d < D; d++) {
        double mean = 0, count = 0, error = 0, square = 0;
        for (long i = d; i < N * D; i += D) {
            if (isnan(Y[i])) continue;
            const double step = Y[i] - mean;
            mean += step / ++count;
            square += step * (Y[i] - mean);
            error += cof_square(Y[i] - predicted[i]);
        }
        errors += error;
        squares += square;
        rows = fmax(rows, count);
        /* A column that barely varies in the sample says little of itself. */
        if (count < 10 || square < 0.01 * error / count) continue;
        ratios += square > 0 ? fmin(error / square, 10) : 1;
        columns++;
    }
    if (rows < 10 || squares <= 0) return false;
    const double r2 = 1 - fmax(errors / squares, columns > 0 ? ratios / columns : 0);
    if (r2 > -0.1 - 2 / sqrt(rows)) return false;
    report(
        self, WORSE_THAN_MEAN,
        cof_format(
            self->arena,
            "%s is predicted from %s worse than by its mean, even in the training rows (R2 %.2g)",
            title_of(self, node), from, r2));
    return true;
}

static cof_status check_prediction(const checker *self, long view, const bool *reported)
{
    COF_SCRATCH(scratch, self->fit->context);
    cof_data given;
    cof_answer answer = {.view = view};
    COF_TRY(cof_batch_of(&scratch, &self->sample, 0, self->sample.rows, view, &given));
    if (self->fit->model->dimension_count == 0 || !cof_has_mapped_cells(self->fit, &given))
        return COF_OK;
    COF_TRY(cof_answer_rows(&scratch, self->fit, &given, &answer));
    for (long s = 0; s < self->fit->model->node_count; s++)
        if (map_of(self, s) && answer.of[s].mean && !reported[s])
            is_worse_than_mean(self, &map_of(self, s)->node, answer.of[s].mean, "the other views");
    return COF_OK;
}

/* Counts: a posterior predictive check (Gelman, Meng and Stern 1996) of the squared residuals of
 * Anscombe's roots, on which no one cell with a tiny rate weighs much. All arrays are [rows,D]. */
static cof_status check_dispersion(const checker *self, const cof_map *map, const double *f_mean,
                                   const double *f_variance, const double *expected)
{
    COF_SCRATCH(scratch, self->fit->context);
    const double *Y = cof_node_block(&map->node, &self->sample)->values;
    const long D = map->node.D;
    double *draw = cof_doubles(&scratch, D), seen = 0, drawn = 0, telling = 0;
    COF_TRY(cof_arena_status(&scratch));
    cof_random random = cof_random_seeded(0, 0);
    for (long row = 0; row < self->sample.rows * D; row += D) {
        for (long d = 0; d < D; d++)
            draw[d] =
                f_mean[row + d] + sqrt(fmax(f_variance[row + d], 0)) * cof_random_normal(&random);
        const cof_likelihood own = cof_map_likelihood(map, &self->sample, row / D);
        COF_TRY(cof_likelihood_sample(&own, scratch.context, &random, draw));
        for (long d = 0; d < D; d++) {
            if (isnan(Y[row + d])) continue;
            const double root = sqrt(expected[row + d] + 0.375);
            /* Each is cut off at 10 standard deviations, or the largest counts would decide. */
            seen += fmin(cof_square(sqrt(Y[row + d] + 0.375) - root), 25);
            drawn += fmin(cof_square(sqrt(draw[d] + 0.375) - root), 25);
            telling += fmin(expected[row + d], 1);
        }
    }
    if (drawn > 0 && seen / drawn > 1.25 + 10 / sqrt(telling))
        report(self, OVERDISPERSED,
               cof_format(self->arena,
                          "the counts of %s are overdispersed: they scatter at least %.1f times as "
                          "much as the model allows, so its dimensions may stand for noise",
                          title_of(self, &map->node), seen / drawn));
    return COF_OK;
}

/* The mean over columns. */
static double skewness(long N, long D, const double *Y)
{
    double total = 0, columns = 0;
    for (long d = 0; d < D; d++) {
        double mean = 0, count = 0, squares = 0, cubes = 0;
        for (long i = d; i < N * D; i += D)
            if (!isnan(Y[i])) mean += (Y[i] - mean) / ++count;
        for (long i = d; i < N * D; i += D) {
            if (isnan(Y[i])) continue;
            squares += cof_square(Y[i] - mean);
            cubes += cof_square(Y[i] - mean) * (Y[i] - mean);
        }
        if (squares <= 0) continue;
        total += cubes * sqrt(count) / (squares * sqrt(squares));
        columns++;
    }
    return columns > 0 ? total / columns : 0;
}

/* Measurements: whole numbers from 0 are plainly counts if they trail off to the right. Ratings
 * and pixels instead pile up at a ceiling, and large counts that are not skewed do no harm. */
static cof_status check_whole_numbers(const checker *self, const cof_node *node, bool *reported)
{
    COF_SCRATCH(scratch, self->fit->context);
    const cof_slot_coding *coding = &node->coding->of[node->spec->view];
    const long N = self->sample.rows, D = node->D;
    double *Y = cof_copy_doubles(&scratch, cof_node_block(node, &self->sample)->values, N * D);
    double least = INFINITY, most = 0, at_most = 0, just_below = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < N * D; i++) {
        if (isnan(Y[i])) continue;
        const long c = node->layout->column[i % D];
        const double y = coding->center[c] + coding->scale[c] * Y[i];
        Y[i] = round(y);
        if (node->layout->level[i % D] >= 0 || fabs(y - Y[i]) > 1e-7 * fabs(coding->scale[c]))
            return COF_OK;
        least = fmin(least, Y[i]);
        most = fmax(most, Y[i]);
    }
    if (least != 0 || most == 0) return COF_OK;
    for (long i = 0; i < N * D; i++) {
        at_most += Y[i] == most;
        just_below += Y[i] == most - 1;
    }
    const bool has_ceiling = at_most >= 5 && at_most >= 0.3 * just_below;
    *reported = most == 1 || (!has_ceiling && skewness(N, D, Y) > 0.7);
    if (*reported)
        report(self, most == 1 ? BINARY : COUNTS,
               cof_format(self->arena, "%s is fitted as %s, but holds %s", title_of(self, node),
                          node->spec->family->name, most == 1 ? "only 0 and 1" : "skewed counts"));
    return COF_OK;
}

/* The share of the variance of x [N] that lies more than COF_OUTLYING robust standard deviations
 * from its median; 0 if most of it is one value. A normal's deciles are 2.563 deviations apart. */
static double outlying_share(long N, const double *x)
{
    double at[] = {0.1, 0.25, 0.5, 0.75, 0.9}, far = 0, all = 0;
    cof_rough_quantiles(N, x, COF_COUNT(at), at);
    const double middle = at[2], bar = COF_OUTLYING * (at[4] - at[0]) / 2.563;
    if (at[1] == middle || at[3] == middle) return 0;
    for (long n = 0; n < N; n++) {
        all += cof_square(x[n] - middle);
        far += fabs(x[n] - middle) > bar ? cof_square(x[n] - middle) : 0;
    }
    return far / all;
}

/* Outliers that are scattered over the cells drive no one dimension, but spoil them all. */
static cof_status check_measurements(const checker *self, const cof_map *map)
{
    const double *Y = cof_node_block(&map->node, &self->sample)->values;
    const long D = map->node.D, columns = cof_min(D, MOST_COLUMNS);
    bool reported = false;
    COF_TRY(check_whole_numbers(self, &map->node, &reported));
    if (reported || cof_map_is_robust(map)) return COF_OK;
    double cells[MOST_ROWS], share = 0;
    for (long j = 0; j < columns; j++) {
        long count = 0;
        for (long i = j * D / columns; i < self->sample.rows * D && count < MOST_ROWS; i += D)
            if (!isnan(Y[i])) cells[count++] = Y[i];
        if (count >= FEWEST_ROWS) share += outlying_share(count, cells) / (double)columns;
    }
    if (share > 0.25)
        report(self, OUTLYING_CELLS,
               cof_format(self->arena,
                          "%s has gross outliers: a few cells hold %.0f%% of its columns' variance",
                          title_of(self, &map->node), 100 * share));
    return COF_OK;
}

/* Holds a node's cells against what the map gives at the rows' own latents. */
static cof_status check_cells(const checker *self, const cof_map *map, bool *badly_predicted)
{
    COF_SCRATCH(scratch, self->fit->context);
    const long N = self->sample.rows, D = map->node.D;
    const bool counts = content_of(&map->node) == COF_COUNTS;
    double *f_mean = cof_doubles(&scratch, N * D), *f_variance = cof_doubles(&scratch, N * D);
    double *expected = cof_doubles(&scratch, N * D), *spread = cof_doubles(&scratch, N * D);
    COF_TRY(cof_arena_status(&scratch));

    /* Variances cost a curved map most of its time, and only counts need them. */
    const cof_points points = {&self->sample, 0,          N,
                               false,         self->mean, counts ? self->variance : NULL};
    COF_TRY(cof_map_at(map, scratch.context, &points, f_mean, counts ? f_variance : NULL));
    cof_copy(N * D, f_mean, expected);
    cof_copy(N * D, f_variance, spread);
    cof_map_moments(map, &self->sample, 0, N, expected, spread);
    *badly_predicted = is_worse_than_mean(
        self, &map->node, expected,
        map->node.spec->dimension_count > 0 ? "each row's own latents" : "its inputs");
    if (counts && !map->likelihood.dispersion)
        return check_dispersion(self, map, f_mean, f_variance, expected);
    return content_of(&map->node) == COF_MEASUREMENTS ? check_measurements(self, map) : COF_OK;
}

/* By relevance alone: a dimension takes rows to fit even where the evidence gives it no role. */
static bool is_used(const checker *self, long dimension, long view)
{
    return self->structure.relevance[dimension * self->structure.views + view] >
           COF_DEFAULT_THRESHOLD;
}

/* Support: a column is regressed on its dimensions and, under full noise, on the other columns. */
static bool has_few_rows(const checker *self, const cof_map *map)
{
    const cof_node_spec *spec = map->node.spec;
    const long rows = self->fit->coding.of[spec->view].observed_rows;
    const long others = map->likelihood.noise_covariance ? map->node.D - 1 : 0;
    long K = 0;
    for (long k = 0; k < spec->dimension_count; k++)
        K += is_used(self, spec->dimensions[k], spec->view);
    if (K + others == 0 || rows >= ROWS_PER_DIMENSION * (K + others + 1)) return false;
    report(self, FEW_ROWS,
           cof_format(self->arena,
                      "too few rows support view '%s': %ld, for %ld latent dimension%s%s, which "
                      "may be chance",
                      map->node.view, rows, K, K == 1 ? "" : "s",
                      others > 0 ? " and a full noise covariance" : ""));
    return true;
}

/* A table that was left in its file is taken to have every row. */
static bool has_view(const checker *self, long view, long n)
{
    return self->training->of[view].stored || cof_slot_has_cells(self->training, view, n);
}

/* What a view shares rests on the rows that it has in common with another. */
static void check_pairs(const checker *self, long view)
{
    long K = 0, pairs = 0;
    for (long q = 0; q < self->fit->model->dimension_count; q++) {
        long users = 0;
        for (long v = 0; v < self->structure.views; v++) users += is_used(self, q, v);
        K += users > 1 && is_used(self, q, view);
    }
    const long enough = cof_max(ROWS_PER_DIMENSION * (K + 1), 10);
    for (long n = 0; K > 0 && n < self->training->rows && pairs < enough; n++) {
        if (!has_view(self, view, n)) continue;
        long other = 0;
        while (other < self->structure.views && (other == view || !has_view(self, other, n)))
            other++;
        pairs += other < self->structure.views;
    }
    if (K > 0 && pairs < enough && pairs < self->training->rows)
        report(self, FEW_PAIRS,
               cof_format(self->arena,
                          "too few rows support what view '%s' shares: only %ld of its rows are in "
                          "another view",
                          self->fit->model->slots[view].name, pairs));
}

/* Puts a copy's latents in units of each row's group, so that a small group's factor is no outlier.
 */
static cof_status standardise_by_group(const checker *self, cof_fit *copy)
{
    const long Q = copy->model->dimension_count, by = cof_grouping(copy->model);
    double *mean = cof_copy_doubles(self->arena, copy->mean, copy->rows * Q);
    double *variance = cof_copy_doubles(self->arena, copy->variance, copy->rows * Q);
    COF_TRY(cof_arena_status(self->arena));
    for (long i = 0; i < copy->rows * Q; i++) {
        const long group = cof_row_group(self->training, by, i / Q);
        const double unit = group == COF_NONE ? 1 : copy->group_variance[group * Q + i % Q];
        mean[i] /= sqrt(unit), variance[i] /= unit;
    }
    copy->mean = mean, copy->variance = variance;
    return COF_OK;
}

/* Outliers: rows that drive the dimensions which some node uses that is not robust. */
static cof_status check_outliers(const checker *self)
{
    const cof_fit *fit = self->fit;
    bool *used = COF_NEW(self->arena, bool, fit->model->dimension_count);
    COF_TRY(cof_arena_status(self->arena));
    for (long s = 0; s < fit->model->node_count; s++) {
        if (!map_of(self, s) || cof_map_is_robust(map_of(self, s))) continue;
        for (long q = 0; q < fit->model->dimension_count; q++)
            used[q] |= is_used(self, q, fit->model->nodes[s].view);
    }
    cof_names ids, driven;
    cof_fit standard = *fit;
    if (fit->group_variance) COF_TRY(standardise_by_group(self, &standard));
    COF_TRY(cof_find_leverage(self->arena, &standard, used, &ids, &driven));
    if (ids.count > 0)
        report(self, OUTLIERS,
               cof_format(
                   self->arena,
                   "outliers drive %s: most of the variance along or near %s comes from row%s %s",
                   cof_list_names(self->arena, driven.count, driven.names),
                   driven.count == 1 ? "it" : "each", ids.count == 1 ? "" : "s",
                   cof_list_names(self->arena, ids.count, ids.names)));
    return COF_OK;
}

static cof_status take_sample(checker *self)
{
    const cof_fit *fit = self->fit;
    const long Q = fit->model->dimension_count;
    const long *index = NULL;
    long width = 1;
    for (long s = 0; s < fit->model->node_count; s++) width += fit->nodes[s].D;
    const long rows =
        cof_max(FEWEST_ROWS, cof_min(MOST_ROWS, MOST_CELLS / width / self->structure.views));
    COF_TRY(cof_data_sample(self->arena, self->training, rows, &self->sample, &index));
    COF_TRY(cof_drop_outliers(self->arena, fit, index, &self->sample));
    self->mean = cof_doubles(self->arena, self->sample.rows * Q);
    self->variance = cof_doubles(self->arena, self->sample.rows * Q);
    COF_TRY(cof_arena_status(self->arena));
    for (long n = 0; n < self->sample.rows; n++) {
        cof_copy(Q, fit->mean + index[n] * Q, self->mean + n * Q);
        cof_copy(Q, fit->variance + index[n] * Q, self->variance + n * Q);
    }
    return COF_OK;
}

static cof_status run_checks(checker *self)
{
    const cof_model *model = self->fit->model;
    bool *badly_predicted = COF_NEW(self->arena, bool, model->node_count);
    COF_TRY(cof_fit_structure(self->arena, self->fit, COF_DEFAULT_THRESHOLD, &self->structure));
    COF_TRY(take_sample(self));
    for (long view = 0; view < self->structure.views; view++) {
        bool mapped = false, few_rows = false;
        for (long s = 0; s < model->node_count; s++) {
            const cof_map *map = map_of(self, s);
            if (!map || model->nodes[s].view != view || map->node.D == 0) continue;
            mapped = true;
            few_rows = few_rows || has_few_rows(self, map);
            COF_TRY(check_cells(self, map, &badly_predicted[s]));
        }
        if (mapped && !few_rows) check_pairs(self, view);
        if (mapped) COF_TRY(check_prediction(self, view, badly_predicted));
    }
    COF_TRY(check_outliers(self));
    return cof_arena_status(self->arena);
}

/* A fit is worth keeping even if it cannot be checked. */
cof_status cof_fit_check(const cof_fit *fit, const cof_data *training)
{
    COF_SCRATCH(scratch, fit->context);
    checker self = {.arena = &scratch, .fit = fit, .training = training};
    if (run_checks(&self) != COF_OK)
        COF_FIT_WARN(fit->archive, "the fit could not be checked: %s", fit->context->error);
    return cof_archive_status(fit->archive);
}
