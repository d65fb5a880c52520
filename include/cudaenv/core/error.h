/* The error convention. A function that can fail returns false and fills the caller's error with a
 * kind, a message and an optional hint. Callers add context, and main prints the result once. */
#ifndef CUDAENV_CORE_ERROR_H
#define CUDAENV_CORE_ERROR_H

#include <stdbool.h>
#include <stdio.h>

/* mingw-w64's stdio.h names the format that its printf takes. */
#ifdef __MINGW_PRINTF_FORMAT
#define CE_PRINTF(text, first) __attribute__((format(__MINGW_PRINTF_FORMAT, text, first)))
#else
#define CE_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

enum ce_error_kind {
    CE_FAILED, /* No other kind fits. */
    CE_USAGE,  /* The command line or a setting is wrong; the exit status is 2. */
    CE_NOT_FOUND,
    CE_EXISTS,
    CE_DENIED,      /* A permission is missing, or the file system is read-only. */
    CE_NO_SPACE,    /* A disk or a quota is full. */
    CE_UNSUPPORTED, /* This file system, platform or version of cudaenv cannot do it. */
    CE_UNREACHABLE, /* A server did not deliver, so another source is worth trying. */
    CE_UNAVAILABLE, /* The cache service is absent or keeps throttling; a job can go on without it.
                     */
    CE_INTEGRITY,   /* The bytes are wrong, which is never a reason to try another source. */
    CE_INTERRUPTED,
};

struct ce_error {
    enum ce_error_kind kind;
    char message[2048];
    char hint[1024];
};

/* Starts a new error, which has no hint yet. */
void ce_error_set(struct ce_error *err, enum ce_error_kind kind, const char *format, ...)
    CE_PRINTF(3, 4);
void ce_error_set_hint(struct ce_error *err, const char *format, ...) CE_PRINTF(2, 3);
/* Puts the formatted text and ": " before the message. The kind and the hint stay as they are. */
void ce_error_add_context(struct ce_error *err, const char *format, ...) CE_PRINTF(2, 3);

static inline bool ce_false(void)
{
    return false;
}

/* These do the same as the three functions above and evaluate to false, so that a failure takes one
 * return statement. */
#define ce_fail(...) (ce_error_set(__VA_ARGS__), ce_false())
#define ce_hint(...) (ce_error_set_hint(__VA_ARGS__), ce_false())
#define ce_wrap(...) (ce_error_add_context(__VA_ARGS__), ce_false())
/* Fails for a file whose format is newer than any that this cudaenv knows. */
#define ce_fail_too_new(err, name)                                                                 \
    (ce_error_set(err, CE_UNSUPPORTED, "%s was written by a later cudaenv", name),                 \
     ce_hint(err, "update cudaenv"))

#endif
