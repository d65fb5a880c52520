#include "cli/command.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/install/maintenance.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_collected collected;
    bool dry_run = cli_has(cli, "dry-run");
    if (!ce_collect_garbage(&cli->context, dry_run, &collected, err))
        return false;
    cli_print(cli, "%s %s: %zu stored archives and %zu unfinished downloads",
              dry_run ? "Would free" : "Freed", ce_format_size(cli->arena, collected.bytes),
              collected.components, collected.downloads);
    if (collected.locked_trees)
        cli_print(cli, "%s the trees that no lock file chooses any more: %zu",
                  dry_run ? "Would remove" : "Removed", collected.locked_trees);
    cli_answer(cli,
               json_pack("{sI sI sI sI}", "trees", (json_int_t)collected.locked_trees, "archives",
                         (json_int_t)collected.components, "downloads",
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
