/* What the fuzzing harnesses share. Each is linked with libFuzzer by `run`, and with replay.c for
 * `make check`. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "runtime/data/bind.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The harness's folder under corpus/. */
extern const char fuzz_name[];

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

/* The path of a file in memory that holds these bytes until the next call. */
const char *fuzz_file(const void *bytes, size_t size);

/* The path of a file in a temporary folder. It lasts until the next call. */
const char *fuzz_scratch_path(const char *name);

/* Reads the bytes as a table, with options that their number chooses, and codes it. A refusal must
 * have a message, and a table that is read must be sound. */
void fuzz_table(const uint8_t *bytes, size_t size);

#endif
