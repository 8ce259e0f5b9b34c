#include "runtime/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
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
