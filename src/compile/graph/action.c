#include "action.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#include <assert.h>

#define OUTPUT_SIZE_LIMIT CE_GIB
/* A stub names its own path in its line markers. In a result, this stands for that path. */
#define OWN_PATH "\"<this stub>\""

bool ce_action_is_wanted(const struct ce_action *action, struct ce_error *err)
{
    if (action->is_abandoned && *action->is_abandoned)
        return ce_fail(err, CE_INTERRUPTED, "an earlier step has failed");
    return ce_os_check_interrupt(err);
}

const char *ce_action_value(const struct ce_action *action, const char *option)
{
    for (size_t i = 1; i + 1 < action->words.count; i++)
        if (ce_equal(action->words.items[i], option))
            return action->words.items[i + 1];
    return NULL;
}

static struct ce_strings words_with(struct ce_arena *arena, const struct ce_strings *words,
                                    const char *from, const char *to)
{
    struct ce_strings changed = {0};
    CE_EACH (word, words)
        if (!ce_equal(*word, from) || to)
            CE_PUSH(arena, &changed, ce_equal(*word, from) ? to : *word);
    return changed;
}

struct ce_action ce_action_with(struct ce_arena *arena, const struct ce_action *action,
                                const char *from, const char *to)
{
    struct ce_action variant = *action;
    variant.words = words_with(arena, &action->words, from, to);
    variant.inputs = words_with(arena, &action->inputs, from, to);
    variant.outputs = words_with(arena, &action->outputs, from, to);
    return variant;
}

void ce_action_take_over(struct ce_action *action, const struct ce_action *variant)
{
    action->state = variant->state;
    action->status = variant->status;
    action->outcome = variant->outcome;
    action->cost = variant->cost;
}

/* The stub is the only C among the outputs that are kept. */
static bool is_stub(const char *path)
{
    return ce_ends_with(path, ".c");
}

static struct ce_bytes with_replaced(struct ce_arena *arena, struct ce_bytes bytes,
                                     const char *from, const char *to)
{
    const char *text = ce_replace(arena, ce_copy_bytes(arena, bytes.data, bytes.size), from, to);
    return (struct ce_bytes){text, strlen(text)};
}

bool ce_action_read_outputs(struct ce_arena *arena, const struct ce_action *action,
                            struct ce_action_result *result, struct ce_error *err)
{
    assert(action->outputs.count <= CE_OUTPUT_LIMIT);
    *result = (struct ce_action_result){.outcome = action->outcome};
    for (size_t i = 0; i < action->outputs.count; i++) {
        const char *path = action->outputs.items[i];
        struct ce_bytes *output = &result->outputs[i];
        struct ce_buf bytes = {0};
        bool ok = ce_read_file(path, OUTPUT_SIZE_LIMIT, &bytes, err);
        output->size = bytes.size;
        output->data = ce_buf_finish(&bytes, arena);
        if (!ok)
            return false;
        if (is_stub(path))
            *output = with_replaced(arena, *output, ce_format(arena, "\"%s\"", path), OWN_PATH);
    }
    return true;
}

bool ce_action_write_outputs(struct ce_arena *arena, const struct ce_action *action,
                             const struct ce_action_result *result, struct ce_error *err)
{
    assert(action->outputs.count <= CE_OUTPUT_LIMIT);
    for (size_t i = 0; i < action->outputs.count; i++) {
        const char *path = action->outputs.items[i];
        struct ce_bytes bytes = result->outputs[i];
        if (is_stub(path))
            bytes = with_replaced(arena, bytes, OWN_PATH, ce_format(arena, "\"%s\"", path));
        if (!ce_os_output(path, false, bytes.data, bytes.size, err))
            return false;
    }
    return true;
}
