#include "guard.h"

#include "cache/format/pack.h"
#include "cache/key/placeholders.h"
#include "cache/key/variant.h"
#include "cache/repo/candidates.h"
#include "cache/repo/entries.h"
#include "cache/repo/repo.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

/* Finds an entry that has a copy of a file on disk, so that a restore loses nothing with the file.
 * It looks in the entries that were last saved from the working directory or restored to it. */
struct ce_copies {
    struct ce_cache *cache;
    const struct ce_patterns *paths;
    bool listed;
    struct ce_strings keys;
    size_t loaded;
    struct ce_map
        nodes[CE_RECENT_LIMIT]; /* for each key, from a path to the node with its content */
};

static bool holds_extent(const struct ce_file *file, uint64_t at, const struct ce_extent *extent,
                         char *block)
{
    struct ce_error ignored;
    uint64_t data, hole;
    size_t got;
    if (extent->frame == CE_HOLE)
        return ce_os_find_data(file, at, at + extent->size, &data, &hole, &ignored) &&
               data == at + extent->size;
    if (!ce_os_read(file, at, block, extent->size, &got, &ignored))
        return false;
    struct ce_digest actual = ce_sha256_of(block, got);
    return ce_digest_equal(&actual, &extent->digest);
}

bool ce_file_is_copy(const struct ce_file *file, const struct ce_node *node)
{
    char *block = ce_resize(NULL, CE_MIN(node->state.size, CE_CHUNK_MOST), 1);
    bool same = true;
    for (uint64_t i = 0, at = 0; same && i < node->extent_count; at += node->extents[i++].size)
        same = holds_extent(file, at, &node->extents[i], block);
    free(block);
    return same;
}

static bool is_copy(struct ce_arena *arena, const char *path, const struct ce_node *node)
{
    struct ce_error ignored;
    struct ce_stat stat;
    struct ce_file file;
    const char *target;
    if (!ce_os_stat(path, &stat, &ignored))
        return false;
    if (node->kind == CE_NODE_SYMLINK)
        return stat.type == CE_SYMLINK && ce_os_read_link(arena, path, &target, &ignored) &&
               ce_equal(target, node->target);
    if (node->kind != CE_NODE_FILE || stat.type != CE_REGULAR || stat.size != node->state.size ||
        !ce_os_open(path, CE_OPEN_READ, &file, &ignored))
        return false;
    bool same = ce_file_is_copy(&file, node);
    ce_os_close_quietly(&file);
    return same;
}

/* No entry is read before a question needs it. */
static struct ce_copies *copies_new(struct ce_cache *cache, const struct ce_patterns *paths)
{
    struct ce_copies *copies = CE_NEW(cache->arena, struct ce_copies, 1);
    *copies = (struct ce_copies){.cache = cache, .paths = paths};
    return copies;
}

/* An entry that is gone or damaged has no copies. */
static void load(struct ce_copies *copies, const char *key, struct ce_map *by_path)
{
    struct ce_arena *arena = copies->cache->arena;
    struct ce_entry *entry = CE_NEW(arena, struct ce_entry, 1);
    struct ce_error ignored;
    const char *reason;
    if (!ce_candidate_open(copies->cache, key, entry, &reason, &ignored) ||
        !ce_entry_check_packs(copies->cache, entry, &ignored) ||
        !ce_patterns_locate_tree(arena, copies->paths, &entry->tree, &ignored))
        return;
    CE_EACH (node, &entry->tree)
        ce_map_add(by_path, node->path,
                   node->kind == CE_NODE_HARDLINK ? &entry->tree.items[node->original] : node);
}

/* Returns the stored key of an entry that can restore the file or the link as it is, or NULL. */
static const char *copies_find(struct ce_copies *copies, const char *path)
{
    if (!copies->listed)
        copies->keys = ce_recent_keys(copies->cache);
    copies->listed = true;
    for (size_t i = 0; i < copies->keys.count; i++) {
        if (i == copies->loaded)
            load(copies, copies->keys.items[i], &copies->nodes[copies->loaded++]);
        const struct ce_node *node = ce_map_get(&copies->nodes[i], path);
        if (node && is_copy(copies->cache->arena, path, node))
            return copies->keys.items[i];
    }
    return NULL;
}

static void copies_free(struct ce_copies *copies)
{
    for (size_t i = 0; i < copies->loaded; i++)
        ce_map_free(&copies->nodes[i]);
}

static bool read_files(struct ce_guard *guard, const struct ce_entry *entry, const char *attribute,
                       struct ce_map *files, struct ce_error *err)
{
    const struct ce_attribute *list = ce_attribute_find(&entry->attributes, attribute);
    if (!list)
        return true;
    guard->knows_found = true;
    struct ce_cursor cursor = ce_cursor_over(list->value, list->size);
    while (ce_cursor_left(&cursor) && !cursor.bad) {
        const char *path = ce_take_text(&cursor, guard->arena, CE_PATH_LIMIT);
        if (!ce_patterns_locate(guard->arena, guard->paths, path, &path, err))
            return false;
        ce_map_add(files, path, path);
    }
    return !cursor.bad || ce_fail(err, CE_INTEGRITY, "its list of found files is malformed");
}

/* Asking git costs a process, which a restore into a new folder does without. */
static bool git_may_track_paths(const struct ce_guard *guard)
{
    CE_EACH (part, &guard->run->key->parts)
        CE_EACH (pattern, guard->paths)
            if (part->folder && !pattern->excludes &&
                (ce_path_inside(pattern->base, part->folder) ||
                 ce_path_inside(part->folder, pattern->base)) &&
                ce_type_of(pattern->base) != CE_ABSENT)
                return true;
    return false;
}

static void note_source(struct ce_guard *guard, const char *path, bool of_git)
{
    if (!ce_patterns_match(guard->paths, path, false).selected)
        return;
    guard->in_tree |= !ce_after(ce_path_name(path), ".git");
    if (of_git)
        ce_map_add(&guard->tracked, path, path);
}

bool ce_guard_open(struct ce_cache *cache, const struct ce_run_facts *run,
                   const struct ce_patterns *paths, bool exact, struct ce_entry *entry,
                   struct ce_guard *guard, struct ce_error *err)
{
    *guard = (struct ce_guard){.arena = cache->arena,
                               .run = run,
                               .paths = paths,
                               .exact = exact,
                               .copies = copies_new(cache, paths),
                               .now = ce_sources_of_run(cache->arena, run->key, run->inputs)};
    if (run->key) {
        CE_EACH (part, &run->key->parts)
            CE_EACH (file, &part->files)
                note_source(guard, file->path, part->folder);
        struct ce_strings tracked = git_may_track_paths(guard)
                                        ? ce_parts_tracked(cache->arena, &run->key->parts)
                                        : (struct ce_strings){0};
        CE_EACH (path, &tracked)
            if (ce_type_of(*path) != CE_FOLDER)
                note_source(guard, *path, true);
    }
    if (run->key && run->command->count) {
        guard->maker = ce_maker_of(cache->arena, run, &guard->now);
        ce_ledger_open(cache, paths, &guard->ledger);
    }
    return ce_sources_of_entry(cache->arena, paths, entry, !exact, &guard->then, err) &&
           read_files(guard, entry, CE_FOUND_FILES, &guard->found, err) &&
           read_files(guard, entry, CE_CHANGED_FILES, &guard->changed, err);
}

void ce_guard_close(struct ce_guard *guard)
{
    ce_sources_free(&guard->now);
    ce_sources_free(&guard->then);
    ce_ledger_close(&guard->ledger);
    copies_free(guard->copies);
    ce_map_free(&guard->found);
    ce_map_free(&guard->changed);
    ce_map_free(&guard->tracked);
}

bool ce_guard_is_source(const struct ce_guard *guard, const char *path)
{
    return ce_sources_find(&guard->now, path) || ce_map_get(&guard->tracked, path);
}

bool ce_guard_was_found(const struct ce_guard *guard, const char *path)
{
    return ce_map_get(&guard->found, path);
}

bool ce_guard_was_there(const struct ce_guard *guard, const char *path)
{
    return ce_guard_was_found(guard, path) || ce_map_get(&guard->changed, path);
}

static const char *name_of(const struct ce_guard *guard, const char *path)
{
    return ce_patterns_stored_name(guard->arena, guard->paths, path);
}

/* An entry of "cache save" does not say what its build made, so beside sources any file may be one.
 */
static bool may_be_users(const struct ce_guard *guard, const char *path)
{
    return (guard->knows_found ? ce_guard_was_found(guard, path) : guard->in_tree) &&
           !ce_is_object_file(path) && !ce_after(ce_path_name(path), ".ninja_");
}

bool ce_guard_leaves_out(const struct ce_guard *guard, const struct ce_node *node)
{
    if (ce_node_is_folder(node))
        return false;
    if (ce_guard_is_source(guard, node->path))
        return true;
    if (ce_guard_was_found(guard, node->path) && ce_is_log(name_of(guard, node->path)) &&
        ce_type_of(node->path) != CE_ABSENT)
        return true;
    if (guard->exact)
        return false;
    const struct ce_source *old = ce_sources_find(&guard->then, node->path);
    if (old && old->hashed && guard->run->key &&
        ce_parts_have(&guard->run->key->parts, CE_PART_HASH))
        return true;
    return guard->in_tree && may_be_users(guard, node->path) && ce_type_of(node->path) == CE_ABSENT;
}

/* The walk ends at the first name that even --clean would leave. */
static bool is_removable(void *user, const char *path, const char *relative,
                         const struct ce_stat *stat, struct ce_error *err)
{
    (void)relative;
    const struct ce_guard *guard = user;
    return (!ce_guard_is_source(guard, path) && !ce_equal(ce_path_name(path), ".git") &&
            ce_patterns_match(guard->paths, path, stat->type == CE_FOLDER).selected) ||
           ce_fail(err, CE_EXISTS, "%s stays", path);
}

bool ce_guard_protects(const struct ce_guard *guard, const char *path, bool is_folder,
                       const struct ce_file_state *state)
{
    struct ce_error err;
    struct ce_guard copy = *guard;
    if (is_folder)
        return !ce_walk(path, is_removable, &copy, &err) && err.kind == CE_EXISTS;
    if (ce_guard_is_source(guard, path))
        return true;
    if (ce_ledger_find_untouched(&guard->ledger, path, state, false))
        return false;
    if (may_be_users(guard, path))
        return true;
    /* A link to a folder is the user's under any name. */
    if (ce_is_tool_record(name_of(guard, path)) && ce_type_of(path) != CE_FOLDER)
        return false;
    if (ce_guard_was_there(guard, path)) {
        const struct ce_ledger_file *file = ce_ledger_find(&guard->ledger, path);
        return !file || !ce_ledger_describes(file, state) || !copies_find(guard->copies, path);
    }
    /* Whoever asks for a plain restore asks for the entry's outputs in place of these. */
    return guard->run->command->count && !guard->clean && !copies_find(guard->copies, path);
}

/* The ledger cannot tell what the command made from what the user made while it ran. */
bool ce_guard_is_leftover(const struct ce_guard *guard, const struct ce_node *node,
                          const char **copy)
{
    if (guard->in_tree || ce_patterns_match(guard->paths, guard->paths->current, true).selected)
        return false;
    const struct ce_ledger_file *file =
        ce_ledger_find_untouched(&guard->ledger, node->path, &node->state, ce_node_is_folder(node));
    if (!file)
        return false;
    const struct ce_maker *maker = &guard->ledger.makers.items[file->maker];
    if (maker->key != guard->maker.key &&
        (!ce_same_step(maker, &guard->maker) || maker->sources == guard->maker.sources))
        return false;
    return ce_node_is_folder(node) || (*copy = copies_find(guard->copies, node->path));
}
