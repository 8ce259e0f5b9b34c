/* What is predicted, from what, and by which metric. */
#include "driver/compare/comparison.h"
#include "runtime/base/moments.h"
#include "runtime/base/vector.h"
#include "runtime/data/layout.h"

#include <math.h>
#include <string.h>

static bool factorises(const graph_model *graph, long slot)
{
    for (long i = 0; i < graph->node_count; i++)
        if (graph->nodes[i].family == FAMILY_TOPICS && graph->nodes[i].factorise == slot)
            return true;
    return false;
}

/* Whether some model reads all of the table as levels. */
static bool is_modelled_as_labels(const comparison *work, const char *name)
{
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++) {
        const long s = slot_of_table(work, row->graph, name);
        if (s == NO_SLOT) continue;
        const graph_slot *slot = &row->graph->slots[s];
        bool all = slot->cut_count > 0;
        for (long i = 0; i < slot->cut_count; i++) all &= slot->cuts[i].content == CONTENT_LABELS;
        if (all || factorises(row->graph, s)) return true;
    }
    return false;
}

static long text_columns(const cof_table *table)
{
    long count = 0;
    for (long c = 0; c < table->columns; c++) count += cof_table_is_text(table, c);
    return count;
}

static bool has_fractions(const cof_table *table)
{
    for (long i = 0; i < table->rows * table->columns; i++)
        if (table->values[i] > floor(table->values[i])) return true;
    return false;
}

static bool is_named_as_labels(const char *name)
{
    const char *tail = strrchr(name, '_');
    tail = tail ? tail + 1 : name;
    return !strcmp(tail, "labels") || !strcmp(tail, "label") || !strcmp(tail, "class");
}

bool holds_labels(const comparison *work, const cof_table *table)
{
    if (work->metric.name && work->metric.form != METRIC_LOG_DENSITY)
        return work->metric.form == METRIC_ACCURACY;
    if (text_columns(table) == table->columns || is_modelled_as_labels(work, table->name))
        return true;
    return is_named_as_labels(table->name) && !has_fractions(table);
}

/* Gives every column levels, in sorted order. */
static cof_status read_as_labels(cof_arena *arena, const cof_table *table, cof_table *labels)
{
    const long N = table->rows, D = table->columns;
    *labels = *table;
    labels->values = cof_doubles(arena, N * D);
    labels->levels = COF_NEW(arena, cof_levels, D);
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < D; c++) {
        long *group = NULL;
        COF_TRY(cof_table_groups(arena, table, c, &labels->levels[c], &group));
        if (labels->levels[c].count > cof_min(cof_max(N / 2, 10), MOST_CLASSES))
            return COF_FAIL(arena->context,
                            "%s: column '%s' has %ld distinct values, too many for classes; drop "
                            "it with FILE:-%s, or score numbers with --metric rmse",
                            table->source, table->column_names[c], labels->levels[c].count,
                            table->column_names[c]);
        for (long n = 0; n < N; n++)
            labels->values[n * D + c] = group[n] < 0 ? NAN : (double)group[n];
    }
    return COF_OK;
}

/* Yes and no count as 1 and 0. Any other text among numbers is a fault, as in a fit. */
static cof_status read_as_numbers(cof_arena *arena, const cof_table *table, cof_table *numbers)
{
    const long N = table->rows, D = table->columns;
    const cof_slot slot = {.name = table->name};
    *numbers = *table;
    numbers->levels = NULL;
    if (text_columns(table) > 0) numbers->values = cof_copy_doubles(arena, table->values, N * D);
    for (long c = 0; c < D; c++) {
        const bool is_text = cof_table_is_text(table, c);
        double *truth = is_text ? cof_doubles(arena, table->levels[c].count) : NULL;
        COF_TRY(cof_arena_status(arena));
        if (!is_text || !cof_levels_are_truths(&table->levels[c], truth)) {
            COF_TRY(cof_check_numbers(arena->context, &slot, COF_MEASUREMENTS, table, c, true));
            continue;
        }
        for (long n = 0; n < N; n++)
            if (!isnan(table->values[n * D + c]))
                numbers->values[n * D + c] = truth[(long)table->values[n * D + c]];
    }
    return COF_OK;
}

static cof_status measure_columns(cof_arena *arena, target *aim)
{
    cof_column_moments own;
    COF_TRY(
        cof_measure_columns(arena, aim->truth.rows, aim->truth.columns, aim->truth.values, &own));
    aim->inverse_sd = own.variance;
    for (long d = 0; d < aim->truth.columns; d++)
        aim->inverse_sd[d] = own.variance[d] > 0 ? 1 / sqrt(own.variance[d]) : 0;
    return COF_OK;
}

static cof_status add_target(comparison *work, const cof_table *table, bool is_label)
{
    target *added = &work->targets[work->target_count++];
    *added = (target){.name = table->name, .is_label = is_label};
    if (is_label) return read_as_labels(work->call->arena, table, &added->truth);
    COF_TRY(read_as_numbers(work->call->arena, table, &added->truth));
    return measure_columns(work->call->arena, added);
}

static bool is_view_of_all(const comparison *work, const char *name)
{
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++) {
        if (row->failure) continue;
        const long slot = slot_of_table(work, row->graph, name);
        if (slot == NO_SLOT || row->graph->slots[slot].is_input) return false;
    }
    return true;
}

/* Numbers and labels have no common metric, so labels count only if no view holds numbers. */
static cof_status target_each_view(comparison *work)
{
    const cof_table *first = work->tables.tables, *end = first + work->tables.count;
    for (int labels = 0; labels < 2 && work->target_count == 0; labels++)
        for (const cof_table *table = first; table < end; table++)
            if (is_view_of_all(work, table->name) && holds_labels(work, table) == labels)
                COF_TRY(add_target(work, table, labels));
    if (work->target_count > 0) return COF_OK;
    return COF_FAIL(work->call->context,
                    "the models have no view in common; say what to predict with --target");
}

static bool is_covariate(const graph_model *graph, long slot)
{
    for (long i = 0; i < graph->node_count; i++)
        for (long k = 0; k < graph->nodes[i].input_count; k++)
            if (graph->nodes[i].inputs[k] == slot) return true;
    return false;
}

/* Lists the views and covariates beside the first target, and counts the models that have none. */
static long list_predictors(comparison *work)
{
    long without = 0;
    work->predictors = (word_list){.arena = work->call->arena};
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++) {
        bool has_some = row->failure != NULL;
        for (long s = 0; !row->failure && s < row->graph->slot_count; s++) {
            const char *name = table_of_slot(work, row->graph, s);
            if (strcmp(name, work->targets[0].name) == 0) continue;
            if (row->graph->slots[s].is_input && !is_covariate(row->graph, s)) continue;
            if (!words_have(&work->predictors, name)) words_add(&work->predictors, name);
            has_some = true;
        }
        without += !has_some;
    }
    for (long i = 0; i < work->categories.count; i++)
        words_add(&work->predictors, work->categories.items[i]);
    return without;
}

/* A default metric adds up columns in their own units, so the choice of a model does not go by it.
 */
static cof_status settle_metric(comparison *work)
{
    cof_context *context = work->call->context;
    const char *usual = work->targets[0].is_label ? "accuracy"
                        : work->target_count > 1  ? "r2"
                                                  : "rmse";
    bool has_units = false;
    for (const target *aim = work->targets; aim < work->targets + work->target_count; aim++)
        has_units |= !aim->is_label && aim->truth.columns > 1;
    work->criterion = work->metric;
    if (!work->metric.name) {
        COF_TRY(metric_parse(context, usual, &work->metric));
        return metric_parse(context, has_units ? "column_r2" : usual, &work->criterion);
    }
    if (work->metric.form != METRIC_EUCLIDEAN) return COF_OK;
    for (const target *aim = work->targets; aim < work->targets + work->target_count; aim++)
        if (work->metric.width > 0 && aim->truth.columns % work->metric.width != 0)
            return COF_FAIL(context,
                            "--metric %s needs a multiple of %ld columns, and '%s' has %ld",
                            work->metric.name, work->metric.width, aim->name, aim->truth.columns);
    return COF_OK;
}

/* A model that conditions on the target cannot be asked for it. */
static void fail_those_given_target(comparison *work)
{
    const char *name = work->targets[0].name;
    for (candidate *row = work->candidates; row < work->candidates + work->candidate_count; row++) {
        const long slot = row->failure ? NO_SLOT : slot_of_table(work, row->graph, name);
        row->probed = !row->failure && slot == NO_SLOT;
        if (slot != NO_SLOT && row->graph->slots[slot].is_input && !factorises(row->graph, slot))
            row->failure = cof_format(
                work->call->arena, "the target '%s' is its input, which it cannot predict", name);
    }
}

cof_status choose_targets(comparison *work, const char *named)
{
    work->targets = COF_NEW(work->call->arena, target, work->tables.count);
    COF_TRY(cof_arena_status(work->call->arena));
    const cof_table *table = named ? cof_tables_find(&work->tables, named) : NULL;
    if (table)
        COF_TRY(add_target(work, table, holds_labels(work, table)));
    else
        COF_TRY(target_each_view(work));
    fail_those_given_target(work);
    const long without_predictors = list_predictors(work);
    work->by_cells = named ? work->predictors.count == 0 : without_predictors > 0;
    COF_TRY(settle_metric(work));
    return cof_arena_status(work->call->arena);
}
