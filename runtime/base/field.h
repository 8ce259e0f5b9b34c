/* A field declares one thing that a fit holds: its path, what each axis counts, which values it may
 * take, its units, and how it turns with the latents. Writers and readers name the declaration, and
 * take its shape from the folder, which knows the size of each axis. */
#ifndef COF_BASE_FIELD_H
#define COF_BASE_FIELD_H

#include "runtime/base/archive.h"

typedef enum {
    COF_FINITE,
    COF_MAY_BE_NAN, /* or infinite */
    COF_AT_LEAST_0,
    COF_ABOVE_0,
    COF_COUNTING /* 0, 1, 2... as far as doubles are exact */
} cof_range;

typedef struct {
    const char *path;               /* within the folder of its owner */
    cof_meaning axes[COF_MAX_RANK]; /* none for a single value */
    cof_range range;
    cof_turn turn;
    int units[2];  /* for each axis of columns or arguments: the power of its unit that a value has
                    */
    bool optional; /* loading one that is absent succeeds, and leaves the result as it was */
} cof_field;

/* COF_FIELD(NAME, "path", {AXES}, .member = ...). One that a single file uses is declared there;
 * the rest are in model/fields.h. */
#define COF_FIELD(name, ...) static const cof_field name = {.path = __VA_ARGS__}

/* Saving copies what it is given. A failure marks the archive, as cof_put's does. */
void cof_save(const cof_folder *folder, const cof_field *field, const double *values);
void cof_save_number(const cof_folder *folder, const cof_field *field, double value);
void cof_save_texts(const cof_folder *folder, const cof_field *field, const char *const *texts);
void cof_save_text(const cof_folder *folder, const cof_field *field, const char *text);

/* Zeros, for the caller to fill; NULL on failure. */
double *cof_save_zeros(const cof_folder *folder, const cof_field *field);

/* Loading trusts nothing: another shape or type, a value out of range, or the lack of a field that
 * is not optional is a fault that names the path. The results point into the archive. */
cof_status cof_load(const cof_folder *folder, const cof_field *field, const double **values);
cof_status cof_load_number(const cof_folder *folder, const cof_field *field, double *value);
cof_status cof_load_count(const cof_folder *folder, const cof_field *field, long *count);
cof_status cof_load_texts(const cof_folder *folder, const cof_field *field,
                          const char *const **texts);
cof_status cof_load_text(const cof_folder *folder, const cof_field *field, const char **text);

/* The same for a field by column, with the modelled columns alone on each such axis. The file has
 * zeros for the others. */
void cof_save_modelled(const cof_folder *folder, const cof_field *field, const double *values);
cof_status cof_load_modelled(cof_arena *arena, const cof_folder *folder, const cof_field *field,
                             const double **values);

/* A record is a struct whose members are bound to fields, in a list that ends with {0}. Its saving
 * and its loading follow from that list, and the compiler checks each member's type. */
typedef struct {
    size_t offset;
    enum {
        COF_IS_NUMBER = 1,
        COF_IS_WHOLE,
        COF_IS_FLAG,
        COF_IS_ARRAY,
        COF_IS_TEXT,
        COF_IS_TEXTS,
        COF_IS_SIZE
    } type;
    const cof_field *field;
} cof_binding;

/* clang-format off */
#define COF_BIND(record, member, field)                                                            \
    {offsetof(record, member),                                                                     \
     _Generic(((record *)0)->member, double: COF_IS_NUMBER, long: COF_IS_WHOLE, bool: COF_IS_FLAG,          \
              double *: COF_IS_ARRAY, const double *: COF_IS_ARRAY, const char *: COF_IS_TEXT,              \
              const char **: COF_IS_TEXTS, const char *const *: COF_IS_TEXTS),                           \
     &(field)}

/* The same for a field that is declared on the spot, as by COF_FIELD. */
#define COF_KEEP(record, member, ...) COF_BIND(record, member, ((const cof_field){.path = __VA_ARGS__}))

/* A member that holds the size of the next field's first axis, which loading measures. */
#define COF_EXTENT(record, member)                                                                 \
    {offsetof(record, member), _Generic(((record *)0)->member, long: COF_IS_SIZE), NULL}
/* clang-format on */

/* A member is left out if it is optional and NULL, or otherwise if it has no cells. */
void cof_save_record(cof_folder folder, const cof_binding *bindings, const void *record);
cof_status cof_load_record(cof_folder folder, const cof_binding *bindings, void *record);

/* For a size that only the fit knows: gives the folder that of the field's first axis, which is 0
 * if the field is absent, and returns it. */
long cof_measure(cof_folder *folder, const cof_field *field);

/* NULL if the field is absent. Its shape and type are unchecked. */
static inline const cof_entry *cof_held(const cof_folder *folder, const cof_field *field)
{
    return cof_find(folder, field->path);
}

/* The fault for a field whose values contradict the rest of the fit. */
#define COF_DAMAGED(folder, field)                                                                 \
    COF_FAIL((folder)->archive->context,                                                           \
             "the fit is damaged: /%s%s is out of range; fit the model again", (folder)->path,     \
             (field)->path)

#endif
