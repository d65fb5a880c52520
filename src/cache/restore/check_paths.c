/* Where an entry may write. */
#include "restore.h"

#include "cache/tree/walk.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define ROOT_LIMIT 1000

static bool refuse(const struct ce_restore *restore, const char *path, const char *why,
                   struct ce_error *err)
{
    ce_error_set(err, CE_FAILED, "%s %s", path, why);
    if (restore->request->where.paths.count)
        return ce_hint(err, "give the --path options that it was saved with: %s",
                       ce_join(restore->arena, &restore->entry.patterns, ", "));
    return ce_hint(err,
                   "without --path, only the working directory is written to; it was saved with %s",
                   ce_join(restore->arena, &restore->entry.patterns, ", "));
}

/* A link on disk is followed where the caller spelled its path out. Without --path the entry's root
 * stands in for that, but only while the link stays in the working directory. */
static bool place_root(struct ce_restore *restore, struct ce_node *node, struct ce_step *step,
                       struct ce_error *err)
{
    struct ce_arena *arena = restore->arena;
    if (!ce_patterns_locate(arena, &restore->allowed, node->name, &node->path, err))
        return false;
    const char *base = ce_patterns_base_of(&restore->allowed, node->path);
    bool spelled_out = ce_patterns_spell_out(&restore->allowed, node->path);
    if (node->kind != CE_NODE_SYMLINK && (spelled_out || !restore->request->where.paths.count))
        step->place = ce_resolve_path(arena, node->path);
    else
        step->place = ce_path_join(arena, ce_resolve_path(arena, ce_path_parent(arena, node->path)),
                                   ce_path_name(node->path));
    if (!spelled_out && !(base && ce_path_inside(step->place, ce_resolve_path(arena, base))))
        return refuse(restore, node->path,
                      base ? "leads through a link to outside the paths" : "is outside the paths",
                      err);
    for (const struct ce_node *other = restore->entry.tree.items; other < node; other++) {
        const char *place = restore->steps[other - restore->entry.tree.items].place;
        if (other->parent == CE_NO_NODE &&
            (ce_path_inside(place, step->place) || ce_path_inside(step->place, place)))
            return ce_fail(err, CE_FAILED,
                           "two of its paths, %s and %s, lead to the same place here", other->name,
                           node->name);
    }
    return true;
}

static void place_child(struct ce_restore *restore, struct ce_node *node, struct ce_step *step)
{
    const char *parent = restore->entry.tree.items[node->parent].path,
               *parent_place = restore->steps[node->parent].place;
    node->path = ce_path_join(restore->arena, parent, node->name);
    step->place = parent_place == parent ? node->path
                                         : ce_path_join(restore->arena, parent_place, node->name);
    if (node->kind != CE_NODE_SYMLINK && ce_patterns_spell_out(&restore->allowed, node->path))
        step->place = ce_resolve_path(restore->arena, step->place);
}

static bool judge(struct ce_restore *restore, struct ce_node *node, struct ce_step *step,
                  const char *store, struct ce_error *err)
{
    struct ce_match match =
        ce_patterns_match(&restore->allowed, node->path, ce_node_is_folder(node));
    if (!match.covered && node->kind != CE_NODE_ANCESTOR &&
        !(node->kind == CE_NODE_FOLDER && match.leads_on))
        return refuse(restore, node->path, "is outside the paths", err);
    if (ce_path_inside(step->place, store) || ce_after(ce_path_name(node->path), CE_STAGE_PREFIX))
        return ce_fail(err, CE_FAILED, "%s belongs to the cache itself", node->path);
    if (!match.selected && node->kind == CE_NODE_FOLDER)
        node->kind = CE_NODE_ANCESTOR;
    step->action = match.selected && node->kind != CE_NODE_ANCESTOR ? CE_CREATE : CE_SKIP;
    if (step->action == CE_SKIP || node->kind != CE_NODE_SYMLINK ||
        restore->request->where.outside_links ||
        ce_patterns_hold_link(&restore->allowed, node->path, node->target))
        return true;
    ce_error_set(err, CE_FAILED, "%s links to %s, outside the paths", node->path, node->target);
    return ce_hint(
        err, "add --allow-outside-links if you expect that, as in a Python virtual environment");
}

/* When the caller excludes the first name of a file, the next one takes its content. */
static void rehome_hard_link(struct ce_restore *restore, uint32_t index)
{
    struct ce_node *nodes = restore->entry.tree.items, *link = &nodes[index],
                   *original = &nodes[link->original];
    if (original->kind == CE_NODE_HARDLINK) {
        link->original = original->original;
    } else if (restore->steps[link->original].action == CE_SKIP) {
        link->kind = CE_NODE_FILE;
        link->stamp = original->stamp;
        link->extents = original->extents;
        link->extent_count = original->extent_count;
        original->kind = CE_NODE_HARDLINK;
        original->original = index;
    }
}

bool ce_restore_check_paths(struct ce_restore *restore, struct ce_error *err)
{
    struct ce_tree *tree = &restore->entry.tree;
    const char *store = ce_resolve_path(restore->arena, restore->cache->root);
    size_t roots = 0;
    restore->steps = CE_NEW(restore->arena, struct ce_step, tree->count);
    for (uint32_t i = 0; i < tree->count; i++) {
        struct ce_node *node = &tree->items[i];
        struct ce_step *step = &restore->steps[i];
        if (node->parent != CE_NO_NODE)
            place_child(restore, node, step);
        else if (++roots > ROOT_LIMIT)
            return ce_fail(err, CE_INTEGRITY, "it has more than %d paths", ROOT_LIMIT);
        else if (!place_root(restore, node, step, err))
            return false;
        if (step->place != node->path && ce_equal(step->place, node->path))
            step->place = node->path;
        if (!judge(restore, node, step, store, err))
            return false;
        if (node->kind == CE_NODE_HARDLINK && step->action != CE_SKIP)
            rehome_hard_link(restore, i);
    }
    for (size_t i = tree->count; i--;)
        if (restore->steps[i].action != CE_SKIP && tree->items[i].parent != CE_NO_NODE)
            restore->steps[tree->items[i].parent].action = CE_CREATE;
    return true;
}
