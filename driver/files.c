#include "driver/files.h"

#include "runtime/io/output.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_holds(const char *path, const char *text)
{
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    while (*text && getc(file) == (unsigned char)*text) text++;
    const bool same = !*text && getc(file) == EOF;
    fclose(file);
    return same;
}

cof_status file_check_writable(cof_context *context, const char *path)
{
    COF_SCRATCH(scratch, context);
    char *copy = cof_format(&scratch, "%s", path);
    COF_TRY(cof_arena_status(&scratch));
    struct stat about;
    const bool exists = stat(path, &about) == 0;
    if (exists && S_ISDIR(about.st_mode))
        errno = EISDIR;
    else if (access(exists ? path : dirname(copy), W_OK) == 0)
        return COF_OK;
    return COF_FAIL(context, "cannot write '%s': %s", path, strerror(errno));
}

static cof_status write_text(const void *text, FILE *out)
{
    fputs(text, out);
    return COF_OK;
}

cof_status file_write_text(cof_context *context, const char *path, const char *text)
{
    return cof_write_file(context, path, write_text, text);
}

typedef struct {
    cof_context *context;
    const char *path;
} original;

static cof_status write_copy(const void *content, FILE *out)
{
    const original *from = content;
    FILE *in = fopen(from->path, "rb");
    char block[BUFSIZ];
    for (size_t bytes = 0; in && (bytes = fread(block, 1, sizeof block, in)) > 0;)
        fwrite(block, 1, bytes, out);
    const int cause = errno;
    const bool failed = !in || ferror(in);
    if (in) fclose(in);
    return failed ? COF_FAIL(from->context, "cannot read '%s': %s", from->path, strerror(cause))
                  : COF_OK;
}

cof_status file_copy(cof_context *context, const char *from, const char *to)
{
    return cof_write_file(context, to, write_copy, &(original){context, from});
}
