#include "runtime/data/ratings.h"

#include "runtime/io/number.h"

#include <string.h>

static bool is_among(const cof_levels *levels, const char *name)
{
    double number = 0, other = 0;
    const bool is_number = cof_parse_number(name, &number);
    for (long l = 0; l < levels->count; l++)
        if (strcmp(levels->names[l], name) == 0 ||
            (is_number && cof_parse_number(levels->names[l], &other) && other == number))
            return true;
    return false;
}

cof_status cof_learn_ratings(cof_arena *arena, const cof_slot *slot, const cof_cut *cut,
                             const cof_table *table, long column, cof_levels *levels)
{
    COF_SCRATCH(scratch, arena->context);
    const char *name = table->column_names[column];
    long *group = NULL;
    COF_TRY(cof_table_groups(arena, table, column, levels, &group));
    for (long l = 0; cut->levels.count > 0 && l < levels->count; l++) {
        if (is_among(&cut->levels, levels->names[l])) continue;
        long row = 0;
        while (group[row] != l) row++;
        return COF_FAIL(
            arena->context,
            "%s: column '%s' of view '%s' holds '%.60s', and the model's levels are %s; "
            "correct it, or name it with --missing if it marks a gap",
            cof_table_place(&scratch, table, row), name, slot->name, levels->names[l],
            cof_list_names(&scratch, cut->levels.count, cut->levels.names));
    }
    if (levels->count < 2) return COF_OK;
    if (cut->levels.count > 0)
        *levels = cut->levels;
    else if (cof_table_is_text(table, column) && table->ordered && table->ordered[column])
        *levels = table->levels[column];
    else if (cof_table_is_text(table, column))
        return COF_FAIL(
            arena->context,
            "%s: column '%s' of view '%s' holds text (%s), whose order is unknown; list "
            "it from the lowest, as in ordinal(MAP, levels = [\"never\", \"often\"]), "
            "and name any that marks a gap with --missing",
            table->source, name, slot->name,
            cof_list_names(&scratch, levels->count, levels->names));
    if (levels->count <= COF_MAX_RATINGS) return COF_OK;
    return COF_FAIL(
        arena->context,
        "%s: column '%s' of view '%s' has %ld distinct values, and a rating may have at "
        "most %d; model it as normal",
        table->source, name, slot->name, levels->count, COF_MAX_RATINGS);
}
