/* Joining tables by their rows' ids. */
#include "runtime/base/vector.h"
#include "runtime/data/screen.h"
#include "runtime/io/index.h"
#include "runtime/io/stored.h"

#include <string.h>

static bool same_ids(long count, const char **a, const char **b)
{
    for (long n = 0; a != b && n < count; n++)
        if (strcmp(a[n], b[n]) != 0) return false;
    return true;
}

static bool has_rows(const cof_table *table, long rows, const char **ids)
{
    return table->rows == rows && (!table->ids || same_ids(rows, table->ids, ids));
}

static cof_status index_ids(const cof_table *table, cof_index *index)
{
    long repeated = -1;
    COF_TRY(cof_index_add_all(index, table->rows, table->ids, &repeated));
    if (repeated < 0) return COF_OK;
    cof_arena *arena = index->arena;
    const char *advice = table->stored ? NULL : cof_long_table_advice(arena, table);
    return COF_FAIL(
        arena->context, "%s: the id '%s' is repeated (first at %s); %s",
        cof_table_place(arena, table, repeated), table->ids[repeated],
        cof_table_place(arena, table, cof_index_find(index, table->ids[repeated])),
        advice ? advice
               : "give each row its own id, or drop the ids (FILE:-id) to join rows by position");
}

static cof_status check_unique(cof_context *context, const cof_table *table)
{
    COF_SCRATCH(scratch, context);
    cof_index index = {.arena = &scratch};
    return index_ids(table, &index);
}

/* Lines of bare separators at the end of a file were rows of gaps if the others have such rows. */
static cof_status restore_spare_rows(cof_arena *arena, cof_table *table, long rows)
{
    if (table->ids || rows <= table->rows || rows > table->rows + table->origin.spare_rows)
        return COF_OK;
    long *from = COF_NEW(arena, long, rows);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < rows; n++) from[n] = n < table->rows ? n : -1;
    table->origin.key_count = 0;
    return cof_table_subset(arena, table, rows, from, table);
}

cof_status cof_table_align(cof_arena *arena, cof_table *table, long rows, const char **ids)
{
    COF_TRY(restore_spare_rows(arena, table, rows));
    if (!has_rows(table, rows, ids)) {
        if (!table->ids)
            return COF_FAIL(
                arena->context,
                "%s has no id column, so it is joined by position, but it has %ld rows "
                "where the other data have %ld; add ids, or name their column with --id",
                table->source, table->rows, rows);
        COF_SCRATCH(scratch, arena->context);
        cof_index index = {.arena = &scratch};
        long *from = COF_NEW(&scratch, long, rows), matched = 0;
        COF_TRY(cof_arena_status(&scratch));
        COF_TRY(index_ids(table, &index));
        for (long n = 0; n < rows; n++) {
            from[n] = cof_index_find(&index, ids[n]);
            matched += from[n] >= 0;
        }
        if (matched == 0 && rows > 0)
            return COF_FAIL(arena->context, "%s: none of its ids (%s) is one of the data's (%s)",
                            table->source, cof_list_names(&scratch, table->rows, table->ids),
                            cof_list_names(&scratch, rows, ids));
        COF_TRY(table->stored ? cof_stored_reorder(arena, table, rows, from)
                              : cof_table_subset(arena, table, rows, from, table));
    }
    table->ids = ids;
    return COF_OK;
}

static long count_known(const cof_index *index, long count, const char **texts)
{
    long known = 0;
    for (long i = 0; i < count; i++) known += cof_index_find(index, texts[i]) >= 0;
    return known;
}

/* Tables whose rows do not meet are often a features-by-samples table beside an ordinary one. */
static cof_status suggest_transposing(cof_context *context, long count, const cof_table *each)
{
    for (long i = 0; i < count; i++) {
        if (!each[i].ids) continue;
        COF_SCRATCH(scratch, context);
        cof_index ids = {.arena = &scratch};
        COF_TRY(cof_index_add_all(&ids, each[i].rows, each[i].ids, NULL));
        for (const cof_table *other = each; other < each + count; other++) {
            if (other == &each[i] || !other->ids) continue;
            if (count_known(&ids, other->rows, other->ids) == 0 &&
                2 * count_known(&ids, other->columns, other->column_names) > other->columns)
                return COF_FAIL(context,
                                "the ids of %s are the column names of %s; if that table has a "
                                "column for each sample, add --transpose %s",
                                each[i].source, other->source, other->name);
        }
    }
    return COF_OK;
}

/* Nothing can be learned between tables that have no row in common. */
static cof_status check_overlap(cof_arena *scratch, long count, const cof_table *each,
                                const cof_index *all)
{
    long *holders = COF_NEW(scratch, long, all->count);
    COF_TRY(cof_arena_status(scratch));
    for (long i = 0; i < count; i++)
        for (long n = 0; each[i].ids && n < each[i].rows; n++)
            holders[cof_index_find(all, each[i].ids[n])]++;
    for (const cof_table *table = each; table < each + count; table++) {
        if (!table->ids) continue;
        long shared = 0, foreign = 0;
        for (long n = 0; n < table->rows; n++)
            shared += holders[cof_index_find(all, table->ids[n])] > 1;
        if (shared > 0 || table->rows == all->count || !all->texts) continue;
        COF_TRY(suggest_transposing(scratch->context, count, each));
        if (strcmp(table->ids[0], all->texts[0]) == 0) foreign = table->rows;
        return COF_FAIL(scratch->context,
                        "%s shares no id with the other tables: it has '%s' where they have '%s'. "
                        "Ids must match exactly; dropping them (FILE:-id) joins rows by position",
                        table->source, table->ids[0], all->texts[foreign]);
    }
    return COF_OK;
}

static cof_status unite_ids(cof_arena *arena, cof_tables *joined)
{
    COF_SCRATCH(scratch, arena->context);
    cof_index all = {.arena = &scratch};
    for (const cof_table *table = joined->tables; table < joined->tables + joined->count; table++) {
        if (!table->ids) continue;
        COF_TRY(cof_index_add_all(&all, table->rows, table->ids, NULL));
    }
    COF_TRY(check_overlap(&scratch, joined->count, joined->tables, &all));
    joined->rows = all.count;
    joined->ids = COF_NEW(arena, const char *, all.count);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < all.count; n++) joined->ids[n] = all.texts[n];
    return COF_OK;
}

/* Sets the joined rows and ids. Usually every table has the first one's. */
static cof_status find_rows(cof_arena *arena, cof_tables *joined)
{
    const cof_table *first = NULL;
    for (const cof_table *table = joined->tables; table < joined->tables + joined->count; table++) {
        if (!table->ids) continue;
        if (!first) first = table;
        if (!has_rows(table, first->rows, first->ids)) return unite_ids(arena, joined);
    }
    joined->rows = first ? first->rows : joined->tables[0].rows;
    joined->ids = first ? first->ids : cof_counting_names(arena, joined->rows);
    return cof_arena_status(arena);
}

cof_status cof_tables_join(cof_arena *arena, long count, cof_table *each, cof_tables *joined)
{
    *joined = (cof_tables){.count = count, .tables = each};
    if (count == 0) return COF_OK;
    long longest = 0;
    for (long i = 0; i < count; i++) longest = cof_max(longest, each[i].rows);
    for (long i = 0; i < count; i++) {
        COF_TRY(cof_screen_shape(arena->context, &each[i]));
        COF_TRY(restore_spare_rows(arena, &each[i], longest));
        if (each[i].ids && (i == 0 || !each->ids || !has_rows(&each[i], each->rows, each->ids)))
            COF_TRY(check_unique(arena->context, &each[i]));
    }
    COF_TRY(cof_screen_join(arena->context, count, each));
    COF_TRY(find_rows(arena, joined));
    for (long i = 0; i < count; i++)
        COF_TRY(cof_table_align(arena, &each[i], joined->rows, joined->ids));
    return COF_OK;
}
