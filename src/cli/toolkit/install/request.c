#include "request.h"

#include "cli/toolkit/common.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/install/request.h"
#include "driver.h"

#define CHOOSING_OPTIONS                                                                           \
    "profile with without headers target source from sha256 for-torch for-driver"

const struct option profile_option = {
    .name = "profile",
    "NAME",
    "compiler, default (adds the libraries), full (adds the tools) or runtime (no compiler)",
    .choices = "compiler default full runtime"};
const struct option with_option = {
    .name = "with",
    "A,B",
    "add components, or cudnn, cudnn@9.8, cutensor, cusparselt, nccl, compat"};
const struct option without_option = {
    .name = "without", "A,B", "leave out components, or 'static' for the math libraries' archives"};
const struct option headers_option = {
    .name = "headers", "A,B", "add only the headers and link stubs of these libraries"};
const struct option cross_target_option = {
    .name = "target",
    "NAME",
    "add the headers and libraries for cross-compiling to linux-sbsa or linux-aarch64",
    .choices = "linux-sbsa linux-aarch64"};

static struct ce_strings names_in(const struct invocation *cli, const char *option)
{
    struct ce_strings values = cli_values(cli, option);
    return ce_words(cli->arena, ce_join(cli->arena, &values, ","), ", \t\r\n");
}

static bool read_targets(const struct invocation *cli, struct ce_platforms *targets,
                         struct ce_error *err)
{
    struct ce_strings names = names_in(cli, "target"),
                      choices = ce_words(cli->arena, cross_target_option.choices, " ");
    CE_EACH (name, &names) {
        const struct ce_platform *platform;
        if (!ce_platform_find(*name, &platform, err) || !ce_strings_has(&choices, platform->name)) {
            ce_error_set(err, CE_USAGE, "there is no target '%s'", *name);
            return ce_hint(err, "choose linux-sbsa for Arm servers, or linux-aarch64 for Jetson");
        }
        CE_PUSH(cli->arena, targets, platform);
    }
    return true;
}

bool cli_selection(const struct invocation *cli, struct ce_install_request *request,
                   struct ce_error *err)
{
    const char *profile = cli_value(cli, "profile"), *source = cli_value(cli, "source");
    *request = (struct ce_install_request){.sources_given = source,
                                           .profile_given = profile,
                                           .with = names_in(cli, "with"),
                                           .without = names_in(cli, "without"),
                                           .headers = names_in(cli, "headers")};
    return (!profile || ce_profile_parse(ce_lower(cli->arena, profile), &request->profile, err)) &&
           read_targets(cli, &request->targets, err) &&
           ce_sources_choose(cli->arena, source, &request->sources, err);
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
    return !file || ce_typed_path(cli->arena, file, &request->installer.file, err);
}

/* Returns the first of these options that was given, or NULL. */
static const char *first_given(const struct invocation *cli, const char *options)
{
    struct ce_strings names = ce_words(cli->arena, options, " ");
    CE_EACH (name, &names)
        if (cli_has(cli, *name))
            return *name;
    return NULL;
}

static bool read_lock(const struct invocation *cli, struct ce_install_request *request,
                      struct ce_error *err)
{
    struct ce_lock_file lock;
    const char *other = first_given(cli, CHOOSING_OPTIONS);
    if (other)
        return ce_fail(err, CE_USAGE, "--locked installs what the lock says, so --%s has no place",
                       other);
    if (!ce_find_upwards(cli->arena, CE_LOCK_FILE, &request->lock_path, err))
        return false;
    if (!request->lock_path)
        return ce_fail(err, CE_FAILED, "there is no " CE_LOCK_FILE " here or above") ||
               ce_hint(err, "run 'cudaenv lock VERSION'");
    if (!ce_lock_file_read(cli->arena, request->lock_path, &lock, err))
        return false;
    request->locked = ce_lock_file_find(&lock, request->platform);
    if (request->locked)
        return true;
    ce_error_set(err, CE_FAILED, "%s has nothing for %s", request->lock_path,
                 request->platform->name);
    return ce_hint(err, "run 'cudaenv lock' with a --platform for each that you need");
}

/* Where nothing is asked for and the project has a lock, no other toolkit would be used there. */
static bool implies_lock(const struct invocation *cli, const struct ce_platform *platform)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_choice choice;
    struct ce_lock_file lock;
    struct ce_error ignored;
    return !cli->arguments.count && !first_given(cli, CHOOSING_OPTIONS) &&
           ce_choose(&cli->context, NULL, &environment, &choice, &ignored) && choice.lock &&
           choice.by >= CE_BY_PIN && ce_lock_file_read(cli->arena, choice.lock, &lock, &ignored) &&
           ce_version_matches(choice.version, lock.items->contents.release) &&
           ce_lock_file_find(&lock, platform);
}

/* PyTorch decides the version, so an argument is the Python in "--for-torch PYTHON". */
static bool read_torch(const struct invocation *cli, struct ce_install_request *request,
                       struct ce_error *err)
{
    const char *attached = cli_value(cli, "for-torch");
    struct ce_strings headers = ce_words(cli->arena, CE_TORCH_HEADERS, " ");
    struct ce_torch torch;
    if (cli->arguments.count > (*attached ? 0 : 1) || cli_has(cli, "for-driver"))
        return ce_fail(err, CE_USAGE, "with --for-torch, PyTorch alone decides the version");
    if (!ce_torch_find(&cli->context, *attached ? attached : cli_first_argument(cli), &torch, err))
        return false;
    ce_log(&cli->context, CE_STATUS, "PyTorch %s was built with CUDA %s", torch.version,
           ce_version_show(torch.cuda).text);
    request->version = torch.cuda;
    CE_EACH (name, &headers)
        if (!ce_strings_has(&request->without, *name))
            CE_PUSH(cli->arena, &request->headers, *name);
    /* A request without headers would get the default profile. */
    if (!request->headers.count && !request->profile_given) {
        request->profile = CE_PROFILE_COMPILER;
        request->profile_given = true;
    }
    return true;
}

static bool read_prefix(const struct invocation *cli, struct ce_install_request *request,
                        struct ce_error *err)
{
    const char *prefix = cli_value(cli, "prefix");
    if (!*prefix)
        return ce_fail(err, CE_USAGE, "--prefix needs a folder");
    if (cli->arguments.count > 1)
        return ce_fail(err, CE_USAGE, "a prefix holds one version");
    if (first_given(cli, "vs-integration vs-root"))
        return ce_fail(err, CE_USAGE, "Visual Studio can be given only a toolkit in the home");
    return ce_typed_path(cli->arena, prefix, &request->prefix, err);
}

static bool check_combination(const struct invocation *cli,
                              const struct ce_install_request *request, struct ce_error *err)
{
    bool runtime = request->profile_given && request->profile == CE_PROFILE_RUNTIME;
    if (cli_has(cli, "require-gpu") &&
        (cli_has(cli, "no-selftest") || runtime || request->platform != ce_platform_native()))
        return ce_fail(err, CE_USAGE,
                       "--require-gpu needs the selftest, which --no-selftest, the runtime profile "
                       "and another --platform leave out");
    if (first_given(cli, "vs-integration vs-root") && !request->platform->windows)
        return ce_fail(err, CE_USAGE, "Visual Studio needs a toolkit for Windows");
    if (request->targets.count && request->platform->windows)
        return ce_fail(err, CE_USAGE, "only a toolkit for Linux can cross-compile");
    if (cli_has(cli, "for-driver") && cli_has(cli, "from"))
        return ce_fail(err, CE_USAGE,
                       "an installer holds one version, so --for-driver has no place");
    return true;
}

bool cli_request(const struct invocation *cli, struct ce_install_request *request,
                 struct ce_error *err)
{
    return cli_selection(cli, request, err) && cli_platform(cli, &request->platform, err) &&
           check_combination(cli, request, err) && cli_host_compiler_request(cli, request, err) &&
           read_installer(cli, request, err) &&
           (!cli_has(cli, "prefix") || read_prefix(cli, request, err)) &&
           (!(cli_has(cli, "locked") || implies_lock(cli, request->platform)) ||
            read_lock(cli, request, err)) &&
           (!cli_has(cli, "for-torch") || read_torch(cli, request, err)) &&
           (!cli_has(cli, "for-driver") || cli_limit_to_driver(cli, request, err));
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
                 ce_version_show(locked).text, argument ? "the command" : choice.setting,
                 ce_version_show(choice.version).text);
    return ce_hint(err, "run 'cudaenv lock %s'", ce_version_show(choice.version).text);
}

bool cli_versions(const struct invocation *cli, const struct ce_install_request *request,
                  struct ce_versions *versions, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    /* For the driver, the request's version is still "latest". */
    if (cli_has(cli, "for-torch") || (cli_has(cli, "for-driver") && !cli->arguments.count)) {
        CE_PUSH(cli->arena, versions, request->version);
        return true;
    }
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
        if (choice.by == CE_BY_LOCK)
            ce_log(&cli->context, CE_NOTICE,
                   "taking only the version from %s; --locked takes its components too",
                   choice.setting);
        CE_PUSH(cli->arena, versions, choice.version);
    }
    return true;
}
