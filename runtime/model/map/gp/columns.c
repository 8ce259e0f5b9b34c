#include "runtime/model/map/gp/columns.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/data/gaps.h"

#include <math.h>

static cof_status find_groups(cof_columns *columns, cof_arena *arena, long N, const double *Y)
{
    cof_patterns patterns;
    COF_TRY(cof_column_patterns(arena, N, (cof_gapped){columns->D, columns->complete ? NULL : Y},
                                &patterns));
    columns->order = patterns.order;
    columns->complete = patterns.complete;
    columns->group_count = patterns.count;
    for (long g = 0; g < patterns.count; g++) {
        const long width = patterns.first[g + 1] - patterns.first[g];
        columns->groups[g] = (cof_column_group){patterns.first[g], width, width};
    }
    return COF_OK;
}

/* With YY' = U diag(s) U' over the rows that are present, the root is U diag(sqrt s). */
static cof_status take_root(cof_columns *columns, const cof_setup *setup, const cof_rows *all)
{
    COF_SCRATCH(scratch, setup->arena->context);
    long *present = COF_NEW(&scratch, long, all->count);
    COF_TRY(cof_arena_status(&scratch));
    const long n = cof_columns_present(columns, all, present), D = columns->D;
    if (D <= n) return COF_OK;
    double *buffer = cof_doubles(&scratch, columns->complete ? 0 : n * D);
    double *gram = cof_doubles(&scratch, n * n), *values = cof_doubles(&scratch, n);
    double *root = cof_doubles(setup->arena, all->count * n);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_arena_status(setup->arena));

    cof_syrk(COF_N, n, D, 1, cof_columns_values(columns, all, n, present, buffer), 0, gram);
    if (!cof_eigen(n, gram, values)) return COF_OK; /* the view's own columns will do */
    for (long j = 0; j < n; j++)
        for (long i = 0; i < n; i++)
            root[present[i] * n + j] = gram[j * n + i] * sqrt(fmax(values[j], 0));
    columns->root = root;
    columns->width = columns->groups[0].width = n;
    return COF_OK;
}

/* Groups that hold for any rows: one if only whole rows can be missing, or else one a column. */
static void assume_groups(cof_columns *columns, bool apart)
{
    columns->group_count = apart ? columns->D : 1;
    for (long d = 0; d < columns->D; d++) columns->order[d] = d;
    const long width = columns->D / columns->group_count;
    for (long g = 0; g < columns->group_count; g++)
        columns->groups[g] = (cof_column_group){g, width, width};
}

cof_status cof_columns_init(cof_columns *columns, const cof_setup *setup)
{
    const cof_block *block = cof_node_block(setup->node, setup->data);
    const cof_context *context = setup->arena->context;
    const long N = setup->data->rows, D = setup->node->D;
    *columns = (cof_columns){.D = D,
                             .width = D,
                             .groups = COF_NEW(setup->arena, cof_column_group, D),
                             .order = COF_NEW(setup->arena, long, D),
                             .complete = block->complete};
    COF_TRY(cof_arena_status(setup->arena));
    const bool is_normal = setup->node->spec->family->is_gaussian;
    if (!is_normal || setup->is_sample) {
        const long gaps = setup->node->coding->of[setup->node->spec->view].missing_cells;
        assume_groups(columns, !is_normal || (!block->complete && gaps > 0));
        return COF_OK;
    }
    COF_TRY(find_groups(columns, setup->arena, N, block->values));
    if (columns->group_count > 1 || context->ranks || !block->values ||
        setup->node->spec->noise != COF_NOISE_ISOTROPIC)
        return COF_OK;
    return take_root(columns, setup, &(cof_rows){.count = N, .y = block->values});
}

cof_status cof_columns_unreduced(const cof_columns *columns, cof_arena *arena, cof_columns *plain)
{
    *plain = *columns;
    if (!columns->root) return COF_OK;
    plain->root = NULL;
    plain->width = columns->D;
    plain->groups = COF_NEW(arena, cof_column_group, 1);
    COF_TRY(cof_arena_status(arena));
    plain->groups[0] = (cof_column_group){0, columns->D, columns->D};
    return COF_OK;
}

bool cof_columns_observed(const cof_columns *columns, const cof_rows *rows, long n, long group)
{
    return columns->complete ||
           !isnan(rows->y[n * columns->D + columns->order[columns->groups[group].first]]);
}

long cof_columns_present(const cof_columns *columns, const cof_rows *rows, long *present)
{
    long count = 0;
    for (long n = 0; n < rows->count; n++) {
        long g = 0;
        while (g < columns->group_count && !cof_columns_observed(columns, rows, n, g)) g++;
        if (g < columns->group_count) present[count++] = n;
    }
    return count;
}

const double *cof_columns_values(const cof_columns *columns, const cof_rows *rows, long count,
                                 const long *listed, double *buffer)
{
    const long width = columns->width;
    const double *Y = columns->root ? columns->root + rows->first * width : rows->y;
    if (columns->complete) return Y;
    for (long i = 0; i < count; i++) {
        for (long j = 0; j < width; j++) {
            const double y = Y[listed[i] * width + (columns->root ? j : columns->order[j])];
            buffer[i * width + j] = isnan(y) ? 0 : y;
        }
    }
    return buffer;
}
