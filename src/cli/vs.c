#include "toolkits.h"

#include "cudaenv/files.h"
#include "cudaenv/os.h"
#include "cudaenv/path.h"
#include "cudaenv/text.h"
#include "cudaenv/visual_studio.h"

const struct option vs_root_option = {
    .name = "vs-root",
    "DIR",
    "this Visual Studio, in place of all that vswhere finds (repeatable)"};

static bool find_studios(struct call *call, struct ce_studios *studios, struct ce_error *err)
{
    struct ce_strings roots = call_values(call, "vs-root");
    return ce_studios_find(call->arena, &roots, studios, err);
}

static struct ce_strings releases_in(struct ce_arena *arena, const struct ce_registry *registry,
                                     const char *root)
{
    struct ce_strings releases = {0};
    CE_EACH (file, registry)
        if (ce_path_inside(ce_os_fold_name(arena, file->path), ce_os_fold_name(arena, root)) &&
            ce_type_of(file->path) != CE_ABSENT)
            ce_strings_add_once(arena, &releases,
                                ce_copy(arena, ce_version_show(file->release).text));
    return releases;
}

static bool run_list(struct call *call, struct ce_error *err)
{
    struct ce_studios studios;
    struct ce_registry registry;
    if (!find_studios(call, &studios, err) || !ce_registry_read(&call->context, &registry, err))
        return false;
    json_t *listed = json_array();
    if (!studios.count)
        ce_say(&call->context, CE_STATUS, "No Visual Studio was found; --vs-root names one");
    CE_EACH (studio, &studios) {
        struct ce_strings releases = releases_in(call->arena, &registry, studio->root);
        call_print(call, "%s  %s  %s", studio->name, studio->root,
                   releases.count
                       ? ce_format(call->arena, "CUDA %s", ce_join(call->arena, &releases, ", "))
                   : studio->customizations.count ? "nothing from cudaenv"
                                                  : "no C++");
        json_array_append_new(listed, json_pack("{so so so so}", "name", ce_json_text(studio->name),
                                                "path", ce_json_text(studio->root), "folders",
                                                ce_json_strings(&studio->customizations),
                                                "toolkits", ce_json_strings(&releases)));
    }
    call_answer(call, json_pack("{so}", "studios", listed));
    return true;
}

bool call_register(struct call *call, const struct ce_toolkit *toolkit, size_t *files,
                   struct ce_error *err)
{
    struct ce_version release = toolkit->contents.release;
    struct ce_studios studios;
    if (!find_studios(call, &studios, err) ||
        !ce_studios_register(&call->context, &studios, toolkit, files, err))
        return ce_wrap(err, "cannot register CUDA %s with Visual Studio",
                       ce_version_show(release).text);
    CE_EACH (studio, &studios)
        if (studio->customizations.count)
            ce_say(&call->context, CE_STATUS, "Registered CUDA %s with %s in %s",
                   ce_version_show(release).text, studio->name, studio->root);
    ce_say(
        &call->context, CE_STATUS,
        "MSBuild finds it by CUDA_PATH_V%u_%u, which 'cudaenv env' sets; add --persist for the IDE",
        release.part[0], release.part[1]);
    return true;
}

static bool run_install(struct call *call, struct ce_error *err)
{
    const struct ce_platform *platform = ce_platform_native();
    struct ce_toolkit toolkit;
    size_t files = 0;
    if ((!platform->windows && !ce_platform_find("windows-x86_64", &platform, err)) ||
        !call_toolkit_for(call, platform, &toolkit, err) ||
        !call_register(call, &toolkit, &files, err))
        return false;
    call_answer(call,
                json_pack("{ss sI}", "version", ce_version_show(toolkit.contents.release).text,
                          "files", (json_int_t)files));
    return true;
}

static bool run_uninstall(struct call *call, struct ce_error *err)
{
    struct ce_strings roots = call_values(call, "vs-root");
    struct ce_version wanted = {0};
    size_t files;
    if ((call->arguments.count && !ce_version_parse(call_first_argument(call), &wanted, err)) ||
        !ce_studios_unregister(&call->context, &roots, wanted, &files, err))
        return false;
    ce_say(&call->context, CE_STATUS, "Took %zu files back from Visual Studio", files);
    call_answer(call, json_pack("{sI}", "files", (json_int_t)files));
    return true;
}

const struct command command_vs_list = {
    .name = "vs list",
    .usage = "",
    .summary = "Show each Visual Studio, and the toolkits registered with it",
    .examples = "cudaenv vs list",
    .options = OPTIONS(&vs_root_option),
    .run = run_list,
};

const struct command command_vs_install = {
    .name = "vs install",
    .usage = "[VERSION]",
    .summary = "Copy a toolkit's MSBuild extensions into each Visual Studio",
    .examples = "cudaenv vs install 12.2",
    .options = OPTIONS(&vs_root_option),
    .most_arguments = 1,
    .run = run_install,
};

const struct command command_vs_uninstall = {
    .name = "vs uninstall",
    .usage = "[VERSION]",
    .summary = "Take back what cudaenv put into Visual Studio, of one version or of all",
    .examples = "cudaenv vs uninstall 12.2",
    .options = OPTIONS(&vs_root_option),
    .most_arguments = 1,
    .run = run_uninstall,
};
