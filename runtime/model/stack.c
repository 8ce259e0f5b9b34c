#include "runtime/model/stack.h"

#include "runtime/base/vector.h"

#include <string.h>

/* Of the stack, a table or a member. NaN stands for a column that training never saw. */
COF_FIELD(NAME, "name");
COF_FIELD(SCORE, "score", .range = COF_MAY_BE_NAN);

COF_FIELD(SCORE_SE, "score_se", .range = COF_MAY_BE_NAN);
COF_FIELD(METRIC, "metric");
COF_FIELD(HOST, "host");
COF_FIELD(HOLDS_ROWS, "holds_rows", .range = COF_COUNTING);
COF_FIELD(INPUTS, "inputs", {COF_BY_ITEM}, .optional = true);
COF_FIELD(PREDICTORS, "predictors", {COF_BY_ITEM}, .optional = true);
COF_FIELD(FLOOR, "calibration/floor", {COF_BY_OUTPUT}, COF_AT_LEAST_0);
COF_FIELD(INFLATION, "calibration/inflation", {COF_BY_OUTPUT}, COF_AT_LEAST_0);
COF_FIELD(SPREAD, "calibration/spread", {COF_BY_OUTPUT}, COF_AT_LEAST_0);
COF_FIELD(POWER, "calibration/power", .range = COF_ABOVE_0);
COF_FIELD(USUAL_GAPS, "calibration/usual_gaps", .range = COF_AT_LEAST_0);

COF_FIELD(COLUMNS, "columns", {COF_BY_COLUMN});
COF_FIELD(LEVELS, "levels", {COF_BY_ITEM}, .optional = true);
COF_FIELD(LEVEL_COUNTS, "level_counts", {COF_BY_COLUMN}, COF_COUNTING);
COF_FIELD(ID_HEADING, "id", .optional = true);
COF_FIELD(MISSING, "missing", .optional = true);
COF_FIELD(AS_IS, "as_is", .range = COF_COUNTING);

COF_FIELD(KIND, "kind");
COF_FIELD(WEIGHT, "weight", .range = COF_AT_LEAST_0);
COF_FIELD(TABLES, "tables", {COF_BY_ITEM}, .optional = true);
COF_FIELD(CENTER, "center", {COF_BY_INPUT});
COF_FIELD(FACTOR, "factor", {COF_BY_INPUT});
COF_FIELD(PROJECTION, "projection", {COF_BY_DIMENSION, COF_BY_INPUT}, .optional = true);
COF_FIELD(WEIGHTS, "weights", {COF_BY_DIMENSION, COF_BY_OUTPUT}, COF_MAY_BE_NAN);
COF_FIELD(INTERCEPT, "intercept", {COF_BY_OUTPUT}, COF_MAY_BE_NAN);
COF_FIELD(VARIANCE, "variance", {COF_BY_OUTPUT}, COF_MAY_BE_NAN);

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

static void save_names(cof_folder folder, const cof_field *field, cof_names names)
{
    folder.size[field->axes[0]] = names.count;
    if (names.count > 0) cof_save_texts(&folder, field, names.names);
}

static cof_status load_names(cof_folder folder, const cof_field *field, cof_names *names)
{
    *names = (cof_names){.count = cof_measure(&folder, field)};
    return cof_load_texts(&folder, field, (const char *const **)&names->names);
}

static cof_status load(const cof_folder *folder, const cof_field *field, double **values)
{
    return cof_load(folder, field, (const double **)values);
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
    cof_save_text(&folder, &NAME, table->name);
    cof_save_texts(&folder, &COLUMNS, table->column_names);
    save_names(folder, &LEVELS, levels);
    if (table->origin.id_heading) cof_save_text(&folder, &ID_HEADING, table->origin.id_heading);
    if (table->origin.missing) cof_save_text(&folder, &MISSING, table->origin.missing);
    cof_save_number(&folder, &AS_IS, table->origin.as_is);
}

static cof_status load_heading(cof_arena *arena, cof_folder folder, cof_table *table)
{
    cof_names levels;
    const double *counts = NULL;
    long as_is = 0;
    *table = (cof_table){.columns = cof_measure(&folder, &COLUMNS)};
    if (table->columns == 0) return COF_DAMAGED(&folder, &COLUMNS);
    COF_TRY(cof_load_text(&folder, &NAME, &table->name));
    COF_TRY(cof_load_texts(&folder, &COLUMNS, (const char *const **)&table->column_names));
    COF_TRY(load_names(folder, &LEVELS, &levels));
    COF_TRY(cof_load(&folder, &LEVEL_COUNTS, &counts));
    COF_TRY(cof_load_count(&folder, &AS_IS, &as_is));
    COF_TRY(cof_load_text(&folder, &ID_HEADING, &table->origin.id_heading));
    COF_TRY(cof_load_text(&folder, &MISSING, &table->origin.missing));
    table->origin.as_is = as_is != 0;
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
    const cof_readout *readout = &member->readout;
    const cof_folder fit = cof_subfolder(&folder, "fit");
    folder.size[COF_BY_INPUT] = member->features.K;
    folder.size[COF_BY_DIMENSION] = readout->rank;
    cof_save_text(&folder, &NAME, member->name);
    cof_save_text(&folder, &KIND, kind_names[member->kind]);
    cof_save_number(&folder, &WEIGHT, member->weight);
    cof_save_number(&folder, &SCORE, member->score);
    save_names(folder, &TABLES, member->tables);
    if (with_fit && cof_member_has_fit(member)) cof_copy_folder(&member->fit, &fit);
    if (member->features.K > 0) {
        cof_save(&folder, &CENTER, member->features.center);
        cof_save(&folder, &FACTOR, member->features.factor);
    }
    if (!has_readout(member)) return;
    if (readout->projection) cof_save(&folder, &PROJECTION, readout->projection);
    if (readout->rank > 0) cof_save(&folder, &WEIGHTS, readout->weights);
    cof_save(&folder, &INTERCEPT, readout->intercept);
    cof_save(&folder, &VARIANCE, readout->variance);
}

static cof_status load_member(cof_folder folder, cof_member *member)
{
    const char *kind = NULL;
    cof_readout *readout = &member->readout;
    *member = (cof_member){.fit = cof_subfolder(&folder, "fit")};
    COF_TRY(cof_load_text(&folder, &NAME, &member->name));
    COF_TRY(cof_load_text(&folder, &KIND, &kind));
    while (strcmp(kind, kind_names[member->kind]) != 0)
        if (++member->kind == COF_COUNT(kind_names)) return COF_DAMAGED(&folder, &KIND);
    COF_TRY(cof_load_number(&folder, &WEIGHT, &member->weight));
    COF_TRY(cof_load_number(&folder, &SCORE, &member->score));
    COF_TRY(load_names(folder, &TABLES, &member->tables));
    member->features.K = cof_measure(&folder, &CENTER);
    if (member->features.K > 0) {
        COF_TRY(load(&folder, &CENTER, &member->features.center));
        COF_TRY(load(&folder, &FACTOR, &member->features.factor));
    }
    if (!has_readout(member)) return COF_OK;
    readout->rank = cof_measure(&folder, &WEIGHTS);
    COF_TRY(load(&folder, &PROJECTION, &readout->projection));
    if (!readout->projection && readout->rank != member->features.K)
        return COF_DAMAGED(&folder, &WEIGHTS);
    if (readout->rank > 0) COF_TRY(load(&folder, &WEIGHTS, &readout->weights));
    COF_TRY(load(&folder, &INTERCEPT, &readout->intercept));
    return load(&folder, &VARIANCE, &readout->variance);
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

static cof_folder stack_folder(cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    return cof_subfolder(&root, "stack");
}

cof_status cof_stack_put(const cof_stack *stack, cof_archive *fit)
{
    const cof_folder folder = with_outputs(stack_folder(fit), cof_indicator_width(&stack->target));
    save_heading(cof_subfolder(&folder, "target"), &stack->target);
    for (long t = 0; t < stack->tables.count; t++)
        save_heading(cof_subfolder(&folder, "tables/%ld", t + 1), &stack->tables.tables[t]);
    save_names(folder, &INPUTS, stack->inputs);
    save_names(folder, &PREDICTORS, stack->predictors);
    for (long m = 0; m < stack->member_count; m++)
        save_member(cof_subfolder(&folder, "members/%ld", m + 1), &stack->members[m],
                    strcmp(stack->members[m].name, stack->host) != 0);
    cof_save(&folder, &FLOOR, stack->calibration.floor);
    cof_save(&folder, &INFLATION, stack->calibration.inflation);
    cof_save(&folder, &SPREAD, stack->calibration.spread);
    cof_save_number(&folder, &POWER, stack->calibration.power);
    cof_save_number(&folder, &USUAL_GAPS, stack->calibration.usual_gaps);
    cof_save_text(&folder, &HOST, stack->host);
    cof_save_text(&folder, &METRIC, stack->metric);
    cof_save_number(&folder, &SCORE, stack->score);
    cof_save_number(&folder, &SCORE_SE, stack->score_se);
    cof_save_number(&folder, &HOLDS_ROWS, stack->holds_rows);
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
    COF_TRY(load_names(*folder, &INPUTS, &stack->inputs));
    COF_TRY(load_names(*folder, &PREDICTORS, &stack->predictors));
    for (long t = 0; t < stack->predictors.count; t++)
        if (!cof_tables_find(tables, stack->predictors.names[t]))
            return COF_DAMAGED(folder, &PREDICTORS);
    return load_heading(arena, cof_subfolder(folder, "target"), &stack->target);
}

static cof_status load_calibration(const cof_folder *folder, cof_stack_calibration *calibration)
{
    COF_TRY(load(folder, &FLOOR, &calibration->floor));
    COF_TRY(load(folder, &INFLATION, &calibration->inflation));
    COF_TRY(load(folder, &SPREAD, &calibration->spread));
    COF_TRY(cof_load_number(folder, &POWER, &calibration->power));
    return cof_load_number(folder, &USUAL_GAPS, &calibration->usual_gaps);
}

cof_status cof_stack_get(cof_arena *arena, cof_archive *fit, cof_stack *stack)
{
    cof_folder folder = stack_folder(fit);
    long holds_rows = 0;
    *stack = (cof_stack){.member_count = cof_max(count_folders(&folder, "members"), 1)};
    COF_TRY(load_tables(arena, &folder, stack));
    folder = with_outputs(folder, cof_indicator_width(&stack->target));
    COF_TRY(load_calibration(&folder, &stack->calibration));
    COF_TRY(cof_load_text(&folder, &HOST, &stack->host));
    COF_TRY(cof_load_text(&folder, &METRIC, &stack->metric));
    COF_TRY(cof_load_number(&folder, &SCORE, &stack->score));
    COF_TRY(cof_load_number(&folder, &SCORE_SE, &stack->score_se));
    COF_TRY(cof_load_count(&folder, &HOLDS_ROWS, &holds_rows));
    stack->holds_rows = holds_rows != 0;
    stack->members = COF_NEW(arena, cof_member, stack->member_count);
    COF_TRY(cof_arena_status(arena));
    for (long m = 0; m < stack->member_count; m++) {
        COF_TRY(load_member(cof_subfolder(&folder, "members/%ld", m + 1), &stack->members[m]));
        if (strcmp(stack->members[m].name, stack->host) == 0) stack->members[m].fit = cof_root(fit);
    }
    return COF_OK;
}
