#include "runtime/data/bind.h"

#include "runtime/data/layout.h"
#include "runtime/io/formats.h"

#include <string.h>

static bool is_time_or_labels(const char *name)
{
    const char *suffix = strrchr(name, '_');
    return strcmp(name, "time") == 0 || strcmp(name, "sequence") == 0 ||
           strcmp(suffix ? suffix + 1 : name, "labels") == 0;
}

cof_status cof_sources_views(cof_arena *arena, const cof_sources *sources, const char *listed,
                             cof_names claimed, cof_names *views)
{
    if (listed) {
        COF_TRY(cof_split_list(arena, listed, views));
        long kept = 0;
        for (long i = 0; i < views->count; i++)
            if (cof_names_find(claimed, views->names[i]) < 0)
                views->names[kept++] = views->names[i];
        views->count = kept;
        return COF_OK;
    }
    *views = (cof_names){0, COF_NEW(arena, const char *, sources->count)};
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < sources->count; i++) {
        const char *name = sources->of[i].name;
        if (cof_names_find(claimed, name) < 0 && !is_time_or_labels(name))
            views->names[views->count++] = name;
    }
    return COF_OK;
}

/* The one table that could be the model's one view, whatever it is called; or NULL. */
static const cof_source *sole_table(const cof_sources *sources, long slot_count,
                                    const cof_slot *slots, cof_names slot_names)
{
    long views = 0, spare = 0;
    const cof_source *found = NULL;
    for (long s = 0; s < slot_count; s++) views += !slots[s].is_input;
    for (const cof_source *source = sources->of; source < sources->of + sources->count; source++) {
        if (cof_names_find(slot_names, source->name) >= 0) continue;
        if (sources->count > 1 && is_time_or_labels(source->name)) continue;
        found = source;
        spare++;
    }
    return views == 1 && spare == 1 ? found : NULL;
}

static cof_status pass_over(cof_arena *scratch, const cof_source *source, cof_names slot_names)
{
    if (source->from_folder) {
        cof_note(scratch->context, "skipped %s: the model has no view or input '%s'", source->label,
                 source->name);
        return COF_OK;
    }
    return COF_FAIL(scratch->context, "the model has no view or input '%s' for %s; it has %s. %s",
                    source->name, source->label,
                    cof_list_names(scratch, slot_names.count, slot_names.names),
                    is_time_or_labels(source->name)
                        ? "A table of that name becomes a view only if --views names it"
                        : "Name the table, as in NAME=FILE, or leave it out");
}

cof_status cof_sources_bind(cof_arena *arena, const cof_sources *sources, long slot_count,
                            const cof_slot *slots, bool every, cof_sources *bound)
{
    cof_context *context = arena->context;
    COF_SCRATCH(scratch, context);
    const cof_names names = {slot_count, COF_NEW(&scratch, const char *, slot_count)};
    bool *used = COF_NEW(&scratch, bool, sources->count);
    cof_sources given = {0, COF_NEW(arena, cof_source, slot_count)};
    if (!names.names || !used || !given.of) return COF_FAULT;
    for (long s = 0; s < slot_count; s++) names.names[s] = slots[s].name;

    const cof_source *sole = sole_table(sources, slot_count, slots, names);
    for (const cof_slot *slot = slots; slot < slots + slot_count; slot++) {
        const cof_source *source = cof_sources_find(sources, slot->name);
        if (!source && !slot->is_input) source = sole;
        if (!source && every)
            return COF_FAIL(context, "there is no table for %s '%s'; give one as %s=FILE (%s)",
                            cof_slot_kind(slot), slot->name, slot->name,
                            cof_sources_list(&scratch, sources));
        if (!source) continue;
        used[source - sources->of] = true;
        given.of[given.count] = *source;
        given.of[given.count++].name = slot->name;
    }
    for (long i = 0; i < sources->count; i++)
        if (!used[i]) COF_TRY(pass_over(&scratch, &sources->of[i], names));
    if (given.count == 0)
        return COF_FAIL(context, "no table is named as a view of the model, which has %s; %s",
                        cof_list_names(&scratch, names.count, names.names),
                        cof_sources_list(&scratch, sources));
    for (const cof_slot *slot = slots; slot < slots + slot_count; slot++) {
        const cof_source *source = cof_sources_find(&given, slot->name);
        if (source)
            cof_note(context, "%s %s: %s%s", cof_slot_kind(slot), slot->name, source->label,
                     source->transposed ? ", transposed" : "");
    }
    *bound = given;
    return COF_OK;
}

void cof_sources_recall(const cof_coding *coding, cof_sources *bound)
{
    for (long s = 0; s < coding->slot_count; s++) {
        cof_source *source = (cof_source *)cof_sources_find(bound, coding->slots[s].name);
        const cof_slot_coding *of = &coding->of[s];
        if (!source) continue;
        if (!source->missing) source->missing = of->missing;
        source->fitted_id = of->id_heading;
        source->fitted = (cof_names){of->columns, of->column_names};
        source->as_is |= of->as_is;
    }
}

cof_status cof_tables_read_apart(cof_arena *arena, const cof_sources *sources, cof_table **tables)
{
    cof_table *each = *tables = COF_NEW(arena, cof_table, sources->count);
    COF_TRY(cof_arena_status(arena));
    const char *id = sources->count > 0 ? sources->of[0].id : NULL;
    bool has_id = !id || strcmp(id, "none") == 0;
    for (long i = 0; i < sources->count; i++) {
        COF_TRY(cof_table_read(arena, &sources->of[i], &each[i]));
        has_id |= id && each[i].origin.id_heading && cof_list_has(id, each[i].origin.id_heading);
    }
    if (!has_id)
        return COF_FAIL(arena->context, "--id %s: no table has a column of that name; %s has %s",
                        id, each->source, cof_list_names(arena, each->columns, each->column_names));
    return COF_OK;
}

cof_status cof_tables_read(cof_arena *arena, const cof_sources *sources, cof_tables *tables)
{
    cof_table *each = NULL;
    COF_TRY(cof_tables_read_apart(arena, sources, &each));
    return cof_tables_join(arena, sources->count, each, tables);
}
