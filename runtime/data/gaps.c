#include "runtime/data/gaps.h"

#include "runtime/base/random.h"
#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool cof_same_gaps(long D, const double *a, const double *b)
{
    for (long d = 0; d < D; d++)
        if (!isnan(a[d]) != !isnan(b[d])) return false;
    return true;
}

long cof_list_cells(long D, const double *y, bool gaps, long *columns)
{
    long count = 0;
    for (long d = 0; d < D; d++) { /* with no branch for random gaps to defeat */
        columns[count] = d;
        count += !isnan(y[d]) != gaps;
    }
    return count;
}

typedef struct {
    long D;
    bool *observed; /* [N,D] */
} masks;

static int by_mask(const void *left, const void *right, void *closure)
{
    const masks *all = closure;
    const long a = *(const long *)left, b = *(const long *)right;
    const int order =
        memcmp(all->observed + b * all->D, all->observed + a * all->D, (size_t)all->D);
    return order ? order : (a > b) - (a < b);
}

cof_status cof_row_patterns(cof_arena *arena, long N, long count, const cof_gapped *matrices,
                            cof_patterns *patterns)
{
    long D = 0, distinct = 1;
    for (long i = 0; i < count; i++) {
        D += matrices[i].D;
        if (matrices[i].values) distinct = N;
    }
    masks all = {D, COF_NEW(arena, bool, distinct *D)};
    *patterns = (cof_patterns){.order = COF_NEW(arena, long, N),
                               .first = COF_NEW(arena, long, distinct + 1),
                               .observed = COF_NEW(arena, const bool *, distinct)};
    COF_TRY(cof_arena_status(arena));
    bool *cell = all.observed;
    for (long n = 0; n < distinct; n++)
        for (const cof_gapped *own = matrices; own < matrices + count; own++)
            for (long d = 0; d < own->D; d++)
                *cell++ = !own->values || !isnan(own->values[n * own->D + d]);
    patterns->complete = !memchr(all.observed, false, (size_t)(distinct * D));
    for (long n = 0; n < N; n++) patterns->order[n] = n;
    if (!patterns->complete) qsort_r(patterns->order, (size_t)N, sizeof(long), by_mask, &all);

    for (long i = 0; i < cof_min(N, distinct); i++) {
        const bool *observed = all.observed + patterns->order[i] * D;
        if (i > 0 && memcmp(patterns->observed[patterns->count - 1], observed, (size_t)D) == 0)
            continue;
        patterns->first[patterns->count] = i;
        patterns->observed[patterns->count++] = observed;
    }
    patterns->first[patterns->count] = N;
    return COF_OK;
}

/* Each row has a random number, and a column's key is the sum of those of its gaps. Like patterns
 * then have like keys, on every rank, and unlike ones do not. */
cof_status cof_column_patterns(cof_arena *arena, long N, cof_gapped matrix, cof_patterns *patterns)
{
    const cof_context *context = arena->context;
    const long D = matrix.D;
    double *keys = cof_doubles(arena, D);
    long *order = COF_NEW(arena, long, D);
    *patterns = (cof_patterns){.order = order, .first = COF_NEW(arena, long, D + 1)};
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(0, context->ranks ? (uint64_t)context->ranks->rank : 0);
    for (long n = 0; matrix.values && n < N; n++) {
        const double number = cof_random_uniform(&random);
        for (long d = 0; d < D; d++)
            if (isnan(matrix.values[n * D + d])) keys[d] += number;
    }
    cof_sum_ranks(context, D, keys);
    cof_sort_order(D, keys, order);
    for (long j = 0; j < D; j++)
        if (j == 0 || keys[order[j]] != keys[order[j - 1]]) patterns->first[patterns->count++] = j;
    patterns->first[patterns->count] = D;
    patterns->complete = cof_sum(D, keys) == 0;
    return COF_OK;
}
