#include "runtime/align/features.h"

#include "runtime/base/vector.h"

#include <math.h>

enum { MOST_COMPONENTS = 48, FEWEST_COMPONENTS = 4, ROWS_PER_COMPONENT = 4, LANDMARKS = 300 };

/* Columns share one unit, since their sizes are geometry, unless a spread is beyond these multiples
 * of the median. */
static const double LARGEST_SPREAD = 4, SMALLEST_SPREAD = 0.01;

/* The modelled cells Y [N,D] in the data's units, with counts as log(1 + y) and gaps at the mean.
 */
static cof_status gather(cof_arena *arena, const cof_slot *slot, const cof_table *table, long *D,
                         double **Y)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = table->rows;
    cof_table copy = *table;
    cof_tables one = {N, table->ids, 1, &copy};
    cof_coding coding;
    cof_data data;
    COF_TRY(cof_coding_learn(&scratch, 1, slot, &one, &coding));
    COF_TRY(cof_data_code(&scratch, &coding, &one, false, &data));
    *D = 0;
    for (long cut = 0; cut < slot->cut_count; cut++) *D += coding.of->layouts[cut].width;
    double *column = *Y = cof_doubles(arena, N * *D);
    COF_TRY(cof_arena_status(arena));
    for (long cut = 0; cut < slot->cut_count; cut++) {
        const cof_layout *layout = &coding.of->layouts[cut];
        for (long d = 0; d < layout->width; d++, column++) {
            const long c = layout->column[d];
            for (long n = 0; n < N; n++) {
                double y = data.of->blocks[cut].values[n * layout->width + d];
                y = coding.of->center[c] + coding.of->scale[c] * y;
                column[n * *D] = slot->cuts[cut].content == COF_COUNTS ? log1p(y) : y;
            }
        }
    }
    cof_column_moments moments;
    COF_TRY(cof_measure_columns(&scratch, N, *D, *Y, &moments));
    for (long i = 0; i < N * *D; i++)
        if (isnan((*Y)[i])) (*Y)[i] = moments.mean[i % *D];
    return COF_OK;
}

static long most_components(long N)
{
    return cof_max(FEWEST_COMPONENTS, cof_min(MOST_COMPONENTS, N / ROWS_PER_COMPONENT));
}

static void make_shares(const cof_components *components)
{
    const double total = cof_sum(components->count, components->variance);
    if (total > 0) cof_scale(components->count, 1 / total, components->variance);
}

static cof_status in_one_unit(cof_arena *arena, long N, long D, const double *Y,
                              cof_components *components)
{
    COF_SCRATCH(scratch, arena->context);
    double *Z = cof_centred_copy(&scratch, N, D, Y);
    long *order = COF_NEW(&scratch, long, D);
    cof_column_moments moments;
    COF_TRY(cof_measure_columns(&scratch, N, D, Y, &moments));
    double *spread = moments.variance;
    for (long d = 0; d < D; d++) spread[d] = sqrt(spread[d]);
    cof_sort_order(D, spread, order);
    const double median = spread[order[D / 2]];
    for (long d = 0; d < D; d++) {
        const bool own = spread[d] < SMALLEST_SPREAD * median;
        spread[d] = own ? spread[d] : fmax(median, spread[d] / LARGEST_SPREAD);
    }
    for (long n = 0; n < N; n++)
        for (long d = 0; d < D; d++) Z[n * D + d] = spread[d] > 0 ? Z[n * D + d] / spread[d] : 0;
    COF_TRY(cof_principal(arena, N, D, Z, most_components(N), components));
    make_shares(components);
    return COF_OK;
}

cof_status cof_view_features_of(cof_arena *arena, const cof_slot *slot, const cof_table *table,
                                cof_view_features *features)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = table->rows;
    long D = 0;
    double *Y = NULL;
    *features = (cof_view_features){0};
    COF_TRY(gather(&scratch, slot, table, &D, &Y));
    if (D > 0) COF_TRY(in_one_unit(arena, N, D, Y, &features->plain));
    if (features->plain.count == 0)
        return COF_FAIL(arena->context, "the rows of %s are all alike, so they cannot be matched",
                        table->source);
    features->basis = features->plain;
    for (double *row = Y; row < Y + N * D; row += D) {
        const double length = sqrt(cof_dot(D, row, row));
        if (length > 0) cof_scale(D, 1 / length, row);
    }
    COF_TRY(in_one_unit(arena, N, D, Y, &features->profile));
    if (features->profile.count < 3) features->profile = features->plain; /* too little is left */
    return COF_OK;
}

cof_status cof_bend_basis(cof_arena *arena, long N, const cof_components *from,
                          cof_view_features *features)
{
    features->basis = *from;
    COF_TRY(cof_bent_components(arena, N, LANDMARKS, most_components(N), &features->basis));
    make_shares(&features->basis);
    return COF_OK;
}
