#include "cli/command.h"

#include "cudaenv/cache/results.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *to = cli_value(cli, "export"), *from = cli_value(cli, "import");
    const char *since = cli_value(cli, "since");
    uint64_t seconds = 0;
    if (!to == !from || (since && !to))
        return ce_fail(err, CE_USAGE, "cache results needs --import, or --export with any --since");
    if (since && (!ce_parse_u64(since, &seconds) || seconds > INT64_MAX / CE_SECOND))
        return ce_fail(err, CE_USAGE, "--since must be in seconds since 1970, not '%s'", since);
    const char *folder = ce_os_plain_path(cli->arena, to ? to : from);
    size_t count = 0;
    if (to ? !ce_results_export(&cli->context, (int64_t)seconds * CE_SECOND, folder, &count, err)
           : !ce_results_import(&cli->context, folder, &count, err))
        return false;
    cli_print(cli, "%s %zu results", to ? "Exported" : "Imported", count);
    cli_answer(cli, json_pack("{sI}", "results", (json_int_t)count));
    return true;
}

const struct command command_cache_results = {
    .name = "cache results",
    .usage = "--export DIR [--since SECONDS] | --import DIR",
    .summary = "Copy the compile cache's results to a folder, or move them back from one",
    .examples = "cudaenv cache results --export results --since \"$started\"",
    .options = OPTIONS(OPTION("export", "DIR", "copy results into this folder"),
                       OPTION("since", "SECONDS", "only those made or used since this Unix time"),
                       OPTION("import", "DIR", "move the results in this folder into the cache")),
    .run = run,
};
