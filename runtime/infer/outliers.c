#include "runtime/infer/outliers.h"

#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"

#include <math.h>

/* In standard deviations of the noise. One in 1,000 of Student's own draws is so far out, at 4
 * degrees of freedom. */
static const double GROSS = 6;

static cof_status drop_from_node(cof_arena *arena, const cof_map *map, const cof_points *points,
                                 cof_block *block)
{
    COF_SCRATCH(scratch, arena->context);
    const long cells = points->count * map->node.D;
    double *f = cof_doubles(&scratch, cells), *noise = cof_doubles(&scratch, cells);
    double *Y = cof_copy_doubles(arena, block->values, cells);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_map_at(map, arena->context, points, f, NULL));
    cof_map_moments(map, NULL, 0, points->count, f, noise);
    for (long i = 0; i < cells; i++)
        if (cof_square(Y[i] - f[i]) > GROSS * GROSS * noise[i]) Y[i] = NAN;
    *block = (cof_block){.values = Y, .complete = cof_all_finite(cells, Y)};
    return COF_OK;
}

cof_status cof_drop_outliers(cof_arena *arena, const cof_fit *fit, const long *rows,
                             cof_data *subset)
{
    const long Q = fit->model->dimension_count;
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map || !cof_map_is_robust(map) || !cof_node_block(&map->node, subset)->values)
            continue;
        COF_SCRATCH(scratch, fit->context);
        const cof_data before = *subset;
        double *X = cof_doubles(&scratch, before.rows * Q);
        COF_TRY(cof_arena_status(&scratch));
        for (long n = 0; n < before.rows; n++) cof_copy(Q, fit->mean + rows[n] * Q, X + n * Q);
        COF_TRY(cof_batch_of(arena, &before, 0, before.rows, COF_NONE, subset)); /* new blocks */
        const cof_points points = {.data = subset, .count = subset->rows, .mean = X};
        COF_TRY(
            drop_from_node(arena, map, &points, (cof_block *)cof_node_block(&map->node, subset)));
    }
    return COF_OK;
}
