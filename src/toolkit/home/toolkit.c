#include "toolkit.h"

#include "cudaenv/base/json.h"
#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"

#include <assert.h>

/* Questions about the archives that a toolkit consists of. */

struct ce_toolkit_parts ce_toolkit_parts(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_toolkit_parts parts = {0};
    CE_PUSH(arena, &parts, toolkit->contents);
    CE_EACH (addition, &toolkit->additions)
        CE_PUSH(arena, &parts, *addition);
    return parts;
}

struct ce_archives ce_toolkit_archives(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    struct ce_toolkit_parts parts = ce_toolkit_parts(arena, toolkit);
    struct ce_archives archives = {0};
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            CE_PUSH(arena, &archives, *archive);
    return archives;
}

const struct ce_release_contents *ce_toolkit_addition(const struct ce_toolkit *toolkit,
                                                      const struct ce_platform *platform)
{
    CE_EACH (addition, &toolkit->additions)
        if (addition->platform == platform)
            return addition;
    return NULL;
}

bool ce_toolkit_has_target(const struct ce_toolkit *toolkit, const struct ce_platform *platform)
{
    return platform != toolkit->contents.platform && ce_toolkit_addition(toolkit, platform);
}

bool ce_toolkit_is_runtime(const struct ce_toolkit *toolkit)
{
    CE_EACH (archive, &toolkit->contents.archives)
        if (archive->subset == CE_SUBSET_RUNTIME)
            return true;
    return false;
}

/* Trees on users' disks are named by this digest, so the text that it covers must not change. */
struct ce_digest ce_toolkit_digest(const struct ce_toolkit *toolkit)
{
    struct ce_arena arena = {0};
    struct ce_toolkit_parts parts = ce_toolkit_parts(&arena, toolkit);
    struct ce_strings lines = {0};
    CE_EACH (part, &parts)
        CE_EACH (archive, &part->archives)
            if (!archive->extra)
                CE_PUSH(&arena, &lines,
                        ce_format(&arena, "%s %s %s %s\n", ce_version_show(part->release).text,
                                  part->platform->name, archive->component,
                                  ce_store_key(&arena, archive)));
    ce_strings_sort(&lines);
    const char *text = ce_join(&arena, &lines, "");
    struct ce_digest digest = ce_sha256_of(text, strlen(text));
    ce_arena_free(&arena);
    return digest;
}

bool ce_toolkit_same_archives(const struct ce_toolkit *a, const struct ce_toolkit *b)
{
    struct ce_digest first = ce_toolkit_digest(a), second = ce_toolkit_digest(b);
    return ce_digest_equal(&first, &second);
}

/* Records and their listings. */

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
            list, json_pack("{ss ss ss ss ss sI ss sb ss so*}", "component", archive->component,
                            "version", archive->version, "source", archive->source, "file",
                            archive->file, "variant", encoded(arena, archive->variant), "size",
                            (json_int_t)archive->size, "sha256",
                            ce_digest_hex(&archive->sha256).text, "without_static",
                            archive->without_static, "subset", ce_subset_name(archive->subset),
                            "extra", archive->extra ? json_true() : NULL));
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
        .extra = json_is_true(json_object_get(value, "extra")),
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

/* Fills in `toolkit` from the record in `folder`. The release and the platform are read only if the
 * caller has left the platform NULL: in a home, the folder's name states them, and cudaenv 0.1.0
 * stated them nowhere else. An absent or damaged record is CE_INTEGRITY. */
static bool record_read(struct ce_arena *arena, const char *folder, struct ce_toolkit *toolkit,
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
    bool whole = record_read(arena, folder, &toolkit, &ignored);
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

/* Finding and opening installed toolkits. */

/* The folders are named by platform, since machines of several kinds may share one home. */
static const char *folder_in(const struct ce_context *context, const char *home,
                             const struct ce_platform *platform, const char *name)
{
    const char *parent = ce_format(context->arena, "%s/toolkits/%s", home, platform->name);
    return ce_path_join(context->arena, parent, name);
}

const char *ce_toolkit_folder(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release)
{
    return folder_in(context, context->home, platform, ce_version_show(release).text);
}

const char *ce_toolkit_locked_folder(const struct ce_context *context,
                                     const struct ce_toolkit *locked)
{
    struct ce_digest digest = ce_toolkit_digest(locked);
    const char *name =
        ce_format(context->arena, "%s" CE_LOCKED_MARK "%.16s",
                  ce_version_show(locked->contents.release).text, ce_digest_hex(&digest).text);
    return folder_in(context, context->home, locked->contents.platform, name);
}

static bool is_own_tree(struct ce_arena *arena, const char *home, const char *folder)
{
    return ce_home_owns(arena, home, ce_path_inside(folder, home));
}

static bool parse_tree(struct ce_arena *arena, const char *folder, struct ce_toolkit_tree *tree)
{
    const char *name = ce_path_name(folder), *mark = strstr(name, CE_LOCKED_MARK);
    *tree = (struct ce_toolkit_tree){.folder = folder, .locked = mark != NULL};
    return ce_release_parse(mark ? ce_copy_bytes(arena, name, (size_t)(mark - name)) : name,
                            &tree->release);
}

bool ce_toolkit_trees(const struct ce_context *context, const char *home,
                      const struct ce_platform *platform, struct ce_toolkit_trees *trees,
                      struct ce_error *err)
{
    struct ce_strings names;
    struct ce_toolkit_tree tree;
    *trees = (struct ce_toolkit_trees){0};
    /* ce_shared_homes_check reports a shared home that cannot be read. */
    if (!ce_list_folder(context->arena, folder_in(context, home, platform, ""), &names, err))
        return !ce_equal(home, context->home);
    CE_EACH (name, &names)
        if (parse_tree(context->arena, folder_in(context, home, platform, *name), &tree) &&
            is_own_tree(context->arena, home, tree.folder))
            CE_PUSH(context->arena, trees, tree);
    return true;
}

bool ce_toolkit_releases(const struct ce_context *context, const struct ce_platform *platform,
                         struct ce_versions *releases, struct ce_error *err)
{
    struct ce_strings homes = ce_homes(context);
    struct ce_toolkit_trees trees;
    *releases = (struct ce_versions){0};
    CE_EACH (home, &homes) {
        if (!ce_toolkit_trees(context, *home, platform, &trees, err))
            return false;
        CE_EACH (tree, &trees)
            if (!tree->locked)
                ce_versions_add(context->arena, releases, tree->release);
    }
    return true;
}

bool ce_toolkit_match(const struct ce_context *context, const struct ce_platform *platform,
                      struct ce_version wanted, struct ce_version *release, struct ce_error *err)
{
    struct ce_versions installed;
    if (!ce_toolkit_releases(context, platform, &installed, err))
        return false;
    if (ce_versions_newest(&installed, wanted, release))
        return true;
    struct ce_version_text name = ce_version_show(wanted);
    if (!ce_shared_homes_check(context, err))
        return ce_wrap(err, "CUDA %s is not installed", name.text);
    ce_error_set(err, CE_NOT_FOUND, "CUDA %s is not installed", name.text);
    if (!installed.count)
        return ce_hint(err, "run 'cudaenv install %s'", name.text);
    return ce_hint(err, "run 'cudaenv install %s', or use %s", name.text,
                   ce_versions_nearest(context->arena, &installed, wanted));
}

static bool open_tree(const struct ce_context *context, const char *home,
                      const struct ce_platform *platform, const struct ce_toolkit_tree *tree,
                      struct ce_toolkit *toolkit, struct ce_error *err)
{
    *toolkit = (struct ce_toolkit){.contents = {.platform = platform, .release = tree->release},
                                   .home = home,
                                   .locked = tree->locked};
    if (record_read(context->arena, tree->folder, toolkit, err))
        return true;
    if (err->kind != CE_INTEGRITY)
        return false;
    return ce_hint(err, "run 'cudaenv install %s' to install it again",
                   tree->locked ? "--locked" : ce_version_show(tree->release).text);
}

/* Opens the tree of this name in the first home that has one. */
static bool open_named(const struct ce_context *context, const struct ce_platform *platform,
                       const char *name, struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_strings homes = ce_homes(context);
    struct ce_toolkit_tree tree;
    CE_EACH (home, &homes) {
        const char *folder = folder_in(context, *home, platform, name);
        if (is_own_tree(context->arena, *home, folder) && parse_tree(context->arena, folder, &tree))
            return open_tree(context, *home, platform, &tree, toolkit, err);
    }
    return ce_fail(err, CE_NOT_FOUND, "CUDA %s is not installed", name);
}

bool ce_toolkit_open(const struct ce_context *context, const struct ce_platform *platform,
                     struct ce_version wanted, struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_version release;
    return ce_toolkit_match(context, platform, wanted, &release, err) &&
           open_named(context, platform, ce_version_show(release).text, toolkit, err);
}

bool ce_toolkit_open_locked(const struct ce_context *context, const struct ce_toolkit *locked,
                            struct ce_toolkit *toolkit, struct ce_error *err)
{
    const char *name = ce_path_name(ce_toolkit_locked_folder(context, locked));
    if (open_named(context, locked->contents.platform, name, toolkit, err))
        return true;
    if (err->kind != CE_NOT_FOUND)
        return false;
    ce_error_set(err, CE_NOT_FOUND, "the lock's CUDA %s is not installed",
                 ce_version_show(locked->contents.release).text);
    return ce_hint(err, "run 'cudaenv install --locked'");
}

bool ce_toolkit_open_at(const struct ce_context *context, const char *folder,
                        struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *parent = ce_path_parent(arena, folder), *toolkits = ce_path_parent(arena, parent);
    const struct ce_platform *platform;
    struct ce_toolkit_tree tree;
    assert(ce_os_is_absolute(folder));
    if (ce_type_of(folder) != CE_ABSENT && ce_equal(ce_path_name(toolkits), "toolkits") &&
        ce_platform_find(ce_path_name(parent), &platform, err) && parse_tree(arena, folder, &tree))
        return open_tree(context, ce_path_parent(arena, toolkits), platform, &tree, toolkit, err);
    if (ce_type_of(ce_path_join(arena, folder, CE_RECORD_FOLDER)) == CE_ABSENT) {
        ce_error_set(err, CE_NOT_FOUND, "%s holds no toolkit that cudaenv made", folder);
        return ce_hint(err, "'cudaenv install VERSION --prefix DIR' makes one");
    }
    *toolkit = (struct ce_toolkit){0};
    return record_read(arena, folder, toolkit, err);
}

bool ce_toolkit_is_shared(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    return toolkit->home && !ce_equal(toolkit->home, context->home);
}

bool ce_toolkit_is_there(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                         struct ce_error *err)
{
    if (!ce_is_adopted(&toolkit->contents) ||
        ce_os_executable(arena, ce_path_join(arena, toolkit->root, "bin/nvcc")))
        return true;
    ce_error_set(err, CE_NOT_FOUND, "the adopted toolkit in %s has gone", toolkit->root);
    return ce_hint(err, "run 'cudaenv uninstall %s'",
                   ce_version_show(toolkit->contents.release).text);
}
