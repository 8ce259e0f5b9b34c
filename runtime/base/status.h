/* How the runtime reports: a status for the caller, and a message for the user. */
#ifndef COF_BASE_STATUS_H
#define COF_BASE_STATUS_H

#include <stdbool.h>

#define COF_PRINTF(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

typedef enum {
    COF_OK,
    COF_FAULT,      /* in the model, the data or the run */
    COF_USAGE,      /* in the command line */
    COF_NUMERIC,    /* at these parameter values only: a shorter step or a restart may succeed */
    COF_INTERRUPTED /* the caller asked to stop */
} cof_status;

typedef enum { COF_NOTE, COF_WARNING } cof_severity;

enum { COF_MESSAGE_SIZE = 2048 };

/* One for each independent use of the runtime. All zeros is valid: silent, in one process. */
typedef struct cof_context {
    char error[COF_MESSAGE_SIZE]; /* why the last failing call failed */
    void (*listen)(void *listener, cof_severity severity, const char *text);
    void *listener;
    const struct cof_ranks *ranks; /* NULL in a single process; see ranks.h */
    struct cof_guard *guard;       /* NULL if any file may be written; see data/output.h */
} cof_context;

/* In a function that ends in `format, ...`: declares `name` as the text that they make. */
#define COF_FORMATTED(name)                                                                        \
    char name[COF_MESSAGE_SIZE];                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(name, sizeof(name), format, arguments);                                              \
    va_end(arguments)

/* Sets the message. The arguments may include context->error, to add a place to a cause. */
void cof_set_error(cof_context *context, const char *format, ...) COF_PRINTF(2);
void cof_note(cof_context *context, const char *format, ...) COF_PRINTF(2);
void cof_warn(cof_context *context, const char *format, ...) COF_PRINTF(2);

/* Macros, so that static analysis sees which status is returned. */
#define COF_FAIL(context, ...) (cof_set_error((context), __VA_ARGS__), COF_FAULT)
#define COF_FAIL_USAGE(context, ...) (cof_set_error((context), __VA_ARGS__), COF_USAGE)
#define COF_FAIL_NUMERIC(context, ...) (cof_set_error((context), __VA_ARGS__), COF_NUMERIC)

#define COF_TRY(call)                                                                              \
    do {                                                                                           \
        const cof_status cof_tried = (call);                                                       \
        if (cof_tried != COF_OK) return cof_tried;                                                 \
    } while (0)

#endif
