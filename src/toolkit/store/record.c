/* The record of an installed toolkit, .cudaenv/toolkit.json. */
#include "cudaenv/toolkit/toolkit.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/layout.h"

#define RECORD CE_RECORD_FOLDER "/toolkit.json"
#define FORMAT 1

/* Paths are percent-encoded, since JSON holds only UTF-8. "" stands for none. */
static const char *encoded(struct ce_arena *arena, const char *path)
{
    return ce_percent_encode(arena, path ? path : "", "/+:");
}

static const char *decoded(struct ce_arena *arena, const char *text)
{
    return *text ? ce_percent_decode(arena, text) : NULL;
}

bool ce_toolkit_write_record(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                             const char *staged, struct ce_error *err)
{
    bool adopted = ce_is_adopted(&toolkit->contents);
    json_t *archives = json_array();
    CE_EACH (archive, &toolkit->contents.archives)
        json_array_append_new(archives, json_pack("{ss ss ss ss ss sI ss sb}", "component",
                                                  archive->component, "version", archive->version,
                                                  "source", archive->source, "file", archive->file,
                                                  "variant", encoded(arena, archive->variant),
                                                  "size", (json_int_t)archive->size, "sha256",
                                                  ce_digest_hex(&archive->sha256).text,
                                                  "without_static", archive->without_static));
    const char *text = ce_json_finish(
        arena,
        json_pack("{si ss ss ss ss sb sI so}", "format", FORMAT, "source", toolkit->contents.source,
                  "root", encoded(arena, adopted ? toolkit->root : NULL), "math_root",
                  encoded(arena, toolkit->math_root), "host_compiler",
                  encoded(arena, toolkit->host_compiler), "without_static", toolkit->without_static,
                  "bytes", (json_int_t)toolkit->bytes, "archives", archives));
    return ce_write_new_file(ce_path_join(arena, staged, RECORD), text, strlen(text), err);
}

static bool parse_archive(struct ce_arena *arena, json_t *value, struct ce_archives *archives)
{
    const char *component, *version, *source, *file, *variant, *sha256;
    json_int_t size;
    int without_static;
    if (json_unpack(value, "{ss ss ss ss ss sI ss sb}", "component", &component, "version",
                    &version, "source", &source, "variant", &variant, "file", &file, "size", &size,
                    "sha256", &sha256, "without_static", &without_static) != 0)
        return false;
    struct ce_archive archive = {
        .source = ce_copy(arena, source),
        .variant = decoded(arena, variant),
        .component = ce_copy(arena, component),
        .version = ce_copy(arena, version),
        .file = ce_copy(arena, file),
        .size = (uint64_t)size,
        .without_static = without_static,
    };
    if (!ce_is_plain_word(source) || (archive.variant && !ce_is_plain_word(archive.variant)) ||
        !ce_is_plain_word(component) || !ce_digest_parse(sha256, &archive.sha256))
        return false;
    CE_PUSH(arena, archives, archive);
    return true;
}

static bool parse_record(struct ce_arena *arena, json_t *record, struct ce_toolkit *toolkit)
{
    const char *source, *root, *math_root, *compiler;
    int without_static;
    json_int_t bytes;
    json_t *archives, *archive;
    size_t index;
    if (json_unpack(record, "{ss ss ss ss sb sI so}", "source", &source, "root", &root, "math_root",
                    &math_root, "host_compiler", &compiler, "without_static", &without_static,
                    "bytes", &bytes, "archives", &archives) != 0)
        return false;
    toolkit->contents.source = ce_copy(arena, source);
    toolkit->root = *root ? decoded(arena, root) : toolkit->root;
    toolkit->math_root = decoded(arena, math_root);
    toolkit->host_compiler = decoded(arena, compiler);
    toolkit->without_static = without_static;
    toolkit->bytes = (uint64_t)bytes;
    json_array_foreach (archives, index, archive)
        if (!parse_archive(arena, archive, &toolkit->contents.archives))
            return false;
    return ce_is_plain_word(source) && toolkit->contents.archives.count;
}

static bool read_record(struct ce_arena *arena, struct ce_toolkit *toolkit, struct ce_error *err)
{
    const char *path = ce_path_join(arena, toolkit->root, RECORD);
    json_t *record = NULL;
    bool ok =
        ce_json_read_record(path, FORMAT, &record, err) &&
        (parse_record(arena, record, toolkit) || ce_fail(err, CE_INTEGRITY, "%s is damaged", path));
    json_decref(record);
    if (ok || (err->kind != CE_NOT_FOUND && err->kind != CE_INTEGRITY))
        return ok;
    err->kind = CE_INTEGRITY;
    return ce_hint(err, "run 'cudaenv install %s' to install it again",
                   ce_version_show(toolkit->contents.release).text);
}

bool ce_toolkit_open(const struct ce_context *context, const struct ce_platform *platform,
                     struct ce_version wanted, struct ce_toolkit *toolkit, struct ce_error *err)
{
    *toolkit = (struct ce_toolkit){.contents.platform = platform};
    if (!ce_toolkit_match(context, platform, wanted, &toolkit->contents.release, err))
        return false;
    toolkit->root = ce_toolkit_folder(context, platform, toolkit->contents.release);
    return read_record(context->arena, toolkit, err);
}
