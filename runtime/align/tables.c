#include "runtime/align/tables.h"

#include "runtime/data/screen.h"
#include "runtime/io/index.h"

static cof_status index_rows(cof_index *index, const cof_table *table)
{
    long repeated = COF_NONE;
    COF_TRY(cof_index_add_all(index, table->rows, table->ids, &repeated));
    if (repeated == COF_NONE) return COF_OK;
    return COF_FAIL(index->arena->context, "%s: the id '%s' is repeated; give each row its own id",
                    cof_table_place(index->arena, table, repeated), table->ids[repeated]);
}

cof_status cof_unpaired_open(cof_arena *arena, const cof_model *model, cof_table *each,
                             bool by_position, cof_unpaired *unpaired)
{
    COF_SCRATCH(scratch, arena->context);
    const long shorter = each[1].rows < each[0].rows;
    const bool named = each[0].ids && each[1].ids;
    if (by_position && !named && (each[0].ids || each[1].ids || each[0].rows != each[1].rows))
        return COF_FAIL(arena->context,
                        "%s and %s can be paired neither by id nor by position; give both ids",
                        each[0].source, each[1].source);
    *unpaired = (cof_unpaired){.model = model,
                               .of = each,
                               .slot = {shorter, 1 - shorter},
                               .rows = {each[shorter].rows, each[1 - shorter].rows},
                               .known = COF_NEW(arena, long, each[shorter].rows)};
    cof_index index[2] = {{.arena = &scratch}, {.arena = &scratch}};
    for (long v = 0; v < 2; v++) {
        COF_TRY(cof_screen_shape(arena->context, &each[v]));
        if (!each[v].ids) each[v].ids = cof_counting_names(arena, each[v].rows);
        COF_TRY(cof_arena_status(arena));
        COF_TRY(index_rows(&index[v], &each[v]));
    }
    for (long i = 0; i < unpaired->rows[0]; i++) {
        const long same = cof_index_find(&index[1 - shorter], each[shorter].ids[i]);
        unpaired->known[i] = named || by_position ? same : COF_NONE;
        unpaired->known_count += unpaired->known[i] != COF_NONE;
    }
    return COF_OK;
}

cof_status cof_unpaired_join(cof_arena *arena, const cof_unpaired *unpaired, long count,
                             const long *const rows[2], cof_tables *tables)
{
    const cof_model *model = unpaired->model;
    const long *const of_slot[2] = {rows[unpaired->slot[0]], rows[unpaired->slot[1]]};
    *tables = (cof_tables){.rows = count,
                           .ids = COF_NEW(arena, const char *, count),
                           .tables = COF_NEW(arena, cof_table, model->slot_count)};
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < count; n++) {
        const long v = !of_slot[0] || of_slot[0][n] == COF_NONE;
        tables->ids[n] = of_slot[v] ? unpaired->of[v].ids[of_slot[v][n]] : "";
    }
    for (long s = 0; s < model->slot_count; s++) {
        if (s < 2 && !of_slot[s]) continue;
        cof_table *table = &tables->tables[tables->count++];
        *table = unpaired->of[s];
        if (s >= 2 && !table->ids)
            return COF_FAIL(arena->context,
                            "%s has no ids; an input needs a row for every id of both views",
                            table->source);
        COF_TRY(s < 2 ? cof_table_subset(arena, &unpaired->of[s], count, of_slot[s], table)
                      : cof_table_align(arena, table, count, tables->ids));
        table->ids = tables->ids;
    }
    return COF_OK;
}
