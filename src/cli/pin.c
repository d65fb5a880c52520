#include "toolkits.h"

#include "cudaenv/files.h"

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena);
    struct ce_version version, release, active;
    const char *path;
    if (!ce_version_parse(call_first_argument(call), &version, err) ||
        !ce_absolute_path(call->arena, CE_PIN_FILE, &path, err) ||
        !ce_version_file_write(call->arena, path, version, err))
        return false;
    ce_say(&call->context, CE_STATUS, "Pinned CUDA %s in %s", ce_version_show(version).text, path);
    if (!ce_toolkit_match(&call->context, ce_platform_native(), version, &release, err))
        ce_say(&call->context, CE_NOTICE, "%s; %s", err->message, err->hint);
    else if (ce_active_release(&call->context, &environment, &active) &&
             ce_version_compare(active, release) != 0)
        ce_say(&call->context, CE_NOTICE,
               "this shell keeps CUDA %s until you load 'cudaenv env' again",
               ce_version_show(active).text);
    call_notice_override(call, CE_BY_PIN);
    call_answer(call, json_pack("{ss so}", "version", ce_version_show(version).text, "file",
                                ce_json_text(path)));
    return true;
}

const struct command command_pin = {
    .name = "pin",
    .usage = "VERSION",
    .summary = "Choose the version for this folder and those below, in .cuda-version",
    .examples = "cudaenv pin 12.2 && cudaenv install",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
