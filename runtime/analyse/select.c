/* Feature selection as factorisation: each column's variance is what another view predicts, the
 * rest of its structure, and noise. */
#include "runtime/analyse/predictable.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/query.h"

#include <math.h>

/* inclusion [columns] of `view`: the probability that a column loads on a dimension that it shares
 * with `other`. It is NULL unless some map of the view is sparse. */
static cof_status find_inclusion(cof_arena *arena, const cof_fit *fit, long view, long other,
                                 double **inclusion)
{
    cof_structure structure;
    COF_TRY(cof_fit_structure(arena, fit, COF_DEFAULT_THRESHOLD, &structure));
    *inclusion = NULL;
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_node node = cof_node_of(fit->model, &fit->coding, s);
        const cof_folder folder = cof_node_folder(&node, fit->archive);
        const double *each = NULL;
        if (node.spec->view != view || !cof_find(&folder, "inclusion")) continue;
        if (!*inclusion) *inclusion = cof_doubles(arena, fit->coding.of[view].columns);
        COF_TRY(cof_arena_status(arena));
        COF_TRY(cof_node_get(&node, arena, fit->archive, "inclusion", COF_MATRIX(node.D, node.K),
                             &each));
        for (long k = 0; k < node.spec->dimension_count; k++) {
            const bool *on = structure.on + node.spec->dimensions[k] * structure.views;
            for (long d = 0; on[view] && on[other] && d < node.D; d++) {
                double *own = *inclusion + node.layout->column[d];
                *own += (1 - *own) * each[d * node.K + k];
            }
        }
    }
    return COF_OK;
}

/* shares [3] that sum to 1. What is seen to be predicted is not noise, whatever the model says. */
static void divide(double total, double predicted, double noise, double *shares)
{
    shares[0] = total > 0 ? fmin(1, predicted / total) : 0;
    shares[2] = total > 0 ? fmin(1 - shares[0], noise / total) : 1;
    shares[1] = 1 - shares[0] - shares[2];
}

static cof_status rank_columns(cof_arena *arena, const cof_slot_coding *coding,
                               const cof_column_split *split, const double *inclusion,
                               cof_table *table)
{
    static const char *const headings[] = {"relevant", "irrelevant", "noise", "inclusion"};
    const long D = coding->columns, width = inclusion ? 4 : 3;
    const char **names = COF_NEW(arena, const char *, D);
    double *key = cof_doubles(arena, D);
    long *order = COF_NEW(arena, long, D);
    COF_TRY(cof_table_new(arena, "selection", D, names, width, table));
    for (long j = 0; j < width; j++) table->column_names[j] = headings[j];
    for (long c = 0; c < D; c++)
        key[c] = split->total[c] > 0 ? -split->predicted[c] / split->total[c] : 1;
    cof_sort_order(D, key, order);
    table->id_name = "column";
    for (table->rows = 0; table->rows < D && key[order[table->rows]] <= 0; table->rows++) {
        const long c = order[table->rows];
        double *row = table->values + table->rows * width;
        names[table->rows] = coding->column_names[c];
        divide(split->total[c], split->predicted[c], split->noise[c], row);
        if (inclusion) row[3] = inclusion[c];
    }
    return COF_OK;
}

cof_status cof_select(cof_arena *arena, const cof_fit *fit, long from, long target,
                      cof_selection *selection)
{
    if (from == target)
        return COF_FAIL_USAGE(fit->context, "--from and --for must name two different views");
    COF_TRY(cof_check_mapped(fit, from, "split into relevant and irrelevant parts"));
    COF_TRY(cof_check_mapped(fit, target, "selected for"));
    COF_SCRATCH(scratch, fit->context);
    cof_column_split own, other;
    double *inclusion = NULL, shares[3];
    COF_TRY(cof_predictable_columns(&scratch, fit, target, from, &own));
    COF_TRY(cof_predictable_columns(&scratch, fit, from, target, &other));
    COF_TRY(find_inclusion(&scratch, fit, from, target, &inclusion));
    const long columns = fit->coding.of[target].columns;
    divide(cof_sum(columns, other.total), cof_sum(columns, other.predicted),
           cof_sum(columns, other.noise), shares);
    *selection =
        (cof_selection){.predictable = shares[0], .ambiguous = shares[1], .noise = shares[2]};
    if (cof_sum(fit->coding.of[from].columns, own.predicted) == 0)
        cof_warn(fit->context, "'%s' tells nothing of '%s' beyond chance, so no column is relevant",
                 fit->model->slots[target].name, fit->model->slots[from].name);
    return rank_columns(arena, &fit->coding.of[from], &own, inclusion, &selection->columns);
}
