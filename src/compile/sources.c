#include "cudaenv/compile/sources.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "host/host.h"

static bool run_nvcc(struct ce_arena *arena, const struct ce_compile_request *request,
                     struct ce_compile_reply *reply, struct ce_error *err)
{
    struct ce_buf output = {0}, errors = {0};
    const struct ce_process nvcc = {.arguments = request->words,
                                    .environment = request->environment,
                                    .output = &output,
                                    .errors = &errors};
    bool ok = ce_os_run(&nvcc, &reply->status, err);
    reply->output = ce_buf_finish(&output, arena);
    reply->errors = ce_buf_finish(&errors, arena);
    return ok && ce_os_check_interrupt(err);
}

/* nvcc warns of its options once for the whole call. */
static const char *after_own_warnings(const char *errors)
{
    while (ce_after(errors, "nvcc warning") && strchr(errors, '\n'))
        errors = strchr(errors, '\n') + 1;
    return errors;
}

static bool add_compile(const struct ce_context *context, const struct ce_compile_request *request,
                        struct ce_compile_reply *reply, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_compile_reply next;
    if (!ce_compile(context, request, &next, err) ||
        (next.needs_nvcc && !run_nvcc(arena, request, &next, err)))
        return false;
    reply->status = next.status;
    reply->output = ce_format(arena, "%s%s", reply->output, next.output);
    reply->errors = ce_format(arena, "%s%s", reply->errors, after_own_warnings(next.errors));
    return true;
}

/* What keeps the first source out of the cache is most often true of the whole call, which then
 * goes to nvcc as it is. */
bool ce_compile_sources(const struct ce_context *context, const struct ce_compile_request *request,
                        struct ce_compile_reply *reply, struct ce_error *err)
{
    const struct ce_nvcc_commands commands = ce_nvcc_call_split(
        context->arena, request->words, request->environment, ce_gnu_host.is_safe_flag);
    struct ce_compile_request single = *request;
    if (commands.count)
        single.words = &commands.items[0];
    bool ok = ce_compile(context, &single, reply, err);
    for (size_t i = 1; ok && !reply->needs_nvcc && !reply->status && i < commands.count; i++) {
        single.words = &commands.items[i];
        ok = add_compile(context, &single, reply, err);
    }
    return ok;
}
