/* The commands that register toolkits with Visual Studio. */
#include "common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/host/visual_studio.h"

const struct option vs_root_option = {
    .name = "vs-root",
    "DIR",
    "this Visual Studio, in place of all that vswhere finds (repeatable)",
    .shown = SHOWN_ON_WINDOWS};

static bool find_studios(struct invocation *cli, struct ce_studios *studios, struct ce_error *err)
{
    struct ce_strings roots = cli_values(cli, "vs-root");
    return ce_studios_find(cli->arena, &roots, studios, err);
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

static bool run_list(struct invocation *cli, struct ce_error *err)
{
    struct ce_studios studios;
    struct ce_registry registry;
    if (!find_studios(cli, &studios, err) || !ce_registry_read(&cli->context, &registry, err))
        return false;
    json_t *listed = json_array();
    if (!studios.count)
        cli_status(cli, "No Visual Studio was found; --vs-root names one");
    CE_EACH (studio, &studios) {
        struct ce_strings releases = releases_in(cli->arena, &registry, studio->root);
        cli_print(cli, "%s  %s  %s", studio->name, studio->root,
                  releases.count
                      ? ce_format(cli->arena, "CUDA %s", ce_join(cli->arena, &releases, ", "))
                  : studio->customizations.count ? "nothing from cudaenv"
                                                 : "no C++");
        append_json(listed, "{so so so so}", "name", ce_json_text(studio->name), "path",
                    ce_json_text(studio->root), "folders", ce_json_strings(&studio->customizations),
                    "toolkits", ce_json_strings(&releases));
    }
    cli_answer(cli, "{so}", "studios", listed);
    return true;
}

bool cli_register(struct invocation *cli, const struct ce_toolkit *toolkit, size_t *files,
                  struct ce_error *err)
{
    struct ce_version release = toolkit->contents.release;
    struct ce_studios studios;
    if (!find_studios(cli, &studios, err) ||
        !ce_studios_register(&cli->context, &studios, toolkit, files, err))
        return ce_wrap(err, "cannot register CUDA %s with Visual Studio",
                       ce_version_show(release).text);
    CE_EACH (studio, &studios)
        if (studio->customizations.count)
            cli_status(cli, "Registered CUDA %s with %s in %s", ce_version_show(release).text,
                       studio->name, studio->root);
    cli_status(
        cli,
        "MSBuild finds it by CUDA_PATH_V%u_%u, which 'cudaenv env' sets; add --persist for the IDE",
        release.part[0], release.part[1]);
    return true;
}

static bool run_install(struct invocation *cli, struct ce_error *err)
{
    const struct ce_platform *platform = ce_platform_native();
    struct ce_toolkit toolkit;
    size_t files = 0;
    if ((!platform->windows && !ce_platform_find("windows-x86_64", &platform, err)) ||
        !cli_toolkit_for(cli, cli_first_argument(cli), platform, &toolkit, err) ||
        !cli_register(cli, &toolkit, &files, err))
        return false;
    cli_answer(cli, "{ss sI}", "version", ce_version_show(toolkit.contents.release).text, "files",
               (json_int_t)files);
    return true;
}

static bool run_uninstall(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings roots = cli_values(cli, "vs-root");
    struct ce_version wanted = {0};
    size_t files;
    if ((cli->arguments.count && !ce_version_parse(cli_first_argument(cli), &wanted, err)) ||
        !ce_studios_unregister(&cli->context, &roots, wanted, &files, err))
        return false;
    cli_status(cli, "Took %s back from Visual Studio",
               ce_plural(cli->arena, files, "file", "files"));
    cli_answer(cli, "{sI}", "files", (json_int_t)files);
    return true;
}

const struct command command_vs_list = {
    .name = "vs list",
    .usage = "",
    .summary = "Show each Visual Studio, and the toolkits registered with it",
    .shown = SHOWN_ON_WINDOWS,
    .examples = "cudaenv vs list",
    .options = OPTIONS(&vs_root_option),
    .run = run_list,
};

const struct command command_vs_install = {
    .name = "vs install",
    .usage = "[VERSION]",
    .summary = "Copy a toolkit's MSBuild extensions into each Visual Studio",
    .shown = SHOWN_ON_WINDOWS,
    .examples = "cudaenv vs install 12.2",
    .options = OPTIONS(&vs_root_option),
    .arguments = {0, 1},
    .run = run_install,
};

const struct command command_vs_uninstall = {
    .name = "vs uninstall",
    .usage = "[VERSION]",
    .summary = "Take one version's extensions, or all, out of Visual Studio",
    .shown = SHOWN_ON_WINDOWS,
    .examples = "cudaenv vs uninstall 12.2",
    .options = OPTIONS(&vs_root_option),
    .arguments = {0, 1},
    .run = run_uninstall,
};
