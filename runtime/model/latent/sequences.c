#include "runtime/model/latent/sequences.h"

#include "runtime/base/vector.h"

#include <math.h>

static cof_status check_times(cof_context *context, const cof_latent *latent, const cof_data *data,
                              long K)
{
    const cof_slot *slots = data->coding->slots;
    const double *time = data->of[latent->node.inputs[0]].blocks[0].values;
    if (K == 0)
        return COF_FAIL(context,
                        "input '%s' is the same in every row, so it cannot order the rows for the "
                        "gp prior of '%s'; give each row its time",
                        slots[latent->node.inputs[0]].name, latent->name);
    const bool lacks_groups = latent->node.by != COF_NONE && !data->of[latent->node.by].group;
    if (!time || lacks_groups)
        return COF_FAIL(context, "the gp prior of '%s' needs input '%s'; give its table too",
                        latent->name, slots[time ? latent->node.by : latent->node.inputs[0]].name);
    for (long i = 0; i < data->rows * K; i++)
        if (isnan(time[i]))
            return COF_FAIL(context, "input '%s' has no value for row '%s'; give each row its time",
                            slots[latent->node.inputs[0]].name, data->ids[i / K]);
    return COF_OK;
}

cof_status cof_sequences_find(cof_arena *arena, const cof_latent *latent, const cof_data *data,
                              cof_sequences *sequences)
{
    const long N = data->rows, K = data->coding->of[latent->node.inputs[0]].layouts[0].width;
    COF_TRY(check_times(arena->context, latent, data, K));
    const double *time = data->of[latent->node.inputs[0]].blocks[0].values;
    const long *group = latent->node.by == COF_NONE ? NULL : data->of[latent->node.by].group;
    const long count = group ? data->of[latent->node.by].group_count : 1;
    *sequences = (cof_sequences){.count = count,
                                 .K = K,
                                 .first = COF_NEW(arena, long, count + 1),
                                 .row = COF_NEW(arena, long, N),
                                 .time = cof_doubles(arena, N * K)};
    COF_SCRATCH(scratch, arena->context);
    double *keys = cof_doubles(&scratch, N);
    long *order = COF_NEW(&scratch, long, N), *length = COF_NEW(&scratch, long, count);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_arena_status(&scratch));

    for (long n = 0; n < N; n++) {
        keys[n] = time[n * K];
        length[group ? group[n] : 0]++;
    }
    for (long s = 0; s < count; s++) {
        sequences->first[s + 1] = sequences->first[s] + length[s];
        sequences->longest = cof_max(sequences->longest, length[s]);
    }
    cof_sort_order(N, keys, order);
    for (long i = 0; i < N; i++) {
        const long n = order[i], s = group ? group[n] : 0;
        const long place = sequences->first[s + 1] - length[s]--;
        sequences->row[place] = n;
        cof_copy(K, time + n * K, sequences->time + place * K);
    }
    return COF_OK;
}
