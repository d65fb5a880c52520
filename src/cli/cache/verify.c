#include "common.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_entry_infos entries;
    struct ce_cache *cache;
    const char *key = NULL;
    size_t damaged = 0, untrusted = 0;
    if (((cli->arguments.count || cli_has(cli, "key")) && !cli_key(cli, &key, err)) ||
        !cli_cache(cli, &cache, err) || !ce_cache_verify(cache, key, &entries, err))
        return false;
    json_t *listed = json_array();
    CE_EACH (entry, &entries) {
        damaged += entry->problem && !entry->untrusted;
        untrusted += entry->untrusted;
        if (entry->problem)
            cli_print(cli, "%s: %s: %s", entry->untrusted ? "untrusted" : "damaged", entry->key,
                      entry->problem);
        json_array_append_new(listed, json_pack("{so so}", "key", ce_json_text(entry->key),
                                                "problem", ce_json_text(entry->problem)));
    }
    cli_print(cli, "%zu of %zu entries are whole", entries.count - damaged - untrusted,
              entries.count);
    cli_answer(cli, json_pack("{so}", "entries", listed));
    if (!damaged && !untrusted)
        return true;
    if (!damaged) {
        ce_error_set(err, CE_INTEGRITY, "the cache has entries that no trusted key signed");
        return ce_hint(err, "a signing save replaces one, and 'cudaenv cache rm KEY' removes it");
    }
    ce_error_set(err, CE_INTEGRITY, "the cache has damaged entries");
    return ce_hint(err, "the next save of a key repairs it, and 'cudaenv cache gc' removes them");
}

const struct command command_cache_verify = {
    .name = "cache verify",
    .usage = "[KEY]",
    .summary = "Check every byte of one entry, or of all",
    .examples = "cudaenv cache verify",
    .options = CACHE_OPTIONS(&key_option),
    .most_arguments = 1,
    .run = run,
};
