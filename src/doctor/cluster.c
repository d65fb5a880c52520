#include "cudaenv/doctor/cluster.h"

#include "cudaenv/base/path.h"
#include "cudaenv/compile/proof.h"
#include "cudaenv/core/text.h"

static const char *hint_for(struct ce_arena *arena, const struct ce_error *err)
{
    if (*err->hint)
        return ce_copy(arena, err->hint);
    if (err->kind == CE_FAILED &&
        (strstr(err->message, "bwrap:") || strstr(err->message, "shared libraries")))
        return "the worker's sandbox must lend the system's libraries; give BuildBox's "
               "--ro-bind-mount their real folders, and no links";
    switch (err->kind) {
    case CE_DENIED:
        return "check the token in CUDAENV_COMPILE_CLUSTER_HEADERS";
    case CE_UNREACHABLE:
        return "check the address, and for grpcs the files in CUDAENV_COMPILE_CLUSTER_CA, "
               "CUDAENV_COMPILE_CLUSTER_CERT and CUDAENV_COMPILE_CLUSTER_KEY";
    case CE_FAILED:
    case CE_UNAVAILABLE:
        return "check the instance's name, and choose workers of this machine's system and "
               "processor with CUDAENV_COMPILE_CLUSTER_PROPERTIES";
    case CE_INTEGRITY:
        return "unset CUDAENV_COMPILE_CLUSTER, and tell whoever runs the cluster";
    default:
        return "see 'man cudaenv-cluster'";
    }
}

void ce_examine_budget(const struct ce_context *context, struct ce_findings *findings)
{
    struct ce_arena *arena = context->arena;
    struct ce_finding finding = {.check = "budget", .health = CE_HEALTH_OK};
    struct ce_error err;
    unsigned cores;
    uint64_t memory;
    if (ce_budget_size(context, &cores, &memory, &err)) {
        finding.message =
            ce_format(arena, "compiles share %s and up to %s",
                      ce_plural(arena, cores, "core", "cores"), ce_format_size(arena, memory));
    } else {
        finding.health = CE_HEALTH_FAILED;
        finding.message = ce_copy(arena, err.message);
        finding.hint = "correct or unset it, since every compile through the cache fails";
    }
    CE_PUSH(arena, findings, finding);
}

void ce_examine_cluster(const struct ce_context *context, const struct ce_toolkit *toolkit,
                        struct ce_findings *findings)
{
    if (ce_toolkit_is_runtime(toolkit))
        return;
    struct ce_arena *arena = context->arena;
    const char *path = ce_path_join(arena, toolkit->root, "bin/ptxas"), *address;
    const char *ptxas = ce_os_executable(arena, path);
    struct ce_finding finding = {.check = "cluster", .health = CE_HEALTH_OK};
    struct ce_error err;
    if (!ce_cluster_prove(context, ptxas ? ptxas : path, &address, &err)) {
        finding.health = CE_HEALTH_FAILED;
        finding.message = address ? ce_format(arena, "%s: %s", address, err.message)
                                  : ce_copy(arena, err.message);
        finding.hint = hint_for(arena, &err);
    } else if (!address) {
        return;
    } else if (context->offline) {
        finding.health = CE_HEALTH_SKIPPED;
        finding.message = "it is not used offline";
    } else {
        finding.message = ce_format(arena, "%s ran ptxas, with the same result as here", address);
    }
    CE_PUSH(arena, findings, finding);
}
