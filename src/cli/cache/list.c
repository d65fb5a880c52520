#include "caches.h"

#include "cudaenv/text.h"

#include <inttypes.h>

static bool run(struct call *call, struct ce_error *err)
{
    const char *prefix = "";
    struct ce_entry_infos entries;
    struct ce_cache *cache;
    if ((call->arguments.count && !call_key(call, &prefix, err)) ||
        !call_cache(call, &cache, err) || !ce_cache_list(cache, prefix, &entries, err))
        return false;
    json_t *listed = json_array();
    if (entries.count)
        call_print(call, "%-16s  %-16s %8s %9s %9s  %s", "SAVED (UTC)", "USED", "FILES", "SIZE",
                   "STORED", "KEY");
    else
        ce_say(&call->context, CE_STATUS, "No entries");
    CE_EACH (entry, &entries) {
        call_print(call, "%s  %s %8" PRIu64 " %9s %9s  %s%s",
                   show_time(call->arena, entry->created), show_time(call->arena, entry->used),
                   entry->files, ce_format_size(call->arena, entry->bytes),
                   ce_format_size(call->arena, entry->stored), entry->key,
                   entry->problem ? ce_format(call->arena, " (%s)", entry->problem) : "");
        json_array_append_new(listed, entry_json(entry));
    }
    call_answer(call, json_pack("{so}", "entries", listed));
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
