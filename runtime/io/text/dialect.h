/* How a text table is written, judged from its first records. */
#ifndef COF_IO_TEXT_DIALECT_H
#define COF_IO_TEXT_DIALECT_H

#include "runtime/io/source.h"
#include "runtime/io/text/records.h"

/* The first records, as one separator cuts them. */
typedef struct {
    char separator;
    long above; /* lines that --skip passed over */
    long count;
    cof_record *records; /* [count] */
    cof_record comment;  /* the last of the leading lines that start with # or ! */
    long width;          /* the commonest */
} cof_head;

/* Finds the separator, and leaves the stream where it was. */
cof_status cof_read_head(cof_arena *arena, cof_stream *stream, long above, cof_head *head);

typedef struct {
    long width;         /* of a row */
    const char **names; /* [width], or NULL if there is no header */
    long first;         /* the head's first record of data, or its count */
    long skipped;       /* records above the header */
    long below;         /* further rows of the header, between the names and the data */
    bool unclear;       /* the first row could be a header of numbers */
} cof_heading;

/* Tells titles, the header and the rows apart. */
cof_status cof_find_heading(cof_arena *arena, const cof_head *head, const cof_source *source,
                            cof_heading *heading);

/* '.' or ',', or NUL if no number shows it; `unclear` is then one such as 1.234, or NULL. */
char cof_find_decimal_mark(const cof_head *head, const cof_heading *heading, const char **unclear);

#endif
