#include "cudaenv/context.h"

#include "cudaenv/os.h"
#include "cudaenv/text.h"

#include <inttypes.h>

void ce_say(const struct ce_context *context, enum ce_level level, const char *format, ...)
{
    struct ce_buf text = {0};
    va_list args;
    va_start(args, format);
    ce_buf_vformat(&text, format, args);
    va_end(args);
    context->events.message(context->events.user, level, ce_buf_text(&text));
    ce_buf_free(&text);
}

bool ce_number_setting(const char *name, uint64_t least, uint64_t most, uint64_t *value,
                       struct ce_error *err)
{
    const char *text = ce_os_variable(name);
    if (!text || (ce_parse_u64(text, value) && *value >= least && *value <= most))
        return true;
    return ce_fail(err, CE_USAGE, "%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                   name, least, most, text);
}
