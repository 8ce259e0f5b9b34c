#include "runtime/base/status.h"

#include <stdarg.h>
#include <stdio.h>

void cof_set_error(cof_context *context, const char *format, ...)
{
    COF_FORMATTED(text);
#pragma omp critical(cof_error)
    snprintf(context->error, sizeof context->error, "%s", text);
}

void cof_note(cof_context *context, const char *format, ...)
{
    COF_FORMATTED(text);
    if (context->listen) context->listen(context->listener, COF_NOTE, text);
}

void cof_warn(cof_context *context, const char *format, ...)
{
    COF_FORMATTED(text);
    if (context->listen) context->listen(context->listener, COF_WARNING, text);
}
