#include "cudaenv/compile/compile.h"

#include "cluster/executor.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/core/text.h"
#include "graph/steps.h"
#include "inputs/toolchain.h"
#include "report/account.h"
#include "source/preprocessed.h"
#include "tokens.h"

struct settings {
    bool is_on;
    uint64_t verify;
    uint64_t share_paths;
    enum ce_ir_use ir_use;
    bool keeps_nothing;
};

static bool read_settings(struct settings *settings, struct ce_error *err)
{
    *settings = (struct settings){.is_on = true};
    const char *ir = ce_os_variable("CUDAENV_COMPILE_IR");
    if (ir && ce_equal(ir, "always"))
        settings->ir_use = CE_IR_ALWAYS;
    else if (ir && ce_equal(ir, "never"))
        settings->ir_use = CE_IR_NEVER;
    else if (ir && !ce_equal(ir, "auto"))
        return ce_fail(err, CE_USAGE, "CUDAENV_COMPILE_IR must be auto, always or never, not '%s'",
                       ir);
    return ce_compile_cache_setting(&settings->is_on, err) &&
           ce_number_setting("CUDAENV_COMPILE_VERIFY", 0, 1, &settings->verify, err) &&
           ce_number_setting("CUDAENV_COMPILE_SHARE_PATHS", 0, 1, &settings->share_paths, err);
}

/* For an nvcc that ignores NVCC_CCBIN, an activation puts scripts before the host compiler that
 * lead to it. Naming it with -ccbin does the same, and lets the dry run show which compiler it is.
 */
static bool name_host_compiler(struct ce_job *job, struct ce_error *err)
{
    const char *compiler = ce_variables_get(&job->environment, "NVCC_CCBIN");
    if (!ce_variables_get(&job->environment, "CUDAENV_NVCC_PATH") || !compiler || !*compiler)
        return true;
    ce_variables_set(job->arena, &job->environment, "CUDAENV_NVCC_PATH", NULL);
    CE_EACH (argument, &job->call.arguments)
        if (ce_equal(argument->name, "-ccbin"))
            return true;
    struct ce_strings *words = CE_NEW(job->arena, struct ce_strings, 1);
    *words = ce_variables_copy(job->arena, job->call.words);
    CE_PUSH(job->arena, words, "-ccbin");
    CE_PUSH(job->arena, words, compiler);
    return ce_nvcc_call_parse(job->arena, words, &job->environment, job->host->is_safe_flag,
                              &job->call, err);
}

/* An output is replaced by a rename, which would be wrong for a link or a device. */
static bool can_replace(const char *path, struct ce_error *err)
{
    struct ce_stat stat;
    if (path && (ce_equal(path, "-") || !ce_os_stat(path, &stat, err) ||
                 (stat.type != CE_ABSENT && stat.type != CE_REGULAR)))
        return ce_fail(err, CE_UNSUPPORTED, "an output that is not a plain file");
    return true;
}

static bool prepare(struct ce_job *job, const struct ce_compile_request *request,
                    const struct settings *settings, struct ce_error *err)
{
    struct ce_arena *arena = job->arena;
    if (ce_os_traits.windows_names)
        return ce_fail(err, CE_UNSUPPORTED, "Windows");
    if (!settings->is_on)
        return ce_fail(err, CE_UNSUPPORTED, CE_COMPILE_CACHE_VARIABLE "=0");
    if (ce_is_compiler_cache(arena, request->words->items[0]))
        return ce_fail(err, CE_UNSUPPORTED, "a call of another compiler cache");
    if (!ce_is_nvcc(arena, request->words->items[0]))
        return ce_fail(err, CE_UNSUPPORTED, "a program that is not named nvcc");
    job->environment = ce_variables_copy(arena, request->environment);
    if (!ce_nvcc_call_parse(arena, request->words, &job->environment, job->host->is_safe_flag,
                            &job->call, err) ||
        !name_host_compiler(job, err) || !ce_toolchain_check_environment(&job->environment, err) ||
        !can_replace(job->call.output, err) || !can_replace(job->call.dependencies.file, err) ||
        !ce_os_current_folder(arena, &job->folder, err) ||
        !ce_absolute_path(arena, job->call.output, &job->output, err))
        return false;
    if (ce_type_of(job->call.source) != CE_REGULAR)
        return ce_fail(err, CE_UNSUPPORTED, "a source that is not a plain file");
    job->roots = ce_roots_of(arena, &job->call, settings->share_paths);
    job->results = ce_results_open(job->context, request->remote, request->read_only);
    return job->results || ce_fail(err, CE_UNSUPPORTED, "a cache that cannot be opened");
}

/* A kill never leaves half a file. Like nvcc, this does not wait for the disk: the old file is
 * removed first, since ext4 starts writing a file out when it is renamed over another. */
static bool replace_file(struct ce_arena *arena, const char *path, struct ce_bytes bytes,
                         struct ce_error *err)
{
    struct ce_draft draft;
    bool ok = ce_draft_open(arena, path, &draft, err) &&
              ce_os_write(&draft.file, 0, bytes.data, bytes.size, err) &&
              (ce_os_remove_file(path, err) || err->kind == CE_NOT_FOUND) &&
              ce_draft_publish(&draft, err);
    ce_draft_close(&draft);
    return ok || ce_fail(err, CE_UNSUPPORTED, "an output that cannot be written");
}

/* nvcc writes the dependency file even when the code has an error. */
static bool write_outputs(const struct ce_job *job, const struct ce_answer *answer,
                          struct ce_error *err)
{
    const struct ce_nvcc_call *call = &job->call;
    if (call->dependencies.file) {
        const char *text = ce_dependency_text(job->arena, call, &answer->dependencies);
        if (!replace_file(job->arena, call->dependencies.file,
                          (struct ce_bytes){text, strlen(text)}, err))
            return false;
    }
    return answer->status || replace_file(job->arena, call->output, answer->result.output, err);
}

/* The order of the dependencies varies with --threads, and means nothing. */
static const char *sorted_dependencies(struct ce_arena *arena, const struct ce_answer *answer)
{
    struct ce_strings paths = {0};
    CE_EACH (path, &answer->dependencies)
        CE_PUSH(arena, &paths, ce_resolve_path(arena, *path));
    ce_strings_sort(&paths);
    return ce_join(arena, &paths, "\n");
}

static bool agree(struct ce_arena *arena, const struct ce_answer *a, const struct ce_answer *b)
{
    const struct ce_bytes first = a->result.output, second = b->result.output;
    if (a->status || b->status)
        return a->status == b->status;
    return first.size == second.size && !memcmp(first.data, second.data, first.size) &&
           ce_equal(sorted_dependencies(arena, a), sorted_dependencies(arena, b));
}

/* A difference is CE_INTEGRITY, and leaves both results beside the output for a report. Where two
 * fresh compiles differ too, as with __TIME__, nothing can be concluded. */
static bool verify(const struct ce_job *job, const struct ce_answer *cached,
                   struct ce_compile_stats *stats, struct ce_error *err)
{
    struct ce_arena *arena = job->arena;
    struct ce_answer fresh, second;
    if (!ce_build_again(job, &cached->result, &fresh, err))
        return false;
    if (agree(arena, cached, &fresh)) {
        stats->counts[CE_COUNT_VERIFIED]++;
        return true;
    }
    if (!ce_build_again(job, &cached->result, &second, err))
        return false;
    if (!agree(arena, &fresh, &second)) {
        ce_log(job->context, CE_NOTICE, "cannot verify %s, since no two compiles of it are alike",
               job->call.source);
        return true;
    }
    stats->counts[CE_COUNT_VERIFIED]++;
    stats->counts[CE_COUNT_DIFFERENCES]++;
    const char *output = job->call.output;
    replace_file(arena, ce_format(arena, "%s.cached", output), cached->result.output, err);
    if (!fresh.status)
        replace_file(arena, ce_format(arena, "%s.fresh", output), fresh.result.output, err);
    ce_error_set(err, CE_INTEGRITY, "the cached result for %s differs from a fresh compile%s",
                 job->call.source, fresh.status ? ", which fails" : "");
    if (fresh.status)
        return ce_hint(err, "run plain nvcc to see why, and report this as a fault in cudaenv");
    return ce_hint(err, "compare %s.cached with %s.fresh, and report this as a fault in cudaenv",
                   output, output);
}

/* What the counters and the log get to know of one call. */
struct tally {
    int64_t began; /* It is a time of ce_os_ticks. */
    struct ce_compile_stats stats;
    struct ce_logged_compile compile;
};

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

static void count_call(struct tally *tally, enum ce_counter outcome, enum ce_counter layer)
{
    tally->stats.counts[outcome]++;
    tally->compile.outcome = outcomes[outcome].name;
    tally->compile.layer = outcomes[layer].name;
}

static uint64_t milliseconds(int64_t time)
{
    return (uint64_t)CE_MAX(time, 0) / (CE_SECOND / 1000);
}

static bool answer_call(const struct ce_job *job, const struct settings *settings,
                        struct ce_answer *answer, struct tally *tally, struct ce_error *err)
{
    struct ce_direct_lookup lookup;
    enum ce_counter layer = CE_COUNT_DIRECT_HITS;
    if (!ce_direct_find(job, &lookup, answer) && !ce_build(job, &lookup, answer, &layer, err))
        return false;
    const char *reason = "", *reuse = ce_account_reuse(job);
    if (layer != CE_COUNT_DIRECT_HITS)
        reason = answer->status ? ce_account_failure(job) : ce_direct_explain(job, &lookup);
    if (*reason && !answer->status && settings->keeps_nothing)
        reason = ce_format(job->arena, "%s; a read-only compile keeps nothing", reason);
    bool has_reused = layer < CE_COUNT_MISSES;
    int64_t saved = has_reused ? answer->result.duration - ce_account_work(job, tally->began) : 0;
    if ((has_reused && settings->verify && !verify(job, answer, &tally->stats, err)) ||
        !ce_os_check_interrupt(err) || !write_outputs(job, answer, err))
        return false;
    /* To reuse some steps is a hit only where that saves a quarter of the compile. */
    bool saved_little =
        has_reused && layer > CE_COUNT_TOKEN_HITS && saved < answer->result.duration / 4;
    enum ce_counter outcome = saved_little ? CE_COUNT_MISSES : layer;
    ce_log(job->context, CE_DETAIL, "%s was %s%s%s%s%s", job->call.source, outcomes[outcome].words,
           *reason ? ": " : "", reason, *reuse ? "; " : "", reuse);
    count_call(tally, outcome, layer);
    tally->stats.counts[CE_COUNT_MILLISECONDS_SAVED] = milliseconds(saved);
    tally->compile.seconds_saved = ce_logged_seconds(saved);
    tally->compile.reason = reason;
    tally->compile.reuse = reuse;
    return true;
}

static void pass_through(const struct ce_context *context, const struct ce_error *cause,
                         struct tally *tally)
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

static void count_steps_and_requests(const struct ce_job *job, uint64_t *counts)
{
    CE_EACH (step, job->steps) {
        const struct ce_cost *cost = &step->action.cost;
        if (step->action.state == CE_ACTION_RAN)
            counts[cost->on_cluster ? CE_COUNT_STEPS_ON_CLUSTER : CE_COUNT_STEPS_HERE]++;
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

bool ce_compile(const struct ce_context *context, const struct ce_compile_request *request,
                struct ce_compile_reply *reply, struct ce_error *err)
{
    struct settings settings;
    const struct ce_executor *executor;
    if (!read_settings(&settings, err) || !ce_executor_open(context, &executor, err))
        return false;
    settings.keeps_nothing = request->read_only && !request->remote;
    struct ce_steps steps = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    struct ce_job job = {.context = context,
                         .arena = context->arena,
                         .host = &ce_gnu_host,
                         .executor = executor,
                         .steps = &steps,
                         .ir_use = settings.ir_use};
    struct tally tally = {.began = ce_os_ticks(),
                          .compile = {.started_ms = milliseconds(ce_os_now()), .reuse = ""}};
    struct ce_answer answer = {0};
    bool answered = prepare(&job, request, &settings, err) &&
                    answer_call(&job, &settings, &answer, &tally, err);
    bool ok = answered || (!tally.stats.counts[CE_COUNT_DIFFERENCES] && ce_os_check_interrupt(err));
    if (ok && !answered)
        pass_through(context, err, &tally);
    count_steps_and_requests(&job, tally.stats.counts);
    ce_results_close(job.results);
    ce_account_close(&job, request->words, tally.began, &tally.compile);
    if (context->home)
        ce_compile_stats_add(context, &tally.stats, ok ? &tally.compile : NULL);
    *reply = (struct ce_compile_reply){!answered, answer.messages.output, answer.messages.errors,
                                       answer.status};
    return ok;
}
