#include "cudaenv/base/json.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

json_t *ce_json_text(const char *text)
{
    if (!text)
        return json_null();
    struct ce_arena arena = {0};
    json_t *string = json_string(ce_valid_utf8(&arena, text));
    ce_arena_free(&arena);
    return string;
}

json_t *ce_json_strings(const struct ce_strings *strings)
{
    json_t *array = json_array();
    CE_EACH (text, strings)
        json_array_append_new(array, ce_json_text(*text));
    return array;
}

static int add_to_buffer(const char *bytes, size_t size, void *buf)
{
    ce_buf_add_bytes(buf, bytes, size);
    return 0;
}

char *ce_json_finish(struct ce_arena *arena, json_t *value)
{
    struct ce_buf text = {0};
    json_dump_callback(value, add_to_buffer, &text, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    json_decref(value);
    ce_buf_add_char(&text, '\n');
    return ce_buf_finish(&text, arena);
}

bool ce_json_read_record(const char *path, int newest, json_t **record, struct ce_error *err)
{
    struct ce_buf text = {0};
    *record = NULL;
    bool ok = ce_read_file(path, 4 * CE_MIB, &text, err) &&
              ce_json_parse(ce_buf_text(&text), text.size, path, record, err);
    ce_buf_free(&text);
    if (!ok || json_integer_value(json_object_get(*record, "format")) <= newest)
        return ok;
    json_decref(*record);
    *record = NULL;
    return ce_fail_too_new(err, path);
}

bool ce_json_parse(const char *bytes, size_t size, const char *name, json_t **object,
                   struct ce_error *err)
{
    size_t mark = size < 3 ? 0 : (size_t)(ce_skip_bom(bytes) - bytes);
    json_error_t problem;
    *object = json_loadb(bytes + mark, size - mark, JSON_REJECT_DUPLICATES, &problem);
    if (!*object)
        return ce_fail(err, CE_INTEGRITY, "%s is not valid UTF-8 JSON: line %d: %s", name,
                       problem.line, problem.text);
    if (json_is_object(*object))
        return true;
    json_decref(*object);
    *object = NULL;
    return ce_fail(err, CE_INTEGRITY, "%s is not a JSON object", name);
}
