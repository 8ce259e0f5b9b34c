/* Whether one maximum-likelihood model is a special case of another, by the test of Bentler and
 * Satorra (2010): the larger must reproduce the means and covariances that the smaller has fitted.
 * That holds however the two are written, and whichever solvers fit them. */
#include "driver/compare/trial.h"
#include "runtime/analyse/implied.h"
#include "runtime/base/vector.h"

enum { MOST_PAIRS = 4000 }; /* of rows that stand for a group, unless it has more columns */

/* The log-likelihood that the larger may lack, for each row: the cost of a correlation of 0.0001
 * that it cannot fit. Of 35 pairs on the nine ability tests, the nested lack under 1e-12 and the
 * others over 0.006. */
static const double TOLERANCE = 5e-9;

/* Splits the strata [N] by the groups of a model's `by`. */
static cof_status stratify(const trial *self, long *stratum)
{
    const graph_model *graph = self->candidate->graph;
    for (long s = 0; s < graph->slot_count; s++) {
        if (!graph->slots[s].groups_rows) continue;
        const char *name = table_of_slot(self->work, graph, s);
        cof_levels levels;
        long *group = NULL;
        COF_TRY(cof_table_groups(self->arena, cof_tables_find(&self->work->tables, name), 0,
                                 &levels, &group));
        for (long n = 0; n < self->training.count; n++)
            stratum[n] = stratum[n] * (levels.count + 1) + group[n] + 1;
    }
    return COF_OK;
}

/* Rows that the smaller model fits perfectly: the training rows whose inputs they have, and the
 * modelled columns Y [rows.count,D]. */
typedef struct {
    row_list rows;
    double *Y;
} ideal_rows;

static cof_status idealise(const trial *smaller, const cof_fit *fit, const cof_tables *training,
                           const long *stratum, ideal_rows *ideal)
{
    cof_arena *arena = smaller->arena;
    cof_implied implied;
    cof_data data;
    COF_TRY(cof_implied_of(arena, fit, &implied));
    COF_TRY(code_new_rows(arena, fit, training, COF_NONE, &data));
    const long N = training->rows, D = implied.ram.D;
    long *order = COF_NEW(arena, long, N), *rows = COF_NEW(arena, long, MOST_PAIRS + D), total = 0;
    double *keys = cof_doubles(arena, N);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N; n++) keys[n] = (double)stratum[n];
    cof_sort_order(N, keys, order);
    for (int fills = 0; fills < 2; fills++) { /* the first round counts */
        *ideal = (ideal_rows){.rows.rows = COF_NEW(arena, long, total),
                              .Y = cof_doubles(arena, total * D)};
        COF_TRY(cof_arena_status(arena));
        for (long first = 0, end = 0; first < N; first = end) {
            while (end < N && stratum[order[end]] == stratum[order[first]]) end++;
            const long count = cof_max(cof_min(end - first, MOST_PAIRS), D);
            total += 2 * count;
            if (!fills) continue;
            for (long r = 0; r < count; r++) rows[r] = order[first + r * (end - first) / count];
            COF_TRY(cof_implied_rows(&implied, arena->context, &data, count, rows,
                                     ideal->Y + ideal->rows.count * D));
            for (long r = 0; r < 2 * count; r++)
                ideal->rows.rows[ideal->rows.count++] = rows[r / 2];
        }
    }
    return COF_OK;
}

/* The tables of `self`'s model, with the ideal cells in the data's units. */
static cof_status ideal_tables(const trial *self, const trial *smaller, const cof_fit *fit,
                               const ideal_rows *ideal, cof_tables *tables)
{
    const long N = ideal->rows.count;
    long D = 0;
    COF_TRY(take_rows(self, ideal->rows, tables));
    tables->ids = cof_counting_names(self->arena, N);
    COF_TRY(cof_arena_status(self->arena));
    for (long s = 0; s < tables->count; s++) tables->tables[s].ids = tables->ids;
    for (long s = 0; s < fit->model->node_count; s++) D += fit->maps[s]->node.D;
    for (long s = 0, at = 0; s < fit->model->node_count; s++) {
        const cof_node *node = &fit->maps[s]->node;
        const cof_slot_coding *coding = &fit->coding.of[node->spec->view];
        const long slot =
            slot_of_table(self->work, self->candidate->graph,
                          table_of_slot(self->work, smaller->candidate->graph, node->spec->view));
        if (slot == NO_SLOT) return COF_FAIL(fit->context, "the models have different views");
        cof_table *table = &tables->tables[slot];
        table->origin.screened = false;
        for (long d = 0; d < node->D; d++, at++)
            for (long n = 0, c = node->layout->column[d]; n < N; n++)
                table->values[n * table->columns + c] =
                    coding->center[c] + coding->scale[c] * ideal->Y[n * D + at];
    }
    return COF_OK;
}

static cof_status fit_to(const trial *self, const cof_tables *tables, cof_fit **fit)
{
    const cof_model *model = NULL;
    COF_TRY(toolchain_load(self->arena->context, self->candidate->module, &model));
    return trial_fit(self, model, tables, fit);
}

cof_status check_nesting(cof_arena *arena, const comparison *work, const candidate *special,
                         const candidate *general, bool *is_nested)
{
    const long fold = has_test_rows(work) ? 0 : NO_FOLD;
    trial_result results[] = {{special - work->candidates, fold, .inner = false},
                              {general - work->candidates, fold, .inner = false}};
    trial smaller, larger;
    COF_TRY(begin_trial(arena, work, &results[0], &smaller));
    COF_TRY(begin_trial(arena, work, &results[1], &larger));
    long *stratum = COF_NEW(arena, long, smaller.training.count);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(stratify(&smaller, stratum));
    COF_TRY(stratify(&larger, stratum));

    cof_tables tables;
    cof_fit *fit = NULL, *refit = NULL;
    ideal_rows ideal;
    cof_data data;
    cof_score perfect;
    COF_TRY(take_rows(&smaller, smaller.training, &tables));
    COF_TRY(fit_to(&smaller, &tables, &fit));
    COF_TRY(idealise(&smaller, fit, &tables, stratum, &ideal));
    COF_TRY(ideal_tables(&smaller, &smaller, fit, &ideal, &tables));
    COF_TRY(code_new_rows(arena, fit, &tables, COF_NONE, &data));
    COF_TRY(cof_score_rows(arena, fit, &data, COF_NONE, &perfect));
    COF_TRY(ideal_tables(&larger, &smaller, fit, &ideal, &tables));
    COF_TRY(fit_to(&larger, &tables, &refit));
    *is_nested = perfect.total - results[1].facts.objective < TOLERANCE * (double)tables.rows;
    return COF_OK;
}
