/* Feature selection as factorisation: each column's variance is what another view's latents drive,
 * what the rest drive, and noise. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/query/batch.h"
#include "runtime/query/query.h"
#include "runtime/query/spread.h"

#include <math.h>

/* Variances [columns], for the table columns of one view, in modelled units. */
typedef struct {
    double *relevant, *structured, *total;
    double *inclusion; /* of a sparse map: that the column loads on a relevant dimension */
    bool sparse;
} column_split;

/* Under a correlated prior, the known dimensions S also tell of the others U: this takes
 * w' C_US C_SS^-1 C_SU w from untold [D], and leaves the conditional variance. */
static cof_status discount_correlations(const cof_fit *fit, const cof_spread *spread,
                                        const bool *unknown, double *untold)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, K = spread->map->part.K, D = spread->map->part.D;
    const cof_statement *statement = spread->map->part.statement;
    const double *W = cof_map_weights(spread->map)->loadings;
    double *L = cof_doubles(&scratch, Q * Q), *cross = cof_doubles(&scratch, Q * K);
    double *told = cof_doubles(&scratch, Q);
    COF_TRY(cof_arena_status(&scratch));
    cof_identity(Q, L);
    for (long q = 0; q < Q; q++) {
        if (unknown[q]) continue;
        for (long r = 0; r < Q; r++) L[q * Q + r] = unknown[r] ? 0 : fit->correlation[q * Q + r];
        for (long k = 0; k < statement->dimension_count; k++) {
            const long r = statement->dimensions[k];
            const double sd = sqrt(spread->covariance[k * K + k]);
            cross[q * K + k] = unknown[r] ? fit->correlation[q * Q + r] * sd : 0;
        }
    }
    if (!cof_cholesky(Q, L)) return COF_OK;
    cof_solve_left(COF_N, Q, K, L, cross);
    for (long d = 0; d < D; d++) {
        cof_gemv(COF_N, Q, K, 1, cross, W + d * K, 0, told);
        untold[d] -= cof_dot(Q, told, told);
    }
    return COF_OK;
}

static cof_status add_inclusion(const cof_fit *fit, const cof_part *part, const bool *shuffled,
                                column_split *split)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_folder folder = cof_part_folder(part, fit->archive);
    const double *inclusion = NULL;
    if (!cof_find(&folder, "inclusion")) return COF_OK;
    COF_TRY(cof_part_get(part, &scratch, fit->archive, "inclusion", COF_MATRIX(part->D, part->K),
                         &inclusion));
    split->sparse = true;
    for (long d = 0; d < part->D; d++) {
        double *own = &split->inclusion[part->layout->column[d]];
        for (long k = 0; k < part->K; k++)
            if (!shuffled[k]) *own += (1 - *own) * inclusion[d * part->K + k];
    }
    return COF_OK;
}

static cof_status split_part(const cof_fit *fit, const cof_exemplars *exemplars, const cof_map *map,
                             const bool *unknown, column_split *split)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_part *part = &map->part;
    const double *variance = cof_spread_variances(&scratch, fit), *total = NULL;
    bool *shuffled = COF_NEW(&scratch, bool, part->K);
    double *structured = cof_doubles(&scratch, part->D), *untold = cof_doubles(&scratch, part->D);
    COF_TRY(cof_arena_status(&scratch));
    cof_spread spread;
    COF_TRY(cof_spread_open(&scratch, fit, exemplars, map, variance, &spread));
    COF_TRY(
        cof_part_get(part, &scratch, fit->archive, "column_variance", COF_VECTOR(part->D), &total));
    for (long k = 0; k < part->K; k++) shuffled[k] = true;
    COF_TRY(cof_spread_of(&spread, shuffled, structured));
    for (long k = 0; k < part->statement->dimension_count; k++)
        shuffled[k] = unknown[part->statement->dimensions[k]];
    COF_TRY(cof_spread_of(&spread, shuffled, untold));
    if (spread.covariance) COF_TRY(discount_correlations(fit, &spread, unknown, untold));
    for (long d = 0; d < part->D; d++) {
        const long c = part->layout->column[d];
        split->relevant[c] += fmin(structured[d], fmax(0, structured[d] - untold[d]));
        split->structured[c] += structured[d];
        split->total[c] += fmax(total[d], structured[d]);
    }
    return add_inclusion(fit, part, shuffled, split);
}

/* Splits the columns of `view` by the dimensions that are on in `other`. */
static cof_status split_view(cof_arena *arena, const cof_fit *fit, long view, long other,
                             column_split *split)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, columns = fit->coding.of[view].columns;
    *split = (column_split){cof_doubles(arena, columns), cof_doubles(arena, columns),
                            cof_doubles(arena, columns), cof_doubles(arena, columns), false};
    COF_TRY(cof_arena_status(arena));
    bool *unknown = COF_NEW(&scratch, bool, Q);
    cof_structure structure;
    cof_exemplars exemplars;
    COF_TRY(cof_fit_structure(&scratch, fit, COF_DEFAULT_THRESHOLD, &structure));
    COF_TRY(cof_exemplars_load(&scratch, fit, &exemplars));
    for (long q = 0; q < Q; q++) unknown[q] = !structure.on[q * structure.views + other];
    for (long s = 0; s < fit->model->statement_count; s++)
        if (fit->maps[s] && fit->model->statements[s].view == view)
            COF_TRY(split_part(fit, &exemplars, fit->maps[s], unknown, split));
    return COF_OK;
}

static cof_status rank_columns(cof_arena *arena, const cof_slot_coding *coding,
                               const column_split *split, cof_table *table)
{
    static const char *const headings[] = {"relevant", "irrelevant", "noise", "inclusion"};
    const long D = coding->columns, width = split->sparse ? 4 : 3;
    const char **names = COF_NEW(arena, const char *, D);
    double *key = cof_doubles(arena, D);
    long *order = COF_NEW(arena, long, D);
    COF_TRY(cof_table_new(arena, "selection", D, names, width, table));
    for (long j = 0; j < width; j++) table->column_names[j] = headings[j];
    for (long c = 0; c < D; c++)
        key[c] = split->total[c] > 0 ? -split->relevant[c] / split->total[c] : 1;
    cof_sort_order(D, key, order);
    table->id_name = "column";
    for (table->rows = 0; table->rows < D && key[order[table->rows]] <= 0; table->rows++) {
        const long c = order[table->rows];
        double *row = table->values + table->rows * width;
        names[table->rows] = coding->column_names[c];
        row[0] = split->relevant[c] / split->total[c];
        row[1] = (split->structured[c] - split->relevant[c]) / split->total[c];
        row[2] = (split->total[c] - split->structured[c]) / split->total[c];
        if (split->sparse) row[3] = split->inclusion[c];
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
    column_split own, other;
    COF_TRY(split_view(&scratch, fit, from, target, &own));
    COF_TRY(split_view(&scratch, fit, target, from, &other));
    const long columns = fit->coding.of[target].columns;
    const double total = cof_sum(columns, other.total);
    const double untold = cof_sum(columns, other.structured) - cof_sum(columns, other.relevant);
    selection->ambiguous = total > 0 ? untold / total : 0;
    if (cof_sum(fit->coding.of[from].columns, own.relevant) == 0)
        cof_warn(fit->context, "'%s' and '%s' share no latent dimension, so no column is relevant",
                 fit->model->slots[from].name, fit->model->slots[target].name);
    return rank_columns(arena, &fit->coding.of[from], &own, &selection->columns);
}
