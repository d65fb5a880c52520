#include "records.h"

#include <string.h>

const char *ce_bytes_find(struct ce_bytes bytes, const char *text)
{
    const char *at = bytes.data, *end = at + bytes.size;
    size_t size = strlen(text);
    for (; at && (at = memchr(at, *text, (size_t)(end - at))); at++)
        if ((size_t)(end - at) >= size && !memcmp(at, text, size))
            return at;
    return NULL;
}

static void put_bytes(struct ce_buf *record, struct ce_bytes bytes)
{
    ce_put_number(record, bytes.size);
    ce_buf_add_bytes(record, bytes.size ? bytes.data : "", bytes.size);
}

static struct ce_bytes take_bytes(struct ce_cursor *record)
{
    size_t size = (size_t)ce_take_number(record, ce_cursor_left(record));
    const char *data = ce_take_bytes(record, size);
    return data ? (struct ce_bytes){data, size} : (struct ce_bytes){"", 0};
}

/* Text is stored with its NUL, so that the thousands of paths in a candidate need no copy. */
static void put_text(struct ce_buf *record, const char *text)
{
    put_bytes(record, (struct ce_bytes){text, strlen(text) + 1});
}

static const char *take_text(struct ce_cursor *record)
{
    struct ce_bytes bytes = take_bytes(record);
    record->bad |= !bytes.size || bytes.data[bytes.size - 1];
    return record->bad ? "" : bytes.data;
}

static bool take_flag(struct ce_cursor *record)
{
    return ce_take_number(record, 1);
}

/* Every item takes at least a byte, which bounds what a damaged count can cost. */
static size_t take_count(struct ce_cursor *record)
{
    return (size_t)ce_take_number(record, ce_cursor_left(record));
}

static bool is_whole(const struct ce_cursor *record)
{
    return !record->bad && !ce_cursor_left(record);
}

static void put_messages(struct ce_buf *record, struct ce_messages messages)
{
    put_text(record, messages.output);
    put_text(record, messages.errors);
}

static struct ce_messages take_messages(struct ce_cursor *record)
{
    struct ce_messages messages;
    messages.output = take_text(record);
    messages.errors = take_text(record);
    return messages;
}

void ce_compile_result_encode(struct ce_buf *record, const struct ce_compile_result *result)
{
    put_bytes(record, result->output);
    put_messages(record, result->messages);
    ce_put_number(record, result->messages_have_positions);
    put_text(record, result->source);
    put_text(record, result->module_id);
    ce_put_number(record, (uint64_t)result->duration);
}

bool ce_compile_result_decode(struct ce_cursor *record, struct ce_compile_result *result)
{
    result->output = take_bytes(record);
    result->messages = take_messages(record);
    result->messages_have_positions = take_flag(record);
    result->source = take_text(record);
    result->module_id = take_text(record);
    result->duration = (int64_t)ce_take_number(record, INT64_MAX >> 8);
    return is_whole(record);
}

void ce_action_result_encode(struct ce_buf *record, const struct ce_action_result *result)
{
    for (size_t i = 0; i < CE_OUTPUT_LIMIT; i++)
        put_bytes(record, result->outputs[i]);
    put_messages(record, result->outcome.messages);
    ce_put_number(record, (uint64_t)result->outcome.duration);
    ce_put_digest(record, &result->outcome.positions);
    put_text(record, result->outcome.module_id);
}

bool ce_action_result_decode(struct ce_cursor *record, struct ce_action_result *result)
{
    for (size_t i = 0; i < CE_OUTPUT_LIMIT; i++)
        result->outputs[i] = take_bytes(record);
    result->outcome.messages = take_messages(record);
    result->outcome.duration = (int64_t)ce_take_number(record, INT64_MAX >> 8);
    result->outcome.positions = ce_take_digest(record);
    result->outcome.module_id = take_text(record);
    return is_whole(record);
}

struct ce_bytes ce_candidate_encode(struct ce_arena *arena, const struct ce_roots *roots,
                                    const struct ce_candidate *candidate)
{
    struct ce_buf record = {0};
    ce_put_number(&record, candidate->binding);
    ce_put_digest(&record, &candidate->bound_paths);
    put_text(&record, candidate->locale);
    ce_put_digest(&record, &candidate->result_key);
    put_text(&record, ce_roots_abstract_text(arena, roots, candidate->messages.output));
    put_text(&record, ce_roots_abstract_text(arena, roots, candidate->messages.errors));
    ce_put_number(&record, candidate->dependencies.count);
    CE_EACH (path, &candidate->dependencies)
        put_text(&record, ce_roots_abstract_path(arena, roots, *path));
    put_text(&record, ce_roots_abstract_text(arena, roots, candidate->inputs.program_folders));
    ce_put_digest(&record, &candidate->inputs.layout);
    ce_put_number(&record, candidate->inputs.count);
    CE_EACH (input, &candidate->inputs) {
        put_text(&record, ce_roots_abstract_path(arena, roots, input->path));
        put_text(&record, ce_roots_abstract_path(arena, roots, input->program));
        ce_put_number(&record, input->type);
        ce_put_number(&record, input->is_system_header);
        ce_put_number(&record, input->is_search_folder);
        ce_put_number(&record, input->is_read);
        if (input->is_read)
            ce_put_digest(&record, &input->digest);
    }
    size_t size = record.size;
    return (struct ce_bytes){ce_buf_finish(&record, arena), size};
}

static const char *take_expanded(struct ce_arena *arena, const struct ce_roots *roots,
                                 struct ce_cursor *record)
{
    return ce_roots_expand(arena, roots, take_text(record));
}

bool ce_candidate_decode(struct ce_arena *arena, const struct ce_roots *roots,
                         struct ce_bytes encoded, struct ce_candidate *candidate)
{
    struct ce_cursor record = ce_cursor_over(encoded.data, encoded.size);
    *candidate = (struct ce_candidate){0};
    candidate->binding = ce_take_number(&record, UINT64_MAX);
    candidate->bound_paths = ce_take_digest(&record);
    candidate->locale = take_text(&record);
    candidate->result_key = ce_take_digest(&record);
    candidate->messages.output = take_expanded(arena, roots, &record);
    candidate->messages.errors = take_expanded(arena, roots, &record);
    for (size_t left = take_count(&record); left && !record.bad; left--)
        CE_PUSH(arena, &candidate->dependencies, take_expanded(arena, roots, &record));
    candidate->inputs.program_folders = take_expanded(arena, roots, &record);
    candidate->inputs.layout = ce_take_digest(&record);
    for (size_t left = take_count(&record); left && !record.bad; left--) {
        struct ce_input input = {.path = take_expanded(arena, roots, &record)};
        input.program = take_expanded(arena, roots, &record);
        input.type = (enum ce_file_type)ce_take_number(&record, CE_SPECIAL);
        input.is_system_header = take_flag(&record);
        input.is_search_folder = take_flag(&record);
        input.is_read = take_flag(&record);
        if (input.is_read)
            input.digest = ce_take_digest(&record);
        CE_PUSH(arena, &candidate->inputs, input);
    }
    return is_whole(&record);
}

void ce_history_encode(struct ce_buf *record, const struct ce_history *history)
{
    size_t count = CE_MIN(history->candidates.count, CE_CANDIDATE_LIMIT);
    ce_put_number(record, history->ir_pays);
    ce_put_number(record, count);
    for (size_t i = 0; i < count; i++)
        put_bytes(record, history->candidates.items[i]);
}

bool ce_history_decode(struct ce_arena *arena, struct ce_cursor *record, struct ce_history *history)
{
    *history = (struct ce_history){.ir_pays = take_flag(record)};
    for (uint64_t left = ce_take_number(record, CE_CANDIDATE_LIMIT); left; left--)
        CE_PUSH(arena, &history->candidates, take_bytes(record));
    return is_whole(record);
}
