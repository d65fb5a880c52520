#include "request.h"

#include "cli/toolkit/common.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/install/install.h"

static const struct option platforms_option = {
    .name = "platform",
    "A,B",
    "these platforms (default: this machine's, or all of the lock's)",
    .choices = "linux-x86_64 linux-sbsa linux-aarch64 windows-x86_64"};

static bool choose_platforms(struct invocation *cli, struct ce_strings *names, struct ce_error *err)
{
    struct ce_strings values = cli_values(cli, "platform");
    struct ce_lock_file lock = {0};
    const char *path = NULL;
    *names = ce_words(cli->arena, ce_join(cli->arena, &values, ","), ", ");
    if (!names->count && cli_has(cli, "locked") &&
        (!ce_find_upwards(cli->arena, CE_LOCK_FILE, &path, err) ||
         (path && !ce_lock_file_read(cli->arena, path, &lock, err))))
        return false;
    CE_EACH (toolkit, &lock)
        CE_PUSH(cli->arena, names, toolkit->contents.platform->name);
    if (!names->count)
        CE_PUSH(cli->arena, names, ce_platform_native()->name);
    return true;
}

/* Returns the command line that would install the same toolkits for one platform. */
static struct invocation as_install(const struct invocation *cli, const char *platform)
{
    struct invocation install = {
        .context = cli->context, .arena = cli->arena, .command = cli->command};
    CE_EACH (given, &cli->options)
        if (!ce_equal(given->option->name, "host-compiler"))
            CE_PUSH(cli->arena, &install.options, *given);
    CE_PUSH(cli->arena, &install.options, (struct option_value){&platforms_option, platform});
    for (size_t i = 1; i < cli->arguments.count; i++)
        CE_PUSH(cli->arena, &install.arguments, cli->arguments.items[i]);
    return install;
}

static bool add_one(struct invocation *cli, const char *folder,
                    const struct ce_install_request *request, json_t *results, struct ce_error *err)
{
    struct ce_installation plan;
    struct ce_mirror_result result;
    if (!ce_install_plan(&cli->context, request, &plan, err))
        return false;
    const struct ce_release_contents *contents = &plan.toolkit.contents;
    ce_log(&cli->context, CE_STATUS, "Mirroring CUDA %s for %s from %s",
           ce_version_show(contents->release).text, contents->platform->name, contents->source);
    if (!ce_mirror_add(&cli->context, folder, &plan.toolkit, cli_has(cli, "host-compiler"), &result,
                       err))
        return false;
    ce_log(&cli->context, CE_STATUS, "Mirrored %zu archives of %s, of which %s are new",
           result.files, ce_format_size(cli->arena, result.size),
           ce_format_size(cli->arena, result.added));
    json_t *described = toolkit_json(cli->arena, &plan.toolkit);
    json_object_del(described, "path");
    json_object_update_new(described, json_pack("{sI sI}", "size", (json_int_t)result.size,
                                                "downloaded", (json_int_t)result.added));
    json_array_append_new(results, described);
    return true;
}

static bool add_platform(struct invocation *cli, const char *folder, const char *platform,
                         json_t *results, struct ce_error *err)
{
    struct invocation install = as_install(cli, platform);
    struct ce_install_request request;
    struct ce_versions versions = {0};
    if (!cli_request(&install, &request, err) || !cli_versions(&install, &request, &versions, err))
        return false;
    request.afresh = true;
    CE_EACH (version, &versions) {
        request.version = *version;
        if (!add_one(cli, folder, &request, results, err))
            return false;
    }
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *folder = cli_first_argument(cli), *compiler = cli_value(cli, "host-compiler");
    struct ce_strings platforms;
    struct ce_version version;
    if (!*folder || (ce_type_of(folder) == CE_ABSENT && ce_version_parse(folder, &version, err))) {
        ce_error_set(err, CE_USAGE, "the first argument is the mirror's folder, not '%s'", folder);
        return ce_hint(err, "run 'cudaenv mirror DIR VERSION'");
    }
    if (compiler && !ce_ends_with(compiler, "install"))
        return ce_fail(err, CE_USAGE,
                       "a mirror can hold only the gcc of '--host-compiler install'");
    if (!ce_typed_path(cli->arena, folder, &folder, err) || !choose_platforms(cli, &platforms, err))
        return false;
    json_t *results = json_array();
    bool ok = true;
    CE_EACH (platform, &platforms)
        ok = ok && add_platform(cli, folder, *platform, results, err);
    cli_answer(cli, json_pack("{so so}", "path", ce_json_text(folder), "toolkits", results));
    if (ok)
        ce_log(&cli->context, CE_STATUS,
               "To install from it, set CUDAENV_MIRROR to %s or to a copy",
               ce_os_native_path(cli->arena, folder));
    return ok;
}

const struct command command_mirror = {
    .name = "mirror",
    .usage = "DIR [VERSION...]",
    .summary = "Download toolkits into a folder, to install them where there is no network",
    .examples = "cudaenv mirror /media/usb/cuda 12.8 13 --with cudnn --host-compiler install\n"
                "cudaenv mirror /srv/cuda --locked\n"
                "CUDAENV_MIRROR=/media/usb/cuda cudaenv install 12.8 --with cudnn",
    .options = OPTIONS(SELECTION_OPTIONS, &source_option, &platforms_option,
                       OPTION("locked", .help = "mirror exactly what cudaenv.lock says"),
                       OPTION("host-compiler", "install", "add the gcc that suits each toolkit",
                              .choices = "install")),
    .least_arguments = 1,
    .most_arguments = MANY,
    .run = run,
};
