#include "cli/toolkit/common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/install.h"
#include "cudaenv/toolkit/lock_file.h"
#include "describe.h"
#include "request.h"

#define USUAL_PLATFORMS "linux-x86_64 linux-sbsa windows-x86_64"

/* Returns the platforms that were named, or else those of the old lock. A new lock gets the usual
 * ones, and is not `required` to have them all. This machine's comes first. */
static struct ce_strings choose_platforms(struct invocation *cli, const struct ce_lock_file *old,
                                          bool *required)
{
    struct ce_strings values = cli_values(cli, "platform"),
                      named =
                          ce_words(cli->arena,
                                   ce_lower(cli->arena, ce_join(cli->arena, &values, ",")), ", "),
                      names = {0};
    if (!named.count)
        CE_EACH (toolkit, old)
            CE_PUSH(cli->arena, &named, toolkit->contents.platform->name);
    *required = named.count;
    if (!named.count)
        named = ce_words(cli->arena, USUAL_PLATFORMS, " ");
    if (ce_strings_has(&named, ce_platform_native()->name))
        CE_PUSH(cli->arena, &names, ce_platform_native()->name);
    CE_EACH (name, &named)
        ce_strings_add_once(cli->arena, &names, *name);
    return names;
}

static bool has_all_components_of(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                  const struct ce_toolkit *other)
{
    struct ce_archives ours = ce_toolkit_archives(arena, toolkit),
                       theirs = ce_toolkit_archives(arena, other);
    struct ce_strings names = ce_archives_components(arena, &ours);
    CE_EACH (archive, &theirs)
        if (!ce_strings_has(&names, archive->component))
            return false;
    return true;
}

/* The release's tree is shared, so a project that has a tree of its own may gain from it but must
 * not lose by it. */
static bool open_model(struct invocation *cli, const struct ce_lock_file *old,
                       struct ce_version wanted, struct ce_toolkit *model)
{
    const struct ce_toolkit *locked = ce_lock_file_find(old, ce_platform_native());
    struct ce_toolkit own;
    struct ce_error ignored;
    if (!ce_toolkit_open(&cli->context, ce_platform_native(), wanted, model, &ignored))
        return false;
    if (!locked || !ce_toolkit_open_locked(&cli->context, locked, &own, &ignored) ||
        ce_version_compare(own.contents.release, model->contents.release) != 0 ||
        has_all_components_of(cli->arena, model, &own))
        return true;
    ce_log(&cli->context, CE_STATUS,
           "Keeping the lock's components; --profile, --with and --without choose others");
    *model = own;
    return true;
}

/* Unless the options choose the components, they are the installed toolkit's, or else the old
 * lock's. Returns the installed toolkit if another machine can get its very archives. */
static const struct ce_toolkit *follow_what_there_is(struct invocation *cli,
                                                     const struct ce_lock_file *old,
                                                     struct ce_install_request *request)
{
    struct ce_toolkit *installed = CE_NEW(cli->arena, struct ce_toolkit, 1);
    if (request->profile_given || request->with.count || request->without.count ||
        request->headers.count || request->targets.count)
        return NULL;
    if (!open_model(cli, old, request->version, installed)) {
        if (old->count)
            ce_plan_ask_for_the_same(cli->arena, old->items, request);
        return NULL;
    }
    ce_plan_ask_for_the_same(cli->arena, installed, request);
    if (request->sources_given)
        return NULL;
    const struct ce_source *source = ce_source_named(installed->contents.source);
    request->version = installed->contents.release;
    if (source && source->releases)
        return installed;
    ce_log(&cli->context, CE_NOTICE,
           "other machines cannot get this toolkit's files (%s), so the lock has its components "
           "from the usual sources",
           installed->contents.source);
    return NULL;
}

static bool plan_platforms(struct invocation *cli, const struct ce_lock_file *old,
                           struct ce_install_request *request, struct ce_lock_file *lock,
                           struct ce_error *err)
{
    bool required;
    struct ce_strings platforms = choose_platforms(cli, old, &required);
    const struct ce_toolkit *installed = follow_what_there_is(cli, old, request);
    request->afresh = true;
    CE_EACH (name, &platforms) {
        struct ce_installation plan;
        if (!ce_platform_find(*name, &request->platform, err))
            return false;
        if (installed && request->platform == installed->contents.platform) {
            CE_PUSH(cli->arena, lock, *installed);
        } else if (ce_install_plan(&cli->context, request, &plan, err)) {
            CE_PUSH(cli->arena, lock, plan.toolkit);
        } else if (required || !lock->count || err->kind != CE_FAILED) {
            return ce_wrap(err, "%s", *name);
        } else {
            ce_log(&cli->context, CE_NOTICE, "leaving out %s: %s", *name, err->message);
        }
        request->version = lock->items->contents.release;
    }
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena), names = {0};
    struct ce_lock_file lock = {0}, old;
    struct ce_install_request request;
    struct ce_choice choice;

    if (!ce_lock_file_read(cli->arena, CE_LOCK_FILE, &old, err))
        old.count = 0;
    if (!cli_selection(cli, &request, err))
        return false;
    bool chosen = ce_choose(&cli->context, cli_first_argument(cli), &environment, &choice, err);
    if (!chosen && !(old.count && err->kind == CE_NOT_FOUND))
        return false;
    /* The machine's default says less about a project than the project's lock. */
    request.version = old.count && (!chosen || choice.by == CE_BY_DEFAULT)
                          ? old.items->contents.release
                          : choice.version;
    if (!plan_platforms(cli, &old, &request, &lock, err) ||
        !ce_lock_file_write(CE_LOCK_FILE, &lock, err))
        return false;
    json_t *toolkits = json_array();
    CE_EACH (toolkit, &lock) {
        json_t *described = toolkit_details_json(cli, toolkit);
        json_object_del(described, "path");
        json_object_del(described, "locked");
        json_object_del(described, "shared");
        json_array_append_new(toolkits, described);
        CE_PUSH(cli->arena, &names, toolkit->contents.platform->name);
    }
    ce_log(&cli->context, CE_STATUS, "Wrote " CE_LOCK_FILE ": CUDA %s for %s",
           ce_version_show(request.version).text, ce_join(cli->arena, &names, ", "));
    cli_answer(cli, json_pack("{so}", "toolkits", toolkits));
    return true;
}

const struct command command_lock = {
    .name = "lock",
    .usage = "[VERSION]",
    .summary = "Write cudaenv.lock, with the archives and digests for each platform",
    .examples =
        "cudaenv lock 12.2 --profile compiler --with cublas,cudnn@9.8\ncudaenv install --locked",
    .options = OPTIONS(SELECTION_OPTIONS, &source_option,
                       OPTION("platform", "A,B",
                              "these platforms (default: as before, or Linux, Arm and Windows)",
                              .choices = USUAL_PLATFORMS)),
    .most_arguments = 1,
    .run = run,
};
