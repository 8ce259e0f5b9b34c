#include "runtime/trainer/partition.h"

#include "runtime/base/vector.h"
#include "runtime/io/stored.h"
#include "runtime/model/latent/density.h"

/* The input whose groups must stay whole, or COF_NONE. */
static cof_status find_grouping(cof_context *context, const cof_model *model, long *by)
{
    *by = COF_NONE;
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        if (!cof_priors[l->prior].is_timed) continue;
        if (l->node.by == COF_NONE || (*by != COF_NONE && *by != l->node.by))
            return COF_FAIL(context,
                            "the gp prior of '%s' ties all rows together, so they cannot be spread "
                            "over ranks; give every gp prior the same 'by', or fit in one process",
                            l->name);
        *by = l->node.by;
    }
    return COF_OK;
}

/* The longest sequence that is left goes to the rank that has fewest rows. */
static cof_status partition_groups(cof_arena *arena, const cof_data *data, long by,
                                   cof_ranks *ranks)
{
    const cof_slot_data *groups = &data->of[by];
    const long G = groups->group_count;
    if (G < ranks->count)
        return COF_FAIL(arena->context,
                        "input '%s' has %ld sequences, and each stays on one rank; use at most %ld "
                        "ranks",
                        data->coding->slots[by].name, G, G);
    COF_SCRATCH(scratch, arena->context);
    double *length = cof_doubles(&scratch, G), *load = cof_doubles(&scratch, ranks->count);
    long *order = COF_NEW(&scratch, long, G), *holder = COF_NEW(&scratch, long, G);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < data->rows; n++) length[groups->group[n]]++;
    cof_sort_order(G, length, order);
    for (long i = G - 1; i >= 0; i--) {
        long *lightest = &holder[order[i]];
        for (long rank = 1; rank < ranks->count; rank++)
            if (load[rank] < load[*lightest]) *lightest = rank;
        load[*lightest] += length[order[i]];
    }
    long *rows = COF_NEW(arena, long, (long)load[ranks->rank]);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < data->rows; n++)
        if (holder[groups->group[n]] == ranks->rank) rows[ranks->rows++] = n;
    ranks->row = rows;
    return COF_OK;
}

cof_status cof_partition_rows(cof_arena *arena, const cof_model *model, const cof_data *data,
                              cof_ranks *ranks)
{
    const long N = ranks->total_rows = data->rows, first = N * ranks->rank / ranks->count;
    long by = COF_NONE;
    ranks->rows = 0;
    COF_TRY(find_grouping(arena->context, model, &by));
    if (by != COF_NONE) return partition_groups(arena, data, by, ranks);
    if (N < 2L * ranks->count)
        return COF_FAIL(arena->context, "%ld rows are too few for %d ranks; use fewer ranks", N,
                        ranks->count);
    ranks->rows = N * (ranks->rank + 1) / ranks->count - first;
    ranks->row = cof_row_range(arena, first, ranks->rows);
    return cof_arena_status(arena);
}
