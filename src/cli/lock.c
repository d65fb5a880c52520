#include "toolkits.h"

#include "cudaenv/files.h"
#include "cudaenv/install.h"
#include "cudaenv/lock_file.h"
#include "cudaenv/text.h"

#define USUAL_PLATFORMS "linux-x86_64 linux-sbsa windows-x86_64"

/* Those named, or those of the lock that is there. Otherwise each usual one that can be had. */
static struct ce_strings choose_platforms(struct call *call, bool *required)
{
    struct ce_strings values = call_values(call, "platform"),
                      named =
                          ce_words(call->arena,
                                   ce_lower(call->arena, ce_join(call->arena, &values, ",")), ", "),
                      names = {0};
    struct ce_lock_file old = {0};
    struct ce_error ignored;
    if (!named.count && ce_lock_file_read(call->arena, CE_LOCK_FILE, &old, &ignored))
        CE_EACH (toolkit, &old)
            CE_PUSH(call->arena, &named, toolkit->contents.platform->name);
    *required = named.count;
    if (!named.count)
        named = ce_words(call->arena, USUAL_PLATFORMS, " ");
    if (ce_strings_has(&named, ce_platform_native()->name))
        CE_PUSH(call->arena, &names, ce_platform_native()->name);
    CE_EACH (name, &named)
        ce_strings_add_once(call->arena, &names, *name);
    return names;
}

/* With no word on the components, an installed toolkit is what is locked. */
static const struct ce_toolkit *follow_installed(struct call *call, struct ce_request *request)
{
    struct ce_toolkit *installed = CE_NEW(call->arena, struct ce_toolkit, 1);
    struct ce_components known = ce_components_load(call->arena);
    struct ce_error ignored;
    if (request->profile_given || request->with.count || request->without.count ||
        request->sources_given ||
        !ce_toolkit_open(&call->context, ce_platform_native(), request->version, installed,
                         &ignored) ||
        !installed->contents.source->locate)
        return NULL;
    request->version = installed->contents.release;
    request->profile = CE_PROFILE_COMPILER;
    request->profile_given = request->takes_what_there_is = true;
    request->without = ce_words(call->arena, installed->without_static ? "static" : "", "");
    CE_EACH (archive, &installed->contents.archives) {
        struct ce_strings parts = ce_split(call->arena, archive->version, '.');
        parts.count = CE_MIN(parts.count, 3);
        bool companion = ce_component_named(call->arena, &known, archive->component).companion;
        ce_strings_add_once(call->arena, &request->with,
                            companion ? ce_format(call->arena, "%s@%s", archive->component,
                                                  ce_join(call->arena, &parts, "."))
                                      : archive->component);
    }
    return installed;
}

static bool plan_platforms(struct call *call, struct ce_request *request, struct ce_lock_file *lock,
                           struct ce_error *err)
{
    bool required;
    struct ce_strings platforms = choose_platforms(call, &required);
    const struct ce_toolkit *installed = follow_installed(call, request);
    request->afresh = true;
    CE_EACH (name, &platforms) {
        struct ce_installation plan;
        if (!ce_platform_find(*name, &request->platform, err))
            return false;
        if (installed && request->platform == installed->contents.platform) {
            CE_PUSH(call->arena, lock, *installed);
        } else if (ce_install_plan(&call->context, request, &plan, err)) {
            CE_PUSH(call->arena, lock, plan.toolkit);
        } else if (required || !lock->count || err->kind != CE_FAILED) {
            return ce_wrap(err, "%s", *name);
        } else {
            ce_say(&call->context, CE_NOTICE, "leaving out %s: %s", *name, err->message);
        }
        request->version = lock->items->contents.release;
    }
    return true;
}

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena), names = {0};
    struct ce_lock_file lock = {0};
    struct ce_request request;
    struct ce_choice choice;
    if (!call_selection(call, &request, err) ||
        !ce_choose(&call->context, call_first_argument(call), &environment, &choice, err))
        return false;
    request.version = choice.version;
    if (!plan_platforms(call, &request, &lock, err) ||
        !ce_lock_file_write(CE_LOCK_FILE, &lock, err))
        return false;
    json_t *toolkits = json_array();
    CE_EACH (toolkit, &lock) {
        json_t *described = toolkit_json(call->arena, toolkit);
        json_object_del(described, "path");
        json_array_append_new(toolkits, described);
        CE_PUSH(call->arena, &names, toolkit->contents.platform->name);
    }
    ce_say(&call->context, CE_STATUS, "Wrote " CE_LOCK_FILE ": CUDA %s for %s",
           ce_version_show(request.version).text, ce_join(call->arena, &names, ", "));
    call_answer(call, json_pack("{so}", "toolkits", toolkits));
    return true;
}

const struct command command_lock = {
    .name = "lock",
    .usage = "[VERSION]",
    .summary = "Write cudaenv.lock, with the archives and digests for each platform",
    .examples =
        "cudaenv lock 12.2 --profile compiler --with cublas,cudnn@9.8\ncudaenv install --locked",
    .options = OPTIONS(&profile_option, &with_option, &without_option, &source_option,
                       OPTION("platform", "A,B",
                              "these platforms (default: as before, or Linux, Arm and Windows)",
                              .choices = USUAL_PLATFORMS)),
    .most_arguments = 1,
    .run = run,
};
