#include "tests/data/files.h"

#include "runtime/io/output.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/cofactor-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(void) { nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

void enter_folder(void)
{
    if (!strstr(folder, "XXXXXX")) return;
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    atexit(remove_folder);
}

const char *save_bytes(const char *name, const void *bytes, size_t size)
{
    enter_folder();
    FILE *file = fopen(name, "w");
    ck_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return name;
}

const char *save(const char *name, const char *text)
{
    return save_bytes(name, text, strlen(text));
}

const char *load(const char *name)
{
    enum { MOST_BYTES = 1 << 16 };
    char *text = COF_NEW(&arena, char, MOST_BYTES);
    FILE *file = fopen(name, "r");
    ck_assert(file && fread(text, 1, MOST_BYTES, file) < MOST_BYTES && fclose(file) == 0);
    return text;
}

const char *shown(cof_status status, const cof_table *table)
{
    if (status != COF_OK) return context.error;
    enter_folder();
    ASSERT_OK(cof_table_write(&context, table, ".shown"));
    char *text = (char *)load(".shown");
    text[strlen(text) - 1] = '\0';
    for (char *end = strchr(text, '\n'); end; end = strchr(end, '\n')) *end = '|';
    return text;
}

const char *read_word(const char *word)
{
    cof_table table;
    return shown(cof_table_read_word(&arena, word, NULL, &table), &table);
}

const char *read_text(const char *text) { return read_word(save("t.csv", text)); }

void assert_has(const char *text, const char *words)
{
    ck_assert_msg(strstr(text, words), "'%s' does not say '%s'", text, words);
}
