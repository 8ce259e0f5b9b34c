/* Reading sources, whose first bytes tell their format. */
#include "runtime/base/vector.h"
#include "runtime/data/formats.h"

#include <string.h>

cof_status cof_check_size(cof_context *context, const char *source, double rows, double columns,
                          double copies)
{
    if (rows < 1 || columns < 1)
        return COF_FAIL(context, "%s has no %s", source, rows < 1 ? "rows" : "columns");
    if (rows > COF_MAX_ROWS || columns > COF_MAX_COLUMNS)
        return COF_FAIL(context,
                        "%s has %.0f rows and %.0f columns, and a table may have at most %d and %d",
                        source, rows, columns, COF_MAX_ROWS, COF_MAX_COLUMNS);
    const double names = 16 * (rows + columns);
    return cof_memory_check(context, copies * rows * columns * sizeof(double) + names,
                            "reading %s, with about %.0f rows of %.0f columns,", source, rows,
                            columns);
}

static cof_status refuse_foreign(const cof_source *source, const cof_stream *stream)
{
    static const char spreadsheet[] = "save the sheet as \"CSV UTF-8\"";
    static const char recode[] = "add --encoding UTF-16, or save it as \"CSV UTF-8\"";
    static const char unpack[] = "unpack it, or compress it with gzip";
    static const char from_r[] = "write the table from R with write.csv";
    static const struct {
        const char *magic, *what, *advice;
    } foreign[] = {
        {"PK\3\4", "an .xlsx workbook or another zip archive",
         "save the sheet as \"CSV UTF-8\", or unpack the archive"},
        {"\xd0\xcf\x11\xe0", "an .xls workbook", spreadsheet},
        {"\xff\xfe", "UTF-16 text, not UTF-8", recode},
        {"\xfe\xff", "UTF-16 text, not UTF-8", recode},
        {"BZh91AY", "compressed with bzip2", unpack},
        {"\xfd\x37zXZ", "compressed with xz", unpack},
        {"\x28\xb5\x2f\xfd", "compressed with zstd", unpack},
        {"PAR1\x15", "a Parquet file", "write the table as CSV or .npy"},
        {"RDX3\n", "an R workspace", from_r},
        {"MATLAB 5.0 MAT", "a MATLAB file",
         "save it with -v7.3 and give FILE:/variable, or as CSV"},
        {"%%MatrixMarket", "a Matrix Market file", "save it as .h5ad, .npy or CSV"},
        {"version https://git-lfs", "a Git LFS pointer", "fetch the file with git lfs pull"}};
    for (long i = 0; i < COF_COUNT(foreign); i++)
        if (cof_stream_starts_with(stream, foreign[i].magic) &&
            !(source->encoding && foreign[i].advice == recode))
            return COF_FAIL(stream->arena.context, "%s is %s; %s", stream->name, foreign[i].what,
                            foreign[i].advice);
    return COF_OK;
}

cof_status cof_table_read(cof_arena *arena, const cof_source *source, cof_table *table)
{
    COF_STREAM(stream);
    COF_TRY(cof_stream_open(arena->context, source->path, &stream));
    COF_TRY(refuse_foreign(source, &stream));
    *table = (cof_table){.name = source->name, .source = stream.name};
    long id_column = -1;
    if (source->dataset || cof_stream_starts_with(&stream, "\x89HDF\r\n") ||
        cof_stream_starts_with(&stream, "MATLAB 7.3"))
        COF_TRY(cof_read_hdf5(arena, source, table));
    else if (cof_stream_starts_with(&stream, "\x93NUMPY"))
        COF_TRY(cof_read_npy(arena, &stream, source->may_stay && !source->transposed, table));
    else
        COF_TRY(cof_read_text(arena, source, &stream, table, &id_column));
    return cof_table_arrange(arena, source, id_column, table);
}
