#include "cli/cache/common.h"
#include "common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/toolkit/install.h"
#include "cudaenv/toolkit/layout.h"
#include "cudaenv/toolkit/managed_gcc.h"
#include "cudaenv/toolkit/shell.h"
#include "cudaenv/toolkit/store.h"

static json_t *show_archive(struct invocation *cli, const struct ce_archive *archive)
{
    const char *address = archive->address ? ce_address_show(cli->arena, archive->address) : NULL;
    bool stored = ce_store_has(&cli->context, archive, CE_CHECK_METADATA);
    cli_print(cli, "  %-14s %-12s %9s  %s%s", archive->component, archive->version,
              archive->size ? ce_format_size(cli->arena, archive->size) : "",
              address ? address : archive->file, stored ? " (stored)" : "");
    return json_pack("{ss ss ss so so ss sb}", "component", archive->component, "version",
                     archive->version, "file", archive->file, "url", ce_json_text(address), "size",
                     archive->size ? json_integer((json_int_t)archive->size) : json_null(),
                     "sha256", ce_digest_hex(&archive->sha256).text, "stored", stored);
}

static bool show_plan(struct invocation *cli, const struct ce_install_request *request,
                      json_t *results, struct ce_error *err)
{
    struct ce_installation plan;
    if (!ce_install_plan(&cli->context, request, &plan, err))
        return false;
    const struct ce_release_contents *contents = &plan.toolkit.contents;
    uint64_t size = ce_archives_size(&contents->archives);
    struct ce_archives lacking = ce_store_lacks(&cli->context, &contents->archives);
    cli_print(
        cli, "CUDA %s for %s from %s, %s to download%s:", ce_version_show(contents->release).text,
        contents->platform->name, contents->source, ce_archives_show_size(cli->arena, &lacking),
        plan.changed ? "" : ", already installed");
    json_t *result = toolkit_json(cli->arena, &plan.toolkit), *archives = json_array();
    CE_EACH (archive, &contents->archives)
        json_array_append_new(archives, show_archive(cli, archive));
    json_object_update_new(result, json_pack("{sb sI so}", "changed", plan.changed, "size",
                                             (json_int_t)size, "archives", archives));
    json_array_append_new(results, result);
    return true;
}

static void announce(struct invocation *cli, const struct ce_installation *installation,
                     int64_t elapsed)
{
    const struct ce_toolkit *toolkit = &installation->toolkit;
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    struct ce_strings components = ce_archives_components(cli->arena, &toolkit->contents.archives);
    if (!installation->changed) {
        ce_log(&cli->context, CE_STATUS,
               "CUDA %s is already installed with %s; --profile or --with adds more", release.text,
               ce_join(cli->arena, &components, ", "));
        return;
    }
    if (installation->existed) {
        ce_log(&cli->context, CE_STATUS, "CUDA %s now has %s", release.text,
               ce_join(cli->arena, &components, ", "));
        return;
    }
    ce_log(&cli->context, CE_STATUS, "Installed CUDA %s in %s (%s, %.1f s)", release.text,
           toolkit->root, ce_format_size(cli->arena, toolkit->bytes), (double)elapsed / CE_SECOND);
    const char *licences = ce_path_join(cli->arena, toolkit->root, CE_LICENCE_FOLDER);
    ce_log(&cli->context, CE_STATUS, "Using it means accepting NVIDIA's licence, which is in %s",
           ce_type_of(licences) == CE_FOLDER ? licences : "https://docs.nvidia.com/cuda/eula/");
}

static bool prove(struct invocation *cli, const struct ce_toolkit *toolkit, json_t *result,
                  struct ce_error *err)
{
    struct ce_selftest_options options = {.quick = true,
                                          .require_gpu = cli_has(cli, "require-gpu")};
    struct ce_report report;
    bool ok = ce_selftest(&cli->context, toolkit, &options, &report, err);
    if (ok) {
        json_object_set_new(result, "selftest", ce_report_json(&report));
        if (!report.compiler.is_default && !report.compiler.problem)
            ce_log(&cli->context, CE_STATUS, "Host compiler: %s (%s)", report.compiler.path,
                   report.compiler.name);
        ce_log(&cli->context, CE_STATUS, "Selftest: %s", report_summary(cli->arena, &report));
    }
    return (ok && ce_report_verdict(&report, &options, err)) ||
           ce_wrap(err, "CUDA %s is installed, but unproven",
                   ce_version_show(toolkit->contents.release).text);
}

static bool provide_compiler(struct invocation *cli, const struct ce_toolkit *toolkit,
                             struct ce_error *err)
{
    const char *asked = cli_value(cli, "host-compiler");
    struct ce_strings environment = ce_os_environment(cli->arena);
    if (!asked || !ce_equal(asked, "install"))
        return true;
    ce_deactivate(cli->arena, &environment);
    struct ce_host_compiler present = ce_host_compiler_choose(&cli->context, toolkit, &environment);
    if (present.problem)
        return ce_managed_gcc_install(&cli->context, toolkit, err);
    ce_log(&cli->context, CE_STATUS, "No compiler to install: %s (%s) will do", present.path,
           present.name);
    return true;
}

static bool install_one(struct invocation *cli, const struct ce_install_request *request,
                        json_t *results, struct ce_error *err)
{
    struct ce_installation installation;
    int64_t start = ce_os_ticks();
    if (!ce_install(&cli->context, request, &installation, err))
        return false;
    announce(cli, &installation, ce_os_ticks() - start);
    json_t *result = toolkit_json(cli->arena, &installation.toolkit);
    json_object_update_new(result,
                           json_pack("{sb sI sI sn}", "changed", installation.changed, "size",
                                     (json_int_t)installation.toolkit.bytes, "downloaded",
                                     (json_int_t)installation.downloaded, "selftest"));
    json_array_append_new(results, result);
    size_t files;
    if ((cli_has(cli, "vs-integration") || cli_has(cli, "vs-root")) &&
        !cli_register(cli, &installation.toolkit, &files, err))
        return false;
    if (request->platform != ce_platform_native()) {
        ce_log(&cli->context, CE_STATUS, "Selftest: skipped, since this machine is not %s",
               request->platform->name);
        return true;
    }
    if (!provide_compiler(cli, &installation.toolkit, err) ||
        (!cli_has(cli, "no-selftest") && !prove(cli, &installation.toolkit, result, err)))
        return false;
    ce_log(&cli->context, CE_STATUS,
           ce_equal(ce_shell_default(), "pwsh")
               ? "To use it in PowerShell: cudaenv env %s | Invoke-Expression"
               : "To use it: eval \"$(cudaenv env %s)\"",
           ce_version_show(installation.toolkit.contents.release).text);
    return true;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_install_request request;
    struct ce_versions versions = {0};
    if (!cli_request(cli, &request, err) || !cli_versions(cli, &request, &versions, err) ||
        ((cli_has(cli, "cache") || cli_has(cli, "remote")) && !cli_has(cli, "dry-run") &&
         !cli_open_component_cache(cli, err)))
        return false;
    json_t *results = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < versions.count; i++) {
        request.version = versions.items[i];
        ok = (cli_has(cli, "dry-run") ? show_plan : install_one)(cli, &request, results, err);
    }
    cli_answer(cli, json_pack("{so}", "toolkits", results));
    return ok;
}

const struct command command_install = {
    .name = "install",
    .usage = "[VERSION...]",
    .summary = "Download, verify and unpack toolkits, then build and run test kernels",
    .examples = "cudaenv install 12.2\n"
                "cudaenv install 12.8 13 --profile compiler --with cublas,nvrtc\n"
                "cudaenv install 11.8 --platform windows-x86_64 --dry-run --json",
    .options = OPTIONS(
        &profile_option, &with_option, &without_option, &source_option, &platform_option,
        OPTION("host-compiler", "PATH",
               "always use this C++ compiler; 'auto' chooses one, and 'install' gets a gcc if none "
               "fits",
               .choices = "auto install"),
        OPTION("locked", .help = "install exactly what cudaenv.lock says"),
        OPTION("from", "FILE", "read NVIDIA's .run or .exe installer, without running it"),
        OPTION("sha256", "HEX", "the installer's digest, where cudaenv knows none"),
        OPTION("vs-integration", .help = "register it with each Visual Studio"), &vs_root_option,
        OPTION("cache", .help = "get components from the cache's remote, and keep them there"),
        CACHE_COMMON, &ignore_errors_option,
        OPTION("dry-run", .help = "list the archives and install nothing"),
        OPTION("no-selftest", .help = "do not build and run the test kernels"),
        &require_gpu_option),
    .most_arguments = MANY,
    .run = run,
};
