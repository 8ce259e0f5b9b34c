/* The bytes of a file, a pipe or standard input, decompressed if they are gzip. */
#ifndef COF_IO_STREAM_H
#define COF_IO_STREAM_H

#include "runtime/base/memory.h"

typedef struct {
    cof_arena arena;
    const char *name; /* for messages */
    struct gzFile_s *file;
    bool standard;    /* it is standard input */
    double file_size; /* 0 if unknown */
    char *buffer;     /* unread bytes are at .. end, and a NUL follows them */
    size_t at, end, capacity;
    bool ended;   /* the file has no more */
    bool holding; /* keeps what has been read, so that `at` can be set back */
} cof_stream;

/* A stream that is closed when its scope is left. */
#define COF_STREAM(name) __attribute__((cleanup(cof_stream_close))) cof_stream name = {0}

/* Opens `path`, where "-" is standard input, and buffers its first bytes. */
cof_status cof_stream_open(cof_context *context, const char *path, cof_stream *stream);
void cof_stream_close(cof_stream *stream);

/* Buffers more bytes, or sets `ended`. It may move those that are there. */
cof_status cof_stream_fill(cof_stream *stream);

bool cof_stream_starts_with(const cof_stream *stream, const char *bytes);

/* Takes exactly `size` bytes. */
cof_status cof_stream_read(cof_stream *stream, size_t size, void *bytes);

/* Whether it is an ordinary file, not compressed, that can be opened again by its name. */
bool cof_stream_is_plain_file(const cof_stream *stream);

/* The share of the file that has been read; 1 if its size is unknown. */
double cof_stream_progress(const cof_stream *stream);

#endif
