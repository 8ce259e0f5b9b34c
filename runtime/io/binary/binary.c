/* The formats that are not delimited text, which their first bytes tell apart. */
#include "runtime/base/vector.h"
#include "runtime/io/formats.h"
#include "runtime/io/index.h"

#include <string.h>
#include <sys/stat.h>

/* The signature may follow a block of 512, 1024... bytes, which MuData and MATLAB use. */
static bool is_hdf5(const cof_stream *stream)
{
    static const char signature[] = "\x89HDF\r\n";
    for (size_t at = 0; at + sizeof signature <= stream->end; at = at ? 2 * at : 512)
        if (memcmp(stream->buffer + at, signature, sizeof signature - 1) == 0) return true;
    return false;
}

static bool is_market(const cof_stream *stream)
{
    return cof_stream_starts_with(stream, "%%MatrixMarket");
}

bool cof_is_binary(const cof_source *source, const cof_stream *stream)
{
    return source->dataset || is_hdf5(stream) || is_market(stream) ||
           cof_stream_starts_with(stream, "\x93NUMPY");
}

/* Gene symbols repeat. Later ones become NAME-1, NAME-2 and so on, as anndata would make them. */
static cof_status make_names_unique(cof_arena *arena, cof_table *table)
{
    COF_SCRATCH(scratch, arena->context);
    const long D = table->columns;
    const char **names = table->column_names, **changed = COF_NEW(&scratch, const char *, D);
    long *uses = COF_NEW(&scratch, long, D), count = 0;
    cof_index taken = {.arena = &scratch};
    COF_TRY(cof_index_add_all(&taken, D, names, NULL));
    for (long c = 0; c < D; c++) {
        const char *name = names[c];
        long *used = &uses[cof_index_find(&taken, name)];
        if (*used == 0 && *name) {
            *used = 1;
            continue;
        }
        do names[c] = cof_format(arena, "%s-%ld", *name ? name : "unnamed", (*used)++ + !*name);
        while (names[c] && cof_index_find(&taken, names[c]) >= 0);
        if (!names[c] || cof_index_add(&taken, names[c]) < 0) return COF_FAULT;
        changed[count++] = names[c];
    }
    if (count > 0)
        cof_note(arena->context, "%s: columns whose names were repeated or empty are called %s",
                 table->source, cof_list_names(&scratch, count, changed));
    return COF_OK;
}

cof_status cof_read_binary(cof_arena *arena, const cof_source *source, cof_stream *stream,
                           cof_table *table)
{
    if (is_market(stream))
        COF_TRY(cof_read_market(arena, source, stream, table));
    else if (source->dataset || is_hdf5(stream))
        COF_TRY(cof_read_hdf5(arena, source, table));
    else
        COF_TRY(cof_read_npy(arena, stream, source->may_stay && !source->transposed, table));
    return table->column_names ? make_names_unique(arena, table) : COF_OK;
}

/* A pipe can be read only once, so it is one table. */
cof_status cof_list_modalities(cof_arena *arena, const char *path, cof_levels *names)
{
    *names = (cof_levels){0};
    struct stat facts;
    if (strcmp(path, "-") == 0 || stat(path, &facts) != 0 || !S_ISREG(facts.st_mode)) return COF_OK;
    COF_STREAM(stream);
    COF_TRY(cof_stream_open(arena->context, path, &stream));
    if (is_market(&stream)) return cof_market_modalities(arena, path, names);
    return is_hdf5(&stream) ? cof_hdf5_modalities(arena, path, names) : COF_OK;
}

/* A zip archive starts with its first member's name, after a header of 30 bytes. */
static bool is_npz(const cof_stream *stream)
{
    enum { LENGTH_AT = 26, NAME_AT = 30 };
    const unsigned char *bytes = (const unsigned char *)stream->buffer;
    if (!cof_stream_starts_with(stream, "PK\3\4") || stream->end < NAME_AT) return false;
    const size_t end = NAME_AT + bytes[LENGTH_AT] + 256U * bytes[LENGTH_AT + 1];
    return end <= stream->end && memcmp(bytes + end - 4, ".npy", 4) == 0;
}

#define MAGIC(bytes) bytes, sizeof(bytes) - 1

cof_status cof_refuse_foreign(const cof_stream *stream)
{
    static const char unpack[] = "unpack it, or compress it with gzip";
    static const char from_r[] = "write the table from R with write.csv";
    static const char as_csv[] = "write the table as CSV or .npy";
    static const char stata[] = "a Stata .dta file",
                      from_stata[] = "write it as CSV, with export delimited";
    static const struct {
        const char *magic;
        size_t length;
        const char *what, *advice;
    } foreign[] = {
        {MAGIC("PK\3\4"), "an .xlsx workbook or another zip archive",
         "save the sheet as \"CSV UTF-8\", or unpack the archive"},
        {MAGIC("\xd0\xcf\x11\xe0"), "an .xls workbook", "save the sheet as \"CSV UTF-8\""},
        {MAGIC("BZh91AY"), "compressed with bzip2", unpack},
        {MAGIC("\xfd\x37zXZ"), "compressed with xz", unpack},
        {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd", unpack},
        {MAGIC("PAR1\x15"), "a Parquet file", as_csv},
        {MAGIC("ARROW1\0"), "an Arrow or Feather file", as_csv},
        {MAGIC("\x80\4\x95"), "a Python pickle", as_csv},
        {MAGIC("\x80\5\x95"), "a Python pickle", as_csv},
        {MAGIC("RDX2\n"), "an R workspace", from_r},
        {MAGIC("RDX3\n"), "an R workspace", from_r},
        {MAGIC("X\n\0\0\0"), "an R .rds file", from_r},
        {MAGIC("<stata_dta>"), stata, from_stata},
        {MAGIC("q\2\1"), stata, from_stata},
        {MAGIC("r\2\1"), stata, from_stata},
        {MAGIC("s\2\1"), stata, from_stata},
        {MAGIC("$FL2@"), "an SPSS .sav file", "save it from SPSS as CSV"},
        {MAGIC("$FL3@"), "an SPSS .zsav file", "save it from SPSS as CSV"},
        {MAGIC("MATLAB 5.0 MAT"), "a MATLAB file",
         "save it with -v7.3 and give FILE:/variable, or as CSV"},
        {MAGIC("version https://git-lfs"), "a Git LFS pointer",
         "fetch the file with git lfs pull"}};
    cof_context *context = stream->arena.context;
    if (is_npz(stream))
        return COF_FAIL(
            context,
            "%s is a NumPy .npz archive; unzip it and give its .npy files or, if it is one "
            "sparse matrix, write that with scipy.io.mmwrite",
            stream->name);
    for (long i = 0; i < COF_COUNT(foreign); i++)
        if (stream->end >= foreign[i].length &&
            memcmp(stream->buffer, foreign[i].magic, foreign[i].length) == 0)
            return COF_FAIL(context, "%s is %s; %s", stream->name, foreign[i].what,
                            foreign[i].advice);
    return COF_OK;
}
