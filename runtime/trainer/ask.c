/* The verbs that ask something of a fit. */
#include "runtime/analyse/select.h"
#include "runtime/analyse/structure.h"
#include "runtime/base/vector.h"
#include "runtime/data/blocks.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/query.h"
#include "runtime/io/output.h"
#include "runtime/model/stack.h"
#include "runtime/report/findings.h"
#include "runtime/report/report.h"
#include "runtime/report/score.h"
#include "runtime/train/facts.h"
#include "runtime/trainer/command.h"
#include "runtime/trainer/outputs.h"

#include <jansson.h>
#include <string.h>

enum { DEFAULT_SAMPLE_ROWS = 100, DEFAULT_PANEL = 10 };

static const char *option(const cof_command *command, const char *name)
{
    return cof_argument(&command->arguments, name);
}

static long whole(const cof_command *command, const char *name, long otherwise)
{
    return (long)cof_argument_number(&command->arguments, name, (double)otherwise);
}

static double threshold(const cof_command *command)
{
    return cof_argument_number(&command->arguments, "threshold", COF_DEFAULT_THRESHOLD);
}

/* The slot that the option names, or COF_NONE if it was not given. */
static cof_status named_slot(const cof_command *command, const char *name, long *slot)
{
    *slot = COF_NONE;
    if (!option(command, name)) return COF_OK;
    return cof_find_target(command->context, command->model, option(command, name), slot);
}

static cof_status withhold(cof_context *context, const char *target, cof_sources *sources)
{
    long kept = 0;
    for (long i = 0; i < sources->count; i++)
        if (strcmp(sources->of[i].name, target) != 0) sources->of[kept++] = sources->of[i];
    if (kept == 0)
        return COF_FAIL(context,
                        "'%s' is the target, so its table is withheld; give a table to predict it "
                        "from, or use impute to fill its gaps",
                        target);
    if (kept < sources->count) cof_note(context, "'%s' is the target, so it is withheld", target);
    sources->count = kept;
    return COF_OK;
}

/* Reads the DATA operands, but for the table of `withheld`, which may be NULL. */
static cof_status read_tables(const cof_command *command, const cof_fit *fit, const char *withheld,
                              bool counts_stay, cof_tables *tables)
{
    const cof_slot *slots = command->model->slots;
    cof_sources sources;
    COF_TRY(cof_command_sources(command, false, &sources));
    if (withheld) COF_TRY(withhold(command->context, withheld, &sources));
    cof_sources_recall(&fit->coding, &sources);
    for (cof_source *source = sources.of; source < sources.of + sources.count; source++)
        for (const cof_slot *slot = slots; slot < slots + command->model->slot_count; slot++)
            source->may_stay |= counts_stay && !source->missing &&
                                strcmp(slot->name, source->name) == 0 &&
                                cof_slot_holds_counts(slot) && cof_slot_may_stay(slot);
    return cof_tables_read(command->arena, &sources, tables);
}

/* What a verb asks about each block of new rows. */
typedef struct {
    const cof_fit *fit;
    cof_question question;
    const char *kind; /* of the scores */
} inquiry;

/* Under a time prior every row informs the others, and a row may have any number of modes. */
static cof_status ask_rows(const cof_command *command, const char *withheld, cof_block_job *job,
                           inquiry *asked, long count, cof_table *answers)
{
    const bool separable = !cof_timed_latent(command->model) && asked->question.modes == 0;
    cof_tables tables;
    COF_TRY(read_tables(command, asked->fit, withheld, true, &tables));
    return cof_answer_in_blocks(command->arena, &tables, separable, job, asked, count, answers);
}

static cof_status read_quantile(const cof_command *command, double *quantile)
{
    *quantile = cof_argument_number(&command->arguments, "quantile", 0);
    if (!option(command, "quantile")) return COF_OK;
    if (option(command, "modes"))
        return COF_FAIL_USAGE(command->context, "give --quantile or --modes, not both");
    if (*quantile > 0 && *quantile < 1) return COF_OK;
    return COF_FAIL_USAGE(command->context, "--quantile must be above 0 and below 1, such as 0.95");
}

/* The table that an option names, or NULL if it was not given. */
static cof_status read_option_table(const cof_command *command, const char *name, cof_table **table)
{
    *table = NULL;
    if (!option(command, name)) return COF_OK;
    *table = COF_NEW(command->arena, cof_table, 1);
    COF_TRY(cof_arena_status(command->arena));
    cof_read_options options;
    COF_TRY(cof_arguments_for_reading(command->arena, &command->arguments, &options));
    return cof_table_read_word(command->arena, option(command, name), &options, *table);
}

static cof_status write_with_sd(const cof_command *command, const cof_table *values,
                                const cof_table *sd)
{
    if (option(command, "sd"))
        COF_TRY(cof_table_write(command->context, sd, option(command, "sd")));
    return cof_table_write(command->context, values, option(command, "output"));
}

static cof_status summary(const cof_command *command, const cof_fit *fit)
{
    return cof_summary_print(fit, threshold(command), option(command, "json") != NULL);
}

static cof_status predict_block(void *closure, cof_arena *arena, cof_tables *block,
                                cof_table *answers)
{
    const inquiry *asked = closure;
    cof_data data;
    cof_prediction prediction;
    COF_TRY(cof_data_code(arena, &asked->fit->coding, block, true, &data));
    COF_TRY(cof_predict(arena, asked->fit, &data, &asked->question, &prediction));
    answers[0] = asked->question.modes ? prediction.modes : prediction.mean;
    answers[1] = prediction.sd;
    return COF_OK;
}

static cof_status predict(const cof_command *command, const cof_fit *fit)
{
    inquiry asked = {
        .fit = fit,
        .question = {.sd = option(command, "sd") != NULL, .modes = whole(command, "modes", 0)}};
    cof_table answers[2];
    COF_TRY(named_slot(command, "target", &asked.question.target));
    COF_TRY(read_quantile(command, &asked.question.quantile));
    COF_TRY(ask_rows(command, option(command, "target"), predict_block, &asked, 2, answers));
    return write_with_sd(command, &answers[0], &answers[1]);
}

static cof_status embed_block(void *closure, cof_arena *arena, cof_tables *block,
                              cof_table *answers)
{
    const inquiry *asked = closure;
    cof_data data;
    COF_TRY(cof_data_code(arena, &asked->fit->coding, block, true, &data));
    return cof_embed(arena, asked->fit, &data, &answers[0], &answers[1]);
}

static cof_status embed(const cof_command *command, const cof_fit *fit)
{
    cof_table answers[2];
    COF_TRY(ask_rows(command, NULL, embed_block, &(inquiry){.fit = fit}, 2, answers));
    for (int i = 0; i < 2 && option(command, "weighted"); i++)
        COF_TRY(cof_weigh_latents(fit, answers[i].rows, answers[i].values));
    return write_with_sd(command, &answers[0], &answers[1]);
}

static cof_status score_block(void *closure, cof_arena *arena, cof_tables *block, cof_table *answer)
{
    inquiry *asked = closure;
    cof_data data;
    cof_score scored;
    COF_TRY(cof_data_code(arena, &asked->fit->coding, block, true, &data));
    COF_TRY(cof_score_rows(arena, asked->fit, &data, asked->question.target, &scored));
    asked->kind = scored.kind;
    *answer = (cof_table){
        .name = "score", .rows = data.rows, .columns = 1, .ids = data.ids, .values = scored.of_row};
    return COF_OK;
}

static cof_status score(const cof_command *command, const cof_fit *fit)
{
    inquiry asked = {.fit = fit};
    cof_table scores;
    COF_TRY(named_slot(command, "target", &asked.question.target));
    COF_TRY(ask_rows(command, NULL, score_block, &asked, 1, &scores));
    return cof_score_write(
        command->context,
        &(cof_score){asked.kind, cof_sum(scores.rows, scores.values), scores.values},
        &(cof_score_output){scores.rows, scores.ids, option(command, "target"),
                            option(command, "output"), option(command, "json") != NULL});
}

/* The answers are [2,views]: those that are filled in, and their deviations. */
static cof_status impute_block(void *closure, cof_arena *arena, cof_tables *block,
                               cof_table *answers)
{
    const inquiry *asked = closure;
    const long V = cof_view_count(asked->fit->model);
    cof_data data;
    cof_tables mean, sd;
    COF_TRY(cof_data_code(arena, &asked->fit->coding, block, false, &data));
    COF_TRY(cof_impute_at(arena, asked->fit, &data, asked->question.quantile, &mean, &sd));
    COF_TRY(cof_impute_restore(arena->context, block, &mean, &sd));
    for (long i = 0; i < mean.count; i++)
        answers[i] = mean.tables[i], answers[V + i] = sd.tables[i];
    return COF_OK;
}

/* The deviations go in a folder of their own, so that DIR can be given as DATA. */
static cof_status impute(const cof_command *command, const cof_fit *fit)
{
    const long V = cof_view_count(fit->model);
    const char *folder = option(command, "output");
    const char *sd_folder = cof_format(command->arena, "%s/sd", folder);
    cof_table *answers = COF_NEW(command->arena, cof_table, 2 * V);
    COF_TRY(cof_arena_status(command->arena));
    inquiry asked = {.fit = fit};
    COF_TRY(read_quantile(command, &asked.question.quantile));
    COF_TRY(ask_rows(command, NULL, impute_block, &asked, 2 * V, answers));
    long count = 0;
    while (count < V && answers[count].name) count++;
    COF_TRY(cof_tables_write(command->context, &(cof_tables){.count = count, .tables = answers},
                             folder, ""));
    return cof_tables_write(command->context, &(cof_tables){.count = count, .tables = answers + V},
                            sd_folder, "");
}

static cof_status sample(const cof_command *command, const cof_fit *fit)
{
    const bool has_inputs = command->arguments.operand_count > 1;
    if (option(command, "rows") && (has_inputs || option(command, "latent")))
        return COF_FAIL_USAGE(command->context, "%s gives the rows, so leave out --rows",
                              has_inputs ? "DATA" : "--latent");
    cof_table *latent = NULL;
    cof_data inputs = {0};
    COF_TRY(read_option_table(command, "latent", &latent));
    if (has_inputs) {
        cof_tables tables;
        COF_TRY(read_tables(command, fit, NULL, false, &tables));
        COF_TRY(cof_data_code(command->arena, &fit->coding, &tables, true, &inputs));
    }
    const cof_sampling sampling = {.rows = has_inputs ? inputs.rows
                                                      : whole(command, "rows", DEFAULT_SAMPLE_ROWS),
                                   .latent = latent,
                                   .inputs = has_inputs ? &inputs : NULL,
                                   .mean = option(command, "mean") != NULL,
                                   .seed = (uint64_t)whole(command, "seed", COF_DEFAULT_SEED)};
    cof_tables samples;
    COF_TRY(cof_sample(command->arena, fit, &sampling, &samples));
    return cof_tables_write(command->context, &samples, option(command, "output"), "");
}

static cof_status print_selection(const cof_command *command, const cof_selection *selection)
{
    const cof_table *table = &selection->columns;
    json_t *columns = json_array();
    for (long n = 0; n < table->rows; n++) {
        json_t *row = json_pack("{s:s}", table->id_name, table->ids[n]);
        for (long j = 0; j < table->columns; j++)
            json_object_set_new(row, table->column_names[j],
                                json_real(table->values[n * table->columns + j]));
        json_array_append_new(columns, row);
    }
    json_t *json =
        json_pack("{s:s, s:s, s:f, s:f, s:f, s:o}", "from", option(command, "from"), "for",
                  option(command, "for"), "predictable", selection->predictable, "ambiguous",
                  selection->ambiguous, "noise", selection->noise, "columns", columns);
    if (!json) return COF_FAIL(command->context, "the selection cannot be written as JSON");
    return cof_json_write(command->context, option(command, "output"), json);
}

static cof_status select_columns(const cof_command *command, const cof_fit *fit)
{
    long from = COF_NONE, target = COF_NONE;
    cof_selection selection;
    COF_TRY(named_slot(command, "from", &from));
    COF_TRY(named_slot(command, "for", &target));
    const long jointly = option(command, "jointly") ? whole(command, "top", DEFAULT_PANEL) : 0;
    COF_TRY(cof_select(command->arena, fit, from, target, jointly, &selection));
    cof_table *columns = &selection.columns;
    columns->rows = cof_min(columns->rows, whole(command, "top", columns->rows));
    if (option(command, "json")) return print_selection(command, &selection);
    cof_note(
        command->context,
        "'%s' predicts %.1f%% of the variance of '%s'; %.1f%% stays ambiguous, and %.1f%% is noise",
        option(command, "from"), 100 * selection.predictable, option(command, "for"),
        100 * selection.ambiguous, 100 * selection.noise);
    return cof_table_write(command->context, columns, option(command, "output"));
}

typedef struct {
    const cof_fit *fit;
    double threshold;
    cof_table *labels;
    const char *folder;
} export_job;

static cof_status write_export(const void *closure)
{
    const export_job *job = closure;
    return cof_export(job->fit, job->threshold, job->labels, job->folder);
}

static cof_status export_tables(const cof_command *command, const cof_fit *fit)
{
    export_job job = {fit, threshold(command), NULL, option(command, "output")};
    COF_TRY(read_option_table(command, "labels", &job.labels));
    return cof_outputs_renew(command->context, job.folder, write_export, &job);
}

static cof_status report(const cof_command *command, const cof_fit *fit)
{
    cof_table *labels = NULL;
    COF_TRY(read_option_table(command, "labels", &labels));
    return cof_report_write(fit, threshold(command), labels, option(command, "output"));
}

static const struct {
    const char *verb;
    cof_status (*answer)(const cof_command *command, const cof_fit *fit);
} answers[] = {{"summary", summary}, {"predict", predict},       {"embed", embed},
               {"score", score},     {"impute", impute},         {"sample", sample},
               {"report", report},   {"select", select_columns}, {"export", export_tables}};

/* A trainer has one model, and so answers with a stack's host alone. */
static cof_status note_stack(const cof_command *command, cof_archive *archive)
{
    const char *path = command->arguments.operands[0], *verb = command->arguments.verb->name;
    const char *target = NULL, *asked = option(command, "target");
    COF_TRY(cof_stack_target(archive, &target));
    if (!target || strcmp(verb, "summary") == 0 || strcmp(verb, "report") == 0) return COF_OK;
    if (asked && strcmp(asked, target) == 0 && !option(command, "modes") &&
        !option(command, "quantile"))
        cof_warn(command->context,
                 "this answer is of the model %s alone; `cofactor %s` uses all of the stack in %s",
                 command->model->name, verb, path);
    else
        cof_note(command->context,
                 "%s is a stack that predicts '%s'; this answer is of its model %s", path, target,
                 command->model->name);
    return COF_OK;
}

cof_status cof_command_ask(const cof_command *command)
{
    const char *path = command->arguments.operands[0], *verb = command->arguments.verb->name;
    COF_ARCHIVE(archive, command->context);
    cof_fit fit;
    cof_facts facts;
    COF_TRY(cof_fit_load(command->arena, command->model, path, &archive, &fit));
    if (cof_facts_get(command->model, &archive, &facts) != COF_OK)
        return COF_FAIL(command->context, "%s: %s", path, command->context->error);
    if (!facts.finished && strcmp(verb, "summary") != 0)
        cof_warn(command->context, "%s has not finished training; fit --resume continues it", path);
    COF_TRY(note_stack(command, &archive));
    for (long i = 0; i < COF_COUNT(answers); i++)
        if (strcmp(answers[i].verb, verb) == 0) return answers[i].answer(command, &fit);
    return COF_FAIL_USAGE(command->context, "a trainer has no verb '%s'", verb);
}
