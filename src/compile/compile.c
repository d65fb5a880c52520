#include "cudaenv/compile/compile.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/core/text.h"
#include "graph/steps.h"
#include "inputs/toolchain.h"
#include "report/account.h"
#include "settings.h"
#include "source/preprocessed.h"
#include "tally.h"
#include "tokens.h"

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
                    const struct ce_compile_settings *settings, struct ce_error *err)
{
    struct ce_arena *arena = job->arena;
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

static bool answer_call(const struct ce_job *job, const struct ce_compile_settings *settings,
                        struct ce_answer *answer, struct ce_tally *tally, struct ce_error *err)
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
    bool reused_cicc = false;
    CE_EACH (step, job->steps)
        reused_cicc |= step->action.tool == CE_TOOL_CICC && step->action.state != CE_ACTION_RAN;
    const char *words = ce_tally_call(tally, layer, saved, answer->result.duration, reused_cicc);
    ce_log(job->context, CE_DETAIL, "%s was %s%s%s%s%s", job->call.source, words,
           *reason ? ": " : "", reason, *reuse ? "; " : "", reuse);
    tally->compile.reason = reason;
    tally->compile.reuse = reuse;
    return true;
}

bool ce_compile(const struct ce_context *context, const struct ce_compile_request *request,
                struct ce_compile_reply *reply, struct ce_error *err)
{
    struct ce_compile_settings settings;
    struct ce_job job;
    if (!ce_job_begin(context, &settings, &job, err))
        return false;
    settings.keeps_nothing = request->read_only && !request->remote;
    struct ce_tally tally = ce_tally_begin();
    struct ce_answer answer = {0};
    bool answered = prepare(&job, request, &settings, err) &&
                    answer_call(&job, &settings, &answer, &tally, err);
    bool ok = answered || (!tally.stats.counts[CE_COUNT_DIFFERENCES] && ce_os_check_interrupt(err));
    if (ok && !answered)
        ce_tally_passed_through(context, err, &tally);
    ce_tally_steps_and_requests(&job, &tally);
    ce_results_close(job.results);
    ce_account_close(&job, request->words, tally.began, &tally.compile);
    if (context->home)
        ce_compile_stats_add(context, &tally.stats, ok ? &tally.compile : NULL);
    *reply = (struct ce_compile_reply){!answered, answer.messages.output, answer.messages.errors,
                                       answer.status};
    return ok;
}
