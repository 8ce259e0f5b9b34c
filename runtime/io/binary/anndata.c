/* AnnData, alone in an .h5ad file or as a modality of MuData: which names go with which matrix. */
#include "runtime/base/vector.h"
#include "runtime/io/binary/arrays.h"
#include "runtime/io/formats.h"

#include <string.h>

/* The frames that name the rows and the columns of what lies in each member. */
static const struct {
    const char *member, *rows, *columns;
} axes[] = {
    {"/X", "obs", "var"},         {"/layers", "obs", "var"},    {"/obsm", "obs", NULL},
    {"/obsp", "obs", "obs"},      {"/varm", "var", NULL},       {"/varp", "var", "var"},
    {"/raw/X", "obs", "raw/var"}, {"/raw.X", "obs", "raw.var"}, {"/raw/varm", "raw/var", NULL}};

bool cof_is_anndata(const cof_hdf5 *from, const char *group)
{
    return cof_frame_index(from, cof_hdf5_path(from, group, "obs")) != NULL;
}

static bool is_within(const char *path, const char *group)
{
    const size_t length = strlen(group);
    return strncmp(path, group, length) == 0 && (!path[length] || path[length] == '/');
}

static cof_status name_axes(const cof_hdf5 *from, const char *path, cof_table *table)
{
    const char *root = cof_hdf5_parent(from, path);
    while (*root && !cof_is_anndata(from, root)) root = cof_hdf5_parent(from, root);
    for (long i = 0; i < COF_COUNT(axes); i++) {
        if (!is_within(path + strlen(root), axes[i].member) || !cof_is_anndata(from, root))
            continue;
        if (axes[i].columns)
            COF_TRY(cof_frame_names(from, cof_hdf5_path(from, root, axes[i].columns),
                                    table->columns, &table->column_names));
        return cof_frame_ids(from, cof_hdf5_path(from, root, axes[i].rows), table);
    }
    return COF_OK;
}

cof_status cof_read_annotated(const cof_hdf5 *from, const char *path, cof_table *table)
{
    if (cof_hdf5_has(from, path, "var") || cof_is_anndata(from, path))
        path = cof_hdf5_path(from, path, "X");
    const char *parent = cof_hdf5_parent(from, path);
    COF_TRY(cof_arena_status(from->arena));
    if (cof_frame_index(from, path)) return cof_frame_read(from, path, NULL, table);
    if (cof_frame_index(from, parent))
        return cof_frame_read(from, parent, path + strlen(parent) + 1, table);
    COF_TRY(cof_hdf5_matrix(from, path, table));
    return name_axes(from, path, table);
}

typedef struct {
    cof_arena *scratch;
    const cof_table *table;
    hid_t file, text;
} writing;

static bool put_label(const writing *self, const char *path, const char *attribute,
                      const char *text)
{
    return cof_h5_put(self->file, path, attribute, self->text, 0, NULL, (const void *)&text);
}

static bool put_encoding(const writing *self, const char *path, const char *type)
{
    return put_label(self, path, "encoding-type", type) &&
           put_label(self, path, "encoding-version",
                     strcmp(type, "anndata") == 0 ? "0.1.0" : "0.2.0");
}

static bool put_vector(const writing *self, const char *group, const char *name, hid_t type,
                       long count, const void *cells)
{
    const char *path = cof_format(self->scratch, "%s/%s", group, name);
    return path && cof_h5_put(self->file, path, NULL, type, 1, &(hsize_t){(hsize_t)count}, cells) &&
           put_encoding(self, path, type == self->text ? "string-array" : "array");
}

static bool put_frame(const writing *self, const char *path, long rows, const char **index,
                      long columns, const char **names)
{
    return index && put_vector(self, path, "_index", self->text, rows, (const void *)index) &&
           put_label(self, path, "_index", "_index") && put_encoding(self, path, "dataframe") &&
           cof_h5_put(self->file, path, "column-order", self->text, 1, &(hsize_t){(hsize_t)columns},
                      (const void *)names);
}

static bool put_categorical(const writing *self, long c)
{
    const cof_table *table = self->table;
    const char *path = cof_format(self->scratch, "/obs/%s", table->column_names[c]);
    cof_levels levels;
    long *codes = NULL;
    COF_HDF5(truth, H5Tenum_create(H5T_NATIVE_INT8));
    H5Tenum_insert(truth, "FALSE", &(int8_t){0});
    H5Tenum_insert(truth, "TRUE", &(int8_t){1});
    return path && cof_table_groups(self->scratch, table, c, &levels, &codes) == COF_OK &&
           put_vector(self, path, "codes", H5T_NATIVE_LONG, table->rows, codes) &&
           put_vector(self, path, "categories", self->text, levels.count,
                      (const void *)levels.names) &&
           put_encoding(self, path, "categorical") &&
           cof_h5_put(self->file, path, "ordered", truth, 0, NULL, &(int8_t){0});
}

static bool is_number(const cof_table *table, long c)
{
    return !cof_table_is_text(table, c) && !(table->dates && table->dates[c]);
}

static cof_status write_table(hid_t file, const void *content)
{
    COF_HDF5(text, H5Tcopy(H5T_C_S1));
    H5Tset_size(text, H5T_VARIABLE);
    H5Tset_cset(text, H5T_CSET_UTF8);
    writing self = *(const writing *)content;
    self.file = file;
    self.text = text;
    const cof_table *table = self.table;
    const long N = table->rows, D = table->columns;
    const char **in_x = COF_NEW(self.scratch, const char *, D),
               **in_obs = COF_NEW(self.scratch, const char *, D);
    COF_TRY(cof_arena_status(self.scratch));
    long width = 0, others = 0;
    bool written = true;
    for (long c = 0; c < D; c++) {
        *(is_number(table, c) ? &in_x[width++] : &in_obs[others++]) = table->column_names[c];
        written = written && (is_number(table, c) || put_categorical(&self, c));
    }
    double *X = others > 0 ? cof_doubles(self.scratch, N * width) : table->values;
    COF_TRY(cof_arena_status(self.scratch));
    for (long i = 0, kept = 0; others > 0 && i < N * D; i++)
        if (is_number(table, i % D)) X[kept++] = table->values[i];
    written =
        written &&
        cof_h5_put(file, "/X", NULL, H5T_NATIVE_DOUBLE, 2, (hsize_t[]){(hsize_t)N, (hsize_t)width},
                   X) &&
        put_encoding(&self, "/X", "array") && put_encoding(&self, "/", "anndata") &&
        put_frame(&self, "/obs", N, table->ids ? table->ids : cof_counting_names(self.scratch, N),
                  others, in_obs) &&
        put_frame(&self, "/var", width, in_x, 0, in_x);
    return written ? COF_OK : COF_FAIL(self.scratch->context, "HDF5 could not store the table");
}

cof_status cof_write_anndata(cof_context *context, const cof_table *table, const char *path)
{
    enum { NAME_BYTES = 64, OVERHEAD = 1 << 15 };
    COF_SCRATCH(scratch, context);
    const double N = (double)table->rows, D = (double)table->columns;
    return cof_h5_write(context, path, N * D * sizeof(double) + NAME_BYTES * (N + D) + OVERHEAD,
                        write_table, &(writing){.scratch = &scratch, .table = table});
}
