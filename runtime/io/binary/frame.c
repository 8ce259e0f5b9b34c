/* Data frames in HDF5: AnnData's groups of columns and, as before its version 0.7, records. */
#include "runtime/io/binary/arrays.h"
#include "runtime/io/cells.h"
#include "runtime/io/formats.h"
#include "runtime/io/number.h"
#include "runtime/io/text/ids.h"

#include <math.h>
#include <string.h>

static cof_status read_plain(const cof_hdf5 *from, const char *path, cof_array *vector)
{
    COF_TRY(cof_hdf5_array(from, path, NULL, vector));
    return vector->columns == 1 ? COF_OK : cof_hdf5_damaged(from, path);
}

/* A nullable vector is a group of values and a mask. A gap becomes NaN, or empty text. */
static cof_status read_vector(const cof_hdf5 *from, const char *path, cof_array *vector)
{
    if (!cof_hdf5_is_group(from, path)) return read_plain(from, path, vector);
    cof_array mask;
    COF_TRY(read_plain(from, cof_hdf5_path(from, path, "values"), vector));
    COF_TRY(read_plain(from, cof_hdf5_path(from, path, "mask"), &mask));
    if (!mask.numbers || mask.rows != vector->rows) return cof_hdf5_damaged(from, path);
    for (long n = 0; n < mask.rows; n++) {
        if (mask.numbers[n] != 0 && vector->texts) vector->texts[n] = "";
        if (mask.numbers[n] != 0 && vector->numbers) vector->numbers[n] = NAN;
    }
    return COF_OK;
}

/* Where a column's categories are, in AnnData 0.8, 0.7 and earlier; NULL if it has none. */
static const char *find_categories(const cof_hdf5 *from, const char *frame, const char *name)
{
    const char *path = cof_hdf5_path(from, frame, name);
    if (cof_hdf5_has(from, path, "categories")) return cof_hdf5_path(from, path, "categories");
    if (cof_hdf5_has_attribute(from, path, "categories"))
        return cof_hdf5_path(from, cof_hdf5_path(from, frame, "__categories"), name);
    const char *old = cof_format(from->arena, "%s_categories", name);
    return old && !cof_hdf5_is_group(from, frame) && cof_hdf5_has(from, "/uns", old)
               ? cof_hdf5_path(from, "/uns", old)
               : NULL;
}

/* Cells or, if there are categories, codes into those with NaN for a gap. */
typedef struct {
    cof_array cells, categories;
    bool is_categorical, is_ordered;
} column;

static cof_status read_column(const cof_hdf5 *from, const char *frame, const char *name,
                              column *self)
{
    const char *path = cof_hdf5_path(from, frame, name),
               *categories = find_categories(from, frame, name);
    *self = (column){.is_categorical = categories != NULL};
    if (!categories) return read_vector(from, path, &self->cells);
    COF_TRY(read_vector(from, categories, &self->categories));
    COF_TRY(read_plain(from,
                       cof_hdf5_is_group(from, path) ? cof_hdf5_path(from, path, "codes") : path,
                       &self->cells));
    const char *marked = cof_hdf5_is_group(from, path) ? path : categories;
    cof_array ordered = {0};
    if (cof_hdf5_has_attribute(from, marked, "ordered"))
        COF_TRY(cof_hdf5_array(from, marked, "ordered", &ordered));
    self->is_ordered = ordered.numbers && ordered.rows > 0 && ordered.numbers[0] != 0;
    double *codes = self->cells.numbers;
    if (!codes) return cof_hdf5_damaged(from, path);
    for (long n = 0; n < self->cells.rows; n++) {
        if (codes[n] < -1 || codes[n] >= (double)self->categories.rows ||
            codes[n] != floor(codes[n]))
            return cof_hdf5_damaged(from, path);
        if (codes[n] < 0 || (self->categories.texts && !*self->categories.texts[(long)codes[n]]))
            codes[n] = NAN;
    }
    return COF_OK;
}

static const char *cell_text(cof_arena *arena, const cof_array *array, long at)
{
    char buffer[COF_NUMBER_SIZE];
    if (array->texts) return array->texts[at];
    return isnan(array->numbers[at])
               ? ""
               : cof_format(arena, "%s", cof_number_text(array->numbers[at], buffer));
}

static cof_status read_texts(const cof_hdf5 *from, const char *frame, const char *name, long count,
                             const char ***texts)
{
    column self;
    COF_TRY(read_column(from, frame, name, &self));
    if (self.cells.rows != count) return cof_hdf5_damaged(from, frame);
    *texts = self.cells.texts ? self.cells.texts : COF_NEW(from->arena, const char *, count);
    for (long n = 0; *texts && self.cells.numbers && n < count; n++) {
        const double code = self.cells.numbers[n];
        (*texts)[n] = self.is_categorical && !isnan(code)
                          ? cell_text(from->arena, &self.categories, (long)code)
                          : cell_text(from->arena, &self.cells, n);
    }
    return cof_arena_status(from->arena);
}

/* Records have an index if their first field is text. */
const char *cof_frame_index(const cof_hdf5 *from, const char *path)
{
    const char *name = cof_hdf5_label(from, path, "_index");
    if (*name) return name;
    COF_HDF5(records, cof_h5_open(from->file, path));
    COF_HDF5(type, H5Dget_type(records));
    cof_levels fields;
    return H5Tget_class(type) == H5T_COMPOUND && H5Tget_member_class(type, 0) == H5T_STRING &&
                   cof_hdf5_members(from, path, &fields) == COF_OK
               ? fields.names[0]
               : NULL;
}

cof_status cof_frame_names(const cof_hdf5 *from, const char *path, long count, const char ***names)
{
    const char *index = cof_frame_index(from, path);
    return index ? read_texts(from, path, index, count, names) : cof_hdf5_damaged(from, path);
}

/* Categories that are numbers, or spell them plainly, are held as numbers: a view can model them.
 */
static cof_status number_categories(cof_arena *arena, cof_array *categories)
{
    if (categories->numbers) return COF_OK;
    double *numbers = cof_doubles(arena, categories->rows);
    COF_TRY(cof_arena_status(arena));
    for (long l = 0; l < categories->rows; l++) {
        char buffer[COF_NUMBER_SIZE];
        const char *text = categories->texts[l];
        if (!cof_parse_number(text, &numbers[l]) || !isfinite(numbers[l]) ||
            strcmp(cof_number_text(numbers[l], buffer), text) != 0)
            return COF_OK;
    }
    categories->numbers = numbers;
    return COF_OK;
}

static cof_status place_column(cof_arena *arena, column *self, long c, cof_table *table)
{
    const long N = table->rows, D = table->columns;
    const double *values = self->cells.numbers;
    if (self->cells.texts) {
        cof_table alone = {.source = table->source};
        COF_TRY(cof_cells_of_texts(arena, N, 1, self->cells.texts, &alone));
        values = alone.values;
        table->levels[c] = alone.levels[0];
    }
    if (self->is_categorical) COF_TRY(number_categories(arena, &self->categories));
    const double *numbers = self->categories.numbers;
    if (self->is_categorical && !numbers)
        table->levels[c] = (cof_levels){self->categories.rows, self->categories.texts};
    for (long n = 0; n < N; n++)
        table->values[n * D + c] =
            numbers && !isnan(values[n]) ? numbers[(long)values[n]] : values[n];
    return COF_OK;
}

static cof_status list_columns(const cof_hdf5 *from, const char *path, const char *only,
                               cof_levels *names)
{
    if (only) {
        *names = (cof_levels){1, COF_NEW(from->arena, const char *, 1)};
        if (names->names) names->names[0] = only;
        return cof_arena_status(from->arena);
    }
    if (!cof_hdf5_is_group(from, path)) {
        COF_TRY(cof_hdf5_members(from, path, names));
        *names = (cof_levels){names->count - 1, names->names + 1};
        return COF_OK;
    }
    cof_array order = {0};
    if (cof_hdf5_has_attribute(from, path, "column-order"))
        COF_TRY(cof_hdf5_array(from, path, "column-order", &order));
    *names = (cof_levels){order.texts ? order.rows : 0, order.texts};
    return COF_OK;
}

static cof_status read_columns(const cof_hdf5 *from, const char *path, const char *only,
                               cof_table *table)
{
    cof_arena *arena = from->arena;
    cof_levels names;
    COF_TRY(list_columns(from, path, only, &names));
    const long D = table->columns = names.count;
    if (D < 1) return COF_FAIL(arena->context, "%s has no columns", table->source);
    bool *categories = COF_NEW(arena, bool, D), *ordered = COF_NEW(arena, bool, D);
    table->categories = categories;
    table->ordered = ordered;
    table->column_names = names.names;
    table->levels = COF_NEW(arena, cof_levels, D);
    for (long c = 0; c < D; c++) {
        column self;
        COF_TRY(read_column(from, path, names.names[c], &self));
        if (c == 0) {
            table->rows = self.cells.rows;
            COF_TRY(
                cof_check_size(arena->context, table->source, (double)table->rows, (double)D, 3));
            table->values = cof_doubles(arena, table->rows * D);
            COF_TRY(cof_arena_status(arena));
        }
        if (self.cells.rows != table->rows) return cof_hdf5_damaged(from, path);
        categories[c] = self.is_categorical;
        ordered[c] = self.is_ordered;
        COF_TRY(place_column(arena, &self, c, table));
    }
    return COF_OK;
}

/* Rows that were given no names count from 0 or 1. A column may then be what tells them apart, and
 * the join must know of it. A frame that cannot be read whole has none to offer. */
static cof_status offer_keys(const cof_hdf5 *from, const char *path, cof_table *table)
{
    const long first = table->rows > 0 && strcmp(table->ids[0], "1") == 0;
    for (long n = 0; n < table->rows; n++) {
        double value = 0;
        if (!cof_parse_number(table->ids[n], &value) || value != (double)(first + n)) return COF_OK;
    }
    cof_table frame = {.source = table->source};
    if (read_columns(from, path, NULL, &frame) != COF_OK || frame.rows != table->rows)
        return cof_arena_status(from->arena);
    COF_TRY(cof_find_keys(from->arena, -1, &frame));
    table->origin.key_count = frame.origin.key_count;
    table->origin.keys = frame.origin.keys;
    return COF_OK;
}

cof_status cof_frame_ids(const cof_hdf5 *from, const char *path, cof_table *table)
{
    cof_levels names = {0};
    if (from->id) COF_TRY(list_columns(from, path, NULL, &names));
    for (long c = 0; c < names.count; c++) {
        if (!cof_list_has(from->id, names.names[c])) continue;
        table->origin.id_heading = names.names[c];
        COF_TRY(read_texts(from, path, names.names[c], table->rows, &table->ids));
        for (long n = 0; n < table->rows; n++)
            if (!*table->ids[n])
                return COF_FAIL(from->arena->context,
                                "%s:%s: row %ld has no id in column '%s'; give it one",
                                from->file->path, path, n + 1, names.names[c]);
        return COF_OK;
    }
    COF_TRY(cof_frame_names(from, path, table->rows, &table->ids));
    return offer_keys(from, path, table);
}

cof_status cof_frame_read(const cof_hdf5 *from, const char *path, const char *only,
                          cof_table *table)
{
    COF_TRY(read_columns(from, path, only, table));
    COF_TRY(cof_frame_ids(from, path, table));
    if (only || !table->origin.id_heading || table->columns == 1) return COF_OK;
    long *kept = COF_NEW(from->arena, long, table->columns), count = 0;
    COF_TRY(cof_arena_status(from->arena));
    for (long c = 0; c < table->columns; c++)
        if (strcmp(table->column_names[c], table->origin.id_heading) != 0) kept[count++] = c;
    return cof_table_keep_columns(from->arena, table, count, kept);
}
