#include "driver/compare/trial.h"

#include "runtime/base/random.h"
#include "runtime/base/vector.h"

#include <math.h>
#include <string.h>

/* A held-out row of a sole view is predicted in this many parts, each from the others. */
enum { CELL_PARTS = 5 };

cof_status take_rows(const trial *self, row_list list, cof_tables *taken)
{
    const graph_model *graph = self->candidate->graph;
    cof_tables own = self->work->tables;
    own.count = graph->slot_count;
    own.tables = COF_NEW(self->arena, cof_table, own.count);
    COF_TRY(cof_arena_status(self->arena));
    for (long s = 0; s < own.count; s++) {
        own.tables[s] = *cof_tables_find(&self->work->tables, table_of_slot(self->work, graph, s));
        own.tables[s].name = graph->slots[s].name;
    }
    return cof_tables_subset(self->arena, &own, list.count, list.rows, taken);
}

static cof_status predict_view(const trial *self, const cof_fit *fit, const cof_tables *held,
                               long aim, long slot)
{
    const cof_question question = {.target = slot, .sd = self->work->stacks};
    cof_data data;
    cof_prediction prediction;
    forecast made;
    COF_TRY(code_new_rows(self->arena, fit, held, slot, &data));
    COF_TRY(cof_predict(self->arena, fit, &data, &question, &prediction));
    COF_TRY(forecast_of_table(self->arena, &self->work->targets[aim].truth, &prediction.mean,
                              question.sd ? &prediction.sd : NULL, &made));
    return score_forecast(self, aim, &made, NULL);
}

/* part [held, D] deals each row's columns, or its points, into CELL_PARTS. It depends on the seed
 * and the row alone, so that every model is asked the same questions. */
static cof_status deal_cells(const trial *self, long D, long *part)
{
    const long width = cof_max(self->work->metric.width, 1);
    long *order = COF_NEW(self->arena, long, D / width);
    COF_TRY(cof_arena_status(self->arena));
    for (long i = 0; i < self->held.count; i++) {
        cof_random random = cof_random_seeded(self->work->seed, (uint64_t)self->held.rows[i] + 1);
        cof_random_order(&random, D / width, order);
        for (long d = 0; d < D; d++) part[i * D + d] = order[d / width] % CELL_PARTS;
    }
    return COF_OK;
}

static cof_status predict_cells(const trial *self, const cof_fit *fit, const cof_tables *held,
                                long slot)
{
    cof_table *table = &held->tables[slot];
    const long cells = table->rows * table->columns;
    const double *whole = cof_copy_doubles(self->arena, table->values, cells);
    long *part = COF_NEW(self->arena, long, cells);
    bool *hidden = COF_NEW(self->arena, bool, cells);
    COF_TRY(cof_arena_status(self->arena));
    COF_TRY(deal_cells(self, table->columns, part));
    for (long pass = 0; pass < cof_min(CELL_PARTS, table->columns); pass++) {
        for (long i = 0; i < cells; i++) {
            hidden[i] = part[i] == pass;
            table->values[i] = hidden[i] ? NAN : whole[i];
        }
        cof_data data;
        cof_tables mean, sd;
        forecast made;
        COF_TRY(code_new_rows(self->arena, fit, held, COF_NONE, &data));
        COF_TRY(cof_impute(self->arena, fit, &data, &mean, &sd));
        const cof_table *filled = cof_tables_find(&mean, table->name);
        if (!filled) return COF_FAIL(fit->context, "it cannot fill gaps in '%s'", table->name);
        COF_TRY(forecast_of_table(self->arena, &self->work->targets[0].truth, filled, NULL, &made));
        COF_TRY(score_forecast(self, 0, &made, hidden));
    }
    cof_copy(cells, whole, table->values);
    return COF_OK;
}

static cof_status read_off_latents(const trial *self, const cof_fit *fit, cof_member *member)
{
    const long Q = fit->model->dimension_count;
    cof_table mean = {0}, sd;
    matrix training = {fit->rows, Q, cof_copy_doubles(self->arena, fit->mean, fit->rows * Q)};
    COF_TRY(cof_arena_status(self->arena));
    if (self->held.count > 0) {
        cof_tables held;
        cof_data data;
        COF_TRY(take_rows(self, self->held, &held));
        COF_TRY(code_new_rows(self->arena, fit, &held, COF_NONE, &data));
        COF_TRY(cof_embed(self->arena, fit, &data, &mean, &sd));
    }
    return run_probe(self, &training, &(matrix){self->held.count, Q, mean.values}, member);
}

static cof_status score_model(const trial *self, const cof_fit *fit)
{
    const comparison *work = self->work;
    cof_tables held;
    cof_data all;
    COF_TRY(take_rows(self, self->held, &held));
    COF_TRY(code_new_rows(self->arena, fit, &held, COF_NONE, &all));
    long slot = COF_NONE;
    for (long aim = 0; aim < work->target_count; aim++) {
        slot = slot_of_table(work, self->candidate->graph, work->targets[aim].name);
        if (work->metric.form == METRIC_LOG_DENSITY && !work->stacks) break;
        COF_TRY(work->by_cells ? predict_cells(self, fit, &held, slot)
                               : predict_view(self, fit, &held, aim, slot));
    }
    return score_fit_density(self, fit, &all, has_named_target(work) ? slot : COF_NONE);
}

static cof_status run_model(const trial *self)
{
    const graph_model *graph = self->candidate->graph;
    const cof_model *model = NULL;
    cof_tables training;
    cof_fit *fit = NULL;
    cof_member member = {
        .kind = COF_MEMBER_MODEL,
        .tables = {graph->slot_count, COF_NEW(self->arena, const char *, graph->slot_count)}};
    COF_TRY(take_rows(self, self->training, &training));
    for (long s = 0; s < graph->slot_count; s++)
        member.tables.names[s] = table_of_slot(self->work, graph, s);
    COF_TRY(toolchain_load(self->arena->context, self->candidate->module, &model));
    COF_TRY(trial_fit(self, model, &training, &fit));
    if (self->candidate->probed)
        COF_TRY(read_off_latents(self, fit, &member));
    else if (self->held.count > 0)
        COF_TRY(score_model(self, fit));
    return keep_member(self, member, fit);
}

cof_status begin_trial(cof_arena *arena, const comparison *work, trial_result *result, trial *made)
{
    const long N = result->inner ? work->training_rows : work->tables.rows;
    const long *fold = result->inner ? work->inner.fold : work->split.fold;
    *made = (trial){.arena = arena,
                    .work = work,
                    .candidate = &work->candidates[result->candidate],
                    .training.rows = COF_NEW(arena, long, N),
                    .held.rows = COF_NEW(arena, long, N),
                    .result = result};
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N; n++) {
        row_list *list = fold[n] == result->fold ? &made->held : &made->training;
        list->rows[list->count++] = n;
    }
    return COF_OK;
}

cof_status run_trial(cof_arena *arena, const comparison *work, trial_result *result)
{
    trial self;
    COF_TRY(begin_trial(arena, work, result, &self));
    return self.candidate->method == BY_MODEL ? run_model(&self) : run_baseline(&self);
}
