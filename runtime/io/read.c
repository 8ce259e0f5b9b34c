/* Reading sources, whose first bytes tell their format. */
#include "runtime/io/formats.h"

cof_status cof_table_read(cof_arena *arena, const cof_source *source, cof_table *table)
{
    COF_STREAM(stream);
    COF_TRY(cof_stream_open(arena->context, source->path, &stream));
    COF_TRY(cof_refuse_foreign(&stream));
    if (!source->encoding && (cof_stream_starts_with(&stream, "\xff\xfe") ||
                              cof_stream_starts_with(&stream, "\xfe\xff")))
        return COF_FAIL(
            arena->context,
            "%s is UTF-16 text, not UTF-8; add --encoding UTF-16, or save it as \"CSV UTF-8\"",
            stream.name);
    *table = (cof_table){.name = source->name, .source = stream.name};
    long id_column = -1;
    if (cof_is_binary(source, &stream))
        COF_TRY(cof_read_binary(arena, source, &stream, table));
    else
        COF_TRY(cof_read_text(arena, source, &stream, table, &id_column));
    return cof_table_arrange(arena, source, id_column, table);
}
