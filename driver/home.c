#include "driver/home.h"

#include "driver/configured.h"
#include "runtime/base/vector.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char *beside(cof_arena *arena, const char *base, const char *folder)
{
    return folder[0] == '/' ? folder : cof_format(arena, "%s/%s", base, folder);
}

cof_status home_find(cof_arena *arena, home *found)
{
    char command[PATH_MAX];
    const char *base = realpath("/proc/self/exe", command) ? dirname(command) : "/";
    const char *const *layouts[] = {configured_build_folders, configured_relative_folders,
                                    configured_installed_folders};
    if (!configured_library[0]) {
        *found = (home){.headers = beside(arena, base, configured_relative_folders[1]),
                        .models = beside(arena, base, configured_relative_folders[2])};
        return cof_arena_status(arena);
    }
    for (long i = 0; i < COF_COUNT(layouts); i++) {
        const char *libraries = beside(arena, base, layouts[i][0]);
        COF_TRY(cof_arena_status(arena));
        *found = (home){.library = cof_format(arena, "%s/%s", libraries, configured_library[0]),
                        .headers = beside(arena, base, layouts[i][1]),
                        .models = beside(arena, base, layouts[i][2])};
        COF_TRY(cof_arena_status(arena));
        if (access(found->library, R_OK) == 0) return COF_OK;
    }
    return COF_FAIL(arena->context, "cannot find the runtime library '%s'; install Cofactor again",
                    found->library);
}
