#include "cli/toolkit/common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/install/maintenance.h"

#include <stdio.h>

#define MOST_SHOWN 20

static json_t *show_damage(struct invocation *cli, const struct ce_damages *verdict)
{
    json_t *damaged = json_array();
    CE_EACH (damage, verdict) {
        if (json_array_size(damaged) < MOST_SHOWN)
            cli_print(cli, "%s: %s", damage->problem, damage->path);
        json_array_append_new(damaged, json_pack("{so ss}", "path", ce_json_text(damage->path),
                                                 "problem", damage->problem));
    }
    if (verdict->count > MOST_SHOWN)
        cli_print(cli, "and %zu more", verdict->count - MOST_SHOWN);
    return damaged;
}

/* An old layout is no damage, so failing to renew it is no error. */
static void renew_layout(struct invocation *cli, struct ce_toolkit *toolkit)
{
    struct ce_error problem;
    if (!toolkit->old_layout || ce_toolkit_is_shared(&cli->context, toolkit))
        return;
    if (!cli_has(cli, "repair"))
        ce_log(&cli->context, CE_STATUS,
               "An earlier cudaenv installed it; --repair brings its layout up to date");
    else if (ce_repair(&cli->context, toolkit, &problem))
        ce_log(&cli->context, CE_STATUS, "Brought its layout up to date");
    else
        ce_log(&cli->context, CE_NOTICE, "cannot bring its layout up to date: %s", problem.message);
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_toolkit toolkit;
    struct ce_damages verdict;
    if (!cli_toolkit(cli, &toolkit, err) || !ce_verify(&cli->context, &toolkit, &verdict, err))
        return false;
    struct ce_version_text release = ce_version_show(toolkit.contents.release);
    json_t *damaged = show_damage(cli, &verdict);
    size_t repaired = verdict.count;
    fflush(stdout);
    bool repairing = verdict.count && cli_has(cli, "repair");
    bool ok = !repairing ||
              (ce_repair(&cli->context, &toolkit, err) &&
               ce_verify(&cli->context, &toolkit, &verdict, err)) ||
              ce_wrap(err, "cannot repair CUDA %s", release.text);
    bool whole = ok && !verdict.count;
    cli_answer(cli, json_pack("{ss sI so sb}", "version", release.text, "files",
                              (json_int_t)verdict.files_checked, "damaged", damaged, "repaired",
                              repairing && whole));
    if (whole)
        cli_print(cli, "CUDA %s is whole: %zu files%s", release.text, verdict.files_checked,
                  repairing ? ce_format(cli->arena, ", %zu of them repaired", repaired) : "");
    if (whole)
        renew_layout(cli, &toolkit);
    if (whole || !ok)
        return whole;
    ce_error_set(err, CE_INTEGRITY, "CUDA %s is damaged", release.text);
    return ce_hint(err, "run 'cudaenv verify %s --repair'", release.text);
}

const struct command command_verify = {
    .name = "verify",
    .usage = "[VERSION]",
    .summary = "Check every file of a toolkit against its SHA-256",
    .examples = "cudaenv verify 12.2 --repair",
    .options =
        OPTIONS(OPTION("repair", .help = "put back what is missing or changed"), &platform_option),
    .most_arguments = 1,
    .run = run,
};
