#include "driver.h"

#include "cudaenv/core/text.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/catalog/catalog.h"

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

bool cli_limit_to_driver(const struct invocation *cli, struct ce_install_request *request,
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
    ce_log(&cli->context, CE_STATUS, "This machine's driver runs CUDA up to %s%s",
           ce_version_show(driver).text,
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
    ce_log(&cli->context, CE_NOTICE,
           "this machine's driver runs CUDA up to %s, so with %s, %s. --for-driver takes a release "
           "that it runs%s",
           ce_version_show(driver).text, ce_version_show(release).text, effect,
           contents->platform->windows ? "" : ", and --with compat helps on data-centre GPUs");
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
        ce_log(&cli->context, CE_NOTICE,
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
