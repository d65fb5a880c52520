#include "account.h"

#include "compile/graph/steps.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

double ce_logged_seconds(int64_t time)
{
    int64_t units = CE_MAX(time, 0) / (CE_SECOND / 10000);
    return (double)units / 10000;
}

static bool ran(const struct ce_step *step)
{
    return step->action.state == CE_ACTION_RAN;
}

int64_t ce_account_work(const struct ce_job *job, int64_t began)
{
    /* The steps are in the order of their ends, so a walk from the last finds every gap. */
    int64_t work = 0, accounted_from = ce_os_ticks();
    for (size_t i = job->steps->count; i--;) {
        const struct ce_step *step = &job->steps->items[i];
        if (!ran(step))
            continue;
        work += step->action.outcome.duration + CE_MAX(accounted_from - step->ended, 0);
        accounted_from = CE_MIN(accounted_from, step->started);
    }
    return work + accounted_from - began;
}

static const char *name_of(const struct ce_action *action)
{
    const char *const *words = action->words.items;
    const size_t count = action->words.count;
    if (action->tool == CE_TOOL_PREPROCESSOR)
        return "preprocessor";
    if (action->tool == CE_TOOL_HOST_COMPILER)
        return "host compiler";
    if (action->tool == CE_TOOL_CICC && count > 2 && ce_equal(words[count - 2], "-lto") &&
        ce_equal(words[count - 1], "-O0"))
        return "cicc front end";
    return ce_path_name(words[0]);
}

static const char *target_of(struct ce_arena *arena, const struct ce_action *action)
{
    const char *target = action->tool == CE_TOOL_CICC ? ce_action_value(action, "-arch") : NULL;
    CE_EACH (word, &action->words) {
        const char *macro = ce_after(*word, "-D__CUDA_ARCH__=");
        uint64_t number;
        if (!target && action->tool == CE_TOOL_PTXAS)
            target = ce_after(*word, "-arch=");
        if (!target && action->tool == CE_TOOL_PREPROCESSOR && macro &&
            ce_parse_u64(macro, &number))
            target = ce_format(arena, "compute_%ju", (uintmax_t)(number / 10));
    }
    return target ? ce_format(arena, "%.32s", target) : "";
}

const char *ce_account_failure(const struct ce_job *job)
{
    const char *name = "a step";
    CE_EACH (step, job->steps)
        if (step->action.status)
            name = name_of(&step->action);
    return ce_format(job->arena, "%s failed", name);
}

static struct ce_logged_step logged_step(struct ce_arena *arena, const struct ce_step *step,
                                         int64_t began)
{
    const struct ce_action *action = &step->action;
    return (struct ce_logged_step){
        .name = name_of(action),
        .target = target_of(arena, action),
        .reused = !ran(step),
        .on_cluster = action->cost.on_cluster,
        .start = ce_logged_seconds(step->started - began),
        .seconds = ce_logged_seconds(step->ended - step->started),
        .waited_for_core = ce_logged_seconds(action->cost.waited_for_core),
        .waited_for_memory = ce_logged_seconds(action->cost.waited_for_memory),
        .cpu_seconds = ce_logged_seconds(action->cost.cpu_time),
        .seconds_saved = ran(step) ? 0 : ce_logged_seconds(action->outcome.duration),
        .peak_memory = action->cost.peak_memory,
    };
}

/* A step is named with its architecture only where another of its tool fared differently. */
static const char *list_steps(struct ce_arena *arena, const struct ce_logged_compile *compile,
                              bool reused)
{
    struct ce_strings names = {0};
    CE_EACH (step, &compile->steps) {
        const char *name = step->name;
        bool is_mixed = false;
        CE_EACH (other, &compile->steps)
            is_mixed |= other->reused != step->reused && ce_equal(other->name, name);
        if (is_mixed && *step->target)
            name = ce_format(arena, "%s for %s", name, step->target);
        if (step->reused == reused)
            ce_strings_add_once(arena, &names, name);
    }
    return ce_join(arena, &names, ", ");
}

static const char *describe_reuse(struct ce_arena *arena, const struct ce_logged_compile *compile)
{
    const char *reused = list_steps(arena, compile, true), *run = list_steps(arena, compile, false);
    return *reused ? ce_format(arena, "reused %s%s%s", reused, *run ? "; ran " : "", run) : "";
}

const char *ce_account_reuse(const struct ce_job *job)
{
    struct ce_logged_compile compile = {0};
    CE_EACH (step, job->steps)
        CE_PUSH(job->arena, &compile.steps, logged_step(job->arena, step, 0));
    return describe_reuse(job->arena, &compile);
}

struct ce_logged_compile ce_account_join(struct ce_arena *arena, const struct ce_compile_log *parts)
{
    const struct ce_logged_compile *first = &parts->items[0];
    struct ce_logged_compile whole = {.source = first->source,
                                      .output = first->output,
                                      .reason = first->reason,
                                      .started_ms = first->started_ms};
    CE_EACH (part, parts) {
        double start =
            (double)(CE_MAX(part->started_ms, whole.started_ms) - whole.started_ms) / 1000;
        CE_EACH (step, &part->steps) {
            CE_PUSH(arena, &whole.steps, *step);
            whole.steps.items[whole.steps.count - 1].start += start;
        }
        whole.seconds = CE_MAX(whole.seconds, start + part->seconds);
        whole.seconds_saved += part->seconds_saved;
        whole.peak_memory = CE_MAX(whole.peak_memory, part->peak_memory);
    }
    whole.reuse = describe_reuse(arena, &whole);
    return whole;
}

/* In a call that was not understood, any word may be an option's value. So only one that names a
 * source which exists is taken for the source. */
static const char *guess_source(const struct ce_strings *words)
{
    static const char *const endings[] = {".cu", ".cpp", ".cc", ".cxx", ".c", ".ptx"};
    for (size_t i = 0; i < CE_COUNT(endings); i++)
        CE_EACH (word, words)
            if (ce_ends_with(*word, endings[i]) && ce_type_of(*word) == CE_REGULAR)
                return *word;
    return NULL;
}

static const char *guess_output(const struct ce_strings *words)
{
    for (size_t i = 1; i < words->count; i++)
        if (ce_equal(words->items[i - 1], "-o"))
            return words->items[i];
    return NULL;
}

static const char *absolute(struct ce_arena *arena, const char *path)
{
    struct ce_error ignored;
    return path && ce_absolute_path(arena, path, &path, &ignored) ? path : "";
}

void ce_account_close(const struct ce_job *job, const struct ce_strings *words, int64_t began,
                      struct ce_logged_compile *compile)
{
    struct ce_arena *arena = job->arena;
    compile->source = absolute(arena, job->output ? job->call.source : guess_source(words));
    compile->output = job->output ? job->output : absolute(arena, guess_output(words));
    compile->seconds = ce_logged_seconds(ce_os_ticks() - began);
    CE_EACH (step, job->steps) {
        CE_PUSH(arena, &compile->steps, logged_step(arena, step, began));
        compile->peak_memory = CE_MAX(compile->peak_memory, step->action.cost.peak_memory);
    }
}
