/* The commands that add toolkits to the home and remove them. */
#include "request.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/restore.h"
#include "cudaenv/cache/save.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/toolkit/activate/shell.h"
#include "cudaenv/toolkit/catalog/archive.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "cudaenv/toolkit/home/store.h"
#include "cudaenv/toolkit/host/host_compiler.h"
#include "cudaenv/toolkit/host/visual_studio.h"
#include "cudaenv/toolkit/install/install.h"
#include "cudaenv/toolkit/install/maintenance.h"

static struct ce_cache_paths paths_of(const struct invocation *cli, const char *folder,
                                      const char *name)
{
    return (struct ce_cache_paths){
        .folder = folder, .paths = ce_words(cli->arena, name, ""), .no_local_copy = true};
}

/* No kind of error may send the install on to another source. */
static bool fail_for_good(struct invocation *cli, struct ce_error *err)
{
    if (cli_ignores_error(cli, err))
        return true;
    err->kind = err->kind == CE_INTERRUPTED || err->kind == CE_USAGE ? err->kind : CE_FAILED;
    return false;
}

static bool fetch_component(void *user, const char *key, const char *folder, const char *name,
                            bool *found, struct ce_error *err)
{
    struct invocation *cli = user;
    struct ce_restore_request request = {.key = key, .where = paths_of(cli, folder, name)};
    struct ce_restore_result restored = {0};
    bool ok = ce_cache_restore(cli->cache, &request, &restored, err);
    *found = ok && restored.exact;
    return ok || fail_for_good(cli, err);
}

static bool keep_component(void *user, const char *key, const char *folder, const char *name,
                           struct ce_error *err)
{
    struct invocation *cli = user;
    struct ce_save_request request = {.key = key, .where = paths_of(cli, folder, name)};
    struct ce_save_result saved;
    return cli_has(cli, "read-only") || ce_cache_save(cli->cache, &request, &saved, err) ||
           fail_for_good(cli, err);
}

/* Gives the context a component cache on the remote, unless --offline puts that out of use. */
static bool open_component_cache(struct invocation *cli, struct ce_error *err)
{
    if (!cli_remote(cli)) {
        ce_error_set(err, CE_USAGE, "--cache needs a remote");
        return ce_hint(
            err,
            "give --remote or set CUDAENV_CACHE_REMOTE; this machine keeps its components anyway");
    }
    if (!cli_open_cache(cli, err))
        return cli_ignores_error(cli, err);
    if (ce_cache_is_remote(cli->cache))
        cli->context.component_cache =
            (struct ce_component_cache){fetch_component, keep_component, cli};
    return true;
}

static struct ce_host_compiler present_compiler(struct invocation *cli,
                                                const struct ce_toolkit *toolkit)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    ce_deactivate(cli->arena, &environment);
    return ce_host_compiler_choose(&cli->context, toolkit, &environment);
}

/* The toolkit is of use without a compiler, as for its libraries, so a failure here is a notice. */
static bool replace_unusable_compiler(struct invocation *cli, const struct ce_toolkit *toolkit,
                                      struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    if (toolkit->contents.platform->windows ||
        ce_default_compiler_is_certain(cli->arena, toolkit, &environment))
        return true;
    struct ce_host_compiler present = present_compiler(cli, toolkit);
    if (!present.problem || !present.is_default)
        return true;
    cli_notice(cli,
               "%s, so cudaenv gets a gcc for this toolkit; '--host-compiler auto' leaves that out",
               present.problem);
    if (ce_managed_gcc_install(&cli->context, toolkit, err))
        return true;
    if (err->kind == CE_INTERRUPTED)
        return false;
    cli_notice_problem(cli, err);
    return true;
}

/* Installs the managed gcc if --host-compiler asks for it, or if the user has chosen no compiler
 * and none of this machine's will do. */
static bool provide_host_compiler(struct invocation *cli, const struct ce_toolkit *toolkit,
                                  struct ce_error *err)
{
    const char *asked = cli_value(cli, "host-compiler");
    if (toolkit->host_compiler && ce_equal(toolkit->host_compiler, CE_FORCE_INSTALL))
        return ce_managed_gcc_install(&cli->context, toolkit, err);
    if (!asked)
        return replace_unusable_compiler(cli, toolkit, err);
    if (!ce_equal(asked, "install"))
        return true;
    struct ce_host_compiler present = present_compiler(cli, toolkit);
    if (present.problem)
        return ce_managed_gcc_install(&cli->context, toolkit, err);
    cli_status(cli,
               "No compiler to install: %s (%s) will do; '--host-compiler " CE_FORCE_INSTALL
               "' gets one even so",
               present.path, present.name);
    return true;
}

static void notice_caveats(struct invocation *cli, const struct ce_installation *installation)
{
    struct ce_strings caveats = ce_catalog_caveats(cli->arena, &installation->toolkit.contents);
    if (installation->changed)
        CE_EACH (caveat, &caveats)
            cli_notice(cli, "%s", *caveat);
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
    merge_json(result, "{sb sI so}", "changed", plan.changed, "size", (json_int_t)size, "archives",
               archives);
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
        cli_status(cli, "CUDA %s is already installed%s with %s%s", release.text, where, contents,
                   toolkit->locked || cli_has(cli, "locked") ? ""
                                                             : "; --profile or --with adds more");
        return;
    }
    if (installation->existed) {
        cli_status(cli, "CUDA %s now has %s", release.text, contents);
        return;
    }
    cli_status(cli, "Installed CUDA %s in %s (%s, %.1f s)", release.text, toolkit->root,
               ce_format_size(cli->arena, toolkit->bytes), (double)elapsed / CE_SECOND);
    const char *licences = ce_path_join(cli->arena, toolkit->root, CE_LICENCE_FOLDER);
    cli_status(cli, "Using it means accepting NVIDIA's licence, which is in %s",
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
            cli_status(cli, "Host compiler: %s (%s)", report.compiler.path, report.compiler.name);
        cli_status(cli, "Selftest: %s", report_summary(cli->arena, &report));
    }
    return (ok && ce_report_check(&report, &options, err)) ||
           ce_wrap(err, "CUDA %s is installed, but unproven",
                   ce_version_show(toolkit->contents.release).text);
}

/* In a project with a lock, commands use the lock's tree, which this install has not changed. */
static void notice_lock(struct invocation *cli, const struct ce_toolkit *installed)
{
    const char *path;
    const struct ce_toolkit *locked = cli_locked_here(cli, installed->contents.platform, &path);
    if (locked && ce_version_compare(locked->contents.release, installed->contents.release) == 0 &&
        !ce_toolkit_same_archives(locked, installed))
        cli_notice(cli,
                   "here %s chooses a tree of its own, which is unchanged; run 'cudaenv lock' and "
                   "'cudaenv install --locked' to change that one",
                   path);
}

static void explain_use(struct invocation *cli, const struct ce_toolkit *toolkit)
{
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    bool windows = toolkit->contents.platform->windows;
    const char *login_shell = ce_os_variable("SHELL");
    if (!toolkit->home && (windows || !ce_toolkit_is_runtime(toolkit)))
        cli_status(cli, "To use it, put %s/bin on PATH%s", toolkit->root,
                   windows ? "" : " and its lib64 on LD_LIBRARY_PATH");
    else if (!toolkit->home)
        cli_status(cli, "To use it, put %s/lib64 on LD_LIBRARY_PATH", toolkit->root);
    else if (ce_equal(ce_shell_default(), "pwsh"))
        cli_status(cli, "To use it in PowerShell: cudaenv env %s | Invoke-Expression",
                   release.text);
    else if (login_shell && ce_ends_with(login_shell, "csh"))
        cli_status(cli, "To use it: eval \"`cudaenv env %s --shell tcsh`\"", release.text);
    else if (login_shell && ce_ends_with(login_shell, "fish"))
        cli_status(cli, "To use it: cudaenv env %s --shell fish | source", release.text);
    else
        cli_status(cli, "To use it: eval \"$(cudaenv env %s)\"", release.text);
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
    merge_json(result, "{sb sI sI sn}", "changed", installation.changed, "size",
               (json_int_t)installation.toolkit.bytes, "downloaded",
               (json_int_t)installation.downloaded, "selftest");
    json_array_append_new(results, result);
    size_t files;
    if ((cli_has(cli, "vs-integration") || cli_has(cli, "vs-root")) &&
        !cli_register(cli, &installation.toolkit, &files, err))
        return false;
    if (request->platform != ce_platform_native()) {
        cli_status(cli, "Selftest: skipped, since this machine is not %s", request->platform->name);
        return true;
    }
    if (ce_toolkit_is_runtime(&installation.toolkit))
        cli_status(cli, "Selftest: skipped, since this toolkit has no compiler");
    else if (!provide_host_compiler(cli, &installation.toolkit, err) ||
             (!cli_has(cli, "no-selftest") && !prove(cli, &installation.toolkit, result, err)))
        return false;
    explain_use(cli, &installation.toolkit);
    return true;
}

static bool run_install(struct invocation *cli, struct ce_error *err)
{
    struct ce_install_request request;
    struct ce_versions versions = {0};
    if (!cli_request(cli, &request, err) || !cli_versions(cli, &request, &versions, err) ||
        ((cli_has(cli, "cache") || cli_has(cli, "remote")) && !cli_has(cli, "dry-run") &&
         !open_component_cache(cli, err)))
        return false;
    cli_notice_shared_homes(cli);
    cli_watch_driver(cli, &request);
    json_t *results = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < versions.count; i++) {
        request.version = versions.items[i];
        ok = (cli_has(cli, "dry-run") ? show_plan : install_one)(cli, &request, results, err);
    }
    cli_answer(cli, "{so so}", "toolkits", results, "ignored_error",
               ce_json_text(cli->ignored_error));
    return ok;
}

const struct command command_install = {
    .name = "install",
    .usage = "[VERSION...]",
    .summary = "Download a toolkit, and prove it with test kernels",
    .shown = SHOWN_FIRST,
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
        OPTION("vs-integration", .help = "register it with each Visual Studio",
               .shown = SHOWN_ON_WINDOWS),
        &vs_root_option,
        OPTION("cache", .help = "get components from the cache's remote, and keep them there"),
        CACHE_COMMON, &ignore_errors_option,
        OPTION("dry-run", .help = "list the archives and install nothing"),
        OPTION("no-selftest", .help = "do not build and run the test kernels"),
        &require_gpu_option),
    .arguments = {0, MANY},
    .run = run_install,
};

static bool run_adopt(struct invocation *cli, struct ce_error *err)
{
    const char *named = cli_value(cli, "as");
    struct ce_version release = {0};
    struct ce_toolkits adopted;
    if (named && !ce_release_parse(named, &release))
        return ce_fail(err, CE_USAGE, "--as needs a whole version, such as 12.2.2");
    bool ok = ce_adopt(&cli->context, cli_first_argument(cli), release, &adopted, err);
    json_t *toolkits = json_array();
    CE_EACH (toolkit, &adopted) {
        struct ce_version_text version = ce_version_show(toolkit->contents.release);
        cli_status(cli, "Adopted CUDA %s in %s%s%s; 'cudaenv selftest %s' proves it", version.text,
                   toolkit->root, toolkit->math_root ? " and " : "",
                   toolkit->math_root ? toolkit->math_root : "", version.text);
        json_array_append_new(toolkits, toolkit_json(cli->arena, toolkit));
    }
    cli_answer(cli, "{so}", "toolkits", toolkits);
    return ok;
}

const struct command command_adopt = {
    .name = "adopt",
    .usage = "DIR",
    .summary = "Use a toolkit that is already there, without ever changing it",
    .examples = "cudaenv adopt /usr/local/cuda\ncudaenv adopt /opt/nvidia/hpc_sdk",
    .options = OPTIONS(
        OPTION("as", "VERSION", "its whole version, where it states none or that one is taken")),
    .arguments = {1, 1},
    .run = run_adopt,
};

static void announce_removal(struct invocation *cli, const struct ce_platform *platform,
                             const struct ce_removal *removal)
{
    struct ce_version_text release = ce_version_show(removal->release);
    struct ce_toolkit shared;
    struct ce_error ignored;
    size_t locks = removal->locked_trees;
    if (removal->adopted)
        cli_status(cli, "Forgot CUDA %s. Its own folder is as it was.", release.text);
    else
        cli_status(
            cli, "Removed CUDA %s%s. Its components stay for a quick reinstall until 'cudaenv gc'.",
            release.text,
            locks ? ce_format(cli->arena, ", with its %s",
                              locks > 1 ? "trees for locks" : "tree for a lock")
                  : "");
    if (ce_toolkit_open(&cli->context, platform, removal->release, &shared, &ignored))
        cli_status(cli, "The one in the shared home %s takes its place.", shared.home);
}

static bool run_uninstall(struct invocation *cli, struct ce_error *err)
{
    const struct ce_platform *platform;
    struct ce_version wanted;
    struct ce_removal removal;
    if (!cli_platform(cli, &platform, err) ||
        !ce_version_parse(cli_first_argument(cli), &wanted, err) ||
        !ce_uninstall(&cli->context, platform, wanted, &removal, err))
        return false;
    size_t files;
    if (platform->windows && !ce_studios_unregister(&cli->context, &(struct ce_strings){0},
                                                    removal.release, &files, err))
        cli_notice(cli, "it is still registered with Visual Studio: %s; %s", err->message,
                   err->hint);
    announce_removal(cli, platform, &removal);
    cli_answer(cli, "{ss ss}", "version", ce_version_show(removal.release).text, "platform",
               platform->name);
    return true;
}

const struct command command_uninstall = {
    .name = "uninstall",
    .usage = "VERSION",
    .summary = "Remove a toolkit",
    .examples = "cudaenv uninstall 12.2 && cudaenv gc",
    .options = OPTIONS(&platform_option),
    .arguments = {1, 1},
    .run = run_uninstall,
};

static bool run_gc(struct invocation *cli, struct ce_error *err)
{
    struct ce_collected collected;
    bool dry_run = cli_has(cli, "dry-run");
    if (!ce_collect_garbage(&cli->context, dry_run, &collected, err))
        return false;
    cli_print(
        cli, "%s %s: %s and %s", dry_run ? "Would free" : "Freed",
        ce_format_size(cli->arena, collected.bytes),
        ce_plural(cli->arena, collected.components, "stored archive", "stored archives"),
        ce_plural(cli->arena, collected.downloads, "unfinished download", "unfinished downloads"));
    if (collected.locked_trees)
        cli_print(cli, "%s %s that no lock file chooses any more",
                  dry_run ? "Would remove" : "Removed",
                  ce_plural(cli->arena, collected.locked_trees, "tree", "trees"));
    cli_answer(cli, "{sI sI sI sI}", "trees", (json_int_t)collected.locked_trees, "archives",
               (json_int_t)collected.components, "downloads", (json_int_t)collected.downloads,
               "bytes", (json_int_t)collected.bytes);
    return true;
}

const struct command command_gc = {
    .name = "gc",
    .usage = "",
    .summary = "Free the space of the archives that no toolkit uses",
    .examples = "cudaenv gc --dry-run",
    .options = OPTIONS(OPTION("dry-run", .help = "say what would go, and drop nothing")),
    .run = run_gc,
};
