/* The commands that copy CUDA for other machines: a mirror has its archives, and a bundle the
 * libraries that a program loads. */
#include "request.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/install/bundle.h"
#include "cudaenv/toolkit/install/install.h"

static const struct option platforms_option = {
    .name = "platform",
    "A,B",
    "these platforms (default: this machine's, or all of the lock's)",
    .choices = "linux-x86_64 linux-sbsa linux-aarch64 windows-x86_64"};

static bool choose_platforms(struct invocation *cli, struct ce_strings *names, struct ce_error *err)
{
    struct ce_lock_file lock = {0};
    const char *path = NULL;
    *names = cli_items(cli, "platform", COMMAS);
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

static bool mirror_one(struct invocation *cli, const char *folder,
                       const struct ce_install_request *request, json_t *results,
                       struct ce_error *err)
{
    struct ce_installation plan;
    struct ce_mirror_result result;
    if (!ce_install_plan(&cli->context, request, &plan, err))
        return false;
    const struct ce_release_contents *contents = &plan.toolkit.contents;
    cli_status(cli, "Mirroring CUDA %s for %s from %s", ce_version_show(contents->release).text,
               contents->platform->name, contents->source);
    if (!ce_mirror_add(&cli->context, folder, &plan.toolkit, cli_has(cli, "host-compiler"), &result,
                       err))
        return false;
    cli_status(cli, "Mirrored %s of %s, of which %s are new",
               ce_plural(cli->arena, result.files, "archive", "archives"),
               ce_format_size(cli->arena, result.size), ce_format_size(cli->arena, result.added));
    json_t *described = toolkit_json(cli->arena, &plan.toolkit);
    json_object_del(described, "path");
    merge_json(described, "{sI sI}", "size", (json_int_t)result.size, "downloaded",
               (json_int_t)result.added);
    json_array_append_new(results, described);
    return true;
}

static bool mirror_platform(struct invocation *cli, const char *folder, const char *platform,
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
        if (!mirror_one(cli, folder, &request, results, err))
            return false;
    }
    return true;
}

static bool run_mirror(struct invocation *cli, struct ce_error *err)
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
        ok = ok && mirror_platform(cli, folder, *platform, results, err);
    cli_answer(cli, "{so so}", "path", ce_json_text(folder), "toolkits", results);
    if (ok)
        cli_status(cli, "To install from it, set CUDAENV_MIRROR to %s or to a copy",
                   ce_os_native_path(cli->arena, folder));
    return ok;
}

const struct command command_mirror = {
    .name = "mirror",
    .usage = "DIR [VERSION...]",
    .summary = "Download toolkits into a folder, for a site without a network",
    .examples = "cudaenv mirror /media/usb/cuda 12.8 13 --with cudnn --host-compiler install\n"
                "cudaenv mirror /srv/cuda --locked\n"
                "CUDAENV_MIRROR=/media/usb/cuda cudaenv install 12.8 --with cudnn",
    .options = OPTIONS(SELECTION_OPTIONS, &source_option, &platforms_option,
                       OPTION("locked", .help = "mirror exactly what cudaenv.lock says"),
                       OPTION("host-compiler", "install", "add the gcc that suits each toolkit",
                              .choices = "install")),
    .arguments = {1, MANY},
    .run = run_mirror,
};

static void show_bundle(struct invocation *cli, const struct ce_toolkit *toolkit,
                        const struct ce_bundle *bundle, const char *folder)
{
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    json_t *libraries = json_array();
    uint64_t size = 0;
    CE_EACH (library, bundle) {
        size += library->size;
        cli_print(cli, "%-32s %9s  for %s", library->name,
                  ce_format_size(cli->arena, library->size), library->needed_by);
        append_json(libraries, "{so sI so}", "name", ce_json_text(library->name), "size",
                    (json_int_t)library->size, "needed_by", ce_json_text(library->needed_by));
    }
    fflush(stdout);
    if (bundle->count)
        cli_status(cli, "Copied %s from CUDA %s to %s, with the licences",
                   ce_format_size(cli->arena, size), release.text, folder);
    else
        cli_status(
            cli, "Nothing to copy: no shared library of CUDA %s is needed, as with a static cudart",
            release.text);
    if (bundle->other_libraries.count)
        cli_status(cli, "Also needed, and not the toolkit's: %s",
                   ce_join(cli->arena, &bundle->other_libraries, ", "));
    cli_answer(cli, "{ss so sI so so}", "version", release.text, "path", ce_json_text(folder),
               "size", (json_int_t)size, "libraries", libraries, "other_libraries",
               ce_json_strings(&bundle->other_libraries));
}

static bool run_bundle(struct invocation *cli, struct ce_error *err)
{
    const char *folder = cli_value(cli, "output"), *target_name = cli_value(cli, "target");
    const struct ce_platform *platform, *target = NULL;
    struct ce_toolkit toolkit;
    struct ce_bundle bundle;
    if (!folder || !*folder)
        return ce_fail(err, CE_USAGE, "bundle needs a folder to copy to, as in -o lib");
    if ((target_name && !ce_platform_find(target_name, &target, err)) ||
        !ce_typed_path(cli->arena, folder, &folder, err) || !cli_platform(cli, &platform, err) ||
        !cli_toolkit_for(cli, cli_value(cli, "cuda"), platform, &toolkit, err) ||
        !ce_bundle_find(&cli->context, &toolkit, target, &cli->arguments, &bundle, err) ||
        !ce_bundle_write(&cli->context, &toolkit, &bundle, folder, err))
        return false;
    show_bundle(cli, &toolkit, &bundle, folder);
    return true;
}

const struct command command_bundle = {
    .name = "bundle",
    .usage = "PROGRAM... -o DIR",
    .summary = "Copy the toolkit's libraries that these programs load",
    .examples = "cudaenv bundle build/app build/plugin.so -o dist/lib",
    .options = OPTIONS(OPTION("output", "DIR", "the folder to copy them to", .letter = 'o'),
                       OPTION("cuda", "VERSION", "the toolkit (default: the current one)"),
                       OPTION("target", "NAME", "the cross target, where the toolkit has two",
                              .choices = "linux-sbsa linux-aarch64"),
                       &platform_option),
    .arguments = {1, MANY},
    .run = run_bundle,
};
