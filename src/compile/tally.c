#include "tally.h"

#include "cudaenv/core/text.h"
#include "graph/steps.h"
#include "report/account.h"

static const struct {
    const char *name;
    const char *words;
} outcomes[] = {
    [CE_COUNT_DIRECT_HITS] = {"direct", "a direct hit"},
    [CE_COUNT_TOKEN_HITS] = {"tokens", "a hit by tokens"},
    [CE_COUNT_IR_HITS] = {"device_ir", "a hit by device IR"},
    [CE_COUNT_STEP_HITS] = {"steps", "a hit for some steps"},
    [CE_COUNT_MISSES] = {"miss", "a miss"},
    [CE_COUNT_ERRORS] = {"error", "an error"},
    [CE_COUNT_PASSED_THROUGH] = {"passed_through", NULL},
};

static void count_call(struct ce_tally *tally, enum ce_counter outcome, enum ce_counter layer)
{
    tally->stats.counts[outcome]++;
    tally->compile.outcome = outcomes[outcome].name;
    tally->compile.layer = outcomes[layer].name;
}

static uint64_t milliseconds(int64_t time)
{
    return (uint64_t)CE_MAX(time, 0) / (CE_SECOND / 1000);
}

struct ce_tally ce_tally_begin(void)
{
    return (struct ce_tally){.began = ce_os_ticks(),
                             .compile = {.started_ms = milliseconds(ce_os_now()), .reuse = ""}};
}

const char *ce_layer_name(enum ce_counter layer)
{
    return outcomes[layer].name;
}

/* To reuse some steps is a hit only where that saves a quarter of the compile, or a twentieth if
 * the device code was not compiled again. */
const char *ce_tally_call(struct ce_tally *tally, enum ce_counter layer, int64_t saved,
                          int64_t duration, bool reused_cicc)
{
    bool saved_little = layer > CE_COUNT_TOKEN_HITS && layer < CE_COUNT_MISSES &&
                        saved < duration / (reused_cicc ? 20 : 4);
    enum ce_counter outcome = saved_little ? CE_COUNT_MISSES : layer;
    count_call(tally, outcome, layer);
    if (tally->stats.counts[CE_COUNT_VERIFIED])
        saved = 0;
    tally->stats.counts[CE_COUNT_MILLISECONDS_SAVED] = milliseconds(saved);
    tally->compile.seconds_saved = ce_logged_seconds(saved);
    return outcomes[outcome].words;
}

void ce_tally_passed_through(const struct ce_context *context, const struct ce_error *cause,
                             struct ce_tally *tally)
{
    const char *reason =
        cause->kind == CE_UNSUPPORTED ? cause->message : "a failure of the compile cache";
    ce_log(context, cause->kind == CE_UNSUPPORTED ? CE_DETAIL : CE_NOTICE,
           "running nvcc without the cache: %s", cause->message);
    count_call(tally, CE_COUNT_PASSED_THROUGH, CE_COUNT_PASSED_THROUGH);
    tally->compile.reason = ce_copy_bytes(context->arena, reason, strcspn(reason, "\t\n"));
    CE_PUSH(context->arena, &tally->stats.reasons,
            (struct ce_reason_count){tally->compile.reason, 1});
}

void ce_tally_steps_and_requests(const struct ce_job *job, struct ce_tally *tally)
{
    uint64_t *counts = tally->stats.counts;
    CE_EACH (step, job->steps) {
        const struct ce_cost *cost = &step->action.cost;
        if (step->action.state == CE_ACTION_RAN)
            counts[cost->on_cluster ? CE_COUNT_STEPS_ON_CLUSTER : CE_COUNT_STEPS_HERE]++;
        counts[CE_COUNT_FALLBACKS] += cost->fell_back;
        counts[CE_COUNT_WAITS_FOR_MEMORY] += milliseconds(cost->waited_for_memory) > 0;
        counts[CE_COUNT_MILLISECONDS_FOR_MEMORY] += milliseconds(cost->waited_for_memory);
        counts[CE_COUNT_WAITS_FOR_CORE] += milliseconds(cost->waited_for_core) > 0;
        counts[CE_COUNT_MILLISECONDS_FOR_CORE] += milliseconds(cost->waited_for_core);
    }
    const struct ce_remote_counts remote = ce_results_remote_counts(job->results);
    counts[CE_COUNT_REMOTE_READS] = remote.reads;
    counts[CE_COUNT_REMOTE_HITS] = remote.hits;
    counts[CE_COUNT_REMOTE_WRITES] = remote.writes;
    counts[CE_COUNT_REFUSED_READS] = remote.refused_reads;
    counts[CE_COUNT_REFUSED_WRITES] = remote.refused_writes;
    counts[CE_COUNT_REMOTE_FAILURES] = remote.failures;
}
