#include "runtime/io/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { FIRST_CAPACITY = 1 << 16, LARGEST_READ = 1 << 30 };

cof_status cof_stream_open(cof_context *context, const char *path, cof_stream *stream)
{
    const bool standard = strcmp(path, "-") == 0;
    *stream = (cof_stream){
        .arena = {.context = context}, .name = standard ? "stdin" : path, .standard = standard};
    const int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return COF_FAIL(context, "cannot read %s: %s", path, strerror(errno));
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode))
        stream->file_size = (double)facts.st_size;
    stream->file = gzdopen(descriptor, "rb");
    if (!stream->file) {
        close(descriptor);
        return COF_FAIL(context, "cannot read %s: out of memory", path);
    }
    return cof_stream_fill(stream);
}

bool cof_stream_is_plain_file(const cof_stream *stream)
{
    return !stream->standard && stream->file_size > 0 && gzdirect(stream->file);
}

void cof_stream_close(cof_stream *stream)
{
    if (stream->file) gzclose(stream->file);
    cof_arena_free(&stream->arena);
}

/* Reads up to `size` bytes from the file; fewer only at its end. */
static cof_status draw(cof_stream *stream, size_t size, char *bytes, size_t *got)
{
    const size_t wanted = size < LARGEST_READ ? size : LARGEST_READ;
    const int count = gzread(stream->file, bytes, (unsigned)wanted);
    const int cause = errno;
    int code = Z_OK;
    gzerror(stream->file, &code);
    if (count == 0 && code == Z_OK && !gzdirect(stream->file)) {
        /* If the data ended exactly with the last read, zlib misses a lost checksum until asked
         * again. */
        gzclearerr(stream->file);
        gzread(stream->file, bytes, 1);
        gzerror(stream->file, &code);
    }
    if (count < 0 || code != Z_OK)
        return COF_FAIL(stream->arena.context, "cannot read %s: %s", stream->name,
                        code == Z_ERRNO ? strerror(cause)
                                        : "its gzip data is cut short or damaged");
    *got = (size_t)count;
    stream->ended = *got < wanted;
    return COF_OK;
}

cof_status cof_stream_fill(cof_stream *stream)
{
    const size_t dropped = stream->holding ? 0 : stream->at, kept = stream->end - dropped;
    char *buffer = stream->buffer;
    if (2 * kept >= stream->capacity) {
        stream->capacity = stream->capacity ? 2 * stream->capacity : FIRST_CAPACITY;
        buffer = COF_NEW(&stream->arena, char, (long)stream->capacity + 1);
        if (!buffer)
            return COF_FAIL(stream->arena.context, "%s has a line too long for the memory",
                            stream->name);
    }
    if (kept > 0) memmove(buffer, stream->buffer + dropped, kept);
    stream->buffer = buffer;
    stream->at -= dropped;
    size_t got = 0;
    COF_TRY(draw(stream, stream->capacity - kept, buffer + kept, &got));
    stream->end = kept + got;
    buffer[stream->end] = '\0';
    return COF_OK;
}

bool cof_stream_starts_with(const cof_stream *stream, const char *bytes)
{
    return strncmp(stream->buffer + stream->at, bytes, strlen(bytes)) == 0;
}

cof_status cof_stream_read(cof_stream *stream, size_t size, void *bytes)
{
    size_t done = stream->end - stream->at < size ? stream->end - stream->at : size;
    memcpy(bytes, stream->buffer + stream->at, done);
    stream->at += done;
    while (done < size) {
        if (stream->ended)
            return COF_FAIL(stream->arena.context,
                            "%s is cut short: it ends before the data that it announces",
                            stream->name);
        size_t got = 0;
        COF_TRY(draw(stream, size - done, (char *)bytes + done, &got));
        done += got;
    }
    return COF_OK;
}

double cof_stream_progress(const cof_stream *stream)
{
    const double offset = (double)gzoffset(stream->file);
    return stream->file_size > 0 && offset > 0 ? fmin(offset / stream->file_size, 1) : 1;
}
