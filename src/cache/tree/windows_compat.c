#include "windows_compat.h"

#include "cache/repo/index.h"
#include "cache/repo/repo.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/nofollow.h"

/* The index keeps one value under this name. It holds a record for each file, newest first: the
 * path, the mode, and the target of a link or else "". A checksum ends it. */
#define NOTE "foreign files"
#define NOTE_LIMIT (64 * CE_MIB)
#define USUAL_MODE 0644

static bool refuse(struct ce_arena *arena, const struct ce_node *node, const char *why,
                   struct ce_error *err)
{
    ce_error_set(err, CE_FAILED, "%s %s", ce_percent_encode(arena, node->path, "/:<>\"\\|?* "),
                 why);
    return ce_hint(err, "leave it out with --path '!PATTERN', where '?' stands for any character");
}

/* A root's name is a path, in which "." and ".." are fine. */
static const char *problem_of(struct ce_arena *arena, const struct ce_node *node)
{
    struct ce_strings names = ce_words(
        arena, node->name + (node->parent == CE_NO_NODE ? ce_os_root_size(node->name) : 0), "/");
    CE_EACH (name, &names)
        if (ce_path_is_plain(*name) && ce_os_name_problem(*name))
            return ce_os_name_problem(*name);
    return NULL;
}

bool ce_windows_check_names(struct ce_arena *arena, const struct ce_tree *tree,
                            const char *const *places, struct ce_error *err)
{
    struct ce_map taken = {0};
    bool ok = true;
    for (size_t i = 0; ok && ce_os_traits.windows_names && i < tree->count; i++) {
        const struct ce_node *node = &tree->items[i], *twin;
        if (!places[i])
            continue;
        if (problem_of(arena, node))
            ok = refuse(arena, node, problem_of(arena, node), err);
        else if ((twin = ce_map_add(&taken, ce_os_fold_name(arena, node->path), node)))
            ok = refuse(arena, node, ce_format(arena, "and %s are one name on Windows", twin->name),
                        err);
    }
    ce_map_free(&taken);
    return ok;
}

/* Windows has one kind of link for folders and one for files. */
static bool leads_to_folder(struct ce_arena *arena, const struct ce_tree *tree,
                            const struct ce_node *link)
{
    if (!ce_os_traits.windows_names)
        return false;
    const char *path =
        ce_path_clean(arena, ce_path_join(arena, ce_path_parent(arena, link->path), link->target));
    CE_EACH (node, tree)
        if (ce_node_is_folder(node) && ce_equal(node->path, path))
            return true;
    return ce_type_of(ce_os_is_absolute(link->target) ? link->target : path) == CE_FOLDER;
}

bool ce_windows_make_link(struct ce_arena *arena, const struct ce_tree *tree,
                          const struct ce_node *node, const char *path, size_t *links_as_files,
                          struct ce_error *err)
{
    /* Windows would read a backslash or a drive in a target as more than the checks did. */
    bool plain = !ce_os_traits.windows_names ||
                 !strpbrk(node->target + ce_os_root_size(node->target), "\\:");
    if (plain && !*links_as_files &&
        ce_os_nofollow_symlink(node->target, path, leads_to_folder(arena, tree, node), err))
        return true;
    if (!ce_os_traits.windows_names || (plain && !*links_as_files && err->kind != CE_UNSUPPORTED))
        return false;
    ++*links_as_files;
    return ce_write_new_file(path, node->target, strlen(node->target), err);
}

struct record {
    const char *path;
    uint16_t mode;
    const char *target;
};

struct records {
    CE_VECTOR(struct record);
};

static struct records load(struct ce_cache *cache)
{
    struct records records = {0};
    struct ce_buf note = {0};
    ce_index_load(ce_cache_notes(cache), NOTE, &note);
    struct ce_cursor cursor = ce_cursor_over_checksummed(note.data, note.size);
    while (!cursor.bad && ce_cursor_left(&cursor)) {
        struct record record = {.path = ce_take_text(&cursor, cache->arena, SIZE_MAX)};
        record.mode = (uint16_t)ce_take_number(&cursor, 07777);
        record.target = ce_take_text(&cursor, cache->arena, SIZE_MAX);
        CE_PUSH(cache->arena, &records, record);
    }
    ce_buf_free(&note);
    return records;
}

static void put(struct ce_buf *note, const char *path, uint16_t mode, const char *target)
{
    ce_put_text(note, path);
    ce_put_number(note, mode);
    ce_put_text(note, target ? target : "");
}

void ce_windows_remember_metadata(struct ce_cache *cache, const struct ce_tree *tree,
                                  size_t links_as_files)
{
    struct ce_map restored = {0};
    struct ce_buf note = {0};
    if (!ce_os_traits.windows_names)
        return;
    if (links_as_files)
        ce_log(cache->context, CE_NOTICE,
               "%zu symbolic %s, as with git; Developer Mode allows real ones", links_as_files,
               links_as_files == 1 ? "link became a file that holds its target"
                                   : "links became files that hold their targets");
    CE_EACH (node, tree) {
        const char *path = ce_os_fold_name(cache->arena, node->path);
        ce_map_add(&restored, path, node);
        if (node->target || (!ce_node_is_folder(node) && node->mode != USUAL_MODE))
            put(&note, path, node->mode, node->target);
    }
    ce_index_begin(ce_cache_notes(cache), true);
    struct records earlier = load(cache);
    CE_EACH (record, &earlier)
        if (note.size < NOTE_LIMIT && !ce_map_get(&restored, record->path))
            put(&note, record->path, record->mode, record->target);
    ce_put_checksum(&note);
    ce_index_store(ce_cache_notes(cache), NOTE, &note);
    ce_index_end(ce_cache_notes(cache));
    ce_buf_free(&note);
    ce_map_free(&restored);
}

static bool holds_just(struct ce_arena *arena, const struct ce_node *node, const char *text)
{
    const char *content;
    struct ce_error ignored;
    return node->kind == CE_NODE_FILE &&
           ce_read_text(arena, node->path, strlen(text), &content, &ignored) &&
           ce_equal(content, text);
}

void ce_windows_recall_metadata(struct ce_cache *cache, struct ce_tree *tree)
{
    struct ce_map by_path = {0};
    if (!ce_os_traits.windows_names)
        return;
    struct records records = load(cache);
    CE_EACH (record, &records)
        ce_map_add(&by_path, record->path, record);
    /* A file with a second name must stay a file. */
    CE_EACH (node, tree)
        if (node->kind == CE_NODE_HARDLINK)
            tree->items[node->original].partial = true;
    CE_EACH (node, tree) {
        const struct record *record =
            records.count ? ce_map_get(&by_path, ce_os_fold_name(cache->arena, node->path)) : NULL;
        if (record && *record->target && !node->partial &&
            holds_just(cache->arena, node, record->target)) {
            node->kind = CE_NODE_SYMLINK;
            node->target = record->target;
            node->mode = record->mode;
        } else if (record && !*record->target && !ce_node_is_folder(node)) {
            node->mode = (uint16_t)((record->mode & ~ce_os_traits.kept_modes) |
                                    (node->mode & ce_os_traits.kept_modes));
        }
    }
    ce_map_free(&by_path);
}
