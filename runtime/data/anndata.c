/* AnnData's .h5ad files, as version 0.7 and later write them. */
#include "runtime/base/vector.h"
#include "runtime/data/arrays.h"
#include "runtime/data/cells.h"
#include "runtime/data/formats.h"
#include "runtime/data/number.h"

#include <math.h>
#include <string.h>

static cof_status damaged(const cof_hdf5 *file, const char *path)
{
    return COF_FAIL(file->arena->context, "%s:%s is not laid out as AnnData writes it", file->path,
                    path);
}

static bool is_below(double value, long bound)
{
    return value >= 0 && value < (double)bound && value == floor(value);
}

static cof_status read_member(const cof_hdf5 *file, const char *group, const char *name,
                              cof_array *array)
{
    const char *path = cof_format(file->arena, "%s/%s", group, name);
    COF_TRY(cof_arena_status(file->arena));
    COF_TRY(cof_hdf5_array(file, path, NULL, array));
    return array->columns == 1 ? COF_OK : damaged(file, path);
}

static cof_status read_attribute(const cof_hdf5 *file, const char *path, const char *attribute,
                                 const char **text)
{
    cof_array array;
    COF_TRY(cof_hdf5_array(file, path, attribute, &array));
    if (!array.texts || array.rows != 1) return damaged(file, path);
    *text = array.texts[0];
    return COF_OK;
}

static cof_status spell_out(cof_arena *arena, cof_array *array)
{
    if (array->texts) return COF_OK;
    array->texts = COF_NEW(arena, const char *, array->rows);
    for (long n = 0; n < array->rows && !arena->failed; n++) {
        char buffer[COF_NUMBER_SIZE];
        array->texts[n] = cof_format(arena, "%s", cof_number_text(array->numbers[n], buffer));
    }
    return cof_arena_status(arena);
}

/* Codes into a list of categories, where -1 is a gap. */
static cof_status read_categories(const cof_hdf5 *file, const char *path, const char *codes_path,
                                  const char *names_path, cof_array *column)
{
    cof_array names;
    COF_TRY(read_member(file, path, codes_path, column));
    COF_TRY(read_member(file, path, names_path, &names));
    COF_TRY(spell_out(file->arena, &names));
    if (!column->numbers) return damaged(file, path);
    column->texts = COF_NEW(file->arena, const char *, column->rows);
    COF_TRY(cof_arena_status(file->arena));
    for (long n = 0; n < column->rows; n++) {
        const double code = column->numbers[n];
        if (code != -1 && !is_below(code, names.rows)) return damaged(file, path);
        column->texts[n] = code == -1 ? "" : names.texts[(long)code];
    }
    return COF_OK;
}

/* One column of a frame, as text. */
static cof_status read_column(const cof_hdf5 *file, const char *frame, const char *name,
                              cof_array *column)
{
    const char *path = cof_format(file->arena, "%s/%s", frame, name), *encoding = NULL;
    const char *old_names = cof_format(file->arena, "__categories/%s", name);
    COF_TRY(cof_arena_status(file->arena));
    if (cof_hdf5_has_attribute(file, path, "categories"))
        return read_categories(file, frame, name, old_names, column);
    if (!cof_hdf5_is_group(file, path)) {
        COF_TRY(read_member(file, frame, name, column));
        return spell_out(file->arena, column);
    }
    COF_TRY(read_attribute(file, path, "encoding-type", &encoding));
    if (strcmp(encoding, "categorical") == 0)
        return read_categories(file, path, "codes", "categories", column);
    cof_array mask;
    COF_TRY(read_member(file, path, "values", column));
    COF_TRY(read_member(file, path, "mask", &mask));
    COF_TRY(spell_out(file->arena, column));
    if (!mask.numbers || mask.rows != column->rows) return damaged(file, path);
    for (long n = 0; n < mask.rows; n++)
        if (mask.numbers[n] != 0) column->texts[n] = "";
    return COF_OK;
}

static cof_status read_index(const cof_hdf5 *file, const char *frame, long count,
                             const char ***names)
{
    const char *name = NULL;
    cof_array index;
    COF_TRY(read_attribute(file, frame, "_index", &name));
    COF_TRY(read_column(file, frame, name, &index));
    if (index.rows != count) return damaged(file, frame);
    *names = index.texts;
    return COF_OK;
}

static cof_status read_frame(const cof_hdf5 *file, const char *frame, cof_array names,
                             cof_table *table)
{
    COF_SCRATCH(scratch, file->arena->context);
    const cof_hdf5 passing = {&scratch, file->path, file->file, false};
    const long D = names.rows;
    const char **texts = NULL;
    long N = 0;
    if (D == 0 || !names.texts)
        return COF_FAIL(scratch.context, "%s has no columns", table->source);
    for (long c = 0; c < D; c++) {
        cof_array column;
        COF_TRY(read_column(&passing, frame, names.texts[c], &column));
        if (c == 0) {
            N = column.rows;
            COF_TRY(cof_check_size(scratch.context, table->source, (double)N, (double)D, 8));
            texts = COF_NEW(&scratch, const char *, N *D);
            COF_TRY(cof_arena_status(&scratch));
        }
        if (column.rows != N) return damaged(file, frame);
        for (long n = 0; n < N; n++) texts[n * D + c] = column.texts[n];
    }
    table->column_names = names.texts;
    return cof_cells_of_texts(file->arena, N, D, texts, table);
}

/* Compressed rows or columns. Cells that are not stored are zeros, not gaps. */
static cof_status read_sparse(const cof_hdf5 *file, const char *path, cof_table *table)
{
    COF_SCRATCH(scratch, file->arena->context);
    const cof_hdf5 passing = {&scratch, file->path, file->file, false};
    const char *encoding = "";
    cof_array shape, starts, indices, data;
    if (cof_hdf5_has_attribute(file, path, "encoding-type"))
        COF_TRY(read_attribute(&passing, path, "encoding-type", &encoding));
    const bool by_rows = strcmp(encoding, "csr_matrix") == 0;
    if (!by_rows && strcmp(encoding, "csc_matrix") != 0)
        return COF_FAIL(scratch.context, "%s is a group; name one of its members, as in %s/NAME",
                        table->source, table->source);
    COF_TRY(cof_hdf5_array(&passing, path, "shape", &shape));
    if (!shape.numbers || shape.rows != 2 || !cof_all_finite(2, shape.numbers))
        return damaged(file, path);
    COF_TRY(cof_check_size(scratch.context, table->source, shape.numbers[0], shape.numbers[1], 1));
    const long N = table->rows = (long)shape.numbers[0],
               D = table->columns = (long)shape.numbers[1];
    COF_TRY(read_member(&passing, path, "indptr", &starts));
    COF_TRY(read_member(&passing, path, "indices", &indices));
    COF_TRY(read_member(&passing, path, "data", &data));
    if (!starts.numbers || !indices.numbers || !data.numbers || indices.rows != data.rows ||
        starts.rows != (by_rows ? N : D) + 1)
        return damaged(file, path);
    table->values = cof_doubles(file->arena, N * D);
    COF_TRY(cof_arena_status(file->arena));
    for (long i = 0; i + 1 < starts.rows; i++) {
        const double first = starts.numbers[i], end = starts.numbers[i + 1];
        if (!is_below(end, data.rows + 1) || !is_below(first, (long)end + 1))
            return damaged(file, path);
        for (long at = (long)first; at < (long)end; at++) {
            if (!is_below(indices.numbers[at], by_rows ? D : N)) return damaged(file, path);
            const long j = (long)indices.numbers[at];
            table->values[by_rows ? i * D + j : j * D + i] += data.numbers[at];
        }
    }
    return COF_OK;
}

static bool is_within(const char *path, const char *group)
{
    const size_t length = strlen(group);
    return strncmp(path, group, length) == 0 && (!path[length] || path[length] == '/');
}

static cof_status read_values(const cof_hdf5 *file, const char *path, cof_table *table)
{
    cof_array names = {.rows = 1, .texts = COF_NEW(file->arena, const char *, 1)};
    COF_TRY(cof_arena_status(file->arena));
    if (cof_hdf5_has_attribute(file, path, "column-order")) {
        COF_TRY(cof_hdf5_array(file, path, "column-order", &names));
        return read_frame(file, path, names, table);
    }
    if (strncmp(path, "/obs/", 5) == 0) {
        names.texts[0] = path + 5;
        return read_frame(file, "/obs", names, table);
    }
    return cof_hdf5_is_group(file, path) ? read_sparse(file, path, table)
                                         : cof_hdf5_table(file, path, table);
}

cof_status cof_read_anndata(const cof_hdf5 *file, const char *path, cof_table *table)
{
    COF_TRY(read_values(file, path, table));
    const char *features = is_within(path, "/X") || is_within(path, "/layers") ? "/var"
                           : is_within(path, "/raw/X")                         ? "/raw/var"
                                                                               : NULL;
    if (features) COF_TRY(read_index(file, features, table->columns, &table->column_names));
    if (features || is_within(path, "/obs") || is_within(path, "/obsm"))
        COF_TRY(read_index(file, "/obs", table->rows, &table->ids));
    return COF_OK;
}
