/* A trial's fit, and what is kept of one that is trained on all the rows. */
#include "driver/compare/trial.h"
#include "runtime/analyse/structure.h"
#include "runtime/io/store/store.h"
#include "runtime/train/facts.h"
#include "runtime/trainer/fitting.h"

#include <math.h>

/* NaN for a fit that has no such statistic. */
static double statistic(const cof_fit *fit, const cof_field *field)
{
    const cof_folder folder = cof_statistics_folder(fit->archive);
    double value = NAN;
    return cof_load_number(&folder, field, &value) == COF_OK ? value : NAN;
}

/* In any order, however the nodes divide them. */
static uint64_t hash_columns(const cof_fit *fit)
{
    uint64_t sum = 0;
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_node node = cof_node_of(fit->model, &fit->coding, s);
        const char *view = cof_view_count(fit->model) > 1 ? node.view : "";
        for (long d = 0; d < node.D; d++) {
            cof_random mixed = cof_random_seeded(0, (uint64_t)node.layout->column[d]);
            for (const char *c = view; *c; c++)
                mixed = cof_random_seeded(cof_random_bits(&mixed), (unsigned char)*c);
            sum += cof_random_bits(&mixed);
        }
    }
    return sum;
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
                         .dimensions = fit->model->dimension_count,
                         .objective = run.objective,
                         .parameters = statistic(fit, &COF_FREE_PARAMETERS),
                         .columns = hash_columns(fit),
                         .aic = statistic(fit, &COF_AIC),
                         .bic = statistic(fit, &COF_BIC)};
    snprintf(facts->objective_kind, sizeof facts->objective_kind, "%s",
             cof_objective_name(fit->model->objective));
    for (long s = 0; s < fit->model->node_count; s++)
        facts->width += cof_node_of(fit->model, &fit->coding, s).D;
    for (long q = 0; q < fit->model->dimension_count; q++) {
        facts->shared += structure.role[q] == COF_SHARED;
        facts->private += structure.role[q] == COF_PRIVATE;
        facts->off += structure.role[q] == COF_OFF;
    }

    /* Advice on how to model indicators is of no use: the user did not write this regression. */
    if (self->candidate->method == BY_REGRESSION && self->work->targets[0].is_label) return COF_OK;
    return cof_fit_repeat_warnings(fit->archive);
}

cof_status trial_fit(const trial *self, const cof_model *model, const cof_tables *training,
                     cof_fit **fit)
{
    cof_arena *arena = self->arena;
    cof_archive *archive = COF_NEW(arena, cof_archive, 1);
    *fit = COF_NEW(arena, cof_fit, 1);
    COF_TRY(cof_arena_status(arena));
    archive->context = arena->context;

    /* The options of training are for the models; a baseline is always the same. */
    const bool is_model = self->candidate->kind == KIND_MODEL;
    cof_settings settings;
    COF_TRY(
        cof_settings_read(arena, model, is_model ? &self->work->call->arguments : NULL, &settings));

    /* A stack's members are trained as they were when they earned their weights. */
    if (!settings.iterations && (self->work->stacks || !trains_on_all(self)))
        settings.iterations = self->candidate->iterations;
    COF_TRY(cof_fit_tables(model, training, &settings, archive));
    COF_TRY(cof_fit_open(arena, model, archive, *fit));
    return is_model && trains_on_all(self) ? record_facts(self, *fit) : COF_OK;
}

cof_status keep_member(const trial *self, cof_member member, const cof_fit *fit)
{
    const comparison *work = self->work;
    if (!work->folder || !trains_on_all(self)) return COF_OK;
    COF_ARCHIVE(archive, self->arena->context);
    const char *path = kept_path(self->arena, work, self->candidate);
    COF_TRY(cof_arena_status(self->arena));
    member.name = self->candidate->name;
    if (fit) member.fit = cof_root(fit->archive);
    cof_member_put(&member, cof_indicator_width(&work->targets[0].truth), &archive);
    return cof_store_write(&archive, path);
}
