/* Writing a table in the format that its file's extension names. */
#include "runtime/base/vector.h"
#include "runtime/io/formats.h"
#include "runtime/io/number.h"
#include "runtime/io/output.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <zlib.h>

/* Whether the path's first `length` bytes end in one of the extensions, each of which a space ends.
 */
static bool ends_in(const char *path, size_t length, const char *extensions)
{
    for (size_t size = 0; *extensions; extensions += size + 1) {
        size = strcspn(extensions, " ");
        if (length > size && strncasecmp(path + length - size, extensions, size) == 0) return true;
    }
    return false;
}

static size_t length_without_gz(const char *path)
{
    const size_t length = strlen(path);
    return ends_in(path, length, ".gz ") ? length - 3 : length;
}

cof_status cof_check_extension(cof_context *context, const char *path, cof_output_kind kind)
{
    static const char formats[] = ".csv .tsv .tab .npy .npz .h5 .hdf5 .hdf .h5ad .h5mu .loom .zarr "
                                  ".nc .mat .mtx .html .htm .xlsx .xls .ods "
                                  ".parquet .pq .feather .arrow .json .jsonl .xml .yaml .pkl "
                                  ".pickle .rds .rda .rdata .dta .sav "
                                  ".sas7bdat .sqlite .pdf .png .jpg .svg .docx .md .tex .cof .gz "
                                  ".bz2 .xz .zst .zip .tar .tgz ";
    static const struct {
        const char *own, *zipped, *advice;
    } kinds[] = {
        [COF_OUTPUT_TABLE] =
            {".csv .tsv .tab .npy .h5ad ", ".csv .tsv .tab .txt .npy ",
             "a table is written as .csv, .tsv or .npy, each with or without .gz, or as .h5ad"},
        [COF_OUTPUT_CSV] = {".csv ", "", "this table is written as .csv"},
        [COF_OUTPUT_FIT] = {".h5 .hdf5 .hdf ", "", "a fit is HDF5, so name it as in fit.h5"},
        [COF_OUTPUT_PAGE] = {".html .htm ", "", "a report is written as .html"},
        [COF_OUTPUT_FOLDER] = {"", "",
                               "this output is a folder of CSV files, so give it no extension"}};
    const size_t length = path ? strlen(path) : 0, inner = path ? length_without_gz(path) : 0;
    if (!path || !ends_in(path, length, formats) ||
        ends_in(path, inner, inner < length ? kinds[kind].zipped : kinds[kind].own))
        return COF_OK;
    return COF_FAIL_USAGE(context, "cannot write %s, whose extension names another format: %s",
                          path, kinds[kind].advice);
}

bool cof_is_formula(const char *text)
{
    double number = 0;
    text += strspn(text, "'");
    return *text && strchr("=+-@\t\r", *text) && !cof_parse_number(text, &number);
}

void cof_csv_text(FILE *out, const char *text)
{
    const size_t length = strlen(text);
    const bool quoted = strpbrk(text, ",;\"\t\r\n") || *text == ' ' || *text == '#' ||
                        (length > 0 && text[length - 1] == ' ');
    if (quoted) fputc('"', out);
    if (cof_is_formula(text)) fputc('\'', out);
    for (; *text; text++) {
        if (*text == '"') fputc('"', out);
        fputc(*text, out);
    }
    if (quoted) fputc('"', out);
}

void cof_csv_number(FILE *out, double value)
{
    char buffer[COF_NUMBER_SIZE];
    if (!isnan(value)) fputs(cof_number_text(value, buffer), out);
}

static cof_status write_delimited(const cof_table *table, char separator, FILE *out)
{
    cof_csv_text(out, table->id_name ? table->id_name : "id");
    for (long c = 0; c < table->columns; c++) {
        fputc(separator, out);
        cof_csv_text(out, table->column_names[c]);
    }
    for (long n = 0; n < table->rows && !ferror(out); n++) {
        fputc('\n', out);
        if (table->ids)
            cof_csv_text(out, table->ids[n]);
        else
            fprintf(out, "%ld", n + 1);
        for (long c = 0; c < table->columns; c++) {
            char buffer[COF_NUMBER_SIZE];
            const char *text = cof_table_text(table, n, c, buffer);
            fputc(separator, out);
            if (text && cof_table_is_text(table, c))
                cof_csv_text(out, text);
            else if (text)
                fputs(text, out);
        }
    }
    fputc('\n', out);
    return COF_OK;
}

static cof_status write_csv(const void *table, FILE *out)
{
    return write_delimited(table, ',', out);
}
static cof_status write_tsv(const void *table, FILE *out)
{
    return write_delimited(table, '\t', out);
}

typedef struct {
    cof_context *context;
    const char *path;
    cof_writer *write;
    const cof_table *table;
} zipping;

static ssize_t deflate_bytes(void *file, const char *bytes, size_t size)
{
    return (ssize_t)gzfwrite(bytes, 1, size, file);
}

static cof_status write_zipped(const void *content, FILE *out)
{
    const zipping *self = content;
    gzFile zipped = gzdopen(dup(fileno(out)), "wb");
    FILE *plain =
        zipped ? fopencookie(zipped, "w", (cookie_io_functions_t){.write = deflate_bytes}) : NULL;
    bool written = plain && self->write(self->table, plain) == COF_OK && !ferror(plain);
    if (plain) written &= fclose(plain) == 0;
    written &= gzclose(zipped) == Z_OK;
    return written ? COF_OK
                   : COF_FAIL(self->context, "cannot write %s: %s", self->path, strerror(errno));
}

cof_status cof_table_write(cof_context *context, const cof_table *table, const char *path)
{
    if (!path) return cof_write_file(context, path, write_csv, table);
    COF_TRY(cof_check_extension(context, path, COF_OUTPUT_TABLE));
    const size_t length = length_without_gz(path);
    if (ends_in(path, length, ".h5ad ")) return cof_write_anndata(context, table, path);
    cof_writer *write = ends_in(path, length, ".npy ")        ? cof_write_npy
                        : ends_in(path, length, ".tsv .tab ") ? write_tsv
                                                              : write_csv;
    for (long c = 0; write == cof_write_npy && c < table->columns; c++)
        if (cof_table_is_text(table, c))
            return COF_FAIL(context,
                            "cannot write %s: column '%s' holds text; use a .csv or .h5ad file",
                            path, table->column_names[c]);
    if (!path[length]) return cof_write_file(context, path, write, table);
    return cof_write_file(context, path, write_zipped, &(zipping){context, path, write, table});
}

cof_status cof_tables_write(cof_context *context, const cof_tables *tables, const char *folder,
                            const char *suffix)
{
    COF_SCRATCH(scratch, context);
    COF_TRY(cof_make_folder(context, folder));
    for (long i = 0; i < tables->count; i++) {
        const char *path = cof_format(&scratch, "%s/%s%s.csv", folder, tables->tables[i].name,
                                      suffix ? suffix : "");
        COF_TRY(cof_arena_status(&scratch));
        COF_TRY(cof_table_write(context, &tables->tables[i], path));
    }
    return COF_OK;
}
