#include "cache/caches.h"
#include "toolkits.h"

#include "cudaenv/address.h"
#include "cudaenv/files.h"
#include "cudaenv/install.h"
#include "cudaenv/layout.h"
#include "cudaenv/shell.h"
#include "cudaenv/store.h"
#include "cudaenv/text.h"
#include "cudaenv/variables.h"

static struct ce_strings names_in(const struct call *call, const char *option)
{
    struct ce_strings values = call_values(call, option);
    return ce_words(call->arena, ce_join(call->arena, &values, ","), ", \t\r\n");
}

static bool read_host_compiler(const struct call *call, const char **compiler, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena);
    const char *name = *compiler = call_value(call, "host-compiler");
    if (!name || ce_equal(name, "auto"))
        return true;
    const char *path = ce_find_program(call->arena, &environment, name);
    if (path)
        return ce_absolute_path(call->arena, path, compiler, err);
    ce_error_set(err, CE_USAGE, "--host-compiler: there is no program '%s'", name);
    return ce_hint(err, "give 'auto', or a C++ compiler such as g++-12 or /opt/gcc/bin/g++");
}

static bool read_request(const struct call *call, struct ce_request *request, struct ce_error *err)
{
    const char *profile = call_value(call, "profile"), *source = call_value(call, "source");
    *request = (struct ce_request){.sources_given = source,
                                   .profile_given = profile,
                                   .with = names_in(call, "with"),
                                   .without = names_in(call, "without")};
    if (!call_platform(call, &request->platform, err))
        return false;
    if (call_has(call, "require-gpu") &&
        (call_has(call, "no-selftest") || request->platform != ce_platform_native()))
        return ce_fail(err, CE_USAGE,
                       "--require-gpu needs the selftest, which --no-selftest and another "
                       "--platform leave out");
    if ((call_has(call, "vs-integration") || call_has(call, "vs-root")) &&
        !request->platform->windows)
        return ce_fail(err, CE_USAGE, "Visual Studio needs a toolkit for Windows");
    return (!profile || ce_profile_parse(ce_lower(call->arena, profile), &request->profile, err)) &&
           ce_sources_choose(call->arena, source, &request->sources, err) &&
           read_host_compiler(call, &request->host_compiler, err);
}

static bool read_versions(const struct call *call, struct ce_versions *versions,
                          struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena);
    for (size_t i = 0; i < CE_MAX(call->arguments.count, 1); i++) {
        struct ce_choice choice;
        if (!ce_choose(&call->context, call->arguments.count ? call->arguments.items[i] : NULL,
                       &environment, &choice, err))
            return i > 0 && call_has(call, "with") &&
                   ce_hint(err, "put commas between components, as in --with cublas,cufft");
        CE_PUSH(call->arena, versions, choice.version);
    }
    return true;
}

static json_t *show_archive(struct call *call, const struct ce_archive *archive)
{
    const char *address = archive->address ? ce_address_show(call->arena, archive->address) : NULL;
    bool stored = ce_store_has(&call->context, archive, CE_CHECK_STAMPS);
    call_print(call, "  %-14s %-12s %9s  %s%s", archive->component, archive->version,
               ce_format_size(call->arena, archive->size), address ? address : archive->file,
               stored ? " (stored)" : "");
    return json_pack("{ss ss ss so sI ss sb}", "component", archive->component, "version",
                     archive->version, "file", archive->file, "url", ce_json_text(address), "size",
                     (json_int_t)archive->size, "sha256", ce_digest_hex(&archive->sha256).text,
                     "stored", stored);
}

static bool show_plan(struct call *call, const struct ce_request *request, json_t *results,
                      struct ce_error *err)
{
    struct ce_installation plan;
    if (!ce_install_plan(&call->context, request, &plan, err))
        return false;
    const struct ce_offer *contents = &plan.toolkit.contents;
    uint64_t size = ce_archives_size(&contents->archives);
    call_print(call, "CUDA %s for %s from %s, %s, %s to download%s:",
               ce_version_show(contents->release).text, contents->platform->name,
               contents->source->name, ce_format_size(call->arena, size),
               ce_format_size(call->arena, ce_store_lacks(&call->context, &contents->archives)),
               plan.changed ? "" : ", already installed");
    json_t *result = toolkit_json(call->arena, &plan.toolkit), *archives = json_array();
    CE_EACH (archive, &contents->archives)
        json_array_append_new(archives, show_archive(call, archive));
    json_object_update_new(result, json_pack("{sb sI so}", "changed", plan.changed, "size",
                                             (json_int_t)size, "archives", archives));
    json_array_append_new(results, result);
    return true;
}

static void announce(struct call *call, const struct ce_installation *installation, int64_t elapsed)
{
    const struct ce_toolkit *toolkit = &installation->toolkit;
    struct ce_version_text release = ce_version_show(toolkit->contents.release);
    struct ce_strings components = ce_archives_components(call->arena, &toolkit->contents.archives);
    if (!installation->changed) {
        ce_say(&call->context, CE_STATUS,
               "CUDA %s is already installed with %s; --profile or --with adds more", release.text,
               ce_join(call->arena, &components, ", "));
        return;
    }
    if (installation->existed) {
        ce_say(&call->context, CE_STATUS, "CUDA %s now has %s", release.text,
               ce_join(call->arena, &components, ", "));
        return;
    }
    ce_say(&call->context, CE_STATUS, "Installed CUDA %s in %s (%s, %.1f s)", release.text,
           toolkit->root, ce_format_size(call->arena, toolkit->bytes), (double)elapsed / CE_SECOND);
    ce_say(&call->context, CE_STATUS,
           "Using it means accepting NVIDIA's licence, which is in %s/" CE_LICENCE_FOLDER,
           toolkit->root);
}

static bool prove(struct call *call, const struct ce_toolkit *toolkit, json_t *result,
                  struct ce_error *err)
{
    struct ce_selftest_options options = {.quick = true,
                                          .require_gpu = call_has(call, "require-gpu")};
    struct ce_report report;
    bool ok = ce_selftest(&call->context, toolkit, &options, &report, err);
    if (ok) {
        json_object_set_new(result, "selftest", ce_report_json(&report));
        if (!report.compiler.is_default && !report.compiler.problem)
            ce_say(&call->context, CE_STATUS, "Host compiler: %s (%s)", report.compiler.path,
                   report.compiler.name);
        ce_say(&call->context, CE_STATUS, "Selftest: %s", report_summary(call->arena, &report));
    }
    return (ok && ce_report_verdict(&report, &options, err)) ||
           ce_wrap(err, "CUDA %s is installed, but unproven",
                   ce_version_show(toolkit->contents.release).text);
}

static bool install_one(struct call *call, const struct ce_request *request, json_t *results,
                        struct ce_error *err)
{
    struct ce_installation installation;
    int64_t start = ce_os_ticks();
    if (!ce_install(&call->context, request, &installation, err))
        return false;
    announce(call, &installation, ce_os_ticks() - start);
    json_t *result = toolkit_json(call->arena, &installation.toolkit);
    json_object_update_new(result,
                           json_pack("{sb sI sI sn}", "changed", installation.changed, "size",
                                     (json_int_t)installation.toolkit.bytes, "downloaded",
                                     (json_int_t)installation.downloaded, "selftest"));
    json_array_append_new(results, result);
    size_t files;
    if ((call_has(call, "vs-integration") || call_has(call, "vs-root")) &&
        !call_register(call, &installation.toolkit, &files, err))
        return false;
    if (request->platform != ce_platform_native()) {
        ce_say(&call->context, CE_STATUS, "Selftest: skipped, since this machine is not %s",
               request->platform->name);
        return true;
    }
    if (!call_has(call, "no-selftest") && !prove(call, &installation.toolkit, result, err))
        return false;
    ce_say(&call->context, CE_STATUS,
           ce_equal(ce_shell_default(), "pwsh")
               ? "To use it in PowerShell: cudaenv env %s | Invoke-Expression"
               : "To use it: eval \"$(cudaenv env %s)\"",
           ce_version_show(installation.toolkit.contents.release).text);
    return true;
}

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_request request;
    struct ce_versions versions = {0};
    if (!read_request(call, &request, err) || !read_versions(call, &versions, err) ||
        ((call_has(call, "cache") || call_has(call, "remote")) && !call_has(call, "dry-run") &&
         !call_open_shelf(call, err)))
        return false;
    json_t *results = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < versions.count; i++) {
        request.version = versions.items[i];
        ok = (call_has(call, "dry-run") ? show_plan : install_one)(call, &request, results, err);
    }
    call_answer(call, json_pack("{so}", "toolkits", results));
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
        OPTION("profile", "NAME",
               "compiler, default (adds the libraries) or full (adds profilers and debuggers)"),
        OPTION("with", "A,B", "add components"),
        OPTION("without", "A,B",
               "leave out components, or 'static' for the math libraries' archives"),
        &source_option, &platform_option,
        OPTION("host-compiler", "PATH",
               "always use this C++ compiler; 'auto' lets cudaenv choose again"),
        OPTION("vs-integration", .help = "register it with each Visual Studio"), &vs_root_option,
        OPTION("cache", .help = "get components from the cache's remote, and keep them there"),
        CACHE_COMMON, &ignore_errors_option,
        OPTION("dry-run", .help = "list the archives and install nothing"),
        OPTION("no-selftest", .help = "do not build and run the test kernels"),
        &require_gpu_option),
    .most_arguments = MANY,
    .run = run,
};
