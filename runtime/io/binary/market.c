/* Matrix Market's coordinate format: alone, or with 10x's lists of features and barcodes. */
#include "runtime/base/vector.h"
#include "runtime/io/binary/tenx.h"
#include "runtime/io/cells.h"
#include "runtime/io/formats.h"
#include "runtime/io/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_FIELDS = 5 };

typedef struct {
    long number, width; /* the width is 0 at the end of the file */
    char *fields[MOST_FIELDS];
} line;

/* Takes the next line that holds anything. Its fields lie in the stream's buffer. */
static cof_status next_line(cof_stream *stream, const char *separators, line *self)
{
    for (self->width = 0; self->width == 0 && (stream->at < stream->end || !stream->ended);) {
        char *text = stream->buffer + stream->at, *rest = NULL;
        char *end = memchr(text, '\n', stream->end - stream->at);
        if (!end && !stream->ended) {
            COF_TRY(cof_stream_fill(stream));
            continue;
        }
        stream->at = end ? (size_t)(end + 1 - stream->buffer) : stream->end;
        if (end) *end = '\0';
        self->number++;
        while (self->width < MOST_FIELDS &&
               (self->fields[self->width] = strtok_r(text, separators, &rest))) {
            self->width++;
            text = NULL;
        }
    }
    return COF_OK;
}

/* PREFIX NAME or PREFIX NAME.gz, whichever exists; or NULL. */
static const char *find_file(cof_arena *arena, const char *prefix, int length, const char *name)
{
    for (int zipped = 0; zipped < 2; zipped++) {
        const char *path = cof_format(arena, "%.*s%s%s", length, prefix, name, zipped ? ".gz" : "");
        if (path && access(path, F_OK) == 0) return path;
    }
    return NULL;
}

const char *cof_market_in_folder(cof_arena *arena, const char *folder)
{
    const int length = (int)strlen(folder);
    return find_file(arena, folder, length,
                     folder[length - 1] == '/' ? "matrix.mtx" : "/matrix.mtx");
}

/* The list beside PREFIXmatrix.mtx is PREFIX`name`. NULL if there is none. */
static const char *find_list(cof_arena *arena, const char *matrix, const char *name)
{
    const char *file = strrchr(matrix, '/'), *at = strstr(file ? file : matrix, "matrix.mtx");
    return at ? find_file(arena, matrix, (int)(at - matrix), name) : NULL;
}

static cof_status count_lines(cof_context *context, const char *path, long *count)
{
    COF_STREAM(stream);
    COF_TRY(cof_stream_open(context, path, &stream));
    line entry = {0};
    for (*count = 0;; ++*count) {
        COF_TRY(next_line(&stream, "\t\r", &entry));
        if (entry.width == 0) return COF_OK;
    }
}

/* A line is an id and then, where there are more fields, a name and a type. */
static cof_status read_list(cof_arena *arena, const char *path, long name_at, cof_features *list)
{
    COF_STREAM(stream);
    COF_TRY(count_lines(arena->context, path, &list->count));
    COF_TRY(cof_stream_open(arena->context, path, &stream));
    list->names = COF_NEW(arena, const char *, list->count);
    list->types = COF_NEW(arena, const char *, list->count);
    COF_TRY(cof_arena_status(arena));
    line entry = {0};
    for (long i = 0; i < list->count; i++) {
        COF_TRY(next_line(&stream, "\t\r", &entry));
        if (entry.width == 0) return COF_FAIL(arena->context, "%s changed while it was read", path);
        COF_TRY(cof_keep_text(arena, path, entry.number,
                              entry.fields[cof_min(name_at, entry.width - 1)], &list->names[i]));
        COF_TRY(cof_keep_text(arena, path, entry.number, entry.width > 2 ? entry.fields[2] : "",
                              &list->types[i]));
    }
    return COF_OK;
}

/* Leaves the names NULL if the matrix stands alone. */
static cof_status read_features(cof_arena *arena, const char *matrix, cof_features *features)
{
    *features = (cof_features){0};
    const char *path = find_list(arena, matrix, "features.tsv");
    if (!path) path = find_list(arena, matrix, "genes.tsv");
    if (!path != !find_list(arena, matrix, "barcodes.tsv"))
        return COF_FAIL(arena->context, "%s lacks the %s that belongs beside it", matrix,
                        path ? "barcodes.tsv" : "features.tsv");
    return path ? read_list(arena, path, 1, features) : cof_arena_status(arena);
}

cof_status cof_market_modalities(cof_arena *arena, const char *path, cof_levels *names)
{
    cof_features features;
    COF_TRY(read_features(arena, path, &features));
    return cof_tenx_modalities(arena, &features, names);
}

typedef struct {
    cof_stream *stream;
    line current;
    bool pattern, symmetric;
    double size[3]; /* rows, columns, entries */
} market;

static cof_status refuse(const market *self, const char *fault)
{
    return COF_FAIL(self->stream->arena.context, "%s:%ld: %s", self->stream->name,
                    self->current.number, fault);
}

static bool parse_whole(const char *text, double least, double most, double *value)
{
    return cof_parse_number(text, value) && *value >= least && *value <= most &&
           *value == floor(*value);
}

static cof_status read_header(market *self)
{
    line *at = &self->current;
    COF_TRY(next_line(self->stream, " \t\r", at));
    self->symmetric = at->width == 5 && strcasecmp(at->fields[4], "symmetric") == 0;
    if (at->width != 5 || strcasecmp(at->fields[2], "coordinate") != 0 ||
        strcasecmp(at->fields[3], "complex") == 0 ||
        (!self->symmetric && strcasecmp(at->fields[4], "general") != 0))
        return refuse(self,
                      "only a sparse matrix of real numbers, general or symmetric, is read from "
                      "Matrix Market; save this one as .npy or CSV");
    self->pattern = strcasecmp(at->fields[3], "pattern") == 0;
    while (at->width > 0 && *at->fields[0] == '%') COF_TRY(next_line(self->stream, " \t\r", at));
    for (long i = 0; i < 3; i++)
        if (at->width != 3 || !parse_whole(at->fields[i], 0, 1e15, &self->size[i]))
            return refuse(self, "expected the numbers of rows, columns and entries");
    if (self->symmetric && self->size[0] != self->size[1])
        return refuse(self, "the matrix is called symmetric, but is not square");
    return COF_OK;
}

static cof_status read_entries(market *self, bool turned, cof_sparse *cells)
{
    line *at = &self->current;
    for (long k = 0; k < (long)self->size[2]; k++) {
        COF_TRY(next_line(self->stream, " \t\r", at));
        if (at->width == 0)
            return refuse(self, "the file is cut short: it has fewer entries than it announces");
        double place[2], value = 1;
        if (at->width != 3 - self->pattern ||
            !parse_whole(at->fields[0], 1, self->size[0], &place[0]) ||
            !parse_whole(at->fields[1], 1, self->size[1], &place[1]) ||
            (!self->pattern && !cof_parse_number(at->fields[2], &value)))
            return refuse(self, "expected a row and a column within the matrix, and a value");
        const long i = (long)place[turned] - 1, j = (long)place[!turned] - 1;
        COF_TRY(cof_sparse_add(cells, i, j, value));
        if (self->symmetric && i != j) COF_TRY(cof_sparse_add(cells, j, i, value));
    }
    COF_TRY(next_line(self->stream, " \t\r", at));
    return at->width == 0 ? cof_sparse_finish(cells)
                          : refuse(self, "the file has more entries than it announces");
}

cof_status cof_read_market(cof_arena *arena, const cof_source *source, cof_stream *stream,
                           cof_table *table)
{
    market self = {.stream = stream};
    cof_features features, barcodes;
    cof_sparse cells = {.may_stay = source->may_stay && !source->transposed};
    COF_TRY(read_header(&self));
    COF_TRY(read_features(arena, source->path, &features));
    if (!features.names) {
        if (source->dataset)
            return COF_FAIL(arena->context,
                            "%s has no features.tsv beside it, so it is one table; leave out :%s",
                            table->source, source->dataset);
        cells.rows = (long)self.size[0];
        cells.columns = (long)self.size[1];
        COF_TRY(cof_sparse_start(&cells, arena, table));
        return read_entries(&self, false, &cells);
    }
    const char *path = find_list(arena, source->path, "barcodes.tsv");
    if (!path) return COF_FAULT;
    COF_TRY(read_list(arena, path, 0, &barcodes));
    if ((double)features.count != self.size[0] || (double)barcodes.count != self.size[1])
        return COF_FAIL(
            arena->context,
            "%s is %.0f by %.0f, but %ld features and %ld barcodes are listed beside it; it "
            "needs a row for each feature and a column for each barcode, and the lists no header",
            table->source, self.size[0], self.size[1], features.count, barcodes.count);
    if (source->dataset) table->source = cof_format(arena, "%s:%s", source->path, source->dataset);
    table->ids = barcodes.names;
    cells.rows = barcodes.count;
    COF_TRY(cof_tenx_start(arena, &features, source->path, source->dataset, &cells, table));
    return read_entries(&self, true, &cells);
}
