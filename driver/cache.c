#include "driver/cache.h"

#include "driver/files.h"
#include "runtime/base/vector.h"
#include "runtime/io/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_MEGABYTES = 500,
    GRACE_SECONDS = 600 /* since its last use, during which an entry may be about to run */
};

/* Whole and unfinished entries are named so, and nothing else in the folder is ever removed. */
#define ENTRY_PREFIX "trainer-"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static cof_status cache_root(cof_arena *arena, char root[PATH_MAX])
{
    const char *base = variable("XDG_CACHE_HOME"), *user = variable("HOME");
    const char *path = variable("COFACTOR_CACHE");
    if (!path && base) path = cof_format(arena, "%s/cofactor", base);
    if (!path && user) path = cof_format(arena, "%s/.cache/cofactor", user);
    COF_TRY(cof_arena_status(arena));
    if (!path)
        return COF_FAIL(arena->context, "HOME is not set; set COFACTOR_CACHE to a folder in "
                                        "which to keep compiled models");
    if (cof_make_folder(arena->context, path) == COF_OK && realpath(path, root)) return COF_OK;
    return COF_FAIL(arena->context,
                    "cannot keep compiled models in '%s': %s; set COFACTOR_CACHE to another folder",
                    path, strerror(errno));
}

/* FNV-1a. A hit also compares the recipe itself, so a collision costs only a second look. */
static uint64_t hash(const char *text)
{
    uint64_t value = 0xcbf29ce484222325U;
    for (; *text; text++) value = (value ^ (unsigned char)*text) * 0x100000001b3U;
    return value;
}

/* The bytes of an entry's files; with `erase`, they and the entry are removed. */
static double sweep(const char *folder, bool erase)
{
    double bytes = 0;
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *files = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!files) return 0;
    for (const struct dirent *file = readdir(files); file; file = readdir(files)) {
        struct stat about;
        if (fstatat(descriptor, file->d_name, &about, 0) != 0 || !S_ISREG(about.st_mode)) continue;
        bytes += (double)about.st_size;
        if (erase) unlinkat(descriptor, file->d_name, 0);
    }
    closedir(files);
    if (erase) rmdir(folder);
    return bytes;
}

static int is_entry(const struct dirent *file)
{
    return strncmp(file->d_name, ENTRY_PREFIX, strlen(ENTRY_PREFIX)) == 0;
}

/* Keeps the most recently used entries that fit within the limit. */
static void trim(cof_context *context, const char *root)
{
    COF_SCRATCH(arena, context);
    struct dirent **files = NULL;
    const long count = scandir(root, &files, is_entry, NULL);
    const char **paths = COF_NEW(&arena, const char *, cof_max(count, 0));
    double *age = cof_doubles(&arena, cof_max(count, 0));
    long *order = COF_NEW(&arena, long, cof_max(count, 0));
    for (long i = 0; i < count; i++) {
        struct stat about;
        const char *path = cof_format(&arena, "%s/%s", root, files[i]->d_name);
        free(files[i]);
        if (arena.failed) continue;
        paths[i] = path;
        if (stat(path, &about) == 0) age[i] = difftime(time(NULL), about.st_mtime);
    }
    free(files);
    if (count <= 0 || arena.failed) return;

    const char *limit = variable("COFACTOR_CACHE_MB");
    double room = 1e6 * (limit ? strtod(limit, NULL) : DEFAULT_MEGABYTES);
    cof_sort_order(count, age, order);
    for (long i = 0; i < count; i++) {
        room -= sweep(paths[order[i]], false);
        if (room < 0 && age[order[i]] > GRACE_SECONDS) sweep(paths[order[i]], true);
    }
}

static cof_status add_entry(cof_arena *arena, const char *folder, const char *recipe,
                            cache_maker *make, const void *maker_data)
{
    char *draft = cof_format(arena, "%s.XXXXXX", folder);
    COF_TRY(cof_arena_status(arena));
    if (!mkdtemp(draft))
        return COF_FAIL(arena->context,
                        "cannot create '%s': %s; set COFACTOR_CACHE to another folder", folder,
                        strerror(errno));
    const char *recipe_file = cof_format(arena, "%s/recipe", draft);
    cof_status status = cof_arena_status(arena);
    if (status == COF_OK) status = make(arena, draft, maker_data);
    if (status == COF_OK) status = file_write_text(arena->context, recipe_file, recipe);

    /* If the place is taken, another process has finished first. */
    if (status == COF_OK && rename(draft, folder) != 0 && errno != ENOTEMPTY && errno != EEXIST)
        status = COF_FAIL(arena->context, "cannot create '%s': %s", folder, strerror(errno));
    sweep(draft, true);
    return status;
}

cof_status cache_fetch(cof_arena *arena, const char *recipe, cache_maker *make,
                       const void *maker_data, const char **folder)
{
    char root[PATH_MAX];
    COF_TRY(cache_root(arena, root));
    const uint64_t first = hash(recipe);
    for (uint64_t key = first; key != first + 8; key++) {
        *folder = cof_format(arena, "%s/" ENTRY_PREFIX "%016" PRIx64, root, key);
        COF_TRY(cof_arena_status(arena));
        const char *recipe_file = cof_format(arena, "%s/recipe", *folder);
        COF_TRY(cof_arena_status(arena));
        if (utimensat(AT_FDCWD, *folder, NULL, 0) != 0 && errno == ENOENT) {
            COF_TRY(add_entry(arena, *folder, recipe, make, maker_data));
            trim(arena->context, root);
        }
        if (file_holds(recipe_file, recipe)) return COF_OK;
    }
    return COF_FAIL(arena->context, "the cache '%s' is damaged; delete it", root);
}
