#include "driver/stack/forecast.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/data/layout.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"

#include <math.h>

cof_status forecast_new(cof_arena *arena, long rows, long W, forecast *made)
{
    *made = (forecast){rows, W, cof_doubles(arena, rows * W), cof_doubles(arena, rows * W)};
    return cof_arena_status(arena);
}

static long outputs_of(const cof_table *target, long c)
{
    return cof_table_is_text(target, c) ? target->levels[c].count : 1;
}

/* numbers [count] that the levels stand for: as written, or 1 and 0 for yes and no. */
static bool read_levels(const cof_levels *levels, double *numbers)
{
    if (cof_levels_are_truths(levels, numbers)) return true;
    for (long l = 0; l < levels->count; l++)
        if (!cof_parse_number(levels->names[l], &numbers[l])) return false;
    return true;
}

/* A model may take labels for numbers. The levels either side of its value share it. */
static void share_number(long L, const double *numbers, double value, double *p)
{
    long below = -1, above = -1;
    for (long l = 0; l < L; l++) {
        if (numbers[l] <= value && (below < 0 || numbers[l] > numbers[below])) below = l;
        if (numbers[l] > value && (above < 0 || numbers[l] < numbers[above])) above = l;
    }
    const double rise = below < 0   ? 1
                        : above < 0 ? 0
                                    : (value - numbers[below]) / (numbers[above] - numbers[below]);
    cof_fill(L, 0, p);
    if (below >= 0) p[below] = 1 - rise;
    if (above >= 0) p[above] = rise;
}

/* Fills out [rows, levels], whose rows are W apart. A prediction's text column is followed by its
 * levels' probabilities, if `has_probabilities`. */
static cof_status read_label(cof_arena *scratch, const cof_levels *levels, const cof_table *from,
                             long column, bool has_probabilities, long W, double *out)
{
    const long L = levels->count;
    const cof_levels *own = cof_table_is_text(from, column) ? &from->levels[column] : NULL;
    cof_index index = {.arena = scratch};
    double *numbers = cof_doubles(scratch, L);
    COF_TRY(cof_index_add_all(&index, L, levels->names, NULL));
    COF_TRY(cof_arena_status(scratch));
    if (!own && !read_levels(levels, numbers)) return COF_OK;
    for (long n = 0; n < from->rows; n++) {
        const double *cell = from->values + n * from->columns + column;
        if (isnan(*cell)) continue;
        cof_fill(L, 0, out + n * W);
        if (!own) share_number(L, numbers, *cell, out + n * W);
        for (long l = 0; own && l < own->count; l++) {
            const long level = cof_index_find(&index, own->names[l]);
            if (level >= 0) out[n * W + level] = has_probabilities ? cell[1 + l] : (long)*cell == l;
        }
    }
    return COF_OK;
}

static cof_status read_number(cof_arena *scratch, const cof_table *from, long column, long W,
                              double *out)
{
    const bool is_text = cof_table_is_text(from, column);
    double *numbers = cof_doubles(scratch, is_text ? from->levels[column].count : 0);
    COF_TRY(cof_arena_status(scratch));
    if (is_text && !read_levels(&from->levels[column], numbers))
        return COF_FAIL(scratch->context, "it predicts labels for '%s'; use --metric accuracy",
                        from->name);
    for (long n = 0; n < from->rows; n++) {
        const double value = from->values[n * from->columns + column];
        out[n * W] = is_text && !isnan(value) ? numbers[(long)value] : value;
    }
    return COF_OK;
}

cof_status forecast_of_table(cof_arena *arena, const cof_table *target, const cof_table *mean,
                             const cof_table *sd, forecast *made)
{
    COF_SCRATCH(scratch, arena->context);
    const long W = cof_indicator_width(target);
    cof_index names = {.arena = &scratch};
    COF_TRY(cof_index_add_all(&names, mean->columns, mean->column_names, NULL));
    COF_TRY(forecast_new(arena, mean->rows, W, made));
    cof_fill(mean->rows * W, NAN, made->mean);
    for (long c = 0, w = 0; c < target->columns; w += outputs_of(target, c++)) {
        long column = cof_index_find(&names, target->column_names[c]);
        if (column < 0 && c == 0) column = cof_index_find(&names, target->name);
        if (column < 0) continue;
        if (cof_table_is_text(target, c)) {
            COF_TRY(read_label(&scratch, &target->levels[c], mean, column, sd != NULL, W,
                               made->mean + w));
            continue;
        }
        COF_TRY(read_number(&scratch, mean, column, W, made->mean + w));
        for (long n = 0; sd && n < mean->rows; n++)
            made->variance[n * W + w] = cof_square(sd->values[n * sd->columns + column]);
    }
    return COF_OK;
}

cof_status forecast_of_readout(cof_arena *arena, const cof_readout *readout, const matrix *features,
                               long W, forecast *made)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = features->rows, R = readout->rank;
    double *scores = readout->projection ? cof_doubles(&scratch, N * R) : features->values;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(forecast_new(arena, N, W, made));
    for (long n = 0; n < N; n++) {
        cof_copy(W, readout->intercept, made->mean + n * W);
        cof_copy(W, readout->variance, made->variance + n * W);
    }
    if (readout->projection)
        cof_gemm(COF_N, COF_T, N, R, features->width, 1, features->values, readout->projection, 0,
                 scores);
    if (R > 0) cof_gemm(COF_N, COF_N, N, W, R, 1, scores, readout->weights, 1, made->mean);
    return COF_OK;
}

cof_status regression_tables(cof_arena *arena, const cof_model *model, const matrix *x,
                             const matrix *y, cof_tables *made)
{
    if (model->slot_count != 2 || !model->slots[1].is_input)
        return COF_FAIL(arena->context, "the regression '%s' must have one input and one view",
                        model->name);
    *made = (cof_tables){x->rows, cof_counting_names(arena, x->rows), y ? 2 : 1,
                         COF_NEW(arena, cof_table, 2)};
    COF_TRY(cof_arena_status(arena));
    const matrix *const sides[] = {x, y};
    for (long i = 0; i < (y ? 2 : 1); i++)
        made->tables[i] = (cof_table){.name = model->slots[1 - i].name,
                                      .source = i == 0 ? "the predictors" : "the target",
                                      .rows = x->rows,
                                      .columns = sides[i]->width,
                                      .ids = made->ids,
                                      .column_names = cof_counting_names(arena, sides[i]->width),
                                      .values = sides[i]->values};
    return cof_arena_status(arena);
}

cof_status forecast_of_regression(cof_arena *arena, const cof_fit *fit, const matrix *x,
                                  forecast *made)
{
    cof_tables asked;
    cof_data data;
    cof_prediction prediction;
    COF_TRY(regression_tables(arena, fit->model, x, NULL, &asked));
    COF_TRY(cof_data_code(arena, &fit->coding, &asked, false, &data));
    COF_TRY(cof_predict(arena, fit, &data, &(cof_question){.target = 0, .sd = true}, &prediction));
    *made =
        (forecast){x->rows, prediction.mean.columns, prediction.mean.values, prediction.sd.values};
    for (long i = 0; i < made->rows * made->W; i++) made->variance[i] *= made->variance[i];
    return COF_OK;
}

static bool is_empty(const cof_table *table)
{
    for (long i = 0; i < table->rows * table->columns; i++)
        if (!isnan(table->values[i])) return false;
    return true;
}

cof_status code_new_rows(cof_arena *arena, const cof_fit *fit, const cof_tables *tables,
                         long withheld, cof_data *data)
{
    cof_tables given = {tables->rows, tables->ids, 0, COF_NEW(arena, cof_table, tables->count)};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < tables->count; s++)
        if (s != withheld && !is_empty(&tables->tables[s]))
            given.tables[given.count++] = tables->tables[s];
    return cof_data_code(arena, &fit->coding, &given, false, data);
}

static void normalise(long L, double *p)
{
    long seen = 0;
    for (long l = 0; l < L; l++) seen += !isnan(p[l]);
    if (seen == 0) return;
    for (long l = 0; l < L; l++) p[l] = fmax(p[l], 0);
    const double total = cof_sum(L, p);
    for (long l = 0; l < L; l++) p[l] = total > 0 ? p[l] / total : 1 / (double)L;
}

void forecast_probabilities(const cof_table *target, bool are_logits, forecast *made)
{
    double *p = made->mean;
    for (long i = 0; target->levels && i < made->rows * target->columns; i++) {
        const long L = outputs_of(target, i % target->columns);
        if (!are_logits)
            normalise(L, p);
        else if (!isnan(*p))
            cof_softmax(L, p);
        p += L;
    }
}

void forecast_cells(const cof_table *target, const forecast *given, double *cells)
{
    const double *p = given->mean;
    for (long i = 0; i < given->rows * target->columns; i++) {
        const long c = i % target->columns, L = outputs_of(target, c);
        long top = 0;
        for (long l = 1; l < L; l++)
            if (p[l] > p[top]) top = l;
        cells[i] = cof_table_is_text(target, c) && !isnan(*p) ? (double)top : *p;
        p += L;
    }
}

void forecast_blend(long count, const forecast *members, const double *weights, long row,
                    forecast *made)
{
    for (long i = row * made->W; i < (row + 1) * made->W; i++) {
        double total = 0, mean = 0, variance = 0;
        for (long m = 0; m < count; m++) {
            if (weights[m] == 0 || isnan(members[m].mean[i])) continue;
            total += weights[m];
            mean += weights[m] * members[m].mean[i];
        }
        made->mean[i] = total > 0 ? mean / total : NAN;
        for (long m = 0; m < count; m++)
            if (weights[m] > 0 && !isnan(members[m].mean[i]))
                variance += weights[m] * (members[m].variance[i] +
                                          cof_square(members[m].mean[i] - made->mean[i]));
        made->variance[i] = total > 0 ? variance / total : NAN;
    }
}
