#include "cli/cache/common.h"
#include "cli/toolkit/common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/toolkit/activate/shell.h"
#include "cudaenv/toolkit/catalog/archive.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/home/store.h"
#include "cudaenv/toolkit/install/install.h"
#include "describe.h"
#include "driver.h"
#include "request.h"

static void notice_caveats(struct invocation *cli, const struct ce_installation *installation)
{
    struct ce_strings caveats = ce_catalog_caveats(cli->arena, &installation->toolkit.contents);
    if (installation->changed)
        CE_EACH (caveat, &caveats)
            ce_log(&cli->context, CE_NOTICE, "%s", *caveat);
}

static json_t *show_archive(struct invocation *cli, const struct ce_platform *platform,
                            const struct ce_archive *archive)
{
    const char *address = archive->address ? ce_address_show(cli->arena, archive->address) : NULL;
    bool stored = ce_store_has(&cli->context, archive, CE_CHECK_METADATA);
    cli_print(cli, "  %-14s %-12s %9s  %s%s%s", archive->component, archive->version,
              archive->size ? ce_format_size(cli->arena, archive->size) : "",
              address ? address : archive->file,
              archive->subset == CE_SUBSET_HEADERS ? " (for its headers)" : "",
              stored ? " (stored)" : "");
    return json_pack("{ss ss ss ss so so ss sb}", "platform", platform->name, "component",
                     archive->component, "version", archive->version, "file", archive->file, "url",
                     ce_json_text(address), "size",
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
    struct ce_toolkit_parts parts = ce_toolkit_parts(cli->arena, &plan.toolkit);
    struct ce_archives all = ce_toolkit_archives(cli->arena, &plan.toolkit),
                       lacking = ce_store_lacks(&cli->context, &all);
    uint64_t size = ce_archives_size(&all);
    if (plan.changed)
        request->before_download(request->user, &plan.toolkit);
    notice_caveats(cli, &plan);
    cli_print(
        cli, "CUDA %s for %s from %s, %s to download%s:", ce_version_show(contents->release).text,
        contents->platform->name, contents->source, ce_archives_show_size(cli->arena, &lacking),
        plan.changed ? "" : ", already installed");
    json_t *result = toolkit_details_json(cli, &plan.toolkit), *archives = json_array();
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            json_array_append_new(archives, show_archive(cli, part->platform, archive));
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
    const char *contents = toolkit_contents_text(cli->arena, toolkit);
    if (!installation->changed) {
        const char *where = ce_toolkit_is_shared(&cli->context, toolkit)
                                ? ce_format(cli->arena, " in %s", toolkit->home)
                                : "";
        ce_log(&cli->context, CE_STATUS, "CUDA %s is already installed%s with %s%s", release.text,
               where, contents,
               toolkit->locked || cli_has(cli, "locked") ? "" : "; --profile or --with adds more");
        return;
    }
    if (installation->existed) {
        ce_log(&cli->context, CE_STATUS, "CUDA %s now has %s", release.text, contents);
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
    return (ok && ce_report_check(&report, &options, err)) ||
           ce_wrap(err, "CUDA %s is installed, but unproven",
                   ce_version_show(toolkit->contents.release).text);
}

/* In a project with a lock, commands use the lock's tree, which this install has not changed. */
static void notice_lock(struct invocation *cli, const struct ce_toolkit *installed)
{
    struct ce_lock_file lock;
    struct ce_error ignored;
    const char *path;
    if (!ce_find_upwards(cli->arena, CE_LOCK_FILE, &path, &ignored) || !path ||
        !ce_lock_file_read(cli->arena, path, &lock, &ignored))
        return;
    const struct ce_toolkit *locked = ce_lock_file_find(&lock, installed->contents.platform);
    if (locked && ce_version_compare(locked->contents.release, installed->contents.release) == 0 &&
        !ce_toolkit_same_archives(locked, installed))
        ce_log(&cli->context, CE_NOTICE,
               "here %s chooses a tree of its own, which is unchanged; run 'cudaenv lock' and "
               "'cudaenv install --locked' to change that one",
               path);
}

static void explain_use(struct invocation *cli, const struct ce_toolkit *toolkit)
{
    const struct ce_context *context = &cli->context;
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    bool windows = toolkit->contents.platform->windows;
    const char *login_shell = ce_os_variable("SHELL");
    if (!toolkit->home && (windows || !ce_toolkit_is_runtime(toolkit)))
        ce_log(context, CE_STATUS, "To use it, put %s/bin on PATH%s", toolkit->root,
               windows ? "" : " and its lib64 on LD_LIBRARY_PATH");
    else if (!toolkit->home)
        ce_log(context, CE_STATUS, "To use it, put %s/lib64 on LD_LIBRARY_PATH", toolkit->root);
    else if (ce_equal(ce_shell_default(), "pwsh"))
        ce_log(context, CE_STATUS, "To use it in PowerShell: cudaenv env %s | Invoke-Expression",
               release.text);
    else if (login_shell && ce_ends_with(login_shell, "csh"))
        ce_log(context, CE_STATUS, "To use it: eval \"`cudaenv env %s --shell tcsh`\"",
               release.text);
    else if (login_shell && ce_ends_with(login_shell, "fish"))
        ce_log(context, CE_STATUS, "To use it: cudaenv env %s --shell fish | source", release.text);
    else
        ce_log(context, CE_STATUS, "To use it: eval \"$(cudaenv env %s)\"", release.text);
}

static bool install_one(struct invocation *cli, const struct ce_install_request *request,
                        json_t *results, struct ce_error *err)
{
    struct ce_installation installation;
    int64_t start = ce_os_ticks();
    if (!ce_install(&cli->context, request, &installation, err))
        return false;
    announce(cli, &installation, ce_os_ticks() - start);
    notice_caveats(cli, &installation);
    if (!request->locked && !request->prefix)
        notice_lock(cli, &installation.toolkit);
    json_t *result = toolkit_details_json(cli, &installation.toolkit);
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
    if (ce_toolkit_is_runtime(&installation.toolkit))
        ce_log(&cli->context, CE_STATUS, "Selftest: skipped, since this toolkit has no compiler");
    else if (!cli_provide_host_compiler(cli, &installation.toolkit, err) ||
             (!cli_has(cli, "no-selftest") && !prove(cli, &installation.toolkit, result, err)))
        return false;
    explain_use(cli, &installation.toolkit);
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
    cli_notice_shared_homes(cli);
    cli_watch_driver(cli, &request);
    json_t *results = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < versions.count; i++) {
        request.version = versions.items[i];
        ok = (cli_has(cli, "dry-run") ? show_plan : install_one)(cli, &request, results, err);
    }
    cli_answer(cli, json_pack("{so so}", "toolkits", results, "ignored_error",
                              ce_json_text(cli->ignored_error)));
    return ok;
}

const struct command command_install = {
    .name = "install",
    .usage = "[VERSION...]",
    .summary = "Download, verify and unpack toolkits, then build and run test kernels",
    .examples = "cudaenv install 12.2\n"
                "cudaenv install 12.8 13 --profile compiler --with cublas,nvrtc\n"
                "cudaenv install --for-torch .venv/bin/python\n"
                "cudaenv install 12.8 --profile runtime --prefix /opt/cuda\n"
                "cudaenv install 11.8 --platform windows-x86_64 --dry-run --json",
    .options = OPTIONS(
        SELECTION_OPTIONS, &source_option, &platform_option,
        OPTION("for-driver", .help = "take the newest release that this machine's driver runs"),
        OPTION("for-torch", "PYTHON",
               "take the release and the headers that PyTorch's extensions need",
               .value_optional = true),
        OPTION("prefix", "DIR", "write a plain copy there, which needs no cudaenv"),
        &host_compiler_option, OPTION("locked", .help = "install exactly what cudaenv.lock says"),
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
