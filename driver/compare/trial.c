#include "driver/compare/trial.h"

#include "runtime/base/random.h"
#include "runtime/base/vector.h"
#include "runtime/train/facts.h"
#include "runtime/trainer/fitting.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

/* A held-out row of a sole view is predicted in this many parts, each from the others. */
enum { CELL_PARTS = 5 };

cof_status trial_fit(const trial *self, const cof_tables *training, cof_fit **fit)
{
    cof_arena *arena = self->arena;
    void *module = dlopen(self->candidate->module, RTLD_NOW);
    const cof_model *model = module ? dlsym(module, MODULE_SYMBOL) : NULL;
    if (!model) return COF_FAIL(arena->context, "cannot load the compiled model: %s", dlerror());
    cof_archive *archive = COF_NEW(arena, cof_archive, 1);
    *fit = COF_NEW(arena, cof_fit, 1);
    COF_TRY(cof_arena_status(arena));
    archive->context = arena->context;

    /* The options of training are for the user's models; a baseline is always the same. */
    const bool is_model = self->candidate->kind == KIND_MODEL;
    cof_settings settings;
    COF_TRY(
        cof_settings_read(arena, model, is_model ? &self->work->call->arguments : NULL, &settings));
    COF_TRY(cof_fit_tables(model, training, &settings, archive));
    return cof_fit_open(arena, model, archive, *fit);
}

cof_status trial_density(const trial *self, const cof_fit *fit, const cof_data *data, long slot)
{
    cof_score score;
    const cof_status status = cof_score_rows(self->arena, fit, data, slot, &score);
    if (status == COF_OK) score_density(self, score.kind, score.of_row, slot != COF_NONE);
    return self->work->metric.form == METRIC_LOG_DENSITY ? status : COF_OK;
}

/* NaN for a fit that has no such statistic. */
static double statistic(const cof_fit *fit, const cof_field *field)
{
    const cof_folder folder = cof_statistics_folder(fit->archive);
    double value = NAN;
    return cof_load_number(&folder, field, &value) == COF_OK ? value : NAN;
}

static cof_status record_facts(const trial *self, const cof_fit *fit)
{
    cof_facts run;
    cof_structure structure;
    COF_TRY(cof_facts_get(fit->model, fit->archive, &run));
    COF_TRY(cof_fit_structure(self->arena, fit, COF_DEFAULT_THRESHOLD, &structure));
    fit_facts *facts = &self->result->facts;
    *facts = (fit_facts){.known = true,
                         .converged = run.converged,
                         .objective = run.objective,
                         .aic = statistic(fit, &COF_AIC),
                         .bic = statistic(fit, &COF_BIC)};
    snprintf(facts->objective_kind, sizeof facts->objective_kind, "%s",
             cof_objective_name(fit->model->objective));
    for (long q = 0; q < fit->model->dimension_count; q++) {
        facts->shared += structure.role[q] == COF_SHARED;
        facts->private += structure.role[q] == COF_PRIVATE;
        facts->off += structure.role[q] == COF_OFF;
    }
    return cof_fit_repeat_warnings(fit->archive);
}

/* The listed rows of the model's tables, under the names of its slots. */
static cof_status take_rows(const trial *self, row_list list, cof_tables *taken)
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

static bool is_empty(const cof_table *table)
{
    for (long i = 0; i < table->rows * table->columns; i++)
        if (!isnan(table->values[i])) return false;
    return true;
}

/* Codes held-out tables, but for those without a cell and that of the slot `withheld`. */
static cof_status code_rows(const trial *self, const cof_fit *fit, const cof_tables *held,
                            long withheld, cof_data *data)
{
    cof_tables given = {held->rows, held->ids, 0, COF_NEW(self->arena, cof_table, held->count)};
    COF_TRY(cof_arena_status(self->arena));
    for (long s = 0; s < held->count; s++)
        if (s != withheld && !is_empty(&held->tables[s]))
            given.tables[given.count++] = held->tables[s];
    return cof_data_code(self->arena, &fit->coding, &given, false, data);
}

static cof_status predict_view(const trial *self, const cof_fit *fit, const cof_tables *held,
                               long aim, long slot)
{
    cof_data data;
    cof_prediction prediction;
    COF_TRY(code_rows(self, fit, held, slot, &data));
    COF_TRY(cof_predict(self->arena, fit, &data, &(cof_question){.target = slot}, &prediction));
    return score_table(self, aim, &prediction.mean, NULL);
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
        COF_TRY(code_rows(self, fit, held, COF_NONE, &data));
        COF_TRY(cof_impute(self->arena, fit, &data, &mean, &sd));
        const cof_table *filled = cof_tables_find(&mean, table->name);
        if (!filled) return COF_FAIL(fit->context, "it cannot fill gaps in '%s'", table->name);
        COF_TRY(score_table(self, 0, filled, hidden));
    }
    cof_copy(cells, whole, table->values);
    return COF_OK;
}

static cof_status read_off_latents(const trial *self, const cof_fit *fit, const cof_data *data)
{
    cof_table mean, sd;
    COF_TRY(cof_embed(self->arena, fit, data, &mean, &sd));
    return run_probe(self, fit->model->dimension_count, fit->mean, mean.values);
}

static cof_status score_model(const trial *self, const cof_fit *fit)
{
    const comparison *work = self->work;
    cof_tables held;
    cof_data all;
    COF_TRY(take_rows(self, self->held, &held));
    COF_TRY(code_rows(self, fit, &held, COF_NONE, &all));
    if (self->candidate->probed) return read_off_latents(self, fit, &all);

    long slot = COF_NONE;
    for (long aim = 0; aim < work->target_count; aim++) {
        slot = slot_of_table(work, self->candidate->graph, work->targets[aim].name);
        if (work->metric.form == METRIC_LOG_DENSITY) break;
        COF_TRY(work->by_cells ? predict_cells(self, fit, &held, slot)
                               : predict_view(self, fit, &held, aim, slot));
    }
    return trial_density(self, fit, &all, has_named_target(work) ? slot : COF_NONE);
}

static cof_status run_model(const trial *self)
{
    cof_tables training;
    cof_fit *fit = NULL;
    COF_TRY(take_rows(self, self->training, &training));
    COF_TRY(trial_fit(self, &training, &fit));
    if (self->training.count == self->work->training_rows) COF_TRY(record_facts(self, fit));
    return self->held.count > 0 ? score_model(self, fit) : COF_OK;
}

cof_status run_trial(cof_arena *arena, const comparison *work, trial_result *result)
{
    const long N = work->tables.rows;
    trial self = {.arena = arena,
                  .work = work,
                  .candidate = &work->candidates[result->candidate],
                  .training.rows = COF_NEW(arena, long, N),
                  .held.rows = COF_NEW(arena, long, N),
                  .result = result};
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N; n++) {
        row_list *list = work->split.fold[n] == result->fold ? &self.held : &self.training;
        list->rows[list->count++] = n;
    }
    return self.candidate->method == BY_MODEL ? run_model(&self) : run_baseline(&self);
}
