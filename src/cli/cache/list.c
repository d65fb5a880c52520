#include "common.h"

#include "cudaenv/core/text.h"

#include <inttypes.h>

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *prefix = "";
    struct ce_entry_infos entries;
    struct ce_cache *cache;
    if ((cli->arguments.count && !cli_key(cli, &prefix, err)) || !cli_cache(cli, &cache, err) ||
        !ce_cache_list(cache, prefix, &entries, err))
        return false;
    json_t *listed = json_array();
    if (entries.count)
        cli_print(cli, "%-16s  %-16s %8s %9s %9s  %s", "SAVED (UTC)", "USED", "FILES", "SIZE",
                  "STORED", "KEY");
    else
        ce_log(&cli->context, CE_STATUS, "No entries");
    CE_EACH (entry, &entries) {
        cli_print(cli, "%s  %s %8" PRIu64 " %9s %9s  %s%s", show_time(cli->arena, entry->created),
                  show_time(cli->arena, entry->used), entry->files,
                  ce_format_size(cli->arena, entry->bytes),
                  ce_format_size(cli->arena, entry->stored), entry->key,
                  entry->problem ? ce_format(cli->arena, " (%s)", entry->problem) : "");
        json_array_append_new(listed, entry_json(entry));
    }
    cli_answer(cli, json_pack("{so}", "entries", listed));
    return true;
}

const struct command command_cache_list = {
    .name = "cache list",
    .usage = "[PREFIX]",
    .summary = "Show the entries, newest first",
    .examples = "cudaenv cache list llvm-",
    .options = OPTIONS(CACHE_COMMON),
    .most_arguments = 1,
    .run = run,
};
