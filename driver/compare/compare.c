/* The verb `compare`: its options, its folds, and the order of its stages. */
#include "driver/compare/trial.h"
#include "driver/files.h"
#include "runtime/base/vector.h"
#include "runtime/io/number.h"
#include "runtime/trainer/fitting.h"

#include <math.h>
#include <omp.h>
#include <string.h>

enum { MANY_ROWS = 1000, FEW_FOLDS = 3 };

const cof_option compare_options[] = {
    {"target", "NAME", COF_VALUE_TEXT, .help = "the table to predict (each view in turn)"},
    {"folds", "K|FILE", COF_VALUE_TEXT,
     .help = "how many folds (5), or a table of each row's fold"},
    {"test", "DATA", COF_VALUE_FILE, "score on these rows instead of folds", .repeats = true},
    {"group", "FILE", COF_VALUE_FILE, .help = "keep rows with the same value in one fold"},
    {"metric", "M", COF_VALUE_TEXT,
     .help = "rmse, mae, r2, column_r2, accuracy, euclidean:N or log_density"},
    {.name = "no-baselines", .help = "score the models alone"},
    {.name = "json", .help = "print JSON"},
    {"output", "OUT", COF_VALUE_FILE, "also write the table as CSV", .letter = 'o',
     .writes = "comparison"},
    {"report", "FILE.html", COF_VALUE_FILE, .help = "also write the table and a plot as a page",
     .writes = "report"},
    {"save", "FIT", COF_VALUE_FILE, "save the stack or, without --target, the best model's fit",
     .writes = "fit"},
    {"set", "NAME=VALUES", COF_VALUE_TEXT, "vary a parameter: k=1..8, noise=isotropic,diagonal",
     .repeats = true},
    {"views", "A,B", COF_VALUE_TEXT, .help = "the tables that `view ...` takes"},
    {0}};

static const char *option(const comparison *work, const char *name)
{
    return cof_argument(&work->call->arguments, name);
}

/* Numbers the values of a table's first column. Test rows never share a number with others. */
static cof_status number_rows(const comparison *work, const cof_table *table, const long **numbers)
{
    cof_arena *arena = work->call->arena;
    cof_levels levels;
    long *group = NULL, count = 0;
    COF_TRY(cof_table_groups(arena, table, 0, &levels, &group));
    long *renumbered = COF_NEW(arena, long, 2 * levels.count);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < table->rows; n++) {
        if (group[n] < 0) continue;
        long *number = &renumbered[2 * group[n] + (n >= work->training_rows)];
        if (*number == 0) *number = ++count;
        group[n] = *number - 1;
    }
    *numbers = group;
    return COF_OK;
}

/* The one column that --group or --folds names, for all the rows. */
static cof_status read_row_table(const comparison *work, const char *name, cof_table *table)
{
    cof_arena *arena = work->call->arena;
    cof_read_options options;
    COF_TRY(cof_arguments_for_reading(arena, &work->call->arguments, &options));
    const long first = has_test_rows(work) ? work->training_rows : 0, N = work->tables.rows;
    COF_TRY(cof_table_read_word(arena, option(work, name), &options, table));
    if (table->columns != 1)
        return COF_FAIL(arena->context,
                        "--%s takes one column, and %s has %s; pick one, as in FILE:%s", name,
                        table->source, cof_list_names(arena, table->columns, table->column_names),
                        table->column_names[0]);
    cof_sources files;
    COF_TRY(cof_sources_resolve(arena, 1, (const char *[]){option(work, name)}, NULL, &files));
    COF_TRY(check_only_splits(work, name, files.of, table));
    COF_TRY(cof_table_align(arena, table, N - first, work->tables.ids + first));
    long *rows = COF_NEW(arena, long, N), absent = 0;
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N - first; n++) absent += isnan(table->values[n]) != 0;
    if (absent > 0)
        cof_warn(arena->context, "%s says nothing of %ld of the %ld rows, which are %s",
                 table->source, absent, N - first,
                 strcmp(name, "group") == 0 ? "groups of their own" : "never held out");
    for (long n = 0; n < N; n++) rows[n] = cof_max(n - first, -1);
    return cof_table_subset(arena, table, N, rows, table);
}

/* The table called `usual`, or else the `by` or the time of a model's gp prior. */
static const cof_table *ordering_table(const comparison *work, const char *usual)
{
    const cof_table *table = cof_tables_find(&work->tables, usual);
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++)
        for (long i = 0; !table && !row->failure && i < row->graph->latent_count; i++) {
            const graph_latent *latent = &row->graph->latents[i];
            const long slot = strcmp(usual, "time") == 0 ? latent_time(latent) : latent->node.by;
            if (latent->node.family == FAMILY_PROCESS && slot != NO_SLOT)
                table = cof_tables_find(&work->tables, row->graph->slots[slot].name);
        }
    return table;
}

static cof_status find_ordering(comparison *work)
{
    const cof_table *sequence = ordering_table(work, "sequence"),
                    *time = ordering_table(work, "time");
    work->order.rows = work->tables.rows;
    if (sequence) COF_TRY(number_rows(work, sequence, &work->order.sequence));
    if (time && time->columns == 1 && !cof_table_is_text(time, 0)) work->order.time = time->values;
    if (!option(work, "group")) return COF_OK;
    cof_table groups;
    COF_TRY(read_row_table(work, "group", &groups));
    return number_rows(work, &groups, &work->order.group);
}

static cof_status split_by_file(comparison *work)
{
    cof_arena *arena = work->call->arena;
    cof_table table;
    cof_levels levels;
    long *fold = NULL, held = 0;
    COF_TRY(read_row_table(work, "folds", &table));
    COF_TRY(cof_table_groups(arena, &table, 0, &levels, &fold));
    for (long n = 0; n < table.rows; n++) held += fold[n] >= 0;
    if (levels.count == 0 || (levels.count == 1 && held == table.rows))
        return COF_FAIL(arena->context, "%s puts %s row in a fold%s", table.source,
                        held > 0 ? "every" : "no",
                        held > 0 ? " of one name, which leaves none to train on"
                                 : "; its ids must be those of the data");
    COF_TRY(split_as_given(arena, &work->order, levels.count, fold, &work->split));
    return check_groups_are_whole(work);
}

/* At random, over the training rows. */
static cof_status deal_folds(const comparison *work, long count, split *made)
{
    const target *aim = &work->targets[0];
    const double *labels = aim->is_label && aim->truth.columns == 1 ? aim->truth.values : NULL;
    ordering order = work->order;
    order.rows = work->training_rows;
    return split_at_random(work->call->arena, &order, labels, count, work->seed, made);
}

/* With many rows, a third of them is test enough, and the line-up is slow. */
static long usual_folds(const comparison *work)
{
    return work->by_lineup && work->training_rows > MANY_ROWS ? FEW_FOLDS : DEFAULT_FOLDS;
}

static cof_status split_off_test_rows(comparison *work)
{
    long *fold = COF_NEW(work->call->arena, long, work->tables.rows);
    COF_TRY(cof_arena_status(work->call->arena));
    for (long n = 0; n < work->training_rows; n++) fold[n] = ALWAYS_TRAINED;
    for (const target *aim = work->targets; aim < work->targets + work->target_count; aim++) {
        bool scored = false;
        for (long n = work->training_rows; n < work->tables.rows; n++)
            scored |= row_has_cell(&aim->truth, n);
        if (!scored)
            return COF_FAIL(work->call->context,
                            "the test rows have no '%s' to score against; add --test %s=FILE%s",
                            aim->name, aim->name,
                            has_named_target(work) ? "" : ", or name another --target");
    }
    COF_TRY(check_test_rows_are_new(work));
    if (work->stacks && deal_folds(work, usual_folds(work), &work->inner) != COF_OK)
        return COF_FAIL(work->call->context,
                        "a stack is weighted on folds of the training rows, which are all of one "
                        "group; give more, or use `cofactor fit`");
    return split_as_given(work->call->arena, &work->order, 1, fold, &work->split);
}

static cof_status choose_split(comparison *work)
{
    cof_context *context = work->call->context;
    const char *folds = option(work, "folds");
    double count = (double)usual_folds(work);
    COF_TRY(find_ordering(work));
    if (has_test_rows(work)) return split_off_test_rows(work);
    if (folds_file(work)) return split_by_file(work);
    if (folds) cof_parse_number(folds, &count);
    if (!(count >= 2 && count <= COF_MAX_ROWS) || count != floor(count))
        return COF_FAIL_USAGE(context, "--folds takes a whole number from 2, or a file, not '%s'",
                              folds);
    COF_TRY(deal_folds(work, (long)count, &work->split));
    if (work->split.fold_count < (long)count)
        cof_note(context, "there are only %ld %s, so each is a fold", work->split.fold_count,
                 work->split.unit);
    return COF_OK;
}

/* What can be refused without reading a table. */
static cof_status check_options(comparison *work)
{
    cof_context *context = work->call->context;
    const char *output = option(work, "output"), *report = option(work, "report");
    const bool csv_is_printed = output && strcmp(output, "-") == 0;
    if (option(work, "folds") && option(work, "test"))
        return COF_FAIL_USAGE(context, "give --folds or --test, not both");
    if (csv_is_printed && option(work, "json"))
        return COF_FAIL_USAGE(context, "--json and -o - would both print; give the CSV a file");
    if (report && strcmp(report, "-") == 0)
        return COF_FAIL_USAGE(context, "--report needs a file of its own");
    if (option(work, "save") && strcmp(option(work, "save"), "-") == 0)
        return COF_FAIL_USAGE(context, "--save needs a file of its own");
    if (option(work, "save")) COF_TRY(file_check_writable(context, option(work, "save")));
    if (option(work, "metric"))
        COF_TRY(metric_parse(context, option(work, "metric"), &work->metric));
    if (output && !csv_is_printed) COF_TRY(file_check_writable(context, output));
    return report ? file_check_writable(context, report) : COF_OK;
}

static cof_status judge(comparison *work)
{
    COF_TRY(cross_validate(work));
    COF_TRY(test_ratios(work));
    apply_one_se_rule(work);
    if (work->stacks && work->best) COF_TRY(add_stack(work));
    const cof_status written = write_outputs(work);
    if (!work->best) return written ? written : COF_FAIL(work->call->context, "every model failed");
    if (work->folder) COF_TRY(save_fit(work));
    return written;
}

cof_status verb_compare(invocation *call)
{
    comparison work = {
        .call = call,
        .seed = (uint64_t)cof_argument_number(&call->arguments, "seed", COF_DEFAULT_SEED),
        .cores = omp_get_max_threads()};
    omp_set_num_threads(1); /* see jobs.h */
    word_list data = {.arena = call->arena};
    COF_TRY(check_options(&work));
    COF_TRY(list_variants(&work, &data));
    COF_TRY(bind_tables(&work, &data));
    COF_TRY(check_targets_are_unseen(&work));
    work.stacks = has_named_target(&work) && (work.by_lineup || option(&work, "save"));
    COF_TRY(choose_split(&work));
    if (has_named_target(&work) && work.by_lineup) COF_TRY(add_lineup_regressions(&work));
    if (has_named_target(&work) && !option(&work, "no-baselines")) COF_TRY(add_baselines(&work));
    if (option(&work, "save")) COF_TRY(prepare_saving(&work));
    const cof_status status = judge(&work);
    finish_saving(&work);
    return status;
}
