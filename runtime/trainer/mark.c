#include "runtime/trainer/mark.h"

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zlib.h>

#define ATTRIBUTE "user.cofactor"

enum { MARK_SIZE = 96 };

typedef struct {
    char file[PATH_MAX]; /* with links followed */
    char hidden[PATH_MAX + 16];
} location;

static bool locate(const char *path, location *place)
{
    struct stat about;
    if (!realpath(path, place->file) || stat(place->file, &about) != 0 || !S_ISREG(about.st_mode))
        return false;
    const char *name = basename(place->file);
    snprintf(place->hidden, sizeof place->hidden, "%.*s.%s.cofactor", (int)(name - place->file),
             place->file, name);
    return true;
}

/* "KIND BYTES CRC". */
static bool compose(const char *file, const char *kind, char mark[MARK_SIZE])
{
    const int in = open(file, O_RDONLY | O_CLOEXEC);
    if (in < 0) return false;
    const char *name = strcmp(kind, "fit") == 0 ? "" : basename(file);
    unsigned long crc = crc32_z(0, (const unsigned char *)name, strlen(name));
    unsigned char block[1 << 16];
    long bytes = 0, got = 0;
    for (; (got = read(in, block, sizeof block)) > 0; bytes += got)
        crc = crc32_z(crc, block, (size_t)got);
    close(in);
    snprintf(mark, MARK_SIZE, "%.40s %ld %08lx", kind, bytes, crc);
    return got == 0;
}

void cof_mark_write(const char *path, const char *kind)
{
    location place;
    char mark[MARK_SIZE];
    if (!locate(path, &place) || !compose(place.file, kind, mark)) return;
    unlink(place.hidden);
    if (setxattr(place.file, ATTRIBUTE, mark, strlen(mark), 0) == 0) return;
    FILE *out = fopen(place.hidden, "wx");
    if (!out) return;
    fputs(mark, out);
    fclose(out);
}

static bool fetch(const location *place, char mark[MARK_SIZE])
{
    if (getxattr(place->file, ATTRIBUTE, mark, MARK_SIZE - 1) > 0) return true;
    FILE *in = fopen(place->hidden, "r");
    if (!in) return false;
    const bool found = fgets(mark, MARK_SIZE, in) != NULL;
    fclose(in);
    return found;
}

cof_mark cof_mark_read(const char *path, const char *kind)
{
    location place;
    char saved[MARK_SIZE] = "", its_kind[MARK_SIZE], due[MARK_SIZE];
    if (!locate(path, &place) || !fetch(&place, saved)) return COF_MARK_NONE;
    snprintf(its_kind, sizeof its_kind, "%.*s", (int)strcspn(saved, " "), saved);
    if (strcmp(its_kind, kind) != 0) return COF_MARK_OTHER;
    return compose(place.file, kind, due) && strcmp(saved, due) == 0 ? COF_MARK_SAME
                                                                     : COF_MARK_BROKEN;
}

int cof_unlink_marked(const char *path)
{
    location place;
    if (locate(path, &place)) unlink(place.hidden);
    return unlink(path);
}
