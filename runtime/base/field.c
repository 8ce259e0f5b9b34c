#include "runtime/base/field.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <string.h>

static cof_shape shape_of(const cof_folder *folder, const cof_field *field)
{
    cof_shape shape = COF_SCALAR;
    for (; shape.rank < COF_MAX_RANK && field->axes[shape.rank]; shape.rank++) {
        const cof_meaning axis = field->axes[shape.rank];
        shape.size[shape.rank] = axis == COF_BY_ONE ? 1 : folder->size[axis];
    }
    return shape;
}

static long row_length(const cof_folder *folder, const cof_field *field)
{
    cof_shape shape = shape_of(folder, field);
    shape.size[0] = 1;
    return cof_shape_count(shape);
}

double *cof_save_zeros(const cof_folder *folder, const cof_field *field)
{
    double *values = cof_put_zeros(folder, field->path, shape_of(folder, field));
    if (!values) return NULL;
    cof_entry *entry = (cof_entry *)cof_held(folder, field);
    entry->per_row = field->axes[0] == COF_BY_ROW;
    entry->turn = field->turn;
    return values;
}

void cof_save(const cof_folder *folder, const cof_field *field, const double *values)
{
    double *saved = cof_save_zeros(folder, field);
    if (saved) cof_copy(cof_shape_count(shape_of(folder, field)), values, saved);
}

/* Copies between the modelled cells and all. Returns how many are modelled. */
static long copy_modelled(const cof_folder *folder, const cof_field *field, bool saving,
                          const double *from, double *to)
{
    const bool is_square = field->axes[1] == COF_BY_COLUMN;
    const long width = row_length(folder, field), own = is_square ? folder->modelled : width;
    for (long d = 0, i = 0; d < folder->modelled; d++)
        for (long j = 0; j < own; j++, i++) {
            const long at = folder->stored[d] * width + (is_square ? folder->stored[j] : j);
            to[saving ? at : i] = from[saving ? i : at];
        }
    return folder->modelled * own;
}

void cof_save_modelled(const cof_folder *folder, const cof_field *field, const double *values)
{
    double *saved = cof_save_zeros(folder, field);
    if (saved) copy_modelled(folder, field, true, values, saved);
}

void cof_save_number(const cof_folder *folder, const cof_field *field, double value)
{
    cof_save(folder, field, &value);
}

void cof_save_texts(const cof_folder *folder, const cof_field *field, const char *const *texts)
{
    cof_put_texts(folder, field->path, shape_of(folder, field), texts);
}

void cof_save_text(const cof_folder *folder, const cof_field *field, const char *text)
{
    cof_save_texts(folder, field, &text);
}

static bool is_left_out(const cof_folder *folder, const cof_field *field)
{
    return field->optional && !cof_held(folder, field);
}

static cof_status find_numbers(const cof_folder *folder, const cof_field *field,
                               const double **values)
{
    const cof_shape shape = shape_of(folder, field);
    COF_TRY(cof_get(folder, field->path, shape, values));
    if (field->range == COF_MAY_BE_NAN || cof_all_finite(cof_shape_count(shape), *values))
        return COF_OK;
    return cof_damaged(folder, field->path, "holds a value that is not finite");
}

static cof_status check_range(const cof_folder *folder, const cof_field *field, long count,
                              const double *values)
{
    const cof_range range = field->range;
    for (long i = 0; range >= COF_AT_LEAST_0 && i < count; i++) {
        const double x = values[i];
        if (x < 0 || (range == COF_ABOVE_0 && x == 0) ||
            (range == COF_COUNTING && (x != floor(x) || x > 0x1p53)))
            return COF_DAMAGED(folder, field);
    }
    return COF_OK;
}

cof_status cof_load(const cof_folder *folder, const cof_field *field, const double **values)
{
    if (is_left_out(folder, field)) return COF_OK;
    COF_TRY(find_numbers(folder, field, values));
    return check_range(folder, field, cof_shape_count(shape_of(folder, field)), *values);
}

cof_status cof_load_modelled(cof_arena *arena, const cof_folder *folder, const cof_field *field,
                             const double **values)
{
    if (is_left_out(folder, field)) return COF_OK;
    COF_TRY(find_numbers(folder, field, values));
    long count = folder->modelled * row_length(folder, field);
    if (folder->modelled != folder->size[COF_BY_COLUMN]) {
        double *modelled = cof_doubles(arena, count);
        COF_TRY(cof_arena_status(arena));
        count = copy_modelled(folder, field, false, *values, modelled);
        *values = modelled;
    }
    return check_range(folder, field, count, *values);
}

cof_status cof_load_number(const cof_folder *folder, const cof_field *field, double *value)
{
    const double *found = value;
    COF_TRY(cof_load(folder, field, &found));
    *value = *found;
    return COF_OK;
}

cof_status cof_load_count(const cof_folder *folder, const cof_field *field, long *count)
{
    const double *found = NULL;
    COF_TRY(cof_load(folder, field, &found));
    if (found) *count = (long)*found;
    return COF_OK;
}

cof_status cof_load_texts(const cof_folder *folder, const cof_field *field,
                          const char *const **texts)
{
    if (is_left_out(folder, field)) return COF_OK;
    return cof_get_texts(folder, field->path, shape_of(folder, field), texts);
}

cof_status cof_load_text(const cof_folder *folder, const cof_field *field, const char **text)
{
    const char *const *found = text;
    COF_TRY(cof_load_texts(folder, field, &found));
    *text = *found;
    return COF_OK;
}

long cof_measure(cof_folder *folder, const cof_field *field)
{
    const cof_entry *entry = cof_held(folder, field);
    return folder->size[field->axes[0]] = entry && entry->shape.rank > 0 ? entry->shape.size[0] : 0;
}

static bool is_empty(const cof_folder *folder, const cof_field *field)
{
    return cof_shape_count(shape_of(folder, field)) == 0;
}

void cof_save_record(cof_folder folder, const cof_binding *bindings, const void *record)
{
    for (const cof_binding *each = bindings; each->type; each++) {
        const void *at = (const char *)record + each->offset;
        const cof_field *field = each->field;
        if (each->type == COF_IS_SIZE) folder.size[each[1].field->axes[0]] = *(const long *)at;
        if (each->type == COF_IS_NUMBER) cof_save_number(&folder, field, *(const double *)at);
        if (each->type == COF_IS_WHOLE) cof_save_number(&folder, field, (double)*(const long *)at);
        if (each->type == COF_IS_FLAG) cof_save_number(&folder, field, *(const bool *)at);
        if (each->type < COF_IS_ARRAY || each->type == COF_IS_SIZE) continue;
        const void *values = NULL;
        memcpy(&values, at, sizeof values);
        if (field->optional ? !values : is_empty(&folder, field)) continue;
        if (each->type == COF_IS_ARRAY) cof_save(&folder, field, values);
        if (each->type == COF_IS_TEXT) cof_save_text(&folder, field, values);
        if (each->type == COF_IS_TEXTS) cof_save_texts(&folder, field, values);
    }
}

cof_status cof_load_record(cof_folder folder, const cof_binding *bindings, void *record)
{
    for (const cof_binding *each = bindings; each->type; each++) {
        void *at = (char *)record + each->offset;
        if (each->type != COF_IS_SIZE && is_empty(&folder, each->field) &&
            !cof_held(&folder, each->field))
            continue;
        double flag = each->type == COF_IS_FLAG && *(bool *)at;
        switch (each->type) {
        case COF_IS_SIZE: *(long *)at = cof_measure(&folder, each[1].field); break;
        case COF_IS_NUMBER: COF_TRY(cof_load_number(&folder, each->field, at)); break;
        case COF_IS_WHOLE: COF_TRY(cof_load_count(&folder, each->field, at)); break;
        case COF_IS_FLAG: COF_TRY(cof_load_number(&folder, each->field, &flag)); break;
        case COF_IS_ARRAY: COF_TRY(cof_load(&folder, each->field, at)); break;
        case COF_IS_TEXT: COF_TRY(cof_load_text(&folder, each->field, at)); break;
        case COF_IS_TEXTS: COF_TRY(cof_load_texts(&folder, each->field, at)); break;
        }
        if (each->type == COF_IS_FLAG) *(bool *)at = flag != 0;
    }
    return COF_OK;
}
