#include "driver/compare/folds.h"

#include "runtime/base/random.h"
#include "runtime/base/vector.h"

#include <math.h>

/* The errors along a lone series are summed in this many stretches for their standard error. */
enum { STRETCHES = 10 };

/* A stable sort of rows [count] by numbers [N] or else by indices [N]. Gaps come last. */
static cof_status sort_rows(cof_context *context, const double *numbers, const long *indices,
                            long count, long *rows)
{
    if (!numbers && !indices) return COF_OK;
    COF_SCRATCH(scratch, context);
    double *keys = cof_doubles(&scratch, count);
    long *order = COF_NEW(&scratch, long, count);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < count; i++) {
        keys[i] = numbers ? numbers[rows[i]] : (double)indices[rows[i]];
        if (isnan(keys[i])) keys[i] = INFINITY;
    }
    cof_sort_order(count, keys, order);
    for (long i = 0; i < count; i++) order[i] = rows[order[i]];
    for (long i = 0; i < count; i++) rows[i] = order[i];
    return COF_OK;
}

cof_status order_in_time(cof_context *context, const ordering *order, long count, long *rows)
{
    COF_TRY(sort_rows(context, order->time, NULL, count, rows));
    return sort_rows(context, NULL, order->sequence, count, rows);
}

static long root_of(long *parent, long n)
{
    while (parent[n] != n) n = parent[n] = parent[parent[n]];
    return n;
}

/* Rows that share a sequence or a group, directly or through others, are one cluster. */
static cof_status find_clusters(cof_arena *arena, const ordering *order, split *made)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = order->rows;
    long *parent = COF_NEW(&scratch, long, N), *first = COF_NEW(&scratch, long, N);
    made->cluster = COF_NEW(arena, long, N);
    if (scratch.failed || arena->failed) return COF_FAULT;
    for (long n = 0; n < N; n++) parent[n] = n;
    const long *const ties[] = {order->sequence, order->group};
    for (long t = 0; t < COF_COUNT(ties); t++) {
        for (long n = N - 1; ties[t] && n >= 0; n--)
            if (ties[t][n] >= 0) first[ties[t][n]] = n;
        for (long n = 0; ties[t] && n < N; n++) {
            if (ties[t][n] < 0) continue;
            const long one = root_of(parent, n), other = root_of(parent, first[ties[t][n]]);
            parent[cof_max(one, other)] = cof_min(one, other);
        }
    }
    made->cluster_count = 0;
    for (long n = 0; n < N; n++) {
        const long root = root_of(parent, n);
        made->cluster[n] = root == n ? made->cluster_count++ : made->cluster[root];
    }
    made->unit = order->group ? "groups" : order->sequence ? "sequences" : "rows";
    return COF_OK;
}

static bool has_lone_series(const ordering *order, const split *made)
{
    if (!order->sequence && !order->group) return order->time != NULL;
    long only = -1;
    for (long n = 0; n < order->rows; n++) {
        if (made->fold[n] == ALWAYS_TRAINED) continue;
        if (only >= 0 && made->cluster[n] != only) return false;
        only = made->cluster[n];
    }
    return order->sequence || order->time;
}

/* Numbers the held-out rows by which of `count` equal stretches of time they fall in. */
static cof_status cut_stretches(cof_context *context, const ordering *order, const long *fold,
                                long count, long *stretch)
{
    COF_SCRATCH(scratch, context);
    long *rows = COF_NEW(&scratch, long, order->rows), held = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < order->rows; n++)
        if (fold[n] != ALWAYS_TRAINED) rows[held++] = n;
    COF_TRY(order_in_time(context, order, held, rows));
    for (long i = 0; i < held; i++) stretch[rows[i]] = i * count / held;
    return COF_OK;
}

static cof_status cluster_by_stretch(cof_context *context, const ordering *order, split *made)
{
    for (long n = 0; n < order->rows; n++) made->cluster[n] = 0;
    made->cluster_count = STRETCHES;
    made->unit = "stretches of time";
    return cut_stretches(context, order, made->fold, STRETCHES, made->cluster);
}

cof_status split_as_given(cof_arena *arena, const ordering *order, long count, long *fold,
                          split *made)
{
    *made = (split){.fold_count = count, .fold = fold};
    COF_TRY(find_clusters(arena, order, made));
    return has_lone_series(order, made) ? cluster_by_stretch(arena->context, order, made) : COF_OK;
}

/* Shuffles the clusters, and gives each, the largest first, to the fold that has fewest rows. */
static cof_status deal_clusters(cof_context *context, long N, const double *labels, uint64_t seed,
                                split *made)
{
    COF_SCRATCH(scratch, context);
    const long C = made->cluster_count;
    long *turn = COF_NEW(&scratch, long, C), *fold = COF_NEW(&scratch, long, C);
    double *minus_size = cof_doubles(&scratch, C), *load = cof_doubles(&scratch, made->fold_count);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < N; n++) minus_size[made->cluster[n]]--;
    cof_random random = cof_random_seeded(seed, 0);
    cof_random_order(&random, C, turn);
    COF_TRY(sort_rows(context, C == N ? labels : minus_size, NULL, C, turn));
    for (long i = 0; i < C; i++) {
        long lightest = 0;
        for (long f = 1; f < made->fold_count; f++)
            if (load[f] < load[lightest]) lightest = f;
        fold[turn[i]] = lightest;
        load[lightest] -= minus_size[turn[i]];
    }
    for (long n = 0; n < N; n++) made->fold[n] = fold[made->cluster[n]];
    return COF_OK;
}

cof_status split_at_random(cof_arena *arena, const ordering *order, const double *labels,
                           long count, uint64_t seed, split *made)
{
    *made = (split){.fold = COF_NEW(arena, long, order->rows)};
    COF_TRY(cof_arena_status(arena));
    COF_TRY(find_clusters(arena, order, made));
    const bool series = !order->group && has_lone_series(order, made);
    made->fold_count = cof_min(count, series ? order->rows : made->cluster_count);
    if (made->fold_count < 2)
        return COF_FAIL(arena->context,
                        "folds need at least two %s, and there is one; give more, or use --test",
                        series ? "rows" : made->unit);
    if (!series) return deal_clusters(arena->context, order->rows, labels, seed, made);
    COF_TRY(cut_stretches(arena->context, order, made->fold, made->fold_count, made->fold));
    return cluster_by_stretch(arena->context, order, made);
}
