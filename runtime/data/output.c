#include "runtime/data/output.h"

#include "runtime/data/formats.h"
#include "runtime/data/number.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static cof_status cannot_write(cof_context *context, const char *path)
{
    return COF_FAIL(context, "cannot write %s: %s", path, strerror(errno));
}

static cof_status write_all(cof_context *context, const char *name, FILE *out, cof_writer *write,
                            const void *content)
{
    COF_TRY(write(content, out));
    return fflush(out) == 0 && !ferror(out) ? COF_OK : cannot_write(context, name);
}

static cof_status close_file(cof_context *context, const char *name, FILE *out, cof_status status)
{
    return fclose(out) != 0 && status == COF_OK ? cannot_write(context, name) : status;
}

/* Writes beside `target`, and renames. Where the file system allows, the new file has no name until
 * it is whole, so that a kill leaves nothing behind. `old` is NULL if there is no file to replace.
 */
static cof_status replace_file(cof_context *context, const char *name, const char *target,
                               const struct stat *old, cof_writer *write, const void *content)
{
    COF_SCRATCH(scratch, context);
    const char *partial = cof_format(&scratch, "%s.%ld.part", target, (long)gettid());
    char *folder = cof_format(&scratch, "%s", target), link[COF_NUMBER_SIZE];
    COF_TRY(cof_arena_status(&scratch));
    int file = open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    const bool nameless = file >= 0;
    unlink(partial);
    if (!nameless) file = open(partial, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
    FILE *out = file < 0 ? NULL : fdopen(file, "w");
    if (!out) return cannot_write(context, name);
    if (old) fchmod(file, old->st_mode & ACCESSPERMS);
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);

    cof_status status = write_all(context, name, out, write, content);
    if (status == COF_OK &&
        ((old && fdatasync(file) != 0) ||
         (nameless && linkat(AT_FDCWD, link, AT_FDCWD, partial, AT_SYMLINK_FOLLOW) != 0)))
        status = cannot_write(context, name);
    status = close_file(context, name, out, status);
    if (status == COF_OK && rename(partial, target) != 0) status = cannot_write(context, name);
    if (status != COF_OK) unlink(partial);
    return status;
}

static cof_status write_named(cof_context *context, const char *path, cof_writer *write,
                              const void *content)
{
    struct stat old;
    char target[PATH_MAX];
    if (stat(path, &old) != 0) return replace_file(context, path, path, NULL, write, content);
    if (S_ISREG(old.st_mode))
        return realpath(path, target) && access(target, W_OK) == 0
                   ? replace_file(context, path, target, &old, write, content)
                   : cannot_write(context, path);
    FILE *out = fopen(path, "w"); /* a pipe or a device */
    if (!out) return cannot_write(context, path);
    return close_file(context, path, out, write_all(context, path, out, write, content));
}

bool cof_is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

cof_status cof_write_file(cof_context *context, const char *path, cof_writer *write,
                          const void *content)
{
    if (cof_is_standard_output(path))
        return write_all(context, "the standard output", stdout, write, content);
    cof_guard *guard = context->guard;
    if (guard) COF_TRY(guard->permit(guard, path));
    if (guard && guard->rehearsing) return COF_OK;
    COF_TRY(write_named(context, path, write, content));
    return guard ? guard->record(guard, path) : COF_OK;
}

cof_status cof_make_folder(cof_context *context, const char *path)
{
    COF_SCRATCH(scratch, context);
    char *walk = cof_format(&scratch, "%s/", *path ? path : ".");
    COF_TRY(cof_arena_status(&scratch));
    for (char *slash = strchr(walk + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat found;
        if (mkdir(walk, ACCESSPERMS) != 0) {
            const int cause = errno;
            if (stat(walk, &found) != 0 || !S_ISDIR(found.st_mode))
                return COF_FAIL(context, "cannot create the folder %s: %s", walk, strerror(cause));
        }
        *slash = '/';
    }
    return COF_OK;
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

static cof_status write_csv(const void *content, FILE *out)
{
    const cof_table *table = content;
    cof_csv_text(out, table->id_name ? table->id_name : "id");
    for (long c = 0; c < table->columns; c++) {
        fputc(',', out);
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
            fputc(',', out);
            if (text && cof_table_is_text(table, c))
                cof_csv_text(out, text);
            else if (text)
                fputs(text, out);
        }
    }
    fputc('\n', out);
    return COF_OK;
}

cof_status cof_table_write(cof_context *context, const cof_table *table, const char *path)
{
    const char *extension = path ? strrchr(path, '.') : NULL;
    if (!extension || strcmp(extension, ".npy") != 0)
        return cof_write_file(context, path, write_csv, table);
    for (long c = 0; c < table->columns; c++)
        if (cof_table_is_text(table, c))
            return COF_FAIL(context, "cannot write %s: column '%s' holds text; use a .csv file",
                            path, table->column_names[c]);
    return cof_write_file(context, path, cof_write_npy, table);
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
