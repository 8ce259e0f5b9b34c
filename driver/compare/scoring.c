/* From predictions to each held-out row's part of the metric. */
#include "driver/compare/trial.h"
#include "runtime/base/moments.h"
#include "runtime/base/vector.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

cof_status usual_outputs(const trial *self, const target *aim, double **usual)
{
    matrix known;
    cof_column_moments own;
    COF_TRY(matrix_of(self->arena, 1, &aim->truth, self->training, &known));
    COF_TRY(cof_measure_columns(self->arena, known.rows, known.width, known.values, &own));
    *usual = own.mean;
    for (long w = 0; w < known.width; w++)
        if (own.count[w] == 0) own.mean[w] = NAN;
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

static void hand_to_stack(const trial *self, const forecast *predicted)
{
    const forecast *kept = &self->candidate->held_out;
    const long W = kept->W;
    for (long i = 0; kept->mean && i < self->held.count; i++) {
        cof_copy(W, predicted->mean + i * W, kept->mean + self->held.rows[i] * W);
        cof_copy(W, predicted->variance + i * W, kept->variance + self->held.rows[i] * W);
    }
}

cof_status score_forecast(const trial *self, long aim, forecast *predicted, const bool *hidden)
{
    const comparison *work = self->work;
    const cof_table *truth = &work->targets[aim].truth;
    const long D = truth->columns, W = predicted->W;
    double *outputs = NULL, *standard = cof_doubles(self->arena, 3 * D);
    double *usual = cof_doubles(self->arena, D),
           *cells = cof_doubles(self->arena, self->held.count * D);
    COF_TRY(usual_outputs(self, &work->targets[aim], &outputs));
    forecast_probabilities(truth, false, predicted);

    /* A column that training never saw counts for no candidate. */
    for (long i = 0; i < self->held.count * W; i++) {
        if (!isnan(predicted->mean[i]) && !isnan(outputs[i % W])) continue;
        predicted->mean[i] = outputs[i % W];
        predicted->variance[i] = 0;
    }
    hand_to_stack(self, predicted);
    if (self->result->inner || work->metric.form == METRIC_LOG_DENSITY) return COF_OK;

    forecast_cells(truth, &(forecast){1, W, .mean = outputs}, usual);
    forecast_cells(truth, predicted, cells);
    for (long i = 0; i < self->held.count; i++) {
        const long n = self->held.rows[i];
        for (long d = 0; hidden && d < D; d++)
            if (!hidden[i * D + d]) cells[i * D + d] = NAN;
        const double *const guesses[] = {cells + i * D, usual};
        add_row(work, work->metric, aim, n, guesses, standard, self->result->terms);
        if (has_own_criterion(work))
            add_row(work, work->criterion, aim, n, guesses, standard,
                    self->result->criterion_terms);
    }
    return COF_OK;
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
    if (result->inner) return;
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

cof_status score_fit_density(const trial *self, const cof_fit *fit, const cof_data *data, long slot)
{
    cof_score score;
    if (self->result->inner) return COF_OK;
    const cof_status status = cof_score_rows(self->arena, fit, data, slot, &score);
    if (status == COF_OK) score_density(self, score.kind, score.of_row, slot != COF_NONE);
    return self->work->metric.form == METRIC_LOG_DENSITY ? status : COF_OK;
}

void gather_density(candidate *row, const trial_result *result)
{
    row->log_density += *result->density_kind ? result->log_density : NAN;
    row->density_rows += result->density_rows;
    if (!row->density_kind || strcmp(row->density_kind, "exact") == 0)
        row->density_kind = result->density_kind;
}

cof_status summarise_scores(const comparison *work, candidate *row, const trial_result *any)
{
    held_out scores = {work->tables.rows, work->target_count, any->terms, work->split.cluster_count,
                       work->split.cluster};
    if (has_own_criterion(work)) scores.terms = any->criterion_terms;
    COF_TRY(metric_summarise(work->call->context, work->criterion, &scores, row->target_error,
                             &row->criterion, &row->criterion_se));
    scores.terms = any->terms;
    COF_TRY(metric_summarise(work->call->context, work->metric, &scores, row->target_error,
                             &row->error, &row->error_se));
    if (!isfinite(row->error))
        row->failure = cof_format(work->call->arena, "it has no finite %s on the held-out rows",
                                  work->metric.name);
    return COF_OK;
}
