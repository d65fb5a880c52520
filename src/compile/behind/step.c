#include "step.h"

#include "compile/graph/scratch.h"
#include "compile/nvcc/cicc.h"
#include "compile/nvcc/device_ir.h"
#include "compile/nvcc/rules.h"
#include "compile/report/account.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/caller.h"

#define STUB_OPTION "--stub_file_name"

struct step {
    struct ce_replay replay;
    const struct ce_caller *caller;
    struct ce_scratch scratch;
    struct ce_action *action; /* Its words are the caller's, one for one, but for their files. */
    struct ce_preprocessed source;
};

static const char *nvccs_word(const struct step *step, const char *own)
{
    for (size_t i = 1; i < step->caller->step->count; i++)
        if (ce_equal(step->action->words.items[i], own))
            return step->caller->step->items[i];
    return own;
}

/* nvcc's files come into the scratch folder. */

static const char *own_word(const struct step *step, const char *option, const char *word)
{
    struct ce_arena *arena = step->replay.graph.job->arena;
    const char *plain = ce_os_plain_path(arena, word), *name = ce_kept_name(plain);
    if (ce_after(option, "--orig_src_") || (!name && !ce_equal(option, "-o")))
        return word;
    return name && !strchr(plain, '/')
               ? name
               : ce_path_join(arena, step->scratch.path, name ? name : "output");
}

static void add_earlier_action(struct ce_graph *graph, enum ce_tool tool, int64_t duration,
                               const char *output)
{
    struct ce_action earlier = {.tool = tool, .outcome.duration = duration};
    CE_PUSH(graph->job->arena, &earlier.outputs, output);
    CE_PUSH(graph->job->arena, &graph->actions, earlier);
}

/* The rules ask the graph what came before an action, so the input gets actions that wrote it. */
static bool declare(struct step *step, const struct ce_step_facts *facts, struct ce_error *err)
{
    struct ce_graph *graph = &step->replay.graph;
    struct ce_arena *arena = graph->job->arena;
    const struct ce_strings *given = step->caller->step;
    struct ce_action action = {.tool = step->caller->tool, .environment = &graph->environment};
    const char *input = NULL;
    CE_PUSH(arena, &action.words, given->items[0]);
    for (size_t i = 1; i < given->count; i++) {
        const char *word = own_word(step, given->items[i - 1], given->items[i]);
        CE_PUSH(arena, &action.words, word);
        if (ce_path_inside(word, graph->scratch) &&
            ce_ends_with(word, action.tool == CE_TOOL_PTXAS ? ".ptx" : ".ii"))
            input = word;
    }
    if (!input || ce_strings_has(given, "-"))
        return ce_unknown_action(err);
    add_earlier_action(graph, CE_TOOL_PREPROCESSOR, 0, input);
    if (facts->front_end_time)
        add_earlier_action(graph, CE_TOOL_CUDAFE, facts->front_end_time, input);
    if (!ce_dry_run_declare_translation(graph, &step->replay.dry_run, &action, err))
        return false;
    action.rule = ce_rule_of(&action);
    CE_PUSH(arena, &graph->actions, action);
    step->action = &graph->actions.items[graph->actions.count - 1];
    step->replay.passes = CE_NEW(arena, struct ce_preprocessed, graph->actions.count);
    step->replay.source = ce_action_value(&action, CE_SOURCE_PATH_OPTION);
    return action.tool == CE_TOOL_PTXAS ||
           (step->replay.source && step->replay.dry_run.module_id_file) || ce_unknown_action(err);
}

/* Without line markers, the tools would take their positions from the scratch file. */
static bool bring_inputs(struct step *step, struct ce_error *err)
{
    const struct ce_job *job = step->replay.graph.job;
    struct ce_action *action = step->action;
    bool ok = true;
    for (size_t i = 0; ok && i < action->inputs.count; i++) {
        const char *path = action->inputs.items[i];
        struct ce_buf bytes = {0};
        ok = ce_read_file(ce_os_plain_path(job->arena, nvccs_word(step, path)),
                          CE_PREPROCESSED_LIMIT, &bytes, err);
        if (i || action->tool == CE_TOOL_PTXAS) {
            ok = ok && ce_write_new_file(path, bytes.data, bytes.size, err);
        } else {
            action->source = &step->source;
            ok = ok &&
                 ce_preprocessed_write(job->arena, path, &job->roots, &bytes, false, &step->source,
                                       err) &&
                 (step->source.files.count ||
                  ce_fail(err, CE_UNSUPPORTED, "preprocessor output that is not recognised"));
        }
        ce_buf_free(&bytes);
    }
    return ok;
}

/* The outputs go back under nvcc's names. */

/* Puts nvcc's prefix back before the name of the file that generated code includes, and says
 * whether it found one. The name is told by its ending, since the tools of Windows may write the
 * rest in another code page. It is the last to be included, and in no marker of the user's code. */
static bool restore_include(struct ce_arena *arena, const char *temporary, const char *ending,
                            const char **code)
{
    const char *name = NULL, *kept = temporary ? ce_kept_name(temporary) : NULL;
    size_t size = 0;
    for (const char *at = *code; (at = strstr(at, "\n#include \""));) {
        at += strlen("\n#include \"");
        size_t found = strcspn(at, "\"\n");
        if (found > strlen(ending) && ce_after(at + found - strlen(ending), ending))
            name = at, size = found;
    }
    if (!name || !kept)
        return false;
    const char *own = ce_format(arena, " \"%.*s\"", (int)size, name);
    const char *theirs = ce_format(arena, " \"%.*s%s", (int)(kept - temporary), temporary, own + 2);
    struct ce_buf text = {0};
    const char *rest = *code;
    for (const char *at = rest; (at = strstr(at, own)); at += strlen(own)) {
        const char *start = at;
        while (start > *code && start[-1] != '\n')
            start--;
        if (!CE_HAS_PREFIX(start, "#include \"", "# 1 \"", "#line 1 \""))
            continue;
        ce_buf_add_bytes(&text, rest, (size_t)(at - rest));
        ce_buf_add(&text, theirs);
        rest = at + strlen(own);
    }
    ce_buf_add(&text, rest);
    *code = ce_buf_finish(&text, arena);
    return true;
}

/* cudafe++'s code includes a stub. A stub includes the fatbin, and has its own path in markers. */
static bool restore_names(struct ce_arena *arena, const struct step *step, const char *path,
                          struct ce_bytes *bytes)
{
    const struct ce_action given = {.words = *step->caller->step};
    bool is_stub = ce_ends_with(path, ".stub.c");
    if (!is_stub && !ce_ends_with(path, ".cpp"))
        return true;
    const char *code = bytes->data;
    bool ok = strlen(code) == bytes->size &&
              restore_include(
                  arena, ce_action_value(&given, is_stub ? "--include_file_name" : STUB_OPTION),
                  is_stub ? ".fatbin.c" : ".stub.c", &code);
    if (is_stub)
        code = ce_replace(
            arena, code, ce_format(arena, "\"%s\"", path),
            ce_format(arena, "\"%s\"", ce_replace(arena, nvccs_word(step, path), "\\", "\\\\")));
    *bytes = (struct ce_bytes){code, strlen(code)};
    return ok;
}

static bool deliver_outputs(const struct step *step, struct ce_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < step->action->outputs.count; i++) {
        const char *path = step->action->outputs.items[i];
        struct ce_arena arena = {0};
        struct ce_buf read = {0};
        ok = ce_read_file(path, CE_PREPROCESSED_LIMIT, &read, err);
        struct ce_bytes bytes = {ce_buf_text(&read), read.size};
        ce_os_hide_files_from_build(false);
        ok = ok && (restore_names(&arena, step, path, &bytes) || ce_unknown_action(err)) &&
             ce_os_output(ce_os_plain_path(&arena, nvccs_word(step, path)), false, bytes.data,
                          bytes.size, err);
        ce_os_hide_files_from_build(true);
        ce_buf_free(&read);
        ce_arena_free(&arena);
    }
    return ok;
}

/* The action is made by its rule. */

static bool begin(const struct ce_job *job, const struct ce_caller *caller,
                  const struct ce_step_facts *facts, struct step *step, struct ce_error *err)
{
    *step = (struct step){.caller = caller};
    if (!ce_scratch_make(job->arena, &step->scratch, err))
        return false;
    struct ce_replay *replay = &step->replay;
    ce_replay_start(job, step->scratch.path, NULL, replay);
    replay->graph.environment = ce_variables_copy(job->arena, &job->environment);
    /* A cicc that fails leaves temporary files of its own. */
    ce_variables_set(job->arena, &replay->graph.environment,
                     ce_os_traits.windows_names ? "TMP" : "TMPDIR",
                     ce_os_native_path(job->arena, step->scratch.path));
    replay->graph.asks_remote = true;
    replay->module_id = facts->module_id;
    replay->dry_run.release = caller->release;
    return declare(step, facts, err) && bring_inputs(step, err);
}

static bool make_by_rule(struct step *step, struct ce_error *err)
{
    bool ok = ce_graph_make(&step->replay.graph, step->action->tool, step->action->tool, err);
    step->action->is_abandoned = NULL;
    return ok;
}

/* A replay learns from its command's history whether the IR's key pays. Here a mark says so. */
static bool make_cicc(struct step *step, const struct ce_step_facts *facts, struct ce_error *err)
{
    struct ce_replay *replay = &step->replay;
    const struct ce_job *job = replay->graph.job;
    if (step->source.from_msvc || !ce_device_ir_is_available(replay, step->action))
        return make_by_rule(step, err);
    struct ce_key_fields fields = ce_replay_key_start(replay, step->action, "the IR pays");
    const struct ce_digest key = ce_key_finish(&fields);
    struct ce_cursor record;
    bool is_marked = ce_result_get(job->results, &key,
                                   facts->is_known_here ? CE_RESULT_LOCAL : CE_RESULT_ANYWHERE,
                                   job->arena, &record);
    replay->tries_ir = is_marked || job->ir_use == CE_IR_ALWAYS;
    if (!make_by_rule(step, err))
        return false;
    if (!is_marked && ce_device_ir_pays(replay, step->action))
        ce_replay_note_fact(replay, &key);
    return true;
}

static bool is_included(const struct ce_step_facts *facts, const char *stub)
{
    return stub && (!*facts->included_stub || ce_equal(ce_path_name(stub), facts->included_stub));
}

/* Nothing here sees whether the host compiler writes debug information or has a message. So the
 * stub that it reads always has the present lines. */
static bool make(struct step *step, const struct ce_step_facts *facts, struct ce_error *err)
{
    struct ce_action *action = step->action;
    if (action->rule != &ce_cicc_rule)
        return make_by_rule(step, err);
    return make_cicc(step, facts, err) &&
           (!ce_cicc_has_stale_stub(action) ||
            !is_included(facts, ce_action_value(action, STUB_OPTION)) ||
            ce_cicc_refresh(&step->replay, action, err));
}

static bool have_same_outputs(const struct step *reused, const struct step *fresh,
                              const struct ce_step_facts *facts)
{
    struct ce_arena arena = {0};
    struct ce_action_result first, second;
    struct ce_error ignored;
    bool same = ce_action_read_outputs(&arena, reused->action, &first, &ignored) &&
                ce_action_read_outputs(&arena, fresh->action, &second, &ignored);
    for (size_t i = 0; same && i < reused->action->outputs.count; i++) {
        const char *path = reused->action->outputs.items[i];
        /* A stub that nothing includes may have other lines. */
        if (ce_ends_with(path, ".stub.c") && !is_included(facts, path))
            continue;
        same = first.outputs[i].size == second.outputs[i].size &&
               !memcmp(first.outputs[i].data, second.outputs[i].data, first.outputs[i].size);
    }
    ce_arena_free(&arena);
    return same;
}

static bool verify(const struct step *step, const struct ce_step_facts *facts,
                   struct ce_step_answer *answer, struct ce_error *err)
{
    struct ce_job uncached = *step->replay.graph.job;
    uncached.results = NULL;
    struct step fresh;
    bool ok = begin(&uncached, step->caller, facts, &fresh, err);
    fresh.replay.known_id = step->replay.module_id;
    bool is_made = ok && make(&fresh, facts, err);
    if (is_made || (ok && fresh.action->status))
        answer->check =
            is_made && have_same_outputs(step, &fresh, facts) ? CE_STEP_AGREES : CE_STEP_DIFFERS;
    ce_scratch_remove(&fresh.scratch);
    if (answer->check != CE_STEP_DIFFERS)
        return is_made;
    ce_error_set(err, CE_INTEGRITY, "the cached output of %s for %s differs from a fresh one",
                 ce_path_name(step->action->words.items[0]), uncached.call.source);
    return ce_hint(err, "report this as a fault in cudaenv");
}

static void note_facts(const struct step *step, struct ce_step_facts *facts)
{
    const struct ce_action *action = step->action;
    const char *stub = ce_action_value(action, STUB_OPTION);
    bool is_cudafe = action->tool == CE_TOOL_CUDAFE;
    *facts = (struct ce_step_facts){.module_id = step->replay.module_id,
                                    .included_stub = is_cudafe && stub ? ce_path_name(stub) : "",
                                    .front_end_time = is_cudafe ? action->outcome.duration : 0,
                                    .is_known_here = action->state != CE_ACTION_RAN};
}

/* These are the project's files, which may explain a miss. They decide no hit. */
static struct ce_inputs projects_files(const struct step *step)
{
    const struct ce_job *job = step->replay.graph.job;
    struct ce_inputs inputs = {.program_folders = ""};
    CE_EACH (path, &step->source.files) {
        struct ce_input input = {.path = *path, .type = CE_REGULAR, .is_read = true, .program = ""};
        struct ce_error ignored;
        if ((!ce_os_is_absolute(*path) || ce_roots_find(&job->roots, *path)) &&
            !ce_roots_in_toolkit(&job->roots, *path) &&
            ce_input_digest(job, *path, &input.digest, &ignored))
            CE_PUSH(job->arena, &inputs, input);
    }
    struct ce_view view = {job->arena, job->folder, INT64_MAX, {0}};
    inputs.layout = ce_inputs_layout(job, &view, &inputs);
    ce_view_free(&view);
    return inputs;
}

static bool answer_step(struct step *step, bool verifies, int64_t began,
                        struct ce_step_facts *facts, struct ce_step_answer *answer,
                        struct ce_error *err)
{
    const struct ce_job *job = step->replay.graph.job;
    const struct ce_action *action = step->action;
    if (!ce_toolchain_inspect_nvidia(&step->replay.graph, &step->replay.toolchain, err))
        return false;
    bool is_made = make(step, facts, err);
    if (!is_made && !ce_replay_failed_for_the_code(&step->replay.graph, err))
        return false;
    *answer = (struct ce_step_answer){.state = action->state,
                                      .outcome = action->outcome,
                                      .status = action->status,
                                      .work = ce_account_work(job, began)};
    if (is_made && verifies && action->state != CE_ACTION_RAN && !verify(step, facts, answer, err))
        return false;
    if (step->caller->is_first) {
        note_facts(step, facts);
        answer->inputs = projects_files(step);
    }
    return !is_made || deliver_outputs(step, err);
}

bool ce_step_make(const struct ce_job *job, const struct ce_caller *caller, bool verifies,
                  struct ce_step_facts *facts, struct ce_step_answer *answer, struct ce_error *err)
{
    int64_t began = ce_os_ticks();
    struct step step;
    *answer = (struct ce_step_answer){0};
    bool ok = begin(job, caller, facts, &step, err) &&
              answer_step(&step, verifies, began, facts, answer, err);
    ce_scratch_remove(&step.scratch);
    return ok;
}
