#include "settings.h"

#include "cluster/executor.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/core/text.h"
#include "graph/steps.h"
#include "host/host.h"

static bool read_settings(struct ce_compile_settings *settings, struct ce_error *err)
{
    *settings = (struct ce_compile_settings){.is_on = true};
    const char *ir = ce_os_variable("CUDAENV_COMPILE_IR");
    if (ir && ce_equal(ir, "always"))
        settings->ir_use = CE_IR_ALWAYS;
    else if (ir && ce_equal(ir, "never"))
        settings->ir_use = CE_IR_NEVER;
    else if (ir && !ce_equal(ir, "auto"))
        return ce_fail(err, CE_USAGE, "CUDAENV_COMPILE_IR must be auto, always or never, not '%s'",
                       ir);
    return ce_compile_cache_setting(&settings->is_on, err) &&
           ce_number_setting("CUDAENV_COMPILE_VERIFY", 0, 1, &settings->verify, err) &&
           ce_number_setting("CUDAENV_COMPILE_SHARE_PATHS", 0, 1, &settings->share_paths, err);
}

bool ce_job_begin(const struct ce_context *context, struct ce_compile_settings *settings,
                  struct ce_job *job, struct ce_error *err)
{
    const struct ce_executor *executor;
    if (!read_settings(settings, err) || !ce_executor_open(context, &executor, err))
        return false;
    struct ce_steps *steps = CE_NEW(context->arena, struct ce_steps, 1);
    pthread_mutex_init(&steps->mutex, NULL);
    *job = (struct ce_job){.context = context,
                           .arena = context->arena,
                           .host = &ce_gnu_host,
                           .executor = executor,
                           .steps = steps,
                           .ir_use = settings->ir_use};
    return true;
}
