#include "runtime/base/status.h"

#include <stdarg.h>
#include <stdio.h>

void cof_set_error(cof_context *context, const char *format, ...)
{
    char text[COF_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
#pragma omp critical(cof_error)
    snprintf(context->error, sizeof context->error, "%s", text);
}

__attribute__((format(printf, 3, 0))) static void tell(cof_context *context, cof_severity severity,
                                                       const char *format, va_list arguments)
{
    if (!context->listen) return;
    char text[COF_MESSAGE_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    context->listen(context->listener, severity, text);
}

void cof_note(cof_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(context, COF_NOTE, format, arguments);
    va_end(arguments);
}

void cof_warn(cof_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(context, COF_WARNING, format, arguments);
    va_end(arguments);
}
