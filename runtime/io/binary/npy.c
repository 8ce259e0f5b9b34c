/* NumPy's .npy format. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/io/cells.h"
#include "runtime/io/formats.h"
#include "runtime/io/stored.h"

#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HEADER_BYTES = 1 << 16, MOST_ITEM_BYTES = 1 << 12, BLOCK_BYTES = 1 << 18 };

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')

typedef struct {
    char kind; /* f, i, u, b, S, U or M, as in NumPy's type strings */
    long size; /* of an item, in bytes */
    bool swapped, fortran_order;
    double units_a_day; /* of dates */
    double rows, columns;
    long offset; /* of the values in the file */
} array;

static cof_status refuse(const cof_stream *stream, const char *fault)
{
    return COF_FAIL(stream->arena.context, "%s %s", stream->name, fault);
}

/* What follows 'key': in the header, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    if (!at) return "";
    at += strlen(key);
    return at + strspn(at, "'\": ");
}

static double units_a_day(const char *unit)
{
    static const struct {
        const char *name;
        double count;
    } units[] = {{"[D]", 1},      {"[h]", 24},     {"[m]", 1440},   {"[s]", 864e2},
                 {"[ms]", 864e5}, {"[us]", 864e8}, {"[ns]", 864e11}};
    for (long i = 0; i < COF_COUNT(units); i++)
        if (strncmp(unit, units[i].name, strlen(units[i].name)) == 0) return units[i].count;
    return 0;
}

static bool parse_type(const char *type, array *self)
{
    if (!*type || !strchr("<>|=", type[0]) || !type[1]) return false;
    char *rest = NULL;
    const long size = strtol(type + 2, &rest, 10);
    if (size < 1 || size > MOST_ITEM_BYTES) return false;
    self->kind = type[1];
    self->size = self->kind == 'U' ? 4 * size : size;
    self->swapped = strchr("<>", type[0]) && type[0] != NATIVE_ORDER;
    self->units_a_day = units_a_day(rest);
    const bool is_word = size == 2 || size == 4 || size == 8;
    switch (self->kind) {
    case 'f': return is_word;
    case 'i':
    case 'u': return is_word || size == 1;
    case 'b': return size == 1;
    case 'M': return size == 8 && self->units_a_day > 0;
    default: return self->kind == 'S' || self->kind == 'U';
    }
}

/* Axes after the first are flattened, so a stack of images has an image a row. */
static cof_status parse_shape(const cof_stream *stream, const char *shape, array *self)
{
    long rank = 0;
    self->rows = self->columns = 1;
    if (*shape++ != '(') return refuse(stream, "has a damaged .npy header: it gives no shape");
    for (char *rest = NULL; *shape >= '0' && *shape <= '9'; rank++) {
        *(rank == 0 ? &self->rows : &self->columns) *= (double)strtoull(shape, &rest, 10);
        self->columns = fmin(self->columns, 1e30);
        shape = rest + strspn(rest, "L, ");
    }
    if (*shape != ')') return refuse(stream, "has a damaged .npy header: its shape is unreadable");
    if (rank == 0) return refuse(stream, "holds a single value, not a table");
    if (rank > 2 && self->fortran_order)
        return refuse(stream, "has more than two axes in Fortran order; reshape it to two");
    return COF_OK;
}

static cof_status read_header(cof_arena *scratch, cof_stream *stream, array *self)
{
    unsigned char start[12] = {0};
    COF_TRY(cof_stream_read(stream, 10, start));
    if (start[6] < 1 || start[6] > 3) return refuse(stream, "has an unknown version of .npy");
    if (start[6] > 1) COF_TRY(cof_stream_read(stream, 2, start + 10));
    const long length = start[8] | start[9] << 8 | start[10] << 16 | (long)start[11] << 24;
    if (length > MOST_HEADER_BYTES) return refuse(stream, "has a damaged .npy header: too long");
    char *header = COF_NEW(scratch, char, length + 1);
    COF_TRY(cof_arena_status(scratch));
    COF_TRY(cof_stream_read(stream, (size_t)length, header));
    *self = (array){.fortran_order = *value_of(header, "fortran_order") == 'T',
                    .offset = (start[6] > 1 ? 12 : 10) + length};
    if (!parse_type(value_of(header, "descr"), self))
        return refuse(stream, "holds objects, records, complex numbers or another type that is not "
                              "read; save array.astype(float), or a CSV file");
    return parse_shape(stream, value_of(header, "shape"), self);
}

static void swap_bytes(long size, long total, unsigned char *bytes)
{
    for (unsigned char *item = bytes; item < bytes + total; item += size)
        for (long i = 0; i < size / 2; i++) {
            const unsigned char byte = item[i];
            item[i] = item[size - 1 - i];
            item[size - 1 - i] = byte;
        }
}

static double from_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
}

#define WIDEN(type, expression)                                                                    \
    for (long i = 0; i < count; i++) {                                                             \
        const type item = ((const type *)bytes)[i];                                                \
        values[i] = (double)(expression);                                                          \
    }                                                                                              \
    break

static void widen(const array *self, long count, const void *bytes, double *values)
{
    switch (self->kind * 16L + self->size) {
    case 'f' * 16 + 2: WIDEN(uint16_t, from_half(item));
    case 'f' * 16 + 4: WIDEN(float, item);
    case 'f' * 16 + 8: WIDEN(double, item);
    case 'i' * 16 + 1: WIDEN(int8_t, item);
    case 'i' * 16 + 2: WIDEN(int16_t, item);
    case 'i' * 16 + 4: WIDEN(int32_t, item);
    case 'i' * 16 + 8: WIDEN(int64_t, item);
    case 'u' * 16 + 2: WIDEN(uint16_t, item);
    case 'u' * 16 + 4: WIDEN(uint32_t, item);
    case 'u' * 16 + 8: WIDEN(uint64_t, item);
    case 'M' * 16 + 8: WIDEN(int64_t, item == INT64_MIN ? NAN : (double)item / self->units_a_day);
    default: WIDEN(uint8_t, item);
    }
}

static cof_status read_numbers(cof_stream *stream, const array *self, long count, double *values)
{
    if (self->kind == 'f' && self->size == sizeof *values && !self->swapped)
        return cof_stream_read(stream, (size_t)count * sizeof *values, values);
    COF_SCRATCH(scratch, stream->arena.context);
    unsigned char *bytes =
        COF_NEW(&scratch, unsigned char, cof_min(BLOCK_BYTES, count * self->size));
    COF_TRY(cof_arena_status(&scratch));
    for (long done = 0, block = 0; done < count; done += block) {
        block = cof_min(count - done, BLOCK_BYTES / self->size);
        COF_TRY(cof_stream_read(stream, (size_t)(block * self->size), bytes));
        if (self->swapped) swap_bytes(self->size, block * self->size, bytes);
        widen(self, block, bytes, values + done);
    }
    return COF_OK;
}

/* Rewrites UTF-32 [count] as UTF-8, which is never longer. What is no character stays invalid. */
static void to_utf8(long count, void *text)
{
    unsigned char *to = text;
    for (long i = 0; i < count; i++) {
        uint32_t code = 0;
        memcpy(&code, (char *)text + 4 * i, sizeof code);
        const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *to++ = (unsigned char)(more ? 0xff80U >> more | code >> 6 * more : code);
        for (int k = more - 1; k >= 0; k--) *to++ = 0x80 | (code >> 6 * k & 0x3f);
    }
    *to = '\0';
}

static cof_status read_texts(cof_arena *arena, cof_stream *stream, const array *self,
                             cof_table *table)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = table->rows, D = table->columns;
    const char **texts = COF_NEW(&scratch, const char *, N *D);
    char *item = COF_NEW(&scratch, char, self->size + 1);
    for (long i = 0; i < N * D && !scratch.failed; i++) {
        COF_TRY(cof_stream_read(stream, (size_t)self->size, item));
        if (self->kind == 'U' && self->swapped) swap_bytes(4, self->size, (unsigned char *)item);
        if (self->kind == 'U') to_utf8(self->size / 4, item);
        texts[self->fortran_order ? i % N * D + i / N : i] =
            cof_copy_text(&scratch, item, strlen(item));
    }
    COF_TRY(cof_arena_status(&scratch));
    return cof_cells_of_texts(arena, N, D, texts, table);
}

typedef struct {
    cof_stored base;
    const char *path;
    array layout;
} stored_array;

/* `bytes` is scratch of BLOCK_BYTES. */
static bool read_span(FILE *file, const array *self, const cof_row_span *span, void *bytes)
{
    const long D = (long)self->columns, count = span->count * D;
    if (fseeko(file, self->offset + span->first * D * self->size, SEEK_SET) != 0) return false;
    for (long done = 0, block = 0; done < count; done += block) {
        block = cof_min(count - done, BLOCK_BYTES / self->size);
        if (fread(bytes, (size_t)self->size, (size_t)block, file) != (size_t)block) return false;
        if (self->swapped) swap_bytes(self->size, block * self->size, bytes);
        widen(self, block, bytes, span->values + done);
    }
    return true;
}

static cof_status read_spans(const cof_stored *stored, cof_context *context, long count,
                             const cof_row_span *spans)
{
    const stored_array *self = (const stored_array *)stored;
    COF_SCRATCH(scratch, context);
    void *bytes = COF_NEW(&scratch, char, BLOCK_BYTES);
    COF_TRY(cof_arena_status(&scratch));
    FILE *file = fopen(self->path, "rbe");
    if (!file) return COF_FAIL(context, "cannot read %s: %s", self->path, strerror(errno));
    setvbuf(file, NULL, _IONBF, 0);
    long done = 0;
    while (done < count && read_span(file, &self->layout, &spans[done], bytes)) done++;
    const char *cause = ferror(file) ? strerror(errno) : "it is cut short";
    fclose(file);
    return done == count ? COF_OK : COF_FAIL(context, "cannot read %s: %s", self->path, cause);
}

static cof_status leave_stored(cof_arena *arena, const cof_stream *stream, const array *self,
                               cof_table *table)
{
    COF_TRY(cof_check_size(arena->context, table->source, self->rows, self->columns, 0));
    if ((double)self->offset + self->rows * self->columns * (double)self->size > stream->file_size)
        return refuse(stream, "is cut short: it is smaller than its header says");
    stored_array *stored = COF_NEW(arena, stored_array, 1);
    COF_TRY(cof_arena_status(arena));
    *stored = (stored_array){{(long)self->columns, read_spans}, stream->name, *self};
    table->rows = (long)self->rows;
    table->columns = (long)self->columns;
    table->stored = &stored->base;
    return COF_OK;
}

static cof_status read_array(cof_arena *arena, cof_stream *stream, bool may_stay, cof_table *table)
{
    COF_SCRATCH(scratch, arena->context);
    array self;
    COF_TRY(read_header(&scratch, stream, &self));
    const bool is_text = self.kind == 'S' || self.kind == 'U';
    if (may_stay && strchr("fiub", self.kind) && !self.fortran_order &&
        cof_stream_is_plain_file(stream))
        return leave_stored(arena, stream, &self, table);
    COF_TRY(cof_check_size(arena->context, table->source, self.rows, self.columns,
                           is_text ? 4 : 1 + self.fortran_order));
    const long N = table->rows = (long)self.rows, D = table->columns = (long)self.columns;
    if (is_text) return read_texts(arena, stream, &self, table);

    table->values = cof_doubles(arena, N * D);
    double *stored = self.fortran_order ? cof_doubles(&scratch, N * D) : table->values;
    if (!table->values || !stored) return COF_FAULT;
    COF_TRY(read_numbers(stream, &self, N * D, stored));
    if (self.fortran_order) cof_transpose(D, N, stored, table->values);
    if (self.kind != 'M') return COF_OK;
    bool *dates = COF_NEW(arena, bool, D);
    for (long c = 0; dates && c < D; c++) dates[c] = true;
    table->dates = dates;
    return cof_arena_status(arena);
}

/* gzip's checksum comes last, and is compared only if the stream is read to its end. */
cof_status cof_read_npy(cof_arena *arena, cof_stream *stream, bool may_stay, cof_table *table)
{
    COF_TRY(read_array(arena, stream, may_stay, table));
    while (!stream->ended && !cof_stream_is_plain_file(stream)) {
        stream->at = stream->end;
        COF_TRY(cof_stream_fill(stream));
    }
    return COF_OK;
}

cof_status cof_write_npy(const void *content, FILE *out)
{
    enum { PREAMBLE = 10, HEADER = 118 }; /* together a multiple of 64 */
    const cof_table *table = content;
    fwrite("\x93NUMPY\1\0\x76\0", 1, PREAMBLE, out);
    const int length =
        fprintf(out, "{'descr': '%cf8', 'fortran_order': False, 'shape': (%ld, %ld), }",
                NATIVE_ORDER, table->rows, table->columns);
    fprintf(out, "%*s\n", HEADER - 1 - length, "");
    fwrite(table->values, sizeof(double), (size_t)(table->rows * table->columns), out);
    return COF_OK;
}
