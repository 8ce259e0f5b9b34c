/* Files for the tests of reading, in a folder that is removed when the test ends. */
#ifndef TESTS_DATA_FILES_H
#define TESTS_DATA_FILES_H

#include "runtime/data/bind.h"
#include "tests/support/support.h"

/* Moves into a new folder, once in each test. */
void enter_folder(void);

/* Each returns `name`. */
const char *save_bytes(const char *name, const void *bytes, size_t size);
const char *save(const char *name, const char *text);

const char *load(const char *name);

/* The table as CSV, with '|' for each line end; or the message if `status` is a failure. */
const char *shown(cof_status status, const cof_table *table);

/* The same for the table that a word names. */
const char *read_word(const char *word);

/* The same for a file that holds `text`. */
const char *read_text(const char *text);

#define ASSERT_HAS(text, words) assert_has((text), (words))
void assert_has(const char *text, const char *words);

#endif
