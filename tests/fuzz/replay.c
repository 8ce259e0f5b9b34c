/* Runs a harness on every file of its corpus, and on a few seeded corruptions of each. */
#include "runtime/base/random.h"
#include "tests/fuzz/fuzz.h"

#include <glob.h>
#include <limits.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 16, CORRUPTIONS = 10 };

static void replay(const char *path)
{
    static uint8_t bytes[MOST_BYTES];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    const long size = (long)fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(bytes, (size_t)size);
    cof_random random = cof_random_seeded((uint64_t)size, 0);
    for (int i = 0; i < CORRUPTIONS && size > 0; i++) {
        const long at = cof_random_below(&random, size);
        bytes[at] = bytes[cof_random_below(&random, size)];
        LLVMFuzzerTestOneInput(bytes, (size_t)(size - i % 2 * cof_random_below(&random, size)));
    }
}

int main(void)
{
    char pattern[PATH_MAX];
    glob_t found;
    snprintf(pattern, sizeof pattern, "tests/fuzz/corpus/%s/*", fuzz_name);
    const char *top = getenv("top_srcdir");
    REQUIRE(top && chdir(top) == 0);
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) replay(found.gl_pathv[i]);
    globfree(&found);
    return EXIT_SUCCESS;
}
