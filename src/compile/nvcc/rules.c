#include "rules.h"

#include "cicc.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "module_id.h"
#include "paths.h"

#define MODULE_ID_LIMIT (64 * CE_KIB)
/* With less room than this in the scratch folder, a tool's failure may not be the code's fault. */
#define SCRATCH_MARGIN (64 * CE_MIB)

static bool run_pass(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    const struct ce_job *job = graph->job;
    if (!ce_replay_run_as(replay, action, job->host->as_pass(job->arena, action, false), err))
        return action->status ? ce_fail(err, CE_UNSUPPORTED, "an error in the preprocessor")
                              : false;
    return ce_preprocessed_read(job->arena, action->outputs.items[0], &job->roots,
                                &replay->passes[action - graph->actions.items], err);
}

static const struct ce_rule pass_rule = {.run = run_pass};

/* cudafe++ writes the module id for every cicc to read. Before CUDA 12, and where no host code is
 * compiled, the first cicc writes it. */
static bool writes_module_id(const struct ce_action *action)
{
    return ce_strings_has(&action->words, CE_GENERATE_MODULE_ID);
}

/* For -ptx, cicc keeps its id to itself. The id is then empty, and so is the action's output. */
static bool read_module_id(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    struct ce_replay *replay = (struct ce_replay *)graph;
    const char *file = replay->dry_run.module_id_file;
    if (action->tool == CE_TOOL_CICC && action->source->uses_positions)
        replay->needs_positions = true;
    return !writes_module_id(action) ||
           ((ce_type_of(file) != CE_ABSENT || ce_write_new_file(file, "", 0, err)) &&
            ce_read_text(graph->job->arena, file, MODULE_ID_LIMIT, &replay->module_id, err));
}

/* Gives cudafe++'s outputs another id without a second run, if it can. */
static bool rename_outputs(const struct ce_replay *replay, const struct ce_action *cudafe,
                           const char *id)
{
    struct ce_arena arena = {0};
    struct ce_error err;
    const char *path = ce_action_value(cudafe, "--gen_c_file_name"), *code;
    bool ok = path && ce_read_text(&arena, path, CE_PREPROCESSED_LIMIT, &code, &err) &&
              ce_module_id_rename_namespace(&arena, replay->module_id, id, &code) &&
              ce_os_output(path, false, code, strlen(code), &err);
    ce_arena_free(&arena);
    return ok;
}

/* An id that the action has made up is replaced by the known one, or else padded, so that other
 * compiles can reuse what is made with it. Without the option that asks for an id, both cudafe++
 * and cicc read it from the file. A second run of cicc is worth it only to check a result. */
static bool run_front_end(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    struct ce_arena *arena = graph->job->arena;
    const char *id = replay->known_id, *file = replay->dry_run.module_id_file;
    if (!ce_graph_execute(graph, action, err) || !read_module_id(graph, action, err))
        return false;
    if (!writes_module_id(action) || !ce_module_id_is_random(replay->module_id))
        return true;
    if (!*id && action->tool == CE_TOOL_CUDAFE)
        id = ce_module_id_padded(arena, replay->module_id);
    if (!*id || ce_equal(id, replay->module_id))
        return true;
    struct ce_action variant = ce_action_with(arena, action, CE_GENERATE_MODULE_ID, NULL);
    CE_PUSH(arena, &variant.inputs, file);
    return ce_os_output(file, false, id, strlen(id), err) &&
           ((action->tool == CE_TOOL_CUDAFE && rename_outputs(replay, action, id)) ||
            ce_replay_run_as(replay, action, variant, err));
}

/* cudafe++'s output has line markers, and an id may be meant for one object alone, so these results
 * are kept for one text and one output, on this machine. */
static struct ce_action_key key_by_text(struct ce_graph *graph, const struct ce_action *action)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    struct ce_key_fields key = ce_replay_key_start(replay, action, "front end");
    ce_key_add_text(&key, "source", replay->source);
    ce_key_add_digest(&key, "text", &action->source->text);
    ce_key_add_text(&key, "working folder", graph->job->folder);
    ce_key_add_text(&key, "output", graph->job->output);
    ce_key_add_text(&key, "module id", replay->module_id);
    return (struct ce_action_key){.is_known = true, .digest = ce_key_finish(&key)};
}

/* This is for cudafe++, and for a cicc that writes the module id. */
static const struct ce_rule front_end_rule = {
    .lookups = {{.key = key_by_text, .scope = CE_RESULT_LOCAL, .state = CE_ACTION_REUSED}},
    .run = run_front_end,
    .finish = read_module_id,
};

static void add_source_sizes(struct ce_arena *arena, struct ce_key_fields *key, const char *ptx)
{
    for (const char *at = ptx; (at = strstr(at, CE_FILE_DIRECTIVE)) && (at = strchr(at, '"'));) {
        const char *path = ce_copy_bytes(arena, at + 1, strcspn(at + 1, "\""));
        if (ce_os_is_absolute(path))
            ce_key_add_source_size(key, path);
    }
}

/* The module id is only part of some names, and ptxas treats all of one length alike. So the key
 * has a blank one. */
static struct ce_action_key key_by_ptx(struct ce_graph *graph, const struct ce_action *action)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    struct ce_key_fields key = ce_replay_key_start(replay, action, "ptxas");
    struct ce_arena arena = {0};
    struct ce_buf read = {0};
    struct ce_error ignored;
    char *blank = ce_copy(&arena, replay->module_id);
    memset(blank, '?', strlen(blank));
    bool is_known = ce_read_file(action->inputs.items[0], CE_PREPROCESSED_LIMIT, &read, &ignored);
    struct ce_bytes ptx = {ce_buf_text(&read), read.size};
    if (!ce_module_id_replace(&arena, replay->module_id, blank, &ptx))
        ce_key_add_text(&key, "module id", replay->module_id);
    const struct ce_digest digest = ce_sha256_of(ptx.data, ptx.size);
    ce_key_add_digest(&key, "PTX", &digest);
    if (action->records_positions)
        add_source_sizes(&arena, &key, ptx.data);
    ce_buf_free(&read);
    ce_arena_free(&arena);
    return (struct ce_action_key){.is_known = is_known, .digest = ce_key_finish(&key)};
}

static bool adapt_cubin(const struct ce_graph *graph, const struct ce_action *action,
                        const struct ce_action_key *key, struct ce_arena *arena,
                        struct ce_action_result *result)
{
    (void)action, (void)key;
    return ce_module_id_adapt(arena, ((const struct ce_replay *)graph)->module_id, result);
}

/* When it checks the call's output, only nvcc's own run gives its messages that file's name. */
static bool check_ptxas_messages(struct ce_graph *graph, struct ce_action *action,
                                 struct ce_error *err)
{
    const char *output = ((const struct ce_replay *)graph)->dry_run.output;
    return !output || !ce_equal(action->inputs.items[0], output) ||
           !ce_has_messages(action->outcome.messages) ||
           ce_fail(err, CE_UNSUPPORTED, "a message of ptxas about the output of -ptx");
}

static bool run_ptxas(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    bool ok = ce_graph_execute(graph, action, err);
    action->outcome.module_id = ((const struct ce_replay *)graph)->module_id;
    return check_ptxas_messages(graph, action, err) && ok;
}

static const struct ce_rule ptxas_rule = {
    .lookups = {{key_by_ptx, adapt_cubin, NULL, CE_RESULT_ANYWHERE, CE_ACTION_REUSED}},
    .run = run_ptxas,
    .finish = check_ptxas_messages,
};

/* With line information, it is told the source's name. */
static bool run_fatbinary(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    const struct ce_job *job = graph->job;
    const char *source = job->call.source;
    const struct ce_root *root = ce_roots_find(&job->roots, source);
    if (!root || !ce_paths_shares_debug(replay))
        return ce_graph_execute(graph, action, err);
    const char *name = ce_root_relative_name(job->arena, root, source);
    return ce_replay_run_as(replay, action,
                            ce_action_with(job->arena, action,
                                           ce_format(job->arena, "--ident=%s", source),
                                           ce_format(job->arena, "--ident=%s", name)),
                            err);
}

static const struct ce_rule fatbinary_rule = {.run = run_fatbinary};

/* Each cicc writes a stub, and cudafe++'s output includes one of them. */
static struct ce_action *find_stale_stub(const struct ce_replay *replay)
{
    const struct ce_action *cudafe = ce_graph_find(&replay->graph, CE_TOOL_CUDAFE);
    const char *included = cudafe ? ce_action_value(cudafe, "--stub_file_name") : NULL;
    CE_EACH (action, &replay->graph.actions) {
        const char *stub = ce_action_value(action, "--stub_file_name");
        if (included && stub && ce_equal(ce_path_name(stub), ce_path_name(included)) &&
            ce_cicc_has_stale_stub(action))
            return action;
    }
    return NULL;
}

/* A stale stub serves unless the compiler has something to say about it. */
static bool run_host_compiler(struct ce_graph *graph, struct ce_action *action,
                              struct ce_error *err)
{
    struct ce_replay *replay = (struct ce_replay *)graph;
    const struct ce_job *job = graph->job;
    const struct ce_hidden_folders hidden = ce_paths_to_hide(replay);
    const struct ce_action variant = job->host->hiding_folders(graph, action, &hidden);
    struct ce_action *stale = find_stale_stub(replay);
    if (stale && !action->records_positions) {
        bool ok =
            ce_paths_mark_stale(job, stale, err) && ce_replay_run_as(replay, action, variant, err);
        if ((!ok && err->kind != CE_FAILED) || !ce_paths_show_stale(action->outcome.messages))
            return ok;
    }
    return (!stale || ce_cicc_refresh(replay, stale, err)) &&
           ce_replay_run_as(replay, action, variant, err);
}

static const struct ce_rule host_rule = {.run = run_host_compiler};

const struct ce_rule *ce_rule_of(const struct ce_action *action)
{
    static const struct ce_rule *const rules[] = {
        [CE_TOOL_PREPROCESSOR] = &pass_rule,   [CE_TOOL_CUDAFE] = &front_end_rule,
        [CE_TOOL_CICC] = &ce_cicc_rule,        [CE_TOOL_PTXAS] = &ptxas_rule,
        [CE_TOOL_FATBINARY] = &fatbinary_rule, [CE_TOOL_HOST_COMPILER] = &host_rule,
    };
    return action->tool == CE_TOOL_CICC && writes_module_id(action) ? &front_end_rule
                                                                    : rules[action->tool];
}

bool ce_replay_preprocess(struct ce_replay *replay, struct ce_answer *answer, struct ce_error *err)
{
    struct ce_graph *graph = &replay->graph;
    const struct ce_job *job = graph->job;
    CE_EACH (action, &graph->actions)
        action->rule = ce_rule_of(action);
    if (!ce_graph_make(graph, CE_TOOL_PREPROCESSOR, CE_TOOL_PREPROCESSOR, err))
        return false;
    *answer = (struct ce_answer){0};
    for (size_t i = 0; job->call.dependencies.file && i < graph->actions.count; i++)
        ce_dependencies_add(job->arena, &job->call, &replay->passes[i], &answer->dependencies);
    return true;
}

bool ce_replay_failed_for_the_code(const struct ce_graph *graph, struct ce_error *err)
{
    const struct ce_action *failure = ce_graph_failure(graph);
    uint64_t room = 0;
    if (!failure || err->kind != CE_FAILED || !ce_os_free_space(graph->scratch, &room, err))
        return false;
    /* On Windows, the tools report errors on standard output. */
    const struct ce_messages said = failure->outcome.messages;
    if (room < SCRATCH_MARGIN || !(strstr(said.errors, "error") || strstr(said.output, "error")))
        return ce_fail(err, CE_UNSUPPORTED, "a step that failed for no clear reason");
    return true;
}

static bool answer_with_error(const struct ce_graph *graph, struct ce_answer *answer,
                              struct ce_error *err)
{
    if (!ce_replay_failed_for_the_code(graph, err))
        return false;
    answer->messages = ce_graph_messages(graph);
    /* With --threads, nvcc does not pass the tool's status on. */
    answer->status = graph->job->call.threads == 1 ? ce_graph_failure(graph)->status : 255;
    return true;
}

bool ce_replay_finish(struct ce_replay *replay, struct ce_answer *answer, struct ce_error *err)
{
    struct ce_graph *graph = &replay->graph;
    if (!ce_graph_make(graph, CE_TOOL_CUDAFE, CE_TOOL_HOST_COMPILER, err))
        return answer_with_error(graph, answer, err);
    struct ce_compile_result *result = &answer->result;
    struct ce_buf output = {0};
    bool ok = ce_read_file(replay->dry_run.output, CE_PREPROCESSED_LIMIT, &output, err);
    answer->messages = ce_graph_messages(graph);
    *result = (struct ce_compile_result){.output.size = output.size,
                                         .messages = answer->messages,
                                         .source = replay->source,
                                         .module_id = replay->module_id};
    result->output.data = ce_buf_finish(&output, graph->job->arena);
    CE_EACH (action, &graph->actions) {
        result->duration += action->outcome.duration;
        result->messages_have_positions |=
            action->tool != CE_TOOL_PTXAS && ce_has_messages(action->outcome.messages);
    }
    return ok;
}
