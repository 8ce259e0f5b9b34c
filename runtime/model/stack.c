#include "runtime/model/stack.h"

#include "runtime/base/vector.h"

#include <string.h>

COF_FIELD(NAME, "name"); /* of a table or a member */
COF_FIELD(PREDICTORS, "predictors", {COF_BY_ITEM});
COF_FIELD(COLUMNS, "columns", {COF_BY_COLUMN});
COF_FIELD(LEVELS, "levels", {COF_BY_ITEM});
COF_FIELD(LEVEL_COUNTS, "level_counts", {COF_BY_COLUMN}, COF_COUNTING);
COF_FIELD(KIND, "kind");
COF_FIELD(WEIGHTS, "weights", {COF_BY_DIMENSION, COF_BY_OUTPUT}, COF_MAY_BE_NAN);

static const cof_binding stack_record[] = {
    COF_EXTENT(cof_stack, inputs.count),
    COF_KEEP(cof_stack, inputs.names, "inputs", {COF_BY_ITEM}),
    COF_EXTENT(cof_stack, predictors.count),
    COF_BIND(cof_stack, predictors.names, PREDICTORS),
    COF_KEEP(cof_stack, host, "host"),
    COF_KEEP(cof_stack, metric, "metric"),
    COF_KEEP(cof_stack, score, "score", .range = COF_MAY_BE_NAN),
    COF_KEEP(cof_stack, score_se, "score_se", .range = COF_MAY_BE_NAN),
    COF_KEEP(cof_stack, holds_rows, "holds_rows", .range = COF_COUNTING),
    {0}};

static const cof_binding calibration_record[] = {
    COF_KEEP(cof_stack_calibration, floor, "floor", {COF_BY_OUTPUT}, COF_AT_LEAST_0),
    COF_KEEP(cof_stack_calibration, inflation, "inflation", {COF_BY_OUTPUT}, COF_AT_LEAST_0),
    COF_KEEP(cof_stack_calibration, spread, "spread", {COF_BY_OUTPUT}, COF_AT_LEAST_0),
    COF_KEEP(cof_stack_calibration, power, "power", .range = COF_ABOVE_0),
    COF_KEEP(cof_stack_calibration, usual_gaps, "usual_gaps", .range = COF_AT_LEAST_0),
    {0}};

static const cof_binding heading_record[] = {
    COF_BIND(cof_table, name, NAME),
    COF_EXTENT(cof_table, columns),
    COF_BIND(cof_table, column_names, COLUMNS),
    COF_KEEP(cof_table, origin.id_heading, "id", .optional = true),
    COF_KEEP(cof_table, origin.missing, "missing", .optional = true),
    COF_KEEP(cof_table, origin.as_is, "as_is", .range = COF_COUNTING),
    {0}};

static const cof_binding levels_record[] = {
    COF_EXTENT(cof_names, count), COF_BIND(cof_names, names, LEVELS), {0}};

/* In a read-out, NaN stands for a column that training never saw. */
static const cof_binding member_record[] = {
    COF_BIND(cof_member, name, NAME),
    COF_KEEP(cof_member, weight, "weight", .range = COF_AT_LEAST_0),
    COF_KEEP(cof_member, score, "score", .range = COF_MAY_BE_NAN),
    COF_EXTENT(cof_member, tables.count),
    COF_KEEP(cof_member, tables.names, "tables", {COF_BY_ITEM}),
    COF_EXTENT(cof_member, features.K),
    COF_KEEP(cof_member, features.center, "center", {COF_BY_INPUT}),
    COF_KEEP(cof_member, features.factor, "factor", {COF_BY_INPUT}),
    {0}};

static const cof_binding readout_record[] = {
    COF_EXTENT(cof_readout, rank),
    COF_BIND(cof_readout, weights, WEIGHTS),
    COF_KEEP(cof_readout, projection, "projection", {COF_BY_DIMENSION, COF_BY_INPUT},
             .optional = true),
    COF_KEEP(cof_readout, intercept, "intercept", {COF_BY_OUTPUT}, COF_MAY_BE_NAN),
    COF_KEEP(cof_readout, variance, "variance", {COF_BY_OUTPUT}, COF_MAY_BE_NAN),
    {0}};

static const char *const kind_names[] = {[COF_MEMBER_MODEL] = "model",
                                         [COF_MEMBER_PROBE] = "probe",
                                         [COF_MEMBER_REGRESSION] = "regression",
                                         [COF_MEMBER_RIDGE] = "ridge",
                                         [COF_MEMBER_MEAN] = "mean"};

long cof_indicator_width(const cof_table *table)
{
    long width = 0;
    for (long c = 0; c < table->columns; c++)
        width += cof_table_is_text(table, c) ? table->levels[c].count : 1;
    return width;
}

static void save_heading(cof_folder folder, const cof_table *table)
{
    COF_SCRATCH(scratch, folder.archive->context);
    folder.size[COF_BY_COLUMN] = table->columns;
    double *counts = cof_save_zeros(&folder, &LEVEL_COUNTS);
    cof_names levels = {0, COF_NEW(&scratch, const char *, cof_indicator_width(table))};
    folder.archive->failed |= scratch.failed;
    if (folder.archive->failed) return;
    for (long c = 0; table->levels && c < table->columns; c++) {
        counts[c] = (double)table->levels[c].count;
        for (long l = 0; l < table->levels[c].count; l++)
            levels.names[levels.count++] = table->levels[c].names[l];
    }
    cof_save_record(folder, heading_record, table);
    cof_save_record(folder, levels_record, &levels);
}

static cof_status load_heading(cof_arena *arena, cof_folder folder, cof_table *table)
{
    cof_names levels = {0};
    const double *counts = NULL;
    *table = (cof_table){0};
    if (cof_measure(&folder, &COLUMNS) == 0) return COF_DAMAGED(&folder, &COLUMNS);
    COF_TRY(cof_load_record(folder, heading_record, table));
    COF_TRY(cof_load_record(folder, levels_record, &levels));
    COF_TRY(cof_load(&folder, &LEVEL_COUNTS, &counts));
    table->source = cof_format(arena, "the training table '%s'", table->name);
    if (levels.count > 0) table->levels = COF_NEW(arena, cof_levels, table->columns);
    COF_TRY(cof_arena_status(arena));
    for (long c = 0, used = 0; table->levels && c < table->columns; used += (long)counts[c++]) {
        if ((long)counts[c] > levels.count - used) return COF_DAMAGED(&folder, &LEVEL_COUNTS);
        table->levels[c] = (cof_levels){(long)counts[c], levels.names + used};
    }
    return COF_OK;
}

static bool has_readout(const cof_member *member)
{
    return member->kind != COF_MEMBER_MODEL && member->kind != COF_MEMBER_REGRESSION;
}

static void save_member(cof_folder folder, const cof_member *member, bool with_fit)
{
    const cof_folder fit = cof_subfolder(&folder, "fit");
    folder.size[COF_BY_INPUT] = member->features.K;
    cof_save_record(folder, member_record, member);
    cof_save_text(&folder, &KIND, kind_names[member->kind]);
    if (with_fit && cof_member_has_fit(member)) cof_copy_folder(&member->fit, &fit);
    if (has_readout(member)) cof_save_record(folder, readout_record, &member->readout);
}

static cof_status load_member(cof_folder folder, cof_member *member)
{
    const char *kind = NULL;
    cof_readout *readout = &member->readout;
    *member = (cof_member){.fit = cof_subfolder(&folder, "fit")};
    COF_TRY(cof_load_record(folder, member_record, member));
    COF_TRY(cof_load_text(&folder, &KIND, &kind));
    while (strcmp(kind, kind_names[member->kind]) != 0)
        if (++member->kind == COF_COUNT(kind_names)) return COF_DAMAGED(&folder, &KIND);
    if (!has_readout(member)) return COF_OK;
    folder.size[COF_BY_INPUT] = member->features.K;
    COF_TRY(cof_load_record(folder, readout_record, readout));
    if (readout->projection || readout->rank == member->features.K) return COF_OK;
    return COF_DAMAGED(&folder, &WEIGHTS);
}

static cof_folder with_outputs(cof_folder folder, long W)
{
    folder.size[COF_BY_OUTPUT] = W;
    return folder;
}

void cof_member_put(const cof_member *member, long W, cof_archive *archive)
{
    save_member(with_outputs(cof_root(archive), W), member, true);
}

cof_status cof_member_get(cof_archive *archive, long W, cof_member *member)
{
    return load_member(with_outputs(cof_root(archive), W), member);
}

cof_status cof_member_copy_fit(const cof_member *member, cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    cof_copy_folder(&member->fit, &root);
    return cof_archive_status(fit);
}

cof_status cof_stack_put(const cof_stack *stack, cof_archive *fit)
{
    const cof_folder folder =
        with_outputs(cof_top_folder(fit, "stack"), cof_indicator_width(&stack->target));
    save_heading(cof_subfolder(&folder, "target"), &stack->target);
    for (long t = 0; t < stack->tables.count; t++)
        save_heading(cof_subfolder(&folder, "tables/%ld", t + 1), &stack->tables.tables[t]);
    for (long m = 0; m < stack->member_count; m++)
        save_member(cof_subfolder(&folder, "members/%ld", m + 1), &stack->members[m],
                    strcmp(stack->members[m].name, stack->host) != 0);
    cof_save_record(folder, stack_record, stack);
    cof_save_record(cof_subfolder(&folder, "calibration"), calibration_record, &stack->calibration);
    return cof_archive_status(fit);
}

cof_status cof_stack_target(cof_archive *fit, const char **name)
{
    const cof_folder root = cof_root(fit);
    *name = NULL;
    return cof_load_text(&root, &COF_STACK_TARGET, name);
}

/* How many of the folders LIST/1, LIST/2, ... there are. */
static long count_folders(const cof_folder *folder, const char *list)
{
    for (long count = 0;; count++) {
        const cof_folder next = cof_subfolder(folder, "%s/%ld", list, count + 1);
        if (!cof_held(&next, &NAME)) return count;
    }
}

static cof_status load_tables(cof_arena *arena, const cof_folder *folder, cof_stack *stack)
{
    cof_tables *tables = &stack->tables;
    tables->count = count_folders(folder, "tables");
    tables->tables = COF_NEW(arena, cof_table, tables->count);
    COF_TRY(cof_arena_status(arena));
    for (long t = 0; t < tables->count; t++)
        COF_TRY(
            load_heading(arena, cof_subfolder(folder, "tables/%ld", t + 1), &tables->tables[t]));
    for (long t = 0; t < stack->predictors.count; t++)
        if (!cof_tables_find(tables, stack->predictors.names[t]))
            return COF_DAMAGED(folder, &PREDICTORS);
    return load_heading(arena, cof_subfolder(folder, "target"), &stack->target);
}

cof_status cof_stack_get(cof_arena *arena, cof_archive *fit, cof_stack *stack)
{
    cof_folder folder = cof_top_folder(fit, "stack");
    *stack = (cof_stack){.member_count = cof_max(count_folders(&folder, "members"), 1)};
    COF_TRY(cof_load_record(folder, stack_record, stack));
    COF_TRY(load_tables(arena, &folder, stack));
    folder = with_outputs(folder, cof_indicator_width(&stack->target));
    COF_TRY(cof_load_record(cof_subfolder(&folder, "calibration"), calibration_record,
                            &stack->calibration));
    stack->members = COF_NEW(arena, cof_member, stack->member_count);
    COF_TRY(cof_arena_status(arena));
    for (long m = 0; m < stack->member_count; m++) {
        COF_TRY(load_member(cof_subfolder(&folder, "members/%ld", m + 1), &stack->members[m]));
        if (strcmp(stack->members[m].name, stack->host) == 0) stack->members[m].fit = cof_root(fit);
    }
    return COF_OK;
}
