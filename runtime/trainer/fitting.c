#include "runtime/trainer/fitting.h"

#include "runtime/analyse/checks.h"
#include "runtime/base/reducer.h"
#include "runtime/io/store/store.h"
#include "runtime/report/report.h"
#include "runtime/train/factors/factors.h"

#include <fnmatch.h>
#include <string.h>

COF_FIELD(MODEL_NAME, "model/name");
COF_FIELD(MODEL_INFERENCE, "model/inference");

cof_status cof_arguments_from_model(cof_arena *arena, const cof_model *model,
                                    cof_arguments *arguments)
{
    const cof_option *option = NULL;
    for (long i = 0; (option = cof_verb_option(arguments->verb, i)); i++)
        for (long j = 0; j < model->default_count; j++)
            if (strcmp(model->defaults[j].name, option->name) == 0 &&
                cof_arguments_default(arena, arguments, option->name, model->defaults[j].value))
                return COF_FAIL(arena->context, "in the train(...) of model '%s': %s", model->name,
                                arena->context->error);
    return COF_OK;
}

cof_status cof_settings_read(cof_arena *arena, const cof_model *model,
                             const cof_arguments *arguments, cof_settings *settings)
{
    cof_arguments all;
    COF_TRY(cof_arguments_parse(arena, &cof_training_verb, 0, NULL, &all));
    for (const cof_option *option = cof_training_options; arguments && option->name; option++) {
        const char *text = cof_argument(arguments, option->name);
        if (text) COF_TRY(cof_arguments_default(arena, &all, option->name, text));
    }
    COF_TRY(cof_arguments_from_model(arena, model, &all));
    *settings = (cof_settings){
        .seed = (uint64_t)cof_argument_number(&all, "seed", COF_DEFAULT_SEED),
        .restarts = (long)cof_argument_number(&all, "restarts", 1),
        .iterations = (long)cof_argument_number(&all, "iterations", 0),
        .batch = (long)cof_argument_number(&all, "batch", 0),
        .optimiser = (cof_optimiser)cof_argument_number(&all, "optimiser", COF_OPTIMISER_AUTO),
        .rotation = (cof_rotation)cof_argument_number(&all, "rotate", COF_ROTATE_NONE)};
    return cof_factors_check(arena->context, model, settings->rotation);
}

cof_folder cof_settings_folder(cof_archive *fit) { return cof_top_folder(fit, "model/settings"); }

#define OPTION(name) (&(cof_field){.path = (name)})

static void put_settings(const cof_folder *folder, const cof_settings *settings)
{
    static const char *const optimisers[] = {[COF_OPTIMISER_AUTO] = "auto",
                                             [COF_LBFGS] = "lbfgs",
                                             [COF_SCG] = "scg",
                                             [COF_ADAM] = "adam"};

    cof_save_number(folder, OPTION("seed"), (double)settings->seed);
    cof_save_number(folder, OPTION("restarts"), (double)settings->restarts);
    if (settings->iterations)
        cof_save_number(folder, OPTION("iterations"), (double)settings->iterations);
    if (settings->batch) cof_save_number(folder, OPTION("batch"), (double)settings->batch);
    cof_save_text(folder, OPTION("optimiser"), optimisers[settings->optimiser]);
    cof_save_text(folder, OPTION("rotate"), cof_rotation_names[settings->rotation]);
    cof_save_number(folder, OPTION("threads"), cof_thread_count());
}

static void put_model(const cof_run *run, cof_archive *fit)
{
    const cof_folder root = cof_root(fit), settings = cof_settings_folder(fit);
    cof_save_text(&root, &MODEL_NAME, run->model->name);
    cof_save_text(&root, &COF_MODEL_SOURCE, run->model->source);
    cof_save_text(&root, &MODEL_INFERENCE, run->model->inference);
    put_settings(&settings, &run->settings);
}

static cof_status put_argument_names(const cof_fit *fit)
{
    COF_SCRATCH(scratch, fit->context);
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_node *node = &fit->nodes[s];
        const cof_folder folder = cof_node_folder(node, fit->archive);
        const char **names = cof_node_argument_names(node, &scratch);
        COF_TRY(cof_arena_status(&scratch));
        cof_save_texts(&folder, &COF_ARGUMENT_NAMES, names);
    }
    return COF_OK;
}

static cof_status complete(const cof_run *run, cof_archive *fit)
{
    COF_SCRATCH(scratch, run->context);
    cof_fit opened;
    const cof_data *training = run->data->whole ? run->data->whole : run->data;
    COF_TRY(cof_fit_open(&scratch, run->model, fit, &opened));
    COF_TRY(put_argument_names(&opened));
    COF_TRY(cof_fit_complete(&opened, training, run->settings.seed, cof_run_ended(run)));

    /* Opened again, so that the summary is what a reader of the file would make. */
    cof_arena_free(&scratch);
    COF_TRY(cof_fit_open(&scratch, run->model, fit, &opened));
    if (cof_run_ended(run)) COF_TRY(cof_fit_check(&opened, training));
    COF_TRY(cof_summary_store(&opened));
    return cof_archive_status(fit);
}

cof_status cof_fit_from_run(cof_run *run, cof_archive *fit)
{
    cof_context *context = run->context;
    const cof_ranks *ranks = context->ranks;
    put_model(run, fit);
    cof_status status = cof_run_publish(run, fit);
    if (cof_run_ended(run)) cof_run_free(run); /* calibration can use the memory */
    if (status == COF_OK && cof_is_first_rank(context)) {
        context->ranks = NULL;
        status = complete(run, fit);
        context->ranks = ranks;
    }
    return cof_agree(context, status);
}

cof_status cof_fit_tables(const cof_model *model, const cof_tables *tables,
                          const cof_settings *settings, cof_archive *fit)
{
    COF_SCRATCH(arena, fit->context);
    cof_coding coding;
    cof_data data;
    cof_tables borrowed = *tables;
    COF_TRY(cof_coding_learn(&arena, model->slot_count, model->slots, tables, &coding));
    COF_TRY(cof_data_code(&arena, &coding, &borrowed, false, &data));
    COF_RUN(run);
    COF_TRY(cof_run_create(&arena, model, &data, settings, &run));
    COF_TRY(cof_run_continue(&run, NULL, NULL));
    return cof_fit_from_run(&run, fit);
}

void cof_note_stored_rows(const cof_archive *fit, const char *path)
{
    for (const cof_entry *entry = fit->entries; entry; entry = entry->next) {
        const bool of_views = fnmatch("latents/*/centres", entry->path, 0) == 0;
        if (of_views || fnmatch("prediction/inputs/*", entry->path, 0) == 0)
            cof_note(fit->context, "%s holds %s%ld training rows verbatim, in /%s", path,
                     of_views ? "" : "an input of ", entry->shape.size[0], entry->path);
    }
}

cof_status cof_fit_check_model(const cof_model *model, cof_archive *fit, const char *name)
{
    const cof_folder root = cof_root(fit);
    const char *source = NULL, *its_model = NULL;
    if (cof_load_text(&root, &COF_MODEL_SOURCE, &source) != COF_OK ||
        cof_load_text(&root, &MODEL_NAME, &its_model) != COF_OK)
        return COF_FAIL(fit->context, "%s: %s", name, fit->context->error);
    if (strcmp(source, model->source) == 0) return COF_OK;
    if (strcmp(its_model, model->name) == 0)
        return COF_FAIL(fit->context,
                        "%s is a fit of another model: a '%s' with other parameters or views", name,
                        model->name);
    return COF_FAIL(fit->context, "%s is a fit of another model: '%.100s', not '%s'", name,
                    its_model, model->name);
}

cof_status cof_fit_load(cof_arena *arena, const cof_model *model, const char *path,
                        cof_archive *archive, cof_fit *fit)
{
    COF_TRY(cof_store_read(path, archive));
    COF_TRY(cof_fit_check_model(model, archive, path));
    if (cof_fit_open(arena, model, archive, fit) == COF_OK) return COF_OK;
    return COF_FAIL(arena->context, "%s: %s", path, arena->context->error);
}

cof_status cof_find_target(cof_context *context, const cof_model *model, const char *name,
                           long *slot)
{
    char views[COF_MESSAGE_SIZE / 2] = "";
    for (*slot = 0; *slot < model->slot_count; ++*slot) {
        bool is_target = !model->slots[*slot].is_input;
        for (long i = 0; i < model->node_count; i++)
            is_target |= model->nodes[i].factorise == *slot;
        if (!is_target) continue;
        if (strcmp(model->slots[*slot].name, name) == 0) return COF_OK;
        const size_t used = strlen(views);
        snprintf(views + used, sizeof views - used, "%s%s", used ? ", " : "",
                 model->slots[*slot].name);
    }
    return COF_FAIL(context, "model '%s' has no view '%s'; choose from %s", model->name, name,
                    views);
}
