#include "runtime/query/route.h"

#include "runtime/base/vector.h"
#include "runtime/query/timeline.h"

cof_status cof_route_starts(cof_ensemble *ensemble, const cof_data *data, double *mean)
{
    const long Q = ensemble->fit->model->dimension_count;
    for (long n = 0; n < data->rows; n++)
        COF_TRY(cof_ensemble_start(ensemble, data, n, mean + n * Q));
    return COF_OK;
}

cof_status cof_usual_interval(cof_arena *arena, const cof_time_fit *prior, double *interval)
{
    double *gap = cof_doubles(arena, prior->N);
    long *order = NULL, count = 0;
    COF_TRY(cof_training_order(arena, prior, &order));
    for (long i = 1; i < prior->N; i++) {
        gap[count] = prior->time[order[i] * prior->K] - prior->time[order[i - 1] * prior->K];
        count += gap[count] > 0 && prior->sequence[order[i]] == prior->sequence[order[i - 1]];
    }
    cof_sort_order(count, gap, order);
    *interval = count ? gap[order[count / 2]] : 1;
    return COF_OK;
}
