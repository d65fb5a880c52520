#include "describe.h"

#include "cli/toolkit/common.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/home.h"

static struct ce_strings headers_of(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const struct ce_release_contents *part =
        ce_toolkit_addition(toolkit, toolkit->contents.platform);
    struct ce_strings names = {0};
    if (part)
        names = ce_archives_components(arena, &part->archives);
    ce_strings_sort(&names);
    return names;
}

static struct ce_strings targets_of(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_strings names = {0};
    CE_EACH (addition, &toolkit->additions)
        if (addition->platform != toolkit->contents.platform)
            CE_PUSH(arena, &names, addition->platform->name);
    return names;
}

json_t *toolkit_details_json(const struct invocation *cli, const struct ce_toolkit *toolkit)
{
    struct ce_strings headers = headers_of(cli->arena, toolkit),
                      targets = targets_of(cli->arena, toolkit);
    json_t *result = toolkit_json(cli->arena, toolkit);
    json_object_update_new(result,
                           json_pack("{so so sb sb sb}", "headers", ce_json_strings(&headers),
                                     "targets", ce_json_strings(&targets), "runtime",
                                     ce_toolkit_is_runtime(toolkit), "locked", toolkit->locked,
                                     "shared", ce_toolkit_is_shared(&cli->context, toolkit)));
    return result;
}

const char *toolkit_contents_text(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_strings whole = ce_archives_components(arena, &toolkit->contents.archives),
                      headers = headers_of(arena, toolkit), targets = targets_of(arena, toolkit);
    struct ce_buf text = {0};
    if (ce_toolkit_is_runtime(toolkit))
        ce_buf_add(&text, "the shared libraries of ");
    ce_buf_add(&text, ce_join(arena, &whole, ", "));
    if (headers.count)
        ce_buf_format(&text, "; headers of %s", ce_join(arena, &headers, ", "));
    CE_EACH (target, &targets)
        ce_buf_format(&text, "; target %s", *target);
    return ce_buf_finish(&text, arena);
}

void cli_notice_shared_homes(const struct invocation *cli)
{
    struct ce_error problem;
    if (!ce_shared_homes_check(&cli->context, &problem))
        ce_log(&cli->context, CE_NOTICE, "%s; %s", problem.message, problem.hint);
}
