#include "driver/compare/neighbours.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { BLOCK = 64 };

static void keep_nearest(long N, const double *distances, long K, long *row, double *distance)
{
    cof_fill(K, INFINITY, distance);
    for (long n = 0; n < N; n++) {
        long at = K;
        for (; at > 0 && distances[n] < distance[at - 1]; at--) {
            if (at == K) continue;
            distance[at] = distance[at - 1];
            row[at] = row[at - 1];
        }
        if (at == K) continue;
        distance[at] = distances[n];
        row[at] = n;
    }
}

/* With m the mask of an asked row a, sum_d m_d (a_d - x_d)^2 = |a|^2 - 2 a'x + m'(x * x). */
cof_status find_neighbours(cof_arena *arena, const matrix *known, const matrix *asked, long K,
                           neighbours *found)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = known->rows, D = known->width;
    K = cof_min(K, N);
    *found =
        (neighbours){K, COF_NEW(arena, long, asked->rows *K), cof_doubles(arena, asked->rows * K)};
    double *squares = cof_doubles(&scratch, N * D), *distances = cof_doubles(&scratch, BLOCK * N);
    double *cells = cof_doubles(&scratch, BLOCK * D), *mask = cof_doubles(&scratch, BLOCK * D);
    if (scratch.failed || arena->failed) return COF_FAULT;
    for (long i = 0; i < N * D; i++) squares[i] = cof_square(known->values[i]);
    for (long first = 0; first < asked->rows; first += BLOCK) {
        const long count = cof_min(BLOCK, asked->rows - first);
        for (long i = 0; i < count * D; i++) {
            const double value = asked->values[first * D + i];
            mask[i] = !isnan(value);
            cells[i] = isnan(value) ? 0 : value;
        }
        for (long i = 0; i < count; i++)
            cof_fill(N, cof_dot(D, cells + i * D, cells + i * D), distances + i * N);
        cof_gemm(COF_N, COF_T, count, N, D, -2, cells, known->values, 1, distances);
        cof_gemm(COF_N, COF_T, count, N, D, 1, mask, squares, 1, distances);
        for (long i = 0; i < count; i++)
            keep_nearest(N, distances + i * N, K, found->row + (first + i) * K,
                         found->distance + (first + i) * K);
    }
    return COF_OK;
}

double squared_distance(const matrix *rows, long one, long other)
{
    const double *a = rows->values + one * rows->width, *b = rows->values + other * rows->width;
    double sum = 0;
    for (long d = 0; d < rows->width; d++) sum += cof_square(a[d] - b[d]);
    return sum;
}

cof_status cheapest_path(cof_context *context, const path_costs *costs, long count,
                         const long *frames, long *chosen)
{
    COF_SCRATCH(scratch, context);
    const neighbours *near = costs->candidates;
    const long K = near->K;
    double *total = cof_doubles(&scratch, count * K); /* of the best path that ends there */
    long *before = COF_NEW(&scratch, long, count *K);
    COF_TRY(cof_arena_status(&scratch));
    for (long t = 0; t < count; t++)
        for (long k = 0; k < K; k++) {
            double least = t == 0 ? 0 : INFINITY;
            for (long j = 0; t > 0 && j < K; j++) {
                const double step = squared_distance(costs->targets, near->row[frames[t] * K + k],
                                                     near->row[frames[t - 1] * K + j]);
                const double cost = total[(t - 1) * K + j] + step / costs->step_scale;
                if (cost >= least) continue;
                least = cost;
                before[t * K + k] = j;
            }
            total[t * K + k] = least + near->distance[frames[t] * K + k] / costs->distance_scale;
        }
    long k = 0;
    for (long j = 1; j < K; j++)
        if (total[(count - 1) * K + j] < total[(count - 1) * K + k]) k = j;
    for (long t = count - 1; t >= 0; t--) {
        chosen[frames[t]] = near->row[frames[t] * K + k];
        k = before[t * K + k];
    }
    return COF_OK;
}
