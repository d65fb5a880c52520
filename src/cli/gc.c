#include "command.h"

#include "cudaenv/text.h"
#include "cudaenv/upkeep.h"

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_collected collected;
    bool dry_run = call_has(call, "dry-run");
    if (!ce_collect_garbage(&call->context, dry_run, &collected, err))
        return false;
    call_print(call, "%s %s: %zu stored archives and %zu unfinished downloads",
               dry_run ? "Would free" : "Freed", ce_format_size(call->arena, collected.bytes),
               collected.components, collected.downloads);
    call_answer(call,
                json_pack("{sI sI sI}", "archives", (json_int_t)collected.components, "downloads",
                          (json_int_t)collected.downloads, "bytes", (json_int_t)collected.bytes));
    return true;
}

const struct command command_gc = {
    .name = "gc",
    .usage = "",
    .summary = "Drop the components and downloads that no toolkit uses",
    .examples = "cudaenv gc --dry-run",
    .options = OPTIONS(OPTION("dry-run", .help = "say what would go, and drop nothing")),
    .run = run,
};
