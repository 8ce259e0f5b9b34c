#include "runtime/data/subset.h"

#include "runtime/base/random.h"
#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"
#include "runtime/data/exposure.h"
#include "runtime/data/layout.h"
#include "runtime/io/stored.h"

static cof_status copy_slot(cof_arena *arena, const cof_data *data, long s, long count,
                            const long *rows, cof_slot_data *subset)
{
    const cof_slot *slot = &data->coding->slots[s];
    const cof_slot_coding *coding = &data->coding->of[s];
    const cof_slot_data *all = &data->of[s];
    cof_block *blocks = COF_NEW(arena, cof_block, cof_max(slot->cut_count, 1));
    long *group = all->group ? COF_NEW(arena, long, count) : NULL;
    COF_TRY(cof_arena_status(arena));
    *subset = (cof_slot_data){.blocks = blocks, .group = group, .group_count = all->group_count};
    for (long n = 0; group && n < count; n++) group[n] = all->group[rows[n]];
    for (long i = 0; i < slot->cut_count; i++) {
        if (!all->blocks[i].values) continue;
        const long D = coding->layouts[i].width;
        double *values = cof_doubles(arena, count * D);
        COF_TRY(cof_arena_status(arena));
        for (long n = 0; n < count; n++)
            cof_copy(D, all->blocks[i].values + rows[n] * D, values + n * D);
        blocks[i] = (cof_block){.values = values, .complete = all->blocks[i].complete};
        cof_block_measure(coding, &slot->cuts[i], &coding->layouts[i], count, &blocks[i]);
        COF_TRY(cof_block_expose(arena, coding, &slot->cuts[i], &coding->layouts[i], count,
                                 &blocks[i]));
    }
    return COF_OK;
}

static cof_status read_slot(cof_arena *arena, const cof_data *data, long s, long count,
                            const long *rows, cof_slot_data *subset)
{
    long *in_file = data->in_file ? COF_NEW(arena, long, count) : NULL;
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; in_file && n < count; n++) in_file[n] = data->in_file[rows[n]];
    cof_table table;
    COF_TRY(cof_table_subset(arena, data->of[s].stored, count, in_file ? in_file : rows, &table));
    return cof_slot_code(arena, data->coding, s, &table, true, subset);
}

static cof_status take_rows(cof_arena *arena, const cof_data *data, long count, const long *rows,
                            bool leave_stored, cof_data *subset)
{
    cof_slot_data *of = COF_NEW(arena, cof_slot_data, data->coding->slot_count);
    const char **ids = data->ids ? COF_NEW(arena, const char *, count) : NULL;
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; ids && n < count; n++) ids[n] = data->ids[rows[n]];
    for (long s = 0; s < data->coding->slot_count; s++) {
        if (data->of[s].stored && leave_stored)
            of[s] = data->of[s];
        else
            COF_TRY(
                (data->of[s].stored ? read_slot : copy_slot)(arena, data, s, count, rows, &of[s]));
    }
    *subset = (cof_data){.coding = data->coding,
                         .rows = count,
                         .total_rows = count,
                         .ids = ids,
                         .of = of,
                         .in_file = leave_stored ? rows : NULL};
    return COF_OK;
}

cof_status cof_data_subset(cof_arena *arena, const cof_data *data, long count, const long *rows,
                           cof_data *subset)
{
    return take_rows(arena, data, count, rows, false, subset);
}

static void inherit(const cof_data *data, const cof_data *part)
{
    for (long s = 0; s < data->coding->slot_count; s++) {
        for (long i = 0; i < data->coding->slots[s].cut_count; i++) {
            cof_block *own = (cof_block *)&part->of[s].blocks[i]; /* take_rows made it */
            own->complete = data->of[s].blocks[i].complete;
            own->log_jacobian = data->of[s].blocks[i].log_jacobian;
        }
    }
}

cof_status cof_data_share(cof_arena *arena, const cof_data *data, long count, const long *rows,
                          bool leave_stored, cof_data *share)
{
    COF_TRY(take_rows(arena, data, count, rows, leave_stored, share));
    inherit(data, share);
    share->total_rows = data->total_rows;
    return COF_OK;
}

cof_status cof_data_sample(cof_arena *arena, const cof_data *data, long most, cof_data *sample,
                           const long **index)
{
    const long N = data->rows;
    const long count = data->total_rows <= most ? N : cof_max(1, most * N / data->total_rows);
    long *rows = COF_NEW(arena, long, count);
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(0, 0);
    for (long n = 0; n < count; n++) rows[n] = cof_random_in_run(&random, N, count, n);
    *index = rows;
    COF_TRY(cof_data_subset(arena, data, count, rows, sample));
    inherit(data, sample);
    double total = (double)count;
    cof_sum_ranks(arena->context, 1, &total);
    sample->total_rows = (long)total;
    return COF_OK;
}

cof_status cof_data_scan(cof_context *context, const cof_data *data, long count,
                         cof_data_visitor *visit, void *closure)
{
    for (long i = 0; i < count; i++) {
        COF_SCRATCH(scratch, context);
        const long first = i * data->rows / count, size = (i + 1) * data->rows / count - first;
        const long *index = cof_row_range(&scratch, first, size);
        cof_data piece;
        COF_TRY(cof_arena_status(&scratch));
        COF_TRY(cof_data_subset(&scratch, data, size, index, &piece));
        COF_TRY(visit(closure, &piece, index));
    }
    return COF_OK;
}
