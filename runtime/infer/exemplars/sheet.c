#include "runtime/infer/exemplars/sheet.h"

#include "runtime/base/vector.h"
#include "runtime/model/layers.h"

#include <math.h>

cof_status cof_sheet_open(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                          const bool *taken, bool with_variance, cof_sheet *sheet)
{
    const long nodes = fit->model->node_count, A = exemplars->count;
    *sheet = (cof_sheet){.context = fit->context,
                         .exemplars = exemplars,
                         .maps = COF_NEW(arena, const cof_map *, nodes),
                         .offset = COF_NEW(arena, long, nodes + 1),
                         .inputs = COF_NEW(arena, double *, nodes)};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < nodes; s++) {
        const cof_map *map = fit->maps[s];
        if (!taken[s] || map->node.D == 0) continue;
        double *inputs = sheet->inputs[sheet->node_count] = cof_doubles(arena, map->node.K + 2);
        COF_TRY(cof_arena_status(arena));
        inputs[map->node.K] = NAN; /* equal to nothing, so the first focus evaluates the node */
        sheet->maps[sheet->node_count++] = map;
        sheet->offset[sheet->node_count] = sheet->width += map->node.D;
    }
    sheet->column = COF_NEW(arena, long, sheet->width);
    sheet->work = cof_doubles(arena, 3 * sheet->width);
    sheet->mean = cof_doubles(arena, A * sheet->width);
    sheet->variance = with_variance ? cof_doubles(arena, A * sheet->width) : NULL;
    COF_TRY(cof_arena_status(arena));
    for (long p = 0; p < sheet->node_count; p++)
        for (long d = 0; d < sheet->maps[p]->node.D; d++)
            sheet->column[sheet->offset[p] + d] = cof_map_column(sheet->maps[p], d);
    return COF_OK;
}

void cof_sheet_unaverage(cof_sheet *sheet)
{
    sheet->spread[0] = sheet->spread[1] = NULL;
    for (long p = 0; p < sheet->node_count; p++) sheet->inputs[p][sheet->maps[p]->node.K] = NAN;
}

cof_status cof_sheet_average(cof_arena *arena, const cof_fit *fit, long target, cof_sheet *sheet)
{
    const cof_exemplars *exemplars = sheet->exemplars;
    const long A = exemplars->count, Q = fit->model->dimension_count;
    const long V = cof_view_count(fit->model);
    const double *relevance = NULL;
    double *mean = cof_copy_doubles(arena, exemplars->mean, A * Q);
    double *variance = cof_copy_doubles(arena, exemplars->variance, A * Q);
    COF_TRY(cof_fit_relevance(arena, fit, &relevance));
    cof_sheet_unaverage(sheet);
    sheet->shared = 0;
    for (long q = 0; q < Q; q++) {
        bool own = !cof_model_is_deep(fit->model); /* where a view's own layer has shared parents */
        for (long v = 0; v < V; v++)
            own &= (relevance[q * V + v] > COF_DEFAULT_THRESHOLD) == (v == target);
        sheet->shared += !own && relevance[q * V + target] > COF_DEFAULT_THRESHOLD;
        if (!own) continue;
        double centre = 0, spread = 0;
        for (long i = q; i < A * Q; i += Q) centre += mean[i] / (double)A;
        for (long i = q; i < A * Q; i += Q)
            spread += (cof_square(mean[i] - centre) + variance[i]) / (double)A;
        for (long i = q; i < A * Q; i += Q) {
            mean[i] = centre;
            variance[i] = spread;
        }
        sheet->spread[0] = mean;
        sheet->spread[1] = variance;
    }
    return COF_OK;
}

/* Replaces a normal node's means [A,D], and adds to its variances how far they moved. */
static cof_status average_node(const cof_sheet *sheet, const cof_map *map, cof_points points,
                               double *mean, double *variance)
{
    COF_SCRATCH(scratch, sheet->context);
    const long cells = points.count * map->node.D;
    const double *own = cof_copy_doubles(&scratch, mean, cells);
    COF_TRY(cof_arena_status(&scratch));
    points.mean = sheet->spread[0];
    points.variance = sheet->spread[1];
    COF_TRY(cof_map_at(map, sheet->context, &points, mean, NULL));
    for (long i = 0; variance && i < cells; i++) variance[i] += cof_square(own[i] - mean[i]);
    return COF_OK;
}

/* Means are averaged over each exemplar's posterior. Variances are taken at its centre: averaging
 * them would cost a gp map M^2 for every cell. */
static cof_status evaluate_node(cof_sheet *sheet, long p, const cof_data *data, long n)
{
    COF_SCRATCH(scratch, sheet->context);
    const cof_map *map = sheet->maps[p];
    const long A = sheet->exemplars->count, D = map->node.D;
    const bool needs_variance = sheet->variance || map->likelihood.family->support != COF_NUMBERS;
    double *mean = cof_doubles(&scratch, A * D);
    double *variance = needs_variance ? cof_doubles(&scratch, A * D) : NULL;
    COF_TRY(cof_arena_status(&scratch));
    cof_points points;
    COF_TRY(cof_exemplars_at(&scratch, sheet->exemplars, data, n, &points));
    cof_points centres = points;
    centres.variance = NULL;
    if (variance) COF_TRY(cof_map_at(map, sheet->context, &centres, mean, variance));
    COF_TRY(cof_map_at(map, sheet->context, &points, mean, NULL));
    if (sheet->spread[0] && map->likelihood.family->support == COF_NUMBERS)
        COF_TRY(average_node(sheet, map, points, mean, variance));
    const cof_likelihood own = cof_map_likelihood(map, data, n);
    for (long a = 0; a < A; a++) {
        const long at = a * sheet->width + sheet->offset[p];
        if (variance) cof_likelihood_moments(&own, mean + a * D, variance + a * D);
        cof_copy(D, mean + a * D, sheet->mean + at);
        if (sheet->variance) cof_copy(D, variance + a * D, sheet->variance + at);
    }
    return COF_OK;
}

cof_status cof_sheet_focus(cof_sheet *sheet, const cof_data *data, long n, bool *changed)
{
    if (changed) *changed = false;
    for (long p = 0; p < sheet->node_count; p++) {
        const cof_node *node = &sheet->maps[p]->node;
        double *last = sheet->inputs[p];
        const double *offsets = cof_node_offsets(node, data), offset = offsets ? offsets[n] : 0;
        bool same = last[node->K] == 0 && last[node->K + 1] == offset;
        last[node->K + 1] = offset;
        same &= !cof_layers_take_input(node->model, COF_NONE);
        if (same && node->spec->input_count == 0) continue;

        COF_SCRATCH(scratch, sheet->context);
        double *now = cof_doubles(&scratch, node->K + 1);
        COF_TRY(cof_arena_status(&scratch));
        cof_node_arguments(node, data, n, 1, sheet->exemplars->mean, now);
        for (long k = 0; k < node->K; k++) same &= now[k] == last[k];
        if (same) continue;
        cof_copy(node->K + 1, now, last);
        COF_TRY(evaluate_node(sheet, p, data, n));
        if (changed) *changed = true;
    }
    return COF_OK;
}

long cof_sheet_cells(const cof_sheet *sheet, const cof_data *data, long n, double *y)
{
    long observed = 0;
    for (long p = 0; p < sheet->node_count; p++) {
        const cof_map *map = sheet->maps[p];
        const double *values = cof_node_block(&map->node, data)->values;
        const double *row = values ? values + n * cof_map_full_width(map) : NULL;
        for (long j = sheet->offset[p]; j < sheet->offset[p + 1]; j++) {
            y[j] = row ? row[sheet->column[j]] : NAN;
            observed += !isnan(y[j]);
        }
    }
    return observed;
}
