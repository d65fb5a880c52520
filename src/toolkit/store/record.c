#include "record.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/store.h"

/* Format 1 has no additions and no subsets. */
#define FORMAT 2
/* This rises when trees are made differently, so that older trees can be brought up to date. */
#define LAYOUT 3

/* Paths are percent-encoded, since JSON holds only UTF-8. "" stands for none. */
static const char *encoded(struct ce_arena *arena, const char *path)
{
    return ce_percent_encode(arena, path ? path : "", "/+:");
}

static const char *decoded(struct ce_arena *arena, const char *text)
{
    return *text ? ce_percent_decode(arena, text) : NULL;
}

static json_t *archives_json(struct ce_arena *arena, const struct ce_archives *archives)
{
    json_t *list = json_array();
    CE_EACH (archive, archives)
        json_array_append_new(
            list,
            json_pack("{ss ss ss ss ss sI ss sb ss}", "component", archive->component, "version",
                      archive->version, "source", archive->source, "file", archive->file, "variant",
                      encoded(arena, archive->variant), "size", (json_int_t)archive->size, "sha256",
                      ce_digest_hex(&archive->sha256).text, "without_static",
                      archive->without_static, "subset", ce_subset_name(archive->subset)));
    return list;
}

static json_t *part_json(struct ce_arena *arena, const struct ce_release_contents *part)
{
    return json_pack("{ss ss so}", "platform", part->platform->name, "source", part->source,
                     "archives", archives_json(arena, &part->archives));
}

bool ce_record_write(struct ce_arena *arena, const struct ce_toolkit *toolkit, const char *staged,
                     struct ce_error *err)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    json_t *additions = json_array();
    CE_EACH (addition, &toolkit->additions)
        json_array_append_new(additions, part_json(arena, addition));
    json_t *record = json_pack("{si si ss ss ss ss sb sI}", "format", FORMAT, "layout", LAYOUT,
                               "release", ce_version_show(contents->release).text, "root",
                               encoded(arena, ce_is_adopted(contents) ? toolkit->root : NULL),
                               "math_root", encoded(arena, toolkit->math_root), "host_compiler",
                               encoded(arena, toolkit->host_compiler), "without_static",
                               toolkit->without_static, "bytes", (json_int_t)toolkit->bytes);
    json_object_update_new(record, part_json(arena, contents));
    json_object_set_new(record, "additions", additions);
    const char *text = ce_json_finish(arena, record);
    return ce_write_new_file(ce_path_join(arena, staged, CE_RECORD_FILE), text, strlen(text), err);
}

static bool parse_archive(struct ce_arena *arena, json_t *value, struct ce_archives *archives)
{
    const char *component, *version, *source, *file, *variant, *sha256, *subset = "";
    json_int_t size;
    int without_static;
    if (json_unpack(value, "{ss ss ss ss ss sI ss sb s?s}", "component", &component, "version",
                    &version, "source", &source, "variant", &variant, "file", &file, "size", &size,
                    "sha256", &sha256, "without_static", &without_static, "subset", &subset) != 0)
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
        !ce_is_plain_word(component) || !ce_digest_parse(sha256, &archive.sha256) ||
        !ce_subset_parse(subset, &archive.subset))
        return false;
    CE_PUSH(arena, archives, archive);
    return true;
}

static bool parse_part(struct ce_arena *arena, json_t *value, struct ce_release_contents *part)
{
    const char *source, *platform = "";
    json_t *archives, *archive;
    struct ce_error ignored;
    size_t index;
    if (json_unpack(value, "{ss so s?s}", "source", &source, "archives", &archives, "platform",
                    &platform) != 0)
        return false;
    if (!part->platform && !ce_platform_find(platform, &part->platform, &ignored))
        return false;
    part->source = ce_copy(arena, source);
    json_array_foreach (archives, index, archive)
        if (!parse_archive(arena, archive, &part->archives))
            return false;
    return ce_is_plain_word(source) && part->archives.count;
}

static bool parse_record(struct ce_arena *arena, json_t *record, struct ce_toolkit *toolkit)
{
    const char *root, *math_root, *compiler, *release = "";
    int without_static, layout = 1;
    json_int_t bytes;
    json_t *addition;
    size_t index;
    if (json_unpack(record, "{ss ss ss sb sI s?i s?s}", "root", &root, "math_root", &math_root,
                    "host_compiler", &compiler, "without_static", &without_static, "bytes", &bytes,
                    "layout", &layout, "release", &release) != 0)
        return false;
    if (!toolkit->contents.platform && !ce_release_parse(release, &toolkit->contents.release))
        return false;
    if (!parse_part(arena, record, &toolkit->contents))
        return false;
    if (*root)
        toolkit->root = decoded(arena, root);
    toolkit->math_root = decoded(arena, math_root);
    toolkit->host_compiler = decoded(arena, compiler);
    toolkit->without_static = without_static;
    toolkit->old_layout = layout < LAYOUT && !ce_is_adopted(&toolkit->contents);
    toolkit->bytes = (uint64_t)bytes;
    json_array_foreach (json_object_get(record, "additions"), index, addition) {
        struct ce_release_contents part = {.release = toolkit->contents.release};
        if (!parse_part(arena, addition, &part) || !part.platform->target)
            return false;
        CE_PUSH(arena, &toolkit->additions, part);
    }
    return true;
}

bool ce_record_read(struct ce_arena *arena, const char *folder, struct ce_toolkit *toolkit,
                    struct ce_error *err)
{
    const char *path = ce_path_join(arena, folder, CE_RECORD_FILE);
    json_t *record = NULL;
    toolkit->root = folder;
    bool ok =
        ce_json_read_record(path, FORMAT, &record, err) &&
        (parse_record(arena, record, toolkit) || ce_fail(err, CE_INTEGRITY, "%s is damaged", path));
    json_decref(record);
    if (!ok && err->kind == CE_NOT_FOUND)
        err->kind = CE_INTEGRITY;
    return ok;
}

const char *ce_record_listing(struct ce_arena *arena, const struct ce_archive *archive)
{
    return ce_format(arena, CE_RECORD_FOLDER "/%s.listing",
                     archive ? ce_store_key(arena, archive) : "toolkit");
}

bool ce_record_files(struct ce_arena *arena, const char *folder, struct ce_listing *files)
{
    struct ce_toolkit toolkit = {.contents.platform = ce_platform_native()};
    struct ce_strings listings = {0}, names = {0};
    struct ce_error ignored;
    bool whole = ce_record_read(arena, folder, &toolkit, &ignored);
    struct ce_archives archives = ce_toolkit_archives(arena, &toolkit);
    CE_PUSH(arena, &listings, ce_record_listing(arena, NULL));
    CE_EACH (archive, &archives)
        ce_strings_add_once(arena, &listings, ce_record_listing(arena, archive));
    if (!whole)
        ce_list_folder(arena, ce_path_join(arena, folder, CE_RECORD_FOLDER), &names, &ignored);
    CE_EACH (name, &names)
        ce_strings_add_once(arena, &listings, ce_path_join(arena, CE_RECORD_FOLDER, *name));
    *files = (struct ce_listing){0};
    CE_EACH (listing, &listings)
        whole &= ce_listing_read(arena, ce_path_join(arena, folder, *listing), files, &ignored);
    return whole;
}
