#include "tests/fuzz/fuzz.h"

#include "runtime/base/vector.h"

#include <dirent.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *fuzz_file(const void *bytes, size_t size)
{
    static int file = -1;
    static char path[32];
    if (file < 0) file = memfd_create("input", 0);
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return path;
}

static char folder[] = "/tmp/cofactor-fuzz-XXXXXX";

static void remove_folder(void)
{
    DIR *listing = opendir(folder);
    const int descriptor = listing ? dirfd(listing) : -1;
    for (const struct dirent *entry = NULL; descriptor >= 0 && (entry = readdir(listing));)
        unlinkat(descriptor, entry->d_name, 0);
    if (listing) closedir(listing);
    rmdir(folder);
}

const char *fuzz_scratch_path(const char *name)
{
    static char path[64];
    if (!*path) REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void require_sound(const cof_table *table)
{
    REQUIRE(table->rows > 0 && table->columns > 0);
    for (long c = 0; c < table->columns; c++) {
        REQUIRE(table->column_names[c] && *table->column_names[c]);
        for (long n = 0; n < table->rows && cof_table_is_text(table, c); n++) {
            const double level = table->values[n * table->columns + c];
            REQUIRE(isnan(level) || (level >= 0 && level < (double)table->levels[c].count));
        }
    }
}

void fuzz_table(const uint8_t *bytes, size_t size)
{
    static const char *const picks[] = {NULL, NULL, NULL, "-1", "2..", "a,b", "1"};
    static const char *const ids[] = {NULL, NULL, NULL, "none", "1"};
    static const char *const gaps[] = {NULL, NULL, "-99,x"};
    cof_context context = {0};
    COF_SCRATCH(arena, &context);
    cof_source source = {.name = "t",
                         .missing = gaps[size / 7 % COF_COUNT(gaps)],
                         .encoding = size % 13 == 0 ? "LATIN1" : NULL,
                         .skip = size % 17 == 0,
                         .header = size % 19 < 3 ? (cof_header)(size % 19) : COF_HEADER_AUTO,
                         .path = fuzz_file(bytes, size),
                         .picks = picks[size % COF_COUNT(picks)],
                         .id = ids[size % COF_COUNT(ids)],
                         .transposed = size % 4 == 3};
    const cof_cut cut = {.content = (cof_content)(size % 11 % (COF_CATEGORIES + 1))};
    const cof_slot slot = {.name = "t",
                           .is_input = cut.content >= COF_COVARIATES,
                           .scaling = (cof_scaling)(size / 2 % (COF_SCALE_AUTO + 1)),
                           .has_one_noise = size % 2,
                           .cut_count = 1,
                           .cuts = &cut};
    cof_tables tables;
    cof_coding coding;
    cof_data data;
    cof_status status = cof_tables_read(&arena, &(cof_sources){1, &source}, &tables);
    if (status == COF_OK) {
        require_sound(tables.tables);
        status = cof_coding_learn(&arena, 1, &slot, &tables, &coding);
    }
    if (status == COF_OK) status = cof_data_code(&arena, &coding, &tables, true, &data);
    if (status != COF_OK) {
        REQUIRE(*context.error);
        return;
    }
    for (long i = 0; i < data.rows * coding.of->layouts->width; i++)
        REQUIRE(!isinf(data.of->blocks->values[i]));
    REQUIRE(isfinite(cof_data_log_jacobian(&data)));
}
