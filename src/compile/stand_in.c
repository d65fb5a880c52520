#include "cudaenv/compile/stand_in.h"

#include "behind/step.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/caller.h"
#include "direct.h"
#include "inputs/toolchain.h"
#include "report/account.h"
#include "settings.h"
#include "tally.h"

struct stand_in {
    struct ce_job *job;
    struct ce_caller caller;
    bool verifies;
    const char *journal; /* It is NULL until the source's first step has gone through the cache. */
    struct ce_step_facts facts;
    struct ce_step_answer answer;
    struct ce_tally tally;
};

/* nvcc's profile sets some variables to nothing, and a replay's keys are made without those. */
static bool read_call(struct stand_in *own, const struct ce_compile_request *request,
                      struct ce_error *err)
{
    struct ce_job *job = own->job;
    job->environment = ce_variables_copy(job->arena, request->environment);
    if (!ce_toolchain_check_environment(&job->environment, err))
        return false;
    ce_variables_set(job->arena, &job->environment, "PTXAS_FLAGS", NULL);
    return ce_caller_read(&own->caller, job, err);
}

/* The variables that nvcc derives from its own place would hide the real causes. */
static const char *explain(const struct stand_in *own)
{
    static const char *const derived[] = {"INCLUDES", "SYSTEM_INCLUDES", "CICC_PATH",
                                          "NVVMIR_LIBRARY_DIR"};
    struct ce_job job = *own->job;
    job.environment = ce_variables_copy(job.arena, &job.environment);
    for (size_t i = 0; i < CE_COUNT(derived); i++)
        ce_variables_set(job.arena, &job.environment, derived[i], NULL);
    return ce_direct_explain_absence(&job, &own->answer.inputs,
                                     ce_os_traits.windows_names
                                         ? "on Windows, only the device steps are cached"
                                         : "the build ran nvcc without the launcher");
}

static bool answer_step(struct stand_in *own, const struct ce_compile_request *request,
                        struct ce_error *err)
{
    struct ce_job *job = own->job;
    const struct ce_caller *caller = &own->caller;
    if (!read_call(own, request, err))
        return false;
    const char *journal = ce_step_journal_path(job, caller);
    if (!caller->is_first && ce_step_journal_facts(job->arena, journal, &own->facts))
        own->journal = journal;
    if (caller->tool == CE_TOOL_FATBINARY || (!caller->is_first && !own->journal))
        return ce_fail(err, CE_UNSUPPORTED, "a step that is not cached");
    job->results = ce_results_open(job->context, request->remote, request->read_only);
    if (!job->results)
        return ce_fail(err, CE_UNSUPPORTED, "a cache that cannot be opened");
    if (!ce_step_make(job, caller, own->verifies, &own->facts, &own->answer, err) ||
        (caller->is_first && !ce_step_journal_begin(journal, &own->facts, err)))
        return false;
    own->journal = journal;
    if (caller->is_first && !own->answer.status)
        own->tally.compile.reason = explain(own);
    return true;
}

static enum ce_counter layer_of(const struct ce_step_answer *answer)
{
    return answer->status                            ? CE_COUNT_ERRORS
           : answer->state == CE_ACTION_REUSED_BY_IR ? CE_COUNT_IR_HITS
           : answer->state == CE_ACTION_REUSED       ? CE_COUNT_STEP_HITS
                                                     : CE_COUNT_MISSES;
}

static void add_to_journal(struct stand_in *own)
{
    const struct ce_step_answer *answer = &own->answer;
    struct ce_logged_compile *part = &own->tally.compile;
    enum ce_counter layer = layer_of(answer);
    part->outcome = part->layer = ce_layer_name(layer);
    if (layer < CE_COUNT_MISSES)
        part->seconds_saved = ce_logged_seconds(answer->outcome.duration - answer->work);
    ce_step_journal_add(own->job->arena, own->journal, part);
}

/* The steps that nvcc runs itself are not seen, so the saving is judged by the device steps. */
static void count_compile(struct stand_in *own, const struct ce_compile_log *parts)
{
    enum ce_counter layer = CE_COUNT_MISSES;
    double work = 0;
    CE_EACH (part, parts) {
        for (enum ce_counter each = CE_COUNT_IR_HITS; each < layer; each++)
            if (ce_equal(part->layer, ce_layer_name(each)))
                layer = each;
        CE_EACH (step, &part->steps)
            work +=
                step->reused ? 0 : step->seconds - step->waited_for_core - step->waited_for_memory;
    }
    struct ce_logged_compile *compile = &own->tally.compile;
    *compile = ce_account_join(own->job->arena, parts);
    bool reused_cicc = false;
    CE_EACH (step, &compile->steps)
        reused_cicc |= step->reused && ce_equal(step->name, "cicc");
    if (own->answer.status) {
        layer = CE_COUNT_ERRORS;
        compile->reason = ce_account_failure(own->job);
        compile->seconds_saved = 0;
    }
    own->tally.stats.counts[CE_COUNT_VERIFIED] = own->verifies && layer < CE_COUNT_MISSES;
    ce_tally_call(&own->tally, layer, (int64_t)(compile->seconds_saved * CE_SECOND),
                  (int64_t)((compile->seconds_saved + work) * CE_SECOND), reused_cicc);
}

/* Says whether the tally now holds a whole compile. */
static bool account(struct stand_in *own, bool answered, const struct ce_error *cause)
{
    const struct ce_job *job = own->job;
    const struct ce_caller *caller = &own->caller;
    struct ce_compile_log parts;
    ce_account_close(job, caller->words.count ? &caller->words : caller->step, own->tally.began,
                     &own->tally.compile);
    /* Without their journal, the source's later steps run as they are too. */
    if (!answered && caller->tool != CE_TOOL_FATBINARY) {
        bool counts = caller->is_first ||
                      (own->journal && ce_step_journal_close(job->arena, own->journal, &parts));
        if (counts)
            ce_tally_passed_through(job->context, cause, &own->tally);
        return counts;
    }
    if (!own->journal)
        return false;
    if (answered)
        add_to_journal(own);
    if ((!caller->is_last && !own->answer.status) ||
        !ce_step_journal_close(job->arena, own->journal, &parts))
        return false;
    count_compile(own, &parts);
    return true;
}

bool ce_compile_step(const struct ce_context *context, const char *release,
                     const struct ce_compile_request *request, struct ce_compile_reply *reply,
                     struct ce_error *err)
{
    struct ce_compile_settings settings;
    struct ce_job *job = CE_NEW(context->arena, struct ce_job, 1);
    *reply = (struct ce_compile_reply){.needs_nvcc = true};
    if (!ce_job_begin(context, &settings, job, err))
        return false;
    struct stand_in own = {.job = job,
                           .verifies = settings.verify,
                           .facts = {.module_id = "", .included_stub = ""},
                           .tally = ce_tally_begin()};
    own.tally.compile.reason = "";
    if (!settings.is_on || !ce_caller_find(job->arena, release, request->words, &own.caller))
        return true;
    ce_os_hide_files_from_build(true);
    bool answered = answer_step(&own, request, err);
    bool differs = own.answer.check == CE_STEP_DIFFERS;
    bool ok = answered || (!differs && ce_os_check_interrupt(err));
    own.tally.stats.counts[CE_COUNT_VERIFIED] = differs;
    own.tally.stats.counts[CE_COUNT_DIFFERENCES] = differs;
    ce_tally_steps_and_requests(job, &own.tally);
    ce_results_close(job->results);
    bool is_whole = ok && account(&own, answered, err);
    if (job->context->home && (is_whole || job->results))
        ce_compile_stats_add(job->context, &own.tally.stats, is_whole ? &own.tally.compile : NULL);
    ce_os_hide_files_from_build(false);
    *reply = (struct ce_compile_reply){!answered, own.answer.outcome.messages.output,
                                       own.answer.outcome.messages.errors, own.answer.status};
    return ok;
}
