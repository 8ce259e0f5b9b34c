/* Delimited text as records of fields. Records with nothing in them are passed over. */
#ifndef COF_IO_TEXT_RECORDS_H
#define COF_IO_TEXT_RECORDS_H

#include "runtime/io/stream.h"

#include <csv.h>

enum { COF_MAX_RECORD_BYTES = 1 << 27 };

typedef struct {
    long width;
    char **fields;    /* [width] unquoted and trimmed */
    long line;        /* where it starts */
    bool after_blank; /* an empty record comes before it */
    long bare_before; /* how many of those have separators or quotes, as a row of gaps does */
    bool quoted;
    bool marked; /* its line starts with # or !, as comments do */
} cof_record;

typedef struct {
    cof_arena arena;
    cof_stream *stream;
    char separator; /* a space stands for any run of blanks, and NUL for one field a record */
    long line;      /* lines taken so far */
    cof_record record;

    long field_capacity;
    char *text; /* the fields, end to end */
    size_t text_size, text_capacity;
    struct csv_parser parser;
    bool record_ended;
} cof_records;

/* Records that are freed when their scope is left. */
#define COF_RECORDS(name) __attribute__((cleanup(cof_records_free))) cof_records name = {0}

/* Starts at the stream's position, which `line` lines precede. */
void cof_records_start(cof_records *records, cof_stream *stream, char separator, long line);
void cof_records_free(cof_records *records);

/* Sets records->record, whose fields last until the next call. Its width is 0 at the end. */
cof_status cof_records_next(cof_records *records);

/* Passes over lines, whatever they hold. */
cof_status cof_records_skip(cof_records *records, long lines);

/* The width without the empty fields at the end. */
long cof_record_extent(const cof_record *record);

#endif
