#include "caches.h"

#include "cudaenv/text.h"

#include <inttypes.h>

static const char *printable(struct ce_arena *arena, const char *name)
{
    struct ce_buf text = {0};
    for (; *name; name++)
        ce_buf_add_char(&text, (char)((unsigned char)*name < ' ' ? '?' : *name));
    return ce_buf_finish(&text, arena);
}

static json_t *show_files(struct call *call, const struct ce_shown *shown)
{
    json_t *contents = json_array();
    CE_EACH (file, &shown->files) {
        call_print(call, "%-8s %04o %12" PRIu64 "  %s%s%s", file->type, file->mode, file->size,
                   printable(call->arena, file->path), file->target ? " -> " : "",
                   file->target ? printable(call->arena, file->target) : "");
        if (call->json)
            json_array_append_new(
                contents, json_pack("{so ss si sI so}", "path", ce_json_text(file->path), "type",
                                    file->type, "mode", (int)file->mode, "size",
                                    (json_int_t)file->size, "target", ce_json_text(file->target)));
    }
    return contents;
}

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_cache *cache;
    struct ce_shown shown;
    const char *key;
    if (!call_key(call, &key, err) || !call_cache(call, &cache, err) ||
        !ce_cache_show(cache, key, &shown, err))
        return false;
    call_print(call,
               "Key:    %s\nSaved:  %s UTC\nPaths:  %s\nFiles:  %" PRIu64
               ", %s, stored in %s\nInputs: %zu",
               key, show_time(call->arena, shown.entry.created),
               printable(call->arena, ce_join(call->arena, &shown.paths, ", ")), shown.entry.files,
               ce_format_size(call->arena, shown.entry.bytes),
               ce_format_size(call->arena, shown.entry.stored), shown.inputs);
    json_t *result = entry_json(&shown.entry);
    json_object_del(result, "used");
    json_object_update_new(result, json_pack("{so sI}", "paths", ce_json_strings(&shown.paths),
                                             "inputs", (json_int_t)shown.inputs));
    if (call_has(call, "files"))
        json_object_set_new(result, "contents", show_files(call, &shown));
    call_answer(call, result);
    return true;
}

const struct command command_cache_show = {
    .name = "cache show",
    .usage = "KEY",
    .summary = "Describe an entry",
    .examples = "cudaenv cache show llvm-17 --files",
    .options = CACHE_OPTIONS(&key_option, OPTION("files", .help = "list every file")),
    .most_arguments = 1,
    .run = run,
};
