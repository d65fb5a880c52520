#include "replay.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

static bool can_store(const struct ce_graph *graph)
{
    return ce_toolchain_is_unchanged(graph->job, &((const struct ce_replay *)graph)->toolchain);
}

void ce_replay_start(const struct ce_job *job, const char *scratch, const char *source,
                     struct ce_replay *replay)
{
    *replay = (struct ce_replay){.graph = {.job = job, .scratch = scratch, .can_store = can_store},
                                 .source = source,
                                 .module_id = "",
                                 .known_id = ""};
}

bool ce_replay_begin(const struct ce_job *job, const char *scratch, const char *source,
                     struct ce_replay *replay, struct ce_error *err)
{
    struct ce_graph *graph = &replay->graph;
    ce_replay_start(job, scratch, source, replay);
    if (!ce_dry_run_ask(graph, &replay->dry_run, err))
        return false;
    /* The host compiler's own temporary files then go with the folder, also after a kill. */
    ce_variables_set(job->arena, &graph->environment, "TMPDIR", scratch);
    replay->passes = CE_NEW(job->arena, struct ce_preprocessed, graph->actions.count);
    CE_EACH (action, &graph->actions) {
        if (action->tool != CE_TOOL_CUDAFE && action->tool != CE_TOOL_CICC)
            continue;
        for (size_t i = 1; source && i < action->words.count; i++)
            if (ce_equal(action->words.items[i - 1], CE_SOURCE_PATH_OPTION))
                action->words.items[i] = source;
        if (!replay->source)
            replay->source = ce_action_value(action, CE_SOURCE_PATH_OPTION);
        const struct ce_action *pass = ce_graph_writer(graph, action->inputs.items[0]);
        if (!replay->source || pass->tool != CE_TOOL_PREPROCESSOR)
            return ce_unknown_action(err);
        action->source = &replay->passes[pass - graph->actions.items];
    }
    return true;
}

bool ce_replay_run_as(const struct ce_replay *replay, struct ce_action *action,
                      struct ce_action variant, struct ce_error *err)
{
    bool ok = ce_graph_execute(&replay->graph, &variant, err);
    ce_action_take_over(action, &variant);
    return ok;
}

void ce_replay_note_fact(const struct ce_replay *replay, const struct ce_digest *key)
{
    struct ce_buf record = {0};
    ce_put_number(&record, 1);
    ce_result_put(replay->graph.job->results, key, CE_RESULT_ANYWHERE, &record);
}

struct ce_key_fields ce_replay_key_start(const struct ce_replay *replay,
                                         const struct ce_action *action, const char *kind)
{
    struct ce_key_fields key = ce_key_start(kind);
    ce_key_add_digest(&key, "NVIDIA's tools", &replay->toolchain.nvidia);
    ce_key_add_number(&key, "tool", action->tool);
    for (size_t i = 1; i < action->words.count; i++) {
        const char *option = action->words.items[i - 1], *word = action->words.items[i];
        if (ce_path_inside(word, replay->graph.scratch) || ce_equal(option, CE_SOURCE_PATH_OPTION))
            word = "";
        else if (ce_equal(option, "--orig_src_file_name"))
            word = ce_path_name(word);
        ce_key_add_text(&key, "word", word);
    }
    return key;
}
