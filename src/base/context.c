#include "cudaenv/base/context.h"

#include "cudaenv/os/os.h"

#include <stdatomic.h>

void ce_log(const struct ce_context *context, enum ce_level level, const char *format, ...)
{
    struct ce_buf text = {0};
    va_list args;
    va_start(args, format);
    ce_buf_vformat(&text, format, args);
    va_end(args);
    context->events.message(context->events.user, level, ce_buf_text(&text));
    ce_buf_free(&text);
}

void ce_meter_add(struct ce_progress_meter *meter, uint64_t amount)
{
    uint64_t done = atomic_fetch_add(&meter->done, amount) + amount;
    int64_t now = ce_os_ticks();
    if (now - meter->reported < CE_SECOND / 10)
        return;
    meter->reported = now;
    done = CE_MIN(done, meter->total);
    const struct ce_events *events = &meter->context->events;
    events->progress(events->user,
                     &(struct ce_progress){meter->name, meter->total, done, done, false}, 1);
}

void ce_meter_end(struct ce_progress_meter *meter)
{
    meter->context->events.progress(meter->context->events.user, NULL, 0);
}
