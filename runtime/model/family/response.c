#include "runtime/model/family/response.h"

#include "runtime/base/moments.h"
#include "runtime/base/vector.h"

#include <math.h>

/* A Newton step from a rare column's mean overshoots, so its weight and its length are limited. */
static const double LEAST_WEIGHT = 0.05, LONGEST_STEP = 2;

static cof_status temper_columns(cof_arena *arena, const cof_node *node, long N, double *Y)
{
    double *cells = cof_doubles(arena, N);
    COF_TRY(cof_arena_status(arena));
    for (double *column = Y; column < Y + node->D; column++) {
        long count = 0;
        for (long i = 0; i < N * node->D; i += node->D)
            if (!isnan(column[i])) cells[count++] = column[i];
        if (count > 0) COF_TRY(node->spec->family->temper(arena->context, count, cells));
        count = 0;
        for (long i = 0; i < N * node->D; i += node->D)
            if (!isnan(column[i])) column[i] = cells[count++];
    }
    return COF_OK;
}

/* One Newton step for each cell, from the link of its column's mean. */
static void link_column(const cof_node *node, long N, long d, double mean, double *Y,
                        cof_response *response)
{
    const cof_family *family = node->spec->family;
    response->intercept[d] = family->link(mean);
    response->weight[d] =
        fmax(family->support == COF_RATES ? mean : mean * (1 - mean), LEAST_WEIGHT);
    for (long i = d; i < N * node->D; i += node->D) {
        const double step = (Y[i] - mean) / response->weight[d];
        if (!isnan(step))
            Y[i] = response->intercept[d] + fmax(-LONGEST_STEP, fmin(step, LONGEST_STEP));
    }
}

cof_status cof_response_of(cof_arena *arena, const cof_node *node, long N, const double *y,
                           cof_response *response)
{
    const cof_family *family = node->spec->family;
    const long D = node->D;
    if (!y) N = 0; /* a hidden block, whose unit is 1 */
    const bool as_they_are = family->support == COF_NUMBERS && !family->temper;
    double *Y = as_they_are ? NULL : cof_copy_doubles(arena, y, N * D);
    *response = (cof_response){as_they_are ? y : Y, cof_doubles(arena, D), cof_doubles(arena, D),
                               cof_doubles(arena, D), 1};
    COF_TRY(cof_arena_status(arena));
    if (family->temper) COF_TRY(temper_columns(arena, node, N, Y));
    cof_column_moments own;
    COF_TRY(cof_measure_columns(arena, N, D, response->Y, &own));
    cof_fill(D, 1, response->mean_square);
    cof_fill(D, 1, response->weight);
    if (family->support != COF_NUMBERS) {
        for (long d = 0; d < D; d++)
            link_column(node, N, d, (own.count[d] * own.mean[d] + 0.5) / (own.count[d] + 1), Y,
                        response);
        return COF_OK;
    }
    cof_copy(D, own.mean, response->intercept);
    for (long d = 0; d < D; d++)
        response->mean_square[d] = own.variance[d] + cof_square(own.mean[d]);
    const double squares = cof_dot(D, own.count, response->mean_square);
    if (squares > 0) response->unit = squares / cof_sum(D, own.count);
    return COF_OK;
}
