/* From predictions to each held-out row's part of the metric. */
#include "driver/compare/trial.h"
#include "runtime/base/vector.h"
#include "runtime/data/layout.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"

#include <math.h>

static double usual_value(const trial *self, const target *aim, long c)
{
    double votes[MOST_CLASSES] = {0}, sum = 0, count = 0;
    long commonest = 0;
    for (long i = 0; i < self->training.count; i++) {
        const double value = aim->truth.values[self->training.rows[i] * aim->truth.columns + c];
        if (isnan(value)) continue;
        sum += value;
        count++;
        if (aim->is_label && ++votes[(long)value] > votes[commonest]) commonest = (long)value;
    }
    if (count == 0) return NAN;
    return aim->is_label ? (double)commonest : sum / count;
}

cof_status usual_values(const trial *self, const target *aim, double **usual)
{
    *usual = cof_doubles(self->arena, aim->truth.columns);
    COF_TRY(cof_arena_status(self->arena));
    for (long c = 0; c < aim->truth.columns; c++) (*usual)[c] = usual_value(self, aim, c);
    return COF_OK;
}

/* Adds row n's part of a metric to terms [N, targets]. `standard` [3,D] is scratch. */
static void add_row(const comparison *work, metric kind, long aim, long n,
                    const double *const guesses[2], double *standard, ratio *terms)
{
    const target *wanted = &work->targets[aim];
    const long D = wanted->truth.columns;
    const double *rows[] = {wanted->truth.values + n * D, guesses[0], guesses[1]};
    for (long r = 0; kind.standardised && r < COF_COUNT(rows); r++) {
        for (long d = 0; d < D; d++) standard[r * D + d] = rows[r][d] * wanted->inverse_sd[d];
        rows[r] = standard + r * D;
    }
    metric_add_row(kind, D, rows[0], rows[1], rows[2], &terms[n * work->target_count + aim]);
}

cof_status score_cells(const trial *self, long aim, double *predicted, const bool *hidden)
{
    const comparison *work = self->work;
    if (work->metric.form == METRIC_LOG_DENSITY) return COF_OK;
    const cof_table *truth = &work->targets[aim].truth;
    const long D = truth->columns;
    double *usual = NULL, *standard = cof_doubles(self->arena, 3 * D);
    COF_TRY(usual_values(self, &work->targets[aim], &usual));
    for (long i = 0; i < self->held.count; i++) {
        const long n = self->held.rows[i];
        double *row = predicted + i * D;
        /* A column that training never saw counts for no candidate. */
        for (long d = 0; d < D; d++) {
            if (isnan(row[d]) || isnan(usual[d])) row[d] = usual[d];
            if (hidden && !hidden[i * D + d]) row[d] = NAN;
        }
        const double *const guesses[] = {row, usual};
        add_row(work, work->metric, aim, n, guesses, standard, self->result->terms);
        if (has_own_criterion(work))
            add_row(work, work->criterion, aim, n, guesses, standard,
                    self->result->criterion_terms);
    }
    return COF_OK;
}

/* The level whose number is nearest: a model may take labels for numbers, or yes and no for 1 and
 * 0. -1 if there is none. */
static double nearest_level(const cof_levels *levels, double value)
{
    double numbers[MOST_CLASSES];
    if (!cof_levels_are_truths(levels, numbers))
        for (long l = 0; l < levels->count; l++)
            if (!cof_parse_number(levels->names[l], &numbers[l])) return -1;
    long nearest = 0;
    for (long l = 1; l < levels->count; l++)
        if (fabs(numbers[l] - value) < fabs(numbers[nearest] - value)) nearest = l;
    return (double)nearest;
}

/* That `column` of the prediction as the target's column c holds it, into out [rows, D]. */
static cof_status translate_column(cof_arena *arena, const target *aim, long c,
                                   const cof_table *predicted, long column, double *out)
{
    const bool is_text = cof_table_is_text(predicted, column);
    cof_index levels = {.arena = arena};
    if (aim->is_label)
        COF_TRY(cof_index_add_all(&levels, aim->truth.levels[c].count, aim->truth.levels[c].names,
                                  NULL));
    for (long n = 0; n < predicted->rows; n++) {
        double value = predicted->values[n * predicted->columns + column];
        if (isnan(value)) continue;
        const char *text = is_text ? predicted->levels[column].names[(long)value] : NULL;
        if (aim->is_label)
            value = text ? (double)cof_index_find(&levels, text)
                         : nearest_level(&aim->truth.levels[c], value);
        else if (text && !cof_parse_number(text, &value) &&
                 !cof_levels_are_truths(&(cof_levels){1, &text}, &value))
            return COF_FAIL(arena->context, "it predicts labels for '%s'; use --metric accuracy",
                            aim->name);
        out[n * aim->truth.columns + c] = value;
    }
    return COF_OK;
}

cof_status score_table(const trial *self, long aim, const cof_table *predicted, const bool *hidden)
{
    COF_SCRATCH(scratch, self->arena->context);
    const target *wanted = &self->work->targets[aim];
    const long D = wanted->truth.columns;
    cof_index names = {.arena = &scratch};
    double *cells = cof_doubles(&scratch, predicted->rows * D);
    COF_TRY(cof_index_add_all(&names, predicted->columns, predicted->column_names, NULL));
    COF_TRY(cof_arena_status(&scratch));
    cof_fill(predicted->rows * D, NAN, cells);
    for (long c = 0; c < D; c++) {
        long column = cof_index_find(&names, wanted->truth.column_names[c]);
        if (column < 0 && c == 0) column = cof_index_find(&names, wanted->name);
        if (column >= 0) COF_TRY(translate_column(&scratch, wanted, c, predicted, column, cells));
    }
    return score_cells(self, aim, cells, hidden);
}

bool row_has_cell(const cof_table *table, long row)
{
    for (long c = 0; c < table->columns; c++)
        if (!isnan(table->values[row * table->columns + c])) return true;
    return false;
}

void score_density(const trial *self, const char *kind, const double *of_row, bool of_target)
{
    const comparison *work = self->work;
    trial_result *result = self->result;
    snprintf(result->density_kind, sizeof result->density_kind, "%s", kind);
    for (long i = 0; i < self->held.count; i++) {
        const long n = self->held.rows[i];
        if (of_target && !row_has_cell(&work->targets[0].truth, n)) continue;
        result->log_density += of_row[i];
        result->density_rows++;
        for (long t = 0; work->metric.form == METRIC_LOG_DENSITY && t < work->target_count; t++)
            result->terms[n * work->target_count + t] = (ratio){of_row[i], 1};
    }
}
