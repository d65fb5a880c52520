/* Chooses the code to build for the GPUs that are present. */
#include "run.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/catalog.h"
#include "cudaenv/toolkit/gpu_targets.h"

#include <limits.h>

/* This is the oldest architecture that every release from 11.0 to 13 can build for. */
#define WITHOUT_A_GPU 75

struct numbers {
    CE_VECTOR(unsigned);
};

static bool ask_nvcc(struct ce_selftest_run *run, struct numbers *known, struct ce_error *err)
{
    struct ce_arena *arena = run->context->arena;
    struct ce_strings arguments = {0};
    struct ce_buf output = {0};
    int status;
    CE_PUSH(arena, &arguments, run->nvcc);
    CE_PUSH(arena, &arguments, "--list-gpu-code");
    bool ok = ce_os_run(&(struct ce_process){.arguments = &arguments,
                                             .environment = &run->environment,
                                             .output = &output,
                                             .timeout_seconds = 60},
                        &status, err);
    struct ce_strings words = ce_words(arena, ce_buf_finish(&output, arena), " \r\n");
    uint64_t sm;
    CE_EACH (word, &words)
        if (ce_after(*word, "sm_") && ce_parse_u64(*word + 3, &sm))
            CE_PUSH(arena, known, (unsigned)sm);
    return ok || (err->kind != CE_INTERRUPTED && ce_hint(err, "run 'cudaenv verify --repair'"));
}

/* The catalog answers for an nvcc that is too old to have --list-gpu-code. */
static void ask_catalog(struct ce_selftest_run *run, struct numbers *known)
{
    struct ce_architectures all = ce_catalog_architectures(run->context->arena);
    CE_EACH (each, &all)
        if (ce_architecture_is_in(each, run->report->release))
            CE_PUSH(run->context->arena, known, each->sm);
}

static struct ce_diagnosis unknown_architecture(const struct ce_selftest_run *run,
                                                const struct ce_gpu *gpu, bool too_old)
{
    struct ce_arena *arena = run->context->arena;
    struct ce_architectures all = ce_catalog_architectures(arena);
    const char *better = too_old ? "an older release" : "the latest release";
    CE_EACH (each, &all)
        if (each->sm == gpu->sm)
            better = ce_format(arena, too_old ? "CUDA %s or older" : "CUDA %s or newer",
                               ce_version_show(too_old ? each->last : each->first).text);
    return (struct ce_diagnosis){
        ce_format(arena, "CUDA %s does not know the architecture of the %s, sm_%u",
                  ce_version_show(run->report->release).text, gpu->name, gpu->sm),
        ce_format(arena, "install %s", better),
    };
}

/* Machine code runs on later GPUs of its major version, but never crosses between a Jetson and
 * other GPUs. PTX runs on all later GPUs. Returns the architecture that was chosen, or 0 for a GPU
 * that is older than all. */
static unsigned add_target(struct ce_selftest_run *run, const struct numbers *known,
                           const struct ce_gpu *gpu, struct ce_diagnosis *diagnosis)
{
    struct ce_arena *arena = run->context->arena;
    unsigned best = 0;
    CE_EACH (sm, known)
        if (*sm == gpu->sm || (*sm < gpu->sm && !ce_is_jetson_architecture(arena, *sm)))
            best = CE_MAX(best, *sm);
    bool native = best == gpu->sm ||
                  (best / 10 == gpu->sm / 10 && !ce_is_jetson_architecture(arena, gpu->sm));
    if (!native)
        *diagnosis = unknown_architecture(run, gpu, !best);
    if (!native && best)
        ce_log(run->context, CE_NOTICE, "%s, so the driver compiles its PTX; for native code, %s",
               diagnosis->cause, diagnosis->hint);
    if (best)
        ce_strings_add_once(arena, &run->machine_code,
                            ce_format(arena, "-gencode=arch=compute_%u,code=%s_%u", best,
                                      native ? "sm" : "compute", best));
    return best;
}

bool ce_selftest_choose_targets(struct ce_selftest_run *run, struct ce_error *err)
{
    struct ce_arena *arena = run->context->arena;
    const struct ce_gpus *gpus = &run->report->gpus;
    struct numbers known = {0};
    if (!ask_nvcc(run, &known, err))
        return false;
    if (!known.count)
        ask_catalog(run, &known);

    unsigned lowest = UINT_MAX;
    run->architectures = CE_NEW(arena, struct ce_diagnosis, gpus->count);
    for (size_t i = 0; i < gpus->count; i++) {
        unsigned chosen = add_target(run, &known, &gpus->items[i], &run->architectures[i]);
        lowest = chosen ? CE_MIN(lowest, chosen) : lowest;
    }
    if (lowest == UINT_MAX)
        lowest = add_target(run, &known, &(struct ce_gpu){"default target", WITHOUT_A_GPU},
                            &(struct ce_diagnosis){0});
    run->ptx_only = ce_format(arena, "-gencode=arch=compute_%u,code=compute_%u", lowest, lowest);
    if (gpus->count && gpus->driver.part[0] < run->report->release.part[0])
        run->driver = ce_driver_too_old(run);
    return true;
}
