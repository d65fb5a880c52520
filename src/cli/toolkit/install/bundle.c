#include "cli/toolkit/common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/install/bundle.h"

/* The arguments are programs, so the version is an option here. */
static bool open_toolkit(const struct invocation *cli, struct ce_toolkit *toolkit,
                         struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    const struct ce_platform *platform;
    struct ce_choice choice;
    return cli_platform(cli, &platform, err) &&
           ce_choose(&cli->context, cli_value(cli, "cuda"), &environment, &choice, err) &&
           ce_choice_open(&cli->context, &choice, platform, toolkit, err);
}

static void show(struct invocation *cli, const struct ce_toolkit *toolkit,
                 const struct ce_bundle *bundle, const char *folder)
{
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    json_t *libraries = json_array();
    uint64_t size = 0;
    CE_EACH (library, bundle) {
        size += library->size;
        cli_print(cli, "%-32s %9s  for %s", library->name,
                  ce_format_size(cli->arena, library->size), library->needed_by);
        json_array_append_new(libraries,
                              json_pack("{so sI so}", "name", ce_json_text(library->name), "size",
                                        (json_int_t)library->size, "needed_by",
                                        ce_json_text(library->needed_by)));
    }
    fflush(stdout);
    if (bundle->count)
        ce_log(&cli->context, CE_STATUS, "Copied %s from CUDA %s to %s, with the licences",
               ce_format_size(cli->arena, size), release.text, folder);
    else
        ce_log(&cli->context, CE_STATUS,
               "Nothing to copy: no shared library of CUDA %s is needed, as with a static cudart",
               release.text);
    if (bundle->other_libraries.count)
        ce_log(&cli->context, CE_STATUS, "Also needed, and not the toolkit's: %s",
               ce_join(cli->arena, &bundle->other_libraries, ", "));
    cli_answer(cli,
               json_pack("{ss so sI so so}", "version", release.text, "path", ce_json_text(folder),
                         "size", (json_int_t)size, "libraries", libraries, "other_libraries",
                         ce_json_strings(&bundle->other_libraries)));
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *folder = cli_value(cli, "output"), *target_name = cli_value(cli, "target");
    const struct ce_platform *target = NULL;
    struct ce_toolkit toolkit;
    struct ce_bundle bundle;
    if (!folder || !*folder)
        return ce_fail(err, CE_USAGE, "bundle needs a folder to copy to, as in -o lib");
    if ((target_name && !ce_platform_find(target_name, &target, err)) ||
        !ce_typed_path(cli->arena, folder, &folder, err) || !open_toolkit(cli, &toolkit, err) ||
        !ce_bundle_find(&cli->context, &toolkit, target, &cli->arguments, &bundle, err) ||
        !ce_bundle_write(&cli->context, &toolkit, &bundle, folder, err))
        return false;
    show(cli, &toolkit, &bundle, folder);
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
    .least_arguments = 1,
    .most_arguments = MANY,
    .run = run,
};
