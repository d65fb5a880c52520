#include "mirror_index.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "source.h"
#include "toolkit/catalog/archive.h"

#define INDEX "cudaenv-mirror.json"
#define FORMAT 1
#define SIZE_LIMIT (1 * CE_MIB)

static bool parse_toolkits(struct ce_arena *arena, json_t *toolkits, struct ce_mirror_index *index)
{
    json_t *toolkit;
    size_t i;
    json_array_foreach (toolkits, i, toolkit) {
        const char *version, *platform, *source;
        struct ce_version release;
        if (json_unpack(toolkit, "{ss ss ss}", "version", &version, "platform", &platform, "source",
                        &source) != 0 ||
            !ce_release_parse(version, &release) || !ce_is_plain_word(platform) ||
            !ce_is_plain_word(source))
            return false;
        CE_PUSH(arena, index,
                (struct ce_mirrored_release){ce_copy(arena, source), ce_copy(arena, platform),
                                             release});
    }
    return json_is_array(toolkits);
}

bool ce_mirror_index_parse(struct ce_arena *arena, const struct ce_buf *text, const char *name,
                           struct ce_mirror_index *index, struct ce_error *err)
{
    json_t *root = NULL;
    *index = (struct ce_mirror_index){0};
    bool parsed = ce_json_parse(ce_buf_text(text), text->size, name, &root, err);
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    bool ok = format == FORMAT && parse_toolkits(arena, json_object_get(root, "toolkits"), index);
    json_decref(root);
    if (ok)
        return true;
    if (format > FORMAT)
        return ce_fail_too_new(err, name);
    if (parsed)
        ce_error_set(err, CE_INTEGRITY, "%s is damaged", name);
    return ce_hint(err,
                   "copy the mirror again, or remove that file and run 'cudaenv mirror' again");
}

static bool is_from(const struct ce_mirrored_release *mirrored,
                    const struct ce_release_contents *contents)
{
    return ce_equal(mirrored->source, contents->source) &&
           ce_equal(mirrored->platform, contents->platform->name);
}

bool ce_mirror_index_add(struct ce_arena *arena, const char *folder,
                         const struct ce_release_contents *contents, struct ce_error *err)
{
    const char *path = ce_path_join(arena, folder, INDEX);
    struct ce_mirror_index index = {0};
    struct ce_buf old = {0};
    bool ok =
        ce_type_of(path) == CE_ABSENT || (ce_read_file(path, SIZE_LIMIT, &old, err) &&
                                          ce_mirror_index_parse(arena, &old, path, &index, err));
    ce_buf_free(&old);
    if (!ok)
        return false;
    CE_EACH (mirrored, &index)
        if (is_from(mirrored, contents) &&
            !ce_version_compare(mirrored->release, contents->release))
            return true;
    CE_PUSH(arena, &index,
            (struct ce_mirrored_release){contents->source, contents->platform->name,
                                         contents->release});
    json_t *toolkits = json_array();
    CE_EACH (mirrored, &index)
        json_array_append_new(
            toolkits, json_pack("{ss ss ss}", "version", ce_version_show(mirrored->release).text,
                                "platform", mirrored->platform, "source", mirrored->source));
    const char *text =
        ce_json_finish(arena, json_pack("{si so}", "format", FORMAT, "toolkits", toolkits));
    return ce_replace_file(path, text, strlen(text), err);
}

/* A plan asks once for each archive, and a mirror that is down must not cost a timeout each time.
 * The strings belong to the context's arena, which lives as long as the command. */
static struct {
    bool read;
    const char *root;
    struct ce_mirror_index index;
} mirror;

/* The sources after NVIDIA's would go to the network without a word about the mirror. */
static void notice_unfinished(const struct ce_context *context, const char *root)
{
    if (ce_address_is_remote(root))
        return;
    if (ce_type_of(ce_path_join(context->arena, root, ".")) == CE_ABSENT)
        ce_log(context, CE_NOTICE, "CUDAENV_MIRROR names %s, which does not exist", root);
    for (size_t i = 0; ce_source_at(i); i++) {
        const char *folder = ce_source_at(i)->mirror_folder;
        if (!ce_equal(folder, CE_REDIST_FOLDER) &&
            ce_type_of(ce_path_join(context->arena, root, folder)) == CE_FOLDER)
            ce_log(context, CE_NOTICE,
                   "%s/%s is not used, because " INDEX " is missing; finish copying the mirror",
                   root, folder);
    }
}

static bool read_once(const struct ce_context *context, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *root = ce_os_variable("CUDAENV_MIRROR");
    if (mirror.read || !root)
        return true;
    if (!ce_address_parse(arena, "CUDAENV_MIRROR", root, &root, err))
        return false;
    const char *address = ce_address_join(arena, root, INDEX);
    struct ce_buf text = {0};
    struct ce_error failure;
    if (ce_fetch(context, address, SIZE_LIMIT, true, &text, &failure)) {
        mirror.root = root;
        mirror.read = ce_mirror_index_parse(arena, &text, ce_address_show(arena, address),
                                            &mirror.index, err);
    } else {
        ce_log(context, CE_DETAIL, "The mirror has no index: %s", failure.message);
        notice_unfinished(context, root);
        mirror.read = ce_os_check_interrupt(err);
    }
    ce_buf_free(&text);
    return mirror.read;
}

bool ce_mirror_find(const struct ce_context *context, const char **root, struct ce_error *err)
{
    bool ok = read_once(context, err);
    *root = mirror.root;
    return ok;
}

bool ce_mirror_newest(const struct ce_context *context, const struct ce_sources *sources,
                      const struct ce_platform *platform, struct ce_version *wanted,
                      struct ce_error *err)
{
    struct ce_versions releases = {0};
    struct ce_version newest;
    if (!read_once(context, err))
        return false;
    CE_EACH (mirrored, &mirror.index)
        CE_EACH (source, sources)
            if (ce_equal(mirrored->source, (*source)->name) &&
                ce_equal(mirrored->platform, platform->name))
                ce_versions_add(context->arena, &releases, mirrored->release);
    if (ce_versions_newest(&releases, *wanted, &newest))
        *wanted = newest;
    return true;
}

bool ce_mirror_narrow(const struct ce_context *context, const struct ce_release_contents *contents,
                      struct ce_version *wanted, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_versions releases = {0};
    struct ce_strings all = {0};
    if (!read_once(context, err))
        return false;
    CE_EACH (mirrored, &mirror.index) {
        if (is_from(mirrored, contents))
            ce_versions_add(arena, &releases, mirrored->release);
        CE_PUSH(arena, &all,
                ce_format(arena, "%s for %s from %s", ce_version_show(mirrored->release).text,
                          mirrored->platform, mirrored->source));
    }
    if (!mirror.root || ce_versions_newest(&releases, *wanted, wanted))
        return true;
    ce_error_set(err, CE_NOT_FOUND, "not in the mirror");
    return ce_hint(err, "the mirror has %s; 'cudaenv mirror' adds others",
                   ce_join(arena, &all, ", "));
}

const char *ce_mirror_path(struct ce_arena *arena, const struct ce_archive *archive)
{
    const char *folder = ce_source_named(archive->source)->mirror_folder;
    return ce_path_clean(arena, ce_path_join(arena, folder, archive->file));
}

bool ce_mirror_locate(struct ce_arena *arena, const char *root, struct ce_archives *archives,
                      bool must_exist, struct ce_error *err)
{
    CE_EACH (archive, archives) {
        const char *path = ce_mirror_path(arena, archive);
        archive->address = ce_address_join(arena, root, path);
        if (must_exist && !ce_address_is_remote(root) &&
            ce_type_of(archive->address) == CE_ABSENT) {
            ce_error_set(err, CE_NOT_FOUND, "the mirror %s lacks %s", root, path);
            return ce_hint(err,
                           "install with the options that the mirror was made with, add %s with "
                           "'cudaenv mirror', or finish copying it",
                           archive->component);
        }
    }
    return true;
}
