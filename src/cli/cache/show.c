#include "common.h"

#include "cudaenv/core/text.h"

#include <inttypes.h>

static const char *printable(struct ce_arena *arena, const char *name)
{
    struct ce_buf text = {0};
    for (; *name; name++)
        ce_buf_add_char(&text, (char)((unsigned char)*name < ' ' ? '?' : *name));
    return ce_buf_finish(&text, arena);
}

static json_t *show_files(struct invocation *cli, const struct ce_entry_details *shown)
{
    json_t *contents = json_array();
    CE_EACH (file, &shown->files) {
        cli_print(cli, "%-8s %04o %12" PRIu64 "  %s%s%s", file->type, file->mode, file->size,
                  printable(cli->arena, file->path), file->target ? " -> " : "",
                  file->target ? printable(cli->arena, file->target) : "");
        if (cli->json)
            json_array_append_new(
                contents, json_pack("{so ss si sI so}", "path", ce_json_text(file->path), "type",
                                    file->type, "mode", (int)file->mode, "size",
                                    (json_int_t)file->size, "target", ce_json_text(file->target)));
    }
    return contents;
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_cache *cache;
    struct ce_entry_details shown;
    const char *key;
    if (!cli_key(cli, &key, err) || !cli_cache(cli, &cache, err) ||
        !ce_cache_show(cache, key, &shown, err))
        return false;
    cli_print(cli,
              "Key:    %s\nSaved:  %s UTC\nPaths:  %s\nFiles:  %" PRIu64
              ", %s, stored in %s\nInputs: %zu",
              key, show_time(cli->arena, shown.entry.created),
              printable(cli->arena, ce_join(cli->arena, &shown.paths, ", ")), shown.entry.files,
              ce_format_size(cli->arena, shown.entry.bytes),
              ce_format_size(cli->arena, shown.entry.stored), shown.inputs);
    if (shown.signer)
        cli_print(cli, "Signer: %s", shown.signer);
    json_t *result = entry_json(&shown.entry);
    json_object_del(result, "used");
    json_object_update_new(result, json_pack("{so so sI}", "signer", ce_json_text(shown.signer),
                                             "paths", ce_json_strings(&shown.paths), "inputs",
                                             (json_int_t)shown.inputs));
    if (cli_has(cli, "files"))
        json_object_set_new(result, "contents", show_files(cli, &shown));
    cli_answer(cli, result);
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
