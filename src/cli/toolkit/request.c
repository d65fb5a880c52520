/* Reads what is to be installed from the options, the lock, PyTorch and this machine's driver. */
#include "request.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/catalog/catalog.h"
#include "cudaenv/toolkit/home/lock_file.h"
#include "cudaenv/toolkit/host/host_compiler.h"
#include "cudaenv/toolkit/install/request.h"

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
const struct option source_option = {
    .name = "source",
    "NAME",
    "nvidia, conda or pypi (default: CUDAENV_SOURCES, or each in turn)",
    .choices = "nvidia conda pypi"};
const struct option host_compiler_option = {
    .name = "host-compiler",
    .value = "PATH",
    .help = "always use this C++ compiler; 'auto' chooses one, 'install' gets a gcc if none fits, "
            "and 'force-install' always uses that gcc",
    .choices = "auto install " CE_FORCE_INSTALL};

static bool read_host_compiler(const struct invocation *cli, struct ce_install_request *request,
                               struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    const char *name = cli_value(cli, "host-compiler");
    request->host_compiler = name;
    if (!name || ce_equal(name, "auto"))
        return true;
    if (ce_equal(name, "install") || ce_equal(name, CE_FORCE_INSTALL)) {
        request->host_compiler = ce_equal(name, "install") ? "auto" : name;
        return (request->platform == ce_platform_native() && !request->platform->windows) ||
               ce_fail(err, CE_USAGE,
                       "--host-compiler %s gets a gcc, for a toolkit that runs on this Linux",
                       name);
    }
    if (ce_host_compiler_find(cli->arena, &environment, name, &request->host_compiler, err))
        return true;
    ce_error_add_context(err, "--host-compiler");
    return ce_hint(err,
                   "give 'auto', 'install', or a C++ compiler such as g++-12 or /opt/gcc/bin/g++");
}

static struct ce_version minor_of(struct ce_version release)
{
    return (struct ce_version){{release.part[0], release.part[1]}, 2};
}

/* Returns a GPU that is too old for the release to build for, or NULL. */
static const struct ce_gpu *dropped_gpu(struct ce_arena *arena, const struct ce_gpus *gpus,
                                        struct ce_version release)
{
    struct ce_architectures architectures = ce_catalog_architectures(arena);
    CE_EACH (gpu, gpus)
        CE_EACH (architecture, &architectures)
            if (architecture->sm == gpu->sm && architecture->last.count &&
                ce_version_compare(minor_of(release), architecture->last) > 0)
                return gpu;
    return NULL;
}

/* Limits the request to the releases that the driver runs and that can build for every GPU. */
static bool limit_to_driver(const struct invocation *cli, struct ce_install_request *request,
                            struct ce_error *err)
{
    if (request->platform != ce_platform_native())
        return ce_fail(err, CE_USAGE, "--for-driver asks this machine, which is not %s",
                       request->platform->name);
    struct ce_gpus gpus = ce_gpus_probe(cli->arena);
    if (!gpus.driver.part[0]) {
        ce_error_set(err, CE_FAILED, "--for-driver: %s", gpus.absence);
        return ce_hint(err, "run it on a machine with a GPU, or name a version: nvidia-smi there "
                            "shows the newest that runs");
    }
    struct ce_versions known = ce_known_releases(cli->arena, request->platform);
    struct ce_version driver = minor_of(gpus.driver);
    CE_EACH (release, &known)
        if (ce_version_compare(minor_of(*release), driver) <= 0 &&
            !dropped_gpu(cli->arena, &gpus, *release))
            ce_versions_add(cli->arena, &request->allowed, *release);
    if (!request->allowed.count) {
        ce_error_set(err, CE_FAILED,
                     "this driver runs CUDA up to %s, and no known release suits it",
                     ce_version_show(driver).text);
        return ce_hint(err, "update the driver; 'cudaenv list --available' shows the releases");
    }
    const struct ce_gpu *dropped = dropped_gpu(cli->arena, &gpus, driver);
    struct ce_version newest = minor_of(request->allowed.items[request->allowed.count - 1]);
    cli_status(cli, "This machine's driver runs CUDA up to %s%s", ce_version_show(driver).text,
               dropped ? ce_format(cli->arena, ", but %s is the last to build for the %s",
                                   ce_version_show(newest).text, dropped->name)
                       : "");
    return true;
}

/* Within one major version, a newer release's programs run if they carry code for the GPU itself.
 * Their PTX is the one thing that the driver cannot use. */
static void notice_old_driver(const struct invocation *cli, const struct ce_toolkit *planned,
                              struct ce_version driver)
{
    const struct ce_release_contents *contents = &planned->contents;
    struct ce_version release = minor_of(contents->release);
    struct ce_strings components = ce_archives_components(cli->arena, &contents->archives);
    if (ce_version_compare(release, driver) <= 0 || ce_strings_has(&components, "compat"))
        return;
    const char *needed = ce_catalog_driver(cli->arena, contents->release, contents->platform);
    const char *effect = "programs must be built for this very GPU, as it cannot compile their PTX";
    if (release.part[0] > driver.part[0])
        effect = needed ? ce_format(cli->arena,
                                    "programs will build but not run; they need "
                                    "driver %s or later",
                                    needed)
                        : "programs will build but not run";
    cli_notice(
        cli,
        "this machine's driver runs CUDA up to %s, so with %s, %s. --for-driver takes a release "
        "that it runs%s",
        ce_version_show(driver).text, ce_version_show(release).text, effect,
        ce_version_compare(ce_compat_reach(cli->arena, contents), driver) > 0
            ? ", and --with compat helps on data-centre GPUs"
            : "");
}

struct watch {
    const struct invocation *cli;
    struct ce_version last_checked; /* A fallback to another source plans the release again. */
};

static void check_plan(void *user, const struct ce_toolkit *planned)
{
    struct watch *watch = user;
    const struct invocation *cli = watch->cli;
    struct ce_version release = minor_of(planned->contents.release);
    if (planned->contents.platform != ce_platform_native() ||
        ce_version_compare(release, watch->last_checked) == 0)
        return;
    watch->last_checked = release;
    struct ce_gpus gpus = ce_gpus_probe(cli->arena);
    if (gpus.driver.part[0])
        notice_old_driver(cli, planned, minor_of(gpus.driver));
    const struct ce_gpu *dropped = dropped_gpu(cli->arena, &gpus, release);
    if (dropped)
        cli_notice(
            cli,
            "CUDA %s cannot build for this machine's %s (sm_%u); --for-driver takes a release "
            "that can",
            ce_version_show(release).text, dropped->name, dropped->sm);
}

void cli_watch_driver(const struct invocation *cli, struct ce_install_request *request)
{
    struct watch *watch = CE_NEW(cli->arena, struct watch, 1);
    watch->cli = cli;
    request->before_download = check_plan;
    request->user = watch;
}

static bool read_targets(const struct invocation *cli, struct ce_platforms *targets,
                         struct ce_error *err)
{
    struct ce_strings names = cli_items(cli, "target", COMMAS),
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
                                           .with = cli_items(cli, "with", COMMAS),
                                           .without = cli_items(cli, "without", COMMAS),
                                           .headers = cli_items(cli, "headers", COMMAS)};
    struct ce_error ignored; /* With --source, a wrong CUDAENV_SOURCES only names no lender. */
    if (!ce_sources_choose(cli->arena, NULL, &request->lenders, &ignored))
        request->lenders = (struct ce_sources){0};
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

/* Returns an option that chooses a toolkit in the place of a lock, or NULL. */
static const char *choosing_option(const struct invocation *cli,
                                   const struct ce_install_request *request)
{
    const char *other = cli_first_given(cli, "from sha256 for-torch for-driver");
    return other || ce_request_is_for_tools(cli->arena, request)
               ? other
               : cli_first_given(cli, "profile with without headers target source");
}

static bool read_lock(const struct invocation *cli, struct ce_install_request *request,
                      struct ce_error *err)
{
    struct ce_lock_file lock;
    const char *other = choosing_option(cli, request);
    if (other)
        return ce_fail(err, CE_USAGE, "--locked installs what the lock says, so --%s has no place",
                       other) ||
               ce_hint(err, "'cudaenv lock' changes the lock; only debuggers, profilers and "
                            "binary utilities can be added without that");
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

/* Where the project has a lock, no other toolkit would be used there. A version beside the names of
 * tools means the lock's tree as it does to "exec", which is only if that is installed. */
static bool implies_lock(const struct invocation *cli, const struct ce_install_request *request)
{
    const char *argument = cli_first_argument(cli);
    struct ce_choice choice;
    struct ce_lock_file lock;
    struct ce_error ignored;
    if (choosing_option(cli, request) || cli->arguments.count > 1 ||
        !cli_choose(cli, argument, &choice, &ignored) || !choice.lock ||
        !ce_lock_file_read(cli->arena, choice.lock, &lock, &ignored) ||
        !ce_version_matches(choice.version, lock.items->contents.release))
        return false;
    const struct ce_toolkit *locked = ce_lock_file_find(&lock, request->platform);
    if (!locked || choice.by >= CE_BY_PIN)
        return locked != NULL;
    return ce_request_selects(request) && !request->prefix && choice.version.count &&
           ce_type_of(ce_toolkit_locked_folder(&cli->context, locked)) == CE_FOLDER;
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
    cli_status(cli, "PyTorch %s was built with CUDA %s", torch.version,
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
    if (cli_first_given(cli, "vs-integration vs-root"))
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
    if (cli_first_given(cli, "vs-integration vs-root") && !request->platform->windows)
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
           check_combination(cli, request, err) && read_host_compiler(cli, request, err) &&
           read_installer(cli, request, err) &&
           (!cli_has(cli, "prefix") || read_prefix(cli, request, err)) &&
           (!(cli_has(cli, "locked") || implies_lock(cli, request)) ||
            read_lock(cli, request, err)) &&
           (!cli_has(cli, "for-torch") || read_torch(cli, request, err)) &&
           (!cli_has(cli, "for-driver") || limit_to_driver(cli, request, err));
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
            !cli_choose(cli, argument, &choice, err))
            return i > 0 && cli_has(cli, "with") &&
                   ce_hint(err, "put commas between components, as in --with cublas,cufft");
        if (choice.by == CE_BY_LOCK)
            cli_notice(cli,
                       "taking only the version from %s, for a toolkit apart from the lock's; to "
                       "change that one, use 'cudaenv lock'",
                       choice.setting);
        CE_PUSH(cli->arena, versions, choice.version);
    }
    return true;
}
