/* `predict` and `score` for a saved stack's target. A stack's members are several compiled models,
 * so this command answers itself; every other question goes to the trainer of the stack's host. */
#include "driver/stack/append.h"
#include "driver/stack/calibration.h"
#include "driver/stack/members.h"
#include "runtime/base/vector.h"
#include "runtime/data/bind.h"
#include "runtime/io/output.h"
#include "runtime/io/store/store.h"
#include "runtime/report/score.h"
#include "runtime/trainer/outputs.h"
#include "runtime/trainer/threads.h"

#include <math.h>
#include <string.h>

static const char *option(const invocation *call, const char *name)
{
    return cof_argument(&call->arguments, name);
}

/* The stack's tables, then its target. */
static const cof_table *heading_of(const cof_stack *stack, long slot)
{
    return slot < stack->tables.count ? &stack->tables.tables[slot] : &stack->target;
}

static cof_status list_slots(cof_arena *arena, const cof_stack *stack, cof_coding *coding)
{
    const long count = stack->tables.count + 1;
    cof_slot *slots = COF_NEW(arena, cof_slot, count);
    cof_slot_coding *of = COF_NEW(arena, cof_slot_coding, count);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < count; s++) {
        const cof_table *table = heading_of(stack, s);
        slots[s].name = table->name;
        slots[s].is_input = cof_names_find(stack->inputs, table->name) >= 0;
        of[s] = (cof_slot_coding){.columns = table->columns,
                                  .column_names = table->column_names,
                                  .id_heading = table->origin.id_heading,
                                  .missing = table->origin.missing,
                                  .as_is = table->origin.as_is};
    }
    *coding = (cof_coding){count, slots, of};
    return COF_OK;
}

static cof_status read_rows(invocation *call, const cof_stack *stack, const cof_coding *coding,
                            bool with_target, cof_tables *given)
{
    const cof_arguments *arguments = &call->arguments;
    const char *target = stack->target.name;
    cof_read_options options;
    cof_sources named, bound;
    COF_TRY(cof_arguments_for_reading(call->arena, arguments, &options));
    COF_TRY(cof_sources_resolve(call->arena, arguments->operand_count - 1, arguments->operands + 1,
                                &options, &named));
    COF_TRY(
        cof_sources_bind(call->arena, &named, coding->slot_count, coding->slots, false, &bound));
    const bool has_target = cof_sources_find(&bound, target) != NULL;
    if (with_target && !has_target)
        return COF_FAIL(call->context, "there is no '%s' to score; give it as %s=FILE", target,
                        target);
    if (bound.count == has_target)
        return COF_FAIL(
            call->context, "'%s' is the target; give a table to predict it from: %s", target,
            cof_list_names(call->arena, stack->predictors.count, stack->predictors.names));
    if (has_target && !with_target) {
        cof_note(call->context, "'%s' is the target, so it is withheld", target);
        bound.count--; /* its slot is the last */
    }
    for (long t = 0; t < stack->predictors.count; t++)
        if (!cof_sources_find(&bound, stack->predictors.names[t]))
            cof_warn(call->context,
                     "there is no table '%s', so the stack's regressions take its means; a stack "
                     "that is trained without it would predict better",
                     stack->predictors.names[t]);
    cof_sources_recall(coding, &bound);
    return cof_tables_read(call->arena, &bound, given);
}

/* Gives the rows training's columns and levels. A level that training lacked becomes a gap. */
static cof_status conform(cof_arena *arena, const cof_table *heading, const cof_tables *given,
                          cof_table *table)
{
    const long D = heading->columns;
    *table = *heading;
    table->levels = heading->levels ? COF_NEW(arena, cof_levels, D) : NULL;
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; table->levels && c < D; c++) table->levels[c] = heading->levels[c];
    cof_tables one = {.ids = given->ids, .count = 1, .tables = table};
    COF_TRY(append_rows(arena, &one, given));
    *table = one.tables[0];
    const cof_table *own = cof_tables_find(given, heading->name);
    if (own) table->source = own->source;
    for (long c = 0; heading->levels && table->levels && c < D; c++) {
        const long known = heading->levels[c].count, added = table->levels[c].count - known;
        if (added == 0) continue;
        cof_warn(arena->context,
                 "%s: column '%s' has levels that count as missing, since training lacked them: %s",
                 table->source, table->column_names[c],
                 cof_list_names(arena, added, table->levels[c].names + known));
        for (long n = 0; n < table->rows; n++)
            if (table->values[n * D + c] >= (double)known) table->values[n * D + c] = NAN;
        table->levels[c].count = known;
    }
    return COF_OK;
}

/* A table that only orders or groups rows keeps its own levels: new sequences are expected. */
static cof_status conform_all(cof_arena *arena, const cof_stack *stack, const cof_tables *given,
                              cof_tables *rows)
{
    *rows =
        (cof_tables){given->rows, given->ids, 0, COF_NEW(arena, cof_table, stack->tables.count)};
    COF_TRY(cof_arena_status(arena));
    for (long t = 0; t < stack->tables.count; t++) {
        const cof_table *heading = &stack->tables.tables[t];
        const cof_table *own = cof_tables_find(given, heading->name);
        if (cof_names_find(stack->predictors, heading->name) >= 0)
            COF_TRY(conform(arena, heading, given, &rows->tables[rows->count++]));
        else if (own)
            rows->tables[rows->count++] = *own;
    }
    return COF_OK;
}

/* As a model gives them: each label, and then the probability of each of its levels. */
static cof_status label_tables(cof_arena *arena, const cof_table *target, const forecast *made,
                               cof_table *mean, cof_table *sd)
{
    const long D = target->columns, width = D + made->W;
    double *labels = cof_doubles(arena, made->rows * D);
    COF_TRY(cof_table_new(arena, target->name, made->rows, mean->ids, width, mean));
    COF_TRY(cof_table_new(arena, target->name, made->rows, mean->ids, width, sd));
    mean->levels = COF_NEW(arena, cof_levels, width);
    COF_TRY(cof_arena_status(arena));
    forecast_cells(target, made, labels);
    sd->column_names = mean->column_names;
    for (long c = 0, w = 0; c < D; w += cof_max(target->levels[c++].count, 1)) {
        const long L = cof_max(target->levels[c].count, 1);
        const char **names = mean->column_names + c + w;
        names[0] = target->column_names[c];
        mean->levels[c + w] = target->levels[c];
        for (long l = 0; l < L; l++) {
            const char *level = target->levels[c].count ? target->levels[c].names[l] : "";
            names[1 + l] = D == 1 ? cof_format(arena, "p.%s", level)
                                  : cof_format(arena, "p.%s.%s", names[0], level);
        }
        for (long n = 0; n < made->rows; n++) {
            const long at = n * width + c + w;
            const double label = mean->values[at] = labels[n * D + c];
            cof_copy(L, made->mean + n * made->W + w, mean->values + at + 1);
            cof_copy(L, made->variance + n * made->W + w, sd->values + at + 1);
            sd->values[at] = isnan(label) ? NAN : sd->values[at + 1 + (long)label];
        }
    }
    return cof_arena_status(arena);
}

static cof_status write_prediction(invocation *call, const cof_table *target, const char **ids,
                                   const forecast *made)
{
    cof_table mean = {.name = target->name,
                      .rows = made->rows,
                      .columns = made->W,
                      .ids = ids,
                      .column_names = target->column_names,
                      .values = made->mean};
    cof_table sd = mean;
    sd.values = made->variance;
    if (target->levels) COF_TRY(label_tables(call->arena, target, made, &mean, &sd));
    for (long i = 0; i < sd.rows * sd.columns; i++) sd.values[i] = sqrt(sd.values[i]);
    if (option(call, "sd")) COF_TRY(cof_table_write(call->context, &sd, option(call, "sd")));
    return cof_table_write(call->context, &mean, option(call, "output"));
}

static cof_status write_score(invocation *call, const cof_table *target, const cof_tables *given,
                              const forecast *made)
{
    cof_table answers;
    matrix truth;
    cof_score scored = {"exact", .of_row = cof_doubles(call->arena, made->rows)};
    COF_TRY(conform(call->arena, target, given, &answers));
    COF_TRY(matrix_of(call->arena, 1, &answers, (row_list){.count = made->rows}, &truth));
    for (long n = 0; n < made->rows; n++)
        scored.of_row[n] = forecast_log_density(target, made, n, truth.values + n * made->W);
    scored.total = cof_sum(made->rows, scored.of_row);
    return cof_score_write(call->context, &scored,
                           &(cof_score_output){made->rows, given->ids, target->name,
                                               option(call, "output"),
                                               option(call, "json") != NULL});
}

static cof_status answer(invocation *call, const char *path)
{
    const bool scores = strcmp(call->arguments.verb->name, "score") == 0;
    COF_ARCHIVE(archive, call->context);
    cof_stack stack;
    cof_coding coding;
    cof_tables given, rows;
    forecast made;
    cof_use_threads(call->context, (int)cof_argument_number(&call->arguments, "threads", 0));
    COF_TRY(cof_store_read(path, &archive));
    if (cof_stack_get(call->arena, &archive, &stack) != COF_OK)
        return COF_FAIL(call->context, "%s: %s", path, call->context->error);
    COF_TRY(list_slots(call->arena, &stack, &coding));
    COF_TRY(
        cof_outputs_guard(call->arena, &call->arguments,
                          &(cof_model){.slot_count = coding.slot_count, .slots = coding.slots}));
    if (!option(call, "target"))
        cof_note(call->context, "%s is a stack, so '%s' is scored, given the other tables", path,
                 stack.target.name);
    COF_TRY(read_rows(call, &stack, &coding, scores, &given));
    COF_TRY(conform_all(call->arena, &stack, &given, &rows));
    COF_TRY(stack_forecast(call, &stack, &rows, &made));
    return scores ? write_score(call, &stack.target, &given, &made)
                  : write_prediction(call, &stack.target, given.ids, &made);
}

cof_status verb_on_stack(invocation *call)
{
    const char *verb = call->arguments.verb->name, *asked = option(call, "target");
    if ((strcmp(verb, "predict") != 0 && strcmp(verb, "score") != 0) || option(call, "modes") ||
        option(call, "quantile"))
        return verb_on_fit(call);
    COF_TRY(cof_arguments_check_operands(call->context, &call->arguments));
    const char *path = call->arguments.operands[0];
    COF_ARCHIVE(name, call->context);
    COF_TRY(cof_store_read_field(path, &COF_STACK_TARGET, &name));
    const char *target = NULL;
    COF_TRY(cof_stack_target(&name, &target));
    return target && (!asked || strcmp(asked, target) == 0) ? answer(call, path)
                                                            : verb_on_fit(call);
}
