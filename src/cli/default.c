#include "toolkits.h"

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_version version, release;
    if (!ce_version_parse(call_first_argument(call), &version, err) ||
        !ce_toolkit_match(&call->context, ce_platform_native(), version, &release, err) ||
        !ce_version_file_write(call->arena, ce_default_path(&call->context), version, err))
        return false;
    ce_say(&call->context, CE_STATUS, "The default is CUDA %s", ce_version_show(version).text);
    call_notice_override(call, CE_BY_DEFAULT);
    call_answer(call, json_pack("{ss}", "version", ce_version_show(version).text));
    return true;
}

const struct command command_default = {
    .name = "default",
    .usage = "VERSION",
    .summary = "Choose the version to use where nothing else chooses one",
    .examples = "cudaenv default 12.8",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
