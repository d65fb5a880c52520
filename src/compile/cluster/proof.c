#include "cudaenv/compile/proof.h"

#include "compile/budget/budget.h"
#include "compile/graph/scratch.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "parcel.h"

/* Every release from 11.0 on assembles this. */
static const char kernel[] = "\n.version 7.0\n"
                             ".target sm_80\n"
                             ".address_size 64\n"
                             ".visible .entry proof() { ret; }\n";

static bool run_here(const struct ce_action *action, struct ce_digest *made, struct ce_error *err)
{
    struct ce_buf said = {0};
    int status;
    bool ok =
        ce_os_run(&(struct ce_process){.arguments = &action->words, .output = &said}, &status, err);
    ce_buf_free(&said);
    return ok && (!status || ce_fail(err, CE_FAILED, "ptxas fails on this machine")) &&
           ce_sha256_of_file(action->outputs.items[0], made, err) &&
           ce_os_remove_file(action->outputs.items[0], err);
}

/* The server's cache is skipped, since it would answer without a worker. */
static bool run_there(const struct ce_context *context, const struct ce_cluster *cluster,
                      struct ce_action *action, struct ce_digest *made, struct ce_error *err)
{
    struct ce_session session = {.context = context,
                                 .cluster = cluster,
                                 .action = action,
                                 .channel.server = &cluster->server};
    const char *tool = action->words.items[0];
    struct ce_digest digest;
    bool ok = ce_protobuf_load(err) && ce_operation_check_server(&session, err) &&
              ce_sha256_of_file(tool, &digest, err) &&
              ce_parcel_run(&session, action, tool, &digest,
                            (struct ce_operation_request){.skips_cache = true}, err) &&
              ce_sha256_of_file(action->outputs.items[0], made, err);
    ce_session_close(&session);
    return ok;
}

static bool compare_runs(const struct ce_context *context, const struct ce_cluster *cluster,
                         const char *ptxas, const char *scratch, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *input = ce_path_join(arena, scratch, "proof.ptx");
    const char *output = ce_path_join(arena, scratch, "proof.cubin");
    const char *const words[] = {ptxas, "-arch=sm_80", input, "-o", output};
    struct ce_action action = {.tool = CE_TOOL_PTXAS, .environment = &(struct ce_strings){0}};
    for (size_t i = 0; i < CE_COUNT(words); i++)
        CE_PUSH(arena, &action.words, words[i]);
    CE_PUSH(arena, &action.inputs, input);
    CE_PUSH(arena, &action.outputs, output);
    if (ce_parcel_obstacle(&action, ptxas))
        return ce_fail(err, CE_UNSUPPORTED, "%s is not a program that can be sent", ptxas);
    struct ce_digest here, there;
    return ce_write_new_file(input, kernel, strlen(kernel), err) && run_here(&action, &here, err) &&
           run_there(context, cluster, &action, &there, err) &&
           (ce_digest_equal(&here, &there) ||
            ce_fail(err, CE_INTEGRITY, "ptxas made other code there than it does here"));
}

bool ce_budget_size(const struct ce_context *context, unsigned *cores, uint64_t *memory,
                    struct ce_error *err)
{
    struct ce_budget *budget;
    if (!ce_budget_open(context, &budget, err))
        return false;
    *cores = ce_budget_cores(budget);
    *memory = ce_budget_memory(budget);
    return true;
}

bool ce_cluster_prove(const struct ce_context *context, const char *ptxas, const char **address,
                      struct ce_error *err)
{
    struct ce_cluster cluster;
    *address = NULL;
    if (!ce_cluster_read_settings(context->arena, &cluster, err))
        return false;
    *address = cluster.address;
    if (!cluster.address || context->offline)
        return true;
    struct ce_scratch scratch;
    bool ok = ce_scratch_make(context->arena, &scratch, err) &&
              compare_runs(context, &cluster, ptxas, scratch.path, err);
    ce_scratch_remove(&scratch);
    return ok;
}
