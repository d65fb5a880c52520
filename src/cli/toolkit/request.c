/* From install's options to what the library is asked for. */
#include "common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/lock_file.h"

const struct option profile_option = {
    .name = "profile",
    "NAME",
    "compiler, default (adds the libraries) or full (adds profilers and debuggers)",
    .choices = "compiler default full"};
const struct option with_option = {
    .name = "with", "A,B", "add components, or cudnn, cudnn@9.8, cutensor, cusparselt and nccl"};
const struct option without_option = {
    .name = "without", "A,B", "leave out components, or 'static' for the math libraries' archives"};

static struct ce_strings names_in(const struct invocation *cli, const char *option)
{
    struct ce_strings values = cli_values(cli, option);
    return ce_words(cli->arena, ce_join(cli->arena, &values, ","), ", \t\r\n");
}

bool cli_selection(const struct invocation *cli, struct ce_install_request *request,
                   struct ce_error *err)
{
    const char *profile = cli_value(cli, "profile"), *source = cli_value(cli, "source");
    *request = (struct ce_install_request){.sources_given = source,
                                           .profile_given = profile,
                                           .with = names_in(cli, "with"),
                                           .without = names_in(cli, "without")};
    return (!profile || ce_profile_parse(ce_lower(cli->arena, profile), &request->profile, err)) &&
           ce_sources_choose(cli->arena, source, &request->sources, err);
}

static bool read_host_compiler(const struct invocation *cli, struct ce_install_request *request,
                               struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    const char *name = request->host_compiler = cli_value(cli, "host-compiler");
    if (name && ce_equal(name, "install")) {
        request->host_compiler = "auto";
        return (request->platform == ce_platform_native() && !request->platform->windows) ||
               ce_fail(err, CE_USAGE,
                       "--host-compiler install gets a gcc, for a toolkit that runs on this Linux");
    }
    if (!name || ce_equal(name, "auto"))
        return true;
    const char *path = ce_find_program(cli->arena, &environment, name);
    if (path)
        return ce_absolute_path(cli->arena, path, &request->host_compiler, err);
    ce_error_set(err, CE_USAGE, "--host-compiler: there is no program '%s'", name);
    return ce_hint(err,
                   "give 'auto', 'install', or a C++ compiler such as g++-12 or /opt/gcc/bin/g++");
}

static bool read_installer(const struct invocation *cli, struct ce_install_request *request,
                           struct ce_error *err)
{
    struct ce_digest *digest = CE_NEW(cli->arena, struct ce_digest, 1);
    const char *file = cli_value(cli, "from"), *sha256 = cli_value(cli, "sha256");
    if (sha256 && !ce_digest_parse(sha256, digest))
        return ce_fail(err, CE_USAGE, "--sha256 needs 64 hex digits");
    if ((file || sha256) && cli->arguments.count > 1)
        return ce_fail(err, CE_USAGE, "an installer holds one version");
    request->installer.sha256 = sha256 ? digest : NULL;
    request->sources_given |= !!file;
    return !file || ce_absolute_path(cli->arena, file, &request->installer.file, err);
}

static bool read_lock(const struct invocation *cli, struct ce_install_request *request,
                      struct ce_error *err)
{
    static const char *const choosing[] = {"profile", "with", "without",
                                           "source",  "from", "sha256"};
    struct ce_lock_file lock;
    const char *path = NULL;
    for (size_t i = 0; i < CE_COUNT(choosing); i++)
        if (cli_has(cli, choosing[i]))
            return ce_fail(err, CE_USAGE,
                           "--locked installs what the lock says, so --%s has no place",
                           choosing[i]);
    if (!ce_find_upwards(cli->arena, CE_LOCK_FILE, &path, err))
        return false;
    if (!path)
        return ce_fail(err, CE_FAILED, "there is no " CE_LOCK_FILE " here or above") ||
               ce_hint(err, "run 'cudaenv lock VERSION'");
    if (!ce_lock_file_read(cli->arena, path, &lock, err))
        return false;
    CE_EACH (toolkit, &lock)
        request->locked =
            toolkit->contents.platform == request->platform ? toolkit : request->locked;
    return request->locked ||
           ce_fail(err, CE_FAILED, "%s has nothing for %s", path, request->platform->name) ||
           ce_hint(err, "run 'cudaenv lock' with a --platform for each that you need");
}

bool cli_request(const struct invocation *cli, struct ce_install_request *request,
                 struct ce_error *err)
{
    if (!cli_selection(cli, request, err) || !cli_platform(cli, &request->platform, err))
        return false;
    if (cli_has(cli, "require-gpu") &&
        (cli_has(cli, "no-selftest") || request->platform != ce_platform_native()))
        return ce_fail(err, CE_USAGE,
                       "--require-gpu needs the selftest, which --no-selftest and another "
                       "--platform leave out");
    if ((cli_has(cli, "vs-integration") || cli_has(cli, "vs-root")) && !request->platform->windows)
        return ce_fail(err, CE_USAGE, "Visual Studio needs a toolkit for Windows");
    return read_host_compiler(cli, request, err) && read_installer(cli, request, err) &&
           (!cli_has(cli, "locked") || read_lock(cli, request, err));
}

/* An argument or the project's pin must agree with the lock. */
static bool check_against_lock(const struct invocation *cli, const char *argument,
                               struct ce_version locked, struct ce_error *err)
{
    struct ce_choice choice;
    if (!ce_choose(&cli->context, argument, &(struct ce_strings){0}, &choice, err))
        return err->kind == CE_NOT_FOUND;
    if (choice.by == CE_BY_DEFAULT || ce_version_matches(choice.version, locked))
        return true;
    ce_error_set(err, CE_FAILED, CE_LOCK_FILE " has CUDA %s, and %s asks for %s",
                 ce_version_show(locked).text, argument ? "the command" : choice.origin,
                 ce_version_show(choice.version).text);
    return ce_hint(err, "run 'cudaenv lock %s'", ce_version_show(choice.version).text);
}

bool cli_versions(const struct invocation *cli, const struct ce_install_request *request,
                  struct ce_versions *versions, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    for (size_t i = 0; i < CE_MAX(cli->arguments.count, 1); i++) {
        const char *argument = cli->arguments.count ? cli->arguments.items[i] : NULL;
        struct ce_choice choice = {0};
        if (request->locked)
            choice.version = request->locked->contents.release;
        if (request->locked && !check_against_lock(cli, argument, choice.version, err))
            return false;
        if (!request->locked && (argument || !request->installer.file) &&
            !ce_choose(&cli->context, argument, &environment, &choice, err))
            return i > 0 && cli_has(cli, "with") &&
                   ce_hint(err, "put commas between components, as in --with cublas,cufft");
        CE_PUSH(cli->arena, versions, choice.version);
    }
    return true;
}
