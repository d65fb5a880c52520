#include "cudaenv/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ce_error_set(struct ce_error *err, enum ce_error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->kind = kind;
    err->hint[0] = '\0';
}

void ce_error_set_hint(struct ce_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->hint, sizeof err->hint, format, args);
    va_end(args);
}

void ce_error_add_context(struct ce_error *err, const char *format, ...)
{
    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);

    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message / 2, format, args);
    va_end(args);
    size_t used = strlen(err->message);
    size_t room = sizeof err->message - used;
    snprintf(err->message + used, room, ": %.*s", (int)(room - 3), cause);
}
