/* Feature selection as factorisation: each column's variance is what another view predicts, the
 * rest of its structure, and noise. */
#include "runtime/analyse/select.h"

#include "runtime/analyse/panel.h"
#include "runtime/analyse/predictable.h"
#include "runtime/analyse/structure.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"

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
        const cof_node *node = &fit->nodes[s];
        const cof_folder folder = cof_node_folder(node, fit->archive);
        const double *each = NULL;
        if (node->spec->view != view || !cof_held(&folder, &COF_INCLUSION)) continue;
        if (!*inclusion) *inclusion = cof_doubles(arena, fit->coding.of[view].columns);
        COF_TRY(cof_arena_status(arena));
        COF_TRY(cof_node_load(node, arena, fit->archive, &COF_INCLUSION, &each));
        for (long k = 0; k < node->spec->dimension_count; k++) {
            const bool *on = structure.on + node->spec->dimensions[k] * structure.views;
            for (long d = 0; on[view] && on[other] && d < node->D; d++) {
                double *own = *inclusion + node->layout->column[d];
                *own += (1 - *own) * each[d * node->K + k];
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

/* The modelled columns, the most relevant first. */
static cof_status rank_columns(cof_arena *arena, long D, const cof_column_split *split,
                               cof_column_panel *ranked)
{
    double *key = cof_doubles(arena, D);
    *ranked = (cof_column_panel){.column = COF_NEW(arena, long, D)};
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < D; c++) {
        key[c] = split->total[c] > 0 ? -split->predicted[c] / split->total[c] : 1;
        ranked->count += key[c] <= 0;
    }
    cof_sort_order(D, key, ranked->column);
    return COF_OK;
}

static cof_status tabulate(cof_arena *arena, const cof_slot_coding *coding,
                           const cof_column_split *split, const double *inclusion,
                           const cof_column_panel *chosen, cof_table *table)
{
    static const char *const headings[] = {"relevant", "irrelevant", "noise", "inclusion"};
    const long shares = inclusion ? 4 : 3, width = shares + (chosen->cumulative != NULL);
    const char **names = COF_NEW(arena, const char *, chosen->count);
    COF_TRY(cof_table_new(arena, "selection", chosen->count, names, width, table));
    for (long j = 0; j < width; j++)
        table->column_names[j] = j < shares ? headings[j] : "cumulative";
    table->id_name = "column";
    for (long n = 0; n < chosen->count; n++) {
        const long c = chosen->column[n];
        double *row = table->values + n * width;
        names[n] = coding->column_names[c];
        divide(split->total[c], split->predicted[c], split->noise[c], row);
        if (inclusion) row[3] = inclusion[c];
        if (chosen->cumulative) row[shares] = chosen->cumulative[n];
    }
    return COF_OK;
}

cof_status cof_select(cof_arena *arena, const cof_fit *fit, long from, long target, long jointly,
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
    const cof_slot_coding *coding = &fit->coding.of[from];
    if (!jointly && cof_sum(coding->columns, own.predicted) == 0)
        cof_warn(fit->context, "'%s' tells nothing of '%s' beyond chance, so no column is relevant",
                 fit->model->slots[target].name, fit->model->slots[from].name);
    cof_column_panel chosen;
    COF_TRY(jointly ? cof_choose_panel(&scratch, fit, from, target, jointly, shares[0], &chosen)
                    : rank_columns(&scratch, coding->columns, &own, &chosen));
    return tabulate(arena, coding, &own, inclusion, &chosen, &selection->columns);
}
