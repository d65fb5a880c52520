/* The command that writes a lock file, or edits the one that is there. */
#include "request.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/install/install.h"

#define USUAL_PLATFORMS "linux-x86_64 linux-sbsa windows-x86_64"

/* Returns the platforms that were named, or else those of the old lock. A new lock gets the usual
 * ones, and is not `required` to have them all. This machine's comes first. */
static struct ce_strings choose_platforms(struct invocation *cli, const struct ce_lock_file *old,
                                          bool *required)
{
    struct ce_strings named = cli_items(cli, "platform", COMMAS), names = {0};
    CE_EACH (name, &named)
        *name = ce_lower(cli->arena, *name);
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

/* Unless the options choose the components, a new lock has the installed toolkit's. Returns that
 * toolkit if another machine can get its very archives. */
static const struct ce_toolkit *follow_installed(struct invocation *cli,
                                                 struct ce_install_request *request)
{
    struct ce_toolkit *installed = CE_NEW(cli->arena, struct ce_toolkit, 1);
    struct ce_error ignored;
    if (ce_request_selects(request) || !ce_toolkit_open(&cli->context, ce_platform_native(),
                                                        request->version, installed, &ignored))
        return NULL;
    ce_plan_ask_for_the_same(cli->arena, installed, request);
    if (request->sources_given)
        return NULL;
    const struct ce_source *source = ce_source_named(installed->contents.source);
    request->version = installed->contents.release;
    if (source && source->releases)
        return installed;
    cli_notice(
        cli,
        "other machines cannot get this toolkit's files (%s), so the lock has its components "
        "from the usual sources",
        installed->contents.source);
    return NULL;
}

static bool plan_new(struct invocation *cli, struct ce_install_request *request,
                     struct ce_lock_file *lock, struct ce_error *err)
{
    bool required;
    struct ce_strings platforms = choose_platforms(cli, &(struct ce_lock_file){0}, &required);
    const struct ce_toolkit *installed = follow_installed(cli, request);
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
            cli_notice(cli, "leaving out %s: %s", *name, err->message);
        }
        request->version = lock->items->contents.release;
    }
    return true;
}

static struct ce_archives lacked_by(struct ce_arena *arena, const struct ce_archives *archives,
                                    const struct ce_archives *others)
{
    struct ce_strings names = ce_archives_components(arena, others);
    struct ce_archives lacking = {0};
    CE_EACH (archive, archives)
        if (!ce_strings_has(&names, archive->component))
            CE_PUSH(arena, &lacking, *archive);
    return lacking;
}

/* With nothing else to do, the command adds what the release's tree has and the lock lacks. */
static void ask_for_installed(struct invocation *cli, const struct ce_lock_file *old,
                              struct ce_install_request *request)
{
    const struct ce_toolkit *locked = ce_lock_file_find(old, ce_platform_native());
    struct ce_toolkit installed;
    struct ce_error ignored;
    if (!locked || ce_request_selects(request) || request->sources_given ||
        cli_has(cli, "platform") ||
        ce_version_compare(request->version, locked->contents.release) != 0 ||
        !ce_toolkit_open(&cli->context, ce_platform_native(), request->version, &installed,
                         &ignored) ||
        ce_toolkit_is_runtime(&installed) != ce_toolkit_is_runtime(locked))
        return;
    struct ce_archives all = ce_toolkit_archives(cli->arena, locked),
                       whole = lacked_by(cli->arena, &installed.contents.archives,
                                         &locked->contents.archives);
    request->takes_what_there_is = true;
    ce_plan_add_names(cli->arena, &whole, &request->with);
    CE_EACH (addition, &installed.additions) {
        struct ce_archives headers = lacked_by(cli->arena, &addition->archives, &all);
        if (addition->platform == installed.contents.platform)
            ce_plan_add_names(cli->arena, &headers, &request->headers);
        else if (!ce_toolkit_has_target(locked, addition->platform))
            CE_PUSH(cli->arena, &request->targets, addition->platform);
    }
}

/* A platform that joins the lock gets the components of the model, as far as it has them. */
static bool plan_like(struct invocation *cli, const struct ce_install_request *asked,
                      const struct ce_toolkit *model, struct ce_toolkit *toolkit,
                      struct ce_error *err)
{
    struct ce_install_request request = {
        .version = model->contents.release,
        .platform = asked->platform,
        .afresh = true,
        .sources = asked->sources_given ? asked->sources
                                        : ce_sources_preferring(cli->arena, model->contents.source,
                                                                &asked->sources)};
    struct ce_installation plan;
    ce_plan_ask_for_the_same(cli->arena, model, &request);
    if (!ce_install_plan(&cli->context, &request, &plan, err))
        return false;
    *toolkit = plan.toolkit;
    return true;
}

static bool plan_edit(struct invocation *cli, const struct ce_lock_file *old,
                      struct ce_install_request *request, struct ce_lock_file *lock,
                      struct ce_error *err)
{
    bool required;
    struct ce_strings platforms = choose_platforms(cli, old, &required);
    struct ce_toolkit model;
    /* The model is the first platform that stays, and it settles the release for the others. */
    const struct ce_toolkit *first = old->items;
    for (size_t i = old->count; i--;)
        if (ce_strings_has(&platforms, old->items[i].contents.platform->name))
            first = &old->items[i];
    ask_for_installed(cli, old, request);
    if (!ce_plan_lock_edit(&cli->context, request, first, &model, err))
        return ce_wrap(err, "%s", first->contents.platform->name);
    request->version = model.contents.release;
    CE_EACH (name, &platforms) {
        struct ce_toolkit toolkit = model;
        if (!ce_platform_find(*name, &request->platform, err))
            return false;
        const struct ce_toolkit *was = ce_lock_file_find(old, request->platform);
        if (was != first && !(was ? ce_plan_lock_edit(&cli->context, request, was, &toolkit, err)
                                  : plan_like(cli, request, &model, &toolkit, err)))
            return ce_wrap(err, "%s", *name);
        CE_PUSH(cli->arena, lock, toolkit);
    }
    return true;
}

/* Reads the lock of this folder. Without one, a lock above that chooses the version is the start.
 */
static bool read_old(struct invocation *cli, const struct ce_strings *environment,
                     struct ce_lock_file *old, struct ce_error *err)
{
    struct ce_choice choice;
    *old = (struct ce_lock_file){0};
    if (ce_type_of(CE_LOCK_FILE) != CE_ABSENT)
        return ce_lock_file_read(cli->arena, CE_LOCK_FILE, old, err);
    return !ce_choose(&cli->context, cli_first_argument(cli), environment, &choice, err) ||
           choice.by != CE_BY_LOCK || ce_lock_file_read(cli->arena, choice.lock, old, err);
}

/* A lock keeps its release unless the argument or its pin excludes that, whatever toolkit the shell
 * has. Only a command that changes no component follows a pin to another release. */
static bool choose_version(struct invocation *cli, const struct ce_lock_file *old,
                           const struct ce_strings *environment, struct ce_install_request *request,
                           struct ce_error *err)
{
    struct ce_choice choice;
    const char *argument = cli_first_argument(cli);
    if (!(ce_request_selects(request) ? ce_choose : ce_choose_unchecked)(
            &cli->context, argument, old->count ? &(struct ce_strings){0} : environment, &choice,
            err))
        return false;
    request->version = choice.version;
    if (old->count && (choice.version.count || !argument) &&
        ce_version_matches(choice.version, old->items->contents.release))
        request->version = old->items->contents.release;
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena), names = {0};
    struct ce_lock_file lock = {0}, old;
    struct ce_install_request request;
    if (!cli_selection(cli, &request, err) || !read_old(cli, &environment, &old, err) ||
        !choose_version(cli, &old, &environment, &request, err))
        return false;
    request.afresh = true;
    if (!(old.count ? plan_edit(cli, &old, &request, &lock, err)
                    : plan_new(cli, &request, &lock, err)) ||
        !ce_lock_file_write(cli->arena, CE_LOCK_FILE, &lock, err))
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
    cli_status(cli, "Wrote " CE_LOCK_FILE ": CUDA %s for %s", ce_version_show(request.version).text,
               ce_join(cli->arena, &names, ", "));
    struct ce_choice choice;
    if (!ce_choose(&cli->context, NULL, &(struct ce_strings){0}, &choice, err))
        cli_notice_problem(cli, err);
    cli_answer(cli, "{so}", "toolkits", toolkits);
    return true;
}

const struct command command_lock = {
    .name = "lock",
    .usage = "[VERSION]",
    .summary = "Write cudaenv.lock, with each platform's archives and digests",
    .examples =
        "cudaenv lock 12.2 --profile compiler --with cublas,cudnn@9.8\ncudaenv install --locked",
    .options = OPTIONS(SELECTION_OPTIONS, &source_option,
                       OPTION("platform", "A,B",
                              "these platforms (default: as before, or Linux, Arm and Windows)",
                              .choices = USUAL_PLATFORMS)),
    .arguments = {0, 1},
    .run = run,
};
